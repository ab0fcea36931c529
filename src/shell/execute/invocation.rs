//! `bash` and `sh` as commands: a new shell that sees only what its parent exports.

use std::sync::atomic::Ordering;

use crate::command::Status;
use crate::error::{Code, Error, Result};
use crate::shell::flow::invalid;
use crate::shell::{Depth, Flow, Interpreter, Setting};
use crate::stream::{Limit, Task};
use crate::syntax::{Parser, Text};
use crate::vfs::{Access, path};

const VERSION: &str = concat!("GNU bash, version 5.2.15(1)-release (grasp ", env!("CARGO_PKG_VERSION"), ")\n");
const USAGE: &str = "Usage: bash [OPTION]... [-c SCRIPT [NAME] | FILE] [ARG]...\n";

impl Interpreter {
    /// Runs a new shell with `words` as its command line.
    pub(super) fn run_shell(&self, words: &[Text]) -> Result<Status> {
        Limit::Calls.check(self.depth.calls + 1)?;
        let replaces = self.depth.replaceable && !self.traps.has_exit();
        let process = if replaces { self.process.clone() } else { self.process.child() };
        let caught = self.process.caught.load(Ordering::Relaxed);
        let (system, fs) = (self.system.clone(), self.fs.clone());
        let mut child = Interpreter::in_process(system, fs, self.exports(), process, self.variables.emptied());
        child.traps = self.traps.for_program(&child.process);
        child.depth = Depth { stack: self.depth.stack + 1, calls: self.depth.calls + 1, ..Depth::default() };
        (child.call, child.alarm, child.admin) = (self.call.clone(), self.alarm.clone(), self.admin);
        child.distrust();
        let status = child.live(|shell| shell.invoke(words));
        // A session's shell outlives its `exec`.
        self.process.caught.store(caught, Ordering::Relaxed);
        status
    }

    fn invoke(&mut self, words: &[Text]) -> Flow {
        self.name = words[0].clone();
        if path::file_name(&self.name) == b"sh" {
            self.options.set(Setting::EXPAND_ALIASES, true);
            self.options.set(Setting::XPG_ECHO, true);
        }
        match words.get(1).map(|word| &word[..]) {
            Some(b"--version") => return Ok(self.print(VERSION.as_bytes()).map(|()| 0)?),
            Some(b"--help") => return Ok(self.print(USAGE.as_bytes()).map(|()| 0)?),
            _ => {}
        }
        let operands = match self.take_options(&words[1..]) {
            Ok(operands) => operands,
            Err(error) => return Ok(self.refuse(&error, 2)),
        };
        if let Some(path) = self.var("BASH_ENV")
            && let Ok(script) = self.fs.read(&path)
        {
            self.source(&path, &script, &[])?;
        }
        match operands {
            [script, rest @ ..] if self.on(Setting::FROM_STRING) => {
                self.set_arguments(rest.first().unwrap_or(&words[0]), rest.iter().skip(1));
                self.run_input(&mut Parser::new(script, 1), true)
            }
            [] if self.on(Setting::FROM_STRING) => Ok(self.refuse(&invalid("-c", "option requires an argument"), 2)),
            [file, rest @ ..] if !self.on(Setting::FROM_STDIN) => match self.read_script(file) {
                Ok((_, script)) => {
                    self.set_arguments(file, rest);
                    self.set_script(file);
                    self.run_input(&mut Parser::new(&script, 1), true)
                }
                Err(error) if error.is_fatal() => Err(error.into()),
                Err(error) => Ok(self.refuse(&error, if error.code() == Code::NotFound { 127 } else { 126 })),
            },
            rest => {
                self.options.set(Setting::FROM_STDIN, true);
                self.set_arguments(&words[0], rest);
                self.run_input(&mut super::streaming(self.fs.fds.get_or_closed(0)), true)
            }
        }
    }

    fn refuse(&self, error: &Error, status: u8) -> u8 {
        Task::with(|task| task.turn.note_error(error));
        self.print_error(format!("{}: {error}\n", self.name).as_bytes());
        status
    }

    /// Applies the options at the start of `words`, and returns the rest.
    fn take_options<'a>(&mut self, mut words: &'a [Text]) -> Result<&'a [Text]> {
        while let Some(word) = words.first().filter(|word| matches!(word[..], [b'-', ..] | [b'+', _, ..])) {
            words = &words[1..];
            match &word[..] {
                b"-" | b"--" => break,
                b"--norc" | b"--noprofile" | b"--noediting" => {}
                b"--rcfile" | b"--init-file" => {
                    words.split_off_first().ok_or_else(|| invalid(word, "option requires an argument"))?;
                }
                b"--login" => self.options.set(Setting::LOGIN_SHELL, true),
                b"--posix" => self.options.set(Setting::POSIX, true),
                b"--verbose" => self.options.set(Setting::VERBOSE, true),
                [b'-', b'-', ..] => return Err(invalid(word, "invalid option")),
                _ => word[1..].iter().try_for_each(|&letter| self.take_option(word[0], letter, &mut words))?,
            }
        }
        Ok(words)
    }

    fn take_option(&mut self, sign: u8, letter: u8, words: &mut &[Text]) -> Result<()> {
        let setting = match letter {
            b'c' => Setting::FROM_STRING,
            b's' => Setting::FROM_STDIN,
            b'l' => Setting::LOGIN_SHELL,
            b'i' => {
                self.set_interactive();
                Setting::INTERACTIVE
            }
            b'o' | b'O' => {
                let name =
                    words.split_off_first().ok_or_else(|| invalid([sign, letter], "option requires an argument"))?;
                Setting::named(name, letter == b'o').ok_or_else(|| invalid(name, "invalid option name"))?
            }
            _ => Setting::lettered(letter).ok_or_else(|| invalid([sign, letter], "invalid option"))?,
        };
        self.options.set(setting, sign == b'-' || letter == b'c');
        Ok(())
    }

    /// Reads a script from the current folder, or failing that from `PATH`. Returns its path too.
    pub(in crate::shell) fn read_script(&self, name: &Text) -> Result<(Text, Vec<u8>)> {
        let search = self.search_path();
        let on_path = || self.find_programs(name, &search, Access::Read).next().map(|found| found.path(name));
        let path = self.fs.stat(name).is_err().then(on_path).flatten().unwrap_or_else(|| name.clone());
        let script = self.fs.read(&path)?;
        if script.iter().take(80).take_while(|&&byte| byte != b'\n').any(|&byte| byte == 0) {
            return Err(Error::unsupported("cannot execute binary file").about(name));
        }
        Ok((path, script))
    }
}
