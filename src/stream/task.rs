//! What the work on this thread belongs to: its cancel switch, its limits and its turn.
//!
//! It is kept by the thread, and inherited by the threads that the work starts, so that a provider or a pattern
//! can obey a cancel without a parameter in every interface between it and the session.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use bstr::{BStr, BString};
use parking_lot::{Mutex, MutexGuard};

use super::{Cancel, Limits, POLL};
use crate::error::{Code, Error, Result};

/// A reply lists no more errors than this; stderr has them all.
const MAX_FAULTS: usize = 100;

thread_local! {
    static CURRENT: RefCell<Task> = RefCell::default();
}

/// The setting that some work runs in.
#[derive(Clone, Default)]
pub struct Task {
    /// Stops the work.
    pub cancel: Cancel,
    /// Bounds the work.
    pub limits: Arc<Limits>,
    /// The call that started the work.
    pub turn: Arc<Turn>,
}

impl Task {
    /// The task of this thread.
    pub fn current() -> Task {
        Task::with(Task::clone)
    }

    /// Looks at the task of this thread without cloning it.
    #[inline]
    pub fn with<T>(look: impl FnOnce(&Task) -> T) -> T {
        CURRENT.with_borrow(look)
    }

    /// The same task under another switch.
    pub fn with_cancel(self, cancel: Cancel) -> Task {
        Task { cancel, ..self }
    }

    /// Runs `work` on this thread as part of this task.
    pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
        struct Restore(Task);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.with_borrow_mut(|task| std::mem::swap(task, &mut self.0));
            }
        }
        let _restore = Restore(CURRENT.replace(self));
        work()
    }
}

/// One agent call, REPL line or `-c` run: the unit that `undo` takes back and that the audit log describes.
#[derive(Default)]
pub struct Turn {
    id: OnceLock<u64>,
    actor: Arc<str>,
    faults: Mutex<Vec<Fault>>,
    /// Each notice, and whether it has been shown.
    notices: Mutex<Vec<(String, bool)>>,
    written: Option<Mutex<Written>>,
}

#[derive(Default)]
struct Written {
    paths: BTreeSet<BString>,
    /// Is told of each further path, once the turn has ended and only its jobs go on.
    late: Option<Listener>,
}

type Listener = Box<dyn Fn(&BStr) + Send>;

/// An error that was reported during a turn, as an agent sees it.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Fault {
    /// The class of the error; see [`Code::kind`].
    pub kind: &'static str,
    /// The absolute path concerned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
}

impl Turn {
    /// A turn by `actor`: an agent's session, or a user. With `list_writes` it remembers the paths that it writes.
    pub fn new(actor: Arc<str>, list_writes: bool) -> Turn {
        Turn { actor, written: list_writes.then(Mutex::default), ..Turn::default() }
    }

    /// A random number that tells this turn from those of every process. It fits a signed SQL integer.
    pub fn id(&self) -> u64 {
        *self.id.get_or_init(|| getrandom::u64().unwrap_or_else(|_| fastrand::u64(..)) >> 1)
    }

    /// Whose turn it is.
    pub fn actor(&self) -> &str {
        &self.actor
    }

    /// Notes an error that is being shown to the user.
    pub fn note_error(&self, error: &Error) {
        let fault = Fault { kind: error.code().kind(), path: error.path().map(ToString::to_string) };
        let mut faults = self.faults.lock();
        if faults.len() < MAX_FAULTS && !faults.contains(&fault) {
            faults.push(fault);
        }
    }

    /// Has something said on stderr when the running command ends, once in the turn. For providers, which have none.
    pub fn give_notice(&self, text: String) {
        let mut notices = self.notices.lock();
        if notices.len() < MAX_FAULTS && !notices.iter().any(|(known, _)| *known == text) {
            notices.push((text, false));
        }
    }

    /// The notices that have not been shown yet.
    pub fn take_notices(&self) -> Vec<String> {
        self.notices
            .lock()
            .iter_mut()
            .filter_map(|(text, shown)| (!std::mem::replace(shown, true)).then(|| text.clone()))
            .collect()
    }

    /// Notes a path that has been changed.
    pub fn note_write(&self, path: &[u8]) {
        if let Some(mut written) = self.written.as_ref().map(Mutex::lock)
            && written.paths.insert(path.into())
            && let Some(late) = &written.late
        {
            late(path.into());
        }
    }

    /// Takes the errors noted so far.
    pub fn take_faults(&self) -> Vec<Fault> {
        std::mem::take(&mut self.faults.lock())
    }

    /// Takes the paths noted so far. `late` is told of those that the turn's jobs go on to write.
    pub fn take_written(&self, late: impl Fn(&BStr) + Send + 'static) -> BTreeSet<BString> {
        let fresh = Written { paths: BTreeSet::new(), late: Some(Box::new(late)) };
        self.written.as_ref().map(|written| std::mem::replace(&mut *written.lock(), fresh).paths).unwrap_or_default()
    }
}

/// Fails if the work on this thread should stop. Reading and writing streams does this by itself.
#[inline]
pub fn check() -> Result<()> {
    Task::with(|task| task.cancel.check())
}

/// Waits, unless the work is stopped first.
pub fn sleep(time: Duration) -> Result<()> {
    let start = Instant::now();
    loop {
        check()?;
        match time.checked_sub(start.elapsed()) {
            Some(left) if !left.is_zero() => std::thread::sleep(left.min(POLL)),
            _ => return Ok(()),
        }
    }
}

/// Takes a lock that may be held for long, unless the work is stopped first.
pub fn lock<T>(mutex: &Mutex<T>) -> Result<MutexGuard<'_, T>> {
    loop {
        match mutex.try_lock().or_else(|| mutex.try_lock_for(POLL)) {
            Some(guard) => return Ok(guard),
            None => check()?,
        }
    }
}

/// Runs `work`, turning a panic into an error so that it fails one command and not the process.
pub fn contain_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::new(Code::Internal, format!("internal error: {}", cause.unwrap_or("a panic"))))
    })
}
