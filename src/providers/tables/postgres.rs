//! The tables of a PostgreSQL database. Values come as the server's own text, which every type has.

use std::pin::pin;

use futures_util::TryStreamExt;
use smallvec::SmallVec;
use tokio_postgres::SimpleQueryMessage;
use tokio_postgres::types::Type;

use super::catalog::{Table, list};
use super::dialect::Dialect;
use super::engine::{Cell, Each, Engine, Out, Part, Session};
use super::render::from_hex;
use crate::error::Result;
use crate::providers::database::postgres::{Address, Link};

/// A scan would otherwise start where the last one was given up, and `head` would show other rows each time.
const SETUP: &str =
    "SET synchronize_seqscans = off; SET bytea_output = hex; SET DateStyle = ISO; SET extra_float_digits = 3;
    SET standard_conforming_strings = on";

impl Engine for Address {
    fn dialect(&self) -> Dialect {
        Dialect::Postgres
    }

    fn connect(&self, writes: bool) -> Result<Box<dyn Session>> {
        let access = if writes { "" } else { "; SET default_transaction_read_only = on" };
        Ok(Box::new(Address::connect(self, &format!("{SETUP}{access}"))?))
    }
}

impl Session for Link {
    fn run(&mut self, sql: &str, each: Each) -> Result<u64> {
        Link::run(self, async |client| {
            // Preparing it gives the columns' types, and refuses a text of several statements.
            let statement = client.prepare(sql).await?;
            let columns = statement.columns();
            if !columns.is_empty() {
                each(Part::Columns(&columns.iter().map(|column| column.name().to_owned()).collect::<Vec<_>>()))?;
            }
            let (mut messages, mut blobs, mut count) =
                (pin!(client.simple_query_raw(sql).await?), vec![Vec::new(); columns.len()], 0);
            while let Some(message) = messages.try_next().await? {
                match message {
                    SimpleQueryMessage::Row(row) => {
                        let cells = columns.iter().zip(&mut blobs).enumerate().map(|(index, (column, blob))| {
                            Ok(row.try_get(index)?.map_or(Cell::Null, |text| cell(text, column.type_(), blob)))
                        });
                        each(Part::Row(&cells.collect::<Result<SmallVec<Cell, 16>>>()?))?;
                    }
                    SimpleQueryMessage::CommandComplete(rows) => count = rows,
                    _ => {}
                }
                crate::stream::check()?;
            }
            Ok(count)
        })
    }

    fn copy_csv(&mut self, table: &Table, out: Out) -> Result<bool> {
        // Copying a table is quicker than copying a query, but leaves out inherited rows and generated columns.
        const IS_PLAIN: &str =
            "SELECT 1 FROM pg_class WHERE oid = to_regclass($1) AND relkind = 'r' AND NOT relhassubclass";
        Link::run(self, async |client| {
            let is_plain = !table.columns.iter().any(|column| column.generated)
                && !client.query_typed(IS_PLAIN, &[(&table.sql, Type::TEXT)]).await?.is_empty();
            let rows = if is_plain {
                format!("{} ({})", table.sql, list(&table.columns))
            } else {
                format!("({})", table.select())
            };
            let mut lines = pin!(client.copy_out(&format!("COPY {rows} TO STDOUT (FORMAT csv, HEADER)")).await?);
            while let Some(line) = lines.try_next().await? {
                out(&line)?;
            }
            Ok(true)
        })
    }
}

fn cell<'a>(text: &'a str, kind: &Type, blob: &'a mut Vec<u8>) -> Cell<'a> {
    match *kind {
        Type::INT2 | Type::INT4 | Type::INT8 | Type::OID | Type::FLOAT4 | Type::FLOAT8 | Type::NUMERIC => {
            Cell::Number(text.as_bytes())
        }
        Type::BOOL => Cell::Json(if text == "t" { b"true" } else { b"false" }),
        Type::JSON | Type::JSONB => Cell::Json(text.as_bytes()),
        Type::BYTEA if let Some(bytes) = text.strip_prefix("\\x").and_then(|hex| from_hex(hex.as_bytes())) => {
            *blob = bytes;
            Cell::Blob(blob)
        }
        _ => Cell::Text(text.as_bytes()),
    }
}
