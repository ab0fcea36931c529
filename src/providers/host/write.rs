//! Changing a host folder.

use std::os::fd::{AsFd, OwnedFd};

use jiff::Timestamp;
use rustix::fs::{self, AtFlags, Mode, OFlags, Timespec, Timestamps};
use rustix::io::Errno;

use super::file::HostFile;
use super::{HostFolder, OPEN_ONLY, beneath, require_regular};
use crate::error::{Code, Result};
use crate::stream::{Sink, Span};
use crate::vfs::{Attributes, Links, Writable, WriteMode, path};

/// Bits that the process's own umask usually takes away, and that a script's umask may leave in.
const USUALLY_MASKED: u32 = 0o022;

fn bits(mode: u32) -> Mode {
    Mode::from_bits_truncate(mode as _)
}

impl HostFolder {
    fn open_to_write(&self, path: &[u8], flags: OFlags, mode: u32) -> Result<OwnedFd> {
        self.private.check_changeable(path)?;
        let open = |flags| beneath::open(self.root.as_fd(), path, flags | OFlags::WRONLY | OPEN_ONLY, bits(mode));
        if mode & USUALLY_MASKED != 0
            && let Ok(new) = open(flags | OFlags::EXCL)
        {
            fs::fchmod(&new, bits(mode))?;
            return Ok(new);
        }
        // A pipe with no reader, or a socket, fails to open.
        let file =
            open(flags).map_err(|errno| if errno == Errno::NXIO { super::special_file() } else { errno.into() })?;
        require_regular(&fs::fstat(&file)?)?;
        Ok(file)
    }

    fn replace(&self, path: &[u8], mode: u32) -> Result<Replacement> {
        self.private.check_changeable(path)?;
        let folder = self.open_path(path::parent(path), beneath::HANDLE)?;
        let name = path::file_name(path).to_vec();
        let old = match fs::statat(&folder, &name[..], AtFlags::SYMLINK_NOFOLLOW) {
            Ok(old) => require_regular(&old).map(|()| Some(old))?,
            Err(Errno::NOENT) => None,
            Err(errno) => return Err(errno.into()),
        };
        let draft = path::draft_name();
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let file = fs::openat(&folder, &draft, flags, bits(if old.is_some() { 0o600 } else { mode }))?;
        let replacement = Replacement { file: HostFile(file, None), folder, draft: Some(draft), name };
        if let Some(old) = old {
            // Only root can give a file away. For anyone else the new file is their own, as with GNU sed.
            let _ = fs::fchown(
                &replacement.file.0,
                Some(fs::Uid::from_raw(old.st_uid)),
                Some(fs::Gid::from_raw(old.st_gid)),
            );
            fs::fchmod(&replacement.file.0, Mode::from_raw_mode(old.st_mode))?;
        }
        Ok(replacement)
    }
}

impl Writable for HostFolder {
    fn create(&self, path: &[u8], how: WriteMode, mode: u32) -> Result<Box<dyn Sink>> {
        let flags = match how {
            WriteMode::Replace => return Ok(Box::new(self.replace(path, mode)?)),
            WriteMode::Truncate => OFlags::TRUNC,
            WriteMode::Append => OFlags::APPEND,
            WriteMode::Exclusive => OFlags::EXCL,
            WriteMode::Update => OFlags::empty(),
        };
        Ok(Box::new(HostFile(self.open_to_write(path, flags | OFlags::CREATE, mode)?, None)))
    }

    fn mkdir(&self, path: &[u8], mode: u32) -> Result<()> {
        self.private.check_changeable(path)?;
        let (folder, name) = self.parent(path)?;
        fs::mkdirat(&folder, name, bits(mode))?;
        if mode & USUALLY_MASKED != 0 {
            beneath::set_mode(folder.as_fd(), name, bits(mode))?;
        }
        Ok(())
    }

    fn unlink(&self, path: &[u8]) -> Result<()> {
        self.private.check_movable(path)?;
        let (folder, name) = self.parent(path)?;
        Ok(fs::unlinkat(folder, name, AtFlags::empty())?)
    }

    fn rmdir(&self, path: &[u8]) -> Result<()> {
        let (folder, name) = self.parent(path)?;
        Ok(fs::unlinkat(folder, name, AtFlags::REMOVEDIR)?)
    }

    fn rename(&self, from: &[u8], to: &[u8]) -> Result<()> {
        self.private.check_movable(from)?;
        self.private.check_changeable(to).and(self.private.check_movable(to))?;
        let ((old_folder, old_name), (new_folder, new_name)) = (self.parent(from)?, self.parent(to)?);
        fs::renameat(old_folder, old_name, new_folder, new_name)
            .map_err(|errno| if errno == Errno::EXIST { Code::NotEmpty.into() } else { errno.into() })
    }

    fn truncate(&self, path: &[u8], size: u64) -> Result<()> {
        Ok(fs::ftruncate(self.open_to_write(path, OFlags::empty(), 0)?, size)?)
    }
}

impl Links for HostFolder {
    fn symlink(&self, target: &[u8], path: &[u8]) -> Result<()> {
        self.private.check_changeable(path).and(self.private.check_movable(path))?;
        let (folder, name) = self.parent(path)?;
        Ok(fs::symlinkat(target, folder, name)?)
    }

    fn hard_link(&self, existing: &[u8], path: &[u8]) -> Result<()> {
        self.private.check_changeable(path).and(self.private.check_movable(path))?;
        let ((old_folder, old_name), (new_folder, new_name)) = (self.parent(existing)?, self.parent(path)?);
        Ok(fs::linkat(old_folder, old_name, new_folder, new_name, AtFlags::empty())?)
    }
}

impl Attributes for HostFolder {
    fn set_mode(&self, path: &[u8], mode: u32) -> Result<()> {
        let (folder, name) = self.parent(path)?;
        Ok(beneath::set_mode(folder.as_fd(), name, bits(mode))?)
    }

    fn set_times(&self, path: &[u8], accessed: Option<Timestamp>, modified: Option<Timestamp>) -> Result<()> {
        const SECOND: i128 = 1_000_000_000;
        let spec = |time: Option<Timestamp>| match time.map(Timestamp::as_nanosecond) {
            Some(nanos) => Timespec { tv_sec: nanos.div_euclid(SECOND) as _, tv_nsec: nanos.rem_euclid(SECOND) as _ },
            None => Timespec { tv_sec: 0, tv_nsec: fs::UTIME_OMIT },
        };
        let (folder, name) = self.parent(path)?;
        let times = Timestamps { last_access: spec(accessed), last_modification: spec(modified) };
        Ok(fs::utimensat(folder, name, &times, AtFlags::SYMLINK_NOFOLLOW)?)
    }
}

/// New contents, written beside the file and renamed over it when complete.
struct Replacement {
    file: HostFile<OwnedFd>,
    folder: OwnedFd,
    draft: Option<String>,
    name: Vec<u8>,
}

impl Sink for Replacement {
    fn write(&mut self, data: &[u8]) -> Result<()> {
        self.file.write(data)
    }

    fn lend(&mut self, span: &Span) -> Result<bool> {
        self.file.lend(span)
    }

    fn close(&mut self) -> Result<()> {
        if let Some(draft) = &self.draft {
            fs::renameat(&self.folder, draft, &self.folder, &self.name[..])?;
        }
        self.draft = None;
        Ok(())
    }
}

impl Drop for Replacement {
    fn drop(&mut self) {
        if let Some(draft) = &self.draft {
            // The failure that abandoned the draft is the one worth reporting.
            let _ = fs::unlinkat(&self.folder, draft, AtFlags::empty());
        }
    }
}
