//! The limits of a session. Hitting one is an error that names it and the option that raises it.

use std::ops::{Index, IndexMut};

use super::Task;
use crate::error::{Code, Error, Result};

/// One of the limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// Milliseconds for an agent call.
    Time,
    /// Bytes of each output stream in an agent's reply.
    Output,
    /// Bytes held by a session's values, or by one command.
    Memory,
    /// Bytes in one string or line.
    String,
    /// Bytes in a memory mount.
    MemoryMount,
    /// Words from one expansion.
    Words,
    /// Nested shell calls.
    Calls,
    /// Nested calls in awk, jq and bc.
    Recursion,
    /// Levels of syntax.
    Nesting,
    /// Symbolic links in one path.
    Links,
    /// Live pipeline stages and jobs.
    Jobs,
}

/// The option, the default and what is counted, in the order of [`Limit`].
const TABLE: [(Limit, &str, u64, &str); 11] = [
    (Limit::Time, "timeout-ms", 120_000, "milliseconds for an agent call"),
    (Limit::Output, "max-output", 32 << 10, "bytes of output in an agent's reply"),
    (Limit::Memory, "max-memory", 1 << 30, "bytes of memory for values"),
    (Limit::String, "max-string", 256 << 20, "bytes in one string or line"),
    (Limit::MemoryMount, "max-memfs", 1 << 30, "bytes in a memory mount"),
    (Limit::Words, "max-words", 10_000_000, "words from one expansion"),
    (Limit::Calls, "max-calls", 1000, "nested shell calls"),
    (Limit::Recursion, "max-recursion", 100_000, "nested calls in awk, jq and bc"),
    (Limit::Nesting, "max-nesting", 256, "levels of syntax"),
    (Limit::Links, "max-links", 40, "symbolic links in one path"),
    (Limit::Jobs, "max-jobs", 1024, "live pipeline stages and jobs"),
];

impl Limit {
    /// Every limit.
    pub fn all() -> impl Iterator<Item = Limit> {
        TABLE.iter().map(|row| row.0)
    }

    /// The long option that sets it, without dashes.
    pub fn option(self) -> &'static str {
        TABLE[self as usize].1
    }

    /// What it counts.
    pub fn counts(self) -> &'static str {
        TABLE[self as usize].3
    }

    /// Its value for the work on this thread.
    pub fn get(self) -> usize {
        usize::try_from(Task::with(|task| task.limits[self])).unwrap_or(usize::MAX)
    }

    /// Fails if `amount` is past the limit. A hot loop keeps [`Limit::get`] and compares for itself.
    pub fn check(self, amount: usize) -> Result<()> {
        if amount > self.get() { Err(self.exceeded()) } else { Ok(()) }
    }

    /// The error for going past it.
    #[cold]
    pub fn exceeded(self) -> Error {
        Error::new(Code::Limit, format!("past the limit of {} {}", self.get(), self.counts()))
            .hint(format!("--{} raises it", self.option()))
    }
}

/// A value for each [`Limit`], read and set by indexing.
#[derive(Clone, Debug)]
pub struct Limits([u64; TABLE.len()]);

impl Default for Limits {
    fn default() -> Limits {
        Limits(TABLE.map(|row| row.2))
    }
}

impl Index<Limit> for Limits {
    type Output = u64;

    fn index(&self, limit: Limit) -> &u64 {
        &self.0[limit as usize]
    }
}

impl IndexMut<Limit> for Limits {
    fn index_mut(&mut self, limit: Limit) -> &mut u64 {
        &mut self.0[limit as usize]
    }
}
