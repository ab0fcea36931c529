//! `declare`, and `local`, `export` and `readonly`, which are it with some options fixed.

use std::sync::Arc;

use super::flags::Flags;
use super::for_each;
use crate::error::Error;
use crate::shell::flow::invalid;
use crate::shell::variables::{
    self, ATTRIBUTES, BLANK, CAPITALIZE, EXPORTED, Item, KEPT, LOWER, READONLY, REFERENCE, TEMPORARY, TRACE, UPPER,
    Value, Variable, not_identifier,
};
use crate::shell::{Flow, Interpreter, Setting};
use crate::syntax::{Name, Parser, Subject, Text, name_length, print, subscript_length};

const LETTERS: &str = "+aAcfFgiIlnprtux";

#[derive(Clone, Copy, Default)]
struct Request {
    add: variables::Flags,
    remove: variables::Flags,
    /// `Some(true)` for `-A`, `Some(false)` for `-a`.
    associative: Option<bool>,
    /// `+a` or `+A`.
    removes_array: bool,
    /// The scope to make local variables in.
    scope: Option<u32>,
    global: bool,
    inherit: bool,
}

/// `name[subscript]+=value`, in pieces.
struct Operand<'a> {
    name: Name,
    /// The name with its subscript, if it has one.
    element: Option<&'a [u8]>,
    append: bool,
    value: Option<&'a [u8]>,
    /// The elements of an array written in place.
    items: Option<Vec<Item>>,
}

pub fn declare(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let (flags, operands) = Flags::parse(arguments, LETTERS)?;
    let scope = shell.local_scope().filter(|_| !flags.has(b'g'));
    run(shell, &flags, Request { scope, global: flags.has(b'g'), ..Request::from(&flags) }, operands)
}

pub fn local(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    if shell.local_scope().is_none() {
        return Err(Error::invalid("can only be used in a function").into());
    }
    declare(shell, arguments)
}

pub fn export(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let (flags, operands) = Flags::parse(arguments, "fnpaA")?;
    let (add, remove) = if flags.has(b'n') && !operands.is_empty() { (0, EXPORTED) } else { (EXPORTED, 0) };
    run(shell, &flags, Request { add, remove, ..Request::from(&flags) }, operands)
}

pub fn readonly(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let (flags, operands) = Flags::parse(arguments, "aAfp")?;
    run(shell, &flags, Request { add: READONLY, ..Request::from(&flags) }, operands)
}

impl From<&Flags<'_>> for Request {
    fn from(flags: &Flags) -> Request {
        let mut request = Request::default();
        if flags.is_empty() {
            return request;
        }
        for (letter, flag) in ATTRIBUTES {
            request.add |= if flags.has(letter) { flag } else { 0 };
            request.remove |= if flags.removes(letter) { flag } else { 0 };
        }
        for case in [LOWER, UPPER, CAPITALIZE].into_iter().filter(|case| request.add & case != 0) {
            request.remove |= (LOWER | UPPER | CAPITALIZE) & !case;
        }
        request.associative = (flags.has(b'A') || flags.has(b'a')).then(|| flags.has(b'A'));
        Request { inherit: flags.has(b'I'), removes_array: flags.removes(b'a') || flags.removes(b'A'), ..request }
    }
}

fn run(shell: &mut Interpreter, flags: &Flags, request: Request, operands: &[Text]) -> Flow {
    let only_marks = matches!(shell.builtin, "export" | "readonly");
    let mut arrays = std::mem::take(&mut shell.array_arguments).into_iter().peekable();
    if flags.has(b'f') || flags.has(b'F') {
        return functions(shell, flags, request, operands);
    }
    if operands.is_empty() {
        return list(shell, flags, request);
    }
    for_each(shell, operands, |shell, text| {
        if flags.has(b'p') && !only_marks {
            let name = Name::new(text.clone());
            let variable =
                shell.variable(&name).filter(|found| shell.builtin != "local" || Some(found.scope) == request.scope);
            let variable = variable.ok_or_else(|| invalid(text, "not found"))?;
            return Ok(shell.print_line(&[&variables::declaration(&name, &variable)]).map(|()| 0)?);
        }
        if text == "-" && shell.builtin == "local" {
            let options = shell.options;
            shell
                .frames
                .iter_mut()
                .rfind(|frame| frame.scope.is_some())
                .map(|frame| frame.saved_options.get_or_insert(options));
            return Ok(0);
        }
        let items = arrays.next_if(|(target, _)| target == text).map(|(_, items)| items);
        let operand = Operand::parse(text, items).ok_or_else(|| not_identifier(text))?;
        if let Some(element) = operand.element.filter(|_| only_marks) {
            return Err(not_identifier(element).into());
        }
        if let Some(value) =
            operand.value.filter(|_| only_marks && operand.items.is_none() && shell.on(Setting::XTRACE))
        {
            shell.trace_assignment(&text[..text.len() - value.len()], value)?;
        }
        // `export` and `readonly` make an array only of what they assign.
        let associative = request.associative.filter(|_| !only_marks || operand.value.is_some());
        declare_one(shell, Request { associative, ..request }, operand)?;
        let is_both = flags.has(b'a') && flags.has(b'A');
        if is_both { Err(invalid(text, "cannot convert associative to indexed array").into()) } else { Ok(0) }
    })
}

impl<'a> Operand<'a> {
    fn parse(text: &'a [u8], items: Option<Vec<Item>>) -> Option<Operand<'a>> {
        let length = Some(name_length(text)).filter(|length| *length > 0)?;
        let end = length + subscript_length(&text[length..]).filter(|length| *length > 2).unwrap_or(0);
        let (append, value) = match &text[end..] {
            [] => (false, None),
            [b'=', value @ ..] => (false, Some(value)),
            [b'+', b'=', value @ ..] => (true, Some(value)),
            _ => return None,
        };
        Some(Operand {
            name: Name::new(&text[..length]),
            element: (end > length).then(|| &text[..end]),
            append,
            value,
            items,
        })
    }
}

fn declare_one(shell: &mut Interpreter, request: Request, mut operand: Operand) -> Flow<()> {
    if let Some(scope) = request.scope {
        if shell.variables.get(&operand.name).is_none_or(|variable| variable.scope == 0) {
            shell.writable(&operand.name)?;
        }
        shell.variables.bind(&operand.name, scope, request.inherit || shell.on(Setting::LOCALVAR_INHERIT));
    }
    let about_reference = (request.add | request.remove) & REFERENCE != 0;
    if !about_reference && shell.referent(&operand.name).is_some() {
        if let (Some(Subject::Element(..)), Some(value)) = (shell.referent(&operand.name), operand.value) {
            return shell.assign(&operand.name, value.into(), operand.append);
        }
        if matches!(shell.builtin, "export" | "readonly")
            && let Err(stop) = shell.whole_holder(&operand.name)
        {
            return shell.attempt::<()>(shell.builtin, Err(stop)).map(drop);
        }
        operand.name = shell.holder(&operand.name).into_owned();
    }
    if !request.global {
        return apply(shell, request, operand);
    }
    let name = operand.name.clone();
    let locals = shell.variables.lift_locals(&name);
    let result = apply(shell, request, operand);
    shell.variables.restore_locals(&name, locals);
    result
}

fn apply(shell: &mut Interpreter, request: Request, mut operand: Operand) -> Flow<()> {
    let name = &operand.name.clone();
    if operand.value.is_some() || request.remove & READONLY != 0 {
        shell.writable(name)?;
    }
    if request.add & REFERENCE != 0 && request.associative.is_none() {
        return make_reference(shell, request, &operand);
    }
    let existing =
        shell.variables.get(name).and_then(|variable| variable.value.array().map(|array| array.is_associative()));
    match (existing, request.associative) {
        (Some(_), _) if request.removes_array => {
            return Err(invalid(name.text(), "cannot destroy array variables in this way").into());
        }
        (Some(false), Some(true)) => {
            return Err(invalid(name.text(), "cannot convert indexed to associative array").into());
        }
        (Some(true), Some(false)) => {
            return Err(invalid(name.text(), "cannot convert associative to indexed array").into());
        }
        _ => {}
    }
    let associative = existing.or(request.associative).or(operand.element.map(|_| false));
    if let (Some(associative), None, Some(value @ [b'(', .., b')'])) = (associative, &operand.items, operand.value) {
        let word = Parser::array_literal(value).map_err(|error| Error::invalid(error.message))?;
        operand.items =
            Some(shell.called(|shell| shell.expand_elements(word.array().unwrap_or_default(), associative))?);
    }
    // A computed variable stays so, and `export -n` makes no variable.
    let unknown = shell.variables.get(name).is_none();
    if unknown && shell.variable(name).is_some() {
        let exported = &mut shell.memory_mut().exported;
        exported.retain(|other| other != name || (request.add | request.remove) & EXPORTED == 0);
        exported.extend((request.add & EXPORTED != 0).then(|| name.clone()));
    } else if !(unknown && shell.builtin == "export" && request.add == 0) {
        shell.variables.update(name, |variable| set_attributes(variable, request, associative))?;
    }
    match (operand.items, operand.value, operand.element.and_then(Parser::reference)) {
        (Some(items), ..) => shell.assign_array(name, items, operand.append)?,
        (_, Some(value), Some(Subject::Element(_, subscript))) => {
            shell.assign_element(name, &subscript, value.into(), operand.append)?
        }
        (_, Some(value), _) => shell.assign(name, value.into(), operand.append)?,
        _ => {}
    }
    // `set -a` may have exported it again.
    if request.remove & EXPORTED != 0 && shell.variables.get(name).is_some() {
        shell.variables.update(name, |variable| variable.flags &= !EXPORTED)?;
    }
    if request.add & READONLY != 0 {
        shell.variables.update(name, |variable| variable.flags |= READONLY)?;
    }
    Ok(())
}

/// All but read-only, which must wait for the value.
fn set_attributes(variable: &mut Variable, request: Request, associative: Option<bool>) {
    variable.flags = (variable.flags | request.add & !(READONLY | REFERENCE)) & !request.remove;
    if variable.has(TEMPORARY) && request.add & (EXPORTED | READONLY) != 0 && request.scope.is_none() {
        variable.flags |= KEPT;
    }
    if let Some(associative) = associative {
        variable.flags |= if variable.is_set() { 0 } else { BLANK };
        variable.value = Value::Array(std::mem::take(&mut variable.value).into_array(associative));
    }
}

fn make_reference(shell: &mut Interpreter, request: Request, operand: &Operand) -> Flow<()> {
    let name = &operand.name;
    let target = operand.value.map(Text::from).or_else(|| shell.plain(name));
    if operand.items.is_some()
        || operand.element.is_some()
        || shell.variables.get(name).is_some_and(|found| found.value.array().is_some())
    {
        return Err(invalid(name.text(), "reference variable cannot be an array").into());
    }
    let mut value = target.clone().map_or(Value::Unset, Value::Text);
    match &target {
        Some(target) if name_length(target) == 0 || Parser::reference(target).is_none() => {
            return Err(invalid(format!("`{target}'"), "invalid variable name for name reference").into());
        }
        Some(_) if operand.value.is_none() => {}
        Some(target) if target == name.text() && request.scope.is_none() => {
            return Err(invalid(target, "nameref variable self references not allowed").into());
        }
        // `local -n list=$1` where the caller's variable is called `list` too: the local one must not hide it.
        Some(target) if target == name.text() => {
            shell.warn(format!("warning: {name}: circular name reference"));
            shell.variables.remove(name);
            return Ok(());
        }
        _ => {}
    }
    Ok(shell.variables.update(name, |variable| {
        std::mem::swap(&mut variable.value, &mut value);
        variable.flags = (variable.flags | request.add) & !request.remove;
    })?)
}

fn list(shell: &mut Interpreter, flags: &Flags, request: Request) -> Flow {
    if flags.all().all(|(letter, _)| flags.removes(letter)) && matches!(shell.builtin, "declare" | "typeset") {
        return super::settings::print_all(shell);
    }
    let mut out = Vec::new();
    for name in shell.variable_names() {
        let Some(variable) = shell.variable(&name) else { continue };
        let kind = variable.value.array().map(|array| array.is_associative());
        if (request.add == 0 || variable.has(request.add))
            && (request.associative.is_none() || request.associative == kind)
            && (shell.builtin != "local" || Some(variable.scope) == request.scope)
        {
            out.extend(variables::declaration(&name, &variable));
            out.push(b'\n');
        }
    }
    Ok(shell.print(&out).map(|()| 0)?)
}

fn functions(shell: &mut Interpreter, flags: &Flags, request: Request, operands: &[Text]) -> Flow {
    let mut all: Vec<Text> = Vec::new();
    if operands.is_empty() {
        let wanted =
            shell.functions.iter().filter(|(_, function)| request.add == 0 || function.flags & request.add != 0);
        all.extend(wanted.map(|(name, _)| name.text().clone()));
        all.sort();
    }
    for_each(shell, if operands.is_empty() { &all } else { operands }, |shell, text| {
        let name = Name::new(text.clone());
        let Some(function) = shell.functions.get(&name) else {
            return match shell.builtin {
                "export" | "readonly" => Err(invalid(text, "not a function").into()),
                _ if flags.has(b'p') => Err(invalid(text, "not found").into()),
                _ => Ok(1),
            };
        };
        if !operands.is_empty() && request.add | request.remove != 0 {
            let flags = (function.flags | request.add) & !(request.remove & !READONLY);
            Arc::make_mut(&mut shell.functions).entry(name).and_modify(|function| function.flags = flags);
            return Ok(0);
        }
        let letters =
            variables::attribute_letters(&Variable::new(Value::Unset, function.flags & (READONLY | TRACE | EXPORTED)));
        let in_full = operands.is_empty() || flags.has(b'p');
        if !flags.has(b'F') {
            shell.print_line(&[&print::function(&name, &function.body)])?;
        } else if !in_full && shell.on(Setting::EXTDEBUG) {
            let file = function.file.clone().unwrap_or("main".into());
            shell.print_line(&[text, b" ", &Text::number(function.body.line), b" ", &file])?;
        } else if !in_full {
            shell.print_line(&[text])?;
        }
        if in_full && (flags.has(b'F') || !letters.is_empty()) {
            shell.print_line(&[b"declare -f", &letters, b" ", text])?;
        }
        Ok(0)
    })
}
