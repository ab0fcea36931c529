//! Changing an AFS server's tree. It makes missing folders by itself, so each change first checks what a system
//! call would.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bstr::{BString, ByteSlice};
use serde_json::json;

use super::{Afs, Client};
use crate::error::{Code, Error, Result};
use crate::providers::checks::{check_move, occupant};
use crate::providers::net::Retry;
use crate::providers::whole::{self, Whole};
use crate::stream::Sink;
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
            let (piece, rest) = data.split_at(crate::text::boundary(data, PIECE));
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
    path::join(folder, path::draft_name().as_bytes())
}

impl Writable for Afs {
    fn create(&self, path: &[u8], mut how: WriteMode, _mode: u32) -> Result<Box<dyn Sink>> {
        let mut present = occupant(self, path)?.map(|metadata| metadata.kind);
        // Only the server can tell which of two came first.
        if how == WriteMode::Exclusive && present.is_none() {
            self.0.write(path, b"", "create")?;
            (how, present) = (WriteMode::Append, Some(Kind::File));
        }
        let ((reader, read), (writer, written)) = [(); 2].map(|()| (self.0.clone(), BString::from(path))).into();
        let save = move |bytes: &[u8], append: bool| match append {
            true if bytes.is_empty() => writer.write(&written, bytes, "append"),
            true => writer.append(&written, bytes),
            false => writer.replace(&written, bytes),
        };
        Ok(Whole::as_it_goes(how, present, move || Afs(reader.clone()).contents(&read), save)?
            .in_pieces(PIECE)
            .begun()?)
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
        let mut data = self.contents(path)?;
        whole::resize(&mut data, size)?;
        self.0.replace(path, &data)
    }

    fn remove_tree(&self, path: &[u8]) -> Result<bool> {
        self.0.delete(path, true).map(|()| true)
    }
}
