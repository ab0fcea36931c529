//! `expr`: integers of any size, comparisons and matching.

use bstr::ByteSlice;
use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive, Zero};

use crate::command::{Args, Command, Context, Parsing, Status};
use crate::error::{Error, Result};
use crate::stream::Limit;
use crate::text::regex::{Options, Regex};

pub const EXPR: Command =
    Command::new("expr", "work out an expression", run).operands("EXPRESSION").parsing(Parsing::Raw).failure(2);

/// The binary operators, loosest first.
const LEVELS: [&[&str]; 6] =
    [&["|"], &["&"], &["<", "<=", "=", "==", "!=", ">=", ">"], &["+", "-"], &["*", "/", "%"], &[":"]];

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let words = args.operands_between(1, usize::MAX)?;
    let words = words.strip_prefix(&[&b"--"[..]]).unwrap_or(words);
    let mut parser = Parser { words, last: b"", depth: 0, bytes: cx.chars_are_bytes() };
    let value = parser.level(0, true)?;
    if let Some(extra) = parser.words.first() {
        return Err(Error::invalid(format!("syntax error: unexpected argument '{}'", extra.as_bstr())));
    }
    cx.out.line(&value)?;
    Ok(is_null(&value).into())
}

fn integer(text: &[u8]) -> Option<BigInt> {
    let is_integer = text.strip_prefix(b"-").unwrap_or(text).iter().all(u8::is_ascii_digit);
    BigInt::parse_bytes(text, 10).filter(|_| is_integer)
}

fn is_null(value: &[u8]) -> bool {
    value.is_empty() || integer(value).is_some_and(|number| number.is_zero())
}

fn shown(value: impl ToString) -> Vec<u8> {
    value.to_string().into_bytes()
}

struct Parser<'a> {
    words: &'a [&'a [u8]],
    last: &'a [u8],
    depth: usize,
    bytes: bool,
}

impl<'a> Parser<'a> {
    fn next(&mut self) -> Result<&'a [u8]> {
        let missing = || Error::invalid(format!("syntax error: missing argument after '{}'", self.last.as_bstr()));
        let (first, rest) = self.words.split_first().ok_or_else(missing)?;
        (self.last, self.words) = (first, rest);
        Ok(first)
    }

    /// Where `evaluate` is false the value can't matter, so only the syntax is checked.
    fn level(&mut self, level: usize, evaluate: bool) -> Result<Vec<u8>> {
        let Some(operators) = LEVELS.get(level) else { return self.operand(evaluate) };
        let mut left = self.level(level + 1, evaluate)?;
        while let Some(&operator) = operators.iter().find(|operator| self.words.first() == Some(&operator.as_bytes())) {
            self.next()?;
            let is_decided = operator == if is_null(&left) { "&" } else { "|" };
            let right = self.level(level + 1, evaluate && !is_decided)?;
            if evaluate {
                left = self.apply(operator, left, right)?;
            }
        }
        Ok(left)
    }

    fn apply(&self, operator: &str, left: Vec<u8>, right: Vec<u8>) -> Result<Vec<u8>> {
        Ok(match (operator, integer(&left).zip(integer(&right))) {
            ("|", _) => [left, right].into_iter().find(|value| !is_null(value)).unwrap_or(shown(0)),
            ("&", _) if is_null(&left) || is_null(&right) => shown(0),
            ("&", _) => left,
            (":", _) => self.matched(&left, &right)?,
            ("+" | "-" | "*" | "/" | "%", None) => return Err(Error::invalid("non-integer argument")),
            ("/" | "%", Some((_, b))) if b.is_zero() => return Err(Error::invalid("division by zero")),
            ("+", Some((a, b))) => shown(a + b),
            ("-", Some((a, b))) => shown(a - b),
            ("*", Some((a, b))) => shown(a * b),
            ("/", Some((a, b))) => shown(a / b),
            ("%", Some((a, b))) => shown(a % b),
            (_, numbers) => shown(u8::from(match numbers.map_or_else(|| left.cmp(&right), |(a, b)| a.cmp(&b)) {
                std::cmp::Ordering::Less => matches!(operator, "<" | "<=" | "!="),
                std::cmp::Ordering::Equal => matches!(operator, "=" | "==" | "<=" | ">="),
                std::cmp::Ordering::Greater => matches!(operator, ">" | ">=" | "!="),
            })),
        })
    }

    fn characters<'t>(&self, text: &'t [u8]) -> Vec<&'t [u8]> {
        if self.bytes {
            text.chunks(1).collect()
        } else {
            text.char_indices().map(|(start, end, _)| &text[start..end]).collect()
        }
    }

    fn matched(&self, text: &[u8], pattern: &[u8]) -> Result<Vec<u8>> {
        let regex = Regex::new(pattern, Options { bytes: self.bytes, ..Options::default() })?;
        let found = regex
            .captures(text)?
            .filter(|found| found.get(0).is_some_and(|whole| whole.start == 0))
            .unwrap_or_default();
        Ok(if regex.group_count() > 1 {
            found.text(1, text).to_vec()
        } else {
            shown(self.characters(found.text(0, text)).len())
        })
    }

    fn operand(&mut self, evaluate: bool) -> Result<Vec<u8>> {
        self.depth += 1;
        Limit::Nesting.check(self.depth)?;
        let value = match self.next()? {
            b"+" => self.next()?.to_vec(),
            b")" => return Err(Error::invalid("syntax error: unexpected ')'")),
            b"(" => {
                let inner = self.level(0, evaluate)?;
                self.next()
                    .ok()
                    .filter(|word| *word == b")")
                    .ok_or_else(|| Error::invalid("syntax error: expecting ')'"))?;
                inner
            }
            b"length" => self.operand(evaluate).map(|text| shown(self.characters(&text).len()))?,
            b"match" => {
                let (text, pattern) = (self.operand(evaluate)?, self.operand(evaluate)?);
                self.matched(&text, &pattern)?
            }
            b"index" => {
                let (text, wanted) = (self.operand(evaluate)?, self.operand(evaluate)?);
                let wanted = self.characters(&wanted);
                shown(self.characters(&text).iter().position(|it| wanted.contains(it)).map_or(0, |at| at + 1))
            }
            b"substr" => {
                let (text, start, length) = (self.operand(evaluate)?, self.operand(evaluate)?, self.operand(evaluate)?);
                let count = |text: &[u8]| {
                    integer(text).filter(BigInt::is_positive).map(|it| it.to_usize().unwrap_or(usize::MAX))
                };
                let (start, length) = count(&start).zip(count(&length)).unwrap_or((1, 0));
                self.characters(&text).into_iter().skip(start - 1).take(length).flatten().copied().collect()
            }
            word => word.to_vec(),
        };
        self.depth -= 1;
        Ok(value)
    }
}
