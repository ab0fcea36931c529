//! Writing JSON strings from bytes.

/// The position of the first byte that a string can't hold as it is: a quote, a backslash or a control character.
/// With `ascii`, bytes above 126 count too.
#[inline]
pub fn find_special(text: &[u8], ascii: bool) -> usize {
    const ONES: u64 = u64::from_ne_bytes([1; 8]);
    const HIGH: u64 = ONES * 0x80;
    let below = |word: u64, bound: u8| word.wrapping_sub(ONES * u64::from(bound)) & !word;
    let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
    let (words, rest) = text.as_chunks::<8>();
    for (position, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        // A borrow can mark bytes after a true match, never before one, so the lowest mark is right.
        let marks = below(word, 0x20) | equal(word, b'"') | equal(word, b'\\') | equal(word, 0x7f);
        let marks = (marks | if ascii { word } else { 0 }) & HIGH;
        if marks != 0 {
            return position * 8 + marks.trailing_zeros() as usize / 8;
        }
    }
    let special = |&byte: &u8| matches!(byte, ..0x20 | b'"' | b'\\' | 0x7f) || (ascii && byte > 0x7f);
    words.len() * 8 + rest.iter().position(special).unwrap_or(rest.len())
}

/// Appends a JSON string. Without `ascii`, bytes that are not UTF-8 stay as they are.
pub fn write_string(mut text: &[u8], ascii: bool, out: &mut Vec<u8>) {
    out.push(b'"');
    loop {
        let plain = find_special(text, ascii);
        out.extend_from_slice(&text[..plain]);
        let (Some(special), length) = bstr::decode_utf8(&text[plain..]) else { break };
        match special {
            '"' | '\\' => out.extend_from_slice(&[b'\\', special as u8]),
            '\n' => out.extend_from_slice(b"\\n"),
            '\t' => out.extend_from_slice(b"\\t"),
            '\r' => out.extend_from_slice(b"\\r"),
            '\x08' => out.extend_from_slice(b"\\b"),
            '\x0c' => out.extend_from_slice(b"\\f"),
            _ => {
                for unit in special.encode_utf16(&mut [0; 2]) {
                    out.extend_from_slice(format!("\\u{unit:04x}").as_bytes());
                }
            }
        }
        text = &text[plain + length..];
    }
    out.push(b'"');
}
