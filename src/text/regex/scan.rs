//! Searching one text, once or match after match.

use std::ops::Range;

use memchr::memchr;
use regex_automata::util::primitives::NonMaxUsize;
use smallvec::SmallVec;

use super::Regex;
use super::engine::{Engine, Slot};
use super::form::Form;
use super::perl::run_error;
use crate::error::Result;

/// Where each group of a match lies. Group 0 is the whole match.
#[derive(Clone, Debug, Default)]
pub struct Captures {
    slots: SmallVec<Slot, 8>,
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
}

impl<'a> Scan<'a> {
    #[inline]
    pub(super) fn new(regex: &'a Regex, form: &'a Form, text: &'a [u8]) -> Scan<'a> {
        Scan { regex, form, text, last_end: None }
    }

    #[inline]
    pub fn is_match(&self) -> Result<bool> {
        match &self.form.engine {
            Engine::Automaton(automaton) | Engine::Framed(automaton, _) => Ok(automaton.first.is_match(self.text)),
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
            Engine::Framed(..) => self.captures_at(start, &mut Captures::default())?,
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
            Engine::Framed(automaton, reach) => {
                captures.slots.extend([None, None]);
                if !automaton.captures(self.text, start.saturating_sub(*reach), &mut captures.slots)? {
                    return Ok(None);
                }
                captures.slots.drain(..2);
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
