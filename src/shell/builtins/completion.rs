//! `compgen`, which scripts use to list names, and `complete`, which only keeps what it is told.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use super::flags::Flags;
use super::{builtin_names, for_each};
use crate::error::Error;
use crate::shell::flow::invalid;
use crate::shell::traps::{RETURN, signal_name};
use crate::shell::variables::{EXPORTED, Variable};
use crate::shell::{Flow, Interpreter, Setting};
use crate::syntax::{KEYWORDS, Name, Parser, Text, print};
use crate::text::glob::Pattern;
use crate::text::quote;

const LETTERS: &str = "abcdefjkuvprDEIo:A:G:W:F:C:X:P:S:";
const ACTIONS: [(u8, &str); 10] = [
    (b'a', "alias"),
    (b'b', "builtin"),
    (b'c', "command"),
    (b'd', "directory"),
    (b'e', "export"),
    (b'f', "file"),
    (b'j', "job"),
    (b'k', "keyword"),
    (b'u', "user"),
    (b'v', "variable"),
];

pub fn compgen(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let (flags, operands) = Flags::parse(arguments, LETTERS)?;
    let word = operands.first().cloned().unwrap_or_default();
    let mut found = Vec::new();
    for (letter, value) in flags.all() {
        let mut names = match letter {
            b'G' => {
                found.extend(shell.match_paths(value)?);
                continue;
            }
            b'W' => shell.expand_word_list(value)?,
            b'A' => names(shell, value, &word)?,
            b'F' | b'C' => return Err(Error::usage("works only while completing").about([b'-', letter]).into()),
            _ => ACTIONS
                .iter()
                .find(|action| action.0 == letter)
                .map_or(Ok(Vec::new()), |action| names(shell, action.1.as_bytes(), &word))?,
        };
        names.retain(|name| name.starts_with(&word));
        found.extend(names);
    }
    if let Some(filter) = flags.value(b'X').map(|filter| filter.replace("&", &word)) {
        let keeps = filter.starts_with(b"!") && !filter.starts_with(b"!(");
        let pattern =
            Pattern::with(&filter[usize::from(keeps)..], shell.pattern_options(shell.on(Setting::NOCASEMATCH)));
        found.retain(|name| pattern.matches(name) == keeps);
    }
    let [prefix, suffix] = [b'P', b'S'].map(|letter| flags.value(letter).unwrap_or_default());
    found.iter_mut().for_each(|name| *name = [prefix, name, suffix].concat().into());
    let asked = |option: &[u8]| flags.all().any(|flag| flag == (b'o', option));
    for (option, action, always) in
        [("plusdirs", "directory", true), ("dirnames", "directory", false), ("default", "file", false)]
    {
        if asked(option.as_bytes()) && (always || found.is_empty()) {
            found.extend(names(shell, action.as_bytes(), &word)?.into_iter().filter(|name| name.starts_with(&word)));
        }
    }
    found.iter().try_for_each(|name| shell.print_line(&[name]))?;
    Ok((found.is_empty() && !flags.is_empty()).into())
}

impl Interpreter {
    fn expand_word_list(&mut self, list: &[u8]) -> Flow<Vec<Text>> {
        let ifs = self.ifs();
        let spaced: Vec<u8> = list.iter().map(|&byte| if ifs.length_at(&[byte]) > 0 { b' ' } else { byte }).collect();
        let words = Parser::array_literal(&[b"(", &spaced[..], b"\n)"].concat())
            .map_err(|error| Error::invalid(error.message))?;
        let outer = self.options;
        self.options.set(Setting::NOGLOB, true);
        let items = self.called(|shell| shell.expand_elements(words.array().unwrap_or_default(), false));
        self.options = outer;
        Ok(items?.into_iter().map(|item| item.value).collect())
    }
}

fn names(shell: &mut Interpreter, action: &[u8], word: &[u8]) -> Flow<Vec<Text>> {
    let mut variables = |wanted: fn(&Variable) -> bool| {
        let names = shell
            .variable_names()
            .into_iter()
            .filter(|name| shell.variable(name).is_some_and(|found| found.is_set() && wanted(&found)));
        names.map(|name| name.text().clone()).collect()
    };
    Ok(match action {
        b"variable" => variables(|_| true),
        b"export" => variables(|variable| variable.has(EXPORTED)),
        b"arrayvar" => variables(|variable| variable.value.array().is_some()),
        b"alias" => shell.aliases.keys().cloned().collect(),
        b"builtin" | b"enabled" => builtin_names().map(Text::from).collect(),
        b"keyword" => KEYWORDS.map(Text::from).into(),
        b"function" => shell.functions.keys().map(Name::text).cloned().collect::<BTreeSet<_>>().into_iter().collect(),
        b"setopt" | b"shopt" => Setting::all(action == b"setopt").map(|setting| setting.name().into()).collect(),
        b"signal" => (0..=RETURN)
            .filter_map(|number| {
                Some(format!("{}{}", if (1..=64).contains(&number) { "SIG" } else { "" }, signal_name(number)?).into())
            })
            .collect(),
        b"user" => vec![shell.system.user().into()],
        b"job" => shell
            .jobs
            .listed()
            .filter_map(|job| {
                Some(print::statement(&job.listing.as_ref()?.1).fields_with(char::is_whitespace).next()?.into())
            })
            .collect(),
        b"command" => {
            let own = [&b"alias"[..], b"keyword", b"function", b"builtin"]
                .map(|action| names(shell, action, word).unwrap_or_default());
            own.into_iter()
                .flatten()
                .chain(shell.system.commands().sorted().into_iter().map(|command| command.name.into()))
                .collect()
        }
        b"file" | b"directory" => {
            let folder = &word[..word.rfind_byte(b'/').map_or(0, |at| at + 1)];
            let entries = shell.fs.list(if folder.is_empty() { b"." } else { folder }).unwrap_or_default();
            let paths = entries.iter().map(|entry| Text::from([folder, &entry.name].concat()));
            paths.filter(|path| action == b"file" || shell.fs.stat(path).is_ok_and(|found| found.is_folder())).collect()
        }
        _ => return Err(Error::usage("invalid action name").about(action).into()),
    })
}

pub fn complete(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let (flags, names) = Flags::parse(arguments, LETTERS)?;
    let all: Vec<Text> = shell.memory.completions.keys().cloned().collect();
    let lists = flags.is_empty() || flags.has(b'p');
    for_each(shell, if names.is_empty() && (lists || flags.has(b'r')) { &all } else { names }, |shell, name| {
        let missing = || invalid(name, "no completion specification");
        if flags.has(b'r') {
            shell.memory_mut().completions.remove(name).ok_or_else(missing)?;
        } else if lists {
            let options = shell.memory.completions.get(name).ok_or_else(missing)?;
            shell.print_line(&[
                b"complete ",
                &bstr::join(" ", options.iter().chain([name]).map(|word| quote::if_needed(word))),
            ])?;
        } else {
            shell.memory_mut().completions.insert(name.clone(), arguments[..arguments.len() - names.len()].to_vec());
        }
        Ok(0)
    })
}
