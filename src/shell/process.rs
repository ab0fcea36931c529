//! What stands in for processes: an id, a way to be signalled, and a way to end.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::flow::{Flow, Stop};
use super::jobs::wait_until;
use super::{Interpreter, Setting};
use crate::command::Status;
use crate::command::signal::{CHLD, CONT, HARMLESS, KILL, STOP, STOPPING};
use crate::error::{Code, Result};
use crate::stream::{self, Cancel, Handle, Limit, Task};

/// Ids are unique in the program, so that sessions that share a mount can both use `$$` in a file's name.
static NEXT_ID: AtomicU32 = AtomicU32::new(0);

/// The set that holds only `signal`.
pub const fn bit(signal: u8) -> u64 {
    1 << (signal - 1)
}

/// The processes of one session. No script can signal any other.
#[derive(Default)]
pub struct Family {
    members: Mutex<BTreeMap<u32, Weak<Process>>>,
    /// Each live thread, and each running background job, holds a clone, so these count them.
    threads: Arc<()>,
    jobs: Arc<()>,
    /// How many jobs have been started by functions, which is how a runaway spreads.
    pub spawned: AtomicU64,
    /// A job has hit a limit, and has ended its call for that.
    pub overrun: AtomicBool,
}

impl Family {
    pub fn threads(&self) -> usize {
        Arc::strong_count(&self.threads) - 1
    }

    pub fn everyone(&self) -> Vec<Arc<Process>> {
        self.members.lock().values().filter_map(Weak::upgrade).collect()
    }
}

pub struct Process {
    pub id: u32,
    pub parent: u32,
    pub family: Arc<Family>,
    cancel: Mutex<Cancel>,
    /// Sets of signals, in which bit 0 is signal 1.
    pub caught: AtomicU64,
    /// Those that a background job ignores, and all that it starts.
    pub ignored: AtomicU64,
    pending: AtomicU64,
    /// How many children have ended since the CHLD trap last ran.
    pub ended_children: AtomicU32,
}

impl Process {
    pub fn first() -> Arc<Process> {
        let _ = NEXT_ID.compare_exchange(0, fastrand::u32(1000..4_000_000), Ordering::Relaxed, Ordering::Relaxed);
        Process::new(Arc::default(), 1, Cancel::default(), 0)
    }

    fn new(family: Arc<Family>, parent: u32, cancel: Cancel, ignored: u64) -> Arc<Process> {
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        let (caught, pending, ended_children) = Default::default();
        let (cancel, ignored) = (cancel.into(), ignored.into());
        let process = Arc::new(Process { id, parent, family, cancel, caught, ignored, pending, ended_children });
        process.family.members.lock().insert(id, Arc::downgrade(&process));
        process
    }

    pub fn child(&self) -> Arc<Process> {
        let cancel = Task::with(|task| task.cancel.child());
        Process::new(self.family.clone(), self.id, cancel, self.ignored.load(Ordering::Relaxed))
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
        if caught {
            self.caught.fetch_or(bit(signal), Ordering::Relaxed)
        } else {
            self.caught.fetch_and(!bit(signal), Ordering::Relaxed)
        };
    }

    pub fn signal(&self, signal: u8) {
        let is_in = |set: &AtomicU64| !matches!(signal, KILL | STOP) && set.load(Ordering::Relaxed) & bit(signal) != 0;
        if signal == CONT {
            self.clear(STOP);
        }
        match signal {
            0 => {}
            _ if is_in(&self.caught) => _ = self.pending.fetch_or(bit(signal), Ordering::Relaxed),
            _ if is_in(&self.ignored) || HARMLESS.contains(&signal) => {}
            _ if STOPPING.contains(&signal) => _ = self.pending.fetch_or(bit(STOP), Ordering::Relaxed),
            _ => self.cancel.lock().kill(signal),
        }
    }

    pub fn child_ended(&self) {
        if self.caught.load(Ordering::Relaxed) & bit(CHLD) != 0 {
            self.ended_children.fetch_add(1, Ordering::Relaxed);
            self.signal(CHLD);
        }
    }

    pub fn is_stopped(&self) -> bool {
        self.pending.load(Ordering::Relaxed) & bit(STOP) != 0
    }

    /// A STOP takes effect here, between commands.
    pub fn wait_while_stopped(&self) -> Result<()> {
        if self.is_stopped() { wait_until(|| (!self.is_stopped()).then_some(())) } else { Ok(()) }
    }

    pub fn is_dying(&self) -> bool {
        self.cancel.lock().check().is_err()
    }

    /// The lowest signal that waits for its trap.
    #[inline]
    pub fn pending(&self) -> Option<u8> {
        let pending = self.pending.load(Ordering::Relaxed);
        (pending != 0).then(|| pending.trailing_zeros() as u8 + 1)
    }

    pub fn clear(&self, signal: u8) {
        self.pending.fetch_and(!bit(signal), Ordering::Relaxed);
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
        child.depth.last_command = 0;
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
        let mut status = self.settle(result).and_then(|status| self.process.wait_while_stopped().map(|()| status));
        if self.traps.any() && status.as_ref().is_err_and(|error| error.code() == Code::TimedOut) {
            self.answer_alarm();
        }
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

    /// Runs the traps of a shell that `timeout` has stopped.
    fn answer_alarm(&mut self) {
        let Some(alarm) = self.alarm.take().filter(|alarm| alarm.signal != KILL) else { return };
        Task::current().with_cancel(alarm.grace.clone()).run(|| {
            self.status = match self.run_trap(alarm.signal) {
                Err(Stop::Exit(status)) => status,
                _ => self.status,
            };
            // The shell is ending with the time-out's error, whatever becomes of its traps.
            let _ = self.run_exit_trap();
        });
    }
}
