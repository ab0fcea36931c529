//! Sort keys: finding them in a line, and encoding them so that byte order is the order asked for.
//!
//! No encoded key is the start of another, so keys can be joined, and the line itself can follow as the last resort.

use std::cmp::Ordering;

use bstr::ByteSlice;
use memchr::memchr;

use crate::commands::text::lines::{is_blank, skip_blanks, skip_field};
use crate::error::{Error, Result};
use crate::text::version;

/// The options that a key can carry.
pub const LETTERS: &[u8] = b"bdfghiMnRrV";

/// One end of a key. Fields count from 0.
#[derive(Clone, Copy, Default, PartialEq)]
struct Position {
    field: usize,
    /// Bytes into the field. For an end, 0 is the whole field.
    offset: usize,
    skip_blanks: bool,
}

#[derive(Clone, Default, PartialEq)]
pub struct Key {
    start: Position,
    end: Position,
    has_end: bool,
    /// The letter of the comparison, or none for text.
    method: Option<u8>,
    fold: bool,
    dictionary: bool,
    printable: bool,
    reverse: bool,
}

impl Key {
    /// Reads `-k`. A key with no letters of its own takes those of `global`.
    pub fn parse(text: &[u8], global: &Key) -> Result<Key> {
        let mut key = if text.iter().any(u8::is_ascii_alphabetic) { Key::default() } else { global.clone() };
        let (start, end) = text.split_once_str(",").map_or((text, None), |(start, end)| (start, Some(end)));
        let invalid = |why: &str| Error::invalid(format!("{why}: invalid field specification '{}'", text.as_bstr()));
        for (part, is_start) in [(start, true)].into_iter().chain(end.map(|end| (end, false))) {
            let (numbers, letters) = part.split_at(part.iter().position(u8::is_ascii_alphabetic).unwrap_or(part.len()));
            let (field, offset) = numbers.split_once_str(".").unwrap_or((numbers, if is_start { b"1" } else { b"0" }));
            let number = |digits: &[u8]| digits.to_str_lossy().parse::<usize>().map_err(|_| invalid("invalid number"));
            let position = if is_start { &mut key.start } else { &mut key.end };
            position.field = number(field)?.checked_sub(1).ok_or_else(|| invalid("field number is zero"))?;
            position.offset =
                number(offset)?.checked_sub(is_start.into()).ok_or_else(|| invalid("character offset is zero"))?;
            for letter in letters {
                if !LETTERS.contains(letter) {
                    return Err(invalid("stray character in field spec"));
                }
                key.set(*letter, [is_start, !is_start])?;
            }
        }
        key.has_end = end.is_some();
        Ok(key)
    }

    /// Applies one of [`LETTERS`]. `ends` says to which ends a `b` applies.
    pub fn set(&mut self, letter: u8, ends: [bool; 2]) -> Result<()> {
        match letter {
            b'b' => {
                self.start.skip_blanks |= ends[0];
                self.end.skip_blanks |= ends[1];
            }
            b'd' => self.dictionary = true,
            b'f' => self.fold = true,
            b'i' => self.printable = true,
            b'r' => self.reverse = true,
            _ => {
                if let Some(other) = self.method.replace(letter).filter(|&other| other != letter) {
                    return Err(Error::invalid(format!("options '-{}' are incompatible", [other, letter].as_bstr())));
                }
            }
        }
        Ok(())
    }

    fn find<'a>(&self, line: &'a [u8], separator: Option<u8>) -> &'a [u8] {
        let field_end = |at: usize| match separator {
            Some(separator) => memchr(separator, &line[at..]).map_or(line.len(), |index| at + index),
            None => skip_field(line, at),
        };
        let skip_fields = |at: usize, count: usize| {
            (0..count.min(line.len()))
                .fold(at, |at, _| (field_end(at) + usize::from(separator.is_some())).min(line.len()))
        };
        let into = |at: usize, position: Position| {
            let at = if position.skip_blanks { skip_blanks(line, at) } else { at };
            at.saturating_add(position.offset).min(line.len())
        };
        let first_field = skip_fields(0, self.start.field);
        let start = into(first_field, self.start);
        if !self.has_end {
            return &line[start..];
        }
        let last_field = match self.end.field.checked_sub(self.start.field) {
            Some(further) => skip_fields(first_field, further),
            None => skip_fields(0, self.end.field),
        };
        let end = if self.end.offset == 0 { field_end(last_field) } else { into(last_field, self.end) };
        &line[start..end.max(start)]
    }

    fn encode(&self, text: &[u8], seed: u64, out: &mut Vec<u8>) {
        let filtered: Vec<u8>;
        let text = if self.fold || self.dictionary || self.printable {
            filtered = text
                .iter()
                .filter(|&&byte| self.keeps(byte))
                .map(|&byte| if self.fold { byte.to_ascii_uppercase() } else { byte })
                .collect();
            &filtered
        } else {
            text
        };
        match self.method {
            Some(b'n') => Decimal::read(text).encode(out),
            Some(b'h') => {
                let number = Decimal::read(text);
                out.push(128u8.wrapping_add_signed(number.magnitude()));
                number.encode(out);
            }
            Some(b'g') => out.extend(float_key(text).to_be_bytes()),
            Some(b'M') => out.push(month(text)),
            Some(b'V') => version::key(out, text),
            Some(_) => out.extend(xxhash_rust::xxh3::xxh3_128_with_seed(text, seed).to_be_bytes()),
            None => {
                if memchr(0, text).is_some() {
                    out.extend(text.replace(b"\0", b"\0\x01"))
                } else {
                    out.extend_from_slice(text)
                }
                out.extend([0, 0]);
            }
        }
    }

    fn keeps(&self, byte: u8) -> bool {
        if self.dictionary {
            byte.is_ascii_alphanumeric() || is_blank(byte)
        } else {
            !self.printable || (32..127).contains(&byte)
        }
    }
}

/// The whole order of a sort.
pub struct Order {
    keys: Vec<Key>,
    separator: Option<u8>,
    seed: u64,
    /// Whether lines with equal keys are equal, and not compared whole.
    pub keys_only: bool,
    /// Whether the encoded order is read backwards.
    pub descending: bool,
    pub unique: bool,
    pub delimiter: u8,
}

impl Order {
    pub fn new(
        mut keys: Vec<Key>,
        global: Key,
        separator: Option<u8>,
        stable: bool,
        unique: bool,
        delimiter: u8,
    ) -> Order {
        let reverse = global.reverse;
        if keys.is_empty() && global != (Key { reverse, ..Key::default() }) {
            keys.push(global);
        }
        let keys_only = !keys.is_empty() && (stable || unique);
        let seed = if keys.iter().any(|key| key.method == Some(b'R')) { fastrand::u64(..) } else { 0 };
        Order { keys, separator, seed, keys_only, descending: reverse && !keys_only, unique, delimiter }
    }

    pub fn has_keys(&self) -> bool {
        !self.keys.is_empty()
    }

    /// Appends the encoded keys of `line`.
    pub fn push_keys(&self, line: &[u8], out: &mut Vec<u8>) {
        for key in &self.keys {
            let start = out.len();
            key.encode(key.find(line, self.separator), self.seed, out);
            if key.reverse != self.descending {
                invert(&mut out[start..]);
            }
        }
    }

    /// Appends all that is compared of `line`.
    pub fn push_compared(&self, line: &[u8], out: &mut Vec<u8>) {
        self.push_keys(line, out);
        if !self.keys_only {
            out.extend_from_slice(line);
        }
    }

    /// Compares what [`Order::push_compared`] gave.
    pub fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        if self.descending { b.cmp(a) } else { a.cmp(b) }
    }
}

fn invert(bytes: &mut [u8]) {
    bytes.iter_mut().for_each(|byte| *byte = !*byte);
}

/// A decimal number of any length, with no needless zeros.
struct Decimal<'a> {
    negative: bool,
    whole: &'a [u8],
    fraction: &'a [u8],
    rest: &'a [u8],
}

impl<'a> Decimal<'a> {
    fn read(text: &'a [u8]) -> Decimal<'a> {
        let digits = |text: &'a [u8]| text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
        let text = &text[skip_blanks(text, 0)..];
        let negative = text.starts_with(b"-");
        let (mut whole, rest) = digits(&text[usize::from(negative)..]);
        let (mut fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), digits);
        while let [b'0', shorter @ ..] = whole {
            whole = shorter;
        }
        while let [shorter @ .., b'0'] = fraction {
            fraction = shorter;
        }
        Decimal { negative, whole, fraction, rest }
    }

    fn is_zero(&self) -> bool {
        self.whole.is_empty() && self.fraction.is_empty()
    }

    fn encode(&self, out: &mut Vec<u8>) {
        if self.is_zero() {
            return out.push(2);
        }
        out.push(if self.negative { 1 } else { 3 });
        let start = out.len();
        version::push_number(out, self.whole);
        out.extend_from_slice(self.fraction);
        out.push(0);
        if self.negative {
            invert(&mut out[start..]);
        }
    }

    /// The power of its suffix, with its sign.
    fn magnitude(&self) -> i8 {
        let suffix =
            self.rest.first().filter(|_| !self.is_zero()).map(|&suffix| if suffix == b'k' { b'K' } else { suffix });
        let power = suffix.and_then(|suffix| b"KMGTPEZY".find_byte(suffix)).map_or(0, |index| index as i8 + 1);
        if self.negative { -power } else { power }
    }
}

/// What is no number comes first, then NaN, then the numbers.
fn float_key(text: &[u8]) -> u64 {
    let text = &text[skip_blanks(text, 0)..];
    let len = text.iter().take(400).take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count();
    let hex = text[..len].strip_prefix(b"0x").and_then(|digits| u64::from_str_radix(digits.to_str().ok()?, 16).ok());
    let longest = || (1..=len).rev().find_map(|len| text[..len].to_str().ok()?.parse::<f64>().ok());
    match hex.map(|value| value as f64).or_else(longest) {
        None => 0,
        Some(value) if value.is_nan() => 1,
        Some(value) if value < 0.0 => !value.to_bits(),
        Some(value) => value.to_bits() | 1 << 63,
    }
}

fn month(text: &[u8]) -> u8 {
    let name = text[skip_blanks(text, 0)..].get(..3).unwrap_or_default();
    let index = b"janfebmaraprmayjunjulaugsepoctnovdec".chunks(3).position(|month| month.eq_ignore_ascii_case(name));
    index.map_or(0, |index| index as u8 + 1)
}
