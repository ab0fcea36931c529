//! Reading variables, through name references and subscripts.

use std::borrow::Cow;

use super::{Key, REFERENCE, Value, Variable, computed, not_identifier};
use crate::shell::Interpreter;
use crate::shell::flow::{Flow, invalid};
use crate::syntax::{Arithmetic, Name, Parser, Subject, Text, is_name};

/// How many name references bash follows in a row.
const MOST_REFERENCES: usize = 8;

impl Interpreter {
    /// The text of a variable that the shell itself uses, such as `IFS`.
    #[inline]
    pub(in crate::shell) fn plain(&self, name: &Name) -> Option<Text> {
        self.variables.get(name)?.value.scalar()
    }

    /// The variable itself, even if it is a name reference.
    pub(in crate::shell) fn variable(&mut self, name: &Name) -> Option<Variable> {
        self.variables.get(name).cloned().or_else(|| computed::get(self, name))
    }

    /// What `name` stands for, if it is a name reference with a target.
    #[inline]
    pub(in crate::shell) fn referent(&self, name: &Name) -> Option<Subject> {
        self.variables.get(name).filter(|variable| variable.has(REFERENCE)).and_then(|_| self.follow(name))
    }

    fn follow(&self, name: &Name) -> Option<Subject> {
        let mut target = self.plain(name).filter(|target| !target.is_empty())?;
        for _ in 0..MOST_REFERENCES {
            if !is_name(&target) {
                return Parser::reference(&target);
            }
            let next = Name::new(target);
            match self.variables.get(&next).filter(|next| next.has(REFERENCE)).and_then(|next| next.value.scalar()) {
                Some(further) => target = further,
                None => return Some(Subject::Variable(next)),
            }
        }
        self.warn(format!("warning: {name}: circular name reference"));
        None
    }

    /// Whether `name` stands for one element. bash reads through such a reference only for a plain `$name`.
    pub(in crate::shell) fn refers_to_element(&self, name: &Name) -> bool {
        let direct = |variable: &Variable| {
            variable.has(REFERENCE) && variable.value.scalar().is_some_and(|target| target.ends_with(b"]"))
        };
        self.variables.get(name).is_some_and(direct)
    }

    /// The name of the variable that holds what `name` stands for.
    #[inline]
    pub(in crate::shell) fn holder<'a>(&self, name: &'a Name) -> Cow<'a, Name> {
        match self.referent(name) {
            Some(Subject::Variable(name) | Subject::Element(name, _) | Subject::Elements(name, _)) => Cow::Owned(name),
            _ => Cow::Borrowed(name),
        }
    }

    /// As [`Self::holder`], for what can't be done to a single element.
    pub(in crate::shell) fn whole_holder<'a>(&self, name: &'a Name) -> Flow<Cow<'a, Name>> {
        match self.referent(name) {
            Some(Subject::Element(..) | Subject::Elements(..)) => {
                Err(not_identifier(&self.plain(name).unwrap_or_default()).into())
            }
            _ => Ok(self.holder(name)),
        }
    }

    #[inline]
    pub(in crate::shell) fn value(&mut self, name: &Name) -> Flow<Value> {
        match self.variables.get(name) {
            Some(variable) if !variable.has(REFERENCE) => Ok(variable.value.clone()),
            Some(_) if self.refers_to_element(name) => Ok(Value::Unset),
            Some(_) => self.referenced_value(name),
            None => Ok(computed::get(self, name).map(|variable| variable.value).unwrap_or_default()),
        }
    }

    /// What `$name` gives, if it is set.
    #[inline]
    pub(in crate::shell) fn scalar(&mut self, name: &Name) -> Flow<Option<Text>> {
        match self.variables.get(name) {
            Some(variable) if !variable.has(REFERENCE) => Ok(variable.value.scalar()),
            Some(_) => Ok(self.referenced_value(name)?.scalar()),
            None => Ok(self.value(name)?.scalar()),
        }
    }

    fn referenced_value(&mut self, name: &Name) -> Flow<Value> {
        Ok(match self.follow(name) {
            Some(Subject::Variable(target)) => {
                self.variable(&target).map(|variable| variable.value).unwrap_or_default()
            }
            Some(Subject::Element(array, subscript)) => self
                .called(|shell| shell.deeper(|shell| shell.element(&array, &subscript)))?
                .map_or(Value::Unset, Value::Text),
            Some(Subject::Elements(array, _)) => {
                let values = self.variable(&array).unwrap_or_default().value.into_array(false).slice(0, usize::MAX);
                bstr::join(" ", values).into()
            }
            _ => Value::Unset,
        })
    }

    pub(in crate::shell) fn element(&mut self, name: &Name, subscript: &Arithmetic) -> Flow<Option<Text>> {
        let Some(key) = self.key(name, subscript)? else {
            self.report(invalid(name.text(), "bad array subscript"))?;
            return Ok(None);
        };
        match self.variables.get(name) {
            Some(variable) if !variable.has(REFERENCE) => Ok(variable.value.element(&key)),
            _ => Ok(self.value(name)?.element(&key)),
        }
    }

    /// Works out a subscript of the array `name`. `None` if it is an empty key, or an index before the start.
    pub(in crate::shell) fn key(&mut self, name: &Name, subscript: &Arithmetic) -> Flow<Option<Key>> {
        let holder = self.holder(name);
        let associative = match self.variables.get(&holder) {
            Some(variable) => variable.value.is_associative(),
            None => computed::is_associative(&holder),
        };
        if associative {
            let key = self.expand_string(&subscript.word)?;
            return Ok((!key.is_empty()).then_some(Key::Name(key)));
        }
        let mut index = self.arithmetic(subscript).map_err(|stop| self.unrecoverable(stop))?;
        if index < 0 {
            index += self.value(name)?.array().map_or(0, |array| array.end());
        }
        Ok((index >= 0).then_some(Key::Index(index)))
    }

    /// `test -v`.
    pub(in crate::shell) fn is_set(&mut self, reference: &[u8]) -> Flow<bool> {
        Ok(match Parser::reference(reference) {
            Some(Subject::Variable(name)) => self.value(&name)?.scalar().is_some(),
            Some(Subject::Element(name, subscript)) => self.element(&name, &subscript)?.is_some(),
            Some(Subject::Elements(name, star)) => match self.value(&name)? {
                value if value.is_associative() => {
                    value.element(&Key::Name(if star { "*" } else { "@" }.into())).is_some()
                }
                value => value.into_array(false).len() > 0,
            },
            Some(Subject::Positional(number)) => number <= self.arguments.get().len(),
            _ => false,
        })
    }

    /// The names of all variables, in order.
    pub fn variable_names(&self) -> Vec<Name> {
        let computed = computed::names().filter(|name| self.variables.get(name).is_none());
        let mut names: Vec<Name> = self.variables.iter().map(|(name, _)| name.clone()).chain(computed).collect();
        names.retain(|name| is_name(name));
        names.sort_by(|a, b| a.text().cmp(b.text()));
        names
    }
}
