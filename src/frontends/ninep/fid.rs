//! What a client's fid stands for: a path, and once it is opened, a way to read or write at any offset.

use bstr::BString;
use parking_lot::Mutex;

use crate::error::{Code, Result};
use crate::stream::{Input, Output, lock};
use crate::vfs::{Entry, Fs, WriteMode};

const ACCESS_MODE: u32 = 3;
const READ_ONLY: u32 = 0;
const WRITE_ONLY: u32 = 1;
const EXCLUSIVE: u32 = 0o200;
const TRUNCATE: u32 = 0o1000;
const APPEND: u32 = 0o2000;

pub struct Fid {
    /// Where its attach began, above which `..` does not lead.
    pub root: BString,
    /// Absolute, and kept up to date when the client renames it.
    pub path: Mutex<BString>,
    pub open: Mutex<Open>,
}

#[derive(Default)]
pub struct Open {
    may_read: bool,
    reader: Option<Reader>,
    writer: Option<Writer>,
    /// A folder's entries, as they were when reading began.
    pub listing: Vec<Entry>,
}

struct Reader {
    input: Input,
    /// How far a file that can be read only in order has been read.
    position: u64,
}

struct Writer {
    output: Output,
    /// Where the next write goes unless it seeks; `None` when appending.
    position: Option<u64>,
    is_dirty: bool,
}

/// Whether opening with these flags can change the file.
pub fn writes(flags: u32) -> bool {
    flags & ACCESS_MODE != READ_ONLY || flags & TRUNCATE != 0
}

impl Fid {
    pub fn new(root: BString, path: BString) -> Fid {
        Fid { root, path: path.into(), open: Mutex::default() }
    }

    pub fn path(&self) -> BString {
        self.path.lock().clone()
    }

    /// Opens a file. With a `mode`, it is made if it is missing.
    pub fn open(&self, files: &Fs, path: &[u8], flags: u32, mode: Option<u32>) -> Result<()> {
        let mut open = Open { may_read: flags & ACCESS_MODE != WRITE_ONLY, ..Open::default() };
        if writes(flags) || mode.is_some() {
            let how = match flags {
                _ if flags & EXCLUSIVE != 0 && mode.is_some() => WriteMode::Exclusive,
                _ if flags & TRUNCATE != 0 => WriteMode::Truncate,
                _ if flags & APPEND != 0 => WriteMode::Append,
                // Not every mount can update a file in place, and a new one has no need to.
                _ if files.stat(path).map_or(true, |metadata| metadata.size == Some(0)) => WriteMode::Truncate,
                _ => WriteMode::Update,
            };
            let mut output = files.create_fd(path, how, mode.unwrap_or(0o666))?.output();
            // The client will look for the file before it writes.
            output.finish()?;
            open.writer = Some(Writer { output, position: (flags & APPEND == 0).then_some(0), is_dirty: false });
        } else {
            open.reader = Some(Reader { input: files.open(path)?, position: 0 });
        }
        std::mem::replace(&mut *lock(&self.open)?, open).close()
    }

    pub fn read(&self, files: &Fs, offset: u64, count: usize) -> Result<Vec<u8>> {
        let mut open = lock(&self.open)?;
        if !open.may_read {
            return Err(Code::BadDescriptor.into());
        }
        let reader = match open.reader.take().filter(|reader| reader.position <= offset) {
            Some(reader) => reader,
            None => Reader { input: files.open(&self.path())?, position: 0 },
        };
        let (Reader { input, position }, mut data) = (open.reader.insert(reader), Vec::new());
        if *position == 0
            && let Some(span) = input.rest()?
        {
            span.file.read_range(&mut data, offset..offset.saturating_add(count as u64))?;
            return Ok(data);
        }
        *position += input.skip(offset - *position)?;
        let buffered = input.fill()?;
        data.extend_from_slice(&buffered[..buffered.len().min(count)]);
        input.consume(data.len());
        *position += data.len() as u64;
        Ok(data)
    }

    pub fn write(&self, offset: u64, data: &[u8]) -> Result<()> {
        let mut open = lock(&self.open)?;
        let writer = open.writer.as_mut().ok_or(Code::BadDescriptor)?;
        if writer.position.is_some_and(|position| position != offset) {
            writer.output.seek(offset)?;
        }
        writer.is_dirty = true;
        // Until the write is known to have worked, the position is not known either.
        writer.position = writer.position.and(Some(u64::MAX));
        writer.output.write(data).and_then(|()| writer.output.flush())?;
        writer.position = writer.position.and(Some(offset.saturating_add(data.len() as u64)));
        Ok(())
    }

    /// Makes what has been written visible. Returns whether there was any.
    pub fn settle(&self) -> Result<bool> {
        match &mut lock(&self.open)?.writer {
            Some(writer) if writer.is_dirty => {
                writer.is_dirty = false;
                writer.output.finish().map(|()| true)
            }
            _ => Ok(false),
        }
    }

    /// Has the next read open the file again: on some mounts a reader goes on seeing it as it was.
    pub fn forget_contents(&self) {
        if let Some(mut open) = self.open.try_lock() {
            open.reader = None;
        }
    }

    pub fn close(&self) -> Result<()> {
        std::mem::take(&mut *lock(&self.open)?).close()
    }
}

impl Open {
    fn close(self) -> Result<()> {
        self.writer.map_or(Ok(()), |writer| writer.output.close())
    }
}
