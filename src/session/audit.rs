//! The audit log, and the turn that each of its lines describes.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;

use bstr::ByteSlice;
use jiff::Timestamp;
use serde_json::json;

use super::Namespace;
use crate::command::Status;
use crate::error::{Error, Result};
use crate::providers::host::private;
use crate::stream::{Cancel, Task, Turn};

#[derive(Clone)]
pub struct Audit(Arc<File>);

impl Audit {
    pub fn open(file: &Path) -> Result<Audit> {
        // A script must not be able to rewrite its own record.
        private::hide(file);
        let opened = OpenOptions::new().append(true).create(true).mode(0o600).open(file);
        opened.map(|file| Audit(file.into())).map_err(|error| Error::from(error).about(file.display().to_string()))
    }

    fn record(&self, actor: &str, command: &str, status: Option<Status>, written: Vec<String>) -> Result<()> {
        let time = Timestamp::now().to_string();
        let line = json!({"time": time, "actor": actor, "command": command, "exit_code": status, "written": written});
        // One write, so that lines from several sessions and processes never mix.
        let written = (&*self.0).write_all(format!("{line}\n").as_bytes());
        written.map_err(|error| Error::from(error).about("cannot write the audit log"))
    }
}

impl Namespace {
    /// The task of a new turn by `actor`.
    pub(crate) fn begin_turn(&self, actor: Arc<str>, cancel: Cancel) -> Task {
        Task { cancel, limits: self.0.limits.clone(), turn: Arc::new(Turn::new(actor, self.0.audit.is_some())) }
    }

    /// Writes a turn's line in the audit log, if there is one.
    pub(crate) fn end_turn(&self, turn: &Turn, command: &[u8], status: Status) -> Result<()> {
        let Some(audit) = &self.0.audit else { return Ok(()) };
        let command = super::spec::redact_text(&command.to_str_lossy()).into_owned();
        let (log, actor, cause) = (audit.clone(), turn.actor().to_owned(), command.clone());
        // Nobody is left to tell of a failure, which the next call will meet too.
        let written = turn.take_written(move |path| _ = log.record(&actor, &cause, None, vec![path.to_string()]));
        audit.record(turn.actor(), &command, Some(status), written.iter().map(ToString::to_string).collect())
    }
}
