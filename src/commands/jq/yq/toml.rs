//! Values from TOML and to it. Writing is editing, so that all that does not change keeps its comments and layout.

use toml_edit::{ArrayOfTables, DocumentMut, InlineTable, Item, Table, TableLike};

use crate::commands::jq::eval::{Outcome, error, type_error};
use crate::commands::jq::value::{Object, Value, number};
use crate::error::{Error, Result};
use crate::stream::{Limit, check};

fn parse(text: &str) -> Result<DocumentMut> {
    text.parse().map_err(|problem| Error::invalid(format!("invalid TOML: {problem}")))
}

pub fn read(text: &str) -> Result<Vec<Value>> {
    Ok(vec![from_table(parse(text)?.as_table())])
}

fn from_table(table: &dyn TableLike) -> Value {
    table.iter().map(|(key, item)| (key.into(), from_item(item))).collect::<Object>().into()
}

fn from_item(item: &Item) -> Value {
    match item {
        Item::None => Value::Null,
        Item::Value(value) => from_inline(value),
        Item::Table(table) => from_table(table),
        Item::ArrayOfTables(tables) => tables.iter().map(|table| from_table(table)).collect(),
    }
}

fn from_inline(value: &toml_edit::Value) -> Value {
    match value {
        toml_edit::Value::String(text) => text.value().as_str().into(),
        toml_edit::Value::Integer(whole) => number::parse(whole.value().to_string().as_bytes()).into(),
        toml_edit::Value::Float(real) => number::parse(format!("{:?}", real.value()).as_bytes()).into(),
        toml_edit::Value::Boolean(truth) => (*truth.value()).into(),
        toml_edit::Value::Datetime(time) => time.value().to_string().as_str().into(),
        toml_edit::Value::Array(items) => items.iter().map(from_inline).collect(),
        toml_edit::Value::InlineTable(table) => from_table(table),
    }
}

/// The text with its contents changed to `value`.
pub fn edit(text: &str, value: &Value) -> Outcome<Vec<u8>> {
    let Value::Object(object) = value else { return Err(type_error(value, "cannot be a TOML document")) };
    let mut document = parse(text)?;
    update_table(document.as_table_mut(), object, false, 0)?;
    Ok(document.to_string().into_bytes())
}

fn update_table(table: &mut dyn TableLike, object: &Object, is_inline: bool, depth: usize) -> Outcome<()> {
    check().and(Limit::Nesting.check(depth))?;
    let stale: Vec<String> =
        table.iter().map(|(key, _)| key.to_owned()).filter(|key| object.get(&key.as_str().into()).is_none()).collect();
    stale.iter().for_each(|key| drop(table.remove(key)));
    for (key, value) in object.members() {
        match table.get_mut(key.as_str()) {
            Some(item) if from_item(item) == *value => {}
            Some(item) => update(item, value, is_inline, depth + 1)?,
            None => {
                let mut item = Item::None;
                update(&mut item, value, is_inline, depth + 1)?;
                table.insert(key.as_str(), item);
            }
        }
    }
    Ok(())
}

fn update(item: &mut Item, value: &Value, is_inline: bool, depth: usize) -> Outcome<()> {
    let rows = value
        .as_array()
        .unwrap_or_default()
        .iter()
        .map(|row| if let Value::Object(row) = row { Some(row) } else { None });
    let rows = rows.collect::<Option<Vec<_>>>().filter(|rows| !rows.is_empty() && !is_inline && !item.is_value());
    if let Some(rows) = rows {
        let mut old = item.as_array_of_tables().cloned().unwrap_or_default().into_iter();
        let row = |row: &&std::rc::Rc<Object>| {
            let mut table = old.next().unwrap_or_default();
            update_table(&mut table, row, false, depth).map(|()| table)
        };
        *item = Item::ArrayOfTables(rows.iter().map(row).collect::<Outcome<ArrayOfTables>>()?);
    } else if let Value::Object(object) = value {
        if !item.is_table_like() {
            *item = if is_inline { Item::Value(InlineTable::new().into()) } else { Item::Table(Table::new()) };
        }
        let is_inline = item.is_value();
        item.as_table_like_mut().map_or(Ok(()), |table| update_table(table, object, is_inline, depth))?;
    } else {
        let mut new = inline(value, depth)?;
        item.as_value().into_iter().for_each(|old| *new.decor_mut() = old.decor().clone());
        *item = Item::Value(new);
    }
    Ok(())
}

fn inline(value: &Value, depth: usize) -> Outcome<toml_edit::Value> {
    check().and(Limit::Nesting.check(depth))?;
    Ok(match value {
        Value::Null => return Err(error("TOML has no null")),
        Value::Bool(truth) => (*truth).into(),
        Value::Number(real) if real.fract() == 0.0 && real.abs() < 9e18 => (*real as i64).into(),
        Value::Number(real) => (*real).into(),
        Value::Literal(literal) => literal.text.as_str().parse::<i64>().map_or(literal.value.into(), Into::into),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => {
            items.iter().map(|item| inline(item, depth + 1)).collect::<Outcome<toml_edit::Array>>()?.into()
        }
        Value::Object(object) => {
            let mut table = InlineTable::new();
            update_table(&mut table, object, true, depth).map(|()| table.into())?
        }
    })
}
