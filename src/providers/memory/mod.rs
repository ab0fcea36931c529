//! Files in memory, up to a quota: `memfs`, `/tmp` and `$HOME`.

mod node;

use std::sync::Arc;

use bstr::BString;
use jiff::Timestamp;
use parking_lot::Mutex;

use self::node::{Body, Node, Quota, Writer};
use super::SourceKind;
use crate::error::{Code, Result};
use crate::stream::{Content, Limit, Sink};
use crate::vfs::{
    Attributes, Entry, Kind, Links, Metadata, Mode, Provider, Readable, Space, Writable, WriteMode, path,
};

/// `memfs`.
pub const KIND: SourceKind = SourceKind {
    name: "memfs",
    prefixes: &["memfs"],
    summary: ("memfs", "memory"),
    settings: &[],
    default_mode: Mode::ReadWrite,
    prepare: |source| {
        let capacity = source.limits[Limit::MemoryMount];
        Ok(Box::new(move || Ok(Arc::new(Memory::new(capacity)))))
    },
    lasting: false,
    is_quick_to_walk: true,
    ..SourceKind::USUAL
};

const MAX_NAME: usize = 255;

/// A file system in memory.
#[derive(Clone)]
pub struct Memory {
    root: Arc<Node>,
    quota: Arc<Quota>,
    /// Held while names change, so that each such change sees a still tree. Readers do without it.
    naming: Arc<Mutex<()>>,
}

impl Memory {
    /// An empty one that holds up to `capacity` bytes.
    pub fn new(capacity: u64) -> Memory {
        let quota = Arc::new(Quota::new(capacity));
        Memory { root: Node::root(&quota), quota, naming: Arc::default() }
    }

    /// Another empty one, which shares this one's capacity.
    pub fn sibling(&self) -> Result<Memory> {
        let root = Node::new(&self.quota, Body::Folder(Default::default()), 0o755)?;
        Ok(Memory { root, quota: self.quota.clone(), naming: Arc::default() })
    }

    fn find(&self, path: &[u8]) -> Result<Arc<Node>> {
        path::names(path).try_fold(self.root.clone(), |folder, name| folder.child(name)?.ok_or(Code::NotFound.into()))
    }

    /// The folder that holds `path`, and what is there now.
    fn slot(&self, path: &[u8]) -> Result<(Arc<Node>, Option<Arc<Node>>)> {
        let (folder, name) = (self.find(path::parent(path))?, path::file_name(path));
        if name.len() > MAX_NAME {
            return Err(Code::NameTooLong.into());
        }
        let present = folder.child(name)?;
        Ok((folder, present))
    }

    fn add(&self, path: &[u8], node: Arc<Node>) -> Result<()> {
        let _naming = self.naming.lock();
        let (folder, None) = self.slot(path)? else { return Err(Code::Exists.into()) };
        folder.set_child(path::file_name(path), Some(node));
        Ok(())
    }

    /// Puts `node` at `path`, if `may_replace` accepts what is there.
    fn put(
        &self,
        path: &[u8],
        node: Option<Arc<Node>>,
        may_replace: impl Fn(Option<&Node>) -> Result<()>,
    ) -> Result<()> {
        let (folder, present) = self.slot(path)?;
        may_replace(present.as_deref())?;
        folder.set_child(path::file_name(path), node);
        Ok(())
    }
}

impl Provider for Memory {
    fn stat(&self, path: &[u8]) -> Result<Metadata> {
        Ok(self.find(path)?.metadata())
    }

    fn list(&self, path: &[u8]) -> Result<Vec<Entry>> {
        self.find(path)?.entries()
    }

    fn read_link(&self, path: &[u8]) -> Result<BString> {
        self.find(path)?.link_target()
    }

    fn space(&self) -> Result<Option<Space>> {
        Ok(Some(self.quota.space()))
    }

    fn explain(&self, _mount: &str, _path: &[u8]) -> Result<String> {
        Ok("Files in memory. They are gone when the session ends.".into())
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
}

impl Readable for Memory {
    fn open(&self, path: &[u8]) -> Result<Content> {
        let node = self.find(path)?;
        node.kind.require_file()?;
        Ok(Content::Ranges(node))
    }
}

impl Writable for Memory {
    fn create(&self, path: &[u8], how: WriteMode, mode: u32) -> Result<Box<dyn Sink>> {
        let _naming = self.naming.lock();
        let (folder, present) = self.slot(path)?;
        match &present {
            Some(_) if how == WriteMode::Exclusive => return Err(Code::Exists.into()),
            Some(node) => node.kind.require_file()?,
            None => {}
        }
        let new_file = |mode| Node::new(&self.quota, Body::File(Vec::new()), mode);
        if how == WriteMode::Replace {
            let draft = new_file(present.map_or(mode, |old| old.metadata().mode))?;
            return Ok(Box::new(Replacement { memory: self.clone(), path: path.into(), draft }));
        }
        let node = match present {
            Some(node) if how == WriteMode::Truncate => node.resize(0).map(|()| node)?,
            Some(node) => node,
            None => new_file(mode).inspect(|node| folder.set_child(path::file_name(path), Some(node.clone())))?,
        };
        Ok(Box::new(Writer { node, position: (how != WriteMode::Append).then_some(0) }))
    }

    fn mkdir(&self, path: &[u8], mode: u32) -> Result<()> {
        self.add(path, Node::new(&self.quota, Body::Folder(Default::default()), mode)?)
    }

    fn unlink(&self, path: &[u8]) -> Result<()> {
        let _naming = self.naming.lock();
        self.put(path, None, |node| node.ok_or(Code::NotFound)?.may_give_way(false))
    }

    fn rmdir(&self, path: &[u8]) -> Result<()> {
        let _naming = self.naming.lock();
        self.put(path, None, |node| node.ok_or(Code::NotFound)?.may_give_way(true))
    }

    fn rename(&self, from: &[u8], to: &[u8]) -> Result<()> {
        let _naming = self.naming.lock();
        let node = self.find(from)?;
        if self.slot(to)?.1.is_some_and(|present| Arc::ptr_eq(&present, &node)) {
            return Ok(());
        }
        if path::within(to, from).is_some() {
            return Err(Code::Invalid.into());
        }
        let is_folder = node.kind == Kind::Folder;
        self.put(to, Some(node), |present| present.map_or(Ok(()), |present| present.may_give_way(is_folder)))?;
        self.put(from, None, |_| Ok(()))
    }

    fn truncate(&self, path: &[u8], size: u64) -> Result<()> {
        self.find(path)?.resize(size)
    }
}

impl Links for Memory {
    fn symlink(&self, target: &[u8], path: &[u8]) -> Result<()> {
        self.add(path, Node::new(&self.quota, Body::Link(target.into()), 0o777)?)
    }

    fn hard_link(&self, existing: &[u8], path: &[u8]) -> Result<()> {
        let node = self.find(existing)?;
        if node.kind == Kind::Folder { Err(Code::NotPermitted.into()) } else { self.add(path, node) }
    }
}

impl Attributes for Memory {
    fn set_mode(&self, path: &[u8], mode: u32) -> Result<()> {
        let node = self.find(path)?;
        if node.kind == Kind::Link {
            return Err(Code::Loop.into());
        }
        node.change(|metadata| metadata.mode = mode);
        Ok(())
    }

    fn set_times(&self, path: &[u8], accessed: Option<Timestamp>, modified: Option<Timestamp>) -> Result<()> {
        self.find(path)?.change(|metadata| {
            metadata.accessed = accessed.unwrap_or(metadata.accessed);
            metadata.modified = modified.unwrap_or(metadata.modified);
        });
        Ok(())
    }
}

/// New contents that take the file's name when complete.
struct Replacement {
    memory: Memory,
    path: BString,
    draft: Arc<Node>,
}

impl Sink for Replacement {
    fn write(&mut self, data: &[u8]) -> Result<()> {
        self.draft.write_at(None, data)
    }

    fn close(&mut self) -> Result<()> {
        let _naming = self.memory.naming.lock();
        self.memory.put(&self.path, Some(self.draft.clone()), |old| old.map_or(Ok(()), |old| old.may_give_way(false)))
    }
}
