//! The interpreter: variables, expansion, execution, jobs, traps and builtins.
//!
//! An [`Interpreter`] is all that a bash process would hold. Its large parts are shared until written, so a
//! subshell is a clone, and costs the same however much the shell holds.

mod arithmetic;
mod builtins;
mod execute;
mod expand;
mod flow;
mod hashed;
mod jobs;
mod options;
mod process;
mod traps;
mod variables;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use bstr::BString;
use smallvec::SmallVec;

pub use builtins::{builtin_names, builtins};

use self::flow::{Flow, Stop};
use self::options::{Options, Setting};
use crate::command::{Alarm, Status, System};
use crate::error::{Error, Result};
use crate::stream::{Cancel, Descriptors, Fd, Task};
use crate::syntax::{Aliases, Command, Name, NameMap, Parser, Text};
use crate::vfs::Fs;

/// Which commands may do admin acts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admin {
    /// None.
    Never,
    /// Those written in the text given to [`Interpreter::run`], but none that a function, script, alias, trap,
    /// substitution or `eval` runs.
    Typed,
    /// All.
    Always,
}

/// How some input ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// The status of its last command.
    pub status: Status,
    /// Whether bash would have exited. This shell can be used again all the same.
    pub exited: bool,
    /// Whether a time-out, a cancel, a signal or a limit ended it.
    pub stopped: bool,
}

/// A shell.
#[derive(Clone)]
pub struct Interpreter {
    system: Arc<dyn System>,
    fs: Fs,
    variables: variables::Table,
    functions: Arc<NameMap<Function>>,
    aliases: Arc<Aliases>,
    options: Options,
    traps: traps::Traps,
    jobs: jobs::Jobs,
    process: Arc<process::Process>,
    /// The process that `$$` names.
    shell_id: u32,
    /// Stops all that the current call has started.
    call: Cancel,
    /// Set under `timeout`.
    alarm: Option<Arc<Alarm>>,
    admin: Admin,
    /// `$0`.
    name: Text,
    arguments: Arguments,
    status: Status,
    pipe_status: SmallVec<Status, 8>,
    /// The status of the latest `$(…)` in the command being expanded.
    substitution_status: Option<Status>,
    last_argument: Text,
    /// The name that the running program was called by, which it finds in its environment as `_`.
    program: Text,
    /// What `BASH_COMMAND` shows; kept only while a trap could ask.
    current: Option<Arc<Command>>,
    /// The builtin that is running, for its messages.
    builtin: &'static str,
    /// The `name=(…)` arguments of the builtin that is about to run, each with its `name=`.
    array_arguments: Vec<(Text, Vec<variables::Item>)>,
    /// The file that the running code came from, and the line in it.
    file: Option<Text>,
    line: u32,
    frames: Vec<Frame>,
    depth: Depth,
    memory: Arc<Memory>,
    random: u32,
    /// A moment, and the value of `SECONDS` at that moment.
    clock: (Instant, i64),
}

#[derive(Clone)]
struct Function {
    body: Arc<Command>,
    file: Option<Text>,
    flags: variables::Flags,
}

/// A function or a sourced file that is running.
#[derive(Clone)]
struct Frame {
    name: Text,
    /// Where it was called from.
    file: Option<Text>,
    line: u32,
    /// The scope of its local variables; `None` for a sourced file.
    scope: Option<u32>,
    /// What `BASH_ARGV` shows of it.
    arguments: Option<Arguments>,
    /// What `local -` put by.
    saved_options: Option<Options>,
}

/// How far in the running command is, by several measures.
#[derive(Clone, Copy, Default)]
struct Depth {
    /// Recursion of any kind, which uses stack.
    stack: usize,
    /// Functions, sourced files, `eval`, traps and child shells.
    calls: usize,
    loops: u32,
    /// Tests in which a failure does not trigger `set -e`.
    conditions: u32,
    subshells: u32,
    /// How many of those `BASH_SUBSHELL` leaves out.
    unseen_subshells: u32,
    /// How many times `set -x` repeats its first character.
    trace: usize,
    /// Variables whose values are being read as arithmetic.
    expressions: usize,
    /// Standard input is a pipe or a redirection, which a background job keeps in place of `/dev/null`.
    input_redirected: bool,
    /// The address of the command after which this subshell has nothing to do.
    last_command: usize,
    /// A script that the running command starts takes over this process, with its id and its signals.
    replaceable: bool,
    /// How many complete commands have been read, for `\#` in a prompt.
    commands: u32,
}

/// What builtins remember between uses.
#[derive(Clone, Default)]
struct Memory {
    /// The path by which `cd` reached the current folder through a link, and the real one.
    logical_folder: Option<(Text, Text)>,
    /// The folder stack, from its top, without the current folder.
    folders: Vec<Text>,
    history: Vec<Text>,
    /// How many lines of the history a file has already.
    history_saved: usize,
    hashed: hashed::Hashed,
    /// For each command, the options that `complete` was given, with their values.
    completions: BTreeMap<Text, Vec<(u8, Text)>>,
    disabled: Vec<&'static str>,
    /// The soft and hard limits that `ulimit` has set, by its letters.
    resources: BTreeMap<u8, [u64; 2]>,
    /// The computed variables that are exported.
    exported: Vec<Name>,
    /// `OPTIND` as `getopts` left it, and how far into that word it has read.
    option_position: (usize, usize),
}

/// The positional parameters.
#[derive(Clone, Default)]
struct Arguments {
    all: Arc<Vec<Text>>,
    shifted: usize,
}

impl Arguments {
    fn new(all: Vec<Text>) -> Arguments {
        Arguments { all: Arc::new(all), shifted: 0 }
    }

    fn get(&self) -> &[Text] {
        &self.all[self.shifted..]
    }
}

impl Interpreter {
    /// A shell in the current folder of `fs`, with `environment` exported.
    pub fn new(system: Arc<dyn System>, fs: Fs, environment: Vec<(BString, BString)>) -> Interpreter {
        Interpreter::in_process(system, fs, environment, process::Process::first(), Default::default())
    }

    fn in_process(
        system: Arc<dyn System>,
        fs: Fs,
        environment: Vec<(BString, BString)>,
        process: Arc<process::Process>,
        variables: variables::Table,
    ) -> Interpreter {
        let mut shell = Interpreter {
            system,
            fs,
            variables,
            functions: Default::default(),
            aliases: Default::default(),
            options: Default::default(),
            traps: Default::default(),
            jobs: Default::default(),
            shell_id: process.id,
            process,
            call: Task::with(|task| task.cancel.clone()),
            alarm: None,
            admin: Admin::Never,
            name: "grasp".into(),
            arguments: Default::default(),
            status: 0,
            pipe_status: SmallVec::new(),
            substitution_status: None,
            last_argument: Text::default(),
            program: Text::default(),
            current: None,
            builtin: "",
            array_arguments: Vec::new(),
            file: None,
            line: 0,
            frames: Vec::new(),
            depth: Depth::default(),
            memory: Default::default(),
            random: fastrand::u32(1..1 << 31),
            clock: (Instant::now(), 0),
        };
        shell.import(environment);
        shell
    }

    /// The files, folder and descriptors.
    pub fn fs(&self) -> &Fs {
        &self.fs
    }

    /// The same, to change.
    pub fn fs_mut(&mut self) -> &mut Fs {
        &mut self.fs
    }

    /// Sets `$0` and the positional parameters.
    pub fn set_arguments(&mut self, name: impl AsRef<[u8]>, arguments: impl IntoIterator<Item = impl AsRef<[u8]>>) {
        self.name = name.as_ref().into();
        if self.last_argument.is_empty() {
            self.last_argument = self.name.clone();
        }
        self.arguments = Arguments::new(arguments.into_iter().map(|argument| argument.as_ref().into()).collect());
    }

    /// Says that the input is this script file, for `BASH_SOURCE` and messages.
    pub fn set_script(&mut self, path: &[u8]) {
        self.file = Some(path.into());
    }

    /// Moves a new shell to the absolute path `folder`.
    #[cfg(feature = "serve")]
    pub fn start_in(&mut self, folder: &[u8]) -> Result<()> {
        self.fs.set_cwd(folder)?;
        // Only a read-only variable can't be set, and a new shell has none.
        let _ = self.set(&variables::PWD, folder);
        Ok(())
    }

    /// Sets an option of `set -o` or `shopt`.
    pub fn set_option(&mut self, name: &str, on: bool) -> Result<()> {
        let setting = Setting::named(name.as_bytes(), true).or(Setting::named(name.as_bytes(), false));
        self.options.set(setting.ok_or_else(|| Error::usage("invalid option name").about(name))?, on);
        Ok(())
    }

    /// Behaves as at a prompt: aliases work, messages have no line number, and an error never exits.
    pub fn set_interactive(&mut self) {
        self.options.set(Setting::INTERACTIVE, true);
        self.options.set(Setting::EXPAND_ALIASES, true);
    }

    /// Sets which commands may do admin acts.
    pub fn set_admin(&mut self, admin: Admin) {
        self.admin = admin;
    }

    /// Adds a line to what `history` shows.
    pub fn add_history(&mut self, line: &[u8]) {
        self.memory_mut().history.push(line.into());
    }

    /// Runs a script. A time-out, a cancel or a limit ends it, and is reported on its stderr.
    pub fn run(&mut self, script: &[u8]) -> Outcome {
        self.options.set(Setting::FROM_STRING, self.file.is_none() && !self.on(Setting::INTERACTIVE));
        // A script's own `set -n` could never be taken back by a later one.
        let only_reads = self.on(Setting::NOEXEC);
        let outcome = self.run_call(Parser::new(script, 1));
        self.options.set(Setting::NOEXEC, only_reads);
        outcome
    }

    /// As [`Interpreter::run`], but reads each command only when the one before has ended.
    pub fn run_fd(&mut self, script: Fd) -> Outcome {
        self.options.set(Setting::FROM_STDIN, self.file.is_none());
        self.run_call(execute::streaming(script))
    }

    fn run_call(&mut self, mut parser: Parser) -> Outcome {
        self.begin_call();
        self.make_room_for_jobs();
        let spawned = self.process.family.spawned.load(Ordering::Relaxed);
        let result = self.run_input(&mut parser, true);
        if self.jobs_overran(spawned) {
            self.status = 1;
            return Outcome { status: 1, exited: !self.on(Setting::INTERACTIVE), stopped: true };
        }
        let exited = matches!(&result, Err(stop) if !matches!(stop, Stop::Error(_)) || !self.on(Setting::INTERACTIVE));
        let stopped = matches!(&result, Err(Stop::Error(error)) if error.is_fatal());
        self.status = self.settle(result).unwrap_or_else(|error| self.report_fatal(&error));
        if exited
            && !stopped
            && let Err(Stop::Exit(status)) = self.run_exit_trap()
        {
            self.status = status;
        }
        Outcome { status: self.status, exited, stopped }
    }

    fn begin_call(&mut self) {
        self.call = Task::with(|task| task.cancel.clone());
        self.process.run_under(self.call.clone());
        self.process.family.overrun.store(false, Ordering::Relaxed);
        self.jobs.before_call = self.jobs.latest;
    }

    /// Runs the EXIT trap of a shell that ends with `status`, waits for its jobs, and returns the status to exit with.
    pub fn finish(&mut self, status: Status) -> Status {
        self.begin_call();
        let status = self.leave(Ok(status)).unwrap_or_else(|error| self.report_fatal(&error));
        // Jobs are threads, so they would die with the program. They may be waiting for this shell's pipes to close.
        self.fs.fds = Descriptors::default();
        self.wait_for_jobs();
        status
    }

    /// The value of a variable, or the first element of an array.
    pub fn var(&self, name: impl AsRef<[u8]>) -> Option<Text> {
        self.plain(&Name::new(name.as_ref()))
    }

    /// `$?`.
    pub fn status(&self) -> Status {
        self.status
    }

    /// The names of the functions and aliases, in no order.
    pub fn defined_commands(&self) -> impl Iterator<Item = &[u8]> {
        self.functions.keys().map(|name| &**name).chain(self.aliases.keys().map(|name| &**name))
    }

    #[inline]
    fn on(&self, setting: Setting) -> bool {
        self.options.has(setting)
    }

    fn memory_mut(&mut self) -> &mut Memory {
        Arc::make_mut(&mut self.memory)
    }
}
