//! Walking a folder and all below it, across mounts: depth first, in byte order, with no `stat` until one is asked for.

use std::borrow::Cow;

use bstr::BString;

use super::ahead::{Ahead, Lister};
use super::{Entry, Fs, Kind, Metadata, Scan, path};
use crate::error::{Code, Error, Result};
use crate::stream::check;
use crate::stream::parallel::Width;

/// A smaller tree is walked before a thread could start.
const LISTED_ALONE: usize = 12;

/// Which symbolic links a walk follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FollowLinks {
    /// None: `find -P`.
    Never,
    /// Only the path that it starts from: `find -H`, `grep -r`.
    Start,
    /// All: `find -L`, `grep -R`. A link to a folder that is being walked is an error of [`Code::Loop`].
    Always,
}

/// One file or folder met on a walk.
#[derive(Clone, Debug)]
pub struct Step {
    /// The path to show: the start as it was typed, then the names below it.
    pub path: BString,
    /// The absolute path with links resolved, which is the quickest way to open it.
    pub real: BString,
    /// 0 for the start.
    pub depth: usize,
    /// Its type; that of the target, for a link that was followed.
    pub kind: Kind,
    /// Whether this is the second visit to a folder, after its contents.
    pub leaving: bool,
    metadata: Option<Box<Metadata>>,
}

impl Step {
    /// Its own name.
    pub fn name(&self) -> &[u8] {
        path::file_name(&self.path)
    }

    /// Its metadata, fetched now unless the listing had it.
    pub fn metadata(&self, fs: &Fs) -> Result<Cow<'_, Metadata>> {
        match &self.metadata {
            Some(metadata) => Ok(Cow::Borrowed(metadata)),
            None => fs.lstat(&self.real).map(Cow::Owned).map_err(|error| error.about(&self.path)),
        }
    }
}

/// A walk. An item is an error for a path that could not be read, and the walk goes on after it.
pub struct Walk<'a> {
    fs: &'a Fs,
    start: Option<BString>,
    follow: FollowLinks,
    max_depth: usize,
    revisit: bool,
    described: bool,
    /// How many more folders to list alone before other threads help, if they may.
    alone: Option<usize>,
    ahead: Option<Ahead>,
    /// The folder last returned, which is listed when the next step is asked for.
    entering: Option<Step>,
    open: Vec<(Step, std::vec::IntoIter<Entry>)>,
    /// Listings that a mount gave in one scan, by absolute path.
    scanned: Scan,
}

impl Fs {
    /// Walks `start` and all below it, following no link.
    pub fn walk(&self, start: &[u8]) -> Walk<'_> {
        Walk {
            fs: self,
            start: Some(start.into()),
            follow: FollowLinks::Never,
            max_depth: usize::MAX,
            revisit: false,
            described: false,
            alone: None,
            ahead: None,
            entering: None,
            open: Vec::new(),
            scanned: Scan::default(),
        }
    }
}

impl Walk<'_> {
    /// Sets which links are followed.
    pub fn follow(self, follow: FollowLinks) -> Self {
        Walk { follow, ..self }
    }

    /// Goes no deeper than this.
    pub fn max_depth(self, max_depth: usize) -> Self {
        Walk { max_depth, ..self }
    }

    /// Lets other threads list folders before the walk reaches them. For a walk that changes nothing.
    pub fn read_ahead(self, allowed: bool) -> Self {
        Walk { alone: allowed.then_some(LISTED_ALONE), ..self }
    }

    /// Visits each folder again after its contents, with [`Step::leaving`] set.
    pub fn revisit_folders(self) -> Self {
        Walk { revisit: true, ..self }
    }

    /// Says whether the metadata of most steps will be asked for, so that it can come with the listings.
    pub fn described(self, described: bool) -> Self {
        Walk { described, ..self }
    }

    /// Leaves out the contents of the folder just returned, and its second visit.
    pub fn skip_folder(&mut self) {
        if let Some((folder, ahead)) = self.entering.take().zip(self.ahead.as_ref()) {
            ahead.skip(&folder.real);
        }
    }

    fn first_step(&self, path: BString) -> Result<Step> {
        let metadata = self.fs.lstat(&path)?;
        let real = self.fs.locate(&path, super::Follow::AllButLast)?.path;
        let step = Step { path, real, depth: 0, kind: metadata.kind, leaving: false, metadata: Some(metadata.into()) };
        if self.follow == FollowLinks::Never { Ok(step) } else { self.through_link(step) }
    }

    /// Turns a step on a link into one on its target. A link to nothing stays a link.
    fn through_link(&self, step: Step) -> Result<Step> {
        if step.kind != Kind::Link {
            return Ok(step);
        }
        let real = match self.fs.real_path(&step.real) {
            Err(error) if error.code() == Code::NotFound => return Ok(step),
            real => real.map_err(|error| error.about(&step.path))?,
        };
        if self.open.iter().any(|(folder, _)| folder.real == real) {
            return Err(Error::new(Code::Loop, "File system loop detected").about(&step.path).at(&step.real));
        }
        let metadata = self.fs.lstat(&real)?;
        Ok(Step { real, kind: metadata.kind, metadata: Some(metadata.into()), ..step })
    }

    fn list(&mut self, folder: &Step) -> Result<Vec<Entry>> {
        check()?;
        let place = self.fs.tree().place(folder.real.clone());
        // A scan fetches every level, which a shallow walk would mostly throw away.
        if (folder.depth == 0 || place.inner() == b"/")
            && self.max_depth - folder.depth > 2
            && let Ok(provider) = place.mount.visible(place.inner())
            && let Ok(Some(scan)) = provider.scan(place.inner())
        {
            self.scanned.extend(scan.into_iter().filter_map(|(inner, entries)| {
                let found = self.fs.tree().place(path::nest(place.mount.path(), &inner));
                std::sync::Arc::ptr_eq(&found.mount, &place.mount).then_some((found.path, entries))
            }));
        }
        if let Some(entries) = self.scanned.remove(&folder.real) {
            return self.fs.complete_listing(&place, Ok(place.mount.vet(place.inner(), entries)));
        }
        let list: Lister = if self.described { Fs::list_described } else { Fs::list };
        self.alone = self.alone.map(|count| count.saturating_sub(1));
        if self.alone.take_if(|count| *count == 0).is_some() && place.mount.provider()?.width() == Width::Cores {
            let ahead = self.ahead.insert(Ahead::start(self.fs, list));
            for (above, rest) in &self.open {
                ahead.expect(&above.real, rest.as_slice(), self.max_depth - above.depth - 1);
            }
        }
        let listed = match &self.ahead {
            Some(ahead) => ahead.take(&folder.real, self.max_depth - folder.depth - 1),
            None => list(self.fs, &folder.real),
        };
        listed.map_err(|error| error.about(&folder.path))
    }

    fn enter(&mut self, folder: Step) -> Result<()> {
        let listed = if folder.depth < self.max_depth { self.list(&folder) } else { Ok(Vec::new()) };
        let (entries, outcome) = match listed {
            Ok(entries) => (entries, Ok(())),
            Err(error) => (Vec::new(), Err(error)),
        };
        self.open.push((folder, entries.into_iter()));
        outcome
    }

    fn advance(&mut self) -> Result<Option<Step>> {
        if let Some(start) = self.start.take() {
            return self.first_step(start).map(Some);
        }
        if let Some(folder) = self.entering.take() {
            self.enter(folder)?;
        }
        while let Some((folder, entries)) = self.open.last_mut() {
            if let Some(Entry { name, kind, metadata }) = entries.next() {
                if entries.len() % 256 == 255 {
                    check()?;
                }
                let (path, real) = (path::join(&folder.path, &name), path::join(&folder.real, &name));
                let step = Step { path, real, depth: folder.depth + 1, kind, leaving: false, metadata };
                return if self.follow == FollowLinks::Always { self.through_link(step) } else { Ok(step) }.map(Some);
            }
            if let Some((folder, _)) = self.open.pop().filter(|_| self.revisit) {
                return Ok(Some(Step { leaving: true, ..folder }));
            }
        }
        Ok(None)
    }
}

impl Iterator for Walk<'_> {
    type Item = Result<Step>;

    fn next(&mut self) -> Option<Result<Step>> {
        let step = self.advance().transpose()?;
        match &step {
            Ok(step) if step.kind == Kind::Folder && !step.leaving => self.entering = Some(step.clone()),
            Err(error) if error.is_fatal() => self.open.clear(),
            _ => {}
        }
        Some(step)
    }
}
