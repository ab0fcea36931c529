//! A session: one shell that lasts from call to call.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::collector::{Collector, Overflow};
use super::{Call, Channel, Namespace, Reply};
use crate::command::Status;
use crate::error::{Code, Error};
use crate::shell::Interpreter;
use crate::stream::{self, CancelOnDrop, Descriptors, Fd, Limit, Task, contain_panic};
use crate::vfs::{Fs, Tree};

/// A shell whose folder, variables, functions and jobs last between calls. Clones are the same session, and its calls
/// run one at a time. Its jobs stop when the last clone is dropped.
#[derive(Clone)]
pub struct Session(Arc<Inner>);

struct Inner {
    namespace: Namespace,
    /// Tells this session's writes from all others, for `undo`.
    actor: Arc<str>,
    tree: Arc<Tree>,
    shell: Mutex<Interpreter>,
    stdout: Collector,
    stderr: Collector,
}

impl Session {
    pub(super) fn new(namespace: Namespace) -> Session {
        let shell = namespace.interpreter(Descriptors::default());
        let tree = shell.fs().tree().clone();
        let overflow = Overflow::new(tree.clone(), namespace.0.limits.clone());
        Session(Arc::new(Inner {
            actor: format!("session:{:016x}", getrandom::u64().unwrap_or_else(|_| fastrand::u64(..))).into(),
            stdout: Collector::new(Channel::Stdout, overflow.clone()),
            stderr: Collector::new(Channel::Stderr, overflow),
            shell: Mutex::new(shell),
            namespace,
            tree,
        }))
    }

    /// Runs a call on this thread. Whatever goes wrong is in the reply, and the session goes on.
    pub fn call(&self, call: impl Into<Call>) -> Reply {
        let (call, inner) = (call.into(), &*self.0);
        let limits = &inner.namespace.0.limits;
        let mut shell = inner.shell.lock();
        let time = call.timeout.unwrap_or(Duration::from_millis(limits[Limit::Time]));
        let cancel = call.cancel.with_timeout(time);
        let task = inner.namespace.begin_turn(inner.actor.clone(), cancel.clone());
        let turn = task.turn.clone();
        let budget = call.max_output.unwrap_or(limits[Limit::Output] as usize).min(limits[Limit::String] as usize);
        inner.stdout.begin(budget, call.listener.clone());
        inner.stderr.begin(budget, call.listener);
        let streams = [call.stdin.map_or_else(Fd::null, Fd::from_bytes), inner.stdout.fd(), inner.stderr.fd()];
        for (number, fd) in (0..).zip(streams) {
            shell.fs_mut().fds.set(number, Some(fd));
        }

        task.run(|| {
            let (mut exit_code, stopped) = match contain_panic(|| stream::check().map(|()| shell.run(&call.command))) {
                Ok(outcome) => (outcome.status, outcome.stopped),
                Err(error) => (inner.report(&error), true),
            };
            if stopped && cancel.check().is_err_and(|error| error.code() == Code::TimedOut) {
                let note =
                    format!("grasp: the time limit is {} ms; timeout_ms or --timeout-ms raises it\n", time.as_millis());
                let _ = inner.stderr.fd().write(note.as_bytes());
            }
            // Jobs run under the switch of the call that started them.
            if stopped {
                cancel.cancel()
            } else {
                cancel.clear_timeout()
            }
            if let Err(error) = inner.namespace.end_turn(&turn, &call.command, exit_code) {
                exit_code = inner.report(&error);
            }
            // Errors are short and matter most, so stderr has first claim on a quarter of the room.
            let stderr = inner.stderr.take(budget.saturating_sub(inner.stdout.total()).max(budget / 4));
            let stdout = inner.stdout.take(budget.saturating_sub(stderr.text.len()));
            Reply {
                truncated: stdout.truncated || stderr.truncated,
                full_output: if stdout.truncated { stdout.file } else { stderr.file.clone() },
                full_stderr: stderr.file,
                stdout: stdout.text,
                stderr: stderr.text,
                cwd: shell.fs().cwd().into(),
                errors: turn.take_faults(),
                exit_code,
            }
        })
    }

    /// Runs a call on another thread, for any async runtime. Dropping the future cancels the call.
    pub async fn call_async(&self, call: impl Into<Call>) -> Reply {
        let (call, session) = (call.into(), self.clone());
        let mut guard = CancelOnDrop(Some(call.cancel.clone()));
        let (sender, receiver) = tokio::sync::oneshot::channel();
        let started = stream::spawn(move || Ok(sender.send(session.call(call)).is_ok()));
        let reply = receiver.await;
        guard.0 = None;
        reply.unwrap_or_else(|error| {
            let cause = started.err().map_or_else(|| error.to_string(), |error| error.to_string());
            Reply { stderr: format!("grasp: {cause}\n").into(), exit_code: 1, ..Reply::default() }
        })
    }

    /// Uses the shell itself, between calls.
    pub(crate) fn with_shell<T>(&self, work: impl FnOnce(&mut Interpreter) -> T) -> T {
        work(&mut self.0.shell.lock())
    }

    /// The session's files, seen from `/`. It can be used while a call runs.
    pub fn files(&self) -> Fs {
        Fs::new(self.0.tree.clone(), b"/", Descriptors::default())
    }
}

impl Inner {
    fn report(&self, error: &Error) -> Status {
        Task::with(|task| task.turn.note_error(error));
        // A collector takes everything.
        let _ = self.stderr.fd().write(format!("grasp: {error}\n").as_bytes());
        error.fatal_status().unwrap_or(1)
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        self.shell.get_mut().stop_jobs();
    }
}
