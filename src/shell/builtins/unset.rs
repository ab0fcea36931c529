//! `unset`.

use std::sync::Arc;

use super::flags::Flags;
use super::for_each;
use crate::error::Error;
use crate::shell::flow::invalid;
use crate::shell::variables::{Key, READONLY, REFERENCE, not_identifier};
use crate::shell::{Flow, Interpreter};
use crate::syntax::{Arithmetic, Name, Parser, Subject, Text, Word, is_name, name_length};

pub fn unset(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let (flags, names) = Flags::parse(arguments, "fvn")?;
    if flags.has(b'f') && flags.has(b'v') {
        return Err(Error::invalid("cannot simultaneously unset a function and a variable").into());
    }
    for_each(shell, names, |shell, text| {
        let name = Name::new(text.clone());
        let subject = if is_name(text) { Some(Subject::Variable(name.clone())) } else { element(shell, text) };
        let names_function =
            !flags.has(b'v') && shell.variables.get(&name).is_none() && shell.functions.contains_key(&name);
        match subject {
            _ if flags.has(b'f') || names_function => unset_function(shell, &name)?,
            _ if flags.has(b'n') && shell.variables.get(&name).is_some_and(|variable| variable.has(REFERENCE)) => {
                shell.unset(&name)?
            }
            _ if flags.has(b'n') => {}
            Some(subject) => shell.unset_subject(&subject)?,
            None if flags.has(b'v') => return Err(not_identifier(text).into()),
            None => {}
        }
        Ok(0)
    })
}

/// `name[subscript]`. A key that the array has is taken as it stands, whatever quotes or brackets it holds.
fn element(shell: &Interpreter, text: &Text) -> Option<Subject> {
    let (name, rest) = text.split_at(Some(name_length(text)).filter(|length| *length > 0)?);
    let (name, key) = (Name::new(name), Text::from(rest.strip_prefix(b"[")?.strip_suffix(b"]")?));
    let array = shell
        .variables
        .get(&shell.holder(&name))
        .map(|variable| &variable.value)
        .filter(|value| value.is_associative());
    if array.is_some_and(|array| array.element(&Key::Name(key.clone())).is_some()) {
        return Some(Subject::Element(name, Box::new(Arithmetic { word: Word::quoted(key), expression: None })));
    }
    Parser::reference(text)
}

fn unset_function(shell: &mut Interpreter, name: &Name) -> Flow<()> {
    if shell.functions.get(name).is_some_and(|function| function.flags & READONLY != 0) {
        return Err(invalid(name.text(), "cannot unset: readonly function").into());
    }
    Arc::make_mut(&mut shell.functions).remove(name);
    Ok(())
}
