//! `store:`: a complete file system in a database, with every earlier version and an index for grep.
//!
//! `sql` and `access` reach the database, `schema` lays it out, `row` and `tree` are its names, `blocks` and `file` its
//! bytes, `history` its past, `index` its trigrams, `edges` its graph, and `derived` what search makes of it.

mod access;
mod blocks;
mod derived;
mod edges;
mod file;
mod history;
mod index;
#[cfg(feature = "sql")]
mod mysql;
mod numbers;
#[cfg(feature = "sql")]
mod postgres;
mod row;
pub mod schema;
#[cfg(feature = "sql")]
mod server;
mod shelf;
pub mod sql;
mod sqlite;
mod tree;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bstr::BString;

use self::access::{Access, Transaction};
use self::derived::Meanings;
use self::sql::Database;
pub(crate) use self::sqlite::wait_for_lock;
use super::{Connect, Source, SourceKind, embed, host_path};
use crate::error::{Code, Error, Result};
use crate::stream::Content;
use crate::stream::parallel::Width;
use crate::vfs::{
    Attributes, Entry, Graph, History, Index, Kind, Links, Metadata, Mode, Provider, Readable, Scan, Searchable,
    Writable, path,
};

/// `store:FILE`.
pub const KIND: SourceKind = SourceKind {
    name: "store",
    prefixes: &["store:"],
    summary: (
        "store:FILE, store:postgres://…[#NAME], store:mysql://…[#NAME]",
        "versioned, indexed files in a database; created if missing",
    ),
    settings: embed::SETTINGS,
    default_mode: Mode::ReadWrite,
    prepare,
    names_a_file: true,
    keeps_history: true,
    is_quick_to_walk: true,
    ..SourceKind::USUAL
};

fn prepare(source: &mut Source) -> Result<Connect> {
    let open = opener(source.rest, source.base)?;
    let model = embed::from_options(source.options, source.base)?;
    Ok(Box::new(move || {
        Ok(Arc::new(Store { meanings: model.clone().map(|model| Arc::new(Meanings::new(model))), ..open()? }))
    }))
}

/// Opens a store when it is called.
pub type Opener = Box<dyn Fn() -> Result<Store> + Send + Sync>;

/// Checks the name of a store, in which a relative path starts at `base`.
pub fn opener(name: &str, base: &Path) -> Result<Opener> {
    #[cfg(feature = "sql")]
    if name.contains("://") {
        return server::opener(name, base);
    }
    if name.is_empty() || name.contains("://") {
        return Err(Error::invalid("a store is named by a file").hint("such as store:notes.db"));
    }
    let database = sqlite::Sqlite::new(&host_path(name, base)?);
    Ok(Box::new(move || Store::open(Box::new(database.clone()))))
}

/// A versioned, indexed file system in a database. Clones share their connections.
#[derive(Clone)]
pub struct Store {
    access: Arc<Access>,
    /// Whether this process has written blocks since it last looked at the index.
    unindexed: Arc<AtomicBool>,
    meanings: Option<Arc<Meanings>>,
}

impl Store {
    /// Opens the store in `database`, making it if there is none.
    pub fn open(database: Box<dyn Database>) -> Result<Store> {
        Ok(Store { access: Arc::new(Access::open(database)?), unindexed: Arc::default(), meanings: None })
    }

    fn write<T>(&self, work: impl FnOnce(&mut Transaction) -> Result<T>) -> Result<T> {
        let done = self.access.write(|tx| {
            let done = work(tx);
            self.unindexed.fetch_or(std::mem::take(&mut tx.new_blocks) > 0, Ordering::Relaxed);
            done
        })?;
        self.maintain().map(|()| done)
    }
}

fn entry((path, row): &(BString, row::Row)) -> Entry {
    Entry::with(path::file_name(path), row.metadata())
}

impl Provider for Store {
    fn stat(&self, path: &[u8]) -> Result<Metadata> {
        Ok(self.access.read(|sql| sql.find(path))?.metadata())
    }

    fn list(&self, path: &[u8]) -> Result<Vec<Entry>> {
        self.access.read(|sql| {
            let rows = sql.range(&row::ranges(path)[0])?;
            if rows.is_empty() {
                sql.require_folder(path)?;
            }
            Ok(rows.iter().map(entry).collect())
        })
    }

    /// In a local file a listing costs little, and a walk that takes them one by one holds only what it needs.
    fn scan(&self, folder: &[u8]) -> Result<Option<Scan>> {
        if !self.access.database.is_remote() {
            return Ok(None);
        }
        let mut scan = Scan::default();
        for found in self.access.snapshot(|sql| sql.subtree(folder))? {
            if found.1.kind == Kind::Folder {
                scan.entry(found.0.clone()).or_default();
            }
            scan.entry(path::parent(&found.0).into()).or_default().push(entry(&found));
        }
        Ok(Some(scan))
    }

    fn read_link(&self, path: &[u8]) -> Result<BString> {
        let row = self.access.read(|sql| sql.find(path))?;
        if row.kind == Kind::Link { Ok(row.target) } else { Err(Code::Invalid.into()) }
    }

    fn width(&self) -> Width {
        if self.access.database.is_remote() { Width::Threads(8) } else { Width::Cores }
    }

    fn explain(&self, mount: &str, _path: &[u8]) -> Result<String> {
        Ok(format!(
            "Lasting files that keep every earlier version.

    cp -a /data/docs {mount}/     # bring files in
    grep -rn TODO {mount}         # answered through an index
    search 'some words'           # ranked; see also `graph` and `mkedge`
    versions {mount}/notes.md     # then: restore {mount}/notes.md N
    undo                          # take back your last call that wrote"
        ))
    }

    fn readable(&self) -> Option<&dyn Readable> {
        Some(self)
    }

    fn writable(&self) -> Option<&dyn Writable> {
        Some(self)
    }

    fn links(&self) -> Option<&dyn Links> {
        Some(self)
    }

    fn attributes(&self) -> Option<&dyn Attributes> {
        Some(self)
    }

    fn index(&self) -> Option<&dyn Index> {
        Some(self)
    }

    fn searchable(&self) -> Option<&dyn Searchable> {
        Some(self)
    }

    fn graph(&self) -> Option<&dyn Graph> {
        Some(self)
    }

    fn history(&self) -> Option<&dyn History> {
        Some(self)
    }
}

impl Readable for Store {
    fn open(&self, path: &[u8]) -> Result<Content> {
        let row = self.access.read(|sql| sql.find(path))?;
        row.kind.require_file()?;
        Ok(Content::Ranges(Arc::new(file::Growing {
            opened: file::Reader { store: self.clone(), body: row.body },
            path: path.into(),
            inode: row.inode,
        })))
    }
}
