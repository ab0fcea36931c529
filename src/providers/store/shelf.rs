//! Values that another mount's cache keeps in a store. They are no files, and have no history.

use jiff::Timestamp;

use super::sql::params;
use super::{Store, row};
use crate::error::Result;

/// The most that is kept. Past it, the oldest values go.
const CAPACITY: u64 = 1 << 30;
/// The total, which takes reading every size, is looked at about once for this many bytes saved.
const CHECK_EVERY: u64 = CAPACITY / 64;

impl Store {
    /// The value of this name, and when it was saved.
    pub(crate) fn recall(&self, name: &[u8]) -> Result<Option<(Timestamp, Vec<u8>)>> {
        let query = "SELECT saved, data FROM grasp_cache WHERE name = ?";
        self.access
            .read(|sql| sql.row(query, params![name], |row| (row::timestamp(row[0].int()), row[1].bytes().to_vec())))
    }

    /// Saves a value, in place of any of the same name.
    pub(crate) fn save(&self, name: &[u8], data: &[u8]) -> Result<()> {
        self.access.write(|tx| {
            tx.sql.execute("DELETE FROM grasp_cache WHERE name = ?", params![name])?;
            let size = (name.len() + data.len()) as u64;
            tx.sql.execute("INSERT INTO grasp_cache VALUES (?, ?, ?, ?)", params![name, row::now(), size, data])?;
            if fastrand::u64(..CHECK_EVERY) < size {
                let sizes = tx.sql.rows("SELECT saved, size FROM grasp_cache ORDER BY saved DESC", &[], |row| {
                    (row[0].int(), row[1].count())
                })?;
                let mut total = 0;
                let overflows = |(_, size): &(i64, u64)| {
                    total += size;
                    total > CAPACITY
                };
                if let Some((saved, _)) = sizes.into_iter().find(overflows) {
                    tx.sql.execute("DELETE FROM grasp_cache WHERE saved <= ?", params![saved])?;
                }
            }
            Ok(())
        })
    }

    /// Forgets the values with names from `from` up to `to`.
    pub(crate) fn forget(&self, from: &[u8], to: &[u8]) -> Result<()> {
        self.access.write(|tx| {
            tx.sql.execute("DELETE FROM grasp_cache WHERE name >= ? AND name < ?", params![from, to]).map(drop)
        })
    }
}
