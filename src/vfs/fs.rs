//! One process's view of the tree, and the ways to read it. The ways to change it are in `write`.

use std::sync::Arc;

use bstr::{BString, ByteSlice};

use super::{Entry, Follow, Kind, Metadata, Place, Space, Tree, if_present, path};
use crate::error::{Code, Result};
use crate::stream::parallel::Width;
use crate::stream::{Descriptors, Fd, FdKind, Input, check};

/// A use of a file, for `test -r`, `-w` and `-x`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Reading it.
    Read,
    /// Changing it.
    Write,
    /// Running it, or entering a folder.
    Execute,
}

/// The tree with a current folder, a umask and open descriptors. It is cheap to clone.
///
/// Methods take paths as a user types them. An error prints as `PATH: reason`.
#[derive(Clone)]
pub struct Fs {
    tree: Arc<Tree>,
    cwd: Arc<[u8]>,
    /// Permission bits that new files do not get.
    pub umask: u32,
    /// The umask that the session began with, which says nothing of what a script wants.
    pub(super) first_umask: u32,
    shows_actions: bool,
    /// The open descriptors, which are also the files in `/dev/fd`.
    pub fds: Descriptors,
}

impl Fs {
    /// A view from `cwd`, which is taken on trust so that no mount need connect.
    pub fn new(tree: Arc<Tree>, cwd: &[u8], fds: Descriptors) -> Fs {
        Fs {
            tree,
            cwd: path::clean(b"/", cwd).as_slice().into(),
            umask: 0o022,
            first_umask: 0o022,
            shows_actions: false,
            fds,
        }
    }

    /// The same, beginning with another umask.
    pub fn with_umask(self, umask: u32) -> Fs {
        Fs { umask, first_umask: umask, ..self }
    }

    /// A view for looking around, in which `stat` finds the `.actions` of every path. In others it finds only a real
    /// one, so that a script which tests for that name, or makes it, works as in bash.
    pub fn showing_actions(&self) -> Fs {
        Fs { shows_actions: true, ..self.clone() }
    }

    /// The mount table.
    pub fn tree(&self) -> &Arc<Tree> {
        &self.tree
    }

    /// The current folder, with no link in it.
    pub fn cwd(&self) -> &[u8] {
        &self.cwd
    }

    /// Moves to another folder.
    pub fn set_cwd(&mut self, path: &[u8]) -> Result<()> {
        let folder = self.at(path, Follow::All, |place| match place.stat_following()?.kind {
            Kind::Folder => Ok(place.path.clone()),
            _ => Err(Code::NotADirectory.into()),
        })?;
        self.cwd = folder.as_slice().into();
        Ok(())
    }

    /// The clean absolute form of `path`, with no look at links.
    pub fn absolute(&self, path: &[u8]) -> BString {
        path::clean(&self.cwd, path)
    }

    /// The absolute path, with no link in it, of something that exists.
    pub fn real_path(&self, path: &[u8]) -> Result<BString> {
        self.at(path, Follow::All, |place| self.stat_place(place, Follow::All).map(|_| place.path.clone()))
    }

    /// Describes what `path` leads to.
    pub fn stat(&self, path: &[u8]) -> Result<Metadata> {
        self.at(path, Follow::All, |place| self.stat_place(place, Follow::All))
    }

    /// Describes `path` itself, even if it is a link.
    pub fn lstat(&self, path: &[u8]) -> Result<Metadata> {
        self.at(path, Follow::AllButLast, |place| self.stat_place(place, Follow::AllButLast))
    }

    /// The length of the file that `metadata` describes, by reading it if that is the only way to know.
    pub fn size(&self, path: &[u8], metadata: &Metadata) -> Result<u64> {
        metadata.size.map_or_else(|| self.open(path)?.skip(u64::MAX), Ok)
    }

    /// Whether `path` exists and allows this use.
    pub fn permits(&self, path: &[u8], access: Access) -> bool {
        let allowed = self.at(path, Follow::All, |place| {
            let metadata = self.stat_place(place, Follow::All)?;
            match access {
                Access::Write if self.descriptor(place).is_none() => drop(place.mount.writable(place.inner(), false)?),
                Access::Read | Access::Execute
                    if super::actions::is_within_folder(&place.path) && metadata.mode == 0o555 =>
                {
                    return Ok(true);
                }
                Access::Execute if !metadata.is_folder() && metadata.mode & 0o111 == 0 => return Ok(false),
                _ => {}
            }
            Ok(place.above_mount
                || metadata.kind == Kind::Pipe
                || place.mount.provider()?.permits(place.inner(), access))
        });
        allowed.unwrap_or(false)
    }

    /// The target of a symbolic link.
    pub fn read_link(&self, path: &[u8]) -> Result<BString> {
        self.at(path, Follow::AllButLast, |place| place.mount.visible(place.inner())?.read_link(place.inner()))
    }

    /// The entries of a folder, in byte order, without `.` and `..`.
    pub fn list(&self, path: &[u8]) -> Result<Vec<Entry>> {
        check()?;
        self.at(path, Follow::All, |place| self.complete_listing(place, place.mount.list(place.inner())))
    }

    /// The same, with each entry's metadata where the mount can get it more cheaply than by `lstat`.
    pub fn list_described(&self, path: &[u8]) -> Result<Vec<Entry>> {
        check()?;
        self.at(path, Follow::All, |place| self.complete_listing(place, place.mount.list_described(place.inner())))
    }

    /// Opens a file for reading.
    pub fn open(&self, path: &[u8]) -> Result<Input> {
        self.open_fd(path).map(|fd| fd.input())
    }

    /// Opens a file for reading, as a descriptor that commands can share.
    pub fn open_fd(&self, path: &[u8]) -> Result<Fd> {
        self.at(path, Follow::All, |place| {
            if let Some(fd) = self.descriptor(place) {
                return fd.map(Fd::reopened);
            }
            if let Some(pipe) = self.tree.fifos.get(&place.path) {
                return pipe.open(true, false);
            }
            if place.above_mount {
                return Err(Code::IsADirectory.into());
            }
            let content = place.mount.open(place.inner())?;
            Ok(Fd::new(Some(content), None, fd_kind(place), Some(place.path.clone())))
        })
    }

    /// All of a file, within the memory limit.
    pub fn read(&self, path: &[u8]) -> Result<Vec<u8>> {
        self.open(path)?.read_all().map_err(|error| error.about(path))
    }

    /// How many files below `path` are worth reading at once.
    pub fn width(&self, path: &[u8]) -> Width {
        self.locate(path, Follow::All).and_then(|place| Ok(place.mount.provider()?.width())).unwrap_or(Width::Cores)
    }

    /// How full the mount that holds `path` is, if it knows.
    pub fn space(&self, path: &[u8]) -> Result<Option<Space>> {
        self.at(path, Follow::All, |place| place.stat_following().and_then(|_| place.mount.provider()?.space()))
    }

    /// The descriptor that a path in `/dev/fd` stands for.
    pub(super) fn descriptor(&self, place: &Place) -> Option<Result<&Fd>> {
        let name = place.path.strip_prefix(b"/dev/fd/")?;
        let number = name.to_str().ok().and_then(|name| name.parse().ok());
        Some(number.and_then(|number| self.fds.get(number)).ok_or_else(|| Code::NotFound.into()))
    }

    fn stat_place(&self, place: &Place, follow: Follow) -> Result<Metadata> {
        if self.tree.fifos.get(&place.path).is_some() {
            return Ok(Metadata::new(Kind::Pipe, Some(0)));
        }
        if !self.shows_actions && place.path != self.cwd() && place.is_folder_of_actions() {
            return Err(Code::NotFound.into());
        }
        let Some(fd) = self.descriptor(place).transpose()? else {
            return if follow == Follow::All { place.stat_following() } else { place.stat() };
        };
        let mut metadata = match (fd.kind(), fd.path()) {
            (FdKind::File, Some(path)) => return self.stat(path),
            (FdKind::File, None) => Metadata::new(Kind::File, fd.input().rest()?.map(|span| span.range.end)),
            (FdKind::Pipe, _) => Metadata::new(Kind::Pipe, Some(0)),
            (FdKind::Terminal(_) | FdKind::Device, _) => Metadata::new(Kind::Device, Some(0)),
        };
        place.mount.identify(place.inner(), &mut metadata);
        Ok(metadata)
    }

    /// Adds to a mount's own listing what only the tree knows, and sorts it.
    pub(super) fn complete_listing(&self, place: &Place, listed: Result<Vec<Entry>>) -> Result<Vec<Entry>> {
        let mut entries = if place.above_mount { if_present(listed)?.unwrap_or_default() } else { listed? };
        if place.above_mount {
            self.tree.add_mount_points(&place.path, &mut entries);
        } else if place.path == "/dev/fd" {
            entries.extend(self.fds.numbers().map(|number| Entry::new(number.to_string(), Kind::Pipe)));
        }
        self.tree.fifos.add_to_listing(&place.path, &mut entries);
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }
}

pub(super) fn fd_kind(place: &Place) -> FdKind {
    if place.mount.system && place.mount.path() == "/dev" { FdKind::Device } else { FdKind::File }
}
