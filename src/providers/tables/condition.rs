//! An action's `where`: `{"age": {"$gte": 18}, "$or": [{"city": "Oslo"}, {"city": null}]}`.

use serde_json::Value;

use super::catalog::{Class, Column, Table};
use super::dialect::Dialect;
use crate::error::{Error, Result};

/// The condition in SQL. Its depth is bounded by that of the JSON parser.
pub fn condition(dialect: Dialect, table: &Table, filter: &Value) -> Result<String> {
    let members = filter.as_object().ok_or_else(|| Error::invalid("a condition must be an object"))?;
    let part = |(name, value): (&String, &Value)| match (name.as_str(), value) {
        // A list that a program has built from nothing must not stand for every row.
        ("$and" | "$or", Value::Array(parts))
            if name == "$and" && parts.is_empty() || parts.iter().any(|part| *part == serde_json::json!({})) =>
        {
            Err(Error::invalid(format!("an empty condition in {name} would take in every row")))
        }
        ("$and" | "$or", _) => {
            joined(items(name, value)?.iter().map(|item| condition(dialect, table, item)), name == "$and")
        }
        ("$not", _) => Ok(format!("NOT {}", condition(dialect, table, value)?)),
        (_, Value::Object(tests)) if !tests.is_empty() => {
            joined(tests.iter().map(|(operator, value)| test(dialect, table.column(name)?, operator, value)), true)
        }
        _ => test(dialect, table.column(name)?, "$eq", value),
    };
    joined(members.iter().map(part), true)
}

fn joined(parts: impl Iterator<Item = Result<String>>, all: bool) -> Result<String> {
    let (joint, neutral) = if all { (" AND ", "1 = 1") } else { (" OR ", "1 = 0") };
    let parts = parts.collect::<Result<Vec<_>>>()?;
    Ok(format!("({})", if parts.is_empty() { neutral.into() } else { parts.join(joint) }))
}

fn items<'v>(operator: &str, value: &'v Value) -> Result<&'v [Value]> {
    value.as_array().map(Vec::as_slice).ok_or_else(|| Error::invalid(format!("{operator} takes an array")))
}

fn test(dialect: Dialect, column: &Column, operator: &str, value: &Value) -> Result<String> {
    let literal = |value: &Value| match value {
        // MySQL would compare with 0, and so pick out other rows.
        Value::String(text)
            if dialect == Dialect::Mysql && column.class == Class::Number && text.parse::<f64>().is_err() =>
        {
            Err(Error::invalid(format!("'{}' holds numbers, and {value} is not one", column.name)))
        }
        _ => dialect.literal(column, &value.to_string()),
    };
    let comparison =
        [("$eq", "="), ("$ne", "<>"), ("$gt", ">"), ("$gte", ">="), ("$lt", "<"), ("$lte", "<="), ("$like", "LIKE")];
    let rest = match (operator, value) {
        ("$eq", Value::Null) | ("$isNull", Value::Bool(true)) => "IS NULL".into(),
        ("$ne", Value::Null) | ("$isNull", Value::Bool(false)) => "IS NOT NULL".into(),
        ("$in" | "$notIn", _) => match items(operator, value)?.iter().map(literal).collect::<Result<Vec<_>>>()? {
            none if none.is_empty() => return joined(std::iter::empty(), operator == "$notIn"),
            list => format!("{}IN ({})", if operator == "$in" { "" } else { "NOT " }, list.join(", ")),
        },
        ("$between", Value::Array(ends)) if ends.len() == 2 => {
            format!("BETWEEN {} AND {}", literal(&ends[0])?, literal(&ends[1])?)
        }
        _ if let Some((_, sign)) = comparison.iter().find(|(name, _)| *name == operator) => {
            format!("{sign} {}", literal(value)?)
        }
        _ => {
            return Err(Error::invalid(format!("bad test '{operator}' of '{}'", column.name)).hint(
                "known: $eq $ne $gt $gte $lt $lte $like, $in and $notIn [..], $between [LOW, HIGH], $isNull true",
            ));
        }
    };
    Ok(format!("{} {rest}", column.sql))
}
