//! Asking a mount where a pattern could match. An index only narrows: the matcher still decides.

use std::sync::Arc;

use bstr::BString;

use super::{Follow, Fs, path};
use crate::error::Result;
use crate::stream::ReadAt;
use crate::text::needs::Needs;

/// A provider that can rule out files, or parts of them, without reading them.
pub trait Index {
    /// Every regular file below `folder` that might have a line that meets `needs`, in any order. Links are not
    /// followed. `None` means that a plain walk would do as well.
    fn candidates(&self, folder: &[u8], needs: &Needs) -> Result<Option<Vec<Candidate>>>;
}

/// A file that might match.
pub struct Candidate {
    /// Its path from the folder searched, such as `src/main.rs`.
    pub path: BString,
    /// Its contents, if that saves opening it.
    pub file: Option<Arc<dyn ReadAt>>,
    /// The only parts that might match, in order. Given only for a file with no NUL byte.
    pub blocks: Option<Vec<Block>>,
}

/// Whole lines of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    /// Where they are.
    pub range: std::ops::Range<u64>,
    /// How many lines come before them.
    pub lines_before: u64,
}

impl Fs {
    /// The files below `folder` that might match, in the order that a walk meets them, or `None` to walk.
    /// A regular file that is not among them has no line that meets `needs`.
    pub fn candidates(&self, folder: &[u8], needs: &Needs) -> Result<Option<Vec<Candidate>>> {
        let found = self.at(folder, Follow::All, |place| {
            let Some(index) = place.mount.provider()?.index() else { return Ok(None) };
            if self.tree().has_mounts_below(&place.path) || !place.mount.stat(place.inner())?.is_folder() {
                return place.stat_following().map(|_| None);
            }
            let Some(mut found) = index.candidates(place.inner(), needs)? else { return Ok(None) };
            if let Some(rules) = place.mount.rules() {
                found.retain(|file| !rules.hides(&path::join(place.inner(), &file.path), &|| false));
            }
            Ok(Some(found))
        })?;
        Ok(found.map(|mut found| {
            // Comparing name by name is comparing bytes with the slash lowest.
            let key = |byte: &u8| if *byte == b'/' { 0 } else { *byte };
            found.sort_unstable_by(|a, b| a.path.iter().map(key).cmp(b.path.iter().map(key)));
            found
        }))
    }
}
