//! Writing to a branch. Each change gives a new tree on the branch's pending ref; the branch itself, the index and
//! the working tree are left alone.

use std::time::Duration;

use gix::objs::tree::EntryKind;
use gix::{ObjectId, Repository};
use jiff::Timestamp;

use super::revision::{Revision, pending_ref, swap, tree_of, write_commit};
use super::trees::{self, Item, Members};
use super::{Git, split};
use crate::error::{Code, Error, Result};
use crate::providers::whole::{self, Saving};
use crate::stream::{Sink, lock, sleep};
use crate::vfs::{Attributes, Kind, Writable, WriteMode};

/// How often a change is tried while other processes keep getting in first.
const MAX_TRIES: u32 = 100;

pub fn branch_of(revision: &Revision) -> Result<&str> {
    revision.branch.as_deref().ok_or_else(|| Error::new(Code::PermissionDenied, "only a local branch can be changed"))
}

/// Makes `tree` what waits to be committed to the branch.
pub fn set_pending(repo: &Repository, revision: &Revision, tree: ObjectId) -> Result<()> {
    let (name, old) = (pending_ref(branch_of(revision)?), revision.pending.map(|pending| pending.commit));
    let base = revision.pending.map_or(revision.commit, |pending| pending.base);
    let new = (tree != tree_of(repo, base)?)
        .then(|| write_commit(repo, tree, &[base], "Uncommitted changes", None))
        .transpose()?;
    if new == old { Ok(()) } else { swap(repo, &name, old, new, "write") }
}

fn split_below_branch(path: &[u8]) -> Result<(&[u8], Vec<&[u8]>)> {
    let (branch, names) = split(path).filter(|(_, names)| !names.is_empty()).ok_or_else(|| {
        Error::new(Code::NotPermitted, "the folders at the top are branches and tags")
            .hint("a branch has the action create-branch")
    })?;
    let check = |name: &&[u8]| gix::validate::path::component((*name).into(), None, Default::default()).is_ok();
    if names.iter().all(check) { Ok((branch, names)) } else { Err(Error::invalid("git does not allow this name")) }
}

/// What is at `names`, whose folder must exist.
fn existing(repo: &Repository, tree: ObjectId, names: &[&[u8]]) -> Result<Option<Item>> {
    trees::find(repo, tree, &names[..names.len() - 1])?.kind().require_folder()?;
    trees::lookup(repo, tree, names)
}

fn require_empty(repo: &Repository, folder: Item) -> Result<()> {
    if trees::members(repo, folder)?.is_empty() { Ok(()) } else { Err(Code::NotEmpty.into()) }
}

impl Git {
    fn rewrite(&self, branch: &[u8], change: impl Fn(&Repository, ObjectId) -> Result<Item>) -> Result<()> {
        let _turn = lock(&self.writing)?;
        self.with(|repo| {
            let mut tries = 1..MAX_TRIES;
            loop {
                let revision = Revision::find(repo, branch)?;
                branch_of(&revision)?;
                match set_pending(repo, &revision, change(repo, revision.tree)?.id) {
                    Err(error) if error.code() == Code::Conflict && tries.next().is_some() => {
                        sleep(Duration::from_millis(fastrand::u64(..20)))?;
                    }
                    done => return done,
                }
            }
        })
    }

    /// Puts at `path` what `change` makes of what is there.
    fn change(&self, path: &[u8], change: impl Fn(&Repository, Option<Item>) -> Result<Option<Item>>) -> Result<()> {
        let (branch, names) = split_below_branch(path)?;
        self.rewrite(branch, |repo, tree| {
            trees::put(repo, Item::tree(tree), &names, change(repo, existing(repo, tree, &names)?)?)
        })
    }

    fn remove(&self, path: &[u8], check: impl Fn(&Repository, Item) -> Result<()>) -> Result<()> {
        self.change(path, |repo, old| check(repo, old.ok_or(Code::NotFound)?).map(|()| None))
    }
}

fn blob_mode(mode: u32) -> EntryKind {
    if mode & 0o100 == 0 { EntryKind::Blob } else { EntryKind::BlobExecutable }
}

impl Writable for Git {
    fn create(&self, path: &[u8], how: WriteMode, mode: u32) -> Result<Box<dyn Sink>> {
        let (branch, names) = split_below_branch(path)?;
        let old = self.with(|repo| {
            let revision = Revision::find(repo, branch)?;
            let old = branch_of(&revision).and_then(|_| existing(repo, revision.tree, &names))?;
            old.map(|old| old.kind().require_file().and_then(|()| trees::contents(repo, old))).transpose()
        })?;
        // An append goes on the end of what is there when it is saved, whoever else has written meanwhile.
        let (git, path, mut saved) = (self.clone(), path.to_vec(), 0);
        let appends = how == WriteMode::Append;
        whole::open(how, old.map(|old| if appends { Vec::new() } else { old }), Saving::AsItGoes, move |bytes| {
            git.change(&path, |repo, old| {
                old.map_or(Ok(()), |old| old.kind().require_file())?;
                let start = old.filter(|_| appends).map(|old| trees::contents(repo, old)).transpose()?;
                let id = repo.write_blob([&start.unwrap_or_default(), &bytes[saved..]].concat())?.detach();
                Ok(Some(Item { mode: old.map_or(blob_mode(mode), |old| old.mode), id }))
            })?;
            saved = if appends { bytes.len() } else { 0 };
            Ok(())
        })
    }

    fn mkdir(&self, path: &[u8], _mode: u32) -> Result<()> {
        if self.at(path, |_, _| Ok(())).is_ok() {
            return Err(Code::Exists.into());
        }
        self.change(path, |repo, old| {
            old.map_or_else(|| trees::write(repo, Members::new()).map(Some), |_| Err(Code::Exists.into()))
        })
    }

    fn unlink(&self, path: &[u8]) -> Result<()> {
        self.remove(path, |_, old| old.kind().may_give_way(false))
    }

    fn rmdir(&self, path: &[u8]) -> Result<()> {
        self.remove(path, |repo, old| old.kind().may_give_way(true).and_then(|()| require_empty(repo, old)))
    }

    fn rename(&self, from: &[u8], to: &[u8]) -> Result<()> {
        let ((branch, old), (other, new)) = (split_below_branch(from)?, split_below_branch(to)?);
        if branch != other {
            return Err(Code::CrossMount.into());
        }
        self.rewrite(branch, |repo, tree| {
            let (item, replaced) = (trees::find(repo, tree, &old)?, existing(repo, tree, &new)?);
            if new.starts_with(&old) {
                return if new == old { Ok(Item::tree(tree)) } else { Err(Code::Invalid.into()) };
            } else if let Some(replaced) = replaced {
                replaced.kind().may_give_way(item.kind() == Kind::Folder)?;
                if replaced.kind() == Kind::Folder {
                    require_empty(repo, replaced)?;
                }
            }
            trees::put(repo, trees::put(repo, Item::tree(tree), &old, None)?, &new, Some(item))
        })
    }

    fn remove_tree(&self, path: &[u8]) -> Result<bool> {
        self.remove(path, |_, old| old.kind().may_give_way(true)).map(|()| true)
    }
}

impl Attributes for Git {
    /// Git keeps only whether a file is executable.
    fn set_mode(&self, path: &[u8], mode: u32) -> Result<()> {
        self.change(path, |_, old| match old.ok_or(Code::NotFound)? {
            link if link.kind() == Kind::Link => Err(Code::Loop.into()),
            file if file.kind() == Kind::File && mode & 0o644 == 0o644 => {
                Ok(Some(Item { mode: blob_mode(mode), ..file }))
            }
            folder if mode & 0o755 == 0o755 => Ok(Some(folder)),
            _ => Err(Error::unsupported("git keeps only whether a file is executable")),
        })
    }

    fn set_times(&self, _path: &[u8], _accessed: Option<Timestamp>, _modified: Option<Timestamp>) -> Result<()> {
        Err(Error::unsupported("git keeps no times"))
    }
}
