//! SQL with its result as a stream. It is allowed as far as the actions that run SQL at the mount's root are.

use crate::error::{Code, Error, Result};
use crate::vfs::{Change, Follow, Fs, Place, path};

/// How rows are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A header, then values between tabs.
    Tabs,
    /// CSV with a header.
    Csv,
    /// The same for a spreadsheet: a text that would be taken for a formula has a `'` before it.
    Sheet,
    /// One object a line.
    Json,
}

/// SQL to run.
pub struct Statements<'a> {
    /// One or more statements.
    pub text: &'a str,
    /// How their rows are written.
    pub format: Format,
    /// Whether they may change the database.
    pub may_write: bool,
}

impl Statements<'_> {
    /// The action that runs SQL which changes nothing.
    pub const QUERY: &'static str = "query";
    /// The action that runs any SQL.
    pub const EXECUTE: &'static str = "execute";
}

pub(super) fn not_a_database() -> Error {
    Error::unsupported("not a database mount").hint("sql works on sqlite:, postgres:// and mysql:// mounts")
}

impl Fs {
    /// Runs SQL on the database that is mounted at `mount`, and passes its rows to `out`.
    pub fn sql(
        &self,
        mount: &[u8],
        text: &str,
        format: Format,
        out: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let place = self.at(mount, Follow::All, |place| place.stat_following().map(|_| place.clone()))?;
        // A bind gives only what it shows, so there the path must be the database's own root.
        let root = if place.origin()?.path == place.path { place.mount.path() } else { place.path.as_ref() };
        let action = |name: &str| path::join(&path::join(root, super::FOLDER), name.as_bytes());
        let origin: Place = match self.allowed_target(&action(Statements::QUERY)) {
            Ok(target) if target.origin.inner() == b"/" => target.origin,
            Err(error) if !matches!(error.code(), Code::NotFound | Code::NotADirectory) => {
                return Err(error.about(mount));
            }
            _ => return Err(not_a_database().about(mount)),
        };
        let leave = self.may_run(&action(Statements::EXECUTE));
        let statements = Statements { text, format, may_write: leave.is_ok() };
        let done = origin.mount.provider()?.actions().ok_or_else(not_a_database)?.sql(&statements, out);
        match (done, leave) {
            (Ok(()), Ok(())) if !text.trim_start().get(..6).is_some_and(|verb| verb.eq_ignore_ascii_case("select")) => {
                origin.announce(Change::Write);
                Ok(())
            }
            (Err(error), Err(refusal)) if error.code() == Code::ReadOnly => {
                let why = if refusal.code() == Code::ReadOnly {
                    "the mount is read-only; mount it with :rw"
                } else {
                    refusal.message()
                };
                Err(error.hint(why).at(&place.path))
            }
            (done, _) => done,
        }
    }
}
