//! `cmp`: where two files first differ.

use bstr::ByteSlice;

use crate::command::{Args, Command, Context, Opt, Status, options};
use crate::error::{Error, Result};
use crate::stream::Input;
use crate::text::size;

pub const CMP: Command = Command::new("cmp", "compare two files byte by byte", run)
    .operands("FILE [FILE [SKIP [SKIP]]]")
    .options(OPTIONS)
    .failure(2);
pub const ZCMP: Command =
    Command::new("zcmp", "cmp on files that may be compressed", run).operands("FILE FILE").options(OPTIONS).failure(2);

options! {
    SILENT = Opt::flag('s', "quiet", "print nothing").or_long("silent");
    LIST = Opt::flag('l', "verbose", "list every byte that differs");
    SHOW = Opt::flag('b', "print-bytes", "show the bytes that differ");
    SKIP = Opt::value('i', "ignore-initial", "N[:M]", "skip this many bytes of both files, or of each");
    LIMIT = Opt::value('n', "bytes", "N", "compare at most N bytes");
}

/// Passes over up to `limit` bytes that are the same in both, calling `passed` with them, and returns what each has next.
pub fn skip_same(
    a: &mut Input,
    b: &mut Input,
    mut limit: u64,
    mut passed: impl FnMut(&[u8]),
) -> Result<[Option<u8>; 2]> {
    while limit > 0 {
        let (x, y) = (a.fill()?, b.fill()?);
        let length = x.len().min(y.len()).min(limit.try_into().unwrap_or(usize::MAX));
        if length == 0 || x[0] != y[0] {
            return Ok([x.first().copied(), y.first().copied()]);
        }
        let same =
            if x[..length] == y[..length] { length } else { x.iter().zip(y).take_while(|(x, y)| x == y).count() };
        passed(&x[..same]);
        a.consume(same);
        b.consume(same);
        limit -= same as u64;
    }
    Ok([None, None])
}

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let operands = args.operands_between(if cx.command.name == ZCMP.name { 2 } else { 1 }, 4)?;
    let names = [operands[0], operands.get(1).copied().unwrap_or(b"-")];
    let amount =
        |text: &[u8]| size::parse(text).ok_or_else(|| Error::usage(format!("invalid byte count '{}'", text.as_bstr())));
    let skips = args.value(&SKIP).map(|text| text.split_once_str(":").unwrap_or((text, text))).map(<[&[u8]; 2]>::from);
    let open = |side: usize| {
        let mut input = super::open(cx, names[side])?;
        input.skip(amount(operands.get(2 + side).copied().or(skips.map(|skips| skips[side])).unwrap_or(b"0"))?)?;
        Ok::<_, Error>(input)
    };
    let (mut a, mut b) = match open(0).and_then(|a| Ok((a, open(1)?))) {
        Err(error) if args.has(&SILENT) && !error.is_fatal() => return Ok(2),
        inputs => inputs?,
    };
    let limit = args.value(&LIMIT).map_or(Ok(u64::MAX), amount)?;
    let size = |input: &mut Input| input.rest().ok().flatten().map_or(i64::MAX as u64, |span| span.size());
    let width = if args.has(&LIST) { limit.min(size(&mut a)).min(size(&mut b)).to_string().len() } else { 0 };
    let (mut offset, mut newlines, mut ends_line, mut status) = (0, 0, false, 0);
    loop {
        let next = skip_same(&mut a, &mut b, limit - offset, |same| {
            offset += same.len() as u64;
            newlines += memchr::memchr_iter(b'\n', same).count();
            ends_line = same.ends_with(b"\n");
        })?;
        let (x, y) = match next {
            [None, None] => return Ok(status),
            _ if args.has(&SILENT) => return Ok(1),
            [Some(x), Some(y)] => (x, y),
            [ended, _] => {
                let place = match offset {
                    0 => "which is empty".to_owned(),
                    _ if args.has(&LIST) => format!("after byte {offset}"),
                    _ if ends_line => format!("after byte {offset}, line {newlines}"),
                    _ => format!("after byte {offset}, in line {}", newlines + 1),
                };
                return cx
                    .warn(format!("EOF on {} {place}", names[usize::from(ended.is_some())].as_bstr()))
                    .map(|()| 1);
            }
        };
        (offset, status) = (offset + 1, 1);
        if !args.has(&LIST) {
            let bytes = if args.has(&SHOW) {
                format!(" is {x:3o} {} {y:3o} {}", visible(x), visible(y))
            } else {
                String::new()
            };
            writeln!(
                cx.out,
                "{} {} differ: byte {offset}, line {}{bytes}",
                names[0].as_bstr(),
                names[1].as_bstr(),
                newlines + 1
            )?;
            return Ok(1);
        }
        match args.has(&SHOW) {
            true => writeln!(cx.out, "{offset:width$} {x:3o} {:4} {y:3o} {}", visible(x), visible(y))?,
            false => writeln!(cx.out, "{offset:width$} {x:3o} {y:3o}")?,
        }
        a.consume(1);
        b.consume(1);
    }
}

fn visible(byte: u8) -> String {
    match byte {
        128.. => format!("M-{}", visible(byte - 128)),
        ..32 | 127 => format!("^{}", char::from(byte ^ 64)),
        _ => char::from(byte).into(),
    }
}
