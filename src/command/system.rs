//! What a command can ask of the shell that runs it, and of the session around that shell.

use std::sync::Arc;

use bstr::BString;

use super::{Registry, Status};
use crate::error::Result;
use crate::vfs::{Fs, Mount};

/// The shell that runs a command, as a child process would know it.
pub trait Shell: Sync {
    /// The value of an exported variable.
    fn env(&self, name: &[u8]) -> Option<BString>;

    /// All exported variables.
    fn environment(&self) -> Vec<(BString, BString)>;

    /// Makes ready to run another program, as `execvp` would find it: functions and aliases do not count.
    fn prepare(&self, launch: Launch) -> Result<Process>;

    /// Whether this command may do admin acts.
    fn is_admin(&self) -> bool;

    /// The session.
    fn system(&self) -> &Arc<dyn System>;
}

/// A program to run.
pub struct Launch {
    /// Its name and arguments, which are not expanded again.
    pub words: Vec<BString>,
    /// Its folder and descriptors.
    pub fs: Fs,
    /// Its whole environment, if not the caller's.
    pub environment: Option<Vec<(BString, BString)>>,
    /// What it means to the program when the caller's time limit passes.
    pub alarm: Option<Arc<Alarm>>,
}

/// The signal that a time limit stands for, which a script may trap.
pub struct Alarm {
    /// Its number.
    pub signal: u8,
    /// The switch that the script's traps then run under.
    pub grace: crate::stream::Cancel,
}

/// A program that is ready to run: call it, or hand it to [`spawn`](crate::stream::spawn).
///
/// One that can't be found or run says so on its stderr and gives 127 or 126. A broken pipe gives 141.
/// The only errors are the other [fatal](crate::Error::is_fatal) ones.
pub type Process = Box<dyn FnOnce() -> Result<Status> + Send>;

/// What a session supplies to its shell and commands.
pub trait System: Send + Sync {
    /// The commands that are not the shell's own builtins.
    fn commands(&self) -> &Registry;

    /// The user who owns every file, with id 1000.
    fn user(&self) -> &str;

    /// An empty host file with no name, for data that outgrows memory.
    fn scratch_file(&self) -> Result<std::fs::File>;

    /// Prepares a mount as `mount SOURCE PATH -o OPTIONS` asks. The caller checks that it may.
    fn new_mount(&self, source: &str, path: &str, options: &[&str]) -> Result<Mount>;

    /// Adds the same mount to the configuration file, and returns that file's name.
    fn save_mount(&self, source: &str, path: &str, options: &[&str]) -> Result<String>;

    /// Whether [`System::before_command`] wants to be called.
    fn has_hook(&self) -> bool {
        false
    }

    /// Called with the expanded words of each simple command. An error is reported in place of running the command,
    /// with status 126.
    fn before_command(&self, _words: &[BString]) -> Result<()> {
        Ok(())
    }
}
