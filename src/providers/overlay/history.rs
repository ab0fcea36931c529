//! Versions and undo on an overlay, which are those of its upper layer.

use std::collections::BTreeSet;

use bstr::BString;
use jiff::Timestamp;

use super::mark::MARKS;
use super::{FILES, Overlay, upper_path};
use crate::error::{Code, Result};
use crate::stream::Content;
use crate::vfs::{Allowed, History, Version, if_present, path};

impl Overlay {
    fn upper_history(&self) -> Result<&dyn History> {
        Ok(self.upper.history().ok_or(Code::Unsupported)?)
    }

    /// The paths that the marks among these upper paths are about, as far as they exist now.
    fn marked_paths(&self, files: &[BString]) -> Result<Vec<BString>> {
        let marks = files.iter().filter(|file| path::parent(path::parent(file)) == MARKS);
        marks.filter_map(|file| self.read_mark(file).transpose()).map(|mark| Ok(mark?.0)).collect()
    }
}

/// Asks `allowed` about the paths in `/files`, as the mount knows them.
fn within_files<'a>(allowed: &'a Allowed) -> impl Fn(&[u8], bool) -> Result<()> + 'a {
    |upper, folder| path::within(upper, FILES).map_or(Ok(()), |path| allowed(path, folder))
}

impl History for Overlay {
    fn versions(&self, path: &[u8]) -> Result<Vec<Version>> {
        self.upper_history()?.versions(&upper_path(path))
    }

    fn open_version(&self, path: &[u8], number: u64) -> Result<Content> {
        self.upper_history()?.open_version(&upper_path(path), number)
    }

    fn restore(&self, path: &[u8], number: Option<u64>, allowed: &Allowed) -> Result<()> {
        let restored = self.upper_history()?.restore(&upper_path(path), number, &within_files(allowed));
        restored.map_err(|error| {
            if error.code() == Code::NotFound {
                error.hint("`changes discard` brings back the source's")
            } else {
                error
            }
        })?;
        let mut pending = vec![BString::from(path)];
        path::ancestors(path).skip(1).try_for_each(|folder| self.set_mark(folder, false).map(drop))?;
        while let Some(path) = pending.pop() {
            self.set_mark(&path, false)?;
            pending.extend(
                if_present(self.upper.list(&upper_path(&path)))?
                    .iter()
                    .flatten()
                    .map(|entry| path::join(&path, &entry.name)),
            );
        }
        Ok(())
    }

    fn last_turn(&self, actor: &str) -> Result<Option<(Timestamp, u64)>> {
        self.upper_history()?.last_turn(actor)
    }

    fn undo(&self, turn: u64, rehearse: bool, allowed: &Allowed) -> Result<Vec<BString>> {
        let (history, allowed) = (self.upper_history()?, within_files(allowed));
        let in_mount =
            |error: crate::Error| match error.path().and_then(|upper| path::within(upper, FILES)).map(BString::from) {
                Some(path) => error.at(&path),
                None => error.at(b"/"),
            };
        let touched = history.undo(turn, true, &allowed).map_err(in_mount)?;
        let mut paths: BTreeSet<BString> = self.marked_paths(&touched)?.into_iter().collect();
        if !rehearse {
            history.undo(turn, false, &allowed).map_err(in_mount)?;
            super::untouched::forget();
            paths.extend(self.marked_paths(&touched)?);
        }
        for path in touched.iter().filter_map(|upper| path::within(upper, FILES)) {
            paths.extend(self.mark(path)?.map(|_| path.into()));
        }
        Ok(paths.into_iter().collect())
    }

    fn prune(&self, path: &[u8], keep: usize) -> Result<u64> {
        self.upper_history()?.prune(&upper_path(path), keep)
    }
}
