//! Builtins about what a name would run.

use super::flags::Flags;
use super::{aliases, builtin_names, for_each, is_special};
use crate::error::Error;
use crate::shell::execute::Program;
use crate::shell::flow::invalid;
use crate::shell::{Flow, Interpreter, Setting};
use crate::syntax::{KEYWORDS, Name, Text, print};
use crate::text::quote;
use crate::vfs::Access;

/// Where `command -p` looks.
const STANDARD_PATH: &str = "/bin:/usr/bin";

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
    let hashed = shell.hashed(text).filter(|_| *search == *shell.search_path()).map(|found| found.path(text));
    let hashed =
        hashed.map(|path| Meaning { kind: "file", short: path.to_vec(), long: format!("hashed ({path})").into() });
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
    let search = if flags.has(b'p') { STANDARD_PATH.into() } else { shell.search_path() };
    let Some(first) = words.first() else { return Ok(0) };
    let Some(style) = flags.last_of(b"vV") else {
        if shell.is_refused(words)? {
            return Ok(126);
        }
        let mut words = words.to_vec();
        if flags.has(b'p') && shell.find_builtin(&Name::new(first.clone())).is_none() {
            match shell.find_programs(first, &search, Access::Execute).next() {
                Some(found) => words[0] = found.path(first),
                None => return Ok(shell.report(invalid(first, "command not found")).map(|_| 127)?),
            }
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

pub fn hash(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let (flags, names) = Flags::parse(arguments, "lrp:dt")?;
    if !shell.on(Setting::HASHALL) {
        return Err(Error::invalid("hashing disabled").into());
    }
    if let Some(letter) = flags.last_of(b"dt").filter(|_| names.is_empty()) {
        return Err(invalid([b'-', letter], "option requires an argument").into());
    }
    if flags.has(b'r') {
        shell.hashed_mut().clear();
    } else if names.is_empty() {
        list_hashed(shell, flags.has(b'l'))?;
    }
    for_each(shell, names, |shell, name| {
        let (missing, key) = (|| invalid(name, "not found"), Name::new(name.clone()));
        if flags.has(b't') {
            let path = shell.hashed(name).ok_or_else(missing)?.path(name);
            match (flags.has(b'l'), names.len()) {
                (true, _) => shell.print_line(&[b"builtin hash -p ", &path, b" ", name])?,
                (_, 1) => shell.print_line(&[&path])?,
                _ => shell.print_line(&[name, b"\t", &path])?,
            }
        } else if flags.has(b'd') {
            shell.hashed_mut().remove(name).ok_or_else(missing)?;
        } else if let Some(path) = flags.value(b'p') {
            shell.hash(name, Program::File(path.into()));
        } else if !(name.contains(&b'/') || shell.find_builtin(&key).is_some() || shell.functions.contains_key(&key)) {
            shell.hashed_mut().remove(name);
            let found = shell.find_programs(name, &shell.search_path(), Access::Execute).next();
            shell.hash(name, found.ok_or_else(missing)?);
        }
        Ok(0)
    })
}

fn list_hashed(shell: &Interpreter, as_commands: bool) -> Flow<()> {
    let all = shell.all_hashed();
    if !as_commands {
        shell.print(if all.is_empty() { b"hash: hash table empty\n" } else { b"hits\tcommand\n" })?;
    }
    for (name, path, hits) in all {
        if as_commands {
            shell.print_line(&[b"builtin hash -p ", &quote::if_needed(&path), b" ", &name])?;
        } else {
            shell.print_line(&[format!("{hits:4}\t").as_bytes(), &path])?;
        }
    }
    Ok(())
}
