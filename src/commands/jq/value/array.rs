//! jq's arrays: a vector whose memory is counted and whose nesting can't overflow the stack when it is dropped.

use std::ops::{Deref, DerefMut};
use std::rc::Rc;

use super::Value;
use super::memory::{Charge, nested};

#[derive(Clone, Default)]
pub struct Array {
    items: Vec<Value>,
    charge: Charge,
}

impl Array {
    /// Changes the length, or anything else that a slice does not allow.
    #[inline]
    pub fn edit<R>(&mut self, change: impl FnOnce(&mut Vec<Value>) -> R) -> R {
        let result = change(&mut self.items);
        self.charge.set(self.items.len() * size_of::<Value>() + size_of::<Self>());
        result
    }

    #[inline]
    pub fn push(&mut self, item: Value) {
        self.edit(|items| items.push(item));
    }

    /// The items, moved out if nothing else holds the array.
    pub fn into_items(self: Rc<Self>) -> Vec<Value> {
        std::mem::take(&mut Rc::unwrap_or_clone(self).items)
    }
}

impl From<Vec<Value>> for Array {
    fn from(items: Vec<Value>) -> Self {
        Self { charge: Charge::new(items.len() * size_of::<Value>() + size_of::<Self>()), items }
    }
}

impl Deref for Array {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.items
    }
}

impl DerefMut for Array {
    fn deref_mut(&mut self) -> &mut [Value] {
        &mut self.items
    }
}

impl Drop for Array {
    fn drop(&mut self) {
        nested(|| self.items.clear());
    }
}
