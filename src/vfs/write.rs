//! The ways to change the tree. Each is checked against the mount's mode and rules, and announced to watchers.

use std::sync::Arc;

use jiff::Timestamp;

use super::events::Announcer;
use super::fs::fd_kind;
use super::resolve::must_be_folder;
use super::{Attributes, Change, Follow, Fs, Kind, Links, Place, Tree, Writable, WriteMode, path};
use crate::error::{Code, Error, Result};
use crate::stream::{Fd, Output, lock};

impl Fs {
    /// Opens a file for writing. A new one gets the usual mode. End with [`Output::close`].
    pub fn create(&self, path: &[u8], how: WriteMode) -> Result<Output> {
        self.create_fd(path, how, 0o666).map(|fd| fd.output())
    }

    /// Opens a file for writing, as a descriptor that commands can share. A new one gets `mode` less the umask.
    pub fn create_fd(&self, path: &[u8], how: WriteMode, mode: u32) -> Result<Fd> {
        self.open_to_write(path, how, mode, false)
    }

    /// Opens a file for both reading and writing, at one position: `<>`.
    pub fn open_read_write(&self, path: &[u8]) -> Result<Fd> {
        self.open_to_write(path, WriteMode::Update, 0o666, true)
    }

    /// Replaces or makes a file in one step.
    pub fn write(&self, path: &[u8], contents: &[u8]) -> Result<()> {
        let mut out = self.create(path, WriteMode::Replace)?;
        out.write(contents).and_then(|()| out.close()).map_err(|error| error.about(path))
    }

    /// Replaces a file with what `change` makes of reading it. Two such edits at once lose nothing: within this
    /// process, and on a store among all.
    pub fn edit(&self, path: &[u8], change: impl Fn(Result<Vec<u8>>) -> Result<Vec<u8>>) -> Result<()> {
        let place = self.locate(path, Follow::All)?;
        let _editing = lock(&place.mount.editing)?;
        let mut work = || self.refresh(path).and_then(|()| self.write(path, &change(self.read(path))?));
        match place.mount.writable(place.inner(), false) {
            Ok(writable) => writable.alone(&mut work),
            Err(_) => work(),
        }
    }

    /// Makes the next read of `path` pass by any cache. For what is read in order to be replaced or removed.
    pub fn refresh(&self, path: &[u8]) -> Result<()> {
        // The read itself will say why there is nothing there.
        let Ok(place) = self.locate(path, Follow::All) else { return Ok(()) };
        place.mount.provider().and_then(|provider| provider.refresh(place.inner())).map_err(|error| error.about(path))
    }

    /// Makes one folder, with `mode` less the umask.
    pub fn mkdir(&self, path: &[u8], mode: u32) -> Result<()> {
        self.change(path::trim_end(path), Follow::AllButLast, Change::Mkdir, |place| {
            match place.mount.writable(place.inner(), true) {
                _ if place.is_pinned() => Err(Code::Exists.into()),
                Err(_) if place.stat().is_ok() => Err(Code::Exists.into()),
                writable => writable.and_then(|writable| {
                    self.check_umask(place, 0o755).and_then(|()| writable.mkdir(place.inner(), mode & !self.umask))
                }),
            }
        })
    }

    /// Makes a folder and those above it, as far as they are missing.
    pub fn mkdir_all(&self, path: &[u8]) -> Result<()> {
        let is_folder = |path| self.stat(path).is_ok_and(|metadata| metadata.is_folder());
        let above = std::iter::successors(Some(path), |&path| Some(path::parent(path)).filter(|&above| above != path));
        let missing: Vec<&[u8]> = above.take_while(|&path| !is_folder(path)).collect();
        for &folder in missing.iter().rev() {
            match self.mkdir(folder, 0o777) {
                Err(error) if error.code() == Code::Exists && is_folder(folder) => {}
                Err(error) if error.code() == Code::Exists && folder != path => {
                    return Err(Error::from(Code::NotADirectory).about(folder).at(&self.absolute(folder)));
                }
                made => made?,
            }
        }
        Ok(())
    }

    /// Removes a file or a link.
    pub fn unlink(&self, path: &[u8]) -> Result<()> {
        self.change(path, Follow::AllButLast, Change::Remove, |place| {
            if self.tree().fifos.get(&place.path).is_some() && self.tree().fifos.remove(&place.path) {
                Ok(())
            } else {
                place.removable()?.unlink(place.inner())
            }
        })
    }

    /// Removes an empty folder.
    pub fn rmdir(&self, path: &[u8]) -> Result<()> {
        let path = path::trim_end(path);
        self.change(path, Follow::AllButLast, Change::Remove, |place| match path::file_name(path) {
            b"." => Err(Code::Invalid.into()),
            _ => place.removable()?.rmdir(place.inner()).map(|()| _ = self.tree().fifos.remove(&place.path)),
        })
    }

    /// Removes a folder with all that is in it, if its mount can do that in one step. Otherwise returns false.
    pub fn remove_tree(&self, path: &[u8]) -> Result<bool> {
        self.at(path, Follow::AllButLast, |place| {
            if place.is_pinned() || place.mount.rules().is_some() {
                return Ok(false);
            }
            let removed = place.removable()?.remove_tree(place.inner())?;
            if removed {
                self.tree().fifos.remove(&place.path);
                place.announce(Change::Remove);
            }
            Ok(removed)
        })
    }

    /// Moves a file or a folder within a mount. Between mounts it fails with [`Code::CrossMount`].
    pub fn rename(&self, from: &[u8], to: &[u8]) -> Result<()> {
        let (old, new) = (self.locate(from, Follow::AllButLast)?, self.locate(to, Follow::AllButLast)?);
        old.removable().map_err(|error| self.describe(error, from, &old))?;
        if self.is_link_as_folder(from) {
            return Err(self.describe(Code::NotADirectory.into(), from, &old));
        }
        if must_be_folder(to) && old.stat().is_ok_and(|metadata| !metadata.is_folder()) {
            return Err(self.describe(Code::NotADirectory.into(), to, &new));
        }
        old.rename_to(&new).map_err(|error| self.describe(error, to, &new))
    }

    /// Whether `path` is a link's name and a slash. That leads into a folder, but is no name by which to remove it.
    pub fn is_link_as_folder(&self, path: &[u8]) -> bool {
        path.ends_with(b"/") && self.lstat(path::trim_end(path)).is_ok_and(|own| own.kind == Kind::Link)
    }

    /// Copies a file's contents over `to`, by the quickest way that the mounts have. A new file gets `mode` less
    /// the umask.
    pub fn copy(&self, from: &[u8], to: &[u8], mode: u32) -> Result<()> {
        self.copy_as(from, to, WriteMode::Truncate, mode)
    }

    /// The same, where `how` is the way to write if the mount can't copy in one step itself.
    pub fn copy_as(&self, from: &[u8], to: &[u8], how: WriteMode, mode: u32) -> Result<()> {
        let mut input = self.open(from)?;
        let source = input.fd().path().map(|path| self.tree().place(path.into()));
        let copied = self.at(to, Follow::All, |place| match &source {
            Some(source) if same_mount(source, place).is_ok() && !must_be_folder(to) => {
                let writable = place.mount.writable(place.inner(), false)?;
                self.check_umask(place, 0o644)?;
                let copied = writable.copy(source.inner(), place.inner(), mode & !self.umask)?;
                if copied {
                    place.announce(Change::Write);
                }
                Ok(copied)
            }
            _ => Ok(false),
        })?;
        if copied {
            return Ok(());
        }
        let mut out = self.create_fd(to, how, mode)?.output();
        out.copy_from(&mut input).and_then(|_| out.close()).map_err(|error| error.about(to))
    }

    /// Copies the folder at the resolved `from` to the free path `to`, where only one step would keep its types.
    /// Otherwise returns false.
    pub fn copy_tree(&self, from: &[u8], to: &[u8]) -> Result<bool> {
        if !self.tree().place(from.into()).mount.provider()?.is_typed() {
            return Ok(false);
        }
        let (old, new) = (self.locate(from, Follow::All)?, self.locate(to, Follow::AllButLast)?);
        if same_mount(&old, &new).is_err() || old.is_pinned() || path::within(&new.path, &old.path).is_some() {
            return Ok(false);
        }
        // What could not be renamed has something in it that a rule must keep out of the copy.
        let copied = (old.mount.rules().is_none() || old.mount.check_rename(old.inner(), new.inner()).is_ok())
            && new.mount.writable(new.inner(), true)?.copy_tree(old.inner(), new.inner())?;
        if copied {
            new.announce(Change::Mkdir);
        }
        Ok(copied)
    }

    /// Runs `work`, letting the mount that holds `path` group its changes. `path` need not exist.
    pub fn batch<T>(&self, path: &[u8], work: impl FnOnce() -> Result<T>) -> Result<T> {
        let place = self.locate(path, Follow::All).ok();
        in_batches(place.as_ref().and_then(|place| place.mount.writable(place.inner(), false).ok()).as_slice(), work)
    }

    /// Cuts a file to `size`, or extends it with zeros.
    pub fn truncate(&self, path: &[u8], size: u64) -> Result<()> {
        self.change(path, Follow::All, Change::Write, |place| {
            place.mount.writable(place.inner(), false)?.truncate(place.inner(), size)
        })
    }

    /// Makes a symbolic link at `path`.
    pub fn symlink(&self, target: &[u8], path: &[u8]) -> Result<()> {
        self.change(path, Follow::AllButLast, Change::Create, |place| match target {
            [] => Err(Code::NotFound.into()),
            _ => place.links()?.symlink(target, place.inner()),
        })
    }

    /// Gives the file at `existing` the further name `path`.
    pub fn hard_link(&self, existing: &[u8], path: &[u8]) -> Result<()> {
        let old = self.locate(existing, Follow::AllButLast)?;
        self.change(path, Follow::AllButLast, Change::Create, |place| place.link_to(&old))
    }

    /// Sets the permission bits.
    pub fn set_mode(&self, path: &[u8], mode: u32) -> Result<()> {
        self.change(path, Follow::All, Change::Attributes, |place| place.attributes()?.set_mode(place.inner(), mode))
    }

    /// Sets either time or both.
    pub fn set_times(
        &self,
        path: &[u8],
        follow: Follow,
        accessed: Option<Timestamp>,
        modified: Option<Timestamp>,
    ) -> Result<()> {
        self.change(path, follow, Change::Attributes, |place| {
            if follow == Follow::All {
                place.stat_following()?;
            }
            place.attributes()?.set_times(place.inner(), accessed, modified)
        })
    }

    fn change(&self, path: &[u8], follow: Follow, change: Change, act: impl Fn(&Place) -> Result<()>) -> Result<()> {
        self.at(path, follow, |place| act(place).map(|()| place.announce(change.clone())))
    }

    /// Refuses to make what a script's own umask wants private, on a mount that would give it the mode `shown`.
    fn check_umask(&self, place: &Place, shown: u32) -> Result<()> {
        let is_wanted = self.umask & !self.first_umask & shown != 0;
        if !is_wanted || place.mount.system || place.mount.keeps_permissions() || place.stat().is_ok() {
            return Ok(());
        }

        let error = Error::unsupported(format!("this mount keeps no modes, so umask {:03o} cannot apply", self.umask));
        Err(error.hint(format!("go back to umask {:03o} to write here", self.first_umask)))
    }

    fn open_to_write(&self, path: &[u8], how: WriteMode, mode: u32, read: bool) -> Result<Fd> {
        let follow = if how == WriteMode::Exclusive { Follow::AllButLast } else { Follow::All };
        self.at(path, follow, |place| {
            if let Some(fd) = self.descriptor(place) {
                return fd.cloned();
            }
            if let Some(pipe) = self.tree().fifos.get(&place.path) {
                return pipe.open(read, true);
            }
            if place.is_pinned() || must_be_folder(path) {
                return Err(if how == WriteMode::Exclusive { Code::Exists } else { Code::IsADirectory }.into());
            }
            let writable = place.mount.writable(place.inner(), false)?;
            self.check_umask(place, 0o644)?;
            let is_new = place.mount.watchers.any() && place.stat().is_err();
            let sink = writable.create(place.inner(), how, mode & !self.umask)?;
            let sink = Announcer::wrap(sink, place, is_new, how);
            if how == WriteMode::Replace {
                return Ok(Fd::replacing(sink, place.path.clone()));
            }
            let content = read.then(|| place.mount.open(place.inner())).transpose()?;
            Ok(Fd::new(content, Some(sink), fd_kind(place), Some(place.path.clone())))
        })
    }
}

impl Tree {
    /// Runs `work`, during which files keep their names on mounts that [renumber](super::Mount::renumbers) them.
    pub fn keeping_names<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let mounts = self.renumbering();
        in_batches(&Vec::from_iter(mounts.iter().filter_map(|mount| mount.writable(b"/", false).ok())), work)
    }
}

impl Place {
    pub(super) fn removable(&self) -> Result<&dyn Writable> {
        if self.is_pinned() {
            return Err(Error::from(Code::Conflict).hint("it is a mount point, or holds one"));
        }
        match self.mount.visible(self.inner()).and_then(|_| self.mount.writable(self.inner(), false)) {
            // `rm -f` is content with a missing file, even where nothing could be removed.
            Err(error) if error.code() == Code::ReadOnly => self.stat().and(Err(error)),
            writable => writable,
        }
    }

    pub(super) fn rename_to(&self, new: &Place) -> Result<()> {
        let writable = self.removable()?;
        same_mount(self, new)?;
        if new.is_pinned() {
            return Err(Code::Conflict.into());
        }
        self.mount.check_rename(self.inner(), new.inner())?;
        writable.rename(self.inner(), new.inner())?;
        new.announce(Change::Rename { from: self.path.clone() });
        Ok(())
    }

    pub(super) fn links(&self) -> Result<&dyn Links> {
        if self.is_pinned() {
            return Err(Code::Exists.into());
        }
        self.mount.changeable(self.inner(), false)?.links().ok_or_else(|| Error::unsupported("this mount has no links"))
    }

    /// Makes this a further name of `old`.
    pub(super) fn link_to(&self, old: &Place) -> Result<()> {
        let links = self.links()?;
        same_mount(old, self)?;
        // The new name could change the file, so the old one must be able to.
        old.mount.visible(old.inner()).and(old.mount.changeable(old.inner(), false))?;
        links.hard_link(old.inner(), self.inner())
    }

    pub(super) fn attributes(&self) -> Result<&dyn Attributes> {
        self.mount.visible(self.inner())?;
        let attributes = self.mount.changeable(self.inner(), false)?.attributes();
        attributes.ok_or_else(|| Error::unsupported("this mount keeps no modes or times"))
    }
}

fn same_mount(a: &Place, b: &Place) -> Result<()> {
    if Arc::ptr_eq(&a.mount, &b.mount) { Ok(()) } else { Err(Code::CrossMount.into()) }
}

/// Runs `work` inside a batch of each of `writables`.
fn in_batches<T>(writables: &[&dyn Writable], work: impl FnOnce() -> Result<T>) -> Result<T> {
    fn nest(writables: &[&dyn Writable], work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        match writables.split_first() {
            Some((first, rest)) => first.batch(&mut || nest(rest, &mut *work)),
            None => work(),
        }
    }
    let (mut work, mut done) = (Some(work), None);
    nest(writables, &mut || {
        done = work.take().map(|work| work());
        Ok(())
    })?;
    done.unwrap_or_else(|| Err(Code::Internal.into()))
}
