//! Named pipes. They belong to the session and to no mount, so they work in any folder and never reach the host.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use bstr::BString;
use parking_lot::Mutex;

use super::{Entry, Follow, Fs, Kind, path};
use crate::error::{Code, Result};
use crate::stream::{Limit, NamedPipe};

/// The named pipes of one tree, by absolute path.
#[derive(Default)]
pub(super) struct Fifos {
    pipes: Mutex<BTreeMap<BString, NamedPipe>>,
    /// Spares every other file the lock.
    any: AtomicBool,
}

impl Fifos {
    fn with<T>(&self, work: impl FnOnce(&mut BTreeMap<BString, NamedPipe>) -> Option<T>) -> Option<T> {
        if self.any.load(Ordering::Relaxed) { work(&mut self.pipes.lock()) } else { None }
    }

    pub fn get(&self, path: &BString) -> Option<NamedPipe> {
        self.with(|pipes| pipes.get(path).cloned())
    }

    /// Removes the pipes at and below `path`. Returns whether it was one itself.
    pub fn remove(&self, path: &BString) -> bool {
        let removed = self.with(|pipes| {
            let own = pipes.remove(path);
            pipes.retain(|below, _| path::within(below, path).is_none());
            own
        });
        removed.is_some()
    }

    pub fn add_to_listing(&self, folder: &[u8], entries: &mut Vec<Entry>) {
        self.with(|pipes| {
            entries.extend(
                pipes
                    .keys()
                    .filter(|pipe| path::parent(pipe) == folder)
                    .map(|pipe| Entry::new(path::file_name(pipe), Kind::Pipe)),
            );
            Some(())
        });
    }
}

impl Fs {
    /// Makes a named pipe, where a file could be made.
    pub fn mkfifo(&self, path: &[u8]) -> Result<()> {
        let place = self.locate(path, Follow::AllButLast)?;
        let made = place.mount.writable(place.inner(), false).and_then(|_| {
            if self.lstat(path).is_ok() {
                return Err(Code::Exists.into());
            }
            let mut pipes = self.tree().fifos.pipes.lock();
            Limit::Jobs.check(pipes.len() + 1)?;
            pipes.insert(place.path.clone(), NamedPipe::default());
            self.tree().fifos.any.store(true, Ordering::Relaxed);
            Ok(())
        });
        made.map_err(|error| self.describe(error, path, &place))
    }
}
