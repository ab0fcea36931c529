//! Folder listings for someone who is typing. They are fetched on other threads, so a slow mount never holds up a key.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bstr::BString;
use parking_lot::{Condvar, Mutex};

use crate::stream::parallel::Width;
use crate::stream::{Task, spawn};
use crate::vfs::{Entry, Fs, Kind, path};

/// How long a listing is trusted. Running a command forgets them all.
const FRESH: Duration = Duration::from_secs(10);
const GIVE_UP: Duration = Duration::from_secs(30);
/// In a larger folder, sizes are shown only if the listing has them.
const MAX_DESCRIBED: usize = 1000;

#[derive(Clone, Default)]
pub struct Listings(Arc<(Mutex<HashMap<BString, Slot>>, Condvar)>);

#[derive(Default)]
struct Slot {
    entries: Option<Arc<Vec<Entry>>>,
    finished: Option<Instant>,
}

impl Listings {
    /// The entries of `folder` in byte order, if they come within `patience`. One that can't be listed has none.
    pub fn get(&self, fs: &Fs, folder: &[u8], patience: Duration) -> Option<Arc<Vec<Entry>>> {
        let (folder, deadline) =
            (path::join(if folder.starts_with(b"/") { b"" } else { fs.cwd() }, folder), Instant::now() + patience);
        let mut slots = self.0.0.lock();
        slots.retain(|_, slot| slot.finished.is_none_or(|time| time.elapsed() < FRESH));
        if !slots.contains_key(&folder) {
            let (listings, fs, key) = (self.clone(), fs.clone(), folder.clone());
            let task = Task::current();
            task.clone()
                .with_cancel(task.cancel.with_timeout(GIVE_UP))
                .run(|| spawn(move || listings.fetch(&fs, key)))
                .ok()?;
            slots.insert(folder.clone(), Slot::default());
        }
        while slots.get(&folder)?.finished.is_none() && !self.0.1.wait_until(&mut slots, deadline).timed_out() {}
        slots.get(&folder)?.entries.clone()
    }

    fn fetch(&self, fs: &Fs, folder: BString) -> crate::Result<()> {
        let mut entries = fs.list(&folder).unwrap_or_default();
        if entries.len() <= MAX_DESCRIBED && fs.width(&folder) == Width::Cores {
            self.publish(&folder, entries.clone(), None);
            for entry in entries
                .iter_mut()
                .filter(|entry| entry.kind == Kind::Link || entry.kind == Kind::File && entry.metadata.is_none())
            {
                if let Ok(metadata) = fs.stat(&path::join(&folder, &entry.name)) {
                    *entry = Entry::with(std::mem::take(&mut entry.name), metadata);
                }
            }
        }
        self.publish(&folder, entries, Some(Instant::now()));
        Ok(())
    }

    fn publish(&self, folder: &BString, entries: Vec<Entry>, finished: Option<Instant>) {
        self.0.0.lock().insert(folder.clone(), Slot { entries: Some(Arc::new(entries)), finished });
        self.0.1.notify_all();
    }
}
