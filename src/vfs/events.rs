//! Telling watchers of changes made through the tree.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, TrySendError, sync_channel};
use std::sync::{Arc, Weak};
use std::time::Duration;

use bstr::BString;
use jiff::Timestamp;
use parking_lot::Mutex;

use super::{Mount, Place, Tree, WriteMode, path};
use crate::error::Result;
use crate::stream::{FdKind, Sink, Span, Task};

/// How many events a watcher may leave unread before it misses some.
const BACKLOG: usize = 4096;
/// How often a provider is asked for its fingerprints. The pause grows while its source is down.
const POLL_PAUSE: Duration = Duration::from_millis(200);
const MAX_POLL_PAUSE: Duration = Duration::from_secs(60);

/// What happened to a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// A file or link was made.
    Create,
    /// A file's contents changed.
    Write,
    /// A file or folder was removed.
    Remove,
    /// It was moved here.
    Rename {
        /// Where it was.
        from: BString,
    },
    /// A folder was made.
    Mkdir,
    /// Its mode or times changed.
    Attributes,
    /// The watcher fell behind, and has missed changes under this path.
    Overflow,
}

impl Change {
    /// Its name in `events`.
    pub fn name(&self) -> &'static str {
        match self {
            Change::Create => "create",
            Change::Write => "write",
            Change::Remove => "remove",
            Change::Rename { .. } => "rename",
            Change::Mkdir => "mkdir",
            Change::Attributes => "attributes",
            Change::Overflow => "overflow",
        }
    }
}

/// One change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    /// What happened.
    pub change: Change,
    /// The absolute path that it happened to.
    pub path: BString,
    /// When.
    pub time: Timestamp,
}

impl Event {
    /// `{"type", "path", "time"}`, and `"from"` for a rename.
    pub fn to_json(&self) -> serde_json::Value {
        let mut json = serde_json::json!({"type": self.change.name(), "path": self.path.to_string(), "time": self.time.to_string()});
        if let Change::Rename { from } = &self.change {
            json["from"] = from.to_string().into();
        }
        json
    }
}

/// A subscription to the changes at and below a path, by every session that shares its mounts.
pub struct Watch {
    subscriber: Arc<Subscriber>,
    events: Receiver<Event>,
}

struct Subscriber {
    folder: BString,
    sender: SyncSender<Event>,
    overflowed: AtomicBool,
}

impl Subscriber {
    fn tell(&self, change: &Change, path: &[u8]) {
        let concerns = |path: &[u8]| path::within(path, &self.folder).is_some();
        if concerns(path) || matches!(change, Change::Rename { from } if concerns(from)) {
            let event = Event { change: change.clone(), path: path.into(), time: Timestamp::now() };
            if let Err(TrySendError::Full(_)) = self.sender.try_send(event) {
                self.overflowed.store(true, Ordering::Relaxed);
            }
        }
    }
}

/// For each file of a source, a number that changes when its contents do.
pub type Fingerprints = std::collections::BTreeMap<BString, u64>;

/// What has happened between two looks at a source.
pub fn differences<'a>(old: &'a Fingerprints, new: &'a Fingerprints) -> impl Iterator<Item = (Change, &'a BString)> {
    let changed = new.iter().filter(|(path, print)| old.get(*path) != Some(print));
    let changed = changed.map(|(path, _)| (if old.contains_key(path) { Change::Write } else { Change::Create }, path));
    changed.chain(old.keys().filter(|path| !new.contains_key(*path)).map(|path| (Change::Remove, path)))
}

/// Tells one watcher of what changes at a mount's source, for as long as both are there.
fn poll(mount: &Weak<Mount>, watcher: &Weak<Subscriber>) {
    let (mut known, mut pause) = (None::<Arc<Fingerprints>>, POLL_PAUSE);
    while let Some(mount) = mount.upgrade().filter(|_| watcher.strong_count() > 0) {
        let current = mount.provider().and_then(|provider| provider.fingerprints()).ok();
        if let (Some(old), Some(new), Some(watcher)) = (&known, &current, watcher.upgrade())
            && !Arc::ptr_eq(old, new)
        {
            for (change, inner) in differences(old, new).filter(|(_, inner)| mount.visible(inner).is_ok()) {
                watcher.tell(&change, &path::nest(mount.path(), inner));
            }
        }
        pause = if current.is_some() { POLL_PAUSE } else { MAX_POLL_PAUSE.min(pause * 2) };
        known = current.or(known);
        drop(mount);
        std::thread::sleep(pause);
    }
}

impl Watch {
    /// The next change, if one comes within `time`.
    pub fn next(&self, time: Duration) -> Option<Event> {
        self.events.try_recv().ok().or_else(|| {
            if self.subscriber.overflowed.swap(false, Ordering::Relaxed) {
                return Some(Event {
                    change: Change::Overflow,
                    path: self.subscriber.folder.clone(),
                    time: Timestamp::now(),
                });
            }
            self.events.recv_timeout(time).ok()
        })
    }
}

impl Tree {
    /// Starts watching the clean path `folder`.
    pub fn watch(&self, folder: &[u8]) -> Watch {
        let (sender, events) = sync_channel(BACKLOG);
        let subscriber = Arc::new(Subscriber { folder: folder.into(), sender, overflowed: AtomicBool::new(false) });
        for mount in self.mounts() {
            if path::within(folder, mount.path()).or(path::within(mount.path(), folder)).is_some() {
                let mut watchers = mount.watchers.0.lock();
                watchers.retain(|watcher| watcher.strong_count() > 0);
                watchers.push(Arc::downgrade(&subscriber));
                if mount.is_polled {
                    let (mount, watcher) = (Arc::downgrade(&mount), Arc::downgrade(&subscriber));
                    if std::thread::Builder::new().spawn(move || poll(&mount, &watcher)).is_err() {
                        subscriber.overflowed.store(true, Ordering::Relaxed);
                    }
                }
            }
        }
        Watch { subscriber, events }
    }
}

/// Those who watch one mount.
#[derive(Default)]
pub(super) struct Watchers(Mutex<Vec<Weak<Subscriber>>>);

impl Watchers {
    pub fn any(&self) -> bool {
        self.0.lock().iter().any(|watcher| watcher.strong_count() > 0)
    }
}

impl Mount {
    /// Records a change made at the absolute `path` by the current turn.
    pub(crate) fn record(&self, change: Change, path: &[u8]) {
        Task::with(|task| {
            task.turn.note_write(path);
            if let Change::Rename { from } = &change {
                task.turn.note_write(from);
            }
        });
        self.announce(change, path);
    }

    /// Tells watchers of a change at the absolute `path`, such as one that came from the source itself.
    pub fn announce(&self, change: Change, path: &[u8]) {
        for watcher in self.watchers.0.lock().iter().filter_map(Weak::upgrade) {
            watcher.tell(&change, path);
        }
    }
}

impl Place {
    /// Records a change made here by the current turn.
    pub(crate) fn announce(&self, change: Change) {
        self.mount.record(change, &self.path);
    }
}

/// A file being written, which announces what each command has added to it.
pub(super) struct Announcer {
    sink: Box<dyn Sink>,
    place: Place,
    is_new: bool,
    changed: bool,
    replacing: bool,
}

impl Announcer {
    pub fn wrap(sink: Box<dyn Sink>, place: &Place, is_new: bool, how: WriteMode) -> Box<dyn Sink> {
        if super::fs::fd_kind(place) == FdKind::Device {
            return sink;
        }
        let replacing = how == WriteMode::Replace;
        Box::new(Announcer { sink, place: place.clone(), is_new, changed: true, replacing })
    }

    fn announce(&mut self) {
        if std::mem::take(&mut self.is_new) {
            self.place.announce(Change::Create);
        }
        if std::mem::take(&mut self.changed) {
            self.place.announce(Change::Write);
        }
    }
}

impl Sink for Announcer {
    fn write(&mut self, data: &[u8]) -> Result<()> {
        self.changed = true;
        self.sink.write(data)
    }

    fn give(&mut self, buffer: &mut Vec<u8>) -> Result<()> {
        self.changed = true;
        self.sink.give(buffer)
    }

    fn lend(&mut self, span: &Span) -> Result<bool> {
        self.changed = true;
        self.sink.lend(span)
    }

    fn seek(&mut self, offset: u64) -> Result<()> {
        self.sink.seek(offset)
    }

    fn flush(&mut self) -> Result<()> {
        self.sink.flush()?;
        if !self.replacing {
            self.announce();
        }
        Ok(())
    }

    fn close(&mut self) -> Result<()> {
        self.sink.close()?;
        self.announce();
        Ok(())
    }
}
