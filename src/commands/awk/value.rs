//! awk's values, and how they turn into numbers and text.

use std::cell::RefCell;
use std::rc::Rc;

use super::array::Array;
use super::memory::{new_text, note_made};
use crate::text::printf::Spec;

/// A vector, so that its only owner can append to it or reuse it.
pub type Text = Rc<Vec<u8>>;
pub type ArrayRef = Rc<RefCell<Array>>;

#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Unset,
    Number(f64),
    Text(Text),
    /// Text from outside the program, which compares as a number if it looks like one.
    Input(Text),
    /// `@/…/`.
    Regex(Text),
    Array(ArrayRef),
}

impl Value {
    pub fn text(text: &[u8]) -> Value {
        Value::Text(new_text(text.to_vec()))
    }

    pub fn input(text: &[u8]) -> Value {
        Value::Input(new_text(text.to_vec()))
    }

    /// Takes this text, in the allocation that it has if nothing else holds that.
    #[inline]
    pub fn set_text(&mut self, text: &[u8], is_input: bool) {
        let mut own = match std::mem::take(self) {
            Value::Text(own) | Value::Input(own) if Rc::strong_count(&own) == 1 => own,
            _ => Rc::default(),
        };
        note_made(text.len());
        text.clone_into(Rc::make_mut(&mut own));
        *self = if is_input { Value::Input(own) } else { Value::Text(own) };
    }

    #[inline]
    pub fn number(&self) -> f64 {
        match self {
            Value::Number(number) => *number,
            Value::Text(text) | Value::Input(text) => to_number(text),
            _ => 0.0,
        }
    }

    /// The number that it compares as, unless it compares as text.
    #[inline]
    pub fn numeric(&self) -> Option<f64> {
        match self {
            Value::Number(number) => Some(*number),
            Value::Input(text) => whole_number(text),
            Value::Text(_) | Value::Regex(_) => None,
            Value::Unset | Value::Array(_) => Some(0.0),
        }
    }

    /// Its text, if it is held as text.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        match self {
            Value::Text(text) | Value::Input(text) | Value::Regex(text) => text,
            _ => &[],
        }
    }

    #[inline]
    pub fn is_true(&self) -> bool {
        self.numeric().map_or_else(|| !self.bytes().is_empty(), |number| number != 0.0)
    }

    #[inline]
    pub fn is_array(&self) -> bool {
        matches!(self, Value::Array(array) if array.borrow().is_typed)
    }

    #[inline]
    pub fn write(&self, format: &Spec, out: &mut Vec<u8>) {
        match self {
            Value::Number(number) => write_number(*number, format, out),
            _ => out.extend_from_slice(self.bytes()),
        }
    }
}

/// Whole numbers are written in full, and others in `format`.
#[inline]
pub fn write_number(number: f64, format: &Spec, out: &mut Vec<u8>) {
    let whole = number as i64;
    if whole as f64 == number && whole != i64::MAX {
        out.extend_from_slice(itoa::Buffer::new().format(whole).as_bytes());
    } else if !number.is_finite() {
        out.push(if number.is_sign_negative() { b'-' } else { b'+' });
        out.extend_from_slice(if number.is_nan() { b"nan" } else { b"inf" });
    } else if number.fract() == 0.0 {
        out.extend_from_slice(format!("{number:.0}").as_bytes());
    } else if matches!(format.conversion, b'd' | b'i') {
        format.signed(whole, out);
    } else {
        format.float(number, out);
    }
}

/// The decimal number that a text starts with, and its length, which is 0 if there is none.
#[inline]
pub fn number_prefix(text: &[u8]) -> (f64, usize) {
    /// Doubles hold every number of this many digits, and its power of ten, so one division rounds correctly.
    const EXACT_DIGITS: usize = 15;
    let sign = usize::from(matches!(text.first(), Some(b'+' | b'-')));
    let (mut end, mut mantissa, mut point) = (sign, 0u64, None);
    while let Some(&byte) = text.get(end) {
        match byte {
            b'0'..=b'9' => mantissa = mantissa.wrapping_mul(10).wrapping_add(u64::from(byte - b'0')),
            b'.' if point.is_none() => point = Some(end),
            _ => break,
        }
        end += 1;
    }
    let digits = end - sign - usize::from(point.is_some());
    let exponent = match &text[end..] {
        _ if digits == 0 => return special_number(text),
        [b'e' | b'E', b'0'..=b'9', rest @ ..] => Some((2, rest)),
        [b'e' | b'E', b'+' | b'-', b'0'..=b'9', rest @ ..] => Some((3, rest)),
        _ => None,
    };
    if exponent.is_none() && digits <= EXACT_DIGITS {
        let whole = mantissa as i64 as f64;
        let size = point.map_or(whole, |point| whole / 10i64.pow((end - point - 1) as u32) as f64);
        return (if text[0] == b'-' { -size } else { size }, end);
    }
    end += exponent.map_or(0, |(start, rest)| start + rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
    (std::str::from_utf8(&text[..end]).ok().and_then(|text| text.parse().ok()).unwrap_or(0.0), end)
}

/// As in gawk, only these four spellings are infinite or not a number.
fn special_number(text: &[u8]) -> (f64, usize) {
    let size = match text {
        [b'+' | b'-', name @ ..] if name.eq_ignore_ascii_case(b"inf") => f64::INFINITY,
        [b'+' | b'-', name @ ..] if name.eq_ignore_ascii_case(b"nan") => f64::NAN,
        _ => return (0.0, 0),
    };
    (if text[0] == b'-' { -size } else { size }, text.len())
}

#[inline]
pub fn to_number(text: &[u8]) -> f64 {
    number_prefix(text.trim_ascii_start()).0
}

/// The number that all of a text is, apart from blanks.
#[inline]
pub fn whole_number(text: &[u8]) -> Option<f64> {
    let text = text.trim_ascii();
    let (number, length) = number_prefix(text);
    (length > 0 && length == text.len()).then_some(number)
}
