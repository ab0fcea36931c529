//! `shuf`: lines in random order.

use bstr::ByteSlice;

use super::lines::{self, ZERO};
use crate::command::{Args, Command, Context, Opt, Status, parse_number};
use crate::error::{Error, Result};
use crate::stream::{Input, Limit, Output};
use crate::vfs::WriteMode;

pub const SHUF: Command = Command::new("shuf", "print lines in random order", run)
    .options(&[ECHO, RANGE, COUNT, OUTPUT, SOURCE, REPEAT, ZERO])
    .operands("[FILE]");

const ECHO: Opt = Opt::flag('e', "echo", "shuffle the operands");
const RANGE: Opt = Opt::value('i', "input-range", "LO-HI", "shuffle these numbers");
const COUNT: Opt = Opt::value('n', "head-count", "N", "print at most N lines");
const OUTPUT: Opt = Opt::value('o', "output", "FILE", "write to FILE, which may be the input");
const SOURCE: Opt = Opt::value(Opt::LONG, "random-source", "FILE", "take random bytes from FILE");
const REPEAT: Opt = Opt::flag('r', "repeat", "a line may come more than once");

/// With `-n`, a pipe or a file larger than this is sampled as it is read. The size is GNU's, so the choices are too.
const SAMPLED_SIZE: u64 = 8 << 20;

enum Random {
    Own(fastrand::Rng),
    /// Bytes from a file, and what earlier choices left of them: a `value` below `range`.
    Read {
        input: Input,
        value: u128,
        range: u128,
    },
}

impl Random {
    /// A number below `choices`, which is not 0.
    fn choose(&mut self, choices: u64) -> Result<u64> {
        let (input, value, range) = match self {
            Random::Own(random) => return Ok(random.u64(..choices)),
            Random::Read { input, value, range } => (input, value, range),
        };
        let choices = u128::from(choices);
        loop {
            while *range < choices {
                let byte = *input.fill()?.first().ok_or_else(|| Error::invalid("the random source has ended"))?;
                input.consume(1);
                (*value, *range) = (*value << 8 | u128::from(byte), *range << 8);
            }
            let (uneven, choice) = (*range % choices, *value % choices);
            if *value < *range - uneven {
                (*value, *range) = (*value / choices, *range / choices);
                return Ok(choice as u64);
            }
            (*value, *range) = (choice, uneven);
        }
    }
}

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let mut random = match args.value(&SOURCE) {
        Some(file) => Random::Read { input: cx.open(file)?, value: 0, range: 1 },
        None => Random::Own(fastrand::Rng::with_seed(getrandom::u64().map_err(Error::unavailable)?)),
    };
    let (count, end) = (args.number::<u64>(&COUNT, "line count")?, lines::delimiter(args));
    let (range, repeat) = (args.value(&RANGE).map(parse_range).transpose()?, args.has(&REPEAT));
    let mut text = Vec::new();
    if !args.has(&ECHO) && range.is_none() {
        let mut input = cx.open(args.operands_between(0, 1)?.first().map_or(b"-", |name| name))?;
        let is_large = input.fd().path().is_none() || input.rest()?.is_none_or(|span| span.size() > SAMPLED_SIZE);
        text = match count.filter(|_| is_large && !repeat) {
            Some(count) => sample(&mut input, end, count, &mut random)?,
            None => input.read_all()?,
        };
    }
    let mut items: Vec<&[u8]> =
        if args.has(&ECHO) { args.operands().to_vec() } else { lines::split(&text, end).collect() };
    let ((low, total), count) = (range.unwrap_or((0, items.len() as u64)), count.unwrap_or(u64::MAX));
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
        let pick = if repeat { random.choose(total)? } else { done + random.choose(total - done)? };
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

/// Any `count` of the lines, each with its `end`, for which no more than those are held.
fn sample(input: &mut Input, end: u8, count: u64, random: &mut Random) -> Result<Vec<u8>> {
    let (mut kept, mut size) = (Vec::<Vec<u8>>::new(), 0);
    for seen in 0.. {
        let slot = if seen < count { seen } else { random.choose(seen + 1)? };
        let Some(line) = input.record(end)? else { break };
        if slot < count {
            kept.resize_with(kept.len().max(slot as usize + 1), Vec::new);
            let old = std::mem::replace(&mut kept[slot as usize], [line, &[end]].concat());
            size = size + line.len() + 1 - old.len();
            Limit::Memory.check(size + size_of_val(&kept[..]))?;
        }
    }
    Ok(kept.concat())
}

/// The first number, and how many there are.
fn parse_range(text: &[u8]) -> Result<(u64, u64)> {
    let invalid = || Error::invalid(format!("invalid input range: '{}'", text.as_bstr()));
    let (low, high) = text.split_once_str("-").ok_or_else(invalid)?;
    let (low, high): (u64, u64) = (parse_number(low, "input range")?, parse_number(high, "input range")?);
    Ok((low, high.checked_add(1).and_then(|past| past.checked_sub(low)).ok_or_else(invalid)?))
}
