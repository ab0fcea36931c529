//! BM25, for a scan and for an index alike, and choosing the line to show.

use std::ops::Range;

use bstr::ByteSlice;
use smallvec::SmallVec;

use super::terms::{Term, Terms};

const K1: f64 = 1.2;
const B: f64 = 0.75;
/// The most of a line that is shown.
const MAX_SHOWN: usize = 240;

/// Words that a question is made of, and that say nothing of what is sought.
const STOP_WORDS: &str = "a about all also an and any are as at be been but by can could did do does for from had has have how i if
    in into is it its may me my of on or our should so some such than that the their them then there these they this those to
    was we were what when where which who why will with would you your";

/// The words of a search.
pub struct Query {
    /// As they were typed.
    pub words: String,
    /// Each term once, with how often it was typed.
    pub terms: Vec<(Term, f64)>,
}

/// Calls `each` with the terms of a file: those of its text, and of its name without the extension.
pub fn each_term(terms: &mut Terms, path: &[u8], text: &[u8], mut each: impl FnMut(Term)) {
    let name = path.rsplit_str("/").next().unwrap_or(path);
    terms.each(name.rsplit_once_str(".").map_or(name, |(stem, _)| stem), &mut each);
    terms.each(text, each);
}

impl Query {
    /// Any text is a query: punctuation only separates words.
    pub fn new(words: &str) -> Query {
        let is_stop_word = |word: &&str| STOP_WORDS.split_whitespace().any(|stop| stop.eq_ignore_ascii_case(word));
        let all = || words.split(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let only_stop_words = all().all(|word| is_stop_word(&word));
        let (mut terms, mut splitter) = (Vec::<(Term, f64)>::new(), Terms::default());
        for word in all().filter(|word| only_stop_words || !is_stop_word(word)) {
            splitter.each(word.as_bytes(), |term| match terms.iter_mut().find(|(known, _)| *known == term) {
                Some((_, weight)) => *weight += 1.0,
                None => terms.push((term, 1.0)),
            });
        }
        Query { words: words.to_owned(), terms }
    }

    fn position(&self, term: Term) -> Option<usize> {
        self.terms.iter().position(|(known, _)| *known == term)
    }

    /// How often each of its terms is in a file.
    pub fn count(&self, terms: &mut Terms, path: &[u8], text: &[u8]) -> Counts {
        let mut counts = Counts { each: std::iter::repeat_n(0, self.terms.len()).collect(), length: 0 };
        each_term(terms, path, text, |term| {
            counts.length += 1;
            self.position(term).into_iter().for_each(|index| counts.each[index] += 1);
        });
        counts
    }

    /// The number and text of the line with the most of its terms, helped a little by the lines beside it.
    /// A term counts for less the more lines have it. Only the bytes `within` are looked at.
    pub fn best_line(&self, text: &[u8], within: Range<usize>) -> (u64, String) {
        let (before, text) = text[..within.end.min(text.len())].split_at_checked(within.start).unwrap_or_default();
        let (mut terms, mut spread) = (Terms::default(), vec![0.0; self.terms.len()]);
        let lines: Vec<&[u8]> = text.lines().collect();
        let mut present = |line: &&[u8]| {
            let mut found: SmallVec<usize, 2> = SmallVec::new();
            terms.each(line, |term| found.extend(self.position(term).filter(|index| !found.contains(index))));
            found.iter().for_each(|&index| spread[index] += 1.0);
            found
        };
        let found: Vec<_> = lines.iter().map(&mut present).collect();
        let own = |index: usize| {
            found.get(index).map_or(0.0, |found| found.iter().map(|&term| 1.0 + 1.0 / f64::sqrt(spread[term])).sum())
        };
        let score = |index: usize| own(index) + 0.1 * (own(index.wrapping_sub(1)) + own(index + 1));
        let best = (0..lines.len())
            .rev()
            .filter(|&index| !lines[index].trim().is_empty())
            .max_by(|&a, &b| score(a).total_cmp(&score(b)));
        best.map_or((1, String::new()), |index| {
            ((before.find_iter("\n").count() + index) as u64 + 1, self.excerpt(lines[index], &mut terms))
        })
    }

    /// A long line is shown from just before its first match.
    fn excerpt(&self, line: &[u8], terms: &mut Terms) -> String {
        let line = line.to_str_lossy();
        let line = line.trim_start_matches('\u{feff}').trim();
        let mut matches = |word: &&str| {
            let mut found = false;
            terms.each(word.as_bytes(), |term| found |= self.position(term).is_some());
            found
        };
        let first: usize = line.split_inclusive(' ').take_while(|word| !matches(word)).map(str::len).sum();
        let start = if line.len() <= MAX_SHOWN || first == line.len() {
            0
        } else {
            line.floor_char_boundary(first.saturating_sub(MAX_SHOWN / 4))
        };
        let end = line.floor_char_boundary(start + MAX_SHOWN);
        format!("{}{}{}", if start > 0 { "…" } else { "" }, &line[start..end], if end < line.len() { "…" } else { "" })
    }
}

/// What a file has of a query.
pub struct Counts {
    each: SmallVec<u32, 4>,
    length: u64,
}

impl Counts {
    /// Whether it has any term.
    pub fn any(&self) -> bool {
        self.each.iter().any(|&count| count > 0)
    }
}

/// What BM25 needs to know of all the files.
pub struct Statistics<'a> {
    query: &'a Query,
    /// How many files there are.
    pub files: u64,
    /// Their terms in all.
    pub length: u64,
    /// How many have each of the query's terms.
    pub having: Vec<u64>,
}

impl<'a> Statistics<'a> {
    /// Those of no files.
    pub fn new(query: &'a Query) -> Statistics<'a> {
        Statistics { query, files: 0, length: 0, having: vec![0; query.terms.len()] }
    }

    /// Counts a file in.
    pub fn add(&mut self, counts: &Counts) {
        (self.files, self.length) = (self.files + 1, self.length + counts.length);
        self.having.iter_mut().zip(&counts.each).for_each(|(having, &count)| *having += u64::from(count > 0));
    }

    /// The share of a full score that each term can give. A term that no file has weighs as much as the rarest,
    /// so a mount with only part of the query scores below one with all of it.
    pub fn weights(&self) -> Vec<f64> {
        let rarity = |having: u64| {
            let having = having.clamp(1, self.files.max(1)) as f64;
            (1.0 + (self.files as f64 - having + 0.5) / (having + 0.5)).ln()
        };
        let raw: Vec<f64> =
            self.query.terms.iter().zip(&self.having).map(|((_, typed), &having)| typed * rarity(having)).collect();
        let total: f64 = raw.iter().sum();
        raw.iter().map(|weight| weight / total).collect()
    }

    /// How much of a term's weight a file of `length` terms earns by having it `count` times.
    #[inline]
    pub fn saturation(&self, count: u64, length: u64) -> f64 {
        let relative = length as f64 * self.files as f64 / self.length.max(1) as f64;
        count as f64 / (count as f64 + K1 * (1.0 - B + B * relative))
    }

    /// A file's score, from 0 to 1.
    pub fn score(&self, counts: &Counts) -> f64 {
        self.weights()
            .iter()
            .zip(&counts.each)
            .map(|(weight, &count)| weight * self.saturation(count.into(), counts.length))
            .sum()
    }
}
