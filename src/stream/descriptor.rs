//! Open files and the table that numbers them. Clones of a descriptor share one position, as after `dup`.

use std::any::Any;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bstr::{BStr, BString, ByteSlice};
use parking_lot::{Mutex, MutexGuard};
use smallvec::SmallVec;

use super::{Content, Input, Limit, Output, POLL, ReadAt, Sink, Source, check, lock};
use crate::error::{Code, Result};

/// What is behind a descriptor, as far as commands care.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FdKind {
    /// A regular file.
    File,
    /// A pipe, a here-document, or output that is being collected.
    Pipe,
    /// A terminal of this many columns.
    Terminal(u16),
    /// `/dev/null` or another device.
    Device,
}

/// An open file, pipe end or terminal.
#[derive(Clone)]
pub struct Fd(Arc<Open>);

struct Open {
    kind: FdKind,
    path: Option<BString>,
    reading: Option<Mutex<Reading>>,
    sink: Option<Mutex<Box<dyn Sink>>>,
    /// Whether dropping it closes the sink. A replacement is abandoned instead.
    close_on_drop: bool,
    kept: Mutex<Option<Arc<dyn Any + Send + Sync>>>,
}

/// The reading side, with what the last reader fetched and did not use.
pub(super) struct Reading {
    pub content: Content,
    /// The next offset to fetch from a file.
    pub offset: u64,
    pub unread: Vec<u8>,
    pub unread_start: usize,
}

impl Fd {
    /// A descriptor with either side or both. With both on a file, they share one position.
    pub fn new(content: Option<Content>, sink: Option<Box<dyn Sink>>, kind: FdKind, path: Option<BString>) -> Fd {
        let reading = content.map(|content| Reading { content, offset: 0, unread: Vec::new(), unread_start: 0 });
        Fd(Arc::new(Open {
            kind,
            path,
            reading: reading.map(Mutex::new),
            sink: sink.map(Mutex::new),
            close_on_drop: true,
            kept: Mutex::default(),
        }))
    }

    /// A descriptor that is only read.
    pub fn reading(content: Content, kind: FdKind) -> Fd {
        Fd::new(Some(content), None, kind, None)
    }

    /// A descriptor that is only written.
    pub fn writing(sink: Box<dyn Sink>, kind: FdKind) -> Fd {
        Fd::new(None, Some(sink), kind, None)
    }

    /// A descriptor whose writes take effect only if [`Fd::close`] is called.
    pub fn replacing(sink: Box<dyn Sink>, path: BString) -> Fd {
        let (sink, kept) = (Some(Mutex::new(sink)), Mutex::default());
        Fd(Arc::new(Open { kind: FdKind::File, path: Some(path), reading: None, sink, close_on_drop: false, kept }))
    }

    /// Reads these bytes, as a here-document does.
    pub fn from_bytes(bytes: Vec<u8>) -> Fd {
        Fd::reading(bytes.into(), FdKind::Pipe)
    }

    /// `/dev/null`.
    pub fn null() -> Fd {
        Fd::new(Some(Content::Stream(Box::new(Null))), Some(Box::new(Null)), FdKind::Device, None)
    }

    /// What is behind it.
    pub fn kind(&self) -> FdKind {
        self.0.kind
    }

    /// Whether it is a terminal.
    pub fn is_terminal(&self) -> bool {
        matches!(self.0.kind, FdKind::Terminal(_))
    }

    /// The resolved absolute path that it was opened by.
    pub fn path(&self) -> Option<&BStr> {
        self.0.path.as_ref().map(|path| path.as_bstr())
    }

    /// Whether another descriptor is open on the same thing, as after `dup`.
    pub fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    /// Keeps `value` alive until the file is closed, in place of what it kept before.
    pub fn keep(&self, value: Option<Arc<dyn Any + Send + Sync>>) {
        *self.0.kept.lock() = value;
    }

    /// The file that it reads, if that can be read anywhere.
    pub fn file(&self) -> Option<Arc<dyn ReadAt>> {
        match &self.0.reading.as_ref()?.lock().content {
            Content::Ranges(file) => Some(Arc::clone(file)),
            Content::Stream(_) => None,
        }
    }

    /// What opening `/dev/fd/N` to read gives: as on Linux, a file from its start, and anything else as it is.
    pub fn reopened(&self) -> Fd {
        match self.0.path.as_ref().filter(|_| self.kind() == FdKind::File).zip(self.file()) {
            Some((path, file)) => Fd::new(Some(Content::Ranges(file)), None, FdKind::File, Some(path.clone())),
            None => self.clone(),
        }
    }

    /// Whether it can be read.
    pub fn is_readable(&self) -> bool {
        self.0.reading.is_some()
    }

    /// A buffered reader.
    pub fn input(&self) -> Input {
        Input::new(self.clone())
    }

    /// A buffered writer.
    pub fn output(&self) -> Output {
        Output::new(self.clone())
    }

    /// Writes at once, as the whole output of a command.
    pub fn write(&self, data: &[u8]) -> Result<()> {
        self.send(data.len(), |sink| sink.write(data).and_then(|()| sink.flush()))
    }

    /// Waits up to `time` for something to read, or for the end. For `read -t`.
    pub fn wait_readable(&self, time: Duration) -> Result<bool> {
        let start = Instant::now();
        loop {
            let mut reading = self.lock_reading()?;
            let buffered = reading.unread_start < reading.unread.len();
            let Content::Stream(source) = &mut reading.content else { return Ok(true) };
            let left = time.saturating_sub(start.elapsed());
            if buffered || source.ready(left.min(POLL))? {
                return Ok(true);
            }
            if left.is_zero() {
                return Ok(false);
            }
            check()?;
        }
    }

    /// Lets go of it. If this was the last use, the file is closed, and a failure to store it shows here.
    pub fn close(self) -> Result<()> {
        match Arc::into_inner(self.0).and_then(|mut open| open.sink.take()) {
            Some(sink) => sink.into_inner().close(),
            None => Ok(()),
        }
    }

    pub(super) fn lock_reading(&self) -> Result<MutexGuard<'_, Reading>> {
        lock(self.0.reading.as_ref().ok_or(Code::BadDescriptor)?)
    }

    pub(super) fn lock_sink(&self) -> Result<MutexGuard<'_, Box<dyn Sink>>> {
        lock(self.0.sink.as_ref().ok_or(Code::BadDescriptor)?)
    }

    /// Lets `write` put `count` bytes in the sink, at the shared position if the file is read as well.
    pub(super) fn send(&self, count: usize, write: impl FnOnce(&mut dyn Sink) -> Result<()>) -> Result<()> {
        let mut sink = self.lock_sink()?;
        if self.0.kind == FdKind::File && self.is_readable() {
            let mut reading = self.lock_reading()?;
            let position = reading.offset - (reading.unread.len() - reading.unread_start) as u64;
            sink.seek(position)?;
            (reading.offset, reading.unread_start) = (position + count as u64, 0);
            reading.unread.clear();
        }
        write(&mut **sink).map_err(|error| match self.path() {
            Some(path) => error.at(path),
            None => error,
        })
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        if let Some(sink) = self.sink.as_mut().filter(|_| self.close_on_drop) {
            // Nobody is left to tell. Whoever can report a failure calls `Fd::close`.
            let _ = sink.get_mut().close();
        }
    }
}

struct Null;

impl Source for Null {
    fn fill(&mut self, _: &mut Vec<u8>) -> Result<usize> {
        Ok(0)
    }
}

impl Sink for Null {
    fn write(&mut self, _: &[u8]) -> Result<()> {
        Ok(())
    }
}

/// Collects output in memory, up to the limit for one string. For `$(…)`.
#[derive(Clone, Default)]
pub struct Capture(Arc<Mutex<Vec<u8>>>);

impl Capture {
    /// A descriptor that writes here.
    pub fn fd(&self) -> Fd {
        Fd::writing(Box::new(self.clone()), FdKind::Pipe)
    }

    /// Whether any descriptor still writes here, as one held by a background job may.
    pub fn has_writers(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    /// Takes what has been written.
    pub fn take(&self) -> Vec<u8> {
        std::mem::take(&mut self.0.lock())
    }
}

impl Sink for Capture {
    fn write(&mut self, data: &[u8]) -> Result<()> {
        let mut bytes = self.0.lock();
        Limit::String.check(bytes.len() + data.len())?;
        bytes.extend_from_slice(data);
        Ok(())
    }
}

/// The numbered descriptors of a shell or a command.
#[derive(Clone, Default)]
pub struct Descriptors(SmallVec<(u32, Fd), 4>);

impl Descriptors {
    /// A table with 0, 1 and 2.
    pub fn standard(stdin: Fd, stdout: Fd, stderr: Fd) -> Descriptors {
        Descriptors([(0, stdin), (1, stdout), (2, stderr)].into_iter().collect())
    }

    /// The descriptor of this number, if it is open.
    pub fn get(&self, number: u32) -> Option<&Fd> {
        self.0.iter().find(|entry| entry.0 == number).map(|entry| &entry.1)
    }

    /// Opens or closes a number, and returns what it was.
    pub fn set(&mut self, number: u32, fd: Option<Fd>) -> Option<Fd> {
        match (self.0.iter().position(|entry| entry.0 == number), fd) {
            (Some(index), Some(fd)) => Some(std::mem::replace(&mut self.0[index].1, fd)),
            (Some(index), None) => Some(self.0.swap_remove(index).1),
            (None, fd) => {
                self.0.extend(fd.map(|fd| (number, fd)));
                None
            }
        }
    }

    /// The open numbers, in no order.
    pub fn numbers(&self) -> impl Iterator<Item = u32> {
        self.0.iter().map(|entry| entry.0)
    }

    /// The descriptor of this number, or one that fails on use as a closed one does.
    pub fn get_or_closed(&self, number: u32) -> Fd {
        self.get(number).cloned().unwrap_or_else(|| Fd::new(None, None, FdKind::Device, None))
    }
}
