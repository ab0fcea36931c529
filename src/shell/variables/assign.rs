//! Setting and unsetting variables, as their attributes demand.

use std::sync::Arc;

use super::*;
use crate::error::Error;
use crate::shell::expand::change_case;
use crate::shell::flow::{Flow, Stop, invalid};
use crate::shell::{Interpreter, Setting};
use crate::syntax::{Arithmetic, Parser, Subject, Text, is_name, name_length};

/// The attributes that change a value as it is assigned.
const CONVERTING: Flags = INTEGER | LOWER | UPPER | CAPITALIZE;

pub fn not_identifier(text: &[u8]) -> Error {
    invalid([b"`", text, b"'"].concat(), "not a valid identifier")
}

impl Interpreter {
    pub(in crate::shell) fn set(&mut self, name: &Name, value: impl Into<Value>) -> Flow<()> {
        self.assign(name, value.into(), false)
    }

    /// Assigns a number or a string.
    #[inline]
    pub(in crate::shell) fn assign(&mut self, name: &Name, value: Value, append: bool) -> Flow<()> {
        match self.variables.get(name) {
            Some(variable) if variable.has(REFERENCE) => self.assign_through(name, value, append),
            Some(variable) if variable.value.array().is_some() => {
                self.assign_key(name, Key::Index(0), value.scalar().unwrap_or_default(), append)
            }
            Some(variable) if variable.has(READONLY | CONVERTING) => {
                let (flags, old) = (self.writable(name)?, variable.value.scalar().filter(|_| append));
                let text = self.convert(flags, old, value.scalar().unwrap_or_default())?;
                self.store(name, text.into(), false)
            }
            None if computed::exists(name) => computed::assign(self, name, &value),
            _ => self.store(name, value, append),
        }
    }

    #[inline]
    fn store(&mut self, name: &Name, value: Value, append: bool) -> Flow<()> {
        let exported = if self.on(Setting::ALLEXPORT) { EXPORTED } else { 0 };
        let stored = self.variables.update(name, |variable| {
            variable.flags |= exported;
            match &mut variable.value {
                old if !append => *old = value,
                old => {
                    let more = value.scalar().unwrap_or_default();
                    Limit::String.check(old.bytes() + more.len())?;
                    let mut text = std::mem::take(old).scalar().unwrap_or_default();
                    text.push(&more);
                    *old = Value::Text(text);
                }
            }
            Ok::<(), Error>(())
        });
        Ok(stored??)
    }

    fn assign_through(&mut self, name: &Name, value: Value, append: bool) -> Flow<()> {
        let text = value.scalar().unwrap_or_default();
        match self.referent(name) {
            Some(Subject::Variable(target)) => self.assign(&target, value, append),
            Some(Subject::Element(array, subscript)) => self.assign_element(&array, &subscript, text, append),
            Some(_) => Err(invalid(name.text(), "bad array subscript").into()),
            None if self.plain(name).is_some_and(|target| !target.is_empty()) => Err(Stop::Abort),
            None if name_length(&text) == 0 => Err(not_identifier(&text).into()),
            None => self.store(name, value, false),
        }
    }

    /// The attributes of `name`, or an error if it is read-only.
    pub(in crate::shell) fn writable(&self, name: &Name) -> Result<Flags> {
        let flags = self.variables.get(name).map_or_else(|| computed::flags(name), |variable| variable.flags);
        if flags & READONLY == 0 { Ok(flags) } else { Err(invalid(name.text(), "readonly variable")) }
    }

    /// The value that a variable with these attributes gets. With `old`, `text` is added to that.
    fn convert(&mut self, flags: Flags, old: Option<Text>, text: Text) -> Flow<Text> {
        if flags & INTEGER != 0 {
            let mut number = |text: &[u8]| self.evaluate_text(text).map_err(|stop| self.unrecoverable(stop));
            return Ok(Text::number(number(&old.unwrap_or_default())?.wrapping_add(number(&text)?)));
        }
        let mut whole = old.unwrap_or_default();
        whole.push(&text);
        Ok(match flags {
            _ if flags & UPPER != 0 => change_case(&whole, b'^', true, None),
            _ if flags & LOWER != 0 => change_case(&whole, b',', true, None),
            _ => change_case(&change_case(&whole, b',', true, None), b'^', false, None),
        })
    }

    pub(in crate::shell) fn assign_element(
        &mut self,
        name: &Name,
        subscript: &Arithmetic,
        text: Text,
        append: bool,
    ) -> Flow<()> {
        if self.refers_to_element(name) {
            self.whole_holder(name)?;
        }
        match self.key(name, subscript)?.filter(|_| !subscript.word.source.is_empty()) {
            Some(key) => self.assign_key(name, key, text, append),
            None => Err(invalid(format!("{name}[{}]", subscript.word.source), "bad array subscript").into()),
        }
    }

    pub(in crate::shell) fn assign_key(&mut self, name: &Name, key: Key, mut text: Text, mut append: bool) -> Flow<()> {
        let name = &*self.holder(name);
        let flags = self.writable(name)?;
        if flags & CONVERTING != 0 {
            let old = if std::mem::take(&mut append) { self.value(name)?.element(&key) } else { None };
            text = self.convert(flags, old, text)?;
        }
        if self.variables.get(name).is_none() && computed::assign_key(self, name, &key, &text) {
            return Ok(());
        }
        let length = self.change_array(name, |array| array.set(key, text, append))?;
        Ok(Limit::String.check(length)?)
    }

    fn change_array<T>(&mut self, name: &Name, change: impl FnOnce(&mut Array) -> T) -> Result<T> {
        self.variables.update(name, |variable| {
            let mut array = std::mem::take(&mut variable.value).into_array(false);
            let result = change(Arc::make_mut(&mut array));
            (variable.value, variable.flags) = (Value::Array(array), variable.flags & !(BLANK | REFERENCE));
            result
        })
    }

    /// `name=(…)` and `name+=(…)`.
    pub(in crate::shell) fn assign_array(&mut self, name: &Name, items: Vec<Item>, append: bool) -> Flow<()> {
        let name = &*self.whole_holder(name)?;
        self.writable(name)?;
        let (associative, mut next) = self.change_array(name, |array| {
            if !append {
                *array = Array::new(array.is_associative());
            }
            (array.is_associative(), array.end())
        })?;
        let in_pairs = associative && items.first().is_some_and(|item| item.key.is_none());
        let mut items = items.into_iter();
        while let Some(Item { key, append, mut value }) = items.next() {
            let key = match key {
                _ if in_pairs => {
                    Key::Name(std::mem::replace(&mut value, items.next().map(|item| item.value).unwrap_or_default()))
                }
                Some(key) if associative => Key::Name(key),
                Some(key) => match self.evaluate_text(&key)? {
                    index @ ..0 => Key::Index(index + self.value(name)?.array().map_or(0, Array::end)),
                    index => Key::Index(index),
                },
                None if associative => {
                    self.report(invalid(
                        format!("{name}: {value}"),
                        "must use subscript when assigning associative array",
                    ))?;
                    continue;
                }
                None => Key::Index(next),
            };
            match &key {
                Key::Index(index @ 0..) => next = index.saturating_add(1),
                Key::Name(key) if !key.is_empty() => {}
                _ => return Err(invalid(format!("{name}[{}]", key.text()), "bad array subscript").into()),
            }
            self.assign_key(name, key, value, append)?;
        }
        Ok(())
    }

    /// Makes `name` an indexed array of `values`.
    pub(in crate::shell) fn set_list(&mut self, name: &Name, values: Vec<Text>) -> Flow<()> {
        let name = &*self.holder(name);
        if self.variables.get(name).is_some_and(|variable| variable.value.is_associative()) {
            return Err(invalid(name.text(), "not an indexed array").into());
        }
        if self.writable(name)? & CONVERTING != 0 {
            let items = values.into_iter().map(|value| Item { key: None, append: false, value });
            return self.assign_array(name, items.collect(), false);
        }
        let value = Value::list(values);
        Ok(self
            .variables
            .update(name, |variable| (variable.value, variable.flags) = (value, variable.flags & !BLANK))?)
    }

    /// Assigns to `name` or `name[subscript]`, given as text.
    pub(in crate::shell) fn assign_to(&mut self, reference: &Text, text: Text) -> Flow<()> {
        if is_name(reference) {
            return self.set(&Name::new(reference.clone()), text);
        }
        match Parser::reference(reference) {
            Some(Subject::Element(name, subscript)) => self.assign_element(&name, &subscript, text, false),
            _ => Err(not_identifier(reference).into()),
        }
    }

    /// Unsets the variable itself, even if it is a name reference.
    pub(in crate::shell) fn unset(&mut self, name: &Name) -> Result<()> {
        self.writable(name).map_err(|_| invalid(name.text(), "cannot unset: readonly variable"))?;
        let scope = self.variables.get(name).map_or(0, |variable| variable.scope);
        // A function's own variable stays local, and a computed one must not come back.
        if (scope > 0 && Some(scope) == self.local_scope()) || (scope == 0 && computed::exists(name)) {
            return self.variables.update(name, |variable| (variable.value, variable.flags) = (Value::Unset, 0));
        }
        self.variables.remove(name);
        Ok(())
    }

    pub(in crate::shell) fn unset_subject(&mut self, subject: &Subject) -> Flow<()> {
        let (Subject::Variable(name) | Subject::Element(name, _) | Subject::Elements(name, _)) = subject else {
            return Ok(());
        };
        let holder = self.holder(name);
        let kind = self.variables.get(&holder).and_then(|variable| variable.value.array().map(Array::is_associative));
        let key = match (subject, kind) {
            (Subject::Variable(_), _) => {
                return match self.referent(name) {
                    Some(target) => self.unset_subject(&target),
                    None => Ok(self.unset(name)?),
                };
            }
            (Subject::Element(_, subscript), _) => Some(
                self.key(name, subscript)?
                    .ok_or_else(|| invalid(format!("[{}]", subscript.word.source), "bad array subscript"))?,
            ),
            (Subject::Elements(_, star), Some(true)) => Some(Key::Name(if *star { "*" } else { "@" }.into())),
            _ => None,
        };
        self.writable(&holder).map_err(|_| invalid(name.text(), "cannot unset: readonly variable"))?;
        Ok(match (key, kind) {
            (Some(key), Some(_)) => self.change_array(&holder, |array| array.remove(&key)),
            (None, Some(_)) => self.change_array(&holder, |array| *array = Array::new(false)),
            (Some(Key::Index(0)), None) => self.unset(&holder),
            _ if self.plain(&holder).is_some() => Err(invalid(name.text(), "not an array variable")),
            _ => Ok(()),
        }?)
    }

    /// The scope of the running function's local variables.
    pub(in crate::shell) fn local_scope(&self) -> Option<u32> {
        self.frames.iter().rev().find_map(|frame| frame.scope)
    }
}
