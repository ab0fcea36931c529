//! What keeps values from taking the process down: a count of the memory that they hold, and room on the stack.
//!
//! Values never leave the thread that made them, so both counts are per thread.

use std::cell::Cell;

thread_local! {
    static HELD: Cell<usize> = const { Cell::new(0) };
    static NESTING: Cell<usize> = const { Cell::new(0) };
}

/// The bytes that this thread's values hold.
pub fn held() -> usize {
    HELD.get()
}

/// Counts its bytes as held for as long as it lives.
#[derive(Default)]
pub struct Charge(usize);

impl Charge {
    pub fn new(bytes: usize) -> Self {
        HELD.set(HELD.get() + bytes);
        Self(bytes)
    }

    pub fn set(&mut self, bytes: usize) {
        if bytes != self.0 {
            *self = Self::new(bytes);
        }
    }
}

impl Clone for Charge {
    fn clone(&self) -> Self {
        Self::new(self.0)
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        HELD.set(HELD.get() - self.0);
    }
}

/// Runs one level of a recursion, on a new stack segment if this one is nearly used up.
#[inline(always)]
pub fn nested<R>(level: impl FnOnce() -> R) -> R {
    // Finding the stack's bounds costs more than most filters do, so shallow work never asks.
    const UNCHECKED_LEVELS: usize = 24;
    let nesting = NESTING.get();
    NESTING.set(nesting + 1);
    let result = if nesting < UNCHECKED_LEVELS { level() } else { with_room(level) };
    NESTING.set(nesting);
    result
}

#[inline(never)]
fn with_room<R>(level: impl FnOnce() -> R) -> R {
    const RESERVE: usize = 512 << 10;
    const SEGMENT: usize = 8 << 20;
    if stacker::remaining_stack().is_some_and(|left| left > RESERVE) {
        return level();
    }
    let _segment = Charge::new(SEGMENT);
    stacker::grow(SEGMENT, level)
}
