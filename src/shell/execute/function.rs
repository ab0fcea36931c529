//! Calling functions and sourcing files.

use std::mem::replace;
use std::sync::Arc;

use crate::command::signal::{DEBUG, RETURN};
use crate::error::Error;
use crate::shell::variables::{OPTIND, TRACE};
use crate::shell::{Arguments, Flow, Frame, Function, Interpreter, Setting, Stop};
use crate::syntax::{Name, Parser, Text};

static FUNCNEST: Name = Name::constant("FUNCNEST");

/// One level of `FUNCNAME`, `BASH_SOURCE` and `BASH_LINENO`.
pub struct Call {
    pub name: Text,
    /// The file that its code is in.
    pub file: Text,
    /// The line that it was called from.
    pub line: u32,
}

impl Interpreter {
    /// `words` start with the function's name.
    pub(in crate::shell) fn call_function(&mut self, function: Function, words: Vec<Text>) -> Flow {
        if let Some(most @ 1..) = self.plain(&FUNCNEST).and_then(|text| super::integer(&text))
            && self.frames.len() as i64 >= most
        {
            return Err(Error::invalid(format!("maximum function nesting level exceeded ({most})"))
                .about(&words[0])
                .into());
        }
        let (name, bytes) = (words[0].clone(), words.iter().map(|word| word.len() + size_of::<Text>()).sum());
        self.variables.hold(bytes)?;
        let arguments = replace(&mut self.arguments, Arguments { all: Arc::new(words), shifted: 1 });
        let loops = replace(&mut self.depth.loops, 0);
        let traced = self.on(Setting::FUNCTRACE) || function.flags & TRACE != 0;
        let traps = self.traps.enter_function(self.on(Setting::ERRTRACE), traced);
        let (scope, option_position) = (self.variables.open_scope(), self.memory.option_position);
        let result = self.in_frame(name, function.file, Some(scope.level), |shell| {
            if shell.traps.is_active(DEBUG) {
                shell.run_trap(DEBUG)?;
            }
            shell.command(&function.body)
        });
        // A function with an `OPTIND` of its own leaves its caller's `getopts` where it was.
        if self.memory.option_position != option_position
            && self.variables.get(&OPTIND).is_some_and(|variable| variable.scope == scope.level)
        {
            self.memory_mut().option_position = option_position;
        }
        self.variables.close_scope(scope);
        self.traps.restore(traps);
        (self.arguments, self.depth.loops) = (arguments, loops);
        self.variables.release(bytes);
        result
    }

    /// With no `arguments` the file shares the caller's.
    pub(in crate::shell) fn source(&mut self, path: &[u8], script: &[u8], arguments: &[Text]) -> Flow {
        let given = (!arguments.is_empty()).then(|| Arguments::new(arguments.to_vec()));
        let outer = given.as_ref().map(|given| replace(&mut self.arguments, given.clone()));
        self.depth.trace += 1;
        let result = self.in_frame("source".into(), Some(path.into()), None, |shell| {
            shell.run_input(&mut Parser::new(script, 1), false)
        });
        self.depth.trace -= 1;
        // What the file chose with `set` is kept.
        if let (Some(given), Some(outer)) = (given, outer)
            && (Arc::ptr_eq(&given.all, &self.arguments.all) || self.local_scope().is_some())
        {
            self.arguments = outer;
        }
        result
    }

    fn in_frame(
        &mut self,
        name: Text,
        file: Option<Text>,
        scope: Option<u32>,
        work: impl FnOnce(&mut Self) -> Flow,
    ) -> Flow {
        let arguments = match scope {
            Some(_) => self.on(Setting::EXTDEBUG).then(|| self.arguments.clone()),
            None => Some(Arguments::new(file.iter().cloned().collect())),
        };
        self.frames.push(Frame {
            name,
            arguments,
            file: replace(&mut self.file, file),
            line: self.line,
            scope,
            saved_options: None,
        });
        let mut result = match self.called(work) {
            Err(Stop::Return(status)) => Ok(status),
            result => result,
        };
        if result.is_ok() && self.traps.is_active(RETURN) {
            result = self.run_trap(RETURN).and(result);
        }
        // The EXIT trap of a process that is ending sees the function's local variables, as in bash.
        if let Err(Stop::Exit(status)) = result
            && self.traps.has_exit()
        {
            self.status = status;
            result = self.run_exit_trap().and(result);
        }
        if let Some(frame) = self.frames.pop() {
            (self.file, self.line) = (frame.file, frame.line);
            frame.saved_options.into_iter().for_each(|saved| self.options.restore(saved));
        }
        result
    }

    /// The running functions and files, innermost first.
    pub(in crate::shell) fn call_stack(&self) -> Vec<Call> {
        let mut file = &self.file;
        let mut calls = Vec::new();
        for frame in self.frames.iter().rev() {
            let shown =
                file.clone().unwrap_or(if self.on(Setting::FROM_STRING) { "environment" } else { "main" }.into());
            calls.push(Call { name: frame.name.clone(), file: shown, line: frame.line });
            file = &frame.file;
        }
        calls.extend(file.clone().map(|file| Call { name: "main".into(), file, line: 0 }));
        calls
    }
}
