//! `tail`: the end of each input, and what is added to it.

use std::time::Duration;

use bstr::ByteSlice;

use super::ends::{Amount, Headers, QUIET, VERBOSE, cannot_open};
use super::lines::ZERO;
use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Error, Result};
use crate::stream::{Input, sleep};
use crate::vfs::Metadata;

pub const TAIL: Command = Command::new("tail", "print the end of each file", run)
    .options(&[BYTES, FOLLOW, FOLLOW_NAME, LINES, PID, QUIET, RETRY, INTERVAL, VERBOSE, ZERO])
    .details("Following goes by name, so it carries on when a log is rotated.");

const BYTES: Opt = Opt::value('c', "bytes", "NUM", "print the last NUM bytes; with +NUM, from byte NUM on");
const FOLLOW: Opt = Opt::flag('f', "", "go on printing what is added");
const FOLLOW_NAME: Opt = Opt::optional(Opt::LONG, "follow", "HOW", "the same as -f");
const LINES: Opt = Opt::value('n', "lines", "NUM", "print the last NUM lines; with +NUM, from line NUM on").or_number();
const PID: Opt = Opt::value(Opt::LONG, "pid", "PID", "stop following when that job has ended");
const RETRY: Opt = Opt::flag('F', "retry", "follow, and wait for a file that is missing");
const INTERVAL: Opt = Opt::value('s', "sleep-interval", "SECONDS", "how often to look while following (0.1)");

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let (amount, operands) = match args.operands() {
        // The old form, `tail +2 FILE`.
        [first @ [b'+', digits @ ..], rest @ ..]
            if args.given().is_empty() && digits.iter().all(u8::is_ascii_digit) =>
        {
            (Amount::parse(first, false, args)?, rest)
        }
        operands => (Amount::from_args(args, &LINES, &BYTES)?, operands),
    };
    args.choice(&FOLLOW_NAME, &[("name", ()), ("descriptor", ())])?;
    let interval = Duration::try_from_secs_f64(args.number(&INTERVAL, "number of seconds")?.unwrap_or(0.1))
        .map_err(|_| Error::invalid("invalid number of seconds"))?;
    let pace = Pace { interval, until: args.number(&PID, "PID")? };
    let following = args.last_of(&[FOLLOW, FOLLOW_NAME, RETRY]).is_some();
    let mut headers = Headers::new(args, operands.len());
    let mut files = Vec::new();
    let status = cx.for_each_opened(operands, cannot_open, |cx, name, input| {
        headers.write(&mut cx.out, name)?;
        print_end(cx, amount, input)?;
        if following
            && let Some(span) = input.rest()?
            && let Some(path) = input.fd().path()
        {
            files.push(Followed {
                name: name.into(),
                path: path.to_vec(),
                offset: span.range.start,
                seen: cx.fs.stat(path).ok(),
            });
        }
        Ok(())
    })?;
    if args.has(&RETRY) {
        let last_shown = files.len();
        for &name in operands {
            if name != b"-" && !files.iter().any(|file| file.name == name) {
                files.push(Followed { name: name.into(), path: name.into(), offset: 0, seen: None });
            }
        }
        return follow(cx, files, last_shown, headers, pace);
    }
    if files.is_empty() { Ok(status) } else { follow(cx, std::mem::take(&mut files), usize::MAX, headers, pace) }
}

fn print_end(cx: &mut Context, mut amount: Amount, input: &mut Input) -> Result<()> {
    if amount.sign == Some(b'+') {
        amount.count = amount.count.saturating_sub(1);
        amount.skip_first(input)?;
    } else if let Some(span) = input.rest()?.filter(|span| span.size() > 0) {
        input.seek(amount.start_of_last(&span)?)?;
    } else {
        return cx.out.write(&amount.split_last(input, |_| Ok(()))?);
    }
    cx.out.copy_from(input).map(drop)
}

struct Followed {
    name: Vec<u8>,
    path: Vec<u8>,
    offset: u64,
    seen: Option<Metadata>,
}

/// How often to look at the files, and the job with which to end.
struct Pace {
    interval: Duration,
    until: Option<u32>,
}

/// `shown` is how many of `files` have had their ends printed.
fn follow(
    cx: &mut Context,
    mut files: Vec<Followed>,
    shown: usize,
    mut headers: Headers,
    pace: Pace,
) -> Result<Status> {
    let mut last_shown = shown.min(files.len()).checked_sub(1);
    let mut is_last_look = false;
    while !is_last_look {
        cx.out.finish()?;
        sleep(pace.interval)?;
        if let Some(pid) = pace.until {
            is_last_look = cx.run(cx.launch_script(format!("kill -0 {pid} 2> /dev/null").as_bytes()))? != 0;
        }
        for (index, file) in files.iter_mut().enumerate() {
            let Ok(now) = cx.fs.stat(&file.path) else { continue };
            let size = cx.fs.size(&file.path, &now)?;
            if file.seen.replace(now.clone()).is_some_and(|seen| !seen.is_same_file(&now)) {
                cx.warn(format!("'{}' has been replaced;  following new file", file.name.as_bstr()))?;
                file.offset = 0;
            } else if size < file.offset {
                cx.warn(format!("{}: file truncated", file.name.as_bstr()))?;
                file.offset = 0;
            }
            if size > file.offset
                && let Ok(mut input) = cx.fs.open(&file.path)
            {
                if last_shown.replace(index) != Some(index) {
                    headers.write(&mut cx.out, &file.name)?;
                }
                input.skip(file.offset)?;
                file.offset += cx.out.copy_from(&mut input)?;
            }
        }
    }
    Ok(cx.status())
}
