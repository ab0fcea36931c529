//! Files as MCP resources, named `file:///PATH` by their paths in the tree.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use rmcp::model::{ListResourcesResult, ReadResourceResult, Resource, ResourceContents, ResourceTemplate};

use crate::error::{Code, Error, Result};
use crate::vfs::{Fs, Kind, path};

const PAGE: usize = 500;
/// A resource travels whole in one message.
const MAX_SIZE: u64 = 16 << 20;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

pub fn template() -> ResourceTemplate {
    ResourceTemplate::new("file:///{+path}", "file").with_description("Any file or folder of the mounts, by its path")
}

fn uri(path: &[u8]) -> String {
    format!("file://{}", percent_encode(path, ESCAPED))
}

fn path_of(uri: &str) -> Result<Vec<u8>> {
    let path = uri.strip_prefix("file://").filter(|path| path.starts_with('/'));
    Ok(percent_decode_str(path.ok_or_else(|| Error::invalid("a resource is named file:///PATH"))?).collect())
}

/// One page of files. The cursor is the last one of the page before.
pub fn list(files: &Fs, cursor: Option<&str>) -> Result<ListResourcesResult> {
    let after = cursor.map(path_of).transpose()?.unwrap_or_default();
    let mounts = files.tree().mounts();
    let mut page = ListResourcesResult::with_all_items(Vec::new());
    let mut walk = files.walk(b"/");
    while let Some(step) = walk.next() {
        // A folder that can't be listed fails when it is read, and need not hide the other mounts.
        let Ok(step) = step else { continue };
        let mount = mounts.iter().find(|mount| mount.path() == step.path);
        let is_new = path::names(&step.path).gt(path::names(&after));
        // Of these only the top folder is listed, and the template reaches the rest.
        let is_opaque = mount.is_some_and(|mount| mount.system || !mount.is_quick_to_walk);
        if is_opaque || !is_new && step.depth > 0 && path::within(&after, &step.path).is_none() {
            walk.skip_folder();
        }
        if is_new && (step.kind == Kind::File || mount.is_some_and(|mount| is_opaque && !mount.system)) {
            page.resources.push(Resource::new(uri(&step.path), step.path.to_string()));
            if page.resources.len() == PAGE {
                page.next_cursor = Some(uri(&step.path));
                break;
            }
        }
    }
    Ok(page)
}

/// A file's contents, or a folder's names.
pub fn read(files: &Fs, uri: String) -> Result<ReadResourceResult> {
    let path = path_of(&uri)?;
    let mut bytes = Vec::new();
    if files.stat(&path)?.is_folder() {
        for entry in files.list(&path)? {
            bytes.extend([&entry.name[..], if entry.kind == Kind::Folder { b"/\n" } else { b"\n" }].concat());
        }
    } else {
        std::io::Read::read_to_end(&mut std::io::Read::take(files.open(&path)?, MAX_SIZE + 1), &mut bytes)?;
    }
    if bytes.len() as u64 > MAX_SIZE {
        let error = Error::new(Code::Invalid, format!("a resource is at most {MAX_SIZE} bytes"));
        return Err(error.about(path).hint("read parts of it with the shell tool"));
    }
    Ok(ReadResourceResult::new(vec![match String::from_utf8(bytes) {
        Ok(text) => ResourceContents::text(text, uri).with_mime_type("text/plain"),
        Err(binary) => {
            let kind = infer::get(binary.as_bytes()).map_or("application/octet-stream", |kind| kind.mime_type());
            ResourceContents::blob(STANDARD.encode(binary.as_bytes()), uri).with_mime_type(kind)
        }
    }]))
}
