//! The locks of `flock`. As on Linux, one belongs to an open file, and ends when the last use of that is closed.

use std::sync::{Arc, Weak};

use bstr::BString;
use parking_lot::Mutex;

use crate::error::Result;
use crate::stream::{Fd, ReadAt};

/// The locks that a session's jobs hold.
#[derive(Default)]
pub struct Locks(Mutex<Vec<Weak<Lock>>>);

struct Lock {
    path: BString,
    is_shared: bool,
    /// Held open, since other programs see the lock through it.
    _file: Option<Arc<dyn ReadAt>>,
}

impl Locks {
    /// Gives `holder` a lock on `file`, which is at the resolved `path`, unless another's is in the way.
    pub fn try_take(&self, path: &[u8], file: Option<&Arc<dyn ReadAt>>, holder: &Fd, is_shared: bool) -> Result<bool> {
        let mut locks = self.0.lock();
        locks.retain(|lock| lock.strong_count() > 0);
        let allows = |lock: Arc<Lock>| lock.path != path || lock.is_shared && is_shared;
        if !locks.iter().filter_map(Weak::upgrade).all(allows) || !file.map_or(Ok(true), |it| it.try_lock(is_shared))? {
            return Ok(false);
        }
        let lock = Arc::new(Lock { path: path.into(), is_shared, _file: file.cloned() });
        locks.push(Arc::downgrade(&lock));
        holder.keep(Some(lock));
        Ok(true)
    }
}
