//! Where bytes come from and go to. Providers implement these; commands use `Input` and `Output`.

use std::ops::Range;
use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::time::Duration;

use crate::error::{Error, Result};

/// A file that can be read anywhere, by several threads at once.
pub trait ReadAt: Send + Sync {
    /// Appends at most `len` bytes from `offset` to `buffer`, and returns how many: 0 only at the end.
    fn read_at(&self, buffer: &mut Vec<u8>, offset: u64, len: usize) -> Result<usize>;

    /// The length in bytes.
    fn size(&self) -> Result<u64>;

    /// Whether the file is known to have ended at `offset`, so that a read there need not be made to find that out.
    fn ended_at(&self, _offset: u64) -> bool {
        false
    }

    /// The open host file, if it is one, which the kernel can copy from.
    fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        None
    }

    /// Takes a lock that other programs see, until this is dropped. Returns false if one of theirs is in the way.
    fn try_lock(&self, _is_shared: bool) -> Result<bool> {
        Ok(true)
    }

    /// Appends all of `range`, or as much of it as the file has.
    fn read_range(&self, buffer: &mut Vec<u8>, mut range: Range<u64>) -> Result<()> {
        while !range.is_empty() {
            match self.read_at(buffer, range.start, (range.end - range.start) as usize)? {
                0 => break,
                count => range.start += count as u64,
            }
        }
        Ok(())
    }
}

impl ReadAt for Vec<u8> {
    fn read_at(&self, buffer: &mut Vec<u8>, offset: u64, len: usize) -> Result<usize> {
        let rest = usize::try_from(offset).ok().and_then(|offset| self.get(offset..)).unwrap_or_default();
        let count = rest.len().min(len);
        buffer.extend_from_slice(&rest[..count]);
        Ok(count)
    }

    fn size(&self) -> Result<u64> {
        Ok(self.len() as u64)
    }
}

/// A stretch of a file.
#[derive(Clone)]
pub struct Span {
    /// The file.
    pub file: Arc<dyn ReadAt>,
    /// The offsets within it.
    pub range: Range<u64>,
}

impl Span {
    /// Its length in bytes.
    pub fn size(&self) -> u64 {
        self.range.end.saturating_sub(self.range.start)
    }
}

/// Bytes that can be read once, in order.
pub trait Source: Send {
    /// Waits for more bytes, appends them to `buffer`, and returns how many: 0 only at the end.
    /// A source that can wait for long calls [`check`](super::check) meanwhile.
    fn fill(&mut self, buffer: &mut Vec<u8>) -> Result<usize>;

    /// Whether `fill` would return within `time`.
    fn ready(&mut self, _time: Duration) -> Result<bool> {
        Ok(true)
    }

    /// Where the next bytes lie in a file, if they do. Calling it may wait as `fill` does.
    fn span(&mut self) -> Result<Option<Span>> {
        Ok(None)
    }

    /// Passes over the first `count` bytes of the span just returned.
    fn advance(&mut self, _count: u64) {}
}

/// The contents of an opened file.
pub enum Content {
    /// Readable anywhere, which lets `tail` skip and `grep` use every core.
    Ranges(Arc<dyn ReadAt>),
    /// Readable only in order.
    Stream(Box<dyn Source>),
}

impl From<Vec<u8>> for Content {
    fn from(bytes: Vec<u8>) -> Content {
        Content::Ranges(Arc::new(bytes))
    }
}

impl From<String> for Content {
    fn from(text: String) -> Content {
        Content::from(text.into_bytes())
    }
}

/// Somewhere to write.
pub trait Sink: Send {
    /// Takes all of `data`.
    fn write(&mut self, data: &[u8]) -> Result<()>;

    /// Takes all of `buffer` and leaves it empty. A sink may keep the allocation in place of copying it.
    fn give(&mut self, buffer: &mut Vec<u8>) -> Result<()> {
        let written = self.write(buffer);
        buffer.clear();
        written
    }

    /// Offers a stretch of a file in place of its bytes. Returns false if it must be copied after all.
    fn lend(&mut self, _span: &Span) -> Result<bool> {
        Ok(false)
    }

    /// Moves to where the next write goes.
    fn seek(&mut self, _offset: u64) -> Result<()> {
        Err(Error::unsupported("cannot seek in this file"))
    }

    /// Called when a command has ended and the file stays open: the next command should see what was written.
    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    /// Called once, last. Its failure fails the command. A replacement that is dropped without it is abandoned.
    fn close(&mut self) -> Result<()> {
        self.flush()
    }
}
