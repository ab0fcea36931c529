//! `viking:`: an OpenViking server, in which `/x/y` is `viking://x/y`.

mod server;
mod write;

use std::sync::Arc;

use jiff::Timestamp;
use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use self::server::{Server, path_of, uri};
use super::net::Reply;
use super::net::api::{self, Api};
use super::{Connect, Source, SourceKind};
use crate::error::{Code, Result};
use crate::stream::Content;
use crate::stream::parallel::Width;
use crate::vfs::{
    Actions, Entry, Hit, Kind, Metadata, Mode, Provider, Readable, Search, Searchable, Severity, Writable, path,
};

/// `viking:URL`.
pub const KIND: SourceKind = SourceKind {
    name: "viking",
    prefixes: &["viking:"],
    summary: ("viking:URL", "an OpenViking server's resources, memories and skills"),
    settings: &[("add_urls", "false to keep scripts from having the server fetch a URL"), api::TOKEN, api::HEADERS],
    default_mode: Mode::ReadOnly,
    prepare,

    ..SourceKind::USUAL
};

/// Each folder's summaries. They are in no listing, so that a walk meets only what has been stored.
const SUMMARIES: [(&str, &str); 2] = [(".abstract", "content/abstract"), (".overview", "content/overview")];
const PAGE: usize = 1000;
/// The most hits that a search asks for while it looks for enough that are wanted.
const MAX_HITS: usize = 1000;

fn prepare(source: &mut Source) -> Result<Connect> {
    let server = Arc::new(Server(Api::new(source.rest, source.options)?));
    // Writing a URL does what the action does, so a policy that bars one bars both.
    let is_allowed = source.policy.check(write::ADD_RESOURCE, Severity::Boundary).is_ok();
    let adds_urls = source.options.take_switch("add_urls")?.unwrap_or(true) && is_allowed;
    Ok(Box::new(move || Ok(Arc::new(Viking { server: server.clone(), adds_urls }))))
}

#[derive(Clone)]
struct Viking {
    server: Arc<Server>,
    adds_urls: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Node {
    name: String,
    size: Option<u64>,
    is_dir: bool,
    mod_time: Option<String>,
}

impl Node {
    fn metadata(&self) -> Metadata {
        let time = self.mod_time.as_ref().and_then(|time| time.parse::<Timestamp>().ok()).unwrap_or_default();
        if self.is_dir { Metadata::folder() } else { Metadata::new(Kind::File, self.size) }.with_time(time)
    }
}

/// The route that serves `path`, if it is a summary.
fn summary_route(path: &[u8]) -> Option<&'static str> {
    SUMMARIES.iter().find(|(name, _)| name.as_bytes() == path::file_name(path)).map(|(_, route)| *route)
}

/// Whether it is a file in which the server keeps a summary.
fn is_derived(name: &[u8]) -> bool {
    name.strip_suffix(b".md").and_then(summary_route).is_some()
}

impl Viking {
    fn download(&self, path: &[u8]) -> Result<Reply> {
        self.server.send(Method::GET, "content/download", &[("uri", &uri(path)?)], None)
    }

    fn nodes(&self, folder: &[u8]) -> Result<Vec<Node>> {
        let (uri, mut nodes, mut limit) = (uri(folder)?, Vec::new(), PAGE);
        loop {
            let (offset, most) = (nodes.len().to_string(), limit.to_string());
            let query = [
                ("uri", &*uri),
                ("output", "original"),
                ("show_all_hidden", "true"),
                ("offset", &offset),
                ("node_limit", &most),
            ];
            let page = self.server.get::<Vec<Node>>("fs/ls", &query)?;
            match page.has_more {
                // An older server has no offset, and cuts a list short without a word.
                None if page.result.len() >= limit => limit *= 8,
                Some(true) if !page.result.is_empty() => nodes.extend(page.result),
                Some(true) => return Err(crate::Error::unavailable("the server promises more entries and sends none")),
                _ => return Ok(nodes.into_iter().chain(page.result).collect()),
            }
        }
    }

    /// The best files, and whether the server has no more.
    fn find(&self, search: &Search, limit: usize) -> Result<(Vec<Hit>, bool)> {
        let mut body = json!({"query": search.query.words, "limit": limit, "level": 2});
        if search.scope != b"/" {
            body["target_uri"] = uri(search.scope)?.into();
        }
        let result = self.server.post("search/find", &body)?;
        let found = Vec::from_iter(
            ["memories", "resources", "skills"].iter().filter_map(|list| result[list].as_array()).flatten(),
        );
        let mut hits = Vec::new();
        for hit in &found {
            let path = path_of(hit["uri"].as_str().unwrap_or_default());
            let is_wanted = path::within(&path, search.scope).is_some() && (search.wanted)(&path);
            // The index is updated some time after a file has gone.
            match is_wanted.then(|| self.stat(&path)) {
                Some(Ok(metadata)) if metadata.is_file() => {
                    hits.push(Hit { path, score: hit["score"].as_f64().unwrap_or(0.0).clamp(0.0, 1.0), passage: None });
                }
                Some(Err(error)) if error.code() != Code::NotFound => return Err(error),
                _ => {}
            }
        }
        Ok((hits, found.len() < limit))
    }
}

impl Provider for Viking {
    fn stat(&self, path: &[u8]) -> Result<Metadata> {
        if summary_route(path).is_some() {
            let folder = self.stat(path::parent(path))?;
            let summary = Metadata::new(Kind::File, None).with_mode(0o444).with_time(folder.modified);
            return folder.kind.require_folder().map(|()| summary);
        }
        match self.server.get::<Node>("fs/stat", &[("uri", &uri(path)?)]) {
            // No file can have a name that the server refuses.
            Err(error) if error.code() == Code::Invalid => Err(Code::NotFound.into()),
            found => Ok(found?.result.metadata()),
        }
    }

    fn list(&self, path: &[u8]) -> Result<Vec<Entry>> {
        self.stat(path)?.kind.require_folder()?;
        let nodes = self.nodes(path)?.into_iter().filter(|node| !is_derived(node.name.as_bytes()));
        Ok(nodes.map(|node| Entry::with(node.name.as_str(), node.metadata())).collect())
    }

    fn width(&self) -> Width {
        Width::Threads(4)
    }

    fn explain(&self, mount: &str, _path: &[u8]) -> Result<String> {
        let mount = mount.trim_end_matches('/');
        Ok(format!(
            "An OpenViking server. Every folder has two summaries that `ls` does not show. Read those before its files.

    cat {mount}/resources/.abstract     # a sentence
    cat {mount}/resources/.overview     # a page
    search 'a question' --scope {mount}/resources
    write {mount}/resources/guide https://example.com/guide.html    # the server fetches it, into a folder"
        ))
    }

    fn readable(&self) -> Option<&dyn Readable> {
        Some(self)
    }

    fn writable(&self) -> Option<&dyn Writable> {
        Some(self)
    }

    fn searchable(&self) -> Option<&dyn Searchable> {
        Some(self)
    }

    fn actions(&self) -> Option<&dyn Actions> {
        Some(self)
    }
}

impl Readable for Viking {
    fn open(&self, path: &[u8]) -> Result<Content> {
        self.stat(path)?.kind.require_file()?;
        Ok(match summary_route(path) {
            Some(route) => {
                let summary: String = self.server.get(route, &[("uri", &uri(path::parent(path))?)])?.result;
                format!("{}\n", summary.trim_end()).into()
            }
            None => Content::Stream(Box::new(self.download(path)?)),
        })
    }
}

impl Searchable for Viking {
    fn search(&self, search: &Search) -> Result<Option<Vec<Hit>>> {
        if !self.stat(search.scope)?.is_folder() {
            return Ok(None);
        }
        let mut limit = search.limit.clamp(1, MAX_HITS);
        loop {
            let (hits, is_all) = self.find(search, limit)?;
            if is_all || hits.len() >= search.limit || limit == MAX_HITS {
                return Ok(Some(hits));
            }
            limit = MAX_HITS.min(limit * 4);
        }
    }
}
