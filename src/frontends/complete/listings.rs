//! Folder listings and tools' schemas for someone who is typing. They are fetched on other threads, so a slow mount
//! never holds up a key.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bstr::BString;
use parking_lot::{Condvar, Mutex};

use crate::stream::parallel::Width;
use crate::stream::{Task, spawn};
use crate::vfs::{Action, Entry, Fs, Kind, path};

/// How long a listing is trusted. Running a command forgets them all.
const FRESH: Duration = Duration::from_secs(10);
const GIVE_UP: Duration = Duration::from_secs(30);
/// In a larger folder, sizes are shown only if the listing has them.
const MAX_DESCRIBED: usize = 1000;

#[derive(Clone, Default)]
pub struct Listings {
    folders: Slots<Vec<Entry>>,
    actions: Slots<Option<Action>>,
}

/// What has been fetched or is on its way, by path.
#[derive(Clone, Default)]
struct Slots<T>(Arc<(Table<T>, Condvar)>);

type Table<T> = Mutex<HashMap<BString, Slot<T>>>;

struct Slot<T> {
    value: Option<Arc<T>>,
    finished: Option<Instant>,
}

/// Fetches what is at a path. It may first show part of that through the function that it is given.
type Fetch<T> = fn(&Fs, &[u8], &dyn Fn(T)) -> T;

impl Listings {
    /// The entries of `folder` in byte order, if they come within `patience`. One that can't be listed has none.
    pub fn get(&self, fs: &Fs, folder: &[u8], patience: Duration) -> Option<Arc<Vec<Entry>>> {
        self.folders.get(fs, folder, patience, list)
    }

    /// The tool or action at `path`, if that is known within `patience`.
    pub fn action(&self, fs: &Fs, path: &[u8], patience: Duration) -> Option<Arc<Option<Action>>> {
        self.actions.get(fs, path, patience, |fs, path, _| {
            fs.action(path).or_else(|_| fs.action(&path::join(path, b"run"))).ok()
        })
    }
}

impl<T: Clone + Send + Sync + 'static> Slots<T> {
    fn get(&self, fs: &Fs, path: &[u8], patience: Duration, fetch: Fetch<T>) -> Option<Arc<T>> {
        let (path, deadline) =
            (path::join(if path.starts_with(b"/") { b"" } else { fs.cwd() }, path), Instant::now() + patience);
        let mut slots = self.0.0.lock();
        slots.retain(|_, slot| slot.finished.is_none_or(|time| time.elapsed() < FRESH));
        if !slots.contains_key(&path) {
            let (shared, fs, key) = (self.clone(), fs.clone(), path.clone());
            let work = move || {
                let value = fetch(&fs, &key, &|part| shared.publish(&key, part, None));
                shared.publish(&key, value, Some(Instant::now()));
                Ok(())
            };
            let task = Task::current();
            task.clone().with_cancel(task.cancel.with_timeout(GIVE_UP)).run(|| spawn(work)).ok()?;
            slots.insert(path.clone(), Slot { value: None, finished: None });
        }
        while slots.get(&path)?.finished.is_none() && !self.0.1.wait_until(&mut slots, deadline).timed_out() {}
        slots.get(&path)?.value.clone()
    }

    fn publish(&self, path: &BString, value: T, finished: Option<Instant>) {
        self.0.0.lock().insert(path.clone(), Slot { value: Some(Arc::new(value)), finished });
        self.0.1.notify_all();
    }
}

fn list(fs: &Fs, folder: &[u8], show: &dyn Fn(Vec<Entry>)) -> Vec<Entry> {
    let mut entries = fs.list(folder).unwrap_or_default();
    if entries.len() <= MAX_DESCRIBED && fs.width(folder) == Width::Cores {
        show(entries.clone());
        for entry in entries
            .iter_mut()
            .filter(|entry| entry.kind == Kind::Link || entry.kind == Kind::File && entry.metadata.is_none())
        {
            if let Ok(metadata) = fs.stat(&path::join(folder, &entry.name)) {
                *entry = Entry::with(std::mem::take(&mut entry.name), metadata);
            }
        }
    }
    entries
}
