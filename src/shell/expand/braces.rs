//! Brace expansion. The words are counted before any is made, and each is then made from its number.

use super::fields::Origin;
use crate::shell::{Flow, Interpreter, Setting};
use crate::stream::{self, Limit};
use crate::syntax::{Name, Part, Text, Word, mark_tildes};

impl Interpreter {
    pub(super) fn expand_braces(&mut self, word: &Word, fields: &mut Vec<Text>) -> Flow<()> {
        if !self.on(Setting::BRACEEXPAND) {
            return self.split(fields, |shell, out| shell.expand_parts(&word.parts, Origin::Literal, out));
        }
        let total = count(&word.parts);
        Limit::Words.check(usize::try_from(total).unwrap_or(usize::MAX).saturating_add(fields.len()))?;
        if let [Part::Sequence(sequence)] = &word.parts[..] {
            fields.reserve(total as usize);
            return (0..total).try_for_each(|index| Ok(stream::check().map(|()| fields.push(sequence.item(index)))?));
        }
        let mut parts = Vec::new();
        self.split(fields, |shell, out| {
            (0..total).try_for_each(|index| {
                stream::check()?;
                parts.clear();
                choose(&word.parts, index, total, &mut parts);
                mark_tildes(&mut parts, false);
                shell.expand_parts(&parts, Origin::Literal, out)?;
                Ok(out.end_field()?)
            })
        })
    }
}

fn count(parts: &[Part]) -> u64 {
    parts.iter().map(choices).fold(1, u64::saturating_mul)
}

fn choices(part: &Part) -> u64 {
    match part {
        Part::Sequence(sequence) => sequence.count(),
        Part::Alternatives(alternatives) => alternatives.iter().map(|parts| count(parts)).fold(0, u64::saturating_add),
        _ => 1,
    }
}

/// Appends the parts of word number `index` of the `total` that `parts` make.
fn choose(parts: &[Part], mut index: u64, mut total: u64, out: &mut Vec<Part>) {
    for part in parts {
        total /= choices(part);
        let mut choice = index / total;
        index %= total;
        match part {
            Part::Sequence(sequence) => push_literal(&sequence.item(choice), out),
            Part::Alternatives(alternatives) => {
                for alternative in alternatives {
                    let words = count(alternative);
                    if choice < words {
                        choose(alternative, choice, words, out);
                        break;
                    }
                    choice -= words;
                }
            }
            Part::Literal(text) => push_literal(text, out),
            _ => out.push(part.clone()),
        }
    }
}

/// bash expands braces before it reads names, so `$a{1,2}` is `$a1 $a2`.
fn push_literal(text: &Text, out: &mut Vec<Part>) {
    match out.last_mut() {
        Some(Part::Literal(before)) => before.push(text),
        Some(Part::Variable(name, false)) => {
            let (more, rest) =
                text.split_at(text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count());
            *name = Name::new([name, more].concat());
            out.extend((!rest.is_empty()).then(|| Part::Literal(rest.into())));
        }
        _ => out.push(Part::Literal(text.clone())),
    }
}

/// A brace expression as the text that it was written as, for where it is not expanded.
pub fn as_text(part: &Part) -> Vec<Part> {
    let inside = match part {
        Part::Alternatives(alternatives) => alternatives.join(&Part::Literal(",".into())),
        Part::Sequence(sequence) => vec![Part::Literal(sequence.source.clone())],
        _ => Vec::new(),
    };
    [vec![Part::Literal("{".into())], inside, vec![Part::Literal("}".into())]].concat()
}
