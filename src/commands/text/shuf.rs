//! `shuf`: lines in random order.

use bstr::ByteSlice;

use super::lines::{self, ZERO};
use crate::command::{Args, Command, Context, Opt, Status, parse_number};
use crate::error::{Error, Result};
use crate::stream::{Limit, Output};
use crate::vfs::WriteMode;

pub const SHUF: Command = Command::new("shuf", "print lines in random order", run)
    .options(&[ECHO, RANGE, COUNT, OUTPUT, SOURCE, REPEAT, ZERO])
    .operands("[FILE]");

const ECHO: Opt = Opt::flag('e', "echo", "shuffle the operands");
const RANGE: Opt = Opt::value('i', "input-range", "LO-HI", "shuffle these numbers");
const COUNT: Opt = Opt::value('n', "head-count", "N", "print at most N lines");
const OUTPUT: Opt = Opt::value('o', "output", "FILE", "write to FILE, which may be the input");
const SOURCE: Opt =
    Opt::value(Opt::LONG, "random-source", "FILE", "seed from FILE; the order repeats, but is not GNU's");
const REPEAT: Opt = Opt::flag('r', "repeat", "a line may come more than once");

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let mut random = match args.value(&SOURCE) {
        Some(file) => fastrand::Rng::with_seed(xxhash_rust::xxh3::xxh3_64(
            cx.open(file)?.fill()?.chunks(4096).next().unwrap_or_default(),
        )),
        None => fastrand::Rng::with_seed(getrandom::u64().map_err(Error::unavailable)?),
    };
    let (text, end) =
        (if args.has(&ECHO) || args.has(&RANGE) { Vec::new() } else { read(cx, args)? }, lines::delimiter(args));
    let mut items: Vec<&[u8]> =
        if args.has(&ECHO) { args.operands().to_vec() } else { lines::split(&text, end).collect() };
    let range = args.value(&RANGE).map(parse_range).transpose()?;
    let (low, total) = range.unwrap_or((0, items.len() as u64));
    let count: u64 = args.number(&COUNT, "line count")?.unwrap_or(u64::MAX);
    let repeat = args.has(&REPEAT);
    if repeat && total == 0 && count > 0 {
        return Err(Error::invalid("no lines to repeat"));
    }
    let mut file = args.value(&OUTPUT).map(|name| cx.fs.create(name, WriteMode::Replace)).transpose()?;
    let out = file.as_mut().unwrap_or(&mut cx.out);
    // A range is shuffled in place too, remembering only the numbers that have been moved.
    let mut moved = foldhash::HashMap::<u64, u64>::default();
    let count = if repeat { count } else { count.min(total) };
    if range.is_some() && !repeat {
        Limit::Memory.check((count as usize).saturating_mul(16))?;
    }
    for done in 0..count {
        let pick = random.u64(if repeat { 0 } else { done }..total);
        if range.is_none() {
            out.write(items[pick as usize])?;
            items[pick as usize] = items[if repeat { pick } else { done } as usize];
        } else {
            let displaced = moved.remove(&done).unwrap_or(done);
            let chosen = if repeat {
                pick
            } else if pick == done {
                displaced
            } else {
                moved.insert(pick, displaced).unwrap_or(pick)
            };
            out.write(itoa::Buffer::new().format(low + chosen).as_bytes())?;
        }
        out.byte(end)?;
    }
    file.map_or(Ok(()), Output::close).map(|()| 0)
}

fn read(cx: &Context, args: &Args) -> Result<Vec<u8>> {
    cx.open(args.operands_between(0, 1)?.first().map_or(b"-", |name| name))?.read_all()
}

/// The first number, and how many there are.
fn parse_range(text: &[u8]) -> Result<(u64, u64)> {
    let invalid = || Error::invalid(format!("invalid input range: '{}'", text.as_bstr()));
    let (low, high) = text.split_once_str("-").ok_or_else(invalid)?;
    let (low, high): (u64, u64) = (parse_number(low, "input range")?, parse_number(high, "input range")?);
    Ok((low, high.checked_add(1).and_then(|past| past.checked_sub(low)).ok_or_else(invalid)?))
}
