//! What a variable holds: a number, a string or an array.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::syntax::Text;

/// What an element costs beyond its bytes.
const OVERHEAD: usize = 64;

#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Unset,
    /// The result of arithmetic, which reads as its decimal text.
    Number(i64),
    Text(Text),
    Array(Arc<Array>),
}

/// A subscript, of the kind that its array takes.
#[derive(Clone)]
pub enum Key {
    Index(i64),
    Name(Text),
}

/// One expanded element of `(…)`.
#[derive(Clone)]
pub struct Item {
    pub key: Option<Text>,
    pub append: bool,
    pub value: Text,
}

#[derive(Clone)]
pub struct Array {
    elements: Elements,
    bytes: usize,
}

#[derive(Clone)]
enum Elements {
    Indexed(BTreeMap<i64, Text>),
    Associative(Map),
}

/// Scripts that print keys without sorting them should print what bash does, so this keeps enough to work out
/// the order of bash's own hash table: by bucket, and the newest first in each.
#[derive(Clone)]
struct Map {
    entries: hashbrown::HashMap<Text, (i64, Text)>,
    inserted: i64,
    buckets: usize,
}

impl Map {
    fn slot(&mut self, key: Text) -> &mut Text {
        if self.entries.len() >= self.buckets * 2 && !self.entries.contains_key(&key) {
            // Growing reverses each of bash's chains.
            self.buckets *= 4;
            self.entries.values_mut().for_each(|entry| entry.0 = -entry.0);
        }
        self.inserted += 1;
        &mut self.entries.entry(key).or_insert((self.inserted, Text::default())).1
    }

    fn ordered(&self) -> Vec<(&Text, &Text)> {
        let mut entries: Vec<_> =
            self.entries.iter().map(|(key, (age, value))| ((bucket(key, self.buckets), -age), key, value)).collect();
        entries.sort_unstable_by_key(|entry| entry.0);
        entries.into_iter().map(|(_, key, value)| (key, value)).collect()
    }
}

/// Where a key goes in one of bash's hash tables.
pub fn bucket(key: &[u8], buckets: usize) -> usize {
    key.iter().fold(0x811c_9dc5_u32, |hash, &byte| hash.wrapping_mul(0x0100_0193) ^ byte as i8 as u32) as usize
        % buckets
}

impl Key {
    pub fn text(&self) -> Text {
        match self {
            Key::Index(index) => Text::number(*index),
            Key::Name(name) => name.clone(),
        }
    }
}

impl Array {
    pub fn new(associative: bool) -> Array {
        let map = || Elements::Associative(Map { entries: Default::default(), inserted: 0, buckets: 1024 });
        Array { elements: if associative { map() } else { Elements::Indexed(BTreeMap::new()) }, bytes: 0 }
    }

    pub fn is_associative(&self) -> bool {
        matches!(self.elements, Elements::Associative(_))
    }

    pub fn len(&self) -> usize {
        match &self.elements {
            Elements::Indexed(items) => items.len(),
            Elements::Associative(map) => map.entries.len(),
        }
    }

    /// One past the highest index.
    pub fn end(&self) -> i64 {
        match &self.elements {
            Elements::Indexed(items) => items.last_key_value().map_or(0, |(index, _)| index.saturating_add(1)),
            Elements::Associative(map) => map.entries.len() as i64,
        }
    }

    pub fn get(&self, key: &Key) -> Option<&Text> {
        match (&self.elements, key) {
            (Elements::Indexed(items), Key::Index(index)) => items.get(index),
            (Elements::Indexed(_), Key::Name(_)) => None,
            (Elements::Associative(map), Key::Name(key)) => map.entries.get(key).map(|entry| &entry.1),
            (Elements::Associative(map), key) => map.entries.get(&key.text()).map(|entry| &entry.1),
        }
    }

    /// Sets or lengthens an element, and returns its new length.
    pub fn set(&mut self, key: Key, value: Text, append: bool) -> usize {
        let (count, mut cost) = (self.len(), OVERHEAD);
        let slot = match (&mut self.elements, key) {
            (Elements::Indexed(items), Key::Index(index)) => items.entry(index).or_default(),
            (Elements::Indexed(items), Key::Name(_)) => items.entry(0).or_default(),
            (Elements::Associative(map), key) => {
                let key = key.text();
                cost += key.len();
                map.slot(key)
            }
        };
        let before = slot.len();
        if append {
            slot.push(&value)
        } else {
            *slot = value
        }
        let after = slot.len();
        self.bytes = self.bytes + after + (self.len() - count) * cost - before;
        after
    }

    pub fn remove(&mut self, key: &Key) {
        let freed = match (&mut self.elements, key) {
            (Elements::Indexed(items), Key::Index(index)) => items.remove(index).map(|value| value.len()),
            (Elements::Indexed(_), Key::Name(_)) => None,
            (Elements::Associative(map), key) => {
                map.entries.remove_entry(&key.text()).map(|(key, entry)| key.len() + entry.1.len())
            }
        };
        self.bytes -= freed.map_or(0, |bytes| bytes + OVERHEAD);
    }

    pub fn entries(&self) -> Vec<(Text, Text)> {
        match &self.elements {
            Elements::Indexed(items) => {
                items.iter().map(|(index, value)| (Text::number(*index), value.clone())).collect()
            }
            Elements::Associative(map) => {
                map.ordered().into_iter().map(|(key, value)| (key.clone(), value.clone())).collect()
            }
        }
    }

    /// Up to `count` values, from the index `start` on.
    pub fn slice(&self, start: i64, count: usize) -> Vec<Text> {
        match &self.elements {
            Elements::Indexed(items) => items.range(start..).take(count).map(|(_, value)| value.clone()).collect(),
            Elements::Associative(map) => {
                let skipped = (start - 1).max(0) as usize;
                map.ordered().into_iter().skip(skipped).take(count).map(|(_, value)| value.clone()).collect()
            }
        }
    }
}

impl Value {
    /// An indexed array of `items`.
    pub fn list(items: impl IntoIterator<Item = impl Into<Text>>) -> Value {
        let items: BTreeMap<i64, Text> = (0..).zip(items.into_iter().map(Into::into)).collect();
        let bytes = items.values().map(|item| item.len() + OVERHEAD).sum();
        Value::Array(Arc::new(Array { elements: Elements::Indexed(items), bytes }))
    }

    /// What `$name` gives.
    #[inline]
    pub fn scalar(&self) -> Option<Text> {
        match self {
            Value::Unset => None,
            Value::Number(number) => Some(Text::number(*number)),
            Value::Text(text) => Some(text.clone()),
            Value::Array(array) => array.get(&Key::Index(0)).cloned(),
        }
    }

    pub fn element(&self, key: &Key) -> Option<Text> {
        match (self, key) {
            (Value::Array(array), _) => array.get(key).cloned(),
            (_, Key::Index(0)) => self.scalar(),
            _ => None,
        }
    }

    pub fn array(&self) -> Option<&Array> {
        if let Value::Array(array) = self { Some(array) } else { None }
    }

    pub fn is_associative(&self) -> bool {
        self.array().is_some_and(Array::is_associative)
    }

    /// The value as an array, in which a scalar is element 0.
    pub fn into_array(self, associative: bool) -> Arc<Array> {
        if let Value::Array(array) = self {
            return array;
        }
        let mut array = Array::new(associative);
        if let Some(text) = self.scalar() {
            array.set(Key::Index(0), text, false);
        }
        Arc::new(array)
    }

    /// Whether changing it would make a copy.
    pub fn is_shared(&self) -> bool {
        match self {
            Value::Text(text) => text.is_shared(),
            Value::Array(array) => Arc::strong_count(array) > 1,
            _ => false,
        }
    }

    /// The memory that counts against the limit.
    #[inline]
    pub fn bytes(&self) -> usize {
        match self {
            Value::Unset => 0,
            Value::Number(_) => OVERHEAD,
            Value::Text(text) => text.len() + OVERHEAD,
            Value::Array(array) => array.bytes + OVERHEAD,
        }
    }
}

impl<T: Into<Text>> From<T> for Value {
    fn from(text: T) -> Value {
        Value::Text(text.into())
    }
}
