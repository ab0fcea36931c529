//! Making, moving and removing names in a store.

use jiff::Timestamp;

use super::Store;
use super::access::Transaction;
use super::file::Writer;
use super::row::{self, Keep, Row};
use crate::error::{Code, Result};
use crate::stream::{Sink, check};
use crate::vfs::{Attributes, Kind, Links, Writable, WriteMode, path};

impl Transaction {
    fn add(&mut self, path: &[u8], row: Row) -> Result<()> {
        if self.sql.get(path)?.is_some() { Err(Code::Exists.into()) } else { self.set(path, None, Some(row)) }
    }

    /// Whether `row` can be removed or replaced by a call that is meant for folders, or for other things.
    fn may_give_way(&mut self, path: &[u8], row: &Row, to_folder: bool) -> Result<()> {
        row.kind.may_give_way(to_folder)?;
        if to_folder && !self.sql.is_empty_folder(path)? { Err(Code::NotEmpty.into()) } else { Ok(()) }
    }
}

impl Store {
    fn remove(&self, path: &[u8], folder: bool) -> Result<()> {
        self.write(|tx| {
            let row = tx.sql.find(path)?;
            tx.may_give_way(path, &row, folder)?;
            tx.set(path, Some(&row), None)
        })
    }

    fn change(&self, path: &[u8], keep: Keep, change: impl FnOnce(&mut Transaction, Row) -> Result<Row>) -> Result<()> {
        self.write(|tx| {
            let old = tx.sql.find(path)?;
            let new = change(tx, old.clone())?;
            tx.update(path, &old, new, keep)
        })
    }
}

impl Writable for Store {
    fn create(&self, path: &[u8], how: WriteMode, mode: u32) -> Result<Box<dyn Sink>> {
        Ok(Box::new(Writer::open(self, path, how, mode)?))
    }

    fn mkdir(&self, path: &[u8], mode: u32) -> Result<()> {
        self.write(|tx| {
            let folder = Row::new(tx.new_id(), Kind::Folder, mode);
            tx.add(path, folder)
        })
    }

    fn unlink(&self, path: &[u8]) -> Result<()> {
        self.remove(path, false)
    }

    fn rmdir(&self, path: &[u8]) -> Result<()> {
        self.remove(path, true)
    }

    fn rename(&self, from: &[u8], to: &[u8]) -> Result<()> {
        self.write(|tx| {
            let (row, replaced) = (tx.sql.find(from)?, tx.sql.get(to)?);
            tx.sql.require_folder(path::parent(to))?;
            if replaced.as_ref().is_some_and(|replaced| replaced.inode == row.inode) {
                return Ok(());
            }
            if path::within(to, from).is_some() {
                return Err(Code::Invalid.into());
            }
            replaced.iter().try_for_each(|replaced| tx.may_give_way(to, replaced, row.kind == Kind::Folder))?;
            let below = if row.kind == Kind::Folder { tx.sql.subtree(from)? } else { Vec::new() };
            let moved = |old: &[u8]| [to, &old[from.len()..]].concat();
            below.iter().try_for_each(|(old, _)| row::check_length(&moved(old)))?;
            tx.set(to, replaced.as_ref(), Some(row.clone()))?;
            replaced.iter().try_for_each(|replaced| tx.inherit_edges(replaced.inode, row.inode))?;
            for (old, row) in below {
                check()?;
                tx.put(&old, Some(&row), None, Keep::Always)?;
                tx.put(&moved(&old), None, Some(row), Keep::Always)?;
            }
            tx.set(from, Some(&row), None)
        })
    }

    fn truncate(&self, path: &[u8], size: u64) -> Result<()> {
        self.change(path, Keep::Always, |tx, row| {
            row.kind.require_file().and_then(|()| Ok(row.with_body(tx.resized(row.body, size)?)))
        })
    }

    /// The copy shares all its blocks.
    fn copy(&self, from: &[u8], to: &[u8], mode: u32) -> Result<bool> {
        self.write(|tx| {
            let body = tx.sql.find(from)?.body;
            match tx.sql.get(to)? {
                Some(old) => {
                    old.kind.require_file().and_then(|()| tx.update(to, &old, old.with_body(body), Keep::Always))
                }
                None => {
                    let new = Row { body, ..Row::new(tx.new_id(), Kind::File, mode) };
                    tx.set(to, None, Some(new))
                }
            }
        })?;
        Ok(true)
    }

    fn remove_tree(&self, path: &[u8]) -> Result<bool> {
        self.write(|tx| {
            let row = tx.sql.find(path)?;
            for (below, row) in tx.sql.subtree(path)?.iter().rev() {
                check()?;
                tx.put(below, Some(row), None, Keep::Always)?;
                if row.links > 1 {
                    tx.count_links(row.inode)?;
                }
            }
            tx.set(path, Some(&row), None).map(|()| true)
        })
    }

    fn batch(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        self.access.batch(work)?;
        self.maintain()
    }

    /// A batch has the write lock from its first write on.
    fn alone(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        self.batch(&mut || self.access.write(|_| Ok(())).and_then(|()| work()))
    }
}

impl Links for Store {
    fn symlink(&self, target: &[u8], path: &[u8]) -> Result<()> {
        self.write(|tx| {
            let link = Row { target: target.into(), ..Row::new(tx.new_id(), Kind::Link, 0o777) };
            tx.add(path, link)
        })
    }

    fn hard_link(&self, existing: &[u8], path: &[u8]) -> Result<()> {
        self.write(|tx| match tx.sql.find(existing)? {
            Row { kind: Kind::Folder, .. } => Err(Code::NotPermitted.into()),
            row => tx.add(path, row.clone()).and_then(|()| tx.count_links(row.inode)),
        })
    }
}

impl Attributes for Store {
    fn set_mode(&self, path: &[u8], mode: u32) -> Result<()> {
        self.change(path, Keep::OncePerTurn, |_, row| {
            if row.kind == Kind::Link { Err(Code::Loop.into()) } else { Ok(Row { mode, ..row }) }
        })
    }

    fn set_times(&self, path: &[u8], accessed: Option<Timestamp>, modified: Option<Timestamp>) -> Result<()> {
        self.change(path, Keep::OncePerTurn, |_, row| {
            let (accessed, modified) = (
                accessed.map_or(Ok(row.accessed), row::nanoseconds)?,
                modified.map_or(Ok(row.modified), row::nanoseconds)?,
            );
            Ok(Row { accessed, modified, ..row })
        })
    }
}
