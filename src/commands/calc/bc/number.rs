//! Decimal numbers of any size, with bc's rules for how many places a result keeps.

use std::cmp::Ordering;

use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive, Zero};

use crate::error::{Error, Result};

/// One operation can't be interrupted, so sizes are kept to those that take a moment.
pub const MOST_DIGITS: usize = 500_000;

/// `units / 10^scale`.
#[derive(Clone, Default)]
pub struct Number {
    pub units: BigInt,
    pub scale: usize,
}

pub fn ten_to(power: usize) -> BigInt {
    BigInt::from(10).pow(power as u32)
}

pub fn check_digits(digits: f64) -> Result<()> {
    let too_large = || Error::invalid(format!("a number would have more than {MOST_DIGITS} digits"));
    if digits > MOST_DIGITS as f64 { Err(too_large()) } else { Ok(()) }
}

impl From<usize> for Number {
    fn from(whole: usize) -> Number {
        Number { units: whole.into(), scale: 0 }
    }
}

impl Number {
    /// A digit too large for the base counts as the largest, unless it is the only one.
    pub fn parse(text: &str, base: usize) -> Number {
        let most = if text.len() == 1 { 35 } else { base as u32 - 1 };
        let digits = text.chars().filter_map(|digit| digit.to_digit(36)).map(|digit| digit.min(most) as u8);
        let units =
            BigInt::from_radix_be(num_bigint::Sign::Plus, &digits.collect::<Vec<_>>(), most + 1).unwrap_or_default();
        let scale = text.split_once('.').map_or(0, |(_, fraction)| fraction.len());
        Number {
            units: if base == 10 { units } else { units * ten_to(scale) / BigInt::from(base).pow(scale as u32) },
            scale,
        }
    }

    /// Its units at another scale, cut towards zero.
    pub fn units_at(&self, scale: usize) -> BigInt {
        match scale.cmp(&self.scale) {
            Ordering::Equal => self.units.clone(),
            Ordering::Greater => &self.units * ten_to(scale - self.scale),
            Ordering::Less => &self.units / ten_to(self.scale - scale),
        }
    }

    pub fn at(&self, scale: usize) -> Number {
        Number { units: self.units_at(scale), scale }
    }

    pub fn is_zero(&self) -> bool {
        self.units.is_zero()
    }

    pub fn whole(&self) -> Option<i64> {
        self.units_at(0).to_i64()
    }

    pub fn length(&self) -> usize {
        self.units.magnitude().to_string().len().max(self.scale)
    }

    fn rough_length(&self) -> f64 {
        (self.units.bits().saturating_sub(1) as f64 * std::f64::consts::LOG10_2).max(self.scale as f64)
    }

    pub fn negated(&self) -> Number {
        Number { units: -&self.units, scale: self.scale }
    }

    pub fn compare(&self, other: &Number) -> Ordering {
        let scale = self.scale.max(other.scale);
        self.units_at(scale).cmp(&other.units_at(scale))
    }

    pub fn add(&self, other: &Number) -> Number {
        let scale = self.scale.max(other.scale);
        Number { units: self.units_at(scale) + other.units_at(scale), scale }
    }

    pub fn multiply(&self, other: &Number, scale: usize) -> Result<Number> {
        check_digits((self.rough_length() + other.rough_length()) / 2.0)?;
        let exact = Number { units: &self.units * &other.units, scale: self.scale + other.scale };
        Ok(exact.at(exact.scale.min(scale.max(self.scale).max(other.scale))))
    }

    pub fn divide(&self, other: &Number, scale: usize) -> Result<Number> {
        if other.is_zero() {
            return Err(Error::invalid("Divide by zero"));
        }
        Ok(Number { units: self.units_at(scale + other.scale) / &other.units, scale })
    }

    pub fn remainder(&self, other: &Number, scale: usize) -> Result<Number> {
        let taken = self.divide(other, scale)?.multiply(other, self.scale.max(other.scale + scale))?;
        Ok(self.add(&taken.negated()))
    }

    pub fn power(&self, exponent: &Number, scale: usize) -> Result<Number> {
        let exponent = exponent.whole().and_then(|it| i32::try_from(it).ok());
        let exponent = exponent.ok_or_else(|| Error::invalid("exponent too large in raise"))?;
        let count = exponent.unsigned_abs();
        check_digits(self.rough_length() * f64::from(count))?;
        let exact = Number { units: self.units.pow(count), scale: self.scale * count as usize };
        if exponent < 0 {
            Number::from(1).divide(&exact, scale)
        } else {
            Ok(exact.at(exact.scale.min(scale.max(self.scale))))
        }
    }

    pub fn square_root(&self, scale: usize) -> Result<Number> {
        let scale = scale.max(self.scale);
        match self.compare(&Number::from(1)) {
            _ if self.units.is_negative() => Err(Error::invalid("Square root of a negative number")),
            Ordering::Equal => Ok(Number::from(1)),
            _ => Ok(Number { units: self.units_at(scale * 2).sqrt(), scale }),
        }
    }

    pub fn format(&self, base: usize) -> String {
        if self.is_zero() {
            return "0".to_owned();
        }
        let (size, one) = (self.units.abs(), ten_to(self.scale));
        let (whole, fraction) = (&size / &one, &size % &one);
        let mut text = if self.units.is_negative() { "-" } else { "" }.to_owned();
        text += &digits(whole, base, 0);
        if self.scale > 0 {
            let places = (self.scale as f64 / (base as f64).log10() - 1e-9).ceil() as usize;
            text.push('.');
            text += digits(fraction * BigInt::from(base).pow(places as u32) / one, base, places).trim_start();
        }
        text
    }
}

/// At least `least` digits. Above base 16 each is a space and a decimal number.
fn digits(mut number: BigInt, base: usize, least: usize) -> String {
    if base <= 16 {
        let text = if number.is_zero() { String::new() } else { number.to_str_radix(base as u32).to_uppercase() };
        return "0".repeat(least.saturating_sub(text.len())) + &text;
    }
    let (width, mut digits) = ((base - 1).to_string().len(), Vec::new());
    while !number.is_zero() || digits.len() < least {
        digits.push(format!(" {:0width$}", &number % base));
        number /= base;
    }
    digits.into_iter().rev().collect()
}
