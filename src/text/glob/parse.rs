//! Reading a pattern's text.

use bstr::ByteSlice;

use super::Options;
use super::atom::{Atom, Class, Run, Unit, first_unit, lower};
use super::extended::Node;

/// Groups nested deeper than this are plain text, which bounds the recursion.
const MOST_DEPTH: usize = 64;

pub fn parse(pattern: &[u8], options: Options) -> Vec<Node> {
    sequence(pattern, options, 0)
}

fn sequence(mut rest: &[u8], options: Options, depth: usize) -> Vec<Node> {
    let mut nodes = Vec::new();
    while let Some(&byte) = rest.first() {
        if let [b'?' | b'*' | b'+' | b'@' | b'!', b'(', inside @ ..] = rest
            && options.extglob
            && depth < MOST_DEPTH
            && let Some((alternatives, after)) = split_group(inside)
        {
            nodes.push(Node::Group(byte, alternatives.iter().map(|text| sequence(text, options, depth + 1)).collect()));
            rest = after;
        } else if byte == b'*' {
            if !matches!(nodes.last(), Some(Node::Star)) {
                nodes.push(Node::Star);
            }
            rest = &rest[1..];
        } else if let Some(Node::Run(run)) = nodes.last_mut() {
            rest = atom(rest, options, run);
        } else {
            nodes.push(Node::Run(Run::new(options.bytes)));
        }
    }
    nodes
}

/// Adds the atom that starts `text` to `run`, and returns what follows it.
fn atom<'a>(text: &'a [u8], options: Options, run: &mut Run) -> &'a [u8] {
    if let [b'?', rest @ ..] = text {
        run.push(Atom::Any);
        return rest;
    }
    if let Some((class, rest)) = text.strip_prefix(b"[").and_then(|text| class(text, options.bytes)) {
        run.push(Atom::Class(Class { ignore_case: options.ignore_case, ..class }));
        return rest;
    }
    let text = if let [b'\\', _, ..] = text { &text[1..] } else { text };
    let Some((unit, length)) = first_unit(text, options.bytes) else { return text };
    if options.ignore_case && char::from_u32(unit).is_some_and(char::is_alphabetic) {
        run.push(Atom::Folded(lower(unit)));
    } else {
        run.push_literal(&text[..length]);
    }
    &text[length..]
}

/// The alternatives up to the `)` that closes a group, and what follows it.
fn split_group(text: &[u8]) -> Option<(Vec<&[u8]>, &[u8])> {
    let (mut alternatives, mut start, mut at, mut depth) = (Vec::new(), 0, 0, 0);
    loop {
        match *text.get(at)? {
            b'\\' => at += 1,
            b'[' => at = class(&text[at + 1..], false).map_or(at, |(_, rest)| text.len() - rest.len() - 1),
            b'(' => depth += 1,
            b')' if depth > 0 => depth -= 1,
            byte @ (b'|' | b')') if depth == 0 => {
                alternatives.push(&text[start..at]);
                start = at + 1;
                if byte == b')' {
                    return Some((alternatives, &text[start..]));
                }
            }
            _ => {}
        }
        at += 1;
    }
}

/// The class whose `[` comes just before `text`, and what follows its `]`.
fn class(text: &[u8], bytes: bool) -> Option<(Class, &[u8])> {
    let mut class = Class { negated: matches!(text, [b'!' | b'^', ..]), ..Class::default() };
    let mut rest = &text[usize::from(class.negated)..];
    loop {
        if let Some((name, after)) = rest.strip_prefix(b"[:").and_then(|name| name.split_once_str(":]")) {
            class.named.push(named_class(name));
            rest = after;
        } else {
            let (low, after) = member(rest, bytes)?;
            let (high, after) = match after {
                [b'-', next, ..] if *next != b']' => member(&after[1..], bytes)?,
                _ => (low, after),
            };
            class.ranges.push((low, high));
            rest = after;
        }
        if let [b']', after @ ..] = rest {
            return Some((class, after));
        }
    }
}

fn member(text: &[u8], bytes: bool) -> Option<(Unit, &[u8])> {
    if let [b'[', open @ (b'.' | b'='), byte, close, b']', rest @ ..] = text
        && open == close
    {
        return Some((Unit::from(*byte), rest));
    }
    let text = text.strip_prefix(b"\\").unwrap_or(text);
    first_unit(text, bytes).map(|(unit, length)| (unit, &text[length..]))
}

fn named_class(name: &[u8]) -> fn(char) -> bool {
    match name {
        b"alnum" => char::is_alphanumeric,
        b"alpha" => char::is_alphabetic,
        b"ascii" => |c| c.is_ascii(),
        b"blank" => |c| c == ' ' || c == '\t',
        b"cntrl" => char::is_control,
        b"digit" => |c| c.is_ascii_digit(),
        b"graph" => |c| !c.is_control() && !c.is_whitespace(),
        b"lower" => char::is_lowercase,
        b"print" => |c| !c.is_control(),
        b"punct" => |c| !c.is_control() && !c.is_whitespace() && !c.is_alphanumeric(),
        b"space" => |c| c.is_whitespace() && !matches!(c, '\u{85}' | '\u{a0}' | '\u{2007}' | '\u{202f}'),
        b"upper" => char::is_uppercase,
        b"word" => |c| c.is_alphanumeric() || c == '_',
        b"xdigit" => |c| c.is_ascii_hexdigit(),
        _ => |_| false,
    }
}
