//! The variables that the shell works out when they are read. They are in no table, so a new shell pays nothing
//! for them.

use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;

use super::{Array, BLANK, EXPORTED, Flags, INTEGER, Key, READONLY, Value, Variable};
use crate::shell::execute::Program;
use crate::shell::{Flow, Interpreter};
use crate::syntax::{Name, Text, print};

const USER_ID: i64 = 1000;

type Compute = fn(&mut Interpreter) -> Value;

/// In order of name.
const COMPUTED: [(&str, Flags, Compute); 28] = [
    ("BASHOPTS", READONLY, |shell| shell.options.names(false).into()),
    ("BASHPID", INTEGER, |shell| Value::Number(shell.process.id.into())),
    ("BASH_ALIASES", 0, |shell| map(shell.aliases.iter().map(|(name, value)| (name.clone(), value.clone())))),
    ("BASH_ARGC", 0, |shell| Value::list(argument_lists(shell).map(|list| Text::number(list.len())))),
    ("BASH_ARGV", 0, |shell| Value::list(argument_lists(shell).flat_map(|list| list.iter().rev().cloned()))),
    ("BASH_ARGV0", 0, |shell| shell.name.clone().into()),
    ("BASH_CMDS", 0, |shell| map(shell.all_hashed().into_iter().map(|(name, path, _)| (name, path)))),
    ("BASH_COMMAND", 0, |shell| shell.current.as_deref().map(print::heading).unwrap_or_default().into()),
    ("BASH_LINENO", 0, |shell| Value::list(shell.call_stack().into_iter().map(|call| Text::number(call.line)))),
    ("BASH_SOURCE", 0, |shell| Value::list(shell.call_stack().into_iter().map(|call| call.file))),
    ("BASH_SUBSHELL", 0, |shell| Value::Number((shell.depth.subshells - shell.depth.unseen_subshells).into())),
    ("BASH_VERSINFO", READONLY, |_| Value::list(["5", "2", "15", "1", "release", "x86_64-pc-linux-gnu"])),
    ("DIRSTACK", 0, |shell| Value::list(shell.folder_stack())),
    ("EPOCHREALTIME", 0, |_| format!("{:.6}", Timestamp::now().as_microsecond() as f64 / 1e6).into()),
    ("EPOCHSECONDS", 0, |_| Value::Number(Timestamp::now().as_second())),
    ("EUID", INTEGER | READONLY, |_| Value::Number(USER_ID)),
    ("FUNCNAME", 0, |shell| match shell.local_scope() {
        Some(_) => Value::list(shell.call_stack().into_iter().map(|call| call.name)),
        None => Value::Unset,
    }),
    ("GROUPS", 0, |_| Value::list([Text::number(USER_ID)])),
    ("HISTCMD", INTEGER, |shell| Text::number(shell.memory.history.len()).into()),
    ("LINENO", 0, |shell| Value::Number(shell.line.into())),
    ("PIPESTATUS", 0, |shell| Value::list(shell.pipe_status.iter().map(|&status| Text::number(status)))),
    ("PPID", INTEGER | READONLY, |shell| Value::Number(shell.process.parent.into())),
    ("RANDOM", INTEGER, random),
    ("SECONDS", INTEGER, |shell| Value::Number(shell.clock.1.wrapping_add_unsigned(shell.clock.0.elapsed().as_secs()))),
    ("SHELLOPTS", READONLY, |shell| shell.options.names(true).into()),
    ("SRANDOM", INTEGER, |_| Value::Number(getrandom::u32().unwrap_or_else(|_| fastrand::u32(..)).into())),
    ("UID", INTEGER | READONLY, |_| Value::Number(USER_ID)),
    ("_", 0, |shell| shell.last_argument.clone().into()),
];

#[inline]
fn find(name: &[u8]) -> Option<&'static (&'static str, Flags, Compute)> {
    if !matches!(name.first(), Some(b'B'..=b'U' | b'_')) {
        return None;
    }
    COMPUTED.iter().rev().find(|entry| entry.0.as_bytes() == name)
}

pub fn exists(name: &Name) -> bool {
    find(name).is_some()
}

pub fn names() -> impl Iterator<Item = Name> {
    COMPUTED.iter().map(|entry| Name::new(entry.0))
}

pub fn flags(name: &Name) -> Flags {
    find(name).map_or(0, |entry| entry.1)
}

pub fn is_associative(name: &Name) -> bool {
    matches!(&**name, b"BASH_ALIASES" | b"BASH_CMDS")
}

pub fn get(shell: &mut Interpreter, name: &Name) -> Option<Variable> {
    find(name).map(|(_, flags, compute)| match compute(shell) {
        Value::Unset => Variable::new(Value::Array(Arc::new(Array::new(false))), BLANK),
        value => Variable::new(value, *flags | if shell.memory.exported.contains(name) { EXPORTED } else { 0 }),
    })
}

/// Takes an assignment to a computed variable, which most of them ignore.
pub fn assign(shell: &mut Interpreter, name: &Name, value: &Value) -> Flow<()> {
    shell.writable(name)?;
    let text = || value.scalar().unwrap_or_default();
    match &**name {
        b"RANDOM" => shell.random = shell.evaluate_text(&text())? as u32,
        b"SECONDS" => shell.clock = (Instant::now(), shell.evaluate_text(&text())?),
        b"BASH_ARGV0" => shell.name = text(),
        _ => {}
    }
    Ok(())
}

/// As [`assign`], for an element. Returns false if the variable is not a computed one.
pub fn assign_key(shell: &mut Interpreter, name: &Name, key: &Key, text: &Text) -> bool {
    match &**name {
        b"BASH_ALIASES" => drop(Arc::make_mut(&mut shell.aliases).insert(key.text(), text.clone())),
        b"BASH_CMDS" => shell.hash(&key.text(), Program::File(text.clone())),
        _ => {}
    }
    exists(name)
}

/// The arguments of the calls that record them, innermost first, and then an empty list for the shell itself.
fn argument_lists(shell: &Interpreter) -> impl Iterator<Item = &[Text]> {
    let lists = shell.frames.iter().rev().filter_map(|frame| Some(frame.arguments.as_ref()?.get()));
    let any = lists.clone().next().is_some();
    lists.chain(any.then_some(&[][..]))
}

fn map(entries: impl Iterator<Item = (Text, Text)>) -> Value {
    let mut array = Array::new(true);
    for (key, value) in entries {
        array.set(Key::Name(key), value, false);
    }
    Value::Array(Arc::new(array))
}

/// Park and Miller's generator, folded to 15 bits as bash does, so that a seed gives the same numbers.
fn random(shell: &mut Interpreter) -> Value {
    let seed = if shell.random == 0 { 123_459_876 } else { u64::from(shell.random) };
    shell.random = (seed * 16807 % 0x7fff_ffff) as u32;
    Value::Number(((shell.random >> 16 ^ shell.random & 0xffff) & 0x7fff).into())
}
