//! `csplit`: a file in pieces, cut at patterns and line numbers.

use std::ops::Range;
use std::sync::Arc;

use bstr::ByteSlice;

use super::ends::Amount;
use crate::command::{Args, Command, Context, Opt, Status, parse_number};
use crate::error::{Error, Result};
use crate::stream::{Fd, Input};
use crate::text::regex::{Options, Regex, Syntax};
use crate::text::template::Template;
use crate::vfs::WriteMode;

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
    let mut input = cx.open(operands[0])?;
    // The input is read once to find the cuts, and again to copy the pieces.
    let origin = match input.rest()? {
        Some(rest) => rest.range.start,
        None => {
            input = Fd::from_bytes(input.read_all()?).input();
            0
        }
    };
    let mut pieces = Vec::new();
    let mut lines = Lines { input, passed: 0 };
    let planned = plan(&cuts, &mut lines, args.has(&SUPPRESS), &mut pieces);
    lines.input.seek(origin)?;
    lines.passed = 0;
    let mut number = 0;
    for piece in pieces {
        let is_empty = !lines.has(piece.start)? || piece.is_empty();
        if is_empty && args.has(&ELIDE) {
            continue;
        }
        let mut name = args.value(&PREFIX).unwrap_or(b"xx").to_vec();
        template.fill(&mut name, |spec, name| spec.signed(number, name));
        number += 1;
        let is_kept = planned.is_ok() || args.has(&KEEP);
        let mut file = if is_kept { cx.fs.create(&name, WriteMode::Replace)? } else { Fd::null().output() };
        let mut size = 0;
        if piece.end == usize::MAX {
            size = file.copy_from(&mut lines.input)?;
        } else {
            lines.pass(piece.end, |text| {
                size += text.len() as u64;
                file.write(text)
            })?;
        }
        file.close()?;
        if !args.has(&QUIET) {
            writeln!(cx.out, "{size}")?;
        }
    }
    planned.map(|()| 0)
}

/// The input, whose lines are numbered from 0 and asked about in rising order.
struct Lines {
    input: Input,
    passed: usize,
}

impl Lines {
    /// Gives `each` the text from here to the start of line `end`, or to the end.
    fn pass(&mut self, end: usize, mut each: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let mut is_open = false;
        Amount::lines(end.saturating_sub(self.passed) as u64).take_first(&mut self.input, |text| {
            self.passed += memchr::memchr_iter(b'\n', text).count();
            is_open = !text.ends_with(b"\n");
            each(text)
        })?;
        self.passed += usize::from(is_open);
        Ok(())
    }

    /// Whether there are at least this many.
    fn reach(&mut self, count: usize) -> Result<bool> {
        self.pass(count, |_| Ok(())).map(|()| self.passed >= count)
    }

    fn has(&mut self, number: usize) -> Result<bool> {
        Ok(self.reach(number)? && (self.passed > number || !self.input.fill()?.is_empty()))
    }

    fn first_match(&mut self, regex: &Regex, from: usize) -> Result<Option<usize>> {
        self.reach(from)?;
        while let Some(line) = self.input.record(b'\n')? {
            self.passed += 1;
            if regex.is_match(line)? {
                return Ok(Some(self.passed - 1));
            }
        }
        Ok(None)
    }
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

/// Adds the lines of each piece to `pieces`. The last runs to `usize::MAX`.
fn plan(cuts: &[Pattern], lines: &mut Lines, suppress: bool, pieces: &mut Vec<Range<usize>>) -> Result<()> {
    let (mut start, mut searched) = (0, 0);
    for (text, cut, times) in cuts {
        for round in 1..=times.unwrap_or(usize::MAX) {
            let (end, skip) = match cut {
                Cut::Line(number) => {
                    let end = number.saturating_mul(round) - 1;
                    (lines.has(end)?.then_some(end), false)
                }
                Cut::Match { regex, offset, skip } => match lines.first_match(regex, searched.max(start))? {
                    Some(found) => {
                        searched = (found + 1).saturating_add_signed(*offset.max(&0));
                        match found.checked_add_signed(*offset) {
                            Some(end) if lines.reach(end)? => (Some(end), *skip),
                            _ => (None, *skip),
                        }
                    }
                    None => {
                        pieces.extend((!skip).then_some(start..usize::MAX));
                        return times
                            .map_or(Ok(()), |_| Err(Error::invalid(format!("'{}': match not found", text.as_bstr()))));
                    }
                },
            };
            let Some(end) = end.filter(|&end| end >= start) else {
                pieces.push(start..usize::MAX);
                return Err(Error::invalid(format!("'{}': line number out of range", text.as_bstr())));
            };
            pieces.extend((!skip).then_some(start..end));
            start = end + usize::from(suppress);
        }
    }
    pieces.push(start..usize::MAX);
    Ok(())
}
