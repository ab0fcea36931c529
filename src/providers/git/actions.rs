//! The actions of a branch, by the names that AFS gives them.
//!
//! A branch that is checked out is never moved: its index would then hold the reverse of the commit, and the user's
//! next commit would undo it unseen. What is meant for `NAME` then goes to the branch `grasp/NAME`.

use bstr::ByteSlice;
use gix::ObjectId;
use serde_json::{Value, json};

use super::revision::{BRANCHES, Revision, branch_of, pending_ref, signature, swap, target, tree_of, write_commit};
use super::trees::{self, Item};
use super::views::{differences, patch};

use super::{Git, Repository, split};
use crate::error::{Code, Error, Result};
use crate::stream::Task;
use crate::vfs::{Action, Actions, Arguments, Outcome, Severity, path};

impl Actions for Git {
    fn of(&self, path: &[u8]) -> Result<Vec<Action>> {
        let Some((name, _)) = split(path).filter(|(_, below)| below.is_empty()) else { return Ok(Vec::new()) };
        let mut actions = vec![
            Action::new("diff", "Compare two revisions")
                .required("from", "string", "the older one")
                .optional("to", "string", "the newer one; this one by default")
                .optional("path", "string", "only this file or folder")
                .severity(Severity::Ambient)
                .read_only(),
            Action::new("create-branch", "Make a branch").required("name", "string", "its name").optional(
                "from",
                "string",
                "where it starts; here by default",
            ),
        ];
        if self.with(|repo| Revision::find(repo, name))?.branch.is_some() {
            actions.extend([
                Action::new("commit", "Commit what has been written to this branch")
                    .required("message", "string", "what it is for")
                    .optional("author", "object", "{name, email}; git's configured user by default"),
                Action::new("merge", "Merge another branch into this one, if no file has been changed in both")
                    .required("branch", "string", "the other")
                    .optional("message", "string", "for the merge's commit"),
                Action::new("discard", "Forget what has been written and not committed").severity(Severity::Critical),
            ]);
        }
        Ok(actions)
    }

    fn run(&self, path: &[u8], action: &Action, arguments: &Arguments) -> Result<Outcome> {
        let _turn = self.settled()?;
        let data = self.with(|repo| {
            let call = Call { repo, here: Revision::find(repo, path::file_name(path))?, arguments };
            match action.name.as_str() {
                "diff" => call.diff(),
                "create-branch" => call.create_branch(),
                "commit" => call.commit(),
                "merge" => call.merge(),
                _ => call.discard().map(|()| json!({"discarded": call.here.pending.is_some()})),
            }
        });
        data.map(Outcome::from)
    }
}

struct Call<'a> {
    repo: &'a Repository,
    here: Revision,
    arguments: &'a Arguments,
}

/// The branch that takes a commit.
struct Destination {
    branch: String,
    /// Where it is now, if it exists.
    tip: Option<ObjectId>,
    parent: ObjectId,
}

impl Call<'_> {
    fn text(&self, name: &str) -> Option<&str> {
        self.arguments.get(name).and_then(Value::as_str)
    }

    fn revision(&self, argument: &str) -> Result<Revision> {
        let Some(name) = self.text(argument) else { return Ok(self.here.clone()) };
        Revision::find(self.repo, name.as_bytes()).map_err(|error| match error.code() {
            Code::NotFound => Error::new(Code::NotFound, format!("there is no revision '{name}'")),
            _ => error,
        })
    }

    fn diff(&self) -> Result<Value> {
        let (from, to) = (self.revision("from")?, self.revision("to")?);
        let (mut found, only) =
            (differences(self.repo, Some(from.tree), to.tree)?, self.text("path").unwrap_or_default());
        found.retain(|(path, _)| path::within(&path::clean(b"/", path), &path::clean(b"/", only.as_bytes())).is_some());
        Ok(json!({
            "from": self.text("from"),
            "to": self.text("to").map_or_else(|| to.commit.to_string(), str::to_owned),
            "files": found.iter().map(|(path, _)| json!({"path": path.to_str_lossy()})).collect::<Vec<_>>(),
            "patch": patch(self.repo, &found)?.to_str_lossy(),
            "filesChanged": found.len(),
        }))
    }

    fn create_branch(&self) -> Result<Value> {
        let (branch, start) = (self.text("name").unwrap_or_default().replace('~', "/"), self.revision("from")?.commit);
        let name = format!("{BRANCHES}{branch}");
        if branch == "HEAD" || branch.starts_with('-') {
            return Err(Error::invalid("that cannot be the name of a branch"));
        } else if target(self.repo, &name)?.is_some() {
            return Err(Error::new(Code::Exists, format!("there is a branch '{branch}' already")));
        }
        // An earlier branch of this name may have been deleted with changes still waiting.
        if let Some(stale) = target(self.repo, &pending_ref(&branch))? {
            swap(self.repo, &pending_ref(&branch), Some(stale), None, "branch")?;
        }
        swap(self.repo, &name, None, Some(start), "branch")
            .map(|()| json!({"branch": branch, "hash": start.to_string()}))
    }

    fn discard(&self) -> Result<()> {
        let name = pending_ref(branch_of(&self.here)?);
        self.here.pending.map_or(Ok(()), |pending| swap(self.repo, &name, Some(pending.commit), None, "discard"))
    }

    fn commit(&self) -> Result<Value> {
        let nothing = || Error::invalid("there is nothing to commit");
        let (pending, to) = (self.here.pending.ok_or_else(nothing)?, self.destination()?);
        let before = tree_of(self.repo, to.parent)?;
        let tree = self.merged([tree_of(self.repo, pending.base)?, before, self.here.tree]).map_err(|error| {
            error.hint(format!("discard, and make the change in the folder {}", to.branch.replace('/', "~")))
        })?;
        let changed = differences(self.repo, Some(before), tree)?.len();
        let message = self.text("message").filter(|message| !message.trim().is_empty());
        let message = message.ok_or_else(|| Error::invalid("the message is empty"))?;
        if changed == 0 {
            return Err(nothing());
        }
        let author = self.arguments.get("author").map(|author| {
            let [name, email] =
                ["name", "email"].map(|key| author[key].as_str().filter(|text| !text.contains(['<', '>', '\n'])));
            let (name, email) =
                name.zip(email).ok_or_else(|| Error::invalid("the author needs a plain name and email"))?;
            Ok::<_, Error>(gix::actor::Signature { name: name.into(), email: email.into(), ..signature(self.repo) })
        });
        let commit = write_commit(self.repo, tree, &[to.parent], message, author.transpose()?)?;
        let mut result = self.advance(&to, commit, "commit")?;
        result["filesChanged"] = changed.into();
        self.discard().map(|()| result)
    }

    fn merge(&self) -> Result<Value> {
        let (other, to) = (self.revision("branch")?, self.destination()?);
        if self.here.pending.is_some() || other.pending.is_some() {
            return Err(Error::new(Code::Conflict, "there are changes that have not been committed")
                .hint("commit or discard them"));
        }
        let base = self
            .repo
            .merge_base(to.parent, other.commit)?
            .ok_or_else(|| Error::invalid("the branches have no commit in common"))?
            .detach();
        if base == other.commit {
            return Ok(json!({"branch": to.branch, "hash": to.parent.to_string()}));
        } else if base == to.parent {
            return self.advance(&to, other.commit, "fast-forward");
        }
        let tree = self.merged([tree_of(self.repo, base)?, tree_of(self.repo, to.parent)?, other.tree])?;
        let usual = format!("Merge branch '{}'", self.text("branch").unwrap_or_default());
        let commit =
            write_commit(self.repo, tree, &[to.parent, other.commit], self.text("message").unwrap_or(&usual), None)?;
        self.advance(&to, commit, "merge")
    }

    fn merged(&self, trees: [ObjectId; 3]) -> Result<ObjectId> {
        Ok(trees::merge(self.repo, b"", trees.map(|tree| Some(Item::tree(tree))))?.ok_or(Code::Internal)?.id)
    }

    fn destination(&self) -> Result<Destination> {
        let mut branch = branch_of(&self.here)?.to_owned();
        while is_checked_out(self.repo, &branch)? {
            branch = format!("grasp/{branch}");
        }
        let tip = target(self.repo, &format!("{BRANCHES}{branch}"))?;
        // A side branch that has been merged starts again from the real one.
        let is_merged = |tip: &ObjectId| {
            self.repo.merge_base(*tip, self.here.commit).is_ok_and(|base| base.is_some_and(|base| base == *tip))
        };
        Ok(Destination { branch, tip, parent: tip.filter(|tip| !is_merged(tip)).unwrap_or(self.here.commit) })
    }

    fn advance(&self, to: &Destination, commit: ObjectId, why: &str) -> Result<Value> {
        swap(self.repo, &format!("{BRANCHES}{}", to.branch), to.tip, Some(commit), why)?;
        let own = branch_of(&self.here)?;
        if own != to.branch {
            let notice = format!(
                "{own} is checked out and stays as it was, so the commit is on {0}; go on in the folder {1}, and `git merge {0}` takes it",
                to.branch,
                to.branch.replace('/', "~")
            );
            Task::with(|task| task.turn.give_notice(notice));
        }
        Ok(json!({"branch": to.branch, "hash": commit.to_string()}))
    }
}

/// Whether it is the `HEAD` of the main working tree or of a linked one.
fn is_checked_out(repo: &Repository, branch: &str) -> Result<bool> {
    let (common, wanted) = (repo.common_dir(), format!("ref: {BRANCHES}{branch}"));
    let linked = std::fs::read_dir(common.join("worktrees")).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut folders = (!repo.main_repo()?.is_bare()).then(|| common.to_owned()).into_iter().chain(linked);
    Ok(folders.any(|folder| std::fs::read_to_string(folder.join("HEAD")).is_ok_and(|head| head.trim_end() == wanted)))
}
