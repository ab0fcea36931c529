//! Running the tree. This file has lists and single commands, with the rules of `set -e`.

mod compound;
mod condition;
mod function;
mod input;
mod invocation;
mod missing;
mod pipeline;
mod program;
mod redirect;
mod select;
mod simple;
mod substitution;
mod trace;

use std::sync::Arc;

pub use condition::integer;
pub use input::streaming;
pub use pipeline::format_times;
pub use program::Program;

use super::flow::{Flow, Stop};
use super::{Interpreter, Setting};
use crate::command::Status;
use crate::command::signal::{DEBUG, ERR};
use crate::error::Code;
use crate::stream;
use crate::syntax::{Command, Kind, Statement};

impl Interpreter {
    pub(super) fn list(&mut self, list: &[Statement]) -> Flow {
        let mut status = 0;
        for statement in list {
            status = if statement.background { self.run_in_background(statement)? } else { self.statement(statement)? };
            self.status = status;
        }
        Ok(status)
    }

    /// Runs all that is left of a subshell's life.
    pub(super) fn last_list(&mut self, list: &[Statement]) -> Flow {
        let pipeline = list.last().map(|last| last.rest.last().map_or(&last.first, |(_, pipeline)| pipeline));
        let command = pipeline.filter(|last| !last.negated && last.timed.is_none()).map(|last| &last.commands[..]);
        if let Some([command]) = command {
            self.depth.last_command = Arc::as_ptr(command).addr();
        }
        self.list(list)
    }

    #[inline]
    pub(super) fn statement(&mut self, statement: &Statement) -> Flow {
        let mut pipeline = &statement.first;
        let mut wanted = true;
        for (and, next) in &statement.rest {
            if wanted {
                self.status = self.tested(|shell| shell.pipeline(pipeline))?;
            }
            (pipeline, wanted) = (next, *and == (self.status == 0));
        }
        if wanted { self.pipeline(pipeline) } else { Ok(self.status) }
    }

    /// Runs something whose failure is an answer, and so does not trigger `set -e`.
    #[inline]
    fn tested(&mut self, work: impl FnOnce(&mut Self) -> Flow) -> Flow {
        self.depth.conditions += 1;
        let result = work(self);
        self.depth.conditions -= 1;
        result
    }

    /// Sets `$?`, and for a failure runs the ERR trap and obeys `set -e`.
    #[inline]
    fn conclude(&mut self, status: Status, trapped: bool) -> Flow {
        self.status = status;
        self.run_pending_traps()?;
        if status != 0 && self.depth.conditions == 0 {
            if trapped {
                self.run_trap(ERR)?;
            }
            if self.on(Setting::ERREXIT) {
                return Err(Stop::Exit(status));
            }
        }
        Ok(status)
    }

    pub(super) fn command(&mut self, command: &Arc<Command>) -> Flow {
        if self.on(Setting::NOEXEC) && !self.on(Setting::INTERACTIVE) {
            return Ok(0);
        }
        self.line = command.line;
        let is_leaf = matches!(command.kind, Kind::Simple { .. } | Kind::Arithmetic(_) | Kind::Condition(_));
        let trapped = self.traps.is_active(ERR);
        if is_leaf && self.traps.any() && self.announce(command)? {
            return Ok(0);
        }
        let substitutions = self.jobs.substitutions.len();
        let result = stream::check().map_err(Stop::from).and_then(|()| self.deeper(|shell| shell.dispatch(command)));
        if self.jobs.substitutions.len() > substitutions {
            self.end_substitutions(substitutions);
        }
        let status = match result {
            Ok(Some(status)) if !is_leaf && !matches!(command.kind, Kind::Subshell(_)) => return Ok(status),
            Ok(status) => status.unwrap_or(1),
            Err(stop) => self.stopped(stop)?,
        };
        if !is_leaf && self.traps.any() && !self.traps.is_running() {
            self.current = Some(command.clone());
        }
        self.pipe_status.clear();
        self.pipe_status.push(status);
        self.line = command.line;
        self.conclude(status, trapped)
    }

    /// Notes the command for `BASH_COMMAND` and runs the DEBUG trap. Returns whether that says to skip it.
    fn announce(&mut self, command: &Arc<Command>) -> Flow<bool> {
        if !self.traps.is_running() {
            self.current = Some(command.clone());
        }
        Ok(self.run_trap(DEBUG)? != 0 && self.on(Setting::EXTDEBUG))
    }

    /// The command's status, or `None` if its redirections failed.
    #[inline]
    fn dispatch(&mut self, command: &Arc<Command>) -> Flow<Option<Status>> {
        match &command.kind {
            Kind::Simple { assignments, words } => {
                self.depth.replaceable = self.depth.last_command == Arc::as_ptr(command).addr();
                self.simple(assignments, words, &command.redirects).map(Some)
            }
            _ => self.redirected(&command.redirects, |shell| shell.compound(command)),
        }
    }

    #[cold]
    fn stopped(&mut self, stop: Stop) -> Flow {
        match &stop {
            Stop::Error(error) => match error.code() {
                Code::Signal(signal) => self.catch_signal(signal, stop),
                _ => Err(self.reported(stop)),
            },
            _ => Err(stop),
        }
    }

    /// Reports an error in expansion or assignment, which abandons the line.
    fn reported(&self, stop: Stop) -> Stop {
        let ends = self.on(Setting::ERREXIT) || (self.on(Setting::POSIX) && !self.on(Setting::INTERACTIVE));
        let aborts = if ends { Stop::Exit(1) } else { Stop::Abort };
        self.attempt::<()>("", Err(stop)).err().unwrap_or(aborts)
    }

    /// Runs the one command of a subshell that was made for it, so `( … )` needs no second one.
    pub(super) fn as_whole_process(&mut self, command: &Arc<Command>) -> Flow {
        match &command.kind {
            Kind::Subshell(list) => Ok(self
                .redirected(&command.redirects, |shell| {
                    let result = shell.last_list(list);
                    Ok(shell.leave(result)?)
                })?
                .unwrap_or(1)),
            Kind::Simple { .. } => {
                // The parent runs the ERR trap for the pipeline as a whole.
                (self.line, self.depth.last_command) = (command.line, Arc::as_ptr(command).addr());
                self.deeper(|shell| shell.dispatch(command)).map(|status| status.unwrap_or(1))
            }
            _ => self.command(command),
        }
    }
}
