//! Changes on their way to a branch's pending ref.
//!
//! Each write there makes a commit, and a tree for every folder above the file. So the changes of a batch gather here
//! and are written together, and so does what a loop writes to an open file. Whatever could see the difference has
//! them written first.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use bstr::BString;
use gix::ObjectId;
use parking_lot::{Mutex, MutexGuard};

use super::revision::{Revision, branch_of, pending_ref, swap, tree_of, write_commit};
use super::trees::{self, Edit, Item};
use super::{Git, Repository};
use crate::error::{Code, Error, Result};
use crate::providers::whole::Whole;
use crate::stream::{Sink, Task, contain_panic, lock, sleep};
use crate::vfs::path;

/// How often a change is tried while other processes keep getting in first.
const MAX_TRIES: u32 = 100;

/// What a batch has changed so far. Whoever changes a ref holds its lock.
#[derive(Default)]
pub struct Draft {
    /// The turn that is in a batch.
    turn: Option<u64>,
    /// By the names of their paths, of which the first is the branch's. A folder among them is a new one.
    edits: BTreeMap<Vec<BString>, Option<Item>>,
    /// Why changes that the batch had been told were made have been lost.
    failure: Option<Error>,
}

fn current_turn() -> Option<u64> {
    Some(Task::with(|task| task.turn.id()))
}

pub fn names_of(path: &[u8]) -> Vec<BString> {
    path::names(path).map(BString::from).collect()
}

impl Draft {
    pub fn takes_edits(&self) -> bool {
        self.turn == current_turn()
    }

    pub fn add(&mut self, path: &[u8], new: Option<Item>) {
        self.edits.insert(names_of(path), new);
    }

    /// What is at `path`, if the edits have a say in it.
    pub fn find(&self, path: &[u8]) -> Option<Result<Item>> {
        let names = (!self.edits.is_empty()).then(|| names_of(path))?;
        let (depth, edit) =
            (1..=names.len()).rev().find_map(|depth| Some((depth, self.edits.get(&names[..depth])?)))?;
        Some(match edit {
            Some(item) if depth == names.len() => Ok(*item),
            Some(above) => above.kind().require_folder().and(Err(Code::NotFound.into())),
            None => Err(Code::NotFound.into()),
        })
    }

    /// Writes the edits.
    pub fn settle(&mut self, repo: &Repository) -> Result<()> {
        let edits = Vec::from_iter(std::mem::take(&mut self.edits));
        let written = edits.chunk_by(|a, b| a.0[0] == b.0[0]).try_for_each(|group| {
            let within: Vec<Edit> = group.iter().map(|(names, new)| (&names[1..], *new)).collect();
            rewrite(repo, &group[0].0[0], |tree| trees::edit(repo, Item::tree(tree), &within))
        });
        written.inspect_err(|error| self.failure = Some(error.clone()))
    }
}

/// Makes what waits to be committed to `branch` into what `change` makes of it.
pub fn rewrite(repo: &Repository, branch: &[u8], change: impl Fn(ObjectId) -> Result<Item>) -> Result<()> {
    let mut tries = 1..MAX_TRIES;
    loop {
        let revision = Revision::find(repo, branch)?;
        let (name, old) = (pending_ref(branch_of(&revision)?), revision.pending.map(|pending| pending.commit));
        let (base, tree) =
            (revision.pending.map_or(revision.commit, |pending| pending.base), change(revision.tree)?.id);
        if tree == revision.tree {
            return Ok(());
        }
        let commit = || write_commit(repo, tree, &[base], "Uncommitted changes", None);
        match swap(repo, &name, old, (tree != tree_of(repo, base)?).then(commit).transpose()?, "write") {
            Err(error) if error.code() == Code::Conflict && tries.next().is_some() => {
                sleep(Duration::from_millis(fastrand::u64(..20)))?;
            }
            done => return done,
        }
    }
}

type File = Mutex<Box<Whole>>;
type Waiting = (BString, Weak<File>);

/// The open files that commands have written to and that have not been saved since, by their paths.
#[derive(Clone, Default)]
pub struct Unsaved(Arc<Mutex<Vec<Waiting>>>);

impl Unsaved {
    /// Has `file` saved when it is looked at or closed, and not after every command.
    pub fn hold_back(&self, path: &[u8], file: Box<Whole>) -> Box<dyn Sink> {
        Box::new(Held { file: Arc::new(Mutex::new(file)), path: path.into(), unsaved: self.clone() })
    }

    /// Saves those at or below `top`.
    pub fn save(&self, top: &[u8]) -> Result<()> {
        let is_due = |(path, file): &mut Waiting| file.strong_count() == 0 || path::within(path, top).is_some();
        let due: Vec<_> = self.0.lock().extract_if(.., is_due).collect();
        due.iter().filter_map(|(_, file)| file.upgrade()).try_for_each(|file| lock(&file)?.flush())
    }
}

struct Held {
    file: Arc<File>,
    path: BString,
    unsaved: Unsaved,
}

impl Sink for Held {
    fn write(&mut self, data: &[u8]) -> Result<()> {
        lock(&self.file)?.write(data)
    }

    fn seek(&mut self, offset: u64) -> Result<()> {
        lock(&self.file)?.seek(offset)
    }

    fn flush(&mut self) -> Result<()> {
        let (mut unsaved, own) = (self.unsaved.0.lock(), Arc::downgrade(&self.file));
        if !unsaved.iter().any(|(_, other)| other.ptr_eq(&own)) {
            unsaved.push((self.path.clone(), own));
        }
        Ok(())
    }

    fn close(&mut self) -> Result<()> {
        self.file.lock().close()
    }
}

impl Git {
    /// Writes all that has been held back, and keeps other writers out until the result is dropped.
    pub(super) fn settled(&self) -> Result<MutexGuard<'_, Draft>> {
        self.unsaved.save(b"/")?;
        let mut draft = lock(&self.draft)?;
        self.with(|repo| draft.settle(repo)).map(|()| draft)
    }

    pub(super) fn in_batch(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        let mut draft = lock(&self.draft)?;
        if draft.turn.is_some() {
            drop(draft);
            // Its caller may be about to remove the originals of what it wrote.
            return work().and_then(|()| self.settled().map(drop));
        }
        draft.turn = current_turn();
        let done = MutexGuard::unlocked(&mut draft, || contain_panic(work));
        // What was written before a cancel is kept, as on any other mount.
        let written = Task::current().with_cancel(Default::default()).run(|| self.with(|repo| draft.settle(repo)));
        draft.turn = None;
        draft.failure.take().map_or(written.and(done), Err)
    }
}
