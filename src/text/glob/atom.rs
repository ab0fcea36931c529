//! The parts of a pattern that match a fixed number of characters.

use std::ops::Range;

/// A character, or a byte that is not UTF-8, which is numbered past the last character.
pub type Unit = u32;

const STRAY_BYTE: Unit = 0x11_0000;

/// The first unit of `text`, and its length. With `bytes`, nothing is decoded.
pub fn first_unit(text: &[u8], bytes: bool) -> Option<(Unit, usize)> {
    Some(unit(*text.first()?, bstr::decode_utf8(if bytes { &text[..1] } else { text })))
}

fn last_unit(text: &[u8], bytes: bool) -> Option<(Unit, usize)> {
    Some(unit(*text.last()?, bstr::decode_last_utf8(if bytes { &text[text.len() - 1..] } else { text })))
}

fn unit(byte: u8, decoded: (Option<char>, usize)) -> (Unit, usize) {
    decoded.0.map_or((STRAY_BYTE + Unit::from(byte), 1), |character| (character.into(), decoded.1))
}

/// Every position from `from` to the end of `text` that is not inside a character.
pub fn boundaries(text: &[u8], from: usize, bytes: bool) -> impl DoubleEndedIterator<Item = usize> {
    let inside = move |at: usize| {
        text.get(at).is_some_and(|byte| byte & 0xc0 == 0x80)
            && (1..=at.min(3))
                .any(|back| first_unit(&text[at - back..], bytes).is_some_and(|(_, length)| length > back))
    };
    (from..=text.len()).filter(move |&at| !inside(at))
}

pub fn lower(unit: Unit) -> Unit {
    char::from_u32(unit).map(crate::text::case::lower).map_or(unit, Unit::from)
}

fn upper(unit: Unit) -> Unit {
    char::from_u32(unit).map(crate::text::case::upper).map_or(unit, Unit::from)
}

/// `[…]`.
#[derive(Clone, Debug, Default)]
pub struct Class {
    pub negated: bool,
    pub ignore_case: bool,
    pub ranges: Vec<(Unit, Unit)>,
    pub named: Vec<fn(char) -> bool>,
}

impl Class {
    fn accepts(&self, unit: Unit) -> bool {
        let in_range = |unit| self.ranges.iter().any(|&(low, high)| (low..=high).contains(&unit));
        let found = in_range(unit)
            || (self.ignore_case && (in_range(lower(unit)) || in_range(upper(unit))))
            || char::from_u32(unit).is_some_and(|character| self.named.iter().any(|test| test(character)));
        found != self.negated
    }
}

#[derive(Clone, Debug)]
pub enum Atom {
    Literal(Vec<u8>),
    /// A letter in either case, given in lower case.
    Folded(Unit),
    Any,
    Class(Class),
}

impl Atom {
    /// The length of `found`, if this atom takes that unit.
    fn take(&self, found: Option<(Unit, usize)>) -> Option<usize> {
        let (unit, length) = found?;
        let accepted = match self {
            Atom::Folded(letter) => lower(unit) == *letter,
            Atom::Class(class) => class.accepts(unit),
            _ => true,
        };
        accepted.then_some(length)
    }
}

/// Atoms in a row.
#[derive(Clone, Debug, Default)]
pub struct Run {
    atoms: Vec<Atom>,
    /// A character is a byte.
    bytes: bool,
}

impl Run {
    pub fn new(bytes: bool) -> Run {
        Run { atoms: Vec::new(), bytes }
    }

    pub fn push(&mut self, atom: Atom) {
        self.atoms.push(atom);
    }

    pub fn push_literal(&mut self, bytes: &[u8]) {
        match self.atoms.last_mut() {
            Some(Atom::Literal(literal)) => literal.extend_from_slice(bytes),
            _ => self.atoms.push(Atom::Literal(bytes.to_vec())),
        }
    }

    pub fn literal(&self) -> Option<&[u8]> {
        match &self.atoms[..] {
            [] => Some(b""),
            [Atom::Literal(literal)] => Some(literal),
            _ => None,
        }
    }

    /// The end of a match that starts at `start`.
    pub fn forward(&self, text: &[u8], start: usize) -> Option<usize> {
        self.atoms.iter().try_fold(start, |at, atom| match atom {
            Atom::Literal(literal) => text[at..].starts_with(literal).then(|| at + literal.len()),
            _ => Some(at + atom.take(first_unit(&text[at..], self.bytes))?),
        })
    }

    /// The start of a match that ends at `end`.
    pub fn backward(&self, text: &[u8], end: usize) -> Option<usize> {
        self.atoms.iter().rev().try_fold(end, |at, atom| match atom {
            Atom::Literal(literal) => text[..at].ends_with(literal).then(|| at - literal.len()),
            _ => Some(at - atom.take(last_unit(&text[..at], self.bytes))?),
        })
    }

    /// The first match at or after `from`.
    pub fn find(&self, text: &[u8], from: usize) -> Option<Range<usize>> {
        match self.literal() {
            Some(&[byte]) => memchr::memchr(byte, &text[from..]).map(|at| from + at..from + at + 1),
            Some(literal) => {
                memchr::memmem::find(&text[from..], literal).map(|at| from + at..from + at + literal.len())
            }
            None => boundaries(text, from, self.bytes).find_map(|start| Some(start..self.forward(text, start)?)),
        }
    }

    /// The last match at or after `from`.
    pub fn rfind(&self, text: &[u8], from: usize) -> Option<Range<usize>> {
        match self.literal() {
            Some(&[byte]) => memchr::memrchr(byte, &text[from..]).map(|at| from + at..from + at + 1),
            Some(literal) => {
                memchr::memmem::rfind(&text[from..], literal).map(|at| from + at..from + at + literal.len())
            }
            None => boundaries(text, from, self.bytes).rev().find_map(|start| Some(start..self.forward(text, start)?)),
        }
    }
}
