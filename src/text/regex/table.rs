//! A small automaton written out in full, which runs on several lines at once.
//!
//! Each step of an automaton waits for the one before it, and that wait is most of the time that a search takes when
//! no rare string lets it skip. Steps in different lines wait together.

use foldhash::HashMap;
use memchr::{memchr, memchr2_iter};
use regex_automata::hybrid::dfa::DFA;
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::start;
use regex_syntax::hir::Hir;

const LANES: usize = 6;
/// A larger pattern would hardly fit in 256 states, and would be slow to show it.
const LARGEST_NFA: usize = 64 << 10;

// The first three states are those between lines, and say how the last line ended.
const NO_MATCH: u8 = 0;
const MATCH: u8 = 1;
const UNKNOWN: u8 = 2;
// These two last until the end of the line.
const HAS_MATCHED: u8 = 3;
const HAS_GIVEN_UP: u8 = 4;
const FIXED_STATES: usize = 5;

/// The next state, by byte and state.
pub struct Table(Box<[[u8; 256]; 256]>);

impl Table {
    /// The table of a pattern that stays within lines, if it fits. With `only_ascii`, it gives up on other lines.
    pub fn new(hir: &Hir, only_ascii: bool) -> Option<Table> {
        let config =
            thompson::Config::new().utf8(false).which_captures(WhichCaptures::None).nfa_size_limit(Some(LARGEST_NFA));
        let nfa = thompson::Compiler::new().configure(config).build_from_hir(hir).ok()?;
        // Clearing the cache would renumber the states, so that is made an error.
        let dfa =
            DFA::builder().configure(DFA::config().minimum_cache_clear_count(Some(0))).build_from_nfa(nfa).ok()?;
        let mut cache = dfa.create_cache();
        let mut states = vec![dfa.start_state(&mut cache, &start::Config::new()).ok()?; FIXED_STATES];
        let mut numbers = HashMap::default();
        let mut table: Box<[[u8; 256]; 256]> = vec![[0; 256]; 256].try_into().ok()?;
        for number in 0..=u8::MAX {
            let Some(&state) = states.get(usize::from(number)) else { break };
            for byte in 0..=u8::MAX {
                let next = dfa.next_state(&mut cache, state, byte).ok()?;
                table[usize::from(byte)][usize::from(number)] = match (number, byte) {
                    (HAS_MATCHED, b'\n') => MATCH,
                    (HAS_GIVEN_UP, b'\n') => UNKNOWN,
                    (HAS_MATCHED | HAS_GIVEN_UP, _) => number,
                    (_, b'\n') if next.is_match() => MATCH,
                    (_, b'\n') => NO_MATCH,
                    (_, 128..) if only_ascii => HAS_GIVEN_UP,
                    _ if next.is_match() => HAS_MATCHED,
                    _ => u8::try_from(*numbers.entry(next).or_insert_with(|| {
                        states.push(next);
                        states.len() - 1
                    }))
                    .ok()?,
                };
            }
        }
        Some(Table(table))
    }

    /// Calls `each` with the end of every line that may match, and whether it is known to.
    pub fn search<E>(&self, text: &[u8], mut each: impl FnMut(usize, bool) -> Result<(), E>) -> Result<(), E> {
        let mut states = Vec::with_capacity(text.len() + 1);
        states.extend_from_slice(text);
        states.extend(text.last().filter(|&&last| last != b'\n').map(|_| b'\n'));
        self.run(&mut states);
        memchr2_iter(MATCH, UNKNOWN, &states).try_for_each(|end| each(end, states[end] == MATCH))
    }

    /// Replaces each byte with the state that it leads to.
    fn run(&self, mut text: &mut [u8]) {
        let mut lanes: [&mut [u8]; LANES] = std::array::from_fn(|lane| {
            let share = text.len() / (LANES - lane);
            let end = memchr(b'\n', &text[share..]).map_or(text.len(), |at| share + at + 1);
            text.split_off_mut(..end).unwrap_or_default()
        });
        let step = |state: &mut u8, byte: &mut u8| {
            *state = self.0[usize::from(*byte)][usize::from(*state)];
            *byte = *state;
        };
        let shortest = lanes.iter().map(|lane| lane.len()).min().unwrap_or(0);
        let mut states = [NO_MATCH; LANES];
        let mut heads = lanes.each_mut().map(|lane| &mut lane[..shortest]);
        for at in 0..shortest {
            states.iter_mut().zip(&mut heads).for_each(|(state, head)| step(state, &mut head[at]));
        }
        for (mut state, lane) in states.into_iter().zip(lanes) {
            lane[shortest..].iter_mut().for_each(|byte| step(&mut state, byte));
        }
    }
}
