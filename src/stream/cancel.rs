//! Stopping work from outside: a cancel, a signal or a deadline.
//!
//! Nothing is woken. Loops ask, and waits give up every [`POLL`] to ask, so no thread keeps time.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

use crate::error::{Code, Error, Result};

/// The longest that a wait may go without checking for a cancel.
pub const POLL: Duration = Duration::from_millis(20);

const RUNNING: usize = 0;
/// States below this are signal numbers.
const CANCELLED: usize = 256;

/// A switch that stops some work. Clones share it, and a child also stops when its parent does.
#[derive(Clone, Default)]
pub struct Cancel(Arc<Node>);

#[derive(Default)]
struct Node {
    state: Arc<AtomicUsize>,
    /// In milliseconds by [`now`], or 0 for none.
    deadline: AtomicU64,
    parent: Option<Cancel>,
}

impl Cancel {
    /// A switch that stops with this one, and can also be stopped alone.
    pub fn child(&self) -> Cancel {
        Cancel(Arc::new(Node { parent: Some(self.clone()), ..Node::default() }))
    }

    /// A child that also stops once `time` has passed.
    pub fn with_timeout(&self, time: Duration) -> Cancel {
        let child = self.child();
        let millis = u64::try_from(time.as_millis()).unwrap_or(u64::MAX);
        child.0.deadline.store(now().saturating_add(millis), Ordering::Relaxed);
        child
    }

    /// Takes away its own deadline, so that work left running under it may go on.
    pub fn clear_timeout(&self) {
        self.0.deadline.store(0, Ordering::Relaxed);
    }

    /// Stops the work with [`Code::Cancelled`].
    pub fn cancel(&self) {
        self.0.state.store(CANCELLED, Ordering::Relaxed);
    }

    /// Stops the work with [`Code::Signal`].
    pub fn kill(&self, signal: u8) {
        self.0.state.store(signal.into(), Ordering::Relaxed);
    }

    /// Lets work go on after a signal that a trap has dealt with.
    pub fn resume(&self) {
        self.0.state.store(RUNNING, Ordering::Relaxed);
    }

    /// The cell in which a signal handler stores its signal's number, to the effect of [`Cancel::kill`].
    pub fn signal_cell(&self) -> Arc<AtomicUsize> {
        self.0.state.clone()
    }

    /// Fails if the work should stop. It costs a few nanoseconds.
    #[inline]
    pub fn check(&self) -> Result<()> {
        let mut node = &*self.0;
        loop {
            let state = node.state.load(Ordering::Relaxed);
            let deadline = node.deadline.load(Ordering::Relaxed);
            if state != RUNNING || deadline != 0 && now() > deadline {
                return Err(reason(state));
            }
            match &node.parent {
                Some(parent) => node = &parent.0,
                None => return Ok(()),
            }
        }
    }
}

/// Throws a switch when it is dropped, unless that has been taken out: for work that a future stands for.
pub struct CancelOnDrop(pub Option<Cancel>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.iter().for_each(Cancel::cancel);
    }
}

#[cold]
fn reason(state: usize) -> Error {
    Error::from(match state {
        RUNNING => Code::TimedOut,
        CANCELLED => Code::Cancelled,
        signal => Code::Signal(signal as u8),
    })
}

/// Milliseconds by a clock that is right to a few of them, and several times cheaper to read than `Instant`.
fn now() -> u64 {
    #[cfg(target_os = "linux")]
    let time = clock_gettime(ClockId::MonotonicCoarse);
    #[cfg(not(target_os = "linux"))]
    let time = clock_gettime(ClockId::Monotonic);
    time.tv_sec as u64 * 1000 + time.tv_nsec as u64 / 1_000_000
}
