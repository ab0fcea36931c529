//! The functions of `bc -l`. Each sums a series in fixed point with spare places, and is then cut to the scale.

use num_bigint::BigInt;
use num_traits::{Signed, Zero};

use super::number::{Number, check_digits, ten_to};
use crate::error::{Error, Result};
use crate::stream::check;

const SPARE_PLACES: usize = 30;

/// Calls a library function, if there is one of this name and number of arguments.
pub fn call(name: &str, arguments: &[Number], scale: usize) -> Result<Option<Number>> {
    let Some(x) = arguments.last() else { return Ok(None) };
    // The terms of these series grow to about e^x before they shrink.
    let growth =
        if matches!(name, "e" | "j") { x.whole().map_or(f64::MAX, |x| x.unsigned_abs() as f64 / 2.0) } else { 0.0 };
    check_digits(growth)?;
    let places = scale + SPARE_PLACES + x.length() + growth as usize;
    let (fixed, x) = (Fixed { one: ten_to(places) }, x.units_at(places));
    let units = match (name, arguments) {
        ("e", [_]) => fixed.exp(&x)?,
        ("l", [_]) if !x.is_positive() => return Ok(Some(Number { units: 1 - ten_to(scale), scale: 0 }.at(scale))),
        ("l", [_]) => fixed.log(x)?,
        ("a", [_]) => fixed.arctangent(x)?,
        ("s", [_]) => fixed.wave(x, true)?,
        ("c", [_]) => fixed.wave(x, false)?,
        ("j", [order, _]) => fixed.bessel(order.whole().ok_or_else(|| Error::invalid("order too large"))?, x)?,
        _ => return Ok(None),
    };
    Ok(Some(Number { units, scale: places }.at(scale)))
}

struct Fixed {
    one: BigInt,
}

impl Fixed {
    fn times(&self, a: &BigInt, b: &BigInt) -> BigInt {
        a * b / &self.one
    }

    /// Sums terms, each the last times `ratio` and times the fraction that `factor` gives for its number.
    fn series(&self, first: BigInt, ratio: &BigInt, factor: impl Fn(u64) -> (u64, u64)) -> Result<BigInt> {
        let (mut sum, mut term, mut number) = (BigInt::zero(), first, 0);
        while !term.is_zero() {
            check()?;
            sum += &term;
            number += 1;
            let (above, below) = factor(number);
            term = self.times(&term, ratio) * above / below;
        }
        Ok(sum)
    }

    fn exp(&self, x: &BigInt) -> Result<BigInt> {
        let size = self.series(self.one.clone(), &x.abs(), |n| (1, n))?;
        Ok(if x.is_negative() { &self.one * &self.one / size } else { size })
    }

    fn log(&self, mut x: BigInt) -> Result<BigInt> {
        let mut roots = 0u32;
        while (&x - &self.one).abs() * 4 > self.one {
            (x, roots) = ((x * &self.one).sqrt(), roots + 1);
        }
        let z = (&x - &self.one) * &self.one / (&x + &self.one);
        Ok(self.series(z.clone(), &self.times(&z, &z), |n| (2 * n - 1, 2 * n + 1))? << (roots + 1))
    }

    fn arctangent(&self, mut x: BigInt) -> Result<BigInt> {
        const HALVINGS: u32 = 4;
        for _ in 0..HALVINGS {
            x = &x * &self.one / (&self.one + (&self.one * &self.one + &x * &x).sqrt());
        }
        Ok(self.series(x.clone(), &-self.times(&x, &x), |n| (2 * n - 1, 2 * n + 1))? << HALVINGS)
    }

    fn wave(&self, x: BigInt, is_sine: bool) -> Result<BigInt> {
        let x: BigInt = x % (self.arctangent(self.one.clone())? * 8);
        let (first, shift) = if is_sine { (x.clone(), 1) } else { (self.one.clone(), 0) };
        self.series(first, &-self.times(&x, &x), |n| (1, (2 * n + shift) * (2 * n + shift - 1)))
    }

    fn bessel(&self, order: i64, x: BigInt) -> Result<BigInt> {
        let half: BigInt = x / if order < 0 { -2 } else { 2 };
        let mut first = self.one.clone();
        for step in 1..=order.unsigned_abs() {
            check()?;
            first = self.times(&first, &half) / step;
        }
        self.series(first, &-self.times(&half, &half), |n| (1, n * (n + order.unsigned_abs())))
    }
}
