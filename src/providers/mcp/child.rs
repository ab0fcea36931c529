//! A server that is a program on the host.

use std::collections::BTreeMap;
use std::io::Read;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use tokio::process::{ChildStdin, ChildStdout};

use crate::error::{Error, Result};
use crate::providers::net::{api, runtime};
use crate::providers::{Source, host_path};
use crate::stream::check;

/// How long a server has to end by itself, and then to obey SIGTERM.
const GRACE: Duration = Duration::from_millis(250);
/// How much of the end of its stderr is kept, to say why it failed.
const LAST_WORDS: usize = 4096;

static RUNNING: Mutex<Vec<Weak<Child>>> = Mutex::new(Vec::new());

/// Ends the MCP servers that are still running, for a process that exits without dropping its mounts.
pub fn stop_servers() {
    let running = std::mem::take(&mut *RUNNING.lock());
    running.iter().filter_map(Weak::upgrade).for_each(|child| child.stop());
}

/// How to start a server.
pub struct Program {
    name: String,
    arguments: Vec<String>,
    environment: BTreeMap<String, String>,
    folder: PathBuf,
}

impl Program {
    /// Reads `[NAME=VALUE]… COMMAND ARG…`, in which quotes work as in a shell and only a leading `~` is expanded.
    pub fn new(source: &mut Source) -> Result<Program> {
        let mut environment: BTreeMap<String, String> = source.options.take("env")?.unwrap_or_default();
        let words = shlex::split(source.rest).ok_or_else(|| Error::invalid("a quote in the command is not closed"))?;
        let at_home = |word: String| match word.starts_with("~/") {
            true => host_path(&word, source.base).map(|path| path.to_string_lossy().into_owned()),
            false => Ok(word),
        };
        let mut words = words.into_iter().map(at_home).collect::<Result<Vec<_>>>()?.into_iter();
        while let Some(word) = words.next() {
            match word.split_once('=').filter(|(name, _)| !name.contains('/')) {
                Some((name, value)) => drop(environment.insert(name.to_owned(), value.to_owned())),
                None => {
                    let folder = std::path::absolute(source.base)?;
                    return Ok(Program { name: word, arguments: words.collect(), environment, folder });
                }
            }
        }
        Err(Error::invalid("no command or URL follows mcp:"))
    }

    /// `text` without any argument or variable that is not a path, since there is no telling which are credentials.
    pub fn scrub(&self, text: &str) -> String {
        let secrets = self.arguments.iter().chain(self.environment.values());
        let secrets = secrets.filter(|word| !self.folder.join(word).exists());
        api::scrub(text, secrets.map(String::as_str), &['=', ':', '@', ' '])
    }

    /// The program is looked for in the mount's `PATH`, or else in the host's.
    fn find(&self) -> Result<PathBuf> {
        if self.name.contains('/') {
            return Ok(self.folder.join(&self.name));
        }
        let search = self.environment.get("PATH").map(Into::into).or_else(|| std::env::var_os("PATH"));
        let found = std::env::split_paths(&search.unwrap_or_default())
            .map(|folder| self.folder.join(folder).join(&self.name))
            .find(|file| file.is_file() && rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_ok());
        found.ok_or_else(|| Error::unavailable(format!("cannot start the server: {} is not in PATH", self.name)))
    }

    /// Starts it in a process group of its own, which Ctrl-C does not reach and which can be ended whole.
    pub fn start(&self) -> Result<(Arc<Child>, (ChildStdout, ChildStdin))> {
        let _context = runtime()?.enter();
        let (mut errors, stderr) = std::io::pipe()?;
        let mut command = Command::new(self.find()?);
        command.args(&self.arguments).env_clear().envs(&self.environment).current_dir(&self.folder).process_group(0);
        let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr).spawn();
        let mut process = spawned.map_err(|error| Error::unavailable(format!("cannot start the server: {error}")))?;
        let pipes = process.stdout.take().zip(process.stdin.take());
        let child = Arc::new(Child { process: Mutex::new(Some(process)), last_words: Arc::default() });
        let mut running = RUNNING.lock();
        running.retain(|other| other.strong_count() > 0);
        running.push(Arc::downgrade(&child));

        let last_words = child.last_words.clone();
        std::thread::Builder::new().spawn(move || {
            let mut buffer = [0; LAST_WORDS];
            while let Ok(count @ 1..) = errors.read(&mut buffer) {
                let mut kept = last_words.lock();
                kept.extend_from_slice(&buffer[..count]);
                // Whole lines go, since part of a secret would not be recognised as one.
                let excess = kept.len().saturating_sub(LAST_WORDS);
                if excess > 0 {
                    let cut = memchr::memchr(b'\n', &kept[excess..]).map_or(kept.len(), |end| excess + end);
                    kept.drain(..cut);
                }
            }
        })?;
        let (stdout, stdin) = pipes.ok_or(crate::Code::Internal)?;
        Ok((child, (ChildStdout::from_std(stdout)?, ChildStdin::from_std(stdin)?)))
    }
}

/// A running server, which is ended when this is dropped.
pub struct Child {
    /// It is reaped only after the last signal, so that its id can't have passed to another process.
    process: Mutex<Option<std::process::Child>>,
    last_words: Arc<Mutex<Vec<u8>>>,
}

impl Child {
    /// Whether it has ended, or does so within `time`.
    pub fn ends_within(&self, time: Duration) -> bool {
        self.process.lock().as_ref().is_none_or(|process| ends_within(Pid::from_child(process), time))
    }

    /// The last lines on its stderr, if it has ended.
    pub fn last_words(&self) -> Option<String> {
        let text = self.ends_within(GRACE).then(|| String::from_utf8_lossy(&self.last_words.lock()).into_owned())?;
        let lines: Vec<&str> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        let error = lines.iter().rfind(|line| line.to_lowercase().contains("error"));
        error.or(lines.last()).map(|line| (*line).to_owned())
    }

    fn stop(&self) {
        let Some(mut process) = self.process.lock().take() else { return };
        let group = Pid::from_child(&process);
        for signal in [Signal::TERM, Signal::KILL] {
            ends_within(group, if check().is_ok() { GRACE } else { GRACE / 10 });
            kill_process_group(group, signal).ok();
        }
        process.wait().ok();
    }
}

fn ends_within(process: Pid, time: Duration) -> bool {
    let (start, options) = (Instant::now(), WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT);
    while matches!(waitid(WaitId::Pid(process), options), Ok(None)) {
        if start.elapsed() >= time {
            return false;
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    true
}

impl Drop for Child {
    fn drop(&mut self) {
        self.stop();
    }
}
