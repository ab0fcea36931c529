//! `mount --save`: adding a mount to the configuration file, with the rest of the file left as it is.

use std::io::Write;
use std::path::Path;

use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, value};

use super::config;
use super::spec::{kind_of, names_a_file, redact};
use crate::error::{Error, Result};
use crate::providers::host::{draft, private};
use crate::providers::host_path;

/// Settings that can hold no secret.
const PLAIN_KEYS: [&str; 7] = ["mode", "description", "cache", "embeddings", "actions", "region", "profile"];

/// A mount to write down.
pub struct Saved<'a> {
    pub path: &'a str,
    pub source: &'a str,
    pub settings: Vec<(&'a str, &'a str)>,
}

/// Adds `mount`, in place of any at the same path. `first` goes before it in a file that has no mounts yet.
pub fn save(file: &Path, mount: &Saved, first: Option<&Saved>) -> Result<()> {
    let about = |error: Error| if error.has_subject() { error } else { error.about(file.display().to_string()) };
    let (old, form) = if file.exists() { config::read(file)? } else { Default::default() };
    let mut document: DocumentMut =
        old.parse().map_err(|error: toml_edit::TomlError| about(Error::invalid(error.message().to_owned())))?;
    // Comments at the end of the file stay above what is added.
    let mut trailing =
        document.trailing().as_str().filter(|text| text.contains('#')).map(|text| format!("{}\n\n", text.trim_end()));
    let list = document.entry("mount").or_insert(Item::ArrayOfTables(ArrayOfTables::new()));
    let list = list
        .as_array_of_tables_mut()
        .ok_or_else(|| about(Error::invalid("'mount' is not a list of [[mount]] tables")))?;
    for mount in first.filter(|_| list.is_empty()).into_iter().chain([mount]) {
        let mut table = table(mount)?;
        let text = |table: &Table, key| table.get(key).and_then(Item::as_str).map(str::to_owned);
        let same_path = |old: &&mut Table| {
            text(old, "path").zip(text(&table, "path")).is_some_and(|(old, new)| config::is_same_path(&old, &new))
        };
        if let Some(old) = list.iter_mut().find(same_path) {
            // Its rules and comments still hold. Another source must not get its credentials or its cached files.
            let is_same_source = text(old, "source") == text(&table, "source");
            let is_general = |key: &str| key != "cache_file" && config::SETTINGS.iter().any(|(name, _)| *name == key);
            old.retain(|key, _| key != "mode" && (is_same_source || is_general(key)));
            old.extend(std::mem::take(&mut table));
        }
        if !table.is_empty() {
            trailing.take().into_iter().for_each(|comments| table.decor_mut().set_prefix(comments));
            list.push(table);
        }
    }
    if trailing.is_none() {
        document.set_trailing("");
    }
    replace(file, &form.write(&document.to_string())).map_err(about)
}

fn table(mount: &Saved) -> Result<Table> {
    let mut table = Table::new();
    table["path"] = value(literal(mount.path));
    table["source"] = value(portable_source(mount.source)?);
    for &(key, text) in &mount.settings {
        if !PLAIN_KEYS.contains(&key) || text.contains("://") {
            return Err(secret_error(&format!("'{key}'")));
        }
        table[key] = match text.strip_prefix("cow=").filter(|overlay| key == "mode" && *overlay != "memfs") {
            Some(overlay) => value(format!("cow={}", absolute(overlay)?)),
            None if key == "description" => value(text),
            None => value(literal(text)),
        };
    }
    Ok(table)
}

/// The source as it must be written to mean the same from the configuration's folder, with no secret in it.
fn portable_source(source: &str) -> Result<String> {
    let (kind, rest) = kind_of(source)?;
    let Some((scheme, after)) = source.split_once("://") else {
        if names_a_file(kind, rest) {
            return Ok(format!("{}{}", &source[..source.len() - rest.len()], absolute(rest)?));
        }
        let suspect = ["token", "key", "secret", "pass"].iter().any(|word| source.to_lowercase().contains(word));
        return if suspect && redact(source) != source {
            Err(secret_error("this command"))
        } else {
            Ok(literal(source))
        };
    };
    match after.rsplit_once('@').map(|(user, place)| (user.split_once(':'), place)) {
        _ if after.contains('?') && !after.rsplit('?').next().is_some_and(is_plain_query) => {
            Err(secret_error("a URL's query"))
        }
        Some((Some((user, _)), place)) if scheme.contains("postgres") => {
            Ok(format!("{scheme}://{user}:${{PGPASSWORD}}@{place}"))
        }
        Some((Some((user, _)), place)) if scheme.contains("mysql") => {
            Ok(format!("{scheme}://{user}:${{MYSQL_PWD}}@{place}"))
        }
        Some((password, _)) if password.is_some() || scheme.contains("http") => Err(secret_error("a URL's user")),
        _ => Ok(literal(source)),
    }
}

fn is_plain_query(query: &str) -> bool {
    query.split('&').all(|pair| pair.starts_with("ssl") && !pair.contains("password"))
}

fn secret_error(what: &str) -> Error {
    Error::invalid(format!("not saved, since {what} may hold a secret"))
        .hint("add it to the file by hand, with ${NAME} for the secret")
}

fn absolute(path: &str) -> Result<String> {
    let text =
        if path.starts_with('~') { path.to_owned() } else { host_path(path, Path::new("."))?.display().to_string() };
    Ok(literal(&text))
}

/// `text` as it must be written to name no variable.
fn literal(text: &str) -> String {
    text.replace("${", "$${")
}

fn replace(file: &Path, bytes: &[u8]) -> Result<()> {
    let file = file.canonicalize().or_else(|_| std::path::absolute(file))?;
    private::make_folder(file.parent().unwrap_or(&file))?;
    draft::replace(&file, |new| Ok(new.write_all(bytes)?))
}
