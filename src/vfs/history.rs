//! What a mount that remembers can do: show earlier versions, bring them back, and take back a turn.

use bstr::BString;
use jiff::Timestamp;

use crate::error::Result;
use crate::stream::Content;

/// A provider that keeps what is overwritten, moved or removed.
pub trait History {
    /// What the file at `path` has held, oldest first, whether or not it still exists.
    fn versions(&self, path: &[u8]) -> Result<Vec<Version>>;

    /// Opens one of them.
    fn open_version(&self, path: &[u8], number: u64) -> Result<Content>;

    /// Makes a version the current one. With no number, that is the last one before the current; and a removed folder
    /// comes back with what it last held. `allowed` is asked about every path that would change.
    fn restore(&self, path: &[u8], number: Option<u64>, allowed: &Allowed) -> Result<()>;

    /// The latest turn of `actor` that wrote here and has not been undone, and when it first did.
    fn last_turn(&self, actor: &str) -> Result<Option<(Timestamp, u64)>>;

    /// Takes back all that a turn wrote, or with `rehearse` only checks that it can. Returns the paths concerned.
    /// Fails with [`Code::Conflict`](crate::Code::Conflict) if any of them has changed since.
    fn undo(&self, turn: u64, rehearse: bool, allowed: &Allowed) -> Result<Vec<BString>>;

    /// Forgets the earlier versions at and below `path` but for the last `keep` of each file, and frees their space.
    /// No turn before this can be undone. Returns how many were forgotten.
    fn prune(&self, path: &[u8], keep: usize) -> Result<u64>;
}

/// Fails for a path that may not be changed. It is told whether the path is a folder.
pub type Allowed<'a> = dyn Fn(&[u8], bool) -> Result<()> + 'a;

/// One state of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version {
    /// Its place in the file's history, from 1. Pruning renumbers those that are left.
    pub number: u64,
    /// Its length in bytes.
    pub size: u64,
    /// When it was written.
    pub modified: Timestamp,
    /// Whether the file holds it now.
    pub is_current: bool,
}
