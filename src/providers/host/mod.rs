//! A folder of the host.
//!
//! Everything is opened from a handle on that folder, and the kernel is told to follow no link on the way. So no path
//! leaves it, even if another program swaps a folder for a link meanwhile.

mod beneath;
pub mod draft;
mod file;
pub mod private;
pub mod stdio;
mod write;

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::sync::Arc;

use bstr::BString;
use jiff::Timestamp;
use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, Stat};

use super::{Connect, Source, SourceKind, host_path};
use crate::error::{Code, Error, Result};
use crate::stream::Content;
use crate::vfs::{self, Access, Attributes, Entry, Kind, Links, Metadata, Provider, Readable, Space, Writable, path};

/// A source with no prefix.
pub const KIND: SourceKind = SourceKind {
    name: "host",
    prefixes: &[],
    summary: ("DIR", "a host folder"),
    settings: &[],
    default_mode: vfs::Mode::ReadWrite,
    prepare,
    names_a_file: true,
    is_quick_to_walk: true,
    ..SourceKind::USUAL
};

/// Unlike other sources, a folder is opened at once: one that is missing is a slip in its name.
fn prepare(source: &mut Source) -> Result<Connect> {
    let folder = host_path(source.text, source.base)?;
    let provider = Arc::new(HostFolder::open(&folder).map_err(|error| {
        match error.code() {
            Code::NotFound => Error::new(Code::NotFound, format!("the folder {} does not exist", folder.display()))
                .hint("make it, or correct the source"),
            Code::NotADirectory => Error::new(Code::NotADirectory, format!("{} is not a folder", folder.display()))
                .hint("mount the folder that holds it, or use doc:, sqlite: or store:"),
            _ => Error::new(error.code(), format!("cannot open {}: {}", folder.display(), error.message())),
        }
    })?);
    Ok(Box::new(move || Ok(provider.clone())))
}

/// A folder of the host, which nothing can leave.
pub struct HostFolder {
    root: OwnedFd,
    private: private::View,
}

/// The folder that holds a path.
enum Parent<'a> {
    Root(BorrowedFd<'a>),
    Opened(OwnedFd),
}

impl AsFd for Parent<'_> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        match self {
            Parent::Root(fd) => *fd,
            Parent::Opened(fd) => fd.as_fd(),
        }
    }
}

impl HostFolder {
    /// Opens the folder.
    pub fn open(folder: &Path) -> Result<HostFolder> {
        let root = fs::open(folder, OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?;
        let location = std::fs::canonicalize(folder)?.into_os_string().into_vec();
        Ok(HostFolder { root, private: private::View::new(location.into()) })
    }

    fn open_path(&self, path: &[u8], flags: OFlags) -> Result<OwnedFd> {
        self.private.check_visible(path)?;
        Ok(beneath::open(self.root.as_fd(), path, flags, Mode::empty())?)
    }

    /// The folder that holds `path`, and the name within it.
    fn parent<'a>(&self, path: &'a [u8]) -> Result<(Parent<'_>, &'a [u8])> {
        self.private.check_visible(path)?;
        let name = if path == b"/" { b"." } else { path::file_name(path) };
        Ok(match path::parent(path) {
            b"/" => (Parent::Root(self.root.as_fd()), name),
            folder => (Parent::Opened(beneath::open(self.root.as_fd(), folder, beneath::HANDLE, Mode::empty())?), name),
        })
    }
}

impl Provider for HostFolder {
    fn stat(&self, path: &[u8]) -> Result<Metadata> {
        let (folder, name) = self.parent(path)?;
        Ok(metadata(&fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?))
    }

    fn list(&self, path: &[u8]) -> Result<Vec<Entry>> {
        let folder = self.open_path(path, OFlags::RDONLY | OFlags::DIRECTORY)?;
        let mut entries = Vec::new();
        beneath::read_folder(&folder, |name, file_type| {
            let file_type = match file_type {
                FileType::Unknown => {
                    FileType::from_raw_mode(fs::statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW)?.st_mode)
                }
                known => known,
            };
            entries.push(Entry::new(name, kind(file_type)));
            Ok(())
        })?;
        self.private.filter(path, &mut entries);
        Ok(entries)
    }

    fn list_described(&self, path: &[u8]) -> Result<Vec<Entry>> {
        let (folder, mut entries) = (self.open_path(path, beneath::HANDLE)?, self.list(path)?);
        for batch in entries.chunks_mut(1024) {
            crate::stream::check()?;
            for entry in batch {
                // Whoever asks about an entry that is left bare gets the error.
                let found = fs::statat(&folder, entry.name.as_slice(), AtFlags::SYMLINK_NOFOLLOW);
                entry.metadata = found.ok().map(|found| metadata(&found).into());
            }
        }
        Ok(entries)
    }

    fn read_link(&self, path: &[u8]) -> Result<BString> {
        let (folder, name) = self.parent(path)?;
        Ok(fs::readlinkat(folder, name, Vec::new())?.into_bytes().into())
    }

    fn permits(&self, path: &[u8], access: Access) -> bool {
        let access = match access {
            Access::Read => fs::Access::READ_OK,
            Access::Write => fs::Access::WRITE_OK,
            // grasp runs scripts itself, so a disk mounted `noexec` is no bar.
            Access::Execute => fs::Access::EXISTS,
        };
        self.parent(path).is_ok_and(|(folder, name)| fs::accessat(folder, name, access, AtFlags::empty()).is_ok())
    }

    fn space(&self) -> Result<Option<Space>> {
        let disk = fs::fstatvfs(&self.root)?;
        let bytes = |blocks: u64| blocks * disk.f_frsize;
        Ok(Some(Space {
            total: bytes(disk.f_blocks),
            used: bytes(disk.f_blocks - disk.f_bfree),
            available: bytes(disk.f_bavail),
        }))
    }

    fn explain(&self, _mount: &str, _path: &[u8]) -> Result<String> {
        Ok("A folder of the host. Symbolic links are followed within grasp's tree, never out to the host.".into())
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

impl Readable for HostFolder {
    fn open(&self, path: &[u8]) -> Result<Content> {
        let fd = self.open_path(path, OFlags::RDONLY | OPEN_ONLY)?;
        let stat = fs::fstat(&fd)?;
        require_regular(&stat)?;
        Ok(Content::Ranges(Arc::new(file::HostFile(fd, Some(stat.st_size as u64)))))
    }

    fn within(&self, folder: &[u8]) -> Option<Box<dyn Readable>> {
        let root = self.open_path(folder, beneath::HANDLE).ok()?;
        Some(Box::new(HostFolder { root, private: self.private.within(folder) }))
    }
}

/// Keeps the mere opening of a pipe or a terminal from waiting or having effects.
const OPEN_ONLY: OFlags = OFlags::NONBLOCK.union(OFlags::NOCTTY);

/// Devices, pipes and sockets lead out of the folder, to hardware and to other programs.
fn require_regular(stat: &Stat) -> Result<()> {
    match FileType::from_raw_mode(stat.st_mode) {
        FileType::RegularFile => Ok(()),
        FileType::Directory => Err(Code::IsADirectory.into()),
        FileType::Symlink => Err(Code::Loop.into()),
        _ => Err(special_file()),
    }
}

fn special_file() -> Error {
    Error::from(Code::PermissionDenied).hint("grasp opens no device, pipe or socket of the host")
}

fn kind(file_type: FileType) -> Kind {
    match file_type {
        FileType::Directory => Kind::Folder,
        FileType::Symlink => Kind::Link,
        FileType::Fifo => Kind::Pipe,
        FileType::Socket => Kind::Socket,
        FileType::CharacterDevice => Kind::Device,
        FileType::BlockDevice => Kind::BlockDevice,
        FileType::RegularFile | FileType::Unknown => Kind::File,
    }
}

#[allow(clippy::unnecessary_cast, reason = "the types of these fields differ between systems")]
fn metadata(stat: &Stat) -> Metadata {
    let time = |seconds, nanos| Timestamp::new(seconds, nanos).unwrap_or_default();
    Metadata {
        kind: kind(FileType::from_raw_mode(stat.st_mode)),
        size: Some(stat.st_size as u64),
        mode: stat.st_mode as u32 & 0o7777,
        modified: time(stat.st_mtime as i64, stat.st_mtime_nsec as i32),
        accessed: time(stat.st_atime as i64, stat.st_atime_nsec as i32),
        changed: time(stat.st_ctime as i64, stat.st_ctime_nsec as i32),
        device: stat.st_dev as u64,
        inode: stat.st_ino as u64,
        links: stat.st_nlink as u64,
        blocks: Some(stat.st_blocks as u64),
    }
}
