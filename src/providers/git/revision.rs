//! From a folder's name to a commit. What has been written to a branch waits in a commit on a ref of grasp's own,
//! whose parent is where the branch was then, so it lasts between runs and git's garbage collection keeps it.

use bstr::{BString, ByteSlice};
use gix::ObjectId;
use gix::refs::transaction::{Change, LogChange, PreviousValue, RefEdit, RefLog};
use jiff::Timestamp;

use super::Repository;
use crate::error::{Code, Error, Result};

pub const BRANCHES: &str = "refs/heads/";
const PENDING: &str = "refs/grasp/pending/";

#[derive(Clone)]
pub struct Revision {
    pub commit: ObjectId,
    /// The files to show, which include what waits to be committed.
    pub tree: ObjectId,
    pub time: Timestamp,
    /// Its name, if it is a local branch.
    pub branch: Option<String>,
    pub pending: Option<Pending>,
}

#[derive(Clone, Copy)]
pub struct Pending {
    pub commit: ObjectId,
    /// The commit that the changes were made to.
    pub base: ObjectId,
}

/// The commit that a ref leads to.
pub fn target(repo: &Repository, full_name: &str) -> Result<Option<ObjectId>> {
    let Ok(name) = gix::refs::FullName::try_from(full_name) else { return Ok(None) };
    let Some(mut reference) = repo.try_find_reference(name.as_bstr())? else { return Ok(None) };
    Ok(reference.peel_to_commit().ok().map(|commit| commit.id))
}

pub fn pending_ref(branch: &str) -> String {
    format!("{PENDING}{branch}")
}

pub fn tree_of(repo: &Repository, commit: ObjectId) -> Result<ObjectId> {
    Ok(repo.find_commit(commit)?.tree_id()?.detach())
}

impl Revision {
    /// A branch comes before a tag, a tag before a remote's branch, and any of them before git's own expressions.
    pub fn find(repo: &Repository, name: &[u8]) -> Result<Revision> {
        let name = name.to_str().map_err(|_| Code::NotFound)?;
        let slashed = name.replace('~', "/");
        let mut found = None;
        for prefix in [BRANCHES, "refs/tags/", "refs/remotes/"] {
            if found.is_none() {
                found = target(repo, &format!("{prefix}{slashed}"))?.map(|commit| (commit, prefix == BRANCHES));
            }
        }
        let parsed =
            || Some((repo.rev_parse_single(&*expression(name)).ok()?.object().ok()?.peel_to_commit().ok()?.id, false));
        let (commit, is_branch) = found.or_else(parsed).ok_or(Code::NotFound)?;
        let waiting = if is_branch { target(repo, &pending_ref(&slashed))? } else { None };
        let shown = repo.find_commit(waiting.unwrap_or(commit))?;
        Ok(Revision {
            commit,
            tree: shown.tree_id()?.detach(),
            time: Timestamp::from_second(shown.time()?.seconds).unwrap_or_default(),
            branch: is_branch.then_some(slashed),
            pending: waiting
                .zip(shown.parent_ids().next())
                .map(|(commit, base)| Pending { commit, base: base.detach() }),
        })
    }
}

pub fn branch_of(revision: &Revision) -> Result<&str> {
    revision.branch.as_deref().ok_or_else(|| Error::new(Code::PermissionDenied, "only a local branch can be changed"))
}

/// In an expression, a `~` before a letter stands for a slash, and any other is git's.
fn expression(name: &str) -> String {
    let is_slash = |at: usize| name[at + 1..].starts_with(|c: char| c.is_alphabetic() || c == '_');
    name.char_indices().map(|(at, c)| if c == '~' && is_slash(at) { '/' } else { c }).collect()
}

/// The branches, and the tags of commits.
pub fn names(repo: &Repository) -> Result<Vec<BString>> {
    let (references, mut names) = (repo.references()?, Vec::new());
    for reference in references.local_branches()?.chain(references.tags()?) {
        let mut reference = reference.map_err(Error::unavailable)?;
        let name = BString::from(reference.name().shorten().replace("/", "~"));
        names.extend((name.is_utf8() && reference.peel_to_commit().is_ok()).then_some(name));
    }
    names.sort();
    names.dedup();
    Ok(names)
}

/// Moves, makes or removes a ref, unless somebody else has moved it from `old`.
pub fn swap(repo: &Repository, full_name: &str, old: Option<ObjectId>, new: Option<ObjectId>, why: &str) -> Result<()> {
    let name = full_name.try_into().map_err(|_| Error::invalid("that cannot be the name of a branch"))?;
    let expected = old.map_or(PreviousValue::MustNotExist, |old| PreviousValue::MustExistAndMatch(old.into()));
    let change = match new {
        Some(new) => Change::Update {
            log: LogChange { message: format!("grasp: {why}").into(), ..Default::default() },
            expected,
            new: new.into(),
        },
        None => Change::Delete { expected, log: RefLog::AndReference },
    };
    let (edit, committer) = (RefEdit { change, name, deref: false }, signature(repo));
    let done = repo.edit_references_as([edit], Some(committer.to_ref(&mut Default::default())));
    done.map(drop).map_err(|error| Error::new(Code::Conflict, format!("cannot update {full_name}: {error}")))
}

/// The user that git is configured with, now.
pub fn signature(repo: &Repository) -> gix::actor::Signature {
    let user = repo.committer().and_then(Result::ok);
    let (name, email) =
        user.map_or(("grasp".into(), "grasp@localhost".into()), |user| (user.name.into(), user.email.into()));
    gix::actor::Signature { name, email, time: gix::date::Time::now_local_or_utc() }
}

pub fn write_commit(
    repo: &Repository,
    tree: ObjectId,
    parents: &[ObjectId],
    message: &str,
    author: Option<gix::actor::Signature>,
) -> Result<ObjectId> {
    let commit = gix::objs::Commit {
        tree,
        parents: parents.into(),
        author: author.unwrap_or_else(|| signature(repo)),
        committer: signature(repo),
        encoding: None,
        message: format!("{}\n", message.trim_end()).into(),
        extra_headers: Vec::new(),
    };
    Ok(repo.write_object(&commit)?.detach())
}
