//! Holding a program to the memory limit.
//!
//! Counting what is freed would slow every assignment. So only what is made is counted, and when that reaches a part of
//! the limit, what is still held is measured.

use std::cell::Cell;
use std::rc::Rc;

use super::key::OwnedKey;
use super::value::{Text, Value};
use crate::error::Result;
use crate::stream::Limit;

/// About what an element takes, with a short key and value.
pub const ELEMENT_BYTES: usize = 96;
const MEASURES_PER_LIMIT: usize = 4;

thread_local! {
    /// The bytes that may be made before the next measuring.
    static ALLOWANCE: Cell<usize> = const { Cell::new(0) };
}

#[inline]
pub fn note_made(bytes: usize) {
    ALLOWANCE.set(ALLOWANCE.get().saturating_sub(bytes));
}

pub fn new_text(bytes: Vec<u8>) -> Text {
    note_made(bytes.len());
    Rc::new(bytes)
}

/// Fails if it is time to measure, and the variables hold too much.
#[inline]
pub fn check(variables: &[Value]) -> Result<()> {
    if ALLOWANCE.get() == 0 { measure(variables) } else { Ok(()) }
}

#[cold]
fn measure(variables: &[Value]) -> Result<()> {
    let share = |text: &Text| text.capacity() / Rc::strong_count(text);
    let (mut held, mut pending, mut seen) = (0, Vec::new(), foldhash::HashSet::default());
    let mut size = |value: &Value, pending: &mut Vec<_>| match value {
        Value::Text(text) | Value::Input(text) => share(text),
        Value::Array(array) => {
            pending.extend(seen.insert(Rc::as_ptr(array)).then(|| Rc::clone(array)));
            ELEMENT_BYTES
        }
        _ => 0,
    };
    variables.iter().for_each(|value| held += size(value, &mut pending));
    while let Some(array) = pending.pop() {
        for (key, value) in &array.borrow().elements {
            held += ELEMENT_BYTES
                + size(value, &mut pending)
                + if let OwnedKey::Text(text) = key { share(text) } else { 0 };
        }
    }
    ALLOWANCE.set(Limit::Memory.get() / MEASURES_PER_LIMIT);
    Limit::Memory.check(held)
}
