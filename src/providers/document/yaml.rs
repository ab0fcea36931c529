//! YAML. A file of several documents is an array of them.

use std::ops::Range;

use saphyr_parser::{Event, Parser, ScalarStyle};

use super::Format;
use super::splice::{Container, Member, Style, line_start};
use super::tree::{Edit, Node, Step, Type, cannot_keep, quoted};
use crate::error::{Error, Result};
use crate::text::yaml::{self, Scalar};

pub const FORMAT: Format = Format { name: "YAML", parse, edit, number, is_tagged };

fn parse(text: &str) -> Result<Node> {
    let mut documents: Vec<Node> = yaml::parse(text)?.iter().map(|document| node(text, document)).collect();
    Ok(match documents.len() {
        0 => Node::Map(Default::default()),
        1 => documents.remove(0),
        _ => Node::List(documents),
    })
}

fn node(text: &str, read: &yaml::Node) -> Node {
    match read {
        yaml::Node::Scalar(Scalar::Null, _) => Node::Scalar(Type::Null, "null".into()),
        yaml::Node::Scalar(Scalar::Bool(truth), _) => Node::Scalar(Type::Bool, truth.to_string()),
        yaml::Node::Scalar(Scalar::Number(value), span) => Node::Scalar(
            Type::Number,
            text.get(span.clone()).map_or(value.as_str(), |written| split_properties(written).1).into(),
        ),
        yaml::Node::Scalar(Scalar::Text(value), _) => Node::Scalar(Type::Text, value.clone()),
        yaml::Node::List(items) => Node::List(items.iter().map(|item| node(text, item)).collect()),
        yaml::Node::Map(members) => {
            Node::Map(members.iter().map(|(key, member)| (key.clone(), node(text, member))).collect())
        }
    }
}

fn number(text: &str) -> Option<Node> {
    matches!(yaml::resolve(text), Scalar::Number(_)).then(|| Node::Scalar(Type::Number, text.into()))
}

/// A value's tag and anchor as they are written, and what follows them.
fn split_properties(written: &str) -> (&str, &str) {
    let mut rest = written;
    while rest.starts_with(['!', '&']) {
        rest = rest.trim_start_matches(|c: char| !c.is_whitespace()).trim_start();
    }
    written.split_at(written.len() - rest.len())
}

/// Where a value is written. Its depth is bounded, since the text has been read by [`parse`].
struct Spot {
    span: Range<usize>,
    word: String,
    is_map: bool,
    is_flow: bool,
    is_tagged: bool,
    /// A map's keys and values in turn.
    children: Vec<Spot>,
}

fn spots(text: &str) -> Result<Vec<Spot>> {
    // The parser counts characters.
    let offsets: Vec<usize> = text.char_indices().map(|(at, _)| at).collect();
    let offset = |index: usize| offsets.get(index).copied().unwrap_or(text.len());
    let spot = |span, word| Spot { span, word, is_map: false, is_flow: false, is_tagged: false, children: Vec::new() };
    let (mut open, mut reached) = (vec![spot(0..0, String::new())], 0);
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|_| cannot_keep())?;
        let span = offset(span.start.index())..offset(span.end.index());
        let done = match event {
            Event::Scalar(word, style, _, tag) => Spot {
                is_tagged: tag.is_some(),
                ..spot(scalar_span(text, span, reached, style, &word), word.into_owned())
            },
            Event::Alias(_) => spot(span, String::new()),
            Event::SequenceStart(_, ref tag) | Event::MappingStart(_, ref tag) => {
                let is_map = matches!(event, Event::MappingStart(..));
                let is_flow = !span.is_empty() && text[span.start..].starts_with(if is_map { '{' } else { '[' });
                open.push(Spot { is_map, is_flow, is_tagged: tag.is_some(), ..spot(span, String::new()) });
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let mut done = open.pop().ok_or_else(cannot_keep)?;
                done.is_tagged |= done.children.iter().any(|child| child.is_tagged);
                done.span.end = if done.is_flow { text.len().min(span.start + 1) } else { reached };
                done
            }
            _ => continue,
        };
        reached = done.span.end;
        open.last_mut().ok_or_else(cannot_keep)?.children.push(done);
    }
    Ok(open.pop().ok_or_else(cannot_keep)?.children)
}

/// The parser's span leaves out a block's header, and may run on over blanks and comments.
fn scalar_span(text: &str, span: Range<usize>, reached: usize, style: ScalarStyle, word: &str) -> Range<usize> {
    let written = &text[span.clone()];
    let after = |marks: &[char]| text[reached..].find(marks).map_or(span.start, |at| reached + at);
    match style {
        ScalarStyle::Plain if written.is_empty() || word.is_empty() || word == "~" && written != "~" => {
            let at = text.len().min(after(&[':', '-']) + 1);
            at..at
        }
        ScalarStyle::Plain => span,
        ScalarStyle::Literal | ScalarStyle::Folded => after(&['|', '>'])..text[..span.end].trim_end().len(),
        ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted => {
            let opening = split_properties(written).0.len();
            let (quote, mut at) = (written.as_bytes()[opening], opening + 1);
            loop {
                at += match written.as_bytes().get(at..) {
                    Some([b'\\', ..]) if quote == b'"' => 2,
                    Some([b'\'', b'\'', ..]) if quote == b'\'' => 2,
                    Some([byte, ..]) if *byte != quote => 1,
                    _ => break span.start..span.end.min(span.start + at + 1),
                };
            }
        }
    }
}

impl Spot {
    fn find(&self, text: &str, path: &[Step]) -> Option<&Spot> {
        path.iter().try_fold(self, |spot, step| {
            Some(spot.members(text).into_iter().rfind(|(member, _)| member.step == *step)?.1)
        })
    }

    /// Each member, with where its own members are.
    fn members(&self, text: &str) -> Vec<(Member, &Spot)> {
        if self.is_map {
            let pairs = self.children.as_chunks().0.iter();
            let member = |key: &Spot, value: &Spot| Member {
                step: Step::Key(key.word.clone()),
                label: key.span.clone(),
                value: value.span.clone(),
            };
            return pairs.map(|[key, value]| (member(key, value), value)).collect();
        }
        let item = |(index, item): (usize, &Spot)| {
            let start = item.span.start;
            let dash = text[..start]
                .rfind('-')
                .filter(|&dash| !self.is_flow && !text[line_start(text, dash)..dash].contains('#'));
            Member {
                step: Step::Index(index),
                label: dash.map_or(start..start, |dash| dash..dash + 1),
                value: item.span.clone(),
            }
        };
        self.children.iter().enumerate().map(item).zip(&self.children).collect()
    }
}

/// A text may land inside `[…]` or `{…}`, and some old readers take `y` and `n` for booleans.
fn plain(text: &str) -> String {
    let is_risky = text.contains(|c| ",:?[]{}".contains(c)) || matches!(text, "y" | "Y" | "n" | "N");
    if yaml::is_plain(text) && !is_risky { text.into() } else { quoted(text) }
}

/// A value in the style of `old`, with its tag and anchor.
fn value(node: &Node, old: &str) -> String {
    let (properties, old) = split_properties(old);
    let written = match node {
        Node::Scalar(Type::Text, text) if old.starts_with('\'') && !text.contains(char::is_control) => {
            format!("'{}'", text.replace('\'', "''"))
        }
        Node::Scalar(Type::Text, text) if let Some(block) = literal_block(text, old) => block,
        // To old readers it stays a date or a boolean.
        Node::Scalar(Type::Text, text) if yaml::has_old_meaning(old) && yaml::has_old_meaning(text) => text.clone(),
        Node::Scalar(Type::Text, text) if !old.starts_with('"') => plain(text),
        _ => node.to_json(),
    };
    format!("{properties}{}{written}", if old.is_empty() && !properties.is_empty() { " " } else { "" })
}

/// `text` under `|`, with the comment and the indentation of `old`, if that is such a block and this can be one.
fn literal_block(text: &str, old: &str) -> Option<String> {
    let (header, body) = old.strip_prefix('|')?.trim_start_matches('-').split_once('\n')?;
    let first = body.lines().find(|line| !line.trim().is_empty())?;
    let indent = &first[..first.len() - first.trim_start_matches(' ').len()];
    let is_simple = !header.starts_with(|c: char| !c.is_whitespace()) && text.contains('\n') && yaml::fits_block(text);
    let line = |line: &str| format!("\n{}{line}", if line.is_empty() { "" } else { indent });
    is_simple.then(|| {
        format!("|{}{header}{}", if text.ends_with('\n') { "" } else { "-" }, String::from_iter(text.lines().map(line)))
    })
}

/// The document that `path` is in, and the rest of the way.
fn document<'s, 'p>(documents: &'s [Spot], path: &'p [Step]) -> Option<(&'s Spot, &'p [Step])> {
    match (documents, path) {
        ([only], _) => Some((only, path)),
        (_, [Step::Index(index), rest @ ..]) => Some((documents.get(*index)?, rest)),
        _ => None,
    }
}

fn is_tagged(text: &str, path: &[Step]) -> bool {
    let documents = spots(text).unwrap_or_default();
    document(&documents, path).and_then(|(top, path)| top.find(text, path)).is_some_and(|spot| spot.is_tagged)
}

fn edit(text: &str, path: &[Step], edit: &Edit) -> Result<String> {
    let documents = spots(text)?;
    if let ([], [Step::Key(key)], Edit::Set(new)) = (&documents[..], path, edit) {
        let gap = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        return Ok(format!("{text}{gap}{}: {}\n", plain(key), value(new, "")));
    }
    let whole = || Error::unsupported("whole documents can't be added, moved or removed").hint("edit the file itself");
    let (top, (last, above)) =
        document(&documents, path).and_then(|(top, path)| Some((top, path.split_last()?))).ok_or_else(whole)?;
    let spot = top.find(text, above).ok_or_else(cannot_keep)?;
    let members = spot.members(text).into_iter().map(|(member, _)| member).collect();
    let container = Container { inside: spot.is_flow.then_some(spot.span.start + 1), members };
    container.edit(text, last, edit, &Style { key: plain, value })
}
