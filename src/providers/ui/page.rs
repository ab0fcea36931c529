//! One page: its tree, the browsers that follow it, and the events that they have sent.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use serde_json::{Map, Value, json};
use tokio::sync::broadcast;

use super::tree;
use crate::error::{Code, Error, Result};

/// Bytes of JSON in a tree, and in the events that wait to be read.
pub const MAX_SIZE: usize = 4 << 20;
/// A browser that is further behind than this many messages is sent the whole tree.
const BACKLOG: usize = 32;
const RENDER_OPTIONS: [&str; 8] = ["title", "fullPage", "chrome", "locale", "theme", "style", "tone", "palette"];

/// A session's page or a channel's.
pub struct Page {
    token: String,
    state: Mutex<State>,
    event_came: Condvar,
    updates: broadcast::Sender<Arc<Value>>,
}

#[derive(Default)]
struct State {
    tree: Value,
    version: u64,
    options: Map<String, Value>,
    caps: Value,
    /// Lines of JSON that no script has read yet.
    events: VecDeque<String>,
    event_bytes: usize,
    /// When it was first seen to have no browser.
    left: Option<Instant>,
}

/// What a browser is sent: the tree as it is, if there has been one, and then each later message.
pub struct Feed {
    /// The message that draws the tree.
    pub render: Option<Value>,
    /// The messages after it.
    pub updates: broadcast::Receiver<Arc<Value>>,
}

/// What an event asks for.
pub enum Effect {
    /// Nothing more; this is its result.
    Done(Value),
    /// That an action be run.
    Run {
        /// The action.
        path: String,
        /// Those of the binding, under those of the event.
        arguments: Map<String, Value>,
    },
}

impl Default for Page {
    fn default() -> Page {
        Page {
            token: String::new(),
            state: Mutex::default(),
            event_came: Condvar::new(),
            updates: broadcast::Sender::new(BACKLOG),
        }
    }
}

impl State {
    fn render(&self) -> Value {
        let mut message = json!({"type": "aup", "action": "render", "root": self.tree, "treeVersion": self.version});
        self.options.iter().for_each(|(key, value)| message[key] = value.clone());
        message
    }

    fn set_tree(&mut self, tree: Value) -> Result<()> {
        if tree.to_string().len() > MAX_SIZE {
            return Err(too_large());
        }
        (self.tree, self.version) = (tree, self.version + 1);
        Ok(())
    }
}

pub fn too_large() -> Error {
    Error::new(Code::NoSpace, format!("a page is at most {MAX_SIZE} bytes of JSON"))
        .hint("give large data as a node's src")
}

impl Page {
    /// A new page with the same tree.
    pub(super) fn copy(&self, token: String) -> Page {
        let State { tree, options, .. } = &*self.state.lock();
        let state = State {
            tree: tree.clone(),
            options: options.clone(),
            version: (!tree.is_null()).into(),
            ..State::default()
        };
        Page { token, state: state.into(), ..Page::default() }
    }

    /// What a browser must show to come back to a session.
    pub fn token(&self) -> &str {
        &self.token
    }

    /// How long it has been known to have no browser.
    pub(super) fn idle_for(&self) -> Duration {
        let left = &mut self.state.lock().left;
        if self.updates.receiver_count() > 0 {
            *left = None;
            return Duration::ZERO;
        }
        left.get_or_insert_with(Instant::now).elapsed()
    }

    pub(super) fn has_tree(&self) -> bool {
        !self.state.lock().tree.is_null()
    }

    pub(super) fn tree_text(&self) -> String {
        format!("{:#}\n", self.state.lock().tree)
    }

    pub(super) fn caps_text(&self) -> String {
        format!("{:#}\n", self.state.lock().caps)
    }

    pub(super) fn set_caps(&self, caps: Value) {
        self.state.lock().caps = caps;
    }

    /// Starts following it, with no message missed or seen twice.
    pub fn follow(&self) -> Feed {
        let mut state = self.state.lock();
        state.left = None;
        Feed { render: (state.version > 0).then(|| state.render()), updates: self.updates.subscribe() }
    }

    /// Sends a message to every browser, of which there may be none.
    pub(super) fn tell(&self, message: Value) {
        let _ = self.updates.send(Arc::new(message));
    }

    /// Draws a node, `{content: NODE, meta: OPTIONS}`, or nothing for `null`.
    pub(super) fn write_tree(&self, mut value: Value) -> Result<()> {
        match value.get("id").is_none().then(|| value.get_mut("content").map(Value::take)).flatten() {
            Some(root) => self.render(root, &value["meta"]),
            None => self.render(value, &Value::Null),
        }
    }

    pub(super) fn render(&self, root: Value, options: &Value) -> Result<()> {
        if !root.is_null() {
            tree::validate(&root)?;
        }
        let mut state = self.state.lock();
        state.set_tree(root)?;
        state.options =
            RENDER_OPTIONS.iter().filter_map(|&key| Some((key.to_owned(), options.get(key)?.clone()))).collect();
        self.tell(state.render());
        Ok(())
    }

    /// Applies an operation, an array of them or `{ops}`: all or none.
    pub(super) fn patch(&self, batch: &Value) -> Result<()> {
        let operations =
            batch.get("ops").unwrap_or(batch).as_array().map_or(std::slice::from_ref(batch), Vec::as_slice);
        let mut state = self.state.lock();
        let patched = tree::patched(&state.tree, operations)?;
        state.set_tree(patched)?;
        self.tell(json!({"type": "aup", "action": "patch", "ops": operations, "treeVersion": state.version}));
        Ok(())
    }

    /// Takes an event from a browser: queues it for scripts, and follows the node's binding for it.
    pub fn react(&self, node: &str, event: &str, data: Map<String, Value>) -> Result<Effect> {
        let mut state = self.state.lock();
        let binding = tree::find(&mut state.tree, node)?.get("events").and_then(|events| events.get(event)).cloned();
        let binding = binding.ok_or_else(|| Error::invalid(format!("node '{node}' declares no event '{event}'")))?;
        let line = format!("{}\n", json!({"nodeId": node, "event": event, "data": data}));
        state.event_bytes += line.len();
        state.events.push_back(line);
        while state.event_bytes > MAX_SIZE && state.events.len() > 1 {
            state.event_bytes -= state.events.pop_front().map_or(0, |oldest| oldest.len());
        }
        drop(state);
        self.event_came.notify_all();

        if binding.get("page").or(binding["set"].get("page")).is_some() {
            return Err(Error::unsupported("there are no named pages").hint("read the event, and write another tree"));
        } else if let (Some(target), Some(fields)) = (binding["target"].as_str(), binding["set"].as_object()) {
            let mut update = Value::Object(fields.clone());
            fill(&mut update, &data.into());
            (update["op"], update["id"]) = ("update".into(), target.into());
            return self.patch(&update).map(|()| Effect::Done(json!({"ok": true, "target": target})));
        } else if let Some(url) = binding["navigate"].as_str() {
            return Ok(Effect::Done(json!({"navigate": url})));
        }
        let Some(path) = binding["exec"].as_str() else { return Ok(Effect::Done(json!({"ok": true}))) };
        let arguments = binding["args"].as_object().cloned().into_iter().flatten().chain(data).collect();
        Ok(Effect::Run { path: path.to_owned(), arguments })
    }

    /// Whether an event is there to be read, or comes within `time`.
    pub(super) fn has_event(&self, time: Duration) -> bool {
        let mut state = self.state.lock();
        self.event_came.wait_while_for(&mut state, |state| state.events.is_empty(), time);
        !state.events.is_empty()
    }

    pub(super) fn take_event(&self) -> Option<String> {
        let mut state = self.state.lock();
        state.events.pop_front().inspect(|line| state.event_bytes -= line.len())
    }
}

/// Puts the event's data in place of each string `$args.a.b`.
fn fill(value: &mut Value, data: &Value) {
    match value {
        Value::String(text) => {
            if let Some(path) = text.strip_prefix("$args.") {
                *value = path.split('.').fold(data, |inner, key| &inner[key]).clone();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| fill(item, data)),
        Value::Object(fields) => fields.values_mut().for_each(|field| fill(field, data)),
        _ => {}
    }
}
