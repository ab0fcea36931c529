//! The subscripts of arrays.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use indexmap::Equivalent;

use super::value::Text;

/// A subscript. Each has one form, which [`Key::of`] chooses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Key<'a> {
    Integer(i64),
    Short(Short),
    Text(&'a [u8]),
}

#[derive(Clone, PartialEq, Eq)]
pub enum OwnedKey {
    Integer(i64),
    Short(Short),
    Text(Text),
}

/// Up to 15 bytes and then their count, as two words. Most keys fit, and need no allocation and no loop to compare.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Short(u64, u64);

impl Short {
    /// Two reads, which may overlap, take the place of a copy of unknown length.
    #[inline(always)]
    fn of(text: &[u8]) -> Option<Short> {
        let count = text.len();
        let (low, high) = match count {
            16.. => return None,
            8.. => {
                let [head, tail] = [text.first_chunk()?, text.last_chunk()?].map(|it| u64::from_le_bytes(*it));
                (head, tail >> 8 >> (8 * (15 - count)))
            }
            4.. => {
                let [head, tail] = [text.first_chunk()?, text.last_chunk()?].map(|it| u32::from_le_bytes(*it));
                (u64::from(head) | u64::from(tail) << (8 * (count - 4)), 0)
            }
            1.. => ([0, count / 2, count - 1].iter().fold(0, |word, &at| word | u64::from(text[at]) << (8 * at)), 0),
            0 => (0, 0),
        };
        Some(Short(low, high | (count as u64) << 56))
    }

    fn to_vec(self) -> Vec<u8> {
        [self.0.to_le_bytes(), self.1.to_le_bytes()].as_flattened()[..(self.1 >> 56) as usize].to_vec()
    }
}

impl<'a> Key<'a> {
    #[inline(always)]
    pub fn of(text: &'a [u8]) -> Key<'a> {
        match text {
            [b'0'] | [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..]
                if text[1..].iter().all(u8::is_ascii_digit)
                    && let Some(integer) = std::str::from_utf8(text).ok().and_then(|it| it.parse().ok()) =>
            {
                Key::Integer(integer)
            }
            _ => Short::of(text).map_or(Key::Text(text), Key::Short),
        }
    }
}

impl Hash for Key<'_> {
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Key::Integer(integer) => state.write_i64(*integer),
            Key::Short(short) => state.write_u128(u128::from(short.0) | u128::from(short.1) << 64),
            Key::Text(text) => state.write(text),
        }
    }
}

impl OwnedKey {
    #[inline]
    pub fn borrow(&self) -> Key<'_> {
        match self {
            OwnedKey::Integer(integer) => Key::Integer(*integer),
            OwnedKey::Short(short) => Key::Short(*short),
            OwnedKey::Text(text) => Key::Text(text),
        }
    }

    pub fn text(&self) -> Text {
        match self {
            OwnedKey::Integer(integer) => Rc::new(itoa::Buffer::new().format(*integer).into()),
            OwnedKey::Short(short) => Rc::new(short.to_vec()),
            OwnedKey::Text(text) => Rc::clone(text),
        }
    }
}

impl Hash for OwnedKey {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.borrow().hash(state);
    }
}

impl Equivalent<OwnedKey> for Key<'_> {
    #[inline]
    fn equivalent(&self, key: &OwnedKey) -> bool {
        *self == key.borrow()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_key_keeps_its_bytes() {
        let mut rng = fastrand::Rng::with_seed(1);
        for length in (0..16).cycle().take(320) {
            let text: Vec<u8> = (0..length).map(|_| rng.u8(..)).collect();
            assert_eq!(Short::of(&text).map(Short::to_vec), Some(text));
        }
    }
}
