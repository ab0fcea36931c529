//! `${…}`.

use std::borrow::Cow;

use bstr::ByteSlice;

use super::fields::{Collector, Origin, Purpose};
use super::strings;
use crate::error::{Error, Result};
use crate::shell::flow::{Flow, Stop, invalid};
use crate::shell::variables::{self, REFERENCE};
use crate::shell::{Interpreter, Setting};
use crate::syntax::{Arithmetic, Name, Operation, Parameter, Parser, Subject, Text, Word};
use crate::text::escape::{self, Dialect};
use crate::text::{glob, quote};

/// What a parameter holds.
enum Found {
    Unset,
    One(Text),
    /// With true for `*` and false for `@`.
    Many(Vec<Text>, bool),
}

impl Found {
    fn map<E>(self, mut change: impl FnMut(Text) -> Result<Text, E>) -> Result<Found, E> {
        Ok(match self {
            Found::Unset => Found::Unset,
            Found::One(text) => Found::One(change(text)?),
            Found::Many(items, star) => Found::Many(items.into_iter().map(change).collect::<Result<_, E>>()?, star),
        })
    }
}

/// How a message names a parameter.
fn label(subject: &Subject) -> String {
    let all = |star: &bool| if *star { '*' } else { '@' };
    match subject {
        Subject::Variable(name) => name.to_string(),
        Subject::Element(name, subscript) => format!("{name}[{}]", subscript.word.source),
        Subject::Elements(name, star) => format!("{name}[{}]", all(star)),
        Subject::Positional(number) => number.to_string(),
        Subject::Arguments(star) => all(star).to_string(),
        Subject::Special(sign) => char::from(*sign).to_string(),
    }
}

impl Interpreter {
    pub(super) fn expand_parameter(&mut self, parameter: &Parameter, origin: Origin, out: &mut Collector) -> Flow<()> {
        let (subject, operation) = (&parameter.subject, &parameter.operation);
        if !parameter.indirect {
            return self.operate_on(subject, operation, origin, out);
        }
        if let Subject::Variable(name) = subject
            && self.variables.get(name).is_some_and(|variable| variable.has(REFERENCE))
            && let Some(target) = self.referent(name)
        {
            return Ok(out.push(&label(&target).into(), origin)?);
        }
        let reference = match self.find(subject)? {
            Found::One(text) => text,
            Found::Many(items, _) if !items.is_empty() => bstr::join(" ", items).into(),
            _ if matches!(subject, Subject::Variable(name) if self.variables.get(name).is_none_or(|found| found.has(REFERENCE))) =>
            {
                return Err(invalid(label(subject), "invalid indirect expansion").into());
            }
            _ => return self.operate_on(subject, operation, origin, out),
        };
        let target = Parser::reference(&reference).ok_or_else(|| invalid(&reference, "invalid variable name"))?;
        self.called(|shell| shell.operate_on(&target, operation, origin, out))
    }

    fn operate_on(
        &mut self,
        subject: &Subject,
        operation: &Operation,
        origin: Origin,
        out: &mut Collector,
    ) -> Flow<()> {
        let found = match (operation, subject) {
            (Operation::Default { sign, colon, word }, _) => {
                return self.default(subject, (*sign, *colon), word, origin, out);
            }
            (Operation::Length, _) => Found::One(Text::number(self.length(subject)?)),
            (Operation::Keys, Subject::Elements(name, star)) => Found::Many(
                self.value(name)?.into_array(false).entries().into_iter().map(|entry| entry.0).collect(),
                *star,
            ),
            (Operation::Names, Subject::Elements(prefix, star)) => {
                let mut names = self.variable_names();
                names.retain(|name| {
                    name.starts_with(prefix) && self.variables.get(name).is_none_or(|found| found.is_set())
                });
                Found::Many(names.iter().map(|name| name.text().clone()).collect(), *star)
            }
            (Operation::Slice { offset, length }, _) => self.slice(subject, offset, length.as_ref())?,
            (Operation::Transform(letter), _) => self.transform(subject, *letter)?,
            (Operation::None, _) => self.find_required(subject)?,
            _ => {
                let found = self.find_required(subject)?;
                self.edit(found, operation)?
            }
        };
        Ok(self.emit(found, origin, out)?)
    }

    fn find(&mut self, subject: &Subject) -> Flow<Found> {
        let text = match subject {
            Subject::Variable(name) => self.scalar(name)?,
            Subject::Element(name, subscript) => self.element(name, subscript)?,
            Subject::Elements(name, star) => {
                return Ok(Found::Many(self.value(name)?.into_array(false).slice(0, usize::MAX), *star));
            }
            Subject::Arguments(star) => return Ok(Found::Many(self.arguments.get().to_vec(), *star)),
            Subject::Positional(0) => Some(self.name.clone()),
            Subject::Positional(number) => self.arguments.get().get(number - 1).cloned(),
            Subject::Special(b'#') => Some(Text::number(self.arguments.get().len())),
            Subject::Special(b'?') => Some(Text::number(self.status)),
            Subject::Special(b'$') => Some(Text::number(self.shell_id)),
            Subject::Special(b'!') => self.jobs.latest.map(Text::number),
            Subject::Special(_) => Some(self.options.letters().into()),
        };
        Ok(text.map_or(Found::Unset, Found::One))
    }

    fn find_required(&mut self, subject: &Subject) -> Flow<Found> {
        match self.find(subject)? {
            Found::Unset if self.on(Setting::NOUNSET) => Err(self.unbound(subject)),
            found => Ok(found),
        }
    }

    fn unbound(&self, subject: &Subject) -> Stop {
        let dollar = if matches!(subject, Subject::Positional(_) | Subject::Special(_)) { "$" } else { "" };
        self.fail(invalid(format!("{dollar}{}", label(subject)), "unbound variable"))
    }

    fn emit(&self, found: Found, origin: Origin, out: &mut Collector) -> Result<()> {
        let (items, star) = match found {
            Found::Unset => return out.push(&Text::default(), origin),
            Found::One(text) => return out.push(&text, origin),
            Found::Many(items, star) => (items, star),
        };
        let ifs = self.ifs();
        let joiner = Text::from(if star || out.splits() { ifs.joiner() } else { b" " });
        let apart = out.splits() && if origin == Origin::Quoted { !star } else { joiner.is_empty() };
        if items.is_empty() && !apart {
            return out.push(&Text::default(), origin);
        }
        for (index, item) in items.iter().enumerate() {
            match index {
                0 => {}
                _ if apart => out.end_field()?,
                _ => out.push(&joiner, origin)?,
            }
            out.push(item, origin)?;
        }
        Ok(())
    }

    /// `${x:-word}` and its kin.
    fn default(
        &mut self,
        subject: &Subject,
        (sign, colon): (u8, bool),
        word: &Word,
        origin: Origin,
        out: &mut Collector,
    ) -> Flow<()> {
        let found = self.find(subject)?;
        let missing = match &found {
            Found::Unset => true,
            Found::One(text) => colon && text.is_empty(),
            Found::Many(items, star) => {
                let joined_by_nothing =
                    items.len() == 1 || (*star && origin == Origin::Quoted && self.ifs().joiner().is_empty());
                items.is_empty() || (colon && joined_by_nothing && items.iter().all(|item| item.is_empty()))
            }
        };
        match (sign, missing) {
            (b'-', true) | (b'+', false) => {
                out.push(&Text::default(), origin)?;
                self.expand_parts(&word.parts, origin, out)
            }
            (b'=', true) => {
                let text = self.expand_string(word)?;
                match subject {
                    Subject::Variable(name) => self.set(name, text)?,
                    Subject::Element(name, subscript) => self.assign_element(name, subscript, text, false)?,
                    _ => return Err(invalid(format!("${}", label(subject)), "cannot assign in this way").into()),
                }
                self.operate_on(subject, &Operation::None, origin, out)
            }
            (b'?', true) => {
                let usual = if colon { "parameter null or not set" } else { "parameter not set" };
                let message = if word.parts.is_empty() { usual.into() } else { self.expand_string(word)?.to_string() };
                Err(self.fail(Error::invalid(message).about(label(subject))))
            }
            _ => Ok(self.emit(found, origin, out)?),
        }
    }

    fn length(&mut self, subject: &Subject) -> Flow<usize> {
        let found = match subject {
            Subject::Arguments(_) => return Ok(self.arguments.get().len()),
            Subject::Variable(name) if self.refers_to_element(name) => return Ok(0),
            Subject::Elements(name, _) | Subject::Element(name, _)
                if self.on(Setting::NOUNSET)
                    && !self.variable(&self.holder(name)).is_some_and(|found| found.is_set()) =>
            {
                return Err(invalid(name.text(), "unbound variable").into());
            }
            Subject::Elements(name, _) => return Ok(self.value(name)?.into_array(false).len()),
            Subject::Element(..) => self.find(subject)?,
            _ => self.find_required(subject)?,
        };
        Ok(if let Found::One(text) = found { strings::length(&text, || self.counts_bytes()) } else { 0 })
    }

    /// Whether the locale is C, in which a character is a byte.
    pub(in crate::shell) fn counts_bytes(&self) -> bool {
        static LOCALE: [Name; 3] = [Name::constant("LC_ALL"), Name::constant("LC_CTYPE"), Name::constant("LANG")];
        let locale = LOCALE.iter().filter_map(|name| self.plain(name)).find(|value| !value.is_empty());
        locale.is_some_and(|locale| locale == *"C" || locale == *"POSIX")
    }

    fn slice(&mut self, subject: &Subject, offset: &Arithmetic, length: Option<&Arithmetic>) -> Flow<Found> {
        let array = match subject {
            Subject::Elements(name, _) => Some(self.value(name)?).filter(|value| value.array().is_some()),
            _ => None,
        };
        let found = if array.is_some() || matches!(subject, Subject::Arguments(_)) {
            None
        } else {
            Some(self.find_required(subject)?)
        };
        if matches!(found, Some(Found::Unset)) {
            return Ok(Found::Unset);
        }
        let offset = self.arithmetic(offset)?;
        let count = length.map(|length| self.arithmetic(length)).transpose()?;
        let backwards =
            || invalid(length.map_or(Text::default(), |length| length.word.source.clone()), "substring expression < 0");
        if let Some(found) = found {
            return Ok(found
                .map(|text| strings::substring(&text, offset, count, || self.counts_bytes()).ok_or_else(backwards))?);
        }
        let end = array
            .as_ref()
            .and_then(|value| value.array())
            .map_or(self.arguments.get().len() as i64 + 2, |array| array.end());
        // Past the end there is nothing, whatever the length.
        let count = count.filter(|_| (-end..end).contains(&offset));
        let count = count.map_or(Ok(usize::MAX), usize::try_from).map_err(|_| backwards())?;
        let start = |end: i64| Some(if offset < 0 { offset + end } else { offset }).filter(|start| *start >= 0);
        let items = match array.as_ref().and_then(|value| value.array()) {
            Some(array) => start(array.end()).map(|start| array.slice(start, count)),
            None => start(self.arguments.get().len() as i64 + 1).map(|start| {
                std::iter::once(&self.name)
                    .chain(self.arguments.get())
                    .skip(start as usize)
                    .take(count)
                    .cloned()
                    .collect()
            }),
        };
        Ok(Found::Many(
            items.unwrap_or_default(),
            matches!(subject, Subject::Elements(_, true) | Subject::Arguments(true)),
        ))
    }

    /// The operations that take a pattern.
    fn edit(&mut self, found: Found, operation: &Operation) -> Flow<Found> {
        let options = match &found {
            Found::One(text) => self.pattern_options(false, text),
            _ => self.general_pattern_options(false),
        };
        match operation {
            Operation::Trim { suffix, extent, pattern } => {
                let pattern = self.expand_pattern(pattern, options)?;
                found.map(|text| {
                    let rest = if *suffix {
                        pattern.suffix(&text, *extent).map(|at| &text[..at])
                    } else {
                        pattern.prefix(&text, *extent).map(|at| &text[at..])
                    };
                    Ok(rest.map(Text::from).unwrap_or(text))
                })
            }
            Operation::Replace { place, pattern, replacement } => {
                let pattern = self
                    .expand_pattern(pattern, glob::Options { ignore_case: self.on(Setting::NOCASEMATCH), ..options })?;
                let template = match self.on(Setting::PATSUB_REPLACEMENT) {
                    true => self.collect(&replacement.parts, Purpose::Replacement)?,
                    false => strings::without_matches(&self.collect(&replacement.parts, Purpose::String)?),
                };
                found.map(|text| Ok(strings::replace(&text, &pattern, *place, &template)?))
            }
            Operation::Case { sign, all, pattern } => {
                let only =
                    (!pattern.word.parts.is_empty()).then(|| self.expand_pattern(pattern, options)).transpose()?;
                let only = only.or_else(|| options.bytes.then(|| Cow::Owned(glob::Pattern::new(b"[[:ascii:]]"))));
                found.map(|text| Ok(strings::change_case(&text, *sign, *all, only.as_deref())))
            }
            _ => Ok(found),
        }
    }

    /// `${x@Q}` and its kin.
    fn transform(&mut self, subject: &Subject, letter: u8) -> Flow<Found> {
        let found = self.find_required(subject)?;
        match (letter, subject, found) {
            (
                b'a' | b'A' | b'K' | b'k',
                Subject::Variable(name) | Subject::Element(name, _) | Subject::Elements(name, _),
                found,
            ) => self.describe(&self.holder(name), letter, found),
            (b'A', _, Found::Many(items, star)) if !items.is_empty() => {
                let quoted = items.iter().map(|item| quote::always(item).into());
                Ok(Found::Many(["set".into(), "--".into()].into_iter().chain(quoted).collect(), star))
            }
            (.., found) => found.map(|text| {
                Ok(match letter {
                    b'E' => {
                        let mut decoded = Vec::new();
                        escape::decode(&text, Dialect::AnsiC, &mut decoded);
                        decoded[..decoded.find_byte(0).unwrap_or(decoded.len())].into()
                    }
                    b'P' => self.expand_prompt(&text)?,
                    b'U' | b'u' => strings::change_case(&text, b'^', letter == b'U', None),
                    b'L' => strings::change_case(&text, b',', true, None),
                    b'a' | b'A' => Text::default(),
                    _ => quote::always(&text).into(),
                })
            }),
        }
    }

    /// The transformations that look at a variable as a whole.
    fn describe(&mut self, name: &Name, letter: u8, found: Found) -> Flow<Found> {
        let Some(variable) = self.variable(name) else { return Ok(found) };
        let letters = variables::attribute_letters(&variable);
        Ok(match (letter, variable.value.array(), found) {
            (b'a', _, Found::Many(items, star)) if !items.is_empty() => {
                Found::Many(vec![letters.into(); items.len()], star)
            }
            (b'a', ..) => Found::One(letters.into()),
            (b'A', Some(_), Found::Many(..)) => Found::One(variables::declaration(name, &variable).into()),
            (b'A', _, found) => {
                let declare = if letters.is_empty() { Vec::new() } else { [b"declare -", &letters[..], b" "].concat() };
                let assignment =
                    |text: Text| Ok::<_, Stop>([&declare, &name[..], b"=", &quote::always(&text)].concat().into());
                match found {
                    Found::Unset if !letters.is_empty() => Found::One([&declare, &name[..]].concat().into()),
                    found => found.map(assignment)?,
                }
            }
            (b'k', Some(array), Found::Many(_, star)) => {
                Found::Many(array.entries().into_iter().flat_map(<[Text; 2]>::from).collect(), star)
            }
            (_, Some(array), Found::Many(..)) => {
                let pair = |(key, value): (Text, Text)| {
                    [&variables::quoted_key(&key)[..], b" ", &quote::double(&value)].concat()
                };
                let mut text = bstr::join(" ", array.entries().into_iter().map(pair));
                text.extend((array.is_associative() && array.len() > 0).then_some(b' '));
                Found::One(text.into())
            }
            (.., found) => found.map(|text| Ok::<_, Stop>(quote::always(&text).into()))?,
        })
    }
}
