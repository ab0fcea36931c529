//! The compressed formats: telling them apart, and streaming through them in bounded memory.

use std::io::{self, BufWriter, Read, Write};
use std::ops::RangeInclusive;

use crate::error::{Error, Result};
use crate::stream::{CHUNK, Content, Fd, FdKind, Input, Limit, Output, Source, check};

/// The slowest settings compress this much in a few milliseconds, so a cancel is not kept waiting.
const SLICE: usize = 16 * 1024;

/// How each format starts. A `?` stands for any byte.
const MAGIC: [(Codec, &[u8]); 5] = [
    (Codec::Gzip, b"\x1f\x8b"),
    (Codec::Bzip2, b"BZh?1AY&SY"),
    (Codec::Bzip2, b"BZh?\x17\x72\x45\x38\x50\x90"),
    (Codec::Xz, b"\xfd7zXZ\0"),
    (Codec::Zstd, b"\x28\xb5\x2f\xfd"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Codec {
    Gzip,
    Bzip2,
    Xz,
    Zstd,
}

impl Codec {
    pub const ALL: [Codec; 4] = [Codec::Gzip, Codec::Bzip2, Codec::Xz, Codec::Zstd];

    /// The command that writes it.
    pub fn name(self) -> &'static str {
        ["gzip", "bzip2", "xz", "zstd"][self as usize]
    }

    /// The endings of its files, the usual one first, each with what takes its place when the file is expanded.
    pub fn endings(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Codec::Gzip => &[(".gz", ""), (".z", ""), (".tgz", ".tar")],
            Codec::Bzip2 => &[(".bz2", ""), (".bz", ""), (".tbz2", ".tar"), (".tbz", ".tar")],
            Codec::Xz => &[(".xz", ""), (".txz", ".tar")],
            Codec::Zstd => &[(".zst", ""), (".tzst", ".tar")],
        }
    }

    pub fn levels(self) -> RangeInclusive<u32> {
        [1..=9, 1..=9, 0..=9, 1..=22][self as usize].clone()
    }

    pub fn usual_level(self) -> u32 {
        [6, 9, 6, 3][self as usize]
    }

    /// The format that a file's name suggests.
    pub fn of_name(name: &[u8]) -> Option<Codec> {
        Codec::ALL.into_iter().find(|codec| codec.endings().iter().any(|ending| name.ends_with(ending.0.as_bytes())))
    }

    /// The format of what comes next. It waits for more input only while that could still be compressed data.
    pub fn detect(input: &mut Input) -> Result<Option<Codec>> {
        loop {
            let start = input.buffered();
            let agrees = |magic: &[u8]| magic.iter().zip(start).all(|(wanted, byte)| wanted == byte || *wanted == b'?');
            match MAGIC.iter().find(|(_, magic)| agrees(magic)) {
                Some((codec, magic)) if start.len() >= magic.len() => return Ok(Some(*codec)),
                Some(_) if input.fetch()? => {}
                _ => return Ok(None),
            }
        }
    }

    /// The error for data that is not in this format.
    pub fn mismatch(self) -> Error {
        Error::invalid(format!("not in {} format", self.name()))
    }

    /// Reads all the streams that follow each other in `input`.
    pub fn decoder<'a>(self, input: impl io::BufRead + Send + 'a) -> Result<Box<dyn Read + Send + 'a>> {
        let most_kibibytes = u32::try_from(Limit::Memory.get() / 1024).unwrap_or(u32::MAX);
        Ok(match self {
            Codec::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
            Codec::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(input)),
            Codec::Xz => Box::new(lzma_rust2::XzReader::new_mem_limit(input, true, most_kibibytes)),
            // The library refuses a window of more than 128 MiB.
            Codec::Zstd => Box::new(zstd::Decoder::with_buffer(input)?),
        })
    }

    /// Compresses into `out` what `write` writes.
    pub fn encode<T>(self, level: u32, out: &mut Output, write: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
        if !self.levels().contains(&level) {
            let (least, most) = self.levels().into_inner();
            return Err(Error::usage(format!("the level must be from {least} to {most}")));
        }
        match self {
            Codec::Gzip => encode_gzip(flate2::GzBuilder::new(), level, out, write),
            Codec::Bzip2 => {
                let encoder = bzip2::write::BzEncoder::new(out, bzip2::Compression::new(level));
                feed(encoder, write, |encoder| encoder.finish())
            }
            Codec::Xz => {
                let encoder = lzma_rust2::XzWriter::new(out, lzma_rust2::XzOptions::with_preset(level))?;
                feed(encoder, write, |encoder| encoder.finish())
            }
            Codec::Zstd => {
                let mut encoder = zstd::Encoder::new(out, level as i32)?;
                encoder.include_checksum(true)?;
                feed(encoder, write, |encoder| encoder.finish())
            }
        }
    }
}

/// [`Codec::encode`] for gzip, whose header can hold a name and a time.
pub fn encode_gzip<T>(
    header: flate2::GzBuilder,
    level: u32,
    out: &mut Output,
    write: impl FnOnce(&mut dyn Write) -> Result<T>,
) -> Result<T> {
    const UNIX: u8 = 3;
    feed(header.operating_system(UNIX).write(out, flate2::Compression::new(level)), write, |encoder| encoder.finish())
}

fn feed<W: Write, T, Rest>(
    encoder: W,
    write: impl FnOnce(&mut dyn Write) -> Result<T>,
    finish: impl FnOnce(W) -> io::Result<Rest>,
) -> Result<T> {
    let mut buffered = BufWriter::with_capacity(SLICE, Sliced(encoder));
    let result = write(&mut buffered)?;
    finish(buffered.into_inner().map_err(io::IntoInnerError::into_error)?.0)?;
    Ok(result)
}

struct Sliced<W>(W);

impl<W: Write> Write for Sliced<W> {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        check()?;
        self.0.write(&data[..data.len().min(SLICE)])
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// The contents of `input`: expanded if it is compressed, and otherwise as it is.
pub fn expanded(mut input: Input) -> Result<Input> {
    let Some(codec) = Codec::detect(&mut input)? else { return Ok(input) };
    Ok(Fd::reading(Content::Stream(Box::new(Decoded(codec.decoder(input)?))), FdKind::Pipe).input())
}

struct Decoded(Box<dyn Read + Send>);

impl Source for Decoded {
    fn fill(&mut self, buffer: &mut Vec<u8>) -> Result<usize> {
        Ok(self.0.by_ref().take(CHUNK as u64).read_to_end(buffer)?)
    }
}
