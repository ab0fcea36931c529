//! Splitting an awk program into tokens.

use bstr::ByteSlice;

use super::value::number_prefix;
use crate::error::{Error, Result};
use crate::text::escape;
use crate::text::name::name_length;

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    Number(f64),
    Text(Vec<u8>),
    Regex(Vec<u8>),
    Name(String),
    /// A name with `(` right after it.
    Call(String),
    /// A keyword or an operator.
    Word(&'static str),
    End,
}

#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "BEGIN", "END", "BEGINFILE", "ENDFILE", "function", "func", "if", "else", "while", "for", "do", "break",
    "continue", "next", "nextfile", "exit", "return", "delete", "in", "getline", "print", "printf", "switch", "case",
    "default",
];

/// Longer ones come before those that they start with.
#[rustfmt::skip]
const OPERATORS: &[&str] = &[
    "**=", "**", "+=", "-=", "*=", "/=", "%=", "^=", "==", "<=", ">=", "!=", "!~", "++", "--", "&&", "||", ">>", "|&",
    "{", "}", "(", ")", "[", "]", ";", ",", "+", "-", "*", "/", "%", "^", "!", ">", "<", "|", "?", ":", "~", "$", "=",
    "@", "\n",
];

pub fn error_at(line: usize, error: Error) -> Error {
    error.about(format!("line {line}"))
}

/// The tokens, each with its line. The last is [`Token::End`].
pub fn tokens(mut rest: &[u8]) -> Result<Vec<(Token, usize)>> {
    let (mut tokens, mut line): (Vec<(Token, usize)>, _) = (Vec::new(), 1);
    // A slash after an operand divides, and any other starts a regex. For each open bracket: whether it is an operand.
    let (mut after_operand, mut brackets) = (false, Vec::new());
    while !rest.is_empty() {
        let (token, length) = token(rest, after_operand).map_err(|error| error_at(line, error))?;
        after_operand = match &token {
            None => after_operand,
            Some(Token::Word("(")) => {
                brackets.push(!matches!(tokens.last(), Some((Token::Word("if" | "while" | "for"), _))));
                false
            }
            Some(Token::Word(")")) => brackets.pop().unwrap_or(true),
            Some(Token::Word(word)) => matches!(*word, "]" | "$" | "++" | "--"),
            Some(_) => true,
        };
        tokens.extend(token.map(|token| (token, line)));
        line += rest[..length].find_iter("\n").count();
        rest = &rest[length..];
    }
    tokens.push((Token::End, line));
    Ok(tokens)
}

fn token(text: &[u8], after_operand: bool) -> Result<(Option<Token>, usize)> {
    let (token, length) = match text {
        [b' ' | b'\t' | b'\r', ..] => return Ok((None, 1)),
        [b'\\', b'\n', ..] => return Ok((None, 2)),
        [b'\\', b'\r', b'\n', ..] => return Ok((None, 3)),
        [b'#', ..] => return Ok((None, text.find_byte(b'\n').unwrap_or(text.len()))),
        [b'"', rest @ ..] => {
            let end = closing(rest, b'"').ok_or_else(|| Error::invalid("unterminated string"))?;
            (Token::Text(unescape(&rest[..end])), end + 2)
        }
        [b'/', rest @ ..] if !after_operand => {
            let end = closing(rest, b'/').ok_or_else(|| Error::invalid("unterminated regexp"))?;
            (Token::Regex(rest[..end].to_vec()), end + 2)
        }
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            let (number, length) = literal_number(text);
            (Token::Number(number), length)
        }
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
            let length = name_length(text);
            let name = text[..length].to_str_lossy().into_owned();
            match KEYWORDS.iter().find(|keyword| **keyword == name) {
                Some(keyword) => (Token::Word(keyword), length),
                None if text.get(length) == Some(&b'(') => (Token::Call(name), length),
                None => (Token::Name(name), length),
            }
        }
        _ => match OPERATORS.iter().find(|operator| text.starts_with(operator.as_bytes())) {
            Some(operator) => (Token::Word(operator), operator.len()),
            None => return Err(Error::invalid(format!("invalid char '{}' in expression", text[..1].as_bstr()))),
        },
    };
    Ok((Some(token), length))
}

/// Where a string or a regex ends. In a regex's brackets a slash is ordinary.
fn closing(text: &[u8], delimiter: u8) -> Option<usize> {
    let (mut at, mut in_bracket) = (0, false);
    loop {
        match &text[at.min(text.len())..] {
            [] | [b'\n', ..] => return None,
            [b'\\', ..] => at += 1,
            [b'[', b':', rest @ ..] if in_bracket => at += rest.find(":]").map_or(0, |end| end + 3),
            [b'[', rest @ ..] if delimiter == b'/' && !in_bracket => {
                in_bracket = true;
                at += if rest.starts_with(b"^]") { 2 } else { usize::from(rest.starts_with(b"]")) };
            }
            [b']', ..] => in_bracket = false,
            [byte, ..] if *byte == delimiter && !in_bracket => return Some(at),
            _ => {}
        }
        at += 1;
    }
}

/// A number as a program or `strtonum` spells it, which may be hexadecimal or octal, and its length.
pub fn literal_number(text: &[u8]) -> (f64, usize) {
    let in_radix = |digits: &[u8], radix: u32| {
        let digits = digits.iter().map_while(|&byte| char::from(byte).to_digit(radix));
        digits.fold((0.0, 0), |(value, length), digit| (value * f64::from(radix) + f64::from(digit), length + 1))
    };
    let decimal = number_prefix(text);
    match text {
        [b'0', b'x' | b'X', digits @ ..] if digits.first().is_some_and(u8::is_ascii_hexdigit) => {
            let (value, length) = in_radix(digits, 16);
            (value, length + 2)
        }
        [b'0', ..] if in_radix(text, 8).1 == decimal.1 => in_radix(text, 8),
        _ => decimal,
    }
}

/// Decodes the escapes of a string, as in a program or in `-v`.
pub fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.len());
    while let Some(&first) = text.first() {
        let number = |skip: usize, radix, most| {
            let (value, length) = escape::leading_number(&text[skip..], radix, most);
            (Some(value as u8), skip + length)
        };
        let (byte, length) = match *text {
            [b'\\', b'\n', ..] => (None, 2),
            [b'\\', b'0'..=b'7', ..] => number(1, 8, 3),
            [b'\\', b'x', digit, ..] if digit.is_ascii_hexdigit() => number(2, 16, 2),
            [b'\\', letter @ (b'a' | b'b' | b'f' | b'n' | b'r' | b't' | b'v'), ..] => (escape::control(letter), 2),
            [b'\\', other, ..] => (Some(other), 2),
            _ => (Some(first), 1),
        };
        out.extend(byte);
        text = &text[length..];
    }
    out
}
