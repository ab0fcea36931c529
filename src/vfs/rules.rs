//! Paths within a mount that are hidden or read-only, by patterns as in `.gitignore`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use bstr::BString;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::path;
use crate::error::{Error, Result};

/// What a rule does to the paths that it matches, and to all below them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize)]
pub enum Rule {
    /// They can be read and not changed.
    #[serde(rename = "ro")]
    ReadOnly,
    /// They seem not to exist, and can't be made.
    #[serde(rename = "hidden")]
    Hidden,
}

/// The rules of one mount.
#[derive(Clone)]
pub struct Rules {
    hidden: Gitignore,
    read_only: Gitignore,
    spelling: Option<Spelling>,
}

/// Gives a path as a listing would spell it, for a source in which a file answers to several names.
pub type Spelling = fn(&[u8]) -> BString;

/// Says whether a path is a folder. It is asked only when a pattern that ends in `/` turns on the answer.
type IsFolder<'a> = &'a dyn Fn() -> bool;

impl Rules {
    /// Compiles patterns. One that starts with `!` makes an exception to earlier patterns with the same rule.
    pub fn new<'a>(patterns: impl IntoIterator<Item = (&'a str, Rule)>) -> Result<Rules> {
        let bad = |error: ignore::Error| Error::invalid(error.to_string());
        let (mut hidden, mut read_only) = (GitignoreBuilder::new("."), GitignoreBuilder::new("."));
        for (pattern, rule) in patterns {
            let builder = if rule == Rule::Hidden { &mut hidden } else { &mut read_only };
            // On macOS `.ENV` opens `.env`.
            builder.case_insensitive(cfg!(target_os = "macos")).map_err(bad)?;
            builder.allow_unclosed_class(false);
            // A rule is never a comment.
            let escape = if pattern.starts_with('#') { "\\" } else { "" };
            builder.add_line(None, &format!("{escape}{pattern}")).map_err(bad)?;
        }
        Ok(Rules { hidden: hidden.build().map_err(bad)?, read_only: read_only.build().map_err(bad)?, spelling: None })
    }

    /// The same, covering every spelling of what they match.
    pub fn with_spelling(self, spelling: Option<Spelling>) -> Rules {
        Rules { spelling, ..self }
    }

    pub(crate) fn hides(&self, path: &[u8], is_folder: IsFolder) -> bool {
        self.cover(&self.hidden, path, is_folder)
    }

    pub(crate) fn rule(&self, path: &[u8], is_folder: IsFolder) -> Option<Rule> {
        if self.hides(path, is_folder) {
            Some(Rule::Hidden)
        } else {
            self.cover(&self.read_only, path, is_folder).then_some(Rule::ReadOnly)
        }
    }

    fn cover(&self, patterns: &Gitignore, path: &[u8], is_folder: IsFolder) -> bool {
        let usual = || self.spelling.map(|spell| spell(path)).filter(|usual| usual != path);
        covers(patterns, path, is_folder) || usual().is_some_and(|usual| covers(patterns, &usual, is_folder))
    }
}

fn covers(patterns: &Gitignore, path: &[u8], is_folder: IsFolder) -> bool {
    if patterns.is_empty() || path == b"/" {
        return false;
    }
    let matches = |path: &[u8], folder| patterns.matched(OsStr::from_bytes(&path[1..]), folder).is_ignore();
    let itself = match (matches(path, false), matches(path, true)) {
        (as_file, as_folder) if as_file == as_folder => as_file,
        (_, as_folder) => as_folder == is_folder(),
    };
    itself || path::ancestors(path).skip(1).any(|folder| matches(folder, true))
}
