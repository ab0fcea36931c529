//! The bytes of 9P2000.L: little-endian numbers, and strings after a two-byte length.

use bytes::BufMut;
use jiff::Timestamp;

use crate::error::{Code, Error, Result};
use crate::vfs::{Kind, Metadata};

/// The size, the type and the tag.
pub const HEADER: usize = 7;
const RLERROR: u8 = 7;

macro_rules! types {
    ($($name:ident = $number:literal),* $(,)?) => {
        /// The requests that are understood. A reply's number is one higher.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Type { $($name),* }

        impl Type {
            pub fn of(number: u8) -> Option<Type> {
                match number { $($number => Some(Type::$name),)* _ => None }
            }
        }
    };
}

types! {
    StatFs = 8, Open = 12, Create = 14, Symlink = 16, Rename = 20, ReadLink = 22, GetAttr = 24, SetAttr = 26,
    ReadDir = 40, Sync = 50, Link = 70, MakeDir = 72, RenameAt = 74, UnlinkAt = 76,
    Version = 100, Auth = 102, Attach = 104, Flush = 108, Walk = 110, Read = 116, Write = 118, Clunk = 120, Remove = 122,
}

/// What is left of a request.
pub struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    pub fn bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        self.0.split_off(..count).ok_or_else(|| Code::Invalid.into())
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.bytes(N)?.try_into().map_err(|_| Code::Invalid.into())
    }

    pub fn u16(&mut self) -> Result<u16> {
        self.array().map(u16::from_le_bytes)
    }

    pub fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Result<u64> {
        self.array().map(u64::from_le_bytes)
    }

    pub fn string(&mut self) -> Result<&'a [u8]> {
        let length = self.u16()?;
        self.bytes(length.into())
    }

    /// A string that is one name of a path.
    pub fn name(&mut self) -> Result<&'a [u8]> {
        let is_name = |name: &&[u8]| !name.is_empty() && !name.contains(&b'/') && !name.contains(&0);
        Some(self.string()?).filter(is_name).ok_or_else(|| Code::Invalid.into())
    }

    pub fn time(&mut self) -> Result<Option<Timestamp>> {
        let (seconds, nanoseconds) = (self.u64()?, self.u64()?);
        Ok(nanoseconds.try_into().ok().and_then(|nanoseconds| Timestamp::new(seconds as i64, nanoseconds).ok()))
    }
}

/// The body of a reply.
#[derive(Default)]
pub struct Reply(pub Vec<u8>);

impl Reply {
    pub fn u16(mut self, number: u16) -> Reply {
        self.0.put_u16_le(number);
        self
    }

    pub fn u32(mut self, number: u32) -> Reply {
        self.0.put_u32_le(number);
        self
    }

    pub fn u64(mut self, number: u64) -> Reply {
        self.0.put_u64_le(number);
        self
    }

    pub fn bytes(mut self, bytes: &[u8]) -> Reply {
        self.0.put_slice(bytes);
        self
    }

    pub fn string(self, text: &[u8]) -> Reply {
        let text = &text[..text.len().min(u16::MAX.into())];
        self.u16(text.len() as u16).bytes(text)
    }

    pub fn time(self, time: Timestamp) -> Reply {
        self.u64(time.as_second() as u64).u64(time.subsec_nanosecond().max(0) as u64)
    }

    /// What identifies a file: its type, a version that changes with it, and a number that no other has.
    pub fn qid(self, metadata: &Metadata) -> Reply {
        let kind = match metadata.kind {
            Kind::Folder => 0x80,
            Kind::Link => 0x02,
            _ => 0,
        };
        let number = xxhash_rust::xxh3::xxh3_64_with_seed(&metadata.inode.to_le_bytes(), metadata.device);
        self.bytes(&[kind]).u32(metadata.modified.as_microsecond() as u32).u64(number)
    }

    pub fn frame(self, kind: u8, tag: u16) -> Vec<u8> {
        Reply::default().u32((HEADER + self.0.len()) as u32).bytes(&[kind]).u16(tag).bytes(&self.0).0
    }

    pub fn failure(error: &Error, tag: u16) -> Vec<u8> {
        // The numbers are Linux's on every host. Those below 35 are the same on every Unix.
        let errno = match error.code() {
            Code::NameTooLong => 36,
            Code::NotEmpty => 39,
            Code::Loop => 40,
            Code::Unsupported => 95,
            Code::TimedOut => 110,
            Code::Cancelled => 4,
            code => code.errno().raw_os_error() as u32,
        };
        Reply::default().u32(errno).frame(RLERROR, tag)
    }
}

/// The type of a file as `d_type` gives it, which is also the top of `st_mode`. Whatever can be read is a regular
/// file, since a client would otherwise look for the pipe or the device on its own machine.
pub fn file_type(kind: Kind) -> u8 {
    match kind {
        Kind::Folder => 4,
        Kind::Link => 10,
        _ => 8,
    }
}
