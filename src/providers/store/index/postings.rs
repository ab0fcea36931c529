//! How lists of blocks are encoded.
//!
//! A shard is a run of entries, each the hash (as a step from the last), a length, and that many bytes. Those are a
//! bitmap if they are as long as one, and otherwise the steps between the blocks' positions in the segment.

use crate::providers::store::numbers::{push_number, sums, take_number};

/// A set of the blocks of one segment, a bit each.
#[derive(Clone)]
pub struct Bitmap(Vec<u8>);

impl Bitmap {
    pub fn filled(blocks: usize, value: bool) -> Bitmap {
        Bitmap(vec![if value { 255 } else { 0 }; blocks.div_ceil(8)])
    }

    fn decode(list: &[u8], blocks: usize) -> Bitmap {
        if list.len() == blocks.div_ceil(8) { Bitmap(list.to_vec()) } else { Bitmap::from_steps(list, blocks) }
    }

    fn from_steps(steps: &[u8], blocks: usize) -> Bitmap {
        let mut bitmap = Bitmap::filled(blocks, false);
        for position in sums(steps).take_while(|&position| position < blocks as u64) {
            bitmap.0[position as usize / 8] |= 1 << (position % 8);
        }
        bitmap
    }

    /// The blocks that have `hash`, from the shard that it belongs in.
    pub fn find(mut shard: &[u8], hash: u16, blocks: usize) -> Bitmap {
        let mut at = 0u64;
        while let Some((step, len)) = take_number(&mut shard).zip(take_number(&mut shard))
            && let Some(list) = shard.split_off(..len as usize)
        {
            at = at.wrapping_add(step);
            if at == u64::from(hash) {
                return Bitmap::decode(list, blocks);
            }
        }
        Bitmap::filled(blocks, false)
    }

    pub fn combine(&mut self, other: &Bitmap, operation: impl Fn(u8, u8) -> u8) {
        self.0.iter_mut().zip(&other.0).for_each(|(byte, other)| *byte = operation(*byte, *other));
    }

    pub fn count(&self) -> u32 {
        self.0.iter().map(|byte| byte.count_ones()).sum()
    }

    pub fn contains(&self, position: usize) -> bool {
        self.0.get(position / 8).is_some_and(|byte| byte >> (position % 8) & 1 == 1)
    }
}

/// Appends an entry to a shard, given the encoded steps of its blocks.
pub fn push_entry(shard: &mut Vec<u8>, hash_step: u16, steps: &[u8], blocks: usize) {
    let bitmap = (steps.len() >= blocks.div_ceil(8)).then(|| Bitmap::from_steps(steps, blocks));
    let list = bitmap.as_ref().map_or(steps, |bitmap| &bitmap.0);
    push_number(shard, hash_step.into());
    push_number(shard, list.len() as u64);
    shard.extend_from_slice(list);
}
