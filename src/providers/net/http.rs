//! HTTP with deadlines, cancelling, bounded retries, and credentials that never follow a redirect to another host.

use std::sync::OnceLock;
use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{self, HeaderMap};
use reqwest::{Client, Method, Request, RequestBuilder, Response, StatusCode};
use serde::de::DeserializeOwned;

use super::{CONNECT_TIME, PATIENCE, failure, runtime, wait};
use crate::error::{Code, Error, Result};
use crate::stream::{Limit, Source, sleep};

const MAX_RETRIES: u32 = 3;
const MAX_REDIRECTS: usize = 10;
/// A server that asks for a longer pause is reported, not waited for.
const MAX_PAUSE: Duration = Duration::from_secs(20);
/// A slow upload still counts as progress.
const SLOWEST_BYTES_PER_SECOND: u64 = 50_000;
/// All that goes to another host after a redirect. Any other header might be a credential.
const HARMLESS: [header::HeaderName; 4] =
    [header::ACCEPT, header::RANGE, header::IF_NONE_MATCH, header::IF_MODIFIED_SINCE];

/// Whether a request may be sent again when there is no telling if the server acted on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retry {
    /// Doing it twice is the same as doing it once.
    Safe,
    /// It is repeated only if the server has said that it did nothing.
    OnlyIfRefused,
}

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
        let response = send_with_retries(&request, retry)?;
        let location =
            response.headers().get(header::LOCATION).and_then(|value| request.url().join(value.to_str().ok()?).ok());
        let Some(location) = location.filter(|_| matches!(response.status().as_u16(), 301..=303 | 307 | 308)) else {
            return Ok(Reply(response));
        };
        let (is_read, same_host) =
            (matches!(*request.method(), Method::GET | Method::HEAD), location.origin() == request.url().origin());
        if !(is_read || same_host && response.status().as_u16() >= 307) {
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

fn send_with_retries(request: &Request, retry: Retry) -> Result<Response> {
    let size = request.body().and_then(|body| body.as_bytes()).map_or(0, <[u8]>::len) as u64;
    let mut attempt = 0;
    loop {
        let (client, copy) = (client()?, request.try_clone().ok_or(Code::Internal)?);
        let sent = wait(PATIENCE + Duration::from_secs(size / SLOWEST_BYTES_PER_SECOND), async {
            Ok(client.execute(copy).await)
        })?;
        let backoff = Duration::from_millis(fastrand::u64(50..100) << attempt);
        let pause = match &sent {
            Ok(response) => match response.status().as_u16() {
                429 | 503 => Some(retry_after(response.headers()).unwrap_or(backoff)),
                403 => retry_after(response.headers()),
                500 | 502 | 504 => (retry == Retry::Safe).then_some(backoff),
                _ => None,
            },
            // Nothing is listening, and a moment will not change that.
            Err(error) if error.is_connect() => None,
            Err(_) => (retry == Retry::Safe).then_some(backoff),
        };
        match pause.filter(|pause| attempt < MAX_RETRIES && *pause <= MAX_PAUSE) {
            Some(pause) => sleep(pause)?,
            None => return Ok(sent?),
        }
        attempt += 1;
    }
}

/// `Retry-After` is a number of seconds, or a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(header::RETRY_AFTER)?.to_str().ok()?.trim();
    let until_date = || {
        Some(
            jiff::fmt::rfc2822::parse(text)
                .ok()?
                .timestamp()
                .duration_since(jiff::Timestamp::now())
                .try_into()
                .unwrap_or_default(),
        )
    };
    text.parse().ok().map(Duration::from_secs).or_else(until_date)
}

/// A reply whose body has yet to be read. A body that is cut short is an error, never a shorter body.
pub struct Reply(Response);

impl Reply {
    /// Its status.
    pub fn status(&self) -> StatusCode {
        self.0.status()
    }

    /// One of its headers.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.0.headers().get(name)?.to_str().ok()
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
        match retry_after(self.0.headers()) {
            Some(pause) => error.hint(format!("it asks for a pause of {} s", pause.as_secs())),
            None => error,
        }
    }

    /// The next part of the body.
    pub fn chunk(&mut self) -> Result<Option<Bytes>> {
        wait(PATIENCE, async { Ok(self.0.chunk().await?) })
    }

    /// The whole body, within the memory limit.
    pub fn bytes(mut self) -> Result<Vec<u8>> {
        let mut body = Vec::new();
        while self.fill(&mut body)? > 0 {
            Limit::Memory.check(body.len())?;
        }
        Ok(body)
    }

    /// The whole body, as JSON.
    pub fn json<T: DeserializeOwned>(self) -> Result<T> {
        serde_json::from_slice(&self.bytes()?)
            .map_err(|error| Error::unavailable(format!("the server's reply makes no sense: {error}")))
    }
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
