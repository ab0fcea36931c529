//! Options as bash's builtins take them: single letters, which end at the first operand.

use smallvec::SmallVec;

use crate::error::{Code, Error, Result};
use crate::shell::execute::integer;
use crate::shell::flow::invalid;
use crate::syntax::Text;

/// Each option in order: its sign, its letter and its value.
#[derive(Default)]
pub struct Flags<'a>(SmallVec<(u8, u8, &'a [u8]), 4>);

/// An error that prints only the builtin's usage line.
pub fn usage() -> Error {
    Code::Usage.into()
}

impl<'a> Flags<'a> {
    /// Returns the operands too. In `letters`, `:` follows one that takes a value, and a leading `+` allows `+x`.
    pub fn parse(mut words: &'a [Text], letters: &str) -> Result<(Flags<'a>, &'a [Text])> {
        let (mut flags, letters) = (Flags::default(), letters.as_bytes());
        while let [word, rest @ ..] = words
            && let [sign, cluster @ ..] = &word[..]
            && (*sign == b'-' || (*sign == b'+' && letters.starts_with(b"+")))
            && !cluster.is_empty()
        {
            words = rest;
            if word == "--" {
                break;
            }
            let mut cluster = cluster;
            while let Some(&letter) = cluster.split_off_first() {
                let bad = |problem| Error::usage(problem).about([*sign, letter]);
                let at = letters.iter().position(|&known| known == letter && known.is_ascii_alphabetic());
                let value = match letters.get(at.ok_or_else(|| bad("invalid option"))? + 1) {
                    Some(b':') if cluster.is_empty() => {
                        words.split_off_first().ok_or_else(|| bad("option requires an argument"))?
                    }
                    Some(b':') => std::mem::take(&mut cluster),
                    _ => b"",
                };
                flags.0.push((*sign, letter, value));
            }
        }
        Ok((flags, words))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn has(&self, letter: u8) -> bool {
        self.value(letter).is_some()
    }

    /// Whether `+letter` was given.
    pub fn removes(&self, letter: u8) -> bool {
        self.0.iter().any(|flag| (flag.0, flag.1) == (b'+', letter))
    }

    #[inline]
    pub fn value(&self, letter: u8) -> Option<&'a [u8]> {
        self.0.iter().rev().find(|flag| (flag.0, flag.1) == (b'-', letter)).map(|flag| flag.2)
    }

    pub fn all(&self) -> impl DoubleEndedIterator<Item = (u8, &'a [u8])> {
        self.0.iter().map(|flag| (flag.1, flag.2))
    }

    /// Each value of an option, with true for `-` and false for `+`.
    pub fn signed(&self, letter: u8) -> impl Iterator<Item = (bool, &'a [u8])> {
        self.0.iter().filter(move |flag| flag.1 == letter).map(|flag| (flag.0 == b'-', flag.2))
    }

    /// Whichever of these rivals was given last.
    pub fn last_of(&self, letters: &[u8]) -> Option<u8> {
        self.all().map(|(letter, _)| letter).rfind(|letter| letters.contains(letter))
    }

    /// An option's value as a count. A bad one is `VALUE: problem`.
    pub fn count(&self, letter: u8, problem: &'static str) -> Result<Option<usize>> {
        let parse =
            |text| integer(text).and_then(|number| usize::try_from(number).ok()).ok_or_else(|| invalid(text, problem));
        self.value(letter).map(parse).transpose()
    }
}

/// The operands of a builtin that has no options, where they may look like some, as in `return -1`.
pub fn operands(words: &[Text]) -> &[Text] {
    if words.first().is_some_and(|first| first == "--") { &words[1..] } else { words }
}
