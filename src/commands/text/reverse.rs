//! `tac` and `rev`: lines backwards, and each line backwards.

use bstr::ByteSlice;
use memchr::memmem::FinderRev;

use super::lines;
use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::Result;
use crate::stream::{CHUNK, Limit, Output, Span, check};
use crate::text::regex::{Options, Regex, Syntax};

pub const TAC: Command = Command::new("tac", "print lines last first", tac).options(&[BEFORE, REGEX, SEPARATOR]);
pub const REV: Command = Command::new("rev", "print each line's characters last first", rev);

const BEFORE: Opt = Opt::flag('b', "before", "the separator starts each line");
const REGEX: Opt = Opt::flag('r', "regex", "TEXT is a basic regular expression");
const SEPARATOR: Opt = Opt::value('s', "separator", "TEXT", "lines end with TEXT");

fn tac(cx: &mut Context, args: &Args) -> Result<Status> {
    let separator = args.value(&SEPARATOR).map_or(&b"\n"[..], |text| if text.is_empty() { b"\0" } else { text });
    cx.for_each_input(args.operands(), |cx, _, input| {
        if args.has(&REGEX) {
            return write_between_matches(&input.read_all()?, separator, args.has(&BEFORE), &mut cx.out);
        }
        let span = match input.rest()?.filter(|span| span.size() > 0) {
            Some(span) => input.seek(span.range.end).map(|()| span)?,
            None => input.read_all().map(|all| Span { range: 0..all.len() as u64, file: std::sync::Arc::new(all) })?,
        };
        write_backwards(span, separator, args.has(&BEFORE), &mut cx.out)
    })
}

fn write_backwards(Span { file, mut range }: Span, separator: &[u8], before: bool, out: &mut Output) -> Result<()> {
    let finder = FinderRev::new(separator);
    // What is read and not yet written, of which the last `settled` bytes hold no separator to cut at.
    let (mut pending, mut settled) = (Vec::new(), 0);
    while !range.is_empty() {
        check().and(Limit::String.check(pending.len()))?;
        let start = range.end.saturating_sub(CHUNK.max(pending.len()) as u64).max(range.start);
        let mut text = Vec::with_capacity((range.end - start) as usize + pending.len());
        file.read_range(&mut text, start..range.end)?;
        text.append(&mut pending);
        range.end = start;
        let (mut end, mut searched) = (text.len(), text.len() - settled);
        while let Some(found) = finder.rfind(&text[..searched]) {
            let cut = if before { found } else { found + separator.len() };
            out.write(&text[cut..end])?;
            (end, searched) = (cut, found);
        }
        text.truncate(end);
        (pending, settled) = (text, end - searched);
    }
    out.write(&pending)
}

/// As GNU's does, it looks for each separator from the end, so a match never starts sooner than it must.
fn write_between_matches(text: &[u8], pattern: &[u8], before: bool, out: &mut Output) -> Result<()> {
    let regex = Regex::new(pattern, Options { multiline: true, ..Options::new(Syntax::Basic) })?;
    let (mut starts, scan) = (Vec::new(), regex.scan(text)?);
    let mut from = 0;
    while from < text.len()
        && let Some(found) = scan.find_at(from)?
    {
        check()?;
        starts.push(found.start);
        from = found.start + 1;
    }
    let (mut end, mut searched) = (text.len(), text.len());
    for start in starts.into_iter().rev() {
        if let Some(found) = regex.find(&text[start..searched])?.filter(|found| found.start == 0) {
            let cut = if before { start } else { start + found.end };
            out.write(&text[cut..end])?;
            (end, searched) = (cut, start);
        }
    }
    out.write(&text[..end])
}

fn rev(cx: &mut Context, args: &Args) -> Result<Status> {
    let reverse = |_: &mut (), block: &[u8], text: &mut Vec<u8>| {
        for line in lines::split(block, b'\n') {
            if line.is_ascii() {
                text.extend(line.iter().rev());
            } else {
                line.char_indices().rev().for_each(|(start, end, _)| text.extend_from_slice(&line[start..end]));
            }
            text.push(b'\n');
        }
        text.truncate(block.len());
        Ok(())
    };
    cx.for_each_input(args.operands(), |cx, _, input| input.filter_blocks(b'\n', &mut cx.out, || (), reverse))
}
