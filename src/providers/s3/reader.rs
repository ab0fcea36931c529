//! Reading an object. A small one takes one request; a large one is fetched in blocks, ahead of a reader that goes on.

use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use parking_lot::Mutex;
use rusty_s3::Method;

use super::client::{Client, check};
use super::keys::Key;
use super::objects::{Object, byte_range};
use crate::error::{Code, Result};
use crate::stream::{Content, ReadAt, lock, spawn};

/// What opening an object fetches.
const FIRST: u64 = 256 << 10;
const BLOCK: u64 = 2 << 20;
/// How many blocks are fetched ahead of one reader, and of all the readers of a mount together.
const AHEAD: usize = 8;
const AHEAD_IN_ALL: usize = 32;

/// A block's bytes, once they have come. Whoever fetches it holds the lock meanwhile.
type Slot = Arc<Mutex<Option<Vec<u8>>>>;

/// `None` if there is no such object.
pub fn open(client: &Arc<Client>, key: &Key) -> Result<Option<Content>> {
    let reply = client.call(Method::Get, key).header("range", byte_range(&(0..FIRST))).reply()?;
    // An empty object has no range to give.
    if reply.status() == 416 {
        return Ok(Some(Vec::new().into()));
    }
    let reply = match check(reply) {
        Err(error) if error.code() == Code::NotFound => return Ok(None),
        reply => reply?,
    };
    let (object, first) = (Object::of(&reply)?, reply.bytes()?);
    if first.len() as u64 >= object.size {
        return Ok(Some(first.into()));
    }
    let remote = Arc::new(Remote { client: client.clone(), key: key.clone(), object, first });
    Ok(Some(Content::Ranges(Arc::new(Reader { remote, slots: Mutex::default(), share: OnceLock::new() }))))
}

struct Remote {
    client: Arc<Client>,
    key: Key,
    object: Object,
    first: Vec<u8>,
}

impl Remote {
    fn start_of(&self, block: u64) -> u64 {
        (self.first.len() as u64 + block * BLOCK).min(self.object.size)
    }

    fn with_block<T>(&self, block: u64, slot: &Slot, read: impl FnOnce(&Vec<u8>) -> Result<T>) -> Result<T> {
        let mut held = lock(slot)?;
        let fetch = || self.client.get(&self.key, &self.object, self.start_of(block)..self.start_of(block + 1));
        let bytes = held.take().map_or_else(fetch, Ok)?;
        read(held.insert(bytes))
    }
}

struct Reader {
    remote: Arc<Remote>,
    /// The oldest first.
    slots: Mutex<IndexMap<u64, Slot>>,
    /// Counts it among the client's readers, once it has gone past the start.
    share: OnceLock<Arc<()>>,
}

impl Reader {
    fn slot(&self, block: u64) -> Slot {
        let readers = Arc::strong_count(self.share.get_or_init(|| self.remote.client.readers.clone())) - 1;
        let (ahead, mut slots) = (AHEAD.min(AHEAD_IN_ALL / readers), self.slots.lock());
        let slot = slots.entry(block).or_default().clone();
        if block > 0 && slots.contains_key(&(block - 1)) {
            for next in (block + 1..).take(ahead).filter(|&next| self.remote.start_of(next) < self.remote.object.size) {
                slots.entry(next).or_insert_with(|| self.fetch_ahead(next));
            }
        }
        let extra = slots.len().saturating_sub(1 + 3 * ahead);
        slots.drain(..extra);
        slot
    }

    /// If this fails, the reader that needs the block tries again and reports it.
    fn fetch_ahead(&self, block: u64) -> Slot {
        let (slot, remote) = (Slot::default(), self.remote.clone());
        let filled = slot.clone();
        drop(spawn(move || remote.with_block(block, &filled, |_| Ok(()))));
        slot
    }
}

impl ReadAt for Reader {
    fn read_at(&self, buffer: &mut Vec<u8>, offset: u64, len: usize) -> Result<usize> {
        let remote = &self.remote;
        match offset.checked_sub(remote.start_of(0)) {
            None => remote.first.read_at(buffer, offset, len),
            Some(_) if offset >= remote.object.size => Ok(0),
            Some(past) => {
                let block = past / BLOCK;
                remote.with_block(block, &self.slot(block), |bytes| bytes.read_at(buffer, past % BLOCK, len))
            }
        }
    }

    fn size(&self) -> Result<u64> {
        Ok(self.remote.object.size)
    }
}
