//! Counting the memory that values hold, in one shell and in all the shells of a session.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::error::Result;
use crate::stream::Limit;

/// A shell tells the session only of changes this large. So assignments stay quick, and a shell that has passed the
/// limit can still run the small commands that put things right.
pub const STEP: usize = 16 << 10;

#[derive(Default)]
pub struct Meter {
    session: Arc<AtomicUsize>,
    bytes: usize,
    /// How much of `bytes` is shared with the parent, which has counted it.
    inherited: usize,
    /// `bytes` when the session was last told, and what it was told.
    told_at: usize,
    told: usize,
}

impl Meter {
    /// A meter of the same session, at zero.
    pub fn emptied(&self) -> Meter {
        Meter { session: self.session.clone(), bytes: 0, inherited: 0, told_at: 0, told: 0 }
    }

    /// Counts a value that has changed its size. It fails only for growth.
    #[inline]
    pub fn change(&mut self, before: usize, after: usize) -> Result<()> {
        self.bytes = self.bytes.saturating_sub(before) + after;
        if self.bytes.abs_diff(self.told_at) < STEP { Ok(()) } else { self.tell() }
    }

    /// Counts memory that is there whatever the limit says. The next growth is checked.
    #[inline]
    pub fn add(&mut self, bytes: usize) {
        self.bytes += bytes;
    }

    #[inline]
    pub fn release(&mut self, bytes: usize) {
        let _ = self.change(bytes, 0);
    }

    /// Notes that a value which may have been shared with the parent is this shell's own from now on.
    pub fn unshare(&mut self, bytes: usize) {
        let copied = bytes.min(self.inherited);
        self.inherited -= copied;
        self.told_at = self.told_at.saturating_sub(copied);
    }

    #[cold]
    fn tell(&mut self) -> Result<()> {
        let own = self.bytes.saturating_sub(self.inherited);
        let difference = own.wrapping_sub(self.told);
        let total = self.session.fetch_add(difference, Ordering::Relaxed).wrapping_add(difference);
        let grew = own > self.told;
        (self.told_at, self.told) = (self.bytes, own);
        if grew { Limit::Memory.check(total.max(self.bytes)) } else { Ok(()) }
    }
}

/// A subshell's meter.
impl Clone for Meter {
    fn clone(&self) -> Meter {
        Meter { session: self.session.clone(), bytes: self.bytes, inherited: self.bytes, told_at: self.bytes, told: 0 }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        if self.told > 0 {
            self.session.fetch_sub(self.told, Ordering::Relaxed);
        }
    }
}
