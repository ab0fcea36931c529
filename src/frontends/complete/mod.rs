//! What could come next on a line, for the REPL and the playground.

mod listings;
pub mod scan;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use bstr::{BString, ByteSlice};

use self::listings::Listings;
use self::scan::{Role, Token};
use crate::command::{Registry, Takes};
use crate::shell::{Interpreter, builtins};
use crate::stream::Descriptors;
use crate::text::{quote, size};
use crate::vfs::{Action, Entry, Fs, Kind, path, schema};

/// No menu is any use with more.
const MAX_CANDIDATES: usize = 500;
/// Longer values are not shown, and are no paths.
const MAX_VALUE: usize = 1024;
const FOLDER_COMMANDS: [&str; 4] = ["cd", "pushd", "rmdir", "umount"];

/// One way to go on.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Candidate {
    /// The bytes of the line that it replaces.
    pub span: Range<usize>,
    /// What goes in their place.
    pub text: String,
    /// What a menu shows.
    pub label: String,
    pub description: String,
    /// Whether the word is then whole.
    pub ends_word: bool,
}

/// What a shell knew when its last command ended.
#[derive(Clone)]
pub struct Knowledge {
    fs: Fs,
    commands: Arc<Registry>,
    defined: Vec<String>,
    variables: BTreeMap<String, String>,
    listings: Listings,
}

impl Knowledge {
    pub fn of(shell: &Interpreter, commands: Arc<Registry>) -> Knowledge {
        let value = |name: &[u8]| {
            shell
                .var(name)
                .filter(|value| value.len() <= MAX_VALUE)
                .map_or_else(String::new, |value| value.to_str_lossy().into())
        };
        Knowledge {
            fs: Fs::new(shell.fs().tree().clone(), shell.fs().cwd(), Descriptors::default()),
            defined: shell.defined_commands().map(|name| name.to_str_lossy().into()).collect(),
            variables: shell
                .variable_names()
                .into_iter()
                .map(|name| (name.to_str_lossy().into(), value(&name)))
                .collect(),
            listings: Listings::default(),
            commands,
        }
    }

    /// The ways to go on from the end of `line`, or `None` if a folder was not listed within `patience`.
    pub fn complete(&self, line: &str, patience: Duration) -> Option<Vec<Candidate>> {
        let (tokens, word) = scan::scan(line);
        let variable = tokens
            .iter()
            .find(|token| token.role == Role::Variable && token.span.end == line.len() && !line.ends_with('}'));
        let mut found = match (variable, word.role) {
            (Some(variable), _) => self.variable_names(line, variable.span.clone()),
            _ if tokens.last().is_some_and(|token| token.role == Role::Comment && token.span.end == line.len()) => {
                Vec::new()
            }
            (_, Role::Command) if !word.text.contains('/') => self.command_names(&word),
            (_, Role::Argument) if word.text.starts_with('-') && !word.text.contains('=') => {
                match self.tool(&tokens, &word) {
                    Some(path) => tool_flags(&*self.listings.action(&self.fs, &path, patience)?, &word),
                    None => self.options(&word),
                }
            }
            _ => self.paths(&word, patience)?,
        };
        found.dedup_by(|a, b| a.text == b.text);
        Some(found)
    }

    /// Whether a word in a command's place names one.
    pub fn is_command(&self, name: &str) -> bool {
        self.known_commands().any(|(known, _)| known == name) || ["bash", "sh"].contains(&name)
    }

    /// What is at the path that a word names, if that is known within `patience`.
    pub fn look_up(&self, word: &str, patience: Duration) -> Option<Kind> {
        let path = self.expand(word);
        let (name, entries) = (path::file_name(&path), self.listings.get(&self.fs, path::parent(&path), patience)?);
        let found =
            entries.binary_search_by(|entry| entry.name.as_slice().cmp(name)).ok().map(|index| entries[index].kind);
        found.or(matches!(name, b"." | b".." | b"/").then_some(Kind::Folder))
    }

    fn known_commands(&self) -> impl Iterator<Item = (&str, &str)> {
        let own = self.defined.iter().map(|name| (name.as_str(), "a function or alias"));
        own.chain(builtins().iter().map(|builtin| (builtin.name, builtin.summary)))
            .chain(self.commands.iter().map(|command| (command.name, command.summary)))
    }

    fn command_names(&self, word: &Token) -> Vec<Candidate> {
        let mut found: Vec<_> = self.known_commands().filter(|(name, _)| name.starts_with(&word.text)).collect();
        found.sort_by_key(|(name, _)| *name);
        found.into_iter().map(|(name, summary)| candidate(&word.span, name.to_owned(), summary, true)).collect()
    }

    /// The path of what a word is an argument of, directly or through `run`.
    fn tool(&self, tokens: &[Token], word: &Token) -> Option<BString> {
        if word.command != "run" {
            return word.command.contains('/').then(|| self.expand(&word.command));
        }
        let own = &tokens[tokens.iter().rposition(|token| token.role == Role::Command)?..];
        let path = own.iter().find(|token| token.role == Role::Argument && !token.text.starts_with('-'))?;
        Some(self.expand(&path.text))
    }

    fn options(&self, word: &Token) -> Vec<Candidate> {
        let mut found = Vec::new();
        for opt in self.commands.get(word.command.as_bytes()).into_iter().flat_map(|command| command.options) {
            let names = opt.names().map(|name| format!("--{name}"));
            if let Some(form) =
                opt.letters().map(|letter| format!("-{letter}")).chain(names).find(|form| form.starts_with(&word.text))
            {
                found.push(Candidate {
                    label: opt.synopsis(),
                    ..candidate(&word.span, form, opt.help, opt.takes != Takes::Optional)
                });
            }
        }
        found
    }

    fn variable_names(&self, line: &str, span: Range<usize>) -> Vec<Candidate> {
        let (open, close) = if line[span.clone()].starts_with("${") { ("${", "}") } else { ("$", "") };
        let matching = self.variables.iter().filter(|(name, _)| name.starts_with(&line[span.start + open.len()..]));
        matching
            .map(|(name, value)| {
                candidate(&span, format!("{open}{name}{close}"), &value.chars().take(60).collect::<String>(), false)
            })
            .collect()
    }

    fn paths(&self, word: &Token, patience: Duration) -> Option<Vec<Candidate>> {
        let has_value = word.role == Role::Assignment || word.text.starts_with("--");
        let typed = word.text.split_once('=').filter(|_| has_value).map_or(word.text.as_str(), |(_, value)| value);
        let (folder, start) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
        let entries = self.listings.get(&self.fs, &self.expand(folder), patience)?;
        let folders_only = word.role == Role::Argument && FOLDER_COMMANDS.contains(&word.command.as_str());
        let wanted = |entry: &&Entry| {
            (!folders_only || entry.kind == Kind::Folder) && (start.starts_with('.') || !entry.name.starts_with(b"."))
        };
        let mut found: Vec<&Entry> =
            entries.iter().filter(|entry| entry.name.starts_with(start.as_bytes())).filter(wanted).collect();
        if found.is_empty() {
            let same_letters = |entry: &&Entry| {
                entry.name.get(..start.len()).is_some_and(|name| name.eq_ignore_ascii_case(start.as_bytes()))
            };
            found = entries.iter().filter(same_letters).filter(wanted).collect();
        }
        // The last stays, so that what the rest have in common is what all have in common.
        found.drain(MAX_CANDIDATES.min(found.len().saturating_sub(1))..found.len().saturating_sub(1));
        Some(found.into_iter().map(|entry| path_candidate(word, entry)).collect())
    }

    /// Fills in a leading `~` or variable.
    fn expand(&self, path: &str) -> BString {
        let (first, rest) = path.split_at(path.find('/').unwrap_or(path.len()));
        let name =
            if first == "~" { Some("HOME") } else { first.strip_prefix('$').map(|name| name.trim_matches(['{', '}'])) };
        [name.and_then(|name| self.variables.get(name)).map_or(first, String::as_str), rest].concat().into()
    }
}

fn candidate(span: &Range<usize>, text: String, description: &str, ends_word: bool) -> Candidate {
    Candidate {
        span: span.clone(),
        label: quote::harmless(text.as_bytes()),
        text,
        description: quote::harmless(description.as_bytes()),
        ends_word,
    }
}

fn tool_flags(action: &Option<Action>, word: &Token) -> Vec<Candidate> {
    let parameters = action.iter().flat_map(|action| schema::parameters(&action.schema));
    parameters
        .filter(|parameter| parameter.flag().starts_with(&word.text))
        .map(|parameter| {
            let flag = quote::backslashed(parameter.flag().as_bytes()).to_str_lossy().into_owned();
            let label = quote::harmless(parameter.synopsis().as_bytes());
            Candidate { label, ..candidate(&word.span, flag, &parameter.help(), true) }
        })
        .collect()
}

/// Replaces the last name of the word, in the kind of quotes that it was begun in.
fn path_candidate(word: &Token, entry: &Entry) -> Candidate {
    let ((start, opened), is_folder) = (word.name_start, entry.kind == Kind::Folder);
    let (name, slash) = (entry.name.as_slice(), if is_folder { "/" } else { "" });
    let text = match opened.or(word.quote) {
        Some(mark) if quote::is_printable(name) => {
            let quoted = if mark == '"' { quote::double(name) } else { quote::single(name) };
            let inside = &quoted[usize::from(opened.is_some())..quoted.len() - usize::from(is_folder)];
            format!("{}{slash}", inside.as_bstr())
        }
        _ => format!("{}{}{slash}", opened.map(String::from).unwrap_or_default(), quote::backslashed(name).as_bstr()),
    };
    let description = match (entry.kind, entry.metadata.as_ref().and_then(|metadata| metadata.size)) {
        (Kind::Folder, _) => "folder".to_owned(),
        (Kind::Link, _) => "link".to_owned(),
        (Kind::File, Some(bytes)) => {
            format!("file, {}{}", size::human(bytes, 1024), if bytes < 1024 { " B" } else { "" })
        }
        _ => "file".to_owned(),
    };
    Candidate {
        label: quote::harmless(name) + slash,
        ..candidate(&(start..word.span.end), text, &description, !is_folder)
    }
}
