//! The parser's state, and the grammar of operators.

use super::definitions::Scope;
use super::lexer::{Span, Token, tokenize};
use super::tree::{Assignment, Id, Node, Program};
use super::{Problem, Surroundings};
use crate::commands::jq::builtins;
use crate::commands::jq::eval::Operator;
use crate::commands::jq::value::memory::nested;
use crate::stream::Limit;

pub(super) type Parsed<T> = Result<T, Problem>;

/// What the main filter and its modules build together.
pub(super) struct Unit<'s> {
    pub program: Program,
    pub scope: Scope,
    pub errors: Vec<String>,
    pub surroundings: &'s dyn Surroundings,
    /// The modules that are being read, outermost first.
    pub importing: Vec<String>,
}

impl<'s> Unit<'s> {
    pub fn new(surroundings: &'s dyn Surroundings) -> Self {
        let program = Program { nodes: Vec::with_capacity(32), ..Program::default() };
        Self { program, scope: Scope::default(), errors: Vec::new(), surroundings, importing: Vec::new() }
    }
}

pub(super) struct Parser<'a, 's> {
    pub unit: &'a mut Unit<'s>,
    pub source: &'a str,
    pub file: Option<&'a str>,
    /// The tokens still to read, last first. `End` is never taken.
    pub tokens: Vec<(Token<'a>, Span)>,
    /// Where the latest token that was taken ends.
    taken: usize,
    depth: usize,
}

#[derive(Clone, Copy)]
enum Infix {
    Alternative,
    Update,
    Assign(Assignment),
    Or,
    And,
    Binary(Operator),
}

/// An operator, and how tightly it binds.
fn infix(symbol: &str) -> Option<(Infix, u8)> {
    let arithmetic = |symbol: &str| match symbol {
        "+" => Some((Operator::Add, 6)),
        "-" => Some((Operator::Subtract, 6)),
        "*" => Some((Operator::Multiply, 7)),
        "/" => Some((Operator::Divide, 7)),
        "%" => Some((Operator::Remainder, 7)),
        _ => None,
    };
    Some(match symbol {
        "//" => (Infix::Alternative, 1),
        "|=" => (Infix::Update, ASSIGNMENT),
        "=" => (Infix::Assign(Assignment::Replace), ASSIGNMENT),
        "//=" => (Infix::Assign(Assignment::Default), ASSIGNMENT),
        "or" => (Infix::Or, 3),
        "and" => (Infix::And, 4),
        "==" => (Infix::Binary(Operator::Equal), COMPARISON),
        "!=" => (Infix::Binary(Operator::NotEqual), COMPARISON),
        "<" => (Infix::Binary(Operator::Less), COMPARISON),
        "<=" => (Infix::Binary(Operator::LessOrEqual), COMPARISON),
        ">" => (Infix::Binary(Operator::Greater), COMPARISON),
        ">=" => (Infix::Binary(Operator::GreaterOrEqual), COMPARISON),
        _ => match symbol.strip_suffix('=') {
            Some(symbol) => (Infix::Assign(Assignment::Combine(arithmetic(symbol)?.0)), ASSIGNMENT),
            None => arithmetic(symbol).map(|(operator, strength)| (Infix::Binary(operator), strength))?,
        },
    })
}

const ASSIGNMENT: u8 = 2;
const COMPARISON: u8 = 5;

impl<'a, 's> Parser<'a, 's> {
    /// Parses a whole source by `rule`. Errors are left in the unit.
    pub fn run<T>(
        unit: &'a mut Unit<'s>,
        source: &'a str,
        file: Option<&'a str>,
        rule: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Option<T> {
        let mut parser = Self { unit, source, file, tokens: Vec::new(), taken: 0, depth: 0 };
        let outcome = tokenize(source).and_then(|tokens| {
            parser.tokens = tokens;
            parser.tokens.reverse();
            let parsed = rule(&mut parser)?;
            if *parser.peek() == Token::End { Ok(parsed) } else { Err(parser.unexpected("end of file")) }
        });
        outcome.map_err(|problem| parser.report(problem.message, problem.span)).ok()
    }

    pub fn peek(&self) -> &Token<'a> {
        self.tokens.last().map_or(&Token::End, |(token, _)| token)
    }

    pub fn span(&self) -> Span {
        self.tokens.last().map_or(0..0, |(_, span)| span.clone())
    }

    /// From `start` to the end of the latest token taken.
    pub fn span_from(&self, start: usize) -> Span {
        start..self.taken
    }

    pub fn advance(&mut self) {
        if let Some((_, span)) = self.tokens.pop_if(|(token, _)| *token != Token::End) {
            self.taken = span.end;
        }
    }

    pub fn sees(&self, symbol: &str) -> bool {
        matches!(self.peek(), Token::Symbol(next) if *next == symbol)
    }

    pub fn accept(&mut self, symbol: &str) -> bool {
        let found = self.sees(symbol);
        if found {
            self.advance();
        }
        found
    }

    pub fn expect(&mut self, symbol: &str) -> Parsed<()> {
        if self.accept(symbol) { Ok(()) } else { Err(self.unexpected(&Token::Symbol(symbol).describe())) }
    }

    pub fn unexpected(&self, expected: &str) -> Problem {
        let hint = if expected.is_empty() { String::new() } else { format!(", expecting {expected}") };
        Problem { message: format!("syntax error, unexpected {}{hint}", self.peek().describe()), span: self.span() }
    }

    /// Notes an error after which parsing can go on.
    pub fn report(&mut self, message: String, span: Span) {
        self.unit.errors.push(Problem { message, span }.render(self.source, self.file));
    }

    pub fn add(&mut self, node: Node) -> Id {
        self.unit.program.add(node)
    }

    pub fn builtin(&mut self, name: &str, arguments: Vec<Id>) -> Id {
        builtins::call(&mut self.unit.program, name, arguments)
    }

    /// One or more of `item`, with `separator` between them.
    pub fn list<T>(&mut self, separator: &str, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.accept(separator) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn deeper<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        Limit::Nesting
            .check(self.depth + 1)
            .map_err(|error| Problem { message: error.to_string(), span: self.span() })?;
        self.depth += 1;
        let parsed = nested(|| rule(self));
        self.depth -= 1;
        parsed
    }

    /// The whole filter, which may be nothing but definitions, or nothing at all.
    pub fn main_query(&mut self) -> Parsed<Id> {
        self.definitions()?;
        if *self.peek() == Token::End {
            return Ok(self.add(Node::Identity));
        }
        if matches!(self.peek(), Token::Invalid | Token::Symbol("%" | "|" | "," | "/" | "*" | "+")) {
            return Err(self.unexpected("end of file"));
        }
        self.query()
    }

    pub fn query(&mut self) -> Parsed<Id> {
        let stages = self.list("|", Self::alternatives)?;
        Ok(self.pipeline(stages))
    }

    pub fn pipeline(&mut self, stages: Vec<Id>) -> Id {
        stages.into_iter().rev().reduce(|rest, first| self.add(Node::Pipe(first, rest))).unwrap_or_default()
    }

    fn alternatives(&mut self) -> Parsed<Id> {
        let branches = self.list(",", |parser| nested(|| parser.clause()))?;
        Ok(if let [only] = branches[..] { only } else { self.add(Node::Comma(branches)) })
    }

    /// An expression, or one of the forms that open a scope which lasts as far to the right as it can.
    fn clause(&mut self) -> Parsed<Id> {
        let outer = self.unit.scope.mark();
        let clause = if self.sees("def") {
            self.definitions()?;
            self.query()?
        } else if self.accept("label") {
            let name = self.variable_name()?;
            self.unit.scope.add_label(name);
            self.expect("|")?;
            let body = self.query()?;
            self.add(Node::Label(body))
        } else {
            let source = self.expression(0)?;
            if !self.accept("as") {
                return Ok(source);
            }
            let (binding, names) = self.binding(source)?;
            self.unit.scope.add_variables(&names);
            self.expect("|")?;
            let body = self.query()?;
            self.add(Node::Bind(binding, body))
        };
        self.unit.scope.restore(outer);
        Ok(clause)
    }

    fn next_infix(&self) -> Option<(Infix, u8)> {
        if let Token::Symbol(symbol) = self.peek() { infix(symbol) } else { None }
    }

    /// Terms joined by operators that bind more tightly than `weakest`.
    pub fn expression(&mut self, weakest: u8) -> Parsed<Id> {
        let mut left = self.term()?;
        while let Some((operator, strength)) = self.next_infix().filter(|&(_, strength)| strength > weakest) {
            self.advance();
            let right = self.expression(strength)?;
            if matches!(strength, ASSIGNMENT | COMPARISON) && self.next_infix().is_some_and(|next| next.1 == strength) {
                return Err(self.unexpected(""));
            }
            left = self.combine(operator, left, right);
        }
        Ok(left)
    }

    fn combine(&mut self, operator: Infix, left: Id, right: Id) -> Id {
        let node = match operator {
            Infix::Alternative => Node::Alternative(left, right),
            Infix::Update => Node::Update(left, right),
            Infix::Assign(assignment) => Node::Assign(assignment, left, right),
            Infix::Binary(operator) => Node::Binary(operator, [right, left]),
            Infix::Or | Infix::And => {
                let (yes, no) = (self.unit.program.constant(true), self.unit.program.constant(false));
                let right = self.add(Node::If(right, yes, no));
                if matches!(operator, Infix::Or) { Node::If(left, yes, right) } else { Node::If(left, right, no) }
            }
        };
        self.add(node)
    }
}
