//! `$name` and `${…}`.

use std::sync::Arc;

use super::parser::{Parser, Result};
use super::word::Mode;
use super::*;
use crate::text::glob::Extent;

impl Parser<'_> {
    /// What follows a `$` that has no brace.
    pub(super) fn bare_parameter(&mut self) -> Option<Part> {
        Some(match self.simple_subject(1)? {
            Subject::Variable(name) => Part::Variable(name, false),
            subject => Part::Parameter(Arc::new(Parameter { subject, indirect: false, operation: Operation::None })),
        })
    }

    /// Reads `text` as `name`, `name[subscript]`, `1` or `@`: what a name reference or `${!x}` may hold.
    pub fn reference(text: &[u8]) -> Option<Subject> {
        let mut parser = Parser::new(text, 1);
        parser.subject().ok()?.filter(|_| parser.rest().is_empty())
    }

    fn simple_subject(&mut self, most_digits: usize) -> Option<Subject> {
        let rest = self.rest();
        let (subject, length) = match *rest.first()? {
            b'0'..=b'9' => {
                let digits = rest.iter().take(most_digits).take_while(|byte| byte.is_ascii_digit()).count();
                (Subject::Positional(String::from_utf8_lossy(&rest[..digits]).parse().unwrap_or(usize::MAX)), digits)
            }
            sign @ (b'@' | b'*') => (Subject::Arguments(sign == b'*'), 1),
            sign @ (b'#' | b'?' | b'-' | b'$' | b'!') => (Subject::Special(sign), 1),
            _ => match name_length(rest) {
                0 => return None,
                length => (Subject::Variable(Name::new(&rest[..length])), length),
            },
        };
        self.at += length;
        Some(subject)
    }

    fn subject(&mut self) -> Result<Option<Subject>> {
        Ok(match self.simple_subject(usize::MAX) {
            Some(Subject::Variable(name)) if self.eat("[@]") => Some(Subject::Elements(name, false)),
            Some(Subject::Variable(name)) if self.eat("[*]") => Some(Subject::Elements(name, true)),
            Some(Subject::Variable(_)) if self.eat("[]") => None,
            Some(Subject::Variable(name)) if self.eat("[") => Some(Subject::Element(name, Box::new(self.subscript()?))),
            other => other,
        })
    }

    /// From the `{` to the `}`. The `$` is at `start`.
    pub(super) fn braced_parameter(&mut self, start: usize, quoted: bool) -> Result<Part> {
        self.at += 1;
        match self.parameter(quoted)?.filter(|_| self.eat("}")) {
            Some(Parameter { subject: Subject::Variable(name), indirect: false, operation: Operation::None }) => {
                Ok(Part::Variable(name, true))
            }
            Some(parameter) => Ok(Part::Parameter(Arc::new(parameter))),
            None => {
                self.parts(Mode::Operand(b'}'))?;
                self.at += 1;
                Ok(Part::Bad(self.since(start)))
            }
        }
    }

    fn parameter(&mut self, quoted: bool) -> Result<Option<Parameter>> {
        // `#` and `!` are parameters too, as in `${#}` and `${#:-0}`.
        let prefix = match *self.rest() {
            [sign @ (b'#' | b'!'), next, ..] if next.is_ascii_alphanumeric() || next == b'_' => Some(sign),
            [sign @ (b'#' | b'!'), b'@' | b'*' | b'#' | b'?' | b'-' | b'$' | b'!', b'}', ..] => Some(sign),
            [b'!', b'#' | b'@' | b'*', ..] => Some(b'!'),
            _ => None,
        };
        self.at += usize::from(prefix.is_some());
        let Some(subject) = self.subject()? else { return Ok(None) };
        let direct = |subject, operation| Ok(Some(Parameter { subject, indirect: false, operation }));
        match (prefix, subject, self.rest()) {
            (Some(b'#'), subject, _) => direct(subject, Operation::Length),
            (Some(_), subject @ Subject::Elements(..), [b'}', ..]) => direct(subject, Operation::Keys),
            (Some(_), Subject::Variable(name), &[sign @ (b'@' | b'*'), b'}', ..]) => {
                self.at += 1;
                direct(Subject::Elements(name, sign == b'*'), Operation::Names)
            }
            (_, subject, _) => Ok(self.operation(quoted)?.map(|operation| Parameter {
                subject,
                indirect: prefix.is_some(),
                operation,
            })),
        }
    }

    fn operation(&mut self, quoted: bool) -> Result<Option<Operation>> {
        let colon = matches!(self.rest(), [b':', b'-' | b'=' | b'?' | b'+', ..]) && self.eat(":");
        let Some(sign) = self.peek().filter(|&sign| sign != b'}') else { return Ok(Some(Operation::None)) };
        if !b"-=?+#%/:^,~@".contains(&sign) {
            return Ok(None);
        }
        self.at += 1;
        let doubled = b"#%/^,~".contains(&sign) && self.peek() == Some(sign);
        self.at += usize::from(doubled);
        let to_end = Mode::Operand(b'}');
        Ok(Some(match sign {
            b'#' | b'%' => {
                let extent = if doubled { Extent::Longest } else { Extent::Shortest };
                Operation::Trim { suffix: sign == b'%', extent, pattern: self.word_in(to_end)?.into() }
            }
            b'^' | b',' | b'~' => Operation::Case { sign, all: doubled, pattern: self.word_in(to_end)?.into() },
            b'/' => self.replacement(doubled)?,
            b':' if self.peek() == Some(b'}') => return Ok(None),
            b':' => {
                let offset = self.arithmetic(Mode::Arithmetic(b':'))?;
                let length = if self.eat(":") { Some(self.arithmetic(Mode::Arithmetic(b'}'))?) } else { None };
                Operation::Slice { offset, length }
            }
            b'@' => {
                let Some(letter) = self.peek().filter(|letter| b"QEPAKakUuL".contains(letter)) else { return Ok(None) };
                self.at += 1;
                Operation::Transform(letter)
            }
            _ => Operation::Default {
                sign,
                colon,
                word: self.word_in(if quoted { Mode::QuotedOperand } else { to_end })?,
            },
        }))
    }

    fn replacement(&mut self, all: bool) -> Result<Operation> {
        let place = match () {
            () if all => Place::All,
            () if self.eat("#") => Place::Start,
            () if self.eat("%") => Place::End,
            () => Place::First,
        };
        // In `${x///}` the third slash is the pattern.
        let slash = all && self.eat("/");
        let mut pattern = self.word_in(Mode::Operand(b'/'))?;
        // After an anchor a tilde is itself, as in `${path/#~/$HOME}`.
        if let (Place::Start | Place::End, Some(Part::Tilde(user))) = (&place, pattern.parts.first()) {
            pattern.parts[0] = Part::Literal([b"~", &user[..]].concat().into());
            pattern = Word::new(pattern.parts, pattern.source);
        }
        if slash {
            pattern.parts.insert(0, Part::Literal("/".into()));
            pattern = Word::new(pattern.parts, pattern.source);
        }
        let replacement = if self.eat("/") { self.word_in(Mode::Operand(b'}'))? } else { Word::default() };
        Ok(Operation::Replace { place, pattern: pattern.into(), replacement })
    }
}
