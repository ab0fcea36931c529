//! Reading and printing numbers.
//!
//! jq computes with doubles, but a number that passes through untouched keeps all its digits. Such a literal is stored
//! only when the double alone would print differently.

use std::cmp::Ordering;
use std::rc::Rc;

use super::{Str, Value};

/// The most digits that always survive the trip through a double.
const EXACT_DIGITS: usize = 15;

pub struct Literal {
    pub value: f64,
    pub text: Str,
}

/// A number as written: `digits` times ten to the `exponent`. The digits have no leading zero, so zero has none.
struct Decimal {
    negative: bool,
    digits: Vec<u8>,
    exponent: i64,
}

/// Reads a number in any form that jq accepts, which is more than JSON has.
#[inline]
pub fn parse(text: &[u8]) -> Option<Value> {
    parse_short(text).map(Value::Number).or_else(|| parse_any(text))
}

/// The common case: few digits, and written just as the double will print.
#[inline]
fn parse_short(text: &[u8]) -> Option<f64> {
    const POWERS: [f64; 15] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14];
    let unsigned = text.strip_prefix(b"-").unwrap_or(text);
    if unsigned.is_empty() || unsigned.len() > EXACT_DIGITS {
        return None;
    }
    let (mut whole, mut decimals) = (0u64, None);
    for (position, &byte) in unsigned.iter().enumerate() {
        match byte {
            b'0'..=b'9' => whole = whole * 10 + u64::from(byte - b'0'),
            b'.' if decimals.is_none() => decimals = Some(unsigned.len() - position - 1),
            _ => return None,
        }
    }
    let magnitude = match decimals {
        None => whole as f64,
        Some(decimals) => Some(whole as f64 / POWERS[decimals]).filter(|&n| whole % 10 != 0 && n >= 1e-4)?,
    };
    Some(if unsigned.len() < text.len() { -magnitude } else { magnitude })
}

fn parse_any(text: &[u8]) -> Option<Value> {
    let value: f64 = std::str::from_utf8(text).ok()?.parse().ok()?;
    // What Rust reads and `Decimal` does not is the names of infinity and NaN.
    Some(Decimal::parse(text).map_or(Value::Number(value), |decimal| decimal.into_value(value)))
}

impl Decimal {
    fn parse(text: &[u8]) -> Option<Self> {
        const LARGEST_EXPONENT: u64 = 999_999_999;
        let negative = text.starts_with(b"-");
        let mut parts = text[usize::from(negative || text.starts_with(b"+"))..].splitn(2, |b| b | 0x20 == b'e');
        let mantissa = parts.next()?;
        let exponent: i64 = parts.next().map_or(Some(0), |text| std::str::from_utf8(text).ok()?.parse().ok())?;
        if exponent.unsigned_abs() > LARGEST_EXPONENT || mantissa.iter().any(u8::is_ascii_alphabetic) {
            return None;
        }
        let decimals = mantissa.iter().position(|&b| b == b'.').map_or(0, |point| mantissa.len() - point - 1);
        let digits = mantissa.iter().copied().filter(|&b| b != b'.').skip_while(|&b| b == b'0').collect();
        Some(Self { negative, digits, exponent: exponent - decimals as i64 })
    }

    /// The fewest digits that read back as this finite double.
    fn shortest(value: f64) -> Self {
        let zero = Self { negative: false, digits: Vec::new(), exponent: 0 };
        Self::parse(ryu::Buffer::new().format_finite(value).as_bytes()).unwrap_or(zero).trimmed()
    }

    fn trimmed(mut self) -> Self {
        while self.digits.pop_if(|digit| *digit == b'0').is_some() {
            self.exponent += 1;
        }
        self
    }

    /// Where the decimal point is, counted from the first digit.
    fn point(&self) -> i64 {
        self.digits.len().max(1) as i64 + self.exponent
    }

    fn into_value(self, value: f64) -> Value {
        let mut text = Vec::new();
        if self.exponent <= 0 && self.point() > -6 {
            self.write_plain(&mut text);
        } else {
            self.write_scientific(&mut text, b'E', 1);
        }
        Value::Literal(Rc::new(Literal { value, text: Str::from_buffer(text) }))
    }

    fn signed_digits(&self, out: &mut Vec<u8>) -> &[u8] {
        if self.negative {
            out.push(b'-');
        }
        if self.digits.is_empty() { b"0" } else { &self.digits }
    }

    fn write_plain(&self, out: &mut Vec<u8>) {
        let digits = self.signed_digits(out);
        let point = self.point();
        if self.exponent >= 0 {
            out.extend_from_slice(digits);
            out.resize(out.len() + self.exponent as usize, b'0');
        } else if point > 0 {
            let (whole, fraction) = digits.split_at(point as usize);
            out.extend(whole.iter().chain(b".").chain(fraction));
        } else {
            out.extend_from_slice(b"0.");
            out.resize(out.len() + point.unsigned_abs() as usize, b'0');
            out.extend_from_slice(digits);
        }
    }

    fn write_scientific(&self, out: &mut Vec<u8>, mark: u8, exponent_width: usize) {
        let digits = self.signed_digits(out);
        out.push(digits[0]);
        if digits.len() > 1 {
            out.push(b'.');
            out.extend_from_slice(&digits[1..]);
        }
        out.push(mark);
        out.extend_from_slice(format!("{:+0width$}", self.point() - 1, width = exponent_width + 1).as_bytes());
    }

    fn compare(self, other: Self) -> Ordering {
        let (a, b) = (self.trimmed(), other.trimmed());
        let sign = |d: &Self| if d.digits.is_empty() { 0 } else { 1 - 2 * i8::from(d.negative) };
        let magnitude = a.point().cmp(&b.point()).then_with(|| a.digits.cmp(&b.digits));
        sign(&a).cmp(&sign(&b)).then(match sign(&a) {
            0 => Ordering::Equal,
            1 => magnitude,
            _ => magnitude.reverse(),
        })
    }
}

impl Literal {
    /// The same digits with the other sign. Zero is never negative.
    pub fn negated(&self) -> Value {
        let text = match self.text.strip_prefix(b"-") {
            Some(unsigned) => Str::from_valid(unsigned),
            None if self.value == 0.0 => self.text.clone(),
            None => Str::from_buffer([b"-", &self.text[..]].concat()),
        };
        Value::Literal(Rc::new(Self { value: 0.0 - self.value, text }))
    }
}

/// Orders two numbers whose doubles are equal, by the digits that a literal has beyond them.
pub fn compare_digits(a: &Value, b: &Value) -> Ordering {
    let decimal = |value: &Value| match value {
        Value::Literal(literal) => Decimal::parse(&literal.text),
        other => other.as_f64().map(|n| Decimal::shortest(n.clamp(f64::MIN, f64::MAX))),
    };
    decimal(a).zip(decimal(b)).map_or(Ordering::Equal, |(a, b)| a.compare(b))
}

/// Prints a double as jq does.
pub fn write(value: f64, out: &mut Vec<u8>) {
    let whole = value as i64;
    if value.is_nan() {
        out.extend_from_slice(b"null");
    } else if value == 0.0 {
        out.extend_from_slice(if value.is_sign_negative() { b"-0" } else { b"0" });
    } else if value.abs() < 1e15 && whole as f64 == value {
        out.extend_from_slice(itoa::Buffer::new().format(whole).as_bytes());
    } else if (1e-4..1e15).contains(&value.abs()) {
        out.extend_from_slice(ryu::Buffer::new().format_finite(value).as_bytes());
    } else {
        let decimal = Decimal::shortest(value.clamp(f64::MIN, f64::MAX));
        if decimal.point() <= -4 || decimal.exponent > EXACT_DIGITS as i64 {
            decimal.write_scientific(out, b'e', 2);
        } else {
            decimal.write_plain(out);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn printed_doubles_read_back_the_same() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let value = match random.bool() {
                true => f64::from_bits(random.u64(..)),
                false => f64::from(random.i32(..)) / 10f64.powi(random.i32(0..14)),
            };
            let mut text = Vec::new();
            write(value, &mut text);
            assert!(!value.is_finite() || parse(&text).and_then(|read| read.as_f64()) == Some(value), "{value}");
        }
    }
}
