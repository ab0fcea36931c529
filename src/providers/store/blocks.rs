//! The bytes of files, as compressed blocks of about 8 KiB that end at line ends.
//!
//! Where a block ends depends on the text near that point alone, so an edit changes only the blocks around it and a
//! new version shares the rest with the old. Blocks are also what the index speaks of.

use std::ops::Range;

use memchr::{memchr, memchr_iter};
use xxhash_rust::xxh3::xxh3_64;

use super::access::Transaction;
use super::row::Body;
use super::sql::{Connection, Value, damaged, params};
use crate::error::Result;
use crate::stream::check;
use crate::stream::parallel::{CONTINUE, Width, ordered};

const MIN: usize = 4 * 1024;
/// Past this, the next line end will do.
const LONG: usize = 16 * 1024;
/// A line longer than this is cut.
const MAX: usize = 128 * 1024;
/// How much one thread compresses at a time.
const SHARE: usize = 256 * 1024;

/// The length of the first block of `text`.
fn first_block(text: &[u8]) -> usize {
    let text = &text[..text.len().min(MAX)];
    let Some(rest) = text.get(MIN..) else { return text.len() };
    let mut start = memchr::memrchr(b'\n', &text[..MIN]).map_or(0, |end| end + 1);
    for end in memchr_iter(b'\n', rest).map(|index| MIN + index + 1) {
        let line = &text[start..end];
        // A line's chance grows with its length, so that long lines make no larger blocks.
        if end >= LONG || (xxh3_64(line) as usize) % MIN < line.len() {
            return end;
        }
        start = end;
    }
    if text.len() == MAX && start > 0 { start } else { text.len() }
}

/// Whether an append leaves this block alone. Only such blocks are shared.
fn is_closed(block: &[u8]) -> bool {
    block.len() == MAX || block.len() >= MIN && block.ends_with(b"\n")
}

/// Whether the index can speak for this block.
fn is_plain(block: &[u8]) -> bool {
    memchr(0, block).is_none() && (block.len() < MAX || block.ends_with(b"\n"))
}

/// Appends the first `size` bytes that `data` holds.
pub fn unpack(data: &[u8], size: usize, out: &mut Vec<u8>) -> Result<()> {
    let start = out.len();
    out.resize(start + size.min(MAX), 0);
    match lz4_flex::block::decompress_into(data, &mut out[start..]) {
        Ok(len) if len == size => Ok(()),
        _ => Err(damaged("a block does not decompress")),
    }
}

/// The blocks of an earlier version that a new one may share, by hash.
#[derive(Default)]
pub struct Base(foldhash::HashMap<i64, i64>);

impl Base {
    pub fn of(sql: &mut dyn Connection, body: Body) -> Result<Base> {
        if body.size < MIN as u64 {
            return Ok(Base::default());
        }
        let query = "SELECT hash, id, source FROM grasp_blocks WHERE content = ?";
        let holder = |row: &[Value]| (row[0].int(), if row[2].int() == 0 { row[1].int() } else { row[2].int() });
        Ok(Base(sql.rows(query, params![body.content], holder)?.into_iter().collect()))
    }
}

/// A block that is ready to store.
struct Packed {
    range: Range<usize>,
    lines: u64,
    hash: i64,
    plain: bool,
    /// Absent if the base seems to have it.
    data: Option<Vec<u8>>,
}

/// Bytes cut into blocks and compressed, which needs no lock.
pub struct Cut<'a> {
    text: &'a [u8],
    base: &'a Base,
    blocks: Vec<Packed>,
}

impl<'a> Cut<'a> {
    pub fn new(text: &'a [u8], base: &'a Base) -> Result<Cut<'a>> {
        let (mut blocks, mut start) = (Vec::new(), 0);
        let next_share = |_: &mut ()| {
            let (first, mut ranges) = (start, Vec::new());
            while start < text.len().min(first + SHARE) {
                let end = start + first_block(&text[start..]);
                ranges.push(std::mem::replace(&mut start, end)..end);
            }
            Ok(Some(ranges).filter(|ranges| !ranges.is_empty()))
        };
        let pack = |range: Range<usize>| {
            let block = &text[range.clone()];
            let hash = xxh3_64(block) as i64;
            let data = (!is_closed(block) || !base.0.contains_key(&hash)).then(|| lz4_flex::block::compress(block));
            Packed { range, lines: memchr_iter(b'\n', block).count() as u64, hash, plain: is_plain(block), data }
        };
        let width = if text.len() > 2 * SHARE { Width::Cores } else { Width::Threads(1) };
        ordered(
            width,
            next_share,
            || (),
            |(), ranges| Ok(ranges.into_iter().map(pack).collect()),
            |mut packed: Vec<Packed>| {
                blocks.append(&mut packed);
                CONTINUE
            },
        )?;
        Ok(Cut { text, base, blocks })
    }

    /// Leaves out the last block, which more bytes may yet belong to. Returns how many bytes are left in.
    pub fn hold_back_end(&mut self) -> usize {
        let len = self.blocks.pop().map_or(0, |last| last.range.start);
        self.text = &self.text[..len];
        len
    }
}

/// The end of a content.
struct End {
    id: i64,
    start: u64,
    lines_before: u64,
    text: Vec<u8>,
}

impl dyn Connection + '_ {
    /// Appends `range` of a body to `out`.
    pub(super) fn read_body(&mut self, body: Body, range: Range<u64>, out: &mut Vec<u8>) -> Result<()> {
        const FROM_START: &str = "SELECT b.start, b.size, COALESCE(s.data, b.data) FROM grasp_blocks b
            LEFT JOIN grasp_blocks s ON s.id = b.source WHERE b.content = ? AND b.start < ? ORDER BY b.start";
        const FROM_WITHIN: &str = "SELECT b.start, b.size, COALESCE(s.data, b.data) FROM grasp_blocks b
            LEFT JOIN grasp_blocks s ON s.id = b.source WHERE b.content = ? AND b.start < ?
            AND b.start >= (SELECT max(start) FROM grasp_blocks WHERE content = ? AND start <= ?) ORDER BY b.start";
        let (range, before) = (range.start..range.end.min(body.size), out.len());
        if range.is_empty() {
            return Ok(());
        }
        let values = params![body.content, range.end, body.content, range.start];
        let (sql, values) = if range.start == 0 { (FROM_START, &values[..2]) } else { (FROM_WITHIN, &values[..]) };
        self.query(sql, values, &mut |row| {
            let at = out.len();
            unpack(row[2].bytes(), row[1].count() as usize, out)?;
            out.drain(at..out.len().min(at + range.start.saturating_sub(row[0].count()) as usize));
            Ok(())
        })?;
        let end = before + (range.end - range.start) as usize;
        if out.len() < end {
            return Err(damaged("part of a file is missing, or has just been pruned"));
        }
        out.truncate(end);
        Ok(())
    }

    fn end_of(&mut self, content: i64) -> Result<Option<End>> {
        let query = "SELECT b.id, b.start, b.lines_before, b.size, COALESCE(s.data, b.data) FROM grasp_blocks b
            LEFT JOIN grasp_blocks s ON s.id = b.source WHERE b.content = ? ORDER BY b.start DESC LIMIT 1";
        let end = |row: &[Value]| {
            let mut text = Vec::new();
            unpack(row[4].bytes(), row[3].count() as usize, &mut text)?;
            Ok(End { id: row[0].int(), start: row[1].count(), lines_before: row[2].count(), text })
        };
        self.row(query, params![content], end)?.transpose()
    }
}

impl Transaction {
    /// Returns `body` with the bytes of `cut` added. The bytes of every existing version stay as they are.
    pub(super) fn append(&mut self, body: Body, cut: &Cut) -> Result<Body> {
        if cut.text.is_empty() {
            return Ok(body);
        }
        if body.size == 0 {
            let content = self.new_id();
            return self.insert(Body { content, ..Body::EMPTY }, 0, cut);
        }
        let end =
            self.sql.end_of(body.content)?.ok_or_else(|| damaged("a file has no blocks, or has just been pruned"))?;
        if end.start + end.text.len() as u64 != body.size {
            // The content goes on past this version, which must now have one of its own.
            let copy = self.copy_range(Body::EMPTY, body, 0..body.size)?;
            return self.append(copy, cut);
        }
        if is_closed(&end.text) {
            return self.insert(body, end.lines_before + memchr_iter(b'\n', &end.text).count() as u64, cut);
        }
        // The last block is written again under a new id, so that the index sees it anew.
        self.sql.execute("DELETE FROM grasp_blocks WHERE id = ?", params![end.id])?;
        let joined = [&end.text, cut.text].concat();
        self.insert(Body { size: end.start, ..body }, end.lines_before, &Cut::new(&joined, cut.base)?)
    }

    /// Returns `body` with `range` of `source` added, in which what is past the end of `source` is zeros.
    pub(super) fn copy_range(&mut self, mut body: Body, source: Body, mut range: Range<u64>) -> Result<Body> {
        const STEP: u64 = 4 << 20;
        let (base, mut text) = (Base::of(&mut *self.sql, source)?, Vec::new());
        while !range.is_empty() {
            check()?;
            let (end, held) = (range.end.min(range.start + STEP), text.len());
            self.sql.read_body(source, range.start..end, &mut text)?;
            text.resize(held + (end - range.start) as usize, 0);
            range.start = end;
            let mut cut = Cut::new(&text, &base)?;
            let used = if range.is_empty() { text.len() } else { cut.hold_back_end() };
            body = self.append(body, &cut)?;
            text.drain(..used);
        }
        Ok(body)
    }

    fn insert(&mut self, mut body: Body, mut lines_before: u64, cut: &Cut) -> Result<Body> {
        for block in &cut.blocks {
            let (text, id) = (&cut.text[block.range.clone()], self.new_id());
            let shared = if block.data.is_none() { self.holder_of(text, cut.base.0.get(&block.hash))? } else { None };
            let packed = (block.data.is_none() && shared.is_none()).then(|| lz4_flex::block::compress(text));
            let data = block.data.as_deref().or(packed.as_deref()).unwrap_or_default();
            let values = params![
                id,
                body.content,
                body.size,
                text.len() as u64,
                lines_before,
                block.hash,
                shared.unwrap_or(0),
                data
            ];
            self.sql.execute("INSERT INTO grasp_blocks VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)?;
            (body.size, body.plain) = (body.size + text.len() as u64, body.plain && block.plain);
            lines_before += block.lines;
        }
        self.new_blocks += cut.blocks.len();
        Ok(body)
    }

    /// The block `id`, if it still exists and really has these bytes.
    fn holder_of(&mut self, text: &[u8], id: Option<&i64>) -> Result<Option<i64>> {
        let Some(&id) = id else { return Ok(None) };
        let mut stored = Vec::new();
        let same = |row: &[Value]| unpack(row[0].bytes(), text.len(), &mut stored).is_ok() && stored == text;
        Ok((self.sql.row("SELECT data FROM grasp_blocks WHERE id = ?", params![id], same)? == Some(true)).then_some(id))
    }
}
