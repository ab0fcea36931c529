//! `grasp --json`: one agent call for each line of stdin, one reply for each line of stdout.
//!
//! The main thread reads a request and runs it, with no hand-over to slow a short call. A second thread looks in
//! every few milliseconds, and reads ahead only while a call is running, which is when a cancel can matter.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use bstr::ByteSlice;
use indexmap::IndexMap;
use parking_lot::Mutex;
use serde::de::value::MapDeserializer;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::error::Result;
use crate::providers::host::stdio;
use crate::session::{Call, Reply, Session};
use crate::stream::{Cancel, Input, Limit, POLL};

/// How many requests may be read ahead. Past this, the sender waits.
const MAX_QUEUED: usize = 10_000;

/// A request's id as it was written, so that no number is rounded.
type Id = Option<Box<RawValue>>;

struct Request {
    id: Id,
    /// The call, or what is wrong with the line.
    call: Result<Call, String>,
}

#[derive(Serialize)]
struct Response<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: &'a Id,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(flatten)]
    reply: Option<Reply>,
}

struct Inbox {
    input: Input,
    ended: bool,
    /// Whether the rest of a line that was too long is still to come.
    skipping: bool,
    queue: VecDeque<Request>,
    running: Option<(Id, Cancel)>,
}

pub fn serve(session: &Session) -> Result<()> {
    let fds = stdio::descriptors();
    let (input, stdout) = (fds.get_or_closed(0).input(), fds.get_or_closed(1));
    let inbox =
        Arc::new(Mutex::new(Inbox { input, ended: false, skipping: false, queue: VecDeque::new(), running: None }));
    let watched = Arc::downgrade(&inbox);
    std::thread::Builder::new().spawn(move || read_ahead(&watched))?;
    loop {
        let Some(Request { id, call }) = inbox.lock().next() else { return Ok(()) };
        let (reply, error) = match call {
            Ok(call) => (Some(session.call(call)), None),
            Err(error) => (None, Some(error)),
        };
        let mut line = serde_json::to_vec(&Response { id: &id, error, reply }).map_err(std::io::Error::from)?;
        line.push(b'\n');
        stdout.write(&line)?;
    }
}

fn read_ahead(inbox: &Weak<Mutex<Inbox>>) {
    while let Some(inbox) = inbox.upgrade() {
        std::thread::sleep(POLL);
        let mut inbox = inbox.lock();
        while !inbox.ended && inbox.queue.len() < MAX_QUEUED && !inbox.input.would_wait() {
            inbox.receive();
        }
    }
}

impl Inbox {
    fn next(&mut self) -> Option<Request> {
        self.running = None;
        while self.queue.is_empty() && !self.ended {
            self.receive();
        }
        let request = self.queue.pop_front()?;
        self.running = request.call.as_ref().ok().map(|call| (request.id.clone(), call.cancel.clone()));
        Some(request)
    }

    /// Reads once, and deals with each line that is now whole.
    fn receive(&mut self) {
        let searched = self.input.buffered().len();
        self.ended = !self.input.fetch().unwrap_or(false);
        let buffered = self.input.buffered();
        let whole = if self.ended {
            Some(buffered.len())
        } else {
            buffered[searched..].rfind_byte(b'\n').map(|end| searched + end + 1)
        };
        let lines = buffered[..whole.unwrap_or(0)].to_vec();
        self.input.consume(lines.len());
        for line in lines.lines() {
            if !std::mem::take(&mut self.skipping) {
                self.accept(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line));
            }
        }
        let unfinished = self.input.buffered().len();
        if let Err(error) = Limit::String.check(unfinished) {
            self.input.consume(unfinished);
            if !std::mem::replace(&mut self.skipping, true) {
                self.queue.push_back(Request { id: None, call: Err(format!("a request is {}", error.message())) });
            }
        }
    }

    fn accept(&mut self, line: &[u8]) {
        if line.trim().is_empty() {
            return;
        }
        let request = match serde_json::from_slice::<IndexMap<String, &RawValue>>(line) {
            Ok(fields) if fields.len() == 1 && fields.contains_key("cancel") => return self.cancel(fields["cancel"]),
            Ok(mut fields) => Request {
                id: fields.shift_remove("id").map(RawValue::to_owned),
                call: Call::deserialize(MapDeserializer::new(fields.into_iter()))
                    .map_err(|error: serde_json::Error| format!("not a request: {error}")),
            },
            Err(error) => Request { id: None, call: Err(format!("not a JSON object: {error}")) },
        };
        self.queue.push_back(request);
    }

    /// Stops the call with this id, running or waiting. One that has already ended needs nothing.
    fn cancel(&self, id: &RawValue) {
        // A text can be escaped in more than one way.
        let key = |id: &RawValue| serde_json::from_str::<String>(id.get()).map_err(|_| id.get().to_owned());
        let waiting = self.queue.iter().filter_map(|request| Some((&request.id, &request.call.as_ref().ok()?.cancel)));
        let calls = self.running.iter().map(|(id, cancel)| (id, cancel)).chain(waiting);
        calls.filter(|(known, _)| known.as_deref().map(key) == Some(key(id))).for_each(|(_, cancel)| cancel.cancel());
    }
}
