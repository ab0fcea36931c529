//! What stands in for processes: an id, a way to be signalled, and a way to end.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::flow::{Flow, Stop};
use super::{Interpreter, Setting};
use crate::command::Status;
use crate::error::{Code, Result};
use crate::stream::{self, Cancel, Handle, Limit, Task};

/// Ids are unique in the program, so that sessions that share a mount can both use `$$` in a file's name.
static NEXT_ID: AtomicU32 = AtomicU32::new(0);

const KILL: u8 = 9;
/// CHLD, CONT, the stops, URG and WINCH, none of which ends a process.
const HARMLESS: [u8; 8] = [17, 18, 19, 20, 21, 22, 23, 28];

/// The processes of one session. No script can signal any other.
#[derive(Default)]
struct Family {
    members: Mutex<BTreeMap<u32, Weak<Process>>>,
    /// Each live thread, and each running background job, holds a clone, so these count them.
    threads: Arc<()>,
    jobs: Arc<()>,
}

pub struct Process {
    pub id: u32,
    pub parent: u32,
    family: Arc<Family>,
    cancel: Mutex<Cancel>,
    /// Sets of signals, in which bit 0 is signal 1.
    caught: AtomicU64,
    pending: AtomicU64,
}

impl Process {
    pub fn first() -> Arc<Process> {
        let _ = NEXT_ID.compare_exchange(0, fastrand::u32(1000..4_000_000), Ordering::Relaxed, Ordering::Relaxed);
        Process::new(Arc::default(), 1, Cancel::default())
    }

    fn new(family: Arc<Family>, parent: u32, cancel: Cancel) -> Arc<Process> {
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        let process =
            Arc::new(Process { id, parent, family, cancel: cancel.into(), caught: 0.into(), pending: 0.into() });
        process.family.members.lock().insert(id, Arc::downgrade(&process));
        process
    }

    pub fn child(&self) -> Arc<Process> {
        Process::new(self.family.clone(), self.id, Task::with(|task| task.cancel.child()))
    }

    pub fn find(&self, id: u32) -> Option<Arc<Process>> {
        self.family.members.lock().get(&id)?.upgrade()
    }

    /// Counts a background job for as long as the result is kept.
    pub fn count_job(&self) -> Arc<()> {
        self.family.jobs.clone()
    }

    pub fn running_jobs(&self) -> usize {
        Arc::strong_count(&self.family.jobs) - 1
    }

    pub fn run_under(&self, cancel: Cancel) {
        *self.cancel.lock() = cancel;
    }

    /// Says whether a trap deals with `signal`.
    pub fn catch(&self, signal: u8, caught: bool) {
        let bit = 1 << (signal - 1);
        if caught {
            self.caught.fetch_or(bit, Ordering::Relaxed)
        } else {
            self.caught.fetch_and(!bit, Ordering::Relaxed)
        };
    }

    pub fn signal(&self, signal: u8) {
        let Some(bit) = signal.checked_sub(1).map(|shift| 1 << shift) else { return };
        if signal != KILL && self.caught.load(Ordering::Relaxed) & bit != 0 {
            self.pending.fetch_or(bit, Ordering::Relaxed);
        } else if !HARMLESS.contains(&signal) {
            self.cancel.lock().kill(signal);
        }
    }

    /// The lowest signal that waits for its trap.
    #[inline]
    pub fn pending(&self) -> Option<u8> {
        let pending = self.pending.load(Ordering::Relaxed);
        (pending != 0).then(|| pending.trailing_zeros() as u8 + 1)
    }

    pub fn clear(&self, signal: u8) {
        self.pending.fetch_and(!(1 << (signal - 1)), Ordering::Relaxed);
    }

    /// Takes back a signal that stopped this process, and says whether it may now go on.
    pub fn recover(&self, signal: u8) -> bool {
        let cancel = self.cancel.lock();
        if signal != KILL && cancel.check().is_err_and(|error| error.code() == Code::Signal(signal)) {
            cancel.resume();
        }
        cancel.check().is_ok()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.family.members.lock().remove(&self.id);
    }
}

impl Interpreter {
    /// A subshell, to [`live`](Self::live) here or to [`start`](Self::start) on a thread.
    pub(super) fn fork(&self) -> Interpreter {
        let mut child = self.clone();
        child.process = self.process.child();
        child.depth.subshells += 1;
        child.random = fastrand::u32(1..1 << 31);
        child.jobs.enter_subshell();
        child.traps.enter_subshell(&child.process, self.on(Setting::ERRTRACE), self.on(Setting::FUNCTRACE));
        child
    }

    /// Runs `work` as the whole life of this shell's process. Errors are those that end its parent too.
    pub(super) fn live(mut self, work: impl FnOnce(&mut Self) -> Flow) -> Result<Status> {
        let cancel = self.process.cancel.lock().clone();
        let result = Task::current().with_cancel(cancel).run(|| {
            let result = work(&mut self);
            self.leave(result)
        });
        match result {
            Err(error) if matches!(error.code(), Code::BrokenPipe | Code::Signal(_)) => {
                stream::check().map(|()| error.fatal_status().unwrap_or(1))
            }
            result => result,
        }
    }

    /// Runs `work` with this shell on another thread.
    pub(super) fn start(self, work: impl FnOnce(Self) -> Result<Status> + Send + 'static) -> Result<Handle<Status>> {
        let thread = self.process.family.threads.clone();
        Limit::Jobs.check(Arc::strong_count(&thread) - 1)?;
        stream::spawn(move || {
            let _thread = thread;
            work(self)
        })
    }

    /// Ends a shell whose commands gave `result`: runs its EXIT trap, and lets its `>(…)` finish.
    pub(super) fn leave(&mut self, result: Flow) -> Result<Status> {
        let mut status = self.settle(result);
        if self.traps.has_exit() {
            if let Err(error) = stream::check()
                && let Code::Signal(signal) = error.code()
            {
                self.process.recover(signal);
            }
            self.status = *status.as_ref().unwrap_or(&self.status);
            match self.run_exit_trap() {
                Err(stop @ (Stop::Exit(_) | Stop::Fail)) if status.is_ok() => status = self.settle(Err(stop)),
                _ => {}
            }
        }
        self.drain_writers();
        status
    }
}
