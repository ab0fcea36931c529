//! Reading straight from the source in a folder that holds no change.
//!
//! Asking the upper layer about a file costs several times what reading a small one does. So each thread remembers its
//! answer for the latest folder: within one turn, for a moment, and until this process marks another folder.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use bstr::BString;

use super::Overlay;
use super::mark::marks_folder;
use crate::error::{Code, Result};
use crate::stream::Task;
use crate::stream::parallel::Width;
use crate::vfs::{Provider, path};

/// How long a turn may miss the first change that another process makes in a folder.
const MOMENT: Duration = Duration::from_millis(1);

static GENERATION: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static LATEST: RefCell<Option<Answer>> = const { RefCell::new(None) };
}

struct Answer {
    /// The overlay's address, the turn and the generation.
    setting: (usize, u64, u64),
    folder: BString,
    asked: Instant,
    is_untouched: bool,
}

/// Is called after anything that may have given a folder its first mark, and for each new overlay.
pub fn forget() {
    GENERATION.fetch_add(1, Ordering::SeqCst);
}

impl Overlay {
    /// What `look` finds in a local source, if nothing in the folder of `path` is marked. Only a folder can be in the
    /// upper layer without a mark.
    pub(super) fn in_untouched<T>(&self, path: &[u8], look: impl FnOnce(&dyn Provider) -> Result<T>) -> Option<T> {
        let is_direct = self.lower.width() == Width::Cores && self.is_untouched(path::parent(path));
        is_direct.then(|| look(&*self.lower).ok())?
    }

    pub(super) fn is_untouched(&self, folder: &[u8]) -> bool {
        let turn = Task::with(|task| task.turn.id());
        let setting = (std::ptr::from_ref(self).addr(), turn, GENERATION.load(Ordering::SeqCst));
        let holds =
            |known: &Answer| known.setting == setting && known.folder == folder && known.asked.elapsed() < MOMENT;
        let answer = LATEST.take().filter(holds).unwrap_or_else(|| Answer {
            setting,
            folder: folder.into(),
            asked: Instant::now(),
            is_untouched: self.upper.stat(&marks_folder(folder)).is_err_and(|error| error.code() == Code::NotFound),
        });
        let is_untouched = answer.is_untouched;
        LATEST.set(Some(answer));
        is_untouched
    }
}
