//! A tree held in memory, for a source that tells of all its files at once, and a value that is fetched anew when old.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bstr::BString;
use parking_lot::Mutex;

use crate::error::{Code, Error, Result};
use crate::stream::lock;
use crate::vfs::{Entry, Metadata, path};

/// Files by their clean paths, each with what its provider needs to read it.
#[derive(Clone)]
pub struct Snapshot<T> {
    files: BTreeMap<BString, (Metadata, T)>,
    /// The names in each folder.
    folders: BTreeMap<BString, BTreeSet<BString>>,
}

impl<T> Default for Snapshot<T> {
    fn default() -> Self {
        Snapshot { files: BTreeMap::new(), folders: BTreeMap::from([("/".into(), Default::default())]) }
    }
}

impl<T> Snapshot<T> {
    /// Adds a folder and those above it, unless a file is in the way.
    pub fn add_folder(&mut self, folder: &[u8]) {
        if !path::ancestors(folder).any(|above| self.files.contains_key(above)) {
            self.folders.entry(folder.into()).or_default();
            self.link(folder);
        }
    }

    /// Puts a file at a `path` that is no folder and has no file above it.
    pub fn put(&mut self, path: &[u8], metadata: Metadata, value: T) {
        self.files.insert(path.into(), (metadata, value));
        self.link(path);
    }

    /// Adds a file at the path that a source's `name` for it suggests. Nothing is lost to a clash: whatever is in the
    /// way, of the file or of a folder above it, the later one gets a `~` after its name.
    pub fn add(&mut self, name: &str, metadata: Metadata, value: T) {
        let name = name.replace('\0', "%00");
        let mut names = path::names(name.as_bytes()).map(|name| if name == b".." { b"%2E%2E" } else { name });
        let (last, mut at) = (names.next_back().unwrap_or(b"untitled"), BString::from("/"));
        for name in names {
            at = path::join(&at, name);
            while self.files.contains_key(&at) {
                at.push(b'~');
            }
        }
        at = path::join(&at, last);
        while self.files.contains_key(&at) || self.folders.contains_key(&at) {
            at.push(b'~');
        }
        self.put(&at, metadata, value);
    }

    fn link(&mut self, path: &[u8]) {
        for step in path::ancestors(path) {
            self.folders.entry(path::parent(step).into()).or_default().insert(path::file_name(step).into());
        }
    }

    /// Removes a file, or a folder with all that is in it.
    pub fn remove(&mut self, path: &[u8]) {
        let mut pending = vec![BString::from(path)];
        while let Some(next) = pending.pop() {
            self.files.remove(&next);
            pending.extend(self.folders.remove(&next).into_iter().flatten().map(|name| path::join(&next, &name)));
        }
        self.folders.get_mut(path::parent(path)).map(|names| names.remove(path::file_name(path)));
    }

    /// What [`Provider::stat`](crate::vfs::Provider::stat) answers.
    pub fn stat(&self, path: &[u8]) -> Result<Metadata> {
        match self.files.get(path) {
            Some((metadata, _)) => Ok(metadata.clone()),
            None if self.folders.contains_key(path) => Ok(Metadata::folder()),
            None if path::ancestors(path).any(|above| self.files.contains_key(above)) => {
                Err(Code::NotADirectory.into())
            }
            None => Err(Code::NotFound.into()),
        }
    }

    /// What [`Provider::list`](crate::vfs::Provider::list) answers.
    pub fn list(&self, folder: &[u8]) -> Result<Vec<Entry>> {
        self.stat(folder)?.kind.require_folder()?;
        let names = self.folders.get(folder).into_iter().flatten();
        names.map(|name| Ok(Entry::with(name.clone(), self.stat(&path::join(folder, name))?))).collect()
    }

    /// The file at `path`, or the error that opening it should give.
    pub fn file(&self, path: &[u8]) -> Result<&T> {
        self.stat(path)?;
        self.files.get(path).map(|(_, value)| value).ok_or_else(|| Code::IsADirectory.into())
    }

    /// The files at and below `top`.
    pub fn files<'a>(&'a self, top: &'a [u8]) -> impl Iterator<Item = (&'a BString, &'a T)> {
        let sharing = self.files.range(BString::from(top)..).take_while(move |(path, _)| path.starts_with(top));
        sharing.filter(move |(path, _)| path::within(path, top).is_some()).map(|(path, (_, value))| (path, value))
    }
}

/// Something from a server that is trusted for a while.
pub struct Recent<T> {
    lifetime: Duration,
    slot: Mutex<Slot<T>>,
}

struct Slot<T> {
    value: Option<Arc<T>>,
    /// When the value was fetched, unless it has been expired.
    fetched: Option<Instant>,
    /// A failure, and until when it stands. That is as long as it took, so a loop does not wait for it at every turn.
    failure: Option<(Error, Instant)>,
}

impl<T> Recent<T> {
    /// One that has not been fetched yet.
    pub fn new(lifetime: Duration) -> Recent<T> {
        Recent { lifetime, slot: Mutex::new(Slot { value: None, fetched: None, failure: None }) }
    }

    fn fresh(&self, slot: &Slot<T>) -> Option<Arc<T>> {
        slot.value.clone().filter(|_| slot.fetched.is_some_and(|fetched| fetched.elapsed() < self.lifetime))
    }

    /// The value. If it is too old, `fetch` is given it and makes the next, while other callers wait.
    pub fn get(&self, fetch: impl FnOnce(Option<&T>) -> Result<T>) -> Result<Arc<T>> {
        let (mut slot, start) = (lock(&self.slot)?, Instant::now());
        if let Some(value) = self.fresh(&slot) {
            return Ok(value);
        }
        if let Some((error, _)) = slot.failure.as_ref().filter(|(_, until)| start < *until) {
            return Err(error.clone());
        }
        let fetched = fetch(slot.value.as_deref());
        let failure = fetched.as_ref().err().filter(|error| error.code() == Code::Unavailable);
        slot.failure = failure.map(|error| (error.clone(), Instant::now() + start.elapsed()));
        let value = Arc::new(fetched?);
        (slot.value, slot.fetched) = (Some(value.clone()), Some(Instant::now()));
        Ok(value)
    }

    /// The value, if it is at hand and not too old.
    pub fn peek(&self) -> Result<Option<Arc<T>>> {
        Ok(self.fresh(&*lock(&self.slot)?))
    }

    /// Makes the next [`Recent::get`] fetch it.
    pub fn expire(&self) -> Result<()> {
        let mut slot = lock(&self.slot)?;
        (slot.fetched, slot.failure) = (None, None);
        Ok(())
    }

    /// Brings it into line with a change that has been made at the server.
    pub fn update(&self, change: impl FnOnce(&mut T)) -> Result<()>
    where
        T: Clone,
    {
        lock(&self.slot)?.value.as_mut().map(Arc::make_mut).map(change);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_file_is_lost_whatever_its_name() {
        let (mut random, mut snapshot) = (fastrand::Rng::with_seed(1), Snapshot::default());
        for number in 0..300 {
            let name: String = (0..random.usize(..6)).map(|_| ['a', '.', '/', '~'][random.usize(..4)]).collect();
            snapshot.add(&name, Metadata::file(0), number);
        }
        assert_eq!(snapshot.files(b"/").count(), 300);
        for (path, _) in snapshot.files(b"/") {
            assert_eq!(*path, path::clean(b"/", path));
            assert!(snapshot.list(path::parent(path)).unwrap().iter().any(|entry| entry.name == path::file_name(path)));
        }
    }
}
