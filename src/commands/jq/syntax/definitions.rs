//! Names: defining functions, variables and labels, and finding what a name refers to.

use super::lexer::Token;
use super::parser::{Parsed, Parser};
use super::tree::{Binding, Function, Id, Node, Parameter, Pattern};
use super::{TOP_LEVEL, line_number};
use crate::commands::jq::builtins;
use crate::commands::jq::value::{Str, Value};

/// The names that are visible, innermost last.
#[derive(Default)]
pub(super) struct Scope {
    pub entries: Vec<Entry>,
    /// How many frames the chain will have here at run time.
    frames: usize,
}

pub(super) struct Entry {
    pub name: Str,
    pub meaning: Meaning,
    /// The length of the chain once this name is defined.
    frames: usize,
}

#[derive(Clone)]
pub(super) enum Meaning {
    Variable,
    Label,
    Argument(usize),
    Function {
        number: usize,
        arity: usize,
    },
    /// A variable that holds an imported data file.
    Data(Value),
}

impl Scope {
    pub fn mark(&self) -> (usize, usize) {
        (self.entries.len(), self.frames)
    }

    pub fn restore(&mut self, (entries, frames): (usize, usize)) {
        self.entries.truncate(entries);
        self.frames = frames;
    }

    pub fn add(&mut self, name: &str, meaning: Meaning) {
        self.frames += usize::from(matches!(meaning, Meaning::Variable | Meaning::Label | Meaning::Argument(_)));
        self.entries.push(Entry { name: name.into(), meaning, frames: self.frames });
    }

    pub fn add_label(&mut self, name: &str) {
        self.add(name, Meaning::Label);
    }

    pub fn add_variables(&mut self, names: &[&str]) {
        names.iter().for_each(|name| self.add(name, Meaning::Variable));
    }

    /// What the name means, and how many frames up it is.
    fn find(&self, name: &str, fits: impl Fn(&Meaning) -> bool) -> Option<(Meaning, usize)> {
        let entry = self.entries.iter().rfind(|entry| *entry.name == *name.as_bytes() && fits(&entry.meaning))?;
        Some((entry.meaning.clone(), self.frames - entry.frames))
    }
}

impl<'a> Parser<'a, '_> {
    pub(super) fn variable_name(&mut self) -> Parsed<&'a str> {
        let Token::Variable(name) = *self.peek() else { return Err(self.unexpected("BINDING")) };
        self.advance();
        Ok(name)
    }

    pub(super) fn name(&mut self) -> Parsed<&'a str> {
        let Token::Name(name) = *self.peek() else { return Err(self.unexpected("IDENT")) };
        self.advance();
        Ok(name)
    }

    /// Takes the next token, which is the variable `name`.
    pub(super) fn variable(&mut self, name: &str) -> Id {
        let span = self.span();
        self.advance();
        let node = match self.unit.scope.find(name, |meaning| matches!(meaning, Meaning::Variable | Meaning::Data(_))) {
            Some((Meaning::Data(value), _)) => Node::Constant(value),
            Some((_, up)) => Node::Variable(up),
            None if name == "__loc__" => {
                let line = line_number(self.source, span.start);
                Node::Constant(Value::record([("file", self.file.unwrap_or(TOP_LEVEL).into()), ("line", line.into())]))
            }
            None => self.unit.surroundings.variable(name).map(Node::Constant).unwrap_or_else(|| {
                self.report(format!("${name} is not defined"), span);
                Node::Identity
            }),
        };
        self.add(node)
    }

    pub(super) fn break_out(&mut self) -> Parsed<Id> {
        let start = self.span().start;
        self.advance();
        let name = self.variable_name()?;
        let label = self.unit.scope.find(name, |meaning| matches!(meaning, Meaning::Label));
        if label.is_none() {
            self.report(format!("$*label-{name} is not defined"), self.span_from(start));
        }
        Ok(self.add(Node::Break(label.map_or(0, |(_, up)| up))))
    }

    /// Takes the next token, which is the function `name`, and its arguments.
    pub(super) fn call(&mut self, name: &str) -> Parsed<Id> {
        let span = self.span();
        self.advance();
        let mut arguments = Vec::new();
        if self.accept("(") {
            arguments = self.list(";", Self::query)?;
            if !self.accept(")") {
                return Err(self.unexpected("';' or ')'"));
            }
        }
        let count = arguments.len();
        let fits = |meaning: &Meaning| match meaning {
            Meaning::Argument(_) => count == 0,
            Meaning::Function { arity, .. } => *arity == count,
            _ => false,
        };
        let node = match (self.unit.scope.find(name, fits), name, count) {
            (Some((Meaning::Function { number, .. }, up)), ..) => Node::Call { function: number, up, arguments },
            (Some((Meaning::Argument(parameter), up)), ..) => Node::Argument { up, parameter },
            (_, "true" | "false", 0) => Node::Constant((name == "true").into()),
            (_, "null", 0) => Node::Constant(Value::Null),
            (_, "env", 0) => Node::Constant(self.unit.surroundings.variable("ENV").into()),
            _ => match builtins::find(name, count) {
                Some(builtin) => return Ok(builtin.compile(&mut self.unit.program, arguments)),
                None => {
                    self.report(format!("{name}/{count} is not defined"), span);
                    Node::Identity
                }
            },
        };
        Ok(self.add(node))
    }

    /// Any number of `def`s, which stay in scope.
    pub(super) fn definitions(&mut self) -> Parsed<()> {
        while self.accept("def") {
            self.deeper(Self::definition)?;
        }
        Ok(())
    }

    fn definition(&mut self) -> Parsed<()> {
        let name = self.name()?;
        let mut declared = Vec::new();
        if self.accept("(") {
            declared = self.list(";", |parser| match parser.peek() {
                Token::Variable(_) => Ok((parser.variable_name()?, true)),
                _ => Ok((parser.name()?, false)),
            })?;
            self.expect(")")?;
        }
        self.expect(":")?;
        let number = self.unit.program.functions.len();
        self.unit.scope.add(name, Meaning::Function { number, arity: declared.len() });
        let outer = self.unit.scope.mark();
        // `$name` also defines the filter `name`. Few functions use it, and the rest are spared a closure.
        let mentioned = |name| self.tokens.iter().any(|(token, _)| *token == Token::Name(name));
        let all_filters = declared.iter().any(|&(name, is_value)| is_value && mentioned(name));
        let parameters = declared.iter().map(|&(name, is_value)| self.parameter(name, is_value && !all_filters));
        let function = Function { body: 0, parameters: parameters.collect() };
        self.unit.program.functions.push(function);
        declared.retain(|&(_, is_value)| is_value && all_filters);
        self.unit.program.functions[number].body = self.body(&declared)?;
        self.unit.scope.restore(outer);
        Ok(())
    }

    fn parameter(&mut self, name: &str, is_value: bool) -> Parameter {
        if is_value {
            self.unit.scope.add(name, Meaning::Variable);
            return Parameter::Value;
        }
        let number = self.unit.program.filter_parameters;
        self.unit.program.filter_parameters += 1;
        self.unit.scope.add(name, Meaning::Argument(number));
        Parameter::Filter(number)
    }

    /// A function's body, after binding each of these filter parameters to the variable of its name.
    fn body(&mut self, variables: &[(&str, bool)]) -> Parsed<Id> {
        let mut bindings = Vec::new();
        for (name, _) in variables {
            let argument = self.unit.scope.find(name, |meaning| matches!(meaning, Meaning::Argument(_)));
            let Some((Meaning::Argument(parameter), up)) = argument else { continue };
            let source = self.add(Node::Argument { up, parameter });
            let whole = Pattern { steps: Vec::new(), captures: vec![(0, 0)] };
            bindings.push(Binding { source, patterns: vec![whole], variables: 1 });
            self.unit.scope.add(name, Meaning::Variable);
        }
        let body = self.closed_by(";")?;
        Ok(bindings.into_iter().rfold(body, |body, binding| self.add(Node::Bind(binding, body))))
    }

    /// The patterns after `as`, and the names of their variables.
    pub(super) fn binding(&mut self, source: Id) -> Parsed<(Binding, Vec<&'a str>)> {
        let mut names = Vec::new();
        let patterns = self.list("?//", |parser| {
            let mut pattern = Pattern::default();
            parser.pattern(0, &mut pattern, &mut names).map(|()| pattern)
        })?;
        Ok((Binding { source, patterns, variables: names.len() }, names))
    }

    /// A pattern that takes apart the given part.
    fn pattern(&mut self, part: usize, pattern: &mut Pattern, names: &mut Vec<&'a str>) -> Parsed<()> {
        if matches!(self.peek(), Token::Variable(_)) {
            return self.capture(part, pattern, names);
        }
        let is_array = self.accept("[");
        if !is_array && !self.accept("{") {
            return Err(self.unexpected("BINDING or '[' or '{'"));
        }
        let mut positions = 0usize..;
        self.list(",", |parser| {
            let named = if let Token::Variable(name) = *parser.peek() { Some(name) } else { None };
            let key = match named {
                _ if is_array => parser.unit.program.constant(positions.next()),
                Some(name) => parser.unit.program.constant(name),
                None => parser.key()?,
            };
            pattern.steps.push((part, key));
            let child = pattern.steps.len();
            if !is_array {
                if named.is_some() {
                    parser.capture(child, pattern, names)?;
                    if !parser.sees(":") {
                        return Ok(());
                    }
                }
                parser.expect(":")?;
            }
            parser.deeper(|parser| parser.pattern(child, pattern, names))
        })?;
        self.expect(if is_array { "]" } else { "}" })
    }

    fn capture(&mut self, part: usize, pattern: &mut Pattern, names: &mut Vec<&'a str>) -> Parsed<()> {
        let name = self.variable_name()?;
        let variable = names.iter().position(|known| *known == name).unwrap_or_else(|| {
            names.push(name);
            names.len() - 1
        });
        pattern.captures.push((variable, part));
        Ok(())
    }
}
