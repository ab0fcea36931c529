//! Quoting, so that a shell reads the text back as one word. bash and GNU tools each have several styles.

use super::escape;

/// Whether `text` is UTF-8 without control characters.
pub fn is_printable(text: &[u8]) -> bool {
    std::str::from_utf8(text).is_ok_and(|text| !text.chars().any(char::is_control))
}

fn is_special(text: &[u8], at: usize) -> bool {
    match text[at] {
        b'~' => at == 0 || matches!(text[at - 1], b'=' | b':'),
        b'#' => at == 0,
        byte => b" \t\n'\"\\|&;()<>!{}*[?]^$`".contains(&byte),
    }
}

/// Whether `text` has a character that means something to a shell.
pub fn has_special(text: &[u8]) -> bool {
    (0..text.len()).any(|at| is_special(text, at))
}

/// `'it'\''s'`, whatever the text holds.
pub fn single(text: &[u8]) -> Vec<u8> {
    if text == b"'" {
        return b"\\'".to_vec();
    }
    [b"'", &bstr::ByteSlice::replace(text, "'", "'\\''")[..], b"'"].concat()
}

/// `$'a\tb'`.
pub fn ansi_c(text: &[u8]) -> Vec<u8> {
    let mut out = b"$'".to_vec();
    for (piece, printable) in characters(text) {
        match piece {
            b"\x1b" => out.extend_from_slice(b"\\E"),
            b"'" | b"\\" => out.extend([b'\\', piece[0]]),
            _ if printable => out.extend_from_slice(piece),
            _ => piece.iter().for_each(|&byte| escape::encode(byte, &mut out)),
        }
    }
    out.push(b'\'');
    out
}

/// As `${x@Q}`: always quoted.
pub fn always(text: &[u8]) -> Vec<u8> {
    if is_printable(text) { single(text) } else { ansi_c(text) }
}

/// As `set -x`: in single quotes, and only where needed.
pub fn if_needed(text: &[u8]) -> Vec<u8> {
    if text.is_empty() || has_special(text) {
        single(text)
    } else if is_printable(text) {
        text.to_vec()
    } else {
        ansi_c(text)
    }
}

/// As `printf %q`: `a\ b`.
pub fn backslashed(text: &[u8]) -> Vec<u8> {
    if text.is_empty() || !is_printable(text) {
        return always(text);
    }
    let mut out = Vec::with_capacity(text.len() + 2);
    for (at, &byte) in text.iter().enumerate() {
        if byte == b',' || is_special(text, at) {
            out.push(b'\\');
        }
        out.push(byte);
    }
    out
}

/// As `declare -p`: `"a \$b"`.
pub fn double(text: &[u8]) -> Vec<u8> {
    if !is_printable(text) {
        return ansi_c(text);
    }
    let mut out = vec![b'"'];
    for &byte in text {
        if matches!(byte, b'"' | b'\\' | b'$' | b'`') {
            out.push(b'\\');
        }
        out.push(byte);
    }
    out.push(b'"');
    out
}

/// As GNU tools name a file in `cannot remove 'a b'`: always quoted, with `'a'$'\n''b'` for control characters.
pub fn gnu(text: &[u8]) -> Vec<u8> {
    if text.contains(&b'\'') && is_printable(text) && !text.iter().any(|byte| b"\"$`\\!&()*;<=>?[^|".contains(byte)) {
        return [b"\"", text, b"\""].concat();
    }
    let mut out = vec![b'\''];
    let mut escaping = false;
    for (piece, printable) in characters(text) {
        if piece == b"'" {
            out.extend_from_slice(b"'\\''");
        } else if printable {
            out.extend_from_slice(if escaping { b"''" } else { b"" });
            out.extend_from_slice(piece);
        } else {
            out.extend_from_slice(if escaping { b"" } else { b"'$'" });
            piece.iter().for_each(|&byte| escape::encode(byte, &mut out));
        }
        escaping = !printable;
    }
    out.push(b'\'');
    out
}

/// As GNU tools name a file in `cat: 'a b': …`: like [`gnu`], but only where needed.
pub fn gnu_if_needed(text: &[u8]) -> Vec<u8> {
    let special = matches!(text, [] | [b'#' | b'~', ..] | b"{" | b"}")
        || text.iter().any(|byte| b" !\"$&'()*;<=>?[\\^`|".contains(byte));
    if special || !is_printable(text) { gnu(text) } else { text.to_vec() }
}

/// The bytes of each character, and whether it can be shown as it is.
fn characters(text: &[u8]) -> impl Iterator<Item = (&[u8], bool)> {
    bstr::ByteSlice::char_indices(text).map(|(start, end, _)| (&text[start..end], is_printable(&text[start..end])))
}

/// For a terminal: control characters are spelt out, so that a name can't move the cursor or retitle the window.
pub fn harmless(text: &[u8]) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in String::from_utf8_lossy(text).chars() {
        if character.is_control() { shown.extend(character.escape_default()) } else { shown.push(character) }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn styles_match_bash() {
        assert_eq!(backslashed(b"~a b,#"), br"\~a\ b\,#");
        assert_eq!(always(b"it's"), br"'it'\''s'");
        assert_eq!(double(b"a\n\xff"), br"$'a\n\377'");
        assert_eq!(if_needed(b"a=b"), b"a=b");
    }

    #[test]
    fn styles_match_gnu() {
        assert_eq!(gnu(b"it's"), b"\"it's\"");
        assert_eq!(gnu(b"a\nb"), br"'a'$'\n''b'");
        assert_eq!(gnu_if_needed(b"a/b.txt"), b"a/b.txt");
    }
}
