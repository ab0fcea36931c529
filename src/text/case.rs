//! Letter case as the C library changes it: one character for one, so that `ß` stays as it is.

use bstr::ByteSlice;

pub fn upper(letter: char) -> char {
    let mut new = letter.to_uppercase();
    if new.len() == 1 { new.next().unwrap_or(letter) } else { letter }
}

pub fn lower(letter: char) -> char {
    letter.to_lowercase().next().unwrap_or(letter)
}

pub fn push_upper(text: &[u8], out: &mut Vec<u8>) {
    if text.is_ascii() { out.extend(text.iter().map(u8::to_ascii_uppercase)) } else { push(text, upper, out) }
}

pub fn push_lower(text: &[u8], out: &mut Vec<u8>) {
    if text.is_ascii() { out.extend(text.iter().map(u8::to_ascii_lowercase)) } else { push(text, lower, out) }
}

fn push(text: &[u8], change: fn(char) -> char, out: &mut Vec<u8>) {
    for chunk in ByteSlice::utf8_chunks(text) {
        out.extend_from_slice(chunk.valid().chars().map(change).collect::<String>().as_bytes());
        out.extend_from_slice(chunk.invalid());
    }
}
