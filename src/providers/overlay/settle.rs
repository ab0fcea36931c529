//! Listing an overlay's changes, and applying or discarding them.

use std::collections::BTreeSet;

use bstr::BString;

use super::mark::{MARKS, Mark, State};
use super::write::start_copy;
use super::{FILES, Overlay, upper_path};
use crate::error::{Code, Error, Result};
use crate::stream::{Task, check};
use crate::vfs::{Changes, Kind, Metadata, Pending, Provider, Writable, if_present, path};

impl Changes for Overlay {
    fn pending(&self) -> Result<Vec<Pending>> {
        self.pending_within(b"/")
    }

    fn source(&self) -> &dyn Provider {
        &*self.lower
    }

    fn check_base(&self, Pending { path, .. }: &Pending) -> Result<()> {
        let (lower, base) = (&*self.lower, self.mark(path)?.and_then(|mark| mark.base));
        let is_sound = State::is_at(base.as_ref(), lower, path)?
            || State::is_at(State::of(&*self.upper, &upper_path(path), true)?.as_ref(), lower, path)?;
        if is_sound { Ok(()) } else { Err(conflict()) }
    }

    fn apply(&self, changes: &[Pending], report: &mut dyn FnMut(&Pending, Error) -> Result<()>) -> Result<()> {
        let source = self.lower.writable().ok_or_else(|| Error::new(Code::ReadOnly, "the source can't be written"))?;
        // A cached look at the source would miss what has changed there.
        self.lower.refresh(b"/")?;
        // A folder is emptied before it goes, and made before it is filled.
        let (going, mut coming): (Vec<_>, Vec<_>) = changes.iter().partition(|change| change.after.is_none());
        // An array takes item 9 before item 10.
        coming.sort_by_cached_key(|change| Vec::from_iter(path::names(&change.path).map(|name| (name.len(), name))));
        let mut applied = Vec::new();
        let done = source.batch(&mut || {
            for &change in going.iter().rev().chain(&coming) {
                match check().and_then(|()| self.apply_one(source, change)) {
                    Ok(()) => applied.push(change.clone()),
                    Err(error) => report(change, error)?,
                }
            }
            Ok(())
        });
        // Only what is safely in the source is forgotten. The rest is found to be there already by the next run.
        done.and_then(|()| self.forget(&applied))?;
        // Undoing an earlier turn would now change the overlay and leave the source as it is, which is no undoing.
        self.upper.history().filter(|_| !applied.is_empty()).map_or(Ok(()), |history| history.prune(b"/", 0).map(drop))
    }

    fn discard(&self, changes: &[Pending]) -> Result<()> {
        for change in changes.iter().filter(|change| change.before.is_some()) {
            for folder in path::ancestors(&change.path).skip(1) {
                let is_discarded = changes.binary_search_by(|other| other.path.as_slice().cmp(folder)).is_ok();
                if !is_discarded
                    && if_present(self.upper.stat(&upper_path(folder)))?.is_some_and(|now| !now.is_folder())
                {
                    return Err(Error::new(Code::Conflict, "its folder has been replaced by a file; discard that too")
                        .at(&change.path));
                }
            }
        }
        self.forget(changes)
    }
}

fn conflict() -> Error {
    Error::new(Code::Conflict, "it has changed in the source since it was changed here")
        .hint("save what you need of it, then discard it")
}

impl Overlay {
    pub(super) fn pending_within(&self, folder: &[u8]) -> Result<Vec<Pending>> {
        let mut changes = Vec::new();
        for (path, mark) in self.all_marks()?.into_iter().filter(|(path, _)| path::within(path, folder).is_some()) {
            check()?;
            let after = if_present(self.upper.stat(&upper_path(&path)))?.map(|metadata| metadata.kind);
            if (after.is_some() || mark.removed) && self.is_change(&path, &mark, after)? {
                changes.push(Pending { before: mark.base.map(|base| base.kind), after, path });
            }
        }
        Ok(changes)
    }

    fn is_change(&self, path: &[u8], Mark { base, .. }: &Mark, after: Option<Kind>) -> Result<bool> {
        let (lower, upper, copy) = (&*self.lower, &*self.upper, upper_path(path));
        if !State::is_at(base.as_ref(), upper, &copy)? {
            return Ok(true);
        }
        Ok(match base.as_ref().filter(|_| after != Some(Kind::Folder)) {
            None => false,
            // A copy that was left as it was is a change once the source moves on, since it hides the new contents.
            Some(base) if !State::is_at(Some(base), lower, path)? => true,
            // Another file of the same size and time may have been moved here.
            Some(base) => base.is_vague() && !State::is_at(State::of(upper, &copy, true)?.as_ref(), lower, path)?,
        })
    }

    /// What shows, without reading a file of the source, that it has been written.
    fn stamp(&self, path: &[u8]) -> Result<Option<Metadata>> {
        Ok(if_present(self.lower.stat(path))?.map(|found| Metadata { accessed: Default::default(), ..found }))
    }

    fn apply_one(&self, source: &dyn Writable, Pending { path, before, after }: &Pending) -> Result<()> {
        let (lower, copy) = (&*self.lower, upper_path(path));
        let (base, wanted) = (self.mark(path)?.and_then(|mark| mark.base), State::of(&*self.upper, &copy, true)?);
        let stamp = self.stamp(path)?;
        let present = stamp.as_ref().map(|metadata| metadata.kind);
        // Anything but a file's contents takes two steps to replace, and an earlier run may have made the first.
        let in_one_step = before == after && *after != Some(Kind::Link);
        if !State::is_at(base.as_ref(), lower, path)? && (in_one_step || present.is_some()) {
            return if State::is_at(wanted.as_ref(), lower, path)? { Ok(()) } else { Err(conflict()) };
        }
        match present.filter(|_| !in_one_step) {
            Some(Kind::Folder) => source.rmdir(path)?,
            Some(_) => source.unlink(path)?,
            None => {}
        }
        let Some(wanted) = wanted else { return Ok(()) };
        self.make_source_folders(source, path::parent(path))?;
        match wanted.kind {
            Kind::Link => {
                return lower
                    .links()
                    .ok_or_else(|| Error::unsupported("the source has no links"))?
                    .symlink(&self.upper.read_link(&copy)?, path);
            }
            Kind::Folder => self.make_source_folders(source, path)?,
            _ => {
                // A large copy takes long enough for somebody to write the file meanwhile.
                let out = start_copy((&*self.upper, &copy), (source, path), wanted.mode)?;
                if self.stamp(path)? != stamp.filter(|_| in_one_step) {
                    return Err(conflict());
                }
                out.close()?;
            }
        }
        self.apply_mode(path, wanted.mode)
    }

    fn apply_mode(&self, path: &[u8], mode: u32) -> Result<()> {
        if if_present(self.lower.stat(path))?.is_none_or(|now| now.mode == mode) {
            return Ok(());
        }
        let set = self.lower.attributes().map_or(Err(Code::Unsupported.into()), |source| source.set_mode(path, mode));
        if set.as_ref().is_err_and(|error| error.code() == Code::Unsupported) {
            Task::with(|task| {
                task.turn.give_notice("some modes were not applied, since the source can't keep them".into())
            });
            return Ok(());
        }
        set
    }

    fn make_source_folders(&self, source: &dyn Writable, folder: &[u8]) -> Result<()> {
        let mut missing = Vec::new();
        for above in path::ancestors(folder) {
            if if_present(self.lower.stat(above))?.is_some() {
                break;
            }
            missing.push(above);
        }
        missing.into_iter().rev().try_for_each(|above| source.mkdir(above, self.upper.stat(&upper_path(above))?.mode))
    }

    /// Lets the source show through again at these paths, which may be in any order.
    fn forget(&self, changes: &[Pending]) -> Result<()> {
        let upper = self.upper_writable()?;
        let mut paths: Vec<&BString> = changes.iter().map(|change| &change.path).collect();
        paths.sort();
        upper.batch(&mut || {
            for path in paths.iter().rev() {
                check()?;
                if if_present(self.upper.stat(&upper_path(path)))?.is_some_and(|now| !now.is_folder()) {
                    upper.unlink(&upper_path(path))?;
                }
                self.remove_mark(path)?;
                self.bring_back_folders(path)?;
            }
            let folders: BTreeSet<&[u8]> = paths.iter().flat_map(|path| path::ancestors(path)).collect();
            folders.into_iter().rev().try_for_each(|folder| self.drop_if_idle(folder))?;
            // Files that were copied up and never changed would hide later changes in the source.
            if self.pending()?.is_empty() {
                [FILES, MARKS].into_iter().try_for_each(|folder| self.remove_upper(folder))?;
            }
            Ok(())
        })
    }

    /// Takes back the removal of the folders above `path`, if the source has something there to show.
    fn bring_back_folders(&self, path: &[u8]) -> Result<()> {
        for folder in path::ancestors(path).skip(1) {
            if self.mark(folder)?.is_some_and(|mark| mark.removed)
                && !if_present(self.upper.stat(&upper_path(folder)))?.is_some_and(|now| now.is_folder())
                && if_present(self.lower.stat(path))?.is_some()
            {
                self.remove_mark(folder)?;
            }
        }
        Ok(())
    }

    /// Drops an upper folder that is no change and holds none.
    fn drop_if_idle(&self, folder: &[u8]) -> Result<()> {
        let copy = upper_path(folder);
        let is_empty = if_present(self.upper.list(&copy))?.is_some_and(|entries| entries.is_empty());
        if is_empty && self.mark(folder)?.is_none() { self.upper_writable()?.rmdir(&copy) } else { Ok(()) }
    }

    fn remove_upper(&self, folder: &[u8]) -> Result<()> {
        let (upper, mut folders) = (self.upper_writable()?, vec![BString::from(folder)]);
        while let Some(folder) = folders.last().cloned() {
            let depth = folders.len();
            for entry in if_present(self.upper.list(&folder))?.into_iter().flatten() {
                let path = path::join(&folder, &entry.name);
                if entry.kind == Kind::Folder { folders.push(path) } else { upper.unlink(&path)? }
            }
            if folders.len() == depth {
                if_present(upper.rmdir(&folder))?;
                folders.pop();
            }
        }
        Ok(())
    }
}
