//! Names of variables and functions. Each carries a key worked out when it is parsed, so that a look-up hashes
//! no string, and there is no table of interned names to grow for as long as the process lives.

use std::fmt;
use std::hash::{BuildHasherDefault, Hash, Hasher};
use std::ops::Deref;

use super::Text;

/// Set in a key that is a hash. Other keys hold the whole name, so that comparing them is enough.
const HASHED: u64 = 1 << 63;

#[derive(Clone, Debug)]
pub struct Name {
    key: u64,
    text: Text,
}

pub type NameMap<T> = hashbrown::HashMap<Name, T, BuildHasherDefault<KeyHasher>>;

impl Name {
    #[inline]
    pub fn new(text: impl Into<Text>) -> Name {
        let text = text.into();
        Name { key: key(&text), text }
    }

    pub const fn constant(text: &str) -> Name {
        Name { key: key(text.as_bytes()), text: Text::short(text.as_bytes()) }
    }

    pub fn text(&self) -> &Text {
        &self.text
    }
}

const fn key(bytes: &[u8]) -> u64 {
    let (mut key, mut at) = (bytes.len() as u64, 0);
    let short = bytes.len() < 8;
    while at < bytes.len() {
        key = if short { key << 8 } else { key.wrapping_mul(0x0100_0000_01b3) } ^ bytes[at] as u64;
        at += 1;
    }
    if short { key } else { key | HASHED }
}

impl PartialEq for Name {
    #[inline]
    fn eq(&self, other: &Name) -> bool {
        self.key == other.key && (self.key & HASHED == 0 || self.text == other.text)
    }
}

impl Eq for Name {}

impl Hash for Name {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.key);
    }
}

impl Deref for Name {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.text
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(formatter)
    }
}

/// Spreads a name's key over the bits that a hash table uses.
#[derive(Default)]
pub struct KeyHasher(u64);

impl Hasher for KeyHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.write_u64(key(bytes));
    }

    #[inline]
    fn write_u64(&mut self, key: u64) {
        let product = u128::from(key) * 0x9e37_79b9_7f4a_7c15;
        self.0 = product as u64 ^ (product >> 64) as u64;
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}
