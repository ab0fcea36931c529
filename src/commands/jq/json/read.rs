//! Reads a sequence of JSON texts a block at a time, with jq's leniency and jq's error messages.
//!
//! Blocks end at line ends, so no token of valid JSON spans two of them. Nothing here recurses.

use std::collections::VecDeque;

use super::string::{CONTROL_CHARACTER, decode, find_end};
use crate::commands::jq::value::{Object, Str, Value, number};
use crate::text::json::find_special;

const DEEPEST: usize = 10_000;
const RECORD_SEPARATOR: u8 = 0x1e;

type Parsed<T> = Result<T, &'static str>;

#[derive(Default)]
pub struct Reader {
    /// Yield `[path, leaf]` events instead of whole values.
    streaming: bool,
    /// The input is an RFC 7464 sequence.
    sequence: bool,
    open: Vec<Container>,
    /// The items of all open containers; those of an object are keys and values in turn.
    items: Vec<Value>,
    /// The last item still waits for the separator after it.
    filled: bool,
    /// While streaming, that item stands for a container whose events are already out.
    reported: bool,
    events: VecDeque<Value>,
    /// The previous block ended inside a string.
    in_string: bool,
    scratch: Vec<u8>,
}

struct Container {
    is_object: bool,
    first_item: usize,
    /// How many commas it has had.
    count: usize,
    /// An object's next value has its key and colon.
    keyed: bool,
}

impl Reader {
    pub fn new(streaming: bool, sequence: bool) -> Self {
        Self { streaming, sequence, ..Self::default() }
    }

    /// Whether the text so far ends between two values.
    pub fn is_idle(&self) -> bool {
        self.open.is_empty() && !self.in_string && self.events.is_empty()
    }

    /// Forgets the value that it is in, and returns the path that it had reached.
    pub fn abandon(&mut self) -> Value {
        let path = self.path();
        *self = Self::new(self.streaming, self.sequence);
        path
    }

    /// The next value that ends in `block` after `position`. On an error, `position` is just past the culprit.
    pub fn next(&mut self, block: &[u8], position: &mut usize) -> Parsed<Option<Value>> {
        if self.in_string {
            self.string(block, position)?;
        }
        loop {
            if self.streaming && !self.events.is_empty() {
                return Ok(self.events.pop_front());
            }
            let Some(&byte) = block.get(*position) else { return Ok(None) };
            *position += 1;
            match byte {
                b' ' | b'\n' | b'\t' | b'\r' => {
                    *position += block[*position..].iter().take_while(|&&byte| byte == b' ').count();
                    continue;
                }
                b'"' => self.string(block, position)?,
                b':' => self.colon()?,
                b',' => self.comma()?,
                b'[' | b'{' => self.begin(byte == b'{')?,
                b']' => self.end_array()?,
                b'}' => self.end_object()?,
                RECORD_SEPARATOR if self.sequence && self.open.is_empty() => {}
                RECORD_SEPARATOR if self.sequence => {
                    *position -= 1;
                    return Err("Truncated value");
                }
                _ => self.word(block, position)?,
            }
            if self.filled && self.open.is_empty() {
                self.filled = false;
                if !self.streaming {
                    return Ok(self.items.pop());
                }
                self.report_item();
            }
        }
    }

    /// Checks that the input did not stop in the middle of a value.
    pub fn finish(&self) -> Parsed<()> {
        match (self.in_string, self.open.is_empty()) {
            (true, _) => Err("Unfinished string"),
            (false, false) => Err("Unfinished JSON term"),
            (false, true) => Ok(()),
        }
    }

    #[inline(always)]
    fn push(&mut self, value: Value) -> Parsed<()> {
        if std::mem::replace(&mut self.filled, true) {
            return Err("Expected separator between values");
        }
        self.items.push(value);
        Ok(())
    }

    #[inline(always)]
    fn string(&mut self, block: &[u8], position: &mut usize) -> Parsed<()> {
        let rest = &block[*position..];
        let plain = find_special(rest, true);
        if rest.get(plain) == Some(&b'"') && !self.in_string {
            *position += plain + 1;
            return self.push(Str::from_valid(&rest[..plain]).into());
        }
        self.escaped_string(rest, position)
    }

    fn escaped_string(&mut self, rest: &[u8], position: &mut usize) -> Parsed<()> {
        let Some(end) = find_end(rest) else {
            self.in_string = true;
            *position += rest.len();
            return Ok(());
        };
        *position += end + 1;
        if self.in_string {
            return Err(CONTROL_CHARACTER);
        }
        self.scratch.clear();
        decode(&rest[..end], &mut self.scratch)?;
        self.push(Str::lossy(&self.scratch).into())
    }

    /// A number, `true`, `false` or `null`, whose first byte has been passed.
    #[inline(always)]
    fn word(&mut self, block: &[u8], position: &mut usize) -> Parsed<()> {
        let ends_word = |byte: &u8| b" \n\t\r\",:[]{}".contains(byte) || (self.sequence && *byte == RECORD_SEPARATOR);
        let start = *position - 1;
        let length = block[start..].iter().position(|byte| !byte.is_ascii_alphanumeric() && ends_word(byte));
        *position = length.map_or(block.len(), |length| start + length);
        let value = match &block[start..*position] {
            b"true" => Ok(Value::Bool(true)),
            b"false" => Ok(Value::Bool(false)),
            b"null" => Ok(Value::Null),
            [b't' | b'f', ..] | [b'n', b'u', ..] => Err("Invalid literal"),
            [b'\'', ..] => Err("Invalid string literal; expected \", but got '"),
            word => number::parse(word).ok_or("Invalid numeric literal"),
        };
        // jq finds a bad word when it meets the byte after it, which may be the end of the input.
        value.and_then(|value| self.push(value)).inspect_err(|_| *position += 1)
    }

    #[inline(always)]
    fn colon(&mut self) -> Parsed<()> {
        match self.open.last_mut() {
            _ if !self.filled => Err("Expected string key before ':'"),
            Some(container) if container.is_object && !container.keyed => {
                if !matches!(self.items.last(), Some(Value::String(_))) {
                    return Err("Object keys must be strings");
                }
                (container.keyed, self.filled) = (true, false);
                Ok(())
            }
            _ => Err("':' not as part of an object"),
        }
    }

    #[inline(always)]
    fn comma(&mut self) -> Parsed<()> {
        if !std::mem::take(&mut self.filled) {
            return Err("Expected value before ','");
        }
        if self.open.last().is_some_and(|container| container.is_object && !container.keyed) {
            return Err("Objects must consist of key:value pairs");
        }
        if self.streaming {
            self.report_item();
            self.items.truncate(self.open.last().map_or(0, |container| container.first_item));
        }
        if let Some(container) = self.open.last_mut() {
            container.keyed = false;
            container.count += 1;
        }
        Ok(())
    }

    fn begin(&mut self, is_object: bool) -> Parsed<()> {
        if self.filled {
            return Err("Expected separator between values");
        }
        if self.open.len() >= DEEPEST {
            return Err("Exceeds depth limit for parsing");
        }
        self.open.push(Container { is_object, first_item: self.items.len(), count: 0, keyed: false });
        Ok(())
    }

    fn end_array(&mut self) -> Parsed<()> {
        let container = self.open.last().filter(|container| !container.is_object).ok_or("Unmatched ']'")?;
        if !self.filled && container.count > 0 {
            return Err("Expected another array element");
        }
        self.end(|items| items.collect::<Vec<_>>().into())
    }

    fn end_object(&mut self) -> Parsed<()> {
        let container = self.open.last().ok_or("Unmatched '}'")?;
        match (self.filled, container.keyed) {
            (true, false) => Err("Objects must consist of key:value pairs"),
            (false, keyed) if keyed || !container.is_object => Err("Unmatched '}'"),
            (false, _) if container.count > 0 => Err("Expected another key-value pair"),
            _ => self.end(|mut items| {
                let mut object = Object::with_capacity(items.len() / 2);
                while let (Some(Value::String(key)), Some(value)) = (items.next(), items.next()) {
                    object.insert(key, value);
                }
                object.into()
            }),
        }
    }

    fn end(&mut self, build: impl FnOnce(std::vec::Drain<Value>) -> Value) -> Parsed<()> {
        if self.streaming && self.filled {
            self.report_item();
            self.events.push_back(vec![self.path()].into());
            self.reported = true;
        }
        let first_item = self.open.pop().map_or(0, |container| container.first_item);
        let value = build(self.items.drain(first_item..));
        self.filled = false;
        self.push(value)
    }

    fn report_item(&mut self) {
        let leaf = self.items.pop().unwrap_or_default();
        if !std::mem::take(&mut self.reported) {
            self.events.push_back(vec![self.path(), leaf].into());
        }
    }

    fn path(&self) -> Value {
        let step = |container: &Container| match container.is_object {
            true => self.items.get(container.first_item).cloned().unwrap_or_default(),
            false => container.count.into(),
        };
        self.open.iter().map(step).collect()
    }

    /// Words an error that `next` or `finish` met at `position`, in a block that has `lines` before it.
    pub fn locate(problem: &str, block: &[u8], position: usize, lines: usize) -> String {
        let before = &block[..position.min(block.len())];
        let line = 1 + lines + memchr::memchr_iter(b'\n', before).count();
        let column = before.len() - memchr::memrchr(b'\n', before).map_or(0, |end| end + 1);
        let end = if position > block.len() { " at EOF" } else { "" };
        format!("{problem}{end} at line {line}, column {column}")
    }
}

/// Every value in a complete text.
pub fn parse_all(text: &[u8]) -> Result<Vec<Value>, String> {
    let text = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text);
    let (mut reader, mut position, mut values) = (Reader::default(), 0, Vec::new());
    while let Some(value) = reader.next(text, &mut position).map_err(|why| Reader::locate(why, text, position, 0))? {
        values.push(value);
    }
    reader.finish().map_err(|why| Reader::locate(why, text, usize::MAX, 0))?;
    Ok(values)
}

/// The only value in a complete text.
pub fn parse_one(text: &[u8]) -> Result<Value, String> {
    let only = |values: Vec<Value>| match <[Value; 1]>::try_from(values) {
        Ok([value]) => Ok(value),
        Err(values) if values.is_empty() => Err("Expected JSON value".to_owned()),
        Err(_) => Err("Unexpected extra JSON values".to_owned()),
    };
    parse_all(text).and_then(only).map_err(|why| format!("{why} (while parsing '{}')", String::from_utf8_lossy(text)))
}
