//! What a command is: one table that gives its parser, help, manual and completions, and the context it runs in.

mod args;
mod context;
mod help;
mod option;
mod registry;
pub(crate) mod signal;
mod system;
mod terminal;

use std::sync::Arc;

use bstr::BString;

pub use args::{Args, Given, parse_number};
pub use context::Context;
pub(crate) use option::options;
pub use option::{Opt, Takes};
pub use registry::{Registry, nearest};
pub use system::{Alarm, Launch, Process, Shell, System};

use crate::error::{Code, Result};
use crate::stream::{Task, contain_panic};

/// An exit status.
pub type Status = u8;

type Function = dyn Fn(&mut Context, &Args) -> Result<Status> + Send + Sync;

#[derive(Clone)]
enum Run {
    Builtin(fn(&mut Context, &Args) -> Result<Status>),
    Custom(Arc<Function>),
}

/// How a command's words are split into options and operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parsing {
    /// Options may come anywhere before `--`, as in GNU tools.
    Anywhere,
    /// The first operand ends the options, as in `xargs`, `env` and `awk`.
    OptionsFirst,
    /// As `OptionsFirst`, and a negative number is an operand, as in `seq`.
    Numbers,
    /// As `Anywhere`, and dashes before anything but a letter start an operand, as in `jq -.a`.
    Filter,
    /// Every word is an operand, as in `find` and `expr`. The table serves help and completion, and the command
    /// may pass words of its own to [`Args::parse`]. Only a first word of `--help` or `--version` is looked at.
    Raw,
}

/// A command.
#[derive(Clone)]
pub struct Command {
    /// What it is called.
    pub name: &'static str,
    /// What it does, in a few words.
    pub summary: &'static str,
    /// What follows the name in its usage line.
    pub operands: &'static str,
    /// More for the manual: paragraphs, and examples indented by four spaces.
    pub details: &'static str,
    /// Its options.
    pub options: &'static [Opt],
    /// How its words are parsed.
    pub parsing: Parsing,
    /// Its status after an error.
    pub failure: Status,
    run: Run,
}

impl Command {
    /// A command with no options that takes `[FILE]...` and fails with status 1.
    pub const fn new(
        name: &'static str,
        summary: &'static str,
        run: fn(&mut Context, &Args) -> Result<Status>,
    ) -> Command {
        Command::with_run(name, summary, Run::Builtin(run))
    }

    /// The same for a closure.
    pub fn from_fn(
        name: &'static str,
        summary: &'static str,
        run: impl Fn(&mut Context, &Args) -> Result<Status> + Send + Sync + 'static,
    ) -> Command {
        Command::with_run(name, summary, Run::Custom(Arc::new(run)))
    }

    const fn with_run(name: &'static str, summary: &'static str, run: Run) -> Command {
        Command {
            name,
            summary,
            operands: "[FILE]...",
            details: "",
            options: &[],
            parsing: Parsing::Anywhere,
            failure: 1,
            run,
        }
    }

    /// Sets its options.
    pub const fn options(mut self, options: &'static [Opt]) -> Command {
        self.options = options;
        self
    }

    /// Sets what follows the name in its usage line.
    pub const fn operands(mut self, operands: &'static str) -> Command {
        self.operands = operands;
        self
    }

    /// Sets the longer text for its manual.
    pub const fn details(mut self, details: &'static str) -> Command {
        self.details = details;
        self
    }

    /// Sets how its words are parsed.
    pub const fn parsing(mut self, parsing: Parsing) -> Command {
        self.parsing = parsing;
        self
    }

    /// Sets its status after an error.
    pub const fn failure(mut self, status: Status) -> Command {
        self.failure = status;
        self
    }

    /// Runs it on `words`, which leave out its name. Errors are reported and become its status; only one that
    /// [is fatal](crate::Error::is_fatal) is returned, unreported.
    pub fn invoke(&self, fs: &crate::vfs::Fs, shell: &dyn Shell, words: &[BString]) -> Result<Status> {
        let mut cx = Context::new(self, fs, shell);
        let outcome = contain_panic(|| self.parse_and_run(&mut cx, words));
        // What was written before a failure still counts.
        let finished = cx.out.finish().map_err(|error| error.about("write error"));
        Task::with(|task| task.turn.take_notices()).iter().try_for_each(|notice| cx.warn(notice))?;
        match outcome.and_then(|status| finished.map(|()| status)) {
            Ok(status) => Ok(status),
            Err(error) => {
                let is_usage = error.code() == Code::Usage;
                cx.report(error)?;
                if is_usage {
                    cx.write_stderr(format!("Try '{} --help' for more information.\n", self.name).as_bytes())?;
                }
                Ok(self.failure)
            }
        }
    }

    fn parse_and_run(&self, cx: &mut Context, words: &[BString]) -> Result<Status> {
        let args = Args::parse(self.options, self.parsing, words)?;
        if args.has(&option::HELP) {
            cx.out.write(self.help().as_bytes())?;
        } else if args.has(&option::VERSION) {
            // Scripts look for "GNU" here to choose between GNU's options and BSD's.
            writeln!(cx.out, "{} (grasp, in the manner of GNU) {}", self.name, env!("CARGO_PKG_VERSION"))?;
        } else {
            return match &self.run {
                Run::Builtin(run) => run(cx, &args),
                Run::Custom(run) => run(cx, &args),
            };
        }
        Ok(0)
    }
}
