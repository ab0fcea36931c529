//! Connections and transactions.
//!
//! Each change is a transaction of its own, committed before it is reported. In a batch, one transaction stays open
//! for a moment at a time, and the batching turn reads through it so as to see its own writes.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::schema;
use super::sql::{Connection, Database, Purpose, params};
use crate::error::{Code, Error, Result};
use crate::stream::{Task, lock};

/// How long a batch keeps other writers waiting.
const BATCH_TIME: Duration = Duration::from_millis(250);
const MAX_IDLE: usize = 8;

pub struct Access {
    pub database: Box<dyn Database>,
    idle: Mutex<Vec<Box<dyn Connection>>>,
    writing: Mutex<Writing>,
    /// The turn that is in a batch, or 0.
    batching: AtomicU64,
}

#[derive(Default)]
struct Writing {
    open: Option<Transaction>,
    /// Why writes that the batch had been told were done have been lost.
    failure: Option<Error>,
}

/// An open transaction that holds the store's write lock.
pub struct Transaction {
    pub sql: Box<dyn Connection>,
    /// The turn that changes are recorded for, or 0 if they are not to be undone.
    pub turn: i64,
    /// The turn that is known to be in `grasp_turns`.
    pub registered: i64,
    /// How many blocks it has added.
    pub new_blocks: usize,
    next_id: i64,
    began: Instant,
}

impl Transaction {
    pub fn new_id(&mut self) -> i64 {
        self.next_id += 1;
        self.next_id - 1
    }
}

fn current_turn() -> u64 {
    Task::with(|task| task.turn.id())
}

impl Access {
    pub fn open(database: Box<dyn Database>) -> Result<Access> {
        let mut connection = database.connect()?;
        database.prepare(&mut *connection)?;
        schema::check_format(&mut *connection)?;
        Ok(Access {
            database,
            idle: Mutex::new(vec![connection]),
            writing: Mutex::default(),
            batching: AtomicU64::new(0),
        })
    }

    pub fn in_batch(&self) -> bool {
        let batching = self.batching.load(Ordering::Relaxed);
        batching != 0 && batching == current_turn()
    }

    /// Runs queries, each of which sees the latest commit.
    pub fn read<T>(&self, work: impl FnOnce(&mut dyn Connection) -> Result<T>) -> Result<T> {
        self.reading(false, work)
    }

    /// Runs queries that all see one state.
    pub fn snapshot<T>(&self, work: impl FnOnce(&mut dyn Connection) -> Result<T>) -> Result<T> {
        self.reading(true, work)
    }

    fn reading<T>(&self, snapshot: bool, work: impl FnOnce(&mut dyn Connection) -> Result<T>) -> Result<T> {
        if self.in_batch()
            && let Some(open) = &mut lock(&self.writing)?.open
        {
            return work(&mut *open.sql);
        }
        let mut connection = self.take()?;
        let done = if snapshot {
            let done = connection.begin(Purpose::Snapshot).and_then(|()| work(&mut *connection));
            connection
                .execute("COMMIT", &[])
                .map_or_else(|error| Err(done.as_ref().err().cloned().unwrap_or(error)), |_| Ok(()))?;
            done
        } else {
            work(&mut *connection)
        };
        self.give_back(connection, done.as_ref().err());
        done
    }

    /// Runs `work` in a transaction. Inside a batch, a refusal such as "File exists" does not roll it back, so `work`
    /// must make its checks before its changes.
    pub fn write<T>(&self, work: impl FnOnce(&mut Transaction) -> Result<T>) -> Result<T> {
        let (mut writing, in_batch) = (lock(&self.writing)?, self.in_batch());
        match &writing.failure {
            Some(failure) if in_batch => return Err(failure.clone()),
            // Another turn's failure must not take the batch's writes with it.
            _ if !in_batch => self.commit_batch(&mut writing),
            _ => {}
        }
        let mut open = writing.open.take().map_or_else(|| self.begin(), Ok)?;
        open.turn = current_turn() as i64;
        let done = work(&mut open);
        match &done {
            Err(error) if !in_batch || breaks_transaction(error) => {
                if in_batch {
                    writing.failure = Some(error.clone());
                }
                if open.sql.execute("ROLLBACK", &[]).is_ok() {
                    self.give_back(open.sql, Some(error));
                }
            }
            _ if !in_batch => self.commit(open)?,
            _ => {
                if writing.open.insert(open).began.elapsed() > BATCH_TIME {
                    self.commit_batch(&mut writing);
                }
            }
        }
        done
    }

    /// Runs `work`, grouping this turn's writes into few transactions.
    pub fn batch(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        if self.batching.compare_exchange(0, current_turn(), Ordering::Relaxed, Ordering::Relaxed).is_err() {
            return work().and_then(|()| self.settle());
        }
        let done = crate::stream::contain_panic(work);
        let mut writing = self.writing.lock();
        // What was copied before a cancel is kept, as on any other mount.
        Task::current().with_cancel(Default::default()).run(|| self.commit_batch(&mut writing));
        self.batching.store(0, Ordering::Relaxed);
        writing.failure.take().map_or(done, Err)
    }

    /// Commits what this turn's batch has written so far.
    pub fn settle(&self) -> Result<()> {
        let mut writing = lock(&self.writing)?;
        self.commit_batch(&mut writing);
        writing.failure.clone().filter(|_| self.in_batch()).map_or(Ok(()), Err)
    }

    fn begin(&self) -> Result<Transaction> {
        let mut sql = self.take()?;
        let next_id = sql.begin(Purpose::Write).and_then(|()| sql.integer("SELECT next_id FROM grasp_meta", &[]));
        let next_id = next_id.inspect_err(|_| self.idle.lock().clear())?;
        Ok(Transaction { sql, turn: 0, registered: 0, new_blocks: 0, next_id, began: Instant::now() })
    }

    fn commit(&self, mut open: Transaction) -> Result<()> {
        open.sql.execute("UPDATE grasp_meta SET next_id = ?", params![open.next_id])?;
        open.sql.execute("COMMIT", &[])?;
        self.give_back(open.sql, None);
        Ok(())
    }

    fn commit_batch(&self, writing: &mut Writing) {
        if let Some(Err(error)) = writing.open.take().map(|open| self.commit(open)) {
            writing.failure = Some(error);
        }
    }

    fn take(&self) -> Result<Box<dyn Connection>> {
        let idle = self.idle.lock().pop();
        idle.map_or_else(|| self.database.connect(), Ok)
    }

    fn give_back(&self, connection: Box<dyn Connection>, error: Option<&Error>) {
        let mut idle = self.idle.lock();
        match error {
            // If the server has restarted, the other connections are dead too.
            Some(error) if error.code() == Code::Unavailable => idle.clear(),
            Some(error) if error.is_fatal() => {}
            _ if idle.len() < MAX_IDLE => idle.push(connection),
            _ => {}
        }
    }
}

fn breaks_transaction(error: &Error) -> bool {
    error.is_fatal()
        || matches!(
            error.code(),
            Code::Unavailable | Code::NoSpace | Code::Conflict | Code::PermissionDenied | Code::Internal
        )
}
