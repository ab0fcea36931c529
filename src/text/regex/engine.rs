//! The engines that run patterns, from a substring search up to a backtracker.

use std::ops::Range;
use std::sync::OnceLock;

use foldhash::HashSet;
use memchr::memmem::Finder;
use regex_automata::util::prefilter::Prefilter;
use regex_automata::util::primitives::NonMaxUsize;
use regex_automata::{Anchored, Input, MatchKind, PatternID, meta};
use regex_syntax::hir::literal::Extractor;
use regex_syntax::hir::{Class, Hir, HirKind};

use super::tree;
use crate::error::{Error, Result};

const AUTOMATON_BYTES: usize = 128 << 20;
/// The most that the states met so far may take. Lists of thousands of words need this much to stay fast.
const STATE_CACHE_BYTES: usize = 32 << 20;

pub type Slot = Option<NonMaxUsize>;

pub enum Engine {
    Literal(Box<Finder<'static>>),
    /// Strings that must each be a whole line.
    WholeLines(HashSet<Vec<u8>>),
    Run(Box<Run>),
    Automaton(Box<Automaton>),
    /// One whose first group is the match, and how far before a match it looks.
    Framed(Box<Automaton>, usize),
    Backtracking(Box<fancy_regex::Regex>),
}

impl Engine {
    pub fn group_names(&self) -> Vec<Option<String>> {
        let own = |name: Option<&str>| name.map(str::to_owned);
        match self {
            Engine::Automaton(it) | Engine::Framed(it, _) => {
                let frames = usize::from(matches!(self, Engine::Framed(..)));
                it.first.group_info().pattern_names(PatternID::ZERO).skip(frames).map(own).collect()
            }
            Engine::Backtracking(regex) => regex.capture_names().map(own).collect(),
            _ => vec![None],
        }
    }
}

pub fn compile(hir: &Hir, config: meta::Config) -> Result<meta::Regex> {
    let config = match config.get_auto_prefilter().then(|| spelt_starts(hir)).flatten() {
        Some(starts) => config.prefilter(Some(starts)),
        None => config,
    };
    let config = config
        .utf8_empty(false)
        .dfa(false)
        .nfa_size_limit(Some(AUTOMATON_BYTES))
        .hybrid_cache_capacity(STATE_CACHE_BYTES);
    meta::Builder::new().configure(config).build_from_hir(hir).map_err(|_| Error::invalid("Regular expression too big"))
}

/// A search for the strings that a match can start with, if they are telling before any class is spelt out. The
/// library's own would make a hundred strings of `id=[0-9]{2}`, and compare them all wherever it met `id=`.
fn spelt_starts(hir: &Hir) -> Option<Prefilter> {
    const TELLING_LENGTH: usize = 4;
    let mut starts = Extractor::new().limit_class(2).extract(hir);
    if starts.is_exact() || starts.len()? < 2 {
        return None;
    }
    starts.make_inexact();
    starts.optimize_for_prefix_by_preference();
    let is_telling = starts.min_literal_len()? >= TELLING_LENGTH;
    Prefilter::new(MatchKind::LeftmostFirst, starts.literals().filter(|_| is_telling)?)
}

/// A finite automaton, which takes time in proportion to the text.
pub struct Automaton {
    /// Finds where the leftmost match starts, and where Perl would end it.
    pub first: meta::Regex,
    /// Finds where POSIX ends it, if that can be later.
    longest: Option<(Hir, OnceLock<Result<meta::Regex>>)>,
}

impl Automaton {
    pub fn new(hir: Hir, longest: bool) -> Result<Automaton> {
        let first = compile(&hir, meta::Config::new())?;
        Ok(Automaton { first, longest: (longest && tree::first_may_be_shorter(&hir)).then(|| (hir, OnceLock::new())) })
    }

    #[inline]
    pub fn find(&self, text: &[u8], start: usize) -> Result<Option<Range<usize>>> {
        let Some(found) = self.first.search(&Input::new(text).range(start..)) else { return Ok(None) };
        let end = self.longer_match(text, found.range())?.map_or(found.end(), |(_, end)| end);
        Ok(Some(found.start()..end))
    }

    pub fn captures(&self, text: &[u8], start: usize, slots: &mut [Slot]) -> Result<bool> {
        self.first.search_slots(&Input::new(text).range(start..), slots);
        let (Some(start), Some(end)) = (slots[0], slots[1]) else { return Ok(false) };
        if let Some((longest, end)) = self.longer_match(text, start.get()..end.get())? {
            slots.fill(None);
            longest.search_slots(&Input::new(text).range(start.get()..end).anchored(Anchored::Yes), slots);
        }
        Ok(true)
    }

    #[inline]
    fn longer_match(&self, text: &[u8], found: Range<usize>) -> Result<Option<(&meta::Regex, usize)>> {
        let Some((hir, compiled)) = self.longest.as_ref().filter(|_| found.end < text.len()) else { return Ok(None) };
        let config = || meta::Config::new().match_kind(MatchKind::All).auto_prefilter(false);
        let longest = compiled.get_or_init(|| compile(hir, config())).as_ref().map_err(Clone::clone)?;
        let end = longest.search_half(&Input::new(text).range(found.start..).anchored(Anchored::Yes));
        Ok(end.map(|end| end.offset()).filter(|&end| end > found.end).map(|end| (longest, end)))
    }
}

/// One class of bytes, repeated: `[,;]`, `[ \t]+`, `[0-9]{24}`. Separators are mostly of this kind.
pub struct Run {
    members: [bool; 256],
    min: usize,
    max: usize,
}

impl Run {
    pub fn of(hir: &Hir) -> Option<Run> {
        let (unit, min, max) = match hir.kind() {
            HirKind::Repetition(it) if it.greedy && it.min > 0 => (&*it.sub, it.min, it.max),
            _ => (hir, 1, Some(1)),
        };
        let mut members = [false; 256];
        match unit.kind() {
            HirKind::Literal(literal) if literal.0.len() == 1 => members[usize::from(literal.0[0])] = true,
            HirKind::Class(class) => {
                let class = match class {
                    Class::Bytes(class) => class.clone(),
                    Class::Unicode(class) => class.to_byte_class()?,
                };
                class.iter().for_each(|range| members[range.start().into()..=range.end().into()].fill(true));
            }
            _ => return None,
        }
        Some(Run { members, min: min as usize, max: max.map_or(usize::MAX, |max| max as usize) })
    }

    #[inline]
    pub fn find(&self, text: &[u8], mut start: usize) -> Option<Range<usize>> {
        let is_member = |byte: &u8| self.members[usize::from(*byte)];
        if self.min == 1 {
            start += text[start..].iter().position(is_member)?;
        } else {
            // Reading each window from its end skips most of the text.
            while let Some(gap) = text.get(start..start + self.min)?.iter().rposition(|byte| !is_member(byte)) {
                start += gap + 1;
            }
        }
        let more = text[start + self.min..].iter().take(self.max - self.min).take_while(|byte| is_member(byte)).count();
        Some(start..start + self.min + more)
    }
}
