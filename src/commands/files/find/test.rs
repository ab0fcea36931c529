//! The parts of a `find` expression that only look at a file.

use std::cmp::Ordering;
use std::sync::Arc;

use jiff::Timestamp;

use super::Visit;
use crate::commands::files::describe::letter;
use crate::error::Result;
use crate::text::glob::Pattern;
use crate::text::regex::Regex;
use crate::vfs::{Access, Follow, Kind, Metadata};

pub enum Test {
    Always(bool),
    Name(Pattern),
    Path(Pattern),
    LinkText(Pattern),
    Regex(Arc<Regex>),
    /// The letters of the kinds wanted.
    Kind(String),
    /// The same for the other end of a link, or for the link itself if links are followed.
    OtherKind(String, bool),
    /// A count of units of this many bytes, rounded up.
    Size(Count, u64),
    Links(Count),
    Inode(Count),
    Empty,
    /// The bits, and the `-` or `/` before them.
    Permissions(u32, Option<u8>),
    Permits(Access),
    /// The time lies in this range of nanoseconds.
    Time(Clock, std::ops::RangeInclusive<i128>),
    SameFile(Metadata),
    MountKind(Vec<u8>),
}

/// `+N`, `-N` or `N`.
#[derive(Clone, Copy)]
pub struct Count(pub Ordering, pub u64);

impl Count {
    pub fn admits(self, amount: u64) -> bool {
        amount.cmp(&self.1) == self.0
    }
}

pub type Clock = fn(&Metadata) -> Timestamp;

/// The time that a letter of `-newerXY` or `-printf` stands for.
pub fn clock(letter: u8) -> Option<Clock> {
    match letter.to_ascii_lowercase() {
        b'a' => Some(|metadata| metadata.accessed),
        b'c' => Some(|metadata| metadata.changed),
        b'm' | b't' => Some(|metadata| metadata.modified),
        _ => None,
    }
}

impl Test {
    pub fn holds(&self, visit: &Visit) -> Result<bool> {
        let (fs, step) = (visit.fs, visit.step);
        Ok(match self {
            Test::Always(holds) => *holds,
            Test::Name(pattern) => pattern.matches(step.name()),
            Test::Path(pattern) => pattern.matches(&step.path),
            Test::LinkText(pattern) => step.kind == Kind::Link && pattern.matches(&fs.read_link(&step.real)?),
            Test::Regex(regex) => regex.is_match(&step.path)?,
            Test::Kind(letters) => letters.contains(letter(step.kind)),
            Test::OtherKind(letters, follows) => {
                let other = if *follows { fs.lstat(&step.path) } else { fs.stat(&step.real) };
                letters.contains(letter(other.map_or(step.kind, |other| other.kind)))
            }
            Test::Size(count, unit) => count.admits(visit.size()?.div_ceil(*unit)),
            Test::Links(count) => count.admits(visit.metadata()?.links),
            Test::Inode(count) => count.admits(visit.metadata()?.inode),
            Test::Empty if step.kind == Kind::Folder => fs.list(&step.real)?.is_empty(),
            Test::Empty => step.kind == Kind::File && visit.size()? == 0,
            Test::Permissions(bits, Some(b'-')) => visit.metadata()?.mode & bits == *bits,
            Test::Permissions(bits, Some(_)) => *bits == 0 || visit.metadata()?.mode & bits != 0,
            Test::Permissions(bits, None) => visit.metadata()?.mode == *bits,
            Test::Permits(access) => fs.permits(&step.real, *access),
            Test::Time(clock, range) => range.contains(&clock(visit.metadata()?).as_nanosecond()),
            Test::SameFile(other) => visit.metadata()?.is_same_file(other),
            Test::MountKind(kind) => fs.locate(&step.real, Follow::AllButLast)?.mount.kind.as_bytes() == kind,
        })
    }
}
