//! `chroma:`: a collection as files. A record is a chunk of the file that its `page` names, and `chunk_index` orders
//! the chunks. A record with no `page` is a file of its own, named by its id.

mod collection;
mod search;
mod write;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use bstr::BString;
use parking_lot::Mutex;
use serde_json::{Value, json};

use self::collection::{Collection, Record};
use super::embed::{self, Model};
use super::net::api::{self, Api};
use super::snapshot::{Recent, Snapshot};
use super::{Connect, Source, SourceKind};
use crate::error::{Code, Error, Result};
use crate::stream::Content;
use crate::stream::parallel::Width;
use crate::vfs::{Entry, Index, Kind, Metadata, Mode, Provider, Readable, Searchable, Writable};

/// `chroma:URL/COLLECTION`.
pub const KIND: SourceKind = SourceKind {
    name: "chroma",
    prefixes: &["chroma:"],
    summary: ("chroma:URL/COLLECTION", "a Chroma collection, with its chunks joined into files"),
    settings: &[
        ("page_key", "the metadata key that holds a chunk's path; the default is \"page\""),
        ("chunk_key", "the metadata key that holds its position; the default is \"chunk_index\""),
        ("tenant", "the default is \"default_tenant\""),
        ("database", "the default is \"default_database\""),
        embed::SETTINGS[0],
        embed::SETTINGS[1],
        embed::SETTINGS[2],
        api::TOKEN,
        api::HEADERS,
    ],
    default_mode: Mode::ReadOnly,
    prepare,

    ..SourceKind::USUAL
};

/// The record in which OpenFS lists a collection's files.
const PATH_TREE: &str = "__path_tree__";
/// How long the list of files is trusted. Contents are always fetched.
const LIFETIME: Duration = Duration::from_secs(10);

fn prepare(source: &mut Source) -> Result<Connect> {
    let options = &mut *source.options;
    let mut api = Api::new(source.rest, options)?;
    let (base, name) = api.url.path().trim_end_matches('/').rsplit_once('/').ok_or_else(|| {
        Error::invalid("the address names no collection").hint("such as chroma:http://localhost:8000/docs")
    })?;
    let (base, name) = (base.to_owned(), name.to_owned());
    let mut text = |key, default: &str| options.take(key).map(|value| value.unwrap_or_else(|| default.to_owned()));
    let (tenant, database) = (text("tenant", "default_tenant")?, text("database", "default_database")?);
    let (page_key, chunk_key) = (text("page_key", "page")?, text("chunk_key", "chunk_index")?);
    api.url.set_path(&base);
    api.url = api.join(&["api", "v2", "tenants", &tenant, "databases", &database, "collections"]);
    let chroma = Chroma(Arc::new(Shared {
        collection: Collection::new(api, name, source.mode != Mode::ReadOnly),
        model: embed::from_options(options, source.base)?,
        files: Recent::new(LIFETIME),
        folders: Mutex::default(),
        writing: Mutex::default(),
        page_key,
        chunk_key,
    }));
    Ok(Box::new(move || Ok(Arc::new(chroma.clone()))))
}

#[derive(Clone)]
struct Chroma(Arc<Shared>);

struct Shared {
    collection: Collection,
    page_key: String,
    chunk_key: String,
    model: Option<Arc<Model>>,
    files: Recent<Snapshot<Key>>,
    /// Folders that this process has made or emptied. Chroma has nowhere to keep an empty one.
    folders: Mutex<BTreeSet<BString>>,
    writing: Mutex<()>,
}

/// What the records of one file have in common.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Key {
    Page(String),
    Id(String),
}

impl Shared {
    fn key_of(&self, record: &Record) -> Key {
        let page = record.metadata.get(&self.page_key).and_then(Value::as_str);
        page.map_or_else(|| Key::Id(record.id.clone()), |page| Key::Page(page.to_owned()))
    }

    fn position(&self, record: &Record) -> Option<f64> {
        let position = record.metadata.get(&self.chunk_key)?;
        position.as_f64().or_else(|| position.as_str()?.parse().ok())
    }

    fn files(&self) -> Result<Arc<Snapshot<Key>>> {
        self.files.get(|_| {
            let records = self.collection.get(json!({}), &["metadatas"])?;
            let keys = records.iter().filter(|record| record.id != PATH_TREE).map(|record| self.key_of(record));
            let mut files = Snapshot::default();
            // In reverse, a folder comes before a file of the same name, and so keeps that name.
            for key in BTreeSet::from_iter(keys).into_iter().rev() {
                let (Key::Page(name) | Key::Id(name)) = &key;
                files.add(name, Metadata::new(Kind::File, None), key.clone());
            }
            self.folders.lock().iter().for_each(|folder| files.add_folder(folder));
            Ok(files)
        })
    }

    /// The chunks of a file, in order.
    fn chunks(&self, key: &Key, include: &[&str]) -> Result<Vec<Record>> {
        let filter = match key {
            Key::Page(page) => json!({"where": {&self.page_key: page}}),
            Key::Id(id) => json!({"ids": [id]}),
        };
        let mut records = self.collection.get(filter, &[&["metadatas"], include].concat())?;
        records.sort_by(|a, b| self.position(a).unwrap_or(0.0).total_cmp(&self.position(b).unwrap_or(0.0)));
        Ok(records)
    }
}

fn joined(chunks: &[Record]) -> String {
    chunks.iter().map(|chunk| chunk.document.as_str()).collect()
}

impl Provider for Chroma {
    fn stat(&self, path: &[u8]) -> Result<Metadata> {
        if path == b"/" { Ok(Metadata::folder()) } else { self.0.files()?.stat(path) }
    }

    fn list(&self, path: &[u8]) -> Result<Vec<Entry>> {
        self.0.files()?.list(path)
    }

    fn width(&self) -> Width {
        Width::Threads(8)
    }

    fn explain(&self, mount: &str, _path: &[u8]) -> Result<String> {
        let by = if self.0.model.is_some() { "meaning" } else { "words, since the mount names no model" };
        Ok(format!(
            "A Chroma collection. A file is the records that share a `{}`, joined in the order of `{}`. Files hold only text.

    grep -r 'exact words' {mount}
    search 'a question' --scope {mount}    # by {by}",
            self.0.page_key, self.0.chunk_key
        ))
    }

    fn refresh(&self, _path: &[u8]) -> Result<()> {
        self.0.files.expire()
    }

    fn readable(&self) -> Option<&dyn Readable> {
        Some(self)
    }

    fn writable(&self) -> Option<&dyn Writable> {
        Some(self)
    }

    fn index(&self) -> Option<&dyn Index> {
        Some(&*self.0)
    }

    fn searchable(&self) -> Option<&dyn Searchable> {
        Some(&*self.0)
    }
}

impl Chroma {
    fn contents(&self, path: &[u8]) -> Result<String> {
        let chunks = self.0.chunks(self.0.files()?.file(path)?, &["documents"])?;
        if chunks.is_empty() { Err(Code::NotFound.into()) } else { Ok(joined(&chunks)) }
    }
}

impl Readable for Chroma {
    fn open(&self, path: &[u8]) -> Result<Content> {
        self.contents(path).map(Content::from)
    }
}
