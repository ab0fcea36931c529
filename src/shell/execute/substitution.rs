//! `$(…)` and backquotes, which run on this thread and write into memory.

use std::time::Duration;

use crate::command::Status;
use crate::error::Result;
use crate::shell::{Flow, Interpreter, Setting};
use crate::stream::{self, Capture, POLL};
use crate::syntax::{Descriptor, Kind, List, Parser, Redirect, Text};

impl Interpreter {
    pub(in crate::shell) fn substitute(&mut self, list: &List) -> Flow<Text> {
        let Some(redirect) = lone_input(list) else { return self.output_of(|shell| shell.last_list(list)) };
        self.output_of(|shell| {
            let copied = shell.redirected(std::slice::from_ref(redirect), |shell| {
                let mut out = shell.fs.fds.get_or_closed(1).output();
                let copied = out.copy_from(&mut shell.fs.fds.get_or_closed(0).input()).and_then(|_| out.finish());
                Ok(copied.map_or_else(|error| shell.report(error), |()| Ok(0))?)
            });
            Ok(copied?.unwrap_or(1))
        })
    }

    pub(in crate::shell) fn substitute_text(&mut self, text: &[u8]) -> Flow<Text> {
        if text.trim_ascii_start().starts_with(b"<")
            && !text.contains(&b'\n')
            && let Ok(Some(list)) = Parser::new(text, self.line).next_command()
        {
            return self.substitute(&list);
        }
        self.output_of(|shell| shell.run_input(&mut Parser::new(text, shell.line), false))
    }

    fn output_of(&mut self, work: impl FnOnce(&mut Self) -> Flow) -> Flow<Text> {
        let mut child = self.fork();
        child.distrust();
        child.depth.trace += 1;
        child.options.set(Setting::ERREXIT, self.on(Setting::ERREXIT) && self.on(Setting::INHERIT_ERREXIT));
        let (status, mut output) = child.capture(work)?;
        (self.status, self.substitution_status) = (status, Some(status));
        if memchr::memchr(0, &output).is_some() {
            self.warn("warning: command substitution: ignored null byte in input");
            output.retain(|&byte| byte != 0);
        }
        output.truncate(output.iter().rposition(|&byte| byte != b'\n').map_or(0, |last| last + 1));
        Ok(output.into())
    }

    /// Lives as a subshell, and returns its status and all that it and its jobs wrote.
    pub(super) fn capture(mut self, work: impl FnOnce(&mut Self) -> Flow) -> Result<(Status, Vec<u8>)> {
        let capture = Capture::default();
        self.fs.fds.set(1, Some(capture.fd()));
        let status = self.live(work)?;
        let mut pause = Duration::from_micros(50);
        while capture.has_writers() {
            stream::sleep(pause)?;
            pause = POLL.min(pause * 2);
        }
        Ok((status, capture.take()))
    }
}

/// The redirection of `$(< file)`.
fn lone_input(list: &List) -> Option<&Redirect> {
    let [statement] = &list[..] else { return None };
    let command = statement.lone_command()?;
    match (&command.kind, &command.redirects[..]) {
        (
            Kind::Simple { assignments, words },
            [redirect @ Redirect { operator: "<", descriptor: Descriptor::Default | Descriptor::Number(0), .. }],
        ) if assignments.is_empty() && words.is_empty() => Some(redirect),
        _ => None,
    }
}
