//! `seq`: numbers in steps. They are exact decimals, so `seq 0 0.1 1` neither drifts nor misses its end.

use bstr::ByteSlice;

use crate::command::{Args, Command, Context, Opt, Parsing, Status};
use crate::error::{Error, Result};
use crate::text::template::Template;

pub const SEQ: Command = Command::new("seq", "print a sequence of numbers", run)
    .options(&[FORMAT, SEPARATOR, EQUAL_WIDTH])
    .operands("[FIRST [STEP]] LAST")
    .parsing(Parsing::Numbers);

const FORMAT: Opt = Opt::value('f', "format", "FORMAT", "print each number by a floating-point format, such as %03g");
const SEPARATOR: Opt = Opt::value('s', "separator", "TEXT", "put TEXT between the numbers");
const EQUAL_WIDTH: Opt = Opt::flag('w', "equal-width", "pad with zeros to one width");

/// `units` divided by ten to the power `places`.
#[derive(Clone, Copy)]
struct Decimal {
    units: i128,
    places: u32,
    /// The characters before its point, as it was written.
    whole_width: usize,
}

const ONE: Decimal = Decimal { units: 1, places: 0, whole_width: 1 };

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let numbers = args.operands_between(1, 3)?.iter().map(|text| Decimal::parse(text)).collect::<Result<Vec<_>>>()?;
    let (first, step, last) = match numbers[..] {
        [first, step, last] => (first, step, last),
        [first, last] => (first, ONE, last),
        _ => (ONE, ONE, numbers[0]),
    };
    if step.units == 0 {
        return Err(Error::usage("invalid Zero increment value: '0'"));
    }
    let template = args.value(&FORMAT).map(|format| Template::parse(format, b"aAeEfFgG")).transpose()?;
    if template.is_some() && args.has(&EQUAL_WIDTH) {
        return Err(Error::usage("format string may not be specified when printing equal width strings"));
    }
    let places = first.places.max(step.places);
    let width = if args.has(&EQUAL_WIDTH) { first.whole_width.max(last.whole_width) } else { 1 };
    let separator = args.value(&SEPARATOR).unwrap_or(b"\n");
    let (start, step) = (first.scaled(places, false)?, step.scaled(places, false)?);
    let end = last.scaled(places, step < 0)?;
    let values = std::iter::successors(Some(start), |value| value.checked_add(step));
    let (mut any, mut digits) = (false, Vec::new());
    for value in values.take_while(|&value| if step > 0 { value <= end } else { value >= end }) {
        let text = cx.out.buffer();
        if std::mem::replace(&mut any, true) {
            if let &[byte] = separator { text.push(byte) } else { text.extend_from_slice(separator) }
        }
        match (&template, i64::try_from(value)) {
            (None, Ok(small)) if places == 0 && width == 1 => {
                text.extend_from_slice(itoa::Buffer::new().format(small).as_bytes())
            }
            (None, _) => push_decimal(text, value, places as usize, width),
            (Some(template), _) => {
                digits.clear();
                push_decimal(&mut digits, value, places as usize, 1);
                template.fill(text, |spec, text| _ = spec.long_double(&digits, text));
            }
        }
        cx.out.commit()?;
    }
    if any { cx.out.byte(b'\n') } else { Ok(()) }.map(|()| 0)
}

fn push_decimal(text: &mut Vec<u8>, units: i128, places: usize, whole_width: usize) {
    let mut digits = itoa::Buffer::new();
    let digits = digits.format(units.unsigned_abs());
    text.extend((units < 0).then_some(b'-'));
    let least = whole_width.saturating_sub((units < 0).into()).max(1) + places;
    text.resize(text.len() + least.saturating_sub(digits.len()), b'0');
    text.extend_from_slice(digits.as_bytes());
    if places > 0 {
        text.insert(text.len() - places, b'.');
    }
}

impl Decimal {
    fn parse(text: &[u8]) -> Result<Decimal> {
        let lower = text.to_str_lossy().trim_start().to_lowercase();
        let invalid = || Error::usage(format!("invalid floating point argument: '{}'", text.as_bstr()));
        match lower.as_str() {
            "inf" | "+inf" | "infinity" => return Ok(Decimal { units: i128::MAX, ..ONE }),
            "-inf" | "-infinity" => return Ok(Decimal { units: i128::MIN, ..ONE }),
            _ => {}
        }
        if let Some(hex) = lower.strip_prefix("0x") {
            return Ok(Decimal { units: i128::from_str_radix(hex, 16).map_err(|_| invalid())?, ..ONE });
        }
        let (number, exponent) = lower.split_once('e').unwrap_or((&lower, "0"));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let exponent: i16 = exponent.parse().map_err(|_| invalid())?;
        let units: i128 = format!("{whole}{fraction}").parse().map_err(|_| invalid())?;
        let places = fraction.len() as i32 - i32::from(exponent);
        let whole_width = whole.trim_start_matches('+').len().saturating_add_signed(exponent.into()).max(1);
        let number = Decimal { units, places: 0, whole_width };
        match u32::try_from(places) {
            Ok(places) => Ok(Decimal { places, ..number }),
            Err(_) => Ok(Decimal { units: number.scaled(places.unsigned_abs(), false)?, ..number }),
        }
    }

    /// In units of `places` decimals, rounded down or `up` if it has more.
    fn scaled(self, places: u32, up: bool) -> Result<i128> {
        let too_long = || Error::unsupported("a number has more than 38 digits");
        let factor = 10i128.checked_pow(places.abs_diff(self.places)).ok_or_else(too_long)?;
        match self.units {
            i128::MAX | i128::MIN => Ok(self.units),
            units if places >= self.places => units.checked_mul(factor).ok_or_else(too_long),
            units => Ok(units.div_euclid(factor) + i128::from(up && units % factor != 0)),
        }
    }
}
