//! Files that are open for writing.
//!
//! An object can only be written whole, so what is written gathers in a spool. It is sent when the file is closed,
//! when this process next looks at it, and now and then while it stays open.

use std::io::{Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tempfile::SpooledTempFile;

use super::client::Client;
use super::keys::Key;
use super::objects::{Expect, MIN_PART};
use crate::error::{Code, Result};
use crate::stream::{Sink, lock, sleep};
use crate::vfs::WriteMode;

/// A larger spool moves to a temporary file.
const IN_MEMORY: usize = 4 << 20;
/// An open file is sent no more often than this for other processes' sake, nor for more than a tenth of the time.
const QUIET: Duration = Duration::from_secs(2);
const MAX_RACES: u32 = 200;

/// The open files of a mount, but for replacements, which nobody sees before they are closed.
#[derive(Default)]
pub struct Writers(Mutex<Vec<Weak<Writer>>>);

impl Writers {
    /// Opens `key` with the contents `start`.
    pub fn open(&self, client: &Arc<Client>, key: Key, how: WriteMode, start: &mut dyn Read) -> Result<Box<dyn Sink>> {
        let mut data = SpooledTempFile::new(IN_MEMORY);
        std::io::copy(start, &mut data)?;
        let spool = Spool { data, position: 0, unsent: how != WriteMode::Exclusive, due: Instant::now() + QUIET };
        let writer =
            Arc::new(Writer { client: client.clone(), key: Mutex::new(Some(key)), how, spool: Mutex::new(spool) });
        if how != WriteMode::Replace {
            let mut writers = self.0.lock();
            writers.retain(|writer| writer.strong_count() > 0);
            writers.push(Arc::downgrade(&writer));
        }
        Ok(Box::new(Open(writer)))
    }

    fn within(&self, key: &Key) -> Vec<Arc<Writer>> {
        let is_within = |writer: &Arc<Writer>| writer.key.lock().as_ref().is_some_and(|own| key.holds(own));
        self.0.lock().iter().filter_map(Weak::upgrade).filter(is_within).collect()
    }

    /// Sends what has been written at or below `key`.
    pub fn settle(&self, key: &Key) -> Result<()> {
        self.within(key).iter().try_for_each(|writer| writer.send())
    }

    /// Makes the open files at or below `from` follow a move, or with no `to`, write to nowhere.
    pub fn redirect(&self, from: &Key, to: Option<&Key>) {
        for writer in self.within(from) {
            let mut key = writer.key.lock();
            *key = key
                .as_ref()
                .zip(to)
                .map(|(own, to)| to.sibling(format!("{}{}", to.name, &own.name[from.name.len()..])));
        }
    }
}

struct Writer {
    client: Arc<Client>,
    key: Mutex<Option<Key>>,
    how: WriteMode,
    spool: Mutex<Spool>,
}

struct Spool {
    /// The whole file, or for an append, what has yet to be added.
    data: SpooledTempFile,
    position: u64,
    unsent: bool,
    due: Instant,
}

impl Writer {
    fn send(&self) -> Result<()> {
        let (spool, began) = (&mut *lock(&self.spool)?, Instant::now());
        let Some(key) = self.key.lock().clone().filter(|_| spool.unsent) else { return Ok(()) };
        let size = spool.data.seek(SeekFrom::End(0))?;
        if self.how == WriteMode::Append {
            until_unopposed(|| self.append(&key, &mut spool.data, size))?;
            (spool.data, spool.position) = (SpooledTempFile::new(IN_MEMORY), 0);
        } else {
            spool.data.rewind()?;
            self.client.upload(&key, None, &mut spool.data, size, Expect::Anything)?;
        }
        (spool.unsent, spool.due) = (false, Instant::now() + QUIET.max(began.elapsed() * 10));
        Ok(())
    }

    /// Writes the object again with more at its end, unless somebody else writes it meanwhile.
    fn append(&self, key: &Key, more: &mut SpooledTempFile, size: u64) -> Result<()> {
        more.rewind()?;
        match self.client.head(key)? {
            None => self.client.upload(key, None, more, size, Expect::Nothing),
            Some(_) if size == 0 => Ok(()),
            Some(old) if old.size >= MIN_PART => {
                self.client.upload(key, Some((key, &old)), more, size, Expect::Still(&old))
            }
            Some(old) => {
                let start = self.client.get(key, &old, 0..old.size)?;
                self.client.upload(key, None, &mut start.as_slice().chain(more), old.size + size, Expect::Still(&old))
            }
        }
    }
}

/// Repeats `attempt` while it loses races with other writers.
pub fn until_unopposed(mut attempt: impl FnMut() -> Result<()>) -> Result<()> {
    for lost in 1..MAX_RACES {
        match attempt() {
            Err(error) if error.code() == Code::Conflict => {
                sleep(Duration::from_millis(fastrand::u64(..5 << lost.min(6))))?
            }
            done => return done,
        }
    }
    attempt()
}

struct Open(Arc<Writer>);

impl Sink for Open {
    fn write(&mut self, data: &[u8]) -> Result<()> {
        let spool = &mut *lock(&self.0.spool)?;
        spool.data.seek(SeekFrom::Start(spool.position))?;
        spool.data.write_all(data)?;
        (spool.position, spool.unsent) = (spool.position + data.len() as u64, true);
        Ok(())
    }

    fn seek(&mut self, offset: u64) -> Result<()> {
        if self.0.how != WriteMode::Append {
            lock(&self.0.spool)?.position = offset;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let is_due = lock(&self.0.spool)?.due < Instant::now();
        if is_due && self.0.how != WriteMode::Replace { self.0.send() } else { Ok(()) }
    }

    fn close(&mut self) -> Result<()> {
        self.0.send()
    }
}
