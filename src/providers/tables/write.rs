//! Writing rows. A file that is written changes the columns that it names, or adds the row, in one transaction.

use std::sync::Arc;

use bstr::ByteSlice;
use indexmap::IndexMap;
use serde_json::value::RawValue;

use super::catalog::{Class, Column, Table, list};
use super::dialect::Dialect;
use super::engine::Session;
use super::render::from_hex;
use super::{Node, Tables, key};
use crate::error::{Code, Error, Result};
use crate::providers::whole::Whole;
use crate::stream::Sink;
use crate::vfs::{Format, Writable, WriteMode};

/// A row's values as they were written, so that no number is rounded.
pub type Fields = IndexMap<String, Box<RawValue>>;

/// Columns, each with a literal.
pub type Values<'t> = Vec<(&'t Column, String)>;

pub fn not_a_row(error: serde_json::Error) -> Error {
    Error::invalid(format!("a row must be a JSON object: {error}"))
}

/// Each object in a text.
pub fn parse_rows(text: &[u8]) -> impl Iterator<Item = Result<Fields>> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    serde_json::Deserializer::from_slice(text).into_iter().map(|row| row.map_err(not_a_row))
}

fn parse_row(text: &[u8]) -> Result<Fields> {
    let mut rows = parse_rows(text);
    match (rows.next(), rows.next()) {
        (Some(row @ Err(_)), _) | (Some(row), None) => row,
        (None, _) => {
            Err(Error::invalid("a row must be a JSON object, and nothing was written").hint("rm removes a row"))
        }
        _ => Err(Error::invalid("a row must be one JSON object").hint("append many to rows.jsonl")),
    }
}

impl Dialect {
    /// The literal that puts a JSON value in `column`.
    pub(super) fn literal(self, column: &Column, json: &str) -> Result<String> {
        let is_typed = self != Dialect::Postgres && column.class != Class::Text;
        match json.as_bytes() {
            b"null" => Ok("NULL".into()),
            _ if column.class == Class::Json => self.text(json.as_bytes()),
            [b'"', ..] => {
                let text: String = serde_json::from_str(json).map_err(not_a_row)?;
                let hex = text.strip_prefix("\\x").filter(|_| matches!(column.class, Class::Bytes | Class::Loose));
                hex.and_then(|hex| from_hex(hex.as_bytes()))
                    .map_or_else(|| self.text(text.as_bytes()), |bytes| Ok(self.blob(&bytes)))
            }
            [b'-' | b'0'..=b'9' | b't' | b'f', ..] if is_typed => Ok(json.into()),
            other => self.text(other),
        }
    }
}

impl Tables {
    /// The literals of `fields`. What the database computes is left to it, so that a row can be written as it was read.
    pub(super) fn values<'t>(&self, table: &'t Table, fields: &Fields) -> Result<Values<'t>> {
        let mut values = Vec::new();
        for (name, json) in fields {
            let column = table.column(name)?;
            values.extend((!column.generated).then_some((column, self.dialect.literal(column, json.get())?)));
        }
        Ok(values)
    }

    pub(super) fn insertion(&self, table: &Table, values: &Values) -> String {
        if values.is_empty() && self.dialect != Dialect::Mysql {
            return format!("INSERT INTO {} DEFAULT VALUES", table.sql);
        }
        let literals: Vec<&str> = values.iter().map(|(_, literal)| literal.as_str()).collect();
        format!(
            "INSERT INTO {} ({}) VALUES ({})",
            table.sql,
            list(values.iter().map(|(column, _)| *column)),
            literals.join(", ")
        )
    }

    /// Sets `values` where `condition` holds, and returns in how many rows.
    pub(super) fn update(
        &self,
        session: &mut dyn Session,
        table: &Table,
        values: &Values,
        condition: &str,
    ) -> Result<u64> {
        if values.is_empty() {
            return Ok(0);
        }
        let settings: Vec<String> =
            values.iter().map(|(column, literal)| format!("{} = {literal}", column.sql)).collect();
        session.execute(&format!("UPDATE {} SET {} WHERE {condition}", table.sql, settings.join(", ")))
    }

    /// The condition that picks out the row `name`.
    pub(super) fn only(&self, table: &Table, name: &[u8]) -> Result<String> {
        if table.key.is_empty() {
            return Err(
                Error::unsupported("these rows have no key, so none can be changed by its name").hint("use sql")
            );
        }
        key::equations(self.dialect, table, name, " AND ").map_err(|_| misnamed(table))
    }

    pub(super) fn save(&self, table: &Table, name: &[u8], mut fields: Fields, may_replace: bool) -> Result<()> {
        let condition = self.only(table, name)?;
        self.pool.write(|session| {
            if let Some(old) = self.find_row(session, table, name)? {
                if !may_replace {
                    return Err(Code::Exists.into());
                }
                // What was only read and written back keeps its exact bytes and type.
                let old = parse_row(old.to_str_lossy().as_bytes())?;
                fields.retain(|name, new| old.get(name).is_none_or(|old| old.get() != new.get()));
                self.update(session, table, &self.values(table, &fields)?, &condition)?;
            } else {
                let mut values = self.values(table, &fields)?;
                let key = table.key.iter().zip(key::literals(self.dialect, table, name)?);
                values.extend(key.filter(|(column, _)| !fields.contains_key(&column.name)));
                session.execute(&self.insertion(table, &values))?;
            }
            self.find_row(session, table, name)?.map(drop).ok_or_else(|| misnamed(table))
        })
    }

    /// The row `old` with the columns that `contents` names changed.
    pub(super) fn changed_row(&self, table: &Table, old: Option<&[u8]>, contents: &[u8]) -> Result<Vec<u8>> {
        let (mut row, new) = (old.map_or_else(|| Ok(Fields::new()), parse_row)?, parse_row(contents)?);
        self.values(table, &new)?;
        row.extend(new);
        Ok((serde_json::to_string(&row).map_err(not_a_row)? + "\n").into_bytes())
    }

    /// Adds all the rows or none, and returns how many.
    pub(super) fn insert_all(&self, table: &Table, rows: impl Iterator<Item = Result<Fields>>) -> Result<u64> {
        self.pool
            .write(|session| rows.map(|row| session.execute(&self.insertion(table, &self.values(table, &row?)?))).sum())
    }

    pub(super) fn existing_row<'a>(&self, path: &'a [u8]) -> Result<(Arc<Table>, &'a [u8])> {
        let node = self.node(path)?;
        self.describe(&node)?.kind.require_file()?;
        if let Node::Row(table, name) = node { Ok((table, name)) } else { Err(Code::PermissionDenied.into()) }
    }
}

fn misnamed(table: &Table) -> Error {
    Error::invalid(format!("the file's name must be the row's key, {}", list(&table.key)))
        .hint("mv changes a key, and writing new.json lets the database choose one")
}

pub fn not_by_files() -> Error {
    Error::new(Code::NotPermitted, "a table is made, renamed and dropped by sql or by an action")
}

impl Writable for Tables {
    fn create(&self, path: &[u8], how: WriteMode, _mode: u32) -> Result<Box<dyn Sink>> {
        let tables = self.clone();
        match self.node(path)? {
            Node::Root | Node::Table(_) => Err(Code::IsADirectory.into()),
            Node::New(table) => Whole::at_close(how, None, move |text| {
                tables.insert_all(&table, [parse_row(text)].into_iter()).map(drop)
            }),
            Node::AllRows(table, Format::Json) if how == WriteMode::Append => {
                Whole::at_close(how, None, move |text| tables.insert_all(&table, parse_rows(text)).map(drop))
            }
            Node::Schema(_) | Node::AllRows(..) => {
                Err(Error::from(Code::PermissionDenied).hint("write KEY.json, or append to rows.jsonl"))
            }
            Node::Row(table, name) => {
                self.only(&table, name)?;
                let (old, name) = (self.row(&table, name)?, name.to_vec());
                Whole::at_close(how, old, move |text| {
                    tables.save(&table, &name, parse_row(text)?, how != WriteMode::Exclusive)
                })
            }
        }
    }

    fn mkdir(&self, path: &[u8], _mode: u32) -> Result<()> {
        let exists = self.node(path).and_then(|node| self.describe(&node)).is_ok();
        Err(if exists { Code::Exists.into() } else { not_by_files() })
    }

    fn unlink(&self, path: &[u8]) -> Result<()> {
        let (table, name) = self.existing_row(path)?;
        let sql = format!("DELETE FROM {} WHERE {}", table.sql, self.only(&table, name)?);
        self.pool.write(|session| session.execute(&sql)).map(drop)
    }

    fn rmdir(&self, path: &[u8]) -> Result<()> {
        self.describe(&self.node(path)?)?.kind.require_folder().and(Err(not_by_files()))
    }

    /// Changes a row's key.
    fn rename(&self, from: &[u8], to: &[u8]) -> Result<()> {
        if let Node::Table(_) = self.node(from)? {
            return Err(not_by_files());
        }
        let (table, old) = self.existing_row(from)?;
        let new = match self.node(to)? {
            Node::Row(other, new) if other.name == table.name => new,
            _ => return Err(Code::CrossMount.into()),
        };
        let source = self.only(&table, new).and_then(|_| self.only(&table, old))?;
        self.pool.write(|session| {
            if old != new && self.find_row(session, &table, new)?.is_some() {
                // Deleting it could take the rows that refer to it too.
                return Err(Error::new(Code::Exists, "a row has that key").hint("rm it first, or write to it"));
            }
            self.update(
                session,
                &table,
                &table.key.iter().zip(key::literals(self.dialect, &table, new)?).collect(),
                &source,
            )?;
            self.find_row(session, &table, new)?.map(drop).ok_or_else(|| misnamed(&table))
        })
    }

    /// Refuses before any row has gone, since the table itself would stay.
    fn remove_tree(&self, path: &[u8]) -> Result<bool> {
        self.rmdir(path).map(|()| true)
    }
}
