//! Values from YAML and to it.

use std::ops::Range;

use crate::commands::jq::eval::Outcome;
use crate::commands::jq::json::{Style, Writer};
use crate::commands::jq::value::memory::nested;
use crate::commands::jq::value::{Object, Value, number};
use crate::error::{Error, Result};
use crate::stream::Limit;
use crate::text::yaml::{self, Node, Scalar};

pub fn read(text: &str) -> Result<Vec<Value>> {
    Ok(yaml::parse(text)?.iter().map(value_of).collect())
}

fn value_of(node: &Node) -> Value {
    match node {
        Node::Scalar(Scalar::Null, _) => Value::Null,
        Node::Scalar(Scalar::Bool(truth), _) => (*truth).into(),
        Node::Scalar(Scalar::Number(text), _) => number::parse(text.as_bytes()).into(),
        Node::Scalar(Scalar::Text(text), _) => text.as_str().into(),
        Node::List(items) => nested(|| items.iter().map(value_of).collect()),
        Node::Map(members) => nested(|| {
            members.iter().map(|(key, node)| (key.as_str().into(), value_of(node))).collect::<Object>().into()
        }),
    }
}

/// Appends a value in block style. The line that it starts on has been indented already.
pub fn write(value: &Value, indent: usize, out: &mut Vec<u8>) -> Outcome<()> {
    crate::stream::check().and(Limit::String.check(out.len()))?;
    if value.child(0).is_none() {
        return write_leaf(value, Some(indent), out).map(|()| out.push(b'\n'));
    }
    for (position, child) in value.children().enumerate() {
        out.resize(out.len() + if position > 0 { indent } else { 0 }, b' ');
        if value.as_array().is_some() {
            out.extend_from_slice(b"- ");
        } else {
            write_leaf(&value.child_key(position), None, out)?;
            out.extend_from_slice(if child.child(0).is_some() { b":\n" } else { b": " });
            out.resize(out.len() + if child.child(0).is_some() { indent + 2 } else { 0 }, b' ');
        }
        nested(|| write(child, indent + 2, out))?;
    }
    Ok(())
}

/// A text of several lines becomes a block at this indentation, if there is one.
fn write_leaf(value: &Value, indent: Option<usize>, out: &mut Vec<u8>) -> Outcome<()> {
    let text = value.as_string().map_or("", |text| text.as_str());
    if let Some(indent) = indent.filter(|_| text.contains('\n') && yaml::fits_block(text)) {
        out.extend_from_slice(if text.ends_with('\n') { b"|" } else { b"|-" });
        text.lines().for_each(|line| {
            out.extend(format!("\n{:1$}{line}", "", if line.is_empty() { 0 } else { indent.max(2) }).bytes())
        });
    } else if yaml::is_plain(text) {
        out.extend_from_slice(text.as_bytes());
    } else {
        Writer { out, style: &Style::default(), threshold: usize::MAX, spill: &mut |_| Outcome::Ok(()) }
            .write(value)?;
    }
    Ok(())
}

/// The text with its documents changed to `values`. If only scalars change, nothing else does.
pub fn edit(text: &str, values: &[Value]) -> Outcome<Vec<u8>> {
    let (documents, mut scalars) = (yaml::parse(text)?, Vec::new());
    let is_same_shape = documents.len() == values.len()
        && documents.iter().zip(values).all(|(node, value)| pair_scalars(node, value, &mut scalars));
    scalars.sort_by_key(|(span, _)| span.start);
    let (mut edited, mut copied) = (Vec::new(), 0);
    for (span, value) in scalars {
        let old = text.get(span.clone()).unwrap_or_default();
        let old = if old.starts_with(['"', '\'']) {
            old.rsplit_once(&old[..1]).map_or(old, |(inside, _)| &old[..=inside.len()])
        } else {
            old
        };
        edited.extend_from_slice(text.get(copied..span.start).unwrap_or_default().as_bytes());
        write_leaf(value, None, &mut edited)?;
        copied = span.start + old.len();
    }
    edited.extend_from_slice(text.get(copied..).unwrap_or_default().as_bytes());
    let comments = |text: &str| {
        text.lines().filter(|line| line.starts_with('#') || line.contains(" #") || line.contains("\t#")).count()
    };
    let is_faithful =
        |edited: &str| comments(edited) >= comments(text) && read(edited).is_ok_and(|again| again == values);
    if is_same_shape && std::str::from_utf8(&edited).is_ok_and(is_faithful) {
        return Ok(edited);
    }
    edited.clear();
    for (position, value) in values.iter().enumerate() {
        edited.extend_from_slice(if position > 0 { b"---\n" } else { b"" });
        write(value, 0, &mut edited)?;
    }
    if comments(&String::from_utf8_lossy(&edited)) < comments(text) {
        let error = Error::unsupported("this change would lose the file's comments");
        return Err(error.hint("change it with edit or sed, or print with -y and replace the file").into());
    }
    Ok(edited)
}

/// Finds the scalars that differ, and returns whether nothing else does.
fn pair_scalars<'v>(node: &Node, value: &'v Value, changed: &mut Vec<(Range<usize>, &'v Value)>) -> bool {
    match (node, value) {
        (Node::Scalar(_, span), _) if value.child(0).is_none() => {
            changed.extend((value_of(node) != *value).then(|| (span.clone(), value)));
            true
        }
        (Node::List(nodes), Value::Array(items)) => {
            nodes.len() == items.len()
                && nodes.iter().zip(items.iter()).all(|(node, item)| pair_scalars(node, item, changed))
        }
        (Node::Map(nodes), Value::Object(object)) => {
            let mut pairs = nodes.iter().zip(object.members());
            nodes.len() == object.members().len()
                && pairs.all(|((name, node), (key, item))| name == key.as_str() && pair_scalars(node, item, changed))
        }
        _ => false,
    }
}
