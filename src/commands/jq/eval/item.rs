//! What flows through a filter: a bare value, or a value with the path that leads to it.

use std::rc::Rc;

use super::{Outcome, error};
use crate::commands::jq::json::abbreviate;
use crate::commands::jq::value::Value;
use crate::commands::jq::value::memory::nested;

pub trait Item: Clone + Default {
    const TRACED: bool;
    /// What a computed value needs to remember of the input.
    type Origin;

    fn value(&self) -> &Value;
    fn into_parts(self) -> (Self::Origin, Value);
    /// A value that was computed, and so has a path only if it is the input itself.
    fn computed(origin: &Self::Origin, value: Value) -> Self;
    /// The child at a key, which is `None` when iterating.
    fn check_step(&self, key: Option<&Value>) -> Outcome<()>;
    fn step(&self, key: impl FnOnce() -> Value, child: Value) -> Self;
}

impl Item for Value {
    const TRACED: bool = false;
    type Origin = ();

    fn value(&self) -> &Value {
        self
    }

    fn into_parts(self) -> ((), Value) {
        ((), self)
    }

    fn computed((): &(), value: Value) -> Self {
        value
    }

    fn check_step(&self, _: Option<&Value>) -> Outcome<()> {
        Ok(())
    }

    fn step(&self, _: impl FnOnce() -> Value, child: Value) -> Self {
        child
    }
}

#[derive(Clone, Default)]
pub struct Traced {
    value: Value,
    last: Option<Rc<Link>>,
    has_path: bool,
}

struct Link {
    key: Value,
    before: Option<Rc<Link>>,
}

impl Drop for Link {
    fn drop(&mut self) {
        nested(|| self.before = None);
    }
}

impl Traced {
    pub fn root(value: Value) -> Self {
        Self { value, last: None, has_path: true }
    }

    pub fn path(&self) -> Outcome<Vec<Value>> {
        if !self.has_path {
            return Err(error(format!("Invalid path expression with result {}", abbreviate(&self.value))));
        }
        let links = std::iter::successors(self.last.as_deref(), |link| link.before.as_deref());
        let mut keys: Vec<Value> = links.map(|link| link.key.clone()).collect();
        keys.reverse();
        Ok(keys)
    }
}

impl Item for Traced {
    const TRACED: bool = true;
    type Origin = Traced;

    fn value(&self) -> &Value {
        &self.value
    }

    fn into_parts(self) -> (Traced, Value) {
        let value = self.value.clone();
        (self, value)
    }

    fn computed(origin: &Traced, value: Value) -> Self {
        if origin.value.is_identical(&value) { origin.clone() } else { Self { value, ..Self::default() } }
    }

    fn check_step(&self, key: Option<&Value>) -> Outcome<()> {
        if self.has_path {
            return Ok(());
        }
        let attempt = key.map_or("iterate through".to_owned(), |key| format!("access element {} of", abbreviate(key)));
        Err(error(format!("Invalid path expression near attempt to {attempt} {}", abbreviate(&self.value))))
    }

    fn step(&self, key: impl FnOnce() -> Value, child: Value) -> Self {
        Self { value: child, last: Some(Rc::new(Link { key: key(), before: self.last.clone() })), has_path: true }
    }
}
