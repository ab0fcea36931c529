//! `afs:URL`: the tree of an AFS server, or of another grasp.

mod client;
mod write;

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bstr::{BString, ByteSlice};
use serde_json::{Value, json};

use self::client::Client;
use super::SourceKind;
use super::net::Retry;
use crate::error::{Code, Error, Result};
use crate::stream::parallel::Width;
use crate::stream::{Content, Limit};
use crate::vfs::{
    Action, Actions, Arguments, Entry, Kind, Metadata, Mode, Outcome, Provider, Readable, Severity, Writable, path,
};

/// `afs:URL`.
pub const KIND: SourceKind = SourceKind {
    name: "afs",
    prefixes: &["afs:"],
    summary: ("afs:URL[#FOLDER]", "an AFS server or another grasp, or one folder of it"),
    settings: &[("token", "the server's bearer token; it can also be the URL's password")],
    default_mode: Mode::ReadOnly,
    prepare: |source| {
        let client = Arc::new(Client::new(source.rest, source.options.take("token")?)?);
        Ok(Box::new(move || Ok(Arc::new(Afs(client.clone())))))
    },

    ..SourceKind::USUAL
};

/// Entries asked for at a time.
const PAGE: usize = 5000;
/// AFS's own file provider lists no more of a folder than this, whatever is asked, and does not say so.
const SILENT_CUT: usize = 1000;

struct Afs(Arc<Client>);

impl Afs {
    fn entry(&self, method: &str, path: &[u8]) -> Result<Value> {
        let entry = self.0.call(method, path, [], Retry::Safe)?.get_mut("data").map(Value::take);
        entry.filter(Value::is_object).ok_or_else(|| Code::NotFound.into())
    }

    /// Where a link leads within the mount. One that leads out of it is shown as what it leads to.
    fn link_target(&self, entry: &Value) -> Option<BString> {
        let target = self.0.local(entry["linkTo"].as_str()?).filter(|_| entry["meta"]["mode"].is_u64())?;
        Some(path::relative(&target, path::parent(&self.0.local(entry["path"].as_str()?)?)))
    }

    fn metadata(&self, entry: &Value) -> Metadata {
        let meta = &entry["meta"];
        let target = self.link_target(entry);
        let mut metadata = match meta["childrenCount"].as_i64() {
            _ if let Some(target) = &target => Metadata::new(Kind::Link, Some(target.len() as u64)),
            Some(count) if count != 0 => Metadata::folder(),
            // AFS's own file provider gives no kind in a `stat`, and counts the children only of folders.
            Some(_) if meta["kind"].is_null() && entry["content"].is_null() => Metadata::folder(),
            _ if meta["kind"].as_str().is_some_and(|kind| kind.ends_with(":directory")) => Metadata::folder(),
            // What is not a plain file is shown as JSON, whose length the server does not know.
            _ => Metadata::new(
                Kind::File,
                meta["size"].as_u64().filter(|_| meta["kind"].as_str().is_none_or(|kind| kind.ends_with(":file"))),
            ),
        };
        metadata.mode =
            target.map(|_| 0o777).or(meta["mode"].as_u64()).map_or(metadata.mode, |mode| mode as u32 & 0o777);
        metadata.with_time(entry["updatedAt"].as_str().and_then(|time| time.parse().ok()).unwrap_or_default())
    }

    fn contents(&self, path: &[u8]) -> Result<Vec<u8>> {
        let mut entry = self.entry("read", path)?;
        self.metadata(&entry).kind.require_file()?;
        match entry["content"].take() {
            Value::String(text) if entry["meta"]["contentType"] == "base64" => {
                STANDARD.decode(text).map_err(Error::unavailable)
            }
            Value::String(text) => Ok(text.into_bytes()),
            Value::Null if entry["meta"]["size"].as_u64().is_some_and(|size| size > 0) => {
                Err(Error::unsupported("the server does not give this file's contents"))
            }
            Value::Null => Ok(Vec::new()),
            value => Ok(format!("{value:#}\n").into_bytes()),
        }
    }
}

impl Provider for Afs {
    fn stat(&self, path: &[u8]) -> Result<Metadata> {
        match self.entry("stat", path) {
            // AFS's own server can list its root, and the folders above its mounts, but not describe them.
            Err(error) if error.code() == Code::NotFound && path == b"/" => self.list(path).map(|_| Metadata::folder()),
            Ok(_) if path == b"/" => Ok(Metadata::folder()),
            entry => Ok(self.metadata(&entry?)),
        }
    }

    fn list(&self, path: &[u8]) -> Result<Vec<Entry>> {
        let (mut entries, mut offset) = (std::collections::BTreeMap::new(), 0);
        loop {
            let options =
                json!({"maxDepth": 1, "offset": offset, "limit": PAGE, "disableGitignore": true, "reserved": true});
            let listing = self.0.call("list", path, [options], Retry::Safe)?;
            let (page, known) = (listing["data"].as_array().map_or(&[][..], Vec::as_slice), entries.len());
            for entry in page {
                // Anything but a name in this folder is no answer to what was asked.
                let child = entry["path"].as_str().and_then(|remote| self.0.local(remote));
                if let Some(child) = child.filter(|child| child != path && path::parent(child) == path) {
                    entries.insert(BString::from(path::file_name(&child)), self.metadata(entry));
                }
            }
            Limit::Words.check(entries.len())?;
            offset += page.len();
            // A server may give fewer than were asked for, so only its total or a page with nothing new is the end.
            let total = listing["total"].as_u64().map(|total| total as usize);
            let is_stuck = entries.len() == known;
            if is_stuck && total.map_or(known == SILENT_CUT, |total| known < total && !page.is_empty()) {
                return Err(Error::unsupported(format!(
                    "the server lists only the first {known} entries of this folder"
                )));
            } else if is_stuck || total.is_some_and(|total| entries.len() >= total) {
                break;
            }
        }
        if entries.is_empty() && path != b"/" {
            self.stat(path)?.kind.require_folder()?;
        }
        Ok(entries.into_iter().map(|(name, metadata)| Entry::with(name, metadata)).collect())
    }

    fn read_link(&self, path: &[u8]) -> Result<BString> {
        Ok(self.link_target(&self.entry("stat", path)?).ok_or(Code::Invalid)?)
    }

    fn width(&self) -> Width {
        Width::Threads(16)
    }

    fn explain(&self, _mount: &str, path: &[u8]) -> Result<String> {
        let said = self.0.call("explain", path, [], Retry::Safe).unwrap_or_default();
        Ok(format!(
            "The tree of an AFS server, which says this of it, in its own paths:\n\n{}",
            said["content"].as_str().unwrap_or("Nothing.")
        ))
    }

    fn readable(&self) -> Option<&dyn Readable> {
        Some(self)
    }

    fn writable(&self) -> Option<&dyn Writable> {
        Some(self)
    }

    fn actions(&self) -> Option<&dyn Actions> {
        Some(self)
    }
}

impl Readable for Afs {
    fn open(&self, path: &[u8]) -> Result<Content> {
        self.contents(path).map(Content::from)
    }
}

impl Actions for Afs {
    fn of(&self, path: &[u8]) -> Result<Vec<Action>> {
        let listing = match self.0.call("list", &path::join(path, b".actions"), [], Retry::Safe) {
            Err(error) if error.code() == Code::NotFound => return Ok(Vec::new()),
            listing => listing?,
        };
        let describe = |entry: &Value| {
            let (name, meta) = (path::file_name(entry["path"].as_str()?.as_bytes()).to_str().ok()?, &entry["meta"]);
            // These two are on every mount already, and theirs would leave its output on the server.
            let mut action = (!matches!(name, "checksum" | "archive"))
                .then(|| Action::new(name, meta["description"].as_str().unwrap_or_default()))?;
            action.schema = meta
                .get("inputSchema")
                .filter(|schema| schema.is_object())
                .cloned()
                .unwrap_or_else(|| json!({"type": "object"}));
            // A server may say that an action reaches further than usual, but not less far.
            Some(if meta["severity"] == "critical" { action.severity(Severity::Critical) } else { action })
        };
        Ok(listing["data"].as_array().into_iter().flatten().filter_map(describe).collect())
    }

    fn run(&self, path: &[u8], action: &Action, arguments: &Arguments) -> Result<Outcome> {
        let target = path::join(&path::join(path, b".actions"), action.name.as_bytes());
        let result = self.0.call("exec", &target, [arguments.clone().into()], Retry::OnlyIfRefused)?;
        if result["success"] == false {
            return Err(Error::invalid(result["error"]["message"].as_str().unwrap_or("it failed").to_owned()));
        }
        Ok(result["data"].clone().into())
    }
}
