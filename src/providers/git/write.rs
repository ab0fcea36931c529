//! Writing to a branch. Each change gives a new tree on the branch's pending ref; the branch itself, the index and
//! the working tree are left alone.

use bstr::BString;
use gix::ObjectId;
use gix::objs::tree::EntryKind;
use jiff::Timestamp;

use super::draft::{Draft, names_of, rewrite};
use super::revision::{Revision, branch_of};
use super::trees::{self, DEEPEST, Item, Members};
use super::{Git, Repository, split};
use crate::error::{Code, Error, Result};
use crate::providers::whole::{self, Whole};
use crate::stream::{Sink, lock};
use crate::vfs::{Attributes, Kind, Writable, WriteMode, if_present, path};

fn split_below_branch(path: &[u8]) -> Result<(&[u8], Vec<&[u8]>)> {
    let (branch, names) = split(path).filter(|(_, names)| !names.is_empty()).ok_or_else(|| {
        Error::new(Code::NotPermitted, "the folders at the top are branches and tags")
            .hint("a branch has the action create-branch")
    })?;
    if names.len() >= DEEPEST {
        return Err(Code::NameTooLong.into());
    }
    let check = |name: &&[u8]| gix::validate::path::component((*name).into(), None, Default::default()).is_ok();
    if names.iter().all(check) { Ok((branch, names)) } else { Err(Error::invalid("git does not allow this name")) }
}

/// What is at `path` in the branch's `tree` and the draft. Its folder must exist.
fn existing(repo: &Repository, draft: &Draft, tree: ObjectId, path: &[u8]) -> Result<Option<Item>> {
    let find =
        |path| draft.find(path).unwrap_or_else(|| trees::find(repo, tree, &Vec::from_iter(path::names(path).skip(1))));
    match find(path::parent(path))? {
        Item { mode: EntryKind::Commit, .. } => {
            Err(Error::unsupported("this is a submodule, whose files are in another repository"))
        }
        folder => folder.kind().require_folder().and_then(|()| if_present(find(path))),
    }
}

fn put(repo: &Repository, tree: ObjectId, path: &[u8], new: Option<Item>) -> Result<Item> {
    trees::edit(repo, Item::tree(tree), &[(&names_of(path)[1..], new)])
}

fn require_empty(repo: &Repository, folder: Item) -> Result<()> {
    if trees::members(repo, folder)?.is_empty() { Ok(()) } else { Err(Code::NotEmpty.into()) }
}

impl Git {
    /// What is at a `path` that is to be changed.
    fn present(&self, draft: &Draft, repo: &Repository, path: &[u8]) -> Result<Option<Item>> {
        let revision = Revision::find(repo, split_below_branch(path)?.0)?;
        branch_of(&revision).and_then(|_| existing(repo, draft, revision.tree, path))
    }

    fn contents(&self, path: &[u8]) -> Result<Vec<u8>> {
        let draft = lock(&self.draft)?;
        self.with(|repo| file_contents(repo, self.present(&draft, repo, path)?))
    }

    /// Puts at `path` what `change` makes of what is there.
    fn change(&self, path: &[u8], change: impl Fn(&Repository, Option<Item>) -> Result<Option<Item>>) -> Result<()> {
        let (branch, mut draft) = (split_below_branch(path)?.0, lock(&self.draft)?);
        self.with(|repo| {
            if !draft.takes_edits() {
                draft.settle(repo)?;
                return rewrite(repo, branch, |tree| {
                    put(repo, tree, path, change(repo, existing(repo, &draft, tree, path)?)?)
                });
            }
            let old = self.present(&draft, repo, path)?;
            let new = change(repo, old)?;
            if new != old {
                draft.add(path, new);
            }
            Ok(())
        })
    }

    /// The same for a file, after any writes to it that have been held back.
    fn change_file(&self, path: &[u8], change: impl Fn(&Repository, Item) -> Result<Option<Item>>) -> Result<()> {
        self.unsaved.save(path)?;
        self.change(path, |repo, old| change(repo, old.ok_or(Code::NotFound)?))
    }

    fn remove_folder(&self, path: &[u8], check: impl Fn(&Repository, Item) -> Result<()>) -> Result<()> {
        let (branch, draft) = (split_below_branch(path)?.0, self.settled()?);
        self.with(|repo| {
            rewrite(repo, branch, |tree| {
                let old = existing(repo, &draft, tree, path)?.ok_or(Code::NotFound)?;
                old.kind().may_give_way(true).and_then(|()| check(repo, old))?;
                put(repo, tree, path, None)
            })
        })
    }
}

/// The contents of a file, or none of one that is missing.
fn file_contents(repo: &Repository, item: Option<Item>) -> Result<Vec<u8>> {
    item.map_or(Ok(Vec::new()), |item| item.kind().require_file().and_then(|()| trees::contents(repo, item)))
}

fn blob_mode(mode: u32) -> EntryKind {
    if mode & 0o100 == 0 { EntryKind::Blob } else { EntryKind::BlobExecutable }
}

impl Writable for Git {
    fn create(&self, path: &[u8], how: WriteMode, mode: u32) -> Result<Box<dyn Sink>> {
        self.unsaved.save(path)?;
        let present = self.with(|repo| self.present(&*lock(&self.draft)?, repo, path))?;
        let ((reader, read), (writer, written)) = [(); 2].map(|()| (self.clone(), BString::from(path))).into();
        // An addition goes on the end of what is there when it is saved, whoever else has written meanwhile.
        let save = move |bytes: &[u8], append: bool| {
            writer.change(&written, |repo, old| {
                old.map_or(Ok(()), |old| old.kind().require_file())?;
                let id = repo.write_blob([&file_contents(repo, old.filter(|_| append))?, bytes].concat())?.detach();
                Ok(Some(Item { mode: old.map_or(blob_mode(mode), |old| old.mode), id }))
            })
        };
        let file = Whole::as_it_goes(how, present.map(Item::kind), move || reader.contents(&read), save)?;
        Ok(self.unsaved.hold_back(path, file.begun()?))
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
        self.change_file(path, |_, old| old.kind().may_give_way(false).map(|()| None))
    }

    fn rmdir(&self, path: &[u8]) -> Result<()> {
        self.remove_folder(path, require_empty)
    }

    fn rename(&self, from: &[u8], to: &[u8]) -> Result<()> {
        let branch = split_below_branch(from)?.0;
        if branch != split_below_branch(to)?.0 {
            return Err(Code::CrossMount.into());
        }
        let draft = self.settled()?;
        self.with(|repo| {
            rewrite(repo, branch, |tree| {
                let item = existing(repo, &draft, tree, from)?.ok_or(Code::NotFound)?;
                let replaced = existing(repo, &draft, tree, to)?;
                if path::within(to, from).is_some() {
                    return if to == from { Ok(Item::tree(tree)) } else { Err(Code::Invalid.into()) };
                } else if let Some(replaced) = replaced {
                    replaced.kind().may_give_way(item.kind() == Kind::Folder)?;
                    if replaced.kind() == Kind::Folder {
                        require_empty(repo, replaced)?;
                    }
                }
                put(repo, put(repo, tree, from, None)?.id, to, Some(item))
            })
        })
    }

    fn truncate(&self, path: &[u8], size: u64) -> Result<()> {
        self.change_file(path, |repo, old| {
            let mut bytes = file_contents(repo, Some(old))?;
            whole::resize(&mut bytes, size)?;
            Ok(Some(Item { id: repo.write_blob(bytes)?.detach(), ..old }))
        })
    }

    fn remove_tree(&self, path: &[u8]) -> Result<bool> {
        self.remove_folder(path, |_, _| Ok(())).map(|()| true)
    }

    fn batch(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        self.in_batch(work)
    }
}

impl Attributes for Git {
    fn keeps_permissions(&self) -> bool {
        false
    }

    fn set_mode(&self, path: &[u8], mode: u32) -> Result<()> {
        self.change_file(path, |_, old| match old {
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
