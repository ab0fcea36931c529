//! Associative arrays, and the order in which `for (key in array)` visits them.

use std::cmp::Ordering;
use std::hash::BuildHasher;
use std::rc::Rc;

use bstr::ByteSlice;
use indexmap::IndexMap;
use indexmap::map::RawEntryApiV1;

use super::key::{Key, OwnedKey};
use super::memory::{ELEMENT_BYTES, new_text, note_made};
use super::value::{Value, to_number};
use crate::error::{Error, Result};
use crate::stream::Limit;

#[derive(Default)]
pub struct Array {
    pub elements: IndexMap<OwnedKey, Value, foldhash::fast::RandomState>,
    /// An unset variable is passed to a function as an array with this unset, which is a scalar until it is indexed.
    pub is_typed: bool,
}

impl Array {
    /// An element, which is made if it is missing.
    #[inline(always)]
    pub fn element(&mut self, key: Key) -> Result<&mut Value> {
        // Hashed here, the key stays in registers.
        let hash = self.elements.hasher().hash_one(key);
        let index = match self.elements.raw_entry_v1().index_from_hash(hash, |known| key == known.borrow()) {
            Some(index) => index,
            None => self.add(key)?,
        };
        Ok(&mut self.elements[index])
    }

    #[inline(never)]
    fn add(&mut self, key: Key) -> Result<usize> {
        if self.elements.len() % 4096 == 4095 {
            Limit::Memory.check(self.elements.len() * ELEMENT_BYTES)?;
        }
        note_made(ELEMENT_BYTES);
        let key = match key {
            Key::Integer(integer) => OwnedKey::Integer(integer),
            Key::Short(short) => OwnedKey::Short(short),
            Key::Text(text) => OwnedKey::Text(new_text(text.to_vec())),
        };
        Ok(self.elements.insert_full(key, Value::Unset).0)
    }

    /// Makes the pieces its only elements, numbered from `first`. A list that it already was is written over.
    pub fn fill<'t>(&mut self, first: i64, pieces: impl ExactSizeIterator<Item = &'t [u8]>) -> Result<()> {
        let in_place =
            self.elements.keys().zip(first..).take_while(|(key, at)| **key == OwnedKey::Integer(*at)).count();
        self.elements.truncate(in_place.min(pieces.len()));
        for (index, piece) in pieces.enumerate() {
            if index == self.elements.len() {
                self.add(Key::Integer(first + index as i64))?;
            }
            self.elements[index].set_text(piece, true);
        }
        Ok(())
    }

    /// The keys in gawk's order, which scripts come to rely on: that of its hash table, unless the first key was a
    /// natural number. Then those come last, in rising order.
    pub fn keys(&self) -> Vec<OwnedKey> {
        let natural = |key: &OwnedKey| if let OwnedKey::Integer(it @ 0..) = key { Some(*it) } else { None };
        let is_list = self.elements.first().is_some_and(|(key, _)| natural(key).is_some());
        let (mut naturals, others): (Vec<_>, Vec<_>) =
            self.elements.keys().cloned().partition(|key| is_list && natural(key).is_some());
        naturals.sort_unstable_by_key(natural);
        let mut keys = in_hash_order(others);
        keys.append(&mut naturals);
        keys
    }

    /// The elements in one of the orders that `PROCINFO["sorted_in"]` and `asort` name.
    pub fn sorted(&self, order: &[u8], folds: bool, text_of: impl Fn(&Value) -> Vec<u8>) -> Result<Vec<OwnedKey>> {
        let text_of = |value: &Value| if folds { text_of(value).to_lowercase() } else { text_of(value) };
        if order == b"@unsorted" {
            return Ok(self.keys());
        }
        let (by, descending) = match (order.strip_suffix(b"_asc"), order.strip_suffix(b"_desc")) {
            (Some(by), _) => (by, false),
            (_, by) => (by.unwrap_or_default(), true),
        };
        let mut ranked = Vec::with_capacity(self.elements.len());
        for (key, value) in &self.elements {
            let name = key.text();
            let rank = match (by, value.numeric()) {
                (b"@ind_str", _) => (0, 0.0, if folds { name.to_lowercase() } else { Vec::new() }),
                (b"@ind_num", _) => (0, to_number(&name), Vec::new()),
                (b"@val_str" | b"@val_num" | b"@val_type", _) if value.is_array() => (2, 0.0, Vec::new()),
                (b"@val_num", _) => (0, value.number() + 0.0, text_of(value)),
                (b"@val_type", Some(number)) => (0, number + 0.0, Vec::new()),
                (b"@val_str" | b"@val_type", _) => (1, 0.0, text_of(value)),
                _ => {
                    return Err(Error::invalid(format!(
                        "sort order `{}' is not defined",
                        String::from_utf8_lossy(order)
                    )));
                }
            };
            ranked.push((rank, name, key));
        }
        ranked.sort_unstable_by(|(a, a_name, _), (b, b_name, _)| {
            let order: Ordering =
                a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)).then_with(|| (&a.2, a_name).cmp(&(&b.2, b_name)));
            if descending { order.reverse() } else { order }
        });
        Ok(ranked.into_iter().map(|(_, _, key)| key.clone()).collect())
    }
}

/// Replays the insertions into a chained table that grows through these sizes, and puts new keys first in a chain.
fn in_hash_order(keys: Vec<OwnedKey>) -> Vec<OwnedKey> {
    const SIZES: [u32; 4] = [13, 127, 1021, 8191];
    const LONGEST_MEAN_CHAIN: usize = 2;
    let hash = |key: &OwnedKey| {
        key.text().iter().fold(0u32, |hash, &byte| hash.wrapping_mul(65599).wrapping_add(byte as i8 as u32))
    };
    if keys.len() > SIZES[3] as usize * LONGEST_MEAN_CHAIN {
        return keys;
    }
    let mut keys = keys.into_iter().map(|key| (hash(&key), key));
    let mut table: Vec<(u32, OwnedKey)> = Vec::new();
    for size in SIZES {
        let room = size as usize * (LONGEST_MEAN_CHAIN + 1) - 1;
        table.extend(keys.by_ref().take(room - table.len()));
        table.reverse();
        table.sort_by_key(|(hash, _)| hash % size);
        if keys.len() == 0 {
            break;
        }
    }
    table.into_iter().map(|(_, key)| key).collect()
}

/// Arrays of arrays can be nested deeper than the stack could unwind.
impl Drop for Array {
    fn drop(&mut self) {
        if self.elements.is_empty() {
            return;
        }
        let mut pending = vec![std::mem::take(&mut self.elements)];
        while let Some(elements) = pending.pop() {
            for value in elements.into_values() {
                if let Value::Array(inner) = value
                    && let Some(inner) = Rc::into_inner(inner)
                {
                    pending.push(std::mem::take(&mut inner.borrow_mut().elements));
                }
            }
        }
    }
}
