//! `grasp serve --9p`: the mounts as a 9P2000.L file system.
//!
//! Each request runs on a thread of its own, so a slow mount holds up no other request, and `Tflush` can cancel it.

mod fid;
mod operations;
mod wire;

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader, WriteHalf};
use tokio::sync::Mutex;

use self::operations::Client;
use self::wire::{Fields, Reply, Type};
use super::serve::{Connection, Duplex, Listener, Service, off_thread};
use crate::error::{Code, Result};
use crate::stream::{Cancel, CancelOnDrop};

/// How long a client has to attach.
const ATTACH_TIME: Duration = Duration::from_secs(10);
/// Past this many unanswered requests, no more are read.
const MAX_IN_FLIGHT: usize = 64;

type Writer = Arc<Mutex<WriteHalf<Box<dyn Duplex>>>>;

struct InFlight {
    cancel: Cancel,
    answered: Shared<BoxFuture<'static, ()>>,
}

pub async fn serve(service: Arc<Service>, listener: Listener) {
    // A Unix socket is guarded by its mode.
    let needs_token = listener.address().is_some();
    listener.run(&service, |connection| converse(Client::new(service.clone(), needs_token), connection)).await;
}

async fn converse(client: Client, Connection { stream, slot: _slot }: Connection) {
    let (client, (reader, writer)) = (Arc::new(client), tokio::io::split(stream));
    let (mut reader, writer) = (BufReader::new(reader), Arc::new(Mutex::new(writer)));
    let mut in_flight: HashMap<u16, InFlight> = HashMap::default();
    // Should this future be dropped, whatever is still running stops.
    let whole = Cancel::default();
    let _guard = CancelOnDrop(Some(whole.clone()));
    let mut too_late = std::pin::pin!(async {
        tokio::time::sleep(ATTACH_TIME).await;
        if client.is_attached() {
            std::future::pending::<()>().await;
        }
    });
    loop {
        let request = tokio::select! {
            request = receive(&mut reader, &client) => request,
            () = &mut too_late => break,
            // A file that is being written gets the time to be finished.
            () = async { client.service.stopping().await; client.has_finished_writing().await } => break,
        };
        let Some((kind, tag, body)) = request else {
            // Nobody is left to answer, but a write that was asked for still happens.
            in_flight.values().filter(|_| !client.is_writing()).for_each(|request| request.cancel.cancel());
            break;
        };
        in_flight.retain(|_, request| request.answered.clone().now_or_never().is_none());
        if in_flight.len() >= MAX_IN_FLIGHT {
            futures_util::future::select_all(in_flight.values().map(|request| request.answered.clone())).await;
        }
        let stopped: Vec<InFlight> = match Type::of(kind) {
            Some(Type::Flush) => Fields(&body).u16().ok().and_then(|old| in_flight.remove(&old)).into_iter().collect(),
            Some(Type::Version) => in_flight.drain().map(|(_, request)| request).collect(),
            _ => Vec::new(),
        };
        // A tag is free once its reply is sent, which may be a moment before that is known here.
        let earlier = in_flight.remove(&tag);
        stopped.iter().for_each(|request| request.cancel.cancel());
        for request in stopped.into_iter().chain(earlier) {
            request.answered.await;
        }
        let cancel = whole.child();
        let task = tokio::spawn(answer(client.clone(), writer.clone(), cancel.clone(), kind, tag, body));
        in_flight.insert(tag, InFlight { cancel, answered: task.map(drop).boxed().shared() });
    }
    for request in in_flight.into_values() {
        request.answered.await;
    }
    let client = client.clone();
    // A failure here has nobody to be told to.
    let _ = off_thread(move |cancel| client.leave(&cancel)).await;
}

/// The type, tag and body of the next request, or `None` if the client has gone or does not speak 9P.
async fn receive(reader: &mut (impl AsyncRead + Unpin), client: &Client) -> Option<(u8, u16, Vec<u8>)> {
    let size = reader.read_u32_le().await.ok().filter(|&size| size <= client.message_size())?;
    let mut body = vec![0; (size as usize).checked_sub(wire::HEADER)?];
    let (kind, tag) = (reader.read_u8().await.ok()?, reader.read_u16_le().await.ok()?);
    reader.read_exact(&mut body).await.ok()?;
    Some((kind, tag, body))
}

async fn answer(client: Arc<Client>, writer: Writer, cancel: Cancel, kind: u8, tag: u16, body: Vec<u8>) {
    let work =
        move |_| -> Result<Reply> { client.answer(Type::of(kind).ok_or(Code::Unsupported)?, Fields(&body), &cancel) };
    let frame = match off_thread(work).await {
        Ok(reply) => reply.frame(kind + 1, tag),
        Err(error) => Reply::failure(&error, tag),
    };
    // If the client has gone, the reader finds that out.
    let _ = writer.lock().await.write_all(&frame).await;
}
