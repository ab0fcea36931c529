//! `complete` and `compopt`, which only keep what they are told, so that completion scripts can be sourced.

use super::compgen::{ACTIONS, LETTERS};
use super::flags::{Flags, usage};
use super::for_each;
use crate::error::{Error, Result};
use crate::shell::flow::invalid;
use crate::shell::{Flow, Interpreter};
use crate::syntax::Text;
use crate::text::quote;

/// The letters of a rule, in the order that bash prints them.
const ORDER: &[u8] = b"oabcdefgjksuvAGWPSXCF";
const OPTIONS: [&str; 8] =
    ["bashdefault", "default", "dirnames", "filenames", "noquote", "nosort", "nospace", "plusdirs"];

/// The commands that a rule is about. `-D`, `-E` and `-I` stand in for one.
fn subjects(flags: &Flags, names: &[Text]) -> Vec<Text> {
    flags.last_of(b"DEI").map_or_else(|| names.to_vec(), |letter| vec![Text::short(&[b'-', letter])])
}

fn check_options(flags: &Flags) -> Result<()> {
    let unknown =
        flags.all().find(|(letter, name)| *letter == b'o' && !OPTIONS.iter().any(|known| known.as_bytes() == *name));
    unknown.map_or(Ok(()), |(_, name)| Err(Error::usage("invalid option name").about(name)))
}

fn missing(name: &[u8]) -> Error {
    invalid(name, "no completion specification")
}

pub fn complete(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let (flags, names) = Flags::parse(arguments, LETTERS)?;
    check_options(&flags)?;
    let (mut names, lists) = (subjects(&flags, names), arguments.is_empty() || flags.has(b'p'));
    if names.is_empty() {
        (lists || flags.has(b'r')).then_some(()).ok_or_else(usage)?;
        names.extend(shell.memory.completions.keys().cloned());
    }
    let shorten = |(letter, value): (u8, &[u8])| match ACTIONS.iter().find(|action| action.1.as_bytes() == value) {
        Some(action) if letter == b'A' => (action.0, Text::default()),
        _ => (letter, value.into()),
    };
    for_each(shell, &names, |shell, name| {
        if flags.has(b'r') {
            shell.memory_mut().completions.remove(name).ok_or_else(|| missing(name))?;
        } else if lists {
            let rule = shell.memory.completions.get(name).ok_or_else(|| missing(name))?;
            shell.print_line(&[b"complete ", &describe(rule.clone()), &quote::if_needed(name)])?;
        } else {
            let rule = flags.all().filter(|(letter, _)| ORDER.contains(letter)).map(shorten).collect();
            shell.memory_mut().completions.insert(name.clone(), rule);
        }
        Ok(0)
    })
}

/// The options that would make the rule again, each followed by a space.
fn describe(mut rule: Vec<(u8, Text)>) -> Vec<u8> {
    rule.sort_by_key(|(letter, value)| (ORDER.iter().position(|known| known == letter), value.clone()));
    rule.dedup();
    let show = |(letter, value): &(u8, Text)| match letter {
        b'o' | b'A' | b'F' => [&[b'-', *letter, b' '], &value[..], b" "].concat(),
        b'a'..=b'z' => vec![b'-', *letter, b' '],
        _ => [&[b'-', *letter, b' '], &quote::single(value)[..], b" "].concat(),
    };
    rule.iter().flat_map(show).collect()
}

pub fn compopt(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let (flags, names) = Flags::parse(arguments, "+o:DEI")?;
    check_options(&flags)?;
    let names = subjects(&flags, names);
    names.first().ok_or_else(|| Error::invalid("not currently executing completion function"))?;
    for_each(shell, &names, |shell, name| {
        let rule = shell.memory_mut().completions.get_mut(name).ok_or_else(|| missing(name))?;
        for (on, option) in flags.signed(b'o') {
            let entry = (b'o', Text::from(option));
            rule.retain(|other| *other != entry);
            rule.extend(on.then_some(entry));
        }
        if flags.signed(b'o').next().is_none() {
            let sign = |option: &str| if rule.contains(&(b'o', option.into())) { '-' } else { '+' };
            let options = OPTIONS.map(|option| format!("{}o {option} ", sign(option))).concat();
            shell.print_line(&[b"compopt ", options.as_bytes(), name])?;
        }
        Ok(0)
    })
}
