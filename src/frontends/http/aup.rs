//! AUP's WebSocket: a browser joins a page of the `ui` mount, is sent its tree and patches, and sends events back.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade};
use axum::response::Response;
use bstr::ByteSlice;
use foldhash::HashMap;
use serde_json::{Map, Value, json};
use tokio::sync::broadcast::error::RecvError;

use super::{App, afs};
use crate::error::{Code, Error, Result};
use crate::frontends::serve::Slot;
use crate::providers::ui::{Effect, Feed, Page, Ui, degrade};
use crate::vfs::{Change, Watch, path};

const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
/// How often watched paths are looked at.
const WATCH_INTERVAL: Duration = Duration::from_millis(100);
const MAX_WATCHES: usize = 256;
/// How many changes of one path are passed on at each look.
const MAX_EVENTS: usize = 1000;
const REFUSED: u16 = 4000;
/// A close frame has room for 123 bytes of reason.
const MAX_REASON: usize = 120;

pub fn accept(app: App, upgrade: WebSocketUpgrade, slot: Slot) -> Response {
    upgrade.max_message_size(app.service.cli.max_body as usize).on_upgrade(async move |mut socket| {
        if let Err(error) = converse(app, &mut socket).await {
            let reason = error.to_string();
            let reason = reason[..reason.floor_char_boundary(MAX_REASON)].into();
            // It may be the socket itself that failed.
            let _ = socket.send(Message::Close(Some(CloseFrame { code: REFUSED, reason }))).await;
        }
        drop(slot);
    })
}

struct Visitor {
    app: App,
    page: Arc<Page>,
    /// The viewers of a channel only look.
    is_viewer: bool,
    watches: HashMap<String, Watch>,
}

async fn converse(app: App, socket: &mut WebSocket) -> Result<()> {
    let first = tokio::time::timeout(HANDSHAKE_TIME, receive(socket)).await.map_err(|_| Code::TimedOut)?;
    let Some(hello) = first else { return Ok(()) };
    let (page, welcome) = join(&app, &hello)?;
    let Feed { render, mut updates } = page.follow();
    send(socket, &welcome).await?;
    let is_current =
        |render: &Value| welcome["sessionId"] == hello["sessionId"] && render["treeVersion"] == hello["treeVersion"];
    if let Some(render) = render.filter(|render| !is_current(render)) {
        send(socket, &degrade(render, &hello["caps"])).await?;
    }
    let mut visitor = Visitor { app, page, is_viewer: welcome["type"] == "channel", watches: HashMap::default() };
    let mut ticks = tokio::time::interval(WATCH_INTERVAL);
    loop {
        let outgoing = tokio::select! {
            message = receive(socket) => match message {
                Some(message) => vec![visitor.answer(message).await],
                None => return Ok(()),
            },
            update = updates.recv() => match update {
                Ok(update) => vec![degrade(Value::clone(&update), &hello["caps"])],
                // The patches that were missed are made up for by the whole tree.
                Err(RecvError::Lagged(_)) => {
                    let feed = visitor.page.follow();
                    updates = feed.updates;
                    feed.render.map(|render| degrade(render, &hello["caps"])).into_iter().collect()
                }
                Err(RecvError::Closed) => return Ok(()),
            },
            _ = ticks.tick(), if !visitor.watches.is_empty() => visitor.changes(),
        };
        for message in &outgoing {
            send(socket, message).await?;
        }
    }
}

/// The next message, or `None` once the browser has gone. One that is not JSON reads as `null`.
async fn receive(socket: &mut WebSocket) -> Option<Value> {
    loop {
        if let Message::Text(text) = socket.recv().await?.ok()? {
            return Some(serde_json::from_str(&text).unwrap_or_default());
        }
    }
}

async fn send(socket: &mut WebSocket, message: &Value) -> Result<()> {
    socket.send(Message::text(message.to_string())).await.map_err(Error::unavailable)
}

/// The page that a handshake asks for, and the answer to it.
fn join(app: &App, hello: &Value) -> Result<(Arc<Page>, Value)> {
    let mounts = app.service.files.tree().mounts();
    let ui = mounts.iter().find_map(|mount| Ui::of(mount));
    let ui = ui.ok_or_else(|| Error::unsupported("nothing is mounted to draw on").hint("add -m /ui:ui"))?;
    let text = |key: &str| hello[key].as_str().unwrap_or_default();
    match text("type") {
        "join_session" => {
            let (id, page) = ui.join_session(text("sessionId"), text("sessionToken"), hello["caps"].clone())?;
            let welcome = json!({"type": "session", "sessionId": id, "sessionToken": page.token()});
            Ok((page, welcome))
        }
        "join_channel" => {
            Ok((ui.channel(text("channelId"))?, json!({"type": "channel", "channelId": text("channelId")})))
        }
        _ => Err(Error::invalid("the first message must be join_session or join_channel")),
    }
}

impl Visitor {
    async fn answer(&mut self, message: Value) -> Value {
        let text = |key: &str| message[key].as_str().unwrap_or_default();
        if text("type") == "aup_event" {
            let mut answer =
                json!({"type": "aup_event_result", "nodeId": message["nodeId"], "event": message["event"]});
            match self.react(text("nodeId"), text("event"), message["data"].clone()).await {
                Ok(result) => answer["result"] = result,
                Err(error) => answer["error"] = error.to_string().into(),
            }
            return answer;
        }
        let result = match text("type").strip_prefix("afs_") {
            Some("subscribe") => self.watch(text("subId"), text("path")),
            Some("unsubscribe") => Ok(self.watches.remove(text("subId")).is_some().into()),
            Some(method @ ("read" | "stat")) => {
                self.call(method, &message).await.map(|mut result| result["data"].take())
            }
            Some(method @ "list") => self.call(method, &message).await,
            Some("write" | "exec") if self.is_viewer => Err(only_looks()),
            Some(method @ "exec") => self.call(method, &message).await,
            Some(method @ "write") => {
                let content = json!({"content": message["content"], "meta": message["meta"]});
                self.call(method, &json!({"path": message["path"], "content": content})).await
            }
            _ => Err(Error::invalid(format!("unknown type of message '{}'", text("type")))),
        };
        match result {
            Ok(data) => json!({"type": "afs_result", "reqId": message["reqId"], "data": data}),
            Err(error) => json!({"type": "afs_error", "reqId": message["reqId"], "error": error.to_string()}),
        }
    }

    async fn call(&mut self, method: &str, params: &Value) -> Result<Value> {
        afs::call(&self.app, method, params.as_object().cloned(), None).await
    }

    async fn react(&mut self, node: &str, event: &str, data: Value) -> Result<Value> {
        if self.is_viewer {
            return Err(only_looks());
        }
        match self.page.react(node, event, data.as_object().cloned().unwrap_or_else(Map::new))? {
            Effect::Done(result) => Ok(result),
            Effect::Run { path, arguments } => {
                match self.call("exec", &json!({"path": path, "args": arguments})).await? {
                    outcome if outcome["success"] == true => Ok(outcome),
                    outcome => Err(Error::invalid(outcome["error"]["message"].as_str().unwrap_or_default().to_owned())),
                }
            }
        }
    }

    fn watch(&mut self, id: &str, path: &str) -> Result<Value> {
        if self.watches.len() >= MAX_WATCHES {
            return Err(Error::new(Code::Limit, format!("a page can follow at most {MAX_WATCHES} paths")));
        }
        self.watches.insert(id.to_owned(), self.app.service.files.tree().watch(&path::clean(b"/", path.as_bytes())));
        Ok(true.into())
    }

    /// What has happened to the watched paths since the last look.
    fn changes(&mut self) -> Vec<Value> {
        let mut messages = Vec::new();
        for (id, watch) in &self.watches {
            let mut events: Vec<_> = std::iter::from_fn(|| watch.next(Duration::ZERO)).take(MAX_EVENTS).collect();
            events.dedup_by(|a, b| (&a.path, &a.change) == (&b.path, &b.change));
            messages.extend(events.iter().map(|event| {
                let kind = if event.change == Change::Remove { "afs:delete" } else { "afs:write" };
                let event = json!({"type": kind, "path": event.path.to_str_lossy(), "source": "grasp",
                    "timestamp": event.time.as_millisecond(), "data": event.to_json()});
                json!({"type": "afs_event", "subId": id, "event": event})
            }));
        }
        messages
    }
}

fn only_looks() -> Error {
    Error::new(Code::PermissionDenied, "the viewers of a channel can only look")
}
