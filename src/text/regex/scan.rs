//! Searching one text, once or match after match.

use std::cell::OnceCell;
use std::ops::Range;

use memchr::{memchr, memrchr};
use regex_automata::Input;
use regex_automata::util::primitives::NonMaxUsize;
use smallvec::SmallVec;

use super::Regex;
use super::engine::{Engine, Slot};
use super::form::{Form, Shortcut};
use super::perl::run_error;
use crate::error::Result;

/// The lengths of text that are worth copying in lower case: a shorter one does not repay a second compilation.
const WORTH_LOWERING: Range<usize> = 2048..4 << 20;

/// Where each group of a match lies. Group 0 is the whole match.
#[derive(Clone, Debug, Default)]
pub struct Captures {
    slots: SmallVec<[Slot; 8]>,
}

impl Captures {
    /// The place of a group, if it took part in the match.
    #[inline]
    pub fn get(&self, group: usize) -> Option<Range<usize>> {
        Some((*self.slots.get(group * 2)?)?.get()..self.slots[group * 2 + 1]?.get())
    }

    /// The text of a group, which is empty if it took no part.
    #[inline]
    pub fn text<'t>(&self, group: usize, text: &'t [u8]) -> &'t [u8] {
        self.get(group).map_or(&[], |range| &text[range])
    }

    fn set(&mut self, group: usize, range: Range<usize>) {
        self.slots[group * 2] = NonMaxUsize::new(range.start);
        self.slots[group * 2 + 1] = NonMaxUsize::new(range.end);
    }
}

/// A regex and a text. Anchors and look-behind see the whole text, wherever a search starts.
pub struct Scan<'a> {
    regex: &'a Regex,
    form: &'a Form,
    text: &'a [u8],
    /// Where the latest match of `next_match` or `next_captures` ended.
    last_end: Option<usize>,
    lower_case: OnceCell<Vec<u8>>,
}

impl<'a> Scan<'a> {
    #[inline]
    pub(super) fn new(regex: &'a Regex, form: &'a Form, text: &'a [u8]) -> Scan<'a> {
        Scan { regex, form, text, last_end: None, lower_case: OnceCell::new() }
    }

    #[inline]
    pub fn is_match(&self) -> Result<bool> {
        match &self.form.engine {
            Engine::Automaton(automaton) => Ok(automaton.first.is_match(self.text)),
            Engine::Backtracking(regex) => regex.is_match(self.text).map_err(run_error),
            _ => Ok(self.find_at(0)?.is_some()),
        }
    }

    /// The first match that starts at `start` or later.
    #[inline]
    pub fn find_at(&self, start: usize) -> Result<Option<Range<usize>>> {
        let Some(rest) = self.text.get(start..) else { return Ok(None) };
        Ok(match &self.form.engine {
            Engine::Literal(finder) => finder.find(rest).map(|at| start + at..start + at + finder.needle().len()),
            Engine::Run(run) => run.find(self.text, start),
            Engine::Automaton(automaton) => automaton.find(self.text, start)?,
            Engine::WholeLines(lines) => self.lines_from(start).find(|line| lines.contains(&self.text[line.clone()])),
            Engine::Backtracking(regex) => {
                regex.find_from_pos(self.text, start).map_err(run_error)?.map(|found| found.start()..found.end())
            }
        })
    }

    /// As [`Scan::find_at`], and fills in the groups.
    pub fn captures_at(&self, start: usize, captures: &mut Captures) -> Result<Option<Range<usize>>> {
        captures.slots.clear();
        captures.slots.resize(self.form.group_names.len() * 2, None);
        match &self.form.engine {
            _ if start > self.text.len() => {}
            Engine::Automaton(automaton) => {
                if !automaton.captures(self.text, start, &mut captures.slots)? {
                    return Ok(None);
                }
            }
            Engine::Backtracking(regex) => {
                let groups = regex.captures_from_pos(self.text, start).map_err(run_error)?;
                for (number, group) in groups.iter().flat_map(|groups| groups.iter()).enumerate() {
                    if let Some(group) = group {
                        captures.set(number, group.start()..group.end());
                    }
                }
            }
            _ => {
                if let Some(found) = self.find_at(start)? {
                    captures.set(0, found);
                }
            }
        }
        Ok(captures.get(0))
    }

    /// The match after the one that this last returned. An empty match that touches that one is passed over.
    #[inline]
    pub fn next_match(&mut self) -> Result<Option<Range<usize>>> {
        self.advance(|scan, start| scan.find_at(start))
    }

    /// As [`Scan::next_match`], and fills in the groups.
    pub fn next_captures(&mut self, captures: &mut Captures) -> Result<Option<Range<usize>>> {
        self.advance(|scan, start| scan.captures_at(start, captures))
    }

    #[inline]
    fn advance(
        &mut self,
        mut find: impl FnMut(&Self, usize) -> Result<Option<Range<usize>>>,
    ) -> Result<Option<Range<usize>>> {
        let start = self.last_end.unwrap_or(0);
        let mut found = find(self, start)?;
        if found.as_ref().is_some_and(|found| Some(found.end) == self.last_end) {
            let width = if self.regex.options.bytes { 1 } else { bstr::decode_utf8(&self.text[start..]).1.max(1) };
            found = find(self, start + width)?;
        }
        self.last_end = Some(found.as_ref().map_or(self.text.len() + 1, |found| found.end));
        Ok(found)
    }

    /// A place in the first line with a match, from the line that begins at `start`. The newline counts as part of
    /// its line. The regex must have [`super::Options::lines`] set.
    #[inline]
    pub fn find_line(&self, start: usize) -> Result<Option<usize>> {
        let found = match (&self.form.engine, self.form.filter.as_ref().and_then(Shortcut::get)) {
            (Engine::Backtracking(_), filter) | (_, filter @ Some(_)) => return self.check_lines(start, filter),
            (Engine::Automaton(automaton), None) => {
                let shortcut = self.form.lower_case.as_ref().filter(|_| WORTH_LOWERING.contains(&self.text.len()));
                match shortcut.and_then(Shortcut::get) {
                    Some(quick) => {
                        earliest_end(quick, self.lower_case.get_or_init(|| self.text.to_ascii_lowercase()), start)
                    }
                    None => earliest_end(&automaton.first, self.text, start),
                }
            }
            _ => self.find_at(start)?.map(|found| found.end),
        };
        Ok(found.filter(|&at| self.is_in_a_line(at)))
    }

    /// An empty match after the last newline is in no line.
    #[inline]
    fn is_in_a_line(&self, at: usize) -> bool {
        at < self.text.len() || self.text.last().is_some_and(|&last| last != b'\n')
    }

    /// Runs a slow engine on each line that the filter lets through.
    fn check_lines(&self, mut start: usize, filter: Option<&regex_automata::meta::Regex>) -> Result<Option<usize>> {
        while start < self.text.len() {
            let candidate = filter.map_or(Some(start), |filter| earliest_end(filter, self.text, start));
            let Some(at) = candidate.filter(|&at| self.is_in_a_line(at)) else { break };
            let line_start = memrchr(b'\n', &self.text[start..at]).map_or(start, |newline| start + newline + 1);
            let line_end = self.line_end(at);
            if self.regex.is_match(&self.text[line_start..line_end])? {
                return Ok(Some(line_end));
            }
            start = line_end + 1;
        }
        Ok(None)
    }

    fn line_end(&self, at: usize) -> usize {
        memchr(b'\n', &self.text[at..]).map_or(self.text.len(), |newline| at + newline)
    }

    /// The lines that begin at `start` or later, without their newlines.
    fn lines_from(&self, start: usize) -> impl Iterator<Item = Range<usize>> {
        let line_at = |start: usize| (start <= self.text.len()).then(|| start..self.line_end(start));
        let first = if start == 0 || self.text[start - 1] == b'\n' { start } else { self.line_end(start) + 1 };
        std::iter::successors(line_at(first), move |line| line_at(line.end + 1))
    }
}

#[inline]
fn earliest_end(automaton: &regex_automata::meta::Regex, text: &[u8], start: usize) -> Option<usize> {
    automaton.search_half(&Input::new(text).range(start..).earliest(true)).map(|end| end.offset())
}
