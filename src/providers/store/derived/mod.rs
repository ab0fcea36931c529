//! What is worked out from the files: their terms, their vectors and what they mention.
//!
//! No write touches any of it. Whoever needs an aspect first brings it up to date, from the history and the blocks
//! that are newer than its last look. So an import stays fast, and an answer is never stale.

mod meanings;
mod mentions;
mod words;

use std::collections::BTreeSet;
use std::sync::Arc;

use bstr::BString;

pub use self::meanings::Meanings;
use super::Store;
use super::access::Transaction;
use super::file::Reader;
use super::row::{self, Body};
use super::sql::{Connection, Value, params};
use crate::error::Result;
use crate::stream::parallel::{CONTINUE, Width, ordered};
use crate::stream::{Content, Fd, FdKind, Progress, check};
use crate::vfs::Kind;
use crate::vfs::search::text_of;

/// How much text one transaction takes in. Larger batches make fewer rows of postings.
const BATCH_BYTES: u64 = 128 << 20;
const BATCH_FILES: usize = 50_000;

/// One kind of thing that is worked out from each text file.
trait Aspect {
    /// Its row in `grasp_aspects`, and the first byte of its names in `grasp_docs`.
    const NUMBER: u8;
    /// What each thread keeps between files.
    type Scratch: Default;
    type Found: Send;

    fn applies_to(path: &[u8]) -> bool;

    /// What is in a file, and its length for ranking.
    fn analyse(scratch: &mut Self::Scratch, path: &[u8], text: &[u8]) -> (Self::Found, u64);

    /// Stores what was found in documents with these ids, which ascend, and these lengths.
    fn store(tx: &mut Transaction, docs: Vec<(i64, u64, Self::Found)>) -> Result<()>;

    /// Drops what was found in a document, or leaves that to a later rebuild.
    fn drop_doc(tx: &mut Transaction, id: i64) -> Result<()>;
}

/// A file as an aspect last read it.
struct Doc {
    id: i64,
    path: BString,
    body: Body,
    length: u64,
}

impl Doc {
    fn read(row: &[Value]) -> Doc {
        let body = Body { content: row[2].int(), size: row[3].count(), plain: true };
        Doc { path: row[0].bytes()[1..].into(), id: row[1].int(), body, length: row[4].count() }
    }
}

fn doc_name(aspect: u8, path: &[u8]) -> Vec<u8> {
    [&[aspect], path].concat()
}

impl dyn Connection + '_ {
    fn doc(&mut self, aspect: u8, path: &[u8]) -> Result<Option<Doc>> {
        self.row(
            "SELECT name, id, content, size, length FROM grasp_docs WHERE name = ?",
            params![&doc_name(aspect, path)[..]],
            Doc::read,
        )
    }

    /// The documents at and below `scope`.
    fn docs_in(&mut self, aspect: u8, scope: &[u8]) -> Result<Vec<Doc>> {
        let [from, to] = row::ranges(scope)[1].clone().map(|end| doc_name(aspect, &end));
        let query = "SELECT name, id, content, size, length FROM grasp_docs WHERE name >= ? AND name < ?";
        Ok(self
            .rows(query, params![&from[..], &to[..]], Doc::read)?
            .into_iter()
            .chain(self.doc(aspect, scope)?)
            .collect())
    }

    /// The aspect's document for `path` and the body that is there now, unless the one is of the other.
    fn if_stale(&mut self, aspect: u8, path: &[u8]) -> Result<Option<(Option<Doc>, Option<Body>)>> {
        let (doc, body) = (
            self.doc(aspect, path)?,
            self.get(path)?.filter(|row| row.kind == Kind::File).map(|row| Body { plain: true, ..row.body }),
        );
        Ok((doc.as_ref().map(|doc| doc.body) != body).then_some((doc, body)))
    }

    /// The paths that may have changed since the id `since`. From 0 that is all of them.
    fn changed_since(&mut self, aspect: u8, since: i64) -> Result<BTreeSet<BString>> {
        let path = |row: &[Value]| row::path_of(row[0].bytes());
        if since == 0 {
            let files = self.rows("SELECT place FROM grasp_files WHERE kind = 1", &[], path)?;
            return Ok(files.into_iter().chain(self.docs_in(aspect, b"/")?.into_iter().map(|doc| doc.path)).collect());
        }
        // A turn's second append leaves no history, but it does leave a block.
        let grown = "SELECT place FROM grasp_files WHERE content IN (SELECT content FROM grasp_blocks WHERE id >= ?)";
        let changed = self.rows("SELECT place FROM grasp_history WHERE id >= ?", params![since], path)?;
        Ok(changed.into_iter().chain(self.rows(grown, params![since], path)?).collect())
    }
}

/// A stale path with what it holds now, and what was found in that if it is text.
type Reading<A> = (BString, Option<Body>, Option<(<A as Aspect>::Found, u64)>);

impl Store {
    /// The searchable start of a body, unless it is binary.
    fn text(&self, body: Body) -> Result<Option<Vec<u8>>> {
        text_of(&mut Fd::reading(Content::Ranges(Arc::new(Reader { store: self.clone(), body })), FdKind::File).input())
    }

    /// Brings an aspect up to date. What is done before an interruption need not be done again.
    fn catch_up<A: Aspect>(&self, progress: &Progress) -> Result<()> {
        let number = i64::from(A::NUMBER);
        let (now, stale) = self.access.snapshot(|sql| {
            let (now, since) = (
                sql.integer("SELECT next_id FROM grasp_meta", &[])?,
                sql.integer("SELECT since FROM grasp_aspects WHERE aspect = ?", params![number])?,
            );
            let (changed, mut stale) = (sql.changed_since(A::NUMBER, since)?, Vec::new());
            for path in changed.iter().filter(|path| A::applies_to(path) && path.len() < row::MAX_PATH) {
                check()?;
                stale.extend(sql.if_stale(A::NUMBER, path)?.map(|(_, body)| (path.clone(), body)));
            }
            Ok(((!changed.is_empty()).then_some(now), stale))
        })?;
        let Some(now) = now else { return Ok(()) };
        let (total, mut pending) = (stale.len(), stale.into_iter());
        let (mut batch, mut bytes, mut done) = (Vec::<Reading<A>>::new(), 0, 0);
        let read = |scratch: &mut A::Scratch, (path, body): (BString, Option<Body>)| {
            let found =
                body.map(|body| self.text(body)).transpose()?.flatten().map(|text| A::analyse(scratch, &path, &text));
            Ok((path, body, found))
        };
        ordered(
            Width::Cores,
            |_| Ok(pending.next()),
            A::Scratch::default,
            read,
            |reading: Reading<A>| {
                (bytes, done) = (bytes + reading.1.map_or(0, |body| body.size), done + 1);
                batch.push(reading);
                if bytes > BATCH_BYTES || batch.len() >= BATCH_FILES {
                    self.access.write(|tx| tx.take_in::<A>(std::mem::take(&mut batch)))?;
                    bytes = 0;
                }
                progress.bar("indexing", done, total).and(CONTINUE)
            },
        )?;
        self.access.write(|tx| {
            tx.take_in::<A>(batch)?;
            tx.sql
                .execute("UPDATE grasp_aspects SET since = ? WHERE aspect = ? AND since < ?", params![now, number, now])
                .map(drop)
        })
    }
}

impl Transaction {
    fn take_in<A: Aspect>(&mut self, batch: Vec<Reading<A>>) -> Result<()> {
        let (mut docs, mut count, mut length, mut dead) = (Vec::new(), 0i64, 0i64, 0i64);
        for (path, body, found) in batch {
            check()?;
            // Another process may have done this file, or changed it again, since it was read.
            let Some((old, _)) = self.sql.if_stale(A::NUMBER, &path)?.filter(|(_, now)| *now == body) else { continue };
            let name = doc_name(A::NUMBER, &path);
            if let Some(old) = old {
                self.sql.execute("DELETE FROM grasp_docs WHERE name = ?", params![&name[..]])?;
                A::drop_doc(self, old.id)?;
                (count, length, dead) = (count - i64::from(old.length > 0), length - old.length as i64, dead + 1);
            }
            if let Some(body) = body {
                let (id, own) = (self.new_id(), found.as_ref().map_or(0, |found| found.1));
                self.sql.execute(
                    "INSERT INTO grasp_docs VALUES (?, ?, ?, ?, ?)",
                    params![&name[..], id, body.content, body.size, own],
                )?;
                docs.extend(found.map(|(found, _)| (id, own, found)));
                (count, length) = (count + i64::from(own > 0), length + own as i64);
            }
        }
        let totals = "UPDATE grasp_aspects SET docs = docs + ?, length = length + ?, dead = dead + ? WHERE aspect = ?";
        self.sql.execute(totals, params![count, length, dead, i64::from(A::NUMBER)])?;
        A::store(self, docs)
    }

    /// Drops all that has been worked out, apart from the vectors, which cost the most and are found again by their text.
    pub(super) fn forget_derived(&mut self) -> Result<()> {
        for table in ["docs", "terms", "mentions"] {
            self.sql.execute(&format!("DELETE FROM grasp_{table}"), &[])?;
        }
        self.sql.execute("UPDATE grasp_aspects SET since = 0, docs = 0, length = 0, dead = 0", &[]).map(drop)
    }
}
