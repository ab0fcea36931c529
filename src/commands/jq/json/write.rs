//! Prints values as JSON: compact or indented, plain or coloured.

use bstr::ByteSlice;

use crate::commands::jq::value::memory::nested;
use crate::commands::jq::value::{Str, Value, number};
use crate::text::json::write_string;

#[derive(Clone, Default)]
pub struct Style {
    /// One level of indentation; `None` keeps everything on one line.
    pub indent: Option<&'static str>,
    pub sort_keys: bool,
    pub ascii: bool,
    pub palette: Option<Palette>,
}

/// Terminal attributes for null, false, true, numbers, strings, arrays, objects and keys.
#[derive(Clone)]
pub struct Palette([String; 8]);

impl Palette {
    const KEY: usize = 7;

    /// Overrides the first colours with a list in the form of `JQ_COLORS`, if it is valid.
    pub fn set(&mut self, list: &str) -> bool {
        let valid = list.bytes().all(|byte| byte.is_ascii_digit() || matches!(byte, b';' | b':'));
        if valid {
            self.0.iter_mut().zip(list.split_terminator(':')).for_each(|(slot, colour)| *slot = colour.to_owned());
        }
        valid
    }

    fn slot(value: &Value) -> usize {
        match value {
            Value::Null => 0,
            Value::Bool(truth) => 1 + usize::from(*truth),
            Value::Number(_) | Value::Literal(_) => 3,
            Value::String(_) => 4,
            Value::Array(_) => 5,
            Value::Object(_) => 6,
        }
    }
}

impl Default for Palette {
    fn default() -> Self {
        Self(["0;90", "0;39", "0;39", "0;39", "0;32", "1;39", "1;39", "1;34"].map(str::to_owned))
    }
}

/// Shared containers can print to far more than they hold, so `spill` is called whenever `out` has more than
/// `threshold` bytes. It drains the buffer or stops the printing.
pub struct Writer<'a, E> {
    pub out: &'a mut Vec<u8>,
    pub style: &'a Style,
    pub threshold: usize,
    pub spill: &'a mut dyn FnMut(&mut Vec<u8>) -> Result<(), E>,
}

impl<E> Writer<'_, E> {
    pub fn write(&mut self, value: &Value) -> Result<(), E> {
        self.value(value, 0)
    }

    fn value(&mut self, value: &Value, depth: usize) -> Result<(), E> {
        let (slot, ascii) = (Palette::slot(value), self.style.ascii);
        match value {
            Value::Null => self.token(slot, b"null"),
            Value::Bool(truth) => self.token(slot, if *truth { b"true" } else { b"false" }),
            Value::Number(n) => self.painted(slot, |out| number::write(*n, out)),
            Value::Literal(literal) => self.token(slot, &literal.text),
            Value::String(text) => self.painted(slot, |out| write_string(text, ascii, out)),
            Value::Array(items) => self.container(b"[]", slot, items.iter().map(|item| (None, item)), depth)?,
            Value::Object(object) if self.style.sort_keys => {
                let members = object.sorted_members().into_iter().map(|(key, value)| (Some(key), value));
                self.container(b"{}", slot, members, depth)?;
            }
            Value::Object(object) => {
                self.container(b"{}", slot, object.members().iter().map(|(key, value)| (Some(key), value)), depth)?;
            }
        }
        if self.out.len() > self.threshold { (self.spill)(self.out) } else { Ok(()) }
    }

    fn container<'v>(
        &mut self,
        brackets: &[u8; 2],
        slot: usize,
        children: impl ExactSizeIterator<Item = (Option<&'v Str>, &'v Value)>,
        depth: usize,
    ) -> Result<(), E> {
        if children.len() == 0 {
            self.token(slot, brackets);
            return Ok(());
        }
        if self.out.len() > self.threshold {
            (self.spill)(self.out)?;
        }
        let ascii = self.style.ascii;
        for (position, (key, child)) in children.enumerate() {
            self.token(slot, &[if position == 0 { brackets[0] } else { b',' }]);
            self.new_line(depth + 1);
            if let Some(key) = key {
                self.painted(Palette::KEY, |out| write_string(key, ascii, out));
                self.token(slot, b":");
                if self.style.indent.is_some() {
                    self.out.push(b' ');
                }
            }
            nested(|| self.value(child, depth + 1))?;
        }
        self.new_line(depth);
        self.token(slot, &brackets[1..]);
        Ok(())
    }

    fn new_line(&mut self, depth: usize) {
        if let Some(indent) = self.style.indent {
            self.out.push(b'\n');
            self.out.resize(self.out.len() + indent.len() * depth, indent.bytes().next().unwrap_or(b' '));
        }
    }

    #[inline(always)]
    fn token(&mut self, slot: usize, text: &[u8]) {
        self.painted(slot, |out| out.extend_from_slice(text));
    }

    #[inline(always)]
    fn painted(&mut self, slot: usize, write: impl FnOnce(&mut Vec<u8>)) {
        let Some(palette) = &self.style.palette else { return write(self.out) };
        self.out.extend(b"\x1b[".iter().chain(palette.0[slot].as_bytes()).chain(b"m"));
        write(self.out);
        self.out.extend_from_slice(b"\x1b[0m");
    }
}

/// The start of a value's JSON, as error messages show it.
pub fn abbreviate(value: &Value) -> String {
    const LONGEST: usize = 29;
    let mut out = Vec::new();
    let style = Style::default();
    if (Writer { out: &mut out, style: &style, threshold: LONGEST, spill: &mut |_| Err(()) }).write(value).is_ok() {
        return out.to_str_lossy().into_owned();
    }
    let ending = match value {
        Value::String(_) => "...\"",
        Value::Array(_) => "...]",
        Value::Object(_) => "...}",
        _ => "...",
    };
    let start = out[..LONGEST - ending.len()].utf8_chunks().next().map_or("", |chunk| chunk.valid());
    format!("{start}{ending}")
}

/// A value's kind and its start, such as `number (1)`.
pub fn describe(value: &Value) -> String {
    format!("{} ({})", value.kind(), abbreviate(value))
}
