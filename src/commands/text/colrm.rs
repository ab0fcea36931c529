//! `colrm`: lines without some of their columns.

use bstr::ByteSlice;
use unicode_width::UnicodeWidthChar;

use crate::command::{Args, Command, Context, Status, parse_number};
use crate::error::Result;

pub const COLRM: Command =
    Command::new("colrm", "remove columns from each line of stdin", run).operands("[FIRST [LAST]]");

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let operands = args.operands_between(0, 2)?;
    let bound = |index: usize| operands.get(index).map_or(Ok(usize::MAX), |text| parse_number(text, "column"));
    let removed = bound(0)?..=bound(1)?;
    cx.stdin().each_line(b'\n', &mut cx.out, |line, is_ended, out| {
        let mut column = 0;
        for (start, end, character) in line.char_indices() {
            let first = column + 1;
            column += if character == '\t' { 8 - column % 8 } else { character.width().unwrap_or(0) };
            // What is left of a wide character becomes spaces.
            match (first..=column).filter(|column| !removed.contains(column)).count() {
                kept if kept == column + 1 - first => out.buffer().extend_from_slice(&line[start..end]),
                kept => out.buffer().extend(std::iter::repeat_n(b' ', kept)),
            }
        }
        out.write(if is_ended { b"\n" } else { b"" })
    })?;
    Ok(0)
}
