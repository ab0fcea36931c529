//! jq's strings. Short ones, which most keys and many values are, need no allocation.

use std::cmp::Ordering;
use std::fmt;
use std::ops::Deref;
use std::rc::Rc;

use bstr::ByteSlice;

use super::memory::Charge;

const INLINE: usize = 22;

/// Valid UTF-8 that is cheap to clone.
#[derive(Clone)]
pub struct Str(Repr);

/// A string is inline exactly when it fits, and the unused bytes are zero.
#[derive(Clone)]
enum Repr {
    Inline(u8, [u8; INLINE]),
    Shared(Rc<Text>),
}

#[derive(Clone)]
struct Text {
    bytes: Vec<u8>,
    charge: Charge,
}

impl Str {
    /// From bytes that the caller knows to be UTF-8.
    #[inline]
    pub fn from_valid(bytes: &[u8]) -> Self {
        if bytes.len() > INLINE {
            return Self::shared(bytes.to_vec());
        }
        let mut inline = [0; INLINE];
        inline[..bytes.len()].copy_from_slice(bytes);
        Self(Repr::Inline(bytes.len() as u8, inline))
    }

    /// From a buffer that the caller knows to be UTF-8.
    pub fn from_buffer(bytes: Vec<u8>) -> Self {
        if bytes.len() > INLINE { Self::shared(bytes) } else { Self::from_valid(&bytes) }
    }

    /// From any bytes: those that are not UTF-8 become U+FFFD, as in jq.
    pub fn lossy(bytes: &[u8]) -> Self {
        Self::from_valid(bytes.to_str_lossy().as_bytes())
    }

    fn shared(bytes: Vec<u8>) -> Self {
        let charge = Charge::new(bytes.capacity() + size_of::<Text>());
        Self(Repr::Shared(Rc::new(Text { bytes, charge })))
    }

    pub fn as_str(&self) -> &str {
        std::str::from_utf8(self).unwrap_or_default()
    }

    /// Appends in place if nothing else holds the string.
    pub fn append(&mut self, tail: &[u8]) {
        match &mut self.0 {
            Repr::Inline(length, bytes) if *length as usize + tail.len() <= INLINE => {
                bytes[*length as usize..][..tail.len()].copy_from_slice(tail);
                *length += tail.len() as u8;
            }
            Repr::Shared(text) if Rc::strong_count(text) == 1 => {
                let text = Rc::make_mut(text);
                text.bytes.extend_from_slice(tail);
                text.charge.set(text.bytes.capacity() + size_of::<Text>());
            }
            _ => *self = Self::shared([&self[..], tail].concat()),
        }
    }
}

/// The number of characters in UTF-8 text.
pub fn char_count(text: &[u8]) -> usize {
    text.iter().filter(|&&byte| byte & 0xc0 != 0x80).count()
}

impl Deref for Str {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match &self.0 {
            Repr::Inline(length, bytes) => &bytes[..*length as usize],
            Repr::Shared(text) => &text.bytes,
        }
    }
}

impl From<&str> for Str {
    #[inline]
    fn from(text: &str) -> Self {
        Self::from_valid(text.as_bytes())
    }
}

impl PartialEq for Str {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Repr::Inline(a_length, a), Repr::Inline(b_length, b)) => a_length == b_length && a == b,
            (Repr::Shared(a), Repr::Shared(b)) => a.bytes == b.bytes,
            _ => false,
        }
    }
}

impl Eq for Str {}

impl Ord for Str {
    fn cmp(&self, other: &Self) -> Ordering {
        self[..].cmp(&other[..])
    }
}

impl PartialOrd for Str {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Str {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
