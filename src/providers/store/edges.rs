//! The edges that are made by hand. They join inodes, so a move does not touch them, and one whose file has gone is
//! there again when the file is.

use bstr::BString;

use super::Store;
use super::access::Transaction;
use super::row::path_of;
use super::sql::{Value, params};
use crate::error::{Code, Error, Result};
use crate::stream::check;
use crate::vfs::{Direction, Edge, Graph};

impl Graph for Store {
    fn edges(&self, paths: &[BString], direction: Direction) -> Result<Vec<Edge>> {
        let (near, far) = if direction == Direction::Out { ("source", "target") } else { ("target", "source") };
        let query = format!(
            "SELECT s.place, e.kind, t.place FROM grasp_files {0} JOIN grasp_edges e ON e.{near} = {0}.inode
            JOIN grasp_files {1} ON {1}.inode = e.{far} WHERE {0}.place = ? AND e.removed + 0 = 0",
            &near[..1],
            &far[..1]
        );
        let edge = |row: &[Value]| Edge {
            source: path_of(row[0].bytes()),
            kind: row[1].bytes().into(),
            target: path_of(row[2].bytes()),
        };
        let mut edges = self.mentions(paths, direction)?;
        self.access.snapshot(|sql| {
            for path in paths {
                check()?;
                edges.append(&mut sql.rows(&query, params![&super::row::place(path)[..]], edge)?);
            }
            Ok(edges)
        })
    }

    fn add_edge(&self, edge: &Edge) -> Result<()> {
        self.write(|tx| {
            let (source, target) = (tx.sql.find(&edge.source)?.inode, tx.sql.find(&edge.target)?.inode);
            tx.add_edge(source, target, &edge.kind)
        })
    }

    fn remove_edge(&self, edge: &Edge) -> Result<()> {
        self.write(|tx| {
            let (source, target) = (tx.sql.find(&edge.source)?.inode, tx.sql.find(&edge.target)?.inode);
            let none = || {
                Error::new(Code::NotFound, "there is no such edge")
                    .hint("one from a link or an import goes when the text does")
            };
            let id = tx.find_edge(source, target, &edge.kind)?.ok_or_else(none)?;
            tx.register_turn()?;
            tx.sql.execute("UPDATE grasp_edges SET removed = ? WHERE id = ?", params![tx.turn, id]).map(drop)
        })
    }
}

impl Transaction {
    fn find_edge(&mut self, source: i64, target: i64, kind: &[u8]) -> Result<Option<i64>> {
        // The sum keeps the planner off the index on `removed`, which nearly every edge would match.
        let query = "SELECT id FROM grasp_edges WHERE source = ? AND target = ? AND kind = ? AND removed + 0 = 0";
        self.sql.row(query, params![source, target, kind], |row| row[0].int())
    }

    fn add_edge(&mut self, source: i64, target: i64, kind: &[u8]) -> Result<()> {
        if self.find_edge(source, target, kind)?.is_some() {
            return Ok(());
        }
        self.register_turn()?;
        let id = self.new_id();
        self.sql
            .execute("INSERT INTO grasp_edges VALUES (?, ?, ?, ?, ?, 0)", params![id, source, target, kind, self.turn])
            .map(drop)
    }

    /// Gives a file the edges of the one that it replaces, since that is how most tools save.
    pub(super) fn inherit_edges(&mut self, old: i64, new: i64) -> Result<()> {
        let query = "SELECT source, target, kind FROM grasp_edges WHERE (source = ? OR target = ?) AND removed + 0 = 0";
        let edges =
            self.sql.rows(query, params![old, old], |row| (row[0].int(), row[1].int(), row[2].bytes().to_vec()))?;
        let renamed = |inode| if inode == old { new } else { inode };
        edges.into_iter().try_for_each(|(source, target, kind)| self.add_edge(renamed(source), renamed(target), &kind))
    }

    pub(super) fn undo_edges(&mut self, turn: i64, first_id: i64) -> Result<()> {
        self.sql.execute("DELETE FROM grasp_edges WHERE id > ? AND made = ?", params![first_id, turn])?;
        self.sql.execute("UPDATE grasp_edges SET removed = 0 WHERE removed = ?", params![turn]).map(drop)
    }

    /// Drops the edges that nothing can bring back.
    pub(super) fn collect_edges(&mut self) -> Result<()> {
        let gone = |end| {
            format!("{end} NOT IN (SELECT inode FROM grasp_files) AND {end} NOT IN (SELECT inode FROM grasp_history)")
        };
        self.sql
            .execute(
                &format!("DELETE FROM grasp_edges WHERE removed <> 0 AND removed NOT IN (SELECT turn FROM grasp_turns) OR {} OR {}", gone("source"), gone("target")),
                &[],
            )
            .map(drop)
    }
}
