//! jq's objects: members in the order of insertion, searched in place until there are enough to be worth an index.

use std::hash::BuildHasher;

use hashbrown::HashTable;

use super::memory::{Charge, nested};
use super::{Str, Value};

const LARGEST_UNINDEXED: usize = 16;

pub type Member = (Str, Value);

#[derive(Clone, Default)]
pub struct Object {
    members: Vec<Member>,
    index: Option<Box<Index>>,
    charge: Charge,
}

#[derive(Clone, Default)]
struct Index {
    positions: HashTable<usize>,
    hasher: foldhash::fast::RandomState,
}

impl Index {
    fn add(&mut self, members: &[Member], position: usize) {
        let hash = |&position: &usize| self.hasher.hash_one(&members[position].0[..]);
        self.positions.insert_unique(hash(&position), position, hash);
    }
}

impl Object {
    pub fn with_capacity(capacity: usize) -> Self {
        let mut object = Self { members: Vec::with_capacity(capacity), index: None, charge: Charge::default() };
        object.recount();
        object
    }

    pub fn members(&self) -> &[Member] {
        &self.members
    }

    pub fn sorted_members(&self) -> Vec<&Member> {
        let mut members: Vec<_> = self.members.iter().collect();
        members.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        members
    }

    #[inline]
    pub fn get(&self, key: &Str) -> Option<&Value> {
        self.position(key).map(|position| &self.members[position].1)
    }

    pub fn get_mut(&mut self, key: &Str) -> Option<&mut Value> {
        self.position(key).map(|position| &mut self.members[position].1)
    }

    /// The member's value, added as null if it is missing.
    pub fn entry(&mut self, key: &Str) -> &mut Value {
        let position = self.position(key).unwrap_or_else(|| self.add(key.clone(), Value::Null));
        &mut self.members[position].1
    }

    #[inline]
    pub fn insert(&mut self, key: Str, value: Value) {
        match self.position(&key) {
            Some(position) => self.members[position].1 = value,
            None => drop(self.add(key, value)),
        }
    }

    pub fn remove_all<'a>(&mut self, keys: impl Iterator<Item = &'a Str>) {
        let mut doomed: Vec<usize> = keys.filter_map(|key| self.position(key)).collect();
        doomed.sort_unstable();
        doomed.dedup();
        if let Some(index) = &mut self.index {
            index.positions.retain(|position| match doomed.binary_search(position) {
                Ok(_) => false,
                Err(earlier) => {
                    *position -= earlier;
                    true
                }
            });
        }
        let mut positions = 0..;
        self.members.retain(|_| positions.next().is_some_and(|position| doomed.binary_search(&position).is_err()));
    }

    #[inline]
    fn position(&self, key: &Str) -> Option<usize> {
        match &self.index {
            None => self.members.iter().position(|(name, _)| name == key),
            Some(index) => {
                let hash = index.hasher.hash_one(&key[..]);
                index.positions.find(hash, |&position| self.members[position].0 == *key).copied()
            }
        }
    }

    #[inline]
    fn add(&mut self, key: Str, value: Value) -> usize {
        let position = self.members.len();
        let grows = position == self.members.capacity();
        self.members.push((key, value));
        if grows {
            self.recount();
        }
        if position >= LARGEST_UNINDEXED || self.index.is_some() {
            let index = self.index.get_or_insert_default();
            (index.positions.len()..=position).for_each(|position| index.add(&self.members, position));
        }
        position
    }

    fn recount(&mut self) {
        self.charge.set(self.members.capacity() * size_of::<Member>() + size_of::<Self>());
    }
}

impl FromIterator<Member> for Object {
    fn from_iter<I: IntoIterator<Item = Member>>(members: I) -> Self {
        let members = members.into_iter();
        let mut object = Self::with_capacity(members.size_hint().0);
        members.for_each(|(key, value)| object.insert(key, value));
        object
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        nested(|| self.members.clear());
    }
}
