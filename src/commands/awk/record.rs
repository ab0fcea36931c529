//! The current record and its fields, which are found only as far as they are asked for.

use std::ops::Range;
use std::sync::Arc;

use memchr::memchr;

use super::csv;
use super::value::Value;
use crate::error::{Error, Result};
use crate::stream::Limit;
use crate::text::regex::Regex;

/// How text is cut into fields.
#[derive(Clone, Default)]
pub enum Splitter {
    #[default]
    Blanks,
    Byte(u8),
    Characters,
    /// Its fields still have their quotes, which [`csv::unquote`] takes off.
    Csv,
    Separator(Arc<Regex>),
    /// `FPAT`.
    Content(Arc<Regex>),
    /// `FIELDWIDTHS`: for each field, the characters to skip and those to take.
    Widths(Vec<(usize, usize)>),
}

/// The offset after `count` characters from `start`, or the end.
pub fn advance(text: &[u8], start: usize, count: usize) -> usize {
    let end = start.saturating_add(count).min(text.len());
    if text[start..end].is_ascii() {
        return end;
    }
    (0..count.min(text.len())).fold(start, |at, _| at + bstr::decode_utf8(&text[at..]).1)
}

impl Splitter {
    /// Adds fields from `start` on until there are `wanted`. Returns where to go on, or `None` if that was all.
    #[inline]
    pub fn split(
        &self,
        text: &[u8],
        mut start: usize,
        wanted: usize,
        fields: &mut Vec<Range<usize>>,
    ) -> Result<Option<usize>> {
        let is_blank = |byte: u8| matches!(byte, b' ' | b'\t' | b'\n');
        match self {
            _ if text.is_empty() => {}
            Splitter::Blanks => loop {
                while start < text.len() && is_blank(text[start]) {
                    start += 1;
                }
                if start == text.len() || fields.len() >= wanted {
                    return Ok((start < text.len()).then_some(start));
                }
                let first = start;
                while start < text.len() && !is_blank(text[start]) {
                    start += 1 + printing_run(&text[start + 1..]);
                }
                fields.push(first..start);
            },
            Splitter::Byte(separator) => loop {
                if fields.len() >= wanted {
                    return Ok(Some(start));
                }
                let end = find_near(*separator, &text[start..]).map_or(text.len(), |length| start + length);
                fields.push(start..end);
                if end == text.len() {
                    break;
                }
                start = end + 1;
            },
            _ => self.split_whole(text, fields)?,
        }
        Ok(None)
    }

    fn split_whole(&self, text: &[u8], fields: &mut Vec<Range<usize>>) -> Result<()> {
        let mut start = 0;
        match self {
            Splitter::Separator(regex) => {
                let mut scan = regex.scan(text)?;
                while let Some(found) = scan.next_match()? {
                    if !found.is_empty() {
                        fields.push(std::mem::replace(&mut start, found.end)..found.start);
                    }
                }
                fields.push(start..text.len());
            }
            Splitter::Content(regex) => {
                let mut scan = regex.scan(text)?;
                while let Some(found) = scan.next_match()? {
                    fields.push(found);
                }
            }
            Splitter::Csv => csv::split(text, fields),
            Splitter::Widths(widths) => {
                for &(skip, take) in widths {
                    let first = advance(text, start, skip);
                    start = advance(text, first, take);
                    fields.extend((first < text.len()).then_some(first..start));
                }
            }
            _ => {
                while start < text.len() {
                    let end = advance(text, start, 1);
                    fields.push(std::mem::replace(&mut start, end)..end);
                }
            }
        }
        Ok(())
    }
}

const ONES: u64 = u64::MAX / 0xff;

/// The index of the first byte of a word that is below `limit`.
#[inline]
fn first_below(limit: u8, word: u64) -> Option<usize> {
    let marks = word.wrapping_sub(ONES * u64::from(limit)) & !word & (ONES << 7);
    (marks != 0).then(|| marks.trailing_zeros() as usize / 8)
}

/// How many bytes at the start are above the space.
#[inline]
fn printing_run(text: &[u8]) -> usize {
    let (words, rest) = text.as_chunks();
    let end =
        words.iter().enumerate().find_map(|(at, word)| Some(at * 8 + first_below(b'!', u64::from_le_bytes(*word))?));
    end.unwrap_or_else(|| words.len() * 8 + rest.iter().take_while(|&&byte| byte > b' ').count())
}

/// Finds a byte that is usually within a few places, where a call to `memchr` would cost more than the search.
#[inline]
fn find_near(byte: u8, text: &[u8]) -> Option<usize> {
    let Some(word) = text.first_chunk::<8>() else { return text.iter().position(|&it| it == byte) };
    let differences = u64::from_le_bytes(*word) ^ (ONES * u64::from(byte));
    first_below(1, differences).or_else(|| memchr(byte, &text[8..]).map(|at| at + 8))
}

#[derive(Default)]
pub struct Record {
    /// The record, and then the text of each field assigned since it was put together.
    text: Vec<u8>,
    length: usize,
    fields: Vec<Range<usize>>,
    /// Where splitting goes on, unless it is done.
    unsplit: Option<usize>,
    /// By number, the values given to the record or to fields, which keep their types. Others are unset.
    assigned: Vec<Value>,
    /// A field has changed, so the record must be put together again.
    is_stale: bool,
    splitter: Splitter,
    output_separator: Vec<u8>,
    spare: Vec<u8>,
}

impl Record {
    #[inline]
    pub fn set(&mut self, text: &[u8]) {
        self.text.clear();
        self.text.extend_from_slice(text);
        self.fields.clear();
        self.assigned.clear();
        (self.length, self.unsplit, self.is_stale) = (text.len(), Some(0), false);
    }

    /// Takes effect with the next record.
    pub fn set_splitter(&mut self, splitter: Splitter) -> Result<()> {
        self.count().map(|_| self.splitter = splitter)
    }

    pub fn set_output_separator(&mut self, separator: &[u8]) -> Result<()> {
        self.get(0)?;
        self.output_separator = separator.to_vec();
        Ok(())
    }

    #[inline]
    fn split(&mut self, wanted: usize) -> Result<()> {
        if let Some(start) = self.unsplit.filter(|_| self.fields.len() < wanted) {
            self.unsplit = self.splitter.split(&self.text[..self.length], start, wanted, &mut self.fields)?;
            if let Splitter::Csv = self.splitter {
                csv::unquote(&mut self.text, &mut self.fields);
            }
        }
        Ok(())
    }

    pub fn count(&mut self) -> Result<usize> {
        self.split(usize::MAX).map(|()| self.fields.len())
    }

    /// The text of a field, where 0 is the whole record.
    #[inline(always)]
    pub fn get(&mut self, number: usize) -> Result<&[u8]> {
        if number == 0 {
            if self.is_stale {
                self.join()?;
            }
            return Ok(&self.text[..self.length]);
        }
        self.split(number)?;
        Ok(self.fields.get(number - 1).map_or(&[], |field| &self.text[field.clone()]))
    }

    /// The value that the program gave a field.
    #[inline]
    pub fn assigned(&self, number: usize) -> Option<&Value> {
        self.assigned.get(number).filter(|value| !matches!(value, Value::Unset))
    }

    #[inline]
    pub fn has_assignments(&self) -> bool {
        !self.assigned.is_empty()
    }

    pub fn set_count(&mut self, count: usize) -> Result<()> {
        Limit::Memory.check(count.saturating_mul(size_of::<(Range<usize>, Value)>()))?;
        self.split(usize::MAX)?;
        self.fields.resize(count, 0..0);
        self.assigned.truncate(count + 1);
        self.mark_stale();
        Ok(())
    }

    fn mark_stale(&mut self) {
        self.is_stale = true;
        if let Some(whole) = self.assigned.first_mut() {
            *whole = Value::Unset;
        }
    }

    pub fn set_field(&mut self, number: usize, text: &[u8], value: Value) -> Result<()> {
        if number == 0 {
            self.set(text);
            self.assigned.push(value);
            return Ok(());
        }
        if number > self.count()? {
            self.set_count(number)?;
        }
        if self.assigned.len() <= number {
            self.assigned.resize(number + 1, Value::Unset);
        }
        self.assigned[number] = value;
        self.fields[number - 1] = self.text.len()..self.text.len() + text.len();
        self.text.extend_from_slice(text);
        self.mark_stale();
        // Joining drops the text of earlier assignments.
        if self.text.len() > self.length * 4 + 4096 { self.join() } else { Ok(()) }
    }

    fn join(&mut self) -> Result<()> {
        self.spare.clear();
        Limit::String.check(self.fields.len().saturating_mul(self.output_separator.len()) + self.text.len() / 4)?;
        for (index, field) in self.fields.iter_mut().enumerate() {
            if index > 0 {
                self.spare.extend_from_slice(&self.output_separator);
            }
            let start = self.spare.len();
            self.spare.extend_from_slice(&self.text[field.clone()]);
            *field = start..self.spare.len();
        }
        std::mem::swap(&mut self.text, &mut self.spare);
        (self.length, self.is_stale) = (self.text.len(), false);
        Ok(())
    }
}

pub fn parse_widths(text: &[u8]) -> Result<Splitter> {
    let width = |word: &str| {
        let (skip, take) = word.split_once(':').unwrap_or(("0", word));
        Some((skip.parse().ok()?, if take == "*" { usize::MAX } else { take.parse().ok()? }))
    };
    let widths: Option<_> = String::from_utf8_lossy(text).split_ascii_whitespace().map(width).collect();
    widths.map(Splitter::Widths).ok_or_else(|| Error::invalid("invalid FIELDWIDTHS value"))
}
