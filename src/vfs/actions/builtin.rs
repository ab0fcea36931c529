//! The actions of every mount: a file's `checksum`, and a folder's `archive`. They see only what the caller sees.

use std::io::{self, Write};

use bstr::{BString, ByteSlice};
use jiff::tz::TimeZone;
use serde_json::{Value, json};
use sha2::Digest;

use super::{Action, Arguments};
use crate::error::{Error, Result};
use crate::stream::Output;
use crate::vfs::{FollowLinks, Fs, Kind, Metadata, WriteMode, path};

const ALGORITHMS: [&str; 4] = ["sha256", "md5", "sha1", "sha512"];
const FORMATS: [&str; 2] = ["tar.gz", "zip"];

pub fn of(kind: Kind) -> Vec<Action> {
    let choice = |names: &[&str]| json!({"type": "string", "enum": names, "default": names[0]});
    let checksum = Action::new("checksum", "Compute the hash of a file")
        .optional("algorithm", choice(&ALGORITHMS), "the hash function")
        .read_only();
    let archive = Action::new("archive", "Pack the files in this folder into an archive in /tmp")
        .optional("format", choice(&FORMATS), "the kind of archive")
        .optional("pattern", "string", "only files whose path from this folder matches, such as **/*.md")
        .read_only();
    match kind {
        Kind::File => vec![checksum],
        Kind::Folder => vec![archive, checksum.required("path", "string", "the file, from this folder")],
        _ => Vec::new(),
    }
}

pub fn run(fs: &Fs, subject: &[u8], action: &Action, arguments: &Arguments) -> Result<Value> {
    let text = |name: &str| arguments.get(name).and_then(Value::as_str);
    if action.name == "archive" {
        return archive(fs, subject, text("format").unwrap_or(FORMATS[0]), text("pattern"));
    }
    let path = &path::nest(subject, &path::clean(b"/", text("path").unwrap_or_default().as_bytes()));
    let algorithm = text("algorithm").unwrap_or(ALGORITHMS[0]);
    let (hash, size) = match algorithm {
        "md5" => hash::<md5::Md5>(fs, path),
        "sha1" => hash::<sha1::Sha1>(fs, path),
        "sha512" => hash::<sha2::Sha512>(fs, path),
        _ => hash::<sha2::Sha256>(fs, path),
    }?;
    Ok(json!({"hash": hash, "algorithm": algorithm, "size": size, "path": path.to_str_lossy()}))
}

fn hash<D: Digest>(fs: &Fs, path: &[u8]) -> Result<(String, usize)> {
    let (mut input, mut hasher, mut size) = (fs.open(path)?, D::new(), 0);
    while let Some(chunk) = input.chunk()? {
        hasher.update(chunk);
        size += chunk.len();
    }
    Ok((data_encoding::HEXLOWER.encode(&hasher.finalize()), size))
}

/// A file to pack.
struct Member {
    name: BString,
    path: BString,
    metadata: Metadata,
}

fn archive(fs: &Fs, folder: &[u8], format: &str, pattern: Option<&str>) -> Result<Value> {
    let glob = pattern.map(path::matcher).transpose()?;
    let mut members = Vec::new();
    for step in fs.walk(folder).follow(FollowLinks::Start) {
        let step = step?;
        let name = path::relative(&step.path, folder);
        if step.kind == Kind::File && glob.as_ref().is_none_or(|glob| glob.is_match(name.to_path_lossy())) {
            let mut metadata = step.metadata(fs)?.into_owned();
            metadata.size = Some(fs.size(&step.real, &metadata)?);
            members.push(Member { name, path: step.real, metadata });
        }
    }
    let target = format!("/tmp/archive-{:016x}.{format}", fastrand::u64(..));
    let mut out = fs.create(target.as_bytes(), WriteMode::Replace)?;
    if format == "zip" { zip(fs, &members, &mut out) } else { tar(fs, &members, &mut out) }?;
    out.close()?;
    let size = fs.stat(target.as_bytes())?.size;
    Ok(json!({"outputPath": target, "size": size, "fileCount": members.len(), "format": format}))
}

fn tar(fs: &Fs, members: &[Member], out: &mut Output) -> Result<()> {
    let mut builder = tar::Builder::new(flate2::write::GzEncoder::new(out, flate2::Compression::default()));
    for Member { name, path, metadata } in members {
        let (mut header, size) = (tar::Header::new_gnu(), metadata.size.unwrap_or_default());
        header.set_size(size);
        header.set_mode(metadata.mode);
        header.set_mtime(metadata.modified.as_second().try_into().unwrap_or_default());
        let mut contents = io::Read::take(fs.open(path)?, size);
        builder.append_data(&mut header, name.to_path_lossy(), &mut contents)?;
        if contents.limit() > 0 {
            return Err(Error::invalid("it shrank while it was read").about(path));
        }
    }
    builder.into_inner()?.finish()?.flush()
}

fn zip(fs: &Fs, members: &[Member], out: &mut Output) -> Result<()> {
    let mut writer = zip::ZipWriter::new_stream(out);
    for Member { name, path, metadata } in members {
        let options = zip::write::SimpleFileOptions::default()
            .unix_permissions(metadata.mode)
            .last_modified_time(TimeZone::UTC.to_datetime(metadata.modified).try_into().unwrap_or_default())
            .large_file(metadata.size > Some(u64::from(u32::MAX / 2)));
        writer.start_file(name.to_str_lossy(), options).map_err(io::Error::from)?;
        io::copy(&mut fs.open(path)?, &mut writer)?;
    }
    Ok(writer.finish().map_err(io::Error::from)?.flush()?)
}
