//! The `s` command.

use super::script::Pattern;
use crate::error::Result;
use crate::stream::{Limit, check};
use crate::text::case::{push_lower, push_upper};
use crate::text::regex::{Captures, Regex, sed_escape};

pub struct Substitution {
    pub pattern: Pattern,
    pub replacement: Replacement,
    /// The first match to replace, counting from 1.
    pub occurrence: u64,
    pub global: bool,
    pub prints: bool,
    pub executes: bool,
    pub file: Option<usize>,
}

#[derive(Default)]
pub struct Replacement {
    parts: Vec<Part>,
    pub highest_group: usize,
}

enum Part {
    Text(Vec<u8>),
    Group(usize),
    /// `\U`, `\L` or `\E`.
    CaseFromHere(Option<Case>),
    /// `\u` or `\l`.
    CaseOfNext(Case),
}

#[derive(Clone, Copy)]
enum Case {
    Upper,
    Lower,
}

impl Substitution {
    pub fn new(replacement: Replacement) -> Substitution {
        Substitution {
            pattern: None,
            replacement,
            occurrence: 1,
            global: false,
            prints: false,
            executes: false,
            file: None,
        }
    }

    pub fn has_effects(&self) -> bool {
        self.executes || self.file.is_some()
    }

    /// Appends the changed text to `out`, or returns false if nothing was replaced.
    #[inline]
    pub fn apply(&self, regex: &Regex, text: &[u8], captures: &mut Captures, out: &mut Vec<u8>) -> Result<bool> {
        let mut scan = regex.scan(text)?;
        let (mut count, mut copied) = (0, 0);
        while let Some(found) =
            if self.replacement.highest_group == 0 { scan.next_match()? } else { scan.next_captures(captures)? }
        {
            count += 1;
            if count < self.occurrence {
                continue;
            }
            out.extend_from_slice(&text[copied..found.start]);
            copied = found.end;
            self.replacement
                .expand(|group| if group == 0 { &text[found.clone()] } else { captures.text(group, text) }, out);
            if !self.global {
                break;
            }
            if count % 1024 == 0 {
                check().and_then(|()| Limit::String.check(out.len()))?;
            }
        }
        if count >= self.occurrence {
            out.extend_from_slice(&text[copied..]);
        }
        Ok(count >= self.occurrence)
    }
}

impl Replacement {
    pub fn parse(mut text: &[u8]) -> Replacement {
        let mut replacement = Replacement::default();
        while let Some(&first) = text.first() {
            let (part, length) = match *text {
                [b'&', ..] => (Part::Group(0), 1),
                [b'\\', digit @ b'0'..=b'9', ..] => (Part::Group(usize::from(digit - b'0')), 2),
                [b'\\', b'U', ..] => (Part::CaseFromHere(Some(Case::Upper)), 2),
                [b'\\', b'L', ..] => (Part::CaseFromHere(Some(Case::Lower)), 2),
                [b'\\', b'E', ..] => (Part::CaseFromHere(None), 2),
                [b'\\', b'u', ..] => (Part::CaseOfNext(Case::Upper), 2),
                [b'\\', b'l', ..] => (Part::CaseOfNext(Case::Lower), 2),
                [b'\\', next, ..] => {
                    let (byte, length) = sed_escape(&text[1..]).unwrap_or((next, 1));
                    (Part::Text(vec![byte]), length + 1)
                }
                _ => (Part::Text(vec![first]), 1),
            };
            if let Part::Group(group) = part {
                replacement.highest_group = replacement.highest_group.max(group);
            }
            match (replacement.parts.last_mut(), part) {
                (Some(Part::Text(last)), Part::Text(more)) => last.extend(more),
                (_, part) => replacement.parts.push(part),
            }
            text = &text[length..];
        }
        replacement
    }

    #[inline]
    fn expand<'t>(&self, group: impl Fn(usize) -> &'t [u8], out: &mut Vec<u8>) {
        let (mut lasting, mut once) = (None, None);
        for part in &self.parts {
            let mut text = match *part {
                Part::Text(ref text) => text.as_slice(),
                Part::Group(number) => group(number),
                Part::CaseFromHere(case) => {
                    (lasting, once) = (case, None);
                    continue;
                }
                Part::CaseOfNext(case) => {
                    once = Some(case);
                    continue;
                }
            };
            if !text.is_empty() && once.is_some() {
                let first;
                (first, text) = text.split_at(bstr::decode_utf8(text).1);
                push_in_case(first, once.take(), out);
            }
            push_in_case(text, lasting, out);
        }
    }
}

#[inline]
fn push_in_case(text: &[u8], case: Option<Case>, out: &mut Vec<u8>) {
    match case {
        None => out.extend_from_slice(text),
        Some(Case::Upper) => push_upper(text, out),
        Some(Case::Lower) => push_lower(text, out),
    }
}
