//! What the tables need of a database, and a pool of its connections.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use super::catalog::Table;
use super::dialect::Dialect;
use crate::error::{Code, Result};

pub(super) const MAX_IDLE: usize = 4;

/// One value of a row. Numbers stay as text, so that none is rounded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell<'a> {
    /// NULL.
    Null,
    /// Its digits.
    Number(&'a [u8]),
    /// A text, or a value of any other type as the database writes it.
    Text(&'a [u8]),
    /// Any bytes.
    Blob(&'a [u8]),
    /// `true`, `false`, or a value of a JSON type.
    Json(&'a [u8]),
}

impl<'a> Cell<'a> {
    pub(super) fn bytes(self) -> &'a [u8] {
        match self {
            Cell::Null => b"",
            Cell::Number(bytes) | Cell::Text(bytes) | Cell::Blob(bytes) | Cell::Json(bytes) => bytes,
        }
    }
}

/// A result, as it arrives. A statement that gives no rows by its nature has no columns either.
pub enum Part<'a> {
    /// The names of the columns, which come first.
    Columns(&'a [String]),
    /// A value for each.
    Row(&'a [Cell<'a>]),
}

/// What takes a result.
pub type Each<'a> = &'a mut dyn FnMut(Part) -> Result<()>;
/// What takes bytes.
pub type Out<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

/// A database.
pub trait Engine: Send + Sync {
    /// The SQL that it speaks.
    fn dialect(&self) -> Dialect;

    /// Opens a connection, on which the database itself refuses changes unless `writes`.
    fn connect(&self, writes: bool) -> Result<Box<dyn Session>>;
}

/// A connection.
pub trait Session: Send {
    /// Runs one statement, and returns how many rows it changed. A text of several is an error.
    fn run(&mut self, sql: &str, each: Each) -> Result<u64>;

    /// Has the server write the rows of a table as CSV with a header. Returns false if it can't.
    fn copy_csv(&mut self, _table: &Table, _out: Out) -> Result<bool> {
        Ok(false)
    }
}

impl dyn Session + '_ {
    pub(super) fn execute(&mut self, sql: &str) -> Result<u64> {
        self.run(sql, &mut |_| Ok(()))
    }

    pub(super) fn each_row(&mut self, sql: &str, mut each: impl FnMut(&[Cell]) -> Result<()>) -> Result<u64> {
        self.run(sql, &mut |part| if let Part::Row(cells) = part { each(cells) } else { Ok(()) })
    }

    /// A small result, as text.
    pub(super) fn texts<const N: usize>(&mut self, sql: &str) -> Result<Vec<[Option<String>; N]>> {
        let mut rows = Vec::new();
        self.each_row(sql, |cells| {
            let text = |cell: &Cell| (*cell != Cell::Null).then(|| String::from_utf8_lossy(cell.bytes()).into_owned());
            rows.push(std::array::from_fn(|column| cells.get(column).and_then(text)));
            Ok(())
        })?;
        Ok(rows)
    }
}

/// Connections for our own statements. A user's SQL could change a connection's settings, so it gets none of these.
pub(super) struct Pool {
    pub engine: Arc<dyn Engine>,
    /// Those that read, and those that write.
    idle: Mutex<[Vec<Box<dyn Session>>; 2]>,
    writes: AtomicU64,
}

impl Pool {
    pub(super) fn new(engine: Arc<dyn Engine>) -> Pool {
        Pool { engine, idle: Mutex::default(), writes: AtomicU64::new(0) }
    }

    /// How many writes have been tried.
    pub(super) fn writes(&self) -> u64 {
        self.writes.load(Ordering::Relaxed)
    }

    pub(super) fn read<T>(&self, work: impl FnOnce(&mut dyn Session) -> Result<T>) -> Result<T> {
        self.with(false, work)
    }

    /// Runs `work` in a transaction.
    pub(super) fn write<T>(&self, work: impl FnOnce(&mut dyn Session) -> Result<T>) -> Result<T> {
        self.with(true, |session| {
            session.execute(if self.engine.dialect() == Dialect::Sqlite { "BEGIN IMMEDIATE" } else { "BEGIN" })?;
            let done = work(session)?;
            session.execute("COMMIT").map(|_| done)
        })
    }

    /// A connection on which a write has failed is closed, which rolls its transaction back.
    fn with<T>(&self, writes: bool, work: impl FnOnce(&mut dyn Session) -> Result<T>) -> Result<T> {
        let idle = self.idle.lock()[usize::from(writes)].pop();
        let mut session = idle.map_or_else(|| self.engine.connect(writes), Ok)?;
        let done = work(&mut *session);
        self.writes.fetch_add(writes.into(), Ordering::Relaxed);
        let mut idle = self.idle.lock();
        match &done {
            // If the server has restarted, the other connections are dead too.
            Err(error) if error.code() == Code::Unavailable => *idle = Default::default(),
            Err(error) if writes || error.is_fatal() => {}
            _ if idle[usize::from(writes)].len() < MAX_IDLE => idle[usize::from(writes)].push(session),
            _ => {}
        }
        done
    }
}
