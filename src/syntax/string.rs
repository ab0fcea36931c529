//! The shell's string. Most are short and are copied in place; long ones are shared until one side writes.

use std::borrow::Borrow;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use bstr::ByteSlice;

const INLINE: usize = 31;

/// Bytes that are cheap to clone.
#[derive(Clone)]
pub struct Text {
    shared: Option<Arc<Vec<u8>>>,
    inline: Inline,
}

/// The bytes, and last their count. It is whole words, because the interpreter moves values all the time, and an
/// enum with a one-byte tag moves in odd pieces that stall the processor.
#[derive(Clone, Copy)]
#[repr(align(8))]
struct Inline([u8; INLINE + 1]);

impl Text {
    /// For constants, which must fit in place.
    #[inline]
    pub const fn short(bytes: &[u8]) -> Text {
        assert!(bytes.len() <= INLINE);
        let mut inline = Inline([0; INLINE + 1]);
        inline.0.split_at_mut(bytes.len()).0.copy_from_slice(bytes);
        inline.0[INLINE] = bytes.len() as u8;
        Text { shared: None, inline }
    }

    #[inline]
    pub fn number(value: impl itoa::Integer) -> Text {
        itoa::Buffer::new().format(value).into()
    }

    /// Whether another string uses the same memory.
    pub fn is_shared(&self) -> bool {
        self.shared.as_ref().is_some_and(|bytes| Arc::strong_count(bytes) > 1)
    }

    /// Appends in amortised constant time for each byte.
    #[inline]
    pub fn push(&mut self, more: &[u8]) {
        let length = usize::from(self.inline.0[INLINE]);
        match &mut self.shared {
            None if length + more.len() <= INLINE => {
                self.inline.0[length..][..more.len()].copy_from_slice(more);
                self.inline.0[INLINE] += more.len() as u8;
            }
            None => *self = [self, more].concat().into(),
            Some(bytes) => Arc::make_mut(bytes).extend_from_slice(more),
        }
    }
}

impl Default for Text {
    #[inline]
    fn default() -> Text {
        const { Text::short(b"") }
    }
}

impl Deref for Text {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match &self.shared {
            None => &self.inline.0[..usize::from(self.inline.0[INLINE]) & INLINE],
            Some(bytes) => bytes,
        }
    }
}

impl From<&[u8]> for Text {
    #[inline]
    fn from(bytes: &[u8]) -> Text {
        if bytes.len() <= INLINE { Text::short(bytes) } else { bytes.to_vec().into() }
    }
}

impl From<Vec<u8>> for Text {
    fn from(bytes: Vec<u8>) -> Text {
        if bytes.len() <= INLINE {
            Text::short(&bytes)
        } else {
            Text { shared: Some(Arc::new(bytes)), ..Text::default() }
        }
    }
}

impl From<&str> for Text {
    #[inline]
    fn from(text: &str) -> Text {
        text.as_bytes().into()
    }
}

impl From<String> for Text {
    fn from(text: String) -> Text {
        text.into_bytes().into()
    }
}

impl AsRef<[u8]> for Text {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Borrow<[u8]> for Text {
    fn borrow(&self) -> &[u8] {
        self
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Text) -> bool {
        **self == **other
    }
}

impl Eq for Text {}

impl PartialEq<str> for Text {
    #[inline]
    fn eq(&self, other: &str) -> bool {
        **self == *other.as_bytes()
    }
}

impl Ord for Text {
    fn cmp(&self, other: &Text) -> std::cmp::Ordering {
        (**self).cmp(other)
    }
}

impl PartialOrd for Text {
    fn partial_cmp(&self, other: &Text) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Text {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}

impl fmt::Display for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self.as_bstr(), formatter)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_bstr(), formatter)
    }
}
