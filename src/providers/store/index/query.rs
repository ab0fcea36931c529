//! From what a pattern needs to the blocks and files that might have it.

use std::sync::Arc;

use bstr::BString;

use super::hits::{Held, Hit};
use super::postings::Bitmap;
use super::{Segment, trigrams};
use crate::error::Result;
use crate::providers::store::Store;
use crate::providers::store::file::Reader;
use crate::providers::store::numbers::sums;
use crate::providers::store::row::{self, Body};
use crate::providers::store::sql::{Connection, Value, params};
use crate::text::needs::Needs;
use crate::vfs::{Block, Candidate, Index, Kind, path};

/// A long literal is rare already, and each further trigram is a row to read.
const MAX_TRIGRAMS: usize = 16;
/// Looking up one block costs about as much as reading this many bytes in order.
const BLOCK_COST: u64 = 12 * 1024;

impl Index for Store {
    fn candidates(&self, folder: &[u8], needs: &Needs) -> Result<Option<Vec<Candidate>>> {
        let relative = |path: &[u8]| path::within(path, folder).map(|inner| BString::from(&inner[1..]));
        let whole = |path: &[u8], body: Body| {
            Some(Candidate {
                path: relative(path)?,
                file: Some(Arc::new(Reader { store: self.clone(), body })),
                blocks: None,
            })
        };
        self.access.snapshot(|sql| {
            let Some(ids) = sql
                .possible_blocks(needs)?
                .filter(|ids| sql.holds_more_than(folder, ids.len() as u64 * BLOCK_COST).unwrap_or(true))
            else {
                let files = sql.subtree(folder)?.into_iter().filter(|(_, row)| row.kind == Kind::File);
                return Ok(Some(files.filter_map(|(path, row)| whole(&path, row.body)).collect()));
            };
            let body = |row: &[Value]| {
                (row::path_of(row[0].bytes()), Body { content: row[1].int(), size: row[2].count(), plain: false })
            };
            let unindexed = sql.rows("SELECT place, content, size FROM grasp_files WHERE plain = 0", &[], body)?;
            let mut found: Vec<Candidate> = unindexed.iter().filter_map(|(path, body)| whole(path, *body)).collect();

            let hits = self.matching_blocks(sql, &ids, needs)?;
            let contents: Vec<i64> = hits.keys().copied().collect();
            let query = "SELECT place, content, size, plain FROM grasp_files WHERE content IN";
            sql.query_in(query, &contents, &mut |row| {
                let (path, body) = body(row);
                let Some((path, hits)) = relative(&path).zip(hits.get(&body.content)).filter(|_| row[3].int() != 0)
                else {
                    return Ok(());
                };
                let clipped =
                    |(block, _): &Hit| Block { range: block.range.start..block.range.end.min(body.size), ..*block };
                let blocks = hits.iter().map(clipped).filter(|block| !block.range.is_empty()).collect();
                let file = Arc::new(Held { hits: hits.clone(), rest: Reader { store: self.clone(), body } });
                found.push(Candidate { path, file: Some(file), blocks: Some(blocks) });
                Ok(())
            })?;
            Ok(Some(found))
        })
    }
}

impl dyn Connection + '_ {
    /// The ids of the blocks that the index can't rule out, or `None` if it can rule out none.
    fn possible_blocks(&mut self, needs: &Needs) -> Result<Option<Vec<i64>>> {
        if !narrows(needs) {
            return Ok(None);
        }
        let (segments, mut ids) = (Segment::all(self)?, Vec::new());
        for segment in &segments {
            let mut possible = Bitmap::filled(segment.blocks, true);
            self.narrow(segment, needs, &mut possible)?;
            if possible.count() > 0 {
                self.query(
                    "SELECT ids FROM grasp_segments WHERE first_id = ?",
                    params![segment.first_id],
                    &mut |row| {
                        ids.extend(
                            sums(row[0].bytes())
                                .enumerate()
                                .filter(|(position, _)| possible.contains(*position))
                                .map(|(_, id)| id as i64),
                        );
                        Ok(())
                    },
                )?;
            }
        }
        let indexed = segments.last().map_or(0, |last| last.last_id);
        ids.append(&mut self.rows("SELECT id FROM grasp_blocks WHERE id > ?", params![indexed], |row| row[0].int())?);
        Ok(Some(ids))
    }

    /// Takes out of `possible` the blocks that lack a trigram that is needed.
    fn narrow(&mut self, segment: &Segment, needs: &Needs, possible: &mut Bitmap) -> Result<()> {
        match needs {
            Needs::Nothing => {}
            Needs::Literal { bytes, .. } => {
                // Those that do not overlap come first, since they rule out the most.
                let spread = (0..3).flat_map(|first| trigrams(bytes).skip(first).step_by(3));
                for hash in spread.take(MAX_TRIGRAMS) {
                    // Reading one block costs no more than reading more postings.
                    if possible.count() <= 1 {
                        break;
                    }
                    let find = |row: &[Value]| Bitmap::find(row[0].bytes(), hash, segment.blocks);
                    let found =
                        self.row("SELECT data FROM grasp_postings WHERE id = ?", params![segment.shard(hash)], find)?;
                    possible.combine(&found.unwrap_or_else(|| Bitmap::filled(segment.blocks, false)), |a, b| a & b);
                }
            }
            Needs::All(parts) => parts.iter().try_for_each(|part| self.narrow(segment, part, possible))?,
            Needs::Any(parts) => {
                let before = std::mem::replace(possible, Bitmap::filled(segment.blocks, false));
                for part in parts {
                    let mut branch = before.clone();
                    crate::stream::check().and_then(|()| self.narrow(segment, part, &mut branch))?;
                    possible.combine(&branch, |a, b| a | b);
                }
            }
        }
        Ok(())
    }

    /// Whether the files below `folder` come to more than `bytes`, counting each as a block at least.
    fn holds_more_than(&mut self, folder: &[u8], bytes: u64) -> Result<bool> {
        let (mut total, mut limit) = (0, 64);
        while total <= bytes {
            let mut counted = Vec::new();
            for [from, to] in row::ranges(folder) {
                let query = "SELECT size FROM grasp_files WHERE place >= ? AND place < ? LIMIT ?";
                counted
                    .push(self.rows(query, params![&from[..], &to[..], limit], |row| row[0].count().max(BLOCK_COST))?);
            }
            total = counted.iter().flatten().sum();
            if counted.iter().all(|sizes| (sizes.len() as u64) < limit) {
                break;
            }
            limit *= 4;
        }
        Ok(total > bytes)
    }
}

/// Whether any block could be ruled out.
fn narrows(needs: &Needs) -> bool {
    match needs {
        Needs::Nothing => false,
        Needs::Literal { bytes, .. } => bytes.len() >= 3,
        Needs::All(parts) => parts.iter().any(narrows),
        Needs::Any(parts) => parts.iter().all(narrows),
    }
}
