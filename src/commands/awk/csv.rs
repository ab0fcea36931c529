//! `--csv`: records and fields in which quotes protect commas and line ends.

use std::ops::Range;

use memchr::{memchr, memchr2_iter};

use crate::error::Result;
use crate::stream::{Input, Limit};

/// The length of the next record, which is then buffered, and that of the line end after it.
pub fn find_record(input: &mut Input) -> Result<(usize, usize)> {
    let (mut searched, mut is_quoted) = (0, false);
    loop {
        let text = input.buffered();
        for at in memchr2_iter(b'"', b'\n', &text[searched..]).map(|at| searched + at) {
            is_quoted ^= text[at] == b'"';
            if text[at] == b'\n' && !is_quoted {
                let end = 1 + usize::from(text[..at].ends_with(b"\r"));
                return Ok((at + 1 - end, end));
            }
        }
        searched = text.len();
        Limit::String.check(searched)?;
        if !input.fetch()? {
            return Ok((searched, 0));
        }
    }
}

/// Finds the fields, each with its quotes.
pub fn split(text: &[u8], fields: &mut Vec<Range<usize>>) {
    let (mut start, mut is_quoted) = (0, false);
    for at in memchr2_iter(b'"', b',', text) {
        if text[at] == b'"' {
            is_quoted ^= text[start] == b'"';
        } else if !is_quoted {
            fields.push(std::mem::replace(&mut start, at + 1)..at);
        }
    }
    fields.push(start..text.len());
}

/// Takes the quotes off the fields. One that has quotes within is copied to the end of `text` without their doubles.
#[inline(never)]
pub fn unquote(text: &mut Vec<u8>, fields: &mut [Range<usize>]) {
    for field in fields {
        if !matches!(text[field.clone()], [b'"', .., b'"']) {
            continue;
        }
        *field = field.start + 1..field.end - 1;
        if memchr(b'"', &text[field.clone()]).is_some() {
            let (start, plain) = (text.len(), bstr::ByteSlice::replace(&text[field.clone()], "\"\"", "\""));
            text.extend(plain);
            *field = start..text.len();
        }
    }
}
