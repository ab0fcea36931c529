//! Builtins about what a name would run.

use super::flags::Flags;
use super::{aliases, builtin_names, for_each, is_special};
use crate::shell::flow::invalid;
use crate::shell::variables::DEFAULT_PATH;
use crate::shell::{Flow, Interpreter, Setting};
use crate::syntax::{KEYWORDS, Name, Text, print};
use crate::text::quote;
use crate::vfs::Access;

/// One thing that a name stands for.
struct Meaning {
    /// As `type -t` prints it.
    kind: &'static str,
    /// As `command -v` prints it.
    short: Vec<u8>,
    /// What follows `NAME is `.
    long: Vec<u8>,
}

/// All that `text` stands for, starting with what would run.
fn meanings(shell: &Interpreter, text: &Text, search: &[u8]) -> Vec<Meaning> {
    let name = Name::new(text.clone());
    let named = |kind, long: &[u8]| Meaning { kind, short: text.to_vec(), long: long.to_vec() };
    let alias = shell.aliases.get(text).filter(|_| shell.on(Setting::EXPAND_ALIASES)).map(|value| Meaning {
        kind: "alias",
        short: aliases::definition(text, value),
        long: [b"aliased to `", &value[..], b"'"].concat(),
    });
    let keyword = KEYWORDS.iter().any(|keyword| text == *keyword).then(|| named("keyword", b"a shell keyword"));
    let function = shell
        .functions
        .get(&name)
        .map(|function| named("function", &[b"a function\n", &print::function(&name, &function.body)[..]].concat()));
    let builtin = shell.find_builtin(&name).map(|_| named("builtin", b"a shell builtin"));
    let hashed = shell.memory.hashed.get(text).map(|path| Meaning {
        kind: "file",
        short: path.to_vec(),
        long: format!("hashed ({path})").into(),
    });
    let files = shell.find_programs(text, search, Access::Execute).map(|found| found.path(text).to_vec());
    let files = files.map(|path| Meaning { kind: "file", short: path.clone(), long: path });
    [alias, keyword, function, builtin, hashed].into_iter().flatten().chain(files).collect()
}

pub fn describe_type(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let (flags, names) = Flags::parse(arguments, "afptP")?;
    let style = flags.last_of(b"ptP");
    for_each(shell, names, |shell, name| {
        let mut meanings = meanings(shell, name, &shell.search_path());
        meanings.retain(|meaning| {
            !(flags.has(b'f') && meaning.kind == "function") && (!flags.has(b'P') || meaning.kind == "file")
        });
        meanings.retain(|meaning| !(flags.has(b'a') && style != Some(b'P') && meaning.long.starts_with(b"hashed")));
        if meanings.is_empty() {
            return if style.is_none() { Err(invalid(name, "not found").into()) } else { Ok(1) };
        }
        for meaning in meanings.iter().take(if flags.has(b'a') { usize::MAX } else { 1 }) {
            match style {
                None => shell.print_line(&[name, b" is ", &meaning.long])?,
                Some(b't') => shell.print_line(&[meaning.kind.as_bytes()])?,
                Some(_) if meaning.kind == "file" => shell.print_line(&[&meaning.short])?,
                Some(_) => {}
            }
        }
        Ok(0)
    })
}

pub fn command(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let (flags, words) = Flags::parse(arguments, "pvV")?;
    let search = if flags.has(b'p') { DEFAULT_PATH.into() } else { shell.search_path() };
    let Some(first) = words.first() else { return Ok(0) };
    let Some(style) = flags.last_of(b"vV") else {
        if shell.is_refused(words)? {
            return Ok(126);
        }
        let mut words = words.to_vec();
        if flags.has(b'p') && shell.find_builtin(&Name::new(first.clone())).is_none() {
            words[0] = shell
                .find_programs(first, &search, Access::Execute)
                .next()
                .map_or(first.clone(), |found| found.path(first));
        }
        return shell
            .called(|shell| shell.deeper(|shell| shell.run_without_functions(&Name::new(words[0].clone()), &words)));
    };
    let mut status = 1;
    for name in words {
        match (meanings(shell, name, &search).first(), style) {
            (Some(meaning), b'v') => status = shell.print_line(&[&meaning.short]).map(|()| 0)?,
            (Some(meaning), _) => status = shell.print_line(&[name, b" is ", &meaning.long]).map(|()| 0)?,
            (None, b'v') => {}
            (None, _) => drop(shell.complain(invalid(name, "not found"))?),
        }
    }
    Ok(status)
}

pub fn builtin(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let words = Flags::parse(arguments, "")?.1;
    let Some((name, arguments)) = words.split_first() else { return Ok(0) };
    if shell.is_refused(words)? {
        return Ok(126);
    }
    let builtin = shell.find_builtin(&Name::new(name.clone())).ok_or_else(|| invalid(name, "not a shell builtin"))?;
    shell.called(|shell| shell.deeper(|shell| builtin.invoke(shell, arguments)))
}

pub fn enable(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let (flags, names) = Flags::parse(arguments, "anps")?;
    for name in builtin_names().filter(|name| names.is_empty() && (!flags.has(b's') || is_special(name.as_bytes()))) {
        let disabled = shell.memory.disabled.contains(&name);
        if flags.has(b'a') || flags.has(b'n') == disabled {
            shell.print_line(&[if disabled { b"enable -n " } else { b"enable " }, name.as_bytes()])?;
        }
    }
    for_each(shell, names, |shell, name| {
        let name = builtin_names().find(|known| name == *known).ok_or_else(|| invalid(name, "not a shell builtin"))?;
        let disabled = &mut shell.memory_mut().disabled;
        disabled.retain(|other| *other != name);
        disabled.extend(flags.has(b'n').then_some(name));
        Ok(0)
    })
}

/// Running a command remembers nothing, since finding it again is as quick. Only `hash` itself fills the table.
pub fn hash(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let (flags, names) = Flags::parse(arguments, "lrp:dt")?;
    if flags.has(b'r') {
        shell.memory_mut().hashed.clear();
    } else if names.is_empty() && flags.has(b'l') {
        shell.memory.hashed.iter().try_for_each(|(name, path)| {
            shell.print_line(&[b"builtin hash -p ", &quote::if_needed(path), b" ", name])
        })?;
    } else if names.is_empty() {
        shell.print(if shell.memory.hashed.is_empty() { b"hash: hash table empty\n" } else { b"hits\tcommand\n" })?;
        shell.memory.hashed.values().try_for_each(|path| shell.print_line(&[b"   0\t", path]))?;
    }
    for_each(shell, names, |shell, name| {
        let (missing, key) = (|| invalid(name, "not found"), Name::new(name.clone()));
        if flags.has(b't') && flags.has(b'l') {
            shell.print_line(&[b"builtin hash -p ", shell.memory.hashed.get(name).ok_or_else(missing)?, b" ", name])?;
        } else if flags.has(b't') {
            let label = if names.len() > 1 { format!("{name}\t") } else { String::new() };
            shell.print_line(&[label.as_bytes(), shell.memory.hashed.get(name).ok_or_else(missing)?])?;
        } else if flags.has(b'd') {
            shell.memory_mut().hashed.remove(name).ok_or_else(missing)?;
        } else if flags.has(b'p')
            || !(name.contains(&b'/') || shell.find_builtin(&key).is_some() || shell.functions.contains_key(&key))
        {
            let found = || {
                shell.find_programs(name, &shell.search_path(), Access::Execute).next().map(|found| found.path(name))
            };
            let path = flags.value(b'p').map(Text::from).or_else(found);
            shell.memory_mut().hashed.remove(name);
            shell.memory_mut().hashed.insert(name.clone(), path.ok_or_else(missing)?);
        }
        Ok(0)
    })
}
