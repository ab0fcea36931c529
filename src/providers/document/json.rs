//! JSON. serde_json checks it and cuts it into raw values, which know their place in the text.

use std::ops::Range;

use indexmap::IndexMap;
use serde_json::value::RawValue;

use super::Format;
use super::splice::{Container, Member, Style};
use super::tree::{Edit, Node, Step, Type, cannot_keep, quoted};
use crate::error::{Error, Result};

pub const FORMAT: Format = Format { name: "JSON", parse, edit, number: |_| None, is_tagged: |_, _| false };

const DEEPEST: usize = 128;

fn read<'a, T: serde::Deserialize<'a>>(text: &'a str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| Error::invalid(format!("invalid JSON: {error}")))
}

pub fn parse(text: &str) -> Result<Node> {
    node(read::<&RawValue>(text)?.get(), 0)
}

fn node(text: &str, depth: usize) -> Result<Node> {
    let child = |raw: &RawValue| node(raw.get(), depth + 1);
    crate::stream::check()?;
    Ok(match text.as_bytes()[0] {
        _ if depth > DEEPEST => return Err(Error::invalid(format!("the JSON is nested more than {DEEPEST} deep"))),
        b'{' => {
            let members = read::<IndexMap<String, &RawValue>>(text)?.into_iter();
            Node::Map(members.map(|(key, raw)| Ok((key, child(raw)?))).collect::<Result<_>>()?)
        }
        b'[' => Node::List(read::<Vec<&RawValue>>(text)?.into_iter().map(child).collect::<Result<_>>()?),
        b'"' => Node::Scalar(Type::Text, read(text)?),
        b'n' => Node::Scalar(Type::Null, text.into()),
        b't' | b'f' => Node::Scalar(Type::Bool, text.into()),
        _ => Node::Scalar(Type::Number, text.into()),
    })
}

/// The value that comes next after `from`, past blanks, commas and colons.
fn next_value(text: &str, from: usize) -> Option<Range<usize>> {
    let rest = text[from..].trim_start_matches(|c: char| c.is_ascii_whitespace() || c == ',' || c == ':');
    let raw: &RawValue = serde::Deserialize::deserialize(&mut serde_json::Deserializer::from_str(rest)).ok()?;
    let start = text.len() - rest.len();
    Some(start..start + raw.get().len())
}

fn container(text: &str, start: usize) -> Result<Container> {
    let (mut members, mut at) = (Vec::new(), start + 1);
    while let Some(first) = next_value(text, at) {
        let member = if text[start..].starts_with('{') {
            let value = next_value(text, first.end).ok_or_else(cannot_keep)?;
            Member { step: Step::Key(read(&text[first.clone()])?), label: first, value }
        } else {
            Member { step: Step::Index(members.len()), label: first.start..first.start, value: first }
        };
        at = member.value.end;
        members.push(member);
    }
    Ok(Container { inside: Some(start + 1), members })
}

fn edit(text: &str, path: &[Step], edit: &Edit) -> Result<String> {
    let (last, above) = path.split_last().ok_or_else(cannot_keep)?;
    let mut found = container(text, text.len() - text.trim_start().len())?;
    for step in above {
        let member = found.members.iter().rfind(|member| member.step == *step).ok_or_else(cannot_keep)?;
        found = container(text, member.value.start)?;
    }
    found.edit(text, last, edit, &Style { key: quoted, value: |node, _| node.to_json() })
}
