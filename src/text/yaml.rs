//! Reads YAML into a tree of JSON's kinds of value, in which each scalar knows where it was written.
//!
//! Aliases and merge keys are resolved, and scalars get their types by YAML 1.2's core schema.

use std::ops::Range;
use std::sync::Arc;
use std::sync::LazyLock;

use foldhash::HashMap;
use indexmap::IndexMap;
use regex::Regex;
use saphyr_parser::{Event, Parser, ScalarStyle};

use crate::error::{Error, Result};

const DEEPEST: usize = 256;
/// How many nodes aliases may stand for, so that a short text can't expand without end.
const MOST_ALIASED: usize = 5_000_000;

/// A value that holds no others.
#[derive(Clone, Debug, PartialEq)]
pub enum Scalar {
    /// `null`, `~` or nothing.
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// A number in decimal, or `inf`, `-inf` or `nan`.
    Number(String),
    /// Anything else.
    Text(String),
}

/// A value. Containers are shared between an anchor and its aliases.
#[derive(Clone, Debug)]
pub enum Node {
    /// A scalar, and its bytes in the text.
    Scalar(Scalar, Range<usize>),
    /// A sequence.
    List(Arc<Vec<Node>>),
    /// A mapping, in the order of the text.
    Map(Arc<IndexMap<String, Node>>),
}

/// A container that is being read.
struct Open {
    items: Vec<Node>,
    anchor: usize,
    first_node: usize,
    height: usize,
}

/// Every document in a text.
pub fn parse(text: &str) -> Result<Vec<Node>> {
    let start = text.len() - text.trim_start_matches('\u{feff}').len();
    // The parser counts characters.
    let offsets: Vec<usize> =
        if text.is_ascii() { Vec::new() } else { text[start..].char_indices().map(|(at, _)| start + at).collect() };
    let offset =
        |index: usize| if offsets.is_empty() { index } else { offsets.get(index).copied().unwrap_or(text.len()) };
    let (mut documents, mut open, mut anchors) =
        (Vec::new(), Vec::<Open>::new(), HashMap::<usize, (Node, usize, usize)>::default());
    let mut nodes = 0;
    for event in Parser::new_from_str(&text[start..]) {
        let (event, span) = event.map_err(|error| Error::invalid(format!("invalid YAML: {error}")))?;
        let invalid = |problem: &str| Error::invalid(format!("invalid YAML: {problem} at line {}", span.start.line()));
        let (node, anchor, first_node, height) = match event {
            Event::Scalar(word, style, anchor, tag) => {
                let is_text = style != ScalarStyle::Plain || tag.is_some_and(|tag| tag.suffix == "str");
                let scalar = if is_text { Scalar::Text(word.into_owned()) } else { resolve(&word) };
                (Node::Scalar(scalar, offset(span.start.index())..offset(span.end.index())), anchor, nodes, 0)
            }
            Event::Alias(anchor) => {
                let (node, size, height) =
                    anchors.get(&anchor).cloned().ok_or_else(|| invalid("an alias inside its own anchor"))?;
                nodes += size;
                (node, 0, nodes, height)
            }
            Event::SequenceStart(anchor, ..) | Event::MappingStart(anchor, ..) => {
                open.push(Open { items: Vec::new(), anchor, first_node: nodes, height: 0 });
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(Open { items, anchor, first_node, height }) = open.pop() else { continue };
                let node = if event == Event::SequenceEnd { Some(Node::List(items.into())) } else { mapping(items) };
                (node.ok_or_else(|| invalid("a key that is not a scalar"))?, anchor, first_node, height + 1)
            }
            _ => continue,
        };
        nodes += 1;
        if height > DEEPEST || nodes > text.len() + MOST_ALIASED {
            return Err(invalid("too much nesting or aliasing"));
        }
        if anchor != 0 {
            anchors.insert(anchor, (node.clone(), nodes - first_node, height));
        }
        match open.last_mut() {
            Some(parent) => {
                parent.height = parent.height.max(height);
                parent.items.push(node);
            }
            None => documents.push(node),
        }
    }
    Ok(documents)
}

/// From keys and values in turn. Members that are merged in come first, and yield to the mapping's own.
fn mapping(items: Vec<Node>) -> Option<Node> {
    let (mut merged, mut own, mut items) = (IndexMap::new(), Vec::new(), items.into_iter());
    while let (Some(key), Some(value)) = (items.next(), items.next()) {
        let Node::Scalar(key, _) = key else { return None };
        let key = match key {
            Scalar::Null => "null".to_owned(),
            Scalar::Bool(truth) => truth.to_string(),
            Scalar::Number(text) | Scalar::Text(text) => text,
        };
        let sources = if let Node::List(sources) = &value { &sources[..] } else { std::slice::from_ref(&value) };
        let sources = sources.iter().map(|source| if let Node::Map(members) = source { Some(members) } else { None });
        match (key == "<<").then(|| sources.collect::<Option<Vec<_>>>()).flatten() {
            Some(sources) => sources.iter().rev().for_each(|members| merged.extend(IndexMap::clone(members))),
            None => own.push((key, value)),
        }
    }
    merged.extend(own);
    Some(Node::Map(merged.into()))
}

/// Whether a word is a boolean, a number or a time in YAML 1.1, though it is text in 1.2.
pub fn has_old_meaning(text: &str) -> bool {
    static OLD_NUMBER_OR_TIME: LazyLock<Regex> = LazyLock::new(|| {
        let number = r"[-+]?(0b[01_]+|0x[[:xdigit:]_]+|([0-9][0-9_:]*\.?|\.[0-9_])[0-9_]*([eE][-+][0-9]+)?)$";
        Regex::new(&format!(r"^({number}|[0-9]{{4}}(-[0-9]{{1,2}}){{2}}($|[Tt ] *[0-9]))"))
            .expect("the pattern is valid")
    });
    let is_old_word = ["yes", "no", "on", "off"].iter().any(|word| text.eq_ignore_ascii_case(word));
    matches!(resolve(text), Scalar::Text(_))
        && (is_old_word || text.starts_with(|c| "+.0123456789".contains(c)) && OLD_NUMBER_OR_TIME.is_match(text))
}

/// Whether a text can be written under `|` or `|-`.
pub fn fits_block(text: &str) -> bool {
    let is_spaced = text.is_empty() || text.starts_with([' ', '\n']) || text.ends_with("\n\n");
    !is_spaced && !text.contains(|c: char| c.is_control() && c != '\n')
}

/// Whether a text reads back the same without quotes outside `[…]` and `{…}`, in YAML 1.1 as well as 1.2.
pub fn is_plain(text: &str) -> bool {
    let is_marked = text.starts_with(|c| "-?:,[]{}#&*!|>'\"%@` ".contains(c))
        || text.starts_with("...")
        || text.ends_with([' ', ':']);
    let is_cut = text.contains(": ") || text.contains(" #") || text.contains(char::is_control);
    matches!(resolve(text), Scalar::Text(_))
        && !(has_old_meaning(text) || matches!(text, "<<" | "=") || is_marked || is_cut)
}

/// What a scalar without quotes means.
pub fn resolve(word: &str) -> Scalar {
    let in_radix = |prefix, radix| u64::from_str_radix(word.strip_prefix(prefix)?, radix).ok();
    match word {
        "" | "~" | "null" | "Null" | "NULL" => Scalar::Null,
        "true" | "True" | "TRUE" => Scalar::Bool(true),
        "false" | "False" | "FALSE" => Scalar::Bool(false),
        ".nan" | ".NaN" | ".NAN" => Scalar::Number("nan".to_owned()),
        _ if matches!(word.strip_prefix(['+', '-']).unwrap_or(word), ".inf" | ".Inf" | ".INF") => {
            Scalar::Number(word.replace('.', "").to_lowercase())
        }
        _ if word.contains(|c: char| c.is_ascii_digit()) && word.parse::<f64>().is_ok() => {
            Scalar::Number(word.to_owned())
        }
        _ => in_radix("0x", 16)
            .or(in_radix("0o", 8))
            .map_or_else(|| Scalar::Text(word.to_owned()), |number| Scalar::Number(number.to_string())),
    }
}
