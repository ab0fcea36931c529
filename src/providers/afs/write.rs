//! Changing an AFS server's tree. It makes missing folders by itself, so each change first checks what a system
//! call would.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bstr::{BString, ByteSlice};
use serde_json::json;

use super::{Afs, Client};
use crate::error::{Code, Error, Result};
use crate::providers::net::Retry;
use crate::providers::net::buffered::{check_move, occupant};
use crate::stream::{Limit, Sink};
use crate::vfs::{Kind, Provider, Writable, WriteMode, path};

/// Bytes sent in one request. Even with every byte escaped, that is within AFS's bound of 10 MiB.
const PIECE: usize = 1 << 20;

impl Client {
    fn write(&self, path: &[u8], data: &[u8], mode: &str) -> Result<()> {
        let content = match data.to_str() {
            Ok(text) => json!({"content": text}),
            Err(_) if self.is_grasp() => json!({"content": STANDARD.encode(data), "meta": {"contentType": "base64"}}),
            Err(_) => return Err(Error::unsupported("this AFS server takes only UTF-8 text")),
        };
        self.call("write", path, [content, json!({"mode": mode})], Retry::OnlyIfRefused).map(drop)
    }

    /// Appends in pieces that end between characters.
    fn append(&self, path: &[u8], mut data: &[u8]) -> Result<()> {
        while !data.is_empty() {
            let is_boundary = |&end: &usize| data.get(end).is_none_or(|byte| byte & 0xc0 != 0x80);
            let (piece, rest) = data.split_at((PIECE - 3..=PIECE).find(is_boundary).unwrap_or(PIECE).min(data.len()));
            self.write(path, piece, "append")?;
            data = rest;
        }
        Ok(())
    }

    /// Swaps in the contents whole. What is too large for one request is put together beside the file.
    fn replace(&self, path: &[u8], data: &[u8]) -> Result<()> {
        if data.len() <= PIECE {
            return self.write(path, data, "replace");
        }
        let temporary = temporary_in(path::parent(path));
        let replaced = self.append(&temporary, data).and_then(|()| self.rename(&temporary, path));
        // The first failure is the one to report.
        replaced.inspect_err(|_| drop(self.delete(&temporary, false)))
    }

    fn rename(&self, from: &[u8], to: &[u8]) -> Result<()> {
        self.call("rename", from, [self.remote(to)?, json!({"overwrite": true})], Retry::OnlyIfRefused).map(drop)
    }

    fn delete(&self, path: &[u8], recursive: bool) -> Result<()> {
        self.call("delete", path, [json!({"recursive": recursive})], Retry::OnlyIfRefused).map(drop)
    }
}

fn temporary_in(folder: &[u8]) -> BString {
    path::join(folder, format!(".grasp-{:016x}", fastrand::u64(..)).as_bytes())
}

impl Writable for Afs {
    fn create(&self, path: &[u8], how: WriteMode, _mode: u32) -> Result<Box<dyn Sink>> {
        let present = occupant(self, path)?.map(|metadata| metadata.kind);
        match (how, present) {
            (WriteMode::Exclusive, Some(_)) => return Err(Code::Exists.into()),
            (_, present) => present.map_or(Ok(()), Kind::require_file)?,
        }
        let mut upload =
            Upload { client: self.0.clone(), path: path.into(), how, data: Vec::new(), position: 0, is_dirty: false };
        match (how, present) {
            (WriteMode::Replace, _) => upload.is_dirty = true,
            (WriteMode::Exclusive, _) => self.0.write(path, b"", "create")?,
            (WriteMode::Truncate, _) => self.0.write(path, b"", "replace")?,
            (_, None) => self.0.write(path, b"", "append")?,
            (WriteMode::Update, Some(_)) => upload.data = self.contents(path)?,
            (WriteMode::Append, Some(_)) => {}
        }
        Ok(Box::new(upload))
    }

    /// AFS has no call for it, but a folder that is made for a file outlasts the file.
    fn mkdir(&self, path: &[u8], _mode: u32) -> Result<()> {
        if occupant(self, path)?.is_some() {
            return Err(Code::Exists.into());
        }
        let marker = temporary_in(path);
        self.0.write(&marker, b"", "create").and_then(|()| self.0.delete(&marker, false))?;
        occupant(self, path)?.map(drop).ok_or_else(|| Error::unsupported("this AFS server keeps no empty folders"))
    }

    fn unlink(&self, path: &[u8]) -> Result<()> {
        self.stat(path)?.kind.may_give_way(false)?;
        self.0.delete(path, false)
    }

    fn rmdir(&self, path: &[u8]) -> Result<()> {
        self.stat(path)?.kind.may_give_way(true)?;
        if !self.list(path)?.is_empty() {
            return Err(Code::NotEmpty.into());
        }
        // AFS's own server removes even an empty folder only recursively.
        self.0.delete(path, !self.0.is_grasp())
    }

    fn rename(&self, from: &[u8], to: &[u8]) -> Result<()> {
        if from == to {
            return self.stat(from).map(drop);
        }
        check_move(self, from, to)?;
        self.0.rename(from, to)
    }

    fn truncate(&self, path: &[u8], size: u64) -> Result<()> {
        let (mut data, size) = (self.contents(path)?, size.try_into().unwrap_or(usize::MAX));
        Limit::Memory.check(size)?;
        data.resize(size, 0);
        self.0.replace(path, &data)
    }

    fn remove_tree(&self, path: &[u8]) -> Result<bool> {
        self.0.delete(path, true).map(|()| true)
    }
}

/// A file being written. `data` is all of it when it is replaced or updated, and otherwise what is yet to be appended.
struct Upload {
    client: Arc<Client>,
    path: BString,
    how: WriteMode,
    data: Vec<u8>,
    position: usize,
    is_dirty: bool,
}

impl Upload {
    fn is_whole(&self) -> bool {
        matches!(self.how, WriteMode::Replace | WriteMode::Update)
    }

    fn send(&mut self) -> Result<()> {
        match std::mem::take(&mut self.is_dirty) {
            false => Ok(()),
            true if self.is_whole() => self.client.replace(&self.path, &self.data),
            true => {
                self.position = 0;
                self.client.append(&self.path, &std::mem::take(&mut self.data))
            }
        }
    }
}

impl Sink for Upload {
    fn write(&mut self, data: &[u8]) -> Result<()> {
        let end = self.position.saturating_add(data.len());
        Limit::Memory.check(end)?;
        self.data.resize(self.data.len().max(end), 0);
        self.data[self.position..end].copy_from_slice(data);
        (self.position, self.is_dirty) = (end, true);
        // After an ASCII byte no character is cut in two.
        let is_due = !self.is_whole() && end >= PIECE && data.last().is_some_and(u8::is_ascii);
        if is_due { self.send() } else { Ok(()) }
    }

    fn seek(&mut self, offset: u64) -> Result<()> {
        if !self.is_whole() {
            self.send()?;
            (self.data, self.how) = (Afs(self.client.clone()).contents(&self.path)?, WriteMode::Update);
        }
        self.position = offset.try_into().unwrap_or(usize::MAX);
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        if self.how == WriteMode::Replace { Ok(()) } else { self.send() }
    }

    fn close(&mut self) -> Result<()> {
        self.send()
    }
}
