//! `paste`: lines side by side.

use super::lines::{self, ZERO};
use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Error, Result};
use crate::text::escape;

pub const PASTE: Command =
    Command::new("paste", "join the lines of files side by side", run).options(&[DELIMITERS, SERIAL, ZERO]);

const DELIMITERS: Opt = Opt::value('d', "delimiters", "LIST", "use these characters in turn, not tabs; \\0 is none");
const SERIAL: Opt = Opt::flag('s', "serial", "join all the lines of each file");

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let (gaps, end) = (delimiters(args.value(&DELIMITERS).unwrap_or(b"\t"))?, lines::delimiter(args));
    if args.has(&SERIAL) {
        return cx.for_each_input(args.operands(), |cx, _, input| {
            let mut gaps = [&None].into_iter().chain(gaps.iter().cycle());
            input.each_line(end, &mut cx.out, |line, _, out| {
                out.buffer().extend(gaps.next().copied().flatten());
                out.write(line)
            })?;
            cx.out.byte(end)
        });
    }
    // Every `-` reads the one stdin, which is input 0.
    let (mut inputs, mut columns) = (vec![Some(cx.stdin())], Vec::new());
    for &name in args.operands() {
        columns.push(if name == b"-" { 0 } else { inputs.len() });
        if name != b"-" {
            inputs.push(Some(cx.open(name)?));
        }
    }
    if columns.is_empty() {
        columns.push(0);
    }
    loop {
        let text = cx.out.buffer();
        let (start, mut any) = (text.len(), false);
        for (&column, gap) in columns.iter().zip([&None].into_iter().chain(gaps.iter().cycle())) {
            text.extend(gap);
            match inputs[column].as_mut().map(|input| input.record(end)).transpose()?.flatten() {
                Some(line) => {
                    text.extend_from_slice(line);
                    any = true;
                }
                None => inputs[column] = None,
            }
        }
        if !any {
            text.truncate(start);
            return Ok(0);
        }
        cx.out.byte(end)?;
    }
}

fn delimiters(list: &[u8]) -> Result<Vec<Option<u8>>> {
    let (mut gaps, mut bytes) = (Vec::new(), list.iter().copied());
    while let Some(byte) = bytes.next() {
        gaps.push(match (byte == b'\\').then(|| bytes.next()) {
            None => Some(byte),
            Some(None) => return Err(Error::invalid("delimiter list ends with an unescaped backslash")),
            Some(Some(b'0')) => None,
            Some(Some(letter)) => escape::control(letter).or(Some(letter)),
        });
    }
    Ok(if gaps.is_empty() { vec![None] } else { gaps })
}
