//! The trigram index: for each hash of three bytes, the blocks that have it.
//!
//! A segment covers a range of block ids and never changes. Blocks newer than every segment are candidates for every
//! search, so the index is right after each write without being touched by it. When enough have gathered, they become
//! a segment; when small segments have piled up, they are built again as one. Old versions stay indexed, and are
//! dropped from a search because no file has them.

mod build;
mod hits;
mod postings;
mod query;

use super::sql::{Connection, Value};
use crate::error::Result;

/// A range of blocks with postings of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Segment {
    first_id: i64,
    last_id: i64,
    blocks: usize,
    /// Its postings are in two to this power rows, by the top bits of the hash.
    shard_bits: u32,
}

impl Segment {
    fn all(sql: &mut dyn Connection) -> Result<Vec<Segment>> {
        let segment = |row: &[Value]| Segment {
            first_id: row[0].int(),
            last_id: row[1].int(),
            blocks: row[2].count() as usize,
            shard_bits: row[3].int() as u32,
        };
        sql.rows("SELECT first_id, last_id, blocks, shard_bits FROM grasp_segments ORDER BY first_id", &[], segment)
    }

    /// The id of the row that has the postings of `hash`.
    fn shard(&self, hash: u16) -> i64 {
        self.first_id << 16 | i64::from(hash) >> (16 - self.shard_bits)
    }
}

/// The hash of each three bytes in a row. Bit 5 is dropped from each byte, which makes ASCII letters lose their case.
#[inline]
fn trigrams(text: &[u8]) -> impl Iterator<Item = u16> {
    text.array_windows()
        .map(|&[a, b, c]| ((u32::from_le_bytes([a, b, c, 0]) & 0x00df_dfdf).wrapping_mul(0x9e37_79b1) >> 16) as u16)
}
