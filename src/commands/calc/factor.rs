//! `factor`: prime factors, by trial division and Pollard's rho.

use bstr::ByteSlice;
use num_integer::Integer;

use crate::command::{Args, Command, Context, Status};
use crate::error::{Error, Result};
use crate::stream::check;

pub const FACTOR: Command = Command::new("factor", "print the prime factors of numbers", run).operands("[NUMBER]...");

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    args.operands().iter().try_for_each(|word| print(cx, word))?;
    let mut input = cx.stdin();
    while args.operands().is_empty()
        && let Some(line) = input.line(b'\n')?
    {
        line.fields().try_for_each(|word| print(cx, word))?;
    }
    Ok(cx.status())
}

fn print(cx: &mut Context, word: &[u8]) -> Result<()> {
    let Ok(number) = word.to_str_lossy().parse::<u64>() else {
        return cx.report(Error::invalid(format!("'{}' is not a positive integer below 2^64", word.as_bstr())));
    };
    check().and_then(|()| write!(cx.out, "{number}:"))?;
    factors(number).iter().try_for_each(|factor| write!(cx.out, " {factor}"))?;
    cx.out.byte(b'\n')
}

/// Every number below 2^64 that passes Miller and Rabin's test for these bases is prime.
const SMALL_PRIMES: [u64; 12] = [2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37];
/// Up to this divisor, trying each is the quicker way.
const TRIED: u64 = 1000;

fn factors(mut rest: u64) -> Vec<u64> {
    let (mut found, mut divisor) = (Vec::new(), 2);
    while divisor < TRIED && divisor * divisor <= rest {
        if u64::is_multiple_of(rest, divisor) {
            found.push(divisor);
            rest /= divisor;
        } else {
            divisor += 1 + divisor % 2;
        }
    }
    if divisor * divisor > rest || is_prime(rest) {
        found.extend((rest > 1).then_some(rest));
    } else {
        let divisor = find_divisor(rest);
        found.extend([divisor, rest / divisor].into_iter().flat_map(factors));
        found.sort_unstable();
    }
    found
}

fn times(left: u64, right: u64, modulus: u64) -> u64 {
    (u128::from(left) * u128::from(right) % u128::from(modulus)) as u64
}

fn is_prime(number: u64) -> bool {
    let twos = (number - 1).trailing_zeros();
    SMALL_PRIMES.iter().all(|&base| {
        let bits = (twos..u64::BITS).rev().map(|bit| (number - 1) >> bit & 1 == 1);
        let power =
            bits.fold(1, |power, is_set| times(times(power, power, number), if is_set { base } else { 1 }, number));
        let mut squares = std::iter::successors(Some(power), |&it| Some(times(it, it, number))).take(twos as usize);
        power == 1 || squares.any(|square| square == number - 1)
    })
}

fn find_divisor(composite: u64) -> u64 {
    let mut constant = 0;
    loop {
        constant += 1;
        let step = |value| times(value, value, composite).wrapping_add(constant) % composite;
        let (mut slow, mut fast, mut common) = (2, 2, 1);
        while common == 1 {
            (slow, fast) = (step(slow), step(step(fast)));
            common = composite.gcd(&slow.abs_diff(fast));
        }
        if common < composite {
            return common;
        }
    }
}
