//! Where a cache keeps its values: in memory up to a bound, and in a store if it has one.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;

use crate::error::Result;
use crate::providers::store::Store;
use crate::vfs::{Entry, Kind, Metadata, path};

const CAPACITY: usize = 128 << 20;
/// What an entry of a listing, or any value, costs beyond its bytes.
const OVERHEAD: usize = 192;

/// What is remembered of a path.
#[derive(Clone, Copy)]
pub enum Aspect {
    Metadata,
    Listing,
    Contents,
    /// A listing with as much metadata as the source would give, which was not all.
    Described,
}

#[derive(Clone)]
pub enum Value {
    Metadata(Metadata),
    Listing(Vec<Entry>),
    Contents(Arc<Vec<u8>>),
}

type StoredEntry = (Vec<u8>, Kind, Option<Box<Metadata>>);

impl Value {
    pub fn entries(&self) -> Option<Vec<Entry>> {
        if let Value::Listing(entries) = self { Some(entries.clone()) } else { None }
    }

    fn size(&self) -> usize {
        OVERHEAD
            + match self {
                Value::Metadata(_) => 0,
                Value::Listing(entries) => entries.iter().map(|entry| OVERHEAD + entry.name.len()).sum(),
                Value::Contents(bytes) => bytes.len(),
            }
    }

    fn encode(&self) -> serde_json::Result<Vec<u8>> {
        match self {
            Value::Metadata(metadata) => serde_json::to_vec(metadata),
            Value::Listing(entries) => serde_json::to_vec(&Vec::from_iter(
                entries.iter().map(|entry| (entry.name.as_slice(), entry.kind, &entry.metadata)),
            )),
            Value::Contents(bytes) => Ok(bytes.to_vec()),
        }
    }

    /// What can't be read is simply not known.
    fn decode(aspect: Aspect, data: Vec<u8>) -> Option<Value> {
        let entry = |(name, kind, metadata): StoredEntry| Entry { name: name.into(), kind, metadata };
        Some(match aspect {
            Aspect::Metadata => Value::Metadata(serde_json::from_slice(&data).ok()?),
            Aspect::Listing | Aspect::Described => {
                Value::Listing(serde_json::from_slice::<Vec<_>>(&data).ok()?.into_iter().map(entry).collect())
            }
            Aspect::Contents => Value::Contents(Arc::new(data)),
        })
    }
}

pub struct Shelf {
    /// Starts every key, so that several sources can share a store. It is a hash, as the source may hold a secret.
    prefix: [u8; 16],
    memory: Mutex<Memory>,
    store: Option<Store>,
}

#[derive(Default)]
struct Memory {
    values: BTreeMap<Vec<u8>, (Timestamp, Arc<Value>)>,
    /// Each save with its size, oldest first. A value that has been replaced or forgotten counts until its turn.
    saves: VecDeque<(Vec<u8>, Timestamp, usize)>,
    size: usize,
}

impl Shelf {
    pub fn new(store: Option<Store>, name: &str) -> Shelf {
        Shelf { prefix: xxhash_rust::xxh3::xxh3_128(name.as_bytes()).to_be_bytes(), memory: Mutex::default(), store }
    }

    pub fn is_lasting(&self) -> bool {
        self.store.is_some()
    }

    fn key(&self, path: &[u8], end: &[u8]) -> Vec<u8> {
        [&self.prefix, path.strip_suffix(b"/").unwrap_or(path), end].concat()
    }

    pub fn get(&self, aspect: Aspect, path: &[u8]) -> Result<Option<(Timestamp, Arc<Value>)>> {
        let key = self.key(path, &[0, aspect as u8]);
        let known = self.memory.lock().values.get(&key).cloned();
        let (None, Some(store)) = (&known, &self.store) else { return Ok(known) };
        Ok(store.recall(&key)?.and_then(|(saved, data)| Some((saved, Arc::new(Value::decode(aspect, data)?)))))
    }

    pub fn put(&self, aspect: Aspect, path: &[u8], value: Value) -> Result<()> {
        let (key, now) = (self.key(path, &[0, aspect as u8]), Timestamp::now());
        if let Some(store) = &self.store {
            store.save(&key, &value.encode().map_err(std::io::Error::from)?)?;
        }
        let memory = &mut *self.memory.lock();
        memory.size += value.size();
        memory.saves.push_back((key.clone(), now, value.size()));
        memory.values.insert(key, (now, Arc::new(value)));
        while memory.size > CAPACITY
            && let Some((key, saved, size)) = memory.saves.pop_front()
        {
            memory.size -= size;
            if memory.values.get(&key).is_some_and(|(current, _)| *current == saved) {
                memory.values.remove(&key);
            }
        }
        Ok(())
    }

    /// Forgets `path`, all below it, and what its folder says of it.
    pub fn forget(&self, path: &[u8]) -> Result<()> {
        for (path, end) in [(path, 0), (path, b'/'), (path::parent(path), 0)] {
            let (from, to) = (self.key(path, &[end]), self.key(path, &[end + 1]));
            self.store.iter().try_for_each(|store| store.forget(&from, &to))?;
            self.memory.lock().values.extract_if(from..to, |_, _| true).for_each(drop);
        }
        Ok(())
    }
}
