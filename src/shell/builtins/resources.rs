//! `umask`, `ulimit` and `times`.

use std::time::Duration;

use super::flags::Flags;
use crate::error::Error;
use crate::shell::execute::{format_times, integer, processor_time};
use crate::shell::flow::invalid;
use crate::shell::{Flow, Interpreter};
use crate::stream::Limit;
use crate::syntax::Text;
use crate::text::mode::{self, ModeChange};

pub fn umask(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let (flags, operands) = Flags::parse(arguments, "pS")?;
    if let Some(text) = operands.first() {
        let numeric = text.first().is_some_and(u8::is_ascii_digit);
        let change = ModeChange::parse(text).ok_or_else(|| {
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

/// The letter, the name and the unit of each resource.
const RESOURCES: [(u8, &str, &str); 9] = [
    (b'c', "core file size", "blocks, "),
    (b'd', "data seg size", "kbytes, "),
    (b'f', "file size", "blocks, "),
    (b'm', "max memory size", "kbytes, "),
    (b'n', "open files", ""),
    (b's', "stack size", "kbytes, "),
    (b't', "cpu time", "seconds, "),
    (b'u', "max user processes", ""),
    (b'v', "virtual memory", "kbytes, "),
];

fn limit(shell: &Interpreter, letter: u8) -> String {
    match letter {
        b'c' => "0".into(),
        b'n' => shell.most_descriptors().to_string(),
        b'u' => Limit::Jobs.get().to_string(),
        _ => "unlimited".into(),
    }
}

pub fn ulimit(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let (flags, operands) = Flags::parse(arguments, "SHacdfmnstuv")?;
    let mut chosen: Vec<_> = RESOURCES.iter().filter(|resource| flags.has(b'a') || flags.has(resource.0)).collect();
    chosen.extend(RESOURCES.iter().filter(|resource| resource.0 == b'f').take(usize::from(chosen.is_empty())));
    for &&(letter, name, unit) in &chosen {
        let label = if chosen.len() > 1 {
            format!("{name:<20} {:>20}", format!("({unit}-{}) ", char::from(letter)))
        } else {
            String::new()
        };
        match operands.first() {
            None => shell.print_line(&[label.as_bytes(), limit(shell, letter).as_bytes()])?,
            Some(wanted) if wanted == limit(shell, letter).as_str() => {}
            Some(wanted)
                if letter == b'n'
                    && let Some(most) = integer(wanted).and_then(|most| most.try_into().ok()) =>
            {
                shell.memory_mut().most_descriptors = Some(most)
            }
            Some(_) => {
                return Err(Error::unsupported("cannot modify limit")
                    .about(name)
                    .hint("/proc/limits lists the options that set them")
                    .into());
            }
        }
    }
    Ok(0)
}

pub fn times(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    Flags::parse(arguments, "")?;
    let line = |user| format_times(b"%3lU %3lS", Duration::ZERO, user);
    Ok(shell.print(&[line(processor_time()), line(Duration::ZERO)].concat()).map(|()| 0)?)
}
