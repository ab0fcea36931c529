//! Making, moving and removing files and folders.
//!
//! A folder exists while some key starts with its name. One that is made, or that loses something, gets a marker (an
//! empty object whose key ends with a slash), so that it lasts when it is empty.

use std::io::Read;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use parking_lot::Mutex;

use super::keys::Key;
use super::objects::{Expect, Listed, Object};
use super::writer::until_unopposed;
use super::{S3, WIDTH};
use crate::error::{Code, Error, Result};
use crate::stream::Sink;
use crate::stream::parallel::{self, CONTINUE};
use crate::vfs::{Kind, Provider, Writable, WriteMode, if_present, path};

/// How long a folder is taken to exist still. At worst a write brings back one that another process has just removed.
const TRUST: Duration = Duration::from_secs(2);
const MAX_SEEN: usize = 4096;

/// The folders that were there a moment ago, which saves asking again for each file that goes into one.
#[derive(Default)]
pub struct Seen(Mutex<HashMap<Key, Instant>>);

impl Seen {
    fn has(&self, key: &Key) -> bool {
        self.0.lock().get(key).is_some_and(|when| when.elapsed() < TRUST)
    }

    fn add(&self, key: Key) {
        let mut seen = self.0.lock();
        if seen.len() >= MAX_SEEN {
            seen.clear();
        }
        seen.insert(key, Instant::now());
    }

    fn forget(&self) {
        self.0.lock().clear();
    }
}

fn for_each<T: Sync>(items: &[T], work: impl Fn(&T) -> Result<()> + Sync) -> Result<()> {
    let mut items = items.iter();
    parallel::ordered(WIDTH, |()| Ok(items.next()), || (), |(), item| work(item), |()| CONTINUE)
}

impl S3 {
    /// The key for something new at `path`, whose folder must exist.
    fn new_key(&self, path: &[u8]) -> Result<Key> {
        let (above, key) = (path::parent(path), self.root.join(path)?);
        let folder = self.root.join(above)?;
        if !self.seen.has(&folder) {
            if !self.is_folder(&folder)? {
                self.stat(above)?.kind.require_folder()?;
            }
            self.seen.add(folder);
        }
        Ok(key)
    }

    fn file_key(&self, path: &[u8]) -> Result<Key> {
        match self.new_key(path)? {
            key if self.is_folder(&key)? => Err(Code::IsADirectory.into()),
            key if key.name.is_empty() => Err(Error::unsupported("a file must be inside a bucket")),
            key if !self.may_be_file(path, &key) => {
                Err(Error::invalid("in S3 a name that ends with %2F is a folder's"))
            }
            key => Ok(key),
        }
    }

    /// Makes the folder that holds `path` outlast it.
    fn keep_folder_of(&self, path: &[u8]) -> Result<()> {
        let folder = self.root.join(path::parent(path))?;
        if folder == self.root || folder.name.is_empty() || self.seen.has(&folder.marker()) {
            return Ok(());
        }
        self.client.put(&folder.marker(), Vec::new(), Expect::Anything).map(|()| self.seen.add(folder.marker()))
    }

    fn is_empty(&self, folder: &Key) -> Result<bool> {
        Ok(self.client.first_keys(folder, 2)?.iter().all(|key| *key == folder.prefix()))
    }

    fn objects_below(&self, folder: &Key) -> Result<Vec<(Key, Object)>> {
        let mut objects = Vec::new();
        self.client.list(folder, true, &mut |listed| {
            if let Listed::Object(name, object) = listed {
                objects.push((folder.sibling(name), object));
            }
        })?;
        Ok(objects)
    }

    /// Removes an object that has been copied to `to`. If it has been written since, it is copied again first.
    fn finish_move(&self, from: &Key, mut copied: Object, to: &Key) -> Result<()> {
        until_unopposed(|| {
            let Some(now) = self.client.head(from)? else { return Ok(()) };
            if now.tag != copied.tag {
                self.client.copy(from, &now, to)?;
                copied = now;
                return Err(Code::Conflict.into());
            }
            self.client.delete(from, Expect::Still(&now))
        })
    }

    /// Copies an object as it now is, and returns which state that was.
    fn copy_latest(&self, from: &Key, mut object: Object, to: &Key) -> Result<Object> {
        until_unopposed(|| {
            let copied = self.client.copy(from, &object, to);
            if copied.as_ref().is_err_and(|error| error.code() == Code::Conflict) {
                object = self.client.head(from)?.ok_or(Code::NotFound)?;
            }
            copied
        })?;
        Ok(object)
    }
}

impl Writable for S3 {
    fn create(&self, path: &[u8], how: WriteMode, _mode: u32) -> Result<Box<dyn Sink>> {
        let key = self.file_key(path).map_err(|error| match error.code() {
            Code::IsADirectory if how == WriteMode::Exclusive => Code::Exists.into(),
            _ => error,
        })?;
        self.writers.settle(&key)?;
        let mut start: Box<dyn Read> = Box::new(std::io::empty());
        match how {
            WriteMode::Exclusive => match self.client.put(&key, Vec::new(), Expect::Nothing) {
                Err(error) if error.code() == Code::Conflict => return Err(Code::Exists.into()),
                made => made?,
            },
            WriteMode::Update if self.client.head(&key)?.is_some() => {
                start = Box::new(<dyn Provider>::input(self, path)?);
            }
            _ => {}
        }
        self.writers.open(&self.client, key, how, &mut start)
    }

    fn mkdir(&self, path: &[u8], _mode: u32) -> Result<()> {
        let key = self.new_key(path)?;
        match if_present(self.stat(path))? {
            Some(_) => Err(Code::Exists.into()),
            None if key.name.is_empty() => self.client.make_bucket(&key),
            None => self.client.put(&key.marker(), Vec::new(), Expect::Anything).map(|()| self.seen.add(key)),
        }
    }

    fn unlink(&self, path: &[u8]) -> Result<()> {
        self.stat(path)?.kind.require_file()?;
        let key = self.root.join(path)?;
        self.keep_folder_of(path)?;
        self.client.delete(&key, Expect::Anything).map(|()| self.writers.redirect(&key, None))
    }

    fn rmdir(&self, path: &[u8]) -> Result<()> {
        self.stat(path)?.kind.require_folder()?;
        let key = self.root.join(path)?;
        if !self.is_empty(&key)? {
            return Err(Code::NotEmpty.into());
        }
        self.keep_folder_of(path)?;
        self.seen.forget();
        self.client.delete(&key.marker(), Expect::Anything)
    }

    /// Nothing is removed until everything has been copied, so a failure never loses an object.
    fn rename(&self, from: &[u8], to: &[u8]) -> Result<()> {
        let is_folder = self.stat(from)?.is_folder();
        let (old, new) = (self.root.join(from)?, self.new_key(to)?);
        if old == new {
            return Ok(());
        } else if old.name.is_empty() || new.name.is_empty() {
            return Err(Error::unsupported("a bucket cannot be moved, or made by a move"));
        } else if old.holds(&new) {
            return Err(Code::Invalid.into());
        }
        if let Some(kind) = if_present(self.stat(to))?.map(|replaced| replaced.kind) {
            kind.may_give_way(is_folder)?;
            if kind == Kind::Folder && !self.is_empty(&new)? {
                return Err(Code::NotEmpty.into());
            }
        }
        let objects = match is_folder {
            true => self.objects_below(&old)?,
            false => vec![(old.clone(), self.client.head(&old)?.ok_or(Code::NotFound)?)],
        };
        let objects: Vec<_> = objects.into_iter().map(|(key, object)| (key, Mutex::new(object))).collect();
        let moved = |key: &Key| match is_folder {
            true => new.sibling(new.prefix() + &key.name[old.prefix().len()..]),
            false => new.clone(),
        };
        for_each(&objects, |(key, object)| match key.name.ends_with('/') && object.lock().size == 0 {
            true => self.client.put(&moved(key), Vec::new(), Expect::Anything),
            false => {
                let mut object = object.lock();
                self.copy_latest(key, object.clone(), &moved(key)).map(|copied| *object = copied)
            }
        })?;
        self.keep_folder_of(from)?;
        self.seen.forget();
        self.writers.redirect(&new, None);
        self.writers.redirect(&old, Some(&new));
        for_each(&objects, |(key, object)| self.finish_move(key, object.lock().clone(), &moved(key)))
    }

    fn truncate(&self, path: &[u8], size: u64) -> Result<()> {
        let mut data = <dyn Provider>::input(self, path)?.chain(std::io::repeat(0)).take(size);
        self.client.upload(&self.root.join(path)?, None, &mut data, size, Expect::Anything)
    }

    fn copy(&self, from: &[u8], to: &[u8], _mode: u32) -> Result<bool> {
        let (old, new) = (self.settled(from)?, self.file_key(to)?);
        let Some(object) = self.client.head(&old)?.filter(|_| old != new) else { return Ok(false) };
        self.writers.settle(&new)?;
        self.copy_latest(&old, object, &new).map(|_| true)
    }

    fn remove_tree(&self, path: &[u8]) -> Result<bool> {
        self.stat(path)?.kind.require_folder()?;
        let key = self.root.join(path)?;
        self.keep_folder_of(path)?;
        self.seen.forget();
        self.writers.redirect(&key, None);
        for_each(&self.objects_below(&key)?, |(key, _)| self.client.delete(key, Expect::Anything))?;
        if key.name.is_empty() {
            self.client.delete(&key, Expect::Anything)?;
        }
        Ok(true)
    }
}
