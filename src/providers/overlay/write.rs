//! Changing an overlay. Whatever is changed is first copied up from the source, as far as the change needs.

use jiff::Timestamp;

use super::{Overlay, upper_path};
use crate::error::{Code, Result};
use crate::providers::whole::Whole;
use crate::stream::{Fd, Output, Sink, check};
use crate::vfs::{Attributes, Kind, Links, Metadata, Provider, Writable, WriteMode, if_present, path};

/// Copies a file's bytes from one provider to another. They are swapped in when the result is closed.
pub fn start_copy(from: (&dyn Provider, &[u8]), to: (&dyn Writable, &[u8]), mode: u32) -> Result<Output> {
    let mut input = from.0.input(from.1)?;
    let mut out = Fd::replacing(to.0.create(to.1, WriteMode::Replace, mode)?, to.1.into()).output();
    out.copy_from(&mut input).map(|_| out)
}

impl Overlay {
    pub(super) fn upper_writable(&self) -> Result<&dyn Writable> {
        Ok(self.upper.writable().ok_or(Code::ReadOnly)?)
    }

    fn upper_attributes(&self) -> Result<&dyn Attributes> {
        Ok(self.upper.attributes().ok_or(Code::Unsupported)?)
    }

    fn upper_links(&self) -> Result<&dyn Links> {
        Ok(self.upper.links().ok_or(Code::Unsupported)?)
    }

    pub(super) fn make_upper_folder(&self, folder: &[u8], mode: u32) -> Result<()> {
        match self.upper_writable()?.mkdir(folder, mode) {
            Err(error) if error.code() == Code::Exists => Ok(()),
            made => made,
        }
    }

    fn is_upper(&self, path: &[u8]) -> Result<bool> {
        Ok(if_present(self.upper.stat(&upper_path(path)))?.is_some())
    }

    /// Gives the upper layer the folder `folder`, to hold changes. That is no change to the folder itself.
    fn open_folder(&self, folder: &[u8]) -> Result<()> {
        let mut missing = Vec::new();
        for above in path::ancestors(folder).chain([&b"/"[..]]) {
            let metadata = self.stat(above)?;
            metadata.kind.require_folder()?;
            if self.is_upper(above)? {
                break;
            }
            missing.push((above, metadata.mode));
        }
        missing.iter().rev().try_for_each(|(above, mode)| self.make_upper_folder(&upper_path(above), *mode))
    }

    /// Makes ready to put something at `path`, and returns what is there now.
    fn prepare(&self, path: &[u8], may_replace: impl Fn(&Metadata) -> Result<()>) -> Result<Option<Metadata>> {
        self.require_real(path).and_then(|()| self.open_folder(path::parent(path)))?;
        let present = if_present(self.stat(path))?;
        if present.is_none() {
            self.require_unremoved(path)?;
        }
        present.iter().try_for_each(may_replace)?;
        self.set_mark(path, false).map(|_| present)
    }

    fn prepare_new(&self, path: &[u8]) -> Result<()> {
        self.prepare(path, |_| Err(Code::Exists.into())).map(drop)
    }

    /// Marks what is at `path` as changed, and copies it up.
    fn copy_up(&self, path: &[u8]) -> Result<()> {
        let metadata = self.stat(path)?;
        if path == b"/" {
            return self.open_folder(path);
        }
        self.prepare(path, |_| Ok(()))?;
        if self.is_upper(path)? {
            return Ok(());
        }
        let copy = upper_path(path);
        match metadata.kind {
            Kind::Folder => self.open_folder(path)?,
            Kind::Link => self.upper_links()?.symlink(&self.lower.read_link(path)?, &copy)?,
            _ => start_copy((&*self.lower, path), (self.upper_writable()?, &copy), metadata.mode)?.close()?,
        }
        self.upper_attributes()?.set_times(&copy, Some(metadata.accessed), Some(metadata.modified))
    }

    /// Opens a file that will hold what the source would make of its contents.
    fn create_typed(&self, path: &[u8], how: WriteMode, mode: u32) -> Result<Box<dyn Sink>> {
        let old = if_present((self as &dyn Provider).input(path))?.map(|mut input| input.read_all()).transpose()?;
        let (lower, upper, path) = (self.lower.clone(), self.upper.clone(), path.to_vec());
        Whole::at_close(how, old.clone(), move |contents| {
            let held = lower.would_hold(&path, old.as_deref(), contents)?;
            let mut sink =
                upper.writable().ok_or(Code::ReadOnly)?.create(&upper_path(&path), WriteMode::Replace, mode)?;
            sink.write(&held).and_then(|()| sink.close())
        })
    }

    fn may_give_way(&self, path: &[u8], metadata: &Metadata, to_folder: bool) -> Result<()> {
        metadata.kind.may_give_way(to_folder)?;
        if to_folder && !self.list(path)?.is_empty() { Err(Code::NotEmpty.into()) } else { Ok(()) }
    }

    fn remove(&self, path: &[u8], folder: bool) -> Result<()> {
        self.may_give_way(path, &self.stat(path)?, folder).and_then(|()| self.require_removable(path))?;
        let in_source = self.set_mark(path, true)?;
        let (upper, copy) = (self.upper_writable()?, upper_path(path));
        if_present(if folder { upper.rmdir(&copy) } else { upper.unlink(&copy) })?;
        if in_source { Ok(()) } else { self.remove_mark(path) }
    }
}

impl Writable for Overlay {
    fn create(&self, path: &[u8], how: WriteMode, mode: u32) -> Result<Box<dyn Sink>> {
        let present = self.prepare(path, |present| {
            if how == WriteMode::Exclusive { Err(Code::Exists.into()) } else { present.kind.require_file() }
        })?;
        let mode = present.as_ref().map_or(mode, |present| present.mode);
        if self.lower.is_typed() {
            return self.create_typed(path, how, mode);
        }
        if present.is_some() && matches!(how, WriteMode::Append | WriteMode::Update) {
            self.copy_up(path)?;
        }
        self.upper_writable()?.create(&upper_path(path), how, mode)
    }

    fn mkdir(&self, path: &[u8], mode: u32) -> Result<()> {
        self.prepare_new(path)?;
        self.upper_writable()?.mkdir(&upper_path(path), mode)
    }

    fn unlink(&self, path: &[u8]) -> Result<()> {
        self.remove(path, false)
    }

    fn rmdir(&self, path: &[u8]) -> Result<()> {
        self.remove(path, true)
    }

    fn rename(&self, from: &[u8], to: &[u8]) -> Result<()> {
        let moving = self.stat(from)?;
        self.stat(path::parent(to))?.kind.require_folder()?;
        let is_twin = |present: Metadata| self.is_upper(from).unwrap_or(false) && present.is_same_file(&moving);
        if from == to || if_present(self.stat(to))?.is_some_and(is_twin) {
            return Ok(());
        }
        if path::within(to, from).is_some() {
            return Err(Code::Invalid.into());
        }
        self.require_untyped(from)?;
        self.batch(&mut || {
            self.prepare(to, |present| self.may_give_way(to, present, moving.is_folder()))?;
            let (mut pending, mut only_upper) = (vec![(from.to_vec(), moving.kind)], Vec::new());
            while let Some((old, kind)) = pending.pop() {
                check().and_then(|()| self.require_no_edges(&old)).and_then(|()| self.copy_up(&old))?;
                if kind == Kind::Folder {
                    pending.extend(
                        self.list(&old)?.into_iter().map(|entry| (path::join(&old, &entry.name).into(), entry.kind)),
                    );
                }
                self.set_mark(&[to, &old[from.len()..]].concat(), false)?;
                if !self.set_mark(&old, true)? {
                    only_upper.push(old);
                }
            }
            self.upper_writable()?.rename(&upper_path(from), &upper_path(to))?;
            only_upper.iter().try_for_each(|old| self.remove_mark(old))
        })
    }

    fn copy(&self, from: &[u8], _to: &[u8], _mode: u32) -> Result<bool> {
        self.require_untyped(from).map(|()| false)
    }

    fn copy_tree(&self, from: &[u8], _to: &[u8]) -> Result<bool> {
        self.require_untyped(from).map(|()| false)
    }

    fn remove_tree(&self, path: &[u8]) -> Result<bool> {
        self.require_removable(path).map(|()| false)
    }

    fn truncate(&self, path: &[u8], size: u64) -> Result<()> {
        self.stat(path)?.kind.require_file()?;
        self.copy_up(path)?;
        self.upper_writable()?.truncate(&upper_path(path), size)
    }

    fn batch(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        self.upper_writable()?.batch(work)
    }

    fn alone(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        self.upper_writable()?.alone(work)
    }
}

impl Links for Overlay {
    fn symlink(&self, target: &[u8], path: &[u8]) -> Result<()> {
        self.prepare_new(path)?;
        self.upper_links()?.symlink(target, &upper_path(path))
    }

    fn hard_link(&self, existing: &[u8], path: &[u8]) -> Result<()> {
        if self.stat(existing)?.is_folder() {
            return Err(Code::NotPermitted.into());
        }
        self.prepare_new(path).and_then(|()| self.copy_up(existing))?;
        self.upper_links()?.hard_link(&upper_path(existing), &upper_path(path))
    }
}

impl Attributes for Overlay {
    fn set_mode(&self, path: &[u8], mode: u32) -> Result<()> {
        match self.stat(path)? {
            Metadata { kind: Kind::Link, .. } => Err(Code::Loop.into()),
            metadata if metadata.mode == mode => Ok(()),
            _ => self.copy_up(path).and_then(|()| self.upper_attributes()?.set_mode(&upper_path(path), mode)),
        }
    }

    fn set_times(&self, path: &[u8], accessed: Option<Timestamp>, modified: Option<Timestamp>) -> Result<()> {
        self.copy_up(path)?;
        self.upper_attributes()?.set_times(&upper_path(path), accessed, modified)
    }
}
