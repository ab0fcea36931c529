//! A call's output as it is written, in lines of JSON. A client that reads slowly slows the script.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bstr::ByteSlice;
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::mpsc;

use super::sessions::InUse;
use crate::error::Code;
use crate::providers::net;
use crate::session::{Call, Channel};
use crate::stream::CHUNK;

pub const MEDIA_TYPE: &str = "application/x-ndjson";
const LINES_IN_FLIGHT: usize = 16;

pub fn respond(lasting: InUse, call: Call) -> Response {
    let (sender, mut lines) = mpsc::channel::<String>(LINES_IN_FLIGHT);
    let halves = Arc::new(Mutex::new(Halves::default()));
    let (output, held) = (sender.clone(), halves.clone());
    let call = call.on_output(move |channel, data| {
        for piece in data.chunks(CHUNK) {
            let Some(line) = held.lock().line(channel, piece) else { continue };
            // Waiting fails only if the call has been stopped, or the client has gone, which stops it.
            let _ = net::wait(Duration::MAX, async { output.send(line).await.map_err(|_| Code::BrokenPipe.into()) });
        }
    });
    tokio::spawn(async move {
        let reply = tokio::select! { reply = lasting.0.call(call) => reply, () = sender.closed() => return };
        drop(lasting);
        let rest = halves.lock().rest();
        let end = json!({"exit_code": reply.exit_code, "cwd": reply.cwd.to_str_lossy(), "errors": reply.errors});
        let _ = sender.send(format!("{rest}{end}\n")).await;
    });
    let body = futures_util::stream::poll_fn(move |context| {
        lines.poll_recv(context).map(|line| line.map(Ok::<_, Infallible>))
    });
    ([(header::CONTENT_TYPE, MEDIA_TYPE)], Body::from_stream(body)).into_response()
}

/// For each channel, the start of a character whose end has yet to be written.
#[derive(Default)]
struct Halves([Vec<u8>; 2]);

impl Halves {
    fn line(&mut self, channel: Channel, data: &[u8]) -> Option<String> {
        let held = &mut self.0[channel as usize];
        let mut bytes = [held, data].concat();
        let last = ByteSlice::utf8_chunks(&bytes[..]).last().filter(|chunk| chunk.incomplete());
        *held = bytes.split_off(bytes.len() - last.map_or(0, |chunk| chunk.invalid().len()));
        encode(channel, &bytes)
    }

    fn rest(&self) -> String {
        [Channel::Stdout, Channel::Stderr]
            .into_iter()
            .filter_map(|channel| encode(channel, &self.0[channel as usize]))
            .collect()
    }
}

fn encode(channel: Channel, bytes: &[u8]) -> Option<String> {
    let key = if channel == Channel::Stdout { "stdout" } else { "stderr" };
    let mut line = json!({key: bytes.to_str_lossy()});
    if !bytes.is_utf8() {
        line[format!("{key}_base64")] = STANDARD.encode(bytes).into();
    }
    (!bytes.is_empty()).then(|| format!("{line}\n"))
}

#[cfg(test)]
mod tests {
    use super::{Channel, Halves};

    #[test]
    fn a_character_is_never_split_between_lines() {
        let mut halves = Halves::default();
        assert_eq!(halves.line(Channel::Stdout, b"a\xe2\x82").unwrap(), "{\"stdout\":\"a\"}\n");
        assert_eq!(halves.line(Channel::Stdout, b"\xac\xc3").unwrap(), "{\"stdout\":\"\u{20ac}\"}\n");
        assert!(halves.rest().contains("\"stdout_base64\":\"ww==\""));
    }
}
