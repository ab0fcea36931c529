//! Making a mount's rules cover each way to a row.

use bstr::BString;

use crate::error::Result;
use crate::providers::escape::{key_of, name_of};
use crate::vfs::path;

/// A table answers to any escaping of its name, and a row to its name without `.json`.
pub fn spelling(path: &[u8]) -> BString {
    let usual = |(depth, name): (usize, &[u8])| match depth {
        0 => name_of(&key_of(name)),
        1 if !name.ends_with(b".json") && !matches!(name, b"rows.csv" | b"rows.jsonl" | b".actions") => {
            [name, b".json"].concat()
        }
        _ => name.to_vec(),
    };
    path::names(path).enumerate().map(usual).fold("/".into(), |above, name| path::join(&above, &name))
}

/// The files of all rows, of each table in which `pattern` could hide one.
pub fn views_of(pattern: &str) -> Result<Vec<String>> {
    let may_name_a_row =
        !pattern.contains('/') && (pattern.ends_with(".json") || pattern.contains(['*', '?', '[', '{']));
    Ok(match pattern.trim_matches('/').rsplit_once('/') {
        Some((table, _)) => vec![format!("/{table}/rows.{{jsonl,csv}}")],
        None => Vec::from_iter(may_name_a_row.then(|| "rows.{jsonl,csv}".to_owned())),
    })
}
