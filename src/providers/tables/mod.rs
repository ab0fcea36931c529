//! An existing database: each table or view is a folder, and each row a file of JSON named by its key.
//!
//! `engine` is what is needed of a database, and `sqlite`, `postgres` and `mysql` supply it. `catalog` knows the
//! tables, `key` names rows, `render` prints them, `read`, `write` and `narrow` are the files, `statements` runs a
//! user's SQL, and `actions` with `condition` are the actions.

mod actions;
mod catalog;
mod condition;
pub mod dialect;
pub mod engine;
mod key;
#[cfg(feature = "sql")]
mod mysql;
mod narrow;
mod numbered;
#[cfg(feature = "sql")]
mod postgres;
mod produce;
mod read;
mod render;
mod rules;
mod sqlite;
mod statements;
mod write;

use std::sync::Arc;

use bstr::BString;

use self::catalog::{Catalog, Table};
use self::dialect::Dialect;
use self::engine::{Engine, Pool};
use super::escape::{key_of, name_of};
use super::{Connect, Source, SourceKind, host_path};
use crate::error::{Code, Result};
use crate::stream::Content;
use crate::stream::parallel::Width;
use crate::vfs::{Actions, Entry, Format, Index, Kind, Metadata, Mode, Provider, Readable, Writable, path};

/// `sqlite:FILE`.
pub const SQLITE: SourceKind = SourceKind {
    name: "sqlite",
    prefixes: &["sqlite://", "sqlite:"],
    summary: ("sqlite:FILE", "an existing SQLite database: tables as folders, rows as files"),
    settings: &[],
    default_mode: Mode::ReadOnly,
    prepare: |source: &mut Source| Ok(connect(Arc::new(sqlite::Sqlite(host_path(source.rest, source.base)?)))),
    names_a_file: true,
    spelling: Some(rules::spelling),
    views_of: rules::views_of,
    ..SourceKind::USUAL
};

/// `postgres://…`.
#[cfg(feature = "sql")]
pub const POSTGRES: SourceKind = SourceKind {
    name: "postgres",
    prefixes: &["postgres://", "postgresql://"],
    summary: ("postgres://USER:PASSWORD@HOST/DATABASE", "the tables of a PostgreSQL database"),
    prepare: prepare_server,
    names_a_file: false,
    ..SQLITE
};

/// `mysql://…`.
#[cfg(feature = "sql")]
pub const MYSQL: SourceKind = SourceKind {
    name: "mysql",
    prefixes: &["mysql://", "mariadb://"],
    summary: ("mysql://USER:PASSWORD@HOST/DATABASE", "the tables of a MySQL or MariaDB database"),
    ..POSTGRES
};

#[cfg(feature = "sql")]
fn prepare_server(source: &mut Source) -> Result<Connect> {
    use super::database::Address;
    match Address::parse(source.text, source.base)? {
        (_, Some(_)) => Err(crate::Error::invalid("only a store has a #NAME").hint("put store: before the URL")),
        (Address::Postgres(address), None) => Ok(connect(Arc::new(*address))),
        (Address::Mysql(address), None) => Ok(connect(Arc::new(address))),
    }
}

/// Mounts the tables of any database that speaks one of the dialects.
pub fn connect(engine: Arc<dyn Engine>) -> Connect {
    Box::new(move || {
        let tables =
            Tables { dialect: engine.dialect(), pool: Arc::new(Pool::new(engine.clone())), catalog: Arc::default() };
        tables.names()?;
        Ok(Arc::new(tables))
    })
}

#[derive(Clone)]
struct Tables {
    dialect: Dialect,
    pool: Arc<Pool>,
    catalog: Arc<Catalog>,
}

/// What a path stands for. Only rows are listed in a table's folder, so that a walk meets each row once.
enum Node<'a> {
    Root,
    Table(Arc<Table>),
    Schema(Arc<Table>),
    AllRows(Arc<Table>, Format),
    /// Writing it adds a row, whose key the database may choose.
    New(Arc<Table>),
    /// The row of this name, less `.json`, which need not exist.
    Row(Arc<Table>, &'a [u8]),
}

impl Tables {
    fn node<'a>(&self, path: &'a [u8]) -> Result<Node<'a>> {
        let mut names = path::names(path);
        let Some(folder) = names.next() else { return Ok(Node::Root) };
        let table = self.table(&key_of(folder))?;
        let node = match names.next() {
            None => Node::Table(table),
            Some(b"schema.json") => Node::Schema(table),
            Some(b"rows.jsonl") => Node::AllRows(table, Format::Json),
            Some(b"rows.csv") => Node::AllRows(table, Format::Csv),
            Some(b"new" | b"new.json") => Node::New(table),
            Some(name) => Node::Row(table, name.strip_suffix(b".json").unwrap_or(name)),
        };
        match names.next() {
            Some(_) => self.describe(&node).and(Err(Code::NotADirectory.into())),
            None => Ok(node),
        }
    }

    fn describe(&self, node: &Node) -> Result<Metadata> {
        Ok(match node {
            Node::Root | Node::Table(_) => Metadata::folder(),
            Node::Schema(_) | Node::AllRows(..) => Metadata::new(Kind::File, None).with_mode(0o444),
            Node::New(_) => return Err(Code::NotFound.into()),
            Node::Row(table, name) => Metadata::file(self.row(table, name)?.ok_or(Code::NotFound)?.len() as u64),
        })
    }

    fn entries(&self, path: &[u8], described: bool) -> Result<Vec<Entry>> {
        match self.node(path)? {
            Node::Root => Ok(self.names()?.iter().map(|name| Entry::with(name_of(name), Metadata::folder())).collect()),
            Node::Table(table) => self.row_entries(&table, described),
            file => self.describe(&file).and(Err(Code::NotADirectory.into())),
        }
    }
}

impl Provider for Tables {
    fn stat(&self, path: &[u8]) -> Result<Metadata> {
        self.describe(&self.node(path)?)
    }

    fn list(&self, path: &[u8]) -> Result<Vec<Entry>> {
        self.entries(path, false)
    }

    fn list_described(&self, path: &[u8]) -> Result<Vec<Entry>> {
        self.entries(path, true)
    }

    fn width(&self) -> Width {
        if self.dialect == Dialect::Sqlite { Width::Cores } else { Width::Threads(engine::MAX_IDLE) }
    }

    fn explain(&self, mount: &str, path: &[u8]) -> Result<String> {
        let (table, columns) = match self.node(path)? {
            Node::Table(table) => (String::from_utf8_lossy(&name_of(&table.name)).into_owned(), table.summary()),
            _ => ("TABLE".into(), String::new()),
        };
        Ok(format!(
            "A {} database. A table or view is a folder, and a row is one line of JSON in `KEY.json`. Each folder also has \
             `schema.json`, `rows.jsonl` and `rows.csv`, which are not listed.{columns}

    cat {mount}/{table}/schema.json     # columns, keys and indexes
    head {mount}/{table}/rows.csv       # streamed, however large the table
    grep -r 'some text' {mount}         # each row once
    sql {mount} 'SELECT count(*) FROM {table}'
    echo '{{\"column\": 1}}' > {mount}/{table}/KEY.json    # with rw: changes or adds a row; rm removes it",
            self.dialect.name()
        ))
    }

    fn made_from(&self, path: &[u8]) -> Option<BString> {
        let name = path::file_name(path);
        match (name.starts_with(b"rows.") || name.starts_with(b"new")).then(|| self.node(path).ok())?? {
            Node::New(_) => Some(path::parent(path).into()),
            Node::AllRows(table, _) => Some(if table.is_view { b"/" } else { path::parent(path) }.into()),
            _ => None,
        }
    }

    fn would_hold(&self, path: &[u8], old: Option<&[u8]>, contents: &[u8]) -> Result<Vec<u8>> {
        let Node::Row(table, name) = self.node(path)? else { return Err(Code::PermissionDenied.into()) };
        self.only(&table, name).and_then(|_| self.changed_row(&table, old, contents))
    }

    fn check_removal(&self, path: &[u8]) -> Result<()> {
        match self.node(path)? {
            Node::Row(table, name) => self.only(&table, name).map(drop),
            Node::Table(_) => Err(write::not_by_files()),
            _ => Err(Code::PermissionDenied.into()),
        }
    }

    fn is_typed(&self) -> bool {
        true
    }

    fn readable(&self) -> Option<&dyn Readable> {
        Some(self)
    }

    fn writable(&self) -> Option<&dyn Writable> {
        Some(self)
    }

    fn index(&self) -> Option<&dyn Index> {
        Some(self)
    }

    fn actions(&self) -> Option<&dyn Actions> {
        Some(self)
    }
}

impl Readable for Tables {
    fn open(&self, path: &[u8]) -> Result<Content> {
        match self.node(path)? {
            Node::Root | Node::Table(_) => Err(Code::IsADirectory.into()),
            Node::Schema(table) => Ok(format!("{:#}\n", self.schema(&table)?).into()),
            Node::AllRows(table, format) => {
                let tables = self.clone();
                Ok(produce::stream(move |out| tables.all_rows(&table, format, out)))
            }
            Node::New(_) => Err(Code::NotFound.into()),
            Node::Row(table, name) => Ok(self.row(&table, name)?.ok_or(Code::NotFound)?.into()),
        }
    }
}
