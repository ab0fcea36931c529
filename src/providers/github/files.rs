//! A repository's files, by git's trees and blobs. GitHub's other way to list a folder stops at 1,000 entries.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use bstr::{BString, ByteSlice};
use parking_lot::Mutex;
use serde::Deserialize;

use super::{JSON, LIFETIME, Repository};
use crate::error::{Code, Error, Result};
use crate::providers::net::Reply;
use crate::providers::snapshot::Recent;
use crate::stream::Content;
use crate::vfs::{Entry, Kind, Metadata, Provider, Readable, path};

const SUBMODULE: &str = "160000";

#[derive(Deserialize)]
struct Tree {
    sha: String,
    tree: Vec<Node>,
    truncated: bool,
}

#[derive(Clone, Deserialize)]
struct Node {
    path: String,
    mode: String,
    sha: String,
    size: Option<u64>,
}

type Folder = BTreeMap<BString, Node>;

/// One commit's files.
struct Head {
    root: String,
    /// The folders that have been fetched, by their paths.
    folders: Mutex<HashMap<BString, Arc<Folder>>>,
}

pub struct Files {
    repository: Arc<Repository>,
    reference: Option<String>,
    head: Recent<Head>,
}

impl Node {
    fn metadata(&self) -> Metadata {
        match self.mode.as_str() {
            "040000" | SUBMODULE => Metadata::folder(),
            "120000" => Metadata::new(Kind::Link, self.size),
            "100755" => Metadata::new(Kind::File, self.size).with_mode(0o755),
            _ => Metadata::new(Kind::File, self.size),
        }
    }
}

impl Files {
    pub fn new(repository: Arc<Repository>, reference: Option<String>) -> Files {
        Files { repository, reference, head: Recent::new(LIFETIME) }
    }

    /// Asks for the whole tree at once. If that is too large for GitHub, folders are fetched as they are needed.
    fn fetch_head(&self) -> Result<Head> {
        #[derive(Deserialize)]
        struct Description {
            default_branch: String,
        }
        let reference = match &self.reference {
            Some(reference) => reference.clone(),
            None => self.repository.require(self.repository.url(&[]), JSON)?.json::<Description>()?.default_branch,
        };
        let mut url = self.repository.url(&["git", "trees", &reference]);
        url.query_pairs_mut().append_pair("recursive", "1");
        let whole: Tree = match self.repository.require(url, JSON) {
            // The repository has no commit.
            Err(error) if error.code() == Code::Conflict => {
                Tree { sha: String::new(), tree: Vec::new(), truncated: false }
            }
            reply => reply?.json()?,
        };
        let mut folders = HashMap::<BString, Arc<Folder>>::new();
        if !whole.truncated {
            folders.insert("/".into(), Arc::default());
            for node in whole.tree {
                let path = path::clean(b"/", node.path.as_bytes());
                let folder = folders.entry(path::parent(&path).into()).or_default();
                Arc::make_mut(folder).insert(path::file_name(&path).into(), node);
            }
        }
        Ok(Head { root: whole.sha, folders: Mutex::new(folders) })
    }

    fn fetch_folder(&self, head: &Head, path: &[u8], sha: &str) -> Result<Arc<Folder>> {
        if let Some(known) = head.folders.lock().get(path) {
            return Ok(known.clone());
        }
        let tree: Tree = self.repository.require(self.repository.url(&["git", "trees", sha]), JSON)?.json()?;
        if tree.truncated {
            return Err(Error::unavailable("the folder has more entries than GitHub will list"));
        }
        let is_name = |node: &Node| path::names(node.path.as_bytes()).eq([node.path.as_bytes()]) && node.path != "..";
        let nodes = tree.tree.into_iter().filter(is_name).map(|node| (node.path.as_str().into(), node));
        Ok(head.folders.lock().entry(path.into()).or_insert(Arc::new(nodes.collect())).clone())
    }

    fn folder(&self, path: &[u8]) -> Result<Arc<Folder>> {
        let (head, mut at) = (self.head.get(|_| self.fetch_head())?, BString::from("/"));
        path::names(path).try_fold(self.fetch_folder(&head, b"/", &head.root)?, |folder, name| {
            let node = folder.get(name.as_bstr()).ok_or(Code::NotFound)?;
            node.metadata().kind.require_folder()?;
            at = path::join(&at, name);
            if node.mode == SUBMODULE { Ok(Arc::default()) } else { self.fetch_folder(&head, &at, &node.sha) }
        })
    }

    fn node(&self, path: &[u8]) -> Result<Node> {
        Ok(self.folder(path::parent(path))?.get(path::file_name(path).as_bstr()).ok_or(Code::NotFound)?.clone())
    }

    fn blob(&self, path: &[u8]) -> Result<Reply> {
        let url = self.repository.url(&["git", "blobs", &self.node(path)?.sha]);
        self.repository.require(url, "application/vnd.github.raw+json")
    }
}

impl Provider for Files {
    fn stat(&self, path: &[u8]) -> Result<Metadata> {
        Ok(self.node(path)?.metadata())
    }

    fn list(&self, path: &[u8]) -> Result<Vec<Entry>> {
        Ok(self.folder(path)?.iter().map(|(name, node)| Entry::with(name.clone(), node.metadata())).collect())
    }

    fn read_link(&self, path: &[u8]) -> Result<BString> {
        if self.stat(path)?.kind == Kind::Link {
            Ok(self.blob(path)?.bytes()?.into())
        } else {
            Err(Code::Invalid.into())
        }
    }

    fn readable(&self) -> Option<&dyn Readable> {
        Some(self)
    }
}

impl Readable for Files {
    fn open(&self, path: &[u8]) -> Result<Content> {
        Ok(Content::Stream(Box::new(self.blob(path)?)))
    }
}
