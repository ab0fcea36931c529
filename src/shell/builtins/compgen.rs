//! `compgen`, which scripts use to list names.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use super::builtin_names;
use super::flags::Flags;
use crate::command::signal::{RETURN, signal_name};
use crate::error::Error;
use crate::shell::variables::{EXPORTED, Variable};
use crate::shell::{Flow, Interpreter, Setting};
use crate::syntax::{KEYWORDS, Name, Parser, Text, print};
use crate::text::glob::{self, Pattern};
use crate::text::quote;
use crate::vfs::{Access, path};

pub const LETTERS: &str = "abcdefgjksuvprDEIo:A:G:W:F:C:X:P:S:";
pub const ACTIONS: [(u8, &str); 12] = [
    (b'a', "alias"),
    (b'b', "builtin"),
    (b'c', "command"),
    (b'd', "directory"),
    (b'e', "export"),
    (b'f', "file"),
    (b'g', "group"),
    (b'j', "job"),
    (b'k', "keyword"),
    (b's', "service"),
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
            b'F' | b'C' => {
                shell.warn(format!("compgen: warning: -{} option may not work as you expect", char::from(letter)));
                found.extend(if letter == b'F' {
                    ask_function(shell, value, &word)
                } else {
                    ask_command(shell, value, &word)
                }?);
                continue;
            }
            _ => ACTIONS
                .iter()
                .find(|action| action.0 == letter)
                .map_or(Ok(Vec::new()), |action| names(shell, action.1.as_bytes(), &word))?,
        };
        names.retain(|name| name.starts_with(&word));
        found.extend(names);
    }
    if let Some(filter) = flags.value(b'X').map(|filter| with_word(filter, &word)) {
        let keeps = filter.starts_with(b"!") && !filter.starts_with(b"!(");
        let pattern =
            Pattern::with(&filter[usize::from(keeps)..], shell.general_pattern_options(shell.on(Setting::NOCASEMATCH)));
        found.retain(|name| pattern.matches(name) == keeps);
    }
    let [prefix, suffix] = b"PS".map(|letter| flags.value(letter).unwrap_or_default());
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

/// A filter with `word` for each `&` that has no backslash.
fn with_word(filter: &[u8], word: &[u8]) -> Vec<u8> {
    let mut escaped = Vec::new();
    glob::escape(word, &mut escaped);
    bstr::join("&", filter.split_str("\\&").map(|piece| piece.replace("&", &escaped)))
}

/// What a completion function leaves in `COMPREPLY`.
fn ask_function(shell: &mut Interpreter, name: &[u8], word: &Text) -> Flow<Vec<Text>> {
    let function = shell.functions.get(&Name::new(name)).cloned();
    let function = function.ok_or_else(|| Error::invalid(format!("function `{}' not found", name.as_bstr())))?;
    let scope = shell.variables.open_scope();
    let context = [("COMP_LINE", ""), ("COMP_POINT", "0"), ("COMP_CWORD", "-1"), ("COMP_KEY", "0"), ("COMP_TYPE", "0")];
    let result = context
        .iter()
        .try_for_each(|(name, value)| shell.assign_for_command(&Name::new(*name), (*value).into(), false, scope.level))
        .and_then(|()| {
            shell.call_function(function, vec![name.into(), "compgen".into(), word.clone(), Text::default()])
        });
    shell.variables.close_scope(scope);
    result?;
    let reply = Name::new("COMPREPLY");
    let words = shell.value(&reply)?.into_array(false).slice(0, usize::MAX);
    Ok(shell.unset(&reply).map(|()| words)?)
}

/// The lines that a completion command prints.
fn ask_command(shell: &mut Interpreter, command: &[u8], word: &Text) -> Flow<Vec<Text>> {
    let output = shell.substitute_text(&[command, b" compgen ", &quote::single(word), b" ''"].concat())?;
    Ok(output.lines().map(Text::from).collect())
}

impl Interpreter {
    fn expand_word_list(&mut self, list: &[u8]) -> Flow<Vec<Text>> {
        let ifs = self.ifs();
        let words = Parser::word_list(list, |byte| ifs.length_at(&[byte]) > 0)
            .map_err(|error| Error::invalid(error.message))?;
        let outer = self.options;
        self.options.set(Setting::NOGLOB, true);
        let fields = self.called(|shell| shell.expand_words(&words));
        self.options = outer;
        fields
    }

    /// The names of the programs on `PATH` that start with `word`.
    fn program_names(&self, word: &[u8]) -> BTreeSet<Text> {
        let mut names = BTreeSet::new();
        for folder in self.search_path().split_str(":").map(|folder| if folder.is_empty() { b"." } else { folder }) {
            for entry in self.fs.list(folder).unwrap_or_default().iter().filter(|entry| entry.name.starts_with(word)) {
                let runs = self.find_programs(&path::join(folder, &entry.name), b"", Access::Execute).next().is_some();
                names.extend(runs.then(|| entry.name[..].into()));
            }
        }
        names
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
        b"builtin" | b"helptopic" => builtin_names().map(Text::from).collect(),
        b"enabled" | b"disabled" => {
            let wanted = |name: &&str| shell.memory.disabled.contains(name) == (action == b"disabled");
            builtin_names().filter(wanted).map(Text::from).collect()
        }
        b"hostname" => shell.var("HOSTNAME").into_iter().collect(),
        b"binding" | b"service" | b"stopped" => Vec::new(),
        b"keyword" => KEYWORDS.map(Text::from).into(),
        b"function" => shell.functions.keys().map(Name::text).cloned().collect::<BTreeSet<_>>().into_iter().collect(),
        b"setopt" | b"shopt" => Setting::all(action == b"setopt").map(|setting| setting.name().into()).collect(),
        b"signal" => (0..=RETURN)
            .filter_map(|number| {
                Some(format!("{}{}", if (1..=64).contains(&number) { "SIG" } else { "" }, signal_name(number)?).into())
            })
            .collect(),
        b"user" | b"group" => vec![shell.system.user().into()],
        b"job" | b"running" => shell
            .jobs
            .listed()
            .filter_map(|job| {
                Some(print::statement(&job.listing.as_ref()?.1).fields_with(char::is_whitespace).next()?.into())
            })
            .collect(),
        b"command" => {
            let own = [&b"alias"[..], b"keyword", b"function", b"builtin"]
                .map(|action| names(shell, action, word).unwrap_or_default());
            own.into_iter().flatten().chain(shell.program_names(word)).collect()
        }
        b"file" | b"directory" => {
            let folder = &word[..word.rfind_byte(b'/').map_or(0, |at| at + 1)];
            let real = match (folder.strip_prefix(b"~/"), shell.var("HOME")) {
                (Some(rest), Some(home)) => [&home, &b"/"[..], rest].concat(),
                _ => if folder.is_empty() { b"./" } else { folder }.to_vec(),
            };
            let is_folder = |name: &[u8]| shell.fs.stat(&[&real, name].concat()).is_ok_and(|found| found.is_folder());
            let entries = shell.fs.list(&real).unwrap_or_default();
            let wanted = entries.iter().filter(|entry| action == b"file" || is_folder(&entry.name));
            wanted.map(|entry| [folder, &entry.name].concat().into()).collect()
        }
        _ => return Err(Error::usage("invalid action name").about(action).into()),
    })
}
