//! A file as AFS describes it, and the metadata that clients attach to files.

use bstr::{BString, ByteSlice};
use serde_json::{Map, Value, json};

use crate::error::{Code, Result};
use crate::providers::net::media_type;
use crate::providers::ui;
use crate::vfs::{Fs, Kind, Metadata, path};

/// Beside a file, the folder that holds its clients' metadata. AFS's own file provider reserves the same name.
pub const SIDECARS: &[u8] = b".afs";

/// The entry of what is at `path`, with no content.
pub fn describe(path: &[u8], metadata: &Metadata) -> Value {
    let mut meta = match (metadata.is_folder(), metadata.size) {
        (true, _) => json!({"kind": "fs:directory", "childrenCount": -1}),
        (false, None) => json!({"kind": "fs:file", "mimeType": media_type(path)}),
        (false, Some(size)) => json!({"kind": "fs:file", "mimeType": media_type(path), "size": size}),
    };
    meta["mode"] = metadata.mode.into();
    let path = path.to_str_lossy();
    json!({"id": path, "path": path, "updatedAt": metadata.modified.to_string(), "meta": meta})
}

/// The same from `lstat`'s answer. A link is described as what it leads to, with that path in `linkTo`.
pub fn describe_following(files: &Fs, path: &[u8], own: &Metadata) -> Value {
    let dangling = || Some((own.clone(), path::clean(path::parent(path), &files.read_link(path).ok()?)));
    let follow = || files.stat(path).ok().zip(files.real_path(path).ok()).or_else(dangling);
    let Some((target, real)) = (own.kind == Kind::Link).then(follow).flatten() else { return describe(path, own) };
    let mut entry = describe(path, &target);
    entry["linkTo"] = real.to_string().into();
    entry
}

/// The entry with all that takes a further look: its clients' metadata and its actions.
pub fn describe_fully(files: &Fs, path: &[u8]) -> Result<Value> {
    let mut entry = describe_following(files, path, &files.lstat(path)?);
    if let Some(meta) = entry["meta"].as_object_mut() {
        for (key, value) in attached(files, path).unwrap_or_default() {
            meta.entry(key).or_insert(value);
        }
    }
    if let Ok(action) = files.action(path) {
        let described = action.to_json();
        entry["meta"]["kind"] = "afs:executable".into();
        for key in ["name", "description", "inputSchema", "severity", "readOnly"] {
            entry["meta"][key] = described[key].clone();
        }
    }
    entry["actions"] = files.actions(path).unwrap_or_default().iter().map(|action| action.to_json()).collect();
    Ok(entry)
}

/// Where the metadata of `path` is kept. That of a mount point is inside it.
pub fn sidecar(files: &Fs, path: &[u8]) -> BString {
    let is_top = files.tree().place(path.into()).inner() == b"/";
    let (folder, name) = if is_top { (path, &b""[..]) } else { (path::parent(path), path::file_name(path)) };
    path::join(&path::join(folder, SIDECARS), &[name, b".json"].concat())
}

/// What clients have attached to `path`.
pub fn attached(files: &Fs, path: &[u8]) -> Result<Map<String, Value>> {
    match files.read(&sidecar(files, path)) {
        Err(error) if matches!(error.code(), Code::NotFound | Code::NotADirectory) => Ok(Map::new()),
        text => Ok(serde_json::from_slice(&text?).unwrap_or_default()),
    }
}

/// Whether `path` is on a `ui` mount, whose files are JSON values to AFS and not text.
pub fn is_page(files: &Fs, path: &[u8]) -> bool {
    files.tree().place(path.into()).mount.kind == ui::KIND.name
}
