//! The document's file on the host: read again whenever it has changed, and replaced in one step.

use std::fs::{self, Metadata};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use encoding_rs::{Encoding, UTF_8};
use jiff::Timestamp;
use parking_lot::Mutex;

use super::Format;
use super::tree::{Edit, Node, Step, cannot_keep};
use crate::error::{Code, Error, Result};
use crate::stream::{Limit, lock, sleep};

pub struct File {
    path: PathBuf,
    pub format: &'static Format,
    last: Mutex<Option<Arc<Loaded>>>,
}

pub struct Loaded {
    pub root: Arc<Node>,
    pub modified: Timestamp,
    /// With no byte-order mark, and with line feeds if it had CRLF throughout.
    text: String,
    marked: Option<&'static Encoding>,
    is_crlf: bool,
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
        let bytes = fs::read(&self.path).map_err(unreadable)?;
        let (text, _, is_malformed) = UTF_8.decode(&bytes);
        if is_malformed {
            return Err(Error::invalid("the document is not UTF-8").hint("convert it with iconv"));
        }
        let is_crlf = text.contains('\n') && text.matches('\n').count() == text.matches("\r\n").count();
        let text = if is_crlf { text.replace("\r\n", "\n") } else { text.into_owned() };
        let known = last.as_ref().filter(|loaded| loaded.text == text).map(|loaded| loaded.root.clone());
        let root = known.map_or_else(|| (self.format.parse)(&text).map(Arc::new), Ok)?;
        if root.contents().is_some() {
            return Err(Error::invalid("the document is a single value, with no keys or items to show"));
        }
        let modified = Timestamp::new(metadata.mtime(), metadata.mtime_nsec() as i32).unwrap_or_default();
        let marked = Encoding::for_bom(&bytes).map(|(encoding, _)| encoding);
        Ok(last
            .insert(Arc::new(Loaded { root, modified, text, marked, is_crlf, stamp: Some(stamp(&metadata)) }))
            .clone())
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
        let (mut new, before) = (tempfile::NamedTempFile::new_in(folder)?, fs::metadata(&path)?);
        new.write_all(&old.encode(text.clone()))?;
        // Only root can give a file away, and for anybody else the file is most likely their own.
        let _ = std::os::unix::fs::fchown(new.as_file(), Some(before.uid()), Some(before.gid()));
        new.as_file().set_permissions(before.permissions())?;
        new.as_file().sync_data()?;
        new.persist(&path).map_err(|failure| failure.error)?;
        *self.last.lock() = Some(Arc::new(Loaded { root, text, stamp: None, ..*old }));
        Ok(())
    }
}

impl Loaded {
    /// A new text, saved as this one was.
    fn encode(&self, text: String) -> Vec<u8> {
        let text = if self.is_crlf { text.replace('\n', "\r\n") } else { text };
        let text = if self.marked.is_some() { format!("\u{feff}{text}") } else { text };
        match self.marked {
            Some(encoding) if encoding == encoding_rs::UTF_16LE => {
                text.encode_utf16().flat_map(u16::to_le_bytes).collect()
            }
            Some(encoding) if encoding == encoding_rs::UTF_16BE => {
                text.encode_utf16().flat_map(u16::to_be_bytes).collect()
            }
            _ => text.into_bytes(),
        }
    }
}
