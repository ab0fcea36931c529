//! From a path as typed to a mount and a path inside it, through `..` and symbolic links.
//!
//! Most paths hold no link, so an operation is first tried on the path as it stands. Only when the provider says that
//! it met a link is the path followed name by name.

use std::sync::Arc;

use bstr::{BString, ByteSlice};

use super::{Fs, Kind, Metadata, Mount, path};
use crate::error::{Code, Error, Result};
use crate::stream::Limit;

const MAX_PATH: usize = 4096;

/// Whether a symbolic link that is the last name of a path is followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Follow {
    /// It is.
    All,
    /// The path means the link itself.
    AllButLast,
}

/// A clean absolute path, and the mount that serves it.
#[derive(Clone)]
pub struct Place {
    /// The mount.
    pub mount: Arc<Mount>,
    /// The path from the root of the tree.
    pub path: BString,
    /// Whether something is mounted below it, which makes it a folder whatever its own mount says.
    pub(super) above_mount: bool,
}

impl Place {
    /// The path from the root of the mount.
    pub fn inner(&self) -> &[u8] {
        path::within(&self.path, self.mount.path()).unwrap_or(b"/")
    }

    /// Whether it is a mount point or holds one, and so can be neither removed nor moved.
    pub fn is_pinned(&self) -> bool {
        self.above_mount || self.inner() == b"/"
    }

    pub(super) fn stat(&self) -> Result<Metadata> {
        match self.mount.stat(self.inner()) {
            Ok(metadata) if metadata.is_folder() => Ok(metadata),
            _ if self.above_mount => {
                let mut metadata = Metadata::folder();
                self.mount.identify(self.inner(), &mut metadata);
                Ok(metadata)
            }
            found => found,
        }
    }

    /// Like `stat`, but asks for a link to be followed.
    pub(super) fn stat_following(&self) -> Result<Metadata> {
        self.stat().and_then(|metadata| if metadata.kind == Kind::Link { Err(Code::Loop.into()) } else { Ok(metadata) })
    }
}

impl Fs {
    /// Runs `operation` where `path` leads, and puts the path in any error.
    pub(crate) fn at<T>(&self, path: &[u8], follow: Follow, operation: impl Fn(&Place) -> Result<T>) -> Result<T> {
        let first_try = match self.as_it_stands(path) {
            Some(place) => match operation(&place) {
                Ok(done) => return Ok(done),
                // A link may lead from a place that refuses to one that allows.
                Err(error) if matches!(error.code(), Code::Loop | Code::ReadOnly) => Some((place, error)),
                Err(error) => return Err(self.describe(error, path, &place)),
            },
            None => None,
        };
        match (self.locate(path, follow), first_try) {
            (Ok(place), Some((tried, error))) if place.path == tried.path => Err(self.describe(error, path, &place)),
            (Ok(place), _) => operation(&place).map_err(|error| self.describe(error, path, &place)),
            (Err(_), Some((tried, error))) if error.code() == Code::ReadOnly => Err(self.describe(error, path, &tried)),
            (Err(error), _) => Err(error),
        }
    }

    /// Where `path` leads, with no link left in it. Its last name need not exist.
    pub fn locate(&self, path: &[u8], follow: Follow) -> Result<Place> {
        let found = self.follow_names(path, follow);
        found.map_err(|error| error.about(path).at(&self.absolute(path)))
    }

    /// Where `path` leads or would lead, though the folders above it may be gone too.
    pub fn locate_any(&self, path: &[u8]) -> Result<Place> {
        self.locate_missing(path, Follow::All)
    }

    /// The same for a path that means a link itself.
    pub fn locate_any_name(&self, path: &[u8]) -> Result<Place> {
        self.locate_missing(path, Follow::AllButLast)
    }

    fn locate_missing(&self, path: &[u8], follow: Follow) -> Result<Place> {
        self.locate(path, follow).or_else(|error| {
            let whole = self.absolute(path);
            let mut above = path::ancestors(&whole).skip(1).filter(|_| error.code() == Code::NotFound);
            let found = above.find_map(|folder| {
                Some(path::nest(&self.locate(folder, Follow::All).ok()?.path, path::within(&whole, folder)?))
            });
            found.map(|path| self.tree().place(path)).ok_or(error)
        })
    }

    pub(crate) fn describe(&self, error: Error, typed: &[u8], place: &Place) -> Error {
        let error =
            if error.code() == Code::ReadOnly { error.hint(self.tree().read_only_hint(&place.mount)) } else { error };
        error.about(typed).at(&place.path)
    }

    /// The place that `path` names if no link is on the way, unless its form alone calls for a closer look.
    fn as_it_stands(&self, path: &[u8]) -> Option<Place> {
        let plain = !path.is_empty()
            && path.len() < MAX_PATH
            && !must_be_folder(path)
            && path.find_byte(0).is_none()
            && path::names(path).all(|name| name != b"..");
        plain.then(|| self.tree().place(self.absolute(path)))
    }

    fn follow_names(&self, path: &[u8], follow: Follow) -> Result<Place> {
        match path {
            [] => return Err(Code::NotFound.into()),
            _ if path.len() >= MAX_PATH => return Err(Code::NameTooLong.into()),
            _ if path.contains(&0) => return Err(Error::invalid("a path cannot hold a NUL byte")),
            _ => {}
        }
        let mut at = BString::from(if path.starts_with(b"/") { &b"/"[..] } else { self.cwd() });
        let mut pending: Vec<BString> = path::names(path).rev().map(BString::from).collect();
        let mut wants_folder = must_be_folder(path);
        self.skip_plain_folders(&mut at, &mut pending);
        let mut links = 0;
        while let Some(name) = pending.pop() {
            let next = self.tree().place(path::clean(&at, &name));
            let last = pending.is_empty();
            if name == ".." || next.is_pinned() || last && !wants_folder && follow == Follow::AllButLast {
                at = next.path;
                continue;
            }
            match next.stat().map(|metadata| metadata.kind) {
                Ok(Kind::Link) => {
                    links += 1;
                    if links > Limit::Links.get() {
                        return Err(Code::Loop.into());
                    }
                    let target = next.mount.visible(next.inner())?.read_link(next.inner())?;
                    if target.starts_with(b"/") {
                        at = "/".into();
                    }
                    wants_folder |= last && must_be_folder(&target);
                    pending.extend(path::names(&target).rev().map(BString::from));
                }
                Ok(Kind::Folder) => at = next.path,
                Ok(_) if last && !wants_folder => at = next.path,
                Ok(_) if pending.last().is_some_and(|name| name == super::actions::FOLDER) => at = next.path,
                Ok(_) => return Err(Code::NotADirectory.into()),
                Err(error) if last && error.code() == Code::NotFound => at = next.path,
                Err(error) => return Err(error),
            }
        }
        Ok(self.tree().place(at))
    }

    /// Takes all the folders of a path in one step, if one `stat` shows that they are plain folders.
    fn skip_plain_folders(&self, at: &mut BString, pending: &mut Vec<BString>) {
        if pending.len() < 3 || pending.iter().any(|name| name == "..") {
            return;
        }
        let folder = pending[1..].iter().rev().fold(at.clone(), |folder, name| path::join(&folder, name));
        let place = self.tree().place(folder);
        if place.stat().is_ok_and(|metadata| metadata.is_folder()) {
            *at = place.path;
            pending.truncate(1);
        }
    }
}

/// Whether the path ends in a way that only a folder's can.
pub(super) fn must_be_folder(path: &[u8]) -> bool {
    path.ends_with(b"/") || path.ends_with(b"/.")
}
