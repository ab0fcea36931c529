//! Changing what an OpenViking server holds, and having it fetch a URL.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bstr::{BString, ByteSlice};
use reqwest::Method;
use serde_json::{Value, json};

use super::server::{path_of, uri};
use super::{Viking, is_derived, summary_route};
use crate::error::{Code, Error, Result};
use crate::providers::checks::{check_move, occupant};
use crate::providers::whole::Whole;
use crate::stream::{Sink, sleep};
use crate::vfs::{Action, Actions, Arguments, Outcome, Provider, Writable, WriteMode, path};

pub const ADD_RESOURCE: &str = "add_resource";
const RESOURCES: &[u8] = b"/resources";
const TASK_PAUSE: Duration = Duration::from_millis(250);

/// Whether the server's plain route for writing would leave this name as it is.
fn is_plain(name: &[u8]) -> bool {
    name.len() <= 50
        && name.first().is_some_and(u8::is_ascii_alphanumeric)
        && name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(byte))
        && !name.contains_str("__")
}

fn web_address(text: &[u8]) -> Option<&str> {
    let text = text.trim().to_str().ok()?;
    ((text.starts_with("http://") || text.starts_with("https://")) && !text.contains(char::is_whitespace))
        .then_some(text)
}

/// The URI of something that is the user's to change.
fn own_uri(path: &[u8]) -> Result<String> {
    if summary_route(path).is_some() || is_derived(path::file_name(path)) {
        return Err(Error::new(Code::NotPermitted, "the server writes a folder's summaries itself"));
    }
    if path::parent(path) == b"/" {
        return Err(Error::new(Code::NotPermitted, "the top folders are the server's own").hint("write in resources"));
    }
    uri(path)
}

impl Viking {
    fn takes_urls(&self, folder: &[u8]) -> bool {
        self.adds_urls && path::within(folder, RESOURCES).is_some()
    }

    /// The plain route for writing refuses most extensions and all binary data, and rewrites names. This one does not.
    fn store(&self, path: &[u8], bytes: &[u8], append: bool) -> Result<()> {
        if append {
            let old = self.download(path)?.bytes()?;
            // The server appends only text to text.
            if !old.is_utf8() || !bytes.is_utf8() {
                return self.store(path, &[&old, bytes].concat(), false);
            }
        }
        let mut operation = json!({"uri": uri(path)?, "mode": if append { "append" } else { "upsert" }});
        match bytes.to_str() {
            Ok(text) => operation["content"] = text.into(),
            Err(_) => operation["content_base64"] = BASE64_STANDARD.encode(bytes).into(),
        }
        let body = json!({"root_uri": uri(path::parent(path))?, "operations": [operation], "wait": false});
        match self.server.post("content/batch-write", &body) {
            Err(error) if error.message().contains("batch-write root must") => self.store_plainly(path, bytes, append),
            stored => stored.map(drop),
        }
    }

    /// Outside the folder of a resource or a memory there is only the plain route.
    fn store_plainly(&self, path: &[u8], bytes: &[u8], append: bool) -> Result<()> {
        let text = bytes.to_str().ok().filter(|_| is_plain(path::file_name(path))).ok_or_else(|| {
            Error::invalid("here OpenViking takes only text with a short, plain name")
                .hint("put it in a folder of resources")
        })?;
        let fresh = if occupant(self, path)?.is_some() { "replace" } else { "create" };
        let body = json!({"uri": uri(path)?, "content": text, "mode": if append { "append" } else { fresh }});
        self.server.post("content/write", &body).map(drop)
    }

    /// `placing` is `to` for the new folder itself, or `parent` to let the server name it.
    fn add_resource(&self, url: &str, placing: &str, path: &[u8]) -> Result<Value> {
        let result = self.server.post("resources", &json!({"path": url, placing: uri(path)?, "wait": false}))?;
        let failure = match result["task_id"].as_str() {
            Some(task) => self.failure_of(task)?,
            None => result["errors"].get(0).cloned(),
        };
        failure.map_or(Ok(result), |why| Err(Error::invalid(format!("OpenViking could not add it: {why}"))))
    }

    /// Waits for a task of the server's to end. One request that waited would look like a server that hangs.
    fn failure_of(&self, task: &str) -> Result<Option<Value>> {
        loop {
            let state: Value = self.server.get(&format!("tasks/{task}"), &[])?.result;
            match state["status"].as_str() {
                Some("pending" | "running") => sleep(TASK_PAUSE)?,
                Some("completed") => return Ok(None),
                _ => return Ok(Some(state["error"].clone())),
            }
        }
    }

    fn delete(&self, path: &[u8], recursive: bool) -> Result<()> {
        let query = [("uri", &*own_uri(path)?), ("recursive", if recursive { "true" } else { "false" })];
        self.server.send(Method::DELETE, "fs", &query, None)?.bytes().map(drop)
    }
}

impl Writable for Viking {
    fn create(&self, path: &[u8], how: WriteMode, _mode: u32) -> Result<Box<dyn Sink>> {
        own_uri(path)?;
        let ((reader, read), (writer, written)) = [(); 2].map(|()| (self.clone(), BString::from(path))).into();
        let present = occupant(self, path)?.map(|found| found.kind);
        let (mut is_new, may_be_resource) =
            (present.is_none(), self.takes_urls(path) && !path::file_name(path).contains(&b'.'));
        let save = move |bytes: &[u8], append: bool| match (std::mem::take(&mut is_new), web_address(bytes)) {
            (true, Some(url)) if may_be_resource => writer.add_resource(url, "to", &written).map(drop),
            (is_first, _) => writer.store(&written, bytes, append && !is_first),
        };
        Ok(Whole::as_it_goes(how, present, move || reader.download(&read)?.bytes(), save)?)
    }

    fn mkdir(&self, path: &[u8], _mode: u32) -> Result<()> {
        if occupant(self, path)?.is_some() {
            return Err(Code::Exists.into());
        }
        self.server.post("fs/mkdir", &json!({"uri": own_uri(path)?})).map(drop)
    }

    fn unlink(&self, path: &[u8]) -> Result<()> {
        self.stat(path)?.kind.require_file()?;
        self.delete(path, false)
    }

    fn rmdir(&self, path: &[u8]) -> Result<()> {
        if self.list(path)?.is_empty() { self.delete(path, true) } else { Err(Code::NotEmpty.into()) }
    }

    fn rename(&self, from: &[u8], to: &[u8]) -> Result<()> {
        if from == to {
            return self.stat(from).map(drop);
        }
        let body = json!({"from_uri": own_uri(from)?, "to_uri": own_uri(to)?});
        if check_move(self, from, to)?.is_some_and(|replaced| replaced.is_folder()) {
            self.delete(to, true)?;
        }
        self.server.post("fs/mv", &body).map(drop)
    }

    fn remove_tree(&self, path: &[u8]) -> Result<bool> {
        self.delete(path, true).map(|()| true)
    }
}

impl Actions for Viking {
    fn of(&self, path: &[u8]) -> Result<Vec<Action>> {
        let add = Action::new(ADD_RESOURCE, "Have the server fetch a URL and keep it here, as a folder of its parts")
            .required("url", "string", "what to fetch")
            .optional("name", "string", "the new folder's name; the server chooses one otherwise");
        Ok(Vec::from_iter((self.takes_urls(path) && self.stat(path)?.is_folder()).then_some(add)))
    }

    fn run(&self, folder: &[u8], _action: &Action, arguments: &Arguments) -> Result<Outcome> {
        let text = |name: &str| arguments.get(name).and_then(Value::as_str).map(str::as_bytes);
        let url = text("url").and_then(web_address).ok_or_else(|| Error::invalid("the URL must be http or https"))?;
        let result = match text("name") {
            Some(name) if !path::names(name).eq([name]) || name == b".." => {
                Err(Error::invalid("the name must be one name"))
            }
            Some(name) => self.add_resource(url, "to", &path::join(folder, name)),
            None => self.add_resource(url, "parent", folder),
        }?;
        let made = result["root_uri"].as_str().map(|uri| path::relative(&path_of(uri), folder).to_string());
        Ok(json!({"name": made}).into())
    }
}
