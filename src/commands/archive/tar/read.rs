//! Lists, unpacks or compares an archive.

use std::cell::Cell;
use std::io::{self, Read};

use bstr::{BString, ByteSlice};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use tar::{Entry, EntryType, Header};

use super::options::*;
use super::select::{Selection, Wanted};
use super::{cannot, compression, verbosity};
use crate::command::{Args, Context};
use crate::commands::archive::codec::{Codec, expanded};
use crate::commands::archive::unpack::{Attributes, Unpacker, pump};
use crate::commands::files::describe::{write_escaped, write_time};
use crate::commands::files::if_found;
use crate::error::{Code, Error, Result};
use crate::stream::{CHUNK, Input, Limit, check, unless_unread};
use crate::vfs::{Fs, Kind, path};

/// A reader that notices a cancel while it skips, and that stops a header from growing without end.
struct Guarded<'a> {
    inner: Input,
    allowance: &'a Cell<u64>,
    total: u64,
}

impl Read for Guarded<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        check()?;
        let count = self.inner.read(buffer)?;
        self.total += count as u64;
        self.allowance.set(self.allowance.get().checked_sub(count as u64).ok_or_else(|| Limit::String.exceeded())?);
        Ok(count)
    }
}

struct Reader<'a, 'w> {
    args: &'a Args<'w>,
    selection: &'a Selection,
    fs: &'a Fs,
    /// One for each folder that members have gone to.
    unpackers: Vec<(&'a BString, Unpacker<'a>)>,
    top_level: Option<&'a [u8]>,
    describer: Describer,
    differs: bool,
}

/// Returns whether `--compare` found a difference.
pub fn unpack(cx: &mut Context, args: &Args, selection: &Selection, archive: &[u8]) -> Result<bool> {
    let (fs, top_level) = (cx.fs, top_level(args, archive)?);
    let mut input = cx.open(archive).map_err(cannot("open", archive))?;
    let found = Codec::detect(&mut input)?;
    if let Some((asked, _)) = compression(args)?.filter(|(asked, _)| found != Some(*asked)) {
        return Err(asked.mismatch().about(archive));
    }
    let allowance = Cell::new(Limit::String.get() as u64);
    let mut archive = tar::Archive::new(Guarded { inner: expanded(input)?, allowance: &allowance, total: 0 });
    archive.set_ignore_zeros(args.has(&IGNORE_ZEROS));
    let (mut wanted, describer) = (Wanted::new(selection), Describer::new(cx, args));
    let mut reader = Reader { args, selection, fs, unpackers: Vec::new(), top_level, describer, differs: false };
    fs.batch(&selection.folder, || {
        for (number, entry) in archive.entries()?.enumerate() {
            let mut entry = entry.map_err(|error| damaged(error.into(), number))?;
            allowance.set(entry.size().saturating_add(Limit::String.get() as u64));
            let name = entry.path_bytes().into_owned();
            let folder = match wanted.choose(&name) {
                _ if entry.header().entry_type() == EntryType::XGlobalHeader => continue,
                // A `-C` after the names counts for those that had none before them.
                Some(operand) if operand.folder != fs.cwd() => &operand.folder,
                None if !selection.names.is_empty() => continue,
                _ => &selection.folder,
            };
            if !selection.excludes(&name, usize::MAX) {
                reader.member(cx, &mut entry, &name, folder)?;
            }
        }
        reader.unpackers.drain(..).try_for_each(|(_, unpacker)| unpacker.finish())
    })?;
    // Reading on checks the sum of a compressed archive, and spares whatever writes to us a broken pipe.
    allowance.set(u64::MAX);
    let mut rest = archive.into_inner();
    io::copy(&mut rest, &mut io::sink())?;
    if rest.total == 0 {
        return Err(damaged(Code::Invalid.into(), 0));
    }
    if args.has(&TOTALS) {
        cx.write_stderr(format!("Total bytes read: {}\n", rest.total).as_bytes())?;
    }
    wanted.report_missing(cx).map(|()| reader.differs)
}

fn top_level<'a>(args: &'a Args, archive: &'a [u8]) -> Result<Option<&'a [u8]>> {
    if !args.has(&TOP_LEVEL) || args.value(&TOP_LEVEL).is_some() {
        return Ok(args.value(&TOP_LEVEL));
    }
    let stem =
        path::file_name(archive).rsplit_once_str(".").map(|(stem, _)| stem.strip_suffix(b".tar").unwrap_or(stem));
    stem.map(Some)
        .ok_or_else(|| Error::usage("Cannot deduce top-level directory name; set it with --one-top-level=DIR"))
}

fn damaged(error: Error, members_read: usize) -> Error {
    match members_read {
        _ if error.is_fatal() => error,
        0 => Error::invalid("This does not look like a tar archive"),
        _ => error.about("Damaged archive"),
    }
}

fn modified(header: &Header) -> Timestamp {
    header.mtime().ok().and_then(|seconds| Timestamp::from_second(seconds.try_into().ok()?).ok()).unwrap_or_default()
}

impl<'a> Reader<'a, '_> {
    fn member(&mut self, cx: &mut Context, entry: &mut Entry<Guarded>, name: &[u8], folder: &'a BString) -> Result<()> {
        let (args, local) = (self.args, self.local_name(name)?);
        if local.is_empty() && (!args.has(&LIST) || args.has(&SHOW_RENAMED)) {
            return Ok(());
        }
        let shown = if args.has(&SHOW_RENAMED) { &local[..] } else { name };
        let line =
            self.describer.line(entry.header(), entry.size(), shown, &entry.link_name_bytes().unwrap_or_default())?;
        if args.has(&TO_STDOUT) && !line.is_empty() { cx.write_stderr(&line) } else { cx.out.write(&line) }?;
        let done = match args.value(&TO_COMMAND) {
            _ if args.has(&LIST) => Ok(()),
            _ if args.has(&COMPARE) => self.compare(cx, entry, name, &path::join(folder, &local)),
            _ if args.has(&TO_STDOUT) => pump(&mut Whole(entry.size(), entry), &mut cx.out).map(drop),
            Some(command) => send(cx, command, entry, &local),
            None => self.extract(entry, &local, folder).map_err(cannot("extract", name)),
        };
        // Reading on to the next member would take as long as this one pleases.
        if done.as_ref().is_err_and(|error| error.code() == Code::NoSpace) { done } else { cx.ok(done).map(drop) }
    }

    /// A member's name after the options that change it. It is empty if nothing is left.
    fn local_name(&self, name: &[u8]) -> Result<BString> {
        let mut rest = name;
        for _ in 0..self.args.number(&STRIP, "number of components")?.unwrap_or(0).min(name.len()) {
            rest = rest.trim_start_with(|it| it == '/').split_once_str("/").map_or(b"", |(_, rest)| rest);
        }
        let renamed = if rest.is_empty() { BString::default() } else { self.selection.rename(path::trim_end(rest))? };
        let renamed = match self.top_level {
            _ if renamed.is_empty() => return Ok(renamed),
            Some(top) if path::names(&renamed).next() != Some(top) => path::join(top, &renamed),
            _ => renamed,
        };
        Ok([&renamed[..], if rest.ends_with(b"/") { b"/" } else { b"" }].concat().into())
    }

    fn extract(&mut self, entry: &mut Entry<Guarded>, name: &[u8], folder: &'a BString) -> Result<()> {
        let (args, fs, kind) = (self.args, self.fs, entry.header().entry_type());
        if args.has(&ABSOLUTE) && name.starts_with(b"/") {
            return Err(
                Error::unsupported("members are unpacked only inside the target folder").hint("use -C / without -P")
            );
        }
        let link = entry.link_name_bytes().unwrap_or_default().into_owned();
        let link = if kind == EntryType::Link { self.local_name(&link)? } else { self.selection.retarget(&link)? };
        let index = match self.unpackers.iter().position(|(known, _)| *known == folder) {
            Some(index) => index,
            None => Unpacker::new(fs, folder)
                .map(|new| self.unpackers.push((folder, new)))
                .map(|()| self.unpackers.len() - 1)?,
        };
        let unpacker = &mut self.unpackers[index].1;
        let (place, time) = (unpacker.place(name)?, modified(entry.header()));
        let is_folder = kind.is_dir() || name.ends_with(b"/");
        if let Some(rule) = args.last_of(&[KEEP_OLD, SKIP_OLD, KEEP_NEWER]).filter(|_| !is_folder)
            && let Ok(old) = fs.lstat(&place)
            && (*rule.opt != KEEP_NEWER || old.modified >= time)
        {
            return if *rule.opt == KEEP_OLD { Err(Code::Exists.into()) } else { Ok(()) };
        }
        let mode = entry.header().mode()? & !if args.has(&MASKED) { fs.umask } else { 0 };
        let attributes = Attributes { mode, modified: (!args.has(&TOUCH)).then_some(time) };
        match kind {
            _ if is_folder => unpacker.folder(place, attributes),
            EntryType::Symlink => unpacker.symlink(&place, &link, attributes),
            EntryType::Link => unpacker.hard_link(&place, &link),
            EntryType::Char | EntryType::Block | EntryType::Fifo => Err(Code::Unsupported.into()),
            _ => unpacker.file(&place, &mut Whole(entry.size(), entry), attributes),
        }
    }

    fn compare(&mut self, cx: &mut Context, entry: &mut Entry<Guarded>, name: &[u8], file: &[u8]) -> Result<()> {
        let Some(own) = if_found(self.fs.lstat(file))? else {
            self.differs = true;
            return cx.warn([name, b": Warning: Cannot stat: No such file or directory"].concat());
        };
        let mode_differs = (own.mode != entry.header().mode()? & 0o7777).then_some("Mode differs");
        let faults = match (entry.header().entry_type(), own.kind) {
            (EntryType::Link, _) => Vec::new(),
            (EntryType::Directory, Kind::Folder) => vec![mode_differs],
            (EntryType::Symlink, Kind::Link) => {
                let is_same = entry.link_name_bytes().unwrap_or_default()[..] == self.fs.read_link(file)?[..];
                vec![(!is_same).then_some("Symlink differs")]
            }
            (EntryType::Regular, Kind::File) => vec![
                mode_differs,
                (own.modified.as_second() != modified(entry.header()).as_second()).then_some("Mod time differs"),
                match self.fs.size(file, &own)? == entry.size() {
                    true => (!has_same_bytes(entry, self.fs.open(file)?)?).then_some("Contents differ"),
                    false => Some("Size differs"),
                },
            ],
            _ => vec![Some("File type differs")],
        };
        for fault in faults.into_iter().flatten() {
            self.differs = true;
            writeln!(cx.out, "{}: {fault}", path::trim_end(name).as_bstr())?;
        }
        Ok(())
    }
}

fn has_same_bytes(member: &mut impl Read, mut file: Input) -> Result<bool> {
    let mut stored = Vec::with_capacity(CHUNK);
    while let Some(chunk) = file.chunk()? {
        stored.clear();
        member.by_ref().take(chunk.len() as u64).read_to_end(&mut stored)?;
        if stored != chunk {
            return Ok(false);
        }
    }
    Ok(true)
}

/// `--to-command`.
fn send(cx: &mut Context, command: &[u8], entry: &mut Entry<Guarded>, name: &[u8]) -> Result<()> {
    if !entry.header().entry_type().is_file() {
        return Ok(());
    }
    let facts: [(&str, BString); 4] = [
        ("TAR_FILENAME", name.into()),
        ("TAR_REALNAME", entry.path_bytes()[..].into()),
        ("TAR_FILETYPE", "f".into()),
        ("TAR_SIZE", entry.size().to_string().into()),
    ];
    let (child, mut out) = cx.pipe_to(command, facts)?;
    let sent = unless_unread(pump(entry, &mut out).and(out.close()));
    match child.join()? {
        0 => sent,
        status => Err(Error::invalid(format!("Child returned status {status}"))),
    }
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

/// Makes the lines of `-t` and `-v`.
pub struct Describer {
    verbosity: usize,
    is_numeric: bool,
    time_format: &'static str,
    zone: TimeZone,
    /// That of the owner and the size together. It only grows.
    width: usize,
}

impl Describer {
    pub fn new(cx: &Context, args: &Args) -> Describer {
        let verbosity = verbosity(args) + usize::from(args.has(&UTC) && args.has(&LIST));
        Describer {
            verbosity,
            is_numeric: args.has(&NUMERIC),
            time_format: if args.has(&FULL_TIME) { "%F %T " } else { "%F %R " },
            zone: if args.has(&UTC) || verbosity < 2 { TimeZone::UTC } else { cx.time_zone() },
            width: 19,
        }
    }

    /// It is empty if nothing is to be said.
    pub fn line(&mut self, header: &Header, size: u64, name: &[u8], link: &[u8]) -> Result<Vec<u8>> {
        let mut line = Vec::new();
        match self.verbosity {
            0 => return Ok(line),
            1 => write_escaped(name, &mut line),
            _ => {
                let (letter, arrow): (_, &[u8]) = match header.entry_type() {
                    EntryType::Directory => ('d', b""),
                    EntryType::Symlink => ('l', b" -> "),
                    EntryType::Link => ('h', b" link to "),
                    _ => ('-', b""),
                };
                let user = self.identity(header.username_bytes(), header.uid());
                let owner = format!("{user}/{}", self.identity(header.groupname_bytes(), header.gid()));
                let size = format!(" {size}");
                self.width = self.width.max(owner.len() + size.len());
                let (mode, room) = (crate::text::mode::letters(header.mode()?), self.width - owner.len());
                line = format!("{letter}{mode} {owner}{size:>room$} ").into_bytes();
                write_time(&mut line, self.time_format, modified(header), &self.zone)?;
                write_escaped(&[name, arrow, link].concat(), &mut line);
            }
        }
        line.push(b'\n');
        Ok(line)
    }

    fn identity(&self, name: Option<&[u8]>, id: io::Result<u64>) -> String {
        match name.filter(|name| !name.is_empty() && !self.is_numeric) {
            Some(name) => name.escape_bytes().to_string(),
            None => id.unwrap_or(0).to_string(),
        }
    }
}
