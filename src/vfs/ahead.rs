//! Listing the folders that a walk is about to reach, on other threads.

use std::collections::BTreeMap;
use std::sync::Arc;

use bstr::BString;
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::{Entry, Fs, Kind, path};
use crate::error::Result;
use crate::stream::parallel::Width;
use crate::stream::{POLL, check, contain_panic, spawn};

/// How many entries may be waiting for the walk. This bounds what is wasted on a folder that it then skips.
const MAX_WAITING: usize = 8192;
/// More threads than this gain nothing, since the walk itself is one.
const MAX_HELPERS: usize = 3;

/// How a walk lists a folder.
pub(super) type Lister = fn(&Fs, &[u8]) -> Result<Vec<Entry>>;

/// The helpers stop when this is dropped.
pub(super) struct Ahead(Arc<Shared>);

struct Shared {
    fs: Fs,
    list: Lister,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// Folders that nobody has begun, with the next to be walked last, and how many levels may be listed below each.
    wanted: Vec<(BString, usize)>,
    /// `None` while it is being listed.
    begun: BTreeMap<BString, Option<Result<Vec<Entry>>>>,
    waiting: usize,
    over: bool,
}

impl Ahead {
    pub fn start(fs: &Fs, list: Lister) -> Ahead {
        let shared = Arc::new(Shared { fs: fs.clone(), list, state: Mutex::default(), changed: Condvar::new() });
        for _ in 1..Width::Cores.count().min(1 + MAX_HELPERS) {
            let shared = shared.clone();
            // With no thread to be had, the walk lists for itself.
            let _ = spawn(move || shared.help());
        }
        Ahead(shared)
    }

    /// Says that the walk will come to the folders among `entries`, before those that it has spoken of so far.
    pub fn expect(&self, folder: &[u8], entries: &[Entry], levels: usize) {
        self.0.expect(&mut self.0.state.lock(), folder, entries, levels);
    }

    /// The listing of `folder`, below which `levels` more may be listed.
    pub fn take(&self, folder: &BString, levels: usize) -> Result<Vec<Entry>> {
        let (shared, mut state) = (&*self.0, self.0.state.lock());
        loop {
            match state.begun.get(folder) {
                None => {
                    state
                        .wanted
                        .iter()
                        .rposition(|(wanted, _)| wanted == folder)
                        .map(|index| state.wanted.remove(index));
                    shared.list_one(&mut state, folder.clone(), levels);
                }
                Some(None) => shared.work_or_wait(&mut state)?,
                Some(Some(_)) => {
                    let listed = state.begun.remove(folder).flatten().unwrap_or_else(|| Ok(Vec::new()));
                    state.waiting -= weight(&listed);
                    if state.waiting < MAX_WAITING / 2 && !state.wanted.is_empty() {
                        shared.changed.notify_all();
                    }
                    return listed;
                }
            }
        }
    }

    /// Drops the work on a folder that the walk will not enter.
    pub fn skip(&self, folder: &BString) {
        let state = &mut *self.0.state.lock();
        while state.wanted.pop_if(|(wanted, _)| path::within(wanted, folder).is_some()).is_some() {}
        let after = BString::from([folder.as_slice(), b"0"].concat());
        let dropped = state.begun.extract_if(folder.clone()..after, |begun, _| path::within(begun, folder).is_some());
        state.waiting -= dropped.filter_map(|(_, listed)| listed).map(|listed| weight(&listed)).sum::<usize>();
    }
}

impl Drop for Ahead {
    fn drop(&mut self) {
        self.0.state.lock().over = true;
        self.0.changed.notify_all();
    }
}

fn weight(listed: &Result<Vec<Entry>>) -> usize {
    1 + listed.as_ref().map_or(0, Vec::len)
}

impl Shared {
    fn help(&self) -> Result<()> {
        let mut state = self.state.lock();
        while !state.over {
            self.work_or_wait(&mut state)?;
        }
        Ok(())
    }

    fn work_or_wait(&self, state: &mut MutexGuard<State>) -> Result<()> {
        let has_room = state.waiting < MAX_WAITING;
        match state.wanted.pop_if(|_| has_room) {
            Some((folder, levels)) => self.list_one(state, folder, levels),
            None => drop(self.changed.wait_for(state, POLL)),
        }
        check()
    }

    fn list_one(&self, state: &mut MutexGuard<State>, folder: BString, levels: usize) {
        state.begun.insert(folder.clone(), None);
        let listed = MutexGuard::unlocked(state, || contain_panic(|| (self.list)(&self.fs, &folder)));
        // It may have been skipped meanwhile.
        if state.begun.contains_key(&folder) {
            listed.iter().for_each(|entries| self.expect(state, &folder, entries, levels));
            state.waiting += weight(&listed);
            state.begun.insert(folder, Some(listed));
        }
        self.changed.notify_all();
    }

    /// Other mounts are left for the walk to reach, since they may be slow or have a scan of their own.
    fn expect(&self, state: &mut State, folder: &[u8], entries: &[Entry], levels: usize) {
        if levels > 0 && !self.fs.tree().has_mounts_below(folder) {
            let folders = entries.iter().rev().filter(|entry| entry.kind == Kind::Folder);
            state.wanted.extend(folders.map(|entry| (path::join(folder, &entry.name), levels - 1)));
        }
    }
}
