//! Versions, restoring, undoing and pruning, from the rows that each change leaves in `grasp_history`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bstr::BString;
use jiff::Timestamp;

use super::Store;
use super::access::Transaction;
use super::file::Reader;
use super::row::{self, Keep, Row, select};
use super::sql::{Connection, Value, params};
use crate::error::{Code, Error, Result};
use crate::stream::{Content, check};
use crate::vfs::{Allowed, History, Kind, Version, path};

/// A row of history: what was at a path before a turn changed it.
struct Past {
    id: i64,
    by_turn: i64,
    path: BString,
    row: Option<Row>,
}

impl Past {
    fn read(values: &[Value]) -> Past {
        let (path, row) = Row::read(values);
        Past { id: values[13].int(), by_turn: values[14].int(), path, row }
    }
}

impl dyn Connection + '_ {
    fn past(&mut self, path: &[u8]) -> Result<Vec<Past>> {
        self.rows(
            select!(", id, by_turn FROM grasp_history WHERE place = ? ORDER BY id"),
            params![&row::place(path)[..]],
            Past::read,
        )
    }

    /// The past of every path below a folder.
    fn past_below(&mut self, folder: &[u8]) -> Result<BTreeMap<BString, Vec<Past>>> {
        let mut paths: BTreeMap<BString, Vec<Past>> = BTreeMap::new();
        for [from, to] in row::ranges(folder) {
            let sql = select!(", id, by_turn FROM grasp_history WHERE place >= ? AND place < ? ORDER BY place, id");
            for past in self.rows(sql, params![&from[..], &to[..]], Past::read)? {
                paths.entry(past.path.clone()).or_default().push(past);
            }
        }
        Ok(paths)
    }

    /// Each state that the file has had, and whether it has the last one now.
    fn states(&mut self, path: &[u8]) -> Result<(Vec<Row>, bool)> {
        let current = self.get(path)?.filter(|row| row.kind == Kind::File);
        let past = self.past(path)?.into_iter().filter_map(|past| past.row).filter(|row| row.kind == Kind::File);
        let mut states: Vec<Row> = past.chain(current.clone()).collect();
        // A change of mode or time makes no version.
        states.dedup_by(|later, earlier| later.body == earlier.body);
        Ok((states, current.is_some()))
    }

    fn state(&mut self, path: &[u8], number: u64) -> Result<Row> {
        let states = self.states(path)?.0;
        let found = number.checked_sub(1).and_then(|index| states.get(index as usize));
        found.cloned().ok_or_else(|| {
            Error::new(Code::NotFound, format!("there is no version {number}")).hint(format!("it has {}", states.len()))
        })
    }
}

impl History for Store {
    fn versions(&self, path: &[u8]) -> Result<Vec<Version>> {
        let (states, exists) = self.access.snapshot(|sql| sql.states(path))?;
        let version = |(number, row): (u64, &Row)| Version {
            number,
            size: row.body.size,
            modified: row::timestamp(row.modified),
            is_current: exists && number == states.len() as u64,
        };
        Ok((1..).zip(&states).map(version).collect())
    }

    fn open_version(&self, path: &[u8], number: u64) -> Result<Content> {
        let body = self.access.snapshot(|sql| sql.state(path, number))?.body;
        Ok(Content::Ranges(Arc::new(Reader { store: self.clone(), body })))
    }

    fn restore(&self, path: &[u8], number: Option<u64>, allowed: &Allowed) -> Result<()> {
        self.write(|tx| {
            let current = tx.sql.get(path)?;
            let nothing_earlier = || Error::new(Code::NotFound, "it has no earlier version");
            let wanted = match (number, &current) {
                (Some(number), _) => tx.sql.state(path, number)?,
                (None, Some(_)) => tx.sql.states(path)?.0.into_iter().rev().nth(1).ok_or_else(nothing_earlier)?,
                (None, None) => return tx.bring_back(path, allowed),
            };
            allowed(path, false)?;
            match current {
                Some(current) => current
                    .kind
                    .require_file()
                    .and_then(|()| tx.update(path, &current, current.with_body(wanted.body), Keep::Always)),
                None => tx.revive(path, wanted, allowed),
            }
        })
    }

    fn last_turn(&self, actor: &str) -> Result<Option<(Timestamp, u64)>> {
        let sql = "SELECT began, turn FROM grasp_turns WHERE actor = ? ORDER BY began DESC, first_id DESC LIMIT 1";
        self.access
            .read(|db| db.row(sql, params![actor.as_bytes()], |row| (row::timestamp(row[0].int()), row[1].count())))
    }

    fn undo(&self, turn: u64, rehearse: bool, allowed: &Allowed) -> Result<Vec<BString>> {
        self.write(|tx| {
            let first_id = tx.sql.integer("SELECT first_id FROM grasp_turns WHERE turn = ?", params![turn])?;
            let steps = tx.plan_undo(turn as i64, first_id, allowed)?;
            if !rehearse {
                // What is taken back stays as a version, but taking it back is no turn to undo.
                (tx.turn, tx.registered) = (0, 0);
                for Step { path, now, then } in &steps {
                    check()?;
                    tx.remember(path, now.as_ref())?;
                    tx.store(path, now.as_ref(), then.as_ref())?;
                }
                let linked =
                    steps.iter().flat_map(|step| step.now.iter().chain(&step.then)).filter(|row| row.links > 1);
                linked
                    .map(|row| row.inode)
                    .collect::<BTreeSet<_>>()
                    .into_iter()
                    .try_for_each(|inode| tx.count_links(inode))?;
                tx.sql.execute(
                    "UPDATE grasp_history SET by_turn = 0 WHERE id > ? AND by_turn = ?",
                    params![first_id, turn],
                )?;
                tx.undo_edges(turn as i64, first_id)?;
                tx.sql.execute("DELETE FROM grasp_turns WHERE turn = ?", params![turn])?;
            }
            Ok(steps.into_iter().map(|step| step.path).collect())
        })
    }

    fn prune(&self, path: &[u8], keep: usize) -> Result<u64> {
        let forgotten = self.write(|tx| {
            let (mut forgotten, mut latest) = (0, 0);
            for (path, past) in tx.sql.past_below(path)?.into_iter().chain([(path.into(), tx.sql.past(path)?)]) {
                check()?;
                let mut later = tx.sql.get(&path)?.map(|row| row.body);
                let mut versions = 0;
                for Past { id, row, .. } in past.into_iter().rev() {
                    let body = row.filter(|row| row.kind == Kind::File).map(|row| row.body);
                    let is_version = body.is_some() && std::mem::replace(&mut later, body) != body;
                    versions += usize::from(is_version);
                    if versions + usize::from(!is_version) > keep {
                        latest = latest.max(id);
                        tx.sql.execute("DELETE FROM grasp_history WHERE id = ?", params![id])?;
                        forgotten += u64::from(is_version);
                    }
                }
            }
            // A turn that may have lost part of its history can't be undone, and so neither can those before it.
            tx.sql.execute("DELETE FROM grasp_turns WHERE first_id < ?", params![latest])?;
            tx.collect_garbage().map(|()| forgotten)
        })?;
        self.reindex()?;
        self.access.read(|sql| self.access.database.compact(sql)).map(|()| forgotten)
    }
}

/// One path's part in an undo.
struct Step {
    path: BString,
    now: Option<Row>,
    then: Option<Row>,
}

impl Transaction {
    /// Puts an old row at a path that is free, making the folders above it.
    fn revive(&mut self, path: &[u8], old: Row, allowed: &Allowed) -> Result<()> {
        allowed(path, old.kind == Kind::Folder)?;
        for folder in path::ancestors(path).skip(1).collect::<Vec<_>>().into_iter().rev() {
            if self.sql.get(folder)?.is_none() {
                let new = Row::new(self.new_id(), Kind::Folder, 0o755);
                self.set(folder, None, Some(new))?;
            }
        }
        // With its own inode it has its edges again.
        let inode = if self.sql.names(old.inode)?.is_empty() { old.inode } else { self.new_id() };
        let new = Row { inode, links: 1, ..old };
        self.set(path, None, Some(new))
    }

    /// Brings back what was last at `path`, and for a folder all that the same turn took out of it.
    fn bring_back(&mut self, path: &[u8], allowed: &Allowed) -> Result<()> {
        let Some(Past { row: Some(row), by_turn, .. }) =
            self.sql.past(path)?.into_iter().rfind(|past| past.row.is_some())
        else {
            return Err(Error::new(Code::NotFound, "there is no such file, and no earlier version of one"));
        };
        self.revive(path, row, allowed)?;
        for (below, mut past) in self.sql.past_below(path)? {
            check()?;
            let removed = past.pop().filter(|past| past.by_turn == by_turn).and_then(|past| past.row);
            // What may not be changed may not even be known of, so it is passed over in silence.
            if let Some(row) = removed.filter(|row| allowed(&below, row.kind == Kind::Folder).is_ok())
                && self.sql.require_folder(path::parent(&below)).is_ok()
            {
                self.revive(&below, row, allowed)?;
            }
        }
        Ok(())
    }

    fn plan_undo(&mut self, turn: i64, first_id: i64, allowed: &Allowed) -> Result<Vec<Step>> {
        let conflict =
            |path: &[u8]| Error::new(Code::Conflict, "it has been changed since, so nothing was undone").at(path);
        let mut before: BTreeMap<BString, Option<Row>> = BTreeMap::new();
        let sql = select!(", id, by_turn FROM grasp_history WHERE id > ? AND by_turn = ? ORDER BY id");
        for Past { path, row, .. } in self.sql.rows(sql, params![first_id, turn], Past::read)? {
            // Somebody else wrote between two of the turn's own writes.
            if before.contains_key(&path) && row.as_ref().is_some_and(|row| row.turn != turn) {
                return Err(conflict(&path));
            }
            before.entry(path).or_insert(row);
        }
        let is_folder = |row: &Option<Row>| row.as_ref().is_some_and(|row| row.kind == Kind::Folder);
        let mut steps = Vec::new();
        for (path, then) in &before {
            check()?;
            let now = self.sql.get(path)?;
            allowed(path, is_folder(then) || is_folder(&now))?;
            let parent = path::parent(path);
            let has_home = then.is_none()
                || before
                    .get(&BString::from(parent))
                    .map_or_else(|| self.sql.require_folder(parent).is_ok(), is_folder);
            let strands = is_folder(&now)
                && !is_folder(then)
                && self.sql.range(&row::ranges(path)[0])?.iter().any(|(child, _)| !before.contains_key(child));
            if !has_home
                || strands
                || now.as_ref().is_some_and(|now| now.turn != turn)
                || now.is_none() && self.removed_by_another(path, turn)?
            {
                return Err(conflict(path));
            }
            if now.is_some() || then.is_some() {
                steps.push(Step { path: path.clone(), now, then: then.clone() });
            }
        }
        Ok(steps)
    }

    fn removed_by_another(&mut self, path: &[u8], turn: i64) -> Result<bool> {
        let sql = "SELECT by_turn FROM grasp_history WHERE place = ? AND by_turn <> 0 ORDER BY id DESC LIMIT 1";
        Ok(self.sql.integer(sql, params![&row::place(path)[..]])? != turn)
    }

    /// Removes the blocks that no file or version needs, and the index that still mentions them.
    fn collect_garbage(&mut self) -> Result<()> {
        const UNUSED: &str =
            "content NOT IN (SELECT content FROM grasp_files) AND content NOT IN (SELECT content FROM grasp_history)";
        // A block of no content stays for as long as another shares its bytes.
        self.sql.execute(&format!("UPDATE grasp_blocks SET content = -1 WHERE {UNUSED}"), &[])?;
        let shared = "SELECT source FROM (SELECT DISTINCT source FROM grasp_blocks WHERE content <> -1) AS shared";
        self.sql.execute(&format!("DELETE FROM grasp_blocks WHERE content = -1 AND id NOT IN ({shared})"), &[])?;
        self.collect_edges().and_then(|()| self.forget_derived())?;
        self.sql.execute("DELETE FROM grasp_postings", &[])?;
        self.sql.execute("DELETE FROM grasp_segments", &[]).map(drop)
    }
}
