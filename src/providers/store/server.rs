//! What stores on PostgreSQL and MySQL share. A database can hold many, each in tables that carry its name.
//!
//! A writing transaction starts by locking the one row of `grasp_meta`, so writers take turns as they do in SQLite.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::mysql::Mysql;
use super::postgres::Postgres;
use super::{Opener, Store};
use crate::error::{Code, Error, Result};
use crate::providers::database::Address;

/// With this, the longest name of an index fits PostgreSQL's 63 bytes.
const MAX_NAME: usize = 40;

/// Checks `URL[#NAME]`.
pub fn opener(url: &str, base: &Path) -> Result<Opener> {
    let (address, name) = Address::parse(url, base)?;
    let names = Names::new(name)?;
    Ok(Box::new(move || match address.clone() {
        Address::Postgres(address) => Store::open(Box::new(Postgres { address: *address, names: names.clone() })),
        Address::Mysql(address) => Store::open(Box::new(Mysql { address, names: names.clone() })),
    }))
}

/// The names of one store's tables.
#[derive(Clone)]
pub struct Names {
    pub prefix: String,
}

impl Names {
    fn new(name: Option<String>) -> Result<Names> {
        let is_plain = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
        match name {
            None => Ok(Names { prefix: "grasp_".into() }),
            Some(name) if (1..=MAX_NAME).contains(&name.len()) && is_plain(&name) => {
                Ok(Names { prefix: format!("grasp_{name}_") })
            }
            Some(_) => Err(Error::invalid(format!("a store's #NAME is 1 to {MAX_NAME} letters, digits, _ and -"))),
        }
    }

    /// A statement of the store's, on this store's tables.
    pub fn apply(&self, sql: &str, quote: char) -> String {
        static TABLE: LazyLock<Regex> = LazyLock::new(|| Regex::new("grasp_([a-z_]+)").expect("a fixed pattern"));
        TABLE.replace_all(sql, format!("{quote}{}${{1}}{quote}", self.prefix)).into_owned()
    }
}

/// A statement that a server refuses spoils its transaction, so it must not pass for a refusal of the store's own.
pub fn spoiling(error: impl Into<Error>) -> Error {
    match error.into() {
        error if matches!(error.code(), Code::Invalid | Code::ReadOnly) => Error::unavailable(error),
        error => error,
    }
}
