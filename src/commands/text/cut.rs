//! `cut`: chosen fields or bytes of each line.

use std::ops::Range;

use bstr::ByteSlice;
use memchr::memchr;

use super::lines::{self, ZERO};
use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Error, Result};

pub const CUT: Command = Command::new("cut", "print chosen parts of each line", run).options(&[
    BYTES,
    CHARS,
    DELIMITER,
    FIELDS,
    Opt::flag('n', "", "no effect, as in GNU cut"),
    COMPLEMENT,
    ONLY_DELIMITED,
    OUTPUT_DELIMITER,
    ZERO,
]);

const BYTES: Opt = Opt::value('b', "bytes", "LIST", "print these bytes, such as 1,4-7,9-");
const CHARS: Opt = Opt::value('c', "characters", "LIST", "the same as -b, as in GNU cut");
const DELIMITER: Opt = Opt::value('d', "delimiter", "CHAR", "fields are separated by CHAR, not a tab");
const FIELDS: Opt = Opt::value('f', "fields", "LIST", "print these fields");
const COMPLEMENT: Opt = Opt::flag(Opt::LONG, "complement", "print what is not in the list");
const ONLY_DELIMITED: Opt = Opt::flag('s', "only-delimited", "leave out lines with no delimiter");
const OUTPUT_DELIMITER: Opt = Opt::value(Opt::LONG, "output-delimiter", "TEXT", "put TEXT between the parts");

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let mut lists = args.given().iter().filter(|given| [BYTES, CHARS, FIELDS].contains(given.opt));
    let list = lists.next().ok_or_else(|| Error::usage("you must specify a list of bytes, characters, or fields"))?;
    if lists.next().is_some() {
        return Err(Error::usage("only one list may be specified"));
    }
    let mut ranges = parse_list(list.value.unwrap_or_default())?;
    if args.has(&COMPLEMENT) {
        ranges = complement(&ranges);
    }
    let separator = match (*list.opt == FIELDS, args.value(&DELIMITER)) {
        (true, None) => Some(b'\t'),
        (true, Some([])) => Some(0),
        (true, Some(&[byte])) => Some(byte),
        (true, Some(_)) => return Err(Error::usage("the delimiter must be a single character")),
        (false, None) if !args.has(&ONLY_DELIMITED) => None,
        (false, _) => return Err(Error::usage("a delimiter makes sense only when operating on fields")),
    };
    let joiner =
        args.value(&OUTPUT_DELIMITER).map_or(separator.as_slice(), |text| if text.is_empty() { b"\0" } else { text });
    let (end, only_delimited) = (lines::delimiter(args), args.has(&ONLY_DELIMITED));
    let cut_block = |_: &mut (), block: &[u8], text: &mut Vec<u8>| {
        // With `-d $'\n'` the whole input is one line of fields.
        let whole = (separator == Some(end)).then(|| block.strip_suffix(&[end]).unwrap_or(block));
        for line in whole.into_iter().chain(lines::split(if whole.is_some() { b"" } else { block }, end)) {
            match separator {
                None => cut_bytes(line, &ranges, joiner, text),
                Some(separator) if cut_fields(line, separator, &ranges, joiner, text) => {}
                Some(_) if only_delimited => continue,
                Some(_) => text.extend_from_slice(line),
            }
            text.push(end);
        }
        Ok(())
    };
    cx.for_each_input(args.operands(), |cx, _, input| {
        if separator != Some(end) {
            return input.filter_blocks(end, &mut cx.out, || (), cut_block);
        }
        let all = input.read_all()?;
        if all.is_empty() { Ok(()) } else { cut_block(&mut (), &all, cx.out.buffer()) }
    })
}

fn cut_bytes(line: &[u8], ranges: &[Range<usize>], joiner: &[u8], text: &mut Vec<u8>) {
    for (index, range) in ranges.iter().take_while(|range| range.start < line.len()).enumerate() {
        if index > 0 {
            text.extend_from_slice(joiner);
        }
        text.extend_from_slice(&line[range.start..range.end.min(line.len())]);
    }
}

/// Returns false, having written nothing, if the line has no separator.
fn cut_fields(line: &[u8], separator: u8, ranges: &[Range<usize>], joiner: &[u8], text: &mut Vec<u8>) -> bool {
    let Some(mut end) = memchr(separator, line) else { return false };
    let (mut start, mut field, mut first) = (0, 0, true);
    for range in ranges {
        loop {
            if field >= range.start {
                if !std::mem::take(&mut first) {
                    text.extend_from_slice(joiner);
                }
                if range.end == usize::MAX && joiner == [separator] {
                    end = line.len();
                }
                text.extend_from_slice(&line[start..end]);
            }
            if end == line.len() {
                return true;
            }
            (start, field) = (end + 1, field + 1);
            if ranges.last().is_some_and(|last| field == last.end) {
                return true;
            }
            end = memchr(separator, &line[start..]).map_or(line.len(), |index| start + index);
            if field == range.end {
                break;
            }
        }
    }
    true
}

/// Reads a list such as `1,4-7,9-` into ranges that count from 0, in order and not overlapping.
pub(super) fn parse_list(list: &[u8]) -> Result<Vec<Range<usize>>> {
    let position =
        |text: &[u8]| match text.to_str().ok().filter(|text| !text.starts_with('+')).and_then(|text| text.parse().ok())
        {
            Some(0) => Err(Error::usage("fields and positions are numbered from 1")),
            number => number.ok_or_else(|| Error::usage(format!("invalid field or position '{}'", text.as_bstr()))),
        };
    let parse = |item: &[u8]| match item.split_once_str("-") {
        None => position(item).map(|at: usize| at - 1..at),
        Some((b"", b"")) => Err(Error::usage("invalid range with no endpoint: -")),
        Some((b"", last)) => Ok(0..position(last)?),
        Some((first, b"")) => Ok(position(first)? - 1..usize::MAX),
        Some((first, last)) => Some(position(first)? - 1..position(last)?)
            .filter(|range| !range.is_empty())
            .ok_or_else(|| Error::usage("invalid decreasing range")),
    };
    let mut ranges = list.split(|byte| matches!(byte, b',' | b' ' | b'\t')).map(parse).collect::<Result<Vec<_>>>()?;
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    Ok(ranges)
}

fn complement(ranges: &[Range<usize>]) -> Vec<Range<usize>> {
    let starts = [0].into_iter().chain(ranges.iter().map(|range| range.end));
    let ends = ranges.iter().map(|range| range.start).chain([usize::MAX]);
    starts.zip(ends).map(|(start, end)| start..end).filter(|range| !range.is_empty()).collect()
}
