//! The audit log, and the turn that each of its lines describes.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;

use bstr::ByteSlice;
use jiff::Timestamp;

use super::Namespace;
use crate::command::Status;
use crate::error::{Error, Result};
use crate::providers::host::private;
use crate::stream::{Cancel, Task, Turn};

pub struct Audit(File);

impl Audit {
    pub fn open(file: &Path) -> Result<Audit> {
        // A script must not be able to rewrite its own record.
        private::hide(file);
        let opened = OpenOptions::new().append(true).create(true).mode(0o600).open(file);
        opened.map(Audit).map_err(|error| Error::from(error).about(file.display().to_string()))
    }
}

impl Namespace {
    /// The task of a new turn by `actor`.
    pub(crate) fn begin_turn(&self, actor: Arc<str>, cancel: Cancel) -> Task {
        Task { cancel, limits: self.0.limits.clone(), turn: Arc::new(Turn::new(actor, self.0.audit.is_some())) }
    }

    /// Writes a turn's line in the audit log, if there is one.
    pub(crate) fn end_turn(&self, turn: &Turn, command: &[u8], status: Status) -> Result<()> {
        let Some(Audit(file)) = &self.0.audit else { return Ok(()) };
        let line = serde_json::json!({
            "time": Timestamp::now().to_string(),
            "actor": turn.actor(),
            "command": super::spec::redact_text(&command.to_str_lossy()),
            "exit_code": status,
            "written": turn.take_written().iter().map(ToString::to_string).collect::<Vec<_>>(),
        });
        // One write, so that lines from several sessions and processes never mix.
        (&*file)
            .write_all(format!("{line}\n").as_bytes())
            .map_err(|error| Error::from(error).about("cannot write the audit log"))
    }
}
