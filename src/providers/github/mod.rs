//! `github:`: a repository's files in `contents/`, and its issues in `issues/`.

mod files;
mod issues;

use std::sync::Arc;
use std::time::Duration;

use bstr::BString;
use reqwest::Method;
use url::Url;

use self::files::Files;
use self::issues::Issues;
use super::net::api::{self, Api};
use super::net::{Reply, Retry, send};
use super::{Connect, Source, SourceKind};
use crate::error::{Code, Error, Result};
use crate::stream::parallel::Width;
use crate::stream::{Content, Task};
use crate::vfs::{Entry, Hit, Metadata, Mode, Provider, Readable, Search, Searchable, path};

/// `github:OWNER/REPO`.
pub const KIND: SourceKind = SourceKind {
    name: "github",
    prefixes: &["github:"],
    summary: ("github:OWNER/REPO", "a repository's files and issues"),
    settings: &[
        ("ref", "a branch, tag or commit, in place of the default branch"),
        ("base_url", "the API's address, for GitHub Enterprise; without it, `token` defaults to $GITHUB_TOKEN"),
        api::TOKEN,
        api::HEADERS,
    ],
    default_mode: Mode::ReadOnly,
    prepare,

    ..SourceKind::USUAL
};

const PUBLIC_API: &str = "https://api.github.com";
const JSON: &str = "application/vnd.github+json";
const CONTENTS: &[u8] = b"/contents";
const ISSUES: &[u8] = b"/issues";
/// How long the head of the branch and the list of issues are trusted. Requests are rationed by the hour.
const LIFETIME: Duration = Duration::from_secs(300);

fn prepare(source: &mut Source) -> Result<Connect> {
    let is_name = |name: &str| {
        !matches!(name, "" | "." | "..")
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
    };
    let (owner, name) = (source.rest.split_once('/').filter(|(owner, name)| is_name(owner) && is_name(name)))
        .ok_or_else(|| Error::invalid("a repository is named as github:OWNER/REPO"))?;
    let base: Option<String> = source.options.take("base_url")?;
    let mut api = Api::new(base.as_deref().unwrap_or(PUBLIC_API), source.options)?;
    if base.is_none() && !api.headers.contains_key("authorization") {
        super::variable("GITHUB_TOKEN").iter().try_for_each(|token| api.set_token(token))?;
    }
    api.set_header("x-github-api-version", "2022-11-28")?;
    let repository = Arc::new(Repository { api, owner: owner.to_owned(), name: name.to_owned() });
    let files = Files::new(repository.clone(), source.options.take("ref")?);
    let provider = Arc::new(GitHub { files, issues: Issues::new(repository) });
    Ok(Box::new(move || Ok(provider.clone())))
}

struct Repository {
    api: Api,
    owner: String,
    name: String,
}

impl Repository {
    fn url(&self, names: &[&str]) -> Url {
        self.api.join(&[&["repos", &self.owner, &self.name], names].concat())
    }

    fn get(&self, url: Url, accept: &str) -> Result<Reply> {
        let reply = send(self.api.request(Method::GET, url)?.header("accept", accept), Retry::Safe)?;
        if matches!(reply.status().as_u16(), 403 | 429) && reply.header("x-ratelimit-remaining") == Some("0") {
            let reset = reply
                .header("x-ratelimit-reset")
                .and_then(|time| jiff::Timestamp::from_second(time.parse().ok()?).ok());
            let until = reset.map(|time| format!(" until {time}")).unwrap_or_default();
            return Err(Error::unavailable(format!("GitHub's rate limit is used up{until}")).hint("a token raises it"));
        }
        reply.success()
    }

    /// The same for what must exist, so that its absence is not taken for that of a file.
    fn require(&self, url: Url, accept: &str) -> Result<Reply> {
        self.get(url, accept).map_err(|error| match error.code() {
            Code::NotFound => {
                Error::unavailable("GitHub has no such repository or ref").hint("a private one needs a token")
            }
            _ => error,
        })
    }
}

struct GitHub {
    files: Files,
    issues: Issues,
}

impl GitHub {
    /// The part that serves `path`, and the path within it.
    fn part<'a>(&self, path: &'a [u8]) -> Result<(&dyn Provider, &'a [u8])> {
        let files = path::within(path, CONTENTS).map(|inner| (&self.files as &dyn Provider, inner));
        files.or_else(|| Some((&self.issues, path::within(path, ISSUES)?))).ok_or_else(|| Code::NotFound.into())
    }
}

impl Provider for GitHub {
    fn stat(&self, path: &[u8]) -> Result<Metadata> {
        if [b"/", CONTENTS, ISSUES].contains(&path) {
            return Ok(Metadata::folder());
        }
        self.part(path).and_then(|(part, inner)| part.stat(inner))
    }

    fn list(&self, path: &[u8]) -> Result<Vec<Entry>> {
        if path == b"/" {
            return Ok([CONTENTS, ISSUES].map(|name| Entry::with(&name[1..], Metadata::folder())).into());
        }
        self.part(path).and_then(|(part, inner)| part.list(inner))
    }

    fn read_link(&self, path: &[u8]) -> Result<BString> {
        self.part(path).and_then(|(part, inner)| part.read_link(inner))
    }

    fn width(&self) -> Width {
        Width::Threads(8)
    }

    fn explain(&self, mount: &str, _path: &[u8]) -> Result<String> {
        Ok(format!(
            "A GitHub repository: its files in `contents/`, and each issue, open or closed, as `issues/NUMBER`.
Reading a file costs one request, and GitHub rations those.

    cat {mount}/contents/README.md
    grep -l '^State: open' {mount}/issues/*
    search 'crash on start' --scope {mount}/issues    # GitHub's own search"
        ))
    }

    fn readable(&self) -> Option<&dyn Readable> {
        Some(self)
    }

    fn searchable(&self) -> Option<&dyn Searchable> {
        Some(self)
    }
}

impl Readable for GitHub {
    fn open(&self, path: &[u8]) -> Result<Content> {
        self.stat(path)?.kind.require_file()?;
        let (part, inner) = self.part(path)?;
        part.readable().ok_or(Code::Internal)?.open(inner)
    }
}

impl Searchable for GitHub {
    fn search(&self, search: &Search) -> Result<Option<Vec<Hit>>> {
        if search.scope == b"/" {
            let notice = "on a GitHub mount only issues are searched, unless --scope names its contents folder";
            Task::with(|task| task.turn.give_notice(notice.to_owned()));
        } else if search.scope != ISSUES {
            return Ok(None);
        }
        self.issues.search(search).map(Some)
    }
}
