//! What a source makes of its own files: a query's answer, or all its rows in one file. It knows nothing of the
//! overlay, so it is refused wherever it would leave a change out.

use super::Overlay;
use crate::error::{Code, Error, Result};
use crate::vfs::{Action, Actions, Arguments, Outcome, Severity, Statements};

impl Overlay {
    pub(super) fn require_unchanged(&self, folder: &[u8]) -> Result<()> {
        if self.pending_within(folder)?.is_empty() {
            return Ok(());
        }
        let error = Error::unsupported("this would leave out the changes that the overlay holds");
        Err(error.hint("read the files themselves, or apply or discard the changes"))
    }

    fn lower_actions(&self) -> Result<&dyn Actions> {
        Ok(self.lower.actions().ok_or(Code::Unsupported)?)
    }
}

/// Only those that change nothing are run on a `cow` mount.
impl Actions for Overlay {
    fn of(&self, path: &[u8]) -> Result<Vec<Action>> {
        self.lower_actions()?.of(path)
    }

    fn tool(&self, path: &[u8]) -> Result<Option<Action>> {
        self.lower_actions()?.tool(path)
    }

    fn run(&self, path: &[u8], action: &Action, arguments: &Arguments) -> Result<Outcome> {
        if action.severity == Severity::Ambient {
            self.require_unchanged(path)?;
        }
        self.lower_actions()?.run(path, action, arguments)
    }

    fn sql(&self, statements: &Statements, out: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.require_unchanged(b"/").and_then(|()| self.lower_actions()?.sql(statements, out))
    }
}
