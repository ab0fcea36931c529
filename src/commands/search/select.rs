//! Picking the selected lines out of a block of whole lines.

use std::ops::Range;

use memchr::{memchr, memrchr};

use crate::error::Result;
use crate::text::regex::{Regex, Scan};

pub struct Selector {
    pub regex: Regex,
    pub invert: bool,
    pub terminator: u8,
    /// Matches may span lines, so the block is the whole file.
    pub multiline: bool,
}

impl Selector {
    /// Calls `each` on the selected lines, with their terminators, until it returns false, which it does by the time
    /// that it has had `most`. The lines that one match spans come together.
    #[inline]
    pub fn each(&self, block: &[u8], most: u64, mut each: impl FnMut(Range<usize>) -> Result<bool>) -> Result<()> {
        let enough = if self.invert { usize::MAX } else { most as usize };
        let mut ends =
            if self.is_by_line() { self.regex.matching_lines(block, enough)? } else { Vec::new() }.into_iter();
        let scan = self.multiline.then(|| self.regex.scan(block)).transpose()?;
        let mut start = 0;
        while start < block.len() {
            let found = match &scan {
                Some(scan) => self.next_spanning(scan, block, start)?,
                None if self.is_by_line() => ends
                    .next()
                    .map(|end| start + self.line_start(&block[start..], end - start)..block.len().min(end + 1)),
                None => self.next_record(block, start)?,
            };
            if self.invert {
                let gap_end = found.as_ref().map_or(block.len(), |lines| lines.start);
                while start < gap_end {
                    let end = self.line_end(block, start);
                    if !each(std::mem::replace(&mut start, end)..end)? {
                        return Ok(());
                    }
                }
            }
            let Some(lines) = found else { break };
            start = lines.end;
            if !self.invert && !each(lines)? {
                break;
            }
        }
        Ok(())
    }

    /// Whether matches stay within lines that end in newlines.
    pub fn is_by_line(&self) -> bool {
        self.terminator == b'\n' && !self.multiline
    }

    /// The number of selected lines.
    pub fn count(&self, block: &[u8]) -> Result<u64> {
        let mut count = 0;
        if !self.is_by_line() {
            self.each(block, u64::MAX, |_| {
                count += 1;
                Ok(true)
            })?;
            return Ok(count);
        }
        count = self.regex.matching_lines(block, usize::MAX)?.len() as u64;
        let unfinished = u64::from(block.last().is_some_and(|&last| last != b'\n'));
        Ok(if self.invert { self.count_terminators(block) + unfinished - count } else { count })
    }

    fn next_record(&self, block: &[u8], mut start: usize) -> Result<Option<Range<usize>>> {
        while start < block.len() {
            let end = self.line_end(block, start);
            if self.regex.is_match(self.trim(&block[start..end]))? {
                return Ok(Some(start..end));
            }
            start = end;
        }
        Ok(None)
    }

    /// The lines of the next match, and of each match that starts within them.
    fn next_spanning(&self, scan: &Scan, block: &[u8], start: usize) -> Result<Option<Range<usize>>> {
        let last_line_end = |found: &Range<usize>| self.line_end(block, found.start.max(found.end.saturating_sub(1)));
        let Some(mut found) = scan.find_at(start)? else { return Ok(None) };
        let mut lines = self.line_start(block, found.start)..last_line_end(&found);
        while let Some(next) = scan.find_at(found.end.max(found.start + 1))?.filter(|next| next.start < lines.end) {
            lines.end = lines.end.max(last_line_end(&next));
            found = next;
        }
        Ok(Some(lines).filter(|lines| !lines.is_empty()))
    }

    #[inline]
    pub fn line_start(&self, block: &[u8], at: usize) -> usize {
        memrchr(self.terminator, &block[..at]).map_or(0, |end| end + 1)
    }

    #[inline]
    pub fn line_end(&self, block: &[u8], at: usize) -> usize {
        memchr(self.terminator, &block[at..]).map_or(block.len(), |end| at + end + 1)
    }

    #[inline]
    pub fn trim<'t>(&self, line: &'t [u8]) -> &'t [u8] {
        line.strip_suffix(&[self.terminator]).unwrap_or(line)
    }

    pub fn count_terminators(&self, text: &[u8]) -> u64 {
        memchr::memchr_iter(self.terminator, text).count() as u64
    }
}
