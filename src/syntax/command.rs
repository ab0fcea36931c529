//! Reading a run of commands, and each simple command with its assignments and redirections.

use std::sync::Arc;

use super::grammar::{Piece, Pieces};
use super::parser::{Parser, PendingDocument, Result};
use super::word::Mode;
use super::*;

/// Builtins whose `name=value` arguments are expanded as assignments are.
const DECLARATIONS: [&str; 6] = ["declare", "typeset", "local", "export", "readonly", "alias"];

/// Where a run of commands ends. It also ends at any token that can only close something.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Until {
    EndOfLine,
    Closer,
    /// Goes on past these keywords, which divide a compound command.
    Past(&'static [&'static str]),
}

impl Parser<'_> {
    pub(super) fn line_of_commands(&mut self) -> Result<List> {
        let list = self.list(Until::EndOfLine)?;
        if !self.eat("\n") && self.peek().is_some() {
            return Err(self.unexpected());
        }
        self.read_documents();
        Ok(list)
    }

    pub(super) fn list(&mut self, until: Until) -> Result<List> {
        let mut pieces = Pieces::default();
        self.scan(&mut pieces, until)?;
        self.lower_list(pieces)
    }

    pub(super) fn scan(&mut self, pieces: &mut Pieces, until: Until) -> Result<()> {
        loop {
            self.skip_blanks();
            let (at, last) = (self.at, pieces.last());
            let after_command = matches!(last, Some(Piece::Command(_)));
            let in_pipe = last == Some(Piece::Operator("|"));
            match self.operator() {
                Some("\n") if in_pipe || matches!(last, Some(Piece::Operator("&&" | "||"))) => self.skip_lines(),
                Some("\n") if until == Until::EndOfLine => return Ok(()),
                Some("\n") => {
                    pieces.push(Piece::Operator("\n"), at);
                    self.skip_lines();
                }
                Some(")" | ";;" | ";&" | ";;&") => return Ok(()),
                Some(operator @ (";" | "&" | "&&" | "||" | "|" | "|&")) => self.joiner(operator, pieces)?,
                None if self.peek().is_none() => return Ok(()),
                _ => match self.keyword() {
                    Some(word @ ("then" | "elif" | "else" | "do")) if matches!(until, Until::Past(all) if all.contains(&word)) =>
                    {
                        self.keyword_piece(word, pieces);
                    }
                    Some("then" | "elif" | "else" | "fi" | "do" | "done" | "esac" | "}" | "in" | "]]") => return Ok(()),
                    _ if after_command => return Err(self.unexpected()),
                    Some("!" | "time") if !in_pipe => self.pipeline_prefix(pieces),
                    None if self.expand_alias()? => {}
                    _ => pieces.push_command(self.command()?, at),
                },
            }
        }
    }

    fn joiner(&mut self, operator: &'static str, pieces: &mut Pieces) -> Result<()> {
        if operator == "|&" {
            let Some(command) = pieces.last_command() else { return Err(self.unexpected()) };
            let target = Word::quoted("1".into());
            command.redirects.push(Redirect {
                descriptor: Descriptor::Number(2),
                operator: ">&",
                target,
                document: None,
            });
        }
        pieces.push(Piece::Operator(if operator == "|&" { "|" } else { operator }), self.at);
        self.at += operator.len();
        Ok(())
    }

    /// Takes a keyword. The grammar would read one that directly follows a placeholder as its argument.
    pub(super) fn keyword_piece(&mut self, word: &'static str, pieces: &mut Pieces) {
        if matches!(pieces.last(), Some(Piece::Command(_) | Piece::Keyword("time" | "-p"))) {
            pieces.push(Piece::Operator(";"), self.at);
        }
        pieces.push(Piece::Keyword(word), self.at);
        self.at += word.len();
    }

    /// `!` and `time`, which bash takes in any order and the grammar in only one.
    fn pipeline_prefix(&mut self, pieces: &mut Pieces) {
        let (at, mut bangs, mut timed, mut posix) = (self.at, 0, false, false);
        while let Some(word @ ("!" | "time")) = self.keyword() {
            self.at += word.len();
            if word == "!" {
                bangs += 1;
            } else {
                timed = true;
                posix |= self.eat_word("-p");
                self.eat_word("--");
            }
            self.skip_blanks();
        }
        let words = [timed.then_some("time"), posix.then_some("-p")].into_iter().flatten();
        words.chain(std::iter::repeat_n("!", bangs)).for_each(|word| pieces.push(Piece::Keyword(word), at));
    }

    pub(super) fn command(&mut self) -> Result<Command> {
        let line = self.line();
        let Some(kind) = self.compound()? else { return self.simple_command(line) };
        let mut redirects = Vec::new();
        self.skip_blanks();
        while let Some(redirect) = self.redirect()? {
            redirects.push(redirect);
            self.skip_blanks();
        }
        Ok(Command { kind, redirects, line })
    }

    fn simple_command(&mut self, mut line: u32) -> Result<Command> {
        let (mut assignments, mut words, mut redirects) = (Vec::new(), Vec::<Word>::new(), Vec::new());
        // bash takes a command's line when it knows that no function is being defined.
        let mut decided = false;
        loop {
            self.skip_blanks();
            let alias_follows = self.alias_follows.take_if(|end| *end <= self.at).is_some();
            if let Some(redirect) = self.redirect()? {
                redirects.push(redirect);
            } else if self.operator().is_some() || self.peek().is_none() {
                break;
            } else if words.is_empty()
                && let Some(assignment) = self.assignment()?
            {
                assignments.push(assignment);
            } else if !((words.is_empty() || alias_follows) && self.expand_alias()?) {
                words.push(self.argument(&words)?);
            }
            if !decided {
                line = self.line();
                decided = words.len() > 1 || !assignments.is_empty() || !redirects.is_empty();
            }
        }
        if words.len() == 1 && assignments.is_empty() && redirects.is_empty() && self.operator() == Some("(") {
            return Ok(Command { kind: self.function(words.remove(0).source)?, redirects, line });
        }
        if words.is_empty() && assignments.is_empty() && redirects.is_empty() {
            return Err(self.unexpected());
        }
        Ok(Command { kind: Kind::Simple { assignments, words }, redirects, line })
    }

    fn argument(&mut self, before: &[Word]) -> Result<Word> {
        let start = self.at;
        let mut parts = self.parts(Mode::Word)?;
        if !looks_like_assignment(&self.text[start..self.at]) {
            return Ok(self.finish_word(parts, start));
        }
        mark_tildes(&mut parts, true);
        let name = before.first().map(|word| &word.source);
        let declares = name.is_some_and(|name| DECLARATIONS.iter().any(|builtin| name == *builtin));
        let takes_arrays = declares || name.is_some_and(|name| name == "eval" || name == "let");
        if takes_arrays && self.text[self.at - 1] == b'=' && self.eat("(") {
            parts.push(self.array()?);
        }
        let mut word = self.finish_word(parts, start);
        if (declares || word.array().is_some()) && matches!(word.form, Form::General) {
            word.form = Form::Single;
        }
        Ok(word)
    }

    fn assignment(&mut self) -> Result<Option<Assignment>> {
        if !looks_like_assignment(self.rest()) {
            return Ok(None);
        }
        let start = self.at;
        self.at += name_length(self.rest());
        let name = Name::new(self.since(start));
        let subscript = if self.eat("[") { Some(Box::new(self.subscript()?)) } else { None };
        let append = self.eat("+");
        if !self.eat("=") {
            return Err(self.unexpected_in_line());
        }
        let value_start = self.at;
        let mut parts = if self.eat("(") { vec![self.array()?] } else { Vec::new() };
        parts.extend(self.parts(Mode::Word)?);
        word::mark_value_tildes(&mut parts);
        let value = Word::new(parts, self.since(value_start));
        Ok(Some(Assignment { name, subscript, append, value, source: self.since(start) }))
    }

    /// The elements after a `(`.
    fn array(&mut self) -> Result<Part> {
        let mut elements = Vec::new();
        loop {
            self.skip_lines();
            match self.operator() {
                Some(")") => break,
                Some(_) => return Err(self.unexpected()),
                None if self.peek().is_none() => return Err(self.unclosed(')')),
                None => elements.push(self.element()?),
            }
        }
        self.at += 1;
        Ok(Part::Array(Arc::new(elements)))
    }

    fn element(&mut self) -> Result<Element> {
        if !subscript_length(self.rest()).is_some_and(|length| starts_with_equals(&self.rest()[length..])) {
            return Ok(Element { key: None, append: false, value: self.word()? });
        }
        self.at += 1;
        let key = Some(self.subscript()?.word);
        let append = self.eat("+");
        self.eat("=");
        let start = self.at;
        let mut parts = self.parts(Mode::Word)?;
        word::mark_value_tildes(&mut parts);
        Ok(Element { key, append, value: Word::new(parts, self.since(start)) })
    }

    /// Reads `(a b [k]=v)` from a value that `declare` was given as a string.
    pub fn array_literal(text: &[u8]) -> Result<Word> {
        let mut parser = Parser::new(text, 1);
        parser.eat("(");
        let array = parser.array()?;
        if parser.peek().is_some() { Err(parser.unexpected()) } else { Ok(Word::new(vec![array], text.into())) }
    }

    fn redirect(&mut self) -> Result<Option<Redirect>> {
        let (start, prefix) = (self.at, self.raw_word());
        let descriptor = match (prefix, self.rest().get(prefix.len())) {
            ([], _) => Descriptor::Default,
            ([b'{', name @ .., b'}'], Some(b'<' | b'>')) if name_length(name) > 0 => Descriptor::Variable(name.into()),
            ([b'0'..=b'9', ..], Some(b'<' | b'>')) => match String::from_utf8_lossy(prefix).parse::<i32>() {
                Ok(number) => Descriptor::Number(number.unsigned_abs()),
                Err(_) => return Ok(None),
            },
            _ => return Ok(None),
        };
        self.at += prefix.len();
        let Some(operator) = self.operator().filter(|operator| operator.contains(['<', '>'])) else {
            self.at = start;
            return Ok(None);
        };
        self.at += operator.len();
        let target = if operator == "<<<" { self.plain_word()? } else { self.word()? };
        let document = matches!(operator, "<<" | "<<-").then(Arc::default);
        if let Some(body) = &document {
            let delimiter = unquote(&target.source);
            let expands = delimiter == target.source;
            self.documents.push(PendingDocument {
                delimiter,
                expands,
                strips_tabs: operator == "<<-",
                body: Arc::clone(body),
            });
        }
        Ok(Some(Redirect { descriptor, operator, target, document }))
    }
}

fn starts_with_equals(text: &[u8]) -> bool {
    text.starts_with(b"=") || text.starts_with(b"+=")
}

fn looks_like_assignment(text: &[u8]) -> bool {
    let name = name_length(text);
    name > 0 && starts_with_equals(&text[name + subscript_length(&text[name..]).unwrap_or(0)..])
}

/// The length of the `[…]` that starts `text`, with its brackets.
pub fn subscript_length(text: &[u8]) -> Option<usize> {
    let (mut at, mut depth, mut quote) = (1, 1, None);
    text.starts_with(b"[").then_some(())?;
    while depth > 0 {
        match (*text.get(at)?, quote) {
            (b'\\', None | Some(b'"')) => at += 1,
            (byte, Some(open)) if byte == open => quote = None,
            (byte @ (b'\'' | b'"'), None) => quote = Some(byte),
            (b'[', None) => depth += 1,
            (b']', None) => depth -= 1,
            (b'\n', None) => return None,
            _ => {}
        }
        at += 1;
    }
    Some(at)
}

/// A here-document's delimiter: the word without its quotes, and with nothing expanded.
pub(super) fn unquote(source: &[u8]) -> Text {
    let (mut out, mut quote) = (Vec::new(), None);
    let mut bytes = source.iter().copied();
    while let Some(byte) = bytes.next() {
        match (byte, quote) {
            (b'\\', None) => out.extend(bytes.next()),
            (b'\'' | b'"', None) => quote = Some(byte),
            _ if quote == Some(byte) => quote = None,
            _ => out.push(byte),
        }
    }
    out.into()
}
