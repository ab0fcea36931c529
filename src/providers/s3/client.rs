//! One signed request, sent to the bucket's own region, and the error that its reply stands for.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use foldhash::HashMap;
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rusty_s3::Method;
use serde::Deserialize;
use tokio::sync::Semaphore;
use url::Url;

use super::keys::Key;
use super::settings::Service;
use crate::error::{Code, Error, Result};
use crate::providers::net::{self, Reply, Retry, senseless};

/// What Signature Version 4 escapes in a path.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'/');
const SIGNATURE_SECONDS: u64 = 900;
const LARGE_UPLOADS: usize = 8;

pub struct Client {
    service: Service,
    /// The buckets that have turned out to be elsewhere.
    regions: Mutex<HashMap<String, String>>,
    /// Each reader of a large object holds a clone, so that they can share the memory for reading ahead.
    pub readers: Arc<()>,
    /// Turns to send a large object, of which each holds some parts in memory.
    pub uploads: Semaphore,
}

/// A request being put together. Signing needs the query and the headers in order.
pub struct Call<'a> {
    client: &'a Client,
    method: Method,
    key: &'a Key,
    query: BTreeMap<&'static str, String>,
    headers: BTreeMap<&'static str, String>,
    body: Bytes,
}

pub fn encode(name: &str) -> impl std::fmt::Display {
    utf8_percent_encode(name, ESCAPED)
}

impl Client {
    pub fn new(service: Service) -> Client {
        Client { service, regions: Mutex::default(), readers: Arc::default(), uploads: Semaphore::new(LARGE_UPLOADS) }
    }

    pub fn call<'a>(&'a self, method: Method, key: &'a Key) -> Call<'a> {
        Call { client: self, method, key, query: BTreeMap::new(), headers: BTreeMap::new(), body: Bytes::new() }
    }

    pub fn region(&self, bucket: &str) -> String {
        self.regions.lock().get(bucket).unwrap_or(&self.service.region).clone()
    }

    fn url(&self, key: &Key, region: &str) -> Result<Url> {
        // Every HTTP client would resolve these, and so reach another object.
        if key.name.split('/').any(|part| matches!(part, "." | "..")) {
            return Err(Error::unsupported("an object with . or .. in its key cannot be reached"));
        }
        let invalid = || Error::invalid("the region or the bucket does not make a host name");
        let domain = if region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" };
        let aws = || Url::parse(&format!("https://s3.{}.{domain}", encode(region).to_string().replace('/', "%")));
        let mut url = self.service.endpoint.clone().map_or_else(aws, Ok).map_err(|_| invalid())?;
        let mut path = url.path().trim_end_matches('/').to_owned();
        // A certificate does not cover a name with more dots.
        let fits_host = key.bucket.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
        match key.bucket.as_str() {
            "" => {}
            bucket if self.service.path_style || !fits_host => path = format!("{path}/{bucket}"),
            bucket => url
                .set_host(Some(&format!("{bucket}.{}", url.host_str().unwrap_or_default())))
                .map_err(|_| invalid())?,
        }
        url.set_path(&format!("{path}/{}", encode(&key.name)));
        Ok(url)
    }
}

impl Call<'_> {
    pub fn query(mut self, name: &'static str, value: impl Into<Option<String>>) -> Self {
        self.query.extend(value.into().map(|value| (name, value)));
        self
    }

    pub fn header(mut self, name: &'static str, value: impl Into<Option<String>>) -> Self {
        self.headers.extend(value.into().map(|value| (name, value)));
        self
    }

    pub fn body(self, body: impl Into<Bytes>) -> Self {
        Call { body: body.into(), ..self }
    }

    /// The reply, if it is a success.
    pub fn send(self) -> Result<Reply> {
        check(self.reply()?)
    }

    /// What the reply says. A copy or a completion may fail after its status has said that all is well.
    pub fn answer(self) -> Result<Answer> {
        let xml = self.send()?.bytes()?;
        let answer = if xml.trim_ascii().is_empty() { Answer::default() } else { Answer::read(&xml)? };
        if answer.code.is_some() { Err(explain(Code::Unavailable.into(), answer)) } else { Ok(answer) }
    }

    /// The reply, whatever its status.
    pub fn reply(self) -> Result<Reply> {
        let region = self.client.region(&self.key.bucket);
        let reply = self.send_to(&region)?;
        match reply.header("x-amz-bucket-region").filter(|own| *own != region && !reply.status().is_success()) {
            Some(own) => {
                self.client.regions.lock().insert(self.key.bucket.clone(), own.into());
                self.send_to(own)
            }
            None => Ok(reply),
        }
    }

    fn send_to(&self, region: &str) -> Result<Reply> {
        let mut url = self.client.url(self.key, region)?;
        let [query, headers] =
            [&self.query, &self.headers].map(|map| map.iter().map(|(name, value)| (*name, value.as_str())));
        match self.client.service.identity.secret()? {
            Some(secret) => {
                let (now, token) =
                    (std::time::SystemTime::now().try_into().unwrap_or_default(), secret.token.as_deref());
                let (id, key, signed) = (&secret.id, &secret.key, headers.clone());
                url = rusty_s3::signing::sign(
                    &now,
                    self.method,
                    url,
                    id,
                    key,
                    token,
                    region,
                    SIGNATURE_SECONDS,
                    query,
                    signed,
                );
            }
            None if self.query.is_empty() => {}
            None => drop(url.query_pairs_mut().extend_pairs(query)),
        }
        let method = self.method.to_str().parse().map_err(|_| Code::Internal)?;
        let mut request =
            headers.fold(net::client()?.request(method, url), |request, (name, value)| request.header(name, value));
        let writes = matches!(self.method, Method::Put | Method::Post);
        if writes {
            request = request.header("content-length", self.body.len()).body(self.body.clone());
        }
        // Sent twice, a conditional write would fail on its own first effect, and an append would then be doubled.
        let is_conditional = self.headers.keys().any(|name| name.starts_with("if-"));
        net::send(request, if writes && is_conditional { Retry::OnlyIfRefused } else { Retry::Safe })
    }
}

/// A reply that is a success, or else its error in the service's own words.
pub fn check(reply: Reply) -> Result<Reply> {
    if reply.status().is_success() {
        return Ok(reply);
    }
    let error = reply.failure();
    // A proxy's page of HTML explains nothing.
    Err(explain(error, Answer::read(&reply.bytes()?).unwrap_or_default()))
}

fn explain(error: Error, answer: Answer) -> Error {
    match answer.code.as_deref() {
        None | Some("NoSuchKey") => error,
        Some("NoSuchBucket") => error.hint("there is no such bucket"),
        Some("BucketNotEmpty") => Code::NotEmpty.into(),
        Some("BucketAlreadyOwnedByYou") => Code::Exists.into(),
        Some(name) => Error::new(error.code(), format!("{name}: {}", answer.message)),
    }
}

/// The parts that grasp uses of every reply but a listing of keys.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Answer {
    code: Option<String>,
    message: String,
    pub upload_id: Option<String>,
    pub e_tag: Option<String>,
    pub buckets: Buckets,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Buckets {
    pub bucket: Vec<Bucket>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Bucket {
    pub name: String,
}

impl Answer {
    fn read(xml: &[u8]) -> Result<Answer> {
        quick_xml::de::from_reader(xml.trim_ascii()).map_err(senseless)
    }
}
