//! `%f`, `%e`, `%g` and `%a`.
//!
//! awk computes in doubles, but bash and coreutils read their arguments as x86 long doubles, and the two round
//! a number such as 2.675 differently. Both are reduced to decimal digits here, and laid out by the same code.

use std::io::Write;

use num_bigint::BigUint;
use smallvec::SmallVec;

use super::{Spec, fill};

/// No double has more digits than this; past it there are only zeros.
const MOST_DIGITS: usize = 1100;

/// The number `0.DIGITS × 10^point`, with no zero at either end of `digits`.
#[derive(Clone, Default)]
struct Decimal {
    digits: SmallVec<u8, 32>,
    point: i64,
}

#[derive(Clone, Copy)]
enum Keep {
    Places(usize),
    Significant(usize),
}

impl Spec {
    /// `%e`, `%g`, `%a` or their capitals; `%f` for any other letter.
    pub fn float(&self, value: f64, out: &mut Vec<u8>) {
        let negative = value.is_sign_negative();
        if !value.is_finite() {
            let word: &[u8] = if value.is_nan() { b"nan" } else { b"inf" };
            self.number(negative, false, out, |out| out.extend_from_slice(word));
        } else if self.conversion.eq_ignore_ascii_case(&b'a') {
            self.number(negative, true, out, |out| self.hexadecimal(value.abs(), out));
        } else {
            self.number(negative, true, out, |out| self.lay_out(&Decimal::of_double(value.abs(), self.keep()), out));
        }
    }

    /// As [`Spec::float`], for a decimal number read as a long double. Returns false if `text` is not one.
    pub fn long_double(&self, text: &[u8], out: &mut Vec<u8>) -> bool {
        let unsigned = text.strip_prefix(b"-").or(text.strip_prefix(b"+")).unwrap_or(text);
        let Some(decimal) = Decimal::parse(unsigned).filter(|decimal| decimal.point.abs() < 4900) else { return false };
        if self.conversion.eq_ignore_ascii_case(&b'a') {
            self.number(text.starts_with(b"-"), true, out, |out| self.long_hexadecimal(&decimal, out));
            return true;
        }
        let rounded = decimal.round_as_long_double(self.keep());
        self.number(text.starts_with(b"-"), true, out, |out| self.lay_out(&rounded, out));
        true
    }

    fn number(&self, negative: bool, finite: bool, out: &mut Vec<u8>, magnitude: impl FnOnce(&mut Vec<u8>)) {
        let (start, sign) = (out.len(), self.sign(negative));
        out.extend_from_slice(sign);
        magnitude(out);
        if self.conversion.is_ascii_uppercase() {
            out[start..].make_ascii_uppercase();
        }
        let prefix = sign.len() + if self.conversion.eq_ignore_ascii_case(&b'a') { 2 } else { 0 };
        self.align(start, finite.then_some(prefix), out);
    }

    fn keep(&self) -> Keep {
        let precision = self.precision.unwrap_or(6);
        match self.conversion {
            b'e' | b'E' => Keep::Significant(precision.saturating_add(1)),
            b'g' | b'G' => Keep::Significant(precision.max(1)),
            _ => Keep::Places(precision),
        }
    }

    fn lay_out(&self, decimal: &Decimal, out: &mut Vec<u8>) {
        let significant = match self.keep() {
            Keep::Places(places) => return self.positional(decimal, decimal.point, places, out),
            Keep::Significant(count) => count as i64,
        };
        let exponent = if decimal.digits.is_empty() { 0 } else { decimal.point - 1 };
        let general = self.conversion.eq_ignore_ascii_case(&b'g');
        let shown = if general && !self.alternate { decimal.digits.len() as i64 } else { significant };
        if general && (-4..significant).contains(&exponent) {
            return self.positional(decimal, exponent + 1, (shown - exponent - 1).max(0) as usize, out);
        }
        self.positional(decimal, 1, (shown - 1).max(0) as usize, out);
        let _ = write!(out, "e{exponent:+03}");
    }

    /// The digits, with the point after the first `point` of them.
    fn positional(&self, decimal: &Decimal, point: i64, places: usize, out: &mut Vec<u8>) {
        let digit = |at: i64| usize::try_from(at).ok().and_then(|at| decimal.digits.get(at)).copied().unwrap_or(b'0');
        if point <= 0 {
            out.push(b'0');
        }
        out.extend((0..point).map(digit));
        if places > 0 || self.alternate {
            out.push(b'.');
        }
        out.extend((point..).take(places).map(digit));
    }

    fn hexadecimal(&self, value: f64, out: &mut Vec<u8>) {
        let (biased, fraction) = ((value.to_bits() >> 52) as i64, value.to_bits() & ((1 << 52) - 1));
        let exponent = if value == 0.0 { 0 } else { biased.max(1) - 1023 };
        let (mantissa, places) = self.round_hexadecimal((fraction | u64::from(biased != 0) << 52).into(), 13);
        self.lay_out_hexadecimal(&format!("{mantissa:014x}"), places, exponent, out);
    }

    /// A long double has four bits before the point, where a double has one.
    fn long_hexadecimal(&self, decimal: &Decimal, out: &mut Vec<u8>) {
        if decimal.digits.is_empty() {
            return self.hexadecimal(0.0, out);
        }
        let (mantissa, shift) = decimal.long_double_bits();
        let (mantissa, places) = self.round_hexadecimal(mantissa.try_into().unwrap_or(0), 15);
        let carried = i64::from(mantissa >> 64 != 0);
        self.lay_out_hexadecimal(&format!("{mantissa:016x}"), places, 60 - shift + 4 * carried, out);
    }

    /// Rounds a mantissa that has `most` digits after the point, and says how many of them to show.
    fn round_hexadecimal(&self, mantissa: u128, most: usize) -> (u128, usize) {
        let places = self.precision.unwrap_or(most.saturating_sub(mantissa.trailing_zeros() as usize / 4));
        match 4 * most.saturating_sub(places) {
            0 => (mantissa, places),
            dropped => {
                ((mantissa + (1 << (dropped - 1)) - 1 + (mantissa >> dropped & 1)) >> dropped << dropped, places)
            }
        }
    }

    fn lay_out_hexadecimal(&self, digits: &str, places: usize, exponent: i64, out: &mut Vec<u8>) {
        let (point, known) = (if places > 0 || self.alternate { "." } else { "" }, places.min(digits.len() - 1));
        let _ = write!(out, "0x{}{point}{}", &digits[..1], &digits[1..=known]);
        fill(b'0', places - known, out);
        let _ = write!(out, "p{exponent:+}");
    }
}

/// 1 for a negative exponent.
fn power(base: u32, exponent: i64) -> BigUint {
    BigUint::from(base).pow(exponent.max(0) as u32)
}

impl Decimal {
    fn parse(text: &[u8]) -> Option<Decimal> {
        let (mantissa, exponent) = match text.iter().position(|byte| matches!(byte, b'e' | b'E')) {
            Some(at) => (&text[..at], std::str::from_utf8(&text[at + 1..]).ok()?.parse::<i32>().ok()?),
            None => (text, 0),
        };
        let (whole, fraction) = bstr::ByteSlice::split_once_str(mantissa, ".").unwrap_or((mantissa, b""));
        let all = || whole.iter().chain(fraction).copied();
        if all().next().is_none() || !all().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let zeros = all().take_while(|&digit| digit == b'0').count();
        let point = whole.len() as i64 - zeros as i64 + i64::from(exponent);
        Some(Decimal { digits: all().skip(zeros).collect(), point }.trimmed())
    }

    fn trimmed(mut self) -> Decimal {
        while self.digits.last() == Some(&b'0') {
            self.digits.pop();
        }
        if self.digits.is_empty() { Decimal::default() } else { self }
    }

    fn of_double(value: f64, keep: Keep) -> Decimal {
        // The value is `mantissa / 2^shift`. Where that times a power of ten fits, integers are quickest.
        if let (Keep::Places(places @ ..20), shift @ 1..128) = (keep, 1075 - (value.to_bits() >> 52) as i32) {
            let mantissa = value.to_bits() & ((1 << 52) - 1) | 1 << 52;
            let scaled = u128::from(mantissa) * 10u128.pow(places as u32);
            let half_to_even = (1 << (shift - 1)) - 1 + (scaled >> shift & 1);
            let digits = SmallVec::from(itoa::Buffer::new().format((scaled + half_to_even) >> shift).as_bytes());
            return Decimal { point: digits.len() as i64 - places as i64, digits }.trimmed();
        }
        let mut text = Vec::with_capacity(32);
        let _ = match keep {
            Keep::Places(places) => write!(text, "{value:.*}", places.min(MOST_DIGITS)),
            Keep::Significant(count) => write!(text, "{value:.*e}", (count - 1).min(MOST_DIGITS)),
        };
        Decimal::parse(&text).unwrap_or_default()
    }

    fn round_as_long_double(self, keep: Keep) -> Decimal {
        // A long double is exact to 18 digits, so its error shows only past them, or by breaking a tie.
        let kept = self.kept(keep);
        let tie = kept + 1 == self.digits.len() as i64 && self.digits.last() == Some(&b'5');
        let affected = !self.digits.is_empty() && (tie || kept > 18 || self.digits.len() > 18);
        if affected { self.nearest_long_double().round(keep) } else { self.round(keep) }
    }

    /// The nearest number that has a 64-bit mantissa: that mantissa, and how many of its bits follow the point.
    fn long_double_bits(&self) -> (BigUint, i64) {
        let digits = &self.digits[..self.digits.len().min(MOST_DIGITS)];
        let scale = self.point - digits.len() as i64;
        let numerator = BigUint::parse_bytes(digits, 10).unwrap_or_default() * power(10, scale);
        let denominator = power(10, -scale);
        let scaled = |shift: i64| (&numerator * power(2, shift), &denominator * power(2, -shift));
        let mut shift = 64 + denominator.bits() as i64 - numerator.bits() as i64;
        let (top, bottom) = scaled(shift);
        shift -= i64::from((top / bottom).bits() > 64);
        let (top, bottom) = scaled(shift);
        let (mut mantissa, twice_rest) = (&top / &bottom, (&top % &bottom) * 2u32);
        if twice_rest > bottom || (twice_rest == bottom && mantissa.bit(0)) {
            mantissa += 1u32;
        }
        (mantissa, shift)
    }

    fn nearest_long_double(&self) -> Decimal {
        let (mantissa, shift) = self.long_double_bits();
        let exact = (mantissa * power(5, shift) * power(2, -shift)).to_string();
        Decimal { point: exact.len() as i64 - shift.max(0), digits: exact.bytes().collect() }.trimmed()
    }

    fn kept(&self, keep: Keep) -> i64 {
        match keep {
            Keep::Places(places) => self.point + places.min(i32::MAX as usize) as i64,
            Keep::Significant(count) => count.min(i32::MAX as usize) as i64,
        }
    }

    /// Rounds to the nearest, and a tie to even.
    fn round(mut self, keep: Keep) -> Decimal {
        let Ok(kept) = usize::try_from(self.kept(keep)) else { return Decimal::default() };
        let Some(&next) = self.digits.get(kept) else { return self };
        let odd = kept > 0 && self.digits[kept - 1] % 2 == 1;
        let up = next > b'5' || (next == b'5' && (odd || self.digits.len() > kept + 1));
        self.digits.truncate(kept);
        if up {
            while self.digits.last() == Some(&b'9') {
                self.digits.pop();
            }
            match self.digits.last_mut() {
                Some(digit) => *digit += 1,
                None => (self.digits, self.point) = (SmallVec::from(*b"1"), self.point + 1),
            }
        }
        self.trimmed()
    }
}
