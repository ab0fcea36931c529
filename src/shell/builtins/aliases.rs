//! `alias` and `unalias`.

use std::sync::Arc;

use bstr::ByteSlice;

use super::flags::{Flags, usage};
use super::for_each;
use crate::shell::flow::invalid;
use crate::shell::{Flow, Interpreter};
use crate::syntax::Text;
use crate::text::quote;

/// The command that would define the alias.
pub fn definition(name: &[u8], value: &[u8]) -> Vec<u8> {
    [b"alias ", name, b"=", &quote::single(value)].concat()
}

pub fn alias(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let (flags, operands) = Flags::parse(arguments, "p")?;
    if flags.has(b'p') || operands.is_empty() {
        shell.aliases.iter().try_for_each(|(name, value)| shell.print_line(&[&definition(name, value)]))?;
    }
    for_each(shell, operands, |shell, operand| {
        match operand.split_once_str("=").filter(|(name, _)| !name.is_empty()) {
            Some((name, _)) if name.find_byteset(" \t\n|&;()<>'\"`\\$/").is_some() => {
                return Err(invalid([b"`", name, b"'"].concat(), "invalid alias name").into());
            }
            Some((name, value)) => drop(Arc::make_mut(&mut shell.aliases).insert(name.into(), value.into())),
            None => shell.print_line(&[&definition(
                operand,
                shell.aliases.get(operand).ok_or_else(|| invalid(operand, "not found"))?,
            )])?,
        }
        Ok(0)
    })
}

pub fn unalias(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let (flags, names) = Flags::parse(arguments, "a")?;
    if flags.has(b'a') {
        shell.aliases = Arc::default();
        return Ok(0);
    }
    names.first().ok_or_else(usage)?;
    for_each(shell, names, |shell, name| {
        Ok(Arc::make_mut(&mut shell.aliases).remove(name).map(|_| 0).ok_or_else(|| invalid(name, "not found"))?)
    })
}
