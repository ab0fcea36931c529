//! The ways in which running stops short, and how errors reach the user.

use super::{Admin, Interpreter, Setting};
use crate::command::Status;
use crate::command::signal::PIPE;
use crate::error::{Code, Error, Result};
use crate::stream::{Cancel, Limit, Task};
use crate::syntax::with_stack;

pub type Flow<T = Status> = Result<T, Stop>;

/// A tag of a whole word keeps the results that hold one quick to move.
#[repr(u64)]
pub enum Stop {
    /// With how many loops are still to leave, and the status to leave them with.
    Break(u32, Status),
    Continue(u32),
    Return(Status),
    Exit(Status),
    /// An error was reported, and the rest of the line is skipped.
    Abort,
    /// An error was reported that ends a script, such as an unset variable under `set -u`.
    Fail,
    /// Not yet reported. The nearest command does that, unless it [is fatal](Error::is_fatal).
    Error(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Stop {
        Stop::Error(error)
    }
}

/// The error `SUBJECT: MESSAGE`.
pub fn invalid(subject: impl AsRef<[u8]>, message: &'static str) -> Error {
    Error::invalid(message).about(subject)
}

impl Interpreter {
    pub(super) fn print(&self, text: &[u8]) -> Result<()> {
        let written = self.fs.fds.get(1).ok_or_else(|| Code::BadDescriptor.into()).and_then(|fd| fd.write(text));
        written.map_err(|error| match error.code() {
            Code::BrokenPipe if self.traps.is_active(PIPE) => {
                self.process.signal(PIPE);
                invalid("write error", "Broken pipe")
            }
            _ => error.about("write error"),
        })
    }

    pub(super) fn print_line(&self, pieces: &[&[u8]]) -> Result<()> {
        let mut line = pieces.concat();
        line.push(b'\n');
        self.print(&line)
    }

    /// As in C, a stderr that can't be written is no error.
    pub(super) fn print_error(&self, text: &[u8]) {
        let _ = self.fs.fds.get_or_closed(2).write(text);
    }

    /// Prints `message` on stderr, after the script's name and line.
    pub(super) fn warn(&self, message: impl AsRef<[u8]>) {
        let line = if self.on(Setting::INTERACTIVE) { String::new() } else { format!("line {}: ", self.line) };
        let file = self.file.as_ref().unwrap_or(&self.name);
        self.print_error(&[file, &b": "[..], line.as_bytes(), message.as_ref(), b"\n"].concat());
    }

    /// Reports an error so that the work can go on, and returns the status 1. A fatal one is passed up instead.
    pub(super) fn report(&self, error: Error) -> Result<Status> {
        self.report_from("", error)
    }

    /// As [`Self::report`], in the name of the running builtin.
    pub(super) fn complain(&self, error: Error) -> Result<Status> {
        self.report_from(self.builtin, error)
    }

    pub(super) fn report_from(&self, source: &str, error: Error) -> Result<Status> {
        if error.is_fatal() {
            return Err(error);
        }
        Task::with(|task| task.turn.note_error(&error));
        let separator: &[u8] = if source.is_empty() { b"" } else { b": " };
        self.warn([source.as_bytes(), separator, &error.to_bytes()].concat());
        Ok(1)
    }

    /// The value of `result`, or `None` once its error has been reported in the name of `source`.
    pub(super) fn attempt<T>(&self, source: &str, result: Flow<T>) -> Flow<Option<T>> {
        match result {
            Err(Stop::Error(error)) => Ok(self.report_from(source, error).map(|_| None)?),
            other => other.map(Some),
        }
    }

    /// Reports an error that ends a script.
    pub(super) fn fail(&self, error: Error) -> Stop {
        match self.report(error) {
            Ok(_) if self.on(Setting::INTERACTIVE) => Stop::Abort,
            Ok(_) => Stop::Fail,
            Err(fatal) => fatal.into(),
        }
    }

    /// Skips the rest of the line, or with `-c` all the rest, as bash does after its gravest errors.
    pub(super) fn abandon(&self) -> Stop {
        if self.on(Setting::FROM_STRING) { Stop::Exit(1) } else { Stop::Abort }
    }

    pub(super) fn report_fatal(&self, error: &Error) -> Status {
        let task = Task::current();
        if error.code() != Code::BrokenPipe {
            task.turn.note_error(error);
        }
        if matches!(error.code(), Code::Limit | Code::TimedOut) {
            task.with_cancel(Cancel::default()).run(|| self.warn(error.to_bytes()));
        }
        error.fatal_status().unwrap_or(1)
    }

    /// The status of a shell whose commands ended with `result`.
    pub(super) fn settle(&self, result: Flow) -> Result<Status> {
        match result {
            Ok(status) | Err(Stop::Exit(status) | Stop::Return(status) | Stop::Break(_, status)) => Ok(status),
            Err(Stop::Continue(_)) => Ok(0),
            Err(Stop::Fail) if self.depth.subshells == 0 => Ok(self.failure_status()),
            Err(Stop::Abort | Stop::Fail) => Ok(1),
            Err(Stop::Error(error)) => self.report(error),
        }
    }

    /// What bash exits with after an error that ends a script.
    pub(super) fn failure_status(&self) -> Status {
        if self.on(Setting::FROM_STRING) && !self.on(Setting::ERREXIT) { 127 } else { 1 }
    }

    /// Runs one level of any recursion.
    #[inline]
    pub(super) fn deeper<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.depth.stack += 1;
        let result = with_stack(self.depth.stack, || work(self));
        self.depth.stack -= 1;
        result
    }

    /// Runs code that was not typed in place: a function, a file, a trap or a string.
    pub(super) fn called<T>(&mut self, work: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        Limit::Calls.check(self.depth.calls + 1)?;
        let admin = self.admin;
        self.distrust();
        self.depth.calls += 1;
        let result = work(self);
        self.depth.calls -= 1;
        self.admin = admin;
        result
    }

    /// Gives up the rights that only typed commands have.
    pub(super) fn distrust(&mut self) {
        if self.admin == Admin::Typed {
            self.admin = Admin::Never;
        }
    }
}
