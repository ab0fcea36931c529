//! The unlisted files of a revision: its log, each commit, one file's history, and diffs.

use std::collections::BinaryHeap;
use std::io::Write;

use bstr::{BString, ByteSlice};
use foldhash::HashSet;
use gix::ObjectId;

use super::revision::{self, Revision, tree_of};
use super::trees::{self, Difference, Item};
use super::{Git, Repository};
use crate::error::{Code, Error, Result};
use crate::stream::{Content, Limit, Source, check};
use crate::text::diff::unified;
use crate::vfs::{Entry, Kind, Metadata};

const SHORT_ID: usize = 10;
const LINES_AT_ONCE: usize = 64;

/// The patterns of the views that would show what `pattern` hides.
pub fn showing(pattern: &str) -> Result<Vec<String>> {
    let mut views = ["/*/.log", "/*/.diff", "/*/.changes"].map(String::from).to_vec();
    match pattern.trim_matches('/').split_once('/') {
        Some(("*" | "**", file)) => views.push(format!("/*/.history/{file}")),
        _ if pattern.trim_end_matches('/').contains('/') => {
            let message = format!("'{pattern}' names one revision, and each revision has many names");
            return Err(Error::invalid(message).hint("write /*/PATH to hide PATH in all of them"));
        }
        _ => {}
    }
    Ok(views)
}

pub enum View {
    /// `.log`.
    Log,
    /// `.log/N`.
    Commit(ObjectId),
    /// `.commits`, and `.history/PATH` for a file.
    Lines(Vec<BString>),
    /// `.history`, and each folder in it.
    Histories(Item),
    /// `.diff`.
    Diffs,
    /// `.diff/OTHER` and `.changes`, with the tree that they start from.
    Diff(ObjectId),
}

impl View {
    pub fn find(repo: &Repository, revision: &Revision, names: &[&[u8]]) -> Result<View> {
        let view = match names {
            [b".log"] => Some(View::Log),
            [b".log", number] => match number.to_str().ok().and_then(|number| number.parse().ok()) {
                Some(number) => Walk::new(revision, Vec::new()).nth(repo, number)?.map(View::Commit),
                None => None,
            },
            [b".commits"] => Some(View::Lines(Vec::new())),
            [b".history", rest @ ..] => {
                let path: Vec<BString> = rest.iter().copied().map(BString::from).collect();
                match trees::lookup(repo, revision.tree, rest)? {
                    Some(folder) if folder.kind() == Kind::Folder => Some(View::Histories(folder)),
                    // A file that has been removed has a history too.
                    None if Walk::new(revision, path.clone()).nth(repo, 0)?.is_none() => None,
                    _ => Some(View::Lines(path)),
                }
            }
            [b".diff"] => Some(View::Diffs),
            [b".diff", other] => Some(View::Diff(Revision::find(repo, other)?.tree)),
            [b".changes"] => {
                Some(View::Diff(tree_of(repo, revision.pending.map_or(revision.commit, |pending| pending.base))?))
            }
            _ => None,
        };
        Ok(view.ok_or(Code::NotFound)?)
    }

    pub fn metadata(&self) -> Metadata {
        match self {
            View::Log | View::Histories(_) | View::Diffs => Metadata::folder().with_mode(0o555),
            _ => Metadata::new(Kind::File, None).with_mode(0o444),
        }
    }

    pub fn list(self, repo: &Repository, revision: &Revision) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        match self {
            View::Log => {
                let mut walk = Walk::new(revision, Vec::new());
                while walk.next(repo)?.is_some() {
                    entries.push(Entry::new(entries.len().to_string(), Kind::File));
                }
            }
            View::Histories(folder) => {
                entries = trees::entries(repo, folder)?;
                entries.iter_mut().filter(|entry| entry.kind == Kind::Link).for_each(|entry| entry.kind = Kind::File);
            }
            View::Diffs => entries.extend(revision::names(repo)?.into_iter().map(|name| Entry::new(name, Kind::File))),
            _ => return Err(Code::NotADirectory.into()),
        }
        Ok(entries)
    }

    pub fn open(self, git: &Git, repo: &Repository, revision: Revision) -> Result<Content> {
        match self {
            View::Commit(id) => show(repo, id).map(Content::from),
            View::Lines(path) => Ok(Content::Stream(Box::new(Lines(git.clone(), Walk::new(&revision, path))))),
            View::Diff(from) => patch(repo, &differences(repo, Some(from), revision.tree)?).map(Content::from),
            _ => Err(Code::IsADirectory.into()),
        }
    }
}

/// The commits that `git log [-- PATH]` shows, in its order: the newest first, and of a merge that took the path
/// unchanged from one parent, only that side.
struct Walk {
    path: Vec<BString>,
    /// By time, and then by which was met first.
    waiting: BinaryHeap<(i64, isize, ObjectId)>,
    seen: HashSet<ObjectId>,
}

impl Walk {
    fn new(revision: &Revision, path: Vec<BString>) -> Walk {
        Walk { path, waiting: [(0, 0, revision.commit)].into(), seen: HashSet::default() }
    }

    fn next(&mut self, repo: &Repository) -> Result<Option<ObjectId>> {
        let names: Vec<&[u8]> = self.path.iter().map(|name| name.as_slice()).collect();
        let file = |commit| trees::lookup(repo, tree_of(repo, commit)?, &names);
        while let Some((_, _, id)) = self.waiting.pop() {
            check()?;
            let mut parents = parents_of(repo, &repo.find_commit(id)?)?;
            let mut is_shown = true;
            if !names.is_empty() {
                let (own, before) =
                    (file(id)?, parents.iter().map(|parent| file(*parent)).collect::<Result<Vec<_>>>()?);
                let same = before.iter().position(|item| *item == own);
                is_shown = same.is_none() && (own.is_some() || !parents.is_empty());
                parents = same.map_or(parents.clone(), |same| vec![parents[same]]);
            }
            for parent in parents {
                if self.seen.insert(parent) {
                    self.waiting.push((repo.find_commit(parent)?.time()?.seconds, -(self.seen.len() as isize), parent));
                }
            }
            if is_shown {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }

    fn nth(&mut self, repo: &Repository, number: usize) -> Result<Option<ObjectId>> {
        for _ in 0..number {
            if self.next(repo)?.is_none() {
                break;
            }
        }
        self.next(repo)
    }
}

/// A log, made as it is read: id, date, author and subject, between tabs.
struct Lines(Git, Walk);

impl Source for Lines {
    fn fill(&mut self, buffer: &mut Vec<u8>) -> Result<usize> {
        let (Lines(git, walk), before) = (self, buffer.len());
        git.with(|repo| {
            for _ in 0..if walk.path.is_empty() { LINES_AT_ONCE } else { 1 } {
                let Some(id) = walk.next(repo)? else { break };
                let commit = repo.find_commit(id)?;
                let author = commit.author()?;
                write!(buffer, "{}\t{}\t", id.to_hex_with_len(SHORT_ID), date(author, "%Y-%m-%dT%H:%M:%S%:z"))?;
                buffer.extend([author.name.as_bytes(), b"\t", &commit.message()?.summary(), b"\n"].concat());
            }
            Ok(buffer.len() - before)
        })
    }
}

/// The time of a signature, in its own zone.
fn date(signature: gix::actor::SignatureRef, format: &str) -> String {
    let zoned = signature.time().ok().and_then(|time| {
        let zone = jiff::tz::Offset::from_seconds(time.offset).ok()?.to_time_zone();
        jiff::fmt::strtime::format(format, &jiff::Timestamp::from_second(time.seconds).ok()?.to_zoned_datetime(zone))
            .ok()
    });
    zoned.unwrap_or_default()
}

/// As `git show`. A merge is compared with its first parent.
fn show(repo: &Repository, id: ObjectId) -> Result<Vec<u8>> {
    let (commit, mut text) = (repo.find_commit(id)?, Vec::new());
    let author = commit.author()?;
    write!(
        text,
        "commit {id}\nAuthor: {} <{}>\nDate:   {}\n\n",
        author.name,
        author.email,
        date(author, "%a %b %-d %T %Y %z")
    )?;
    commit.message_raw_sloppy().lines().for_each(|line| text.extend([b"    ", line, b"\n"].concat()));
    let before = parents_of(repo, &commit)?.first().map(|&parent| tree_of(repo, parent)).transpose()?;
    let patch = patch(repo, &differences(repo, before, commit.tree_id()?.detach())?)?;
    text.extend((!patch.is_empty()).then_some(b'\n').into_iter().chain(patch));
    Ok(text)
}

pub fn differences(repo: &Repository, from: Option<ObjectId>, to: ObjectId) -> Result<Vec<Difference>> {
    let mut found = Vec::new();
    trees::compare(repo, b"", [from.map(Item::tree), Some(Item::tree(to))], &mut found).map(|()| found)
}

/// A patch that `git apply` and `patch -p1` take.
pub fn patch(repo: &Repository, differences: &[Difference]) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    for (path, pair) in differences {
        let [a, b] = [b"a/", b"b/"].map(|side| [side, path.as_slice()].concat());
        text.extend([b"diff --git ", &a[..], b" ", &b, b"\n"].concat());
        match pair.map(|item| item.map(|item| item.mode as u16)) {
            [None, Some(new)] => writeln!(text, "new file mode {new:o}")?,
            [Some(old), None] => writeln!(text, "deleted file mode {old:o}")?,
            [Some(old), Some(new)] if old != new => writeln!(text, "old mode {old:o}\nnew mode {new:o}")?,
            _ => {}
        }
        let [old, new] = pair.map(|item| item.map_or(Ok(Vec::new()), |item| trees::contents(repo, item)));
        let names = [(pair[0], &a), (pair[1], &b)].map(|(item, name)| item.map_or(&b"/dev/null"[..], |_| name));
        text.extend(unified(names, [&old?, &new?], false, check)?);
        Limit::Memory.check(text.len())?;
    }
    Ok(text)
}

/// A shallow clone lacks the parents of its oldest commits.
fn parents_of(repo: &gix::Repository, commit: &gix::Commit) -> Result<Vec<ObjectId>> {
    let mut parents = Vec::new();
    for parent in commit.parent_ids() {
        parents.extend(repo.has_object(parent)?.then(|| parent.detach()));
    }
    Ok(parents)
}
