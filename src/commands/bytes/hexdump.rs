//! `hexdump`: bytes by format strings. The standard layouts are such strings too.

use bstr::ByteSlice;

use super::dump::{self, Rows};
use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Error, Result};
use crate::stream::Limit;
use crate::text::escape;
use crate::text::printf::Spec;

pub const HEXDUMP: Command =
    Command::new("hexdump", "show bytes in hexadecimal or by a format", |cx, args| run(cx, args, DEFAULT))
        .options(OPTIONS);
pub const HD: Command =
    Command::new("hd", "show bytes in hexadecimal and as text", |cx, args| run(cx, args, CANONICAL)).options(OPTIONS);

const FORMAT: Opt = Opt::value('e', "format", "FORMAT", "use a format such as '16/1 \"%02x \" \"\\n\"'");
const LIMIT: Opt = Opt::value('n', "length", "N", "show at most N bytes");
const SKIP: Opt = Opt::value('s', "skip", "N", "skip N bytes");
const ALL: Opt = Opt::flag('v', "no-squeezing", "show repeated rows");
const OPTIONS: &[Opt] = &[
    Opt::flag('b', "one-byte-octal", "octal bytes"),
    Opt::flag('c', "one-byte-char", "characters"),
    Opt::flag('C', "canonical", "hexadecimal bytes and text"),
    Opt::flag('d', "two-bytes-decimal", "decimal pairs"),
    Opt::flag('o', "two-bytes-octal", "octal pairs"),
    Opt::flag('x', "two-bytes-hex", "hexadecimal pairs"),
    FORMAT,
    LIMIT,
    SKIP,
    ALL,
];

const DEFAULT: &[&str] = &[r#""%07_Ax\n""#, r#""%07_ax " 8/2 "%04x " "\n""#];
const CANONICAL: &[&str] =
    &[r#""%08_Ax\n""#, r#""%08_ax  " 8/1 "%02x " "  " 8/1 "%02x ""#, r#""  |" 16/1 "%_p" "|\n""#];
const LAYOUTS: [(char, &[&str]); 6] = [
    ('b', &[DEFAULT[0], r#""%07_ax " 16/1 "%03o " "\n""#]),
    ('c', &[DEFAULT[0], r#""%07_ax " 16/1 "%3_c " "\n""#]),
    ('C', CANONICAL),
    ('d', &[DEFAULT[0], r#""%07_ax " 8/2 "  %05u " "\n""#]),
    ('o', &[DEFAULT[0], r#""%07_ax " 8/2 " %06o " "\n""#]),
    ('x', &[DEFAULT[0], r#""%07_ax " 8/2 "   %04x " "\n""#]),
];

enum Piece {
    Text(Vec<u8>),
    Offset(Spec),
    /// Bytes by one of C's conversions, or as `p` (a dot if unprintable) or `C` (escaped).
    Value(Spec, usize),
}

/// A quoted format with its counts.
struct Unit {
    repeat: Option<usize>,
    pieces: Vec<Piece>,
    /// Whether it is shown once, after all the input.
    at_end: bool,
}

fn run(cx: &mut Context, args: &Args, default: &[&str]) -> Result<Status> {
    let mut texts: Vec<&[u8]> = Vec::new();
    for given in args.given() {
        texts.extend(given.value.filter(|_| *given.opt == FORMAT));
        texts.extend(
            LAYOUTS
                .iter()
                .filter(|layout| layout.0 == given.opt.short)
                .flat_map(|layout| layout.1)
                .map(|text| text.as_bytes()),
        );
    }
    if texts.is_empty() {
        texts.extend(default.iter().map(|text| text.as_bytes()));
    }
    let parse =
        |text: &&[u8]| parse_format(text).ok_or_else(|| Error::invalid(format!("bad format {{{}}}", text.as_bstr())));
    let mut formats: Vec<Vec<Unit>> = texts.iter().map(parse).collect::<Result<_>>()?;
    let size = |units: &Vec<Unit>| units.iter().map(|unit| unit.size() * unit.repeat.unwrap_or(1)).sum::<usize>();
    let width = formats.iter().map(size).max().unwrap_or(0).max(1);
    Limit::String
        .check(formats.iter().flatten().map(Unit::output_size).fold(0, usize::saturating_add).saturating_mul(width))?;
    for units in &mut formats {
        // A format that reads less than the others repeats its last unit.
        let missing = width - size(units);
        if let Some(last) = units.last_mut().filter(|last| last.repeat.is_none() && last.size() > 0) {
            last.repeat = Some(1 + missing / last.size());
        }
    }
    let rows = Rows {
        skip: dump::count(args, &SKIP)?.unwrap_or(0),
        limit: dump::count(args, &LIMIT)?.unwrap_or(u64::MAX),
        width,
        squeeze: !args.has(&ALL),
    };
    let end = rows.each(cx, args.operands(), |offset, row, text| {
        for units in &formats {
            units.iter().take_while(|unit| !unit.at_end).fold(0, |at, unit| unit.show(offset, row, at, text));
        }
    })?;
    if let Some(unit) = formats.iter().flatten().rfind(|unit| unit.at_end && end > 0) {
        unit.show(end, &[0], 0, cx.out.buffer());
    }
    Ok(cx.status())
}

fn parse_format(text: &[u8]) -> Option<Vec<Unit>> {
    let (mut units, mut rest) = (Vec::new(), text);
    while let Some((counts, after)) = rest.split_once_str("\"") {
        let (quoted, after) = after.split_once_str("\"")?;
        let (repeat, size) = counts.split_once_str("/").unwrap_or((counts, b""));
        let number = |text: &[u8]| {
            if text.trim().is_empty() {
                Some(None)
            } else {
                text.trim().to_str().ok()?.parse::<u16>().ok().map(|n| Some(n.into()))
            }
        };
        let mut format = Vec::new();
        escape::decode(quoted, escape::Dialect::Format, &mut format);
        units.push(parse_unit(&format, number(repeat)?, number(size)?)?);
        rest = after;
    }
    rest.trim().is_empty().then_some(units)
}

fn parse_unit(mut format: &[u8], repeat: Option<usize>, size: Option<usize>) -> Option<Unit> {
    let mut unit = Unit { repeat, pieces: Vec::new(), at_end: false };
    while let Some((text, after)) = format.split_once_str("%") {
        unit.pieces.push(Piece::Text(text.into()));
        let (spec, used) = Spec::parse(after)?;
        let with = |conversion| Spec { conversion, ..spec };
        let (piece, extra) = match (spec.conversion, &after[used..]) {
            (b'_', &[when @ (b'a' | b'A'), radix @ (b'd' | b'o' | b'x'), ..]) => {
                unit.at_end |= when == b'A';
                (Piece::Offset(with(radix)), 2)
            }
            (b'_', [b'p', ..]) => (Piece::Value(with(b'p'), 1), 1),
            (b'_', [b'c', ..]) => (Piece::Value(with(b'C'), 1), 1),
            (b'c', _) => (Piece::Value(spec, 1), 0),
            (b'd' | b'i' | b'o' | b'u' | b'x' | b'X', _) => {
                (Piece::Value(spec, Some(size.unwrap_or(4)).filter(|size| [1, 2, 4, 8].contains(size))?), 0)
            }
            _ => return None,
        };
        unit.pieces.push(piece);
        format = &after[used + extra..];
    }
    unit.pieces.push(Piece::Text(format.into()));
    Some(unit)
}

impl Unit {
    /// The bytes that one round of it reads.
    fn size(&self) -> usize {
        self.pieces.iter().map(|piece| if let Piece::Value(_, size) = piece { *size } else { 0 }).sum()
    }

    fn output_size(&self) -> usize {
        let size = |piece: &Piece| match piece {
            Piece::Text(text) => text.len(),
            Piece::Offset(spec) | Piece::Value(spec, _) => spec.size(),
        };
        self.pieces.iter().map(size).fold(0, usize::saturating_add)
    }

    /// Shows the row from `at` on, and returns how far that got. Past the end of the input, values are blank.
    fn show(&self, offset: u64, row: &[u8], mut at: usize, text: &mut Vec<u8>) -> usize {
        let rounds = self.repeat.unwrap_or(1);
        for piece in (0..rounds).flat_map(|_| &self.pieces) {
            match piece {
                Piece::Text(literal) => text.extend_from_slice(literal),
                Piece::Offset(spec) | Piece::Value(spec, _) if at >= row.len() => spec.text(b"", text),
                Piece::Offset(spec) => spec.unsigned(offset + at as u64, text),
                Piece::Value(spec, size) => {
                    let value = dump::little_endian(&row[at..row.len().min(at + size)]);
                    match spec.conversion {
                        b'p' => spec.text(&[dump::printable(row[at])], text),
                        b'c' => spec.text(&row[at..=at], text),
                        b'C' => {
                            let mut shown = Vec::new();
                            dump::push_character(&mut shown, row[at]);
                            spec.text(&shown, text);
                        }
                        b'd' | b'i' => spec.signed(dump::sign_extend(value, *size), text),
                        _ => spec.unsigned(value, text),
                    }
                    at += size;
                }
            }
        }
        // The blank that separates the rounds does not follow the last.
        if rounds > 1
            && matches!(self.pieces.last(), Some(Piece::Text(last)) if last.last().is_some_and(u8::is_ascii_whitespace))
        {
            text.pop();
        }
        at
    }
}
