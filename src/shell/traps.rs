//! The commands that `trap` attaches to signals and other conditions.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::Interpreter;
use super::flow::{Flow, Stop};
use super::process::{Process, bit};
use crate::command::Status;
use crate::command::signal::{CHLD, DEBUG, ERR, EXIT, LAST_SIGNAL, PIPE, RETURN, STOP};
use crate::syntax::{Parser, Text};

/// Counts as active once a function has put a trap aside, which may ask for `BASH_COMMAND` when it is back.
const ASIDE: u8 = 68;

#[derive(Clone, Default)]
pub struct Traps {
    pub actions: Arc<BTreeMap<u8, Text>>,
    /// The actions in force. A subshell can still print the others, and a function puts them aside.
    active: u128,
    running: u128,
    inherited: bool,
    /// The signals that were ignored when the shell started, which it can neither trap nor reset.
    fixed: u64,
    /// `$?` as it was before the running trap, which a bare `exit` uses.
    pub status_before: Option<Status>,
}

/// The conditions that functions and subshells do not inherit.
fn uninherited(errtrace: bool, functrace: bool) -> u128 {
    u128::from(!errtrace) << ERR | if functrace { 0 } else { 1 << DEBUG | 1 << RETURN }
}

impl Traps {
    #[inline]
    pub fn any(&self) -> bool {
        self.active != 0
    }

    #[inline]
    pub fn is_active(&self, condition: u8) -> bool {
        (self.active & !self.running) >> condition & 1 == 1
    }

    pub fn is_running(&self) -> bool {
        self.running != 0
    }

    pub fn has_exit(&self) -> bool {
        self.is_active(EXIT)
    }

    pub fn ignores_broken_pipe(&self) -> bool {
        self.is_active(PIPE) && self.actions.get(&PIPE).is_some_and(|action| action.is_empty())
    }

    pub fn set(&mut self, condition: u8, action: Option<Text>, process: &Process) {
        if (1..=LAST_SIGNAL).contains(&condition) && self.fixed & bit(condition) != 0 {
            return;
        }
        self.forget_inherited();
        let (actions, active) = (Arc::make_mut(&mut self.actions), self.active);
        if (1..=LAST_SIGNAL).contains(&condition) {
            process.catch(condition, action.is_some());
        }
        self.active = active & !(1 << condition) | u128::from(action.is_some()) << condition;
        match action {
            Some(action) => actions.insert(condition, action),
            None => actions.remove(&condition),
        };
    }

    pub fn enter_subshell(&mut self, process: &Process, errtrace: bool, functrace: bool) {
        self.active &= (1 << DEBUG | 1 << ERR | 1 << RETURN) & !uninherited(errtrace, functrace);
        (self.inherited, self.status_before) = (true, None);
        self.running &= !(1 << EXIT);
        for (&signal, _) in self.actions.range(1..=LAST_SIGNAL).filter(|(_, action)| action.is_empty()) {
            process.catch(signal, true);
            self.active |= 1 << signal;
        }
    }

    /// The traps of a new shell that this one starts as `process`: only the ignored signals.
    pub fn for_program(&self, process: &Process) -> Traps {
        let mut traps = Traps::default();
        process.caught.store(0, Ordering::Relaxed);
        for (&signal, action) in self.actions.range(1..=LAST_SIGNAL).filter(|(_, action)| action.is_empty()) {
            traps.set(signal, Some(action.clone()), process);
        }
        Traps { fixed: process.caught.load(Ordering::Relaxed) | process.ignored.load(Ordering::Relaxed), ..traps }
    }

    /// Forgets the parent's actions, which a subshell could otherwise print.
    pub fn forget_inherited(&mut self) {
        let active = self.active;
        if std::mem::take(&mut self.inherited) && !self.actions.is_empty() {
            Arc::make_mut(&mut self.actions).retain(|condition, _| active >> condition & 1 == 1);
        }
    }

    /// Puts aside what a function does not inherit, and returns it for [`Traps::restore`].
    #[inline]
    pub fn enter_function(&mut self, errtrace: bool, functrace: bool) -> Vec<(u8, Text)> {
        let hidden = self.active & uninherited(errtrace, functrace);
        if hidden == 0 {
            return Vec::new();
        }
        self.active = self.active & !hidden | 1 << ASIDE;
        Arc::make_mut(&mut self.actions).extract_if(.., |condition, _| hidden >> condition & 1 == 1).collect()
    }

    /// A trap that the function has set stays in force.
    pub fn restore(&mut self, hidden: Vec<(u8, Text)>) {
        for (condition, action) in hidden {
            Arc::make_mut(&mut self.actions).entry(condition).or_insert(action);
            self.active |= 1 << condition;
        }
    }
}

impl Interpreter {
    /// Runs the trap for `condition`, if there is one, and returns its status. `$?` is left as it was.
    pub(super) fn run_trap(&mut self, condition: u8) -> Flow {
        let action = self.traps.actions.get(&condition).filter(|_| self.traps.is_active(condition));
        let Some(action) = action.cloned() else { return Ok(0) };
        let saved = (self.status, self.pipe_status.clone(), self.line, self.last_argument.clone(), self.depth);
        let outer = self.traps.status_before.replace(self.status);
        self.traps.running |= 1 << condition;
        self.depth.trace += usize::from(condition != EXIT);
        let mut parser = Parser::new(&action, if condition > LAST_SIGNAL { self.line } else { 1 });
        let result = self.called(|shell| shell.run_input(&mut parser, false));
        self.traps.running &= !(1 << condition);
        self.traps.status_before = outer;
        (self.status, self.pipe_status, self.line, self.last_argument, self.depth) = saved;
        result
    }

    pub(super) fn run_exit_trap(&mut self) -> Flow {
        self.depth.conditions = 0;
        let result = self.run_trap(EXIT);
        self.traps.set(EXIT, None, &self.process);
        result
    }

    #[inline]
    pub(super) fn run_pending_traps(&mut self) -> Flow<()> {
        while let Some(signal) = self.process.pending() {
            self.answer(signal)?;
        }
        Ok(())
    }

    #[cold]
    fn answer(&mut self, signal: u8) -> Flow<()> {
        if signal == STOP {
            return Ok(self.process.wait_while_stopped()?);
        }
        self.process.clear(signal);
        let times = if signal == CHLD { self.process.ended_children.swap(0, Ordering::Relaxed).max(1) } else { 1 };
        (0..times).try_for_each(|_| self.run_trap(signal).map(drop))
    }

    /// Deals with a signal from outside the session, which has stopped the running command, if it is trapped.
    pub(super) fn catch_signal(&mut self, signal: u8, stop: Stop) -> Flow {
        if signal > LAST_SIGNAL || !self.traps.is_active(signal) || !self.process.recover(signal) {
            return Err(stop);
        }
        self.status = 128 + signal;
        self.run_trap(signal).map(|_| 128 + signal)
    }
}
