//! Requests to an OpenViking server, and its envelope.

use std::time::{Duration, Instant};

use bstr::ByteSlice;
use reqwest::Method;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::{Code, Error, Result};
use crate::providers::net::api::Api;
use crate::providers::net::{Reply, Retry, send};
use crate::stream::sleep;

const SCHEME: &str = "viking://";
/// How long a change waits for the indexer, which locks the folders that it works on.
const MAX_BUSY: Duration = Duration::from_secs(120);

#[derive(Deserialize)]
pub struct Envelope<T> {
    pub result: T,
    /// Only newer servers say.
    pub has_more: Option<bool>,
}

pub struct Server(pub Api);

pub fn uri(path: &[u8]) -> Result<String> {
    let path = path[1..].to_str().map_err(|_| Error::new(Code::NotFound, "a name in OpenViking must be UTF-8"))?;
    Ok(format!("{SCHEME}{path}"))
}

pub fn path_of(uri: &str) -> bstr::BString {
    crate::vfs::path::clean(b"/", uri.trim_start_matches(SCHEME).as_bytes())
}

impl Server {
    /// A reply that is a success.
    pub fn send(&self, method: Method, route: &str, query: &[(&str, &str)], body: Option<&Value>) -> Result<Reply> {
        let names = Vec::from_iter(["api", "v1"].into_iter().chain(route.split('/')));
        let retry =
            if method == Method::GET || route.starts_with("search") { Retry::Safe } else { Retry::OnlyIfRefused };
        let start = Instant::now();
        loop {
            let request = self.0.request(method.clone(), self.0.join(&names))?.query(query);
            let reply = send(body.iter().fold(request, |request, body| request.json(body)), retry)?;
            if reply.status().is_success() {
                return Ok(reply);
            }
            let failure = reply.failure();
            let said = reply.json::<Value>().unwrap_or_default();
            if said["error"]["details"]["retryable"] != true || start.elapsed() > MAX_BUSY {
                return Err(self.error(&said["error"], failure));
            }
            sleep((start.elapsed() / 4).clamp(Duration::from_millis(30), Duration::from_secs(1)))?;
        }
    }

    fn error(&self, said: &Value, failure: Error) -> Error {
        match (said["code"].as_str(), said["message"].as_str()) {
            (Some("NOT_FOUND" | "INVALID_URI"), _) => Code::NotFound.into(),
            (Some("ALREADY_EXISTS"), _) => Code::Exists.into(),
            (_, Some(message)) => Error::new(failure.code(), format!("OpenViking: {}", self.0.scrub(message))),
            _ if failure.code() == Code::NotFound => Error::unavailable("no OpenViking server is at that address"),
            _ => failure,
        }
    }

    pub fn get<T: DeserializeOwned>(&self, route: &str, query: &[(&str, &str)]) -> Result<Envelope<T>> {
        self.send(Method::GET, route, query, None)?.json()
    }

    pub fn post(&self, route: &str, body: &Value) -> Result<Value> {
        Ok(self.send(Method::POST, route, &[], Some(body))?.json::<Envelope<Value>>()?.result)
    }
}
