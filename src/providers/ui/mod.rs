//! `ui`: pages that scripts draw in a browser, as trees of AUP nodes. `grasp serve --http` shows them.

mod caps;
mod files;
mod page;
mod tree;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Value;

pub use self::caps::degrade;
pub use self::page::{Effect, Feed, Page};
use super::{SourceKind, host_path, random_id};
use crate::error::{Code, Error, Result};
use crate::vfs::{Mode, Mount};

/// `ui`.
pub const KIND: SourceKind = SourceKind {
    name: "ui",
    prefixes: &["ui"],
    summary: ("ui", "pages that scripts draw in a browser (AUP), shown by serve --http"),
    settings: &[("start", "a JSON file with the tree that each new browser session starts with")],
    default_mode: Mode::ReadWrite,
    prepare: |source| {
        let start = Arc::new(Page::default());
        source.options.take_with("start", |file: String| {
            let text = std::fs::read(host_path(&file, source.base)?)?;
            start.write_tree(serde_json::from_slice(&text).map_err(|error| Error::invalid(error.to_string()))?)
        })?;
        Ok(Box::new(move || {
            Ok(Arc::new(Ui { start: start.clone(), sessions: Pages::default(), channels: Pages::default() }))
        }))
    },

    ..SourceKind::USUAL
};

/// Of sessions, and of channels.
const MAX_PAGES: usize = 256;
const IDLE_TIME: Duration = Duration::from_secs(30 * 60);

type Pages = Mutex<BTreeMap<String, Arc<Page>>>;

/// The pages of one mount.
pub struct Ui {
    /// What a new session is a copy of.
    start: Arc<Page>,
    sessions: Pages,
    channels: Pages,
}

impl Ui {
    /// The pages of `mount`, if it is a `ui` mount with no cache or overlay in front.
    pub fn of(mount: &Mount) -> Option<&Ui> {
        (mount.kind == KIND.name).then(|| mount.provider().ok()?.as_any()?.downcast_ref())?
    }

    /// The session with this id and token, or else a new one.
    pub fn join_session(&self, id: &str, token: &str, caps: Value) -> Result<(String, Arc<Page>)> {
        let mut sessions = self.sessions.lock();
        sessions.retain(|_, page| page.idle_for() < IDLE_TIME);
        if let Some(page) = sessions.get(id).filter(|page| page.token() == token) {
            page.set_caps(caps);
            return Ok((id.to_owned(), page.clone()));
        }
        if sessions.len() >= MAX_PAGES {
            let longest =
                sessions.iter().filter(|(_, page)| !page.idle_for().is_zero()).max_by_key(|(_, page)| page.idle_for());
            let id = longest.map(|(id, _)| id.clone()).ok_or_else(|| too_many("sessions"))?;
            sessions.remove(&id);
        }
        let (id, page) = (random_id(8)?, Arc::new(self.start.copy(random_id(16)?)));
        page.set_caps(caps);
        sessions.insert(id.clone(), page.clone());
        Ok((id, page))
    }

    /// The channel of this name, which is made if need be.
    pub fn channel(&self, name: &str) -> Result<Arc<Page>> {
        let is_plain = name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
        if !is_plain || name.is_empty() || name.starts_with('.') || name.len() > 255 {
            return Err(Error::invalid("a channel's name is made of letters, digits, -, _ and ."));
        }
        let mut channels = self.channels.lock();
        if channels.len() >= MAX_PAGES && !channels.contains_key(name) {
            channels.retain(|_, page| page.has_tree() || page.idle_for().is_zero());
            if channels.len() >= MAX_PAGES {
                return Err(too_many("channels").hint("remove some with rm -r"));
            }
        }
        Ok(channels.entry(name.to_owned()).or_default().clone())
    }
}

fn too_many(what: &str) -> Error {
    Error::new(Code::NoSpace, format!("a ui mount has at most {MAX_PAGES} {what}"))
}
