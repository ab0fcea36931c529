//! `s3://`: the objects of a bucket, or of every bucket, as files and folders.
//!
//! `settings` and `credentials` say where the service is and who we are, `client` and `objects` speak to it, `keys`
//! turns paths into keys, `reader` and `writer` are open files, and `tree` changes names.

mod client;
mod credentials;
mod keys;
mod objects;
mod reader;
mod settings;
mod tree;
mod writer;

use std::sync::Arc;

use bstr::BString;
use foldhash::{HashMap, HashSet};

use self::client::Client;
use self::keys::Key;
use self::objects::Listed;
use self::settings::Settings;
use super::{Connect, Source, SourceKind};
use crate::error::{Code, Error, Result};
use crate::stream::Content;
use crate::stream::parallel::Width;
use crate::vfs::{Entry, Metadata, Mode, Provider, Readable, Scan, Writable, path};

/// `s3://BUCKET[/PREFIX]`.
pub const KIND: SourceKind = SourceKind {
    name: "s3",
    prefixes: &["s3://"],
    summary: ("s3://BUCKET[/PREFIX], s3://", "objects, or every bucket; the usual AWS_* variables and profiles apply"),
    settings: settings::SETTINGS,
    default_mode: Mode::ReadOnly,
    prepare,
    spelling: Some(keys::usual_path),
    ..SourceKind::USUAL
};

/// A request mostly waits, so many are worth having under way. Each may have a socket and a file open, and some systems
/// allow a process only 256 of those.
const WIDTH: Width = Width::Threads(96);

fn prepare(source: &mut Source) -> Result<Connect> {
    let (bucket, prefix) = source.rest.split_once('/').unwrap_or((source.rest, ""));
    if !source.rest.is_empty() && !keys::is_bucket(bucket) {
        return Err(Error::invalid("a bucket's name has only letters, digits, dots, hyphens and underscores")
            .hint("credentials and the endpoint are settings of the mount, or AWS_* variables"));
    }
    let root = Key { bucket: bucket.into(), name: prefix.strip_suffix('/').unwrap_or(prefix).into() };
    let settings = Settings::take(source.options)?;
    Ok(Box::new(move || {
        let client = Arc::new(Client::new(settings.complete()?));
        Ok(Arc::new(S3 {
            client,
            root: root.clone(),
            writers: writer::Writers::default(),
            seen: tree::Seen::default(),
        }))
    }))
}

struct S3 {
    client: Arc<Client>,
    /// With no bucket, the root is the list of buckets.
    root: Key,
    writers: writer::Writers,
    seen: tree::Seen,
}

impl S3 {
    /// The key of `path`, once what this process has written at or below it can be read.
    fn settled(&self, path: &[u8]) -> Result<Key> {
        let key = self.root.join(path)?;
        self.writers.settle(&key).map(|()| key)
    }

    /// Whether there are objects below `key`, or its marker. The mount's own prefix needs neither.
    fn is_folder(&self, key: &Key) -> Result<bool> {
        if *key == self.root {
            return Ok(true);
        }
        match self.client.first_keys(key, 1) {
            Err(error) if error.code() == Code::NotFound => Ok(false),
            found => Ok(!found?.is_empty() || key.name.is_empty()),
        }
    }

    fn describe(&self, path: &[u8], key: &Key) -> Result<Metadata> {
        if self.may_be_file(path, key)
            && let Some(object) = self.client.head(key)?
        {
            return Ok(object.metadata());
        }
        if self.is_folder(key)? { Ok(Metadata::folder()) } else { Err(Code::NotFound.into()) }
    }

    fn may_be_file(&self, path: &[u8], key: &Key) -> bool {
        *key != self.root && !key.name.is_empty() && !keys::names_only_a_folder(path)
    }

    /// The listing of `folder`, and with `deep` those of all below it.
    fn listings(&self, folder: &[u8], deep: bool) -> Result<Scan> {
        let key = self.settled(folder)?;
        let (prefix, mut found) = (key.prefix(), HashMap::<String, Level>::default());
        self.client.list(&key, deep, &mut |listed| {
            let (name, object) = match listed {
                Listed::Object(name, object) => (name, Some(object)),
                Listed::Prefix(name) => (name, None),
            };
            let Some(rest) = name.strip_prefix(&prefix) else { return };
            let mut start = 0;
            for (slash, _) in rest.match_indices('/') {
                found.entry(rest[..start].into()).or_default().folders.insert(rest[start..slash].into());
                start = slash + 1;
            }
            let level = found.entry(rest[..start].into()).or_default();
            if let Some(object) = object.filter(|_| start < rest.len()) {
                level.files.insert(rest[start..].into(), object.metadata());
            }
        })?;
        if found.is_empty() {
            self.describe(folder, &key)?.kind.require_folder()?;
        }
        let (mut scan, mut waiting) = (Scan::default(), vec![(String::new(), BString::from(folder))]);
        while let Some((prefix, path)) = waiting.pop() {
            let Level { files, folders } = found.remove(&prefix).unwrap_or_default();
            let mut entries = Vec::with_capacity(files.len() + folders.len());
            for segment in folders {
                let name = keys::name_of(&segment, files.contains_key(&segment));
                waiting.extend(deep.then(|| (format!("{prefix}{segment}/"), path::join(&path, name.as_bytes()))));
                entries.push(Entry::with(name, Metadata::folder()));
            }
            entries.extend(files.into_iter().map(|(segment, file)| Entry::with(keys::name_of(&segment, false), file)));
            scan.insert(path, entries);
        }
        Ok(scan)
    }

    fn is_list_of_buckets(&self, path: &[u8]) -> bool {
        self.root.bucket.is_empty() && path == b"/"
    }
}

/// What lies directly below one prefix.
#[derive(Default)]
struct Level {
    files: HashMap<String, Metadata>,
    folders: HashSet<String>,
}

impl Provider for S3 {
    fn stat(&self, path: &[u8]) -> Result<Metadata> {
        self.describe(path, &self.settled(path)?)
    }

    fn list(&self, path: &[u8]) -> Result<Vec<Entry>> {
        if self.is_list_of_buckets(path) {
            return Ok(self.client.buckets()?.into_iter().map(|name| Entry::with(name, Metadata::folder())).collect());
        }
        Ok(self.listings(path, false)?.into_values().next().unwrap_or_default())
    }

    fn scan(&self, path: &[u8]) -> Result<Option<Scan>> {
        (!self.is_list_of_buckets(path)).then(|| self.listings(path, true)).transpose()
    }

    fn width(&self) -> Width {
        WIDTH
    }

    fn explain(&self, mount: &str, _path: &[u8]) -> Result<String> {
        let top = if self.root.bucket.is_empty() { " Each folder at the top is a bucket." } else { "" };
        Ok(format!(
            "Objects in S3: a key is a path, and its slashes are folders.{top} There are no links, modes or set times.

    find {mount} -name '*.csv'    # one scan of the prefix
    head {mount}/big.log          # fetches only what it reads
    grep -r ERROR {mount}         # many objects at a time"
        ))
    }

    fn readable(&self) -> Option<&dyn Readable> {
        Some(self)
    }

    fn writable(&self) -> Option<&dyn Writable> {
        Some(self)
    }
}

impl Readable for S3 {
    fn open(&self, path: &[u8]) -> Result<Content> {
        let key = self.settled(path)?;
        if self.may_be_file(path, &key)
            && let Some(content) = reader::open(&self.client, &key)?
        {
            return Ok(content);
        }
        Err(if self.is_folder(&key)? { Code::IsADirectory } else { Code::NotFound }.into())
    }
}
