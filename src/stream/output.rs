//! Buffered writing.

use std::{fmt, io};

use super::{CHUNK, Fd, FdKind, Input, check};
use crate::error::Result;

/// A file smaller than this is copied into a pipe; lending it would save less than the wait costs.
const LEND_SIZE: u64 = 1024 * 1024;

/// A buffered writer on a descriptor. A terminal gets each line as it ends. A full buffer checks for a cancel.
///
/// Nothing is written when it is dropped: end with [`Output::finish`] or [`Output::close`].
pub struct Output {
    fd: Fd,
    buffer: Vec<u8>,
    /// The buffered length at which `spill` has something to decide.
    threshold: usize,
    written: bool,
}

impl Output {
    pub(super) fn new(fd: Fd) -> Output {
        let threshold = if fd.is_terminal() { 1 } else { CHUNK / 2 };
        Output { fd, buffer: Vec::new(), threshold, written: false }
    }

    /// The descriptor.
    pub fn fd(&self) -> &Fd {
        &self.fd
    }

    /// Writes `data`.
    #[inline]
    pub fn write(&mut self, data: &[u8]) -> Result<()> {
        if data.len() >= CHUNK / 2 {
            return self.write_through(data);
        }
        self.buffer.extend_from_slice(data);
        self.commit()
    }

    /// Writes one byte.
    #[inline]
    pub fn byte(&mut self, byte: u8) -> Result<()> {
        self.buffer.push(byte);
        self.commit()
    }

    /// Writes `data` and a line feed.
    #[inline]
    pub fn line(&mut self, data: &[u8]) -> Result<()> {
        self.write(data)?;
        self.byte(b'\n')
    }

    /// Lets `write!` and `writeln!` give grasp's own errors.
    pub fn write_fmt(&mut self, arguments: fmt::Arguments) -> Result<()> {
        io::Write::write_fmt(&mut self.buffer, arguments)?;
        self.commit()
    }

    /// The buffer, to append to directly. Call [`Output::commit`] afterwards.
    #[inline]
    pub fn buffer(&mut self) -> &mut Vec<u8> {
        &mut self.buffer
    }

    /// Passes the buffer on if it is full.
    #[inline]
    pub fn commit(&mut self) -> Result<()> {
        if self.buffer.len() >= self.threshold { self.spill() } else { Ok(()) }
    }

    /// Writes all of `data` and leaves it empty. A large buffer is handed over, not copied.
    pub fn give(&mut self, data: &mut Vec<u8>) -> Result<()> {
        if data.len() < CHUNK / 8 {
            self.buffer.append(data);
            return self.commit();
        }
        self.flush()?;
        self.written = true;
        self.fd.send(data.len(), |sink| sink.give(data))?;
        check()
    }

    /// Copies all the rest of `input`, and returns how many bytes that was.
    pub fn copy_from(&mut self, input: &mut Input) -> Result<u64> {
        let mut total = 0;
        let mut may_lend = true;
        loop {
            let count = input.fill()?.len();
            if count == 0 {
                return Ok(total);
            }
            total += count as u64;
            input.move_into(&mut self.buffer, count);
            self.commit()?;
            if input.would_wait() {
                self.flush()?;
            } else if may_lend && total >= CHUNK as u64 {
                let lent = self.lend(input)?;
                total += lent;
                may_lend = lent > 0;
            }
        }
    }

    /// Moves to where the next write goes, in a file that allows it.
    pub fn seek(&mut self, offset: u64) -> Result<()> {
        self.flush()?;
        self.fd.lock_sink()?.seek(offset)
    }

    /// Passes on what is buffered.
    pub fn flush(&mut self) -> Result<()> {
        if self.buffer.is_empty() {
            return Ok(());
        }
        self.written = true;
        let sent = self.fd.send(self.buffer.len(), |sink| sink.give(&mut self.buffer));
        self.buffer.clear();
        sent
    }

    /// Flushes, and makes what was written visible to other commands. The descriptor stays open.
    pub fn finish(&mut self) -> Result<()> {
        self.flush()?;
        if std::mem::take(&mut self.written) { self.fd.lock_sink()?.flush() } else { Ok(()) }
    }

    /// Flushes and lets go of the descriptor; see [`Fd::close`].
    pub fn close(mut self) -> Result<()> {
        self.flush()?;
        self.fd.close()
    }

    fn lend(&mut self, input: &mut Input) -> Result<u64> {
        let Some(span) = input.span()?.filter(|span| span.size() >= LEND_SIZE) else { return Ok(0) };
        self.flush()?;
        // A file that is read as well has a position that only a write keeps track of.
        if self.fd.kind() == FdKind::File && self.fd.is_readable() || !self.fd.lock_sink()?.lend(&span)? {
            return Ok(0);
        }
        input.advance(span.size())?;
        Ok(span.size())
    }

    #[cold]
    fn spill(&mut self) -> Result<()> {
        if self.buffer.len() < CHUNK / 2 && !self.buffer.ends_with(b"\n") {
            return Ok(());
        }
        self.flush()?;
        check()
    }

    #[cold]
    fn write_through(&mut self, data: &[u8]) -> Result<()> {
        self.flush()?;
        self.written = true;
        data.chunks(8 * CHUNK).try_for_each(|data| {
            self.fd.send(data.len(), |sink| sink.write(data))?;
            check()
        })
    }
}

impl io::Write for Output {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        Output::write(self, data)?;
        Ok(data.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(Output::flush(self)?)
    }
}
