//! AFS's methods that change things.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bstr::ByteSlice;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Params;
use super::entry::{self, sidecar};
use crate::error::{Code, Error, Result};
use crate::frontends::http::openfs::write_with_folders;
use crate::stream::{Limit, check, lock};
use crate::vfs::{Fs, Kind, WriteMode, path};

/// Held from the read to the write of metadata, so that two at once do not lose one.
static EDITING: Mutex<()> = Mutex::new(());

#[derive(Deserialize)]
#[serde(expecting = "an object such as {\"content\": \"text\"}")]
struct Payload {
    content: Option<Value>,
    meta: Option<Map<String, Value>>,
    patches: Option<Vec<Patch>>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Deserialize)]
struct Patch {
    op: Operation,
    target: String,
    content: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Operation {
    StrReplace,
    InsertBefore,
    InsertAfter,
    Delete,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Mode {
    #[default]
    Replace,
    Append,
    Prepend,
    Create,
    Update,
    Patch,
}

#[derive(Default, Deserialize)]
struct Options {
    mode: Option<Mode>,
    recursive: Option<bool>,
    overwrite: Option<bool>,
}

pub fn write(files: &Fs, path: &[u8], mut params: Params) -> Result<Value> {
    let Payload { mut content, meta, patches, rest } = params.required("content")?;
    if params.0.contains_key("mode") || rest.contains_key("mode") {
        return Err(Error::invalid("mode belongs in options"));
    }
    if let (Some(key), None, None, None) = (rest.keys().next(), &content, &meta, &patches) {
        return Err(
            Error::invalid(format!("there is nothing to write in '{key}'")).hint("send content, meta or patches")
        );
    }
    let (mode, mut meta) = (params.optional::<Options>("options")?.mode.unwrap_or_default(), meta.unwrap_or_default());
    if entry::is_page(files, path) && !meta.is_empty() {
        content = Some(json!({"content": content, "meta": std::mem::take(&mut meta)}));
    }
    let is_encoded =
        meta.get("contentType").is_some_and(|kind| kind == "base64") && meta.remove("contentType").is_some();
    let bytes = match content {
        Some(Value::String(text)) if is_encoded => {
            Some(STANDARD.decode(text).map_err(|error| Error::invalid(format!("bad base64: {error}")))?)
        }
        Some(Value::String(text)) => Some(text.into_bytes()),
        other => other.map(|value| format!("{value:#}").into_bytes()),
    };
    match (mode, patches, bytes) {
        (Mode::Patch, Some(patches), None) => files.edit(path, |old| patches.iter().try_fold(old?, apply))?,
        (Mode::Patch, ..) | (_, Some(_), _) => {
            return Err(Error::invalid("patches go with mode patch, and with no content"));
        }
        (_, None, Some(bytes)) => store(files, path, mode, &bytes)?,
        (_, None, None) if mode == Mode::Create || files.lstat(path).is_err() => store(files, path, mode, b"")?,
        (_, None, None) => {}
    }
    if !meta.is_empty() {
        let _editing = lock(&EDITING)?;
        let mut all = entry::attached(files, path)?;
        all.extend(meta);
        write_with_folders(files, &sidecar(files, path), format!("{:#}\n", Value::from(all)).as_bytes())?;
    }
    Ok(json!({"data": entry::describe_fully(files, path)?}))
}

fn store(files: &Fs, path: &[u8], mode: Mode, bytes: &[u8]) -> Result<()> {
    if mode == Mode::Update {
        files.stat(path)?;
    }
    files.mkdir_all(path::parent(path))?;
    let how = match mode {
        Mode::Append => WriteMode::Append,
        Mode::Create => WriteMode::Exclusive,
        Mode::Prepend => {
            return files.edit(path, |old| match old {
                Err(error) if error.code() == Code::NotFound => Ok(bytes.to_vec()),
                old => Ok([bytes, &old?].concat()),
            });
        }
        _ => WriteMode::Replace,
    };
    let mut out = files.create(path, how)?;
    out.write(bytes).and_then(|()| out.close()).map_err(|error| error.about(path))
}

fn apply(mut text: Vec<u8>, Patch { op, target, content }: &Patch) -> Result<Vec<u8>> {
    check()?;
    let missing = || Error::new(Code::NotFound, format!("the patch's target was not found: {target}"));
    let start = text.find(target).ok_or_else(missing)?;
    if target.is_empty() || text.rfind(target) != Some(start) {
        return Err(Error::invalid(format!("the patch's target is ambiguous: {target}")).hint("it must occur once"));
    }
    let (end, content) = (start + target.len(), content.as_deref().unwrap_or_default());
    let (range, content) = match op {
        Operation::StrReplace => (start..end, content),
        Operation::InsertBefore => (start..start, content),
        Operation::InsertAfter => (end..end, content),
        Operation::Delete => (start..end, ""),
    };
    text.splice(range, content.bytes());
    Limit::Memory.check(text.len()).map(|()| text)
}

pub fn delete(files: &Fs, path: &[u8], mut params: Params) -> Result<Value> {
    let recursive = params.optional::<Options>("options")?.recursive.unwrap_or(false);
    if !files.lstat(path)?.is_folder() {
        files.unlink(path)?;
    } else if !recursive || files.tree().place(path.into()).is_pinned() {
        // A mount point can't be removed, so nothing in it is.
        files.rmdir(path)?;
    } else if !files.remove_tree(path)? {
        files.batch(path, || {
            files.walk(path).revisit_folders().try_for_each(|step| match step? {
                step if step.kind != Kind::Folder => files.unlink(&step.real),
                step if step.leaving => files.rmdir(&step.real),
                _ => Ok(()),
            })
        })?;
    }
    move_metadata(files, path, None)?;
    Ok(json!({"message": format!("Deleted {}", path.as_bstr())}))
}

pub fn rename(files: &Fs, from: &[u8], mut params: Params) -> Result<Value> {
    let to = path::clean(b"/", params.required::<String>("newPath")?.as_bytes());
    let overwrite = params.optional::<Options>("options")?.overwrite.unwrap_or(false);
    files.lstat(from)?;
    if !overwrite && files.lstat(&to).is_ok() {
        return Err(Error::from(Code::Exists).about(&to).hint("overwrite: true in options replaces it"));
    }
    let mount_of = |path: &[u8]| files.tree().place(path.into()).mount;
    if std::sync::Arc::ptr_eq(&mount_of(from), &mount_of(&to)) {
        files.mkdir_all(path::parent(&to))?;
    }
    files.rename(from, &to)?;
    if from != to {
        move_metadata(files, &to, None)?;
        move_metadata(files, from, Some(&to))?;
    }
    Ok(json!({"message": format!("Renamed {} to {to}", from.as_bstr())}))
}

/// Makes what is attached to `from` follow it to `to`, or go with it.
fn move_metadata(files: &Fs, from: &[u8], to: Option<&[u8]>) -> Result<()> {
    let old = sidecar(files, from);
    let Ok(text) = files.read(&old) else { return Ok(()) };
    to.map_or(Ok(()), |to| write_with_folders(files, &sidecar(files, to), &text))?;
    files.unlink(&old)?;
    // It stays for as long as it holds another file's.
    let _ = files.rmdir(path::parent(&old));
    Ok(())
}

/// A refusal fails the call; an action that ran and failed is a result.
pub fn exec(files: &Fs, path: &[u8], mut params: Params) -> Result<Value> {
    let outcome = files.run(path, &params.optional("args")?)?;
    Ok(match outcome.error {
        None => json!({"success": true, "data": outcome.data}),
        Some(error) => {
            json!({"success": false, "error": {"code": error.code().kind().to_uppercase(), "message": error.to_string()}})
        }
    })
}
