//! TOML, through toml_edit, which keeps the text that it has not been asked to change.

use toml_edit::{DocumentMut, InlineTable, Item, Key, Table, TableLike, Value};

use super::Format;
use super::tree::{Edit, Node, Step, Type, cannot_keep};
use crate::error::{Error, Result};

pub const FORMAT: Format =
    Format { name: "TOML", parse, edit, number: |text| Some(value_node(&text.parse().ok()?)), is_tagged: |_, _| false };

fn read(text: &str) -> Result<DocumentMut> {
    text.parse().map_err(|error: toml_edit::TomlError| {
        let line =
            text.bytes().take(error.span().map_or(0, |span| span.start)).filter(|&byte| byte == b'\n').count() + 1;
        Error::invalid(format!("invalid TOML: {} at line {line}", error.message().trim_end()))
    })
}

fn parse(text: &str) -> Result<Node> {
    Ok(table_node(read(text)?.as_table()))
}

fn table_node(table: &dyn TableLike) -> Node {
    let node = |item: &Item| match item {
        Item::Value(value) => value_node(value),
        Item::Table(table) => table_node(table),
        Item::ArrayOfTables(tables) => Node::List(tables.iter().map(|table| table_node(table)).collect()),
        Item::None => Node::Scalar(Type::Null, "null".into()),
    };
    Node::Map(table.iter().map(|(key, item)| (key.to_owned(), node(item))).collect())
}

fn value_node(value: &Value) -> Node {
    let written = || value.clone().decorated("", "").to_string();
    match value {
        Value::String(text) => Node::Scalar(Type::Text, text.value().clone()),
        Value::Integer(number) => Node::Scalar(Type::Number, number.value().to_string()),
        Value::Float(_) => Node::Scalar(Type::Number, written().replace('_', "")),
        Value::Boolean(_) => Node::Scalar(Type::Bool, written()),
        Value::Datetime(_) => Node::Scalar(Type::Time, written()),
        Value::Array(items) => Node::List(items.iter().map(value_node).collect()),
        Value::InlineTable(table) => table_node(table),
    }
}

fn to_value(node: &Node) -> Result<Value> {
    Ok(match node {
        Node::Scalar(Type::Text, text) => text.into(),
        Node::Scalar(Type::Time, text) => text.parse::<toml_edit::Datetime>().map(Value::from).map_err(|_| {
            Error::invalid("this value must be a date or a time").hint("remove it first to change its type")
        })?,
        Node::Scalar(_, text) => {
            text.parse().map_err(|_| Error::invalid(format!("TOML has no value such as {text}")))?
        }
        Node::List(items) => Value::Array(items.iter().map(to_value).collect::<Result<_>>()?),
        Node::Map(members) => {
            let members = members.iter().map(|(key, node)| Ok((key, to_value(node)?)));
            members.collect::<Result<InlineTable>>()?.into()
        }
    })
}

fn to_table(node: &Node) -> Result<Table> {
    match to_value(node)? {
        Value::InlineTable(table) => Ok(table.into_table()),
        _ => Err(Error::invalid("this array holds only tables")),
    }
}

fn replace(old: &mut Value, node: &Node) -> Result<()> {
    let mut new = to_value(node)?;
    *new.decor_mut() = old.decor().clone();
    *old = new;
    Ok(())
}

fn edit(text: &str, path: &[Step], edit: &Edit) -> Result<String> {
    let mut document = read(text)?;
    // It ends the last line, and puts dotted keys that were apart together.
    let is_ended = text.is_empty() || text.ends_with('\n');
    let print = |document: &DocumentMut| {
        let printed = document.to_string();
        printed.strip_suffix('\n').filter(|_| !is_ended).map_or_else(|| printed.clone(), str::to_owned)
    };
    let (last, above) = path.split_last().filter(|_| print(&document) == text).ok_or_else(cannot_keep)?;
    let mut item = document.as_item_mut();
    for step in above {
        item = match step {
            Step::Key(key) => item.get_mut(key),
            Step::Index(index) => item.get_mut(index),
        }
        .ok_or_else(cannot_keep)?;
    }
    match last {
        Step::Key(key) => edit_table(item, key, edit),
        Step::Index(index) => edit_array(item, *index, edit),
    }?;
    Ok(print(&document))
}

fn edit_table(item: &mut Item, key: &str, edit: &Edit) -> Result<()> {
    let has_sections = item.as_table().is_some_and(|table| !table.is_dotted());
    let table = item.as_table_like_mut().ok_or_else(cannot_keep)?;
    match edit {
        Edit::Set(node) if let Some(old) = table.get_mut(key).and_then(Item::as_value_mut) => replace(old, node)?,
        Edit::Set(node @ Node::Map(_)) if has_sections => drop(table.insert(key, to_table(node)?.into())),
        Edit::Set(node) => drop(table.insert(key, to_value(node)?.into())),
        Edit::Remove => remove(table, key),
        // Taking each member out and putting it back keeps their order.
        Edit::Rename(new) => {
            for old in table.iter().filter_map(|(key, _)| table.key(key).cloned()).collect::<Vec<Key>>() {
                let member = table.remove(&old).ok_or_else(cannot_keep)?;
                let renamed = (old.get() == key).then(|| Key::new(new).with_leaf_decor(old.leaf_decor().clone()));
                table.entry_format(&renamed.unwrap_or(old)).or_insert(member);
            }
        }
    }
    // A table that had no heading of its own would vanish with its last member.
    if let Some(table) = item.as_table_mut().filter(|table| table.is_empty()) {
        table.set_implicit(false);
        table.set_dotted(false);
    }
    Ok(())
}

/// The comments above a key belong to it in toml_edit, but may be about all that follows, so they pass to the next.
fn remove(table: &mut dyn TableLike, key: &str) {
    let above = |key: &Key| key.leaf_decor().prefix().and_then(|text| text.as_str()).unwrap_or_default().to_owned();
    let comments = table.key(key).map(above).filter(|text| text.contains('#'));
    let next = table
        .iter()
        .skip_while(|(own, _)| *own != key)
        .skip(1)
        .find(|(_, item)| item.is_value())
        .map(|(own, _)| own.to_owned());
    if let (Some(comments), Some(next)) = (comments, next) {
        let own = table.key(&next).map(above).unwrap_or_default();
        if let Some(mut next) = table.key_mut(&next) {
            next.leaf_decor_mut().set_prefix(format!("{}{own}", comments.trim_end_matches([' ', '\t'])));
        }
    }
    table.remove(key);
}

fn edit_array(item: &mut Item, index: usize, edit: &Edit) -> Result<()> {
    match (&mut *item, edit) {
        (Item::ArrayOfTables(tables), Edit::Remove) if tables.len() == 1 => {
            *item = Value::Array(Default::default()).into()
        }
        (Item::ArrayOfTables(tables), Edit::Remove) => drop(tables.remove(index)),
        (Item::ArrayOfTables(tables), Edit::Set(node)) if index == tables.len() => tables.push(to_table(node)?),
        (Item::Value(Value::Array(items)), Edit::Remove) => {
            let removed = items.remove(index);
            if let (Some(next), Some(before)) = (items.get_mut(index), removed.decor().prefix()) {
                next.decor_mut().set_prefix(before.clone());
            }
        }
        (Item::Value(Value::Array(items)), Edit::Set(node)) => match items.get_mut(index) {
            Some(old) => replace(old, node)?,
            None => {
                let before = items.iter().last().and_then(|last| last.decor().prefix()?.as_str()).unwrap_or_default();
                let indent =
                    before.rfind('\n').map_or(if items.is_empty() { "" } else { " " }, |end| &before[end..]).to_owned();
                items.push_formatted(to_value(node)?.decorated(indent, ""));
            }
        },
        _ => return Err(cannot_keep()),
    }
    Ok(())
}
