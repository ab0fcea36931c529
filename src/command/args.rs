//! Splitting a command's words into options and operands, by GNU's rules and with GNU's messages.

use std::str::FromStr;

use bstr::{BString, ByteSlice};
use smallvec::SmallVec;

use super::option::{HELP, VERSION};
use super::{Opt, Parsing, Takes, nearest};
use crate::error::{Error, Result};

/// One use of an option.
#[derive(Clone, Copy, Debug)]
pub struct Given<'a> {
    /// Which option.
    pub opt: &'static Opt,
    /// Its value, if it was given one.
    pub value: Option<&'a [u8]>,
    /// The second word of a pair.
    pub second: Option<&'a [u8]>,
    /// How many operands came before it.
    pub position: usize,
}

/// A parsed command line.
#[derive(Debug, Default)]
pub struct Args<'a> {
    given: SmallVec<Given<'a>, 4>,
    operands: SmallVec<&'a [u8], 4>,
    words: &'a [BString],
}

type Words<'a> = std::slice::Iter<'a, BString>;

impl<'a> Args<'a> {
    /// Parses `words`, which leave out the command's name. An option that is not in the table is an error.
    pub fn parse(options: &'static [Opt], parsing: Parsing, words: &'a [BString]) -> Result<Args<'a>> {
        let mut args = Args { words, ..Args::default() };
        let mut words = words.iter();
        while let Some(word) = words.next() {
            let is_number = matches!(word.as_slice(), [b'-', b'0'..=b'9' | b'.', ..]);
            let is_option = match parsing {
                Parsing::Raw => word == "--help" || word == "--version",
                Parsing::Filter => {
                    word == "--"
                        || matches!(word.as_slice(), [b'-', b'-', next, ..] | [b'-', next, ..] if next.is_ascii_alphabetic())
                }
                Parsing::Numbers if is_number => false,
                _ => word.len() > 1 && word[0] == b'-',
            };
            if !is_option {
                args.operands.push(word);
                if !matches!(parsing, Parsing::Anywhere | Parsing::Filter) {
                    break;
                }
            } else if word == "--" {
                break;
            } else if let Some(long) = word.strip_prefix(b"--") {
                args.parse_long(options, long, &mut words)?;
            } else {
                args.parse_letters(options, &word[1..], &mut words)?;
            }
        }
        args.operands.extend(words.map(|word| word.as_slice()));
        Ok(args)
    }

    fn parse_long(&mut self, options: &'static [Opt], word: &'a [u8], words: &mut Words<'a>) -> Result<()> {
        let (name, attached) = word.split_once_str("=").map_or((word, None), |(name, value)| (name, Some(value)));
        let opt = find_long(options, name)?;
        let missing = || Error::usage(format!("option '--{}' requires an argument", opt.long));
        let mut next = || words.next().map(|word| word.as_slice()).ok_or_else(missing);
        let value = match (opt.takes, attached) {
            (Takes::Nothing, Some(_)) => {
                return Err(Error::usage(format!("option '--{}' doesn't allow an argument", opt.long)));
            }
            (Takes::Value | Takes::Pair, None) => Some(next()?),
            _ => attached,
        };
        let second = if opt.takes == Takes::Pair { Some(next()?) } else { None };
        self.given.push(Given { opt, value, second, position: self.operands.len() });
        Ok(())
    }

    fn parse_letters(&mut self, options: &'static [Opt], mut letters: &'a [u8], words: &mut Words<'a>) -> Result<()> {
        while let Some((&byte, rest)) = letters.split_first() {
            let letter = char::from(byte);
            let (opt, value);
            if let Some(found) = options.iter().find(|opt| opt.letters().any(|known| known == letter)) {
                opt = found;
                (value, letters) = match opt.takes {
                    Takes::Nothing => (None, rest),
                    _ if !rest.is_empty() => (Some(rest), &[][..]),
                    Takes::Optional => (None, rest),
                    Takes::Value | Takes::Pair => {
                        let missing = || Error::usage(format!("option requires an argument -- '{letter}'"));
                        (Some(words.next().ok_or_else(missing)?.as_slice()), rest)
                    }
                };
            } else if let Some(found) = options.iter().find(|opt| opt.numeric && byte.is_ascii_digit()) {
                let (digits, rest) = letters.split_at(letters.iter().take_while(|byte| byte.is_ascii_digit()).count());
                (opt, value, letters) = (found, Some(digits), rest);
            } else {
                let letter = letters.chars().next().unwrap_or(letter);
                return Err(Error::usage(format!("invalid option -- '{letter}'")));
            }
            self.given.push(Given { opt, value, second: None, position: self.operands.len() });
        }
        Ok(())
    }

    /// The words as they were typed.
    pub fn words(&self) -> &'a [BString] {
        self.words
    }

    /// The operands, in order.
    pub fn operands(&self) -> &[&'a [u8]] {
        &self.operands
    }

    /// The operands, which must number from `least` to `most`.
    pub fn operands_between(&self, least: usize, most: usize) -> Result<&[&'a [u8]]> {
        match (self.operands.get(most), self.operands.last()) {
            (Some(extra), _) => Err(Error::usage(format!("extra operand '{}'", extra.as_bstr()))),
            _ if self.operands.len() >= least => Ok(&self.operands),
            (None, Some(last)) => Err(Error::usage(format!("missing operand after '{}'", last.as_bstr()))),
            (None, None) => Err(Error::usage("missing operand")),
        }
    }

    /// Every use of an option, in order.
    pub fn given(&self) -> &[Given<'a>] {
        &self.given
    }

    /// Whether the option was given.
    pub fn has(&self, opt: &Opt) -> bool {
        self.given.iter().any(|given| given.opt == opt)
    }

    /// The last value given to the option.
    pub fn value(&self, opt: &Opt) -> Option<&'a [u8]> {
        self.given.iter().rfind(|given| given.opt == opt)?.value
    }

    /// Every value given to the option, in order.
    pub fn values<'s>(&'s self, opt: &'s Opt) -> impl Iterator<Item = &'a [u8]> + 's {
        self.given.iter().filter(move |given| given.opt == opt).filter_map(|given| given.value)
    }

    /// Whichever of these rivals was given last.
    pub fn last_of(&self, opts: &[Opt]) -> Option<&Given<'a>> {
        self.given.iter().rfind(|given| opts.contains(given.opt))
    }

    /// The option's last value as a number. A bad one is `invalid WHAT: 'VALUE'`.
    pub fn number<T: FromStr>(&self, opt: &Opt, what: &str) -> Result<Option<T>> {
        self.value(opt).map(|value| parse_number(value, what)).transpose()
    }

    /// The option's last value as one of `choices`, of which a unique start will do.
    pub fn choice<T: Copy>(&self, opt: &Opt, choices: &[(&str, T)]) -> Result<Option<T>> {
        let Some(value) = self.value(opt) else { return Ok(None) };
        let starts: Vec<_> = choices.iter().filter(|(name, _)| name.as_bytes().starts_with(value)).collect();
        match (starts.iter().find(|(name, _)| name.len() == value.len()), &starts[..]) {
            (Some((_, choice)), _) | (None, [(_, choice)]) => Ok(Some(*choice)),
            _ => {
                let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
                Err(Error::usage(format!("invalid argument '{}' for '{}'", value.as_bstr(), opt.label()))
                    .hint(format!("valid: {}", names.join(", "))))
            }
        }
    }
}

/// Reads a number. A bad one is `invalid WHAT: 'TEXT'`.
pub fn parse_number<T: FromStr>(text: &[u8], what: &str) -> Result<T> {
    let number = text.to_str().ok().and_then(|text| text.trim_start().parse().ok());
    number.ok_or_else(|| Error::invalid(format!("invalid {what}: '{}'", text.as_bstr())))
}

/// Finds an option by its name, or by a start of it that no other has.
fn find_long(options: &'static [Opt], name: &[u8]) -> Result<&'static Opt> {
    let all = || options.iter().chain([&HELP, &VERSION]);
    if let Some(opt) = all().find(|opt| opt.names().any(|known| known.as_bytes() == name)) {
        return Ok(opt);
    }
    let starts: Vec<&Opt> = all().filter(|opt| opt.names().any(|known| known.as_bytes().starts_with(name))).collect();
    let name = name.to_str_lossy();
    match starts[..] {
        [opt] => Ok(opt),
        [] => {
            let error = Error::usage(format!("unrecognized option '--{name}'"));
            Err(match nearest(&name, all().flat_map(Opt::names)) {
                Some(near) => error.hint(format!("did you mean --{near}?")),
                None => error,
            })
        }
        _ => {
            let names: Vec<String> = starts.iter().map(|opt| format!("'--{}'", opt.long)).collect();
            Err(Error::usage(format!("option '--{name}' is ambiguous; possibilities: {}", names.join(" "))))
        }
    }
}
