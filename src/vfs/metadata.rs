//! What is known of a file without reading it.

use bstr::BString;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::error::{Code, Result};

/// The type of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Kind {
    /// A regular file.
    File,
    /// A folder.
    Folder,
    /// A symbolic link.
    Link,
    /// A character device.
    Device,
    /// A block device in a host folder. It can't be opened.
    BlockDevice,
    /// A pipe.
    Pipe,
    /// A socket in a host folder. It can't be opened.
    Socket,
}

impl Kind {
    /// Fails as a provider must when it needs a regular file and has met this.
    pub fn require_file(self) -> Result<()> {
        match self {
            Kind::Folder => Err(Code::IsADirectory.into()),
            Kind::Link => Err(Code::Loop.into()),
            _ => Ok(()),
        }
    }

    /// Fails as a provider must when it needs a folder and has met this.
    pub fn require_folder(self) -> Result<()> {
        match self {
            Kind::Folder => Ok(()),
            Kind::Link => Err(Code::Loop.into()),
            _ => Err(Code::NotADirectory.into()),
        }
    }

    /// Fails unless this can be removed or replaced by a call that is meant for folders, or for other things.
    pub fn may_give_way(self, to_folder: bool) -> Result<()> {
        match (self == Kind::Folder, to_folder) {
            (true, false) => Err(Code::IsADirectory.into()),
            (false, true) => Err(Code::NotADirectory.into()),
            _ => Ok(()),
        }
    }
}

/// The result of `stat`. Every file belongs to the session's user.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Metadata {
    /// Its type.
    pub kind: Kind,
    /// Its exact length, or `None` if only reading it would tell; see [`Fs::size`](super::Fs::size).
    pub size: Option<u64>,
    /// Its permission bits, up to `0o7777`.
    pub mode: u32,
    /// When its contents last changed.
    pub modified: Timestamp,
    /// When it was last read.
    pub accessed: Timestamp,
    /// When it or its attributes last changed.
    pub changed: Timestamp,
    /// With `inode`, tells files apart. A provider leaves it 0 to have the mount's own number.
    pub device: u64,
    /// The same for every hard link to a file. A provider leaves it 0 to have one made from the path.
    pub inode: u64,
    /// How many names it has.
    pub links: u64,
    /// The 512-byte blocks that it takes up, if the source says.
    pub blocks: Option<u64>,
}

impl Metadata {
    /// A file of this kind and size with the usual mode, dated 1970.
    pub fn new(kind: Kind, size: Option<u64>) -> Metadata {
        let mode = match kind {
            Kind::Folder => 0o755,
            Kind::Link => 0o777,
            Kind::Device => 0o666,
            _ => 0o644,
        };
        let never = Timestamp::UNIX_EPOCH;
        let (modified, accessed, changed) = (never, never, never);
        Metadata { kind, size, mode, modified, accessed, changed, device: 0, inode: 0, links: 1, blocks: None }
    }

    /// A regular file of this size.
    pub fn file(size: u64) -> Metadata {
        Metadata::new(Kind::File, Some(size))
    }

    /// A folder.
    pub fn folder() -> Metadata {
        Metadata::new(Kind::Folder, Some(4096))
    }

    /// The same with other permission bits.
    pub fn with_mode(self, mode: u32) -> Metadata {
        Metadata { mode, ..self }
    }

    /// The same with all three times set.
    pub fn with_time(self, time: Timestamp) -> Metadata {
        Metadata { modified: time, accessed: time, changed: time, ..self }
    }

    /// Whether it is a folder.
    pub fn is_folder(&self) -> bool {
        self.kind == Kind::Folder
    }

    /// Whether it is a regular file.
    pub fn is_file(&self) -> bool {
        self.kind == Kind::File
    }

    /// Whether both describe one file.
    pub fn is_same_file(&self, other: &Metadata) -> bool {
        (self.device, self.inode) == (other.device, other.inode)
    }

    /// The 512-byte blocks that it takes up, reckoned as on a disk with 4 KiB blocks if the source does not say.
    pub fn disk_blocks(&self) -> u64 {
        self.blocks.unwrap_or(if self.kind == Kind::Link { 0 } else { self.size.unwrap_or(0).div_ceil(4096) * 8 })
    }
}

/// One name in a folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// The name, with no slash.
    pub name: BString,
    /// Its type, with a link not followed.
    pub kind: Kind,
    /// All that `stat` would say, if listing gave it for free.
    pub metadata: Option<Box<Metadata>>,
}

impl Entry {
    /// An entry of which only the kind is known.
    pub fn new(name: impl Into<BString>, kind: Kind) -> Entry {
        Entry { name: name.into(), kind, metadata: None }
    }

    /// An entry with its metadata.
    pub fn with(name: impl Into<BString>, metadata: Metadata) -> Entry {
        Entry { name: name.into(), kind: metadata.kind, metadata: Some(Box::new(metadata)) }
    }
}
