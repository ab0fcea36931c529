//! Collecting a session's output for its replies, within a bound. What does not fit goes to a file.

use std::collections::VecDeque;
use std::sync::Arc;

use bstr::BString;
use parking_lot::Mutex;

use super::call::{Channel, Listener};
use super::system_mounts;
use crate::error::{Code, Result};
use crate::stream::{Descriptors, Fd, FdKind, Limits, Sink, Task};
use crate::text::boundary;
use crate::vfs::{Fs, Tree, WriteMode};

/// A mount of its own, so that long output never takes the room of a script's files.
const FOLDER: &str = "/tmp/.output";
const MAX_FILES: usize = 64;

/// The files that hold whole outputs.
pub struct Overflow {
    fs: Fs,
    limits: Arc<Limits>,
    /// Those of earlier replies, oldest first.
    kept: VecDeque<String>,
    made: u64,
}

impl Overflow {
    pub fn new(tree: Arc<Tree>, limits: Arc<Limits>) -> Arc<Mutex<Overflow>> {
        let fs = Fs::new(tree, b"/", Descriptors::default());
        Arc::new(Mutex::new(Overflow { fs, limits, kept: VecDeque::new(), made: 0 }))
    }

    fn create(&mut self) -> Result<(String, Fd)> {
        if self.made == 0 {
            self.fs.tree().mount(system_mounts::scratch(FOLDER, &self.limits));
        }
        if self.kept.len() >= MAX_FILES {
            self.remove_oldest();
        }
        self.made += 1;
        let name = format!("{FOLDER}/{}", self.made);
        let file = self.fs.create_fd(name.as_bytes(), WriteMode::Truncate, 0o600)?;
        Ok((name, file))
    }

    fn append(&mut self, file: &Fd, data: &[u8]) -> Result<()> {
        loop {
            match file.write(data) {
                Err(error) if error.code() == Code::NoSpace && self.remove_oldest() => {}
                written => return written,
            }
        }
    }

    fn remove_oldest(&mut self) -> bool {
        self.kept.pop_front().map(|name| self.remove(&name)).is_some()
    }

    fn remove(&self, name: &str) {
        // A script may have removed it already.
        let _ = self.fs.unlink(name.as_bytes());
    }
}

/// One output of a session. Jobs write to it between calls too.
#[derive(Clone)]
pub struct Collector(Arc<Mutex<State>>);

struct State {
    channel: Channel,
    overflow: Arc<Mutex<Overflow>>,
    listener: Option<Listener>,
    limit: usize,
    total: u64,
    /// The first `limit` bytes.
    head: Vec<u8>,
    /// The last of the bytes after those: at least `limit`, if there were so many.
    tail: Vec<u8>,
    /// Where it all goes once there is too much, or why it could not.
    whole: Option<Result<(String, Fd)>>,
}

/// An output as it goes in a reply.
pub struct Collected {
    pub text: BString,
    pub truncated: bool,
    pub file: Option<String>,
}

impl Collector {
    pub fn new(channel: Channel, overflow: Arc<Mutex<Overflow>>) -> Collector {
        let state = State {
            channel,
            overflow,
            listener: None,
            limit: 0,
            total: 0,
            head: Vec::new(),
            tail: Vec::new(),
            whole: None,
        };
        Collector(Arc::new(Mutex::new(state)))
    }

    pub fn fd(&self) -> Fd {
        Fd::writing(Box::new(self.clone()), FdKind::Pipe)
    }

    /// Sets up for a call. What jobs have written meanwhile is passed to its listener first.
    pub fn begin(&self, limit: usize, listener: Option<Listener>) {
        let mut state = self.0.lock();
        if let Some(listener) = listener.as_ref().filter(|_| state.total > 0) {
            listener(state.channel, &state.head);
        }
        (state.limit, state.listener) = (limit, listener);
    }

    /// How much has been written since the last reply.
    pub fn total(&self) -> usize {
        usize::try_from(self.0.lock().total).unwrap_or(usize::MAX)
    }

    /// Takes the output for a reply, cut to `budget` bytes.
    pub fn take(&self, budget: usize) -> Collected {
        let state = &mut *self.0.lock();
        state.listener = None;
        if state.total > budget as u64 {
            state.keep_whole(&[]);
        }
        let (head, tail, total) =
            (std::mem::take(&mut state.head), std::mem::take(&mut state.tail), std::mem::take(&mut state.total));
        let (file, note) = match state.whole.take() {
            None => return Collected { text: head.into(), truncated: false, file: None },
            Some(Ok((name, _))) => (Some(name.clone()), format!("all {total} bytes are in {name}")),
            Some(Err(error)) => {
                Task::with(|task| task.turn.note_error(&error));
                (None, format!("all {total} bytes could not be kept: {error}"))
            }
        };
        state.overflow.lock().kept.extend(file.clone());
        let marker = format!("\n[… truncated: {note} …]\n");
        // In a very small budget, the output matters more than the marker.
        let marker = if marker.len() * 2 > budget { "\n…\n" } else { &marker };
        let side = budget.saturating_sub(marker.len()) / 2;
        let ending = if (head.len() + tail.len()) as u64 == total { [&head[..], &tail].concat() } else { tail };
        let text = [
            &head[..boundary(&head, side)],
            marker.as_bytes(),
            &ending[boundary(&ending, ending.len().saturating_sub(side))..],
        ];
        Collected { text: text.concat().into(), truncated: true, file }
    }
}

impl State {
    /// Adds `data` to the whole output's file, starting it if need be. A failure gives up the file, not the call.
    fn keep_whole(&mut self, data: &[u8]) {
        let mut overflow = self.overflow.lock();
        let earlier: &[u8] = if self.whole.is_none() { &self.head } else { &[] };
        // These are not the script's writes, so they are no part of its turn.
        Task::default().run(|| {
            if let Ok((name, file)) = self.whole.get_or_insert_with(|| overflow.create())
                && let Err(error) = overflow.append(file, earlier).and_then(|()| overflow.append(file, data))
            {
                overflow.remove(name);
                self.whole = Some(Err(error));
            }
        });
    }
}

impl Sink for Collector {
    fn write(&mut self, data: &[u8]) -> Result<()> {
        let state = &mut *self.0.lock();
        if let Some(listener) = &state.listener {
            listener(state.channel, data);
        }
        state.total += data.len() as u64;
        let room = if state.whole.is_some() { 0 } else { state.limit.saturating_sub(state.head.len()) };
        let (first, rest) = data.split_at(room.min(data.len()));
        state.head.extend_from_slice(first);
        if !rest.is_empty() {
            state.keep_whole(rest);
            state.tail.extend_from_slice(rest);
            if state.tail.len() / 2 > state.limit {
                state.tail.drain(..state.tail.len() - state.limit);
            }
        }
        Ok(())
    }
}
