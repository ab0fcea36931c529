//! Variables and their scopes.
//!
//! One table holds the binding of each name that is now in force, and a local variable keeps the one that it
//! hides. So a look-up costs the same at any depth of calls.

mod assign;
mod computed;
mod describe;
mod environment;
mod lookup;
mod meter;
mod value;

use std::sync::Arc;

pub use assign::not_identifier;
pub use describe::{array_literal, attribute_letters, declaration, quoted_key};
pub use value::{Array, Item, Key, Value, bucket};

use self::meter::Meter;
use crate::error::Result;
use crate::stream::Limit;
use crate::syntax::{Name, NameMap};

/// A set of attributes.
pub type Flags = u16;

pub const INTEGER: Flags = 1;
pub const REFERENCE: Flags = 1 << 1;
pub const READONLY: Flags = 1 << 2;
pub const TRACE: Flags = 1 << 3;
pub const EXPORTED: Flags = 1 << 4;
pub const CAPITALIZE: Flags = 1 << 5;
pub const LOWER: Flags = 1 << 6;
pub const UPPER: Flags = 1 << 7;
/// An array that is declared but was never assigned.
pub const BLANK: Flags = 1 << 8;
/// Set for one command, as in `A=1 command`.
pub const TEMPORARY: Flags = 1 << 9;
/// Was set for one command, which then exported it or made it read-only, so it outlasts that command.
pub const KEPT: Flags = 1 << 10;

/// The letters of `declare`, in the order that it prints them.
pub const ATTRIBUTES: [(u8, Flags); 8] = [
    (b'i', INTEGER),
    (b'n', REFERENCE),
    (b'r', READONLY),
    (b't', TRACE),
    (b'x', EXPORTED),
    (b'c', CAPITALIZE),
    (b'l', LOWER),
    (b'u', UPPER),
];

pub static IFS: Name = Name::constant("IFS");
pub static OPTIND: Name = Name::constant("OPTIND");
pub static PATH: Name = Name::constant("PATH");
pub static PWD: Name = Name::constant("PWD");
pub static OLDPWD: Name = Name::constant("OLDPWD");
pub static REPLY: Name = Name::constant("REPLY");

#[derive(Clone, Default)]
pub struct Variable {
    pub value: Value,
    pub flags: Flags,
    /// 0 for a global variable.
    pub scope: u32,
    hidden: Option<Arc<Variable>>,
}

impl Variable {
    pub fn new(value: Value, flags: Flags) -> Variable {
        Variable { value, flags, scope: 0, hidden: None }
    }

    #[inline]
    pub fn has(&self, flags: Flags) -> bool {
        self.flags & flags != 0
    }

    pub fn is_set(&self) -> bool {
        !matches!(self.value, Value::Unset) && !self.has(BLANK)
    }

    /// This binding, then each that it hides.
    fn chain(&self) -> impl Iterator<Item = &Variable> {
        std::iter::successors(Some(self), |variable| variable.hidden.as_deref())
    }
}

#[derive(Clone, Default)]
pub struct Table {
    current: Arc<NameMap<Variable>>,
    /// Every name bound in an open scope, with that scope.
    locals: Vec<(u32, Name)>,
    scope: u32,
    meter: Meter,
}

/// An open scope, to hand back to [`Table::close_scope`].
pub struct Scope {
    pub level: u32,
    first_local: usize,
}

impl Table {
    /// A table with no variables, for another shell of the same session.
    pub fn emptied(&self) -> Table {
        Table { current: Arc::default(), locals: Vec::new(), scope: 0, meter: self.meter.emptied() }
    }

    fn fill(&mut self, variables: NameMap<Variable>) {
        self.meter.add(variables.values().map(|variable| variable.value.bytes()).sum());
        self.current = Arc::new(variables);
    }

    #[inline]
    pub fn get(&self, name: &Name) -> Option<&Variable> {
        self.current.get(name)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Name, &Variable)> {
        self.current.iter()
    }

    /// Changes a variable, which is made global if there is none. Attributes are the caller's to check.
    #[inline]
    pub fn update<T>(&mut self, name: &Name, change: impl FnOnce(&mut Variable) -> T) -> Result<T> {
        let table = Arc::make_mut(&mut self.current);
        let variable = match table.get_mut(name) {
            Some(variable) => variable,
            None => table.entry(name.clone()).or_default(),
        };
        let before = variable.value.bytes();
        if before >= meter::STEP && variable.value.is_shared() {
            self.meter.unshare(before);
        }
        let result = change(variable);
        self.meter.change(before, variable.value.bytes())?;
        Ok(result)
    }

    /// Counts memory that is held outside the table, until [`Table::release`].
    pub fn hold(&mut self, bytes: usize) -> Result<()> {
        self.meter.change(0, bytes).inspect_err(|_| self.meter.release(bytes))
    }

    pub fn release(&mut self, bytes: usize) {
        self.meter.release(bytes);
    }

    pub fn open_scope(&mut self) -> Scope {
        self.scope += 1;
        Scope { level: self.scope, first_local: self.locals.len() }
    }

    pub fn close_scope(&mut self, scope: Scope) {
        // `A=1 local b` binds a name in the function's scope while a later one is open.
        for index in (scope.first_local..self.locals.len()).rev() {
            if self.locals[index].0 == scope.level {
                let (_, name) = self.locals.swap_remove(index);
                let Some(variable) = self.get(&name).filter(|variable| variable.scope == scope.level) else { continue };
                let kept = variable.has(KEPT).then(|| (variable.value.clone(), variable.flags & !(KEPT | TEMPORARY)));
                self.remove(&name);
                if let Some((value, flags)) = kept {
                    // It holds no more memory than it did a moment ago.
                    let _ = self.update(&name, |outer| (outer.value, outer.flags) = (value, outer.flags | flags));
                }
            }
        }
        self.scope = scope.level - 1;
    }

    /// Gives `name` a binding of its own in the scope `level`, if it has none. It starts unset, unless it inherits.
    pub fn bind(&mut self, name: &Name, level: u32, inherit: bool) {
        let mut fresh = Variable { scope: level, ..Variable::default() };
        let table = Arc::make_mut(&mut self.current);
        match table.get_mut(name) {
            Some(outer) if outer.scope >= level => return,
            Some(outer) => {
                fresh.flags = outer.flags & EXPORTED;
                if inherit || (outer.has(TEMPORARY) && outer.scope + 1 == level) {
                    (fresh.value, fresh.flags) = (outer.value.clone(), outer.flags & !(REFERENCE | TEMPORARY | KEPT));
                    self.meter.add(fresh.value.bytes());
                }
                fresh.hidden = Some(Arc::new(std::mem::take(outer)));
                *outer = fresh;
            }
            None => drop(table.insert(name.clone(), fresh)),
        }
        self.locals.push((level, name.clone()));
    }

    /// Removes the binding in force, which brings back the one that it hid.
    pub fn remove(&mut self, name: &Name) {
        let table = Arc::make_mut(&mut self.current);
        let Some(variable) = table.get_mut(name) else { return };
        self.meter.release(variable.value.bytes());
        match variable.hidden.take() {
            Some(hidden) => *variable = Arc::unwrap_or_clone(hidden),
            None => drop(table.remove(name)),
        }
    }

    /// Lifts off the local bindings of `name`, innermost first, so that the global one is in force.
    pub fn lift_locals(&mut self, name: &Name) -> Vec<Variable> {
        let mut locals = Vec::new();
        while let Some(local) = self.get(name).filter(|variable| variable.scope > 0) {
            locals.push(Variable { hidden: None, ..local.clone() });
            self.remove(name);
        }
        locals
    }

    pub fn restore_locals(&mut self, name: &Name, locals: Vec<Variable>) {
        let table = Arc::make_mut(&mut self.current);
        for local in locals.into_iter().rev() {
            self.meter.add(local.value.bytes());
            let hidden = table.remove(name).map(Arc::new);
            table.insert(name.clone(), Variable { hidden, ..local });
        }
    }
}
