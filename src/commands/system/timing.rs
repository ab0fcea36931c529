//! `sleep` and `timeout`.

use std::time::Duration;

use bstr::ByteSlice;

use crate::command::signal::{HARMLESS, KILL, LAST_SIGNAL, STOPPING, signal_name, signal_number};
use crate::command::{Alarm, Args, Command, Context, Opt, Parsing, Status};
use crate::error::{Code, Error, Result};
use crate::stream::{self, Task};

pub const SLEEP: Command = Command::new("sleep", "wait for a time", sleep).operands("NUMBER[s|m|h|d]...");

pub const TIMEOUT: Command = Command::new("timeout", "run a command with a time limit", timeout)
    .options(&[
        Opt::flag(Opt::LONG, "foreground", "no effect: the command always shares the terminal"),
        KILL_AFTER,
        PRESERVE_STATUS,
        SIGNAL,
        VERBOSE,
    ])
    .operands("DURATION COMMAND [ARG]...")
    .parsing(Parsing::OptionsFirst)
    .failure(125);

const KILL_AFTER: Opt = Opt::value('k', "kill-after", "DURATION", "give the command's traps no longer than this");
const PRESERVE_STATUS: Opt = Opt::flag(Opt::LONG, "preserve-status", "give the signal's status, not 124");
const SIGNAL: Opt = Opt::value('s', "signal", "SIGNAL", "the signal that ends the command (TERM)");
const VERBOSE: Opt = Opt::flag('v', "verbose", "say when the time is up");

fn sleep(_: &mut Context, args: &Args) -> Result<Status> {
    let mut times = args.operands_between(1, usize::MAX)?.iter().map(|text| duration(text));
    stream::sleep(times.try_fold(Duration::ZERO, |sum, time| time.map(|time| sum.saturating_add(time)))?).map(|()| 0)
}

fn timeout(cx: &mut Context, args: &Args) -> Result<Status> {
    let operands = args.operands_between(2, usize::MAX)?;
    let limit = duration(operands[0])?;
    let kill_after = args.value(&KILL_AFTER).map(duration).transpose()?;
    let (name, number) = signal(args.value(&SIGNAL).unwrap_or(b"TERM"))?;
    let task = Task::current();
    let cancel = if limit.is_zero() { task.cancel.clone() } else { task.cancel.with_timeout(limit) };
    let mut launch = cx.launch(operands[1..].iter().map(|&word| word.into()).collect());
    let grace = task.cancel.with_timeout(limit.saturating_add(kill_after.unwrap_or(Duration::MAX)));
    launch.alarm = Some(Alarm { signal: number, grace }.into());
    match task.with_cancel(cancel).run(|| cx.run(launch)) {
        Err(error) if error.code() == Code::TimedOut => {
            // It may be the caller's own time that is up.
            stream::check()?;
            if args.has(&VERBOSE) {
                cx.warn(format!("sending signal {name} to command '{}'", operands[1].as_bstr()))?;
            }
            Ok(if args.has(&PRESERVE_STATUS) || number == KILL { 128 + number } else { 124 })
        }
        outcome => outcome,
    }
}

fn signal(text: &[u8]) -> Result<(String, u8)> {
    let number = signal_number(text).filter(|number| (1..=LAST_SIGNAL).contains(number));
    let (name, number) = (number.and_then(|number| signal_name(number).zip(Some(number))))
        .ok_or_else(|| Error::usage(format!("{}: invalid signal", text.as_bstr())))?;
    if HARMLESS.contains(&number) || STOPPING.contains(&number) {
        return Err(Error::unsupported(format!("{name} would not end the command")));
    }
    Ok((name, number))
}

fn duration(text: &[u8]) -> Result<Duration> {
    let (number, unit) = match text {
        [number @ .., b's'] => (number, 1.0),
        [number @ .., b'm'] => (number, 60.0),
        [number @ .., b'h'] => (number, 3600.0),
        [number @ .., b'd'] => (number, 86400.0),
        _ => (text, 1.0),
    };
    let seconds = number.to_str_lossy().parse::<f64>().ok().filter(|seconds| *seconds >= 0.0);
    let seconds = seconds.ok_or_else(|| Error::usage(format!("invalid time interval '{}'", text.as_bstr())))?;
    Ok(Duration::try_from_secs_f64(seconds * unit).unwrap_or(Duration::MAX))
}
