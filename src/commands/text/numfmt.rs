//! `numfmt`: numbers to and from forms such as `1.5M`.

use std::ops::Range;

use bstr::ByteSlice;

use super::cut::parse_list;
use super::lines::{self, ZERO};
use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Error, Result};
use crate::stream::Limit;
use crate::text::printf::Spec;
use crate::text::size;
use crate::text::template::Template;

pub const NUMFMT: Command = Command::new("numfmt", "convert numbers to and from forms such as 1.5M", run)
    .options(&[
        DELIMITER, FIELD, FORMAT, FROM, FROM_UNIT, GROUPING, HEADER, INVALID, PADDING, ROUND, SUFFIX, TO, TO_UNIT, ZERO,
    ])
    .operands("[NUMBER]...");

const DELIMITER: Opt = Opt::value('d', "delimiter", "CHAR", "fields are separated by CHAR, not blanks");
const FIELD: Opt = Opt::value(Opt::LONG, "field", "LIST", "convert these fields, not the first");
const FORMAT: Opt = Opt::value(Opt::LONG, "format", "FORMAT", "print by a format such as %8.2f");
const FROM: Opt = Opt::value(Opt::LONG, "from", "SCALE", "read suffixes: none, auto, si, iec or iec-i");
const FROM_UNIT: Opt = Opt::value(Opt::LONG, "from-unit", "N", "the input counts units of N");
const GROUPING: Opt = Opt::flag(Opt::LONG, "grouping", "group digits as the locale does, which is not at all");
const HEADER: Opt = Opt::optional(Opt::LONG, "header", "N", "leave the first N lines alone");
const INVALID: Opt = Opt::value(Opt::LONG, "invalid", "MODE", "on a bad number: abort, fail, warn or ignore");
const PADDING: Opt = Opt::value(Opt::LONG, "padding", "N", "pad to N columns; on the right if negative");
const ROUND: Opt = Opt::value(Opt::LONG, "round", "HOW", "up, down, from-zero, towards-zero or nearest");
const SUFFIX: Opt = Opt::value(Opt::LONG, "suffix", "TEXT", "put TEXT after each number, and allow it in the input");
const TO: Opt = Opt::value(Opt::LONG, "to", "SCALE", "write suffixes: none, si, iec or iec-i");
const TO_UNIT: Opt = Opt::value(Opt::LONG, "to-unit", "N", "the output counts units of N");

const PREFIXES: &[u8] = b"KMGTPEZY";
const BAD_INPUT: Status = 2;

#[derive(Clone, Copy, PartialEq)]
enum Scale {
    None,
    Auto,
    Si,
    Iec,
    IecI,
}

const SCALES: [(&str, Scale); 5] =
    [("auto", Scale::Auto), ("none", Scale::None), ("si", Scale::Si), ("iec", Scale::Iec), ("iec-i", Scale::IecI)];

type Rounding = fn(f64) -> f64;

const ROUNDINGS: [(&str, Rounding); 5] = [
    ("from-zero", |value| value.abs().ceil().copysign(value)),
    ("up", f64::ceil),
    ("down", f64::floor),
    ("towards-zero", f64::trunc),
    ("nearest", f64::round),
];

struct Converter<'a> {
    from: Scale,
    to: Scale,
    /// What the input is multiplied and divided by.
    units: (f64, f64),
    round: Rounding,
    suffix: &'a [u8],
    template: Template,
    padding: i64,
    fields: Vec<Range<usize>>,
    delimiter: Option<&'a [u8]>,
}

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let converter = Converter::new(args)?;
    let on_invalid =
        args.choice(&INVALID, &["abort", "fail", "warn", "ignore"].map(|name| (name, name)))?.unwrap_or("abort");
    let mut headers: u64 = args.number(&HEADER, "header value")?.unwrap_or(args.has(&HEADER).into());
    let (mut input, mut operands, end) = (cx.stdin(), args.operands().iter().copied(), lines::delimiter(args));
    let (mut status, mut errors) = (0, Vec::new());
    while let Some(line) = if args.operands().is_empty() { input.record(end)? } else { operands.next() } {
        if headers > 0 && args.operands().is_empty() {
            headers -= 1;
            cx.out.write(line)?;
        } else {
            converter.line(line, on_invalid == "abort", cx.out.buffer(), &mut errors);
        }
        for error in errors.drain(..).filter(|_| on_invalid != "ignore") {
            cx.report(error)?;
            match on_invalid {
                "abort" => return Ok(BAD_INPUT),
                "fail" => status = BAD_INPUT,
                _ => {}
            }
        }
        cx.out.byte(end)?;
    }
    Ok(status)
}

impl<'a> Converter<'a> {
    fn new(args: &Args<'a>) -> Result<Converter<'a>> {
        let unit = |opt: &Opt| match args.value(opt) {
            None => Ok(1.0),
            Some(text) => {
                let spelt = if text.last().is_some_and(u8::is_ascii_alphabetic) {
                    [text, b"B"].concat()
                } else {
                    text.to_vec()
                };
                let size = size::parse(&spelt).filter(|&size| size > 0);
                size.map(|size| size as f64)
                    .ok_or_else(|| Error::invalid(format!("invalid unit size: '{}'", text.as_bstr())))
            }
        };
        let padding: i64 = args.number(&PADDING, "padding value")?.unwrap_or(0);
        Limit::String.check(padding.unsigned_abs() as usize)?;
        Ok(Converter {
            from: args.choice(&FROM, &SCALES)?.unwrap_or(Scale::None),
            to: args.choice(&TO, &SCALES[1..])?.unwrap_or(Scale::None),
            units: (unit(&FROM_UNIT)?, unit(&TO_UNIT)?),
            round: args.choice(&ROUND, &ROUNDINGS)?.unwrap_or(ROUNDINGS[0].1),
            suffix: args.value(&SUFFIX).unwrap_or_default(),
            template: Template::parse(args.value(&FORMAT).unwrap_or(b"%f"), b"f")?,
            padding,
            fields: parse_list(args.value(&FIELD).map_or(b"1", |list| if list == b"-" { b"1-" } else { list }))?,
            delimiter: args.value(&DELIMITER),
        })
    }

    fn line(&self, mut rest: &[u8], abort: bool, text: &mut Vec<u8>, errors: &mut Vec<Error>) {
        for index in 0.. {
            let end =
                self.delimiter.map_or_else(|| lines::skip_field(rest, 0), |mark| rest.find(mark).unwrap_or(rest.len()));
            let field = &rest[..end];
            let number = &field[lines::skip_blanks(field, 0)..];
            // A number that was aligned with blanks stays so.
            let aligned = self.delimiter.is_none() && (number.len() < field.len() || index > 0);
            match self.fields.iter().any(|range| range.contains(&index)).then(|| self.read(number)) {
                Some(Ok((value, places))) => self.write(value, places, if aligned { field.len() } else { 0 }, text),
                Some(Err(error)) if abort => return errors.push(error),
                other => {
                    errors.extend(other.and_then(Result::err));
                    text.extend_from_slice(field);
                }
            }
            let Some(after) = rest.get(end + 1..) else { return };
            text.extend_from_slice(self.delimiter.unwrap_or(b" "));
            rest = after;
        }
    }

    /// The value, and the decimal places that it was written with.
    fn read(&self, text: &[u8]) -> Result<(f64, usize)> {
        let invalid = |what: &str| Error::invalid(format!("{what}: '{}'", text.as_bstr()));
        let bare = text.strip_suffix(self.suffix).unwrap_or(text);
        let (number, suffix) = bare.split_at(bare.find_not_byteset(b"-.0123456789").unwrap_or(bare.len()));
        let value: f64 = number.to_str_lossy().parse().map_err(|_| invalid("invalid number"))?;
        let Some((prefix, tail)) = suffix.split_first() else {
            return Ok((value, number.find_byte(b'.').map_or(0, |point| number.len() - point - 1)));
        };
        let power = PREFIXES.find_byte(*prefix).ok_or_else(|| invalid("invalid suffix in input"))? as i32 + 1;
        let base: f64 = match (self.from, tail) {
            (Scale::None, _) => return Err(invalid("rejecting suffix in input").hint("consider using --from")),
            (Scale::Auto | Scale::Si, b"") => 1000.0,
            (Scale::Auto | Scale::IecI, b"i") | (Scale::Iec, b"") => 1024.0,
            _ => return Err(invalid("invalid suffix in input")),
        };
        Ok((value * base.powi(power), 0))
    }

    fn write(&self, value: f64, places: usize, least_width: usize, text: &mut Vec<u8>) {
        self.template.fill(text, |spec, text| {
            let (mut value, mut power) = (value * self.units.0 / self.units.1, 0);
            let base = if self.to == Scale::Si { 1000.0 } else { 1024.0 };
            let round = |value: f64, places: usize| {
                let scale = 10f64.powi(places.min(15) as i32);
                // Binary fractions are a hair off, which must not be rounded as a real remainder.
                let scaled = value * scale;
                (if (scaled - scaled.round()).abs() < scaled.abs() * 1e-15 {
                    scaled.round()
                } else {
                    (self.round)(scaled)
                }) / scale
            };
            let mut shown = spec.precision.unwrap_or(places);
            if self.to == Scale::None {
                value = round(value, shown);
            } else {
                while value.abs() >= base && power < PREFIXES.len() {
                    (value, power) = (value / base, power + 1);
                }
                value = round(
                    value,
                    spec.precision.map_or(usize::from(value.abs() < 10.0), |places| places.min(power * 3)),
                );
                if value.abs() >= base && power < PREFIXES.len() {
                    (value, power) = (value / base, power + 1);
                }
                shown = spec.precision.unwrap_or(usize::from(value.abs() < 10.0 && power > 0));
            }
            let mut number = Vec::new();
            Spec { width: if spec.zero { spec.width } else { 0 }, precision: Some(shown), ..*spec }
                .float(value, &mut number);
            if power > 0 {
                number.push(PREFIXES[power - 1]);
                number.extend((self.to == Scale::IecI).then_some(b'i'));
            }
            number.extend_from_slice(self.suffix);
            let mut padding =
                Spec { width: if spec.zero { 0 } else { spec.width }, left: spec.left, ..Spec::default() };
            if padding.width == 0 {
                padding.set_width(if self.padding == 0 { least_width as i64 } else { self.padding });
            }
            padding.text(&number, text);
        });
    }
}
