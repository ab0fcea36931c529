//! What an overlay holds, and settling it.

use bstr::BString;

use super::{Kind, Provider, path};
use crate::error::Result;

/// A provider whose writes wait to be applied to a source.
pub trait Changes {
    /// How it differs from what its source was, in byte order of the paths.
    fn pending(&self) -> Result<Vec<Pending>>;

    /// The source, with no change laid over it.
    fn source(&self) -> &dyn Provider;

    /// Fails if the source has changed at this path since the overlay did, and to something else.
    fn check_base(&self, change: &Pending) -> Result<()>;

    /// Makes these changes in the source, and forgets them. One that fails, as when the source has changed meanwhile,
    /// is passed to `report` and stays pending. It can be run again after an interruption.
    fn apply(&self, changes: &[Pending], report: &mut dyn FnMut(&Pending, crate::Error) -> Result<()>) -> Result<()>;

    /// Forgets these changes.
    fn discard(&self, changes: &[Pending]) -> Result<()>;
}

/// One changed path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pending {
    /// Where.
    pub path: BString,
    /// What the source had there when it was first changed.
    pub before: Option<Kind>,
    /// What is there now.
    pub after: Option<Kind>,
}

impl Pending {
    /// The changes apart from folders that are added or removed with their contents, which those imply.
    pub fn worth_listing(changes: &[Pending]) -> impl Iterator<Item = &Pending> {
        let parents: foldhash::HashSet<&[u8]> = changes.iter().map(|change| path::parent(&change.path)).collect();
        changes.iter().filter(move |change| {
            change.before.xor(change.after) != Some(Kind::Folder) || !parents.contains(change.path.as_slice())
        })
    }

    /// `A`, `M` or `D`.
    pub fn letter(&self) -> char {
        match (self.before, self.after) {
            (None, _) => 'A',
            (_, None) => 'D',
            _ => 'M',
        }
    }
}
