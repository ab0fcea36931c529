//! A name in the store, and finding it. Every change to one goes through [`Transaction::put`], which keeps history.

use bstr::{BString, ByteSlice};
use jiff::Timestamp;

use super::access::Transaction;
use super::sql::{Connection, Value, params};
use crate::error::{Code, Error, Result};
use crate::stream::Task;
use crate::vfs::{Kind, Metadata, path};

/// The columns of a [`Row`], after `place`, in `grasp_files` and `grasp_history`.
macro_rules! select {
    ($rest:literal) => {
        concat!(
            "SELECT place, inode, kind, mode, links, size, content, plain, modified, accessed, changed, turn, target",
            $rest
        )
    };
}
pub(super) use select;

/// The longest key that every database can index.
pub const MAX_PATH: usize = 2048;
const MAX_NAME: usize = 255;
const KINDS: [Kind; 3] = [Kind::File, Kind::Folder, Kind::Link];

/// A file, folder or link. The names of a file with hard links have equal rows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    pub inode: i64,
    pub kind: Kind,
    pub mode: u32,
    pub links: u64,
    pub body: Body,
    /// Times in nanoseconds.
    pub modified: i64,
    pub accessed: i64,
    pub changed: i64,
    /// The turn that last changed it.
    pub turn: i64,
    pub target: BString,
}

/// The bytes of a file: the first `size` of a content.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Body {
    pub content: i64,
    pub size: u64,
    /// Whether its blocks are whole lines with no NUL, which is what the index can speak for.
    pub plain: bool,
}

impl Body {
    pub const EMPTY: Body = Body { content: 0, size: 0, plain: true };
}

pub fn now() -> i64 {
    nanoseconds(Timestamp::now()).unwrap_or(i64::MAX)
}

pub fn nanoseconds(time: Timestamp) -> Result<i64> {
    i64::try_from(time.as_nanosecond()).map_err(|_| Error::invalid("a store keeps times from 1678 to 2261"))
}

pub fn timestamp(nanoseconds: i64) -> Timestamp {
    Timestamp::from_nanosecond(nanoseconds.into()).unwrap_or_default()
}

impl Row {
    pub fn new(inode: i64, kind: Kind, mode: u32) -> Row {
        let time = now();
        Row {
            inode,
            kind,
            mode,
            links: 1,
            body: Body::EMPTY,
            modified: time,
            accessed: time,
            changed: time,
            turn: 0,
            target: BString::default(),
        }
    }

    /// Reads what [`select`] gives. History has rows that stand for nothing being there.
    pub fn read(values: &[Value]) -> (BString, Option<Row>) {
        let row = values[2].count().checked_sub(1).and_then(|index| KINDS.get(index as usize)).map(|&kind| Row {
            inode: values[1].int(),
            kind,
            mode: values[3].int() as u32,
            links: values[4].count(),
            body: Body { size: values[5].count(), content: values[6].int(), plain: values[7].int() != 0 },
            modified: values[8].int(),
            accessed: values[9].int(),
            changed: values[10].int(),
            turn: values[11].int(),
            target: values[12].bytes().into(),
        });
        (path_of(values[0].bytes()), row)
    }

    /// The values of the columns that [`select`] names, for a row or for nothing.
    fn values<'a>(row: Option<&'a Row>, place: &'a [u8]) -> [Value<'a>; 13] {
        let Some(row) = row else {
            return std::array::from_fn(|index| {
                [(0, place), (12, b"")]
                    .iter()
                    .find(|bytes| bytes.0 == index)
                    .map_or(Value::Int(0), |bytes| bytes.1.into())
            });
        };
        let kind = KINDS.iter().position(|&kind| kind == row.kind).map_or(0, |index| index as i64 + 1);
        let Body { content, size, plain } = row.body;
        *params![
            place,
            row.inode,
            kind,
            i64::from(row.mode),
            row.links,
            size,
            content,
            i64::from(plain),
            row.modified,
            row.accessed,
            row.changed,
            row.turn,
            row.target.as_slice()
        ]
    }

    pub fn metadata(&self) -> Metadata {
        let size = match self.kind {
            Kind::Folder => Metadata::folder().size,
            Kind::Link => Some(self.target.len() as u64),
            _ => Some(self.body.size),
        };
        Metadata {
            mode: self.mode,
            modified: timestamp(self.modified),
            accessed: timestamp(self.accessed),
            changed: timestamp(self.changed),
            inode: self.inode as u64,
            links: self.links + u64::from(self.kind == Kind::Folder),
            ..Metadata::new(self.kind, size)
        }
    }

    /// The same with other contents, modified now.
    pub fn with_body(&self, body: Body) -> Row {
        Row { body, modified: now(), ..self.clone() }
    }
}

/// The key of a path. The root's is empty.
pub fn place(path: &[u8]) -> Vec<u8> {
    let mut key = if path == b"/" { Vec::new() } else { path.to_vec() };
    if let Some(slash) = key.rfind_byte(b'/') {
        key[slash] = 0;
    }
    key
}

pub fn path_of(place: &[u8]) -> BString {
    if place.is_empty() { "/".into() } else { place.iter().map(|&byte| if byte == 0 { b'/' } else { byte }).collect() }
}

/// The range of keys in a folder, and the range of those further below it.
pub fn ranges(folder: &[u8]) -> [[Vec<u8>; 2]; 2] {
    let stem = folder.strip_suffix(b"/").unwrap_or(folder);
    [[0, 1], [b'/', b'/' + 1]].map(|ends| ends.map(|end| [stem, &[end]].concat()))
}

impl dyn Connection + '_ {
    pub(super) fn get(&mut self, path: &[u8]) -> Result<Option<Row>> {
        Ok(self
            .row(select!(" FROM grasp_files WHERE place = ?"), params![&place(path)[..]], |row| Row::read(row).1)?
            .flatten())
    }

    /// The row at `path`, or the error that says why there is none.
    pub(super) fn find(&mut self, path: &[u8]) -> Result<Row> {
        self.get(path)?.map_or_else(|| self.require_folder(path::parent(path)).and(Err(Code::NotFound.into())), Ok)
    }

    pub(super) fn require_folder(&mut self, path: &[u8]) -> Result<()> {
        for above in path::ancestors(path) {
            if let Some(row) = self.get(above)? {
                return row.kind.require_folder().and(if above == path { Ok(()) } else { Err(Code::NotFound.into()) });
            }
        }
        if path == b"/" { Ok(()) } else { Err(Code::NotFound.into()) }
    }

    /// The rows in a range of keys, in order, with their paths.
    pub(super) fn range(&mut self, [from, to]: &[Vec<u8>; 2]) -> Result<Vec<(BString, Row)>> {
        let sql = select!(" FROM grasp_files WHERE place >= ? AND place < ? ORDER BY place");
        Ok(present(self.rows(sql, params![&from[..], &to[..]], Row::read)?))
    }

    /// All that is below a folder, with each folder before what it holds.
    pub(super) fn subtree(&mut self, folder: &[u8]) -> Result<Vec<(BString, Row)>> {
        let [inside, further] = ranges(folder);
        let mut rows = self.range(&inside)?;
        if rows.iter().any(|(_, row)| row.kind == Kind::Folder) {
            rows.append(&mut self.range(&further)?);
        }
        Ok(rows)
    }

    /// Every name of a file.
    pub(super) fn names(&mut self, inode: i64) -> Result<Vec<(BString, Row)>> {
        Ok(present(self.rows(select!(" FROM grasp_files WHERE inode = ?"), params![inode], Row::read)?))
    }

    pub(super) fn is_empty_folder(&mut self, folder: &[u8]) -> Result<bool> {
        let [[from, to], _] = ranges(folder);
        Ok(self
            .row(
                "SELECT 1 FROM grasp_files WHERE place >= ? AND place < ? LIMIT 1",
                params![&from[..], &to[..]],
                |_| (),
            )?
            .is_none())
    }
}

fn present(rows: Vec<(BString, Option<Row>)>) -> Vec<(BString, Row)> {
    rows.into_iter().filter_map(|(path, row)| Some((path, row?))).collect()
}

/// Refuses a path that can't be a key.
pub fn check_length(path: &[u8]) -> Result<()> {
    if path.len() > MAX_PATH || path::file_name(path).len() > MAX_NAME { Err(Code::NameTooLong.into()) } else { Ok(()) }
}

/// Whether a change makes a new version of the file even when this turn has changed it already.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    /// An overwrite, a move or a removal.
    Always,
    /// An append, or a change of mode or time.
    OncePerTurn,
}

impl Transaction {
    /// Changes what is at `path` from `old` to `new`, and remembers `old`.
    pub(super) fn put(&mut self, path: &[u8], old: Option<&Row>, new: Option<Row>, keep: Keep) -> Result<()> {
        if keep == Keep::Always || old.is_none_or(|old| old.turn != self.turn) {
            self.remember(path, old)?;
        }
        self.store(path, old, new.map(|new| Row { turn: self.turn, changed: now(), ..new }).as_ref())
    }

    /// Makes the current turn one that can be undone.
    pub(super) fn register_turn(&mut self) -> Result<()> {
        if self.turn != 0 && std::mem::replace(&mut self.registered, self.turn) != self.turn {
            let known = self.sql.row("SELECT 1 FROM grasp_turns WHERE turn = ?", params![self.turn], |_| ())?;
            if known.is_none() {
                let (actor, id) = (Task::with(|task| task.turn.actor().to_owned()), self.new_id());
                self.sql.execute(
                    "INSERT INTO grasp_turns VALUES (?, ?, ?, ?)",
                    params![self.turn, actor.as_bytes(), id, now()],
                )?;
            }
        }
        Ok(())
    }

    pub(super) fn remember(&mut self, path: &[u8], old: Option<&Row>) -> Result<()> {
        self.register_turn()?;
        let place = place(path);
        let values = [&[self.new_id().into(), self.turn.into()][..], &Row::values(old, &place)].concat();
        self.sql
            .execute("INSERT INTO grasp_history VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", &values)
            .map(drop)
    }

    /// Writes a row exactly as it is, with no history.
    pub(super) fn store(&mut self, path: &[u8], old: Option<&Row>, new: Option<&Row>) -> Result<()> {
        let place = place(path);
        match (old, new) {
            // The commonest change leaves every indexed column alone.
            (Some(old), Some(new)) if (old.inode, old.body) == (new.inode, new.body) => self.sql.execute(
                "UPDATE grasp_files SET mode = ?, links = ?, modified = ?, accessed = ?, changed = ?, turn = ? WHERE place = ?",
                params![i64::from(new.mode), new.links, new.modified, new.accessed, new.changed, new.turn, &place[..]],
            ),
            (Some(_), Some(new)) => {
                let mut values = Row::values(Some(new), &place);
                values.rotate_left(1);
                let sql = "UPDATE grasp_files SET inode = ?, kind = ?, mode = ?, links = ?, size = ?, content = ?, plain = ?,
                    modified = ?, accessed = ?, changed = ?, turn = ?, target = ? WHERE place = ?";
                self.sql.execute(sql, &values)
            }
            (None, Some(new)) => self.sql.execute("INSERT INTO grasp_files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", &Row::values(Some(new), &place)),
            (_, None) => self.sql.execute("DELETE FROM grasp_files WHERE place = ?", params![&place[..]]),
        }
        .map(drop)
    }

    /// Changes a file under all its names.
    pub(super) fn update(&mut self, path: &[u8], old: &Row, new: Row, keep: Keep) -> Result<()> {
        if old.links == 1 {
            return self.put(path, Some(old), Some(new), keep);
        }
        self.sql.names(old.inode)?.iter().try_for_each(|(name, old)| self.put(name, Some(old), Some(new.clone()), keep))
    }

    /// Makes, replaces or removes one name. Its folder must exist, and counts as modified.
    pub(super) fn set(&mut self, path: &[u8], old: Option<&Row>, new: Option<Row>) -> Result<()> {
        check_length(path)?;
        let folder = path::parent(path);
        let touch = "UPDATE grasp_files SET modified = ? WHERE place = ? AND kind = 2";
        if self.sql.execute(touch, params![now(), &place(folder)[..]])? == 0 {
            self.sql.require_folder(folder)?;
        }
        self.put(path, old, new, Keep::Always)?;
        old.filter(|old| old.links > 1).map_or(Ok(()), |old| self.count_links(old.inode))
    }

    /// Sets a file's count of names, which is no change for history to keep.
    pub(super) fn count_links(&mut self, inode: i64) -> Result<()> {
        let count = self.sql.integer("SELECT count(*) FROM grasp_files WHERE inode = ?", params![inode])?;
        self.sql.execute("UPDATE grasp_files SET links = ? WHERE inode = ?", params![count, inode]).map(drop)
    }
}
