//! The mount table of one session.

use std::sync::Arc;

use bstr::BString;
use parking_lot::RwLock;

use super::agents::AGENTS_ROOT;
use super::fifo::Fifos;
use super::locks::Locks;
use super::meta::META_ROOT;
use super::{Entry, Kind, Metadata, Mode, Mount, Place, Provider, path};
use crate::error::{Code, Error, Result};

/// Every lookup goes through them all.
const MAX_MOUNTS: usize = 1000;

/// A session's mounts. The one with the longest prefix of a path serves it.
pub struct Tree {
    /// In the order of mounting.
    mounts: RwLock<Vec<Arc<Mount>>>,
    /// Serves what no mount does.
    bare_root: Arc<Mount>,
    pub(super) fifos: Fifos,
    /// What `flock` has taken.
    pub locks: Locks,
}

impl Tree {
    /// A table of these mounts. Of two at one path, the later wins.
    pub fn new(mounts: impl IntoIterator<Item = Arc<Mount>>) -> Tree {
        let tree = Tree {
            mounts: RwLock::default(),
            fifos: Fifos::default(),
            locks: Locks::default(),
            bare_root: Arc::new(Mount::new("/", Arc::new(BareRoot))),
        };
        mounts.into_iter().for_each(|mount| tree.mount(mount));
        tree
    }

    /// Adds a mount, in place of any at the same path.
    pub fn mount(&self, mount: Arc<Mount>) {
        let mut mounts = self.mounts.write();
        mounts.retain(|other| other.path() != mount.path());
        mounts.push(mount);
    }

    /// Adds a mount in front of any at the same path, which shows again when this one is removed.
    pub fn cover(&self, mount: Arc<Mount>) -> Result<()> {
        let mut mounts = self.mounts.write();
        if mounts.len() >= MAX_MOUNTS {
            return Err(Error::invalid(format!("a session can have only {MAX_MOUNTS} mounts")));
        }
        mounts.push(mount);
        Ok(())
    }

    /// Removes the latest mount at the clean `path`.
    pub fn unmount(&self, path: &[u8]) -> Result<Arc<Mount>> {
        let mut mounts = self.mounts.write();
        let index = mounts.iter().rposition(|mount| mount.path() == path);
        Ok(mounts.remove(index.ok_or_else(|| Error::invalid("not mounted").about(path))?))
    }

    /// The mounts, in the order of mounting.
    pub fn mounts(&self) -> Vec<Arc<Mount>> {
        self.mounts.read().clone()
    }

    pub(super) fn renumbering(&self) -> Vec<Arc<Mount>> {
        self.mounts.read().iter().filter(|mount| mount.renumbers).cloned().collect()
    }

    /// Finds the mount that serves the clean `path`.
    pub fn place(&self, path: BString) -> Place {
        let mounts = self.mounts.read();
        let holders = mounts.iter().filter(|mount| path::within(&path, mount.path()).is_some());
        let mount = holders.max_by_key(|mount| mount.path().len()).unwrap_or(&self.bare_root).clone();
        let above_mount = mounts.iter().any(|mount| is_below(mount, &path));
        Place { mount, path, above_mount }
    }

    /// Whether anything is mounted strictly below the clean `path`.
    pub fn has_mounts_below(&self, path: &[u8]) -> bool {
        self.mounts.read().iter().any(|mount| is_below(mount, path))
    }

    /// Adds to a listing the names that lead to mounts, which hide any entries of the same names.
    pub(super) fn add_mount_points(&self, folder: &[u8], entries: &mut Vec<Entry>) {
        for mount in self
            .mounts
            .read()
            .iter()
            .filter(|mount| mount.path() != META_ROOT && !(mount.system && mount.path() == AGENTS_ROOT))
        {
            if let Some(name) = path::within(mount.path(), folder).and_then(|rest| path::names(rest).next()) {
                entries.retain(|entry| entry.name != name);
                entries.push(Entry::new(name, Kind::Folder));
            }
        }
    }

    /// What to tell someone whose write to `mount` was refused.
    pub(super) fn read_only_hint(&self, mount: &Mount) -> String {
        if mount.mode != Mode::ReadOnly {
            return format!("{} does not allow changes there", mount.path());
        }
        let mounts = self.mounts.read();
        let shown = |mount: &&Arc<Mount>| mount.mode != Mode::ReadOnly && (!mount.system || mount.path() == "/tmp");
        let mut writable: Vec<String> = mounts.iter().filter(shown).map(|mount| mount.path().to_string()).collect();
        writable.sort();
        let mut hint = format!("writable: {}", writable.join(", "));
        if !mount.system && !std::ptr::eq(mount, &*self.bare_root) {
            hint += &format!("; or mount {} with :cow", mount.path());
        }
        hint
    }
}

fn is_below(mount: &Mount, path: &[u8]) -> bool {
    mount.path().len() > path.len() && path::within(mount.path(), path).is_some()
}

struct BareRoot;

impl Provider for BareRoot {
    fn stat(&self, path: &[u8]) -> Result<Metadata> {
        if path == b"/" { Ok(Metadata::folder()) } else { Err(Code::NotFound.into()) }
    }

    fn list(&self, path: &[u8]) -> Result<Vec<Entry>> {
        self.stat(path).map(|_| Vec::new())
    }

    fn readable(&self) -> Option<&dyn super::Readable> {
        Some(self)
    }
}

impl super::Readable for BareRoot {
    fn open(&self, path: &[u8]) -> Result<crate::stream::Content> {
        self.stat(path).and(Err(Code::IsADirectory.into()))
    }
}
