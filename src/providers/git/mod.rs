//! `git:`: every branch, tag and commit of a repository as a tree, with no checkout.
//!
//! `revision` finds commits, `trees` reads and rewrites trees, `views` are the log and the diffs, `write` and `draft`
//! keep what has been written until `actions` commit it. Only objects and refs are used, so no hook, filter or driver
//! ever runs.

mod actions;
mod draft;
mod revision;
mod trees;
mod views;
mod write;

use std::path::Path;
use std::sync::Arc;

use bstr::{BString, ByteSlice};
use gix::ThreadSafeRepository;
use gix::objs::tree::EntryKind;
use parking_lot::Mutex;

use self::draft::{Draft, Unsaved};
use self::revision::Revision;
use self::trees::{Decoded, Item};
use self::views::View;
use super::{Connect, Source, SourceKind, host_path};
use crate::error::{Code, Error, Result};
use crate::stream::{Content, lock};
use crate::vfs::{Actions, Attributes, Entry, Kind, Metadata, Mode, Provider, Readable, Writable, path};

/// `git:DIR`.
pub const KIND: SourceKind = SourceKind {
    name: "git",
    prefixes: &["git://", "git:"],
    summary: ("git:DIR", "a repository's branches, tags, commits and history"),
    settings: &[],
    default_mode: Mode::ReadOnly,
    prepare,
    names_a_file: true,
    views_of: views::showing,
    ..SourceKind::USUAL
};

/// Each path is looked up from the top, so the same trees are wanted again and again.
const OBJECT_CACHE: usize = 8 << 20;

fn prepare(source: &mut Source) -> Result<Connect> {
    let folder = host_path(source.rest, source.base)?;
    Ok(Box::new(move || Ok(Arc::new(Git::open(&folder)?))))
}

#[derive(Clone)]
struct Git {
    shared: Arc<ThreadSafeRepository>,
    /// Handles with warm caches. Each serves one thread at a time.
    idle: Arc<Mutex<Vec<Repository>>>,
    decoded: Arc<Decoded>,
    draft: Arc<Mutex<Draft>>,
    unsaved: Unsaved,
}

/// One thread's handle on the repository.
struct Repository {
    handle: gix::Repository,
    decoded: Arc<Decoded>,
}

impl std::ops::Deref for Repository {
    type Target = gix::Repository;

    fn deref(&self) -> &gix::Repository {
        &self.handle
    }
}

impl From<gix::Error> for Error {
    fn from(error: gix::Error) -> Error {
        Error::unavailable(format!("git: {error}"))
    }
}

/// What a path stands for.
enum Node {
    Root,
    Item(Revision, Item),
    View(Revision, View),
}

impl Git {
    fn open(folder: &Path) -> Result<Git> {
        // The user's own configuration is read for their name; nothing in any of it is acted on.
        let mut permissions = gix::open::Permissions::isolated();
        (permissions.config.user, permissions.config.git, permissions.config.includes) = (true, true, true);
        (permissions.env.home, permissions.env.xdg_config_home) =
            (gix::sec::Permission::Allow, gix::sec::Permission::Allow);
        let opened = gix::open::Options::isolated().permissions(permissions).open(folder);
        let opened = opened.map_err(|error| Error::unavailable(format!("cannot open the git repository: {error}")))?;
        let (idle, decoded, draft, unsaved) = Default::default();
        Ok(Git { shared: Arc::new(opened.into_sync()), idle, decoded, draft, unsaved })
    }

    fn with<T>(&self, work: impl FnOnce(&Repository) -> Result<T>) -> Result<T> {
        let idle = self.idle.lock().pop();
        let mut repo =
            idle.unwrap_or_else(|| Repository { handle: self.shared.to_thread_local(), decoded: self.decoded.clone() });
        repo.handle.object_cache_size_if_unset(OBJECT_CACHE);
        let done = work(&repo);
        self.idle.lock().push(repo);
        done
    }

    fn at<T>(&self, path: &[u8], work: impl FnOnce(&Repository, Node) -> Result<T>) -> Result<T> {
        self.unsaved.save(path)?;
        let drafted = lock(&self.draft)?.find(path).zip(split(path));
        self.with(|repo| {
            let found = match drafted {
                Some((item, (branch, _))) => Node::Item(Revision::find(repo, branch)?, item?),
                None => node(repo, path)?,
            };
            // A view may show any file.
            match found {
                Node::View(..) => self.settled().map(drop).and_then(|()| work(repo, node(repo, path)?)),
                found => work(repo, found),
            }
        })
    }
}

/// The name of the revision in `path`, and the names below it.
fn split(path: &[u8]) -> Option<(&[u8], Vec<&[u8]>)> {
    let mut names = path::names(path);
    Some((names.next()?, names.collect()))
}

fn node(repo: &Repository, path: &[u8]) -> Result<Node> {
    let Some((name, names)) = split(path) else { return Ok(Node::Root) };
    let revision = Revision::find(repo, name)?;
    match trees::find(repo, revision.tree, &names) {
        Err(error) if error.code() == Code::NotFound => {
            View::find(repo, &revision, &names).map(|view| Node::View(revision, view))
        }
        found => Ok(Node::Item(revision, found?)),
    }
}

fn describe(repo: &Repository, revision: &Revision, item: Item) -> Result<Metadata> {
    let metadata = match item.kind() {
        Kind::Folder => Metadata::folder(),
        kind => Metadata::new(kind, Some(repo.find_header(item.id)?.size())),
    };
    let mode = if item.mode == EntryKind::BlobExecutable { 0o755 } else { metadata.mode };
    Ok(metadata.with_mode(mode).with_time(revision.time))
}

impl Provider for Git {
    fn stat(&self, path: &[u8]) -> Result<Metadata> {
        self.at(path, |repo, node| match node {
            Node::Root => Ok(Metadata::folder()),
            Node::Item(revision, item) => describe(repo, &revision, item),
            Node::View(revision, view) => Ok(view.metadata().with_time(revision.time)),
        })
    }

    fn list(&self, path: &[u8]) -> Result<Vec<Entry>> {
        self.with(|repo| lock(&self.draft)?.settle(repo))?;
        self.at(path, |repo, node| match node {
            Node::Root => Ok(revision::names(repo)?.into_iter().map(|name| Entry::new(name, Kind::Folder)).collect()),
            Node::Item(_, item) => trees::entries(repo, item),
            Node::View(revision, view) => view.list(repo, &revision),
        })
    }

    fn read_link(&self, path: &[u8]) -> Result<BString> {
        self.at(path, |repo, node| match node {
            Node::Item(_, item) if item.kind() == Kind::Link => Ok(trees::contents(repo, item)?.into()),
            _ => Err(Code::Invalid.into()),
        })
    }

    fn explain(&self, mount: &str, _path: &[u8]) -> Result<String> {
        let head = self.with(|repo| Ok(repo.head_name()?.map(|name| name.shorten().replace("/", "~"))))?;
        let head = format!("{mount}/{}", head.as_deref().unwrap_or(b"HEAD").as_bstr());
        Ok(format!(
            "A git repository. Each branch and tag is a folder, with `~` for a slash in its name. `HEAD`, a commit's id and \
             `main~2` work too, and so do these names in each, though none is listed:

    head {head}/.commits          # the log, a line each
    cat {head}/.log/0             # the newest commit, with its patch
    cat {head}/.history/PATH      # the commits that changed a file
    cat {head}/.diff/OTHER        # from the revision OTHER to this one
    cat {head}/.changes           # with rw: what has been written and not yet committed
    run {head}/.actions/commit --message 'Fix it'"
        ))
    }

    fn made_from(&self, path: &[u8]) -> Option<BString> {
        let (name, _) = split(path).filter(|(_, below)| matches!(below[..], [b".changes"] | [b".diff", _]))?;
        self.at(path, |_, node| Ok(matches!(node, Node::View(..)).then(|| path::join(b"/", name)))).ok()?
    }

    fn readable(&self) -> Option<&dyn Readable> {
        Some(self)
    }

    fn writable(&self) -> Option<&dyn Writable> {
        Some(self)
    }

    fn attributes(&self) -> Option<&dyn Attributes> {
        Some(self)
    }

    fn actions(&self) -> Option<&dyn Actions> {
        Some(self)
    }
}

impl Readable for Git {
    fn open(&self, path: &[u8]) -> Result<Content> {
        self.at(path, |repo, node| match node {
            Node::Root => Err(Code::IsADirectory.into()),
            Node::Item(_, item) => {
                item.kind().require_file().and_then(|()| trees::contents(repo, item)).map(Content::from)
            }
            Node::View(revision, view) => view.open(self, repo, revision),
        })
    }
}
