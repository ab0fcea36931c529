//! A store in PostgreSQL.

use std::collections::VecDeque;
use std::pin::pin;
use std::sync::Arc;

use foldhash::HashMap;
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, TryStreamExt};
use smallvec::SmallVec;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Row, Statement};

use super::schema;
use super::server::{Names, spoiling};
use super::sql::{Connection, Database, Purpose, Value};
use crate::error::Result;
use crate::providers::database::postgres::{Address, Link};

const WORDS: [(&str, &str); 6] = [
    ("$INT", "BIGINT"),
    ("$ID", "BIGINT PRIMARY KEY"),
    ("$KEY", "BYTEA"),
    ("$BLOB", "BYTEA"),
    ("$CLUSTERED", ""),
    ("$EMPTY", "''"),
];
/// A plan is kept for long, and may have been made when its table was too small to be worth an index.
const SETUP: &str = "SET enable_seqscan = off; SET jit = off; SET default_transaction_isolation = 'read committed'";
/// How many insertions may be on their way at once.
const MAX_UNANSWERED: usize = 64;

pub struct Postgres {
    pub address: Address,
    pub names: Names,
}

impl Database for Postgres {
    fn connect(&self) -> Result<Box<dyn Connection>> {
        let (link, names) = (self.address.connect(SETUP)?, self.names.clone());
        Ok(Box::new(Session { link, names, prepared: HashMap::default(), unanswered: VecDeque::new(), writing: false }))
    }

    fn prepare(&self, connection: &mut dyn Connection) -> Result<()> {
        const EXISTS: &str =
            "SELECT count(*) FROM pg_class WHERE relname = convert_from(?, 'UTF8') AND pg_table_is_visible(oid)";
        let meta = format!("{}meta", self.names.prefix);
        let exists = |connection: &mut dyn Connection| connection.integer(EXISTS, &[meta.as_bytes().into()]);
        if exists(connection)? > 0 {
            return Ok(());
        }
        connection.execute("BEGIN", &[])?;
        connection.execute(
            "SELECT pg_advisory_xact_lock(?)",
            &[u64::from(crc_fast::crc32_iso_hdlc(meta.as_bytes())).into()],
        )?;
        if exists(connection)? == 0 {
            schema::statements(&WORDS).try_for_each(|sql| connection.execute(&sql, &[]).map(drop))?;
        }
        connection.execute("COMMIT", &[]).map(drop)
    }

    fn compact(&self, connection: &mut dyn Connection) -> Result<()> {
        connection.execute("VACUUM grasp_blocks, grasp_history, grasp_postings, grasp_terms", &[]).map(drop)
    }

    fn is_remote(&self) -> bool {
        true
    }
}

struct Session {
    link: Link,
    names: Names,
    prepared: HashMap<String, Statement>,
    /// Insertions that have been sent and not waited for, which saves most of the trips of a write. One that fails
    /// makes all the rest of its transaction fail.
    unanswered: VecDeque<BoxFuture<'static, Result<u64>>>,
    writing: bool,
}

type Parameters = Vec<Box<dyn ToSql + Send + Sync>>;

impl Session {
    fn bind(&mut self, sql: &str, params: &[Value]) -> Result<(Statement, Parameters)> {
        let typed = params.iter().map(|value| -> (Type, Box<dyn ToSql + Send + Sync>) {
            match *value {
                Value::Int(number) => (Type::INT8, Box::new(number)),
                other => (Type::BYTEA, Box::new(other.bytes().to_vec())),
            }
        });
        let (types, values): (Vec<Type>, Parameters) = typed.unzip();
        if let Some(statement) = self.prepared.get(sql) {
            return Ok((statement.clone(), values));
        }
        self.settle()?;
        let numbered = |(number, part)| if number == 0 { String::from(part) } else { format!("${number}{part}") };
        let text: String = self.names.apply(sql, '"').split('?').enumerate().map(numbered).collect();
        let statement = self.link.run(async |client| client.prepare_typed(&text, &types).await.map_err(spoiling))?;
        self.prepared.insert(sql.to_owned(), statement.clone());
        Ok((statement, values))
    }

    /// Waits for the answers to all that has been sent.
    fn settle(&mut self) -> Result<()> {
        let answers = std::mem::take(&mut self.unanswered);
        answers.into_iter().try_for_each(|answer| self.link.run(async |_| answer.await.map(drop)))
    }
}

impl Connection for Session {
    fn execute(&mut self, sql: &str, params: &[Value]) -> Result<u64> {
        if matches!(sql, "COMMIT" | "ROLLBACK") {
            self.writing = false;
        }
        if sql == "ROLLBACK" {
            self.unanswered.clear();
        }
        let (statement, values) = self.bind(sql, params)?;
        let client = Arc::clone(self.link.client());
        let mut answer = async move { client.execute_raw(&statement, values).await.map_err(spoiling) }.boxed();
        // The first poll sends it.
        if let Some(done) = (&mut answer).now_or_never() {
            return self.settle().and(done);
        }
        if self.writing && sql.starts_with("INSERT") && self.unanswered.len() < MAX_UNANSWERED {
            self.unanswered.push_back(answer);
            return Ok(1);
        }
        self.settle().and_then(|()| self.link.run(async |_| answer.await))
    }

    fn query(&mut self, sql: &str, params: &[Value], each: &mut dyn FnMut(&[Value]) -> Result<()>) -> Result<()> {
        let (statement, values) = self.bind(sql, params)?;
        self.settle()?;
        self.link.run(async |client| {
            let mut rows = pin!(client.query_raw(&statement, values).await.map_err(spoiling)?);
            while let Some(row) = rows.try_next().await.map_err(spoiling)? {
                each(&(0..row.len()).map(|column| value(&row, column)).collect::<Result<SmallVec<Value, 16>>>()?)?;
            }
            Ok(())
        })
    }

    fn begin(&mut self, purpose: Purpose) -> Result<()> {
        self.writing = purpose == Purpose::Write;
        let sql = match purpose {
            Purpose::Snapshot => "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY".into(),
            Purpose::Write => format!("BEGIN; SELECT FROM \"{}meta\" FOR UPDATE", self.names.prefix),
        };
        self.link.run(async |client| client.batch_execute(&sql).await.map_err(spoiling))
    }
}

fn value(row: &Row, column: usize) -> Result<Value<'_>> {
    let value = match *row.columns()[column].type_() {
        Type::INT8 => row.try_get::<_, Option<i64>>(column)?.map(Value::Int),
        Type::INT4 => row.try_get::<_, Option<i32>>(column)?.map(|number| Value::Int(number.into())),
        _ => row.try_get::<_, Option<&[u8]>>(column)?.map(Value::Bytes),
    };
    Ok(value.unwrap_or(Value::Null))
}
