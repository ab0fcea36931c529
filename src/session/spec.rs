//! A mount as a user describes it, and turning that into a mount.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::Regex;

use super::{layers, locations};
use crate::command::nearest;
use crate::error::{Error, Result};
use crate::providers::{self, Options, Source, SourceKind, host, host_path};
use crate::stream::Limits;
use crate::vfs::{Mode, Mount, Policy, Rule, Rules};

/// A mount that has been described and not yet checked.
#[derive(Clone)]
pub struct MountSpec {
    pub(super) path: String,
    /// With variables filled in.
    pub(super) source: String,
    /// As it was written.
    pub(super) written: String,
    /// The host folder that relative paths start at.
    pub(super) base: PathBuf,
    /// Where it was written, for messages.
    pub(super) origin: String,
    pub(super) options: Options,
}

impl MountSpec {
    /// `source` at `path`, in its default mode.
    pub fn new(path: &str, source: &str) -> MountSpec {
        let (path, source) = (path.to_owned(), source.to_owned());
        MountSpec {
            origin: path.clone(),
            written: source.clone(),
            path,
            source,
            base: ".".into(),
            options: Options::default(),
        }
    }

    /// Reads `PATH:SOURCE[:MODE]`.
    pub fn parse(text: &str) -> Result<MountSpec> {
        let (path, rest) = text.split_once(':').filter(|(path, _)| path.starts_with('/')).ok_or_else(|| {
            Error::usage("a mount is PATH:SOURCE[:MODE], where PATH starts with /").hint("such as /data:./folder:ro")
        })?;
        // An overlay's name may hold colons of its own.
        let plain =
            || rest.rsplit_once(':').filter(|(_, mode)| mode.parse::<Mode>().is_ok()).map(|(source, _)| source.len());
        Ok(match rest.find(":cow=").or_else(plain) {
            Some(colon) => MountSpec::new(path, &rest[..colon]).with("mode", &rest[colon + 1..]),
            None => MountSpec::new(path, rest),
        })
    }

    /// The same with a setting, as in the configuration file.
    pub fn with(mut self, key: &str, value: impl Into<toml::Value>) -> MountSpec {
        self.options.insert(key, value.into(), &self.origin);
        self
    }

    /// Becomes `other`, but keeps its own rules and bars on actions: another source or mode must not show more.
    pub fn replace_with(&mut self, mut other: MountSpec) {
        ["rules", "actions", "block_actions"].iter().for_each(|key| other.options.inherit(key, &self.options));
        *self = other;
    }

    /// Where it is to be mounted.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// Checks it and makes the mount, which connects on first use.
    pub fn build(mut self, limits: &Limits) -> Result<Mount> {
        let origin = self.origin.clone();
        self.assemble(limits).map_err(|error| if error.has_subject() { error } else { error.about(origin) })
    }

    fn assemble(&mut self, limits: &Limits) -> Result<Mount> {
        if !self.path.starts_with('/') {
            return Err(Error::invalid(format!("the path '{}' is not absolute", self.path))
                .hint(format!("write /{}", self.path)));
        }
        let (kind, rest) = kind_of(&self.source)?;
        if let Some((_, word)) = rest.rsplit_once(':').filter(|_| names_a_file(kind, rest))
            && word.chars().all(|letter| letter.is_alphabetic() || letter == '-')
            && !host_path(rest, &self.base)?.exists()
        {
            return Err(Error::invalid(format!("there is no '{rest}', and '{word}' is not taken as a mode"))
                .hint("modes are ro, rw and cow; the configuration file has them as mode = \"ro\""));
        }
        let options = &mut self.options;
        let mode = options.take_with("mode", |text: String| layers::parse_mode(&text, &self.base))?;
        let (mode, upper) = mode.unwrap_or((kind.default_mode, None));
        let description = options.take("description")?.unwrap_or_default();
        let rules = options.take_with("rules", |rules| compile_rules(kind, &self.path, rules))?;
        let tools = options.take("tools")?.or_else(|| kind.tools.map(String::from));
        let skills = options.take("skills")?;
        let policy = Policy {
            ceiling: options.take_with("actions", |level: String| Policy::ceiling_of(&level))?,
            allowed: options.take_list("allow_actions")?,
            blocked: options.take_list("block_actions")?,
        };
        if kind.lasting || upper.is_some() {
            locations::hide_own_files();
        }
        let mut connect = (kind.prepare)(&mut Source {
            text: &self.source,
            rest,
            mode,
            base: &self.base,
            limits,
            policy: &policy,
            has_rules: rules.is_some(),
            options,
        })?;
        let keeps_history = upper.is_some() || kind.keeps_history;
        let is_thrown_away = matches!(upper, Some(layers::Upper::Memory));
        let identity = || identity(kind, &self.source, rest, &self.base);
        connect = layers::add_cache(connect, options, &self.base, identity)?;
        if let Some(upper) = upper {
            connect = layers::add_overlay(connect, upper, &identity(), limits);
        }
        if let Some((key, origin, known)) = options.leftover() {
            return Err(unknown_key(key, known).about(origin));
        }
        let mut mount = Mount::lazy(&self.path, connect).with_mode(mode);
        (mount.kind, mount.source, mount.description) = (kind.name, redact(&self.written), description);
        (mount.policy, mount.tools, mount.skills) = (policy, tools, skills);
        (mount.is_polled, mount.is_quick_to_walk) = (kind.is_polled, kind.is_quick_to_walk);
        // In an overlay a name is only marked as removed.
        mount.renumbers = kind.renumbers && mode == Mode::ReadWrite;
        (mount.keeps_history, mount.lasting) = (keeps_history, kind.lasting && !is_thrown_away);
        Ok(match rules {
            Some(rules) => mount.with_rules(rules),
            None => mount,
        })
    }
}

/// Compiles a mount's rules, with more that hide whatever would show the same files.
fn compile_rules(kind: &SourceKind, mount: &str, written: IndexMap<String, Rule>) -> Result<Rules> {
    let mut rules = Vec::new();
    for (pattern, rule) in written {
        // In `.gitignore` a start of `./`, or of the mount's own path, would match nothing.
        let (sign, bare) = pattern.split_at(pattern.starts_with('!').into());
        let within = |start: &str| bare.strip_prefix(start).filter(|rest| rest.starts_with('/'));
        let meant = within(".").or_else(|| within(mount.trim_end_matches('/'))).map(|rest| format!("{sign}{rest}"));
        rules.extend(meant.into_iter().chain([pattern]).map(|pattern| (pattern, rule)));
    }
    let hidden = rules.iter().filter(|(pattern, rule)| *rule == Rule::Hidden && !pattern.starts_with('!'));
    let views = hidden.map(|(pattern, _)| (kind.views_of)(pattern)).collect::<Result<Vec<_>>>()?;
    rules.extend(views.into_iter().flatten().map(|view| (view, Rule::Hidden)));
    Ok(Rules::new(rules.iter().map(|(pattern, rule)| (pattern.as_str(), *rule)))?.with_spelling(kind.spelling))
}

/// The kind of a source, and what follows its prefix.
pub(super) fn kind_of(source: &str) -> Result<(&'static SourceKind, &str)> {
    let prefixes = || providers::KINDS.iter().flat_map(|kind| kind.prefixes.iter().map(move |prefix| (kind, *prefix)));
    let found = prefixes().find_map(|(kind, prefix)| {
        Some((kind, source.strip_prefix(prefix).filter(|rest| prefix.contains(':') || rest.is_empty())?))
    });
    match (found, source.split_once(':')) {
        (Some(found), _) => Ok(found),
        _ if source.is_empty() => Err(Error::invalid("the source is empty").hint("write . for the current folder")),
        (None, Some((scheme, _))) if scheme.chars().all(|c| c.is_ascii_alphanumeric()) => {
            let known: Vec<&str> = prefixes().map(|(_, prefix)| prefix).collect();
            Err(Error::invalid(format!("unknown kind of source or mode in '{}'", redact(source))).hint(format!(
                "this build has {}; modes are ro, rw and cow; a folder with a colon starts with ./",
                known.join(" ")
            )))
        }
        (None, _) => Ok((&host::KIND, source)),
    }
}

/// Whether what follows a source's prefix is a host path.
pub(super) fn names_a_file(kind: &SourceKind, rest: &str) -> bool {
    kind.names_a_file && !rest.contains("://")
}

/// A name for a source that is the same however its path is spelt, and when its password changes.
fn identity(kind: &SourceKind, source: &str, rest: &str, base: &Path) -> String {
    match host_path(rest, base).ok().filter(|_| names_a_file(kind, rest)) {
        Some(path) => format!("{}:{}", kind.name, host::private::resolve(&path).display()),
        None => source
            .split_once("://")
            .and_then(|(scheme, rest)| Some(format!("{scheme}://{}", rest.rsplit_once('@')?.1)))
            .unwrap_or_else(|| source.to_owned()),
    }
}

pub(super) fn unknown_key(key: &str, known: &[&str]) -> Error {
    Error::invalid(format!("unknown key '{key}'")).hint(match nearest(&key.to_lowercase(), known.iter().copied()) {
        Some(near) => format!("did you mean '{near}'?"),
        None => format!("known here: {}", known.join(", ")),
    })
}

/// A source with nothing left in it that could be a credential: a URL's user and query, a web address's path, or a
/// command's arguments.
pub(super) fn redact(source: &str) -> String {
    let Some((scheme, rest)) = source.split_once("://").filter(|(scheme, _)| !scheme.contains(char::is_whitespace))
    else {
        return match source.split_once(char::is_whitespace) {
            Some((command, _)) if source.starts_with("mcp:") && !command.contains('=') => format!("{command} …"),
            Some(_) if source.starts_with("mcp:") => "mcp:…".to_owned(),
            _ => source.to_owned(),
        };
    };
    let place = rest.rsplit('@').next().unwrap_or(rest);
    let ends: &[char] = if scheme.ends_with("http") || scheme.ends_with("https") { &['/', '?'] } else { &['?'] };
    format!("{scheme}://{}", place.split(ends).next().unwrap_or(place))
}

/// A command line without its passwords, keys and the arguments of an `mcp:` source, for logs and history.
pub fn redact_text(text: &str) -> Cow<'_, str> {
    static PASSWORD: LazyLock<Regex> = LazyLock::new(|| {
        let pattern =
            r#"(?i)(://[^:/@ ]*:)[^ ]+(@)|((?:password|token|secret|key)\w*=)[^ &,]+|(["']mcp:)[^"']* [^"']*"#;
        Regex::new(pattern).expect("a fixed pattern")
    });
    if text.contains("mount") { PASSWORD.replace_all(text, "$1$3$4***$2") } else { text.into() }
}

#[cfg(test)]
mod tests {
    use super::{redact, redact_text};

    #[test]
    fn no_credential_survives_redaction() {
        assert_eq!(redact("store:postgres://me:p@ss/w@db:5432/shop?password=x"), "store:postgres://db:5432/shop");
        assert_eq!(redact("feed:https://example.com/secret-path?key=1"), "feed:https://example.com");
        assert_eq!(redact("mcp:server --token x https://u:p@example.com"), "mcp:server …");
        assert_eq!(redact_text("mount 'mcp:server --token x' /g"), "mount 'mcp:***' /g");
        assert_eq!(
            redact_text("mount feed:https://example.com/?Key=x /f"),
            "mount feed:https://example.com/?Key=*** /f"
        );
        assert_eq!(redact("./my folder"), "./my folder");
    }
}
