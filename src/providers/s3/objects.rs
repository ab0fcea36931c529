//! The operations of S3: listing, describing, writing in one piece or in many, copying and removing.

use std::io::Read;
use std::ops::Range;
use std::time::Duration;

use jiff::Timestamp;
use rusty_s3::Method;
use rusty_s3::actions::{ListObjectsV2, ListObjectsV2Response};

use super::client::{Call, Client, encode};
use super::keys::Key;
use crate::error::{Code, Error, Result};
use crate::providers::net::senseless;
use crate::providers::net::{self, Reply};
use crate::stream::parallel::{self, CONTINUE, Width};
use crate::stream::{Cancel, Limit, Task};
use crate::vfs::Metadata;

/// Every part of an upload but the last must be this large.
pub const MIN_PART: u64 = 5 << 20;
const PART: u64 = 8 << 20;
/// A larger upload waits for its turn.
const SMALL_UPLOAD: u64 = 2 << 20;
const MAX_PARTS: u64 = 9000;
/// The most that is copied by one request, which must be answered before our patience ends.
const COPY_PART: u64 = 256 << 20;
const PARTS_AT_ONCE: Width = Width::Threads(6);

/// One state of an object.
#[derive(Clone)]
pub struct Object {
    pub size: u64,
    pub tag: Option<String>,
    modified: Timestamp,
}

impl Object {
    /// From the headers of a reply to `HEAD` or `GET`.
    pub fn of(reply: &Reply) -> Result<Object> {
        let whole = reply.header("content-range").and_then(|range| range.rsplit('/').next());
        let size = whole.or(reply.header("content-length")).and_then(|size| size.parse().ok());
        let modified = reply.header("last-modified").and_then(|time| jiff::fmt::rfc2822::parse(time).ok());
        Ok(Object {
            size: size.ok_or_else(|| senseless("it gives no size"))?,
            tag: reply.header("etag").map(str::to_owned),
            modified: modified.map(|time| time.timestamp()).unwrap_or_default(),
        })
    }

    pub fn metadata(&self) -> Metadata {
        Metadata::file(self.size).with_time(self.modified)
    }
}

pub enum Listed {
    Object(String, Object),
    Prefix(String),
}

/// What must be at a key for a write to go ahead. Otherwise it fails with [`Code::Conflict`].
#[derive(Clone, Copy)]
pub enum Expect<'a> {
    Anything,
    Nothing,
    Still(&'a Object),
}

impl Expect<'_> {
    fn put_on(self, call: Call<'_>) -> Call<'_> {
        match self {
            Expect::Anything => call,
            Expect::Nothing => call.header("if-none-match", "*".to_owned()),
            Expect::Still(object) => call.header("if-match", object.tag.clone()),
        }
    }
}

enum Part {
    Bytes(Vec<u8>),
    Copied(Range<u64>),
}

impl Client {
    pub fn buckets(&self) -> Result<Vec<String>> {
        let answer = self.call(Method::Get, &Key { bucket: String::new(), name: String::new() }).answer()?;
        Ok(answer.buckets.bucket.into_iter().map(|bucket| bucket.name).collect())
    }

    pub fn make_bucket(&self, key: &Key) -> Result<()> {
        let place = match self.region(&key.bucket).as_str() {
            "us-east-1" => String::new(),
            region => format!(
                "<CreateBucketConfiguration><LocationConstraint>{}</LocationConstraint></CreateBucketConfiguration>",
                quick_xml::escape::escape(region)
            ),
        };
        self.call(Method::Put, key).body(place).answer().map(drop)
    }

    fn page(&self, folder: &Key, more: impl FnOnce(Call) -> Call) -> Result<ListObjectsV2Response> {
        let bucket = folder.sibling(String::new());
        let call = self.call(Method::Get, &bucket).query("list-type", "2".to_owned()).query("prefix", folder.prefix());
        let xml = more(call.query("encoding-type", "url".to_owned())).send()?.bytes()?;
        ListObjectsV2::parse_response(&String::from_utf8_lossy(&xml)).map_err(senseless)
    }

    /// Up to `count` of the keys and prefixes directly inside a folder, among which is its marker.
    pub fn first_keys(&self, folder: &Key, count: usize) -> Result<Vec<String>> {
        let (mut keys, mut token) = (Vec::new(), None);
        // A page may be short, or even empty, and still not be the last.
        loop {
            let page = self.page(folder, |call| {
                call.query("max-keys", count.to_string())
                    .query("delimiter", "/".to_owned())
                    .query("continuation-token", token)
            })?;
            keys.extend(page.contents.into_iter().map(|object| object.key));
            keys.extend(page.common_prefixes.into_iter().map(|common| common.prefix));
            token = page.next_continuation_token;
            if token.is_none() || keys.len() >= count {
                return Ok(keys);
            }
        }
    }

    /// What is directly inside a folder, or with `deep` every object below it.
    pub fn list(&self, folder: &Key, deep: bool, each: &mut dyn FnMut(Listed)) -> Result<()> {
        let (mut token, mut held) = (None, 0);
        loop {
            let delimiter = (!deep).then(|| "/".to_owned());
            let page =
                self.page(folder, |call| call.query("delimiter", delimiter).query("continuation-token", token))?;
            for listed in page.contents {
                // A listing has milliseconds, which the headers of the same object lack.
                let modified = listed
                    .last_modified
                    .and_then(|time| Timestamp::from_second(time.as_second()).ok())
                    .unwrap_or_default();
                held += listed.key.len() + size_of::<Metadata>();
                let size = listed.size.ok_or_else(|| senseless("it lists an object with no size"))?;
                each(Listed::Object(listed.key, Object { size, tag: listed.etag, modified }));
            }
            page.common_prefixes.into_iter().for_each(|common| each(Listed::Prefix(common.prefix)));
            Limit::Memory.check(held)?;
            token = page.next_continuation_token;
            if token.is_none() {
                return Ok(());
            }
        }
    }

    pub fn head(&self, key: &Key) -> Result<Option<Object>> {
        match self.call(Method::Head, key).send() {
            Err(error) if error.code() == Code::NotFound => Ok(None),
            reply => Object::of(&reply?).map(Some),
        }
    }

    /// Some bytes of `object`, which must not have been replaced.
    pub fn get(&self, key: &Key, object: &Object, range: Range<u64>) -> Result<Vec<u8>> {
        if range.is_empty() {
            return Ok(Vec::new());
        }
        let call = self.call(Method::Get, key).header("range", byte_range(&range));
        match Expect::Still(object).put_on(call).send().and_then(Reply::bytes) {
            Ok(bytes) if bytes.len() as u64 != range.end - range.start => {
                Err(senseless("it is not the range asked for"))
            }
            Err(error) if matches!(error.code(), Code::Conflict | Code::NotFound) => {
                Err(Error::new(Code::Conflict, "the object changed while it was being read"))
            }
            bytes => bytes,
        }
    }

    pub fn put(&self, key: &Key, bytes: Vec<u8>, expect: Expect) -> Result<()> {
        let call = self.call(Method::Put, key).header("content-type", media_type(key)).body(bytes);
        expect.put_on(call).answer().map(drop)
    }

    pub fn delete(&self, key: &Key, expect: Expect) -> Result<()> {
        expect.put_on(self.call(Method::Delete, key)).answer().map(drop)
    }

    /// Copies on the server, if `from` is still `object`.
    pub fn copy(&self, from: &Key, object: &Object, to: &Key) -> Result<()> {
        match object.size {
            0..=COPY_PART => copying(self.call(Method::Put, to), from, object).answer().map(drop),
            _ => self.upload(to, Some((from, object)), &mut std::io::empty(), 0, Expect::Anything),
        }
    }

    /// Writes an object whole or not at all: a copy of `start`, which is at least [`MIN_PART`] long, and then `size`
    /// bytes from `data`.
    pub fn upload(
        &self,
        key: &Key,
        start: Option<(&Key, &Object)>,
        data: &mut (dyn Read + Send),
        size: u64,
        expect: Expect,
    ) -> Result<()> {
        let turn = || net::wait(Duration::MAX, async { self.uploads.acquire().await.map_err(Error::unavailable) });
        let _turn = (size > SMALL_UPLOAD).then(turn).transpose()?;
        let mut read = |count: u64| -> Result<Vec<u8>> {
            let mut bytes = Vec::with_capacity(count.min(size) as usize);
            data.take(count).read_to_end(&mut bytes)?;
            Ok(bytes)
        };
        if start.is_none() && size <= PART {
            return self.put(key, read(size)?, expect);
        }
        // Parts of equal size, so that the last of them is not too small to have others after it.
        let copied = start.map_or(0, |(_, object)| object.size);
        let count = copied.div_ceil(COPY_PART).min(MAX_PARTS / 10);
        let mut ranges = (0..count).map(|part| copied * part / count..copied * (part + 1) / count);
        let next = || match ranges.next() {
            Some(range) => Ok(Some(Part::Copied(range))),
            None => {
                Ok(Some(read(PART.max(size.div_ceil(MAX_PARTS)))?).filter(|bytes| !bytes.is_empty()).map(Part::Bytes))
            }
        };
        let begun = self
            .call(Method::Post, key)
            .query("uploads", String::new())
            .header("content-type", media_type(key))
            .answer()?;
        let id = begun.upload_id.ok_or_else(|| senseless("it names no upload"))?;
        let call = |method| self.call(method, key).query("uploadId", id.clone());
        let done = send_parts(next, start, || call(Method::Put)).and_then(|parts| {
            expect
                .put_on(call(Method::Post))
                .body(format!("<CompleteMultipartUpload>{parts}</CompleteMultipartUpload>"))
                .answer()
        });
        if done.is_err() {
            // The parts would otherwise be kept and paid for, so this outlasts a cancel, briefly.
            let task = Task::default().with_cancel(Cancel::default().with_timeout(Duration::from_millis(80)));
            let _ = task.run(|| call(Method::Delete).answer());
        }
        done.map(drop)
    }
}

/// Sends parts, several at a time, and returns the XML that lists them.
fn send_parts<'a>(
    mut next: impl FnMut() -> Result<Option<Part>> + Send,
    start: Option<(&Key, &Object)>,
    call: impl Fn() -> Call<'a> + Sync,
) -> Result<String> {
    let (mut numbers, mut listed) = (1u32.., String::new());
    let send = |(): &mut (), (number, part): (u32, Part)| {
        let call = call().query("partNumber", number.to_string());
        let tag = match (part, start) {
            (Part::Copied(range), Some((from, object))) => {
                copying(call, from, object).header("x-amz-copy-source-range", byte_range(&range)).answer()?.e_tag
            }
            (Part::Bytes(bytes), _) => call.body(bytes).send()?.header("etag").map(str::to_owned),
            (Part::Copied(_), None) => None,
        };
        let tag = quick_xml::escape::escape(tag.ok_or_else(|| senseless("a part has no ETag"))?);
        Ok(format!("<Part><PartNumber>{number}</PartNumber><ETag>{tag}</ETag></Part>"))
    };
    let emit = |part: String| {
        listed += &part;
        CONTINUE
    };
    parallel::ordered(PARTS_AT_ONCE, |()| Ok(numbers.next().zip(next()?)), || (), send, emit)?;
    Ok(listed)
}

fn copying<'a>(call: Call<'a>, from: &Key, object: &Object) -> Call<'a> {
    call.header("x-amz-copy-source", format!("/{}/{}", from.bucket, encode(&from.name)))
        .header("x-amz-copy-source-if-match", object.tag.clone())
}

pub fn byte_range(range: &Range<u64>) -> String {
    format!("bytes={}-{}", range.start, range.end - 1)
}

/// So that a browser shows what is served straight from the bucket.
fn media_type(key: &Key) -> String {
    let known = net::media_type(key.name.as_bytes());
    if known.starts_with("text/") { format!("{known}; charset=utf-8") } else { known.into() }
}
