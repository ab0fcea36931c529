//! The grammar of terms: literals, paths, constructors, conditionals and loops.

use super::lexer::Token;
use super::parser::{Parsed, Parser};
use super::tree::{Id, Node};
use crate::commands::jq::json::describe;
use crate::commands::jq::value::{Object, Value, number};

impl<'a> Parser<'a, '_> {
    pub(super) fn term(&mut self) -> Parsed<Id> {
        self.deeper(|parser| {
            let mut term = parser.primary()?;
            while let Some(longer) = parser.suffix(term)? {
                term = longer;
            }
            Ok(term)
        })
    }

    fn primary(&mut self) -> Parsed<Id> {
        let symbol = match *self.peek() {
            Token::Field(_) => return Ok(self.add(Node::Identity)),
            Token::Symbol("\"") | Token::Format(_) => return self.string(),
            Token::Name("break") => return self.break_out(),
            Token::Name(name) => return self.call(name),
            Token::Variable(name) => return Ok(self.variable(name)),
            Token::Number(text) => {
                self.advance();
                return Ok(self.unit.program.constant(number::parse(text.as_bytes())));
            }
            Token::Symbol(symbol @ ("." | ".." | "-" | "(" | "[" | "{" | "if" | "try" | "reduce" | "foreach")) => {
                symbol
            }
            _ => return Err(self.unexpected("")),
        };
        self.advance();
        match symbol {
            "." => self.dot(),
            ".." => Ok(self.builtin("recurse", Vec::new())),
            "-" => self.negation(),
            "(" => self.closed_by(")"),
            "[" => self.array(),
            "{" => self.object(),
            "if" => self.conditional(),
            "try" => {
                let body = self.term()?;
                let handler = self.accept("catch").then(|| self.term()).transpose()?;
                Ok(self.add(Node::Try(body, handler)))
            }
            _ => self.fold(symbol == "foreach"),
        }
    }

    pub(super) fn closed_by(&mut self, closing: &str) -> Parsed<Id> {
        let inside = self.query()?;
        self.expect(closing)?;
        Ok(inside)
    }

    fn dot(&mut self) -> Parsed<Id> {
        let identity = self.add(Node::Identity);
        if !self.sees("\"") {
            return Ok(identity);
        }
        let key = self.string()?;
        Ok(self.index(identity, key))
    }

    fn negation(&mut self) -> Parsed<Id> {
        let operand = self.term()?;
        let negate = self.builtin("_negate", Vec::new());
        Ok(self.add(Node::Pipe(operand, negate)))
    }

    fn suffix(&mut self, target: Id) -> Parsed<Option<Id>> {
        if let Token::Field(name) = *self.peek() {
            self.advance();
            let key = self.unit.program.constant(name);
            return Ok(Some(self.index(target, key)));
        }
        if self.accept("?") {
            return Ok(Some(self.add(Node::Try(target, None))));
        }
        let dotted = self.accept(".");
        if self.accept("[") {
            return self.brackets(target).map(Some);
        }
        if !dotted {
            return Ok(None);
        }
        if !self.sees("\"") {
            return Err(self.unexpected("FORMAT or QQSTRING_START or '['"));
        }
        let key = self.string()?;
        Ok(Some(self.index(target, key)))
    }

    fn index(&mut self, target: Id, key: Id) -> Id {
        let optional = self.accept("?");
        self.add(Node::Index { target, key, optional })
    }

    fn brackets(&mut self, target: Id) -> Parsed<Id> {
        if self.accept("]") {
            let optional = self.accept("?");
            return Ok(self.add(Node::Iterate { target, optional }));
        }
        let start = (!self.sees(":")).then(|| self.query()).transpose()?;
        let key = match start {
            Some(key) if !self.sees(":") => key,
            _ => {
                self.advance();
                let end = (start.is_none() || !self.sees("]")).then(|| self.query()).transpose()?;
                let program = &mut self.unit.program;
                let parts = [("start", start), ("end", end)].map(|(name, bound)| {
                    [program.constant(name), bound.unwrap_or_else(|| program.constant(Value::Null))]
                });
                self.object_of(parts.concat())
            }
        };
        self.expect("]")?;
        Ok(self.index(target, key))
    }

    /// A string with its interpolations, a format, or both.
    pub(super) fn string(&mut self) -> Parsed<Id> {
        let format = if let Token::Format(name) = *self.peek() { Some(name) } else { None };
        if let Some(name) = format {
            self.advance();
            if !self.sees("\"") {
                return Ok(self.format(name));
            }
        }
        self.expect("\"")?;
        let mut parts = Vec::new();
        while !self.accept("\"") {
            if let Token::Text(text) = self.peek().clone() {
                self.advance();
                parts.push(self.unit.program.constant(text));
            } else if self.accept("\\(") {
                let stages = [Some(self.closed_by(")")?), format.map(|name| self.format(name))];
                parts.push(self.pipeline(stages.into_iter().flatten().collect()));
            } else {
                return Err(self.unexpected("QQSTRING_TEXT or QQSTRING_INTERP_START or QQSTRING_END"));
            }
        }
        Ok(match parts[..] {
            [] => self.unit.program.constant(""),
            [only] if matches!(self.unit.program.as_constant(only), Some(Value::String(_))) => only,
            _ => self.builtin("_interpolate", parts),
        })
    }

    fn format(&mut self, name: &str) -> Id {
        let name = self.unit.program.constant(name);
        self.builtin("format", vec![name])
    }

    fn constants(&self, ids: &[Id]) -> Option<Vec<Value>> {
        ids.iter().map(|&id| self.unit.program.as_constant(id).cloned()).collect()
    }

    fn array(&mut self) -> Parsed<Id> {
        if self.accept("]") {
            return Ok(self.unit.program.constant(Vec::new()));
        }
        let body = self.closed_by("]")?;
        let items = match &self.unit.program.nodes[body] {
            Node::Comma(items) => self.constants(items),
            _ => self.constants(&[body]),
        };
        Ok(self.add(items.map_or(Node::Collect(body), |items| Node::Constant(items.into()))))
    }

    fn object(&mut self) -> Parsed<Id> {
        let mut parts = Vec::new();
        while !self.accept("}") {
            parts.extend(self.member()?);
            if !self.accept(",") && !self.sees("}") {
                return Err(self.unexpected(if *self.peek() == Token::End { "" } else { "'}'" }));
            }
        }
        Ok(self.object_of(parts))
    }

    fn object_of(&mut self, parts: Vec<Id>) -> Id {
        let member = |pair: &[Value]| Some((pair[0].as_string()?.clone(), pair[1].clone()));
        let object = self.constants(&parts).and_then(|parts| parts.chunks(2).map(member).collect::<Option<Object>>());
        self.add(object.map_or(Node::Object(parts), |object| Node::Constant(object.into())))
    }

    fn member(&mut self) -> Parsed<[Id; 2]> {
        let (key, implied) = if let Token::Variable(name) = *self.peek() {
            let variable = self.variable(name);
            if !self.sees(":") {
                return Ok([self.unit.program.constant(name), variable]);
            }
            (variable, false)
        } else {
            let implied = !self.sees("(");
            (self.key()?, implied)
        };
        if implied && !self.sees(":") {
            let target = self.add(Node::Identity);
            return Ok([key, self.add(Node::Index { target, key, optional: false })]);
        }
        self.expect(":")?;
        let stages = self.list("|", |parser| parser.expression(0))?;
        Ok([key, self.pipeline(stages)])
    }

    /// The key of a member in a constructor or a pattern.
    pub(super) fn key(&mut self) -> Parsed<Id> {
        match *self.peek() {
            Token::Symbol("\"") | Token::Format(_) => self.string(),
            Token::Symbol("(") => {
                self.advance();
                let start = self.span().start;
                let key = self.query()?;
                if let Some(key) = self.unit.program.as_constant(key).filter(|key| key.as_string().is_none()) {
                    self.report(format!("Cannot use {} as object key", describe(key)), self.span_from(start));
                }
                self.expect(")").map(|()| key)
            }
            Token::Name(name) | Token::Symbol(name) if name.starts_with(|c: char| c.is_alphabetic() || c == '_') => {
                self.advance();
                Ok(self.unit.program.constant(name))
            }
            Token::Number(_) | Token::Field(_) => {
                let start = self.span().start;
                let key = self.expression(0)?;
                self.report("May need parentheses around object key expression".to_owned(), self.span_from(start));
                Ok(key)
            }
            _ => Err(self.unexpected("")),
        }
    }

    fn conditional(&mut self) -> Parsed<Id> {
        let branches = self.list("elif", |parser| Ok((parser.closed_by("then")?, parser.query()?)))?;
        let otherwise = if self.accept("else") { self.query()? } else { self.add(Node::Identity) };
        self.expect("end")?;
        Ok(branches.into_iter().rfold(otherwise, |no, (condition, yes)| self.add(Node::If(condition, yes, no))))
    }

    /// `reduce` or `foreach`.
    fn fold(&mut self, yields_each: bool) -> Parsed<Id> {
        let source = self.expression(0)?;
        self.expect("as")?;
        let (binding, names) = self.binding(source)?;
        self.expect("(")?;
        let start = self.closed_by(";")?;
        let outer = self.unit.scope.mark();
        self.unit.scope.add_variables(&names);
        let update = self.query()?;
        let node = if yields_each {
            let extract = if self.accept(";") { self.query()? } else { self.add(Node::Identity) };
            Node::Foreach { binding, start, update, extract }
        } else {
            Node::Reduce { binding, start, update }
        };
        self.unit.scope.restore(outer);
        self.expect(")")?;
        Ok(self.add(node))
    }
}
