//! The pages as files: `web/start`, `web/sessions/ID` and `web/live/NAME` are each a folder of one page.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use bstr::ByteSlice;
use serde_json::{Value, json};

use super::page::{MAX_SIZE, too_large};
use super::{Page, Pages, Ui};
use crate::error::{Code, Error, Result};
use crate::stream::{Content, POLL, Sink, Source, check};
use crate::vfs::{
    Action, Actions, Arguments, Entry, Kind, Metadata, Outcome, Provider, Readable, Writable, WriteMode, path,
};

#[derive(Clone, Copy, PartialEq)]
enum File {
    Tree,
    Patch,
    Events,
    Caps,
}

const FILES: [(&str, File); 4] =
    [("tree", File::Tree), ("patch", File::Patch), ("events", File::Events), (".caps", File::Caps)];

enum Node {
    Folder(Vec<String>),
    Page(Arc<Page>),
    File(Arc<Page>, File),
}

impl File {
    fn metadata(self, page: &Page) -> Metadata {
        match self {
            File::Tree => Metadata::file(page.tree_text().len() as u64),
            File::Patch => Metadata::file(0),
            // Reading waits and takes away, so `grep -r` and `find -type f` must pass it by.
            File::Events => Metadata::new(Kind::Pipe, Some(0)).with_mode(0o444),
            File::Caps => Metadata::file(page.caps_text().len() as u64).with_mode(0o444),
        }
    }
}

impl Ui {
    fn look_up(&self, path: &[u8]) -> Result<Node> {
        let names: Vec<&str> = path::names(path).map(|name| name.to_str().unwrap_or("?")).collect();
        let keys = |pages: &Pages| Ok(Node::Folder(pages.lock().keys().cloned().collect()));
        let (page, rest) = match names.as_slice() {
            [] => return Ok(Node::Folder(vec!["web".into()])),
            ["web"] => return Ok(Node::Folder(["live", "sessions", "start"].map(String::from).into())),
            ["web", "sessions"] => return keys(&self.sessions),
            ["web", "live"] => return keys(&self.channels),
            ["web", "start", rest @ ..] => (Some(self.start.clone()), rest),
            ["web", "sessions", id, rest @ ..] => (self.sessions.lock().get(*id).cloned(), rest),
            ["web", "live", name, rest @ ..] => (self.channels.lock().get(*name).cloned(), rest),
            _ => (None, &[][..]),
        };
        let page = page.ok_or(Code::NotFound)?;
        let Some(name) = rest.first() else { return Ok(Node::Page(page)) };
        let (_, file) = FILES.iter().find(|(known, _)| known == name).ok_or(Code::NotFound)?;
        if rest.len() == 1 { Ok(Node::File(page, *file)) } else { Err(Code::NotADirectory.into()) }
    }

    /// Makes the channel that `folder` would be, if it would be one.
    fn make_channel(&self, folder: &[u8]) -> Option<Result<Arc<Page>>> {
        (path::parent(folder) == b"/web/live").then(|| self.channel(&path::file_name(folder).to_str_lossy()))
    }
}

fn fixed() -> Error {
    Error::from(Code::NotPermitted).hint("write to a page's tree or patch; `explain` shows how")
}

impl Provider for Ui {
    fn stat(&self, path: &[u8]) -> Result<Metadata> {
        Ok(if let Node::File(page, file) = self.look_up(path)? { file.metadata(&page) } else { Metadata::folder() })
    }

    fn list(&self, path: &[u8]) -> Result<Vec<Entry>> {
        match self.look_up(path)? {
            Node::Folder(names) => Ok(names.into_iter().map(|name| Entry::new(name, Kind::Folder)).collect()),
            Node::Page(page) => Ok(FILES.iter().map(|&(name, file)| Entry::with(name, file.metadata(&page))).collect()),
            Node::File(..) => Err(Code::NotADirectory.into()),
        }
    }

    fn explain(&self, mount: &str, _path: &[u8]) -> Result<String> {
        Ok(include_str!("explain.md").replace("MOUNT", mount.trim_end_matches('/')))
    }

    fn readable(&self) -> Option<&dyn Readable> {
        Some(self)
    }

    fn writable(&self) -> Option<&dyn Writable> {
        Some(self)
    }

    fn actions(&self) -> Option<&dyn Actions> {
        Some(self)
    }

    fn as_any(&self) -> Option<&dyn Any> {
        Some(self)
    }
}

impl Readable for Ui {
    fn open(&self, path: &[u8]) -> Result<Content> {
        let Node::File(page, file) = self.look_up(path)? else { return Err(Code::IsADirectory.into()) };
        Ok(match file {
            File::Tree => page.tree_text().into(),
            File::Patch => Vec::new().into(),
            File::Events => Content::Stream(Box::new(Events(page))),
            File::Caps => page.caps_text().into(),
        })
    }
}

impl Writable for Ui {
    fn create(&self, path: &[u8], how: WriteMode, _mode: u32) -> Result<Box<dyn Sink>> {
        if path::file_name(path) == b"tree" {
            self.make_channel(path::parent(path)).transpose()?;
        }
        match self.look_up(path) {
            Ok(_) if how == WriteMode::Exclusive => Err(Code::Exists.into()),
            Ok(Node::File(page, file @ (File::Tree | File::Patch))) => {
                Ok(Box::new(Values { page, file, text: Vec::new(), waits_for_close: how == WriteMode::Replace }))
            }
            Ok(Node::Folder(_) | Node::Page(_)) => Err(Code::IsADirectory.into()),
            _ => self.look_up(path::parent(path)).and(Err(fixed())),
        }
    }

    fn mkdir(&self, path: &[u8], _mode: u32) -> Result<()> {
        if self.look_up(path).is_ok() {
            return Err(Code::Exists.into());
        }
        self.make_channel(path).ok_or_else(fixed)?.map(drop)
    }

    /// Removing the tree clears the page. The other files have nothing to lose.
    fn unlink(&self, path: &[u8]) -> Result<()> {
        match self.look_up(path)? {
            Node::File(page, File::Tree) => page.write_tree(Value::Null),
            Node::File(..) => Ok(()),
            _ => Err(Code::IsADirectory.into()),
        }
    }

    fn rmdir(&self, path: &[u8]) -> Result<()> {
        let (Node::Page(page), b"/web/live") = (self.look_up(path)?, path::parent(path)) else { return Err(fixed()) };
        if page.has_tree() {
            return Err(Code::NotEmpty.into());
        }
        // While somebody is looking, it stays, so that they see what is drawn there next.
        self.channels.lock().retain(|_, other| !Arc::ptr_eq(other, &page) || page.idle_for().is_zero());
        Ok(())
    }

    fn rename(&self, _from: &[u8], _to: &[u8]) -> Result<()> {
        Err(fixed())
    }
}

impl Actions for Ui {
    fn of(&self, path: &[u8]) -> Result<Vec<Action>> {
        let Node::Page(_) = self.look_up(path)? else { return Ok(Vec::new()) };
        Ok(vec![
            Action::new("aup_render", "Draw a tree")
                .required("root", "object", "the top node")
                .optional("title", "string", "the page's title")
                .optional("fullPage", "boolean", "use the whole width"),
            Action::new("aup_patch", "Change the tree: all of a batch or none").required(
                "ops",
                "array",
                "the operations",
            ),
            Action::new("notify", "Show a message for a moment").required("message", "string", "the text"),
        ])
    }

    fn run(&self, path: &[u8], action: &Action, arguments: &Arguments) -> Result<Outcome> {
        let (Node::Page(page), arguments) = (self.look_up(path)?, Value::Object(arguments.clone())) else {
            return Err(Code::NotFound.into());
        };
        match action.name.as_str() {
            "aup_render" => page.render(arguments["root"].clone(), &arguments)?,
            "aup_patch" => page.patch(&arguments)?,
            _ => page.tell(json!({"type": "notify", "message": arguments["message"]})),
        }
        Ok(json!({"ok": true}).into())
    }
}

/// Events, one line at a time, so that a reader that stops after one leaves the rest.
struct Events(Arc<Page>);

impl Source for Events {
    fn fill(&mut self, buffer: &mut Vec<u8>) -> Result<usize> {
        loop {
            check()?;
            if let Some(line) = self.0.has_event(POLL).then(|| self.0.take_event()).flatten() {
                buffer.extend_from_slice(line.as_bytes());
                return Ok(line.len());
            }
        }
    }

    fn ready(&mut self, time: Duration) -> Result<bool> {
        Ok(self.0.has_event(time))
    }
}

/// Takes a stream of JSON values, and draws or applies each as soon as it is whole.
struct Values {
    page: Arc<Page>,
    file: File,
    text: Vec<u8>,
    waits_for_close: bool,
}

impl Values {
    fn deliver(&mut self, is_end: bool) -> Result<()> {
        let text = std::mem::take(&mut self.text);
        let mut values = serde_json::Deserializer::from_slice(&text).into_iter::<Value>();
        while let Some(value) = values.next() {
            match value {
                Ok(value) if self.file == File::Tree => self.page.write_tree(value)?,
                Ok(value) => self.page.patch(&value)?,
                Err(error) if error.is_eof() && !is_end => self.text = text[values.byte_offset()..].to_vec(),
                Err(error) => return Err(Error::invalid(format!("not JSON: {error}"))),
            }
        }
        Ok(())
    }
}

impl Sink for Values {
    fn write(&mut self, data: &[u8]) -> Result<()> {
        self.text.extend_from_slice(data);
        let may_be_whole = matches!(data, [.., b'}' | b']', b'\n']) || self.text.len() > MAX_SIZE;
        if may_be_whole {
            self.flush()?;
        }
        if self.text.len() > MAX_SIZE {
            self.text.clear();
            return Err(too_large());
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        if self.waits_for_close { Ok(()) } else { self.deliver(false) }
    }

    fn close(&mut self) -> Result<()> {
        self.deliver(true)
    }
}
