//! Buffered reading: by bytes, by lines, or by blocks of whole lines, with no allocation for each.

use std::cell::Cell;
use std::io;
use std::time::Duration;

use memchr::{memchr, memrchr};

use super::{CHUNK, Content, Fd, FdKind, Limit, Output, Span, check};
use crate::error::{Error, Result};

/// The first read of a file is small, since `head -1` and `read` want no more. Later ones double up to [`CHUNK`].
const FIRST_READ: usize = 16 * 1024;

thread_local! {
    /// The buffer of the last small file, since the allocator keeps none so large at hand.
    static SPARE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// A buffered reader on a descriptor. Every fetch checks for a cancel.
///
/// When it is dropped, a file is left just after the last byte used. What was fetched from a pipe is lost, as it is
/// with the GNU tools, unless [`Input::exact`] was called.
pub struct Input {
    fd: Fd,
    buffer: Vec<u8>,
    start: usize,
    read_size: usize,
    exact: bool,
    /// Whether the last read fell short at the known end of a file.
    at_end: bool,
}

impl Input {
    pub(super) fn new(fd: Fd) -> Input {
        Input { fd, buffer: Vec::new(), start: 0, read_size: FIRST_READ, exact: false, at_end: false }
    }

    /// Makes it leave all that it has not used to the next reader, as `read` must.
    pub fn exact(mut self) -> Input {
        self.leave_rest();
        self
    }

    /// [`Input::exact`] in place.
    pub fn leave_rest(&mut self) {
        self.exact = true;
    }

    /// The descriptor.
    pub fn fd(&self) -> &Fd {
        &self.fd
    }

    /// What has been fetched and not yet used.
    #[inline]
    pub fn buffered(&self) -> &[u8] {
        &self.buffer[self.start..]
    }

    /// The next bytes, which stay until [`Input::consume`]. Empty only at the end.
    #[inline]
    pub fn fill(&mut self) -> Result<&[u8]> {
        if self.buffered().is_empty() {
            self.fetch()?;
        }
        Ok(self.buffered())
    }

    /// Marks `count` buffered bytes as used.
    #[inline]
    pub fn consume(&mut self, count: usize) {
        self.start += count;
    }

    /// Adds to what is buffered. Returns false at the end.
    pub fn fetch(&mut self) -> Result<bool> {
        check()?;
        self.buffer.drain(..self.start);
        self.start = 0;
        if self.at_end {
            return Ok(false);
        }
        let reading = &mut *self.fd.lock_reading()?;
        if reading.unread_start < reading.unread.len() && self.buffer.is_empty() {
            std::mem::swap(&mut self.buffer, &mut reading.unread);
            self.start = std::mem::take(&mut reading.unread_start);
            return Ok(true);
        }
        let count = match &mut reading.content {
            Content::Stream(source) => source.fill(&mut self.buffer)?,
            Content::Ranges(file) => {
                if self.buffer.capacity() == 0 {
                    self.buffer = SPARE.take();
                }
                let count = file.read_at(&mut self.buffer, reading.offset, self.read_size)?;
                self.at_end = count > 0 && count < self.read_size && file.ended_at(reading.offset + count as u64);
                count
            }
        };
        reading.offset += count as u64;
        self.read_size = (self.read_size * 2).min(CHUNK);
        Ok(count > 0)
    }

    /// The next bytes, however many came. `None` at the end.
    pub fn chunk(&mut self) -> Result<Option<&[u8]>> {
        let count = self.fill()?.len();
        Ok(self.take(count))
    }

    /// The next line with its `delimiter`, which only the last line may lack.
    #[inline]
    pub fn line(&mut self, delimiter: u8) -> Result<Option<&[u8]>> {
        let count = match memchr(delimiter, self.buffered()) {
            Some(index) => index + 1,
            None => self.fetch_until(|fresh| memchr(delimiter, fresh))?,
        };
        Ok(self.take(count))
    }

    /// The next line without its `delimiter`.
    #[inline]
    pub fn record(&mut self, delimiter: u8) -> Result<Option<&[u8]>> {
        Ok(self.line(delimiter)?.map(|line| line.strip_suffix(&[delimiter]).unwrap_or(line)))
    }

    /// As many whole lines as have come, at least one.
    pub fn block(&mut self, delimiter: u8) -> Result<Option<&[u8]>> {
        let count = match memrchr(delimiter, self.buffered()) {
            Some(index) => index + 1,
            None => self.fetch_until(|fresh| memrchr(delimiter, fresh))?,
        };
        Ok(self.take(count))
    }

    /// Calls `each` on every line without its `delimiter`, and says whether the line had one.
    /// `out` is flushed before any wait for input, so that a slow pipeline shows its results as they come.
    pub fn each_line(
        &mut self,
        delimiter: u8,
        out: &mut Output,
        mut each: impl FnMut(&[u8], bool, &mut Output) -> Result<()>,
    ) -> Result<()> {
        while let Some(block) = self.block(delimiter)? {
            let mut start = 0;
            for end in memchr::memchr_iter(delimiter, block) {
                each(&block[start..end], true, out)?;
                start = end + 1;
            }
            if start < block.len() {
                each(&block[start..], false, out)?;
            }
            if self.would_wait() {
                out.flush()?;
            }
        }
        Ok(())
    }

    /// All the rest, within the memory limit.
    pub fn read_all(&mut self) -> Result<Vec<u8>> {
        if let Some(span) = self.rest()? {
            Limit::Memory.check(span.size() as usize)?;
            self.buffer.reserve(span.size() as usize + CHUNK.min(self.read_size));
        }
        while self.fetch()? {
            Limit::Memory.check(self.buffer.len())?;
        }
        Ok(std::mem::take(&mut self.buffer))
    }

    /// Whether the next fetch would have to wait for a writer.
    pub fn would_wait(&self) -> bool {
        self.fd.kind() != FdKind::File && !self.fd.wait_readable(Duration::ZERO).unwrap_or(true)
    }

    /// All that is left to read, if this is a file that can be read anywhere.
    pub fn rest(&mut self) -> Result<Option<Span>> {
        let reading = self.fd.lock_reading()?;
        let Content::Ranges(file) = &reading.content else { return Ok(None) };
        let start = reading.offset - (self.buffered().len() + reading.unread.len() - reading.unread_start) as u64;
        Ok(Some(Span { file: file.clone(), range: start..file.size()?.max(start) }))
    }

    /// Moves to `offset` in a file that can be read anywhere.
    pub fn seek(&mut self, offset: u64) -> Result<()> {
        let mut reading = self.fd.lock_reading()?;
        if !matches!(reading.content, Content::Ranges(_)) {
            return Err(Error::unsupported("Illegal seek"));
        }
        (reading.offset, reading.unread_start, self.start, self.at_end) = (offset, 0, 0, false);
        reading.unread.clear();
        self.buffer.clear();
        Ok(())
    }

    /// Passes over up to `count` bytes, without reading them where it can. Returns how many there were.
    pub fn skip(&mut self, count: u64) -> Result<u64> {
        let mut left = count;
        while left > 0 {
            if self.buffered().is_empty()
                && let Some(span) = self.span()?.filter(|span| span.size() > 0)
            {
                let step = span.size().min(left);
                self.advance(step)?;
                left -= step;
                continue;
            }
            let step = (self.fill()?.len() as u64).min(left);
            if step == 0 {
                break;
            }
            self.consume(step as usize);
            left -= step;
        }
        Ok(count - left)
    }

    /// Where the bytes after the buffered ones lie in a file, if they do.
    pub(super) fn span(&mut self) -> Result<Option<Span>> {
        let reading = &mut *self.fd.lock_reading()?;
        match &mut reading.content {
            _ if reading.unread_start < reading.unread.len() => Ok(None),
            Content::Ranges(file) => Ok(Some(Span { file: file.clone(), range: reading.offset..file.size()? })),
            Content::Stream(source) => source.span(),
        }
    }

    /// Passes over the start of what [`Input::span`] returned.
    pub(super) fn advance(&mut self, count: u64) -> Result<()> {
        let mut reading = self.fd.lock_reading()?;
        reading.offset += count;
        if let Content::Stream(source) = &mut reading.content {
            source.advance(count);
        }
        Ok(())
    }

    /// Moves the first `count` buffered bytes into `target`, by trading allocations where that copies less.
    pub(super) fn move_into(&mut self, target: &mut Vec<u8>, count: usize) {
        if self.start == 0 && target.is_empty() && count > self.buffer.len() / 2 {
            std::mem::swap(&mut self.buffer, target);
            self.buffer.extend_from_slice(&target[count..]);
            target.truncate(count);
        } else {
            target.extend_from_slice(&self.buffered()[..count]);
            self.consume(count);
        }
    }

    /// Fetches until `find` sees a delimiter in the new bytes, and returns the buffered length up to and with it.
    pub(super) fn fetch_until(&mut self, find: impl Fn(&[u8]) -> Option<usize>) -> Result<usize> {
        loop {
            let searched = self.buffered().len();
            Limit::String.check(searched)?;
            if !self.fetch()? {
                return Ok(searched);
            }
            if let Some(index) = find(&self.buffered()[searched..]) {
                return Ok(searched + index + 1);
            }
        }
    }

    #[inline]
    fn take(&mut self, count: usize) -> Option<&[u8]> {
        self.start += count;
        (count > 0).then(|| &self.buffer[self.start - count..self.start])
    }
}

impl Drop for Input {
    fn drop(&mut self) {
        let unused = self.buffered().len();
        if unused > 0
            && let Ok(mut reading) = self.fd.lock_reading()
        {
            if self.exact {
                reading.unread = std::mem::take(&mut self.buffer);
                reading.unread_start = self.start;
            } else if self.fd.kind() != FdKind::Pipe {
                reading.offset = reading.offset.saturating_sub(unused as u64);
            }
        }
        if self.buffer.capacity() == FIRST_READ {
            self.buffer.clear();
            // A thread that is ending has no use for it.
            let _ = SPARE.try_with(|spare| spare.set(std::mem::take(&mut self.buffer)));
        }
    }
}

impl io::Read for Input {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        let count = self.fill()?.read(target)?;
        self.consume(count);
        Ok(count)
    }
}

impl io::BufRead for Input {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        Ok(self.fill()?)
    }

    fn consume(&mut self, count: usize) {
        Input::consume(self, count);
    }
}
