//! Lists or unpacks an archive.

use std::io::{self, BufReader, Read};

use bstr::ByteSlice;
use flate2::bufread::MultiGzDecoder;
use jiff::Timestamp;
use tar::{Entry, EntryType};

use super::*;
use crate::commands::archive::gzip::is_compressed;
use crate::commands::archive::unpack::{Attributes, Unpacker, pump};
use crate::commands::files::describe::{write_escaped, write_time};
use crate::error::Code;
use crate::stream::{CHUNK, Limit, check};

/// A reader that notices a cancel while it skips, and that stops a header from growing without end.
struct Guarded<'a> {
    inner: Box<dyn Read>,
    allowance: &'a std::cell::Cell<u64>,
}

impl Read for Guarded<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        check()?;
        let count = self.inner.read(buffer)?;
        self.allowance.set(self.allowance.get().checked_sub(count as u64).ok_or_else(|| Limit::String.exceeded())?);
        Ok(count)
    }
}

pub fn unpack(cx: &mut Context, args: &Args, selection: &Selection, archive: &[u8]) -> Result<()> {
    let fs = cx.fs;
    let mut input = cx.open(archive).map_err(cannot("open", archive))?;
    let inner: Box<dyn Read> = match is_compressed(&mut input)? {
        true => Box::new(BufReader::with_capacity(CHUNK, MultiGzDecoder::new(input))),
        false if args.has(&GZIP) => return Err(Error::invalid("not in gzip format").about(archive)),
        false => Box::new(input),
    };
    let allowance = std::cell::Cell::new(Limit::String.get() as u64);
    let mut archive = tar::Archive::new(Guarded { inner, allowance: &allowance });
    let pattern = |name: &[u8]| {
        let mut literal = Vec::new();
        crate::text::glob::escape(name, &mut literal);
        Pattern::new(if args.has(&WILDCARDS) { name } else { &literal })
    };
    let mut wanted: Vec<_> = selection.names.iter().map(|(name, _)| (pattern(path::trim_end(name)), false)).collect();
    let folder = selection
        .names
        .first()
        .map_or(&selection.folder, |(_, own)| if *own == fs.cwd() { &selection.folder } else { own });
    let (mut unpacker, mut width) = (Unpacker::new(fs, folder)?, 19);
    fs.batch(folder, || {
        for (number, entry) in archive.entries()?.enumerate() {
            let mut entry = entry.map_err(|error| damaged(error.into(), number))?;
            allowance.set(entry.size().saturating_add(Limit::String.get() as u64));
            let name = entry.path_bytes().into_owned();
            let is_data = entry.header().entry_type() != EntryType::XGlobalHeader;
            if !is_data || !is_wanted(&mut wanted, &name, args.has(&UNANCHORED)) || selection.excludes(&name) {
                continue;
            }
            let verbosity =
                usize::from(args.has(&LIST)) + args.given().iter().filter(|given| *given.opt == VERBOSE).count();
            let mut line = if verbosity > 1 { describe(cx, args, &entry, &mut width)? } else { Vec::new() };
            if verbosity == 1 {
                write_escaped(&name, &mut line);
            }
            line.extend((verbosity > 0).then_some(b'\n'));
            if args.has(&TO_STDOUT) {
                if verbosity > 0 {
                    cx.write_stderr(&line)?;
                }
                pump(&mut entry, &mut cx.out)?;
            } else if args.has(&LIST)
                || cx.ok(extract(args, selection, &mut unpacker, fs, &mut entry).map_err(cannot("extract", &name)))?
                    != Some(false)
            {
                cx.out.write(&line)?;
            }
        }
        unpacker.finish()
    })?;
    // Reading on checks the sum of a compressed archive, and spares whatever writes to us a broken pipe.
    allowance.set(u64::MAX);
    io::copy(&mut archive.into_inner(), &mut io::sink())?;
    let mut missing = selection.names.iter().zip(wanted).filter(|(_, (_, found))| !found);
    missing.try_for_each(|((name, _), _)| cx.report(Error::new(Code::NotFound, "Not found in archive").about(name)))
}

fn damaged(error: Error, members_read: usize) -> Error {
    match members_read {
        _ if error.is_fatal() => error,
        0 => Error::invalid("This does not look like a tar archive"),
        _ => error.about("Damaged archive"),
    }
}

/// Whether the operands choose the member. Those that do are marked as found.
fn is_wanted(wanted: &mut [(Pattern, bool)], name: &[u8], is_unanchored: bool) -> bool {
    let mut chosen = wanted.is_empty();
    for (pattern, found) in wanted {
        let matches = |prefix| {
            if is_unanchored { is_excluded(std::slice::from_ref(pattern), prefix) } else { pattern.matches(prefix) }
        };
        if prefixes(name).any(matches) {
            (chosen, *found) = (true, true);
        }
    }
    chosen
}

fn modified(entry: &Entry<Guarded>) -> Timestamp {
    entry
        .header()
        .mtime()
        .ok()
        .and_then(|seconds| Timestamp::from_second(seconds.try_into().ok()?).ok())
        .unwrap_or_default()
}

/// Returns false if `--strip-components` leaves nothing of the name.
fn extract(
    args: &Args,
    selection: &Selection,
    unpacker: &mut Unpacker,
    fs: &crate::vfs::Fs,
    entry: &mut Entry<Guarded>,
) -> Result<bool> {
    let stripped = args.number(&STRIP, "number of components")?.unwrap_or(0);
    let local = |name: &[u8]| {
        let names = name.split_str("/").filter(|name| !name.is_empty()).skip(stripped);
        selection.rename(&names.collect::<Vec<_>>().join(&b'/'))
    };
    let name = local(&entry.path_bytes())?;
    if name.is_empty() {
        return Ok(false);
    }
    let (place, kind, link) =
        (unpacker.place(&name)?, entry.header().entry_type(), entry.link_name_bytes().unwrap_or_default().into_owned());
    let is_folder = kind.is_dir() || entry.path_bytes().ends_with(b"/");
    if !is_folder && args.last_of(&[KEEP_OLD, SKIP_OLD]).is_some() && fs.lstat(&place).is_ok() {
        return if args.has(&SKIP_OLD) { Ok(true) } else { Err(Code::Exists.into()) };
    }
    let mode = entry.header().mode()? & !if args.has(&MASKED) { fs.umask } else { 0 };
    let attributes = Attributes { mode, modified: (!args.has(&TOUCH)).then(|| modified(entry)) };
    match kind {
        _ if is_folder => unpacker.folder(place, attributes)?,
        EntryType::Symlink => unpacker.symlink(&place, &link, attributes)?,
        EntryType::Link => unpacker.hard_link(&place, &local(&link)?)?,
        EntryType::Char | EntryType::Block | EntryType::Fifo => return Err(Code::Unsupported.into()),
        _ => unpacker.file(&place, &mut Whole(entry.size(), entry), attributes)?,
    }
    Ok(true)
}

/// A reader that fails if it ends before this many more bytes.
struct Whole<R>(u64, R);

impl<R: Read> Read for Whole<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.1.read(buffer)?;
        self.0 = self.0.saturating_sub(count as u64);
        if count == 0 && self.0 > 0 && !buffer.is_empty() {
            Err(Error::invalid("Unexpected EOF in archive").into())
        } else {
            Ok(count)
        }
    }
}

/// The line of a long listing. `width` is that of the owner and the size together, and only grows.
fn describe(cx: &Context, args: &Args, entry: &Entry<Guarded>, width: &mut usize) -> Result<Vec<u8>> {
    let header = entry.header();
    let (letter, arrow): (_, &[u8]) = match header.entry_type() {
        EntryType::Directory => ('d', b""),
        EntryType::Symlink => ('l', b" -> "),
        EntryType::Link => ('h', b" link to "),
        _ => ('-', b""),
    };
    let identity =
        |name: Option<&[u8]>, id: io::Result<u64>| match name.filter(|name| !name.is_empty() && !args.has(&NUMERIC)) {
            Some(name) => name.escape_bytes().to_string(),
            None => id.unwrap_or(0).to_string(),
        };
    let owner = format!(
        "{}/{}",
        identity(header.username_bytes(), header.uid()),
        identity(header.groupname_bytes(), header.gid())
    );
    let size = format!(" {}", entry.size());
    *width = (*width).max(owner.len() + size.len());
    let (mode, room) = (crate::text::mode::letters(header.mode()?), *width - owner.len());
    let mut line = format!("{letter}{mode} {owner}{size:>room$} ").into_bytes();
    write_time(&mut line, if args.has(&FULL_TIME) { "%F %T " } else { "%F %R " }, modified(entry), &cx.time_zone())?;
    write_escaped(&[&entry.path_bytes(), arrow, &entry.link_name_bytes().unwrap_or_default()].concat(), &mut line);
    Ok(line)
}
