//! `PATH/.actions`: a folder that every path has and no listing shows. A real one of that name comes first.

use super::{Action, builtin};
use crate::error::{Code, Error, Result};
use crate::stream::Content;
use crate::vfs::{Entry, Kind, Metadata, Mount, Place, if_present, path};

pub const FOLDER: &[u8] = b".actions";

/// The PATH and NAME of `PATH/.actions[/NAME]`.
pub(super) fn split(path: &[u8]) -> Option<(&[u8], Option<&[u8]>)> {
    let (parent, name) = (path::parent(path), path::file_name(path));
    if name == FOLDER {
        return Some((parent, None));
    }
    (path::file_name(parent) == FOLDER).then(|| (path::parent(parent), Some(name)))
}

pub fn is_within_folder(path: &[u8]) -> bool {
    split(path).is_some()
}

pub enum Node {
    Folder(Vec<Action>),
    File(Action),
}

impl Node {
    pub fn stat(self) -> Metadata {
        match self {
            Node::Folder(_) => Metadata::folder().with_mode(0o555),
            Node::File(action) => action.metadata(),
        }
    }

    pub fn list(self) -> Result<Vec<Entry>> {
        let Node::Folder(actions) = self else { return Err(Code::NotADirectory.into()) };
        Ok(actions.iter().map(|action| Entry::with(action.name.as_str(), action.metadata())).collect())
    }

    pub fn open(self) -> Result<Content> {
        if let Node::File(action) = self { Ok(action.script().into()) } else { Err(Code::IsADirectory.into()) }
    }
}

impl Place {
    /// Whether this is a `.actions` that its source does not really have.
    pub(in crate::vfs) fn is_folder_of_actions(&self) -> bool {
        let is_unreal = |origin: Place| {
            origin.mount.provider().is_ok_and(|source| matches!(if_present(source.stat(origin.inner())), Ok(None)))
        };
        path::file_name(&self.path) == FOLDER
            && !self.is_pinned()
            && self.stat().is_ok()
            && self.origin().is_ok_and(is_unreal)
    }
}

impl Mount {
    /// The actions of `path`, each with whether it is one of those that all mounts have.
    pub(super) fn actions(&self, path: &[u8]) -> Result<Vec<(Action, bool)>> {
        let provider = self.visible(path)?;
        let kind = provider.stat(path)?.kind;
        if kind == Kind::Link {
            return Err(Code::Loop.into());
        }
        let own = match provider.actions().map(|actions| actions.of(path)) {
            // The path is only in an overlay.
            Some(Err(error)) if error.code() == Code::NotFound => Vec::new(),
            own => own.transpose()?.unwrap_or_default(),
        };
        let mut shared = builtin::of(kind);
        shared.retain(|shared| provider.readable().is_some() && own.iter().all(|action| action.name != shared.name));
        Ok(own
            .into_iter()
            .map(|action| (action, false))
            .chain(shared.into_iter().map(|action| (action, true)))
            .collect())
    }

    /// What is at a `path` for which the provider had only `error`.
    #[cold]
    pub(in crate::vfs) fn among_actions(&self, path: &[u8], error: Error) -> Result<Node> {
        let is_missing = matches!(error.code(), Code::NotFound | Code::NotADirectory);
        let Some((subject, name)) = split(path).filter(|_| is_missing) else { return Err(error) };
        let mut actions = self.actions(subject)?.into_iter().map(|(action, _)| action);
        match name {
            None => Ok(Node::Folder(actions.collect())),
            Some(name) => Ok(Node::File(actions.find(|action| action.name.as_bytes() == name).ok_or(Code::NotFound)?)),
        }
    }
}
