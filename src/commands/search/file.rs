//! Searching one file: binary data, context, line numbers, and what is said of it at the end.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::{Duration, Instant};

use memchr::memchr;

use super::print::{self, Line};
use super::run::Sink;
use super::{Binary, Report, Search, json};
use crate::error::Result;
use crate::stream::parallel::{CONTINUE, STOP};
use crate::stream::{Input, ReadAt, check};
use crate::vfs::Block;

/// How far past its last line a multiline match may look when it is found again for printing.
const LOOK_AHEAD: usize = 1024;

/// What a search has counted.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub files: u64,
    pub files_found: u64,
    pub lines: u64,
    pub matches: u64,
    pub bytes_searched: u64,
    pub bytes_printed: u64,
    pub elapsed: Duration,
    /// Some file could not be read.
    pub failed: bool,
}

impl Tally {
    pub fn add(&mut self, other: Tally) {
        self.files += other.files;
        self.files_found += other.files_found;
        self.lines += other.lines;
        self.matches += other.matches;
        self.bytes_searched += other.bytes_searched;
        self.bytes_printed += other.bytes_printed;
        self.elapsed += other.elapsed;
    }
}

/// The search of one file, which is fed blocks of whole lines.
pub struct FileSearch<'a, 'o> {
    search: &'a Search,
    name: &'a [u8],
    binary: Binary,
    sink: &'a mut Sink<'o>,
    started: Option<Instant>,
    tally: Tally,
    /// Where the current block starts in the file.
    offset: u64,
    /// A place in the current block, and the number of lines in the file before it.
    counted: (usize, u64),
    /// Where in the file the last line printed ends.
    printed_to: Option<u64>,
    after_left: usize,
    /// The unprinted lines just before the current block, as many as context can need.
    earlier: VecDeque<Vec<u8>>,
    nul_at: Option<u64>,
    /// A match went unprinted for not being text.
    withheld: bool,
    done: bool,
    /// Where the last selected line ends.
    selected_to: u64,
}

/// What a thread has made of one block of a large file.
#[derive(Default)]
struct Digest {
    length: u64,
    terminators: u64,
    selected: u64,
    /// The output, or else the lines that `places` describes, or else the whole block.
    text: Vec<u8>,
    /// For each selected line, its number and offset within the block, and its length.
    places: Vec<(u64, usize, usize)>,
    /// The block has binary data, so it must be searched in its turn.
    is_raw: bool,
}

impl<'a, 'o> FileSearch<'a, 'o> {
    pub fn new(search: &'a Search, name: &'a [u8], binary: Binary, sink: &'a mut Sink<'o>) -> FileSearch<'a, 'o> {
        FileSearch {
            search,
            name,
            binary: if search.selector.terminator == 0 { Binary::Text } else { binary },
            sink,
            started: search.stats.then(Instant::now),
            tally: Tally { files: 1, ..Tally::default() },
            offset: 0,
            counted: (0, 0),
            printed_to: None,
            after_left: if search.passthru { usize::MAX } else { 0 },
            earlier: VecDeque::new(),
            nul_at: None,
            withheld: false,
            done: search.max_count == 0,
            selected_to: 0,
        }
    }

    pub fn read(&mut self, input: &mut Input, on_all_cores: bool) -> Result<()> {
        if self.search.selector.multiline {
            return self.block(&input.read_all()?, true);
        }
        self.notice_nul(input.buffered());
        if on_all_cores && self.search.blocks_stand_alone() && self.nul_at.is_none() {
            return self.read_on_all_cores(input);
        }
        while !self.done
            && let Some(block) = input.block(self.search.selector.terminator)?
        {
            self.block(block, false)?;
            self.sink.pass(self.search.line_buffered || on_all_cores && input.would_wait())?;
        }
        // After `-m`, the next reader of the same file goes on from the last selected line.
        if self.tally.lines == self.search.max_count
            && let Some(rest) = input.rest()?
        {
            input.seek(rest.range.start - (self.offset - self.selected_to))?;
        }
        Ok(())
    }

    /// Searches only the blocks that an index left in.
    pub fn read_blocks(&mut self, file: &dyn ReadAt, blocks: &[Block], buffer: &mut Vec<u8>) -> Result<()> {
        for block in blocks {
            if self.done {
                break;
            }
            check()?;
            buffer.clear();
            file.read_range(buffer, block.range.clone())?;
            (self.offset, self.counted) = (block.range.start, (0, block.lines_before));
            self.block(buffer, true)?;
            self.sink.pass(false)?;
        }
        Ok(())
    }

    fn read_on_all_cores(&mut self, input: &mut Input) -> Result<()> {
        let (search, name, binary) = (self.search, self.name, self.binary);
        let work = |(): &mut (), block: &[u8]| {
            Ok(match digest(search, name, binary, block)? {
                Some(digest) => digest,
                None => Digest { text: block.to_vec(), is_raw: true, ..Digest::default() },
            })
        };
        input.map_blocks(
            search.selector.terminator,
            || (),
            work,
            |digest, idle| {
                self.take(digest)?;
                self.sink.pass(idle || search.line_buffered)?;
                if self.done { STOP } else { CONTINUE }
            },
        )
    }

    fn take(&mut self, mut digest: Digest) -> Result<()> {
        if digest.is_raw {
            return self.block(&digest.text, false);
        }
        self.tally.lines += digest.selected;
        if self.search.report == Report::Lines && digest.selected > 0 {
            if self.nul_at.is_some() {
                (self.withheld, self.done) = (true, true);
                return Ok(());
            }
            self.start_row(self.offset);
            let mut rest = digest.text.as_slice();
            for &(number, offset, length) in &digest.places {
                let text;
                (text, rest) = rest.split_at(length);
                self.print(text, self.counted.1 + number, self.offset + offset as u64, false)?;
            }
            if digest.places.is_empty() {
                self.sink.append(&mut digest.text)?;
            }
        }
        self.offset += digest.length;
        self.counted.1 += digest.terminators;
        Ok(())
    }

    fn notice_nul(&mut self, block: &[u8]) -> bool {
        let at = if self.binary == Binary::Text { None } else { memchr(0, block) };
        self.nul_at = self.nul_at.or(at.map(|at| self.offset + at as u64));
        self.done |= at.is_some() && self.binary == Binary::Skip;
        at.is_some()
    }

    fn block(&mut self, block: &[u8], is_last: bool) -> Result<()> {
        if !self.notice_nul(block) {
            self.lines(block)?;
        } else if !self.done {
            // In binary data a NUL ends a line, as it does for grep and ripgrep.
            self.lines(&block.iter().map(|&byte| if byte == 0 { b'\n' } else { byte }).collect::<Vec<_>>())?;
        }
        if !is_last {
            self.counted = (0, self.number_at(block, block.len()).saturating_sub(1));
        }
        self.offset += block.len() as u64;
        Ok(())
    }

    fn lines(&mut self, block: &[u8]) -> Result<()> {
        let search = self.search;
        if matches!(search.report, Report::Count { .. }) && search.blocks_stand_alone() {
            self.tally.lines += search.selector.count(block)?;
            return Ok(());
        }
        let mut cursor = 0;
        if self.tally.lines < search.max_count {
            let wants_all = search.stats || matches!(search.report, Report::Lines | Report::Count { .. });
            search.selector.each(block, if wants_all { search.max_count - self.tally.lines } else { 1 }, |lines| {
                self.select(block, &mut cursor, lines)?;
                Ok(!self.done && self.tally.lines < search.max_count)
            })?;
        }
        if search.report == Report::Lines && self.nul_at.is_none() {
            self.print_after(block, &mut cursor, block.len())?;
            self.remember_tail(block, cursor);
        }
        self.done |= self.tally.lines >= search.max_count && self.after_left == 0;
        Ok(())
    }

    /// Deals with selected lines. All before `cursor` has been printed or passed over.
    fn select(&mut self, block: &[u8], cursor: &mut usize, lines: Range<usize>) -> Result<()> {
        let search = self.search;
        self.tally.lines += 1;
        self.selected_to = self.offset + lines.end as u64;
        if search.counts_matches() {
            let line = self.line(block, lines.clone(), false);
            self.tally.matches += print::matches(&search.selector.regex, &line)?.len() as u64;
        }
        match search.report {
            Report::Lines if self.nul_at.is_some() => (self.withheld, self.done) = (true, true),
            Report::Lines => {
                self.print_after(block, cursor, lines.start)?;
                self.print_before(block, *cursor, lines.start)?;
                *cursor = lines.end;
                self.after_left = search.after;
                self.print_part(block, lines, false)?;
            }
            Report::Count { .. } => {}
            _ => self.done = !search.stats,
        }
        Ok(())
    }

    fn print_after(&mut self, block: &[u8], cursor: &mut usize, end: usize) -> Result<()> {
        while self.after_left > 0 && *cursor < end {
            let line = *cursor..self.search.selector.line_end(block, *cursor);
            *cursor = line.end;
            self.after_left -= 1;
            self.print_part(block, line, true)?;
        }
        Ok(())
    }

    /// Where the context before `end` starts, going back no further than `cursor`, and how many lines it has.
    fn context_start(&self, block: &[u8], cursor: usize, end: usize) -> (usize, usize) {
        let (mut start, mut count) = (end, 0);
        while count < self.search.before && start > cursor {
            (start, count) = (self.search.selector.line_start(block, start - 1), count + 1);
        }
        (start, count)
    }

    fn print_before(&mut self, block: &[u8], cursor: usize, end: usize) -> Result<()> {
        let (mut start, count) = self.context_start(block, cursor, end);
        if !self.earlier.is_empty() {
            let mut earlier = std::mem::take(&mut self.earlier);
            earlier.drain(..earlier.len().saturating_sub(self.search.before - count));
            let mut offset = self.offset - earlier.iter().map(|line| line.len() as u64).sum::<u64>();
            let first_number = (self.counted.1 + 1).saturating_sub(earlier.len() as u64);
            for (line, number) in earlier.iter().zip(first_number..) {
                self.print(line, number, offset, true)?;
                offset += line.len() as u64;
            }
        }
        self.after_left = count;
        self.print_after(block, &mut start, end)
    }

    fn remember_tail(&mut self, block: &[u8], cursor: usize) {
        let (start, _) = self.context_start(block, cursor, block.len());
        let terminator = self.search.selector.terminator;
        self.earlier.extend(block[start..].split_inclusive(|&byte| byte == terminator).map(<[u8]>::to_vec));
        self.earlier.drain(..self.earlier.len().saturating_sub(self.search.before));
    }

    /// The number of the line that starts at `at`, which never moves backwards.
    fn number_at(&mut self, block: &[u8], at: usize) -> u64 {
        if self.search.printer.needs_position() && self.search.report == Report::Lines {
            let (from, lines) = self.counted;
            self.counted = (at, lines + self.search.selector.count_terminators(&block[from..at]));
        }
        self.counted.1 + 1
    }

    fn line<'b>(&self, block: &'b [u8], range: Range<usize>, is_context: bool) -> Line<'b>
    where
        'a: 'b,
    {
        let (selector, text) = (&self.search.selector, &block[range.clone()]);
        let haystack = match selector.multiline && !is_context {
            true => &block[range.start..block.len().min(range.end + LOOK_AHEAD)],
            false => selector.trim(text),
        };
        Line { name: self.name, text, haystack, number: 0, offset: self.offset + range.start as u64, is_context }
    }

    fn print_part(&mut self, block: &[u8], range: Range<usize>, is_context: bool) -> Result<()> {
        let number = self.number_at(block, range.start);
        self.print_line(Line { number, ..self.line(block, range, is_context) })
    }

    fn print(&mut self, text: &[u8], number: u64, offset: u64, is_context: bool) -> Result<()> {
        self.print_line(Line { number, offset, ..self.line(text, 0..text.len(), is_context) })
    }

    fn print_line(&mut self, line: Line) -> Result<()> {
        self.start_row(line.offset);
        self.printed_to = Some(line.offset + line.text.len() as u64);
        self.withheld |= !self.search.printer.line(&self.search.selector, line, &mut self.sink.buffer)?;
        Ok(())
    }

    /// Prints what comes before the line at `offset`: a heading, or the mark of a gap.
    fn start_row(&mut self, offset: u64) {
        let (printer, out) = (&self.search.printer, &mut self.sink.buffer);
        match self.printed_to.replace(offset) {
            None if printer.json => json::begin(self.name, out),
            None if printer.heading && printer.names => printer.name(self.name, b"\n", out),
            Some(end) if end != offset => printer.separate_groups(out),
            _ => {}
        }
    }

    /// Prints what follows the file's lines. Also returns whether grep should warn of a match in binary data.
    pub fn finish(mut self) -> (Tally, bool) {
        let (search, printer) = (self.search, &self.search.printer);
        let was_cut = self.nul_at.is_some() && self.binary == Binary::Skip;
        if was_cut && search.report != Report::Lines {
            self.tally.lines = 0;
        }
        let found = self.tally.lines > 0;
        self.tally.files_found = found.into();
        self.tally.bytes_searched = self.offset;
        self.tally.bytes_printed = if search.report == Report::Lines { self.sink.total() } else { 0 };
        self.tally.elapsed = self.started.map_or(Duration::ZERO, |started| started.elapsed());
        let out = &mut self.sink.buffer;
        match (search.report, self.nul_at) {
            _ if was_cut && printer.ripgrep && !found => {}
            (Report::Count { of_matches, with_zeros }, _) if found || with_zeros => {
                if printer.names {
                    printer.name(self.name, b":", out);
                }
                let count = if of_matches { self.tally.matches } else { self.tally.lines };
                out.extend_from_slice(itoa::Buffer::new().format(count).as_bytes());
                printer.end_line(out);
            }
            (Report::NameIfFound, _) if found => printer.name(self.name, b"\n", out),
            (Report::NameIfNotFound, _) if !found => printer.name(self.name, b"\n", out),
            (Report::Lines, _) if printer.json && self.printed_to.is_some() => {
                json::end(self.name, self.nul_at, &self.tally, out);
            }
            (Report::Lines, Some(at)) if printer.ripgrep && found => {
                if printer.names {
                    out.extend([self.name, b": "].concat());
                }
                let note =
                    if was_cut { "WARNING: stopped searching binary file after match" } else { "binary file matches" };
                out.extend_from_slice(format!("{note} (found \"\\0\" byte around offset {at})\n").as_bytes());
            }
            _ => {}
        }
        (self.tally, self.withheld && !printer.ripgrep && self.binary == Binary::Mention)
    }
}

impl Search {
    fn counts_matches(&self) -> bool {
        self.stats || matches!(self.report, Report::Count { of_matches: true, .. })
    }

    /// Whether the result for a block does not depend on what is found in the others.
    fn blocks_stand_alone(&self) -> bool {
        matches!(self.report, Report::Lines | Report::Count { .. })
            && self.max_count == u64::MAX
            && !(self.has_context() || self.printer.group_separator.is_some() || self.counts_matches())
    }

    pub fn has_context(&self) -> bool {
        self.report == Report::Lines && (self.before > 0 || self.after > 0)
    }
}

/// Searches a block with no knowledge of the others. Gives `None` if it meets binary data.
fn digest(search: &Search, name: &[u8], binary: Binary, block: &[u8]) -> Result<Option<Digest>> {
    let (selector, printer) = (&search.selector, &search.printer);
    if binary != Binary::Text && memchr(0, block).is_some() {
        return Ok(None);
    }
    let mut digest = Digest { length: block.len() as u64, ..Digest::default() };
    if search.report != Report::Lines {
        return Ok(Some(Digest { selected: selector.count(block)?, ..digest }));
    }
    let (is_bare, mut counted_to, mut is_text) = (printer.is_bare(), 0, true);
    selector.each(block, u64::MAX, |range| {
        let text = &block[range.clone()];
        digest.selected += 1;
        if is_bare {
            digest.text.extend_from_slice(selector.trim(text));
            digest.text.push(selector.terminator);
        } else if printer.needs_position() {
            digest.terminators += selector.count_terminators(&block[counted_to..range.start]);
            counted_to = range.start;
            digest.places.push((digest.terminators + 1, range.start, text.len()));
            digest.text.extend_from_slice(text);
        } else {
            let line = Line { name, text, haystack: selector.trim(text), number: 0, offset: 0, is_context: false };
            is_text = printer.line(selector, line, &mut digest.text)?;
        }
        Ok(is_text)
    })?;
    if printer.needs_position() {
        digest.terminators += selector.count_terminators(&block[counted_to..]);
    }
    Ok((is_text && (!is_bare || printer.is_printable(&digest.text))).then_some(digest))
}
