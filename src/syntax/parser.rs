//! The parser's position in its input, its errors, and what lies between words: blanks, comments, aliases and
//! here-documents.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bstr::ByteSlice;

use super::word::Mode;
use super::{List, Part, Text, Word};
use crate::stream::Limit;

pub const KEYWORDS: [&str; 22] = [
    "if", "then", "else", "elif", "fi", "case", "esac", "for", "select", "while", "until", "do", "done", "in",
    "function", "time", "{", "}", "!", "[[", "]]", "coproc",
];

/// Longest first, so that the first to match is the token.
const OPERATORS: [&str; 24] = [
    ";;&", "<<<", "<<-", "&>>", "&&", "||", ";;", ";&", "|&", "<<", ">>", "<&", ">&", "<>", ">|", "&>", ";", "&", "|",
    "(", ")", "<", ">", "\n",
];

/// Bounds aliases that each name several others.
const MOST_ALIAS_EXPANSIONS: usize = 10_000;

pub type Aliases = BTreeMap<Text, Text>;

pub(super) type Result<T> = std::result::Result<T, Box<SyntaxError>>;

#[derive(Debug)]
pub struct SyntaxError {
    pub message: String,
    pub line: u32,
    /// The line to show beneath the message.
    pub context: Option<Text>,
    /// More input could make it right.
    pub incomplete: bool,
}

/// Appends a line of input, and returns false when there are no more.
type Refill<'a> = Box<dyn FnMut(&mut Vec<u8>) -> bool + 'a>;

pub(super) struct PendingDocument {
    pub delimiter: Text,
    pub expands: bool,
    pub strips_tabs: bool,
    pub body: Arc<OnceLock<Word>>,
}

#[derive(Default)]
pub struct Parser<'a> {
    /// The shell sets these two before each command, since the one before may have changed them.
    pub aliases: Option<Arc<Aliases>>,
    pub extglob: bool,
    /// For the shell to print, each with its line.
    pub warnings: Vec<(u32, String)>,
    pub(super) text: Cow<'a, [u8]>,
    pub(super) at: usize,
    pub(super) depth: usize,
    pub(super) documents: Vec<PendingDocument>,
    /// Where `((` turned out to open subshells. Trying each again would take exponential time.
    pub(super) not_arithmetic: BTreeSet<usize>,
    /// How many command substitutions are open.
    pub(super) substitutions: usize,
    /// If wanted, the parts of the text that bash prints in a spelling of its own.
    pub(super) respelled: Option<Vec<(Range<usize>, Part)>>,
    refill: Option<Refill<'a>>,
    /// A position, and the number of the line that it is on.
    counted: (usize, u32),
    /// Aliases whose text is being read, and where each one's ends.
    expanding: Vec<(Text, usize)>,
    alias_expansions: usize,
    /// The end of an alias that ends in a blank, which makes the next word an alias too.
    pub(super) alias_follows: Option<usize>,
    command_start: usize,
}

/// Whether `text` can be run as it is, or needs another line. A syntax error counts as complete.
pub fn is_complete(text: &[u8]) -> bool {
    let mut parser = Parser { extglob: true, ..Parser::new(text, 1) };
    loop {
        match parser.next_command() {
            Ok(Some(_)) => {}
            Ok(None) => break,
            Err(error) => return !error.incomplete,
        }
    }
    let last_line = text.strip_suffix(b"\n").unwrap_or(text);
    parser.warnings.is_empty() && last_line.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0
}

pub(super) fn is_separator(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b';' | b'&' | b'|' | b'(' | b')' | b'<' | b'>')
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a [u8], first_line: u32) -> Self {
        Parser { text: text.into(), counted: (0, first_line), ..Parser::default() }
    }

    /// Asks for a line only when it needs one, so a command can read the input that follows it.
    pub fn streaming(refill: impl FnMut(&mut Vec<u8>) -> bool + 'a) -> Self {
        Parser { refill: Some(Box::new(refill)), ..Parser::new(b"", 1) }
    }

    /// The commands up to the next newline that ends them all, or `None` at the end of the input.
    pub fn next_command(&mut self) -> Result<Option<List>> {
        if self.refill.is_some() && self.at == self.text.len() {
            self.counted = (0, self.line());
            self.text.to_mut().clear();
            (self.at, self.alias_follows) = (0, None);
            self.expanding.clear();
        }
        self.not_arithmetic.clear();
        (self.alias_expansions, self.command_start) = (0, self.at);
        if self.peek().is_none() { Ok(None) } else { self.line_of_commands().map(Some) }
    }

    /// The text of the command that was read last.
    pub fn latest_source(&self) -> &[u8] {
        &self.text[self.command_start..self.at]
    }

    /// Whether some of the command that was read last came from an alias.
    pub fn used_alias(&self) -> bool {
        self.alias_expansions > 0
    }

    pub(super) fn peek(&mut self) -> Option<u8> {
        if self.at >= self.text.len() && !self.refill.as_mut()?(self.text.to_mut()) {
            self.refill = None;
        }
        self.text.get(self.at).copied()
    }

    /// What is left of the input so far, which is at least the rest of the line.
    pub(super) fn rest(&self) -> &[u8] {
        &self.text[self.at..]
    }

    pub(super) fn since(&self, start: usize) -> Text {
        self.text[start..self.at].into()
    }

    pub(super) fn eat(&mut self, expected: &str) -> bool {
        let found = self.peek().is_some() && self.rest().starts_with(expected.as_bytes());
        self.at += if found { expected.len() } else { 0 };
        found
    }

    pub(super) fn line(&mut self) -> u32 {
        let (from, line) = self.counted;
        let between = self.text[from.min(self.at)..from.max(self.at)].iter().filter(|&&byte| byte == b'\n').count();
        let line =
            if self.at >= from { line.saturating_add(between as u32) } else { line.saturating_sub(between as u32) };
        self.counted = (self.at, line);
        line
    }

    /// Skips blanks, line continuations and a comment.
    pub(super) fn skip_blanks(&mut self) {
        loop {
            match self.peek() {
                Some(b' ' | b'\t') => self.at += 1,
                Some(b'\\') if self.eat("\\\n") => {}
                Some(b'#') => self.at += self.rest().find_byte(b'\n').unwrap_or(self.rest().len()),
                _ => return,
            }
        }
    }

    pub(super) fn skip_lines(&mut self) {
        self.skip_blanks();
        while self.eat("\n") {
            self.read_documents();
            self.skip_blanks();
        }
    }

    /// The operator that comes next, without taking it.
    pub(super) fn operator(&mut self) -> Option<&'static str> {
        if !is_separator(self.peek()?) || matches!(self.rest(), [b'<' | b'>', b'(', ..]) {
            return None;
        }
        OPERATORS.into_iter().find(|operator| self.rest().starts_with(operator.as_bytes()))
    }

    /// The text up to the next separator, quotes and all, without taking it.
    pub(super) fn raw_word(&self) -> &[u8] {
        let rest = self.rest();
        let word = &rest[..rest.iter().position(|&byte| is_separator(byte)).unwrap_or(rest.len())];
        if rest[word.len()..].starts_with(b"\n") { word.strip_suffix(b"\\").unwrap_or(word) } else { word }
    }

    pub(super) fn keyword(&self) -> Option<&'static str> {
        let word = self.raw_word();
        let extglob = self.extglob && self.rest().starts_with(b"!(");
        KEYWORDS.into_iter().find(|keyword| keyword.as_bytes() == word && !extglob)
    }

    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        self.skip_blanks();
        self.raw_word() == word.as_bytes() && self.eat(word)
    }

    /// Puts an alias's text in place of the next word, if that names one.
    pub(super) fn expand_alias(&mut self) -> Result<bool> {
        let Some(value) = self.aliases.as_ref().and_then(|aliases| aliases.get(self.raw_word())).cloned() else {
            return Ok(false);
        };
        let (name, at) = (Text::from(self.raw_word()), self.at);
        self.expanding.retain(|(_, end)| *end > at);
        if self.expanding.iter().any(|(open, _)| *open == name) {
            return Ok(false);
        }
        self.alias_expansions += 1;
        if self.alias_expansions > MOST_ALIAS_EXPANSIONS {
            return Err(self.error(format!("more than {MOST_ALIAS_EXPANSIONS} aliases in one command")));
        }
        self.line();
        self.counted.1 = self.counted.1.saturating_sub(value.find_iter("\n").count() as u32);
        self.text.to_mut().splice(at..at + name.len(), value.iter().copied());
        let ends = self.expanding.iter_mut().map(|(_, end)| end).chain(&mut self.alias_follows);
        ends.filter(|end| **end > at).for_each(|end| *end = (*end + value.len()).saturating_sub(name.len()));
        if value.ends_with(b" ") || value.ends_with(b"\t") {
            self.alias_follows = Some(at + value.len());
        }
        self.expanding.push((name, at + value.len()));
        Ok(true)
    }

    /// Reads the bodies of the here-documents that the line just ended asked for.
    pub(super) fn read_documents(&mut self) {
        for document in std::mem::take(&mut self.documents) {
            let line = self.line();
            let body = self.document_text(&document, line);
            let word = if document.expands { self.document_word(&body, line) } else { Word::quoted(body.into()) };
            document.body.get_or_init(|| word);
        }
    }

    fn document_text(&mut self, document: &PendingDocument, first_line: u32) -> Vec<u8> {
        let (mut body, mut line_start) = (Vec::new(), 0);
        while self.peek().is_some() {
            while document.strips_tabs && body.len() == line_start && self.eat("\t") {}
            if self.substitutions > 0
                && self.rest().strip_prefix(&*document.delimiter).is_some_and(|rest| rest.starts_with(b")"))
            {
                self.at += document.delimiter.len();
                return body;
            }
            let length = self.rest().find_byte(b'\n').unwrap_or(self.rest().len());
            body.extend_from_slice(&self.rest()[..length]);
            self.at = (self.at + length + 1).min(self.text.len());
            if document.expands && body.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1 {
                body.pop();
            } else if body[line_start..] == *document.delimiter {
                body.truncate(line_start);
                return body;
            } else {
                body.push(b'\n');
                line_start = body.len();
            }
        }
        let (line, start, wanted) = (self.line(), first_line.saturating_sub(1), &document.delimiter);
        let warning = format!("warning: here-document at line {start} delimited by end-of-file (wanted `{wanted}')");
        self.warnings.push((line, warning));
        body
    }

    /// bash expands a here-document when it is used, so a fault in one is no syntax error.
    fn document_word(&self, body: &[u8], line: u32) -> Word {
        let mut parser = Parser {
            depth: self.depth,
            extglob: self.extglob,
            aliases: self.aliases.clone(),
            ..Parser::new(body, line)
        };
        let parts = parser.parts(Mode::Document).unwrap_or_else(|_| vec![Part::Bad(body.into())]);
        Word::new(vec![Part::Double(parts)], body.into())
    }

    /// Runs `parse` one level deeper.
    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if let Err(error) = Limit::Nesting.check(self.depth + 1) {
            return Err(self.error(format!("syntax error: {error}")));
        }
        self.depth += 1;
        let result = super::with_stack(self.depth, || parse(self));
        self.depth -= 1;
        result
    }

    pub(super) fn error(&mut self, message: String) -> Box<SyntaxError> {
        Box::new(SyntaxError { message, line: self.line(), context: None, incomplete: false })
    }

    /// The error for whatever comes next.
    pub(super) fn unexpected(&mut self) -> Box<SyntaxError> {
        let token = match self.operator() {
            Some("\n") => "newline".into(),
            Some(operator) => operator.into(),
            None if self.peek().is_none() => return self.ended_early("syntax error: unexpected end of file".into(), 1),
            None => self.raw_word().to_str_lossy().into_owned(),
        };
        let start = self.text[..self.at].rfind_byte(b'\n').map_or(0, |at| at + 1);
        let context = self.text[start..].lines().next().map(Text::from);
        Box::new(SyntaxError { context, ..*self.error(format!("syntax error near unexpected token `{token}'")) })
    }

    /// As [`Self::unexpected`], where not even another line could help.
    pub(super) fn unexpected_in_line(&mut self) -> Box<SyntaxError> {
        if self.peek().is_none() {
            self.text.to_mut().push(b'\n');
        }
        self.unexpected()
    }

    pub(super) fn unclosed(&mut self, closer: char) -> Box<SyntaxError> {
        self.ended_early(format!("unexpected EOF while looking for matching `{closer}'"), 0)
    }

    /// As [`Self::unclosed`], but blames the line where the quote or bracket was opened.
    pub(super) fn unclosed_since(&mut self, closer: char, start: usize) -> Box<SyntaxError> {
        let mut error = self.unclosed(closer);
        let end = std::mem::replace(&mut self.at, start);
        (error.line, self.at) = (self.line(), end);
        error
    }

    fn ended_early(&mut self, message: String, lines_past: u32) -> Box<SyntaxError> {
        let line = self.line().saturating_sub(u32::from(self.text.ends_with(b"\n"))) + lines_past;
        Box::new(SyntaxError { message, line, context: None, incomplete: true })
    }
}
