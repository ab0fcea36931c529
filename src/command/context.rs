//! What a running command has: files, streams, an environment, and one way to report what goes wrong.

use bstr::BString;
use jiff::tz::TimeZone;

use super::{Args, Command, Launch, Opt, Process, Shell, Status, System};
use crate::error::{Code, Error, Result};
use crate::stream::{Fd, FdKind, Handle, Input, Output, Task, pipe, spawn};
use crate::text::{quote, time};
use crate::vfs::Fs;

const STDIN: &[&[u8]] = &[b"-"];

/// The surroundings of a running command.
pub struct Context<'a> {
    /// The files.
    pub fs: &'a Fs,
    /// Standard output. It is flushed when the command ends.
    pub out: Output,
    /// The command that is running.
    pub command: &'a Command,
    shell: &'a dyn Shell,
    status: Status,
}

impl<'a> Context<'a> {
    pub(super) fn new(command: &'a Command, fs: &'a Fs, shell: &'a dyn Shell) -> Context<'a> {
        Context { fs, out: super::terminal::guarded(fs.fds.get_or_closed(1)).output(), command, shell, status: 0 }
    }

    /// A reader on standard input.
    pub fn stdin(&self) -> Input {
        self.fs.fds.get_or_closed(0).input()
    }

    /// Opens an operand, where `-` is standard input.
    pub fn open(&self, operand: &[u8]) -> Result<Input> {
        if operand == b"-" { Ok(self.stdin()) } else { self.fs.open(operand) }
    }

    /// Calls `each` with every operand opened, or with standard input as `-` if there is none. A file that fails is
    /// reported and the rest go on. Returns the status.
    pub fn for_each_input(
        &mut self,
        operands: &[&[u8]],
        each: impl FnMut(&mut Context<'a>, &[u8], &mut Input) -> Result<()>,
    ) -> Result<Status> {
        self.for_each_opened(operands, |error, name| error.about(quote::gnu_if_needed(name)), each)
    }

    /// The same, where `reword` says what to make of a failure to open an operand.
    pub fn for_each_opened(
        &mut self,
        operands: &[&[u8]],
        reword: fn(Error, &[u8]) -> Error,
        mut each: impl FnMut(&mut Context<'a>, &[u8], &mut Input) -> Result<()>,
    ) -> Result<Status> {
        for &operand in if operands.is_empty() { STDIN } else { operands } {
            let opened = self.open(operand).map_err(|error| reword(error, operand));
            let done = opened.and_then(|mut input| each(self, operand, &mut input));
            match done {
                // Every later file would fail in the same way.
                Err(error) if error.code() == Code::NoSpace => return Err(error.about("write error")),
                Err(error) if error.has_subject() => self.report(error)?,
                Err(error) => self.report(error.about(operand))?,
                Ok(()) => {}
            }
        }
        Ok(self.status)
    }

    /// Prints `NAME: error` and makes [`Context::status`] a failure, so that the work can go on.
    /// An error that [is fatal](Error::is_fatal) is returned instead.
    pub fn report(&mut self, error: Error) -> Result<()> {
        if error.is_fatal() {
            return Err(error);
        }
        self.fail();
        Task::with(|task| task.turn.note_error(&error));
        self.warn(error.to_bytes())
    }

    /// The value of `result`, or `None` once its error has been reported.
    pub fn ok<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        result.map(Some).or_else(|error| self.report(error).map(|()| None))
    }

    /// Prints `NAME: message` on stderr, with no effect on the status.
    pub fn warn(&mut self, message: impl AsRef<[u8]>) -> Result<()> {
        let mut message = message.as_ref().to_vec();
        // Messages quote names, which are anybody's text.
        if self.fs.fds.get(2).is_some_and(Fd::is_terminal) {
            message = bstr::join("\n", message.split(|&byte| byte == b'\n').map(quote::harmless));
        }
        self.write_stderr(&[self.command.name.as_bytes(), b": ", &message, b"\n"].concat())
    }

    /// Writes to stderr, after what stdout has so far. As in C, a stderr that can't be written is no error.
    pub fn write_stderr(&mut self, text: &[u8]) -> Result<()> {
        let written = self.out.flush().and(self.fs.fds.get_or_closed(2).write(text));
        written.or_else(|error| if error.is_fatal() { Err(error) } else { Ok(()) })
    }

    /// Makes [`Context::status`] a failure, with no message.
    pub fn fail(&mut self) {
        self.status = self.command.failure;
    }

    /// 0, or the command's failure status if an error has been reported.
    pub fn status(&self) -> Status {
        self.status
    }

    /// The value of an environment variable.
    pub fn env(&self, name: &str) -> Option<BString> {
        self.shell.env(name.as_bytes())
    }

    /// The whole environment.
    pub fn environment(&self) -> Vec<(BString, BString)> {
        self.shell.environment()
    }

    /// Whether the locale is `C`, in which a character is a byte. In any other, and with none set, text is UTF-8.
    pub fn chars_are_bytes(&self) -> bool {
        let locale = ["LC_ALL", "LC_CTYPE", "LANG"].iter().find_map(|name| self.env(name).filter(|it| !it.is_empty()));
        locale.is_some_and(|locale| locale == "C" || locale == "POSIX")
    }

    /// The zone that `TZ` names.
    pub fn time_zone(&self) -> TimeZone {
        time::zone(self.env("TZ").as_ref().map(|tz| tz.as_slice()))
    }

    /// The width of the terminal, if stdout is one.
    pub fn terminal_width(&self) -> Option<usize> {
        match self.out.fd().kind() {
            FdKind::Terminal(columns) => Some(columns.into()),
            _ => None,
        }
    }

    /// Whether stdout is a terminal on which colour is welcome.
    pub fn wants_color(&self) -> bool {
        self.out.fd().is_terminal()
            && self.env("NO_COLOR").is_none_or(|value| value.is_empty())
            && self.env("TERM").is_none_or(|term| term != "dumb")
    }

    /// Whether to use colour, given the command's `--color[=WHEN]` option.
    pub fn color(&self, args: &Args, option: &Opt) -> Result<bool> {
        let (always, never) = (Some(true), Some(false));
        let choices =
            [("always", always), ("yes", always), ("never", never), ("no", never), ("auto", None), ("tty", None)];
        Ok(args.choice(option, &choices)?.flatten().unwrap_or_else(|| self.wants_color()))
    }

    /// A program with this command's folder, descriptors and environment, any of which may then be changed.
    pub fn launch(&self, words: Vec<BString>) -> Launch {
        Launch { words, fs: self.fs.clone(), environment: None, alarm: None }
    }

    /// The same for a line of shell, as `system` and `popen` run it.
    pub fn launch_script(&self, script: &[u8]) -> Launch {
        self.launch(vec!["/bin/sh".into(), "-c".into(), script.into()])
    }

    /// Makes a program ready to run, here or on another thread. Its output comes after what stdout has so far.
    pub fn prepare(&mut self, launch: Launch) -> Result<Process> {
        self.out.flush()?;
        self.shell.prepare(launch)
    }

    /// Starts a line of shell with some more variables, and returns it with a writer on its standard input.
    pub fn pipe_to<const N: usize>(
        &mut self,
        script: &[u8],
        variables: [(&str, BString); N],
    ) -> Result<(Handle<Status>, Output)> {
        let ((reader, writer), mut launch, mut environment) = (pipe(), self.launch_script(script), self.environment());
        environment.retain(|(name, _)| variables.iter().all(|(new, _)| name != new));
        environment.extend(variables.map(|(name, value)| (name.into(), value)));
        launch.environment = Some(environment);
        launch.fs.fds.set(0, Some(reader));
        Ok((spawn(self.prepare(launch)?)?, writer.output()))
    }

    /// A name in the quotes that GNU's messages have in this locale.
    pub fn quote(&self, name: &[u8]) -> String {
        let name = quote::harmless(name);
        if self.chars_are_bytes() { format!("'{name}'") } else { format!("‘{name}’") }
    }

    /// Runs a program to its end.
    pub fn run(&mut self, launch: Launch) -> Result<Status> {
        self.prepare(launch)?()
    }

    /// Fails unless this command may do admin acts. `act` completes "only an admin may".
    pub fn require_admin(&self, act: &str) -> Result<()> {
        if self.shell.is_admin() {
            return Ok(());
        }
        Err(Error::new(Code::NotPermitted, format!("only an admin may {act}"))
            .hint("type it at the REPL's prompt, or start grasp with --admin"))
    }

    /// The session.
    pub fn system(&self) -> &'a dyn System {
        &**self.shell.system()
    }
}
