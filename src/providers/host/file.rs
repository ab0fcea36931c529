//! Reading and writing an open host file. It is never mapped: another program's truncation would kill the process.

use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd};

use rustix::fs;
use rustix::io::{self, Errno};

use crate::error::Result;
use crate::stream::{ReadAt, Sink};

/// An open regular file, and its size when it was opened for reading.
pub struct HostFile<F>(pub F, pub Option<u64>);

impl<F: AsFd + Send + Sync> ReadAt for HostFile<F> {
    fn read_at(&self, buffer: &mut Vec<u8>, offset: u64, len: usize) -> Result<usize> {
        append(buffer, len, |spare| io::pread(&self.0, spare, offset).map(|(read, _)| read.len()))
    }

    fn ended_at(&self, offset: u64) -> bool {
        self.1 == Some(offset)
    }

    fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        Some(self.0.as_fd())
    }

    fn try_lock(&self, is_shared: bool) -> Result<bool> {
        use fs::FlockOperation::{NonBlockingLockExclusive, NonBlockingLockShared};
        match fs::flock(&self.0, if is_shared { NonBlockingLockShared } else { NonBlockingLockExclusive }) {
            Err(Errno::WOULDBLOCK) => Ok(false),
            taken => Ok(taken.map(|()| true)?),
        }
    }

    fn size(&self) -> Result<u64> {
        Ok(fs::fstat(&self.0)?.st_size as u64)
    }
}

impl<F: AsFd + Send> Sink for HostFile<F> {
    fn write(&mut self, data: &[u8]) -> Result<()> {
        write_all(self.0.as_fd(), data)
    }

    #[cfg(target_os = "linux")]
    fn lend(&mut self, span: &crate::stream::Span) -> Result<bool> {
        /// A few milliseconds of copying, after which a cancel is looked for.
        const SLICE: u64 = 8 << 20;
        let (Some(source), mut offset) = (span.file.descriptor(), span.range.start) else { return Ok(false) };
        while offset < span.range.end {
            crate::stream::check()?;
            let length = SLICE.min(span.range.end - offset) as usize;
            match io::retry_on_intr(|| fs::copy_file_range(source, Some(&mut offset), &self.0, None, length)) {
                // The kernel does not copy between all kinds of file, nor to one that is appended to.
                Err(_) | Ok(0) if offset == span.range.start => return Ok(false),
                Ok(0) => break,
                copied => drop(copied?),
            }
        }
        Ok(true)
    }

    fn seek(&mut self, offset: u64) -> Result<()> {
        Ok(fs::seek(&self.0, fs::SeekFrom::Start(offset)).map(drop)?)
    }
}

/// Lets `read` put up to `len` bytes at the end of `buffer`. It must return how many it wrote.
pub(super) fn append(
    buffer: &mut Vec<u8>,
    len: usize,
    mut read: impl FnMut(&mut [MaybeUninit<u8>]) -> io::Result<usize>,
) -> Result<usize> {
    buffer.reserve(len);
    let count = io::retry_on_intr(|| read(&mut buffer.spare_capacity_mut()[..len]))?;
    // SAFETY: the system call has filled `count` bytes of the spare capacity. Zeroing them first would add a third to
    // the cost of reading a cached file.
    unsafe { buffer.set_len(buffer.len() + count) };
    Ok(count)
}

pub(super) fn write_all(fd: BorrowedFd, mut data: &[u8]) -> Result<()> {
    while !data.is_empty() {
        match io::write(fd, data) {
            Ok(count) => data = &data[count..],
            Err(Errno::INTR) => {}
            Err(Errno::AGAIN) => crate::stream::sleep(std::time::Duration::from_millis(1))?,
            Err(errno) => return Err(errno.into()),
        }
    }
    Ok(())
}
