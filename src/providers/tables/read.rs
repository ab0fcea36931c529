//! Reading rows: one by its name, the names of all, or all in one stream.

use super::catalog::{Table, list};

use super::engine::{Out, Session};
use super::render::{Objects, printer};
use super::{Tables, key};
use crate::error::{Code, Result};
use crate::stream::Limit;
use crate::vfs::{Entry, Format, Kind, Metadata};

impl Tables {
    /// Passes on the name, less `.json`, and the line of each row that `clauses` select.
    pub(super) fn each_row(
        &self,
        session: &mut dyn Session,
        table: &Table,
        clauses: &str,
        mut each: impl FnMut(Vec<u8>, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let columns = list(table.columns.iter().chain(table.naming()));
        let (objects, mut line, mut number) =
            (Objects::new(table.columns.iter().map(|column| &column.name)), Vec::new(), 0u64);
        let found = session.each_row(&format!("SELECT {columns} FROM {} {clauses}", table.sql), |cells| {
            line.clear();
            objects.write(cells, &mut line);
            number += 1;
            match &cells[table.columns.len()..] {
                [] => each(number.to_string().into(), &line),
                values => each(key::name(&table.key, values), &line),
            }
        });
        found.map(drop)
    }

    pub(super) fn row(&self, table: &Table, name: &[u8]) -> Result<Option<Vec<u8>>> {
        if table.key.is_empty() {
            return self.numbered_row(table, name);
        }
        match self.pool.read(|session| self.find_row(session, table, name)) {
            // The name is not even a value of the key's type.
            Err(error) if matches!(error.code(), Code::Invalid | Code::NotFound) => Ok(None),
            found => found,
        }
    }

    /// The database may take `01` for `1`, or `A` for `a`, but a row has only one name.
    pub(super) fn find_row(&self, session: &mut dyn Session, table: &Table, name: &[u8]) -> Result<Option<Vec<u8>>> {
        let clauses = format!("WHERE {}", key::equations(self.dialect, table, name, " AND ")?);
        let mut found = None;
        self.each_row(session, table, &clauses, |own, line| {
            if own == name {
                found = Some(line.to_vec());
            }
            Ok(())
        })?;
        Ok(found)
    }

    pub(super) fn row_entries(&self, table: &Table, described: bool) -> Result<Vec<Entry>> {
        let (mut entries, mut held) = (Vec::new(), 0);
        let mut add = |mut name: Vec<u8>, size: Option<usize>| {
            name.extend_from_slice(b".json");
            held += name.len() + size_of::<Entry>() + size.map_or(0, |_| size_of::<Metadata>());
            entries.push(match size {
                Some(size) => Entry::with(name, Metadata::file(size as u64)),
                None => Entry::new(name, Kind::File),
            });
            Limit::Memory.check(held)
        };
        self.pool.read(|session| {
            if described || table.key.is_empty() {
                return self.each_row(session, table, &self.numbering(table), |name, line| add(name, Some(line.len())));
            }
            let query = format!("SELECT {} FROM {}", list(table.naming()), table.sql);
            session.each_row(&query, |cells| add(key::name(&table.key, cells), None)).map(drop)
        })?;
        Ok(entries)
    }

    /// Every row, in whatever order the database finds quickest.
    pub(super) fn all_rows(&self, table: &Table, format: Format, out: Out) -> Result<()> {
        self.pool.read(|session| {
            if format == Format::Csv && session.copy_csv(table, out)? {
                return Ok(());
            }
            session.run(&table.select(), &mut printer(format, out)).map(drop)
        })
    }
}
