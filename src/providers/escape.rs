//! File names for keys that may be any text. Only what a name can't hold is changed, to `%` and two hex digits.

use std::io::Write;

use bstr::{BString, ByteSlice};

use crate::vfs::path;

/// Appends the name of `key`, with the bytes in `also` escaped too. The empty key is `%`.
pub fn escape(key: &[u8], also: &[u8], name: &mut Vec<u8>) {
    let is_dots = matches!(key, b"." | b"..");
    if key.is_empty() {
        name.push(b'%');
    }
    for chunk in <[u8]>::utf8_chunks(key) {
        for byte in chunk.valid().bytes() {
            let is_special = is_dots || byte.is_ascii_control() || matches!(byte, b'%' | b'/') || also.contains(&byte);
            if is_special { escape_byte(byte, name) } else { name.push(byte) }
        }
        chunk.invalid().iter().for_each(|&byte| escape_byte(byte, name));
    }
}

/// Appends the escape of one byte.
pub fn escape_byte(byte: u8, name: &mut Vec<u8>) {
    let _ = write!(name, "%{byte:02X}");
}

/// The name of `key`.
pub fn name_of(key: &str) -> Vec<u8> {
    let mut name = Vec::with_capacity(key.len());
    escape(key.as_bytes(), b"", &mut name);
    name
}

/// The key that `name` stands for.
pub fn unescape(name: &[u8]) -> Vec<u8> {
    if name == b"%" { Vec::new() } else { percent_encoding::percent_decode(name).collect() }
}

/// The same for a key that is text.
pub fn key_of(name: &[u8]) -> String {
    unescape(name).to_str_lossy().into_owned()
}

/// A path of keys, each escaped just as a listing has it.
pub fn usual_path(path: &[u8]) -> BString {
    path::names(path).fold("/".into(), |above, name| path::join(&above, &name_of(&key_of(name))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_key_comes_back_from_its_name() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let key: Vec<u8> = (0..random.usize(..5)).map(|_| b"%./2Fa\0\xff\xc3\xa9"[random.usize(..10)]).collect();
            let mut name = Vec::new();
            escape(&key, b"", &mut name);
            assert!(name.is_utf8() && !name.contains(&b'/') && !matches!(&name[..], b"" | b"." | b".."));
            assert_eq!(unescape(&name), key);
        }
    }
}
