//! In-process pipes. Whole buffers change hands, and a large file is lent by reference, so that `cat big | grep x`
//! lets grep read the file itself, on every core.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::{CHUNK, Content, Fd, FdKind, POLL, ReadAt, Sink, Source, Span, check};
use crate::error::{Code, Result};

/// What a Linux pipe holds. Ours starts so, and a short pipeline ends as it would there.
const FIRST_CAPACITY: usize = 64 * 1024;
/// A pipe that has carried this much may also hold this much, so that its ends seldom wait for each other.
const BUSY_CAPACITY: usize = 1024 * 1024;
/// In bash a short output is in the pipe before its reader has even started, so `echo a | true` succeeds under
/// `pipefail`. Our readers are quicker than that, and so writes that would have fitted succeed for a moment more.
const GRACE: Duration = Duration::from_millis(40);

/// The outcome of a write, where it is no failure that the reader has gone.
pub fn unless_unread(written: Result<()>) -> Result<()> {
    written.or_else(|error| if error.code() == Code::BrokenPipe { Ok(()) } else { Err(error) })
}

/// Makes a pipe, and returns its reading end and its writing end.
pub fn pipe() -> (Fd, Fd) {
    let pipe = Arc::new(Pipe::default());
    (Fd::reading(Reader::open(&pipe), FdKind::Pipe), Fd::writing(Writer::open(&pipe), FdKind::Pipe))
}

/// A pipe whose ends can be opened any number of times.
#[derive(Clone, Default)]
pub struct NamedPipe(Arc<Pipe>);

impl NamedPipe {
    /// Opens one end and waits until the other has been opened, or opens both at once.
    pub fn open(&self, read: bool, write: bool) -> Result<Fd> {
        let pipe = &self.0;
        let other_side = |state: &State| if read { state.writers } else { state.readers };
        let before = other_side(&pipe.state.lock());
        let fd = Fd::new(read.then(|| Reader::open(pipe)), write.then(|| Writer::open(pipe)), FdKind::Pipe, None);
        // The other end may be opened and closed again before this thread wakes.
        let met = |state: &State| read && write || before.open > 0 || other_side(state).ever > before.ever;
        pipe.wait_until(if read { &pipe.readable } else { &pipe.writable }, met).map(|_| fd)
    }
}

/// How many of one end are open, and how many have been.
#[derive(Clone, Copy, Default)]
struct Ends {
    open: usize,
    ever: usize,
}

impl Ends {
    fn add(&mut self) {
        (self.open, self.ever) = (self.open + 1, self.ever + 1);
    }
}

#[derive(Default)]
struct Pipe {
    state: Mutex<State>,
    readable: Condvar,
    writable: Condvar,
}

#[derive(Default)]
struct State {
    chunks: VecDeque<Vec<u8>>,
    /// Comes after `chunks`.
    loan: Option<Span>,
    /// Whether anybody may still be reading the lent file.
    on_loan: bool,
    queued: usize,
    carried: usize,
    spare: Vec<Vec<u8>>,
    reader_left: Option<Instant>,
    readers: Ends,
    writers: Ends,
}

impl State {
    fn has_input(&self) -> bool {
        !self.chunks.is_empty() || self.loan.is_some() || self.writers.open == 0
    }
}

impl Pipe {
    fn wait_until(&self, signal: &Condvar, ready: impl Fn(&State) -> bool) -> Result<MutexGuard<'_, State>> {
        let mut state = self.state.lock();
        while !ready(&state) {
            check()?;
            signal.wait_for(&mut state, POLL);
        }
        Ok(state)
    }
}

struct Reader(Arc<Pipe>);

impl Reader {
    fn open(pipe: &Arc<Pipe>) -> Content {
        let mut state = pipe.state.lock();
        state.readers.add();
        state.reader_left = None;
        pipe.writable.notify_all();
        Content::Stream(Box::new(Reader(pipe.clone())))
    }
}

impl Source for Reader {
    fn fill(&mut self, buffer: &mut Vec<u8>) -> Result<usize> {
        loop {
            let mut state = self.0.wait_until(&self.0.readable, State::has_input)?;
            if let Some(mut chunk) = state.chunks.pop_front() {
                let count = chunk.len();
                if buffer.is_empty() {
                    std::mem::swap(buffer, &mut chunk);
                } else {
                    MutexGuard::unlocked(&mut state, || buffer.append(&mut chunk));
                }
                state.queued -= count;
                if chunk.capacity() >= CHUNK && state.spare.len() < BUSY_CAPACITY / CHUNK {
                    state.spare.push(chunk);
                }
                // Waking the writer for every chunk would cost more than filling it.
                if state.queued <= BUSY_CAPACITY / 2 {
                    self.0.writable.notify_one();
                }
                return Ok(count);
            }
            let Some(span) = state.loan.clone() else { return Ok(0) };
            drop(state);
            let count = span.file.read_at(buffer, span.range.start, span.size().min(CHUNK as u64) as usize)?;
            self.advance(if count == 0 { span.size() } else { count as u64 });
            if count > 0 {
                return Ok(count);
            }
        }
    }

    fn ready(&mut self, time: Duration) -> Result<bool> {
        let mut state = self.0.state.lock();
        if !state.has_input() && !time.is_zero() {
            self.0.readable.wait_for(&mut state, time);
        }
        Ok(state.has_input())
    }

    fn span(&mut self) -> Result<Option<Span>> {
        let state = self.0.wait_until(&self.0.readable, State::has_input)?;
        Ok(if state.chunks.is_empty() { state.loan.clone() } else { None })
    }

    fn advance(&mut self, count: u64) {
        let mut state = self.0.state.lock();
        let spent = state.loan.take_if(|span| {
            span.range.start += count;
            span.range.is_empty()
        });
        // Dropping a loan takes the lock.
        drop(state);
        drop(spent);
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.readers.open -= 1;
        if state.readers.open == 0 {
            (state.reader_left, state.queued) = (Some(Instant::now()), 0);
            state.chunks.clear();
            self.0.writable.notify_all();
        }
    }
}

struct Writer(Arc<Pipe>);

impl Writer {
    fn open(pipe: &Arc<Pipe>) -> Box<dyn Sink> {
        pipe.state.lock().writers.add();
        pipe.readable.notify_all();
        Box::new(Writer(pipe.clone()))
    }

    /// Waits for room, then lets `put` queue `count` bytes.
    fn send(&self, count: usize, put: impl FnOnce(&mut State)) -> Result<()> {
        let mut state = self.0.wait_until(&self.0.writable, |state| {
            let capacity = if state.carried > BUSY_CAPACITY { BUSY_CAPACITY } else { FIRST_CAPACITY };
            state.queued < capacity || state.reader_left.is_some()
        })?;
        state.carried = state.carried.saturating_add(count);
        if let Some(left) = state.reader_left {
            let forgiven = state.carried <= FIRST_CAPACITY && left.elapsed() < GRACE;
            return if forgiven { Ok(()) } else { Err(Code::BrokenPipe.into()) };
        }
        state.queued += count;
        put(&mut state);
        drop(state);
        self.0.readable.notify_one();
        Ok(())
    }
}

impl Sink for Writer {
    fn write(&mut self, data: &[u8]) -> Result<()> {
        data.chunks(CHUNK).try_for_each(|data| {
            self.send(data.len(), |state| match state.chunks.back_mut() {
                Some(last) if last.len() + data.len() <= CHUNK => last.extend_from_slice(data),
                _ => {
                    let mut chunk = state.spare.pop().unwrap_or_default();
                    chunk.extend_from_slice(data);
                    state.chunks.push_back(chunk);
                }
            })
        })
    }

    fn give(&mut self, buffer: &mut Vec<u8>) -> Result<()> {
        let sent = if buffer.len() < CHUNK / 8 {
            self.write(buffer)
        } else {
            self.send(buffer.len(), |state| {
                let spare = state.spare.pop().unwrap_or_default();
                state.chunks.push_back(std::mem::replace(buffer, spare));
            })
        };
        buffer.clear();
        sent
    }

    /// Returns only when the reader has done with the file, since the writer's next command may change it.
    fn lend(&mut self, span: &Span) -> Result<bool> {
        if self.0.state.lock().writers.ever > 1 {
            return Ok(false);
        }
        let file = Arc::new(Loan { file: span.file.clone(), pipe: self.0.clone() });
        let mut state = self.0.state.lock();
        state.carried = usize::MAX;
        state.on_loan = true;
        state.loan = Some(Span { file, range: span.range.clone() });
        drop(state);
        self.0.readable.notify_one();
        let waited = self.0.wait_until(&self.0.writable, |state| !state.on_loan || state.reader_left.is_some());
        let waited = waited.map(drop);
        let unread = self.0.state.lock().loan.take();
        waited?;
        if unread.is_some() { Err(Code::BrokenPipe.into()) } else { Ok(true) }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.0.state.lock().writers.open -= 1;
        self.0.readable.notify_all();
    }
}

/// A lent file, which tells the writer when the last thread has let go of it.
struct Loan {
    file: Arc<dyn ReadAt>,
    pipe: Arc<Pipe>,
}

impl ReadAt for Loan {
    fn read_at(&self, buffer: &mut Vec<u8>, offset: u64, len: usize) -> Result<usize> {
        self.file.read_at(buffer, offset, len)
    }

    fn size(&self) -> Result<u64> {
        self.file.size()
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.pipe.state.lock().on_loan = false;
        self.pipe.writable.notify_one();
    }
}
