//! The tables and their columns, remembered for a moment so that each file opened does not ask again.

use std::sync::Arc;
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::Tables;
use super::dialect::Dialect;
use super::engine::Session;
use super::numbered::Numbered;
use crate::error::{Code, Error, Result};
use crate::stream::lock;

/// How long another process's change to the schema may go unnoticed.
const FRESH: Duration = Duration::from_secs(1);

/// What a column holds, as far as writing a literal for it goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Number,
    Text,
    Bytes,
    Json,
    /// In SQLite, a column that converts nothing, where `1` and `'1'` differ.
    Loose,
}

#[derive(Clone)]
pub struct Column {
    pub name: String,
    /// The name, quoted.
    pub sql: String,
    pub class: Class,
    pub nullable: bool,
    pub generated: bool,
    declared: String,
    default: Option<String>,
}

impl Column {
    /// Whether it is meant for numbers, though in SQLite it may hold anything.
    pub fn is_numeric(&self) -> bool {
        let declared = self.declared.to_lowercase();
        self.class == Class::Number
            && ["int", "real", "floa", "doub", "dec", "num"].iter().any(|word| declared.contains(word))
    }
}

pub struct Table {
    pub name: String,
    /// The name, quoted.
    pub sql: String,
    pub is_view: bool,
    pub columns: Vec<Column>,
    /// What names a row: the primary key, or SQLite's rowid. With neither, rows are numbered in sorted order.
    pub key: Vec<Column>,
    /// SQLite lets a primary key be null, in any number of rows. This names those.
    pub rowid: Option<Column>,
    primary_key: Vec<String>,
    /// With no key, the rows that have just been read. They are forgotten along with this description.
    pub numbered: Mutex<Numbered>,
}

impl Table {
    pub fn column(&self, name: &str) -> Result<&Column> {
        self.columns.iter().find(|column| column.name == name).ok_or_else(|| {
            let names: Vec<&str> = self.columns.iter().map(|column| column.name.as_str()).collect();
            Error::invalid(format!("'{}' has no column '{name}'", self.name))
                .hint(format!("it has {}", names.join(", ")))
        })
    }

    /// The columns from which a row's name is made.
    pub fn naming(&self) -> impl Iterator<Item = &Column> {
        self.key.iter().chain(&self.rowid)
    }

    /// A query of every column.
    pub fn select(&self) -> String {
        format!("SELECT {} FROM {}", list(&self.columns), self.sql)
    }

    /// The columns, as a paragraph for `explain`.
    pub fn summary(&self) -> String {
        let columns: Vec<String> =
            self.columns.iter().map(|column| format!("`{}` {}", column.name, column.declared)).collect();
        let key = if self.key.is_empty() { "their place in sorted order".into() } else { list(&self.key) };
        format!("\n\nColumns: {}. Rows are named by {key}.", columns.join(", "))
    }
}

/// The columns' names, for a statement.
pub fn list<'a>(columns: impl IntoIterator<Item = &'a Column>) -> String {
    columns.into_iter().map(|column| column.sql.as_str()).collect::<Vec<_>>().join(", ")
}

#[derive(Default)]
pub struct Catalog(Mutex<Known>);

#[derive(Default)]
struct Known {
    read: Option<Instant>,
    tables: IndexMap<String, Listed>,
}

struct Listed {
    sql: String,
    is_view: bool,
    described: Option<Arc<Table>>,
}

impl Catalog {
    pub fn forget(&self) {
        self.0.lock().read = None;
    }
}

fn is_set(flag: &Option<String>) -> bool {
    flag.as_deref() == Some("1")
}

impl Tables {
    fn refresh(&self, known: &mut Known) -> Result<()> {
        let rows = self.pool.read(|session| session.texts(self.dialect.tables()))?;
        let listed = |[name, sql, is_view]: [Option<String>; 3]| {
            let name = name.unwrap_or_default();
            let sql = sql.unwrap_or_else(|| self.dialect.quote(&name));
            (name, Listed { sql, is_view: is_set(&is_view), described: None })
        };
        *known = Known { read: Some(Instant::now()), tables: rows.into_iter().map(listed).collect() };
        Ok(())
    }

    pub(super) fn names(&self) -> Result<Vec<String>> {
        let mut known = lock(&self.catalog.0)?;
        self.refresh(&mut known).map(|()| known.tables.keys().cloned().collect())
    }

    pub(super) fn table(&self, name: &str) -> Result<Arc<Table>> {
        let mut known = lock(&self.catalog.0)?;
        if known.read.is_none_or(|read| read.elapsed() > FRESH) || !known.tables.contains_key(name) {
            self.refresh(&mut known)?;
        }
        let listed = known.tables.get_mut(name).ok_or(Code::NotFound)?;
        let describe = || self.pool.read(|session| self.read_table(session, name, listed)).map(Arc::new);
        let table = listed.described.clone().map_or_else(describe, Ok)?;
        Ok(listed.described.insert(table).clone())
    }

    /// One of the dialect's queries, about this table.
    fn about(&self, query: &str, name: &str, sql: &str) -> Result<String> {
        Ok(query
            .replace("$T", &self.dialect.text(if self.dialect == Dialect::Postgres { sql } else { name }.as_bytes())?))
    }

    fn read_table(&self, session: &mut dyn Session, name: &str, listed: &Listed) -> Result<Table> {
        let (mut columns, mut key) = (Vec::new(), Vec::new());
        for row in session.texts(&self.about(self.dialect.columns(), name, &listed.sql)?)? {
            let [name, declared, nullable, default, place, generated] = row;
            let column = self.column(name.unwrap_or_default(), declared.unwrap_or_default());
            let column = Column { nullable: is_set(&nullable), generated: is_set(&generated), default, ..column };
            let place = place.and_then(|place| place.parse::<u32>().ok()).filter(|&place| place > 0);
            key.extend(place.map(|place| (place, column.clone())));
            columns.push(column);
        }
        key.sort_by_key(|(place, _)| *place);
        let key: Vec<Column> = key.into_iter().map(|(_, column)| column).collect();
        let primary_key = key.iter().map(|column| column.name.clone()).collect();
        let mut table = Table {
            name: name.into(),
            sql: listed.sql.clone(),
            is_view: listed.is_view,
            columns,
            key,
            rowid: None,
            primary_key,
            numbered: Mutex::default(),
        };
        if self.dialect == Dialect::Sqlite && !table.is_view {
            let is_free = |name: &&str| table.columns.iter().all(|column| !column.name.eq_ignore_ascii_case(name));
            let rowid = ["rowid", "_rowid_", "oid"].into_iter().find(is_free);
            let rowid = rowid.map(|name| self.column(name.into(), "INTEGER".into()));
            if table.key.is_empty() {
                table.key.extend(rowid);
            } else if table.key.iter().any(|column| column.nullable) {
                table.rowid = rowid;
            }
        }
        Ok(table)
    }

    fn column(&self, name: String, declared: String) -> Column {
        let (sql, class) = (self.dialect.quote(&name), class_of(self.dialect, &declared.to_lowercase()));
        Column { name, sql, class, nullable: false, generated: false, declared, default: None }
    }

    /// What `schema.json` holds.
    pub(super) fn schema(&self, table: &Table) -> Result<Value> {
        let ask = |query| self.pool.read(|session| session.texts::<3>(&self.about(query, &table.name, &table.sql)?));
        let column = |column: &Column| {
            json!({
                "name": column.name,
                "type": column.declared,
                "nullable": column.nullable,
                "primaryKey": table.primary_key.contains(&column.name),
                "defaultValue": column.default,
            })
        };
        let foreign = |[from, table, to]: [Option<String>; 3]| json!({"from": from, "table": table, "to": to});
        let index = |parts: &[[Option<String>; 3]]| {
            let columns: Vec<_> = parts.iter().map(|part| &part[2]).collect();
            json!({"name": parts[0][0], "unique": is_set(&parts[0][1]), "columns": columns})
        };
        Ok(json!({
            "table": table.name,
            "view": table.is_view,
            "columns": table.columns.iter().map(column).collect::<Vec<_>>(),
            "primaryKey": table.primary_key,
            "foreignKeys": ask(self.dialect.foreign_keys())?.into_iter().map(foreign).collect::<Vec<_>>(),
            "indexes": ask(self.dialect.indexes())?.chunk_by(|a, b| a[0] == b[0]).map(index).collect::<Vec<_>>(),
        }))
    }
}

fn class_of(dialect: Dialect, declared: &str) -> Class {
    let has = |words: &[&str]| words.iter().any(|word| declared.contains(word));
    match (dialect, declared.split(['(', ' ']).next().unwrap_or_default()) {
        // SQLite's own rules for a column's affinity, in their order.
        (Dialect::Sqlite, _) if has(&["int"]) => Class::Number,
        (Dialect::Sqlite, _) if has(&["char", "clob", "text"]) => Class::Text,
        (Dialect::Sqlite, word) if has(&["blob"]) || matches!(word, "" | "any") => Class::Loose,
        (Dialect::Sqlite, _) => Class::Number,
        (_, "json" | "jsonb") => Class::Json,
        (Dialect::Postgres, "bytea") => Class::Bytes,
        (Dialect::Postgres, _) => Class::Text,
        (_, "tinyint" | "smallint" | "mediumint" | "int" | "bigint" | "decimal" | "float" | "double" | "year") => {
            Class::Number
        }
        (_, word)
            if ["blob", "binary", "bit", "point", "polygon", "linestring"].iter().any(|end| word.ends_with(end)) =>
        {
            Class::Bytes
        }
        (_, word) if word.starts_with("geom") => Class::Bytes,
        _ => Class::Text,
    }
}
