//! Rows as JSON, CSV or tab-separated text. In each, a blob is `\x` and its hex digits, as PostgreSQL writes it.

use data_encoding::HEXLOWER_PERMISSIVE as HEX;

use super::engine::{Cell, Out, Part};
use crate::error::Result;
use crate::text::json::write_string;
use crate::vfs::Format;

pub fn to_hex(bytes: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    out.resize(start + HEX.encode_len(bytes.len()), 0);
    HEX.encode_mut(bytes, &mut out[start..]);
}

pub fn from_hex(digits: &[u8]) -> Option<Vec<u8>> {
    HEX.decode(digits).ok()
}

/// Whether JSON would take this as a number. `NaN` and `007` are not.
pub fn is_number(text: &[u8]) -> bool {
    let is_bare = matches!(text, [b'-' | b'0'..=b'9', ..]) && text.last().is_some_and(u8::is_ascii_digit);
    is_bare && serde_json::from_slice::<serde::de::IgnoredAny>(text).is_ok()
}

pub fn json_value(cell: Cell, out: &mut Vec<u8>) {
    match cell {
        Cell::Null => out.extend_from_slice(b"null"),
        Cell::Number(text) if is_number(text) => out.extend_from_slice(text),
        Cell::Number(text) | Cell::Text(text) => write_string(text, false, out),
        // A line break in JSON can only be between its tokens.
        Cell::Json(text) => {
            out.extend(text.iter().map(|&byte| if matches!(byte, b'\n' | b'\r') { b' ' } else { byte }))
        }
        Cell::Blob(bytes) => {
            out.extend_from_slice(b"\"\\\\x");
            to_hex(bytes, out);
            out.push(b'"');
        }
    }
}

/// Writes rows as objects, with the names of their columns escaped once.
#[derive(Default)]
pub struct Objects(Vec<Vec<u8>>);

impl Objects {
    pub fn new<'a>(names: impl IntoIterator<Item = &'a String>) -> Objects {
        let label = |(place, name): (usize, &String)| {
            let mut label = if place == 0 { Vec::new() } else { vec![b','] };
            write_string(name.as_bytes(), false, &mut label);
            label.push(b':');
            label
        };
        Objects(names.into_iter().enumerate().map(label).collect())
    }

    /// Appends one line.
    pub fn write(&self, cells: &[Cell], out: &mut Vec<u8>) {
        out.push(b'{');
        for (label, cell) in self.0.iter().zip(cells) {
            out.extend_from_slice(label);
            json_value(*cell, out);
        }
        out.extend_from_slice(b"}\n");
    }
}

/// Whether a spreadsheet would take a text for a formula, or it looks like one that has been guarded already.
pub fn needs_guard(text: &[u8]) -> bool {
    text.iter().find(|&&byte| byte != b'\'').is_some_and(|first| b"=+-@\t\r".contains(first))
}

/// NULL is nothing, and the empty text is `""`.
fn csv_field(text: &[u8], out: &mut Vec<u8>) {
    if !text.is_empty() && !text.iter().any(|byte| matches!(byte, b',' | b'"' | b'\n' | b'\r')) {
        return out.extend_from_slice(text);
    }
    out.push(b'"');
    text.iter().for_each(|&byte| out.extend(std::iter::repeat_n(byte, 1 + usize::from(byte == b'"'))));
    out.push(b'"');
}

fn tab_field(text: &[u8], out: &mut Vec<u8>) {
    for &byte in text {
        match byte {
            b'\t' => out.extend(b"\\t"),
            b'\n' => out.extend(b"\\n"),
            b'\r' => out.extend(b"\\r"),
            b'\\' => out.extend(b"\\\\"),
            _ => out.push(byte),
        }
    }
}

fn fields<'a>(format: Format, cells: impl Iterator<Item = Cell<'a>>, out: &mut Vec<u8>) {
    for (place, cell) in cells.enumerate() {
        out.extend((place > 0).then_some(if format == Format::Tabs { b'\t' } else { b',' }));
        match (cell, format) {
            (Cell::Null, Format::Tabs) => out.extend_from_slice(b"NULL"),
            (Cell::Null, _) => {}
            (Cell::Blob(bytes), _) => {
                out.extend_from_slice(b"\\x");
                to_hex(bytes, out);
            }
            (_, Format::Tabs) => tab_field(cell.bytes(), out),
            (Cell::Text(text), Format::Sheet) if needs_guard(text) => csv_field(&[b"'", text].concat(), out),
            _ => csv_field(cell.bytes(), out),
        }
    }
    out.push(b'\n');
}

/// What prints a result to `out`, a line at a time.
pub fn printer(format: Format, out: Out) -> impl FnMut(Part) -> Result<()> {
    let (mut objects, mut line) = (Objects::default(), Vec::new());
    move |part| {
        line.clear();
        match (part, format) {
            (Part::Columns(names), Format::Json) => objects = Objects::new(names),
            (Part::Row(cells), Format::Json) => objects.write(cells, &mut line),
            (Part::Columns(names), _) => {
                fields(format, names.iter().map(|name| Cell::Text(name.as_bytes())), &mut line)
            }
            (Part::Row(cells), _) => fields(format, cells.iter().copied(), &mut line),
        }
        out(&line)
    }
}
