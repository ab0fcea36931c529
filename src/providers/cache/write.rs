//! Writing through a cache. What a change concerns is forgotten even if it fails, since it may have half happened.

use std::sync::Arc;

use bstr::BString;
use jiff::Timestamp;

use super::Cache;
use super::shelf::Shelf;
use crate::error::{Code, Result};
use crate::stream::Sink;
use crate::vfs::{Attributes, Links, Provider, Writable, WriteMode};

impl Cache {
    fn change<T>(&self, paths: &[&[u8]], change: impl FnOnce(&dyn Provider) -> Option<Result<T>>) -> Result<T> {
        let done = change(self.source.get()?).unwrap_or_else(|| Err(Code::Unsupported.into()));
        paths.iter().try_for_each(|path| self.shelf.forget(path)).and(done)
    }
}

impl Writable for Cache {
    fn create(&self, path: &[u8], how: WriteMode, mode: u32) -> Result<Box<dyn Sink>> {
        let sink = self.change(&[path], |source| Some(source.writable()?.create(path, how, mode)))?;
        Ok(Box::new(Forgetting { sink, shelf: self.shelf.clone(), path: path.into() }))
    }

    fn mkdir(&self, path: &[u8], mode: u32) -> Result<()> {
        self.change(&[path], |source| Some(source.writable()?.mkdir(path, mode)))
    }

    fn unlink(&self, path: &[u8]) -> Result<()> {
        self.change(&[path], |source| Some(source.writable()?.unlink(path)))
    }

    fn rmdir(&self, path: &[u8]) -> Result<()> {
        self.change(&[path], |source| Some(source.writable()?.rmdir(path)))
    }

    fn rename(&self, from: &[u8], to: &[u8]) -> Result<()> {
        self.change(&[from, to], |source| Some(source.writable()?.rename(from, to)))
    }

    fn truncate(&self, path: &[u8], size: u64) -> Result<()> {
        self.change(&[path], |source| Some(source.writable()?.truncate(path, size)))
    }

    fn copy(&self, from: &[u8], to: &[u8], mode: u32) -> Result<bool> {
        self.change(&[to], |source| Some(source.writable()?.copy(from, to, mode)))
    }

    fn copy_tree(&self, from: &[u8], to: &[u8]) -> Result<bool> {
        self.change(&[to], |source| Some(source.writable()?.copy_tree(from, to)))
    }

    fn remove_tree(&self, path: &[u8]) -> Result<bool> {
        self.change(&[path], |source| Some(source.writable()?.remove_tree(path)))
    }

    fn batch(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        self.change(&[], |source| Some(source.writable()?.batch(work)))
    }
}

impl Links for Cache {
    fn symlink(&self, target: &[u8], path: &[u8]) -> Result<()> {
        self.change(&[path], |source| Some(source.links()?.symlink(target, path)))
    }

    fn hard_link(&self, existing: &[u8], path: &[u8]) -> Result<()> {
        self.change(&[existing, path], |source| Some(source.links()?.hard_link(existing, path)))
    }
}

impl Attributes for Cache {
    fn keeps_permissions(&self) -> bool {
        self.source.get().ok().and_then(Provider::attributes).is_none_or(Attributes::keeps_permissions)
    }

    fn set_mode(&self, path: &[u8], mode: u32) -> Result<()> {
        self.change(&[path], |source| Some(source.attributes()?.set_mode(path, mode)))
    }

    fn set_times(&self, path: &[u8], accessed: Option<Timestamp>, modified: Option<Timestamp>) -> Result<()> {
        self.change(&[path], |source| Some(source.attributes()?.set_times(path, accessed, modified)))
    }
}

struct Forgetting {
    sink: Box<dyn Sink>,
    shelf: Arc<Shelf>,
    path: BString,
}

impl Sink for Forgetting {
    fn write(&mut self, data: &[u8]) -> Result<()> {
        self.sink.write(data)
    }

    fn seek(&mut self, offset: u64) -> Result<()> {
        self.sink.seek(offset)
    }

    fn flush(&mut self) -> Result<()> {
        self.sink.flush().and(self.shelf.forget(&self.path))
    }

    fn close(&mut self) -> Result<()> {
        self.sink.close().and(self.shelf.forget(&self.path))
    }
}
