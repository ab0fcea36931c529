//! Reading, comparing and rewriting git's trees. A submodule is an empty folder.

use std::collections::BTreeMap;

use bstr::{BString, ByteSlice};
use foldhash::HashMap;
use gix::ObjectId;
use gix::objs::tree::EntryKind;
use parking_lot::Mutex;

use super::Repository;
use crate::error::{Code, Error, Result};
use crate::stream::{Limit, check};
use crate::vfs::{Entry, Kind, if_present, path};

pub const DEEPEST: usize = 256;
/// A tree of more bytes than this is decoded once, and not searched from its start for each name.
const LARGE: usize = 8 << 10;
const MAX_DECODED_NAMES: usize = 500_000;

/// What a name in a tree stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Item {
    pub mode: EntryKind,
    pub id: ObjectId,
}

impl Item {
    pub fn tree(id: ObjectId) -> Item {
        Item { mode: EntryKind::Tree, id }
    }

    pub fn kind(self) -> Kind {
        match self.mode {
            EntryKind::Tree | EntryKind::Commit => Kind::Folder,
            EntryKind::Link => Kind::Link,
            EntryKind::Blob | EntryKind::BlobExecutable => Kind::File,
        }
    }

    fn is_tree(&self) -> bool {
        self.mode == EntryKind::Tree
    }
}

pub type Members = BTreeMap<BString, Item>;

/// Names that git itself would refuse to check out, such as `..`, are left out.
pub fn members(repo: &Repository, folder: Item) -> Result<Members> {
    folder.kind().require_folder()?;
    if !folder.is_tree() {
        return Ok(Members::new());
    }
    let tree = repo.find_tree(folder.id)?;
    let entries = tree
        .decode()?
        .entries
        .into_iter()
        .filter(|entry| path::names(entry.filename).eq([entry.filename.as_bytes()]) && entry.filename != "..");
    Ok(entries.map(|entry| (entry.filename.into(), Item { mode: entry.mode.kind(), id: entry.oid.into() })).collect())
}

pub fn entries(repo: &Repository, folder: Item) -> Result<Vec<Entry>> {
    Ok(members(repo, folder)?.into_iter().map(|(name, item)| Entry::new(name, item.kind())).collect())
}

/// The members of large trees, and how many those are in all.
#[derive(Default)]
pub struct Decoded(Mutex<(HashMap<ObjectId, Members>, usize)>);

fn member(repo: &Repository, folder: Item, name: &[u8]) -> Result<Option<Item>> {
    folder.kind().require_folder()?;
    if !folder.is_tree() {
        return Ok(None);
    }
    if let Some(known) = repo.decoded.0.lock().0.get(&folder.id) {
        return Ok(known.get(name).copied());
    }
    let tree = repo.find_tree(folder.id)?;
    if tree.data.len() <= LARGE {
        return Ok(tree.find_entry(name).map(|entry| Item { mode: entry.mode().kind(), id: entry.object_id() }));
    }
    let members = members(repo, folder)?;
    let (found, (trees, names)) = (members.get(name).copied(), &mut *repo.decoded.0.lock());
    if *names > MAX_DECODED_NAMES.max(2 * members.len()) {
        (*trees, *names) = Default::default();
    }
    *names += members.len();
    trees.insert(folder.id, members);
    Ok(found)
}

pub fn find(repo: &Repository, tree: ObjectId, names: &[&[u8]]) -> Result<Item> {
    names.iter().try_fold(Item::tree(tree), |folder, name| Ok(member(repo, folder, name)?.ok_or(Code::NotFound)?))
}

/// The same, with `None` if there is nothing at that path.
pub fn lookup(repo: &Repository, tree: ObjectId, names: &[&[u8]]) -> Result<Option<Item>> {
    if_present(find(repo, tree, names))
}

pub fn contents(repo: &Repository, item: Item) -> Result<Vec<u8>> {
    if item.mode == EntryKind::Commit {
        return Ok(format!("Subproject commit {}\n", item.id).into());
    }
    Limit::Memory.check(repo.find_header(item.id)?.size() as usize)?;
    Ok(repo.find_blob(item.id)?.take_data())
}

pub fn write(repo: &Repository, members: Members) -> Result<Item> {
    let entry =
        |(filename, item): (BString, Item)| gix::objs::tree::Entry { mode: item.mode.into(), filename, oid: item.id };
    let mut entries: Vec<_> = members.into_iter().map(entry).collect();
    entries.sort();
    Ok(Item::tree(repo.write_object(gix::objs::Tree { entries })?.detach()))
}

/// A path, and what is to be there.
pub type Edit<'a> = (&'a [BString], Option<Item>);

/// `folder` with these edits, which are in order, and are each in a folder that exists or is among them.
pub fn edit(repo: &Repository, folder: Item, edits: &[Edit]) -> Result<Item> {
    let mut members = members(repo, folder)?;
    for group in edits.chunk_by(|a, b| a.0.first() == b.0.first()) {
        let (name, (path, new)) = (group[0].0.first().ok_or(Code::Invalid)?, group[0]);
        let mut item = if path.len() == 1 { new } else { members.get(name).copied() };
        let below: Vec<Edit> =
            group.iter().filter(|(path, _)| path.len() > 1).map(|(path, new)| (&path[1..], *new)).collect();
        if !below.is_empty() {
            item = Some(edit(repo, item.ok_or(Code::NotFound)?, &below)?);
        }
        match item {
            Some(item) => members.insert(name.clone(), item),
            None => members.remove(name),
        };
    }
    write(repo, members)
}

fn inside(repo: &Repository, item: Option<Item>, path: &[u8]) -> Result<Members> {
    check()?;
    if path::names(path).count() > DEEPEST {
        return Err(Code::NameTooLong.into());
    }
    item.filter(Item::is_tree).map_or_else(|| Ok(Members::new()), |tree| members(repo, tree))
}

/// A file that differs: its path, and what it was and is.
pub type Difference = (BString, [Option<Item>; 2]);

/// Adds the files at or below `path` that differ, in git's order.
pub fn compare(repo: &Repository, path: &[u8], pair: [Option<Item>; 2], found: &mut Vec<Difference>) -> Result<()> {
    if pair[0] == pair[1] {
        return Ok(());
    }
    let files = pair.map(|item| item.filter(|item| !item.is_tree()));
    found.extend((files != [None; 2]).then(|| (path.into(), files)));
    let (old, new, start) = (inside(repo, pair[0], path)?, inside(repo, pair[1], path)?, found.len());
    for name in old.keys().chain(new.keys().filter(|name| !old.contains_key(*name))) {
        compare(repo, &path::join(path, name), [old.get(name).copied(), new.get(name).copied()], found)?;
    }
    found[start..].sort_by(|a, b| a.0.cmp(&b.0));
    Ok(())
}

/// `ours` with what `theirs` has changed since `base`, file by file. Empty folders, which git does not keep, go.
pub fn merge(repo: &Repository, path: &[u8], [base, ours, theirs]: [Option<Item>; 3]) -> Result<Option<Item>> {
    let is_tree = |item: Option<Item>| item.is_none_or(|item| item.is_tree());
    if theirs == base || theirs == ours {
        return Ok(ours);
    } else if ours == base && !theirs.is_some_and(|item| item.is_tree()) {
        return Ok(theirs);
    } else if ours != base && ![base, ours, theirs].into_iter().all(is_tree) {
        return Err(Error::new(Code::Conflict, format!("both sides have changed {}", path.as_bstr())));
    }
    let sides = [inside(repo, base, path)?, inside(repo, ours, path)?, inside(repo, theirs, path)?];
    let mut merged = Members::new();
    for name in sides[1].keys().chain(sides[2].keys().filter(|name| !sides[1].contains_key(*name))) {
        let item = merge(repo, &path::join(path, name), sides.each_ref().map(|side| side.get(name).copied()))?;
        merged.extend(item.map(|item| (name.clone(), item)));
    }
    (!merged.is_empty() || path.is_empty()).then(|| write(repo, merged)).transpose()
}
