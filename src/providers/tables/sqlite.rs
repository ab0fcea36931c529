//! The tables of an SQLite file. No statement can reach another file.

use std::io::Write;
use std::path::PathBuf;

use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, OpenFlags};
use smallvec::SmallVec;

use super::dialect::Dialect;
use super::engine::{Cell, Each, Engine, Part, Session};
use crate::error::{Code, Error, Result};
use crate::providers::host::private;
use crate::providers::store::wait_for_lock;
use crate::stream::{Limit, check};

/// They name host paths, or set what every connection of the process shares.
const BARRED_PRAGMAS: [&str; 5] =
    ["temp_store_directory", "data_store_directory", "database_list", "hard_heap_limit", "soft_heap_limit"];
const STEPS_BETWEEN_CHECKS: i32 = 10_000;

pub struct Sqlite(pub PathBuf);

impl Engine for Sqlite {
    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    fn connect(&self, writes: bool) -> Result<Box<dyn Session>> {
        if !self.0.is_file() {
            return Err(Error::unavailable(format!("there is no database at {}", self.0.display())));
        }
        // From now on, closing the file through a host mount would drop this process's locks on it.
        private::hide_database(&self.0);
        let access = if writes { OpenFlags::SQLITE_OPEN_READ_WRITE } else { OpenFlags::SQLITE_OPEN_READ_ONLY };
        let mut connection = Connection::open_with_flags(&self.0, access | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
        connection.busy_handler(Some(wait_for_lock))?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_FKEY, true)?;
        // Otherwise a column that has been dropped would read as its own name.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
        connection.set_limit(
            rusqlite::limits::Limit::SQLITE_LIMIT_LENGTH,
            Limit::String.get().try_into().unwrap_or(i32::MAX),
        )?;
        connection.progress_handler(STEPS_BETWEEN_CHECKS, Some(|| check().is_err()))?;
        connection.authorizer(Some(authorize))?;
        Ok(Box::new(connection))
    }
}

/// `VACUUM` attaches a nameless temporary file, and `VACUUM INTO` the one that it names. An attachment whose name is
/// computed comes as an unknown action.
fn authorize(context: AuthContext) -> Authorization {
    let is_barred = match context.action {
        AuthAction::Attach { filename } => !filename.is_empty(),
        AuthAction::Function { function_name } => function_name.eq_ignore_ascii_case("load_extension"),
        AuthAction::Pragma { pragma_name, .. } => {
            BARRED_PRAGMAS.iter().any(|name| pragma_name.eq_ignore_ascii_case(name))
        }
        AuthAction::Unknown { .. } => true,
        _ => false,
    };
    if is_barred { Authorization::Deny } else { Authorization::Allow }
}

impl Session for Connection {
    fn run(&mut self, sql: &str, each: Each) -> Result<u64> {
        let before = self.total_changes();
        let mut statement = self.prepare(sql).map_err(refusal)?;
        let names: Vec<String> = statement.column_names().map(str::to_owned).collect();
        if !names.is_empty() {
            each(Part::Columns(&names))?;
        }
        let (mut rows, mut digits) = (statement.query([]).map_err(refusal)?, vec![Vec::new(); names.len()]);
        while let Some(row) = rows.next().map_err(refusal)? {
            let cells = digits.iter_mut().enumerate().map(|(column, digits)| Ok(cell(row.get_ref(column)?, digits)));
            each(Part::Row(&cells.collect::<Result<SmallVec<Cell, 16>>>()?))?;
        }
        Ok(if self.total_changes() == before { 0 } else { self.changes() })
    }
}

fn cell<'a>(value: ValueRef<'a>, digits: &'a mut Vec<u8>) -> Cell<'a> {
    digits.clear();
    let _ = match value {
        ValueRef::Null => return Cell::Null,
        ValueRef::Text(text) => return Cell::Text(text),
        ValueRef::Blob(bytes) => return Cell::Blob(bytes),
        ValueRef::Integer(number) => digits.write_all(itoa::Buffer::new().format(number).as_bytes()),
        // As SQLite itself writes infinity in JSON.
        ValueRef::Real(number) if number.is_infinite() => write!(digits, "{}e999", number.signum() * 9.0),
        ValueRef::Real(number) => digits.write_all(ryu::Buffer::new().format(number).as_bytes()),
    };
    Cell::Number(digits)
}

fn refusal(error: rusqlite::Error) -> Error {
    let message = match &error {
        rusqlite::Error::SqlInputError { msg, .. } => msg.clone(),
        other => other.to_string(),
    };
    match error.sqlite_error_code() {
        _ if check().is_err() => error.into(),
        Some(ErrorCode::AuthorizationForStatementDenied) => super::statements::reaches_the_host(),
        Some(ErrorCode::ReadOnly) => Error::new(Code::ReadOnly, message),
        Some(ErrorCode::ConstraintViolation) if message.starts_with("UNIQUE") => Error::new(Code::Conflict, message),
        None
        | Some(ErrorCode::Unknown | ErrorCode::ConstraintViolation | ErrorCode::TypeMismatch | ErrorCode::TooBig) => {
            Error::invalid(message)
        }
        Some(_) => error.into(),
    }
}
