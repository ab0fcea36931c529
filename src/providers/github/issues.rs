//! A repository's issues. GitHub counts pull requests among them, and those are left out.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use bstr::ByteSlice;
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use super::{ISSUES, JSON, LIFETIME, Repository};
use crate::error::{Code, Error, Result};
use crate::providers::snapshot::Recent;
use crate::stream::{Content, Task};
use crate::vfs::{Entry, Hit, Metadata, Provider, Readable, Search, path};

/// The most that GitHub puts on a page.
const PAGE: &str = "100";

#[derive(Clone, Deserialize)]
struct Issue {
    number: u64,
    title: String,
    state: String,
    user: Value,
    labels: Vec<Value>,
    created_at: Timestamp,
    updated_at: Timestamp,
    body: Option<String>,
    pull_request: Option<Value>,
}

impl Issue {
    fn text(&self) -> String {
        let Issue { number, title, state, created_at, updated_at, .. } = self;
        let author = self.user["login"].as_str().unwrap_or("ghost");
        let labels = Vec::from_iter(self.labels.iter().filter_map(|label| label["name"].as_str().or(label.as_str())));
        let labels = if labels.is_empty() { String::new() } else { format!("Labels: {}\n", labels.join(", ")) };
        format!(
            "Issue #{number}: {title}\nState: {state}\nAuthor: {author}\nCreated: {created_at}\nUpdated: {updated_at}\n\
             {labels}---\n{}\n",
            self.body.as_deref().unwrap_or_default().trim_end()
        )
    }

    fn metadata(&self) -> Metadata {
        Metadata::file(self.text().len() as u64).with_time(self.updated_at)
    }
}

pub struct Issues {
    repository: Arc<Repository>,
    all: Recent<BTreeMap<u64, Issue>>,
    /// The last that was fetched by itself, since it is described and then read.
    single: Recent<Issue>,
}

impl Issues {
    pub fn new(repository: Arc<Repository>) -> Issues {
        Issues { repository, all: Recent::new(LIFETIME), single: Recent::new(LIFETIME / 60) }
    }

    /// Gives `each` one page after another, until it returns false.
    fn pages<T: DeserializeOwned>(
        &self,
        mut url: Url,
        query: &[(&str, &str)],
        mut each: impl FnMut(T) -> bool,
    ) -> Result<()> {
        url.query_pairs_mut().extend_pairs(query).append_pair("per_page", PAGE);
        let mut seen = HashSet::new();
        while seen.insert(url.clone()) {
            let reply = self.repository.require(url.clone(), JSON)?;
            let next = reply.next_page().map(|next| url.join(next)).transpose().map_err(Error::unavailable)?;
            match (each(reply.json()?), next) {
                (true, Some(next)) => url = next,
                _ => return Ok(()),
            }
        }
        Err(Error::unavailable("the server's pages go round in a circle"))
    }

    fn fetch_all(&self) -> Result<BTreeMap<u64, Issue>> {
        let mut all = BTreeMap::new();
        // With the oldest first, a new issue moves no other to a page that has been read.
        let query = [("state", "all"), ("sort", "created"), ("direction", "asc")];
        self.pages(self.repository.url(&["issues"]), &query, |page: Vec<Issue>| {
            all.extend(
                page.into_iter().filter(|issue| issue.pull_request.is_none()).map(|issue| (issue.number, issue)),
            );
            true
        })?;
        Ok(all)
    }

    fn issue(&self, path: &[u8]) -> Result<Issue> {
        let name = path::names(path).next().unwrap_or_default().to_str_lossy();
        let number = name.parse::<u64>().ok().filter(|number| number.to_string() == name).ok_or(Code::NotFound)?;
        let listed = self.all.peek()?.and_then(|all| all.get(&number).cloned());
        let known = listed.or(self.single.peek()?.filter(|issue| issue.number == number).as_deref().cloned());
        let issue = known.map(Ok).unwrap_or_else(|| {
            let issue: Issue = self.repository.get(self.repository.url(&["issues", &name]), JSON)?.json()?;
            self.single.expire().and_then(|()| self.single.get(|_| Ok(issue.clone()))).map(|_| issue)
        })?;
        match path::names(path).count() {
            _ if issue.pull_request.is_some() => Err(Code::NotFound.into()),
            1 => Ok(issue),
            _ => Err(Code::NotADirectory.into()),
        }
    }

    pub fn search(&self, search: &Search) -> Result<Vec<Hit>> {
        #[derive(Deserialize)]
        struct Found {
            incomplete_results: bool,
            items: Vec<Issue>,
        }
        // Without punctuation or capitals, no word can be a qualifier or an operator.
        let words = search.query.words.to_lowercase();
        let words: Vec<&str> =
            words.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|it| !it.is_empty()).collect();
        let Repository { api, owner, name } = &*self.repository;
        let (query, mut hits) = (format!("{} repo:{owner}/{name} is:issue", words.join(" ")), Vec::new());
        if words.is_empty() {
            return Ok(hits);
        }
        self.pages(api.join(&["search", "issues"]), &[("q", &query)], |found: Found| {
            if found.incomplete_results {
                Task::with(|task| {
                    task.turn.give_notice("GitHub ran out of time, and may have missed issues".to_owned())
                });
            }
            for issue in found.items {
                let path = path::join(ISSUES, issue.number.to_string().as_bytes());
                if (search.wanted)(&path) {
                    // GitHub gives an order, and no score that means anything.
                    let score = 5.0 / (hits.len() + 10) as f64;
                    let passage = Some(search.query.best_line(issue.text().as_bytes(), 0..usize::MAX));
                    hits.push(Hit { path, score, passage });
                }
            }
            hits.len() < search.limit
        })?;
        Ok(hits)
    }
}

impl Provider for Issues {
    fn stat(&self, path: &[u8]) -> Result<Metadata> {
        Ok(self.issue(path)?.metadata())
    }

    fn list(&self, path: &[u8]) -> Result<Vec<Entry>> {
        if path != b"/" {
            return self.issue(path).and(Err(Code::NotADirectory.into()));
        }
        let all = self.all.get(|_| self.fetch_all())?;
        Ok(all.values().map(|issue| Entry::with(issue.number.to_string(), issue.metadata())).collect())
    }

    fn readable(&self) -> Option<&dyn Readable> {
        Some(self)
    }
}

impl Readable for Issues {
    fn open(&self, path: &[u8]) -> Result<Content> {
        Ok(self.issue(path)?.text().into())
    }
}
