//! `feed:`: RSS, Atom or a JSON list, with a file for each item.

mod parse;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use reqwest::{Method, StatusCode, header};
use serde_json::json;
use url::Url;

use self::parse::{Fields, Item};
use super::net::api::{self, Api};
use super::net::{Retry, send};
use super::snapshot::{Recent, Snapshot};
use super::{Connect, Source, SourceKind};
use crate::error::{Code, Error, Result};
use crate::stream::Content;
use crate::vfs::{Action, Actions, Arguments, Entry, Fingerprints, Metadata, Mode, Outcome, Provider, Readable};

/// `feed:URL`.
pub const KIND: SourceKind = SourceKind {
    name: "feed",
    prefixes: &["feed:"],
    summary: ("feed:URL", "RSS, Atom or a JSON list, with a file for each item"),
    settings: &[
        ("poll", "how long before the server is asked again; the default is \"5m\""),
        ("items", "where a JSON reply has its list, such as \"data.posts\""),
        ("name_field", "the field of a JSON item that names its file"),
        ("id_field", "the field of a JSON item that tells it from the others"),
        api::TOKEN,
        api::HEADERS,
    ],
    default_mode: Mode::ReadOnly,
    prepare,
    is_polled: true,
    ..SourceKind::USUAL
};

const DEFAULT_POLL: Duration = Duration::from_secs(300);
/// A server may make up a next page for ever.
const MAX_PAGES: usize = 1000;

fn prepare(source: &mut Source) -> Result<Connect> {
    let options = &mut *source.options;
    let feed = Arc::new(Feed {
        api: Api::new(source.rest, options)?,
        fields: Fields {
            items: options.take("items")?,
            name: options.take("name_field")?,
            id: options.take("id_field")?,
        },
        state: Recent::new(options.take_duration("poll")?.unwrap_or(DEFAULT_POLL)),
    });
    Ok(Box::new(move || Ok(feed.clone())))
}

struct Feed {
    api: Api,
    fields: Fields,
    state: Recent<State>,
}

#[derive(Default)]
struct State {
    pages: indexmap::IndexMap<Url, Arc<Page>>,
    /// The name of each item's file, by its identity. An item keeps its name while it is in the feed.
    names: HashMap<String, String>,
    files: Snapshot<Arc<Vec<u8>>>,
    fingerprints: Arc<Fingerprints>,
}

struct Page {
    /// The headers that ask for it only if it has changed.
    conditions: Vec<(header::HeaderName, String)>,
    items: Vec<Item>,
    next: Option<Url>,
}

impl Feed {
    fn state(&self) -> Result<Arc<State>> {
        self.state.get(|earlier| {
            let (mut pages, mut next) = (indexmap::IndexMap::new(), Some(self.api.url.clone()));
            while let Some(url) = next.filter(|url| !pages.contains_key(url)) {
                if pages.len() == MAX_PAGES {
                    return Err(Error::unavailable(format!("the feed has more than {MAX_PAGES} pages")));
                }
                let page = self.fetch(&url, earlier.and_then(|earlier| earlier.pages.get(&url)))?;
                next = page.next.clone().filter(|_| !page.items.is_empty());
                pages.insert(url, page);
            }
            Ok(State::new(pages, earlier.unwrap_or(&State::default())))
        })
    }

    fn fetch(&self, url: &Url, known: Option<&Arc<Page>>) -> Result<Arc<Page>> {
        let conditions = known.iter().flat_map(|page| &page.conditions);
        let request = self.api.request(Method::GET, url.clone())?;
        let reply = send(conditions.fold(request, |request, (name, value)| request.header(name, value)), Retry::Safe)?;
        if let Some(page) = known.filter(|_| reply.status() == StatusCode::NOT_MODIFIED) {
            return Ok(page.clone());
        }
        // It is the feed that is missing, and not one of its files.
        let reply = reply.success().map_err(|error| match error.code() {
            Code::NotFound if *url == self.api.url => Error::unavailable("the server has no such feed"),
            Code::NotFound => Error::unavailable("the server lacks a page that the feed links to"),
            _ => error,
        })?;
        let conditions = [(header::IF_NONE_MATCH, "etag"), (header::IF_MODIFIED_SINCE, "last-modified")]
            .into_iter()
            .filter_map(|(condition, name)| Some((condition, reply.header(name)?.to_owned())))
            .collect();
        let linked = reply.next_page().map(String::from);
        let (items, next) = parse::page(&reply.bytes()?, &self.fields)?;
        let next = next.or(linked).map(|next| url.join(&next)).transpose();
        let next = next.map_err(|_| Error::unavailable("the feed's link to its next page is no URL"))?;
        Ok(Arc::new(Page { conditions, items, next }))
    }
}

impl State {
    fn new(pages: indexmap::IndexMap<Url, Arc<Page>>, earlier: &State) -> State {
        // Items may share an identity. Only those that are the same throughout are one item.
        let (mut items, mut seen) = (indexmap::IndexMap::new(), HashSet::new());
        for item in pages.values().flat_map(|page| &page.items) {
            let print = xxhash_rust::xxh3::xxh3_64(&item.contents);
            let identity = item.identity.clone().unwrap_or_else(|| format!("\0{}", items.len()));
            if seen.insert((identity.clone(), print)) {
                let identity = if items.contains_key(&identity) { format!("{identity}\0{print}") } else { identity };
                items.insert(identity, (item, print));
            }
        }
        let mut names = earlier.names.clone();
        names.retain(|identity, _| items.contains_key(identity));
        let (mut taken, mut counts) = (names.values().cloned().collect::<HashSet<_>>(), HashMap::new());
        let (mut files, mut fingerprints) = (Snapshot::default(), Fingerprints::default());
        for (index, (identity, (item, print))) in items.into_iter().enumerate() {
            let name = names.entry(identity).or_insert_with(|| {
                let stem = item.stem.clone().unwrap_or_else(|| format!("item-{index}"));
                let count = counts.entry(stem.clone()).or_insert(0);
                loop {
                    *count += 1;
                    let suffix = if *count > 1 { format!("-{count}") } else { String::new() };
                    let name = format!("/{stem}{suffix}.{}", item.extension);
                    if taken.insert(name.clone()) {
                        break name;
                    }
                }
            });
            let metadata = Metadata::file(item.contents.len() as u64).with_time(item.time.unwrap_or_default());
            files.put(name.as_bytes(), metadata, item.contents.clone());
            fingerprints.insert(name.as_str().into(), print);
        }
        State { pages, names, files, fingerprints: Arc::new(fingerprints) }
    }
}

impl Provider for Feed {
    fn stat(&self, path: &[u8]) -> Result<Metadata> {
        if path == b"/" { Ok(Metadata::folder()) } else { self.state()?.files.stat(path) }
    }

    fn list(&self, path: &[u8]) -> Result<Vec<Entry>> {
        self.state()?.files.list(path)
    }

    fn explain(&self, mount: &str, _path: &[u8]) -> Result<String> {
        Ok(format!(
            "A feed. Each item is a file that is named after its title, and dated if the feed dates it.

    ls -t {mount} | head        # the newest
    grep -li rust {mount}/*
    events {mount}              # items as they come, change and go
    {mount}/.actions/refresh    # ask the server now"
        ))
    }

    fn fingerprints(&self) -> Result<Arc<Fingerprints>> {
        Ok(self.state()?.fingerprints.clone())
    }

    fn readable(&self) -> Option<&dyn Readable> {
        Some(self)
    }

    fn actions(&self) -> Option<&dyn Actions> {
        Some(self)
    }
}

impl Readable for Feed {
    fn open(&self, path: &[u8]) -> Result<Content> {
        Ok(Content::Ranges(self.state()?.files.file(path)?.clone()))
    }
}

impl Actions for Feed {
    fn of(&self, path: &[u8]) -> Result<Vec<Action>> {
        Ok(Vec::from_iter(
            (path == b"/").then(|| Action::new("refresh", "Ask the server for the feed now").read_only()),
        ))
    }

    fn run(&self, _path: &[u8], _action: &Action, _arguments: &Arguments) -> Result<Outcome> {
        self.state.expire()?;
        Ok(json!({"items": self.state()?.names.len()}).into())
    }
}
