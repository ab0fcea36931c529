//! Open files of a store.

use bstr::BString;

use super::Store;
use super::access::Transaction;
use super::blocks::{Base, Cut};
use super::row::{Body, Keep, Row};
use crate::error::{Code, Error, Result};
use crate::stream::{CHUNK, ReadAt, Sink};
use crate::vfs::{Kind, WriteMode};

/// How much of a steady stream is gathered for one transaction.
const GATHER: usize = 4 << 20;
/// A gap that a seek may leave. Zeros are stored like any other bytes.
const MAX_GAP: u64 = 1 << 36;

/// One version of a file, which later writes do not change.
pub struct Reader {
    pub store: Store,
    pub body: Body,
}

impl ReadAt for Reader {
    fn read_at(&self, buffer: &mut Vec<u8>, offset: u64, len: usize) -> Result<usize> {
        let before = buffer.len();
        if offset < self.body.size {
            let range = offset..offset.saturating_add(len as u64);
            self.store
                .access
                .read(|sql| sql.read_body(self.body, range, buffer))
                .inspect_err(|_| buffer.truncate(before))?;
        }
        Ok(buffer.len() - before)
    }

    fn ended_at(&self, offset: u64) -> bool {
        offset == self.body.size
    }

    fn size(&self) -> Result<u64> {
        Ok(self.body.size)
    }
}

/// The version that was opened, and past its end whatever has been appended to it since.
pub struct Growing {
    pub opened: Reader,
    pub path: BString,
    pub inode: i64,
}

impl ReadAt for Growing {
    fn read_at(&self, buffer: &mut Vec<u8>, offset: u64, len: usize) -> Result<usize> {
        let Reader { store, body } = &self.opened;
        if offset < body.size {
            return self.opened.read_at(buffer, offset, len);
        }
        let now = store.access.read(|sql| sql.get(&self.path))?;
        let longer = now.filter(|row| row.inode == self.inode && (row.body.content == body.content || body.size == 0));
        longer.map_or(Ok(0), |row| Reader { store: store.clone(), body: row.body }.read_at(buffer, offset, len))
    }

    fn ended_at(&self, offset: u64) -> bool {
        self.opened.ended_at(offset)
    }

    fn size(&self) -> Result<u64> {
        self.opened.size()
    }
}

/// Where a writer's bytes go.
enum Target {
    /// Into the file with this inode, at a position or else at its end.
    File { inode: i64, position: Option<u64> },
    /// Into a content that takes the path, with this mode if it is new, when it is complete.
    Draft { body: Body, mode: u32 },
}

pub struct Writer {
    store: Store,
    path: BString,
    target: Target,
    base: Base,
    buffer: Vec<u8>,
    /// Whether the next write over existing bytes is this writer's first, and so makes a version.
    keep: Keep,
}

impl Writer {
    pub fn open(store: &Store, path: &[u8], how: WriteMode, mode: u32) -> Result<Writer> {
        let existing = |row: Option<Row>| match row {
            Some(_) if how == WriteMode::Exclusive => Err(Error::from(Code::Exists)),
            Some(row) => row.kind.require_file().map(|()| Some(row)),
            None => Ok(None),
        };
        let (target, old) = if how == WriteMode::Replace {
            let old = store.access.read(|sql| {
                sql.require_folder(crate::vfs::path::parent(path)).and_then(|()| existing(sql.get(path)?))
            })?;
            (Target::Draft { body: Body::EMPTY, mode }, old)
        } else {
            store.write(|tx| {
                let old = existing(tx.sql.get(path)?)?;
                let inode = old.as_ref().map_or_else(|| tx.new_id(), |old| old.inode);
                match &old {
                    None => tx.set(path, None, Some(Row::new(inode, Kind::File, mode)))?,
                    Some(old) if how == WriteMode::Truncate => {
                        tx.update(path, old, old.with_body(Body::EMPTY), Keep::Always)?
                    }
                    Some(_) => {}
                }
                Ok((Target::File { inode, position: (how != WriteMode::Append).then_some(0) }, old))
            })?
        };
        let base = match old.filter(|_| matches!(how, WriteMode::Truncate | WriteMode::Replace)) {
            Some(old) => store.access.read(|sql| Base::of(sql, old.body))?,
            None => Base::default(),
        };
        Ok(Writer { store: store.clone(), path: path.into(), target, base, buffer: Vec::new(), keep: Keep::Always })
    }

    /// Stores what is buffered. If `more` is coming, the end stays buffered so that blocks are cut as if in one go.
    fn store_buffer(&mut self, more: bool) -> Result<()> {
        if self.buffer.is_empty() {
            return Ok(());
        }
        let mut cut = Cut::new(&self.buffer, &self.base)?;
        let len = if more { cut.hold_back_end() } else { self.buffer.len() };
        let stored = match &mut self.target {
            Target::Draft { body, .. } => self.store.write(|tx| tx.append(*body, &cut)).map(|longer| *body = longer),
            Target::File { inode, position } => {
                let at = *position;
                *position = at.map(|at| at + len as u64);
                self.store.write(|tx| {
                    // As on any file system, what is written to a removed file goes nowhere.
                    let Some((path, row)) = locate(tx, &self.path, *inode)? else { return Ok(()) };
                    let start = at.unwrap_or(row.body.size);
                    let keep = if start < row.body.size {
                        std::mem::replace(&mut self.keep, Keep::OncePerTurn)
                    } else {
                        Keep::OncePerTurn
                    };
                    let mut body = tx.resized(row.body, start).and_then(|start| tx.append(start, &cut))?;
                    if body.size < row.body.size {
                        body = tx.copy_range(body, row.body, body.size..row.body.size)?;
                    }
                    tx.update(&path, &row, row.with_body(body), keep)
                })
            }
        };
        self.buffer.drain(..len);
        stored
    }
}

/// An open file, which may have been renamed since it was opened at `path`.
fn locate(tx: &mut Transaction, path: &BString, inode: i64) -> Result<Option<(BString, Row)>> {
    match tx.sql.get(path)? {
        Some(row) if row.inode == inode => Ok(Some((path.clone(), row))),
        _ => Ok(tx.sql.names(inode)?.pop()),
    }
}

impl Transaction {
    /// Returns `body` cut to `size`, or extended to it with zeros.
    pub(super) fn resized(&mut self, body: Body, size: u64) -> Result<Body> {
        match size.checked_sub(body.size) {
            _ if size == 0 => Ok(Body::EMPTY),
            None | Some(0) => Ok(Body { size, ..body }),
            Some(gap) if gap > MAX_GAP => Err(Error::invalid("File too large").hint("a store has no sparse files")),
            Some(gap) => self.copy_range(body, Body::EMPTY, 0..gap),
        }
    }
}

impl Sink for Writer {
    fn write(&mut self, data: &[u8]) -> Result<()> {
        self.buffer.extend_from_slice(data);
        // A command hands over less than a full buffer only when it has nothing more for now.
        if data.len() < CHUNK / 2 && !self.store.access.in_batch() {
            self.flush()
        } else if self.buffer.len() >= GATHER {
            self.store_buffer(true)
        } else {
            Ok(())
        }
    }

    fn seek(&mut self, offset: u64) -> Result<()> {
        if matches!(self.target, Target::File { position: Some(at), .. } if at + self.buffer.len() as u64 != offset) {
            self.flush()?;
            if let Target::File { position, .. } = &mut self.target {
                *position = Some(offset);
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        if matches!(self.target, Target::Draft { .. }) { Ok(()) } else { self.store_buffer(false) }
    }

    fn close(&mut self) -> Result<()> {
        let Target::Draft { body, mode } = self.target else { return self.flush() };
        let cut = Cut::new(&self.buffer, &self.base)?;
        self.store.write(|tx| {
            let old = tx.sql.get(&self.path)?;
            old.iter().try_for_each(|old| old.kind.require_file())?;
            // A draft belongs to no file, so a prune may have taken it.
            tx.sql.read_body(body, 0..1, &mut Vec::new())?;
            let body = tx.append(body, &cut)?;
            let new = Row { body, ..Row::new(tx.new_id(), Kind::File, old.as_ref().map_or(mode, |old| old.mode)) };
            old.iter().try_for_each(|old| tx.inherit_edges(old.inode, new.inode))?;
            tx.set(&self.path, old.as_ref(), Some(new))
        })
    }
}
