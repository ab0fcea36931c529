//! HTTP with deadlines, cancelling, bounded retries, and credentials that never follow a redirect to another host.

use std::sync::OnceLock;
use std::time::Duration;

use bytes::Bytes;
use reqwest::header;
use reqwest::{Client, Method, Request, RequestBuilder, Response, StatusCode};
use serde::de::DeserializeOwned;
use tokio::task::JoinSet;

use super::retry::{Answer, Retry, pause_asked};
use super::{CONNECT_TIME, PATIENCE, failure, runtime, wait};
use crate::error::{Code, Error, Result};
use crate::stream::{Limit, Source};

const MAX_REDIRECTS: usize = 10;
/// A body up to this size is read along with the head.
const SMALL_BODY: u64 = 32 << 10;
/// A slow upload still counts as progress.
const SLOWEST_BYTES_PER_SECOND: u64 = 50_000;
/// All that goes to another host after a redirect. Any other header might be a credential.
const HARMLESS: [header::HeaderName; 4] =
    [header::ACCEPT, header::RANGE, header::IF_NONE_MATCH, header::IF_MODIFIED_SINCE];

/// The client, on which to build requests for [`send`]. Making it takes milliseconds, so it is made once and late.
pub fn client() -> Result<&'static Client> {
    static CLIENT: OnceLock<reqwest::Result<Client>> = OnceLock::new();
    let _context = runtime()?.enter();
    let builder =
        || Client::builder().user_agent(concat!("grasp/", env!("CARGO_PKG_VERSION"))).connect_timeout(CONNECT_TIME);
    CLIENT
        .get_or_init(|| builder().redirect(reqwest::redirect::Policy::none()).build())
        .as_ref()
        .map_err(|error| failure(error))
}

/// A URL may hold a secret, so no message has one.
impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Error {
        failure(&error.without_url())
    }
}

/// Sends a request whose body, if any, is in memory. A reply of any status is returned; see [`Reply::success`].
pub fn send(request: RequestBuilder, retry: Retry) -> Result<Reply> {
    let mut request = request.build()?;
    for _ in 0..MAX_REDIRECTS {
        let reply = retry.run(|| send_once(&request), judge)??;
        let location = reply.header("location").filter(|_| matches!(reply.status().as_u16(), 301..=303 | 307 | 308));
        let Some(location) = location.and_then(|location| request.url().join(location).ok()) else { return Ok(reply) };
        let (is_read, same_host) =
            (matches!(*request.method(), Method::GET | Method::HEAD), location.origin() == request.url().origin());
        if !(is_read || same_host && reply.status().as_u16() >= 307) {
            return Err(Error::unavailable(format!(
                "the server has moved to {}",
                location.origin().ascii_serialization()
            ))
            .hint("mount that address"));
        }
        if !same_host {
            let kept = request.headers().iter().filter(|(name, _)| HARMLESS.contains(name));
            *request.headers_mut() = kept.map(|(name, value)| (name.clone(), value.clone())).collect();
        }
        *request.url_mut() = location;
    }
    Err(Error::unavailable("too many redirects"))
}

fn judge(sent: &reqwest::Result<Reply>) -> Answer<'_> {
    match sent {
        Ok(reply) => Answer::Status(reply.status().as_u16(), reply.header("retry-after")),
        // Nothing is listening, and a moment will not change that.
        Err(error) if error.is_connect() => Answer::Final,
        Err(_) => Answer::Broken,
    }
}

/// The exchange runs beside its connection, on the runtime, so a small one wakes this thread only once.
fn send_once(request: &Request) -> Result<reqwest::Result<Reply>> {
    let size = request.body().and_then(|body| body.as_bytes()).map_or(0, <[u8]>::len) as u64;
    // Dropping the set stops the task.
    let mut task = JoinSet::new();
    task.spawn_on(exchange(client()?, request.try_clone().ok_or(Code::Internal)?), runtime()?.handle());
    wait(PATIENCE + Duration::from_secs(size / SLOWEST_BYTES_PER_SECOND), async {
        Ok(task.join_next().await.and_then(Result::ok).ok_or(Code::Internal)?)
    })
}

async fn exchange(client: &Client, request: Request) -> reqwest::Result<Reply> {
    let mut response = client.execute(request).await?;
    let Some(size) = response.content_length().filter(|&size| size <= SMALL_BODY) else {
        return Ok(Reply { response, whole: None });
    };
    let mut body = Vec::with_capacity(size as usize);
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
    }
    Ok(Reply { response, whole: Some(body) })
}

/// A reply whose body has yet to be read. A body that is cut short is an error, never a shorter body.
pub struct Reply {
    response: Response,
    /// What is left of the body, if all of it has come.
    whole: Option<Vec<u8>>,
}

impl Reply {
    /// Its status.
    pub fn status(&self) -> StatusCode {
        self.response.status()
    }

    /// One of its headers.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.response.headers().get(name)?.to_str().ok()
    }

    /// Itself if its status is a success, or else the usual error for that status.
    pub fn success(self) -> Result<Reply> {
        if self.status().is_success() { Ok(self) } else { Err(self.failure()) }
    }

    /// The usual error for its status, which is not a success.
    pub fn failure(&self) -> Error {
        let code = match self.status().as_u16() {
            404 | 410 => return Code::NotFound.into(),
            401 | 403 => Code::PermissionDenied,
            409 | 412 => Code::Conflict,
            400 | 413 | 422 => Code::Invalid,
            405 | 501 => Code::Unsupported,
            _ => Code::Unavailable,
        };
        let error = Error::new(code, format!("the server answered {}", self.status()));
        match self.header("retry-after").and_then(pause_asked) {
            Some(pause) => error.hint(format!("it asks for a pause of {} s", pause.as_secs())),
            None => error,
        }
    }

    /// The next part of the body.
    pub fn chunk(&mut self) -> Result<Option<Bytes>> {
        match &mut self.whole {
            Some(body) => Ok((!body.is_empty()).then(|| std::mem::take(body).into())),
            None => wait(PATIENCE, async { Ok(self.response.chunk().await?) }),
        }
    }

    /// The whole body, within the memory limit.
    pub fn bytes(mut self) -> Result<Vec<u8>> {
        if let Some(body) = self.whole {
            return Ok(body);
        }
        let mut body = Vec::new();
        while self.fill(&mut body)? > 0 {
            Limit::Memory.check(body.len())?;
        }
        Ok(body)
    }

    /// The whole body, as JSON.
    pub fn json<T: DeserializeOwned>(self) -> Result<T> {
        serde_json::from_slice(&self.bytes()?).map_err(senseless)
    }
}

/// The error for a reply that can't be read.
pub fn senseless(why: impl std::fmt::Display) -> Error {
    Error::unavailable(format!("the server's reply makes no sense: {why}"))
}

impl Source for Reply {
    fn fill(&mut self, buffer: &mut Vec<u8>) -> Result<usize> {
        while let Some(chunk) = self.chunk()? {
            if !chunk.is_empty() {
                buffer.extend_from_slice(&chunk);
                return Ok(chunk.len());
            }
        }
        Ok(0)
    }
}
