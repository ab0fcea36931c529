//! What the line filters share.

use crate::command::{Args, Context, Opt};
use crate::error::Result;
use crate::stream::Input;

pub const ZERO: Opt = Opt::flag('z', "zero-terminated", "lines end with NUL, not a line feed");

/// The byte that ends a line, given `-z`.
pub fn delimiter(args: &Args) -> u8 {
    if args.has(&ZERO) { 0 } else { b'\n' }
}

/// The lines of a block, without their delimiter.
pub fn split(block: &[u8], delimiter: u8) -> impl Iterator<Item = &[u8]> {
    let unended = block.last().is_some_and(|&last| last != delimiter).then_some(block.len());
    let mut start = 0;
    memchr::memchr_iter(delimiter, block)
        .chain(unended)
        .map(move |end| &block[std::mem::replace(&mut start, end + 1)..end])
}

/// A space or a tab, or a line feed inside a NUL-ended line.
pub fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n')
}

/// The index of the first byte from `at` on that is not blank.
pub fn skip_blanks(line: &[u8], at: usize) -> usize {
    at + line[at..].iter().take_while(|&&byte| is_blank(byte)).count()
}

/// The index just past the blanks and the word that start at `at`.
pub fn skip_field(line: &[u8], at: usize) -> usize {
    let word = skip_blanks(line, at);
    word + line[word..].iter().take_while(|&&byte| !is_blank(byte)).count()
}

/// Opens the two operands of `comm` or `join`.
pub fn open_pair(cx: &Context, args: &Args) -> Result<[Input; 2]> {
    let operands = args.operands_between(2, 2)?;
    Ok([cx.open(operands[0])?, cx.open(operands[1])?])
}

/// Replaces `line` with the next one, and says whether there was one.
pub fn read_into(input: &mut Input, delimiter: u8, line: &mut Vec<u8>) -> Result<bool> {
    line.clear();
    Ok(input.record(delimiter)?.map(|record| line.extend_from_slice(record)).is_some())
}

/// The operands, or the NUL-ended names in the file that `option` gives.
pub fn operands_or_listed(cx: &Context, args: &Args, option: &Opt) -> Result<Vec<Vec<u8>>> {
    Ok(match args.value(option) {
        Some(list) => {
            args.operands_between(0, 0)?;
            split(&cx.open(list)?.read_all()?, 0).map(Vec::from).collect()
        }
        None => args.operands().iter().map(|operand| operand.to_vec()).collect(),
    })
}
