//! The ways in which `diff` prints changes.

use std::ops::Range;
use std::sync::Arc;

use bstr::ByteSlice;
use unicode_width::UnicodeWidthChar;

use super::custom::Custom;
use super::options::*;
use crate::command::{Args, Context, Opt, parse_number};
use crate::error::Result;
use crate::stream::{Limit, Output};
use crate::text::diff::{Change, Hunk, color, hunks, write_line};
use crate::text::regex::{self, Regex, Syntax};

const TAB: usize = 8;

/// Two texts and how they differ.
pub struct Pair<'a> {
    pub old: &'a [&'a [u8]],
    pub new: &'a [&'a [u8]],
    pub changes: &'a [Change],
    /// Whether a change is more than the options ignore.
    pub counts: &'a dyn Fn(&Change) -> bool,
    pub headers: [Vec<u8>; 2],
}

pub struct Format {
    style: Style,
    colored: bool,
    expands_tabs: bool,
    heading: Option<Arc<Regex>>,
}

enum Style {
    Normal,
    Unified(usize),
    Context(usize),
    Columns(Columns),
    Custom(Custom),
    Ed,
    Rcs,
}

struct Columns {
    half: usize,
    second: usize,
    spaces: bool,
    left_only: bool,
    no_common: bool,
}

impl Format {
    pub fn new(cx: &Context, args: &Args) -> Result<Format> {
        let amount = args
            .given()
            .iter()
            .filter(|given| [UNIFIED_LINES, UNIFIED_LONG, CONTEXT_LINES, CONTEXT_LONG, AROUND].contains(given.opt));
        let context = amount
            .filter_map(|given| given.value)
            .next_back()
            .map_or(Ok(3), |text| parse_number(text, "context length"))?;
        let has_any = |options: &[Opt]| args.last_of(options).is_some();
        let style = if has_any(&[UNIFIED, UNIFIED_LINES, UNIFIED_LONG]) {
            Style::Unified(context)
        } else if has_any(&[CONTEXT, CONTEXT_LINES, CONTEXT_LONG, FUNCTION]) {
            Style::Context(context)
        } else if args.has(&SIDE_BY_SIDE) {
            Style::Columns(Columns::new(args)?)
        } else if let Some(custom) = Custom::new(args) {
            Style::Custom(custom)
        } else if args.has(&ED) {
            Style::Ed
        } else if args.has(&RCS) {
            Style::Rcs
        } else {
            Style::Normal
        };
        let heading = args.value(&HEADING).or(args.has(&FUNCTION).then_some(b"^[[:alpha:]$_]"));
        let heading = heading.map(|pattern| Regex::new(pattern, regex::Options::new(Syntax::Basic))).transpose()?;
        Ok(Format { style, colored: cx.color(args, &COLOR)?, expands_tabs: args.has(&EXPAND_TABS), heading })
    }

    /// Whether common lines are printed even when there is no change.
    pub fn shows_everything(&self) -> bool {
        matches!(self.style, Style::Columns(_) | Style::Custom(_))
    }

    pub fn has_headers(&self) -> bool {
        matches!(self.style, Style::Unified(_) | Style::Context(_))
    }

    fn lines(&self, out: &mut Output, mark: &str, lines: &[&[u8]], color: &str) -> Result<()> {
        lines.iter().try_for_each(|line| {
            write_line(out.buffer(), mark, line, (self.colored && !color.is_empty()).then_some(color));
            out.commit()
        })
    }

    pub fn write(&self, out: &mut Output, pair: &Pair) -> Result<()> {
        if !self.expands_tabs || matches!(self.style, Style::Columns(_)) {
            return self.write_as_is(out, pair);
        }
        let texts = [pair.old, pair.new].map(|lines| lines.iter().map(|line| without_tabs(line)).collect::<Vec<_>>());
        let [old, new] = texts.each_ref().map(|lines| lines.iter().map(Vec::as_slice).collect::<Vec<_>>());
        self.write_as_is(out, &Pair { old: &old, new: &new, headers: pair.headers.clone(), ..*pair })
    }

    fn write_as_is(&self, out: &mut Output, pair: &Pair) -> Result<()> {
        let mut counted = pair.changes.iter().filter(|change| (pair.counts)(change));
        let (context, marks) = match &self.style {
            Style::Normal => return counted.try_for_each(|change| self.normal(out, pair, change)),
            Style::Ed => return counted.rev().try_for_each(|change| ed(out, pair, change)),
            Style::Rcs => return counted.try_for_each(|change| rcs(out, pair, change)),
            Style::Columns(columns) => {
                return each_run(pair, |run, is_change| columns.write(out, pair, run, is_change, self.colored));
            }
            Style::Custom(custom) => return each_run(pair, |run, is_change| custom.write(out, pair, run, is_change)),
            Style::Unified(context) => (*context, ["--- ", "+++ "]),
            Style::Context(context) => (*context, ["*** ", "--- "]),
        };
        marks
            .iter()
            .zip(&pair.headers)
            .try_for_each(|(mark, header)| self.lines(out, mark, &[header], color::HEADER))?;
        let (mut searched, mut heading) = (0, &b""[..]);
        for hunk in hunks(pair.changes, context, pair.old.len()).filter(|hunk| hunk.changes.iter().any(pair.counts)) {
            if let Some(regex) = &self.heading {
                let found =
                    pair.old[searched..hunk.old.start].iter().rfind(|line| regex.is_match(line).unwrap_or(false));
                heading = found.map_or(heading, |line| line[..line.len().min(40)].trim_ascii_end());
                searched = hunk.old.start;
            }
            match self.style {
                Style::Unified(_) => hunk.write_unified(out.buffer(), pair.old, pair.new, heading, self.colored),
                _ => self.context(out, pair, &hunk, heading)?,
            }
            out.commit()?;
        }
        Ok(())
    }

    fn normal(&self, out: &mut Output, pair: &Pair, change @ Change { old, new }: &Change) -> Result<()> {
        let action = action(change);
        self.lines(out, &format!("{}{action}{}", numbers(old), numbers(new)), &[b"\n"], color::RANGE)?;
        self.lines(out, "< ", &pair.old[old.clone()], color::REMOVED)?;
        out.write(if action == 'c' { b"---\n" } else { b"" })?;
        self.lines(out, "> ", &pair.new[new.clone()], color::ADDED)
    }

    fn context(&self, out: &mut Output, pair: &Pair, hunk: &Hunk, heading: &[u8]) -> Result<()> {
        out.line([b"*************** ", heading].concat().trim_ascii_end())?;
        for is_new in [false, true] {
            let (lines, range, rule, mark, color) = match is_new {
                false => (pair.old, &hunk.old, "***", "- ", color::REMOVED),
                true => (pair.new, &hunk.new, "---", "+ ", color::ADDED),
            };
            self.lines(out, &format!("{rule} {} {rule}{}", numbers(range), &rule[..1]), &[b"\n"], color::RANGE)?;
            let parts = hunk
                .changes
                .iter()
                .map(|change| if is_new { (&change.new, &change.old) } else { (&change.old, &change.new) });
            let mut next = range.start;
            for (own, other) in parts.filter(|(own, _)| !own.is_empty()) {
                self.lines(out, "  ", &lines[next..own.start], color)?;
                self.lines(out, if other.is_empty() { mark } else { "! " }, &lines[own.clone()], color)?;
                next = own.end;
            }
            if next > range.start {
                self.lines(out, "  ", &lines[next..range.end], color)?;
            }
        }
        Ok(())
    }
}

fn numbers(range: &Range<usize>) -> String {
    if range.len() > 1 { format!("{},{}", range.start + 1, range.end) } else { range.end.to_string() }
}

/// Calls `each` with every change and every common run, in order, and says which it is.
fn each_run(pair: &Pair, mut each: impl FnMut(&Change, bool) -> Result<()>) -> Result<()> {
    let (mut old, mut new) = (0, 0);
    let end = Change { old: pair.old.len()..pair.old.len(), new: pair.new.len()..pair.new.len() };
    for change in pair.changes.iter().chain([&end]) {
        let common = Change { old: old..change.old.start, new: new..change.new.start };
        for (run, is_change) in
            [(&common, false), (change, true)].into_iter().filter(|(run, _)| run.old.len() + run.new.len() > 0)
        {
            each(run, is_change)?;
        }
        (old, new) = (change.old.end, change.new.end);
    }
    Ok(())
}

/// A line with spaces in place of its tabs.
pub fn without_tabs(line: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(line.len());
    for &byte in line {
        if byte == b'\t' { plain.resize((plain.len() + 1).next_multiple_of(TAB), b' ') } else { plain.push(byte) }
    }
    plain
}

fn action(Change { old, new }: &Change) -> char {
    match (old.is_empty(), new.is_empty()) {
        (true, _) => 'a',
        (_, true) => 'd',
        _ => 'c',
    }
}

/// A command for `ed`. A line of one dot would end its text, so that is written with two and then corrected.
fn ed(out: &mut Output, pair: &Pair, change: &Change) -> Result<()> {
    writeln!(out, "{}{}", numbers(&change.old), action(change))?;
    let mut is_open = !change.new.is_empty();
    for line in &pair.new[change.new.clone()] {
        let text = line.strip_suffix(b"\n").unwrap_or(line);
        out.write(if is_open { b"" } else { b"a\n" })?;
        is_open = text != b".";
        out.line(if is_open { text } else { b"..\n.\ns/.//" })?;
    }
    out.write(if is_open { b".\n" } else { b"" })
}

fn rcs(out: &mut Output, pair: &Pair, Change { old, new }: &Change) -> Result<()> {
    if !old.is_empty() {
        writeln!(out, "d{} {}", old.start + 1, old.len())?;
    }
    if !new.is_empty() {
        writeln!(out, "a{} {}", old.end, new.len())?;
    }
    pair.new[new.clone()].iter().try_for_each(|line| out.write(line))
}

impl Columns {
    fn new(args: &Args) -> Result<Columns> {
        const GUTTER: usize = 3;
        let (width, spaces) = (args.number(&WIDTH, "width")?.unwrap_or(130), args.has(&EXPAND_TABS));
        Limit::String.check(width)?;
        let stop = if spaces { 1 } else { TAB };
        let second = (width + stop + GUTTER) / (2 * stop) * stop;
        let half = second.saturating_sub(GUTTER).min(width.saturating_sub(second));
        Ok(Columns {
            half,
            second: if half > 0 { second } else { width },
            spaces,
            left_only: args.has(&LEFT_ONLY),
            no_common: args.has(&NO_COMMON),
        })
    }

    fn write(&self, out: &mut Output, pair: &Pair, run: &Change, is_change: bool, colored: bool) -> Result<()> {
        let (old, new) = (&pair.old[run.old.clone()], &pair.new[run.new.clone()]);
        for row in (0..old.len().max(new.len())).filter(|_| is_change || !self.no_common) {
            let (left, right) = (old.get(row).copied(), new.get(row).copied().filter(|_| is_change || !self.left_only));
            let ended = [left, right].map(|line| line.map(|line| line.ends_with(b"\n")));
            let mark = match ended {
                _ if !is_change => *if self.left_only { &b'(' } else { &b' ' },
                [None, _] => b'>',
                [_, None] => b'<',
                [Some(true), Some(false)] => b'/',
                [Some(false), Some(true)] => b'\\',
                _ => b'|',
            };
            let color = [(b'<', color::REMOVED), (b'>', color::ADDED)].into_iter().find(|it| colored && it.0 == mark);
            color.map_or(Ok(()), |(_, color)| write!(out, "\x1b[{color}m"))?;
            let line = out.buffer();
            let mut column = self.write_half(line, left.unwrap_or_default());
            if mark != b' ' {
                column = self.pad(line, column, (self.half + self.second).saturating_sub(1) / 2) + 1;
                line.push(mark);
            }
            if let Some(right) = right.filter(|right| *right != b"\n") {
                self.pad(line, column, self.second);
                self.write_half(line, right);
            }
            out.write(if ended.contains(&Some(true)) { b"\n" } else { b"" })?;
            out.write(if color.is_some() { b"\x1b[0m" } else { b"" })?;
        }
        Ok(())
    }

    fn pad(&self, out: &mut Vec<u8>, mut from: usize, to: usize) -> usize {
        while from < to {
            let stop = (from + 1).next_multiple_of(TAB);
            let tabs = !self.spaces && stop <= to;
            out.push(if tabs { b'\t' } else { b' ' });
            from = if tabs { stop } else { from + 1 };
        }
        to
    }

    /// Appends as much of a line as fits in a column, and returns its width.
    fn write_half(&self, out: &mut Vec<u8>, line: &[u8]) -> usize {
        let mut column = 0;
        for (start, end, character) in line.strip_suffix(b"\n").unwrap_or(line).char_indices() {
            let next = if character == '\t' {
                (column + 1usize).next_multiple_of(TAB)
            } else {
                column + character.width().unwrap_or(0)
            };
            match character {
                '\t' if next < self.half => drop(self.pad(out, column, next)),
                _ if next > self.half || character == '\t' => break,
                _ => out.extend_from_slice(&line[start..end]),
            }
            column = next;
        }
        column
    }
}
