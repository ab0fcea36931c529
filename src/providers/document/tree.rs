//! A document's values, whatever its language, and what a change should do to them.

use indexmap::IndexMap;

use crate::error::{Code, Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Null,
    Bool,
    Number,
    Text,
    /// TOML's dates and times.
    Time,
}

/// Maps are equal whatever their order, since TOML must put a table's plain values before its tables.
#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    /// A number keeps its own digits.
    Scalar(Type, String),
    List(Vec<Node>),
    Map(IndexMap<String, Node>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Key(String),
    Index(usize),
}

/// A change to the member that a path leads to.
pub enum Edit {
    /// Replaces it, or adds it at the end.
    Set(Node),
    Remove,
    /// Gives it another key in the same place.
    Rename(String),
}

pub fn cannot_keep() -> Error {
    Error::unsupported("this change cannot be made while keeping the rest of the document as it is")
        .hint("the value may be shared through an alias; edit the file itself")
}

impl Node {
    /// What its file holds, if it is one.
    pub fn contents(&self) -> Option<String> {
        if let Node::Scalar(_, text) = self { Some(format!("{text}\n")) } else { None }
    }

    pub fn child(&self, step: &Step) -> Result<&Node> {
        match (self, step) {
            (Node::Scalar(..), _) => return Err(Code::NotADirectory.into()),
            (Node::List(items), Step::Index(index)) => items.get(*index),
            (Node::Map(members), Step::Key(key)) => members.get(key),
            _ => None,
        }
        .ok_or_else(|| Code::NotFound.into())
    }

    pub fn find(&self, path: &[Step]) -> Result<&Node> {
        path.iter().try_fold(self, Node::child)
    }

    pub fn is_empty(&self) -> bool {
        matches!(self, Node::List(items) if items.is_empty())
            || matches!(self, Node::Map(members) if members.is_empty())
    }

    pub fn apply(&mut self, path: &[Step], edit: &Edit) -> Result<()> {
        let (step, rest) = path.split_first().ok_or(Code::Invalid)?;
        match (self, step, edit) {
            (Node::List(items), Step::Index(index), _) if !rest.is_empty() => {
                items.get_mut(*index).ok_or(Code::NotFound)?.apply(rest, edit)?;
            }
            (Node::Map(members), Step::Key(key), _) if !rest.is_empty() => {
                members.get_mut(key).ok_or(Code::NotFound)?.apply(rest, edit)?;
            }
            (Node::List(items), &Step::Index(index), Edit::Set(new)) if index <= items.len() => {
                items.splice(index..items.len().min(index + 1), [new.clone()]);
            }
            (Node::List(items), &Step::Index(index), Edit::Remove) if index < items.len() => drop(items.remove(index)),
            (Node::List(items), ..) if rest.is_empty() => {
                return Err(Error::invalid(format!("this is an array, and its next item is {}", items.len())));
            }
            (Node::Map(members), Step::Key(key), Edit::Set(new)) => drop(members.insert(key.clone(), new.clone())),
            (Node::Map(members), Step::Key(key), _) => {
                let old = members.shift_remove(key).ok_or(Code::NotFound)?;
                if let Edit::Rename(new) = edit {
                    members.insert(new.clone(), old);
                }
            }
            (Node::Scalar(..), ..) => return Err(Code::NotADirectory.into()),
            _ => return Err(Code::NotFound.into()),
        }
        Ok(())
    }

    /// On one line, as JSON, which is YAML too.
    pub fn to_json(&self) -> String {
        match self {
            Node::Scalar(Type::Text | Type::Time, text) => quoted(text),
            Node::Scalar(_, text) => text.clone(),
            Node::List(items) => format!("[{}]", items.iter().map(Node::to_json).collect::<Vec<_>>().join(", ")),
            Node::Map(members) => {
                let members = members.iter().map(|(key, node)| format!("{}: {}", quoted(key), node.to_json()));
                format!("{{{}}}", members.collect::<Vec<_>>().join(", "))
            }
        }
    }
}

pub fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
