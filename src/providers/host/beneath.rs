//! The system calls that differ between Linux and other systems.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::fs::{self, AtFlags, FileType, Mode, OFlags};
use rustix::io::{Errno, Result};

use crate::vfs::path;

/// Opens a folder only to name things in it, which on Linux needs no right to list it.
#[cfg(target_os = "linux")]
pub const HANDLE: OFlags = OFlags::PATH.union(OFlags::DIRECTORY);
#[cfg(not(target_os = "linux"))]
pub const HANDLE: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY);

/// Opens the clean `path` inside `root`. A symbolic link anywhere in it is `ELOOP`.
pub fn open(root: BorrowedFd, path: &[u8], flags: OFlags, mode: Mode) -> Result<OwnedFd> {
    let relative = if path == b"/" { b"." } else { &path[1..] };
    #[cfg(target_os = "linux")]
    {
        let confined = fs::ResolveFlags::BENEATH | fs::ResolveFlags::NO_SYMLINKS;
        match fs::openat2(root, relative, flags | OFlags::CLOEXEC, mode, confined) {
            // Kernels before 5.6 lack the call, and some container filters forbid it.
            Err(Errno::NOSYS | Errno::PERM) => {}
            opened => return opened,
        }
    }
    open_name_by_name(root, relative, flags, mode)
}

fn open_name_by_name(root: BorrowedFd, relative: &[u8], flags: OFlags, mode: Mode) -> Result<OwnedFd> {
    let mut folder: Option<OwnedFd> = None;
    for name in path::names(path::parent(relative)) {
        folder = Some(open_name(folder.as_ref().map_or(root, AsFd::as_fd), name, HANDLE, Mode::empty())?);
    }
    open_name(folder.as_ref().map_or(root, AsFd::as_fd), path::file_name(relative), flags, mode)
}

fn open_name(folder: BorrowedFd, name: &[u8], flags: OFlags, mode: Mode) -> Result<OwnedFd> {
    let is_link = || {
        fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)
            .is_ok_and(|stat| FileType::from_raw_mode(stat.st_mode) == FileType::Symlink)
    };
    match fs::openat(folder, name, flags | OFlags::NOFOLLOW | OFlags::CLOEXEC, mode) {
        Err(Errno::NOTDIR) if is_link() => Err(Errno::LOOP),
        opened => opened,
    }
}

/// Calls `each` on the entries of a folder, apart from `.` and `..`.
pub fn read_folder(folder: &OwnedFd, mut each: impl FnMut(&[u8], FileType) -> Result<()>) -> Result<()> {
    #[cfg(target_os = "linux")]
    let mut buffer = [std::mem::MaybeUninit::uninit(); 32 * 1024];
    #[cfg(target_os = "linux")]
    let mut entries = fs::RawDir::new(folder, &mut buffer);
    #[cfg(not(target_os = "linux"))]
    let mut entries = fs::Dir::read_from(folder)?;
    while let Some(entry) = entries.next().transpose()? {
        match entry.file_name().to_bytes() {
            b"." | b".." => {}
            name => each(name, entry.file_type())?,
        }
    }
    Ok(())
}

/// Sets the mode of `name` in `folder`, failing with `ELOOP` if it is a link.
pub fn set_mode(folder: BorrowedFd, name: &[u8], mode: Mode) -> Result<()> {
    match open_name(folder, name, OFlags::RDONLY | super::OPEN_ONLY, Mode::empty()) {
        Ok(file) => fs::fchmod(file, mode),
        // A file of ours that we may not read. Linux can still hold it, so that no link takes its place.
        #[cfg(target_os = "linux")]
        Err(Errno::ACCESS) => {
            use std::os::fd::AsRawFd;
            let file = open_name(folder, name, OFlags::PATH, Mode::empty())?;
            fs::chmod(format!("/proc/self/fd/{}", file.as_raw_fd()), mode)
        }
        #[cfg(not(target_os = "linux"))]
        Err(Errno::ACCESS) => fs::chmodat(folder, name, mode, AtFlags::SYMLINK_NOFOLLOW),
        Err(errno) => Err(errno),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_portable_way_follows_no_link() {
        let scratch = tempfile::tempdir().unwrap();
        std::fs::create_dir(scratch.path().join("real")).unwrap();
        std::fs::write(scratch.path().join("real/file"), "").unwrap();
        std::os::unix::fs::symlink("real", scratch.path().join("link")).unwrap();
        let root = std::fs::File::open(scratch.path()).unwrap();
        let open = |path: &str| open_name_by_name(root.as_fd(), path.as_bytes(), OFlags::RDONLY, Mode::empty()).err();
        assert_eq!([open("real/file"), open("link/file"), open("link")], [None, Some(Errno::LOOP), Some(Errno::LOOP)]);
    }
}
