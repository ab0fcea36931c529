//! Moving bytes between commands: descriptors, pipes and buffered ends, and the threads, cancelling and limits
//! that they run under.

mod blocks;
mod cancel;
mod descriptor;
mod input;
mod limits;
mod output;
pub mod parallel;
mod pipe;
mod pool;
mod progress;
mod source;
mod task;

pub use blocks::Cut;
pub use cancel::{Cancel, CancelOnDrop, POLL};
pub use descriptor::{Capture, Descriptors, Fd, FdKind};
pub use input::Input;
pub use limits::{Limit, Limits};
pub use output::Output;
pub use pipe::{NamedPipe, pipe, unless_unread};
pub use pool::{Handle, processor_time, spawn};
pub use progress::Progress;
pub use source::{Content, ReadAt, Sink, Source, Span};
pub use task::{Fault, Task, Turn, check, contain_panic, lock, sleep};

/// How much is read, buffered or handed over at a time: large enough to hide a system call, small enough to
/// stay in a core's cache.
pub const CHUNK: usize = 128 * 1024;

/// Runs one level of a recursion that is `depth` deep, on a new stack if this one is nearly used up.
#[inline]
pub fn with_stack<T>(depth: usize, work: impl FnOnce() -> T) -> T {
    // Finding the main thread's bounds costs more than most scripts do, so shallow calls skip it.
    if depth < 16 { work() } else { stacker::maybe_grow(256 << 10, 4 << 20, work) }
}
