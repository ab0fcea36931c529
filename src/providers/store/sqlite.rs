//! A store in one SQLite file.
//!
//! It uses a write-ahead log with `synchronous = NORMAL`: a commit survives the death of the process, and a power cut
//! can lose the last commits but never damages the file.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::types::ValueRef;
use rusqlite::{ErrorCode, OpenFlags, params_from_iter};
use smallvec::SmallVec;

use super::schema;
use super::sql::{Connection, Database, Purpose, Value};
use crate::error::{Code, Error, Result};
use crate::providers::host::private;
use crate::stream;

/// "grsp", in the file's header.
const APPLICATION_ID: i64 = 0x6772_7370;
/// Fresh memory costs more than reading a page again, so a reader keeps few. A writer keeps more; see `begin`.
const SETTINGS: &str = "PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 67108864; PRAGMA cache_size = 40";
const WORDS: [(&str, &str); 6] = [
    ("$INT", "INTEGER"),
    ("$ID", "INTEGER PRIMARY KEY"),
    ("$KEY", "BLOB"),
    ("$BLOB", "BLOB"),
    ("$CLUSTERED", "WITHOUT ROWID"),
    ("$EMPTY", "x''"),
];

#[derive(Clone)]
pub struct Sqlite(PathBuf);

impl Sqlite {
    /// Names the file, and hides it from host mounts from now on.
    pub fn new(file: &Path) -> Sqlite {
        private::hide_database(file);
        Sqlite(file.to_owned())
    }
}

impl Database for Sqlite {
    fn connect(&self) -> Result<Box<dyn Connection>> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        // A missing folder is more likely a slip than a wish, unless it is grasp's own.
        if let Some(folder) = self.0.parent().filter(|folder| !folder.exists()) {
            if !private::is_hidden(folder) {
                return Err(Error::new(
                    Code::NotFound,
                    format!("the store's folder {} does not exist", folder.display()),
                ));
            }
            private::make_folder(folder)?;
        }
        let mut connection = rusqlite::Connection::open_with_flags(&self.0, flags)?;
        connection.busy_handler(Some(wait_for_lock))?;
        connection.set_prepared_statement_cache_capacity(64);
        connection.execute_batch(SETTINGS)?;
        Ok(Box::new(connection))
    }

    fn prepare(&self, connection: &mut dyn Connection) -> Result<()> {
        if is_store(connection)? {
            return Ok(());
        }
        connection.execute("PRAGMA page_size = 8192", &[])?;
        // Changing the journal gives up at once if another process is reading.
        while let Err(error) = connection.rows("PRAGMA journal_mode = WAL", &[], |_| ()) {
            if error.code() != Code::Conflict {
                return Err(error);
            }
            stream::sleep(Duration::from_millis(fastrand::u64(1..5)))?;
        }
        connection.begin(Purpose::Write)?;
        if !is_store(connection)? {
            connection.execute(&format!("PRAGMA application_id = {APPLICATION_ID}"), &[])?;
            schema::statements(&WORDS).try_for_each(|sql| connection.execute(&sql, &[]).map(drop))?;
        }
        connection.execute("COMMIT", &[]).map(drop)
    }

    fn compact(&self, connection: &mut dyn Connection) -> Result<()> {
        connection.execute("VACUUM", &[])?;
        connection.rows("PRAGMA wal_checkpoint(TRUNCATE)", &[], |_| ()).map(drop)
    }

    fn is_remote(&self) -> bool {
        false
    }
}

/// False for an empty database, and an error for one that is something else.
fn is_store(connection: &mut dyn Connection) -> Result<bool> {
    // In this order, since another process may make the store between the two.
    let is_empty = connection.integer("SELECT count(*) FROM sqlite_schema", &[])? == 0;
    match connection.integer("PRAGMA application_id", &[])? {
        APPLICATION_ID => Ok(true),
        0 if is_empty => Ok(false),
        _ => Err(Error::invalid("the file is a database, but not a grasp store").hint("mount its tables with sqlite:")),
    }
}

/// Waits as long as the work is not stopped. Short waits at random give each process a fair chance at the lock.
pub(crate) fn wait_for_lock(attempts: i32) -> bool {
    stream::sleep(Duration::from_micros(fastrand::u64(50..if attempts < 20 { 300 } else { 2000 }))).is_ok()
}

impl<'a> From<&Value<'a>> for ValueRef<'a> {
    fn from(value: &Value<'a>) -> ValueRef<'a> {
        match *value {
            Value::Int(number) => ValueRef::Integer(number),
            Value::Bytes(bytes) => ValueRef::Blob(bytes),
            Value::Null => ValueRef::Null,
        }
    }
}

impl Connection for rusqlite::Connection {
    fn execute(&mut self, sql: &str, params: &[Value]) -> Result<u64> {
        Ok(self.prepare_cached(sql)?.execute(params_from_iter(params.iter().map(ValueRef::from)))? as u64)
    }

    fn query(&mut self, sql: &str, params: &[Value], each: &mut dyn FnMut(&[Value]) -> Result<()>) -> Result<()> {
        let mut statement = self.prepare_cached(sql)?;
        let columns = statement.column_count();
        let mut rows = statement.query(params_from_iter(params.iter().map(ValueRef::from)))?;
        while let Some(row) = rows.next()? {
            let value = |column| match row.get_ref(column) {
                Ok(ValueRef::Integer(number)) => Value::Int(number),
                Ok(ValueRef::Blob(bytes) | ValueRef::Text(bytes)) => Value::Bytes(bytes),
                _ => Value::Null,
            };
            each(&(0..columns).map(value).collect::<SmallVec<Value, 16>>())?;
        }
        Ok(())
    }

    fn begin(&mut self, purpose: Purpose) -> Result<()> {
        if purpose == Purpose::Write {
            self.execute_batch("PRAGMA cache_size = 1024")?;
        }
        Connection::execute(self, if purpose == Purpose::Write { "BEGIN IMMEDIATE" } else { "BEGIN" }, &[]).map(drop)
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Error {
        // A wait for a lock, or a long statement, gives up when the work is stopped.
        if let Err(stopped) = stream::check() {
            return stopped;
        }
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => Code::NoSpace.into(),
            Some(ErrorCode::ReadOnly) => {
                Error::new(Code::PermissionDenied, "the database's file or folder is read-only")
            }
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Error::new(Code::Conflict, error.to_string()),
            Some(ErrorCode::NotADatabase) => Error::invalid("the file is not an SQLite database"),
            _ => Error::unavailable(error),
        }
    }
}
