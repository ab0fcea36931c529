//! A store in MySQL or MariaDB.

use foldhash::HashMap;
use mysql_async::prelude::Queryable;
use mysql_async::{Params, Value as Theirs};
use smallvec::SmallVec;

use super::schema;
use super::server::{Names, spoiling};
use super::sql::{Connection, Database, Purpose, Value};
use crate::error::{Error, Result};
use crate::providers::database::mysql::{Address, Link};

const WORDS: [(&str, &str); 6] = [
    ("$INT", "BIGINT"),
    ("$ID", "BIGINT PRIMARY KEY"),
    ("$KEY", "VARBINARY(2100)"),
    ("$BLOB", "LONGBLOB"),
    ("$CLUSTERED", ""),
    ("$EMPTY", "''"),
];
const SETUP: &str = "SET NAMES binary, sql_mode = 'STRICT_ALL_TABLES', autocommit = 1, default_storage_engine = InnoDB,
    innodb_lock_wait_timeout = 1000000; SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ";

pub struct Mysql {
    pub address: Address,
    pub names: Names,
}

impl Mysql {
    /// `None` if there is no `grasp_meta`, and otherwise whether it has its row, which is written last.
    fn is_whole(&self, connection: &mut dyn Connection) -> Result<Option<bool>> {
        const EXISTS: &str = "SELECT count(*) FROM information_schema.tables WHERE table_schema = DATABASE()
            AND table_name = CONVERT(? USING utf8)";
        if connection.integer(EXISTS, &[format!("{}meta", self.names.prefix).as_bytes().into()])? == 0 {
            return Ok(None);
        }
        Ok(Some(connection.integer("SELECT count(*) FROM grasp_meta", &[])? > 0))
    }
}

impl Database for Mysql {
    fn connect(&self) -> Result<Box<dyn Connection>> {
        Ok(Box::new(Session {
            link: self.address.connect(SETUP)?,
            names: self.names.clone(),
            texts: HashMap::default(),
        }))
    }

    /// Making a table can't be rolled back here, so what an earlier try has left is cleared away first.
    fn prepare(&self, connection: &mut dyn Connection) -> Result<()> {
        if self.is_whole(connection)? == Some(true) {
            return Ok(());
        }
        let lock = [self.names.prefix.as_bytes().into()];
        if connection.integer("SELECT GET_LOCK(CONVERT(? USING utf8), 600)", &lock)? != 1 {
            return Err(Error::unavailable("another process is taking too long to make the store"));
        }
        let state = self.is_whole(connection)?;
        if state == Some(false) {
            let tables = schema::SCHEMA.iter().filter_map(|sql| sql.strip_prefix("CREATE TABLE ")?.split(' ').next());
            for table in tables.skip(1) {
                connection.execute(&format!("DROP TABLE IF EXISTS {table}"), &[])?;
            }
        }
        if state != Some(true) {
            let mut statements = schema::statements(&WORDS).skip(usize::from(state.is_some()));
            statements.try_for_each(|sql| connection.execute(&sql, &[]).map(drop))?;
        }
        connection.integer("SELECT RELEASE_LOCK(CONVERT(? USING utf8))", &lock).map(drop)
    }

    fn compact(&self, connection: &mut dyn Connection) -> Result<()> {
        connection.execute("OPTIMIZE TABLE grasp_blocks, grasp_history, grasp_postings, grasp_terms", &[]).map(drop)
    }

    fn is_remote(&self) -> bool {
        true
    }
}

struct Session {
    link: Link,
    names: Names,
    /// Each statement as the server is given it.
    texts: HashMap<String, String>,
}

impl Session {
    fn parts(&mut self, sql: &str) -> (&mut Link, &str) {
        if !self.texts.contains_key(sql) {
            self.texts.insert(sql.to_owned(), self.names.apply(sql, '`'));
        }
        (&mut self.link, &self.texts[sql])
    }
}

fn bind(params: &[Value]) -> Params {
    let convert = |value: &Value| match *value {
        Value::Int(number) => Theirs::Int(number),
        other => Theirs::Bytes(other.bytes().to_vec()),
    };
    params.iter().map(convert).collect::<Vec<_>>().into()
}

impl Connection for Session {
    fn execute(&mut self, sql: &str, params: &[Value]) -> Result<u64> {
        let (link, text) = self.parts(sql);
        link.run(async |connection| {
            let done =
                if params.is_empty() { connection.query_drop(text) } else { connection.exec_drop(text, bind(params)) };
            done.await.map_err(spoiling)?;
            Ok(connection.affected_rows())
        })
    }

    fn query(&mut self, sql: &str, params: &[Value], each: &mut dyn FnMut(&[Value]) -> Result<()>) -> Result<()> {
        let (link, text) = self.parts(sql);
        link.run(async |connection| {
            let mut rows = connection.exec_iter(text, bind(params)).await.map_err(spoiling)?;
            while let Some(row) = rows.next().await.map_err(spoiling)? {
                let value = |column| match row.as_ref(column) {
                    Some(Theirs::Int(number)) => Value::Int(*number),
                    Some(Theirs::UInt(number)) => Value::from(*number),
                    Some(Theirs::Bytes(bytes)) => Value::Bytes(bytes),
                    _ => Value::Null,
                };
                each(&(0..row.len()).map(value).collect::<SmallVec<Value, 16>>())?;
            }
            Ok(())
        })
    }

    /// A transaction's view is fixed by its first plain read, which for a writer comes after it has the lock.
    fn begin(&mut self, purpose: Purpose) -> Result<()> {
        let sql = match purpose {
            Purpose::Snapshot => "START TRANSACTION READ ONLY",
            Purpose::Write => "START TRANSACTION; SELECT 1 FROM grasp_meta FOR UPDATE",
        };
        self.execute(sql, &[]).map(drop)
    }
}
