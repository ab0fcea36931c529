//! Backslash escapes, as `$'…'`, `echo -e`, `printf` and its `%b` read them.

/// The dialects differ in octal numbers, quotes and `\c`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// `$'…'`: `\NNN`, escaped quotes, and `\cX` for a control character.
    AnsiC,
    /// A `printf` format: `\NNN` and escaped quotes.
    Format,
    /// `echo -e`: `\0NNN`, and `\c` ends the output.
    Echo,
    /// `printf %b`: as `echo -e`, and `\NNN` too.
    Argument,
}

/// Appends `text` with its escapes decoded. Returns false if `\c` asked for all output to end.
pub fn decode(text: &[u8], dialect: Dialect, out: &mut Vec<u8>) -> bool {
    let mut rest = text;
    while let Some(at) = memchr::memchr(b'\\', rest) {
        out.extend_from_slice(&rest[..at]);
        let Some(used) = decode_one(&rest[at + 1..], dialect, out) else { return false };
        rest = &rest[at + 1 + used..];
    }
    out.extend_from_slice(rest);
    true
}

/// Decodes the escape whose backslash comes just before `text`, and returns how much of `text` it used,
/// or `None` for a `\c` that ends the output. An unknown escape leaves its backslash and uses nothing.
pub fn decode_one(text: &[u8], dialect: Dialect, out: &mut Vec<u8>) -> Option<usize> {
    let c_like = matches!(dialect, Dialect::AnsiC | Dialect::Format);
    let (byte, used) = match *text {
        [b'e' | b'E', ..] => (0x1b, 1),
        [quote @ (b'\'' | b'"' | b'?'), ..] if c_like => (quote, 1),
        [b'c', ..] if !c_like => return None,
        [b'c', b'\\', b'\\', ..] if dialect == Dialect::AnsiC => (0x1c, 3),
        [b'c', b'?', ..] if dialect == Dialect::AnsiC => (0x7f, 2),
        [b'c', letter, ..] if dialect == Dialect::AnsiC => (letter & 0x1f, 2),
        [b'0', ..] if !c_like => {
            let (value, digits) = leading_number(&text[1..], 8, 3);
            (value as u8, digits + 1)
        }
        [b'0'..=b'7', ..] if dialect != Dialect::Echo => {
            let (value, digits) = leading_number(text, 8, 3);
            (value as u8, digits)
        }
        [b'x', b'{', ..] if dialect == Dialect::AnsiC => {
            let (value, digits) = leading_number(&text[2..], 16, usize::MAX);
            (value as u8, digits + 2 + usize::from(text.get(digits + 2) == Some(&b'}')))
        }
        [b'x', digit, ..] if digit.is_ascii_hexdigit() => {
            let (value, digits) = leading_number(&text[1..], 16, 2);
            (value as u8, digits + 1)
        }
        [kind @ (b'u' | b'U'), digit, ..] if digit.is_ascii_hexdigit() => {
            let (value, digits) = leading_number(&text[1..], 16, if kind == b'u' { 4 } else { 8 });
            let character = char::from_u32(value).unwrap_or(char::REPLACEMENT_CHARACTER);
            out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
            return Some(digits + 1);
        }
        [letter, ..] => control(letter).map_or((b'\\', 0), |byte| (byte, 1)),
        [] => (b'\\', 0),
    };
    out.push(byte);
    Some(used)
}

const CONTROLS: [(u8, u8); 8] =
    [(b'a', 7), (b'b', 8), (b'f', 12), (b'n', b'\n'), (b'r', b'\r'), (b't', b'\t'), (b'v', 11), (b'\\', b'\\')];

/// The byte that C writes as a backslash and `letter`.
pub fn control(letter: u8) -> Option<u8> {
    CONTROLS.iter().find(|pair| pair.0 == letter).map(|pair| pair.1)
}

/// Appends `byte` as C would escape it: by a letter if it has one, otherwise in octal.
pub fn encode(byte: u8, out: &mut Vec<u8>) {
    match CONTROLS.iter().find(|pair| pair.1 == byte) {
        Some(pair) => out.extend([b'\\', pair.0]),
        None => out.extend([b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)]),
    }
}

/// The value of up to `most` digits at the start of `text`, and how many there were.
pub fn leading_number(text: &[u8], radix: u32, most: usize) -> (u32, usize) {
    let digits = text.iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix));
    digits.fold((0, 0), |(value, count), digit| (value.wrapping_mul(radix).wrapping_add(digit), count + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decoded(text: &str, dialect: Dialect) -> Vec<u8> {
        let mut out = Vec::new();
        decode(text.as_bytes(), dialect, &mut out);
        out
    }

    #[test]
    fn dialects_differ_in_octal_and_backslash_c() {
        assert_eq!(decoded(r"\101\0101\x41\q\", Dialect::Format), b"A\x081A\\q\\");
        assert_eq!(decoded(r"\101\0101\cgone", Dialect::Echo), b"\\101A");
        assert_eq!(decoded(r"\101\0101", Dialect::Argument), b"AA");
        assert_eq!(decoded(r"\cA\u00e9\'", Dialect::AnsiC), "\x01é'".as_bytes());
    }

    #[test]
    fn every_byte_survives_encoding() {
        for byte in 0..=255 {
            let (mut encoded, mut out) = (Vec::new(), Vec::new());
            encode(byte, &mut encoded);
            decode(&encoded, Dialect::AnsiC, &mut out);
            assert_eq!(out, [byte]);
        }
    }
}
