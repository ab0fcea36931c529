//! AFS's methods that change nothing.

use std::collections::VecDeque;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bstr::{BString, ByteSlice};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Params;
use super::entry::{self, SIDECARS};
use crate::error::{Code, Error, Result};
use crate::stream::{Limit, check};
use crate::text::regex::{self, Regex, Syntax};
use crate::vfs::{Entry, FollowLinks, Fs, Kind, Metadata, Mode, Mount, path};

const DEFAULT_LIMIT: usize = 1000;
/// Bytes of a matching line that go in a search's summary.
const MAX_SUMMARY: usize = 1000;

/// `{"data": value}`, without copying it.
fn data(value: impl Into<Value>) -> Value {
    Value::Object([("data".to_owned(), value.into())].into_iter().collect())
}

pub fn stat(files: &Fs, path: &[u8], _: Params) -> Result<Value> {
    entry::describe_fully(files, path).map(data)
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ReadOptions {
    start_line: Option<usize>,
    end_line: Option<i64>,
}

pub fn read(files: &Fs, path: &[u8], mut params: Params) -> Result<Value> {
    let ReadOptions { start_line, end_line } = params.optional("options")?;
    let mut entry = match entry::describe_fully(files, path) {
        Err(error) if matches!(error.code(), Code::NotFound | Code::NotADirectory) => {
            let content = reserved(files, path).ok_or(error)??;
            let (path, meta) = (path.to_str_lossy(), if content.is_object() { content.clone() } else { json!({}) });
            return Ok(data(json!({"id": path, "path": path, "content": content, "meta": meta})));
        }
        entry => entry?,
    };
    if entry["meta"]["childrenCount"] == -1 {
        return Ok(data(entry));
    }
    let bytes = files.read(path)?;
    entry["meta"]["size"] = bytes.len().into();
    entry["content"] = match String::from_utf8(bytes) {
        Ok(text) if entry::is_page(files, path) => serde_json::from_str(&text).unwrap_or(text.into()),
        Ok(text) if start_line.is_some() || end_line.is_some() => {
            let (first, total) = (start_line.unwrap_or(1).max(1), text.split_terminator('\n').count());
            let last = end_line.and_then(|line| usize::try_from(line).ok()).map_or(total, |line| line.min(total));
            entry["meta"]["lineRange"] = json!({"startLine": first, "endLine": last, "totalLines": total});
            text.split_terminator('\n').take(last).skip(first - 1).collect::<Vec<_>>().join("\n").into()
        }
        Ok(text) => text.into(),
        Err(binary) => {
            entry["meta"]["contentType"] = "base64".into();
            STANDARD.encode(binary.as_bytes()).into()
        }
    };
    Ok(data(entry))
}

/// The content of `P/.meta`, `P/.meta/.capabilities` or `/.knowledge[/NAME]`, if `path` is one of them.
fn reserved(files: &Fs, path: &[u8]) -> Option<Result<Value>> {
    if let Some(subject) = path::within(path, b"/.knowledge") {
        return Some(files.explain(subject).map(Value::from));
    }
    let is_capabilities = path::file_name(path) == b".capabilities";
    let marked =
        Some(if is_capabilities { path::parent(path) } else { path }).filter(|path| path.ends_with(b"/.meta"))?;
    let subject = path::parent(marked);
    Some(entry::describe_fully(files, subject).map(|mut entry| {
        let (mount, mounts) = (files.tree().place(subject.into()).mount, files.tree().mounts());
        if is_capabilities {
            return json!({"schemaVersion": 1, "provider": "grasp", "description": mount.description, "tools": [],
                "actions": entry["actions"], "operations": operations(&mount)});
        }
        if subject == b"/" {
            let describe = |mount: &Mount| {
                json!({"name": path::file_name(mount.path()).to_str_lossy(), "path": mount.path().to_str_lossy(), "operations": operations(mount)})
            };
            entry["meta"]["description"] = "The mounts of grasp".into();
            entry["meta"]["mountedProviders"] = mounts.iter().map(|mount| describe(mount)).collect();
        }
        entry["meta"].take()
    }))
}

fn operations(mount: &Mount) -> Value {
    let writes = mount.mode != Mode::ReadOnly;
    json!({"read": true, "list": true, "stat": true, "search": true, "explain": true, "exec": true,
        "write": writes, "delete": writes, "rename": writes})
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ListOptions {
    max_depth: Option<usize>,
    offset: Option<usize>,
    limit: Option<usize>,
    max_children: Option<usize>,
    pattern: Option<String>,
    order_by: Option<Vec<(String, Order)>>,
    /// Whether `.afs` folders are listed, so that a copy of a tree is whole.
    reserved: Option<bool>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Order {
    Asc,
    Desc,
}

/// Breadth first. `total` counts all that would be listed with no offset or limit.
pub fn list(files: &Fs, top: &[u8], mut params: Params) -> Result<Value> {
    let options: ListOptions = params.optional("options")?;
    let pattern = options.pattern.as_deref().map(path::matcher).transpose()?;
    let (max_depth, order) = (options.max_depth.unwrap_or(1), options.order_by.unwrap_or_default());
    let offset = options.offset.unwrap_or(0);
    let wanted = offset..offset.saturating_add(options.limit.unwrap_or(DEFAULT_LIMIT));

    let mut folders =
        VecDeque::from_iter((files.stat(top)?.is_folder() && max_depth > 0).then(|| (BString::from(top), 1)));
    let (mut entries, mut total) = (Vec::new(), 0);
    while let Some((folder, depth)) = folders.pop_front() {
        let children = files
            .list_described(&folder)?
            .into_iter()
            .filter(|child| options.reserved == Some(true) || child.name != SIDECARS || child.kind != Kind::Folder);
        for child in children.take(options.max_children.unwrap_or(usize::MAX)) {
            let path = path::join(&folder, &child.name);
            if child.kind == Kind::Folder && depth < max_depth {
                folders.push_back((path.clone(), depth + 1));
            }
            let names = [child.name.clone(), path::relative(&path, top)];
            if pattern.as_ref().is_some_and(|glob| !names.iter().any(|name| glob.is_match(&*name.to_str_lossy()))) {
                continue;
            }
            if !order.is_empty() || wanted.contains(&total) {
                entries.push(describe_child(files, &path, child)?);
                Limit::Words.check(entries.len())?;
            }
            total += 1;
        }
    }
    if !order.is_empty() {
        sort(&mut entries, &order);
        entries = entries.into_iter().take(wanted.end).skip(offset).collect();
    }
    let mut listing = data(entries);
    listing["total"] = total.into();
    Ok(listing)
}

fn describe_child(files: &Fs, path: &[u8], child: Entry) -> Result<Value> {
    if path::parent(path).ends_with(b"/.actions") {
        return entry::describe_fully(files, path);
    }
    // A mount that is down is still a folder, and must not hide the others.
    let known = child.metadata.map(|metadata| *metadata).or_else(|| files.lstat(path).ok());
    check()?;
    Ok(entry::describe_following(files, path, &known.unwrap_or_else(|| Metadata::new(child.kind, None))))
}

fn sort(entries: &mut [Value], order: &[(String, Order)]) {
    for (field, direction) in order.iter().rev() {
        let field = if field == "name" { "path" } else { field.trim_start_matches("meta.") };
        let key = |entry: &Value| {
            let value = entry.get(field).unwrap_or(&entry["meta"][field]);
            (value.as_i64(), value.as_str().map(str::to_owned))
        };
        match direction {
            Order::Asc => entries.sort_by_cached_key(key),
            Order::Desc => entries.sort_by_cached_key(|entry| std::cmp::Reverse(key(entry))),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct SearchOptions {
    limit: Option<usize>,
    case_sensitive: Option<bool>,
}

/// The text files with a line that matches a regex, as `rg -l` would find them.
pub fn search(files: &Fs, top: &[u8], mut params: Params) -> Result<Value> {
    let (query, options): (String, SearchOptions) = (params.required("query")?, params.optional("options")?);
    let ignore_case = !options.case_sensitive.unwrap_or(false);
    let regex = Regex::new(query.as_bytes(), regex::Options::new(Syntax::Rust).ignore_case(ignore_case))?;
    let (mut walk, mut found, mut skipped) = (files.walk(top).follow(FollowLinks::Start), Vec::new(), Vec::new());
    files.stat(top)?;
    while found.len() < options.limit.unwrap_or(usize::MAX)
        && let Some(step) = walk.next()
    {
        let searched = step.and_then(|step| {
            if step.kind == Kind::Folder && step.depth > 0 && [SIDECARS, b".git"].contains(&step.name()) {
                walk.skip_folder();
            } else if step.kind == Kind::File
                && let Some(line) = first_match(files, &step.real, &regex)?
            {
                let mut entry = entry::describe(&step.path, &*step.metadata(files)?);
                entry["summary"] = line.into();
                found.push(entry);
            }
            Ok(())
        });
        match searched {
            Err(error) if !error.is_fatal() => skipped.push(error.to_string()),
            searched => searched?,
        }
    }
    let mut result = data(found);
    if !skipped.is_empty() {
        result["message"] = format!("Not searched: {}", skipped.join("; ")).into();
    }
    Ok(result)
}

fn first_match(files: &Fs, file: &[u8], regex: &Regex) -> Result<Option<String>> {
    let mut input = files.open(file)?;
    if input.fill()?.contains(&0) {
        return Ok(None);
    }
    while let Some(line) = input.record(b'\n')? {
        if regex.is_match(line)? {
            return Ok(Some(line[..line.len().min(MAX_SUMMARY)].to_str_lossy().into()));
        }
    }
    Ok(None)
}

#[derive(Default, Deserialize)]
struct ExplainOptions {
    format: Option<String>,
}

pub fn explain(files: &Fs, path: &[u8], mut params: Params) -> Result<Value> {
    let format = params.optional::<ExplainOptions>("options")?.format.unwrap_or_else(|| "markdown".into());
    // The Markdown is written to be read as it is.
    if !matches!(format.as_str(), "markdown" | "text") {
        return Err(Error::invalid(format!("unknown format '{format}'")).hint("use markdown or text"));
    }
    Ok(json!({"format": format, "content": files.explain(path)?}))
}
