//! The words, letters and units in which several commands describe a file.

use bstr::ByteSlice;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::command::{Args, Opt};
use crate::error::{Error, Result};
use crate::text::{escape, mode, size, time};
use crate::vfs::{Kind, Metadata};

/// The number of the user and of the group that own every file.
pub const OWNER_ID: u64 = 1000;

pub const HUMAN: Opt = Opt::flag('h', "human-readable", "print sizes like 1K, 234M and 2G");
pub const SI: Opt = Opt::flag(Opt::LONG, "si", "the same in powers of 1000");
pub const KIBIBYTES: Opt = Opt::flag('k', "kibibytes", "count in blocks of 1024 bytes");
pub const MEBIBYTES: Opt = Opt::flag('m', "", "count in blocks of 1 MiB");
pub const BLOCK_SIZE: Opt = Opt::value('B', "block-size", "SIZE", "count in blocks of SIZE");

/// The letter by which `find -type` knows a kind.
pub fn letter(kind: Kind) -> char {
    match kind {
        Kind::File => 'f',
        Kind::Folder => 'd',
        Kind::Link => 'l',
        Kind::Device => 'c',
        Kind::BlockDevice => 'b',
        Kind::Pipe => 'p',
        Kind::Socket => 's',
    }
}

/// `drwxr-xr-x`
pub fn permissions(kind: Kind, bits: u32) -> String {
    let mut text = mode::letters(bits);
    text.insert(0, if kind == Kind::File { '-' } else { letter(kind) });
    text
}

/// `regular file`
pub fn kind_name(metadata: &Metadata) -> &'static str {
    match metadata.kind {
        Kind::File if metadata.size == Some(0) => "regular empty file",
        Kind::File => "regular file",
        Kind::Folder => "directory",
        Kind::Link => "symbolic link",
        Kind::Device => "character special file",
        Kind::BlockDevice => "block special file",
        Kind::Pipe => "fifo",
        Kind::Socket => "socket",
    }
}

/// The mark that `ls -F` puts after a name.
pub fn indicator(kind: Kind, bits: u32) -> &'static str {
    match kind {
        Kind::File if bits & 0o111 != 0 => "*",
        Kind::Folder => "/",
        Kind::Link => "@",
        Kind::Pipe => "|",
        Kind::Socket => "=",
        _ => "",
    }
}

/// Appends a time in a `strftime` format.
pub fn write_time(out: &mut Vec<u8>, format: impl AsRef<[u8]>, moment: Timestamp, zone: &TimeZone) -> Result<()> {
    time::format(out, format.as_ref(), &moment.to_zoned_datetime(zone.clone()))
}

pub const FULL_TIME: &str = "%Y-%m-%d %H:%M:%S.%N %z";

/// How a listing shows times: those of the last six months in one format, and the rest in another.
pub struct TimeStyle {
    old: Vec<u8>,
    recent: Vec<u8>,
    zone: TimeZone,
    now: Timestamp,
}

impl TimeStyle {
    /// Reads a value of `--time-style`.
    pub fn parse(style: &[u8], zone: TimeZone) -> Result<Self> {
        let same = |format: &'static str| (format.as_bytes(), format.as_bytes());
        let (old, recent) = match style.strip_prefix(b"posix-").map_or(style, |_| b"locale") {
            [b'+', format @ ..] => format.split_once_str("\n").unwrap_or((format, format)),
            b"full-iso" | b"full" => same(FULL_TIME),
            b"long-iso" | b"long" => same("%Y-%m-%d %H:%M"),
            b"iso" => (&b"%Y-%m-%d "[..], &b"%m-%d %H:%M"[..]),
            b"locale" => (&b"%b %e  %Y"[..], &b"%b %e %H:%M"[..]),
            _ => {
                let error = Error::usage(format!("invalid argument '{}' for 'time style'", style.as_bstr()));
                return Err(error.hint("valid: full-iso, long-iso, iso, locale, +FORMAT"));
            }
        };
        Ok(Self { old: old.into(), recent: recent.into(), zone, now: Timestamp::now() })
    }

    pub fn write(&self, moment: Timestamp, out: &mut Vec<u8>) -> Result<()> {
        const HALF_YEAR: i64 = 31_556_952 / 2;
        // A file written while the command runs is a little newer than `now`.
        let is_recent = (-60..HALF_YEAR).contains(&(self.now.as_second() - moment.as_second()));
        write_time(out, if is_recent { &self.recent } else { &self.old }, moment, &self.zone)
    }
}

/// How counts of bytes are shown.
#[derive(Clone)]
pub enum Unit {
    /// With a prefix that fits, in powers of this base.
    Human(u64),
    /// In blocks of this size, rounded up, with a suffix.
    Blocks(u64, String),
}

impl Unit {
    pub fn of(bytes: u64) -> Unit {
        Unit::Blocks(bytes, String::new())
    }

    /// The unit that the last of the usual options asks for.
    pub fn from_args(args: &Args) -> Result<Option<Unit>> {
        let mut unit = None;
        for given in args.given() {
            unit = Some(match given.opt.long {
                "human-readable" => Unit::Human(1024),
                "si" => Unit::Human(1000),
                "block-size" => Unit::parse(given.value.unwrap_or_default())?,
                "bytes" => Unit::of(1),
                _ if *given.opt == KIBIBYTES => Unit::of(1 << 10),
                _ if *given.opt == MEBIBYTES => Unit::of(1 << 20),
                _ => continue,
            });
        }
        Ok(unit)
    }

    fn parse(text: &[u8]) -> Result<Unit> {
        let invalid = || Error::invalid(format!("invalid --block-size argument '{}'", text.as_bstr()));
        let bytes = size::parse(text).filter(|&bytes| bytes > 0).ok_or_else(invalid)?;
        let suffix = text.to_str_lossy().to_uppercase().replace("IB", "iB").replace("KB", "kB");
        Ok(if text[0].is_ascii_digit() { Unit::of(bytes) } else { Unit::Blocks(bytes, suffix) })
    }

    pub fn show(&self, bytes: u64) -> String {
        match self {
            Unit::Human(base) => size::human(bytes, *base),
            Unit::Blocks(size, suffix) => itoa::Buffer::new().format(bytes.div_ceil(*size)).to_owned() + suffix,
        }
    }
}

/// Appends `name`, with each byte that a terminal would act on, or could not show, passed to `replace`.
pub fn write_printable(name: &[u8], out: &mut Vec<u8>, replace: fn(u8, &mut Vec<u8>)) {
    if name.iter().all(|byte| (b' '..=b'~').contains(byte)) {
        return out.extend_from_slice(name);
    }
    for (start, end, character) in name.char_indices() {
        let bytes = &name[start..end];
        if character.is_control() || bytes.to_str().is_err() {
            bytes.iter().for_each(|&byte| replace(byte, out));
        } else {
            out.extend_from_slice(bytes);
        }
    }
}

/// Appends `name` with C's escapes for what can't be shown.
pub fn write_escaped(name: &[u8], out: &mut Vec<u8>) {
    write_printable(name, out, escape::encode);
}

/// Appends `name`, escaped if it is going to a terminal.
pub fn write_name(name: &[u8], is_terminal: bool, out: &mut Vec<u8>) {
    if is_terminal { write_escaped(name, out) } else { out.extend_from_slice(name) }
}
