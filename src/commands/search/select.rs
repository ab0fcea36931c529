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
    /// Calls `each` on the selected lines, with their terminators, until it returns false. The lines that one match
    /// spans come together.
    #[inline]
    pub fn each(&self, block: &[u8], mut each: impl FnMut(Range<usize>) -> Result<bool>) -> Result<()> {
        let scan = self.regex.scan(block)?;
        let mut start = 0;
        while start < block.len() {
            let found = self.next_matching(&scan, block, start)?;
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

    /// The number of selected lines.
    pub fn count(&self, block: &[u8]) -> Result<u64> {
        let mut count = 0;
        if self.terminator != b'\n' || self.multiline {
            self.each(block, |_| {
                count += 1;
                Ok(true)
            })?;
            return Ok(count);
        }
        let scan = self.regex.scan(block)?;
        let mut start = 0;
        while let Some(at) = scan.find_line(start)? {
            count += 1;
            start = self.line_end(block, at);
            if start == block.len() {
                break;
            }
        }
        let unfinished = u64::from(block.last().is_some_and(|&last| last != b'\n'));
        Ok(if self.invert { self.count_terminators(block) + unfinished - count } else { count })
    }

    #[inline]
    fn next_matching(&self, scan: &Scan, block: &[u8], mut start: usize) -> Result<Option<Range<usize>>> {
        if self.multiline {
            return self.next_spanning(scan, block, start);
        }
        if self.terminator == b'\n' {
            let lines = |at| start + self.line_start(&block[start..], at - start)..self.line_end(block, at);
            return Ok(scan.find_line(start)?.map(lines));
        }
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
