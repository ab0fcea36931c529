//! Parsing an awk program: its rules, functions and statements.

mod expression;

use super::lex::{self, Token};
use super::tree::{Expr, Function, Program, Redirect, Rule, SPECIAL_NAMES, Statement, builtin};
use crate::error::{Error, Result};
use crate::stream::Limit;
use crate::text::regex::Options;

pub fn parse(source: &[u8], regex_options: Options) -> Result<Program> {
    let program = Program { globals: SPECIAL_NAMES.map(String::from).to_vec(), ..Program::default() };
    let tokens = lex::tokens(source)?;
    let mut parser = Parser {
        tokens,
        at: 0,
        program,
        regex_options,
        locals: None,
        depth: 0,
        loops: 0,
        in_print: false,
        pending: None,
    };
    parser.items().map_err(|error| lex::error_at(parser.tokens[parser.at].1, error))?;
    let program = parser.program;
    match program.functions.iter().find(|function| program.globals.contains(&function.name)) {
        Some(Function { name, .. }) => Err(Error::invalid(format!("function `{name}' is also used as a variable"))
            .hint("a call has no space before its `('")),
        None => Ok(program),
    }
}

struct Parser {
    tokens: Vec<(Token, usize)>,
    at: usize,
    program: Program,
    regex_options: Options,
    /// The parameters of the function being parsed.
    locals: Option<Vec<String>>,
    depth: usize,
    loops: usize,
    /// A `>` here redirects.
    in_print: bool,
    /// A `COMMAND | getline` that has been parsed, and is the first operand of what follows it.
    pending: Option<Expr>,
}

impl Parser {
    fn peek(&self) -> &Token {
        &self.tokens[self.at].0
    }

    /// The keyword or operator this many tokens ahead, or nothing.
    fn word_at(&self, ahead: usize) -> &'static str {
        if let Some((Token::Word(word), _)) = self.tokens.get(self.at + ahead) { word } else { "" }
    }

    fn eat(&mut self, word: &str) -> bool {
        let found = self.word_at(0) == word;
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, word: &str) -> Result<()> {
        if self.eat(word) { Ok(()) } else { Err(self.unexpected().hint(format!("expected `{word}'"))) }
    }

    fn unexpected(&self) -> Error {
        Error::invalid(match self.peek() {
            Token::End => "syntax error at the end of the program".to_owned(),
            Token::Word("\n") => "syntax error at the end of the line".to_owned(),
            Token::Word(word) => format!("syntax error at `{word}'"),
            Token::Name(name) | Token::Call(name) => format!("syntax error at `{name}'"),
            Token::Number(number) => format!("syntax error at `{number}'"),
            Token::Text(text) | Token::Regex(text) => format!("syntax error at `{}'", String::from_utf8_lossy(text)),
        })
    }

    fn skip_newlines(&mut self) {
        while self.eat("\n") {}
    }

    fn skip_terminators(&mut self) {
        while self.eat("\n") || self.eat(";") {}
    }

    /// Counts a level of the tree. [`Parser::nested`] takes back those of what it parsed.
    fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        Limit::Nesting.check(self.depth)
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Parser) -> Result<T>) -> Result<T> {
        let depth = self.depth;
        self.deepen()?;
        let parsed = super::with_stack(|| parse(self));
        self.depth = depth;
        parsed
    }

    fn name(&mut self) -> Result<String> {
        let (Token::Name(name) | Token::Call(name)) = self.peek().clone() else { return Err(self.unexpected()) };
        self.at += 1;
        Ok(name)
    }

    fn items(&mut self) -> Result<()> {
        loop {
            self.skip_terminators();
            match self.word_at(0) {
                _ if *self.peek() == Token::End => return Ok(()),
                "function" | "func" => self.function()?,
                word @ ("BEGIN" | "END" | "BEGINFILE" | "ENDFILE") => {
                    self.at += 1;
                    let (action, program) = (self.block()?, &mut self.program);
                    program.reads_input |= word != "BEGIN";
                    match word {
                        "BEGIN" => program.begin.push(action),
                        "END" => program.end.push(action),
                        "BEGINFILE" => program.begin_file.push(action),
                        _ => program.end_file.push(action),
                    }
                }
                _ => self.rule()?,
            }
        }
    }

    fn rule(&mut self) -> Result<()> {
        let pattern = (self.word_at(0) != "{").then(|| self.expression()).transpose()?;
        let range_end = self.eat(",").then(|| self.continued_expression()).transpose()?;
        let action = if self.word_at(0) == "{" {
            self.block()?
        } else {
            self.end_of_statement()?;
            Statement::Print { formatted: false, arguments: Vec::new(), to: None }
        };
        self.program.reads_input = true;
        self.program.rules.push(Rule { pattern, range_end, action });
        Ok(())
    }

    fn function_index(&mut self, name: String) -> usize {
        let functions = &mut self.program.functions;
        functions.iter().position(|function| function.name == name).unwrap_or_else(|| {
            functions.push(Function { name, parameters: 0, body: None });
            functions.len() - 1
        })
    }

    fn function(&mut self) -> Result<()> {
        self.at += 1;
        let name = self.name()?;
        let index = self.function_index(name.clone());
        if builtin(&name).is_some() || self.program.functions[index].body.is_some() {
            return Err(Error::invalid(format!("function `{name}' is already defined")));
        }
        self.expect("(")?;
        let mut parameters = Vec::new();
        while !self.eat(")") {
            if !parameters.is_empty() {
                self.expect(",")?;
            }
            self.skip_newlines();
            let parameter = self.name()?;
            if parameter == name || parameters.contains(&parameter) {
                return Err(Error::invalid(format!("function `{name}' uses the name `{parameter}' twice")));
            }
            parameters.push(parameter);
        }
        self.skip_newlines();
        self.program.functions[index].parameters = parameters.len();
        self.locals = Some(parameters);
        self.program.functions[index].body = Some(self.block()?);
        self.locals = None;
        Ok(())
    }

    fn block(&mut self) -> Result<Statement> {
        self.expect("{")?;
        let mut statements = Vec::new();
        self.statements(&mut statements)?;
        self.expect("}")?;
        Ok(if statements.len() == 1 { statements.remove(0) } else { Statement::Block(statements) })
    }

    fn statements(&mut self, statements: &mut Vec<Statement>) -> Result<()> {
        self.skip_terminators();
        while !matches!(self.word_at(0), "}" | "case" | "default") {
            statements.push(self.statement()?);
            self.skip_terminators();
        }
        Ok(())
    }

    fn at_end_of_statement(&self) -> bool {
        matches!(self.peek(), Token::Word(";" | "\n" | "}") | Token::End)
    }

    fn end_of_statement(&mut self) -> Result<()> {
        if self.eat(";") || self.at_end_of_statement() { Ok(()) } else { Err(self.unexpected()) }
    }

    fn condition(&mut self) -> Result<Expr> {
        self.expect("(")?;
        let condition = self.expression()?;
        self.expect(")").map(|()| condition)
    }

    fn loop_body(&mut self) -> Result<Box<Statement>> {
        self.loops += 1;
        let body = self.statement();
        self.loops -= 1;
        body.map(Box::new)
    }

    fn statement(&mut self) -> Result<Statement> {
        self.skip_newlines();
        self.nested(|parser| match parser.word_at(0) {
            "{" => parser.block(),
            _ if parser.eat(";") => Ok(Statement::Block(Vec::new())),
            _ if parser.eat("if") => {
                let (condition, then) = (parser.condition()?, Box::new(parser.statement()?));
                parser.skip_terminators();
                let otherwise = parser.eat("else").then(|| parser.statement().map(Box::new)).transpose()?;
                Ok(Statement::If(condition, then, otherwise))
            }
            _ if parser.eat("while") => {
                let test = Some(parser.condition()?);
                Ok(Statement::Loop { test_first: true, test, step: None, body: parser.loop_body()? })
            }
            _ if parser.eat("for") => parser.for_loop(),
            _ if parser.eat("switch") => parser.switch(),
            _ => {
                let statement = parser.simple_statement()?;
                parser.end_of_statement().map(|()| statement)
            }
        })
    }

    fn simple_statement(&mut self) -> Result<Statement> {
        let word = self.word_at(0);
        self.at += 1;
        let mut optional = || (!self.at_end_of_statement()).then(|| self.expression()).transpose();
        Ok(match word {
            "exit" => Statement::Exit(optional()?),
            "return" => match optional()? {
                _ if self.locals.is_none() => return Err(Error::invalid("`return' used outside a function")),
                value => Statement::Return(value),
            },
            "break" | "continue" if self.loops == 0 => {
                return Err(Error::invalid(format!("`{word}' is not allowed outside a loop")));
            }
            "break" => Statement::Break,
            "continue" => Statement::Continue,
            "next" => Statement::Next,
            "nextfile" => Statement::NextFile,
            "delete" => Statement::Delete(self.primary()?),
            "print" | "printf" => self.print(word == "printf")?,
            "do" => {
                let body = self.loop_body()?;
                self.skip_terminators();
                self.expect("while")?;
                Statement::Loop { test_first: false, test: Some(self.condition()?), step: None, body }
            }
            _ => {
                self.at -= 1;
                Statement::Expr(self.expression()?)
            }
        })
    }

    fn print(&mut self, formatted: bool) -> Result<Statement> {
        self.in_print = true;
        let is_bare = !formatted && (self.at_end_of_statement() || matches!(self.word_at(0), ">" | ">>" | "|"));
        let mut arguments = if is_bare { Vec::new() } else { self.expressions()? };
        if let [Expr::List(bracketed)] = &mut arguments[..] {
            arguments = std::mem::take(bracketed);
        }
        let redirects = [(">", Redirect::File), (">>", Redirect::Append), ("|", Redirect::Command)];
        let to = match redirects.into_iter().find(|(word, _)| self.eat(word)) {
            Some((_, redirect)) => Some((redirect, self.expression()?)),
            None => None,
        };
        self.in_print = false;
        Ok(Statement::Print { formatted, arguments, to })
    }

    fn for_loop(&mut self) -> Result<Statement> {
        self.expect("(")?;
        let start = (self.word_at(0) != ";").then(|| self.simple_statement()).transpose()?;
        if self.word_at(0) == ")" {
            let Some(Statement::Expr(Expr::In(operands))) = start else { return Err(self.unexpected()) };
            let [variable @ Expr::Variable(_), array] = *operands else { return Err(self.unexpected()) };
            self.at += 1;
            return Ok(Statement::ForIn { variable, array, body: self.loop_body()? });
        }
        let mut clause = |end: &str| {
            self.expect(";")?;
            self.skip_newlines();
            (self.word_at(0) != end).then(|| self.expression()).transpose()
        };
        let (test, step) = (clause(";")?, clause(")")?);
        self.expect(")")?;
        let repeat = Statement::Loop { test_first: true, test, step, body: self.loop_body()? };
        Ok(Statement::Block(start.into_iter().chain([repeat]).collect()))
    }

    fn switch(&mut self) -> Result<Statement> {
        let (subject, mut cases, mut body) = (self.condition()?, Vec::new(), Vec::new());
        self.skip_newlines();
        self.expect("{")?;
        self.skip_newlines();
        self.loops += 1;
        while !self.eat("}") {
            let case = if self.eat("default") { None } else { Some(self.expect("case").and_then(|()| self.unary())?) };
            self.expect(":")?;
            cases.push((case, body.len()));
            self.statements(&mut body)?;
        }
        self.loops -= 1;
        Ok(Statement::Switch { subject, cases, body })
    }
}
