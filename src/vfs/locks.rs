//! The locks of `flock`. As on Linux, one belongs to an open file, and ends when the last use of that is closed.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::Metadata;
use crate::error::Result;
use crate::stream::{Fd, ReadAt};

/// The locks that a session's jobs hold.
#[derive(Default)]
pub struct Locks(Mutex<Vec<Weak<Lock>>>);

struct Lock {
    /// The device and the inode.
    identity: (u64, u64),
    is_shared: bool,
    /// Held open, since other programs see the lock through it.
    _file: Option<Arc<dyn ReadAt>>,
}

impl Locks {
    /// Gives `holder` a lock on `file`, which `own` describes, unless another's is in the way.
    pub fn try_take(
        &self,
        own: &Metadata,
        file: Option<&Arc<dyn ReadAt>>,
        holder: &Fd,
        is_shared: bool,
    ) -> Result<bool> {
        let (identity, mut locks) = ((own.device, own.inode), self.0.lock());
        locks.retain(|lock| lock.strong_count() > 0);
        let allows = |lock: Arc<Lock>| lock.identity != identity || lock.is_shared && is_shared;
        if !locks.iter().filter_map(Weak::upgrade).all(allows) || !file.map_or(Ok(true), |it| it.try_lock(is_shared))? {
            return Ok(false);
        }
        let lock = Arc::new(Lock { identity, is_shared, _file: file.cloned() });
        locks.push(Arc::downgrade(&lock));
        holder.keep(Some(lock));
        Ok(true)
    }
}
