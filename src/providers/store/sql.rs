//! The little that the store needs of a database, so that its logic is written once for all of them.
//!
//! Statements use `?` for parameters, only integers and bytes as values, and tables whose names start with `grasp_`.

use crate::error::{Code, Error, Result};

/// A parameter or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value<'a> {
    /// A 64-bit integer.
    Int(i64),
    /// Any bytes, compared byte by byte.
    Bytes(&'a [u8]),
    /// Only ever a result, of an outer join or an aggregate.
    Null,
}

impl<'a> Value<'a> {
    /// The integer, or 0.
    pub fn int(self) -> i64 {
        if let Value::Int(number) = self { number } else { 0 }
    }

    /// The integer as a count or an offset.
    pub fn count(self) -> u64 {
        self.int() as u64
    }

    /// The bytes, or none.
    pub fn bytes(self) -> &'a [u8] {
        if let Value::Bytes(bytes) = self { bytes } else { &[] }
    }
}

impl From<i64> for Value<'_> {
    fn from(number: i64) -> Self {
        Value::Int(number)
    }
}

impl From<u64> for Value<'_> {
    fn from(number: u64) -> Self {
        Value::Int(number as i64)
    }
}

impl<'a> From<&'a [u8]> for Value<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Value::Bytes(bytes)
    }
}

/// A list of parameters from values of mixed types.
macro_rules! params {
    ($($value:expr),* $(,)?) => { &[$($crate::providers::store::sql::Value::from($value)),*] };
}
pub(crate) use params;

/// What a transaction is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Reading one unchanging state.
    Snapshot,
    /// Writing. It waits until no other transaction of any process is writing to the store.
    Write,
}

/// A database that holds a store.
pub trait Database: Send + Sync {
    /// Opens another connection.
    fn connect(&self) -> Result<Box<dyn Connection>>;

    /// Makes the store's tables from [`SCHEMA`](super::schema::SCHEMA) unless they are there, even while another
    /// process does the same. A database that should not hold a store is refused untouched.
    fn prepare(&self, connection: &mut dyn Connection) -> Result<()>;

    /// Gives unused space back.
    fn compact(&self, connection: &mut dyn Connection) -> Result<()>;

    /// Whether each statement is a trip over a network.
    fn is_remote(&self) -> bool;
}

/// One connection. After an error of [`Code::Unavailable`] it is not used again.
pub trait Connection: Send {
    /// Runs a statement, and returns how many rows it matched.
    fn execute(&mut self, sql: &str, params: &[Value]) -> Result<u64>;

    /// Runs a query, and passes each row to `each`.
    fn query(&mut self, sql: &str, params: &[Value], each: &mut dyn FnMut(&[Value]) -> Result<()>) -> Result<()>;

    /// Starts a transaction, which `COMMIT` or `ROLLBACK` ends.
    fn begin(&mut self, purpose: Purpose) -> Result<()>;
}

/// How many values one `IN` list has.
const LIST_LENGTH: usize = 32;

impl dyn Connection + '_ {
    /// Every row of a query, converted.
    pub fn rows<T>(&mut self, sql: &str, params: &[Value], mut convert: impl FnMut(&[Value]) -> T) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.query(sql, params, &mut |row| {
            rows.push(convert(row));
            Ok(())
        })?;
        Ok(rows)
    }

    /// The row of a query that has at most one, converted.
    pub fn row<T>(&mut self, sql: &str, params: &[Value], convert: impl FnMut(&[Value]) -> T) -> Result<Option<T>> {
        Ok(self.rows(sql, params, convert)?.pop())
    }

    /// The integer that a query gives, or 0.
    pub fn integer(&mut self, sql: &str, params: &[Value]) -> Result<i64> {
        Ok(self.row(sql, params, |row| row[0].int())?.unwrap_or(0))
    }

    /// Runs a query that ends in `IN`, for all of `list`, in few trips and with one statement to prepare.
    pub fn query_in(&mut self, sql: &str, list: &[i64], each: &mut dyn FnMut(&[Value]) -> Result<()>) -> Result<()> {
        let sql = format!("{sql} (?{})", ",?".repeat(LIST_LENGTH - 1));
        list.chunks(LIST_LENGTH).try_for_each(|part| {
            crate::stream::check()?;
            self.query(
                &sql,
                &std::array::from_fn::<_, LIST_LENGTH, _>(|index| part[index.min(part.len() - 1)].into()),
                each,
            )
        })
    }
}

/// The error for stored data that makes no sense.
pub fn damaged(what: &str) -> Error {
    Error::new(Code::Unavailable, format!("the store is damaged: {what}"))
}
