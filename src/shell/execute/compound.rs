//! Groups, branches and loops.

use std::ops::ControlFlow;
use std::sync::Arc;

use bstr::ByteSlice;

use crate::command::Status;
use crate::command::signal::DEBUG;
use crate::shell::flow::{Flow, Stop, invalid};
use crate::shell::variables::{EXPORTED, READONLY, REFERENCE, not_identifier};
use crate::shell::{Function, Interpreter, Setting};
use crate::stream;
use crate::syntax::{Arithmetic, Arm, ArmEnd, Command, Each, Kind, List, Name, Text, Word, is_name, print};

/// Whether a loop goes on, and its status so far.
pub type Turn = Flow<ControlFlow<Status, Status>>;

impl Interpreter {
    pub(super) fn compound(&mut self, command: &Arc<Command>) -> Flow {
        match &command.kind {
            Kind::Simple { assignments, words } => self.simple(assignments, words, &[]),
            Kind::Group(list) => self.list(list),
            Kind::Subshell(list) => {
                let mut child = self.fork();
                child.depth.loops = 0;
                Ok(child.live(|shell| shell.last_list(list)).inspect(|_| self.after_child())?)
            }
            Kind::If { branches, otherwise } => {
                for (condition, body) in branches {
                    if self.tested(|shell| shell.list(condition))? == 0 {
                        return self.list(body);
                    }
                }
                self.list(otherwise.as_deref().unwrap_or_default())
            }
            Kind::While { until, condition, body } => self.while_loop(*until, condition, body),
            Kind::For(each) => self.for_each(each, command),
            Kind::Select(each) => self.before_clause(command).and_then(|()| self.select(each)),
            Kind::ArithmeticFor { header, body } => self.count(header, body, command.line),
            Kind::Case { subject, arms } => self.before_clause(command).and_then(|()| self.case(subject, arms)),
            Kind::Arithmetic(expression) => {
                Ok(self.arithmetic_command(expression)?.map_or(1, |value| (value == 0).into()))
            }
            Kind::Condition(condition) => self.condition(condition),
            Kind::Function { name, body } => self.define(name, body),
            Kind::Coprocess { name, body } => self.start_coprocess(name, body),
        }
    }

    /// Takes turns until one ends the loop, and obeys `break` and `continue`.
    #[inline]
    pub(super) fn repeat(&mut self, mut turn: impl FnMut(&mut Self, Status) -> Turn) -> Flow {
        self.depth.loops += 1;
        let mut status = 0;
        let result = loop {
            match turn(self, status) {
                Ok(ControlFlow::Continue(next)) => status = next,
                Err(Stop::Continue(1)) => (status, self.status) = (0, 0),
                Ok(ControlFlow::Break(status)) | Err(Stop::Break(1, status)) => break Ok(status),
                Err(Stop::Break(levels, status)) => break Err(Stop::Break(levels - 1, status)),
                Err(Stop::Continue(levels)) => break Err(Stop::Continue(levels - 1)),
                Err(stop) => break Err(stop),
            }
        };
        self.depth.loops -= 1;
        result
    }

    fn while_loop(
        &mut self,
        until: bool,
        condition: &[crate::syntax::Statement],
        body: &[crate::syntax::Statement],
    ) -> Flow {
        let turn = |shell: &mut Interpreter, status| {
            let answer = match shell.tested(|shell| shell.list(condition)) {
                Err(Stop::Continue(1)) if until => 0,
                answer => answer?,
            };
            if (answer == 0) == until {
                return Ok(ControlFlow::Break(status));
            }
            shell.list(body).map(ControlFlow::Continue)
        };
        // What it reads may name what the body removes.
        self.fs.tree().clone().keeping_names(|| Ok(self.repeat(turn)))?
    }

    /// The words that a `for` or `select` goes through, or `None` if its variable has a bad name.
    pub(super) fn loop_items(&mut self, each: &Each) -> Flow<Option<Vec<Text>>> {
        if !is_name(&each.name) {
            return Ok(self.report(not_identifier(&each.name)).map(|_| None)?);
        }
        each.words.as_ref().map_or(Ok(self.arguments.get().to_vec()), |words| self.expand_words(words)).map(Some)
    }

    fn for_each(&mut self, each: &Each, command: &Arc<Command>) -> Flow {
        let Some(mut items) = self.loop_items(each)?.map(Vec::into_iter) else { return Ok(1) };
        let tree = self.fs.tree().clone();
        let turn = |shell: &mut Interpreter, status| {
            let Some(item) = items.next() else { return Ok(ControlFlow::Break(status)) };
            shell.before_clause(command)?;
            if shell.variables.get(&each.name).is_some_and(|variable| variable.has(REFERENCE)) {
                shell.variables.update(&each.name, |variable| variable.value = item.into())?;
            } else if let Err(stop) = shell.set(&each.name, item) {
                return shell.attempt::<()>("", Err(stop)).map(|_| ControlFlow::Break(1));
            }
            shell.list(&each.body).map(ControlFlow::Continue)
        };
        // The items may name what the body removes.
        tree.keeping_names(|| Ok(self.repeat(turn)))?
    }

    /// Runs the DEBUG trap and traces, for the head of a compound command.
    #[inline]
    fn before_clause(&mut self, command: &Arc<Command>) -> Flow<()> {
        self.line = command.line;
        if self.traps.any() {
            self.announce(command)?;
        }
        if self.on(Setting::XTRACE) { self.trace(&print::heading(command)) } else { Ok(()) }
    }

    fn count(&mut self, [first, test, step]: &[Arithmetic; 3], body: &List, line: u32) -> Flow {
        let mut advance = first;
        self.repeat(|shell, status| {
            stream::check()?;
            shell.line = line;
            let mut clause = |expression| {
                if shell.traps.is_active(DEBUG) {
                    shell.announce_clause(expression)?;
                }
                shell.arithmetic_command(expression)
            };
            if clause(std::mem::replace(&mut advance, step))?.is_none() {
                return Ok(ControlFlow::Break(1));
            }
            match clause(test)? {
                None => Ok(ControlFlow::Break(1)),
                Some(0) => Ok(ControlFlow::Break(status)),
                Some(_) => shell.list(body).map(ControlFlow::Continue),
            }
        })
    }

    /// Runs the DEBUG trap for one of the three clauses of `for ((…))`.
    #[cold]
    fn announce_clause(&mut self, clause: &Arithmetic) -> Flow<bool> {
        let kind = Kind::Arithmetic(Arithmetic { word: clause.word.clone(), expression: None });
        self.announce(&Arc::new(Command { kind, redirects: Vec::new(), line: self.line }))
    }

    /// The value of `(( … ))`, or `None` once an error has been reported.
    #[inline]
    fn arithmetic_command(&mut self, expression: &Arithmetic) -> Flow<Option<i64>> {
        let value = if self.on(Setting::XTRACE) || expression.expression.is_none() {
            let text = self.expand_arithmetic(&expression.word)?;
            if self.on(Setting::XTRACE) {
                self.trace(&[b"(( ", &text[..], b" ))"].concat())?;
            }
            self.evaluate_text(&text)
        } else {
            self.arithmetic(expression)
        };
        self.attempt("((", value)
    }

    fn case(&mut self, subject: &Word, arms: &[Arm]) -> Flow {
        let text = self.expand_string(subject)?;
        let (mut status, mut falling) = (0, false);
        for arm in arms {
            if falling || self.arm_matches(arm, &text)? {
                status = self.list(&arm.body)?;
                if arm.end == ArmEnd::Stop {
                    break;
                }
                falling = arm.end == ArmEnd::FallThrough;
            }
        }
        Ok(status)
    }

    fn arm_matches(&mut self, arm: &Arm, text: &[u8]) -> Flow<bool> {
        let options = self.pattern_options(self.on(Setting::NOCASEMATCH), text);
        for pattern in &arm.patterns {
            if self.expand_pattern(pattern, options)?.matches(text) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn define(&mut self, name: &Name, body: &Arc<Command>) -> Flow {
        let flags = self.functions.get(name).map_or(0, |function| function.flags);
        if self.on(Setting::POSIX) && !is_name(name) {
            return Err(self.report(not_identifier(name)).map(|_| Stop::Exit(2))?);
        }
        if name.find_byteset("$`'\"\\").is_some() {
            return Ok(self.report(not_identifier(name))?);
        }
        if flags & READONLY != 0 {
            return Ok(self.report(invalid(name.text(), "readonly function"))?);
        }
        let flags = flags | if self.on(Setting::ALLEXPORT) { EXPORTED } else { 0 };
        Arc::make_mut(&mut self.functions)
            .insert(name.clone(), Function { body: body.clone(), file: self.file.clone(), flags });
        Ok(0)
    }
}
