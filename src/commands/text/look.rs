//! `look`: the lines that start with some text.

use crate::command::{Args, Command, Context, Opt, Status, options};
use crate::error::Result;

pub const LOOK: Command = Command::new("look", "print the lines that start with PREFIX", run)
    .options(OPTIONS)
    .operands("PREFIX FILE")
    .details("The file need not be sorted.");

options! {
    IGNORE_CASE = Opt::flag('f', "ignore-case", "ignore the case of ASCII letters");
    DICTIONARY = Opt::flag('d', "alphanum", "compare only blanks, letters and digits");
    END = Opt::value('t', "terminate", "CHAR", "use PREFIX only up to and with CHAR");
}

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let operands = args.operands_between(2, 2)?;
    let (folds, skips) = (args.has(&IGNORE_CASE), args.has(&DICTIONARY));
    let compared = |&byte: &u8| {
        let counts = !skips || byte.is_ascii_alphanumeric() || matches!(byte, b' ' | b'\t');
        counts.then_some(if folds { byte.to_ascii_lowercase() } else { byte })
    };
    let end = args.value(&END).and_then(<[u8]>::first);
    let prefix = operands[0].split_inclusive(|byte| Some(byte) == end).next().unwrap_or_default();
    let (prefix, mut found): (Vec<u8>, _) = (prefix.iter().filter_map(compared).collect(), false);
    cx.open(operands[1])?.each_line(b'\n', &mut cx.out, |line, _, out| {
        let matches = line.iter().filter_map(compared).take(prefix.len()).eq(prefix.iter().copied());
        found |= matches;
        if matches { out.line(line) } else { Ok(()) }
    })?;
    Ok((!found).into())
}
