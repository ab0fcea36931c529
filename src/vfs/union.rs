//! `bind`: folders of the tree shown at another path, one in front of another.
//!
//! A layer goes through the mounts as they were when it was bound, with their modes and rules, so a bind gives no
//! right that its maker lacked and can never contain itself.

use std::sync::Arc;

use bstr::BString;
use jiff::Timestamp;

use super::{
    Access, Attributes, Candidate, Change, Entry, Fs, Index, Links, Metadata, Mode, Mount, Place, Provider, Readable,
    Space, Tree, Writable, WriteMode, if_present, path,
};
use crate::error::{Code, Error, Result};
use crate::stream::parallel::Width;
use crate::stream::{Content, Descriptors, Sink};
use crate::text::needs::Needs;

/// How many binds may stand on one another. Each can double the work of a lookup.
const MAX_DEPTH: u8 = 8;

impl Fs {
    /// A mount at the clean path `point` that shows these folders, the first in front.
    pub fn union(&self, folders: &[&[u8]], point: &[u8]) -> Result<Mount> {
        let (mut layers, mut mounts) = (Vec::new(), Vec::new());
        for folder in folders {
            self.stat(folder)?.kind.require_folder().map_err(|error| error.about(folder))?;
            let root = self.tree().place(self.real_path(folder)?);
            let is_part = |mount: &Arc<Mount>| {
                Arc::ptr_eq(mount, &root.mount) || path::within(mount.path(), &root.path).is_some()
            };
            let parts: Vec<_> = self.tree().mounts().into_iter().filter(is_part).collect();
            mounts.extend(parts.iter().cloned());
            layers
                .push(Layer { fs: Fs::new(Arc::new(Tree::new(parts)), b"/", Descriptors::default()), root: root.path });
        }
        let source = layers.iter().map(|layer| layer.root.to_string()).collect::<Vec<_>>().join("+");
        let writable = || mounts.iter().filter(|mount| mount.mode != Mode::ReadOnly);
        let mut mount = Mount::new(point, Arc::new(Union(layers)))
            .with_mode(writable().next().map_or(Mode::ReadOnly, |_| Mode::ReadWrite));
        (mount.kind, mount.source, mount.lasting) = ("bind", source, writable().all(|mount| mount.lasting));
        mount.is_quick_to_walk = false;
        mount.depth = 1 + mounts.iter().map(|mount| mount.depth).max().unwrap_or(0);
        if mount.depth > MAX_DEPTH {
            return Err(Error::invalid(format!("binds can stand only {MAX_DEPTH} deep on one another")));
        }
        Ok(mount)
    }
}

struct Layer {
    fs: Fs,
    root: BString,
}

impl Layer {
    fn place(&self, path: &[u8]) -> Place {
        self.fs.tree().place(path::nest(&self.root, path))
    }
}

struct Union(Vec<Layer>);

impl Union {
    /// The first layer that has `path`, and what it has.
    fn find(&self, path: &[u8]) -> Result<(&Layer, Metadata)> {
        for layer in &self.0 {
            match layer.place(path).stat() {
                Err(error) if error.code() == Code::NotFound => {}
                found => return Ok((layer, found?)),
            }
        }
        Err(Code::NotFound.into())
    }

    /// The entries of every layer, of which the first to have a name gives it.
    fn merged(&self, path: &[u8], list: fn(&Mount, &[u8]) -> Result<Vec<Entry>>) -> Result<Vec<Entry>> {
        self.find(path)?.1.kind.require_folder()?;
        let mut entries = Vec::new();
        for layer in &self.0 {
            let place = layer.place(path);
            let listed = layer.fs.complete_listing(&place, list(&place.mount, place.inner()));
            entries.extend(if_present(listed)?.into_iter().flatten());
        }
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        entries.dedup_by(|behind, front| behind.name == front.name);
        Ok(entries)
    }

    /// The layer that a write to `path` goes to: the one that has it, or the first that can take it.
    fn target(&self, path: &[u8]) -> Result<&Layer> {
        match self.find(path) {
            Err(error) if error.code() == Code::NotFound => {}
            found => return Ok(found?.0),
        }
        self.find(path::parent(path))?.1.kind.require_folder()?;
        let layer = self.0.iter().find(|layer| layer.place(path).mount.mode != Mode::ReadOnly).ok_or(Code::ReadOnly)?;
        let missing: Vec<&[u8]> =
            path::ancestors(path).skip(1).take_while(|folder| layer.place(folder).stat().is_err()).collect();
        for place in missing.into_iter().rev().map(|folder| layer.place(folder)) {
            place.mount.writable(place.inner(), true)?.mkdir(place.inner(), 0o755)?;
        }
        Ok(layer)
    }

    /// Makes a change in a layer, where the watchers of that mount see it too.
    fn change<T>(layer: &Layer, path: &[u8], change: Change, act: impl FnOnce(&Place) -> Result<T>) -> Result<T> {
        let place = layer.place(path);
        act(&place).inspect(|_| place.announce(change))
    }
}

impl Provider for Union {
    fn stat(&self, path: &[u8]) -> Result<Metadata> {
        Ok(self.find(path)?.1)
    }

    fn list(&self, path: &[u8]) -> Result<Vec<Entry>> {
        self.merged(path, Mount::list)
    }

    fn list_described(&self, path: &[u8]) -> Result<Vec<Entry>> {
        self.merged(path, Mount::list_described)
    }

    fn permits(&self, path: &[u8], access: Access) -> bool {
        self.find(path).is_ok_and(|(layer, _)| layer.fs.permits(&path::nest(&layer.root, path), access))
    }

    fn width(&self) -> Width {
        let widths = self.0.iter().map(|layer| layer.fs.width(&layer.root));
        widths.max_by_key(|width| width.count()).unwrap_or(Width::Cores)
    }

    fn space(&self) -> Result<Option<Space>> {
        self.0.first().map_or(Ok(None), |layer| layer.fs.space(&layer.root))
    }

    fn read_link(&self, path: &[u8]) -> Result<BString> {
        let place = self.find(path)?.0.place(path);
        place.mount.visible(place.inner())?.read_link(place.inner())
    }

    fn bound(&self, path: &[u8]) -> Result<Option<Place>> {
        Ok(Some(self.find(path)?.0.place(path)))
    }

    fn explain(&self, _mount: &str, _path: &[u8]) -> Result<String> {
        let roots: Vec<String> = self.0.iter().map(|layer| format!("`{}`", layer.root)).collect();
        Ok(format!(
            "It shows {}. A file is changed where it is, and a new one goes to the first that is writable.",
            roots.join(" in front of ")
        ))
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

    fn index(&self) -> Option<&dyn Index> {
        Some(self)
    }
}

impl Index for Union {
    fn candidates(&self, folder: &[u8], needs: &Needs) -> Result<Option<Vec<Candidate>>> {
        let [only] = &self.0[..] else { return Ok(None) };
        only.fs.candidates(&path::nest(&only.root, folder), needs)
    }
}

impl Readable for Union {
    fn open(&self, path: &[u8]) -> Result<Content> {
        let place = self.find(path)?.0.place(path);
        place.mount.open(place.inner())
    }
}

impl Writable for Union {
    fn create(&self, path: &[u8], how: WriteMode, mode: u32) -> Result<Box<dyn Sink>> {
        Union::change(self.target(path)?, path, Change::Write, |at| {
            at.mount.writable(at.inner(), false)?.create(at.inner(), how, mode)
        })
    }

    fn mkdir(&self, path: &[u8], mode: u32) -> Result<()> {
        Union::change(self.target(path)?, path, Change::Mkdir, |at| {
            at.mount.writable(at.inner(), true)?.mkdir(at.inner(), mode)
        })
    }

    fn unlink(&self, path: &[u8]) -> Result<()> {
        Union::change(self.find(path)?.0, path, Change::Remove, |at| at.removable()?.unlink(at.inner()))
    }

    fn rmdir(&self, path: &[u8]) -> Result<()> {
        if !self.list(path)?.is_empty() {
            return Err(Code::NotEmpty.into());
        }
        let mut holders = self.0.iter().filter(|layer| layer.place(path).stat().is_ok_and(|own| own.is_folder()));
        holders.try_for_each(|layer| Union::change(layer, path, Change::Remove, |at| at.removable()?.rmdir(at.inner())))
    }

    /// What is spread over layers is moved by copying, as between mounts.
    fn rename(&self, from: &[u8], to: &[u8]) -> Result<()> {
        let (layer, metadata) = self.find(from)?;
        let is_spread =
            metadata.is_folder() && self.0.iter().filter(|layer| layer.place(from).stat().is_ok()).count() > 1;
        let has_room = self.find(to).is_err() && layer.place(path::parent(to)).stat().is_ok_and(|own| own.is_folder());
        if is_spread || !has_room && !std::ptr::eq(layer, self.target(to)?) {
            return Err(Code::CrossMount.into());
        }
        layer.place(from).rename_to(&layer.place(to))
    }

    fn truncate(&self, path: &[u8], size: u64) -> Result<()> {
        Union::change(self.find(path)?.0, path, Change::Write, |at| {
            at.mount.writable(at.inner(), false)?.truncate(at.inner(), size)
        })
    }
}

impl Links for Union {
    fn symlink(&self, target: &[u8], path: &[u8]) -> Result<()> {
        Union::change(self.target(path)?, path, Change::Create, |at| at.links()?.symlink(target, at.inner()))
    }

    fn hard_link(&self, existing: &[u8], path: &[u8]) -> Result<()> {
        let old = self.find(existing)?.0.place(existing);
        Union::change(self.target(path)?, path, Change::Create, |at| at.link_to(&old))
    }
}

impl Attributes for Union {
    fn keeps_permissions(&self) -> bool {
        let mut writable = self.0.iter().map(|layer| layer.place(b"/")).filter(|top| top.mount.mode != Mode::ReadOnly);
        writable.next().is_none_or(|top| top.mount.keeps_permissions())
    }

    fn set_mode(&self, path: &[u8], mode: u32) -> Result<()> {
        Union::change(self.find(path)?.0, path, Change::Attributes, |at| at.attributes()?.set_mode(at.inner(), mode))
    }

    fn set_times(&self, path: &[u8], accessed: Option<Timestamp>, modified: Option<Timestamp>) -> Result<()> {
        Union::change(self.find(path)?.0, path, Change::Attributes, |at| {
            at.attributes()?.set_times(at.inner(), accessed, modified)
        })
    }
}
