//! What `head` and `tail` share: amounts, headers, and finding where the last lines or bytes begin.

use std::collections::VecDeque;

use bstr::ByteSlice;
use memchr::{memchr_iter, memrchr_iter};

use super::lines;
use crate::command::{Args, Opt};
use crate::error::{Error, Result};
use crate::stream::{CHUNK, Input, Limit, Output, Span, check};
use crate::text::size;

pub const QUIET: Opt = Opt::flag('q', "quiet", "never print file names").or_long("silent");
pub const VERBOSE: Opt = Opt::flag('v', "verbose", "always print file names");

/// So many lines or bytes.
#[derive(Clone, Copy)]
pub struct Amount {
    pub count: u64,
    /// The `+` or `-` that it was written with.
    pub sign: Option<u8>,
    /// What ends a line, or `None` to count bytes.
    delimiter: Option<u8>,
}

impl Amount {
    pub fn lines(count: u64) -> Amount {
        Amount { count, sign: None, delimiter: Some(b'\n') }
    }

    /// From whichever of the two options came last; 10 lines with neither.
    pub fn from_args(args: &Args, lines: &Opt, bytes: &Opt) -> Result<Amount> {
        let given = args.last_of(&[*lines, *bytes]);
        Amount::parse(
            given.and_then(|given| given.value).unwrap_or(b"10"),
            given.is_some_and(|given| given.opt == bytes),
            args,
        )
    }

    pub fn of(count: u64, delimiter: Option<u8>) -> Amount {
        Amount { count, sign: None, delimiter }
    }

    pub fn parse(text: &[u8], in_bytes: bool, args: &Args) -> Result<Amount> {
        let trimmed = text.trim_start();
        let sign = trimmed.first().copied().filter(|sign| matches!(sign, b'+' | b'-'));
        let unit = if in_bytes { "bytes" } else { "lines" };
        let count = size::parse(&trimmed[usize::from(sign.is_some())..])
            .ok_or_else(|| Error::invalid(format!("invalid number of {unit}: '{}'", text.as_bstr())))?;
        Ok(Amount { count, sign, delimiter: (!in_bytes).then(|| lines::delimiter(args)) })
    }

    /// Uses up this much of the start of `input`, and passes it to `each`.
    pub fn take_first(self, input: &mut Input, mut each: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let mut left = self.count;
        while left > 0 {
            let chunk = input.fill()?;
            if chunk.is_empty() {
                break;
            }
            let found = if left < 64 { None } else { Some(self.units_in(chunk)).filter(|&found| found < left) };
            let (len, taken) = match (found, self.delimiter) {
                (Some(found), _) => (chunk.len(), found),
                (None, None) => (chunk.len().min(left as usize), left.min(chunk.len() as u64)),
                (None, Some(delimiter)) => match memchr_iter(delimiter, chunk).nth(left as usize - 1) {
                    Some(end) => (end + 1, left),
                    None => (chunk.len(), self.units_in(chunk)),
                },
            };
            each(&chunk[..len])?;
            input.consume(len);
            left -= taken;
        }
        Ok(())
    }

    /// Passes over this much of the start of `input`.
    pub fn skip_first(self, input: &mut Input) -> Result<()> {
        if self.delimiter.is_none() { input.skip(self.count).map(drop) } else { self.take_first(input, |_| Ok(())) }
    }

    /// Reads all of `input`, passing to `early` what comes before its last part, and returns that part.
    pub fn split_last(self, input: &mut Input, mut early: impl FnMut(&[u8]) -> Result<()>) -> Result<Vec<u8>> {
        let mut kept: VecDeque<(Vec<u8>, u64)> = VecDeque::new();
        let (mut units, mut bytes, mut spare) = (0, 0, Vec::new());
        while let Some(chunk) = input.chunk()? {
            spare.extend_from_slice(chunk);
            let count = self.units_in(chunk);
            (units, bytes) = (units + count, bytes + chunk.len());
            kept.push_back((std::mem::take(&mut spare), count));
            while let Some((mut old, count)) = kept.pop_front_if(|(_, count)| units - *count > self.count) {
                early(&old)?;
                (units, bytes) = (units - count, bytes - old.len());
                old.clear();
                spare = old;
            }
            Limit::Memory.check(bytes)?;
        }
        let rest = std::sync::Arc::new(kept.into_iter().map(|(chunk, _)| chunk).collect::<Vec<_>>().concat());
        let start = self.start_of_last(&Span { file: rest.clone(), range: 0..rest.len() as u64 })? as usize;
        early(&rest[..start])?;
        Ok(rest[start..].to_vec())
    }

    /// The offset at which the last part of a file begins, found by reading backwards.
    pub fn start_of_last(self, span: &Span) -> Result<u64> {
        let Some(delimiter) = self.delimiter.filter(|_| self.count > 0) else {
            return Ok(span.range.end - self.count.min(span.size()));
        };
        // The file's last byte belongs to its last line, whatever it is.
        let mut end = span.range.end.saturating_sub(1);
        let (mut left, mut step, mut block) = (self.count, 8192, Vec::new());
        while end > span.range.start {
            check()?;
            let start = end.saturating_sub(step).max(span.range.start);
            block.clear();
            span.file.read_range(&mut block, start..end)?;
            for index in memrchr_iter(delimiter, &block) {
                left -= 1;
                if left == 0 {
                    return Ok(start + index as u64 + 1);
                }
            }
            (end, step) = (start, (step * 2).min(CHUNK as u64));
        }
        Ok(span.range.start)
    }

    fn units_in(self, chunk: &[u8]) -> u64 {
        self.delimiter.map_or(chunk.len(), |delimiter| memchr_iter(delimiter, chunk).count()) as u64
    }
}

/// Words an input that can't be opened as GNU's `head` and `tail` do.
pub fn cannot_open(error: Error, name: &[u8]) -> Error {
    match error.code() {
        crate::Code::IsADirectory => error.doing("error reading", name),
        _ => error.about(format!("cannot open {} for reading", crate::commands::files::quoted(name))),
    }
}

/// The `==> NAME <==` lines between files.
pub struct Headers {
    wanted: bool,
    any: bool,
}

impl Headers {
    pub fn new(args: &Args, files: usize) -> Headers {
        Headers { wanted: args.last_of(&[QUIET, VERBOSE]).map_or(files > 1, |given| *given.opt == VERBOSE), any: false }
    }

    pub fn write(&mut self, out: &mut Output, name: &[u8]) -> Result<()> {
        if !self.wanted {
            return Ok(());
        }
        let gap: &[u8] = if std::mem::replace(&mut self.any, true) { b"\n" } else { b"" };
        out.write(&[gap, b"==> ", if name == b"-" { b"standard input" } else { name }, b" <==\n"].concat())
    }
}
