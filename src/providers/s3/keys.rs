//! Paths and keys. A name is its part of the key as it stands, with one exception.
//!
//! A part that can't be a name (empty, `.` or `..`), or that is both an object and a prefix, is shown with `%2F` after
//! it. A part that already ends so gets `%252F`, and so on, which keeps every name distinct.

use bstr::{BString, ByteSlice};

use crate::error::{Code, Error, Result};
use crate::vfs::path;

const MAX_KEY: usize = 1024;

/// An object, or the folder of the same name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    pub bucket: String,
    /// Empty for the bucket itself.
    pub name: String,
}

impl Key {
    /// What `path` names, if this is the root.
    pub fn join(&self, path: &[u8]) -> Result<Key> {
        let path = path.to_str().map_err(|_| Error::new(Code::NotFound, "names in S3 must be UTF-8"))?;
        let (mut names, mut key) = (path.split('/').filter(|name| !name.is_empty()), self.clone());
        if key.bucket.is_empty()
            && let Some(bucket) = names.next()
        {
            key.bucket = Some(bucket).filter(|bucket| is_bucket(bucket)).ok_or(Code::NotFound)?.into();
        }
        let parts: Vec<String> = names.map(part_of).collect();
        if !parts.is_empty() {
            key.name = self.prefix() + &parts.join("/");
            // The folder of keys that start with a slash would otherwise be the bucket itself.
            if key.name.is_empty() {
                key.name.push(LEADING_SLASH);
            }
        }
        if key.name.len() > MAX_KEY { Err(Code::NameTooLong.into()) } else { Ok(key) }
    }

    /// How the keys inside it start.
    pub fn prefix(&self) -> String {
        if self.name.is_empty() { String::new() } else { format!("{}/", self.name.trim_start_matches(LEADING_SLASH)) }
    }

    /// The empty object that keeps it in being as a folder.
    pub fn marker(&self) -> Key {
        self.sibling(self.prefix())
    }

    /// Another key of the same bucket.
    pub fn sibling(&self, name: String) -> Key {
        Key { bucket: self.bucket.clone(), name }
    }

    /// Whether `other` is this or is inside it.
    pub fn holds(&self, other: &Key) -> bool {
        self.bucket.is_empty()
            || self.bucket == other.bucket && (self.name == other.name || other.name.starts_with(&self.prefix()))
    }
}

const LEADING_SLASH: char = '\0';

pub fn is_bucket(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte))
}

pub fn names_only_a_folder(path: &[u8]) -> bool {
    path::file_name(path).ends_with(b"%2F")
}

/// A path without the `%2F` that any folder may be given.
pub fn usual_path(path: &[u8]) -> BString {
    path::names(path).fold("/".into(), |above, name| {
        let part = name.strip_suffix(b"%2F").filter(|part| !matches!(*part, b"" | b"." | b".."));
        path::join(&above, part.unwrap_or(name))
    })
}

/// Where the `%` is, in a text that ends with `%2F`, `%252F`, `%25252F`…
fn mark(text: &str) -> Option<usize> {
    Some(text.strip_suffix("2F")?.trim_end_matches("25").strip_suffix('%')?.len())
}

/// The name of one part of a key. `shadowed` says that it is a folder, and that a file has its plain name.
pub fn name_of(part: &str, shadowed: bool) -> String {
    match mark(part) {
        _ if shadowed || matches!(part, "" | "." | "..") => format!("{part}%2F"),
        Some(at) => format!("{}%25{}", &part[..at], &part[at + 1..]),
        None => part.into(),
    }
}

fn part_of(name: &str) -> String {
    match (name.strip_suffix("%2F"), mark(name)) {
        (Some(part), _) => part.into(),
        (None, Some(at)) => format!("{}%{}", &name[..at], &name[at + 3..]),
        (None, None) => name.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_part_has_a_name_of_its_own() {
        for part in ["", ".", "..", "a b+c", "100%", "%2F", "a%2F", "a%252F", "%25", "2F", "a%20b"] {
            assert_eq!([true, false].map(|shadowed| part_of(&name_of(part, shadowed))), [part; 2]);
        }
    }

    #[test]
    fn doubled_and_leading_slashes_are_reached() {
        let root = Key { bucket: "b".into(), name: String::new() };
        assert_eq!(root.join(b"/a/%2F/b").unwrap().name, "a//b");
        assert_eq!(root.join(b"/%2F/b").unwrap().name, "/b");
        assert_eq!(root.join(b"/%2F").unwrap().prefix(), "/");
    }
}
