//! What a kind of mount implements: `stat` and `list`, and whichever of the small traits it can.
//!
//! Paths are clean and start at the mount's root, `/`. A provider never follows a symbolic link: where it meets one
//! before the last name, or as the last name of a call that needs what the link points to, it fails with
//! [`Code::Loop`](crate::Code::Loop), and the mount table follows the link and calls again.

use std::sync::Arc;

use bstr::BString;
use jiff::Timestamp;

use super::{Access, Actions, Changes, Entry, Fingerprints, Graph, History, Index, Metadata, Place, Searchable};
use crate::error::{Code, Error, Result};
use crate::stream::parallel::Width;
use crate::stream::{Content, Fd, FdKind, Input, Sink};

/// A source of files.
pub trait Provider: Send + Sync {
    /// Describes what is at `path`. A link is described itself.
    fn stat(&self, path: &[u8]) -> Result<Metadata>;

    /// All the entries of a folder, in any order, without `.` and `..`.
    fn list(&self, path: &[u8]) -> Result<Vec<Entry>>;

    /// The same for a caller that will want each entry's metadata, which a source may get more cheaply now.
    fn list_described(&self, path: &[u8]) -> Result<Vec<Entry>> {
        self.list(path)
    }

    /// The listings of `path` and of every folder below it, for a source that gets them in one scan.
    fn scan(&self, _path: &[u8]) -> Result<Option<Scan>> {
        Ok(None)
    }

    /// The target of a symbolic link.
    fn read_link(&self, path: &[u8]) -> Result<BString> {
        self.stat(path)?;
        Err(Code::Invalid.into())
    }

    /// Whether the source's own permissions allow this use of a file that exists.
    fn permits(&self, _path: &[u8], _access: Access) -> bool {
        true
    }

    /// How many files are worth reading at once.
    fn width(&self) -> Width {
        Width::Cores
    }

    /// How much the source holds and can hold, if it knows.
    fn space(&self) -> Result<Option<Space>> {
        Ok(None)
    }

    /// How `path` and what is under it are laid out, with examples, in Markdown. `mount` is where the mount is.
    fn explain(&self, _mount: &str, _path: &[u8]) -> Result<String> {
        Ok(String::new())
    }

    /// The state of a source that changes by itself. It is asked for often while the mount is watched, if
    /// [`Mount::is_polled`](super::Mount::is_polled), and gives the same value until it is time to look again.
    fn fingerprints(&self) -> Result<Arc<Fingerprints>> {
        Ok(Arc::default())
    }

    /// The folder whose files the file at `path` shows in another form, as `rows.csv` shows a table's rows.
    fn made_from(&self, _path: &[u8]) -> Option<BString> {
        None
    }

    /// Whether its files and folders stand for values with types or keys, which their bytes alone do not carry.
    fn is_typed(&self) -> bool {
        false
    }

    /// What `path` would hold if `contents` were written over `old`, or why that would be refused. An overlay asks this
    /// of a source that [is typed](Provider::is_typed), so that it shows what applying it will do.
    fn would_hold(&self, _path: &[u8], _old: Option<&[u8]>, contents: &[u8]) -> Result<Vec<u8>> {
        Ok(contents.to_vec())
    }

    /// Fails if the source would refuse to remove `path`. An overlay asks this first.
    fn check_removal(&self, _path: &[u8]) -> Result<()> {
        Ok(())
    }

    /// Drops what it remembers of `path` and all below it, so that the next look sees the source as it is.
    fn refresh(&self, _path: &[u8]) -> Result<()> {
        Ok(())
    }

    /// Reading files.
    fn readable(&self) -> Option<&dyn Readable> {
        None
    }

    /// Writing files and folders.
    fn writable(&self) -> Option<&dyn Writable> {
        None
    }

    /// Making links.
    fn links(&self) -> Option<&dyn Links> {
        None
    }

    /// Setting modes and times.
    fn attributes(&self) -> Option<&dyn Attributes> {
        None
    }

    /// Narrowing a search.
    fn index(&self) -> Option<&dyn Index> {
        None
    }

    /// Ranked search, where scanning would be slower or worse.
    fn searchable(&self) -> Option<&dyn Searchable> {
        None
    }

    /// Edges between files.
    fn graph(&self) -> Option<&dyn Graph> {
        None
    }

    /// Tools and actions.
    fn actions(&self) -> Option<&dyn Actions> {
        None
    }

    /// Where `path` really is, for a provider that only shows other mounts.
    fn bound(&self, _path: &[u8]) -> Result<Option<Place>> {
        Ok(None)
    }

    /// Earlier versions.
    fn history(&self) -> Option<&dyn History> {
        None
    }

    /// The provider itself, for a front end that works with one kind of mount.
    fn as_any(&self) -> Option<&dyn std::any::Any> {
        None
    }

    /// Changes that wait to be applied.
    fn changes(&self) -> Option<&dyn Changes> {
        None
    }
}

impl dyn Provider + '_ {
    /// Opens one of its files, with no mode or rule in the way.
    pub fn input(&self, path: &[u8]) -> Result<Input> {
        Ok(Fd::reading(self.readable().ok_or(Code::Unsupported)?.open(path)?, FdKind::File).input())
    }
}

/// `None` in place of a provider's error that there is nothing at a path, or that a file or a link is in the way.
pub fn if_present<T>(found: Result<T>) -> Result<Option<T>> {
    match found {
        Err(error) if matches!(error.code(), Code::NotFound | Code::NotADirectory | Code::Loop) => Ok(None),
        found => found.map(Some),
    }
}

/// Listings by the path of their folder.
pub type Scan = foldhash::HashMap<BString, Vec<Entry>>;

/// Bytes on a mount, for `df`.
#[derive(Clone, Copy, Debug)]
pub struct Space {
    /// The capacity.
    pub total: u64,
    /// What is taken.
    pub used: u64,
    /// What can still be written.
    pub available: u64,
}

/// A provider whose files have contents.
pub trait Readable {
    /// Opens a file. A folder is [`Code::IsADirectory`].
    fn open(&self, path: &[u8]) -> Result<Content>;

    /// The files of `folder` as a source of their own, if that is a quicker way to open many of them.
    fn within(&self, _folder: &[u8]) -> Option<Box<dyn Readable>> {
        None
    }
}

/// What opening a file for writing does to one that is there. Each of them makes a file that is missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteMode {
    /// Empties it at once: `>`.
    Truncate,
    /// Each write goes at its end, whoever else is writing: `>>`.
    Append,
    /// Fails with [`Code::Exists`].
    Exclusive,
    /// Keeps its contents and writes over them, from the start or after a seek: `<>`.
    Update,
    /// Leaves it alone until `close`, then swaps in the new contents whole, keeping its mode.
    Replace,
}

/// A provider that can be changed. Errors are those of the system calls of the same names.
pub trait Writable {
    /// Opens a file for writing. A new file gets the permission bits `mode`; its folder must exist.
    fn create(&self, path: &[u8], how: WriteMode, mode: u32) -> Result<Box<dyn Sink>>;

    /// Makes one folder.
    fn mkdir(&self, path: &[u8], mode: u32) -> Result<()>;

    /// Removes a file or a link.
    fn unlink(&self, path: &[u8]) -> Result<()>;

    /// Removes an empty folder.
    fn rmdir(&self, path: &[u8]) -> Result<()>;

    /// Moves a file or a folder, replacing a file or an empty folder at `to`.
    fn rename(&self, from: &[u8], to: &[u8]) -> Result<()>;

    /// Cuts a file to `size`, or extends it with zeros.
    fn truncate(&self, _path: &[u8], _size: u64) -> Result<()> {
        Err(Error::unsupported("this mount cannot resize a file"))
    }

    /// Copies a file's contents inside the source, as `Truncate` would write them. Returns false if it has no
    /// better way than reading and writing.
    fn copy(&self, _from: &[u8], _to: &[u8], _mode: u32) -> Result<bool> {
        Ok(false)
    }

    /// Copies a folder and all that is in it to the free path `to`. It is asked only of a source that
    /// [is typed](Provider::is_typed), and returns false if it has no better way than one file at a time.
    fn copy_tree(&self, _from: &[u8], _to: &[u8]) -> Result<bool> {
        Ok(false)
    }

    /// Removes a folder and all that is in it. Returns false if it has no better way than one file at a time.
    fn remove_tree(&self, _path: &[u8]) -> Result<bool> {
        Ok(false)
    }

    /// Runs `work`, whose many changes need not be lasting or visible to other processes until it returns.
    fn batch(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        work()
    }

    /// Runs `work`, which is brief, while no other process can write, if the source can see to that.
    fn alone(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        work()
    }
}

/// A provider that can make links.
pub trait Links {
    /// Makes a symbolic link at `path`.
    fn symlink(&self, target: &[u8], path: &[u8]) -> Result<()>;

    /// Gives the file at `existing` the further name `path`.
    fn hard_link(&self, existing: &[u8], path: &[u8]) -> Result<()>;
}

/// A provider that keeps modes and times.
pub trait Attributes {
    /// Whether it keeps who may read and write, and not only what is executable.
    fn keeps_permissions(&self) -> bool {
        true
    }

    /// Sets the permission bits.
    fn set_mode(&self, path: &[u8], mode: u32) -> Result<()>;

    /// Sets either time or both. On a link, it sets the link's own.
    fn set_times(&self, path: &[u8], accessed: Option<Timestamp>, modified: Option<Timestamp>) -> Result<()>;
}
