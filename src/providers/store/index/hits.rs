//! Reading the blocks that the index could not rule out. Looking for the needed literals in one is far cheaper than
//! finding its file, and most that lack them are met here.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::error::Result;
use crate::providers::store::file::Reader;
use crate::providers::store::sql::Connection;
use crate::providers::store::{Store, blocks};
use crate::stream::ReadAt;
use crate::stream::parallel::{CONTINUE, ordered};
use crate::text::needs::{Check, Needs};
use crate::vfs::{Block, Provider};

/// Up to this many bytes of matching blocks are handed on, so that they need not be read twice.
const MAX_HELD: usize = 16 << 20;
/// How many blocks one thread reads at a time.
const SHARE: usize = 64;

/// A block that has what is needed, with its text if there was room to keep it.
pub type Hit = (Block, Option<Vec<u8>>);

/// The hits among some blocks, each with its content, and whether all the blocks were there.
type Found = (Vec<(i64, Hit)>, bool);

impl Store {
    /// The blocks among `ids` that really have what is needed, by content. `snapshot` is the state that gave the ids.
    pub(super) fn matching_blocks(
        &self,
        snapshot: &mut dyn Connection,
        ids: &[i64],
        needs: &Needs,
    ) -> Result<BTreeMap<i64, Arc<Vec<Hit>>>> {
        let (mut check, mut hits, mut held) = (Check::new(needs), BTreeMap::<i64, Vec<Hit>>::new(), 0);
        let mut keep = |found: Vec<(i64, Hit)>| {
            for (content, (block, text)) in found {
                held += text.as_ref().map_or(0, Vec::len);
                hits.entry(content).or_default().push((block, text.filter(|_| held < MAX_HELD)));
            }
        };
        if ids.len() <= 2 * SHARE || self.access.in_batch() {
            ids.chunks(SHARE).try_for_each(|ids| check_blocks(&mut check, snapshot, ids).map(|found| keep(found.0)))?;
        } else {
            // Other connections see later states. A block never changes, but an append may have taken one away.
            let mut shares = ids.chunks(SHARE);
            let read = |own: &mut Check, ids| Ok((ids, self.access.read(|sql| check_blocks(own, sql, ids))?));
            ordered(
                self.width(),
                |_| Ok(shares.next()),
                || Check::new(needs),
                read,
                |(ids, (found, whole))| {
                    keep(if whole { found } else { check_blocks(&mut check, snapshot, ids)?.0 });
                    CONTINUE
                },
            )?;
        }
        hits.values_mut().for_each(|hits| hits.sort_by_key(|(block, _)| block.range.start));
        Ok(hits.into_iter().map(|(content, hits)| (content, Arc::new(hits))).collect())
    }
}

fn check_blocks(check: &mut Check, sql: &mut dyn Connection, ids: &[i64]) -> Result<Found> {
    let (mut found, mut seen, mut text) = (Vec::new(), 0, Vec::new());
    let query = "SELECT b.content, b.start, b.size, b.lines_before, COALESCE(s.data, b.data) FROM grasp_blocks b
        LEFT JOIN grasp_blocks s ON s.id = b.source WHERE b.id IN";
    sql.query_in(query, ids, &mut |row| {
        seen += 1;
        text.clear();
        blocks::unpack(row[4].bytes(), row[2].count() as usize, &mut text)?;
        if check.passes(&text) {
            let block = Block { range: row[1].count()..row[1].count() + row[2].count(), lines_before: row[3].count() };
            found.push((row[0].int(), (block, Some(text.clone()))));
        }
        Ok(())
    })?;
    Ok((found, seen == ids.len()))
}

/// A file of which some blocks are in memory already.
pub struct Held {
    pub hits: Arc<Vec<Hit>>,
    pub rest: Reader,
}

impl ReadAt for Held {
    fn read_at(&self, buffer: &mut Vec<u8>, offset: u64, len: usize) -> Result<usize> {
        match self.hits.get(self.hits.partition_point(|(block, _)| block.range.end <= offset)) {
            Some((block, Some(text))) if block.range.start <= offset => text.read_at(
                buffer,
                offset - block.range.start,
                len.min(self.rest.body.size.saturating_sub(offset) as usize),
            ),
            _ => self.rest.read_at(buffer, offset, len),
        }
    }

    fn size(&self) -> Result<u64> {
        self.rest.size()
    }
}
