//! A file whose bytes are pushed out by a thread of its own, no faster than they are read.

use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};

use super::engine::Out;
use crate::error::{Code, Result};
use crate::stream::{CHUNK, Cancel, CancelOnDrop, Content, Handle, POLL, Source, Task, check, spawn};

/// The first lines are handed over early, since `head` wants no more.
const FIRST_CHUNK: usize = 1024;
const CHUNKS_WAITING: usize = 4;

type Work = Box<dyn FnOnce(Out) -> Result<()> + Send>;

/// `work` starts at the first read, and is stopped when the file is closed.
pub fn stream(work: impl FnOnce(Out) -> Result<()> + Send + 'static) -> Content {
    Content::Stream(Box::new(Produced { work: Some(Box::new(work)), running: None, stop: CancelOnDrop(None) }))
}

struct Produced {
    work: Option<Work>,
    running: Option<(Receiver<Vec<u8>>, Handle<()>)>,
    stop: CancelOnDrop,
}

fn produce(work: Work, sender: &SyncSender<Vec<u8>>) -> Result<()> {
    let send = |chunk: Vec<u8>| sender.send(chunk).map_err(|_| Code::Cancelled.into());
    let (mut chunk, mut size) = (Vec::new(), FIRST_CHUNK);
    let done = work(&mut |bytes| {
        chunk.extend_from_slice(bytes);
        if chunk.len() < size {
            return Ok(());
        }
        size = (size * 2).min(CHUNK);
        send(std::mem::replace(&mut chunk, Vec::with_capacity(size + FIRST_CHUNK)))
    });
    if chunk.is_empty() { done } else { send(chunk).and(done) }
}

impl Source for Produced {
    fn fill(&mut self, buffer: &mut Vec<u8>) -> Result<usize> {
        if let Some(work) = self.work.take() {
            let ((sender, receiver), task) = (
                sync_channel(CHUNKS_WAITING),
                Task::current().with_cancel(self.stop.0.insert(Cancel::default()).clone()),
            );
            self.running = Some((receiver, spawn(move || task.run(|| produce(work, &sender)))?));
        }
        while let Some((receiver, _)) = &self.running {
            match receiver.recv_timeout(POLL) {
                Ok(chunk) => {
                    buffer.extend_from_slice(&chunk);
                    return Ok(chunk.len());
                }
                Err(RecvTimeoutError::Timeout) => check()?,
                Err(RecvTimeoutError::Disconnected) => {
                    self.running.take().map_or(Ok(()), |(_, thread)| thread.join())?
                }
            }
        }
        Ok(0)
    }
}
