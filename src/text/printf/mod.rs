//! C's `%` conversions, for `printf`, awk, `seq`, `find -printf` and `stat`.
//!
//! Each caller walks its own format, since they differ in escapes and letters, and hands each `%…` to [`Spec`].

mod float;

use std::io::Write;

/// One conversion: flags, width, precision and letter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spec {
    pub left: bool,
    pub plus: bool,
    pub space: bool,
    pub alternate: bool,
    pub zero: bool,
    pub width: usize,
    pub precision: Option<usize>,
    /// The width was `*`: the caller takes an argument and calls [`Spec::set_width`].
    pub star_width: bool,
    /// The precision was `*`: the caller takes an argument and calls [`Spec::set_precision`].
    pub star_precision: bool,
    pub conversion: u8,
}

impl Spec {
    /// Reads the conversion that follows a `%`, and says how many bytes it took; `None` if `text` ends first.
    /// Whatever byte follows the precision is the conversion.
    pub fn parse(text: &[u8]) -> Option<(Spec, usize)> {
        let mut spec = Spec::default();
        let mut at = 0;
        loop {
            match text.get(at)? {
                b'-' => spec.left = true,
                b'+' => spec.plus = true,
                b' ' => spec.space = true,
                b'#' => spec.alternate = true,
                b'0' => spec.zero = true,
                // Digits are not grouped in the C locale.
                b'\'' => {}
                _ => break,
            }
            at += 1;
        }
        (spec.width, spec.star_width) = amount(text, &mut at);
        if text.get(at) == Some(&b'.') {
            at += 1;
            let (precision, star) = amount(text, &mut at);
            (spec.precision, spec.star_precision) = (Some(precision), star);
        }
        spec.conversion = *text.get(at)?;
        Some((spec, at + 1))
    }

    /// As [`Spec::parse`], but skips C's length modifiers, as in `%ld`.
    pub fn parse_c(text: &[u8]) -> Option<(Spec, usize)> {
        let (mut spec, mut used) = Spec::parse(text)?;
        while b"hlLjzt".contains(&spec.conversion) {
            spec.conversion = *text.get(used)?;
            used += 1;
        }
        Some((spec, used))
    }

    /// A negative width aligns left.
    pub fn set_width(&mut self, width: i64) {
        self.left |= width < 0;
        self.width = usize::try_from(width.unsigned_abs()).unwrap_or(usize::MAX);
    }

    /// A negative precision counts as none.
    pub fn set_precision(&mut self, precision: i64) {
        self.precision = usize::try_from(precision).ok();
    }

    /// How many bytes the width or precision can add. Check this against a limit before formatting.
    pub fn size(&self) -> usize {
        self.width.max(self.precision.unwrap_or(0))
    }

    /// `%s`, with width and precision in bytes.
    pub fn text(&self, text: &[u8], out: &mut Vec<u8>) {
        let text = &text[..text.len().min(self.precision.unwrap_or(usize::MAX))];
        self.pad(text, text.len(), out);
    }

    /// `%s`, with width and precision in characters.
    pub fn characters(&self, text: &[u8], out: &mut Vec<u8>) {
        let kept = bstr::ByteSlice::char_indices(text).take(self.precision.unwrap_or(usize::MAX));
        let (count, end) = kept.fold((0, 0), |(count, _), (_, end, _)| (count + 1, end));
        self.pad(&text[..end], count, out);
    }

    /// Appends `text`, which counts as `length` wide, filled to the width with spaces.
    pub fn pad(&self, text: &[u8], length: usize, out: &mut Vec<u8>) {
        let spaces = self.width.saturating_sub(length);
        fill(b' ', if self.left { 0 } else { spaces }, out);
        out.extend_from_slice(text);
        fill(b' ', if self.left { spaces } else { 0 }, out);
    }

    /// `%d`. With `o`, `u`, `x` or `X`, a negative number wraps as it does in C.
    pub fn signed(&self, value: i64, out: &mut Vec<u8>) {
        if matches!(self.conversion, b'o' | b'u' | b'x' | b'X') {
            return self.unsigned(value as u64, out);
        }
        self.digits(self.sign(value < 0), itoa::Buffer::new().format(value.unsigned_abs()).as_bytes(), out);
    }

    /// `%o`, `%x` or `%X`; decimal for any other letter.
    pub fn unsigned(&self, value: u64, out: &mut Vec<u8>) {
        let mut buffer = [0; 24];
        let mut free = &mut buffer[..];
        // 24 bytes hold any u64 in any of these bases.
        let _ = match self.conversion {
            b'o' => write!(free, "{value:o}"),
            b'x' => write!(free, "{value:x}"),
            b'X' => write!(free, "{value:X}"),
            _ => write!(free, "{value}"),
        };
        let length = 24 - free.len();
        let prefix: &[u8] = match self.conversion {
            b'o' if self.alternate && value == 0 && self.precision == Some(0) => b"0",
            _ if !self.alternate || value == 0 => b"",
            b'o' if self.precision.unwrap_or(0) <= length => b"0",
            b'x' => b"0x",
            b'X' => b"0X",
            _ => b"",
        };
        self.digits(prefix, &buffer[..length], out);
    }

    fn digits(&self, prefix: &[u8], digits: &[u8], out: &mut Vec<u8>) {
        let digits = if self.precision == Some(0) && digits == b"0" { b"" } else { digits };
        let start = out.len();
        out.extend_from_slice(prefix);
        fill(b'0', self.precision.unwrap_or(0).saturating_sub(digits.len()), out);
        out.extend_from_slice(digits);
        self.align(start, self.precision.is_none().then_some(prefix.len()), out);
    }

    fn sign(&self, negative: bool) -> &'static [u8] {
        match (negative, self.plus, self.space) {
            (true, ..) => b"-",
            (_, true, _) => b"+",
            (.., true) => b" ",
            _ => b"",
        }
    }

    /// Fills the number at `out[start..]` to the width. Zeros, where allowed, go `zeros_at` bytes into it.
    fn align(&self, start: usize, zeros_at: Option<usize>, out: &mut Vec<u8>) {
        let missing = self.width.saturating_sub(out.len() - start);
        let (byte, at) = match zeros_at {
            _ if missing == 0 => return,
            _ if self.left => (b' ', out.len()),
            Some(offset) if self.zero => (b'0', start + offset),
            _ => (b' ', start),
        };
        fill(byte, missing, out);
        out[at..].rotate_right(missing);
    }
}

fn fill(byte: u8, count: usize, out: &mut Vec<u8>) {
    out.resize(out.len() + count, byte);
}

/// A width or precision, and whether it is `*`.
fn amount(text: &[u8], at: &mut usize) -> (usize, bool) {
    if text.get(*at) == Some(&b'*') {
        *at += 1;
        return (0, true);
    }
    let mut value = 0usize;
    while let Some(digit @ b'0'..=b'9') = text.get(*at) {
        value = value.saturating_mul(10).saturating_add(usize::from(digit - b'0'));
        *at += 1;
    }
    (value, false)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn format(spec: &str, write: impl Fn(&Spec, &mut Vec<u8>)) -> String {
        let mut out = Vec::new();
        write(&Spec::parse_c(spec.as_bytes()).unwrap().0, &mut out);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn integers() {
        for (spec, value, expected) in
            [("05d", -42, "-0042"), ("-+5ld", 7, "+7   "), ("#06x", 255, "0x00ff"), ("6.3d", 5, "   005")]
        {
            assert_eq!(format(spec, |spec, out| spec.signed(value, out)), expected);
        }
    }

    #[test]
    fn floats() {
        for (spec, value, expected) in [
            ("08.2f", -1.005, "-0001.00"),
            ("e", 0.0, "0.000000e+00"),
            ("g", 100000.0, "100000"),
            ("g", 999999.5, "1e+06"),
            ("G", 0.00001234, "1.234E-05"),
            ("#.3g", 1.0, "1.00"),
            ("a", 1.5, "0x1.8p+0"),
            ("05f", f64::INFINITY, "  inf"),
        ] {
            assert_eq!(format(spec, |spec, out| spec.float(value, out)), expected);
        }
    }

    #[test]
    fn long_doubles() {
        for (spec, value, expected) in [
            (".20f", "0.1", "0.10000000000000000000"),
            (".0f", "2.5", "2"),
            (".1f", "9.96", "10.0"),
            ("g", "1e-7", "1e-07"),
        ] {
            assert_eq!(format(spec, |spec, out| assert!(spec.long_double(value.as_bytes(), out))), expected);
        }
    }
}
