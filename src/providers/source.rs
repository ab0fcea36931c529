//! A source as a user names it, with its options, and how each kind of provider reads that.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::DeserializeOwned;

use crate::error::{Code, Error, Result};
use crate::stream::Limits;
use crate::vfs::{Connect, Mode, Policy, Spelling};

/// One kind of source: all that is known of it before it connects.
pub struct SourceKind {
    /// What `mount` calls it.
    pub name: &'static str,
    /// How its sources start. One with no `:` is the whole source.
    pub prefixes: &'static [&'static str],
    /// How its sources are written, and what they are, for the manual.
    pub summary: (&'static str, &'static str),
    /// The settings that it takes beyond those of every mount, each with what it does.
    pub settings: &'static [(&'static str, &'static str)],
    /// The mode of a mount that names none.
    pub default_mode: Mode,
    /// Checks the source and takes the options that it knows, with no slow work: that belongs in the [`Connect`].
    pub prepare: fn(&mut Source) -> Result<Connect>,
    /// Whether what follows the prefix is a host path, unless it is a URL.
    pub names_a_file: bool,
    /// Its [`Mount::lasting`](crate::Mount::lasting).
    pub lasting: bool,
    /// Its [`Mount::keeps_history`](crate::Mount::keeps_history).
    pub keeps_history: bool,
    /// Its [`Mount::is_polled`](crate::Mount::is_polled).
    pub is_polled: bool,
    /// Its [`Mount::renumbers`](crate::Mount::renumbers).
    pub renumbers: bool,
    /// Its [`Mount::is_quick_to_walk`](crate::Mount::is_quick_to_walk).
    pub is_quick_to_walk: bool,
    /// The folder of its tools, if not the usual one.
    pub tools: Option<&'static str>,
    /// How rules are to read a path, if a file answers to several names.
    pub spelling: Option<Spelling>,
    /// The patterns of the unlisted files that would show what a pattern hides. It fails if nothing would hide it.
    pub views_of: fn(&str) -> Result<Vec<String>>,
}

impl SourceKind {
    /// What most kinds have, for the fields that a kind leaves out.
    pub const USUAL: SourceKind = SourceKind {
        name: "",
        prefixes: &[],
        summary: ("", ""),
        settings: &[],
        default_mode: Mode::ReadOnly,
        prepare: |_| Err(Code::Unsupported.into()),
        names_a_file: false,
        lasting: true,
        keeps_history: false,
        is_polled: false,
        renumbers: false,
        is_quick_to_walk: false,
        tools: None,
        spelling: None,
        views_of: |_| Ok(Vec::new()),
    };
}

/// A source to be mounted.
pub struct Source<'a> {
    /// All of it, with variables filled in. It may hold credentials, so no message may show it.
    pub text: &'a str,
    /// What follows the prefix.
    pub rest: &'a str,
    /// The mount's mode. Under `cow` the source is written only when changes are applied.
    pub mode: Mode,
    /// The host folder that relative paths start at.
    pub base: &'a Path,
    /// The namespace's limits.
    pub limits: &'a Limits,
    /// Which of its actions may run, for a source that has another way to the same effect.
    pub policy: &'a Policy,
    /// Whether the mount has rules, which a source must not let one write get around.
    pub has_rules: bool,
    /// The mount's other settings.
    pub options: &'a mut Options,
}

/// The host path that `text` names: `~` is the host's home, and a relative path starts at `base`.
pub fn host_path(text: &str, base: &Path) -> Result<PathBuf> {
    match text.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/')) {
        Some(rest) => {
            let home = std::env::home_dir().ok_or_else(|| Error::invalid("cannot expand ~: HOME is not set"))?;
            Ok(home.join(rest.trim_start_matches('/')))
        }
        None => Ok(std::path::absolute(base.join(text))?),
    }
}

/// The settings of a mount. Whoever knows one takes it, and any that are left are errors.
#[derive(Clone, Default)]
pub struct Options {
    settings: Vec<Setting>,
    asked: Vec<&'static str>,
}

#[derive(Clone)]
struct Setting {
    key: String,
    value: toml::Value,
    /// Where it was written, such as `mounts.toml:7`.
    origin: String,
}

impl Options {
    /// Adds a setting that was written at `origin`.
    pub fn insert(&mut self, key: &str, value: toml::Value, origin: &str) {
        self.settings.retain(|setting| setting.key != key);
        self.settings.push(Setting { key: key.to_owned(), value, origin: origin.to_owned() });
    }

    /// Adds the setting `key` of `other`, unless it has its own.
    pub fn inherit(&mut self, key: &str, other: &Options) {
        if self.settings.iter().all(|setting| setting.key != key) {
            self.settings.extend(other.settings.iter().find(|setting| setting.key == key).cloned());
        }
    }

    /// Takes the value of `key`.
    pub fn take<T: DeserializeOwned>(&mut self, key: &'static str) -> Result<Option<T>> {
        self.take_with(key, Ok)
    }

    /// Takes a length of time.
    pub fn take_duration(&mut self, key: &'static str) -> Result<Option<Duration>> {
        self.take_with(key, |text: String| {
            let span = text.parse::<jiff::Span>().ok();
            let time = span.and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok());
            time.and_then(|time| Duration::try_from(time).ok())
                .ok_or_else(|| Error::invalid("expected a time such as \"30s\", \"5m\" or \"1h\""))
        })
    }

    /// Takes `true` or `false`, which on a command line is text.
    pub fn take_switch(&mut self, key: &'static str) -> Result<Option<bool>> {
        self.take_with(key, |value: toml::Value| {
            let switch = value.as_bool().or_else(|| value.as_str()?.parse().ok());
            switch.ok_or_else(|| Error::invalid("expected true or false"))
        })
    }

    /// Takes a list of words, which on a command line is one text with spaces in it.
    pub fn take_list(&mut self, key: &'static str) -> Result<Vec<String>> {
        let words = self.take_with(key, |value: toml::Value| match value {
            toml::Value::String(text) => Ok(text.split_whitespace().map(String::from).collect()),
            list => list.try_into().map_err(|_| Error::invalid("expected a list of names")),
        });
        words.map(Option::unwrap_or_default)
    }

    /// Takes the value of `key` and converts it. An error says where the value was written.
    pub fn take_with<T: DeserializeOwned, U>(
        &mut self,
        key: &'static str,
        convert: impl FnOnce(T) -> Result<U>,
    ) -> Result<Option<U>> {
        self.asked.push(key);
        let Some(index) = self.settings.iter().position(|setting| setting.key == key) else { return Ok(None) };
        let Setting { value, origin, .. } = self.settings.remove(index);
        // serde's own message would quote the value, which may be a secret.
        let value = value.try_into().map_err(|error: toml::de::Error| {
            let expected = error.message().rsplit_once("expected").map_or(" another kind of value", |(_, kind)| kind);
            Error::invalid(format!("expected{expected}"))
        });
        value.and_then(convert).map(Some).map_err(|error| error.about(format!("{origin}: bad value for '{key}'")))
    }

    /// A key that nobody has taken and where it was written, with the keys that were asked for.
    pub fn leftover(&self) -> Option<(&str, &str, &[&'static str])> {
        self.settings.first().map(|setting| (setting.key.as_str(), setting.origin.as_str(), self.asked.as_slice()))
    }
}
