//! Reading `mounts.toml`. Every error gives the file and the line.

use std::ops::Range;
use std::path::Path;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use toml::Spanned;

use super::MountSpec;
use super::spec::unknown_key;
use crate::error::{Error, Result};
use crate::providers::Options;
use crate::text::saved::Form;
use crate::vfs::path;

/// The settings of every mount, each with what it does.
pub const SETTINGS: &[(&str, &str)] = &[
    ("path", "where it is mounted; an absolute path"),
    ("source", "what is mounted; a relative path starts at the file's folder, and ${NAME} is the host's variable"),
    ("mode", "ro, rw, cow, cow=FILE or cow=memfs"),
    ("description", "what agents are told of it"),
    ("rules", "a table from patterns, as in .gitignore, to \"hidden\" or \"ro\""),
    ("actions", "which tools and actions run, by severity: \"safe\", \"standard\" or \"full\" (the default)"),
    ("allow_actions", "a list of names that run whatever their severity"),
    ("block_actions", "a list of names that never run"),
    ("tools", "the folder in it whose tools are shown in /.agents/tools; the default is \".agents/tools\""),
    ("skills", "the same for /.agents/skills; the default is \".agents/skills\""),
    ("cache", "how long listings and contents are remembered, such as \"5m\""),
    ("cache_file", "a store that keeps them between runs, and serves them when the source is down"),
];

type Table = indexmap::IndexMap<Spanned<String>, toml::Value>;

#[derive(Deserialize)]
struct File {
    #[serde(default)]
    mount: Vec<Spanned<Table>>,
}

/// The mounts in a configuration file.
pub fn load(file: &Path) -> Result<Vec<MountSpec>> {
    let (text, _) = read(file)?;
    let origin = |span: Range<usize>| format!("{}:{}", file.display(), text[..span.start].matches('\n').count() + 1);
    let bad =
        |error: toml::de::Error| Error::invalid(error.message().to_owned()).about(origin(error.span().unwrap_or(0..0)));
    let top: Table = toml::from_str(&text).map_err(|error| bad(error).hint("it must be valid TOML"))?;
    if let Some(key) = top.keys().find(|key| key.get_ref() != "mount") {
        return Err(unknown_key(key.get_ref(), &["mount"]).about(origin(key.span())));
    }
    let parsed: File = toml::from_str(&text).map_err(|error| bad(error).hint("start each mount with [[mount]]"))?;
    let mut specs: Vec<MountSpec> = Vec::new();
    for table in parsed.mount {
        let spec = mount(table, file, &origin)?;
        if let Some(earlier) = specs.iter().find(|earlier| is_same_path(&earlier.path, &spec.path)) {
            let error = Error::invalid(format!("{} is already mounted at {}", spec.path, earlier.origin));
            return Err(error.about(spec.origin).hint("remove one, or change its path"));
        }
        specs.push(spec);
    }
    Ok(specs)
}

/// The text of a file, and how it was saved.
pub(crate) fn read(file: &Path) -> Result<(String, Form)> {
    let read = std::fs::read(file).map_err(Error::from).and_then(|bytes| Form::read(&bytes));
    read.map_err(|error| error.about(file.display().to_string()))
}

/// Whether two mounts are at one path, however each is written.
pub fn is_same_path(one: &str, other: &str) -> bool {
    path::clean(b"/", one.as_bytes()) == path::clean(b"/", other.as_bytes())
}

fn mount(table: Spanned<Table>, file: &Path, origin: &dyn Fn(Range<usize>) -> String) -> Result<MountSpec> {
    let (mut options, mut place) = (Options::default(), origin(table.span()));
    let keys: Vec<(String, String)> =
        table.get_ref().keys().map(|key| (key.get_ref().clone(), origin(key.span()))).collect();
    let written =
        table.get_ref().iter().find(|(key, _)| key.get_ref() == "source").and_then(|(_, value)| value.as_str());
    let written = written.unwrap_or_default().to_owned();
    for ((key, line), mut value) in keys.iter().zip(table.into_inner().into_values()) {
        // A description is shown to agents, so it is never a way to a variable.
        if key != "description" {
            fill_in(&mut value).map_err(|error| error.about(line))?;
        }
        options.insert(key, value, line);
    }
    let mut required = |key: &'static str| {
        options.take::<String>(key)?.ok_or_else(|| {
            let slip = keys.iter().find(|(other, _)| crate::command::nearest(&other.to_lowercase(), [key]).is_some());
            match slip {
                Some((other, line)) => unknown_key(other, &[key]).about(line),
                None => Error::invalid(format!("this mount has no '{key}'"))
                    .about(&place)
                    .hint(format!("add {key} = \"…\"")),
            }
        })
    };
    let (path, source) = (required("path")?, required("source")?);
    let at_fault = if path.starts_with('/') { "source" } else { "path" };
    if let Some((_, line)) = keys.iter().find(|(key, _)| key == at_fault) {
        place.clone_from(line);
    }
    let base = std::path::absolute(file)?.parent().map(Path::to_owned).unwrap_or_default();
    Ok(MountSpec { path, source, written, base, origin: place, options })
}

fn fill_in(value: &mut toml::Value) -> Result<()> {
    match value {
        toml::Value::String(text) => *text = expand(text)?,
        toml::Value::Array(items) => items.iter_mut().try_for_each(fill_in)?,
        toml::Value::Table(table) => table.iter_mut().try_for_each(|(_, value)| fill_in(value))?,
        _ => {}
    }
    Ok(())
}

/// Replaces each `${NAME}` with the host's variable. `$${` is a plain `${`.
fn expand(mut text: &str) -> Result<String> {
    let mut filled = String::new();
    while let Some((before, after)) = text.split_once("${") {
        filled += before;
        if before.ends_with('$') {
            filled.push('{');
            text = after;
            continue;
        }
        let name;
        (name, text) =
            after.split_once('}').ok_or_else(|| Error::invalid("a ${ is not closed").hint("write ${NAME}"))?;
        let value = std::env::var(name).map_err(|_| {
            Error::invalid(format!("the variable {name} is not set"))
                .hint(format!("export {name} before starting grasp"))
        })?;
        // A user or password in a URL stays one, whatever characters it has.
        let in_authority = filled.rsplit_once("://").is_some_and(|(_, authority)| !authority.contains(['/', '@', ' ']));
        if in_authority && text.split(['/', ' ']).next().is_some_and(|rest| rest.contains('@')) {
            filled.extend(utf8_percent_encode(&value, NON_ALPHANUMERIC));
        } else {
            filled += &value;
        }
    }
    Ok(filled + text)
}
