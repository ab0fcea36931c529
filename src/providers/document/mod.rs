//! `doc:`: a JSON, YAML or TOML file as a tree. Objects and arrays are folders, and other values are files.
//!
//! A change is made to the text, by `json`, `yaml` or `toml`, and kept only if the new text reads back as the old
//! `tree` with just that change. `splice` is the editing that the first two share, and `file` is the host's file.

mod file;
mod json;
mod splice;
mod toml;
mod tree;
mod write;
mod yaml;

use std::path::Path;
use std::sync::Arc;

use self::file::File;
use self::tree::{Edit, Node, Step};
use super::escape::{name_of, usual_path};
use super::{Connect, Source, SourceKind, host_path};
use crate::error::{Code, Error, Result};
use crate::stream::Content;
use crate::vfs::{Entry, Metadata, Mode, Provider, Readable, Writable, if_present};

/// `doc:FILE`.
pub const KIND: SourceKind = SourceKind {
    name: "doc",
    prefixes: &["doc:"],
    summary: ("doc:FILE", "a JSON, YAML or TOML document as a tree"),
    settings: &[("format", "json, yaml or toml, where the file's extension does not say")],
    default_mode: Mode::ReadOnly,
    prepare,
    names_a_file: true,
    renumbers: true,
    is_quick_to_walk: true,
    spelling: Some(usual_path),
    views_of,
    ..SourceKind::USUAL
};

/// A language of documents.
struct Format {
    name: &'static str,
    parse: fn(&str) -> Result<Node>,
    /// Tries to make a change at `path` in a text that has only line feeds. It need not check the result.
    edit: fn(&str, &[Step], &Edit) -> Result<String>,
    /// Reads a number in a form that JSON lacks.
    number: fn(&str) -> Option<Node>,
    /// Whether the value at a path has tags, which a [`Node`] does not carry.
    is_tagged: fn(&str, &[Step]) -> bool,
}

fn format_named(name: &str) -> Option<&'static Format> {
    match name.to_lowercase().as_str() {
        "json" | "geojson" | "ipynb" => Some(&json::FORMAT),
        "yaml" | "yml" => Some(&yaml::FORMAT),
        "toml" => Some(&toml::FORMAT),
        _ => None,
    }
}

fn prepare(source: &mut Source) -> Result<Connect> {
    let path = host_path(source.rest, source.base)?;
    let known = |name: String| format_named(&name).ok_or_else(|| Error::invalid("expected json, yaml or toml"));
    let given = source.options.take_with("format", known)?;
    let format = given.or_else(|| format_named(Path::extension(&path)?.to_str()?)).ok_or_else(|| {
        Error::invalid("the document's name does not end with .json, .yaml, .yml or .toml").hint("set format")
    })?;
    let has_rules = source.has_rules;
    Ok(Box::new(move || {
        let file = Arc::new(File::new(path.clone(), format));
        file.load()?;
        Ok(Arc::new(Document { file, removals: Arc::default(), has_rules }))
    }))
}

/// Nothing else shows a value, but the number of an item can come to name another.
fn views_of(pattern: &str) -> Result<Vec<String>> {
    if pattern.split('/').any(|part| part.parse::<usize>().is_ok()) {
        let message = format!("'{pattern}' may name an item of an array, whose number can change");
        return Err(Error::invalid(message).hint("hide the whole array, or write * for the number"));
    }
    Ok(Vec::new())
}

#[derive(Clone)]
struct Document {
    file: Arc<File>,
    removals: Arc<write::Removals>,
    has_rules: bool,
}

impl Document {
    fn look<T>(&self, path: &[u8], look: impl FnOnce(&Node, &dyn Fn(&Node) -> Metadata) -> Result<T>) -> Result<T> {
        let loaded = self.file.load()?;
        let describe = |node: &Node| {
            node.contents()
                .map_or_else(Metadata::folder, |text| Metadata::file(text.len() as u64))
                .with_time(loaded.modified)
        };
        look(loaded.root.find(&self.steps(&loaded.root, path)?)?, &describe)
    }
}

impl Provider for Document {
    fn stat(&self, path: &[u8]) -> Result<Metadata> {
        self.look(path, |node, describe| Ok(describe(node)))
    }

    fn list(&self, path: &[u8]) -> Result<Vec<Entry>> {
        self.look(path, |node, describe| match node {
            Node::Map(members) => {
                Ok(members.iter().map(|(key, node)| Entry::with(name_of(key), describe(node))).collect())
            }
            Node::List(items) => Ok(self
                .removals
                .names(path)
                .zip(items)
                .map(|(name, node)| Entry::with(name.to_string(), describe(node)))
                .collect()),
            Node::Scalar(..) => Err(Code::NotADirectory.into()),
        })
    }

    fn explain(&self, mount: &str, _path: &[u8]) -> Result<String> {
        Ok(format!(
            "A {} document. An object is a folder of its keys, an array a folder of 0, 1, …, and any other value a file.

    grep -r . {mount}                # every value, with its path
    echo 8080 > {mount}/server/port  # with rw: keeps the value's type, and all the rest of the text
    echo '[]' > {mount}/new          # a new value is JSON if it reads as JSON, and otherwise text",
            self.file.format.name
        ))
    }

    fn would_hold(&self, path: &[u8], _old: Option<&[u8]>, contents: &[u8]) -> Result<Vec<u8>> {
        let old = if_present(self.look(path, |node, _| Ok(node.clone())))?;
        let new = self.value_of(contents, old.as_ref())?;
        // A new value's type is read from what was written, so that is kept.
        let is_typed = old.is_some_and(|old| !matches!(old, Node::Scalar(tree::Type::Null, _)));
        Ok(new.contents().filter(|_| is_typed).map_or_else(|| contents.to_vec(), String::into_bytes))
    }

    fn is_typed(&self) -> bool {
        true
    }

    fn readable(&self) -> Option<&dyn Readable> {
        Some(self)
    }

    fn writable(&self) -> Option<&dyn Writable> {
        Some(self)
    }
}

impl Readable for Document {
    fn open(&self, path: &[u8]) -> Result<Content> {
        self.look(path, |node, _| Ok(node.contents().ok_or(Code::IsADirectory)?.into()))
    }
}
