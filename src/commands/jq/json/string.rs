//! The inside of a JSON string: finding its end and undoing its escapes.

use crate::text::json::find_special;

/// The position of the quote that ends a string whose contents start `text`.
pub fn find_end(text: &[u8]) -> Option<usize> {
    let mut position = 0;
    loop {
        position += memchr::memchr2(b'"', b'\\', text.get(position..)?)?;
        if text[position] == b'"' {
            return Some(position);
        }
        position += 2;
    }
}

/// Appends what the escape at the start of `text` stands for, and returns its length.
pub fn unescape(text: &[u8], out: &mut Vec<u8>) -> Result<usize, &'static str> {
    let byte = match *text.get(1).ok_or("Expected escape character at end of string")? {
        byte @ (b'"' | b'\\' | b'/') => byte,
        b'b' => 8,
        b'f' => 12,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'u' => return unescape_code_point(text, out),
        _ => return Err("Invalid escape"),
    };
    out.push(byte);
    Ok(2)
}

fn unescape_code_point(text: &[u8], out: &mut Vec<u8>) -> Result<usize, &'static str> {
    let hex = |digits: &[u8]| digits.iter().try_fold(0, |sum, &digit| Some(sum * 16 + char::from(digit).to_digit(16)?));
    let digits = text.get(2..6).ok_or("Invalid \\uXXXX escape")?;
    let first = hex(digits).ok_or("Invalid characters in \\uXXXX escape")?;
    let (code, length) = if (0xd800..0xdc00).contains(&first) {
        let second = text.get(6..12).and_then(|next| hex(next.strip_prefix(b"\\u")?));
        let second = second.filter(|second| (0xdc00..0xe000).contains(second));
        let second = second.ok_or("Invalid \\uXXXX\\uXXXX surrogate pair escape")?;
        (0x10000 + ((first - 0xd800) << 10) + (second - 0xdc00), 12)
    } else {
        (first, 6)
    };
    let character = char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER);
    out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
    Ok(length)
}

pub const CONTROL_CHARACTER: &str = "Invalid string: control characters from U+0000 through U+001F must be escaped";

/// Appends the text that the contents of a string stand for.
pub fn decode(mut text: &[u8], out: &mut Vec<u8>) -> Result<(), &'static str> {
    loop {
        let plain = find_special(text, false);
        out.extend_from_slice(&text[..plain]);
        text = &text[plain..];
        let used = match text.first() {
            None => return Ok(()),
            Some(b'\\') => unescape(text, out)?,
            Some(..0x20) => return Err(CONTROL_CHARACTER),
            Some(&byte) => {
                out.push(byte);
                1
            }
        };
        text = &text[used..];
    }
}
