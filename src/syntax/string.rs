//! The shell's string. Most are short and are copied in place; long ones are shared until one side writes.

use std::borrow::Borrow;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use bstr::ByteSlice;

const INLINE: usize = 30;

/// Bytes that are cheap to clone.
#[derive(Clone)]
pub struct Text(Storage);

#[derive(Clone)]
enum Storage {
    Inline(u8, [u8; INLINE]),
    Shared(Arc<Vec<u8>>),
}

impl Text {
    /// For constants, which must fit in place.
    pub const fn short(bytes: &[u8]) -> Text {
        let mut buffer = [0; INLINE];
        buffer.split_at_mut(bytes.len()).0.copy_from_slice(bytes);
        Text(Storage::Inline(bytes.len() as u8, buffer))
    }

    pub fn number(value: impl itoa::Integer) -> Text {
        itoa::Buffer::new().format(value).into()
    }

    /// Appends in amortised constant time for each byte.
    pub fn push(&mut self, more: &[u8]) {
        match &mut self.0 {
            Storage::Inline(length, buffer) if usize::from(*length) + more.len() <= INLINE => {
                buffer[usize::from(*length)..][..more.len()].copy_from_slice(more);
                *length += more.len() as u8;
            }
            Storage::Inline(..) => *self = [self, more].concat().into(),
            Storage::Shared(bytes) => Arc::make_mut(bytes).extend_from_slice(more),
        }
    }
}

impl Default for Text {
    fn default() -> Text {
        Text::short(b"")
    }
}

impl Deref for Text {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match &self.0 {
            Storage::Inline(length, buffer) => &buffer[..usize::from(*length)],
            Storage::Shared(bytes) => bytes,
        }
    }
}

impl From<&[u8]> for Text {
    #[inline]
    fn from(bytes: &[u8]) -> Text {
        if bytes.len() <= INLINE { Text::short(bytes) } else { Text(Storage::Shared(Arc::new(bytes.to_vec()))) }
    }
}

impl From<Vec<u8>> for Text {
    fn from(bytes: Vec<u8>) -> Text {
        if bytes.len() <= INLINE { Text::short(&bytes) } else { Text(Storage::Shared(Arc::new(bytes))) }
    }
}

impl From<&str> for Text {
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
