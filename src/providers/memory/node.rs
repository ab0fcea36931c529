//! One file, folder or link in memory, and the quota that it counts against.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bstr::{BString, ByteSlice};
use jiff::Timestamp;
use parking_lot::RwLock;

use crate::error::{Code, Error, Result};
use crate::stream::{Limit, ReadAt, Sink};
use crate::vfs::{Entry, Kind, Metadata, Space};

/// What a node costs beyond its contents, so that empty files can't fill memory either.
const OVERHEAD: u64 = 256;

pub struct Quota {
    capacity: u64,
    used: AtomicU64,
    next_inode: AtomicU64,
}

impl Quota {
    pub fn new(capacity: u64) -> Quota {
        Quota { capacity, used: AtomicU64::new(OVERHEAD), next_inode: AtomicU64::new(1) }
    }

    pub fn space(&self) -> Space {
        let used = self.used.load(Ordering::Relaxed);
        Space { total: self.capacity, used, available: self.capacity.saturating_sub(used) }
    }

    fn take(&self, bytes: u64) -> Result<()> {
        let fits = |used: u64| used.checked_add(bytes).filter(|&used| used <= self.capacity);
        self.used.try_update(Ordering::Relaxed, Ordering::Relaxed, fits).map(drop).map_err(|_| {
            let option = Limit::MemoryMount.option();
            Error::from(Code::NoSpace)
                .hint(format!("a memory mount holds {} bytes; --{option} raises it", self.capacity))
        })
    }

    fn release(&self, bytes: u64) {
        self.used.fetch_sub(bytes, Ordering::Relaxed);
    }
}

pub enum Body {
    File(Vec<u8>),
    Folder(BTreeMap<BString, Arc<Node>>),
    Link(BString),
}

impl Body {
    fn len(&self) -> u64 {
        match self {
            Body::File(bytes) => bytes.len() as u64,
            Body::Link(target) => target.len() as u64,
            Body::Folder(_) => 0,
        }
    }
}

pub struct Node {
    pub kind: Kind,
    state: RwLock<(Metadata, Body)>,
    quota: Arc<Quota>,
}

impl Node {
    pub fn root(quota: &Arc<Quota>) -> Arc<Node> {
        Node::charged(quota, Body::Folder(BTreeMap::new()), 0o755)
    }

    pub fn new(quota: &Arc<Quota>, body: Body, mode: u32) -> Result<Arc<Node>> {
        quota.take(OVERHEAD + body.len())?;
        Ok(Node::charged(quota, body, mode))
    }

    fn charged(quota: &Arc<Quota>, body: Body, mode: u32) -> Arc<Node> {
        let kind = match body {
            Body::File(_) => Kind::File,
            Body::Folder(_) => Kind::Folder,
            Body::Link(_) => Kind::Link,
        };
        let inode = quota.next_inode.fetch_add(1, Ordering::Relaxed);
        let metadata = Metadata { inode, mode, links: 0, ..Metadata::new(kind, None).with_time(Timestamp::now()) };
        Arc::new(Node { kind, state: RwLock::new((metadata, body)), quota: quota.clone() })
    }

    pub fn metadata(&self) -> Metadata {
        let (metadata, body) = &*self.state.read();
        match body {
            Body::Folder(_) => Metadata { size: Metadata::folder().size, links: 2, ..metadata.clone() },
            _ => Metadata { size: Some(body.len()), ..metadata.clone() },
        }
    }

    pub fn change(&self, change: impl FnOnce(&mut Metadata)) {
        let metadata = &mut self.state.write().0;
        metadata.changed = Timestamp::now();
        change(metadata);
    }

    /// Whether it can be removed or replaced by a call that is meant for folders, or for other things.
    pub fn may_give_way(&self, to_folder: bool) -> Result<()> {
        self.kind.may_give_way(to_folder)?;
        match &self.state.read().1 {
            Body::Folder(children) if !children.is_empty() => Err(Code::NotEmpty.into()),
            _ => Ok(()),
        }
    }

    pub fn link_target(&self) -> Result<BString> {
        match &self.state.read().1 {
            Body::Link(target) => Ok(target.clone()),
            _ => Err(Code::Invalid.into()),
        }
    }

    pub fn child(&self, name: &[u8]) -> Result<Option<Arc<Node>>> {
        let Body::Folder(children) = &self.state.read().1 else { return self.kind.require_folder().and(Ok(None)) };
        Ok(children.get(name.as_bstr()).cloned())
    }

    pub fn entries(&self) -> Result<Vec<Entry>> {
        let Body::Folder(children) = &self.state.read().1 else {
            return self.kind.require_folder().and(Ok(Vec::new()));
        };
        Ok(children.iter().map(|(name, node)| Entry::new(name.clone(), node.kind)).collect())
    }

    /// Adds, replaces or removes a name in this folder.
    pub fn set_child(&self, name: &[u8], node: Option<Arc<Node>>) {
        let (metadata, Body::Folder(children)) = &mut *self.state.write() else { return };
        touch(metadata);
        let old = match node {
            Some(node) => {
                node.change(|metadata| metadata.links += 1);
                children.insert(name.into(), node)
            }
            None => children.remove(name.as_bstr()),
        };
        if let Some(old) = old {
            old.change(|metadata| metadata.links -= 1);
        }
    }

    pub fn resize(&self, size: u64) -> Result<()> {
        self.edit(|bytes| {
            match size.checked_sub(bytes.len() as u64) {
                Some(growth) => self.quota.take(growth)?,
                None => self.quota.release(bytes.len() as u64 - size),
            }
            bytes.resize(size as usize, 0);
            bytes.shrink_to_fit();
            Ok(())
        })
    }

    /// Writes at `position`, or with none at the end.
    pub fn write_at(&self, position: Option<u64>, data: &[u8]) -> Result<()> {
        self.edit(|bytes| {
            let start = position.unwrap_or(bytes.len() as u64);
            self.quota.take(start.saturating_add(data.len() as u64).saturating_sub(bytes.len() as u64))?;
            let start = start as usize;
            bytes.resize(bytes.len().max(start), 0);
            let (over, past) = data.split_at(data.len().min(bytes.len() - start));
            bytes[start..start + over.len()].copy_from_slice(over);
            bytes.extend_from_slice(past);
            Ok(())
        })
    }

    fn edit(&self, edit: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<()> {
        let (metadata, Body::File(bytes)) = &mut *self.state.write() else { return self.kind.require_file() };
        touch(metadata);
        edit(bytes)
    }
}

fn touch(metadata: &mut Metadata) {
    metadata.modified = Timestamp::now();
    metadata.changed = metadata.modified;
}

impl ReadAt for Node {
    fn read_at(&self, buffer: &mut Vec<u8>, offset: u64, len: usize) -> Result<usize> {
        let Body::File(bytes) = &self.state.read().1 else { return Ok(0) };
        bytes.read_at(buffer, offset, len)
    }

    fn size(&self) -> Result<u64> {
        Ok(self.state.read().1.len())
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let body = &mut self.state.get_mut().1;
        self.quota.release(OVERHEAD + body.len());
        // Folders can be nested deeper than any stack.
        let Body::Folder(children) = body else { return };
        let mut orphans: Vec<Arc<Node>> = std::mem::take(children).into_values().collect();
        while let Some(orphan) = orphans.pop() {
            if let Some(mut node) = Arc::into_inner(orphan)
                && let Body::Folder(children) = &mut node.state.get_mut().1
            {
                orphans.extend(std::mem::take(children).into_values());
            }
        }
    }
}

/// A file open for writing.
pub struct Writer {
    pub node: Arc<Node>,
    /// `None` appends.
    pub position: Option<u64>,
}

impl Sink for Writer {
    fn write(&mut self, data: &[u8]) -> Result<()> {
        self.node.write_at(self.position, data)?;
        self.position = self.position.map(|position| position + data.len() as u64);
        Ok(())
    }

    fn seek(&mut self, offset: u64) -> Result<()> {
        self.position = self.position.and(Some(offset));
        Ok(())
    }
}
