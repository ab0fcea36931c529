//! A line on a terminal that shows how far long work has come.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Fd;
use crate::error::Result;

const ERASE: &str = "\r\x1b[K";
/// Work that is over sooner shows nothing.
const FIRST_PAUSE: Duration = Duration::from_millis(700);
const PAUSE: Duration = Duration::from_millis(100);
const BAR: usize = 24;

/// It shows nothing unless its descriptor is a terminal, and is erased when it is dropped.
pub struct Progress {
    terminal: Option<Fd>,
    /// When to draw next, and whether anything has been drawn.
    state: Mutex<(Instant, bool)>,
}

impl Progress {
    /// One that draws on `stderr`.
    pub fn new(stderr: Option<&Fd>) -> Progress {
        Progress {
            terminal: stderr.filter(|fd| fd.is_terminal()).cloned(),
            state: Mutex::new((Instant::now() + FIRST_PAUSE, false)),
        }
    }

    /// Shows what `text` gives, if it is time to.
    pub fn show(&self, text: impl FnOnce() -> String) -> Result<()> {
        let Some(terminal) = &self.terminal else { return Ok(()) };
        let mut state = self.state.lock();
        if Instant::now() < state.0 {
            return Ok(());
        }
        *state = (Instant::now() + PAUSE, true);
        terminal.write(format!("{ERASE}{}", text()).as_bytes())
    }

    /// Shows a bar.
    pub fn bar(&self, doing: &str, done: usize, total: usize) -> Result<()> {
        self.show(|| format!("{doing} [{:-<BAR$}] {done}/{total}", "#".repeat(done.min(total) * BAR / total.max(1))))
    }

    /// Erases it until it is next shown.
    pub fn erase(&self) {
        if let Some(terminal) = self.terminal.as_ref().filter(|_| std::mem::take(&mut self.state.lock().1)) {
            // A terminal that has gone needs no tidying.
            let _ = terminal.write(ERASE.as_bytes());
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.erase();
    }
}
