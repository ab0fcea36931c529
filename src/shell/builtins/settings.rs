//! `set`, `shopt` and `shift`.

use super::control::sole_number;
use super::flags::Flags;
use super::for_each;
use crate::error::{Error, Result};
use crate::shell::flow::invalid;
use crate::shell::variables::{READONLY, Variable, array_literal};
use crate::shell::{Arguments, Flow, Interpreter, Setting};
use crate::syntax::{Text, print};
use crate::text::quote;

pub fn set(shell: &mut Interpreter, mut words: &[Text]) -> Flow {
    if words.is_empty() {
        return print_all(shell);
    }
    let (mut options, mut replaces) = (shell.options, false);
    while let [word, rest @ ..] = words
        && let [sign @ (b'-' | b'+'), letters @ ..] = &word[..]
    {
        words = rest;
        if word == "--" || word == "-" {
            replaces = word == "--";
            [Setting::XTRACE, Setting::VERBOSE]
                .into_iter()
                .filter(|_| !replaces)
                .for_each(|setting| options.set(setting, false));
            break;
        }
        for &letter in letters {
            if letter != b'o' {
                let setting =
                    Setting::lettered(letter).ok_or_else(|| Error::usage("invalid option").about([*sign, letter]))?;
                options.set(setting, *sign == b'-');
            } else if words.first().is_none_or(|name| matches!(name[..], [] | [b'-' | b'+', ..])) {
                Setting::all(true).try_for_each(|setting| show(shell, setting, true, *sign == b'+'))?;
            } else if let Some(name) = words.split_off_first() {
                let Some(setting) = Setting::named(name, true) else {
                    return Ok(shell.complain(invalid(name, "invalid option name")).map(|_| 2)?);
                };
                options.set(setting, *sign == b'-');
            }
        }
    }
    shell.options = options;
    if replaces || !words.is_empty() {
        shell.arguments = Arguments::new(words.to_vec());
    }
    Ok(0)
}

/// Every variable and function, as a bare `set` shows them.
pub fn print_all(shell: &mut Interpreter) -> Flow {
    for name in shell.variable_names() {
        // The computed variables that bash lists are those that have values before they are first read.
        let stored = shell.variables.get(&name).is_some();
        let listed = |variable: &Variable| variable.is_set() && (stored || variable.has(READONLY));
        let Some(variable) = shell.variable(&name).filter(listed) else { continue };
        let scalar = |text: Text| match quote::is_printable(&text) {
            _ if text.is_empty() => Vec::new(),
            true => quote::if_needed(&text),
            false => quote::ansi_c(&text),
        };
        let value = variable.value.array().map(array_literal).or_else(|| variable.value.scalar().map(scalar));
        shell.print_line(&[&name, b"=", &value.unwrap_or_default()])?;
    }
    let mut functions: Vec<_> = shell.functions.iter().filter(|_| !shell.on(Setting::POSIX)).collect();
    functions.sort_by_key(|(name, _)| name.text());
    functions
        .into_iter()
        .try_for_each(|(name, function)| shell.print_line(&[&print::function(name, &function.body)]))?;
    Ok(0)
}

fn show(shell: &Interpreter, setting: Setting, of_set: bool, as_command: bool) -> Result<()> {
    let (name, on) = (setting.name(), shell.on(setting));
    let line = match (as_command, of_set) {
        (false, _) => format!("{name:<15}\t{}\n", if on { "on" } else { "off" }),
        (true, true) => format!("set {}o {name}\n", if on { '-' } else { '+' }),
        (true, false) => format!("shopt -{} {name}\n", if on { 's' } else { 'u' }),
    };
    shell.print(line.as_bytes())
}

pub fn shopt(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let (flags, names) = Flags::parse(arguments, "pqsuo")?;
    if flags.has(b's') && flags.has(b'u') {
        return Err(Error::invalid("cannot set and unset shell options simultaneously").into());
    }
    let (of_set, wanted) = (flags.has(b'o'), flags.last_of(b"su").map(|letter| letter == b's'));
    if names.is_empty() {
        let mut shown =
            Setting::all(of_set).filter(|&setting| !flags.has(b'q') && wanted.is_none_or(|on| on == shell.on(setting)));
        shown.try_for_each(|setting| show(shell, setting, of_set, flags.has(b'p')))?;
        return Ok(0);
    }
    for_each(shell, names, |shell, name| {
        let unknown = if of_set { "invalid option name" } else { "invalid shell option name" };
        let setting = Setting::named(name, of_set).ok_or_else(|| invalid(name, unknown))?;
        match wanted {
            Some(on) => shell.options.set(setting, on),
            None if flags.has(b'q') => {}
            None => show(shell, setting, of_set, flags.has(b'p'))?,
        }
        Ok((wanted.is_none() && !shell.on(setting)).into())
    })
}

pub fn shift(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let count = sole_number(shell, arguments)??.unwrap_or(1);
    match usize::try_from(count) {
        Ok(count) if count <= shell.arguments.get().len() => shell.arguments.shifted += count,
        Ok(_) if !shell.on(Setting::SHIFT_VERBOSE) => return Ok(1),
        _ => return Err(invalid(count.to_string(), "shift count out of range").into()),
    }
    Ok(0)
}
