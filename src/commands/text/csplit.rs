//! `csplit`: a file in pieces, cut at patterns and line numbers.

use std::ops::Range;
use std::sync::Arc;

use bstr::ByteSlice;

use crate::command::{Args, Command, Context, Opt, Status, parse_number};
use crate::error::{Error, Result};
use crate::text::regex::{Options, Regex, Syntax};
use crate::text::template::Template;

pub const CSPLIT: Command = Command::new("csplit", "cut a file at patterns or line numbers", run)
    .options(&[FORMAT, PREFIX, KEEP, SUPPRESS, DIGITS, QUIET, ELIDE])
    .operands("FILE PATTERN...")
    .details("A pattern is a line number, /REGEX/[OFFSET], or %REGEX%[OFFSET] to skip. {N} repeats the last one, and {*} does so to the end.");

const FORMAT: Opt = Opt::value('b', "suffix-format", "FORMAT", "number the pieces by FORMAT, not %02d");
const PREFIX: Opt = Opt::value('f', "prefix", "TEXT", "start the names with TEXT, not xx");
const KEEP: Opt = Opt::flag('k', "keep-files", "keep the pieces after an error");
const SUPPRESS: Opt = Opt::flag(Opt::LONG, "suppress-matched", "leave out the lines that are cut at");
const DIGITS: Opt = Opt::value('n', "digits", "N", "number the pieces with N digits");
const QUIET: Opt = Opt::flag('s', "quiet", "do not print the sizes").or_short('q').or_long("silent");
const ELIDE: Opt = Opt::flag('z', "elide-empty-files", "make no empty piece");

enum Cut {
    Line(usize),
    Match { regex: Arc<Regex>, offset: isize, skip: bool },
}

/// A cut with its text and how many times it is made: `None` for as often as it can be.
type Pattern<'a> = (&'a [u8], Cut, Option<usize>);

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let operands = args.operands_between(2, usize::MAX)?;
    let digits = format!("%0{}d", args.number::<u8>(&DIGITS, "number")?.unwrap_or(2));
    let template = Template::parse(args.value(&FORMAT).unwrap_or(digits.as_bytes()), b"diouxX")?;
    let cuts = parse(&operands[1..])?;
    let text = cx.open(operands[0])?.read_all()?;
    let lines: Vec<&[u8]> = text.lines_with_terminator().collect();
    let mut pieces = Vec::new();
    let planned = plan(&cuts, &lines, args.has(&SUPPRESS), &mut pieces);
    for (number, piece) in (0..).zip(pieces.into_iter().filter(|piece| !piece.is_empty() || !args.has(&ELIDE))) {
        let contents = lines[piece].concat();
        let mut name = args.value(&PREFIX).unwrap_or(b"xx").to_vec();
        template.fill(&mut name, |spec, name| spec.signed(number, name));
        if planned.is_ok() || args.has(&KEEP) {
            cx.fs.write(&name, &contents)?;
        }
        if !args.has(&QUIET) {
            writeln!(cx.out, "{}", contents.len())?;
        }
    }
    planned.map(|()| 0)
}

fn parse<'a>(patterns: &[&'a [u8]]) -> Result<Vec<Pattern<'a>>> {
    let mut cuts: Vec<Pattern> = Vec::new();
    for &text in patterns {
        match (text, cuts.last_mut()) {
            (b"{*}", Some(last)) => last.2 = None,
            ([b'{', count @ .., b'}'], Some(last)) => {
                last.2 = Some(parse_number::<usize>(count, "repeat count")?.saturating_add(1))
            }
            ([mark @ (b'/' | b'%'), rest @ ..], _) => {
                let (pattern, offset) = rest
                    .rsplit_once_str(&[*mark])
                    .ok_or_else(|| Error::invalid("closing delimiter missing").about(text))?;
                let offset = if offset.is_empty() { 0 } else { parse_number(offset, "offset")? };
                cuts.push((
                    text,
                    Cut::Match {
                        regex: Regex::new(pattern, Options::new(Syntax::Basic))?,
                        offset,
                        skip: *mark == b'%',
                    },
                    Some(1),
                ));
            }
            _ => cuts.push((text, Cut::Line(parse_number::<std::num::NonZeroUsize>(text, "pattern")?.get()), Some(1))),
        }
    }
    Ok(cuts)
}

fn plan(cuts: &[Pattern], lines: &[&[u8]], suppress: bool, pieces: &mut Vec<Range<usize>>) -> Result<()> {
    let (mut start, mut searched) = (0, 0);
    for (text, cut, times) in cuts {
        for round in 1..=times.unwrap_or(usize::MAX) {
            let (end, skip) = match cut {
                Cut::Line(number) => (Some(number.saturating_mul(round) - 1).filter(|&end| end < lines.len()), false),
                Cut::Match { regex, offset, skip } => match first_match(regex, lines, searched.max(start))? {
                    Some(found) => {
                        searched = found + 1 + offset.max(&0).unsigned_abs();
                        (found.checked_add_signed(*offset).filter(|&end| end <= lines.len()), *skip)
                    }
                    None => {
                        pieces.extend((!skip).then_some(start..lines.len()));
                        return times
                            .map_or(Ok(()), |_| Err(Error::invalid(format!("'{}': match not found", text.as_bstr()))));
                    }
                },
            };
            let Some(end) = end.filter(|&end| end >= start) else {
                pieces.push(start..lines.len());
                return Err(Error::invalid(format!("'{}': line number out of range", text.as_bstr())));
            };
            pieces.extend((!skip).then_some(start..end));
            start = (end + usize::from(suppress)).min(lines.len());
        }
    }
    pieces.push(start..lines.len());
    Ok(())
}

fn first_match(regex: &Regex, lines: &[&[u8]], from: usize) -> Result<Option<usize>> {
    for (index, line) in lines.iter().enumerate().skip(from) {
        if regex.is_match(line.strip_suffix(b"\n").unwrap_or(line))? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}
