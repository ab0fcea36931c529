//! A service's address and credentials, as a mount's settings give them.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, RequestBuilder};
use url::Url;

use super::{Reply, client};
use crate::error::{Error, Result};
use crate::providers::Options;

/// The manual's lines for the settings that [`Api::new`] takes.
pub const TOKEN: (&str, &str) = ("token", "a key or token, sent as `Authorization: Bearer`");
/// See [`TOKEN`].
pub const HEADERS: (&str, &str) = ("headers", "a table of further HTTP headers");

/// Where requests go, and what goes with them.
#[derive(Clone)]
pub struct Api {
    /// The address, which may hold a secret.
    pub url: Url,
    /// Sent to that address's origin only.
    pub headers: HeaderMap,
}

impl Api {
    /// An address with no credentials but its own.
    pub fn at(address: &str) -> Result<Api> {
        let url = Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| Error::invalid("the address must be an http:// or https:// URL"))?;
        Ok(Api { url, headers: HeaderMap::new() })
    }

    /// The same with the settings `token` and `headers`.
    pub fn new(address: &str, options: &mut Options) -> Result<Api> {
        let mut api = Api::at(address)?;
        options.take_with("token", |token: String| api.set_token(&token))?;
        options.take_with("headers", |headers: BTreeMap<String, String>| {
            headers.iter().try_for_each(|(name, value)| api.set_header(name, value))
        })?;
        Ok(api)
    }

    /// Sends `token` with each request.
    pub fn set_token(&mut self, token: &str) -> Result<()> {
        self.set_header(header::AUTHORIZATION.as_str(), &format!("Bearer {token}"))
    }

    /// Sends a header with each request.
    pub fn set_header(&mut self, name: &str, value: &str) -> Result<()> {
        let pair = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
        let (name, mut value) = pair.ok_or_else(|| Error::invalid("it can't be sent as an HTTP header"))?;
        value.set_sensitive(true);
        self.headers.insert(name, value);
        Ok(())
    }

    /// The address with these names added to its path. Each stays one name, whatever it holds.
    pub fn join(&self, names: &[&str]) -> Url {
        let mut url = self.url.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(names);
        }
        url
    }

    /// Makes the address end with the name `route`, and returns the `#FRAGMENT` that it had.
    pub fn route_to(&mut self, route: &str) -> Option<String> {
        let base = self.url.path().trim_end_matches('/').trim_end_matches(&format!("/{route}"));
        self.url.set_path(&format!("{base}/{route}"));
        let fragment = self.url.fragment().map(|text| percent_decode_str(text).decode_utf8_lossy().into_owned());
        self.url.set_fragment(None);
        fragment
    }

    /// A request that posts JSON to the address itself.
    pub fn post(&self, body: &serde_json::Value) -> Result<RequestBuilder> {
        Ok(self.request(Method::POST, self.url.clone())?.json(body))
    }

    /// A request, which has the credentials unless it is for another origin.
    pub fn request(&self, method: Method, mut url: Url) -> Result<RequestBuilder> {
        if url.origin() != self.url.origin() {
            return Ok(client()?.request(method, url));
        }
        url.set_username(self.url.username()).and(url.set_password(self.url.password())).ok();
        Ok(client()?.request(method, url).headers(self.headers.clone()))
    }

    /// A server's own words, without any credential that it may have echoed.
    pub fn scrub(&self, text: &str) -> String {
        let mut shown = self.url.clone();
        shown.set_username("").and(shown.set_password(None)).ok();
        let headers = self.headers.values().filter_map(|value| value.to_str().ok());
        let others = [Some(shown.as_str()), self.url.password(), self.url.query()];
        scrub(text, headers.chain(others.into_iter().flatten()), &[' '])
    }
}

/// `text` with `***` for each of `secrets`, and for each part of one between `separators`.
pub fn scrub<'a>(text: &str, secrets: impl Iterator<Item = &'a str>, separators: &[char]) -> String {
    let mut parts: Vec<&str> = secrets.flat_map(|secret| secret.split(separators).chain([secret])).collect();
    parts.retain(|part| part.len() > 2);
    parts.sort_by_key(|part| std::cmp::Reverse(part.len()));
    parts.iter().fold(text.to_owned(), |text, part| text.replace(part, "***"))
}

impl Reply {
    /// Where its `Link` header says that the next page is, as written.
    pub fn next_page(&self) -> Option<&str> {
        self.header("link")?.split('<').find_map(|link| {
            let (target, parameters) = link.split_once('>')?;
            let relation = parameters.split([';', ',']).find_map(|parameter| parameter.trim().strip_prefix("rel="))?;
            relation.trim_matches('"').split(' ').any(|name| name.eq_ignore_ascii_case("next")).then_some(target)
        })
    }
}
