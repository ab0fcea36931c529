//! One client's fids, and each request as work on the mounts.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use bstr::BString;
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use parking_lot::Mutex;

use super::fid::{self, Fid};
use super::wire::{Fields, HEADER, Reply, Type, file_type};
use crate::error::{Code, Error, Result};
use crate::frontends::serve::Service;
use crate::stream::{Cancel, POLL, lock};
use crate::vfs::{Entry, Follow, Fs, Kind, Metadata, Space, path};

const VERSION: &[u8] = b"9P2000.L";
const MESSAGE_SIZES: std::ops::RangeInclusive<u32> = 512..=1 << 20;
const MAX_FIDS: usize = 1 << 18;
const MAX_WALK: u16 = 16;
const BLOCK: u32 = 4096;
const V9FS_MAGIC: u32 = 0x0102_1997;
/// `Rgetattr`'s mask for the fields of `stat`.
const BASIC_FIELDS: u64 = 0x7ff;
const REMOVE_FOLDER: u32 = 0x200;

// The fields of `Tsetattr`.
const MODE: u32 = 0x1;
const OWNER: u32 = 0x2;
const GROUP: u32 = 0x4;
const SIZE: u32 = 0x8;
const ACCESSED: u32 = 0x10;
const MODIFIED: u32 = 0x20;
const ACCESSED_GIVEN: u32 = 0x80;
const MODIFIED_GIVEN: u32 = 0x100;

pub struct Client {
    pub service: Arc<Service>,
    /// The mounts with no umask: the client has applied its own.
    files: Fs,
    needs_token: bool,
    is_attached: AtomicBool,
    message_size: AtomicU32,
    fids: Mutex<HashMap<u32, Arc<Fid>>>,
    /// The fids that are open for writing.
    writing: Mutex<HashSet<u32>>,
    /// Those that are open at all. A client may hold many more that are not.
    opened: Mutex<HashSet<u32>>,
}

impl Client {
    pub fn new(service: Arc<Service>, needs_token: bool) -> Client {
        let files = service.files.clone().with_umask(0);
        let (is_attached, message_size) = (false.into(), (*MESSAGE_SIZES.end()).into());
        Client {
            service,
            files,
            needs_token,
            is_attached,
            message_size,
            fids: Mutex::default(),
            writing: Mutex::default(),
            opened: Mutex::default(),
        }
    }

    pub fn is_attached(&self) -> bool {
        self.is_attached.load(Ordering::Relaxed)
    }

    pub fn message_size(&self) -> u32 {
        self.message_size.load(Ordering::Relaxed)
    }

    pub fn is_writing(&self) -> bool {
        !self.writing.lock().is_empty()
    }

    pub async fn has_finished_writing(&self) {
        while self.is_writing() {
            tokio::time::sleep(POLL).await;
        }
    }

    /// Runs a request as one turn. Those that open, close or change a file get a line in the audit log.
    pub fn answer(&self, kind: Type, fields: Fields, cancel: &Cancel) -> Result<Reply> {
        use Type::*;
        let number = Fields(fields.0).u32().unwrap_or(u32::MAX);
        let is_logged = match kind {
            Open | Create | Symlink | Rename | SetAttr | Link | MakeDir | RenameAt | UnlinkAt | Remove => true,
            Clunk => self.writing.lock().contains(&number),
            _ => false,
        };
        let subject = self.fid(number).ok().filter(|_| is_logged);
        let description = subject.map(|fid| format!("9p {} {}", format!("{kind:?}").to_lowercase(), fid.path()));
        self.service.turn("9p", cancel, || (description, self.dispatch(kind, fields)))
    }

    /// Closes what a client that has gone left open.
    pub fn leave(&self, cancel: &Cancel) -> Result<()> {
        self.service.turn("9p", cancel, || (self.is_writing().then(|| "9p disconnect".into()), self.close_all()))
    }

    fn close_all(&self) -> Result<()> {
        self.writing.lock().clear();
        self.opened.lock().clear();
        let fids = std::mem::take(&mut *self.fids.lock());
        fids.values().map(|fid| fid.close()).fold(Ok(()), Result::and)
    }

    fn dispatch(&self, kind: Type, mut fields: Fields) -> Result<Reply> {
        let (files, reply) = (&self.files, Reply::default());
        match kind {
            Type::Version => return self.version(fields),
            // Clients take this error to mean that no authentication is needed.
            Type::Auth => return Err(Code::NotFound.into()),
            Type::Attach => return self.attach(fields),
            Type::Flush => return Ok(reply),
            _ => {}
        }
        let number = fields.u32()?;
        let fid = self.fid(number)?;
        let here = fid.path();
        let made = |path: &[u8]| Ok(Reply::default().qid(&files.lstat(path)?));
        match kind {
            Type::Walk => return self.walk(number, &fid, fields),
            Type::Open => return self.open(number, &fid, here, fields.u32()?, None),
            Type::Create => {
                return self.open(number, &fid, child(&here, &mut fields)?, fields.u32()?, Some(fields.u32()? & 0o777));
            }
            Type::GetAttr => return self.attributes(&here),
            Type::StatFs => return Ok(describe_space(files.space(&here)?)),
            Type::ReadDir => return self.read_folder(&fid, fields.u64()?, self.room(fields.u32()?)),
            Type::ReadLink => return Ok(reply.string(&files.read_link(&here)?)),
            Type::Read => {
                self.settle(&here)?;
                let data = fid.read(files, fields.u64()?, self.room(fields.u32()?))?;
                return Ok(reply.u32(data.len() as u32).bytes(&data));
            }
            Type::Write => {
                let (offset, count) = (fields.u64()?, fields.u32()?);
                return fid.write(offset, fields.bytes(count as usize)?).map(|()| reply.u32(count));
            }
            Type::MakeDir => {
                let path = child(&here, &mut fields)?;
                return files.mkdir(&path, fields.u32()? & 0o1777).and_then(|()| made(&path));
            }
            Type::Symlink => {
                let path = child(&here, &mut fields)?;
                return files.symlink(fields.string()?, &path).and_then(|()| made(&path));
            }
            Type::Link => files.hard_link(&self.fid(fields.u32()?)?.path(), &child(&here, &mut fields)?),
            Type::Rename => self.rename(&here, &child(&self.fid(fields.u32()?)?.path(), &mut fields)?),
            Type::RenameAt => {
                self.rename(&child(&here, &mut fields)?, &child(&self.fid(fields.u32()?)?.path(), &mut fields)?)
            }
            Type::UnlinkAt => self.remove(&child(&here, &mut fields)?, fields.u32()? & REMOVE_FOLDER != 0),
            Type::Remove => self.clunk(number).and_then(|()| self.remove(&here, files.lstat(&here)?.is_folder())),
            Type::SetAttr => self.set_attributes(&here, fields),
            Type::Sync => self.settle(&here),
            Type::Clunk => self.clunk(number),
            Type::Version | Type::Auth | Type::Attach | Type::Flush => Ok(()),
        }
        .map(|()| reply)
    }

    fn fid(&self, number: u32) -> Result<Arc<Fid>> {
        self.fids.lock().get(&number).cloned().ok_or_else(|| Code::BadDescriptor.into())
    }

    fn add(&self, number: u32, fid: Fid) -> Result<()> {
        let mut fids = self.fids.lock();
        if fids.contains_key(&number) || fids.len() >= MAX_FIDS {
            return Err(Code::BadDescriptor.into());
        }
        fids.insert(number, Arc::new(fid));
        Ok(())
    }

    /// How many of the `count` bytes that are asked for fit in a reply.
    fn room(&self, count: u32) -> usize {
        (count as usize).min(self.message_size() as usize - HEADER - size_of::<u32>())
    }

    fn version(&self, mut fields: Fields) -> Result<Reply> {
        let size = fields.u32()?.min(*MESSAGE_SIZES.end());
        if !MESSAGE_SIZES.contains(&size) {
            return Err(Code::Invalid.into());
        }
        self.close_all()?;
        self.message_size.store(size, Ordering::Relaxed);
        Ok(Reply::default().u32(size).string(if fields.string()? == VERSION { VERSION } else { b"unknown" }))
    }

    /// The attach name is the token, where one is needed, and then the folder to start at, if not `/`.
    fn attach(&self, mut fields: Fields) -> Result<Reply> {
        let (number, _auth, _user, name) = (fields.u32()?, fields.u32()?, fields.string()?, fields.string()?);
        let after_token =
            self.service.token.as_ref().map(|token| token.strip(name).filter(|rest| matches!(rest, [] | [b'/', ..])));
        let folder = match after_token {
            Some(None) if self.needs_token => return Err(Code::PermissionDenied.into()),
            rest => rest.flatten().unwrap_or(name),
        };
        let root = self.files.real_path(if folder.starts_with(b"/") { folder } else { b"/" })?;
        let reply = Reply::default().qid(&self.files.stat(&root)?);
        self.add(number, Fid::new(root.clone(), root))?;
        self.is_attached.store(true, Ordering::Relaxed);
        Ok(reply)
    }

    /// A failure after the first name is no error: the reply says how far the walk got.
    fn walk(&self, number: u32, fid: &Fid, mut fields: Fields) -> Result<Reply> {
        let (new, count) = (fields.u32()?, fields.u16()?);
        if count > MAX_WALK {
            return Err(Code::Invalid.into());
        }
        let (mut here, mut qids) = (fid.path(), Reply::default());
        for walked in 0..count {
            let next = step(fid, &here, fields.name()?);
            match self.files.lstat(&next) {
                Ok(metadata) => (here, qids) = (next, qids.qid(&metadata)),
                Err(error) if walked == 0 || error.code() != Code::NotFound => return Err(error),
                Err(_) => return Ok(Reply::default().u16(walked).bytes(&qids.0)),
            }
        }
        if new == number {
            *fid.path.lock() = here;
        } else {
            self.add(new, Fid::new(fid.root.clone(), here))?;
        }
        Ok(Reply::default().u16(count).bytes(&qids.0))
    }

    fn open(&self, number: u32, fid: &Fid, path: BString, flags: u32, mode: Option<u32>) -> Result<Reply> {
        self.settle(&path)?;
        let writes = mode.is_some() || fid::writes(flags);
        let is_folder = mode.is_none() && self.files.stat(&path)?.is_folder();
        if writes || !is_folder {
            fid.open(&self.files, &path, flags, mode)?;
            self.opened.lock().insert(number);
        }
        if writes {
            self.writing.lock().insert(number);
            self.forget_contents(&path);
        }
        let reply = Reply::default().qid(&self.files.lstat(&path)?).u32(0);
        *fid.path.lock() = path;
        Ok(reply)
    }

    /// Makes this client's writes at or below `path` visible, before it looks there.
    fn settle(&self, path: &[u8]) -> Result<()> {
        for fid in self.those(&self.writing) {
            if path::within(&fid.path(), path).is_some() && fid.settle()? {
                self.forget_contents(&fid.path());
            }
        }
        Ok(())
    }

    fn forget_contents(&self, path: &[u8]) {
        self.those(&self.opened).filter(|fid| *fid.path.lock() == path).for_each(|fid| fid.forget_contents());
    }

    fn those(&self, numbers: &Mutex<HashSet<u32>>) -> impl Iterator<Item = Arc<Fid>> {
        let numbers: Vec<u32> = numbers.lock().iter().copied().collect();
        numbers.into_iter().filter_map(|number| self.fid(number).ok())
    }

    fn clunk(&self, number: u32) -> Result<()> {
        let fid = self.fids.lock().remove(&number).ok_or(Code::BadDescriptor)?;
        let closed = fid.close();
        self.opened.lock().remove(&number);
        if self.writing.lock().remove(&number) {
            self.forget_contents(&fid.path());
        }
        closed
    }

    fn remove(&self, path: &[u8], is_folder: bool) -> Result<()> {
        self.settle(path)?;
        if is_folder { self.files.rmdir(path) } else { self.files.unlink(path) }
    }

    fn rename(&self, from: &[u8], to: &[u8]) -> Result<()> {
        self.settle(from)?;
        self.files.rename(from, to)?;
        for fid in self.fids.lock().values() {
            let mut path = fid.path.lock();
            if let Some(inner) = path::within(&path, from) {
                *path = path::nest(to, inner);
            }
        }
        Ok(())
    }

    fn attributes(&self, path: &[u8]) -> Result<Reply> {
        self.settle(path)?;
        let metadata = self.files.lstat(path)?;
        // Clients read no further than the size, so one that is not known has to be found out.
        let size = if metadata.is_file() { self.files.size(path, &metadata)? } else { metadata.size.unwrap_or(0) };
        let (user, group) = owner();
        let mode = u32::from(file_type(metadata.kind)) << 12 | metadata.mode;
        let reply =
            Reply::default().u64(BASIC_FIELDS).qid(&metadata).u32(mode).u32(user).u32(group).u64(metadata.links);
        let reply = reply.u64(0).u64(size).u64(BLOCK.into()).u64(metadata.disk_blocks());
        // Then come the time of birth, the generation and the data version, which the mask leaves out.
        Ok(reply.time(metadata.accessed).time(metadata.modified).time(metadata.changed).bytes(&[0; 32]))
    }

    fn set_attributes(&self, path: &[u8], mut fields: Fields) -> Result<()> {
        let (valid, mode, user, group, size) =
            (fields.u32()?, fields.u32()?, fields.u32()?, fields.u32()?, fields.u64()?);
        let has = |field: u32| valid & field != 0;
        if has(OWNER) && user != owner().0 || has(GROUP) && group != owner().1 {
            return Err(Code::NotPermitted.into());
        }
        self.settle(path)?;
        if has(MODE) {
            self.files.set_mode(path, mode & 0o7777)?;
        }
        if has(SIZE) {
            match self.files.truncate(path, size) {
                Err(error) if error.code() == Code::Unsupported && size == 0 => self.files.write(path, b"")?,
                resized => resized?,
            }
            self.forget_contents(path);
        }
        let mut time = |field, given| {
            let time = fields.time()?;
            let time = if has(given) { time } else { Some(Timestamp::now()) };
            has(field).then(|| time.ok_or_else(|| Error::from(Code::Invalid))).transpose()
        };
        let (accessed, modified) = (time(ACCESSED, ACCESSED_GIVEN)?, time(MODIFIED, MODIFIED_GIVEN)?);
        // Resizing has set the time to now by itself.
        if accessed.or(modified).is_some() && (!has(SIZE) || has(ACCESSED_GIVEN | MODIFIED_GIVEN)) {
            self.files.set_times(path, Follow::AllButLast, accessed, modified)?;
        }
        Ok(())
    }

    /// An entry's offset is its place in the listing that was taken at offset 0.
    fn read_folder(&self, fid: &Fid, offset: u64, room: usize) -> Result<Reply> {
        let (folder, mut open) = (fid.path(), lock(&fid.open)?);
        if offset == 0 || open.listing.is_empty() {
            let dots = [".", ".."].map(|name| Entry::new(name, Kind::Folder));
            open.listing = dots.into_iter().chain(self.files.list_described(&folder)?).collect();
        }
        let mut entries = Reply::default();
        let rest = usize::try_from(offset).ok().and_then(|offset| open.listing.get(offset..)).unwrap_or_default();
        for (entry, next) in rest.iter().zip(offset.saturating_add(1)..) {
            // One that has gone, or is a mount that is down, fails when it is looked at.
            let known =
                entry.metadata.as_deref().cloned().or_else(|| self.files.lstat(&step(fid, &folder, &entry.name)).ok());
            let metadata = known.unwrap_or_else(|| Metadata::new(entry.kind, None));
            let encoded = Reply::default().qid(&metadata).u64(next).bytes(&[file_type(entry.kind)]).string(&entry.name);
            if entries.0.len() + encoded.0.len() > room {
                // An empty reply would mean the end.
                if entries.0.is_empty() {
                    return Err(Code::Invalid.into());
                }
                break;
            }
            entries = entries.bytes(&encoded.0);
        }
        Ok(Reply::default().u32(entries.0.len() as u32).bytes(&entries.0))
    }
}

/// Where one name leads from `here`.
fn step(fid: &Fid, here: &[u8], name: &[u8]) -> BString {
    if name == b".." && here == fid.root { here.into() } else { path::clean(here, name) }
}

/// The path of the next field's name inside `folder`.
fn child(folder: &[u8], fields: &mut Fields) -> Result<BString> {
    match fields.name()? {
        b"." | b".." => Err(Code::Invalid.into()),
        name => Ok(path::join(folder, name)),
    }
}

/// Every file is shown as that of the user who runs the server.
fn owner() -> (u32, u32) {
    (rustix::process::getuid().as_raw(), rustix::process::getgid().as_raw())
}

fn describe_space(space: Option<Space>) -> Reply {
    let Space { total, used, available } = space.unwrap_or(Space { total: 0, used: 0, available: 0 });
    let [total, free, available] = [total, total.saturating_sub(used), available].map(|bytes| bytes / u64::from(BLOCK));
    // No counts of files and no id, and then the longest name.
    Reply::default().u32(V9FS_MAGIC).u32(BLOCK).u64(total).u64(free).u64(available).bytes(&[0; 24]).u32(255)
}
