//! `touch`.

use bstr::ByteSlice;
use jiff::civil::DateTime;
use jiff::{Timestamp, ZonedDateTime};

use super::{cannot, failed_to, if_found, if_supported, quoted};
use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Error, Result};
use crate::text::time;
use crate::vfs::{Follow, Fs, WriteMode};

pub const TOUCH: Command = Command::new("touch", "make files, or set their times", run).operands("FILE...").options(&[
    ACCESSED,
    MODIFIED,
    WHICH,
    NO_CREATE,
    DATE,
    STAMP,
    REFERENCE,
    LINK_ITSELF,
    Opt::flag('f', "", "no effect"),
]);

const ACCESSED: Opt = Opt::flag('a', "", "set only the time of the last read");
const MODIFIED: Opt = Opt::flag('m', "", "set only the time of the last change");
const WHICH: Opt = Opt::value(Opt::LONG, "time", "WORD", "set only atime or mtime");
const NO_CREATE: Opt = Opt::flag('c', "no-create", "make no files");
const DATE: Opt = Opt::value('d', "date", "TEXT", "use this date, as date -d reads it");
const STAMP: Opt = Opt::value('t', "", "STAMP", "use [[CC]YY]MMDDhhmm[.ss]");
const REFERENCE: Opt = Opt::value('r', "reference", "FILE", "use this file's times");
const LINK_ITSELF: Opt = Opt::flag('h', "no-dereference", "set the times of a link, not of what it points to");

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let Some(first) = args.operands().first() else { return Err(Error::usage("missing file operand")) };
    let times = chosen_times(cx, args)?;
    let words = [("atime", true), ("access", true), ("use", true), ("mtime", false), ("modify", false)];
    let which = args.choice(&WHICH, &words)?;
    let (accessed, modified) =
        (args.has(&ACCESSED) || which == Some(true), args.has(&MODIFIED) || which == Some(false));
    let wanted = [accessed || !modified, modified || !accessed];
    let fs = cx.fs;
    fs.batch(first, || {
        for &file in args.operands() {
            cx.ok(touch(fs, args, file, times, wanted))?;
        }
        Ok(cx.status())
    })
}

fn touch(fs: &Fs, args: &Args, file: &[u8], times: Option<[Timestamp; 2]>, wanted: [bool; 2]) -> Result<()> {
    let follow = if args.has(&LINK_ITSELF) { Follow::AllButLast } else { Follow::All };
    let set = || {
        let [accessed, modified] = times.unwrap_or_else(|| [now(); 2]);
        fs.set_times(file, follow, wanted[0].then_some(accessed), wanted[1].then_some(modified))
    };
    if follow == Follow::AllButLast || if_found(fs.stat(file)).map_err(cannot("touch", file))?.is_some() {
        return set().map_err(cannot("touch", file));
    }
    if args.has(&NO_CREATE) {
        return Ok(());
    }
    fs.create(file, WriteMode::Append).and_then(|out| out.close()).map_err(cannot("touch", file))?;
    match times {
        Some(_) => set().map_err(failed_to("set the times of", file)),
        // The system's clock for new files lags a little, so this keeps files in the order of their touching.
        None => if_supported(set()),
    }
}

fn now() -> Timestamp {
    Timestamp::now()
}

/// The times of reading and of change that the options give.
fn chosen_times(cx: &Context, args: &Args) -> Result<Option<[Timestamp; 2]>> {
    let reference = args.value(&REFERENCE).map(|file| cx.fs.stat(file).map_err(failed_to("get attributes of", file)));
    let reference = reference.transpose()?.map(|metadata| [metadata.accessed, metadata.modified]);
    let Some(given) = args.last_of(&[DATE, STAMP]) else { return Ok(reference) };
    let text = given.value.unwrap_or_default();
    let read = |base: Timestamp| {
        let base = base.to_zoned_datetime(cx.time_zone());
        let time = if *given.opt == DATE { time::parse(text, &base).ok() } else { parse_stamp(text, &base) };
        time.ok_or_else(|| Error::invalid(format!("invalid date format {}", quoted(text))))
    };
    let [accessed, modified] = reference.unwrap_or([now(); 2]);
    Ok(Some([read(accessed)?, read(modified)?]))
}

fn parse_stamp(text: &[u8], now: &ZonedDateTime) -> Option<Timestamp> {
    let (digits, seconds) = text.split_once_str(".").unwrap_or((text, b"00"));
    let pair = |pair: &[u8]| pair.to_str().ok().filter(|pair| pair.len() == 2)?.parse::<u8>().ok().map(|n| n as i8);
    let pairs: Vec<i8> = digits.chunks(2).map(pair).collect::<Option<_>>()?;
    let (year, &[month, day, hour, minute]) = pairs.split_last_chunk()?;
    let year = match *year {
        [] => now.year(),
        [year] => i16::from(year) + if year < 69 { 2000 } else { 1900 },
        [century, year] => i16::from(century) * 100 + i16::from(year),
        _ => return None,
    };
    now.time_zone().to_timestamp(DateTime::new(year, month, day, hour, minute, pair(seconds)?, 0).ok()?).ok()
}
