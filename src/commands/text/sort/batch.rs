//! Sorting lines in memory.
//!
//! A sample of the lines divides them into buckets that fit a core's cache. Each bucket is then sorted and printed
//! by itself, so the cores share the work, nothing is merged, and `sort | head` stops after the first bucket.

use super::key::Order;
use crate::commands::text::lines;
use crate::error::Result;
use crate::stream::parallel::{CONTINUE, Width, ordered};
use crate::stream::{Limit, Output, check};

const BUCKET_LINES: usize = 16 * 1024;
const SAMPLES_PER_BUCKET: usize = 8;
/// The bytes of text in an [`Item`]'s `prefix`.
const PREFIX: usize = 7;

/// Some lines, each after its encoded keys.
pub struct Block {
    text: Vec<u8>,
    lines: Vec<Line>,
    /// Where each bucket's lines begin, once they are grouped.
    starts: Vec<u32>,
}

#[derive(Clone, Copy, Default)]
struct Line {
    start: u32,
    key_len: u32,
    len: u32,
}

impl Block {
    pub fn new(input: &[u8], order: &Order) -> Result<Block> {
        let mut text = if order.has_keys() { Vec::with_capacity(input.len() * 2) } else { input.to_vec() };
        let (mut lines, mut start) = (Vec::new(), 0);
        for line in lines::split(input, order.delimiter) {
            let mut key_len = 0;
            if order.has_keys() {
                start = text.len();
                order.push_keys(line, &mut text);
                key_len = text.len() - start;
                text.extend_from_slice(line);
            }
            lines.push(Line { start: start as u32, key_len: key_len as u32, len: line.len() as u32 });
            start += line.len() + 1;
        }
        if u32::try_from(text.len()).is_err() {
            return Err(Limit::String.exceeded());
        }
        text.shrink_to_fit();
        lines.shrink_to_fit();
        Ok(Block { text, lines, starts: Vec::new() })
    }

    fn compared(&self, line: Line, order: &Order) -> &[u8] {
        let len = if order.keys_only { line.key_len } else { line.key_len + line.len };
        &self.text[line.start as usize..][..len as usize]
    }

    /// Groups the lines by bucket, keeping their order within each.
    fn group(&mut self, dividers: &[(u64, Vec<u8>)], order: &Order) {
        let bucket_of = |&line: &Line| {
            let text = self.compared(line, order);
            let prefix = prefix(text);
            // The prefixes nearly always decide, and their search has no branch to mispredict.
            let low = dividers.partition_point(|divider| divider.0 < prefix);
            let tied = &dividers[low..low + dividers[low..].partition_point(|divider| divider.0 == prefix)];
            (low + if is_last(prefix) { 0 } else { tied.partition_point(|divider| *divider.1 < *text) }) as u32
        };
        let buckets: Vec<u32> = self.lines.iter().map(bucket_of).collect();
        let mut next = vec![0; dividers.len() + 2];
        buckets.iter().for_each(|&bucket| next[bucket as usize + 1] += 1);
        (1..next.len()).for_each(|bucket| next[bucket] += next[bucket - 1]);
        self.starts = next.clone();
        let mut grouped = vec![Line::default(); self.lines.len()];
        for (&line, bucket) in self.lines.iter().zip(buckets) {
            grouped[next[bucket as usize] as usize] = line;
            next[bucket as usize] += 1;
        }
        self.lines = grouped;
    }
}

/// The lines that are in memory.
#[derive(Default)]
pub struct Batch {
    blocks: Vec<Block>,
    size: usize,
}

/// A line being sorted, with the next bytes of its text at hand.
#[derive(Clone, Copy)]
struct Item {
    prefix: u64,
    block: u32,
    line: Line,
}

impl Batch {
    pub fn add(&mut self, block: Block) {
        self.size += block.text.len() + size_of_val(&block.lines[..]) + size_of::<Block>();
        self.blocks.push(block);
    }

    /// The memory that it holds.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Writes the lines in order.
    pub fn write(mut self, order: &Order, out: &mut Output) -> Result<()> {
        let dividers = self.dividers(order);
        let mut blocks = self.blocks.iter_mut();
        let group = |_: &mut (), block: &mut Block| {
            block.group(&dividers, order);
            Ok(())
        };
        ordered(Width::Cores, |()| Ok(blocks.next()), || (), group, |()| CONTINUE)?;

        let mut buckets = 0..dividers.len() + 1;
        ordered(
            Width::Cores,
            |_| Ok(if order.descending { buckets.next_back() } else { buckets.next() }),
            Vec::new,
            |items, bucket| {
                self.gather(bucket, order, items);
                self.sort(items, order)?;
                Ok(self.print(items, order))
            },
            |mut text| out.give(&mut text).and(CONTINUE),
        )
    }

    /// The texts that end each bucket but the last, with their prefixes.
    fn dividers(&self, order: &Order) -> Vec<(u64, Vec<u8>)> {
        const STEP: usize = BUCKET_LINES / SAMPLES_PER_BUCKET;
        // Samples at random within each stretch, since input often has a period.
        let mut random = fastrand::Rng::with_seed(0);
        let (mut sample, mut skip) = (Vec::new(), STEP);
        for block in &self.blocks {
            while skip < block.lines.len() {
                sample.push(block.compared(block.lines[skip], order));
                skip += random.usize(1..2 * STEP);
            }
            skip -= block.lines.len();
        }
        sample.sort_unstable();
        let mut chosen: Vec<&[u8]> = sample.into_iter().step_by(SAMPLES_PER_BUCKET).skip(1).collect();
        chosen.dedup();
        chosen.into_iter().map(|text| (prefix(text), text.to_vec())).collect()
    }

    fn gather(&self, bucket: usize, order: &Order, items: &mut Vec<Item>) {
        items.clear();
        for (index, block) in self.blocks.iter().enumerate() {
            let lines = &block.lines[block.starts[bucket] as usize..block.starts[bucket + 1] as usize];
            items.extend(lines.iter().map(|&line| Item {
                prefix: prefix(block.compared(line, order)),
                block: index as u32,
                line,
            }));
        }
    }

    fn compared(&self, item: &Item, order: &Order) -> &[u8] {
        self.blocks[item.block as usize].compared(item.line, order)
    }

    /// Sorts by the prefixes, then each group of equal ones by the bytes after them, and so on.
    fn sort(&self, items: &mut [Item], order: &Order) -> Result<()> {
        let position = |item: &Item| (item.block, item.line.start);
        let mut pending = vec![(items, 0)];
        while let Some((items, depth)) = pending.pop() {
            let rest = |item: &Item| &self.compared(item, order)[depth..];
            if items.len() <= 8 {
                items.sort_unstable_by(|a, b| rest(a).cmp(rest(b)).then(position(a).cmp(&position(b))));
                continue;
            }
            check()?;
            if depth > 0 {
                items.iter_mut().for_each(|item| item.prefix = prefix(rest(item)));
            }
            items.sort_unstable_by_key(|item| item.prefix);
            for group in items.chunk_by_mut(|a, b| a.prefix == b.prefix).filter(|group| group.len() > 1) {
                if !is_last(group[0].prefix) {
                    pending.push((group, depth + PREFIX));
                } else if order.keys_only {
                    group.sort_unstable_by_key(position);
                }
            }
        }
        Ok(())
    }

    fn print(&self, items: &mut Vec<Item>, order: &Order) -> Vec<u8> {
        if order.unique {
            items.dedup_by(|a, b| self.compared(a, order) == self.compared(b, order));
        }
        if order.descending {
            items.reverse();
        }
        let mut text = Vec::with_capacity(items.iter().map(|item| item.line.len as usize + 1).sum());
        for Item { block, line, .. } in items {
            text.extend_from_slice(
                &self.blocks[*block as usize].text[(line.start + line.key_len) as usize..][..line.len as usize],
            );
            text.push(order.delimiter);
        }
        text
    }
}

/// The first bytes of `text`, then its length up to one more than that. These compare as the texts do.
#[inline]
fn prefix(text: &[u8]) -> u64 {
    match text.first_chunk() {
        Some(&bytes) => u64::from_be_bytes(bytes) & !0xff | 8,
        None => text
            .iter()
            .enumerate()
            .fold(text.len() as u64, |prefix, (index, &byte)| prefix | u64::from(byte) << (56 - 8 * index)),
    }
}

/// Whether the text ends within this prefix.
fn is_last(prefix: u64) -> bool {
    prefix & 0xff < 8
}
