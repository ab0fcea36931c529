//! `grep -r` in one query a table, with the database leaving out rows that can't match.
//!
//! A row's line is not what the database holds: it has the columns' names, JSON's punctuation and its escapes. But a
//! run of letters and digits in it lies inside one name or one value, and only its start can be the end of an escape.

use std::sync::{Arc, LazyLock};

use regex::bytes::Regex;

use super::catalog::{Class, Column, Table, list};
use super::dialect::Dialect;
use super::{Node, Tables};
use crate::error::Result;
use crate::providers::escape::name_of;
use crate::stream::Limit;
use crate::text::needs::{Check, Needs};
use crate::vfs::{Block, Candidate, Index, path};

const SHORTEST_WORD: usize = 3;
/// SQLite refuses an expression that is much deeper.
const MOST_TESTS: usize = 400;

impl Index for Tables {
    fn candidates(&self, folder: &[u8], needs: &Needs) -> Result<Option<Vec<Candidate>>> {
        let tables = match self.node(folder)? {
            Node::Table(table) => vec![(Vec::new(), table)],
            _ => self.names()?.iter().map(|name| Ok((name_of(name), self.table(name)?))).collect::<Result<_>>()?,
        };
        let (mut found, mut held, mut check) = (Vec::new(), 0, Check::new(needs));
        for (above, table) in tables {
            let clauses = match condition(self.dialect, &table, needs).filter(|_| !table.key.is_empty()) {
                Some(condition) if condition.matches(" OR ").count() < MOST_TESTS => format!("WHERE {condition}"),
                _ => self.numbering(&table),
            };
            let mut add = |name: Vec<u8>, line: &[u8]| {
                if !check.passes(line) {
                    return Ok(());
                }
                let path = path::join(&above, &[&name[..], b".json"].concat());
                let whole = Block { range: 0..line.len() as u64, lines_before: 0 };
                held += path.len() + line.len() + 2 * size_of::<Candidate>();
                found.push(Candidate { path, file: Some(Arc::new(line.to_vec())), blocks: Some(vec![whole]) });
                Limit::Memory.check(held)
            };
            self.pool.read(|session| self.each_row(session, &table, &clauses, &mut add))?;
        }
        Ok(Some(found))
    }
}

/// A condition that every row whose line meets `needs` meets too.
fn condition(dialect: Dialect, table: &Table, needs: &Needs) -> Option<String> {
    let (parts, joint): (Vec<String>, _) = match needs {
        Needs::Nothing => return None,
        Needs::Literal { bytes, .. } => return holds(dialect, table, &word_in(bytes, table)?).into(),
        Needs::All(parts) => (parts.iter().filter_map(|part| condition(dialect, table, part)).collect(), " AND "),
        Needs::Any(parts) => (parts.iter().map(|part| condition(dialect, table, part)).collect::<Option<_>>()?, " OR "),
    };
    (!parts.is_empty()).then(|| format!("({})", parts.join(joint)))
}

/// The longest part of `literal`, in lower case, that can only have come from the text of a value.
fn word_in(literal: &[u8], table: &Table) -> Option<String> {
    static ESCAPE_END: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("^(?:u?0{0,2}[01]?[0-9a-f]|[nrt])").expect("a fixed pattern"));
    let lower = literal.to_ascii_lowercase();
    let runs = lower.split(|byte| !byte.is_ascii_alphanumeric());
    let words = runs.map(|run| String::from_utf8_lossy(&ESCAPE_END.replace(run, b"")).into_owned());
    let is_ours = |word: &str| {
        "null true false".contains(word)
            || table.columns.iter().any(|column| column.name.to_ascii_lowercase().contains(word))
    };
    words.filter(|word| word.len() >= SHORTEST_WORD && !is_ours(word)).max_by_key(String::len)
}

fn holds(dialect: Dialect, table: &Table, word: &str) -> String {
    // We write blobs, and SQLite's reals, in our own way.
    let may_be_digits = word.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'x');
    let test = |Column { sql, class, .. }: &Column| match dialect {
        Dialect::Sqlite if may_be_digits => {
            format!("instr(lower({sql}), '{word}') OR typeof({sql}) IN ('blob', 'real')")
        }
        Dialect::Sqlite => format!("instr(lower({sql}), '{word}')"),
        _ if *class == Class::Bytes => format!("{may_be_digits} AND {sql} IS NOT NULL"),
        _ => format!("LOWER(CONVERT({sql} USING utf8mb4)) COLLATE utf8mb4_bin LIKE '%{word}%'"),
    };
    match dialect {
        Dialect::Postgres => format!("strpos(lower(ROW({})::text COLLATE \"C\"), '{word}') > 0", list(&table.columns)),
        _ => format!("({})", table.columns.iter().map(test).collect::<Vec<_>>().join(" OR ")),
    }
}
