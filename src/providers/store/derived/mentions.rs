//! The edges that links and imports make. They are kept by path, and count only while their targets exist.

use bstr::BString;

use super::{Aspect, doc_name};
use crate::error::Result;
use crate::providers::store::Store;
use crate::providers::store::access::Transaction;
use crate::providers::store::row::{MAX_PATH, path_of, place};
use crate::providers::store::sql::{Value, params};
use crate::stream::{Progress, check};
use crate::text::links;
use crate::vfs::{Direction, Edge};

struct Mentions;

impl Aspect for Mentions {
    const NUMBER: u8 = 2;
    type Scratch = ();
    type Found = Vec<Edge>;

    fn applies_to(path: &[u8]) -> bool {
        links::can_link(path)
    }

    fn analyse((): &mut (), path: &[u8], text: &[u8]) -> (Vec<Edge>, u64) {
        (Edge::mentioned(path, text), 0)
    }

    fn store(tx: &mut Transaction, docs: Vec<(i64, u64, Vec<Edge>)>) -> Result<()> {
        for (id, _, edges) in docs {
            for edge in edges.iter().filter(|edge| edge.target.len() <= MAX_PATH) {
                tx.sql.execute(
                    "INSERT INTO grasp_mentions VALUES (?, ?, ?)",
                    params![id, edge.kind.as_slice(), &place(&edge.target)[..]],
                )?;
            }
        }
        Ok(())
    }

    fn drop_doc(tx: &mut Transaction, id: i64) -> Result<()> {
        tx.sql.execute("DELETE FROM grasp_mentions WHERE doc = ?", params![id]).map(drop)
    }
}

impl Store {
    pub(in crate::providers::store) fn mentions(&self, paths: &[BString], direction: Direction) -> Result<Vec<Edge>> {
        self.catch_up::<Mentions>(&Progress::new(None))?;
        let query = format!(
            "SELECT d.name, m.kind, m.target FROM grasp_docs d JOIN grasp_mentions m ON m.doc = d.id
            JOIN grasp_files f ON f.place = m.target WHERE {} = ?",
            if direction == Direction::Out { "d.name" } else { "m.target" }
        );
        let edge = |row: &[Value]| Edge {
            source: row[0].bytes()[1..].into(),
            kind: row[1].bytes().into(),
            target: path_of(row[2].bytes()),
        };
        self.access.snapshot(|sql| {
            let mut edges = Vec::new();
            for path in paths {
                let key = if direction == Direction::Out { doc_name(Mentions::NUMBER, path) } else { place(path) };
                edges.append(&mut check().and_then(|()| sql.rows(&query, params![&key[..]], edge))?);
            }
            Ok(edges)
        })
    }
}
