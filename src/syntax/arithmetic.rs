//! Arithmetic expressions, with C's operators and precedence.

use super::parser::Parser;
use super::{Arithmetic, Name, Text, Word, name_length, subscript_length, tree};
use crate::stream::Limit;

pub enum Expression {
    Number(i64),
    Variable(Target),
    /// `-`, `!` or `~`.
    Unary(u8, Box<Expression>),
    /// Operations applied from the left. They are a list, so that a long sum is not a deep tree.
    Chain(Box<Expression>, Vec<Step>),
    Conditional(Box<[Expression; 3]>),
    Assign(Target, Box<Step>),
    Increment {
        target: Target,
        by: i64,
        postfix: bool,
    },
}

pub struct Target {
    pub name: Name,
    pub subscript: Option<Box<Arithmetic>>,
}

pub struct Step {
    pub operator: Operator,
    pub operand: Expression,
    /// Where the operand starts in the text, for error messages.
    pub at: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    /// The right operand alone: `,` and plain `=`.
    Right,
    Or,
    And,
    BitOr,
    BitXor,
    BitAnd,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
}

/// What is wrong with an expression, and where the text that shows it starts.
#[derive(Debug)]
pub struct Fault {
    pub problem: &'static str,
    pub at: usize,
}

type Result<T> = std::result::Result<T, Fault>;

impl Arithmetic {
    pub(super) fn new(word: Word, depth: usize) -> Arithmetic {
        let mut text = Text::default();
        let expression = if tree::constant(&word.parts, &mut text) { parse_at(&text, depth).ok() } else { None };
        Arithmetic { word, expression }
    }
}

/// Parses text in which parameters and commands are already expanded.
pub fn parse(text: &[u8]) -> Result<Expression> {
    parse_at(text, 0)
}

fn parse_at(text: &[u8], depth: usize) -> Result<Expression> {
    let mut reader = Reader { text, at: 0, token: 0, depth };
    if reader.rest().is_empty() {
        return Ok(Expression::Number(0));
    }
    let expression = reader.sequence()?;
    match reader.rest() {
        [] => Ok(expression),
        [b'=', ..] | [_, b'=', ..] => reader.fail("attempted assignment to non-variable"),
        [byte, ..] if byte.is_ascii_alphanumeric() || b"_():!~".contains(byte) => {
            reader.fail("syntax error in expression")
        }
        _ => reader.fail("syntax error: invalid arithmetic operator"),
    }
}

/// The operator that starts `text`, its length and its precedence.
fn binary_operator(text: &[u8]) -> Option<(Operator, usize, u8)> {
    Some(match text {
        [b'|', b'|', ..] => (Operator::Or, 2, 1),
        [b'&', b'&', ..] => (Operator::And, 2, 2),
        [b'|', ..] => (Operator::BitOr, 1, 3),
        [b'^', ..] => (Operator::BitXor, 1, 4),
        [b'&', ..] => (Operator::BitAnd, 1, 5),
        [b'=', b'=', ..] => (Operator::Equal, 2, 6),
        [b'!', b'=', ..] => (Operator::NotEqual, 2, 6),
        [b'<', b'<', ..] => (Operator::ShiftLeft, 2, 8),
        [b'>', b'>', ..] => (Operator::ShiftRight, 2, 8),
        [b'<', b'=', ..] => (Operator::LessOrEqual, 2, 7),
        [b'>', b'=', ..] => (Operator::GreaterOrEqual, 2, 7),
        [b'<', ..] => (Operator::Less, 1, 7),
        [b'>', ..] => (Operator::Greater, 1, 7),
        [b'+', ..] => (Operator::Add, 1, 9),
        [b'-', ..] => (Operator::Subtract, 1, 9),
        [b'*', b'*', ..] => (Operator::Power, 2, 11),
        [b'*', ..] => (Operator::Multiply, 1, 10),
        [b'/', ..] => (Operator::Divide, 1, 10),
        [b'%', ..] => (Operator::Remainder, 1, 10),
        _ => return None,
    })
}

/// The assignment operator that starts `text`, and its length.
fn assignment_operator(text: &[u8]) -> Option<(Operator, usize)> {
    match binary_operator(text) {
        Some((operator, length, 3..=5 | 8..=10)) if text.get(length) == Some(&b'=') => Some((operator, length + 1)),
        None if text.starts_with(b"=") => Some((Operator::Right, 1)),
        _ => None,
    }
}

struct Reader<'a> {
    text: &'a [u8],
    at: usize,
    /// Where the latest token starts.
    token: usize,
    depth: usize,
}

impl<'a> Reader<'a> {
    /// Skips white space, and returns what is left.
    fn rest(&mut self) -> &'a [u8] {
        let rest = self.text[self.at..].trim_ascii_start();
        self.at = self.text.len() - rest.len();
        rest
    }

    fn take(&mut self, length: usize) {
        self.token = self.at;
        self.at += length;
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.rest().first() == Some(&byte);
        if found {
            self.take(1);
        }
        found
    }

    fn fail<T>(&mut self, problem: &'static str) -> Result<T> {
        Err(Fault { problem, at: if self.rest().is_empty() { self.token } else { self.at } })
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= Limit::Nesting.get() {
            return self.fail("expression recursion level exceeded");
        }
        self.depth += 1;
        let result = super::with_stack(self.depth, || read(self));
        self.depth -= 1;
        result
    }

    fn step(&mut self, operator: Operator, read: impl FnOnce(&mut Self) -> Result<Expression>) -> Result<Step> {
        self.rest();
        Ok(Step { operator, at: self.at, operand: self.nested(read)? })
    }

    fn sequence(&mut self) -> Result<Expression> {
        let (first, mut steps) = (self.assignment()?, Vec::new());
        while self.eat(b',') {
            steps.push(self.step(Operator::Right, Self::assignment)?);
        }
        Ok(chain(first, steps))
    }

    fn assignment(&mut self) -> Result<Expression> {
        match (self.conditional()?, assignment_operator(self.rest())) {
            (Expression::Variable(target), Some((operator, length))) => {
                self.take(length);
                Ok(Expression::Assign(target, Box::new(self.step(operator, Self::assignment)?)))
            }
            (expression, _) => Ok(expression),
        }
    }

    fn conditional(&mut self) -> Result<Expression> {
        let condition = self.binary(1)?;
        if !self.eat(b'?') {
            return Ok(condition);
        }
        let then = self.nested(Self::sequence)?;
        if !self.eat(b':') {
            return self.fail("`:' expected for conditional expression");
        }
        Ok(Expression::Conditional(Box::new([condition, then, self.nested(Self::conditional)?])))
    }

    fn binary(&mut self, lowest: u8) -> Result<Expression> {
        let (first, mut steps) = (self.unary()?, Vec::new());
        while let Some((operator, length, precedence)) = binary_operator(self.rest())
            && precedence >= lowest
            && assignment_operator(self.rest()).is_none()
        {
            self.take(length);
            steps
                .push(self.step(operator, |reader| reader.binary(precedence + u8::from(operator != Operator::Power)))?);
        }
        Ok(chain(first, steps))
    }

    fn unary(&mut self) -> Result<Expression> {
        let by = |sign| if sign == b'+' { 1 } else { -1 };
        match *self.rest() {
            [sign @ (b'+' | b'-'), second, ref after @ ..]
                if sign == second && name_length(after.trim_ascii_start()) > 0 =>
            {
                self.take(2);
                Ok(Expression::Increment { target: self.target()?, by: by(sign), postfix: false })
            }
            [sign @ (b'+' | b'-' | b'!' | b'~'), ..] => {
                self.take(1);
                Ok(Expression::Unary(sign, Box::new(self.nested(Self::unary)?)))
            }
            [b'(', ..] => {
                self.take(1);
                let inner = self.nested(Self::sequence)?;
                if self.eat(b')') { Ok(inner) } else { self.fail("missing `)'") }
            }
            [b'0'..=b'9', ..] => self.number(),
            ref rest if name_length(rest) > 0 => match (self.target()?, self.rest()) {
                (target, &[sign @ (b'+' | b'-'), second, ..]) if sign == second => {
                    self.take(2);
                    Ok(Expression::Increment { target, by: by(sign), postfix: true })
                }
                (target, _) => Ok(Expression::Variable(target)),
            },
            _ => self.fail("syntax error: operand expected"),
        }
    }

    fn target(&mut self) -> Result<Target> {
        let rest = self.rest();
        let (name, after) = rest.split_at(name_length(rest));
        if !after.starts_with(b"[") {
            self.take(name.len());
            return Ok(Target { name: Name::new(name), subscript: None });
        }
        let inside = subscript_length(after).map(|length| &after[1..length - 1]);
        let Some(word) = inside.and_then(|inside| Parser::whole_word(inside, false).ok()) else {
            return self.fail("bad array subscript");
        };
        self.take(name.len() + word.source.len() + 2);
        let subscript = self.nested(|reader| Ok(Arithmetic::new(word, reader.depth)))?;
        Ok(Target { name: Name::new(name), subscript: Some(Box::new(subscript)) })
    }

    fn number(&mut self) -> Result<Expression> {
        let rest = self.rest();
        let length = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"#@_".contains(byte)).count();
        let value = number(&rest[..length]).or_else(|problem| self.fail(problem))?;
        self.take(length);
        Ok(Expression::Number(value))
    }
}

fn chain(first: Expression, steps: Vec<Step>) -> Expression {
    if steps.is_empty() { first } else { Expression::Chain(Box::new(first), steps) }
}

fn number(text: &[u8]) -> std::result::Result<i64, &'static str> {
    match (text, text.iter().position(|&byte| byte == b'#')) {
        ([b'0', ..], Some(_)) => Err("invalid number"),
        (_, Some(at)) => match digits(&text[..at], 10)? {
            2..=64 if at + 1 == text.len() => Err("invalid integer constant"),
            base @ 2..=64 => digits(&text[at + 1..], base as u8),
            _ => Err("invalid arithmetic base"),
        },
        ([b'0', b'x' | b'X', rest @ ..], _) => digits(rest, 16),
        ([b'0', rest @ ..], _) => digits(rest, 8),
        _ => digits(text, 10),
    }
}

fn digits(text: &[u8], base: u8) -> std::result::Result<i64, &'static str> {
    text.iter().try_fold(0i64, |value, &byte| {
        let digit = match byte {
            b'0'..=b'9' => byte - b'0',
            b'a'..=b'z' => byte - b'a' + 10,
            b'A'..=b'Z' => byte - b'A' + if base > 36 { 36 } else { 10 },
            b'@' => 62,
            b'_' => 63,
            _ => return Err("invalid number"),
        };
        if digit < base {
            Ok(value.wrapping_mul(base.into()).wrapping_add(digit.into()))
        } else {
            Err("value too great for base")
        }
    })
}
