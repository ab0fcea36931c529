//! `:cow`: writes go to an upper layer, and the source stays as it is until they are applied.
//!
//! The upper layer is a store, or memory. Its `/files` has everything that has been written, in folders like the
//! source's. Its `/marks` has a record for each changed path: what the source had there, and whether the path has been
//! removed. What is in `/files` always wins, and a mark is written before the change that it describes, so an
//! interruption at any point leaves either the old state or the new. Its `/source` may name the source.

mod history;
mod mark;
mod refusals;
mod settle;
mod untouched;
mod views;
mod write;

use std::sync::Arc;

use bstr::{BString, ByteSlice};

use crate::error::{Code, Result};
use crate::stream::Content;
use crate::stream::parallel::Width;
use crate::text::needs::Needs;
use crate::vfs::{
    Actions, Attributes, Candidate, Changes, Entry, Fingerprints, History, Index, Kind, Links, Metadata, Provider,
    Readable, Writable, if_present, path,
};

const FILES: &[u8] = b"/files";
/// Tells the upper layer's inodes from the source's.
const UPPER_INODE: u64 = 1 << 62;

/// A source with changes laid over it.
pub struct Overlay {
    lower: Arc<dyn Provider>,
    upper: Arc<dyn Provider>,
    /// What the source is called, if `upper` could be laid over another.
    identity: Option<String>,
}

fn upper_path(path: &[u8]) -> BString {
    path::nest(FILES, path)
}

impl Overlay {
    /// Lays `upper`, which must have every ability of a file system, over `lower`.
    pub fn new(lower: Arc<dyn Provider>, upper: Arc<dyn Provider>) -> Overlay {
        untouched::forget();
        Overlay { lower, upper, identity: None }
    }

    /// The entries of both layers, less those that have been removed.
    fn merged(&self, path: &[u8], list: fn(&dyn Provider, &[u8]) -> Result<Vec<Entry>>) -> Result<Vec<Entry>> {
        let (mut entries, is_upper) =
            self.on_layer(path, |layer, path, is_upper| Ok((list(layer, path)?, is_upper)))?;
        let mut below = if is_upper {
            if_present(list(&*self.lower, path))?.unwrap_or_default()
        } else {
            std::mem::take(&mut entries)
        };
        let mut covered: foldhash::HashSet<BString> = entries.iter().map(|entry| entry.name.clone()).collect();
        for name in self.marked_names(path)? {
            if !covered.contains(&name) && self.mark(&path::join(path, &name))?.is_some_and(|mark| mark.removed) {
                covered.insert(name);
            }
        }
        below.retain(|entry| !covered.contains(&entry.name));
        below.extend(
            entries
                .into_iter()
                .map(|entry| Entry { metadata: entry.metadata.map(|found| from_upper(*found).into()), ..entry }),
        );
        Ok(below)
    }

    /// Runs `operation` on the layer that has `path`.
    fn on_layer<T>(&self, path: &[u8], operation: impl Fn(&dyn Provider, &[u8], bool) -> Result<T>) -> Result<T> {
        match operation(&*self.upper, &upper_path(path), true) {
            Err(error) if error.code() == Code::NotFound => {}
            found => return found,
        }
        if self.mark(path)?.is_some_and(|mark| mark.removed) {
            return Err(Code::NotFound.into());
        }
        operation(&*self.lower, path, false).or_else(|error| match error.code() {
            // The file or link that is in the way may have been removed, or replaced by a folder.
            Code::NotADirectory | Code::Loop
                if self.stat(path::parent(path))?.is_folder() && if_present(self.lower.stat(path))?.is_none() =>
            {
                Err(Code::NotFound.into())
            }
            _ => Err(error),
        })
    }
}

fn from_upper(metadata: Metadata) -> Metadata {
    Metadata { inode: metadata.inode | UPPER_INODE, ..metadata }
}

impl Provider for Overlay {
    fn stat(&self, path: &[u8]) -> Result<Metadata> {
        if let Some(found) = self.in_untouched(path, |source| source.stat(path)).filter(|found| !found.is_folder()) {
            return Ok(found);
        }
        self.on_layer(path, |layer, path, is_upper| {
            layer.stat(path).map(|found| if is_upper { from_upper(found) } else { found })
        })
    }

    fn list(&self, path: &[u8]) -> Result<Vec<Entry>> {
        self.merged(path, |layer, path| layer.list(path))
    }

    fn list_described(&self, path: &[u8]) -> Result<Vec<Entry>> {
        self.merged(path, |layer, path| layer.list_described(path))
    }

    fn read_link(&self, path: &[u8]) -> Result<BString> {
        self.on_layer(path, |layer, path, _| layer.read_link(path))
    }

    fn width(&self) -> Width {
        self.lower.width()
    }

    fn explain(&self, mount: &str, path: &[u8]) -> Result<String> {
        Ok(format!(
            "{}\n\nWrites here go to an overlay, and the source stays as it is.

    changes            # A, M or D for each path
    changes diff       # as a patch
    changes discard    # or, for an admin: changes apply",
            self.lower.explain(mount, path)?.trim_end()
        ))
    }

    fn fingerprints(&self) -> Result<Arc<Fingerprints>> {
        self.lower.fingerprints()
    }

    fn refresh(&self, path: &[u8]) -> Result<()> {
        self.lower.refresh(path)
    }

    fn is_typed(&self) -> bool {
        self.lower.is_typed()
    }

    fn readable(&self) -> Option<&dyn Readable> {
        Some(self)
    }

    fn writable(&self) -> Option<&dyn Writable> {
        Some(self)
    }

    fn links(&self) -> Option<&dyn Links> {
        Some(self)
    }

    fn attributes(&self) -> Option<&dyn Attributes> {
        Some(self)
    }

    fn index(&self) -> Option<&dyn Index> {
        self.lower.index().and(Some(self))
    }

    fn actions(&self) -> Option<&dyn Actions> {
        self.lower.actions().and(Some(self))
    }

    fn history(&self) -> Option<&dyn History> {
        self.upper.history().and(Some(self))
    }

    fn changes(&self) -> Option<&dyn Changes> {
        Some(self)
    }
}

impl Readable for Overlay {
    fn open(&self, path: &[u8]) -> Result<Content> {
        let open = |layer: &dyn Provider, path: &[u8]| {
            layer.made_from(path).map_or(Ok(()), |folder| self.require_unchanged(&folder))?;
            layer.readable().ok_or(Code::Unsupported)?.open(path)
        };
        let direct = self.in_untouched(path, |source| open(source, path));
        direct.map_or_else(|| self.on_layer(path, |layer, path, _| open(layer, path)), Ok)
    }

    fn within(&self, folder: &[u8]) -> Option<Box<dyn Readable>> {
        self.lower.readable().filter(|_| self.is_untouched(folder))?.within(folder)
    }
}

/// The source's index speaks for the files that have not been touched. All the others are candidates.
impl Index for Overlay {
    fn candidates(&self, folder: &[u8], needs: &Needs) -> Result<Option<Vec<Candidate>>> {
        let Some(index) = self.lower.index() else { return Ok(None) };
        if !if_present(self.lower.stat(folder))?.is_some_and(|found| found.is_folder()) {
            return Ok(None);
        }
        let Some(mut found) = index.candidates(folder, needs)? else { return Ok(None) };
        let marks = self.all_marks()?;
        // Only a walk can tell whether what the source has gained in a removed folder is in sight.
        let is_gone = |above: &[u8]| marks.get(above.as_bstr()).is_some_and(|mark| mark.removed);
        let mut is_behind_removal = false;
        found.retain(|file| {
            let path = path::join(folder, &file.path);
            is_behind_removal |= !marks.contains_key(&path) && path::ancestors(&path).any(is_gone);
            !marks.contains_key(&path)
        });
        if is_behind_removal {
            return Ok(None);
        }
        for path in marks.keys() {
            if let Some(inner) = path::within(path, folder)
                && if_present(self.stat(path))?.is_some_and(|metadata| metadata.kind == Kind::File)
            {
                found.push(Candidate { path: inner[1..].into(), file: None, blocks: None });
            }
        }
        Ok(Some(found))
    }
}
