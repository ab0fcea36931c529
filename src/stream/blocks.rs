//! Splitting one input into blocks that several cores work on.

use memchr::{memchr, memrchr};

use super::parallel::{CONTINUE, Flow, Width, ordered};
use super::{CHUNK, Input, Output, Span};
use crate::error::Result;

/// The stretch of a file that one thread takes at a time.
const BLOCK: u64 = 2 * CHUNK as u64;
/// How far past that to look for a place to cut.
const PROBE: usize = 1024;

/// Where a block may end. A byte converts to [`Cut::After`].
#[derive(Clone, Copy, Debug)]
pub enum Cut {
    /// After this delimiter, so that blocks are whole lines.
    After(u8),
    /// Anywhere but inside a UTF-8 character, so that no line is too long.
    BetweenCharacters,
}

impl From<u8> for Cut {
    fn from(delimiter: u8) -> Cut {
        Cut::After(delimiter)
    }
}

impl Cut {
    /// The index of the first byte after which a block may end.
    fn first(self, bytes: &[u8]) -> Option<usize> {
        match self {
            Cut::After(delimiter) => memchr(delimiter, bytes),
            Cut::BetweenCharacters => (0..bytes.len()).find(|&index| ends_character(bytes, index)),
        }
    }

    /// The index of the last such byte.
    fn last(self, bytes: &[u8]) -> Option<usize> {
        match self {
            Cut::After(delimiter) => memrchr(delimiter, bytes),
            Cut::BetweenCharacters => (0..bytes.len()).rfind(|&index| ends_character(bytes, index)),
        }
    }
}

/// Whether no character can go on past `bytes[index]`, whatever comes before and after `bytes`.
fn ends_character(bytes: &[u8], index: usize) -> bool {
    let continues = |byte: &u8| byte & 0xc0 == 0x80;
    bytes[index].is_ascii()
        || bytes.get(index + 1).is_some_and(|next| !continues(next))
        || index >= 2 && bytes[index - 2..=index].iter().all(continues)
}

impl Input {
    /// Runs `work` on blocks of the input, on every core, and passes the results to `emit` in order.
    ///
    /// `emit` is also told whether more input would have to be waited for, which is the time to flush.
    /// After a stop, more input may have been used than was emitted.
    pub fn map_blocks<State, Done: Send>(
        &mut self,
        cut: impl Into<Cut>,
        state: impl Fn() -> State + Sync,
        work: impl Fn(&mut State, &[u8]) -> Result<Done> + Sync,
        mut emit: impl FnMut(Done, bool) -> Result<Flow> + Send,
    ) -> Result<()> {
        let cut = cut.into();
        let mut claimed = 0;
        ordered(
            Width::Cores,
            |(block, _): &mut (Vec<u8>, State)| {
                block.clear();
                claimed += 1;
                // The first blocks are read in the ordinary way, which is all that a small file needs.
                let span = if claimed > 2 { self.claim_span(cut, block)? } else { None };
                if span.is_none() {
                    let count = match cut.last(self.buffered()) {
                        Some(index) => index + 1,
                        None => self.fetch_until(|fresh| cut.last(fresh))?,
                    };
                    self.move_into(block, count);
                }
                Ok((span.is_some() || !block.is_empty()).then(|| (span, self.would_wait())))
            },
            || (Vec::new(), state()),
            |(block, state), (span, idle): (Option<Span>, bool)| {
                if let Some(span) = span {
                    span.file.read_range(block, span.range)?;
                }
                Ok((work(state, block)?, idle))
            },
            |(done, idle)| emit(done, idle),
        )
    }

    /// Turns each block into output, on every core. For filters that remember nothing from one block to the next.
    pub fn filter_blocks<State>(
        &mut self,
        cut: impl Into<Cut>,
        out: &mut Output,
        state: impl Fn() -> State + Sync,
        filter: impl Fn(&mut State, &[u8], &mut Vec<u8>) -> Result<()> + Sync,
    ) -> Result<()> {
        self.map_blocks(
            cut,
            || (state(), 0),
            |(state, expected), block| {
                let mut text = Vec::with_capacity(*expected);
                let outcome = filter(state, block, &mut text);
                *expected = text.len() + text.len() / 8;
                Ok((text, outcome))
            },
            |(mut text, outcome), idle| {
                out.give(&mut text)?;
                if idle {
                    out.flush()?;
                }
                outcome.and(CONTINUE)
            },
        )
    }

    /// Takes the next stretch of a file without reading it, so that threads can read at once.
    /// What was buffered goes in `head`.
    fn claim_span(&mut self, cut: Cut, head: &mut Vec<u8>) -> Result<Option<Span>> {
        if cut.first(self.buffered()).is_some() {
            return Ok(None);
        }
        let Some(mut span) = self.span()?.filter(|span| span.size() > BLOCK + PROBE as u64) else { return Ok(None) };
        let probe_start = span.range.start + BLOCK;
        span.file.read_at(head, probe_start, PROBE)?;
        let end = cut.first(head);
        head.clear();
        let Some(index) = end else { return Ok(None) };
        span.range.end = probe_start + index as u64 + 1;
        head.extend_from_slice(self.buffered());
        self.consume(head.len());
        self.advance(span.size())?;
        Ok(Some(span))
    }
}
