//! The values of the input files, one after another.

use std::collections::VecDeque;
use std::sync::Arc;

use super::json::Reader;
use super::value::{Array, Str, Value, memory};
use crate::command::Context;
use crate::error::{Error, Result};
use crate::stream::{Input, Limit};

/// Turns blocks of whole lines into values.
pub enum Decoder {
    Lines,
    Json(Reader),
}

impl Decoder {
    pub fn next(&mut self, block: &[u8], position: &mut usize) -> Result<Option<Value>, &'static str> {
        match self {
            Self::Json(reader) => reader.next(block, position),
            Self::Lines => {
                let Some(rest @ [_, ..]) = block.get(*position..) else { return Ok(None) };
                let length = memchr::memchr(b'\n', rest).unwrap_or(rest.len());
                *position += rest.len().min(length + 1);
                Ok(Some(Str::lossy(&rest[..length]).into()))
            }
        }
    }

    pub fn is_idle(&self) -> bool {
        if let Self::Json(reader) = self { reader.is_idle() } else { true }
    }
}

/// What reading yields.
pub enum Reading {
    Value(Value),
    /// Text that is not JSON, with the path that was reached.
    Malformed(String, Value),
    End,
}

pub struct Inputs<'a> {
    files: std::slice::Iter<'a, &'a [u8]>,
    pub decoder: Decoder,
    pub input: Option<Input>,
    name: Option<&'a [u8]>,
    block: Vec<u8>,
    position: usize,
    /// The lines of this file before `counted`, which is a place in the block.
    pub lines: usize,
    counted: usize,
    /// Blocks that were taken from `input` and are still to be read.
    pub returned: VecDeque<Arc<Vec<u8>>>,
    /// Values that come from somewhere else, and are yielded first.
    pub ready: VecDeque<Value>,
}

impl<'a> Inputs<'a> {
    pub fn new(files: &'a [&'a [u8]], decoder: Decoder) -> Self {
        let (returned, ready) = Default::default();
        Self {
            files: files.iter(),
            decoder,
            input: None,
            name: None,
            block: Vec::new(),
            position: 0,
            lines: 0,
            counted: 0,
            returned,
            ready,
        }
    }

    /// The name of the file, and the number of its lines up to the end of the one being read.
    pub fn place(&mut self) -> (Option<&'a [u8]>, usize) {
        let from = self.position.min(self.block.len()).saturating_sub(1);
        self.count_lines(memchr::memchr(b'\n', &self.block[from..]).map_or(from, |end| from + end + 1));
        (self.name.map(|name| if name == b"-" { b"<stdin>" } else { name }), self.lines)
    }

    fn count_lines(&mut self, end: usize) {
        self.lines += memchr::memchr_iter(b'\n', self.block.get(self.counted..end).unwrap_or_default()).count();
        self.counted = self.counted.max(end);
    }

    /// Whether a long block has just ended between two values, so that what follows can be read apart from it.
    pub fn is_at_boundary(&mut self) -> bool {
        const LONG: usize = 4 << 10;
        let is_spent =
            self.block.len() >= LONG && matches!(self.block.get(self.position..), Some(b"" | b"\n" | b"\r\n"));
        is_spent && self.returned.is_empty() && self.decoder.is_idle() && {
            self.count_lines(self.block.len());
            true
        }
    }

    /// Moves on to the next block, and says whether there is one. A file that can't be read is reported.
    fn advance(&mut self, cx: &mut Context) -> Result<bool> {
        let mut is_first = false;
        loop {
            let fetched = match (self.returned.pop_front(), &mut self.input) {
                (Some(block), _) => Ok(Some(Arc::unwrap_or_clone(block))),
                (None, Some(input)) if input.would_wait() => {
                    cx.out.flush().and_then(|()| Ok(input.block(b'\n')?.map(<[u8]>::to_vec)))
                }
                (None, Some(input)) => input.block(b'\n').map(|block| block.map(<[u8]>::to_vec)),
                (None, None) => Ok(None),
            };
            if let Some(block) = cx.ok(fetched.map_err(|error| error.about("error")))?.flatten() {
                self.count_lines(self.block.len());
                let has_mark =
                    is_first && block.starts_with(b"\xef\xbb\xbf") && matches!(self.decoder, Decoder::Json(_));
                (self.block, self.position, self.counted) = (block, if has_mark { 3 } else { 0 }, 0);
                self.lines *= usize::from(!is_first);
                return Limit::Memory.check(memory::held()).map(|()| true);
            }
            self.input = None;
            let Some(&name) = self.files.next() else { return Ok(false) };
            let unreadable = |error: Error| error.about([b"error: Could not open file ", name].concat());
            (self.input, self.name, is_first) = (cx.ok(cx.open(name).map_err(unreadable))?, Some(name), true);
        }
    }

    pub fn next(&mut self, cx: &mut Context) -> Result<Reading> {
        if let Some(value) = self.ready.pop_front() {
            return Ok(Reading::Value(value));
        }
        loop {
            match self.decoder.next(&self.block, &mut self.position) {
                Ok(Some(value)) => return Ok(Reading::Value(value)),
                Ok(None) if self.advance(cx)? => {}
                Ok(None) => {
                    let Decoder::Json(reader) = &self.decoder else { return Ok(Reading::End) };
                    return Ok(reader
                        .finish()
                        .map_or_else(|problem| self.malformed(problem, usize::MAX), |()| Reading::End));
                }
                Err(problem) => return Ok(self.malformed(problem, self.position)),
            }
        }
    }

    fn malformed(&mut self, problem: &str, position: usize) -> Reading {
        let lines_before = self.lines - memchr::memchr_iter(b'\n', &self.block[..self.counted]).count().min(self.lines);
        let path = if let Decoder::Json(reader) = &mut self.decoder { reader.abandon() } else { Value::Null };
        Reading::Malformed(Reader::locate(problem, &self.block, position, lines_before), path)
    }

    /// All the rest as one value: a string if the input is raw, and otherwise an array.
    pub fn slurp(&mut self, cx: &mut Context) -> Result<Reading> {
        if matches!(self.decoder, Decoder::Lines) {
            let mut text = Vec::new();
            while self.advance(cx)? {
                Limit::String.check(text.len() + self.block.len())?;
                text.extend_from_slice(&self.block);
            }
            return Ok(Reading::Value(Str::lossy(&text).into()));
        }
        let mut values = Array::default();
        loop {
            match self.next(cx)? {
                Reading::Value(value) => values.push(value),
                Reading::End => return Ok(Reading::Value(values.into())),
                malformed => return Ok(malformed),
            }
        }
    }
}
