//! The rows of a table with no key, which are known by their place in sorted order. Finding one sorts them all, so its
//! neighbours are fetched with it, for the rest of the command that is likely to want them.

use foldhash::HashMap;

use super::Tables;
use super::catalog::Table;
use super::dialect::Dialect;
use crate::error::Result;
use crate::stream::{Task, lock};

/// How many rows the first query fetches, and each later one.
const PAGES: [u64; 2] = [1, 4096];
const MAX_HELD: usize = 64 << 20;

/// Rows by their numbers.
#[derive(Default)]
pub struct Numbered {
    /// The turn that read them, and how many writes this process had made by then.
    read_in: (u64, u64),
    lines: HashMap<u64, Vec<u8>>,
    held: usize,
}

impl Tables {
    /// The clause that gives the rows of a table with no key their numbers.
    pub(super) fn numbering(&self, table: &Table) -> String {
        let columns = table.columns.iter().map(|column| match self.dialect {
            Dialect::Sqlite => format!("{} COLLATE BINARY", column.sql),
            // Not every type has an order, or one that tells all its values apart.
            Dialect::Postgres => format!("{}::text COLLATE \"C\"", column.sql),
            Dialect::Mysql => format!("{0}, CAST({0} AS BINARY)", column.sql),
        });
        if table.key.is_empty() {
            format!("ORDER BY {}", columns.collect::<Vec<_>>().join(", "))
        } else {
            String::new()
        }
    }

    pub(super) fn numbered_row(&self, table: &Table, name: &[u8]) -> Result<Option<Vec<u8>>> {
        let number = str::from_utf8(name).ok().and_then(|name| name.parse::<u32>().ok());
        let Some(wanted) = number.filter(|_| matches!(name, [b'1'..=b'9', ..])).map(u64::from) else { return Ok(None) };
        let (known, now) = (&mut *lock(&table.numbered)?, (Task::with(|task| task.turn.id()), self.pool.writes()));
        if let Some(line) = known.lines.get(&wanted).filter(|_| known.read_in == now) {
            return Ok(Some(line.clone()));
        }
        let page = PAGES[usize::from(known.read_in == now)];
        if known.read_in != now || known.held > MAX_HELD {
            *known = Numbered { read_in: now, ..Numbered::default() };
        }
        let mut number = (wanted - 1) / page * page;
        let clauses = format!("{} LIMIT {page} OFFSET {number}", self.numbering(table));
        let mut keep = |_, line: &[u8]| {
            number += 1;
            if number == wanted || known.held <= MAX_HELD {
                known.held += line.len() + size_of::<(u64, Vec<u8>)>();
                known.lines.insert(number, line.to_vec());
            }
            Ok(())
        };
        self.pool.read(|session| self.each_row(session, table, &clauses, &mut keep))?;
        Ok(known.lines.get(&wanted).cloned())
    }
}
