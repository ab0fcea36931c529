//! A row's name: the values of its key, escaped and joined by commas. A blob is `%x` and its hex digits.
//! A row whose key is null is `%r` and its rowid.

use super::catalog::{Class, Column, Table};
use super::dialect::Dialect;
use super::engine::Cell;
use super::render::{from_hex, is_number, to_hex};
use crate::error::{Code, Result};
use crate::providers::escape::{escape, escape_byte, unescape};

/// The name, less `.json`, of the row that has these values for [`Table::naming`].
pub fn name(key: &[Column], cells: &[Cell]) -> Vec<u8> {
    if let Some(rowid) = cells.get(key.len()).filter(|_| cells.iter().any(|cell| matches!(cell, Cell::Null))) {
        return [b"%r", rowid.bytes()].concat();
    }
    let (mut name, commas) = (Vec::new(), if key.len() > 1 { &b","[..] } else { b"" });
    for (place, (column, cell)) in key.iter().zip(cells).enumerate() {
        name.extend((place > 0).then_some(b','));
        let text = cell.bytes();
        // Such a name would be hidden, or taken for another file or for a number.
        let misleads = place == 0 && text.starts_with(b".")
            || key.len() == 1 && matches!(text, b"schema" | b"new")
            || column.class == Class::Loose && matches!(cell, Cell::Text(_)) && is_number(text);
        match (cell, text.split_first()) {
            (Cell::Blob(bytes), _) => {
                name.extend_from_slice(b"%x");
                to_hex(bytes, &mut name);
            }
            (_, Some((&first, rest))) if misleads => {
                escape_byte(first, &mut name);
                if !rest.is_empty() {
                    escape(rest, commas, &mut name);
                }
            }
            _ => escape(text, commas, &mut name),
        }
    }
    name
}

/// A literal for each column of the key in `name`.
pub fn literals(dialect: Dialect, table: &Table, name: &[u8]) -> Result<Vec<String>> {
    let parts: Vec<&[u8]> = name.split(|&byte| byte == b',' && table.key.len() > 1).collect();
    if parts.len() != table.key.len() {
        return Err(Code::NotFound.into());
    }
    let literal = |(column, part): (&Column, &[u8])| match part.strip_prefix(b"%x").and_then(from_hex) {
        Some(bytes) => Ok(dialect.blob(&bytes)),
        None if matches!(column.class, Class::Number | Class::Loose) && is_number(part) => {
            Ok(String::from_utf8_lossy(part).into())
        }
        None => dialect.text(&unescape(part)),
    };
    table.key.iter().zip(parts).map(literal).collect()
}

/// `COLUMN = VALUE` for each column of the key in `name`, joined by `separator`.
pub fn equations(dialect: Dialect, table: &Table, name: &[u8], separator: &str) -> Result<String> {
    if let Some((rowid, number)) = table.rowid.as_ref().zip(name.strip_prefix(b"%r").filter(|it| is_number(it))) {
        return Ok(format!("{} = {}", rowid.sql, String::from_utf8_lossy(number)));
    }
    let pairs = table.key.iter().zip(literals(dialect, table, name)?);
    Ok(pairs.map(|(column, value)| format!("{} = {value}", column.sql)).collect::<Vec<_>>().join(separator))
}
