//! Turning blocks into segments. The work is done with no lock held, and stored only if nobody has done it meanwhile.

use std::ops::RangeInclusive;
use std::sync::atomic::Ordering;

use super::postings::push_entry;
use super::{Segment, trigrams};
use crate::error::Result;
use crate::providers::store::numbers::push_number;
use crate::providers::store::sql::{Connection, params};
use crate::providers::store::{Store, blocks};
use crate::stream::check;
use crate::stream::parallel::{CONTINUE, STOP, Width, ordered};

/// How many blocks may wait to be indexed. Each search reads them all.
const PENDING: usize = 128;
/// The most blocks in a segment, which bounds the memory for building one.
const FULL: usize = 16 * 1024;
/// How many segments of about one size are built again as one.
const PILE: usize = 8;
/// The size to aim at for a row of postings.
const SHARD: usize = 4 * 1024;
const HASHES: usize = 1 << 16;

impl Store {
    /// Indexes what has been written, if there is enough of it. A batch leaves that to its end.
    pub(in crate::providers::store) fn maintain(&self) -> Result<()> {
        if self.access.in_batch() || !self.unindexed.swap(false, Ordering::Relaxed) {
            return Ok(());
        }
        // The write is safe and searches are right without this, so only a stop need be reported.
        self.reindex().or_else(|error| if error.is_fatal() { Err(error) } else { Ok(()) })
    }

    pub(in crate::providers::store) fn reindex(&self) -> Result<()> {
        let (mut kept, pending) = self.access.read(|sql| {
            let segments = Segment::all(sql)?;
            let indexed = segments.last().map_or(0, |last| last.last_id);
            let enough = "SELECT id FROM grasp_blocks WHERE id > ? ORDER BY id LIMIT 1 OFFSET ?";
            let pending = match sql.integer(enough, params![indexed, PENDING as u64])? {
                0 => Vec::new(),
                _ => sql.rows("SELECT id FROM grasp_blocks WHERE id > ? ORDER BY id", params![indexed], |row| {
                    row[0].int()
                })?,
            };
            Ok((segments, pending))
        })?;
        if pending.is_empty() {
            return Ok(());
        }
        let mut expected = kept.clone();
        let tier = |blocks: usize| (blocks / PENDING).max(1).ilog(PILE);
        let mut size = pending.len();
        // The first new segment takes in the small ones before it, when they would make a pile.
        while let Some(start) = kept.len().checked_sub(PILE - 1)
            && kept[start..].iter().all(|segment| tier(segment.blocks) <= tier(size))
            && size + kept[start..].iter().map(|segment| segment.blocks).sum::<usize>() <= FULL
        {
            size += kept.drain(start..).map(|segment| segment.blocks).sum::<usize>();
        }
        let mut first_id = kept.last().map_or(0, |last| last.last_id) + 1;
        let mut parts = pending.chunks(pending.len().div_ceil(pending.len().div_ceil(FULL)));
        let next = |_: &mut ()| {
            Ok(parts
                .next()
                .map(|part| part[part.len() - 1])
                .map(|last| std::mem::replace(&mut first_id, last + 1)..=last))
        };
        let store = |built: Built| {
            let stored = self.access.write(|tx| {
                if Segment::all(&mut *tx.sql)? != expected {
                    return Ok(false);
                }
                built.store(&mut *tx.sql).map(|()| true)
            })?;
            kept.push(built.segment);
            expected.clone_from(&kept);
            if stored { CONTINUE } else { STOP }
        };
        ordered(Width::Cores, next, || (), |(), ids| self.access.read(|sql| Built::from_blocks(sql, ids)), store)
    }
}

struct Built {
    segment: Segment,
    ids: Vec<u8>,
    shards: Vec<(i64, Vec<u8>)>,
}

/// The postings of a segment as they grow.
struct Lists {
    /// For each hash, one more than the position of the last block that had it.
    last: Box<[u16; HASHES]>,
    steps: Vec<Vec<u8>>,
    /// The hashes of the current block, each once, with what `last` had for them.
    fresh: Vec<(u16, u16)>,
}

impl Lists {
    fn add(&mut self, position: u16, text: &[u8]) {
        self.fresh.resize(self.fresh.len().max(text.len()), (0, 0));
        let mut count = 0;
        // Whether a hash is new can't be predicted, so it is always noted, and counted only if it is.
        for hash in trigrams(text) {
            let last = std::mem::replace(&mut self.last[usize::from(hash)], position + 1);
            self.fresh[count] = (hash, last);
            count += usize::from(last != position + 1);
        }
        for &(hash, last) in &self.fresh[..count] {
            push_number(&mut self.steps[usize::from(hash)], (position - last.saturating_sub(1)).into());
        }
    }
}

impl Built {
    fn from_blocks(sql: &mut dyn Connection, range: RangeInclusive<i64>) -> Result<Built> {
        let mut lists = Lists { last: Box::new([0; HASHES]), steps: vec![Vec::new(); HASHES], fresh: Vec::new() };
        let (mut ids, mut last_id, mut count, mut text) = (Vec::new(), 0, 0, Vec::new());
        let query = "SELECT b.id, b.size, COALESCE(s.data, b.data) FROM grasp_blocks b
            LEFT JOIN grasp_blocks s ON s.id = b.source WHERE b.id >= ? AND b.id <= ? ORDER BY b.id";
        sql.query(query, params![*range.start(), *range.end()], &mut |row| {
            text.clear();
            check().and_then(|()| blocks::unpack(row[2].bytes(), row[1].count() as usize, &mut text))?;
            // A file with a NUL is always searched, but an earlier version of it may end before the NUL.
            lists.add(count, &text[..memchr::memchr(0, &text).unwrap_or(text.len())]);
            push_number(&mut ids, row[0].count() - std::mem::replace(&mut last_id, row[0].count()));
            count += 1;
            Ok(())
        })?;
        let size: usize = lists.steps.iter().map(Vec::len).sum();
        let segment = Segment {
            first_id: *range.start(),
            last_id: *range.end(),
            blocks: count.into(),
            shard_bits: (size / SHARD).max(1).ilog2().min(16),
        };
        let (mut shards, mut last_hash) = (Vec::<(i64, Vec<u8>)>::new(), 0);
        for (hash, steps) in (0..=u16::MAX).zip(lists.steps).filter(|(_, steps)| !steps.is_empty()) {
            if shards.last().is_none_or(|(id, _)| *id != segment.shard(hash)) {
                shards.push((segment.shard(hash), Vec::new()));
                last_hash = 0;
            }
            if let Some((_, shard)) = shards.last_mut() {
                push_entry(shard, hash - std::mem::replace(&mut last_hash, hash), &steps, segment.blocks);
            }
        }
        Ok(Built { segment, ids, shards })
    }

    /// Stores it, in place of the segments that it has taken in.
    fn store(&self, sql: &mut dyn Connection) -> Result<()> {
        let Segment { first_id, last_id, blocks, shard_bits } = self.segment;
        sql.execute("DELETE FROM grasp_segments WHERE first_id >= ?", params![first_id])?;
        sql.execute("DELETE FROM grasp_postings WHERE id >= ?", params![self.segment.shard(0)])?;
        let values = params![first_id, last_id, blocks as u64, i64::from(shard_bits), &self.ids[..]];
        sql.execute("INSERT INTO grasp_segments VALUES (?, ?, ?, ?, ?)", values)?;
        self.shards.iter().try_for_each(|(id, data)| {
            sql.execute("INSERT INTO grasp_postings VALUES (?, ?)", params![*id, &data[..]]).map(drop)
        })
    }
}
