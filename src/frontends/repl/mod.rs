//! The REPL: a line editor where the terminal allows one, and a plain prompt where it does not.

mod editor;
mod highlight;
mod history;
pub mod pager;
mod prompt;
mod terminal;

use std::io::Write;
use std::sync::Arc;

use signal_hook::consts::{SIGINT, SIGQUIT};

use self::editor::Editor;
use self::history::History;
use self::prompt::Prompter;
use self::terminal::Plain;
use super::cli::Cli;
use super::complete::Knowledge;
use super::setup;
use crate::command::Status;
use crate::error::Result;
use crate::providers::host::stdio;
use crate::session::{Namespace, locations, redact_text};
use crate::shell::{Admin, Interpreter, Outcome};
use crate::stream::Cancel;

const WELCOME: &str =
    "Tab completes. Try `ls`, `explain`, `help`, or `mount ~/some/folder /name -o cow`. Ctrl-D leaves.";

/// What the user did at a prompt.
enum Typed {
    Line(String),
    Interrupt,
    End,
}

struct Repl<'a> {
    namespace: &'a Namespace,
    shell: Interpreter,
    actor: Arc<str>,
}

pub fn run(cli: &Cli, namespace: &Namespace) -> Result<Status> {
    let mut repl = Repl { namespace, shell: namespace.interpreter(stdio::descriptors()), actor: setup::actor(cli) };
    repl.shell.set_interactive();
    // Once a signal has had a handler, it does nothing while it has none.
    signal_hook::low_level::unregister(signal_hook::flag::register(SIGQUIT, Arc::default())?);
    let history = History::open();
    if history.is_first_run {
        repl.welcome()?;
    }
    history.lines().iter().for_each(|line| repl.shell.add_history(line.as_bytes()));
    repl.interruptible(|repl| setup::configure(cli, &mut repl.shell))??;
    if !cli.admin && !cli.no_admin {
        repl.shell.set_admin(Admin::Typed);
    }
    repl.read_rc(cli)?;

    let (mut plain, mut prompter) = (Plain::default(), Prompter::default());
    let mut input = if plain.probe()? { Ok(Editor::new(history)) } else { Err(history) };
    loop {
        let prompt = repl.interruptible(|repl| prompter.prompt(&mut repl.shell, input.is_ok()))?;
        let typed = match &mut input {
            Ok(editor) => editor.read(&prompt, Knowledge::of(&repl.shell, namespace.commands()), &mut plain)?,
            Err(history) => repl.interruptible(|_| plain.read(&prompt, history))??,
        };
        match typed {
            Typed::Line(line) if line.trim().is_empty() => {}
            Typed::Line(line) if repl.run_line(&line)?.exited => break,
            Typed::Line(_) | Typed::Interrupt => {}
            Typed::End => break,
        }
    }
    repl.shell.stop_jobs();
    repl.interruptible(|repl| repl.shell.finish(repl.shell.status()))
}

impl Repl<'_> {
    /// Runs `work` as a turn that Ctrl-C stops. Jobs from earlier turns are not touched.
    fn interruptible<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Result<T> {
        let cancel = Cancel::default();
        let handler = signal_hook::flag::register_usize(SIGINT, cancel.signal_cell(), SIGINT as usize)?;
        let done = self.namespace.begin_turn(self.actor.clone(), cancel).run(|| work(self));
        signal_hook::low_level::unregister(handler);
        Ok(done)
    }

    fn run_line(&mut self, line: &str) -> Result<Outcome> {
        self.shell.add_history(redact_text(line).as_bytes());
        // The window may have been resized.
        let fresh = stdio::descriptors();
        for number in [1, 2] {
            if self.shell.fs().fds.get(number).is_some_and(|fd| fd.is_terminal())
                && fresh.get_or_closed(number).is_terminal()
            {
                self.shell.fs_mut().fds.set(number, fresh.get(number).cloned());
            }
        }
        self.interruptible(|repl| {
            let outcome = repl.shell.run(line.as_bytes());
            crate::stream::Task::with(|task| repl.namespace.end_turn(&task.turn, line.as_bytes(), outcome.status))
                .map(|()| outcome)
        })?
    }

    /// The file is the user's own and no script can reach it, so it may mount as they may.
    fn read_rc(&mut self, cli: &Cli) -> Result<()> {
        let file =
            locations::config_folder().map(|folder| folder.join("rc")).filter(|file| !cli.no_config && file.exists());
        let Some(file) = file else { return Ok(()) };
        match crate::session::config::read(&file) {
            Ok((text, _)) => self.interruptible(|repl| repl.shell.run(text.replace("\r\n", "\n").as_bytes())).map(drop),
            Err(error) => Ok(writeln!(std::io::stderr(), "grasp: {error}")?),
        }
    }

    fn welcome(&self) -> Result<()> {
        let mut text = format!("grasp {}: bash on these mounts, and on nothing else.\n", env!("CARGO_PKG_VERSION"));
        for mount in self.shell.fs().tree().mounts().iter().filter(|mount| !mount.system) {
            let about = if mount.description.is_empty() { mount.label() } else { &mount.description };
            text += &format!("  {:10} {:4} {about}\n", mount.path().to_string(), mount.mode);
        }
        Ok(writeln!(std::io::stderr(), "{text}{WELCOME}")?)
    }
}
