//! The document's file on the host: read again whenever it has changed, and replaced in one step.

use std::fs::{self, Metadata};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;

use super::Format;
use super::tree::{Edit, Node, Step, cannot_keep};
use crate::error::{Code, Error, Result};
use crate::providers::host::draft;
use crate::stream::{Limit, lock, sleep};
use crate::text::saved::Form;

pub struct File {
    path: PathBuf,
    pub format: &'static Format,
    last: Mutex<Option<Arc<Loaded>>>,
}

pub struct Loaded {
    pub root: Arc<Node>,
    pub modified: Timestamp,
    pub text: String,
    form: Form,
    /// `None` for what has just been written, which spares only the parsing.
    stamp: Option<[i64; 4]>,
}

fn stamp(metadata: &Metadata) -> [i64; 4] {
    [metadata.ino() as i64, metadata.size() as i64, metadata.ctime(), metadata.ctime_nsec()]
}

impl File {
    pub fn new(path: PathBuf, format: &'static Format) -> File {
        File { path, format, last: Mutex::default() }
    }

    pub fn load(&self) -> Result<Arc<Loaded>> {
        self.read(true)
    }

    fn read(&self, trusts_stamp: bool) -> Result<Arc<Loaded>> {
        let unreadable =
            |error| Error::unavailable(format!("cannot read {}: {}", self.path.display(), Error::from(error)));
        let (mut last, metadata) = (lock(&self.last)?, fs::metadata(&self.path).map_err(unreadable)?);
        if let Some(loaded) = last.as_ref().filter(|loaded| trusts_stamp && loaded.stamp == Some(stamp(&metadata))) {
            return Ok(loaded.clone());
        }
        Limit::String.check(metadata.len() as usize)?;
        let (text, form) = Form::read(&fs::read(&self.path).map_err(unreadable)?)?;
        let known = last.as_ref().filter(|loaded| loaded.text == text).map(|loaded| loaded.root.clone());
        let root = known.map_or_else(|| (self.format.parse)(&text).map(Arc::new), Ok)?;
        if root.contents().is_some() {
            return Err(Error::invalid("the document is a single value, with no keys or items to show"));
        }
        let modified = Timestamp::new(metadata.mtime(), metadata.mtime_nsec() as i32).unwrap_or_default();
        Ok(last.insert(Arc::new(Loaded { root, modified, text, form, stamp: Some(stamp(&metadata)) })).clone())
    }

    /// Makes all the edits that `plan` gives for the document as it now is, or none.
    pub fn change(&self, plan: impl FnOnce(&Node) -> Result<Vec<(Vec<Step>, Edit)>>) -> Result<()> {
        let path = self.path.canonicalize()?;
        let folder = path.parent().ok_or(Code::Invalid)?;
        // The file itself is replaced, so other processes wait on its folder.
        let turn = fs::File::open(folder)?;
        while let Err(fs::TryLockError::WouldBlock) = turn.try_lock() {
            sleep(Duration::from_millis(1))?;
        }
        // Another process may have made a file of the same size and inode within one tick of the clock.
        let old = self.read(false)?;
        let (mut text, mut root) = (old.text.clone(), Node::clone(&old.root));
        for (steps, edit) in plan(&old.root)? {
            if matches!(&edit, Edit::Set(new) if root.find(&steps).is_ok_and(|old| old == new)) {
                continue;
            }
            root.apply(&steps, &edit)?;
            text = (self.format.edit)(&text, &steps, &edit)?;
        }
        if text == old.text && root == *old.root {
            return Ok(());
        }
        let root = (self.format.parse)(&text).ok().filter(|again| *again == root).ok_or_else(cannot_keep)?.into();
        rustix::fs::access(&path, rustix::fs::Access::WRITE_OK)?;
        draft::replace(&path, |new| Ok(new.write_all(&old.form.write(&text))?))?;
        *self.last.lock() = Some(Arc::new(Loaded { root, text, stamp: None, ..*old }));
        Ok(())
    }
}
