//! Puts the members of an archive in a folder, and nowhere else: not by `..`, by an absolute name, or through a link.

use std::io::Read;

use bstr::BString;
use jiff::Timestamp;

use crate::commands::files::realpath::{Existence, resolve};
use crate::commands::files::target::replace_with;
use crate::commands::files::{if_found, if_supported};
use crate::error::{Code, Error, Result};
use crate::stream::{CHUNK, Output, check};
use crate::vfs::{Follow, Fs, Kind, WriteMode, path};

/// What an archive says of a member besides its contents.
#[derive(Clone, Copy)]
pub struct Attributes {
    pub mode: u32,
    pub modified: Option<Timestamp>,
}

pub struct Unpacker<'a> {
    fs: &'a Fs,
    root: BString,
    /// The latest folder that was found to lie inside the root, and to exist.
    checked: BString,
    folders: Vec<(BString, Attributes)>,
}

/// Copies all that `reader` has, checking for a cancel, and returns how much that was.
pub fn pump(reader: &mut dyn Read, out: &mut Output) -> Result<u64> {
    let mut total = 0;
    loop {
        check()?;
        let count = reader.take(CHUNK as u64).read_to_end(out.buffer())?;
        out.commit()?;
        total += count as u64;
        if count < CHUNK {
            return Ok(total);
        }
    }
}

impl<'a> Unpacker<'a> {
    pub fn new(fs: &'a Fs, root: &[u8]) -> Result<Self> {
        let root = fs.real_path(&path::join(root, b"."))?;
        Ok(Self { fs, checked: root.clone(), root, folders: Vec::new() })
    }

    /// Where a member goes. The folders above it are made.
    pub fn place(&mut self, name: &[u8]) -> Result<BString> {
        if path::names(name).any(|name| name == b"..") {
            return Err(Error::new(Code::NotPermitted, "Member name contains '..'"));
        }
        let place = path::names(name).fold(self.root.clone(), |folder, name| path::join(&folder, name));
        let parent = path::parent(&place);
        if place != self.root && parent != self.checked {
            if path::within(&resolve(self.fs, parent, Existence::Optional)?, &self.root).is_none() {
                return Err(Error::new(Code::NotPermitted, "a link in its path leads outside the target folder"));
            }
            self.fs.mkdir_all(parent)?;
            self.checked = parent.into();
        }
        Ok(place)
    }

    pub fn folder(&mut self, place: BString, attributes: Attributes) -> Result<()> {
        match if_found(self.fs.lstat(&place))? {
            Some(old) if old.is_folder() => {}
            Some(_) => self.fs.unlink(&place).and_then(|()| self.fs.mkdir(&place, 0o777))?,
            None => self.fs.mkdir(&place, 0o777)?,
        }
        self.checked = place.clone();
        self.folders.push((place, attributes));
        Ok(())
    }

    /// An old file stays until all of the new one has been read.
    pub fn file(&mut self, place: &[u8], contents: &mut dyn Read, attributes: Attributes) -> Result<()> {
        let (fs, mode) = (self.fs, attributes.mode & 0o777);
        let (fd, is_new) = match fs.create_fd(place, WriteMode::Exclusive, mode) {
            Err(error) if error.code() == Code::Exists => {
                if fs.lstat(place)?.kind == Kind::Link {
                    fs.unlink(place)?;
                }
                (fs.create_fd(place, WriteMode::Replace, mode)?, false)
            }
            fd => (fd?, true),
        };
        let mut out = fd.output();
        drop(fd);
        pump(contents, &mut out).and_then(|_| out.close())?;
        if !is_new || mode & fs.umask != 0 {
            if_supported(fs.set_mode(place, mode))?;
        }
        self.date(place, attributes)
    }

    pub fn symlink(&mut self, place: &[u8], target: &[u8], attributes: Attributes) -> Result<()> {
        self.checked = self.root.clone();
        replace_with(self.fs, place, |draft| self.fs.symlink(target, draft))?;
        self.date(place, attributes)
    }

    /// `earlier` is the name of another member. A mount without links gets a copy.
    pub fn hard_link(&mut self, place: &[u8], earlier: &[u8]) -> Result<()> {
        let (fs, earlier) = (self.fs, self.place(earlier)?);
        self.checked = self.root.clone();
        let source = fs.lstat(&earlier)?;
        replace_with(fs, place, |draft| match fs.hard_link(&earlier, draft) {
            Err(error) if error.code() == Code::Unsupported && source.is_file() => {
                fs.copy(&earlier, draft, source.mode)
            }
            linked => linked,
        })
    }

    fn date(&self, place: &[u8], attributes: Attributes) -> Result<()> {
        attributes
            .modified
            .map_or(Ok(()), |time| if_supported(self.fs.set_times(place, Follow::AllButLast, None, Some(time))))
    }

    /// Gives the folders their modes and times, now that nothing more is to go in them.
    pub fn finish(self) -> Result<()> {
        for (place, attributes) in self.folders.iter().rev() {
            // A later member may have redirected a link in the path.
            if path::within(&self.fs.real_path(place)?, &self.root).is_some() {
                if_supported(self.fs.set_mode(place, attributes.mode & 0o1777))
                    .and_then(|()| self.date(place, *attributes))?;
            }
        }
        Ok(())
    }
}
