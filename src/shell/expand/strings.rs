//! The string operations of `${…}`. `counts_bytes` is asked only when the text is not ASCII.

use bstr::ByteSlice;

use super::characters;
use crate::error::Result;
use crate::stream::{self, Limit};
use crate::syntax::{Place, Text};
use crate::text::case;
use crate::text::glob::{Extent, Pattern};

pub fn length(text: &[u8], counts_bytes: impl Fn() -> bool) -> usize {
    if text.is_ascii() || counts_bytes() { text.len() } else { characters(text).count() }
}

/// `${text:offset:count}`, or `None` if a negative count puts the end before the start.
pub fn substring(text: &[u8], offset: i64, count: Option<i64>, counts_bytes: impl Fn() -> bool + Copy) -> Option<Text> {
    let from_end = |back: i64| back + length(text, counts_bytes) as i64;
    let Ok(start) = usize::try_from(if offset < 0 { from_end(offset) } else { offset }) else {
        return Some(Text::default());
    };
    let prefix = |text: &[u8], count: usize| match &text[..count.min(text.len())] {
        bytes if bytes.is_ascii() || counts_bytes() => bytes.len(),
        _ => characters(text).take(count).map(<[u8]>::len).sum(),
    };
    let rest = &text[prefix(text, start)..];
    let count = match count {
        None => usize::MAX,
        Some(..0) if start as i64 > from_end(0) => 0,
        Some(back @ ..0) => usize::try_from(from_end(back)).ok()?.checked_sub(start)?,
        Some(count) => count as usize,
    };
    Some(rest[..prefix(rest, count)].into())
}

/// To upper case for `^`, lower for `,`, and the other for `~`: the first character or all, where `only` matches.
pub fn change_case(text: &[u8], sign: u8, all: bool, only: Option<&Pattern>) -> Text {
    if text.is_ascii() && all && only.is_none() && sign != b'~' {
        return if sign == b'^' { text.to_ascii_uppercase() } else { text.to_ascii_lowercase() }.into();
    }
    let mut out = Vec::with_capacity(text.len());
    for (index, bytes) in characters(text).enumerate() {
        let chosen = (all || index == 0) && only.is_none_or(|pattern| pattern.matches(bytes));
        let changed = bstr::decode_utf8(bytes).0.filter(|_| chosen).map(|old| {
            if sign == b'^' || (sign == b'~' && old.is_lowercase()) { case::upper(old) } else { case::lower(old) }
        });
        out.extend_from_slice(changed.map(|new| new.to_string()).as_ref().map_or(bytes, |new| new.as_bytes()));
    }
    out.into()
}

/// `${text/pattern/template}`. In `template`, `&` stands for the match, and a backslash escapes `&` or itself.
pub fn replace(text: &Text, pattern: &Pattern, place: Place, template: &[u8]) -> Result<Text> {
    let mut next = match place {
        Place::Start => pattern.prefix(text, Extent::Longest).map(|end| 0..end),
        Place::End => pattern.suffix(text, Extent::Longest).map(|start| start..text.len()),
        _ if pattern.literal() == Some(b"") => None,
        _ => pattern.find(text, 0),
    };
    if next.is_none() {
        return Ok(text.clone());
    }
    let (mut out, mut done, most) = (Vec::with_capacity(text.len()), 0, Limit::String.get());
    while let Some(found) = next {
        stream::check()?;
        out.extend_from_slice(&text[done..found.start]);
        fill(template, &text[found.clone()], &mut out, most)?;
        done = found.end;
        let from = done + if found.is_empty() { characters(&text[done..]).next().map_or(1, <[u8]>::len) } else { 0 };
        next = if place == Place::All && from < text.len() { pattern.find(text, from) } else { None };
    }
    out.extend_from_slice(&text[done..]);
    Ok(out.into())
}

fn fill(mut template: &[u8], matched: &[u8], out: &mut Vec<u8>, most: usize) -> Result<()> {
    loop {
        let (piece, used) = match template {
            _ if out.len() > most => return Err(Limit::String.exceeded()),
            [] => return Ok(()),
            [b'\\', b'&' | b'\\', ..] => (&template[1..2], 2),
            [b'&', ..] => (matched, 1),
            _ => (&template[..1], 1),
        };
        out.extend_from_slice(piece);
        template = &template[used..];
    }
}

/// `template` with every `&` made plain text.
pub fn without_matches(template: &[u8]) -> Text {
    template.replace("\\", "\\\\").replace("&", "\\&").into()
}
