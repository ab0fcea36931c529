//! The tables of a MySQL or MariaDB database. Values come as the server's own text.

use mysql_async::consts::ColumnType;
use mysql_async::prelude::Queryable;
use mysql_async::{Column, Value};
use smallvec::SmallVec;

use super::dialect::Dialect;
use super::engine::{Cell, Each, Engine, Part, Session};
use crate::error::Result;
use crate::providers::database::mysql::{Address, Link};

/// A value that does not fit is an error and not cut short, and a slow reader of a long result is waited for.
const SETUP: &str = "SET NAMES utf8mb4, autocommit = 1, net_write_timeout = 86400,
    sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES')";
const BINARY_CHARACTER_SET: u16 = 63;
/// The error for a statement of a kind that can't be prepared.
const UNPREPARABLE: u16 = 1295;

impl Engine for Address {
    fn dialect(&self) -> Dialect {
        Dialect::Mysql
    }

    fn connect(&self, writes: bool) -> Result<Box<dyn Session>> {
        let access = if writes { "" } else { "; SET SESSION TRANSACTION READ ONLY" };
        Ok(Box::new(Address::connect(self, &format!("{SETUP}{access}"))?))
    }
}

impl Session for Link {
    fn run(&mut self, sql: &str, each: Each) -> Result<u64> {
        Link::run(self, async |connection| {
            // Preparing it refuses a text of several statements.
            if sql.contains(';') {
                match connection.prep(sql).await {
                    Err(mysql_async::Error::Server(refusal)) if refusal.code == UNPREPARABLE => {}
                    prepared => connection.close(prepared?).await?,
                }
            }
            let mut result = connection.query_iter(sql).await?;
            // A procedure may give several results.
            while !result.is_empty() {
                let columns = result.columns().unwrap_or_default();
                if !columns.is_empty() {
                    each(Part::Columns(
                        &columns.iter().map(|column| column.name_str().into_owned()).collect::<Vec<_>>(),
                    ))?;
                }
                while let Some(row) = result.next().await? {
                    let cells = columns.iter().enumerate().map(|(index, column)| cell(row.as_ref(index), column));
                    each(Part::Row(&cells.collect::<SmallVec<Cell, 16>>()))?;
                    crate::stream::check()?;
                }
            }
            Ok(result.affected_rows())
        })
    }
}

fn cell<'a>(value: Option<&'a Value>, column: &Column) -> Cell<'a> {
    use ColumnType::*;
    let Some(Value::Bytes(bytes)) = value else { return Cell::Null };
    match column.column_type() {
        kind if kind.is_numeric_type() => Cell::Number(bytes),
        MYSQL_TYPE_JSON => Cell::Json(bytes),
        MYSQL_TYPE_DATE | MYSQL_TYPE_NEWDATE | MYSQL_TYPE_TIME | MYSQL_TYPE_DATETIME | MYSQL_TYPE_TIMESTAMP => {
            Cell::Text(bytes)
        }
        _ if column.character_set() == BINARY_CHARACTER_SET => Cell::Blob(bytes),
        _ => Cell::Text(bytes),
    }
}
