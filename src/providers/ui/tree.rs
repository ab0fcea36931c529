//! A tree of AUP nodes, kept as JSON: what makes one valid, and the patches that change one.

use foldhash::HashSet;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::error::{Error, Result};
use crate::stream::check;

/// Two levels of JSON each, which stays within what parsers accept.
const MAX_DEPTH: usize = 60;

/// Fails unless `root` and all below it are nodes, each with an id of its own.
pub fn validate(root: &Value) -> Result<()> {
    let (mut ids, mut waiting) = (HashSet::default(), vec![(root, 1)]);
    while let Some((node, depth)) = waiting.pop() {
        let text = |key: &str| node[key].as_str().filter(|text| !text.is_empty());
        let id = text("id").ok_or_else(|| Error::invalid("a node must be an object with an id"))?;
        let fail = |reason: String| Err(Error::invalid(format!("node '{id}' {reason}")));
        if text("type").is_none() {
            return fail("has no type".into());
        } else if !ids.insert(id) {
            return fail("has the id of another".into());
        } else if depth > MAX_DEPTH {
            return fail(format!("is more than {MAX_DEPTH} levels deep"));
        } else if let Some(key) =
            ["props", "state", "events"].into_iter().find(|&key| !node[key].is_object() && !node[key].is_null())
        {
            return fail(format!("must have an object as its {key}"));
        } else if !node["children"].is_array() && !node["children"].is_null() {
            return fail("must have an array as its children".into());
        }
        let bindings = node["events"].as_object().into_iter().flat_map(Map::values);
        let mut paths = bindings
            .flat_map(|binding| [&binding["exec"], &binding["set"]["src"]])
            .chain([&node["src"], &node["bind"]]);
        if let Some(path) = paths.find(|path| !path.is_null() && !path.as_str().is_some_and(is_plain_path)) {
            return fail(format!("names {path}, which is not a plain path"));
        }
        waiting.extend(node["children"].as_array().into_iter().flatten().map(|child| (child, depth + 1)));
    }
    Ok(())
}

fn is_plain_path(path: &str) -> bool {
    !path.trim_start().to_ascii_lowercase().starts_with("javascript:") && !path.split('/').any(|name| name == "..")
}

/// The node with this id.
pub fn find<'a>(root: &'a mut Value, id: &str) -> Result<&'a mut Value> {
    search(root, &|node| node["id"] == id).ok_or_else(|| Error::invalid(format!("there is no node '{id}'")))
}

fn search<'a>(root: &'a mut Value, is_wanted: &dyn Fn(&Value) -> bool) -> Option<&'a mut Value> {
    let mut waiting = vec![root];
    while let Some(node) = waiting.pop() {
        if is_wanted(node) {
            return Some(node);
        }
        waiting.extend(node.get_mut("children").and_then(Value::as_array_mut).into_iter().flatten());
    }
    None
}

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "lowercase", rename_all_fields = "camelCase", deny_unknown_fields)]
enum Operation {
    Create {
        id: String,
        parent_id: String,
        node: Value,
        index: Option<usize>,
    },
    Update {
        id: String,
        props: Option<Map<String, Value>>,
        state: Option<Map<String, Value>>,
        events: Option<Box<Value>>,
        src: Option<Box<Value>>,
        children: Option<Box<Value>>,
    },
    Remove {
        id: String,
    },
    Reorder {
        id: String,
        parent_id: String,
        index: usize,
    },
}

/// The tree after a batch of operations, or `null` if they remove its root.
pub fn patched(root: &Value, operations: &[Value]) -> Result<Value> {
    let mut root = root.clone();
    for (number, operation) in (1..).zip(operations) {
        check()?;
        let parsed = Operation::deserialize(operation).map_err(|error| Error::invalid(error.to_string()));
        let applied = parsed.and_then(|operation| apply(&mut root, operation));
        applied.map_err(|error| Error::invalid(format!("operation {number}: {}", error.message())))?;
    }
    Ok(root)
}

fn apply(root: &mut Value, operation: Operation) -> Result<()> {
    let reshapes = matches!(operation, Operation::Create { .. } | Operation::Update { .. });
    match operation {
        Operation::Create { id, node, .. } if node["id"] != id => {
            return Err(Error::invalid("its id must be the node's"));
        }
        Operation::Create { parent_id, node, index, .. } => insert(children_of(find(root, &parent_id)?), index, node)?,
        Operation::Update { props: None, state: None, events: None, src: None, children: None, .. } => {
            return Err(Error::invalid("an update needs props, state, events, src or children"));
        }
        Operation::Update { id, props, state, events, src, children } => {
            let node = find(root, &id)?;
            for (key, fields) in [("props", props), ("state", state)] {
                fields.into_iter().flatten().for_each(|(name, value)| node[key][name] = value);
            }
            for (key, value) in [("events", events), ("src", src), ("children", children)] {
                value.into_iter().for_each(|value| node[key] = *value);
            }
        }
        Operation::Remove { id } if root["id"] == id => *root = Value::Null,
        Operation::Remove { id } => {
            find(root, &id)?;
            if let Some(parent) = search(root, &|node| position(node, &id).is_some()) {
                children_of(parent).retain(|child| child["id"] != id);
            }
        }
        Operation::Reorder { id, parent_id, index } => {
            let parent = find(root, &parent_id)?;
            let from =
                position(parent, &id).ok_or_else(|| Error::invalid(format!("'{id}' is no child of '{parent_id}'")))?;
            let node = children_of(parent).remove(from);
            insert(children_of(parent), Some(index), node)?;
        }
    }
    // The next operation relies on the shape of what this one has added.
    if reshapes { validate(root) } else { Ok(()) }
}

fn position(parent: &Value, id: &str) -> Option<usize> {
    parent["children"].as_array()?.iter().position(|child| child["id"] == id)
}

fn children_of(node: &mut Value) -> &mut Vec<Value> {
    match &mut node["children"] {
        Value::Array(children) => children,
        missing => {
            *missing = Value::Array(Vec::new());
            let Value::Array(children) = missing else { unreachable!("it has just been made an array") };
            children
        }
    }
}

fn insert(children: &mut Vec<Value>, index: Option<usize>, node: Value) -> Result<()> {
    match index.unwrap_or(children.len()) {
        index if index > children.len() => return Err(Error::invalid(format!("index {index} is past the end"))),
        index => children.insert(index, node),
    }
    Ok(())
}
