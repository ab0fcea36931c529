//! Turning words into fields, strings and patterns.

mod braces;
mod fields;
mod parameter;
mod pathname;
mod prompt;
mod strings;

use std::borrow::Cow;

use bstr::ByteSlice;

pub use fields::Ifs;
pub use strings::change_case;

use self::fields::{Collector, Origin, Purpose};
use super::flow::{Flow, invalid};
use super::variables::{IFS, Item, OLDPWD, REFERENCE, Value};
use super::{Interpreter, Setting};
use crate::error::Error;
use crate::stream::Limit;
use crate::syntax::{Element, Form, Name, Parser, Part, PatternWord, Text, Word};
use crate::text::glob::{self, Pattern};

/// The bytes of each character. A byte that is not UTF-8 counts as one.
pub fn characters(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (character, length) = bstr::decode_utf8(text);
        text.split_off(..if character.is_some() { length } else { 1 })
    })
}

impl Interpreter {
    pub(super) fn ifs(&self) -> Ifs {
        Ifs::new(self.plain(&IFS))
    }

    pub(super) fn expand_words(&mut self, words: &[Word]) -> Flow<Vec<Text>> {
        let mut fields = Vec::with_capacity(words.len());
        words.iter().try_for_each(|word| self.expand_word(word, &mut fields))?;
        Ok(fields)
    }

    /// Adds the fields of `word` to `fields`.
    #[inline]
    pub(super) fn expand_word(&mut self, word: &Word, fields: &mut Vec<Text>) -> Flow<()> {
        match &word.form {
            Form::Fixed(text) => fields.push(text.clone()),
            Form::Single => fields.push(self.expand_string(word)?),
            Form::Braces => self.expand_braces(word, fields)?,
            Form::General if let Some(field) = self.lone_field(word) => fields.push(field),
            Form::General => self.split(fields, |shell, out| shell.expand_parts(&word.parts, Origin::Literal, out))?,
        }
        Ok(())
    }

    /// The value of an unquoted `$name`, if there is nothing in it to split or to match.
    #[inline]
    fn lone_field(&self, word: &Word) -> Option<Text> {
        let [Part::Variable(name, _)] = &word.parts[..] else { return None };
        let text = self.variables.get(name).filter(|variable| !variable.has(REFERENCE))?.value.scalar()?;
        let ifs = self.ifs();
        (!text.is_empty() && ifs.find(&text, 0) == text.len() && !fields::may_be_pattern(&text)).then_some(text)
    }

    /// Splits what `expand` collects into `fields`, and matches the patterns among them against file names.
    fn split(
        &mut self,
        fields: &mut Vec<Text>,
        expand: impl FnOnce(&mut Self, &mut Collector) -> Flow<()>,
    ) -> Flow<()> {
        let mut out = Collector::splitting(self.ifs(), std::mem::take(fields));
        expand(self, &mut out)?;
        out.end_field()?;
        let Purpose::Fields(splitter) = out.purpose else { return Ok(()) };
        *fields = splitter.fields;
        let Some(&(first, _)) = splitter.patterns.first().filter(|_| !self.on(Setting::NOGLOB)) else { return Ok(()) };
        let mut patterns = splitter.patterns.into_iter().peekable();
        for (index, field) in (first..).zip(fields.split_off(first)) {
            let pattern = patterns.next_if(|(at, _)| *at == index).map(|(_, pattern)| pattern);
            match pattern.filter(|pattern| glob::has_wildcard(pattern, self.on(Setting::EXTGLOB))) {
                Some(pattern) => match self.match_paths(&pattern)? {
                    paths if !paths.is_empty() => fields.extend(paths),
                    _ if self.on(Setting::FAILGLOB) => return Err(Error::invalid(format!("no match: {field}")).into()),
                    _ if self.on(Setting::NULLGLOB) => {}
                    _ => fields.push(field),
                },
                None => fields.push(field),
            }
            Limit::Words.check(fields.len())?;
        }
        Ok(())
    }

    /// Expands a word with no splitting and no file names, as in an assignment.
    #[inline]
    pub(super) fn expand_string(&mut self, word: &Word) -> Flow<Text> {
        let parts = match (&word.form, &word.parts[..]) {
            (Form::Fixed(text), _) => return Ok(text.clone()),
            (_, [Part::Double(parts)]) => &parts[..],
            (_, parts) => parts,
        };
        self.expand_joined(parts)
    }

    #[inline]
    fn expand_joined(&mut self, parts: &[Part]) -> Flow<Text> {
        if let [Part::Variable(name, _)] = parts { self.required(name) } else { self.collect(parts, Purpose::String) }
    }

    /// As [`Self::expand_string`], but the result of arithmetic stays a number.
    #[inline]
    pub(super) fn expand_value(&mut self, word: &Word) -> Flow<Value> {
        match &word.parts[..] {
            [Part::Arithmetic(expression)] => self.arithmetic_expansion(expression).map(Value::Number),
            _ => self.expand_string(word).map(Value::Text),
        }
    }

    /// Expands a value such as `PS4`, as if it were in double quotes. One with bad syntax is left as it is.
    pub(super) fn expand_text(&mut self, text: &[u8]) -> Flow<Text> {
        Parser::whole_word(text, true).map_or(Ok(text.into()), |word| self.called(|shell| shell.expand_string(&word)))
    }

    pub(super) fn expand_pattern<'a>(
        &mut self,
        pattern: &'a PatternWord,
        options: glob::Options,
    ) -> Flow<Cow<'a, Pattern>> {
        if let Some((_, compiled)) = pattern.compiled.get().filter(|(with, _)| *with == options) {
            return Ok(Cow::Borrowed(compiled));
        }
        let compiled = Pattern::with(&self.collect(&pattern.word.parts, Purpose::Pattern)?, options);
        if pattern.word.is_constant() {
            pattern.compiled.get_or_init(|| (options, compiled.clone()));
        }
        Ok(Cow::Owned(compiled))
    }

    /// How to read a pattern that is to match `text`.
    #[inline]
    pub(super) fn pattern_options(&self, ignore_case: bool, text: &[u8]) -> glob::Options {
        // Looking at a short text is quicker than looking up the locale.
        let bytes = (text.len() > 64 || !text.is_ascii()) && self.counts_bytes();
        glob::Options { extglob: self.on(Setting::EXTGLOB), ignore_case, bytes }
    }

    /// As [`Self::pattern_options`], for any text.
    pub(super) fn general_pattern_options(&self, ignore_case: bool) -> glob::Options {
        glob::Options { extglob: self.on(Setting::EXTGLOB), ignore_case, bytes: self.counts_bytes() }
    }

    /// The text of a pattern as `set -x` shows it, with a backslash before every quoted character.
    pub(super) fn expand_traced_pattern(&mut self, word: &Word) -> Flow<Text> {
        self.collect(&word.parts, Purpose::TracedPattern)
    }

    pub(super) fn expand_regex(&mut self, word: &Word) -> Flow<Text> {
        self.collect(&word.parts, Purpose::Regex)
    }

    /// The text of an expression. What is expanded inside a subscript is escaped, so it is not expanded again.
    pub(super) fn expand_arithmetic(&mut self, word: &Word) -> Flow<Text> {
        let (mut text, mut brackets) = (Text::default(), 0isize);
        for part in &word.parts {
            if let Part::Literal(literal) = part {
                brackets +=
                    literal.iter().map(|&byte| isize::from(byte == b'[') - isize::from(byte == b']')).sum::<isize>();
                text.push(literal);
                continue;
            }
            let piece = self.expand_joined(std::slice::from_ref(part))?;
            Limit::String.check(text.len() + piece.len())?;
            if brackets > 0 && !text.ends_with(b"'") {
                fields::escape(&piece, b"[]$`\\'\"", &mut text);
            } else {
                text.push(&piece);
            }
        }
        Ok(text)
    }

    pub(super) fn expand_elements(&mut self, elements: &[Element], associative: bool) -> Flow<Vec<Item>> {
        let (mut items, mut fields) = (Vec::with_capacity(elements.len()), Vec::new());
        for Element { key, append, value } in elements {
            let key = key.as_ref().map(|key| self.expand_string(key)).transpose()?;
            if key.is_some() || associative {
                items.push(Item { key, append: *append, value: self.expand_string(value)? });
            } else {
                self.expand_word(value, &mut fields)?;
                items.extend(fields.drain(..).map(|value| Item { key: None, append: false, value }));
                Limit::Words.check(items.len())?;
            }
        }
        Ok(items)
    }

    fn collect(&mut self, parts: &[Part], purpose: Purpose) -> Flow<Text> {
        let mut out = Collector::new(purpose);
        self.expand_parts(parts, Origin::Literal, &mut out)?;
        Ok(out.text)
    }

    /// `literal` is what the unquoted text among `parts` counts as.
    fn expand_parts(&mut self, parts: &[Part], literal: Origin, out: &mut Collector) -> Flow<()> {
        let origin = if literal == Origin::Quoted { literal } else { Origin::Expanded };
        for part in parts {
            match part {
                Part::Literal(text) => out.push(text, literal)?,
                Part::Quoted(text) => out.push(text, Origin::Quoted)?,
                Part::Double(inner) if inner.is_empty() => out.push(&Text::default(), Origin::Quoted)?,
                Part::Double(inner) => self.expand_parts(inner, Origin::Quoted, out)?,
                Part::Variable(name, _) => out.push(&self.required(name)?, origin)?,
                Part::Parameter(parameter) => self.deeper(|shell| shell.expand_parameter(parameter, origin, out))?,
                Part::Arithmetic(expression) => {
                    out.push(&Text::number(self.deeper(|shell| shell.arithmetic_expansion(expression))?), origin)?
                }
                Part::Command(list) => out.push(&self.substitute(list)?, origin)?,
                Part::Backquoted(text) => out.push(&self.substitute_text(text)?, origin)?,
                Part::Process { writes, body } => out.push(&self.substitute_process(*writes, body)?, Origin::Quoted)?,
                Part::Tilde(user) => {
                    out.push(&self.tilde(user).unwrap_or_else(|| [b"~", &user[..]].concat().into()), Origin::Quoted)?
                }
                Part::Array(elements) => out.push(&self.array_as_text(elements)?, Origin::Quoted)?,
                Part::Alternatives(_) | Part::Sequence(_) => self.expand_parts(&braces::as_text(part), literal, out)?,
                Part::Bad(source) => return Err(invalid(source, "bad substitution").into()),
            }
        }
        Ok(())
    }

    /// The value of `$name`, which `set -u` requires to be set.
    #[inline]
    fn required(&mut self, name: &Name) -> Flow<Text> {
        match self.scalar(name)? {
            Some(text) => Ok(text),
            None if self.on(Setting::NOUNSET) && !self.refers_to_element(name) => {
                Err(self.fail(invalid(name.text(), "unbound variable")))
            }
            None => Ok(Text::default()),
        }
    }

    /// `(…)` in a word that does not assign it, as in `eval a=($x)`.
    fn array_as_text(&mut self, elements: &[Element]) -> Flow<Text> {
        let word =
            |item: Item| item.key.map_or(item.value.to_vec(), |key| [b"[", &key[..], b"]=", &item.value].concat());
        let words = bstr::join(" ", self.expand_elements(elements, true)?.into_iter().map(word));
        Ok([b"(", &words[..], b")"].concat().into())
    }

    fn tilde(&self, user: &[u8]) -> Option<Text> {
        match user {
            b"+" => Some(self.folder()),
            b"-" => self.plain(&OLDPWD),
            b"root" => Some("/root".into()),
            [b'+' | b'-' | b'0'..=b'9', ..] => self.folder_stack().get(self.stack_index(user)?).cloned(),
            _ if user.is_empty() || user.to_str() == Ok(self.system.user()) => self.var("HOME"),
            _ => None,
        }
    }
}
