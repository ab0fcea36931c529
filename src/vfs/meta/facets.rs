//! What is inside `__meta__`: a file's versions, its named parts and its edges.

use bstr::{BString, ByteSlice};

use super::Node;
use crate::error::{Code, Result};
use crate::text::chunks::{self, Chunk};
use crate::vfs::{Direction, Entry, Fs, Kind, Metadata, Place, Version, path};

const READ_ONLY: u32 = 0o444;

/// `versions/N`.
pub fn versions(_: &Fs, subject: &Place, inner: &[u8]) -> Result<Node> {
    let history = subject.mount.provider()?.history();
    let versions = history.map(|history| history.versions(subject.inner())).transpose()?.unwrap_or_default();
    let metadata = |version: &Version| Metadata::file(version.size).with_mode(READ_ONLY).with_time(version.modified);
    if inner == b"/" {
        return Ok(Node::Folder(
            versions.iter().map(|version| Entry::with(version.number.to_string(), metadata(version))).collect(),
        ));
    }
    let version = versions.iter().find(|version| version.number.to_string().as_bytes() == &inner[1..]);
    let (history, version) = history.zip(version).ok_or(Code::NotFound)?;
    Ok(Node::File(metadata(version), history.open_version(subject.inner(), version.number)?))
}

/// `chunks/NAME`. A section also answers to its heading, and a method to its own name if no other has it.
pub fn chunks(fs: &Fs, subject: &Place, inner: &[u8]) -> Result<Node> {
    let text = if fs.stat(&subject.path)?.is_file() { fs.read(&subject.path)? } else { Vec::new() };
    let found = chunks::chunks(&subject.path, &text);
    let metadata = |chunk: &Chunk| Metadata::file(chunk.range.len() as u64).with_mode(READ_ONLY);
    if inner == b"/" {
        return Ok(Node::Folder(found.iter().map(|chunk| Entry::with(&*chunk.name, metadata(chunk))).collect()));
    }
    let name = inner[1..].to_str_lossy();
    let alike: Vec<&Chunk> = found
        .iter()
        .filter(|chunk| chunk.name == chunks::slug(&name) || chunk.name.rsplit('.').next() == Some(&name))
        .collect();
    let chunk = found
        .iter()
        .find(|chunk| chunk.name == name)
        .or(alike.first().copied().filter(|_| alike.len() == 1))
        .ok_or(Code::NotFound)?;
    Ok(Node::File(metadata(chunk), text[chunk.range.clone()].to_vec().into()))
}

/// `edges/{out,in}/TYPE/PATH`, where the file holds the path of the other end.
pub fn edges(fs: &Fs, subject: &Place, inner: &[u8]) -> Result<Node> {
    subject.mount.stat(subject.inner())?;
    let (edges, mut files) = (fs.edges(&subject.mount)?, Vec::new());
    for (name, direction) in [("/in", Direction::In), ("/out", Direction::Out)] {
        for edge in edges.of(&[subject.inner().into()], direction)? {
            let other = path::nest(subject.mount.path(), edge.far_end(direction));
            files.push((path::nest(&path::join(name.as_bytes(), &edge.kind), &other), other));
        }
    }
    let below = files.iter().filter_map(|(file, _)| path::within(file, inner).filter(|rest| *rest != b"/"));
    let entry = |rest: &[u8]| {
        Entry::new(
            path::names(rest).next().unwrap_or_default(),
            if path::names(rest).count() > 1 { Kind::Folder } else { Kind::File },
        )
    };
    let mut entries: Vec<Entry> =
        if inner == b"/" { [b"in/*", &b"out/*"[..]].map(entry).into() } else { below.map(entry).collect() };
    // An edge to a folder gives way to the edges to what is in it.
    entries.sort_by(|a, b| (&a.name, a.kind != Kind::Folder).cmp(&(&b.name, b.kind != Kind::Folder)));
    entries.dedup_by(|a, b| a.name == b.name);
    if !entries.is_empty() || matches!(inner, b"/in" | b"/out") {
        return Ok(Node::Folder(entries));
    }
    let other: &BString = &files.iter().find(|(file, _)| file == inner).ok_or(Code::NotFound)?.1;
    Ok(Node::File(Metadata::file(other.len() as u64 + 1).with_mode(READ_ONLY), [other, &b"\n"[..]].concat().into()))
}
