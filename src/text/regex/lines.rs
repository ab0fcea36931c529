//! Finding which of many lines match, for a regex with [`super::Options::lines`] set.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Instant;

use memchr::{memchr, memrchr};
use regex_automata::{Input, meta};

use super::Regex;
use super::engine::Engine;
use super::form::{self, Form, Shortcut};
use super::table::Table;
use crate::error::Result;

/// The lengths of text that are worth copying in lower case: a shorter one does not repay a second compilation.
const WORTH_LOWERING: std::ops::Range<usize> = 2048..4 << 20;
/// About how fast a table runs.
const TABLE_BYTES_PER_NANOSECOND: usize = 2;
/// About what starting it costs, which counts on short files.
const TABLE_CALL_NANOSECONDS: usize = 1000;
/// About what making one costs.
const TABLE_NANOSECONDS: i64 = 1_000_000;

/// Chooses between the engine, which is quickest when it can skip from one rare string to the next, and a [`Table`].
/// Only the text can show which that is, so the engine runs until it has lost the time that a table takes to make.
#[derive(Default)]
pub struct Pace {
    lost: AtomicI64,
    table: OnceLock<Option<Table>>,
}

impl Regex {
    /// The ends of the lines that match, before their newlines. It may stop once it has `enough`.
    pub fn matching_lines(&self, text: &[u8], enough: usize) -> Result<Vec<usize>> {
        let mut ends = Vec::new();
        if let Some(Some(table)) = self.pace.table.get() {
            return self.consult(table, text, &mut ends).map(|()| ends);
        }
        let is_automaton = matches!(self.first.engine, Engine::Automaton(_) | Engine::Framed(..) | Engine::Run(_));
        let started = is_automaton.then(Instant::now);
        self.run_engine(self.form_for(text)?, text, enough, &mut ends)?;
        if let Some(started) = started {
            let searched = ends.last().filter(|_| ends.len() >= enough).map_or(text.len(), |&end| end);
            let lost = started.elapsed().as_nanos() as i64
                - (TABLE_CALL_NANOSECONDS + searched / TABLE_BYTES_PER_NANOSECOND) as i64;
            // One slow call may only have been interrupted, or have had to compile something.
            if self.pace.lost.fetch_add(lost.min(TABLE_NANOSECONDS / 4), Ordering::Relaxed) > TABLE_NANOSECONDS {
                self.pace.table.get_or_init(|| self.table());
            }
        }
        Ok(ends)
    }

    fn table(&self) -> Option<Table> {
        let table =
            |unicode, only_ascii| Table::new(&form::for_lines(&self.patterns, self.options, unicode)?, only_ascii);
        match self.unicode {
            Some(_) => table(true, false).or_else(|| table(false, true)),
            None => table(self.first.is_unicode, false),
        }
    }

    fn consult(&self, table: &Table, text: &[u8], ends: &mut Vec<usize>) -> Result<()> {
        table.search(text, |end, is_known| {
            let is_match = is_known || self.is_match(&text[line_start(text, end)..end])?;
            ends.extend(is_match.then_some(end));
            Ok(())
        })
    }

    fn run_engine(&self, form: &Form, text: &[u8], enough: usize, ends: &mut Vec<usize>) -> Result<()> {
        let scan = super::Scan::new(self, form, text);
        let filter = form.filter.as_ref().and_then(Shortcut::get);
        let lower_case = form.lower_case.as_ref().filter(|_| WORTH_LOWERING.contains(&text.len()));
        let lowered = lower_case.and_then(Shortcut::get).map(|quick| (quick, text.to_ascii_lowercase()));
        let mut start = 0;
        while start < text.len() && ends.len() < enough {
            let (found, is_known) = match (&form.engine, filter, &lowered) {
                (_, Some(filter), _) => (earliest_end(filter, text, start), false),
                (Engine::Backtracking(_), ..) => (Some(start), false),
                (Engine::Automaton(_), _, Some((quick, lowered))) => (earliest_end(quick, lowered, start), true),
                (Engine::Automaton(it) | Engine::Framed(it, _), ..) => (earliest_end(&it.first, text, start), true),
                _ => (scan.find_at(start)?.map(|found| found.end), true),
            };
            // An empty match after the last newline is in no line.
            let Some(at) = found.filter(|&at| at < text.len() || !text.ends_with(b"\n")) else { break };
            let end = memchr(b'\n', &text[at..]).map_or(text.len(), |newline| at + newline);
            if is_known || self.is_match(&text[line_start(text, at)..end])? {
                ends.push(end);
            }
            start = end + 1;
        }
        Ok(())
    }
}

fn line_start(text: &[u8], at: usize) -> usize {
    memrchr(b'\n', &text[..at]).map_or(0, |newline| newline + 1)
}

#[inline]
fn earliest_end(automaton: &meta::Regex, text: &[u8], start: usize) -> Option<usize> {
    automaton.search_half(&Input::new(text).range(start..).earliest(true)).map(|end| end.offset())
}

#[cfg(test)]
mod tests {
    use bstr::ByteSlice;

    use super::super::{Extent, Options, Syntax};
    use super::*;

    #[test]
    fn the_engine_and_the_table_agree_with_matching_each_line() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut pick = |parts: &[&str], most| -> String {
            (0..rng.usize(..most)).map(|_| parts[rng.usize(..parts.len())]).collect()
        };
        let mut tables = 0;
        for round in 0..150 {
            let pattern = pick(&["a", "S", "é", ".", "*", "|", "(ab|s)", "[ab]", "[^a]", "^", "$", r"\b", r"(a)\1"], 6);
            let extent = [Extent::Any, Extent::Any, Extent::Any, Extent::Word, Extent::Whole][round % 5];
            let options = Options { extent, ..Options::new(Syntax::Extended).ignore_case(round % 2 == 0) };
            let single = Regex::new(pattern.as_bytes(), options).unwrap();
            let many = Regex::any_of(vec![pattern.clone().into()], Options { lines: true, ..options }).unwrap();
            let table = many.table();
            tables += usize::from(table.is_some());
            for _ in 0..6 {
                let text = pick(&["a", "b", "s", "S", "ſ", "é", " ", "\n", "\n"], 90).into_bytes();
                let lines = text.lines().map(|line| (line, line.as_ptr_range().end.addr() - text.as_ptr().addr()));
                let expected: Vec<_> = lines.filter(|it| single.is_match(it.0).unwrap()).map(|it| it.1).collect();
                let (mut by_engine, mut by_table) = (Vec::new(), Vec::new());
                many.run_engine(many.form_for(&text).unwrap(), &text, usize::MAX, &mut by_engine).unwrap();
                assert_eq!(by_engine, expected, "{pattern} in {:?}", text.as_bstr());
                if let Some(table) = &table {
                    many.consult(table, &text, &mut by_table).unwrap();
                    assert_eq!(by_table, expected, "the table of {pattern} in {:?}", text.as_bstr());
                }
            }
        }
        assert!(tables > 75, "{tables}");
    }
}
