//! `time`, the program: what `/usr/bin/time` and `command time` run in place of the shell's keyword.

use std::fmt::Write;
use std::time::Instant;

use bstr::ByteSlice;

use crate::command::{Args, Command, Context, Opt, Parsing, Status, options};
use crate::error::{Error, Result};
use crate::stream::processor_time;
use crate::vfs::WriteMode;

pub const TIME: Command = Command::new("time", "run a command, and say how long it took", run)
    .options(OPTIONS)
    .operands("COMMAND [ARG]...")
    .parsing(Parsing::OptionsFirst)
    .failure(125)
    .details(
        "FORMAT takes %e and %E for the time that passed, %U, %S and %P for the processor's, %x for the status and %C for
the command. Processor time is the whole program's, and all counts as the user's.",
    );

options! {
    FORMAT = Opt::value('f', "format", "FORMAT", "print this");
    PORTABLE = Opt::flag('p', "portability", "use the format of POSIX");
    OUTPUT = Opt::value('o', "output", "FILE", "write to FILE, not stderr");
    APPEND = Opt::flag('a', "append", "add to that file");
    QUIET = Opt::flag('q', "quiet", "do not mention a failure");
}

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let words = args.operands_between(1, usize::MAX)?;
    let usual: &[u8] =
        if args.has(&PORTABLE) { b"real %e\nuser %U\nsys %S" } else { b"%Uuser %Ssystem %Eelapsed %PCPU" };
    let format = args.value(&FORMAT).unwrap_or(usual).to_str_lossy().replace("\\n", "\n").replace("\\t", "\t");
    let fill = |status, real, used| fill(&format, &bstr::join(" ", words).to_str_lossy(), status, real, used);
    fill(0, 0.0, 0.0)?;
    let (start, before) = (Instant::now(), processor_time());
    let status = cx.run(cx.launch(words.iter().map(|&word| word.into()).collect()))?;
    let mut text = fill(status, start.elapsed().as_secs_f64(), processor_time().saturating_sub(before).as_secs_f64())?;
    if status != 0 && args.last_of(&[QUIET, PORTABLE]).is_none() {
        text.insert_str(0, &format!("Command exited with non-zero status {status}\n"));
    }
    let Some(file) = args.value(&OUTPUT) else { return cx.write_stderr(text.as_bytes()).map(|()| status) };
    let mut out = cx.fs.create(file, if args.has(&APPEND) { WriteMode::Append } else { WriteMode::Truncate })?;
    out.write(text.as_bytes()).and_then(|()| out.close()).map(|()| status)
}

fn fill(format: &str, command: &str, status: Status, real: f64, used: f64) -> Result<String> {
    let (mut text, mut rest) = (String::new(), format.chars());
    while let Some(character) = rest.next() {
        let _ = match (character == '%').then(|| rest.next().unwrap_or('%')) {
            None | Some('%') => write!(text, "{character}"),
            Some('e') => write!(text, "{real:.2}"),
            Some('E') => write!(text, "{}:{:05.2}", (real / 60.0).floor(), real % 60.0),
            Some('U') => write!(text, "{used:.2}"),
            Some('S') => write!(text, "0.00"),
            Some('P') => write!(text, "{:.0}%", 100.0 * used / real),
            Some('x') => write!(text, "{status}"),
            Some('C') => write!(text, "{command}"),
            Some(other) => {
                return Err(Error::unsupported(format!("%{other} is not measured: a command is no process")));
            }
        };
    }
    Ok(text + "\n")
}
