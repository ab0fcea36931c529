//! Reading, comparing and rewriting git's trees. A submodule is an empty folder.

use std::collections::BTreeMap;

use bstr::{BString, ByteSlice};
use gix::objs::tree::EntryKind;
use gix::{ObjectId, Repository};

use crate::error::{Code, Error, Result};
use crate::stream::{Limit, check};
use crate::vfs::{Entry, Kind, path};

const DEEPEST: usize = 256;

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

pub fn find(repo: &Repository, tree: ObjectId, names: &[&[u8]]) -> Result<Item> {
    names.iter().try_fold(Item::tree(tree), |folder, name| {
        folder.kind().require_folder()?;
        let tree = repo.find_tree(Some(folder).filter(Item::is_tree).ok_or(Code::NotFound)?.id)?;
        let entry = tree.find_entry(*name).ok_or(Code::NotFound)?;
        Ok(Item { mode: entry.mode().kind(), id: entry.object_id() })
    })
}

/// The same, with `None` if there is nothing at that path.
pub fn lookup(repo: &Repository, tree: ObjectId, names: &[&[u8]]) -> Result<Option<Item>> {
    match find(repo, tree, names) {
        Err(error) if matches!(error.code(), Code::NotFound | Code::NotADirectory | Code::Loop) => Ok(None),
        found => found.map(Some),
    }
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

/// `folder` with `new`, or nothing, at a path whose own folder exists.
pub fn put(repo: &Repository, folder: Item, names: &[&[u8]], new: Option<Item>) -> Result<Item> {
    let (name, rest) = names.split_first().filter(|_| names.len() < DEEPEST).ok_or(Code::NameTooLong)?;
    if folder.mode == EntryKind::Commit {
        return Err(Error::unsupported("this is a submodule, whose files are in another repository"));
    }
    let mut members = members(repo, folder)?;
    match if rest.is_empty() { new } else { Some(put(repo, *members.get(*name).ok_or(Code::NotFound)?, rest, new)?) } {
        Some(item) => members.insert((*name).into(), item),
        None => members.remove(*name),
    };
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
