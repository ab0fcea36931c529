//! Parsing awk's expressions, from the loosest operators to the tightest.

use std::cell::OnceCell;
use std::rc::Rc;

use super::Parser;
use crate::commands::awk::lex::Token;
use crate::commands::awk::tree::{Comparison, Expr, Operator, Redirect, RegexLiteral, Variable, builtin, slot};
use crate::error::{Error, Result};
use crate::text::regex::Regex;

fn operator(word: &str) -> Option<Operator> {
    Some(match word {
        "+" | "++" => Operator::Add,
        "-" | "--" => Operator::Subtract,
        "*" => Operator::Multiply,
        "/" => Operator::Divide,
        "%" => Operator::Remainder,
        "^" | "**" => Operator::Power,
        _ => return None,
    })
}

fn step(word: &str, place: Expr, gives_old: bool) -> Expr {
    let operator = operator(word).unwrap_or(Operator::Add);
    Expr::Update { operator, operands: Box::new([place, Expr::Number(1.0)]), gives_old }
}

/// Whether working it out can't assign to a variable.
fn is_pure(expr: &Expr) -> bool {
    match expr {
        Expr::Number(_) | Expr::Text(_) | Expr::Variable(_) | Expr::FieldCount => true,
        Expr::Field(inner) | Expr::Not(inner) => is_pure(inner),
        Expr::Element(parts) | Expr::Arithmetic(_, parts) | Expr::Compare(_, parts) => parts.iter().all(is_pure),
        Expr::Choose(parts) => parts.iter().all(is_pure),
        Expr::Concat(parts) | Expr::Builtin(_, parts) => expr.is_textual() && parts.iter().all(is_pure),
        _ => false,
    }
}

fn assignment(place: Expr, value: Expr) -> Expr {
    let is_same = |place: &Expr, first: &Expr| match (place, first) {
        (Expr::Variable(Variable::Global(a)), Expr::Variable(Variable::Global(b))) => a == b && *a >= slot::FILENAME,
        (Expr::Variable(Variable::Local(a)), Expr::Variable(Variable::Local(b))) => a == b,
        _ => false,
    };
    match (&place, value) {
        (Expr::Variable(variable), Expr::Concat(mut parts))
            if is_same(&place, &parts[0]) && parts.iter().all(is_pure) =>
        {
            Expr::Append(*variable, parts.split_off(1))
        }
        (_, value) => Expr::Assign(Box::new([place, value])),
    }
}

impl Parser {
    pub(super) fn expressions(&mut self) -> Result<Vec<Expr>> {
        let mut list = vec![self.expression()?];
        while self.eat(",") {
            list.push(self.continued_expression()?);
        }
        Ok(list)
    }

    pub(super) fn continued_expression(&mut self) -> Result<Expr> {
        self.skip_newlines();
        self.expression()
    }

    /// The expressions up to a closing bracket.
    fn bracketed(&mut self, close: &str) -> Result<Vec<Expr>> {
        let in_print = std::mem::take(&mut self.in_print);
        let list = if self.word_at(0) == close { Vec::new() } else { self.expressions()? };
        self.in_print = in_print;
        self.expect(close).map(|()| list)
    }

    fn group(&mut self, close: &str) -> Result<Expr> {
        let mut list = self.bracketed(close)?;
        match list.len() {
            0 => Err(Error::invalid(format!("syntax error at `{close}'"))),
            1 => Ok(list.remove(0)),
            _ => Ok(Expr::List(list)),
        }
    }

    pub(super) fn expression(&mut self) -> Result<Expr> {
        self.nested(|parser| {
            let condition =
                parser.joined("||", Expr::Any, |parser| parser.joined("&&", Expr::All, Parser::membership))?;
            if !parser.eat("?") {
                return Ok(condition);
            }
            let then = parser.continued_expression()?;
            parser.skip_newlines();
            parser.expect(":")?;
            Ok(Expr::Choose(Box::new([condition, then, parser.continued_expression()?])))
        })
    }

    fn joined(
        &mut self,
        word: &str,
        join: fn(Vec<Expr>) -> Expr,
        part: fn(&mut Parser) -> Result<Expr>,
    ) -> Result<Expr> {
        let mut parts = vec![self.nested_part(part)?];
        while self.eat(word) {
            self.skip_newlines();
            parts.push(self.nested_part(part)?);
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { join(parts) })
    }

    /// Parses one of a list, whose levels do not add to those of the next.
    fn nested_part(&mut self, part: fn(&mut Parser) -> Result<Expr>) -> Result<Expr> {
        let depth = self.depth;
        part(self).inspect(|_| self.depth = depth)
    }

    fn membership(&mut self) -> Result<Expr> {
        let mut left = self.comparison(None)?;
        loop {
            left = if self.eat("in") {
                let test = Expr::In(Box::new([left, self.primary()?]));
                self.comparison(Some(test))?
            } else if self.eat("~") {
                Expr::Matches(Box::new([left, self.comparison(None)?]))
            } else if self.eat("!~") {
                Expr::Not(Box::new(Expr::Matches(Box::new([left, self.comparison(None)?]))))
            } else {
                return Ok(left);
            };
            self.deepen()?;
        }
    }

    fn comparison(&mut self, left: Option<Expr>) -> Result<Expr> {
        let mut left = left.map_or_else(|| self.concatenation(), Ok)?;
        while self.word_at(0) == "|" && self.word_at(1) == "getline" {
            self.at += 2;
            self.deepen()?;
            let from = Some((Redirect::Command, Box::new(left)));
            self.pending = Some(Expr::Getline { from, target: self.getline_target()? });
            left = self.concatenation()?;
        }
        let holds = match self.word_at(0) {
            "<" => [true, false, false],
            "<=" => [true, true, false],
            "==" => [false, true, false],
            "!=" => [true, false, true],
            ">=" => [false, true, true],
            ">" if !self.in_print => [false, false, true],
            "|&" => return Err(Error::unsupported("two-way pipes (`|&') are not supported")),
            _ => return Ok(left),
        };
        self.at += 1;
        Ok(Expr::Compare(Comparison(holds), Box::new([left, self.concatenation()?])))
    }

    fn concatenation(&mut self) -> Result<Expr> {
        let sum =
            |parser: &mut Parser| parser.chain(&["+", "-"], |parser| parser.chain(&["*", "/", "%"], Parser::unary));
        let mut parts = vec![self.nested_part(sum)?];
        while match self.peek() {
            Token::Word(word) => matches!(*word, "$" | "(" | "!" | "++" | "--" | "@"),
            token => *token != Token::End,
        } {
            parts.push(self.nested_part(sum)?);
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { Expr::Concat(parts) })
    }

    fn chain(&mut self, words: &[&str], operand: fn(&mut Parser) -> Result<Expr>) -> Result<Expr> {
        let mut left = self.nested_part(operand)?;
        while let Some(operator) = operator(self.word_at(0)).filter(|_| words.contains(&self.word_at(0))) {
            self.at += 1;
            self.deepen()?;
            left = Expr::Arithmetic(operator, Box::new([left, self.nested_part(operand)?]));
        }
        Ok(left)
    }

    pub(super) fn unary(&mut self) -> Result<Expr> {
        if let Some(getline) = self.pending.take() {
            return Ok(getline);
        }
        let word = self.word_at(0);
        if !matches!(word, "!" | "-" | "+") {
            let base = self.postfix()?;
            let is_power = self.eat("^") || self.eat("**");
            return Ok(if is_power {
                Expr::Arithmetic(Operator::Power, Box::new([base, self.nested(Parser::unary)?]))
            } else {
                base
            });
        }
        self.at += 1;
        let sign = if word == "-" { -1.0 } else { 1.0 };
        Ok(match self.nested(Parser::unary)? {
            operand if word == "!" => Expr::Not(Box::new(operand)),
            Expr::Number(number) => Expr::Number(number * sign),
            operand => Expr::Arithmetic(Operator::Multiply, Box::new([operand, Expr::Number(sign)])),
        })
    }

    /// An assignment is taken here, since it may stand to the right of any operator: `a && b = 1`.
    fn postfix(&mut self) -> Result<Expr> {
        let (place, word) = (self.primary()?, self.word_at(0));
        let update = word.strip_suffix('=').and_then(operator);
        if !place.is_place() || update.is_none() && !matches!(word, "=" | "++" | "--") {
            return Ok(place);
        }
        self.at += 1;
        Ok(match update {
            Some(operator) => {
                Expr::Update { operator, operands: Box::new([place, self.expression()?]), gives_old: false }
            }
            None if word == "=" => assignment(place, self.expression()?),
            None => step(word, place, true),
        })
    }

    pub(super) fn primary(&mut self) -> Result<Expr> {
        let token = self.peek().clone();
        if !matches!(token, Token::Word("(" | "$" | "++" | "--" | "getline" | "@"))
            && matches!(token, Token::Word(_) | Token::End)
        {
            return Err(self.unexpected());
        }
        self.at += 1;
        Ok(match token {
            Token::Number(number) => Expr::Number(number),
            Token::Text(text) => Expr::Text(Rc::new(text)),
            Token::Regex(source) => {
                let exact = Regex::new(&source, self.regex_options)?;
                Expr::Regex(Box::new(RegexLiteral { source: Rc::new(source), exact, folded: OnceCell::new() }))
            }
            Token::Name(name) | Token::Call(name) if let Some((function, least, most)) = builtin(&name) => {
                let arguments = if self.eat("(") { self.bracketed(")")? } else { Vec::new() };
                if !(least..=most).contains(&arguments.len()) {
                    return Err(Error::invalid(format!(
                        "{} is invalid as number of arguments for {name}",
                        arguments.len()
                    )));
                }
                Expr::Builtin(function, arguments)
            }
            Token::Call(name) if self.locals.iter().flatten().any(|local| *local == name) => {
                return Err(Error::invalid(format!("parameter `{name}' is not a function")));
            }
            Token::Call(name) => Expr::Call(self.function_index(name), self.arguments()?),
            Token::Name(name) => {
                let mut place = self.variable(name);
                while self.eat("[") {
                    self.deepen()?;
                    place = Expr::Element(Box::new([place, self.group("]")?]));
                }
                place
            }
            Token::Word("(") => match self.group(")")? {
                // In brackets a variable is a value, so that `(a) ++b` joins two things.
                place if place.is_place() && matches!(self.word_at(0), "++" | "--") => Expr::Concat(vec![place]),
                inner => inner,
            },
            Token::Word("$") if matches!(self.word_at(0), "-" | "+" | "!") => Expr::Field(Box::new(self.unary()?)),
            Token::Word("$") => Expr::Field(Box::new(self.nested(Parser::primary)?)),
            Token::Word("getline") => {
                let target = self.getline_target()?;
                let file = self.eat("<").then(|| self.nested(Parser::primary)).transpose()?;
                Expr::Getline { from: file.map(|file| (Redirect::File, Box::new(file))), target }
            }
            Token::Word("@") => self.after_at_sign()?,
            Token::Word(word) => match self.nested(Parser::primary)? {
                place if place.is_place() => step(word, place, false),
                _ => return Err(Error::invalid(format!("`{word}' needs a variable"))),
            },
            Token::End => return Err(self.unexpected()),
        })
    }

    fn after_at_sign(&mut self) -> Result<Expr> {
        let token = self.peek().clone();
        self.at += usize::from(token != Token::End);
        match token {
            Token::Regex(source) => Ok(Expr::TypedRegex(Rc::new(source))),
            Token::Call(name) => Ok(Expr::CallNamed(Box::new(self.variable(name)), self.arguments()?)),
            _ => {
                Err(Error::unsupported("@load and @namespace are not supported, and @include needs a line of its own"))
            }
        }
    }

    fn arguments(&mut self) -> Result<Vec<Expr>> {
        self.expect("(").and_then(|()| self.bracketed(")"))
    }

    fn getline_target(&mut self) -> Result<Option<Box<Expr>>> {
        let has_target = matches!(self.peek(), Token::Name(_) | Token::Word("$"));
        has_target.then(|| self.nested(Parser::primary).map(Box::new)).transpose()
    }

    fn variable(&mut self, name: String) -> Expr {
        if let Some(index) = self.locals.iter().flatten().position(|local| *local == name) {
            return Expr::Variable(Variable::Local(index));
        }
        if name == "NF" {
            return Expr::FieldCount;
        }
        self.program.uses_rt |= name == "RT";
        self.program.uses_environ |= name == "ENVIRON";
        let globals = &mut self.program.globals;
        Expr::Variable(Variable::Global(globals.iter().position(|global| *global == name).unwrap_or_else(|| {
            globals.push(name);
            globals.len() - 1
        })))
    }
}
