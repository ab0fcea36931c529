//! The process's own stdin, stdout and stderr as descriptors.

use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{self, FileType};
use rustix::io::Errno;
use rustix::{stdio, termios};

use super::file::{HostFile, append};
use crate::error::Result;
use crate::stream::{CHUNK, Content, Descriptors, Fd, FdKind, POLL, Sink, Source, check};

/// Descriptors 0, 1 and 2 of this process.
pub fn descriptors() -> Descriptors {
    Descriptors::standard(input(), output(stdio::stdout()), output(stdio::stderr()))
}

/// Leaves a file on stdin just after what was used of it, for the next program that shares it.
pub fn release_input(stdin: &Fd) {
    if let Ok(Some(rest)) = stdin.input().rest() {
        // Only that next program could care.
        let _ = fs::seek(stdio::stdin(), fs::SeekFrom::Start(rest.range.start));
    }
}

fn input() -> Fd {
    let (fd, kind) = (stdio::stdin(), kind(stdio::stdin()));
    if kind == FdKind::File
        && let Ok(position) = fs::tell(fd)
    {
        let file = Fd::reading(Content::Ranges(Arc::new(HostFile(fd, None))), kind);
        if file.input().seek(position).is_ok() {
            return file;
        }
    }
    Fd::reading(Content::Stream(Box::new(Waiting(fd))), kind)
}

fn output(fd: BorrowedFd<'static>) -> Fd {
    match kind(fd) {
        FdKind::Pipe => Fd::writing(Box::new(Waiting(fd)), FdKind::Pipe),
        kind => Fd::writing(Box::new(HostFile(fd, None)), kind),
    }
}

fn kind(fd: BorrowedFd) -> FdKind {
    match fs::fstat(fd).map(|stat| FileType::from_raw_mode(stat.st_mode)) {
        Ok(FileType::RegularFile) => FdKind::File,
        Ok(FileType::Fifo | FileType::Socket) => FdKind::Pipe,
        _ => match termios::tcgetwinsize(fd) {
            Ok(size) => FdKind::Terminal(if size.ws_col == 0 { 80 } else { size.ws_col }),
            Err(_) => FdKind::Device,
        },
    }
}

/// A pipe or terminal, used only when it is ready so that a cancel is never stuck behind it.
struct Waiting(BorrowedFd<'static>);

impl Waiting {
    fn is_ready(&self, event: PollFlags, time: Duration) -> Result<bool> {
        let time = Timespec { tv_sec: time.as_secs() as _, tv_nsec: time.subsec_nanos().into() };
        match poll(&mut [PollFd::new(&self.0, event)], Some(&time)) {
            Err(Errno::INTR) => Ok(false),
            ready => Ok(ready? > 0),
        }
    }

    fn wait(&self, event: PollFlags) -> Result<()> {
        while !self.is_ready(event, POLL)? {
            check()?;
        }
        Ok(())
    }
}

impl Source for Waiting {
    fn fill(&mut self, buffer: &mut Vec<u8>) -> Result<usize> {
        self.wait(PollFlags::IN)?;
        append(buffer, CHUNK / 2, |spare| rustix::io::read(self.0, spare).map(|(read, _)| read.len()))
    }

    fn ready(&mut self, time: Duration) -> Result<bool> {
        self.is_ready(PollFlags::IN, time)
    }
}

impl Sink for Waiting {
    fn write(&mut self, mut data: &[u8]) -> Result<()> {
        while !data.is_empty() {
            self.wait(PollFlags::OUT)?;
            match rustix::io::write(self.0, data) {
                Err(Errno::INTR | Errno::AGAIN) => {}
                written => data = &data[written?..],
            }
        }
        Ok(())
    }
}
