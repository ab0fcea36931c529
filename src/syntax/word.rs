//! Words: quotes, backslashes, and the expansions that start with `$`, a backquote, `<(` or `~`.

use std::sync::Arc;

use bstr::ByteSlice;

use super::command::Until;
use super::parser::{Parser, Result, is_separator};
use super::*;
use crate::text::escape::{self, Dialect};

/// What is being read, which decides where it ends and what quotes mean in it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Word,
    /// The right side of `=~`, where `|` and parentheses are part of the word.
    Regex,
    Double,
    Document,
    /// Inside `${…}`, up to the `}` or this byte.
    Operand(u8),
    /// The word of `"${name:-word}"`.
    QuotedOperand,
    /// Double quotes inside that, where a backslash escapes anything.
    InnerDouble,
    /// Up to an unmatched closing bracket or this byte.
    Arithmetic(u8),
    Subscript,
    /// All of the input, with no separators in it.
    Whole,
}

impl Mode {
    fn is_quoted(self) -> bool {
        !self.has_quotes() || matches!(self, Mode::QuotedOperand | Mode::Arithmetic(_))
    }

    /// Whether a double quote opens something.
    fn has_quotes(self) -> bool {
        !matches!(self, Mode::Double | Mode::InnerDouble | Mode::Document)
    }

    fn ends_at(self, byte: u8) -> bool {
        match self {
            Mode::Word => is_separator(byte),
            Mode::Regex => is_separator(byte) && !matches!(byte, b'(' | b'|'),
            Mode::Double | Mode::InnerDouble => byte == b'"',
            Mode::Operand(stop) => byte == stop || byte == b'}',
            Mode::QuotedOperand => byte == b'}',
            Mode::Arithmetic(b':') => byte == b':' || byte == b'}',
            Mode::Arithmetic(stop) => byte == stop || (byte == b')' && stop == b';'),
            Mode::Subscript => byte == b']',
            Mode::Document | Mode::Whole => false,
        }
    }

    /// What must come before the end of the input.
    fn closer(self) -> Option<char> {
        match self {
            Mode::Word | Mode::Regex | Mode::Document | Mode::Whole => None,
            Mode::Double | Mode::InnerDouble => Some('"'),
            Mode::Operand(_) | Mode::QuotedOperand | Mode::Arithmetic(b':' | b'}') => Some('}'),
            Mode::Subscript | Mode::Arithmetic(b']') => Some(']'),
            Mode::Arithmetic(_) => Some(')'),
        }
    }
}

#[derive(Default)]
struct Builder {
    parts: Vec<Part>,
    literal: Text,
}

impl Builder {
    fn push(&mut self, part: Part) {
        self.flush();
        self.parts.push(part);
    }

    fn flush(&mut self) {
        if !self.literal.is_empty() {
            self.parts.push(Part::Literal(std::mem::take(&mut self.literal)));
        }
    }
}

impl Parser<'_> {
    /// The next word, with brace expansion.
    pub(super) fn word(&mut self) -> Result<Word> {
        let start = self.word_start()?;
        let parts = self.parts(Mode::Word)?;
        Ok(self.finish_word(parts, start))
    }

    /// The next word, in a place where braces are not expanded.
    pub(super) fn plain_word(&mut self) -> Result<Word> {
        self.word_start()?;
        self.word_in(Mode::Word)
    }

    fn word_start(&mut self) -> Result<usize> {
        self.skip_blanks();
        if self.operator().is_some() || self.peek().is_none() { Err(self.unexpected_in_line()) } else { Ok(self.at) }
    }

    pub(super) fn word_in(&mut self, mode: Mode) -> Result<Word> {
        let start = self.at;
        let mut parts = self.parts(mode)?;
        if !mode.is_quoted() && mode != Mode::Subscript {
            mark_tildes(&mut parts, false);
        }
        Ok(Word::new(parts, self.since(start)))
    }

    pub(super) fn finish_word(&self, parts: Vec<Part>, start: usize) -> Word {
        let mut parts = brace::find(parts);
        mark_tildes(&mut parts, false);
        Word::new(parts, self.since(start))
    }

    /// Reads all of `text` as one word: as if in double quotes, or with its own quotes in force.
    pub fn whole_word(text: &[u8], quoted: bool) -> Result<Word> {
        let parts = Parser::new(text, 1).parts(if quoted { Mode::Document } else { Mode::Whole })?;
        Ok(Word::new(if quoted { vec![Part::Double(parts)] } else { parts }, text.into()))
    }

    /// Reads `text` as words that unquoted separators divide, as `compgen -W` does.
    pub fn word_list(text: &[u8], separates: impl Fn(u8) -> bool) -> Result<Vec<Word>> {
        let mut parser = Parser::new(text, 1);
        let (mut words, mut current) = (Vec::new(), Vec::new());
        for part in parser.parts(Mode::Whole)? {
            let Part::Literal(literal) = part else {
                current.push(part);
                continue;
            };
            for (index, piece) in literal.split(|&byte| separates(byte)).enumerate() {
                words.extend((index > 0).then(|| std::mem::take(&mut current)));
                current.extend((!piece.is_empty()).then(|| Part::Literal(piece.into())));
            }
        }
        Ok(words.into_iter().chain([current]).map(|parts| parser.finish_word(parts, parser.at)).collect())
    }

    pub(super) fn parts(&mut self, mode: Mode) -> Result<Vec<Part>> {
        let (mut word, start) = (Builder::default(), self.at);
        // The closers of the brackets that are open, inside which nothing ends the word.
        let mut open = Vec::new();
        loop {
            let Some(byte) = self.peek() else {
                match mode.closer().or(open.last().map(|&byte| char::from(byte))) {
                    Some(closer) => return Err(self.unclosed_since(closer, start)),
                    None => break,
                }
            };
            if self.special(byte, mode, &mut word)? {
                continue;
            }
            if open.last() == Some(&byte) {
                open.pop();
            } else if let Some(closer) = self.opens(byte, mode, &word.literal, !open.is_empty()) {
                open.push(closer);
            } else if open.is_empty() && mode.ends_at(byte) {
                break;
            }
            let plain = self.rest()[1..].iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
            word.literal.push(&self.rest()[..=plain]);
            self.at += plain + 1;
        }
        word.flush();
        Ok(word.parts)
    }

    fn opens(&self, byte: u8, mode: Mode, before: &[u8], inside: bool) -> Option<u8> {
        let group = || inside || (self.extglob && before.last().is_some_and(|sign| b"?*+@!".contains(sign)));
        match (byte, mode) {
            (b'(', Mode::Regex | Mode::Arithmetic(_)) => Some(b')'),
            (b'(', Mode::Word) if group() => Some(b')'),
            (b'[', Mode::Subscript | Mode::Arithmetic(b']')) => Some(b']'),
            (b'?', Mode::Arithmetic(b':')) => Some(b':'),
            // These quotes stay in the text, but hide a brace.
            (b'\'', Mode::QuotedOperand)
                if self.rest()[1..].find_byteset("'\"\n").is_some_and(|at| self.rest()[at + 1] == byte) =>
            {
                Some(byte)
            }
            _ => None,
        }
    }

    /// Reads the quote or expansion that starts with `byte`, if one does.
    fn special(&mut self, byte: u8, mode: Mode, word: &mut Builder) -> Result<bool> {
        let start = self.at;
        let part = match byte {
            b'\\' => {
                self.backslash(mode, word);
                return Ok(true);
            }
            b'\'' if !mode.is_quoted() => Part::Quoted(self.enclosed(b'\'', false)?),
            b'"' if mode.has_quotes() => self.double_quoted(mode)?,
            b'`' => Part::Backquoted(unescape_backquoted(
                &self.enclosed(b'`', true)?,
                matches!(mode, Mode::Double | Mode::InnerDouble),
            )),
            b'<' | b'>' if matches!(mode, Mode::Word | Mode::Operand(_)) && self.rest().get(1) == Some(&b'(') => {
                self.at += 2;
                Part::Process { writes: byte == b'>', body: self.nested(Self::substitution)? }
            }
            b'$' => match self.nested(|parser| parser.dollar(mode))? {
                Some(part) => part,
                None => return Ok(false),
            },
            _ => return Ok(false),
        };
        if let Some(respelled) = self.respelled.as_mut().filter(|_| self.substitutions == 0)
            && (matches!(part, Part::Command(_) | Part::Process { .. })
                || (mode == Mode::Word && self.text[start..].starts_with(b"$'")))
        {
            respelled.push((start..self.at, part.clone()));
        }
        word.push(part);
        Ok(true)
    }

    fn backslash(&mut self, mode: Mode, word: &mut Builder) {
        self.at += 1;
        let escapes = |byte| match byte {
            b'$' | b'`' | b'\\' => true,
            b'"' => mode != Mode::Document,
            b'}' if mode == Mode::QuotedOperand => true,
            _ => !mode.is_quoted() || mode == Mode::InnerDouble,
        };
        match self.peek() {
            Some(b'\n') => self.at += 1,
            Some(byte) if escapes(byte) => {
                let length = bstr::decode_utf8(self.rest()).1;
                word.push(Part::Quoted(self.rest()[..length].into()));
                self.at += length;
            }
            _ => word.push(Part::Quoted("\\".into())),
        }
    }

    /// The text between the `quote` that comes next and its partner.
    fn enclosed(&mut self, quote: u8, escapes: bool) -> Result<Text> {
        self.at += 1;
        let start = self.at;
        loop {
            match self.peek() {
                None => return Err(self.unclosed_since(quote.into(), start)),
                Some(byte) if byte == quote => break,
                Some(b'\\') if escapes && self.rest().len() > 1 => self.at += 2,
                Some(_) => self.at += 1,
            }
        }
        self.at += 1;
        Ok(self.text[start..self.at - 1].into())
    }

    fn double_quoted(&mut self, outer: Mode) -> Result<Part> {
        self.at += 1;
        let parts = self.parts(if outer == Mode::QuotedOperand { Mode::InnerDouble } else { Mode::Double })?;
        self.at += 1;
        Ok(Part::Double(parts))
    }

    fn dollar(&mut self, mode: Mode) -> Result<Option<Part>> {
        let start = self.at;
        self.at += 1;
        while self.eat("\\\n") {}
        let part = match self.peek() {
            Some(b'\'') if mode.has_quotes() => {
                let mut text = Vec::new();
                escape::decode(&self.enclosed(b'\'', true)?, Dialect::AnsiC, &mut text);
                Part::Quoted(text[..text.find_byte(0).unwrap_or(text.len())].into())
            }
            Some(b'"') if mode.has_quotes() => self.double_quoted(mode)?,
            Some(b'(') => {
                self.at += 1;
                match self.double_parentheses()? {
                    Some(expression) => Part::Arithmetic(Arc::new(expression)),
                    None => Part::Command(self.substitution()?),
                }
            }
            Some(b'[') => {
                self.at += 1;
                let expression = self.arithmetic(Mode::Arithmetic(b']'))?;
                self.at += 1;
                Part::Arithmetic(Arc::new(expression))
            }
            Some(b'{') => self.braced_parameter(start, mode.is_quoted())?,
            _ => match self.bare_parameter() {
                Some(part) => part,
                None => {
                    self.at = start;
                    return Ok(None);
                }
            },
        };
        Ok(Some(part))
    }

    /// The commands after `$(`, `<(` or `>(`.
    fn substitution(&mut self) -> Result<Arc<List>> {
        // A newline in here does not start the here-documents of the command outside.
        let outer = std::mem::take(&mut self.documents);
        self.substitutions += 1;
        let list = self.list(Until::Closer);
        self.substitutions -= 1;
        self.documents.splice(..0, outer);
        let list = list?;
        match self.peek() {
            None => Err(self.unclosed(')')),
            Some(_) if self.eat(")") => Ok(Arc::new(list)),
            Some(_) => Err(self.unexpected()),
        }
    }

    /// After a `(`: the expression, if another `(` follows and the two close together.
    pub(super) fn double_parentheses(&mut self) -> Result<Option<Arithmetic>> {
        let start = self.at;
        if self.not_arithmetic.contains(&start) || !self.eat("(") {
            return Ok(None);
        }
        let expression = self.arithmetic(Mode::Arithmetic(b')'))?;
        if self.eat("))") {
            return Ok(Some(expression));
        }
        self.not_arithmetic.insert(start);
        self.at = start;
        Ok(None)
    }

    pub(super) fn arithmetic(&mut self, mode: Mode) -> Result<Arithmetic> {
        Ok(Arithmetic::new(self.word_in(mode)?, self.depth))
    }

    /// What follows a `[`, with its `]`.
    pub(super) fn subscript(&mut self) -> Result<Arithmetic> {
        let subscript = self.arithmetic(Mode::Subscript)?;
        self.at += 1;
        Ok(subscript)
    }
}

fn unescape_backquoted(text: &[u8], in_double_quotes: bool) -> Text {
    let mut out = Vec::with_capacity(text.len());
    let mut bytes = text.iter().copied().peekable();
    let escapable = |byte: &u8| b"$`\\".contains(byte) || (in_double_quotes && *byte == b'"');
    while let Some(byte) = bytes.next() {
        if byte != b'\\' {
            out.push(byte);
        } else if bytes.next_if_eq(&b'\n').is_none() {
            out.push(bytes.next_if(escapable).unwrap_or(byte));
        }
    }
    out.into()
}

/// Turns a leading `~user` into a part of its own; in a `name=value` word, also one after the `=` or a `:`.
pub fn mark_tildes(parts: &mut Vec<Part>, assignment: bool) {
    match parts.first() {
        Some(Part::Literal(text)) if assignment => {
            split_tildes(parts, text.find_byte(b'=').map_or(0, |at| at + 1), true)
        }
        Some(Part::Literal(text)) if text.starts_with(b"~") => split_tildes(parts, 0, false),
        _ => {}
    }
}

/// As [`mark_tildes`], for the value of an assignment.
pub(super) fn mark_value_tildes(parts: &mut Vec<Part>) {
    split_tildes(parts, 0, true);
}

fn split_tildes(parts: &mut Vec<Part>, value_start: usize, after_colons: bool) {
    if !parts.iter().any(|part| matches!(part, Part::Literal(text) if text.contains(&b'~'))) {
        return;
    }
    let count = parts.len();
    for (index, part) in std::mem::take(parts).into_iter().enumerate() {
        let Part::Literal(text) = &part else {
            parts.push(part);
            continue;
        };
        let mut done = 0;
        for at in text.find_iter("~") {
            if at < done || !((index == 0 && at == value_start) || (after_colons && text[..at].ends_with(b":"))) {
                continue;
            }
            let end = text[at..].find_byteset("/:").map(|length| at + length);
            let Some(end) = end.or((index + 1 == count).then_some(text.len())) else { break };
            if text[at..end].find_byteset("*?[").is_some() {
                continue;
            }
            parts.extend((at > done).then(|| Part::Literal(text[done..at].into())));
            parts.push(Part::Tilde(text[at + 1..end].into()));
            done = end;
        }
        parts.extend((done < text.len()).then(|| Part::Literal(text[done..].into())));
    }
}
