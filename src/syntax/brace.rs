//! Finding `{a,b}` and `{1..9}` in a word.

use bstr::ByteSlice;

use super::{Part, Text};

/// Braces nested deeper than this are plain text, which bounds the recursion of expanding them.
const MOST_DEPTH: usize = 256;

/// `{first..last..step}`, of numbers or of letters.
#[derive(Clone)]
pub struct Sequence {
    /// What stands between the braces.
    pub source: Text,
    first: i64,
    last: i64,
    step: u64,
    /// How wide zeros make each number; `None` for letters.
    width: Option<usize>,
}

impl Sequence {
    fn parse(text: &[u8]) -> Option<Sequence> {
        let number = |text: &[u8]| text.to_str().ok()?.parse::<i64>().ok();
        let (from, rest) = text.split_once_str("..")?;
        let (to, step) = rest.split_once_str("..").unwrap_or((rest, b"1"));
        let step = number(step)?.unsigned_abs().max(1);
        if let (&[first], &[last]) = (from, to)
            && first.is_ascii_alphabetic()
            && last.is_ascii_alphabetic()
        {
            return Some(Sequence { source: text.into(), first: first.into(), last: last.into(), step, width: None });
        }
        let padded = [from, to].iter().any(|end| matches!(end, [b'0', _, ..] | [b'-', b'0', _, ..]));
        let width = if padded { from.len().max(to.len()) } else { 0 };
        Some(Sequence { source: text.into(), first: number(from)?, last: number(to)?, step, width: Some(width) })
    }

    pub fn count(&self) -> u64 {
        (self.first.abs_diff(self.last) / self.step).saturating_add(1)
    }

    pub fn item(&self, index: u64) -> Text {
        let offset = index * self.step;
        let value = if self.first <= self.last {
            self.first.wrapping_add_unsigned(offset)
        } else {
            self.first.wrapping_sub_unsigned(offset)
        };
        match self.width {
            None => Text::short(&[value as u8]),
            Some(0) => Text::number(value),
            Some(width) => format!("{value:0width$}", width = width.min(u16::MAX.into())).into(),
        }
    }
}

/// `parts` with each brace expression made a part of its own.
pub(super) fn find(parts: Vec<Part>) -> Vec<Part> {
    if !parts.iter().any(|part| matches!(part, Part::Literal(text) if text.contains(&b'{'))) {
        return parts;
    }
    // The word so far, then for each open brace its alternatives so far.
    let (mut word, mut open) = (Vec::new(), Vec::<Vec<Vec<Part>>>::new());
    for part in parts {
        let Part::Literal(text) = part else {
            add(&mut word, &mut open, part);
            continue;
        };
        for &byte in text.iter() {
            match (byte, open.len()) {
                (b'{', ..MOST_DEPTH) => open.push(vec![Vec::new()]),
                (b',', depth @ 1..) => open[depth - 1].push(Vec::new()),
                (b'}', 1..) => {
                    let alternatives = open.pop().unwrap_or_default();
                    close(alternatives).into_iter().for_each(|part| add(&mut word, &mut open, part));
                }
                _ => add(&mut word, &mut open, literal(byte)),
            }
        }
    }
    for part in open.into_iter().flat_map(as_text) {
        add(&mut word, &mut [], part);
    }
    word
}

fn literal(byte: u8) -> Part {
    Part::Literal(Text::short(&[byte]))
}

fn add(word: &mut Vec<Part>, open: &mut [Vec<Vec<Part>>], part: Part) {
    let parts = open.last_mut().and_then(|alternatives| alternatives.last_mut()).unwrap_or(word);
    match (parts.last_mut(), part) {
        (Some(Part::Literal(text)), Part::Literal(more)) => text.push(&more),
        (_, part) => parts.push(part),
    }
}

fn close(alternatives: Vec<Vec<Part>>) -> Vec<Part> {
    if alternatives.len() > 1 {
        return vec![Part::Alternatives(alternatives)];
    }
    if let [Part::Literal(text)] = &alternatives[0][..]
        && let Some(sequence) = Sequence::parse(text)
    {
        return vec![Part::Sequence(Box::new(sequence))];
    }
    as_text(alternatives).chain([literal(b'}')]).collect()
}

/// An opening brace and what followed it, for when they turn out to be plain text.
fn as_text(alternatives: Vec<Vec<Part>>) -> impl Iterator<Item = Part> {
    let lead = |index| literal(if index == 0 { b'{' } else { b',' });
    alternatives.into_iter().enumerate().flat_map(move |(index, parts)| std::iter::once(lead(index)).chain(parts))
}
