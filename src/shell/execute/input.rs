//! Reading and running commands in turn, so that each is parsed with the aliases and options that the last one left.

use crate::error::Error;
use crate::shell::{Flow, Interpreter, Setting, Stop};
use crate::stream::{self, Fd, Task};
use crate::syntax::{Parser, SyntaxError};

/// A parser that takes one line at a time from `script`, and leaves the rest for the commands that it runs.
pub fn streaming(script: Fd) -> Parser<'static> {
    Parser::streaming(move |text| {
        let mut input = script.input().exact();
        input.line(b'\n').ok().flatten().map(|line| text.extend_from_slice(line)).is_some()
    })
}

impl Interpreter {
    /// Runs all of the input. `whole` says that it is the shell's own, and not a string or a file that it was given.
    pub(in crate::shell) fn run_input(&mut self, parser: &mut Parser, whole: bool) -> Flow {
        let mut status = if whole { self.status } else { 0 };
        loop {
            parser.extglob = self.on(Setting::EXTGLOB);
            parser.aliases =
                (self.on(Setting::EXPAND_ALIASES) && !self.aliases.is_empty()).then(|| self.aliases.clone());
            let parsed = parser.next_command();
            // Input that a cancel cut short must not be run.
            stream::check()?;
            for (line, warning) in parser.warnings.drain(..) {
                self.line = line;
                self.warn(warning);
            }
            let list = match parsed {
                Ok(Some(list)) => list,
                Ok(None) => return Ok(status),
                Err(error) => {
                    self.report_syntax(&error, whole);
                    return if whole && !self.on(Setting::INTERACTIVE) { Err(Stop::Exit(2)) } else { Ok(2) };
                }
            };
            if self.on(Setting::VERBOSE) {
                let source = parser.latest_source();
                self.print_error(&[source.strip_suffix(b"\n").unwrap_or(source), b"\n"].concat());
            }
            if list.is_empty() {
                continue;
            }
            if whole {
                self.depth.commands += 1;
                if self.on(Setting::HISTORY) && !self.on(Setting::INTERACTIVE) {
                    self.add_history(parser.latest_source().trim_ascii_end());
                }
            }
            status = match if parser.used_alias() { self.called(|shell| shell.list(&list)) } else { self.list(&list) } {
                Err(Stop::Abort) if whole || self.depth.subshells == 0 => 1,
                result => result?,
            };
            self.status = status;
            if whole && self.on(Setting::ONECMD) && !self.on(Setting::FROM_STRING) {
                return Err(Stop::Exit(status));
            }
        }
    }

    fn report_syntax(&self, error: &SyntaxError, whole: bool) {
        Task::with(|task| task.turn.note_error(&Error::invalid("syntax error")));
        let origin = match self.builtin {
            _ if whole && self.on(Setting::FROM_STRING) => "-c: ",
            "eval" => "eval: ",
            _ => "",
        };
        let lead = format!("{}: {origin}line {}: ", self.file.as_ref().unwrap_or(&self.name), error.line);
        let context = error.context.as_ref().map_or(String::new(), |line| format!("{lead}`{line}'\n"));
        self.print_error(format!("{lead}{}\n{context}", error.message).as_bytes());
    }
}
