//! What `od`, `hexdump` and `xxd` share: their input as rows of bytes, and numbers of a fixed width.

use bstr::ByteSlice;

use crate::command::{Args, Context, Opt};
use crate::error::{Error, Result};
use crate::stream::{Limit, Output};
use crate::text::size;

/// The part of the input to show, and how.
pub struct Rows {
    pub skip: u64,
    pub limit: u64,
    pub width: usize,
    /// Whether a run of equal rows is shown as `*`.
    pub squeeze: bool,
}

impl Rows {
    /// Passes each row of the joined operands to `show`, with its offset. Returns the offset of the end.
    pub fn each(
        &self,
        cx: &mut Context,
        operands: &[&[u8]],
        mut show: impl FnMut(u64, &[u8], &mut Vec<u8>),
    ) -> Result<u64> {
        Limit::String.check(self.width)?;
        let (mut offset, mut left) = (0, self.limit);
        let (mut pending, mut previous, mut repeating) = (Vec::new(), Vec::new(), false);
        let mut emit = |offset: u64, row: &[u8], out: &mut Output| {
            if self.squeeze && row == previous {
                return if std::mem::replace(&mut repeating, true) { Ok(()) } else { out.write(b"*\n") };
            }
            repeating = false;
            row.clone_into(&mut previous);
            show(offset, row, out.buffer());
            out.commit()
        };
        cx.for_each_input(operands, |cx, _, input| {
            offset += input.skip(self.skip.saturating_sub(offset))?;
            while left > 0 && !input.fill()?.is_empty() {
                let count = (input.buffered().len() as u64).min(left) as usize;
                pending.extend_from_slice(&input.buffered()[..count]);
                input.consume(count);
                left -= count as u64;
                for row in pending.chunks_exact(self.width) {
                    emit(offset, row, &mut cx.out)?;
                    offset += row.len() as u64;
                }
                pending.drain(..pending.len() / self.width * self.width);
            }
            Ok(())
        })?;
        if !pending.is_empty() {
            emit(offset, &pending, &mut cx.out)?;
        }
        Ok(offset + pending.len() as u64)
    }
}

/// The option's value as a count in C's notation, or with a suffix such as `K`.
pub fn count(args: &Args, opt: &Opt) -> Result<Option<u64>> {
    args.value(opt)
        .map(|text| {
            parse_count(text)
                .ok_or_else(|| Error::invalid(format!("invalid -{} argument '{}'", opt.short, text.as_bstr())))
        })
        .transpose()
}

pub fn parse_count(text: &[u8]) -> Option<u64> {
    match text {
        [b'0', b'x' | b'X', digits @ ..] => u64::from_str_radix(digits.to_str().ok()?, 16).ok(),
        [b'0', b'0'..=b'7', ..] => u64::from_str_radix(text.to_str().ok()?, 8).ok(),
        _ => size::parse(text),
    }
}

/// Appends at least `width` digits of `value`, in the base that has `bits` to a digit.
#[inline]
pub fn push_digits(text: &mut Vec<u8>, value: u64, bits: u32, width: usize) {
    let count = ((64 - value.leading_zeros()).div_ceil(bits)).max(width as u32);
    let digit = |place: u32| b"0123456789abcdef"[(value.unbounded_shr(place * bits) & ((1 << bits) - 1)) as usize];
    text.extend((0..count).rev().map(digit));
}

/// The unsigned number in up to eight bytes, of which the first is the lowest.
pub fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

/// The signed number that the low `size` bytes of `value` hold.
pub fn sign_extend(value: u64, size: usize) -> i64 {
    let unused = 64 - 8 * size as u32;
    (value << unused) as i64 >> unused
}

/// The byte if it is printable ASCII, or else a dot.
pub fn printable(byte: u8) -> u8 {
    if (32..127).contains(&byte) { byte } else { b'.' }
}

/// Appends the byte as a character, a C escape, or three octal digits.
pub fn push_character(text: &mut Vec<u8>, byte: u8) {
    match byte {
        0 => text.extend(b"\\0"),
        7..=13 => text.extend([b'\\', b"abtnvfr"[usize::from(byte - 7)]]),
        32..127 => text.push(byte),
        _ => push_digits(text, byte.into(), 3, 3),
    }
}
