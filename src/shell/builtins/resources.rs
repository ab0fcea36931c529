//! `umask`, `ulimit` and `times`.

use std::time::Duration;

use super::flags::Flags;
use crate::error::{Error, Result};
use crate::shell::execute::{format_times, integer};
use crate::shell::flow::invalid;
use crate::shell::{Flow, Interpreter};
use crate::stream::Limit;
use crate::stream::processor_time;
use crate::syntax::Text;
use crate::text::mode::{self, ModeChange};

pub fn umask(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let (flags, operands) = Flags::parse(arguments, "pS")?;
    if let Some(text) = operands.first() {
        let numeric = text.first().is_some_and(u8::is_ascii_digit);
        let change = ModeChange::parse(text).filter(|_| numeric || is_plain_mode(text)).ok_or_else(|| {
            invalid(text, if numeric { "octal number out of range" } else { "invalid symbolic mode" })
        })?;
        let mode = change.apply(!shell.fs.umask & 0o777, false, 0);
        shell.fs.umask = if numeric { mode } else { !mode } & 0o777;
    }
    let lead = if flags.has(b'p') { "umask " } else { "" };
    if flags.has(b'S') {
        let letters = mode::letters(!shell.fs.umask & 0o777);
        let class = |start: usize| letters[letters.len() - 9..][start..start + 3].replace('-', "");
        let lead = if flags.has(b'p') { "umask -S " } else { "" };
        shell.print(format!("{lead}u={},g={},o={}\n", class(0), class(3), class(6)).as_bytes())?;
    } else if operands.is_empty() {
        shell.print(format!("{lead}{:04o}\n", shell.fs.umask).as_bytes())?;
    }
    Ok(0)
}

/// bash takes less than `chmod` does: one operator to a clause, and only `r`, `w` and `x` after it.
fn is_plain_mode(text: &[u8]) -> bool {
    let plain =
        |clause: &[u8]| clause.iter().skip_while(|who| b"ugoa".contains(who)).skip(1).all(|what| b"rwx".contains(what));
    text.split(|&byte| byte == b',').all(plain)
}

const UNLIMITED: u64 = u64::MAX;

/// The letter, the name, the unit, and the soft and hard limits that a shell starts with.
const RESOURCES: [(u8, &str, &str, [u64; 2]); 17] = [
    (b'R', "real-time non-blocking time", "microseconds, ", [UNLIMITED; 2]),
    (b'c', "core file size", "blocks, ", [0, UNLIMITED]),
    (b'd', "data seg size", "kbytes, ", [UNLIMITED; 2]),
    (b'e', "scheduling priority", "", [0; 2]),
    (b'f', "file size", "blocks, ", [UNLIMITED; 2]),
    (b'i', "pending signals", "", [UNLIMITED; 2]),
    (b'l', "max locked memory", "kbytes, ", [8192; 2]),
    (b'm', "max memory size", "kbytes, ", [UNLIMITED; 2]),
    (b'n', "open files", "", [1024, 1 << 20]),
    (b'p', "pipe size", "512 bytes, ", [8; 2]),
    (b'q', "POSIX message queues", "bytes, ", [819_200; 2]),
    (b'r', "real-time priority", "", [0; 2]),
    (b's', "stack size", "kbytes, ", [8192, UNLIMITED]),
    (b't', "cpu time", "seconds, ", [UNLIMITED; 2]),
    (b'u', "max user processes", "", [UNLIMITED; 2]),
    (b'v', "virtual memory", "kbytes, ", [UNLIMITED; 2]),
    (b'x', "file locks", "", [UNLIMITED; 2]),
];

/// Limits that a script could count on to stop something, and that nothing here would enforce.
const UNENFORCED: &[u8] = b"dfptuv";

impl Interpreter {
    /// The soft and the hard limit.
    pub(in crate::shell) fn resource_limits(&self, letter: u8) -> [u64; 2] {
        match self.memory.resources.get(&letter) {
            Some(limits) => *limits,
            None if letter == b'u' => [Limit::Jobs.get() as u64; 2],
            None => {
                RESOURCES.iter().find(|resource| resource.0 == letter).map_or([UNLIMITED; 2], |resource| resource.3)
            }
        }
    }
}

pub fn ulimit(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let (mut rest, mut which) = (arguments, [false; 2]);
    loop {
        let (flags, operands) = Flags::parse(rest, "SHacdefilmnpqrstuvxR")?;
        which = [which[0] || flags.has(b'S'), which[1] || flags.has(b'H')];
        let mut chosen: Vec<_> = RESOURCES.iter().filter(|resource| flags.has(b'a') || flags.has(resource.0)).collect();
        chosen.extend(RESOURCES.iter().filter(|resource| resource.0 == b'f').take(usize::from(chosen.is_empty())));
        for &&(letter, name, unit, _) in &chosen {
            if let Some(wanted) = operands.first() {
                set_limit(shell, letter, name, wanted, which)?;
                continue;
            }
            let label = format!("{name:<20} {:>20}", format!("({unit}-{}) ", char::from(letter)));
            let limit = shell.resource_limits(letter)[usize::from(which == [false, true])];
            let limit = if limit == UNLIMITED { "unlimited".into() } else { Text::number(limit) };
            shell.print_line(&[if chosen.len() > 1 { label.as_bytes() } else { b"" }, &limit])?;
        }
        match operands {
            [_, more @ ..] if more.first().is_some_and(|word| word.starts_with(b"-")) => rest = more,
            _ => return Ok(0),
        }
    }
}

/// `which` has `-S` and `-H`. With neither, both limits are set.
fn set_limit(shell: &mut Interpreter, letter: u8, name: &str, text: &[u8], which: [bool; 2]) -> Result<()> {
    let old = shell.resource_limits(letter);
    let wanted = match text {
        b"unlimited" => UNLIMITED,
        b"soft" => old[0],
        b"hard" => old[1],
        _ => integer(text).and_then(|number| number.try_into().ok()).ok_or_else(|| invalid(text, "invalid number"))?,
    };
    let new = [0, 1].map(|at| if which[at] || !which[1 - at] { wanted } else { old[at] });
    if new != old && UNENFORCED.contains(&letter) {
        return Err(Error::unsupported("cannot modify limit")
            .about(name)
            .hint("/proc/limits lists the options that set them"));
    }
    if new[1] > old[1] {
        return Err(invalid(name, "cannot modify limit: Operation not permitted"));
    }
    if new[0] > new[1] {
        return Err(invalid(name, "cannot modify limit: Invalid argument"));
    }
    shell.memory_mut().resources.insert(letter, new);
    Ok(())
}

pub fn times(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    Flags::parse(arguments, "")?;
    let line = |user| format_times(b"%3lU %3lS", Duration::ZERO, user);
    Ok(shell.print(&[line(processor_time()), line(Duration::ZERO)].concat()).map(|()| 0)?)
}
