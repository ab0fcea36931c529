//! Variables as the commands that would make them again.

use super::{ATTRIBUTES, Array, Variable};
use crate::syntax::{Name, Text};
use crate::text::quote;

/// `${name@a}`.
pub fn attribute_letters(variable: &Variable) -> Vec<u8> {
    let kind = variable.value.array().map(|array| if array.is_associative() { b'A' } else { b'a' });
    kind.into_iter()
        .chain(ATTRIBUTES.iter().filter(|(_, flag)| variable.has(*flag)).map(|(letter, _)| *letter))
        .collect()
}

/// `([0]="a" [1]="b")`.
pub fn array_literal(array: &Array) -> Vec<u8> {
    let element = |(key, value): (Text, Text)| [b"[", &quoted_key(&key)[..], b"]=", &quote::double(&value)].concat();
    let end: &[u8] = if array.is_associative() && array.len() > 0 { b" )" } else { b")" };
    [b"(", &bstr::join(" ", array.entries().into_iter().map(element))[..], end].concat()
}

/// As `declare -p` prints it.
pub fn declaration(name: &Name, variable: &Variable) -> Vec<u8> {
    let letters = attribute_letters(variable);
    let mut text = [&b"declare -"[..], if letters.is_empty() { b"-" } else { &letters }, b" ", name].concat();
    if variable.is_set() {
        text.push(b'=');
        text.extend(
            variable
                .value
                .array()
                .map_or_else(|| quote::double(&variable.value.scalar().unwrap_or_default()), array_literal),
        );
    }
    text
}

/// A key, in quotes only if it needs them.
pub fn quoted_key(key: &[u8]) -> Vec<u8> {
    if quote::is_printable(key) && !quote::has_special(key) && key != b"@" { key.to_vec() } else { quote::double(key) }
}
