//! GNU's version order, as in `sort -V` and `ls -v`: runs of digits compare as numbers.

const TILDE: u8 = 1;
const END: u8 = 2;
const OTHER: u8 = 200;

/// Compares two names by their keys.
pub fn compare(a: &[u8], b: &[u8]) -> std::cmp::Ordering {
    let (mut a_key, mut b_key) = (Vec::new(), Vec::new());
    key(&mut a_key, a);
    key(&mut b_key, b);
    a_key.cmp(&b_key)
}

/// Appends a key whose byte order is the version order of `name`. No key is the start of another.
pub fn key(out: &mut Vec<u8>, name: &[u8]) {
    out.push(match name {
        b"" => 0,
        b"." => 1,
        b".." => 2,
        [b'.', ..] => 3,
        _ => 4,
    });
    // Suffixes such as `.tar.gz` count only when the rest is equal.
    push_parts(out, without_suffixes(name));
    push_parts(out, name);
}

/// Appends a key for a run of digits with no leading zero.
pub fn push_number(out: &mut Vec<u8>, digits: &[u8]) {
    match u8::try_from(digits.len()) {
        Ok(count) if count < u8::MAX => out.push(count),
        _ => out.extend([u8::MAX].into_iter().chain((digits.len() as u64).to_be_bytes())),
    }
    out.extend_from_slice(digits);
}

fn push_parts(out: &mut Vec<u8>, mut text: &[u8]) {
    loop {
        let letters = text.iter().take_while(|byte| !byte.is_ascii_digit()).count();
        for &byte in &text[..letters] {
            match byte {
                b'~' => out.push(TILDE),
                _ if byte.is_ascii_alphabetic() => out.push(byte),
                _ => out.extend([OTHER, byte]),
            }
        }
        out.push(END);
        text = &text[letters..];
        text = &text[text.iter().take_while(|&&byte| byte == b'0').count()..];
        let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        push_number(out, &text[..digits]);
        text = &text[digits..];
        if text.is_empty() {
            return out.push(END);
        }
    }
}

fn without_suffixes(mut name: &[u8]) -> &[u8] {
    while let Some(dot) = name.iter().rposition(|&byte| !byte.is_ascii_alphanumeric() && byte != b'~')
        && dot > 0
        && name[dot] == b'.'
        && name.get(dot + 1).is_some_and(|first| !first.is_ascii_digit())
    {
        name = &name[..dot];
    }
    name
}
