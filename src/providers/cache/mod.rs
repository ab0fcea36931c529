//! `cache = "5m"`: listings and contents are remembered for a time, and forgotten when they are written through here.
//! Kept in a store, they also last between runs, and stand in when the source is down.

mod shelf;
mod write;

use std::sync::Arc;
use std::time::Duration;

use bstr::BString;
use jiff::Timestamp;
use parking_lot::Mutex;

use self::shelf::{Aspect, Shelf, Value};
use super::store::Store;
use super::{Connect, Lazy};
use crate::error::{Code, Error, Result};
use crate::stream::parallel::Width;
use crate::stream::{Content, Source, Task};
use crate::vfs::{
    Access, Action, Actions, Arguments, Attributes, Entry, Fingerprints, Index, Links, Metadata, Outcome, Provider,
    Readable, Scan, Searchable, Space, Statements, Writable, differences, path,
};

/// A larger file is read from the source each time.
const MAX_FILE: usize = 8 << 20;

/// A source behind a cache.
pub struct Cache {
    source: Lazy,
    lifetime: Duration,
    shelf: Arc<Shelf>,
    fingerprints: Mutex<Option<Arc<Fingerprints>>>,
}

impl Cache {
    /// Remembers what `connect`'s provider says for `lifetime`. `name` tells it from other sources in the same `store`.
    pub fn new(connect: Connect, lifetime: Duration, store: Option<Store>, name: &str) -> Cache {
        Cache {
            source: Lazy::new(connect),
            lifetime,
            shelf: Arc::new(Shelf::new(store, name)),
            fingerprints: Mutex::default(),
        }
    }

    /// What is remembered, if that is fresh or the source is down; otherwise what `fetch` gives.
    fn through<T>(
        &self,
        aspect: Aspect,
        path: &[u8],
        recall: impl Fn(&Value) -> Option<T>,
        fetch: impl FnOnce(&dyn Provider) -> Result<T>,
    ) -> Result<T> {
        let known = self.shelf.get(aspect, path)?.and_then(|(saved, value)| Some((saved, recall(&value)?)));
        let age = |saved: Timestamp| Timestamp::now().duration_since(saved).unsigned_abs();
        match known {
            Some((saved, value)) if age(saved) < self.lifetime => Ok(value),
            known => self.source.get().and_then(fetch).or_else(|error| match known {
                Some((_, value)) if error.code() == Code::Unavailable && self.shelf.is_lasting() => {
                    Task::with(|task| {
                        task.turn.give_notice(format!(
                            "showing a cached copy, since the source is down: {}",
                            error.message()
                        ))
                    });
                    Ok(value)
                }
                Some(_) if error.code() == Code::NotFound => self.shelf.forget(path).and(Err(error)),
                _ => Err(error),
            }),
        }
    }

    fn remember_listing(&self, folder: &[u8], entries: &[Entry]) -> Result<()> {
        self.shelf.put(Aspect::Listing, folder, Value::Listing(entries.to_vec()))
    }
}

impl Provider for Cache {
    fn stat(&self, path: &[u8]) -> Result<Metadata> {
        let fetch = |source: &dyn Provider| {
            let metadata = source.stat(path)?;
            self.shelf.put(Aspect::Metadata, path, Value::Metadata(metadata.clone())).map(|()| metadata)
        };
        let found = self.through(
            Aspect::Metadata,
            path,
            |value| if let Value::Metadata(known) = value { Some(known.clone()) } else { None },
            fetch,
        );
        // With the source down, a folder's listing may still know.
        found.or_else(|error: Error| {
            let listed = (error.code() == Code::Unavailable && path != b"/")
                .then(|| self.list(path::parent(path)).ok())
                .flatten();
            let entry = listed.into_iter().flatten().find(|entry| entry.name == path::file_name(path)).ok_or(error)?;
            Ok(entry.metadata.map_or(Metadata::new(entry.kind, None), |metadata| *metadata))
        })
    }

    fn list(&self, path: &[u8]) -> Result<Vec<Entry>> {
        self.through(Aspect::Listing, path, Value::entries, |source| {
            source.list(path).and_then(|entries| self.remember_listing(path, &entries).map(|()| entries))
        })
    }

    fn list_described(&self, path: &[u8]) -> Result<Vec<Entry>> {
        // Some sources describe all that they list.
        let is_described = |entries: &Vec<Entry>| entries.iter().all(|entry| entry.metadata.is_some());
        let listed = self.through(
            Aspect::Listing,
            path,
            |value| value.entries().filter(is_described),
            |_| {
                self.through(Aspect::Described, path, Value::entries, |source| {
                    let entries = source.list_described(path)?;
                    if !is_described(&entries) {
                        self.shelf.put(Aspect::Described, path, Value::Listing(entries.clone()))?;
                    }
                    self.remember_listing(path, &entries).map(|()| entries)
                })
            },
        );
        listed.or_else(|error| if error.code() == Code::Unavailable { self.list(path) } else { Err(error) })
    }

    /// A walk of what has been listed lately goes by the listings.
    fn scan(&self, path: &[u8]) -> Result<Option<Scan>> {
        self.through(
            Aspect::Listing,
            path,
            |_| Some(None),
            |source| {
                let scan = source.scan(path)?;
                scan.iter()
                    .flatten()
                    .try_for_each(|(folder, entries)| self.remember_listing(folder, entries))
                    .map(|()| scan)
            },
        )
    }

    fn read_link(&self, path: &[u8]) -> Result<BString> {
        self.source.get()?.read_link(path)
    }

    fn width(&self) -> Width {
        self.source.connected().map_or(Width::Threads(16), Provider::width)
    }

    fn explain(&self, mount: &str, path: &[u8]) -> Result<String> {
        let source = self.source.get()?.explain(mount, path)?;
        Ok(format!("{}\n\nWhat is read here is cached for {} s.", source.trim_end(), self.lifetime.as_secs_f64()))
    }

    /// What a watcher is about to be told of must not then be read from the cache.
    fn fingerprints(&self) -> Result<Arc<Fingerprints>> {
        let new = self.source.get()?.fingerprints()?;
        if let Some(old) = self.fingerprints.lock().replace(new.clone()).filter(|old| !Arc::ptr_eq(old, &new)) {
            differences(&old, &new).try_for_each(|(_, path)| self.shelf.forget(path))?;
        }
        Ok(new)
    }

    fn permits(&self, path: &[u8], access: Access) -> bool {
        self.source.connected().is_none_or(|source| source.permits(path, access))
    }

    fn space(&self) -> Result<Option<Space>> {
        self.source.get()?.space()
    }

    fn made_from(&self, path: &[u8]) -> Option<BString> {
        self.source.get().ok()?.made_from(path)
    }

    fn refresh(&self, path: &[u8]) -> Result<()> {
        self.source.get()?.refresh(path).and_then(|()| self.shelf.forget(path))
    }

    /// One question to the source costs less than a fetch of each file, unless they are wanted for when it is down.
    fn index(&self) -> Option<&dyn Index> {
        if self.shelf.is_lasting() { None } else { self.source.get().ok()?.index() }
    }

    fn would_hold(&self, path: &[u8], old: Option<&[u8]>, contents: &[u8]) -> Result<Vec<u8>> {
        self.source.get()?.would_hold(path, old, contents)
    }

    fn check_removal(&self, path: &[u8]) -> Result<()> {
        self.source.get().map_or(Ok(()), |source| source.check_removal(path))
    }

    fn is_typed(&self) -> bool {
        self.source.get().is_ok_and(|source| source.is_typed())
    }

    fn readable(&self) -> Option<&dyn Readable> {
        Some(self)
    }

    fn searchable(&self) -> Option<&dyn Searchable> {
        self.source.get().ok()?.searchable()
    }

    fn actions(&self) -> Option<&dyn Actions> {
        self.source.get().ok()?.actions().and(Some(self))
    }

    fn writable(&self) -> Option<&dyn Writable> {
        self.source.get().map_or(true, |source| source.writable().is_some()).then_some(self)
    }

    fn links(&self) -> Option<&dyn Links> {
        self.source.get().map_or(true, |source| source.links().is_some()).then_some(self)
    }

    fn attributes(&self) -> Option<&dyn Attributes> {
        self.source.get().map_or(true, |source| source.attributes().is_some()).then_some(self)
    }
}

impl Readable for Cache {
    fn open(&self, path: &[u8]) -> Result<Content> {
        let recall = |value: &Value| {
            if let Value::Contents(bytes) = value { Some(Content::Ranges(bytes.clone())) } else { None }
        };
        self.through(Aspect::Contents, path, recall, |source| {
            match source.readable().ok_or(Code::Unsupported)?.open(path)? {
                Content::Ranges(file) if file.size()? <= MAX_FILE as u64 => {
                    let mut bytes = Vec::new();
                    file.read_range(&mut bytes, 0..file.size()?)?;
                    let bytes = Arc::new(bytes);
                    self.shelf
                        .put(Aspect::Contents, path, Value::Contents(bytes.clone()))
                        .map(|()| Content::Ranges(bytes))
                }
                Content::Stream(source) => Ok(Content::Stream(Box::new(Recorder {
                    source,
                    seen: Some(Vec::new()),
                    shelf: self.shelf.clone(),
                    path: path.into(),
                }))),
                large => Ok(large),
            }
        })
    }
}

impl Actions for Cache {
    fn of(&self, path: &[u8]) -> Result<Vec<Action>> {
        self.source.get()?.actions().ok_or(Code::Unsupported)?.of(path)
    }

    fn tool(&self, path: &[u8]) -> Result<Option<Action>> {
        self.source.get()?.actions().ok_or(Code::Unsupported)?.tool(path)
    }

    /// There is no telling what it changed, even if it failed. A `refresh` changes nothing, but asks for what is new.
    fn run(&self, path: &[u8], action: &Action, arguments: &Arguments) -> Result<Outcome> {
        let outcome = self.source.get()?.actions().ok_or(Code::Unsupported)?.run(path, action, arguments);
        if action.read_only && (action.name != "refresh" || outcome.is_err()) {
            outcome
        } else {
            self.shelf.forget(b"/").and(outcome)
        }
    }

    fn sql(&self, statements: &Statements, out: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let done = self.source.get()?.actions().ok_or(Code::Unsupported)?.sql(statements, out);
        if statements.may_write { self.shelf.forget(b"/").and(done) } else { done }
    }
}

/// A stream that is remembered if it is read to its end and proves small.
struct Recorder {
    source: Box<dyn Source>,
    seen: Option<Vec<u8>>,
    shelf: Arc<Shelf>,
    path: BString,
}

impl Source for Recorder {
    fn fill(&mut self, buffer: &mut Vec<u8>) -> Result<usize> {
        let (seen, count) = (self.seen.take(), self.source.fill(buffer)?);
        if let Some(mut seen) = seen.filter(|seen| seen.len() + count <= MAX_FILE) {
            seen.extend_from_slice(&buffer[buffer.len() - count..]);
            if count == 0 {
                self.shelf.put(Aspect::Contents, &self.path, Value::Contents(Arc::new(seen)))?;
            } else {
                self.seen = Some(seen);
            }
        }
        Ok(count)
    }
}
