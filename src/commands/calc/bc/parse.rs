//! Parsing bc, one statement at a time.

use std::rc::Rc;

use crate::error::{Error, Result};
use crate::stream::Limit;

pub enum Expr {
    /// Its digits, which are read in the input base of the moment.
    Number(String),
    Variable(String),
    Element(String, Box<Expr>),
    /// `name[]`, as an argument.
    Array(String),
    Call(String, Vec<Expr>),
    Negate(Box<Expr>),
    Not(Box<Expr>),
    Binary(&'static str, Box<[Expr; 2]>),
    /// With the operator of `+=` and its like, or an empty one for `=`.
    Assign(&'static str, Box<[Expr; 2]>),
    /// `++` or `--`, and whether it gives the old value.
    Step(&'static str, Box<Expr>, bool),
    Bracketed(Box<Expr>),
}

pub enum Statement {
    Expr(Expr),
    Text(String),
    /// A value of `print`, which has no newline after it.
    Print(Expr),
    Block(Vec<Statement>),
    If(Expr, Box<Statement>, Option<Box<Statement>>),
    Loop([Option<Expr>; 3], Box<Statement>),
    Define(String, Rc<Function>),
    Return(Option<Expr>),
    Break,
    Continue,
    Halt,
}

pub struct Function {
    /// The parameters and then the `auto` variables, each with whether it is an array.
    pub locals: Vec<(String, bool)>,
    pub parameters: usize,
    pub is_void: bool,
    pub body: Statement,
}

/// The binary operators, each with how tightly it binds. `!` and assignments come between `&&` and `+`.
#[rustfmt::skip]
const BINARY: [(&str, u8); 14] = [
    ("||", 1), ("&&", 2), ("==", 4), ("!=", 4), ("<=", 4), (">=", 4), ("<", 4), (">", 4), ("+", 6), ("-", 6), ("*", 7),
    ("/", 7), ("%", 7), ("^", 8),
];

pub struct Parser<'a> {
    pub rest: &'a str,
    /// It met `quit`, which ends bc as soon as it is read.
    pub has_quit: bool,
    depth: usize,
}

impl<'a> Parser<'a> {
    pub fn new(rest: &'a str) -> Parser<'a> {
        Parser { rest, has_quit: false, depth: 0 }
    }

    /// Passes blanks, comments, and any of `also`.
    pub fn skip(&mut self, also: &str) {
        loop {
            self.rest = self.rest.trim_start_matches(|c| " \t\r".contains(c) || also.contains(c));
            self.rest = match self.rest.as_bytes() {
                [b'\\', b'\n', ..] => &self.rest[2..],
                [b'#', ..] => self.rest.trim_start_matches(|c| c != '\n'),
                [b'/', b'*', ..] => self.rest[2..].split_once("*/").map_or("", |(_, rest)| rest),
                _ => return,
            };
        }
    }

    fn eat(&mut self, text: &str) -> bool {
        self.skip("");
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(Error::invalid("syntax error")) }
    }

    fn peek_name(&mut self) -> &'a str {
        self.skip("");
        let end = self.rest.find(|c: char| !matches!(c, 'a'..='z' | '0'..='9' | '_')).unwrap_or(self.rest.len());
        if self.rest.starts_with(|c: char| c.is_ascii_lowercase()) { &self.rest[..end] } else { "" }
    }

    fn keyword(&mut self, word: &str) -> bool {
        self.peek_name() == word && self.eat(word)
    }

    fn name(&mut self) -> Result<String> {
        let name = self.peek_name();
        self.expect(if name.is_empty() { "a" } else { name }).map(|()| name.to_owned())
    }

    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn in_brackets<T>(&mut self, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect("(")?;
        if self.eat(")") { Ok(Vec::new()) } else { self.list(item).and_then(|items| self.expect(")").map(|()| items)) }
    }

    fn at_end(&mut self) -> bool {
        self.skip("");
        self.rest.is_empty() || self.rest.starts_with([';', '\n', '}'])
    }

    /// A statement that is followed by the end of one.
    pub fn whole_statement(&mut self) -> Result<Statement> {
        let statement = self.statement()?;
        if matches!(statement, Statement::Define(..)) || self.at_end() {
            Ok(statement)
        } else {
            Err(Error::invalid("syntax error"))
        }
    }

    fn block(&mut self) -> Result<Statement> {
        let mut statements = Vec::new();
        loop {
            self.skip(";\n");
            if self.eat("}") {
                return Ok(Statement::Block(statements));
            }
            statements.push(self.whole_statement()?);
        }
    }

    fn statement(&mut self) -> Result<Statement> {
        self.skip("\n");
        self.depth += 1;
        Limit::Nesting.check(self.depth)?;
        let statement = match () {
            () if self.eat("{") => self.block()?,
            () if self.eat("\"") => Statement::Text(self.text()?),
            () if self.rest.starts_with(';') => Statement::Block(Vec::new()),
            () if self.keyword("break") => Statement::Break,
            () if self.keyword("continue") => Statement::Continue,
            () if self.keyword("halt") => Statement::Halt,
            () if self.keyword("quit") => {
                self.has_quit = true;
                Statement::Halt
            }
            () if self.keyword("define") => self.definition()?,
            () if self.keyword("return") => {
                Statement::Return(if self.eat("()") || self.at_end() { None } else { Some(self.expression(0)?) })
            }
            () if self.keyword("print") => Statement::Block(self.list(|parser| match parser.eat("\"") {
                true => parser.text().map(|text| Statement::Text(unescape(&text))),
                false => parser.expression(0).map(Statement::Print),
            })?),
            () if self.keyword("if") => {
                let (condition, then) = (self.primary()?, Box::new(self.statement()?));
                Statement::If(
                    condition,
                    then,
                    self.keyword("else").then(|| self.statement().map(Box::new)).transpose()?,
                )
            }
            () if self.keyword("while") => {
                Statement::Loop([None, Some(self.primary()?), None], Box::new(self.statement()?))
            }
            () if self.keyword("for") => {
                self.expect("(")?;
                Statement::Loop([self.clause(";")?, self.clause(";")?, self.clause(")")?], Box::new(self.statement()?))
            }
            () => Statement::Expr(self.expression(0)?),
        };
        self.depth -= 1;
        Ok(statement)
    }

    fn clause(&mut self, end: &str) -> Result<Option<Expr>> {
        if self.eat(end) { Ok(None) } else { self.expression(0).and_then(|it| self.expect(end).map(|()| Some(it))) }
    }

    fn text(&mut self) -> Result<String> {
        let text;
        (text, self.rest) = self.rest.split_at(self.rest.find('"').unwrap_or(self.rest.len()));
        self.expect("\"").map(|()| text.to_owned())
    }

    fn definition(&mut self) -> Result<Statement> {
        let local = |parser: &mut Self| Ok((parser.name()?, parser.eat("[]")));
        let (is_void, name, mut locals) = (self.keyword("void"), self.name()?, self.in_brackets(local)?);
        let parameters = locals.len();
        self.skip("\n");
        self.expect("{")?;
        self.skip("\n");
        if self.keyword("auto") {
            locals.extend(self.list(local)?);
        }
        Ok(Statement::Define(name, Rc::new(Function { locals, parameters, is_void, body: self.block()? })))
    }

    /// An expression of operators that bind at least this tightly.
    fn expression(&mut self, least: u8) -> Result<Expr> {
        self.depth += 1;
        Limit::Nesting.check(self.depth)?;
        let mut left = self.unary()?;
        self.skip("");
        // A chain does not count as nesting, since a column of numbers is often summed as one.
        while let Some(&(operator, power)) =
            BINARY.iter().find(|(it, power)| self.rest.starts_with(it) && *power >= least)
        {
            self.eat(operator);
            left = Expr::Binary(operator, Box::new([left, self.expression(power + u8::from(operator != "^"))?]));
        }
        self.depth -= 1;
        Ok(left)
    }

    fn step(&mut self) -> Option<&'static str> {
        [("++", "+"), ("--", "-")].into_iter().find(|(text, _)| self.eat(text)).map(|(_, operator)| operator)
    }

    fn unary(&mut self) -> Result<Expr> {
        if let Some(operator) = self.step() {
            return Ok(Expr::Step(operator, Box::new(self.primary()?), false));
        } else if self.eat("-") {
            return Ok(Expr::Negate(Box::new(self.expression(9)?)));
        } else if self.eat("!") {
            return Ok(Expr::Not(Box::new(self.expression(3)?)));
        }
        let place = self.primary()?;
        if !matches!(place, Expr::Variable(_) | Expr::Element(..)) {
            return Ok(place);
        }
        if let Some(operator) = self.step() {
            return Ok(Expr::Step(operator, Box::new(place), true));
        }
        let is_comparison = self.rest.starts_with("==");
        match ["=", "+=", "-=", "*=", "/=", "%=", "^="].into_iter().find(|it| !is_comparison && self.eat(it)) {
            Some(text) => Ok(Expr::Assign(&text[..text.len() - 1], Box::new([place, self.expression(5)?]))),
            None => Ok(place),
        }
    }

    fn primary(&mut self) -> Result<Expr> {
        if self.eat("(") {
            return self.expression(0).and_then(|inner| self.expect(")").map(|()| Expr::Bracketed(Box::new(inner))));
        }
        let mut digits = String::new();
        while let Some(next) = self
            .rest
            .chars()
            .next()
            .filter(|&c| matches!(c, '0'..='9' | 'A'..='Z') || c == '.' && !digits.contains('.'))
        {
            digits.push(next);
            self.rest = self.rest[1..].trim_start_matches("\\\n");
        }
        match digits.as_str() {
            "" => {}
            "." => return Ok(Expr::Variable("last".to_owned())),
            _ => return Ok(Expr::Number(digits)),
        }
        let name = self.name()?;
        Ok(if self.eat("[]") {
            Expr::Array(name)
        } else if self.eat("[") {
            let index = self.expression(0)?;
            self.expect("]").map(|()| Expr::Element(name, Box::new(index)))?
        } else if self.rest.starts_with('(') {
            Expr::Call(name, self.in_brackets(|parser| parser.expression(0))?)
        } else {
            Expr::Variable(name)
        })
    }
}

/// A chain can be longer than the stack could unwind.
impl Drop for Expr {
    fn drop(&mut self) {
        let take_left = |expr: &mut Expr| match expr {
            Expr::Binary(_, operands) => Some(std::mem::replace(&mut operands[0], Expr::Number(String::new()))),
            _ => None,
        };
        let mut left = take_left(self);
        while let Some(mut expr) = left {
            left = take_left(&mut expr);
        }
    }
}

fn unescape(text: &str) -> String {
    let (mut out, mut characters) = (String::new(), text.chars());
    while let Some(character) = characters.next() {
        out.extend(match (character == '\\').then(|| characters.next()).flatten() {
            None => Some(character),
            Some('q') => Some('"'),
            Some(letter) => {
                crate::text::escape::control(letter as u8).map(char::from).or((letter == '\\').then_some(letter))
            }
        });
    }
    out
}
