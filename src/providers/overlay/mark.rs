//! The record of what the source had at a changed path. It is part of the stored format.

use std::collections::BTreeMap;

use bstr::{BString, ByteSlice};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use super::Overlay;
use crate::error::{Code, Error, Result};
use crate::stream::check;
use crate::stream::parallel::Width;

use crate::vfs::{Kind, Provider, WriteMode, if_present, path};

pub const MARKS: &[u8] = b"/marks";
const SOURCE: &[u8] = b"/source";
/// A larger file, or one across a network, is known by its size and time, so that removing it need not read it.
const MAX_HASHED: u64 = 64 << 20;
/// Some sources count in seconds, and by another clock, so a file this new could change again and keep its time.
const RECENT: SignedDuration = SignedDuration::from_secs(10);

pub struct Mark {
    pub base: Option<State>,
    pub removed: bool,
}

/// Enough of a file, folder or link to tell later whether it has changed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct State {
    pub kind: Kind,
    pub mode: u32,
    size: Option<u64>,
    modified: String,
    hash: Option<String>,
}

impl State {
    /// What is at `path`. With `thorough`, a file is read however much that costs.
    pub fn of(provider: &dyn Provider, path: &[u8], thorough: bool) -> Result<Option<State>> {
        let Some(metadata) = if_present(provider.stat(path))? else { return Ok(None) };
        let is_cheap = provider.width() == Width::Cores && metadata.size.is_some_and(|size| size <= MAX_HASHED);
        let age = Timestamp::now().duration_since(metadata.modified).abs();
        let time_tells = metadata.modified != Timestamp::UNIX_EPOCH && age > RECENT;
        let hash = match metadata.kind {
            Kind::Link => Some(xxh3_128(&provider.read_link(path)?)),
            Kind::File if thorough || is_cheap || !time_tells => {
                let (mut input, mut hasher) = (provider.input(path)?, Xxh3::new());
                while let Some(chunk) = input.chunk()? {
                    hasher.update(chunk);
                }
                Some(hasher.digest128())
            }
            Kind::File => None,
            _ => Some(0),
        };
        let (kind, mode, size, modified) = (metadata.kind, metadata.mode, metadata.size, metadata.modified.to_string());
        Ok(Some(State { kind, mode, size, modified, hash: hash.map(|hash| format!("{hash:032x}")) }))
    }

    /// Whether it is a file that is known only by its size and time.
    pub fn is_vague(&self) -> bool {
        self.hash.is_none()
    }

    /// Whether `provider` has just this at `path`.
    pub fn is_at(state: Option<&State>, provider: &dyn Provider, path: &[u8]) -> Result<bool> {
        Ok(match (state, State::of(provider, path, state.is_some_and(|state| state.hash.is_some()))?) {
            (Some(a), Some(b)) if (a.kind, a.mode) != (b.kind, b.mode) => false,
            (Some(a), Some(b)) if a.hash.is_some() => a.hash == b.hash,
            (Some(a), Some(b)) => (a.size, &a.modified) == (b.size, &b.modified),
            (a, b) => a.is_none() && b.is_none(),
        })
    }
}

/// The folder of the marks of what is in `folder`. It is flat, since a folder has a mark as well as marks inside it.
pub fn marks_folder(folder: &[u8]) -> BString {
    path::join(MARKS, format!("{:032x}", xxh3_128(folder)).as_bytes())
}

fn mark_path(path: &[u8]) -> BString {
    path::join(&marks_folder(path::parent(path)), path::file_name(path))
}

impl Overlay {
    /// Ties its changes to the source of this name. It fails if it holds changes that were made to another.
    pub fn tied_to(self, identity: &str) -> Result<Overlay> {
        let stored = if_present(self.upper.input(SOURCE))?.map(|mut input| input.read_all()).transpose()?;
        if stored.is_some_and(|stored| stored != identity.as_bytes()) {
            if self.all_marks()?.is_empty() {
                self.write_upper(SOURCE, identity.as_bytes())?;
                return self.tied_to(identity);
            }
            return Err(Error::new(Code::Conflict, "the overlay holds changes to another source")
                .hint("if the source has only moved, mount the overlay's file as a store: and remove its /source"));
        }
        Ok(Overlay { identity: Some(identity.to_owned()), ..self })
    }

    fn write_upper(&self, file: &[u8], contents: &[u8]) -> Result<()> {
        let mut sink = self.upper_writable()?.create(file, WriteMode::Replace, 0o644)?;
        sink.write(contents).and_then(|()| sink.close())
    }

    pub(super) fn mark(&self, path: &[u8]) -> Result<Option<Mark>> {
        if path == b"/" { Ok(None) } else { Ok(self.read_mark(&mark_path(path))?.map(|(_, mark)| mark)) }
    }

    /// A mark's file is a line of JSON, and then the path.
    pub(super) fn read_mark(&self, file: &[u8]) -> Result<Option<(BString, Mark)>> {
        let Some(mut input) = if_present(self.upper.input(file))? else { return Ok(None) };
        let text = input.read_all()?;
        let parsed =
            text.split_once_str("\n").and_then(|(json, path)| Some((path, serde_json::from_slice(json).ok()?)));
        let (path, (base, removed)) =
            parsed.ok_or_else(|| Error::unavailable("the overlay is damaged: a mark can't be read"))?;
        Ok(Some((path.into(), Mark { base, removed })))
    }

    pub(super) fn marked_names(&self, folder: &[u8]) -> Result<Vec<BString>> {
        Ok(if_present(self.upper.list(&marks_folder(folder)))?.into_iter().flatten().map(|entry| entry.name).collect())
    }

    pub(super) fn all_marks(&self) -> Result<BTreeMap<BString, Mark>> {
        let mut marks = BTreeMap::new();
        for folder in
            if_present(self.upper.list(MARKS))?.into_iter().flatten().map(|entry| path::join(MARKS, &entry.name))
        {
            for entry in self.upper.list(&folder)? {
                check()?;
                marks.extend(self.read_mark(&path::join(&folder, &entry.name))?);
            }
        }
        Ok(marks)
    }

    /// Notes that `path` is about to be changed or removed. Returns whether the source had anything there.
    pub(super) fn set_mark(&self, path: &[u8], removed: bool) -> Result<bool> {
        let base = match self.mark(path)? {
            Some(mark) if mark.removed || !removed => return Ok(mark.base.is_some()),
            Some(mark) => mark.base,
            None => State::of(&*self.lower, path, false)?,
        };
        let file = mark_path(path);
        if if_present(self.upper.stat(path::parent(&file)))?.is_none() {
            if if_present(self.upper.stat(MARKS))?.is_none() {
                self.identity.iter().try_for_each(|identity| self.write_upper(SOURCE, identity.as_bytes()))?;
            }
            [MARKS, path::parent(&file)].into_iter().try_for_each(|folder| self.make_upper_folder(folder, 0o755))?;
            super::untouched::forget();
        }
        self.write_upper(&file, &[serde_json::json!([base, removed]).to_string().as_bytes(), b"\n", path].concat())?;
        Ok(base.is_some())
    }

    pub(super) fn remove_mark(&self, path: &[u8]) -> Result<()> {
        if_present(self.upper_writable()?.unlink(&mark_path(path))).map(drop)
    }
}
