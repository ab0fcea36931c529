//! The lines typed in earlier runs: in a file that only its owner can read, with passwords left out.

use std::os::unix::fs::OpenOptionsExt;

use reedline::{
    FileBackedHistory, History as _, HistoryItem, HistoryItemId, HistorySessionId, SearchDirection, SearchQuery,
};

use crate::error::{Error, Result};
use crate::providers::host::private;
use crate::session::{locations, redact_text};

const CAPACITY: usize = 10_000;

pub struct History {
    lines: FileBackedHistory,
    pub is_first_run: bool,
}

impl History {
    /// With nowhere to keep it, the history lasts for this run.
    pub fn open() -> History {
        History::from_file().unwrap_or_else(|error| {
            eprintln!("grasp: history will not be kept: {error}");
            History { lines: FileBackedHistory::default(), is_first_run: false }
        })
    }

    fn from_file() -> Result<History> {
        let folder = locations::data_folder()?;
        let file = folder.join("history");
        let is_first_run = !file.exists();
        private::make_folder(&folder)?;
        std::fs::OpenOptions::new().append(true).create(true).mode(0o600).open(&file)?;
        Ok(History { lines: FileBackedHistory::with_file(CAPACITY, file).map_err(Error::unavailable)?, is_first_run })
    }

    pub fn lines(&self) -> Vec<String> {
        let items = self.lines.search(SearchQuery::everything(SearchDirection::Forward, None));
        items.unwrap_or_default().into_iter().map(|item| item.command_line).collect()
    }

    pub fn add(&mut self, line: &str) {
        // A line that can't be kept is still run.
        let _ = self.save(HistoryItem::from_command_line(line));
    }
}

impl reedline::History for History {
    fn save(&mut self, item: HistoryItem) -> reedline::Result<HistoryItem> {
        let saved = self.lines.save(HistoryItem::from_command_line(redact_text(&item.command_line)))?;
        // At once, so that a run that is killed keeps it. A full disk must not stop the prompt.
        let _ = self.lines.sync();
        Ok(saved)
    }

    fn load(&self, id: HistoryItemId) -> reedline::Result<HistoryItem> {
        self.lines.load(id)
    }

    fn count(&self, query: SearchQuery) -> reedline::Result<i64> {
        self.lines.count(query)
    }

    fn search(&self, query: SearchQuery) -> reedline::Result<Vec<HistoryItem>> {
        self.lines.search(query)
    }

    fn update(&mut self, id: HistoryItemId, updater: &dyn Fn(HistoryItem) -> HistoryItem) -> reedline::Result<()> {
        self.lines.update(id, updater)
    }

    fn clear(&mut self) -> reedline::Result<()> {
        self.lines.clear()
    }

    fn delete(&mut self, id: HistoryItemId) -> reedline::Result<()> {
        self.lines.delete(id)
    }

    fn sync(&mut self) -> std::io::Result<()> {
        self.lines.sync()
    }

    fn session(&self) -> Option<HistorySessionId> {
        None
    }
}
