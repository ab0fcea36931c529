//! A provider at a path: connected on first use, and guarded by its mode and rules.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bstr::{BStr, BString, ByteSlice};

use super::events::Watchers;
use super::{Attributes, Entry, Kind, Lazy, Metadata, Policy, Provider, Rule, Rules, Writable, path};
use crate::error::{Code, Error, Result};
use crate::stream::{Content, check};

/// Whether a mount can be changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// It can't.
    ReadOnly,
    /// Writes go to the source.
    ReadWrite,
    /// Writes go to an overlay, until they are applied.
    CopyOnWrite,
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Mode::ReadOnly => "ro",
            Mode::ReadWrite => "rw",
            Mode::CopyOnWrite => "cow",
        })
    }
}

impl FromStr for Mode {
    type Err = Error;

    fn from_str(text: &str) -> Result<Mode> {
        match text {
            "ro" => Ok(Mode::ReadOnly),
            "rw" => Ok(Mode::ReadWrite),
            "cow" => Ok(Mode::CopyOnWrite),
            _ => Err(Error::invalid(format!("unknown mode '{text}'")).hint("use ro, rw, cow or cow=FILE")),
        }
    }
}

/// A provider at a path. Sessions that share a mount share its files.
pub struct Mount {
    path: BString,
    number: u64,
    provider: Lazy,
    rules: Option<Rules>,
    pub(super) watchers: Watchers,
    /// Held from the read to the write of an edit.
    pub(super) editing: parking_lot::Mutex<()>,
    /// How many binds it stands on.
    pub(super) depth: u8,
    /// Whether `undo` should connect to it and ask.
    pub keeps_history: bool,
    /// Whether watching it means asking its provider for [fingerprints](Provider::fingerprints).
    pub is_polled: bool,
    /// Whether removing a file can rename others, except during a [batch](Writable::batch).
    pub renumbers: bool,
    /// Whether it is quick enough to walk that a front end may do so unasked. The default is true.
    pub is_quick_to_walk: bool,
    /// The folder in it whose tools are shown in `/.agents`, if not `/.agents/tools`.
    pub tools: Option<String>,
    /// The same for skills.
    pub skills: Option<String>,
    /// Whether it can be changed. The default is read-only.
    pub mode: Mode,
    /// Which of its tools and actions may run.
    pub policy: Policy,
    /// The kind of source, in a word: `host`, `memfs`, `s3`.
    pub kind: &'static str,
    /// The source as scripts may see it, with no credentials.
    pub source: String,
    /// What agents are told of it.
    pub description: String,
    /// Whether what is written outlasts the process. The default is true.
    pub lasting: bool,
    /// Whether it is one of those that every session has, such as `/dev` and `/tmp`.
    pub system: bool,
}

impl Mount {
    /// Mounts `provider` at `path`, read-only.
    pub fn new(path: impl AsRef<[u8]>, provider: Arc<dyn Provider>) -> Mount {
        Mount::lazy(path, move || Ok(provider.clone()))
    }

    /// Mounts what `connect` returns when it is first needed. After a failure it is tried again on the next use.
    pub fn lazy(
        path: impl AsRef<[u8]>,
        connect: impl Fn() -> Result<Arc<dyn Provider>> + Send + Sync + 'static,
    ) -> Mount {
        // Far above the host's device numbers.
        static NEXT: AtomicU64 = AtomicU64::new(1 << 48);
        Mount {
            path: path::clean(b"/", path.as_ref()),
            number: NEXT.fetch_add(1, Ordering::Relaxed),
            provider: Lazy::new(Box::new(connect)),
            depth: 0,
            keeps_history: false,
            is_polled: false,
            renumbers: false,
            is_quick_to_walk: true,
            tools: None,
            skills: None,
            rules: None,
            watchers: Watchers::default(),
            editing: Default::default(),
            mode: Mode::ReadOnly,
            policy: Policy::default(),
            kind: "custom",
            source: String::new(),
            description: String::new(),
            lasting: true,
            system: false,
        }
    }

    /// The same with another mode.
    pub fn with_mode(self, mode: Mode) -> Mount {
        Mount { mode, ..self }
    }

    /// The same with a description for agents.
    pub fn with_description(self, description: impl Into<String>) -> Mount {
        Mount { description: description.into(), ..self }
    }

    /// The same with hidden and read-only paths.
    pub fn with_rules(self, rules: Rules) -> Mount {
        Mount { rules: Some(rules), ..self }
    }

    /// The same with another provider.
    pub(crate) fn with_provider(self, provider: Arc<dyn Provider>) -> Mount {
        Mount { provider: Lazy::new(Box::new(move || Ok(provider.clone()))), ..self }
    }

    /// Its source, or its kind if it has none to show.
    pub fn label(&self) -> &str {
        if self.source.is_empty() { self.kind } else { &self.source }
    }

    /// Whether it only shows folders of other mounts.
    pub fn is_bind(&self) -> bool {
        self.depth > 0
    }

    /// Where it is mounted.
    pub fn path(&self) -> &BStr {
        self.path.as_bstr()
    }

    pub(crate) fn rules(&self) -> Option<&Rules> {
        self.rules.as_ref()
    }

    /// The provider itself, with no mode or rule in the way.
    pub(crate) fn provider(&self) -> Result<&dyn Provider> {
        self.provider.get()
    }

    /// The provider, once `path` is known not to be hidden.
    pub(crate) fn visible(&self, path: &[u8]) -> Result<&dyn Provider> {
        let provider = self.provider()?;
        match &self.rules {
            Some(rules) if rules.hides(path, &|| is_folder(provider, path)) => Err(Code::NotFound.into()),
            _ => Ok(provider),
        }
    }

    /// The provider, once `path` is known to be open to change. `folder` says that a folder is about to be put there.
    pub(crate) fn changeable(&self, path: &[u8], folder: bool) -> Result<&dyn Provider> {
        if self.mode == Mode::ReadOnly {
            return Err(Code::ReadOnly.into());
        }
        let provider = self.provider()?;
        match self.rules.as_ref().and_then(|rules| rules.rule(path, &|| folder || is_folder(provider, path))) {
            None => Ok(provider),
            Some(Rule::Hidden) => Err(Code::PermissionDenied.into()),
            Some(Rule::ReadOnly) => Err(Code::ReadOnly.into()),
        }
    }

    pub(crate) fn writable(&self, path: &[u8], folder: bool) -> Result<&dyn Writable> {
        self.changeable(path, folder)?.writable().ok_or_else(|| Code::ReadOnly.into())
    }

    pub(super) fn keeps_permissions(&self) -> bool {
        self.provider().ok().and_then(Provider::attributes).is_some_and(Attributes::keeps_permissions)
    }

    pub(crate) fn stat(&self, path: &[u8]) -> Result<Metadata> {
        let mut metadata =
            self.visible(path)?.stat(path).or_else(|error| self.among_actions(path, error).map(|node| node.stat()))?;
        self.identify(path, &mut metadata);
        Ok(metadata)
    }

    pub(crate) fn list(&self, path: &[u8]) -> Result<Vec<Entry>> {
        Ok(self.vet(path, self.visible(path)?.list(path).or_else(|error| self.among_actions(path, error)?.list())?))
    }

    pub(crate) fn list_described(&self, path: &[u8]) -> Result<Vec<Entry>> {
        let listed = self.visible(path)?.list_described(path);
        Ok(self.vet(path, listed.or_else(|error| self.among_actions(path, error)?.list())?))
    }

    pub(crate) fn open(&self, path: &[u8]) -> Result<Content> {
        let readable = self.visible(path)?.readable();
        let opened = readable.ok_or_else(|| Error::unsupported("this mount's files have no contents"))?.open(path);
        opened.or_else(|error| self.among_actions(path, error)?.open())
    }

    /// Makes the provider's listing of `folder` fit to show.
    pub(super) fn vet(&self, folder: &[u8], mut entries: Vec<Entry>) -> Vec<Entry> {
        entries.retain_mut(|entry| {
            if self.rules.is_none() && entry.metadata.is_none() {
                return true;
            }
            let path = path::join(folder, &entry.name);
            if let Some(metadata) = &mut entry.metadata {
                self.identify(&path, metadata);
            }
            !self.rules.as_ref().is_some_and(|rules| rules.hides(&path, &|| entry.kind == Kind::Folder))
        });
        entries
    }

    /// Refuses a move that would take anything out from under a rule, or put anything under one.
    pub(crate) fn check_rename(&self, from: &[u8], to: &[u8]) -> Result<()> {
        let Some(rules) = &self.rules else { return self.changeable(from, false).map(drop) };
        let provider = self.changeable(from, false)?;
        let folder = is_folder(provider, from);
        self.changeable(to, folder)?;
        let mut folders = Vec::from_iter(folder.then(|| (BString::from(from), BString::from(to))));
        while let Some((old, new)) = folders.pop() {
            check()?;
            for entry in provider.list(&old)? {
                let (old, new) = (path::join(&old, &entry.name), path::join(&new, &entry.name));
                let folder = entry.kind == Kind::Folder;
                let rule = rules.rule(&old, &|| folder);
                // What is hidden could not be reviewed in an overlay.
                let stays = rule == Some(Rule::ReadOnly) || rule.is_some() && self.mode == Mode::CopyOnWrite;
                if stays || rule != rules.rule(&new, &|| folder) {
                    return Err(Error::from(Code::PermissionDenied).hint("a rule of the mount covers part of it"));
                }
                if folder {
                    folders.push((old, new));
                }
            }
        }
        Ok(())
    }

    pub(super) fn identify(&self, path: &[u8], metadata: &mut Metadata) {
        if metadata.device == 0 {
            metadata.device = self.number;
        }
        if metadata.inode == 0 {
            metadata.inode = xxhash_rust::xxh3::xxh3_64(path) >> 16;
        }
    }
}

fn is_folder(provider: &dyn Provider, path: &[u8]) -> bool {
    provider.stat(path).is_ok_and(|metadata| metadata.is_folder())
}
