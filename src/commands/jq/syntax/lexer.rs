//! Cuts a filter into tokens. An interpolation's tokens appear between those of its string.

use std::ops::Range;

use super::Problem;
use crate::commands::jq::json::unescape;
use crate::commands::jq::value::Str;
use crate::text::name::name_length as word_length;

#[derive(Clone, PartialEq)]
pub enum Token<'a> {
    /// An operator, a bracket or a keyword. `"` and `\(` are among them.
    Symbol(&'a str),
    Name(&'a str),
    /// `.name`, without the dot.
    Field(&'a str),
    /// `$name`, without the dollar sign.
    Variable(&'a str),
    /// `@name`, without the at sign.
    Format(&'a str),
    Number(&'a str),
    Text(Str),
    Invalid,
    End,
}

pub type Span = Range<usize>;

const KEYWORDS: [&str; 17] = [
    "and", "as", "catch", "def", "elif", "else", "end", "foreach", "if", "import", "include", "label", "module", "or",
    "reduce", "then", "try",
];

/// Longer ones come before their prefixes.
const OPERATORS: [&str; 36] = [
    "?//", "//=", "|=", "+=", "-=", "*=", "/=", "%=", "==", "!=", "<=", ">=", "//", "..", ".", "|", ",", "(", ")", "[",
    "]", "{", "}", ":", ";", "=", "<", ">", "+", "-", "*", "/", "%", "?", "$", "\"",
];

impl Token<'_> {
    /// The name by which jq's syntax errors know the token.
    pub fn describe(&self) -> String {
        match self {
            Self::Symbol("\"") => "QQSTRING_START",
            Self::Symbol(symbol) if symbol.len() == 1 => return format!("'{symbol}'"),
            Self::Symbol(symbol) => symbol,
            Self::Name(_) => "IDENT",
            Self::Field(_) => "FIELD",
            Self::Variable(_) => "BINDING",
            Self::Format(_) => "FORMAT",
            Self::Number(_) => "LITERAL",
            Self::Text(_) => "QQSTRING_TEXT",
            Self::Invalid => "INVALID_CHARACTER",
            Self::End => "end of file",
        }
        .to_owned()
    }
}

struct Lexer<'a> {
    source: &'a str,
    position: usize,
    tokens: Vec<(Token<'a>, Span)>,
    /// The brackets that are open; `\` stands for an interpolation.
    brackets: Vec<u8>,
}

pub fn tokenize(source: &str) -> Result<Vec<(Token<'_>, Span)>, Problem> {
    let mut lexer = Lexer { source, position: 0, tokens: Vec::with_capacity(32), brackets: Vec::new() };
    while lexer.skip_blanks() {
        let (token, length) = next_token(lexer.rest());
        let (token, resumes_string) = lexer.balance(token);
        lexer.push(token, length);
        if resumes_string {
            lexer.string()?;
        }
    }
    let last = lexer.tokens.last().map_or(0..0, |(_, span)| span.clone());
    lexer.tokens.push((Token::End, last));
    Ok(lexer.tokens)
}

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a str {
        &self.source[self.position..]
    }

    fn push(&mut self, token: Token<'a>, length: usize) {
        self.tokens.push((token, self.position..self.position + length));
        self.position += length;
    }

    /// Passes blanks and comments, and says whether anything follows.
    fn skip_blanks(&mut self) -> bool {
        let mut rest = self.rest().trim_ascii_start();
        let mut continued = false;
        while continued || rest.starts_with('#') {
            let (line, after) = rest.split_once('\n').unwrap_or((rest, ""));
            continued = line.trim_end_matches('\r').bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1;
            rest = if continued { after } else { after.trim_ascii_start() };
        }
        self.position = self.source.len() - rest.len();
        !rest.is_empty()
    }

    /// Matches brackets, and says whether the text of a string follows the token.
    fn balance(&mut self, token: Token<'a>) -> (Token<'a>, bool) {
        match token {
            Token::Symbol(opening @ ("(" | "[" | "{")) => self.brackets.push(opening.as_bytes()[0]),
            Token::Symbol(closing @ (")" | "]" | "}")) => match (self.brackets.pop(), closing) {
                (Some(b'\\'), ")") => return (token, true),
                (Some(b'('), ")") | (Some(b'['), "]") | (Some(b'{'), "}") => {}
                _ => return (Token::Invalid, false),
            },
            Token::Symbol("\"") => return (token, true),
            _ => {}
        }
        (token, false)
    }

    /// The text of a string up to its end or its next interpolation.
    fn string(&mut self) -> Result<(), Problem> {
        let rest = self.rest().as_bytes();
        let (mut text, mut length) = (Vec::new(), 0);
        let ending = loop {
            match &rest[length..] {
                [] => break None,
                [b'"', ..] => break Some("\""),
                [b'\\', b'(', ..] => break Some("\\("),
                escape @ [b'\\', ..] => match unescape(escape, &mut text) {
                    Ok(used) => length += used,
                    Err(why) => return Err(self.bad_escape(why, self.position + length)),
                },
                [byte, ..] => {
                    text.push(*byte);
                    length += 1;
                }
            }
        };
        if length > 0 {
            self.push(Token::Text(Str::from_buffer(text)), length);
        }
        if let Some(ending) = ending {
            self.brackets.extend((ending != "\"").then_some(b'\\'));
            self.push(Token::Symbol(ending), ending.len());
        }
        Ok(())
    }

    fn bad_escape(&self, why: &str, start: usize) -> Problem {
        let escape: String = self.source[start..].chars().take(2).collect();
        let message = format!("{why} at line 1, column {} (while parsing '\"{escape}\"')", escape.len() + 2);
        Problem { message, span: start..start + escape.len() }
    }
}

fn next_token(text: &str) -> (Token<'_>, usize) {
    let after_mark = |length: usize| (&text[1..=length], length + 1);
    match text.as_bytes() {
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            let length = number_length(text.as_bytes());
            (Token::Number(&text[..length]), length)
        }
        [b'.', rest @ ..] if word_length(rest) > 0 => {
            let (name, length) = after_mark(word_length(rest));
            (Token::Field(name), length)
        }
        [b'@', rest @ ..] if word_length(rest) > 0 => {
            let (name, length) = after_mark(word_length(rest));
            (Token::Format(name), length)
        }
        [b'$', rest @ ..] if word_length(rest) > 0 => {
            let (name, length) = after_mark(name_length(rest));
            (Token::Variable(name), length)
        }
        bytes if word_length(bytes) > 0 => {
            let name = &text[..name_length(bytes)];
            (if KEYWORDS.contains(&name) { Token::Symbol(name) } else { Token::Name(name) }, name.len())
        }
        _ => match OPERATORS.iter().find(|operator| text.starts_with(**operator)) {
            Some(operator) => (Token::Symbol(operator), operator.len()),
            None => (Token::Invalid, text.chars().next().map_or(1, char::len_utf8)),
        },
    }
}

/// Words joined by `::`.
fn name_length(text: &[u8]) -> usize {
    let mut length = word_length(text);
    while let Some(more @ 1..) = text[length..].strip_prefix(b"::").map(word_length) {
        length += 2 + more;
    }
    length
}

fn number_length(text: &[u8]) -> usize {
    let past_digits = |start: usize| start + text[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let mut length = past_digits(0);
    if text.get(length) == Some(&b'.') {
        length = past_digits(length + 1);
    }
    match text[length..] {
        [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => past_digits(length + 2),
        _ => length,
    }
}
