//! `@csv`, `@base64` and the other formats.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode, percent_encode};

use super::{Builtin, compute};
use crate::commands::jq::eval::{Machine, Outcome, error, type_error};
use crate::commands::jq::value::{Str, Value};

pub const TABLE: &[Builtin] = &[compute("format", 1, format)];

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

type Escapes = &'static [(u8, &'static str)];

/// How a format writes a row.
struct Row {
    separator: u8,
    quote: &'static str,
    null: &'static str,
    escapes: Escapes,
    refusal: &'static str,
}

const CSV: Row =
    Row { separator: b',', quote: "\"", null: "", escapes: &[(b'"', "\"\"")], refusal: "is not valid in a csv row" };
const TSV: Row = Row {
    separator: b'\t',
    quote: "",
    escapes: &[(b'\t', "\\t"), (b'\r', "\\r"), (b'\n', "\\n"), (b'\\', "\\\\")],
    ..CSV
};
const SHELL: Row = Row {
    separator: b' ',
    quote: "'",
    null: "null",
    escapes: &[(b'\'', "'\\''")],
    refusal: "can not be escaped for shell",
};
const HTML: Escapes = &[(b'<', "&lt;"), (b'>', "&gt;"), (b'&', "&amp;"), (b'\'', "&apos;"), (b'"', "&quot;")];

fn format(machine: &Machine, input: Value, name: &[Value]) -> Outcome {
    let name = name[0].as_string().ok_or_else(|| type_error(&name[0], "is not a valid format"))?;
    let cells =
        || input.as_array().ok_or_else(|| type_error(&input, &format!("cannot be {name}-formatted, only array")));
    let mut out = Vec::new();
    match &name[..] {
        b"text" => machine.write_text(&input, &mut out)?,
        b"json" => machine.write_json(&input, &mut out)?,
        b"csv" => CSV.write(machine, cells()?, &mut out)?,
        b"tsv" => TSV.write(machine, cells()?, &mut out)?,
        b"sh" => SHELL.write(machine, input.as_array().unwrap_or(std::slice::from_ref(&input)), &mut out)?,
        b"html" => write_escaped(&machine.to_text(input)?, HTML, &mut out),
        b"uri" => {
            percent_encode(&machine.to_text(input)?, RESERVED).for_each(|part| out.extend_from_slice(part.as_bytes()))
        }
        b"urid" => out = decode_uri(&machine.to_text(input)?)?,
        b"base64" => out = STANDARD.encode(&machine.to_text(input)?[..]).into_bytes(),
        b"base64d" => return decode_base64(&machine.to_text(input)?),
        _ => return Err(error(format!("{name} is not a valid format"))),
    }
    machine.reserve_string(out.len()).map(|()| Str::from_buffer(out).into())
}

impl Row {
    fn write(&self, machine: &Machine, cells: &[Value], out: &mut Vec<u8>) -> Outcome<()> {
        for (position, cell) in cells.iter().enumerate() {
            out.extend((position > 0).then_some(self.separator));
            match cell {
                Value::String(text) => {
                    machine.reserve_string(out.len() + text.len())?;
                    out.extend_from_slice(self.quote.as_bytes());
                    write_escaped(text, self.escapes, out);
                    out.extend_from_slice(self.quote.as_bytes());
                }
                _ if cell.is_container() => return Err(type_error(cell, self.refusal)),
                _ if cell.is_null() || cell.as_f64().is_some_and(f64::is_nan) => {
                    out.extend_from_slice(self.null.as_bytes())
                }
                _ => machine.write_json(cell, out)?,
            }
        }
        Ok(())
    }
}

fn write_escaped(text: &[u8], escapes: Escapes, out: &mut Vec<u8>) {
    for &byte in text {
        match escapes.iter().find(|(special, _)| *special == byte) {
            Some((_, escape)) => out.extend_from_slice(escape.as_bytes()),
            None if byte == 0 => out.extend_from_slice(b"\\0"),
            None => out.push(byte),
        }
    }
}

fn decode_uri(text: &Str) -> Outcome<Vec<u8>> {
    let has_digits =
        |at: usize| text.get(at + 1..at + 3).is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit));
    let decoded = percent_decode(text).decode_utf8().ok().filter(|_| memchr::memchr_iter(b'%', text).all(has_digits));
    decoded
        .map(|text| text.into_owned().into_bytes())
        .ok_or_else(|| type_error(&text.clone().into(), "is not a valid uri encoding"))
}

fn decode_base64(text: &Str) -> Outcome {
    const LENIENT: GeneralPurposeConfig = GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent);
    let digits = text.split(|&byte| byte == b'=').next().unwrap_or_default();
    match GeneralPurpose::new(&base64::alphabet::STANDARD, LENIENT).decode(digits) {
        Ok(bytes) => Ok(Str::lossy(&bytes).into()),
        Err(base64::DecodeError::InvalidLength(_)) => {
            Err(type_error(&text.clone().into(), "trailing base64 byte found"))
        }
        Err(_) => Err(type_error(&text.clone().into(), "is not valid base64 data")),
    }
}
