//! `unzip`, and reading zip archives for `zip`.

use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::sync::Arc;

use bstr::{BString, ByteSlice, ByteVec};
use jiff::Timestamp;
use jiff::civil::DateTime;
use zip::read::ZipFile;
use zip::result::ZipError;
use zip::{CompressionMethod, ExtraField, ZipArchive};

use super::unpack::{Attributes, Unpacker, pump};
use super::zip_listing::{self, Row, Style};
use crate::command::{Args, Command, Context, Opt, Parsing, Status, options};
use crate::commands::files::describe::write_escaped;
use crate::error::{Error, Result};
use crate::stream::{Fd, ReadAt, check};
use crate::text::glob::{self, Pattern};
use crate::vfs::path;

pub const UNZIP: Command = Command::new("unzip", "list or unpack a zip archive", run)
    .operands("ARCHIVE [PATTERN]...")
    .options(OPTIONS)
    .parsing(Parsing::Raw)
    .failure(2);
pub const ZIPINFO: Command = Command::new("zipinfo", "list a zip archive in detail", run)
    .operands("ARCHIVE [PATTERN]...")
    .options(&[NAMES, IGNORE_CASE, EXCLUDE])
    .parsing(Parsing::Raw)
    .failure(2);

options! {
    LIST = Opt::flag('l', "", "list the members");
    VERBOSE = Opt::flag('v', "", "list them with their compressed sizes");
    INFO = Opt::flag('Z', "", "list them as zipinfo does");
    NAMES = Opt::flag('1', "", "list only their names, as zipinfo");
    IGNORE_CASE = Opt::flag('C', "", "match patterns in any case");
    SHOW = Opt::flag('c', "", "print the members' names and contents");
    UPDATE = Opt::flag('u', "", "pass over files that are no older than their members");
    FRESHEN = Opt::flag('f', "", "the same, and make no new files");
    TEST = Opt::flag('t', "", "only check the data");
    PIPE = Opt::flag('p', "", "print the members' contents");
    FOLDER = Opt::value('d', "", "FOLDER", "unpack into FOLDER");
    OVERWRITE = Opt::flag('o', "", "replace files that exist");
    KEEP = Opt::flag('n', "", "pass over files that exist");
    NO_PATHS = Opt::flag('j', "", "drop the folders from names");
    QUIET = Opt::flag('q', "", "print less");
    EXCLUDE = Opt::flag('x', "", "leave out what the patterns after it match");
}

const UNREADABLE: Status = 9;
const NO_MATCH: Status = 11;

/// A position in a file that can be read anywhere.
pub struct Cursor {
    file: Arc<dyn ReadAt>,
    position: u64,
    length: u64,
}

pub type Member<'a> = ZipFile<'a, BufReader<Cursor>>;

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut bytes = Vec::new();
        let count = check().and_then(|()| self.file.read_at(&mut bytes, self.position, buffer.len()))?;
        buffer[..count].copy_from_slice(&bytes);
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Cursor {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
            SeekFrom::End(offset) => self.length.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

pub fn problem(error: ZipError) -> Error {
    if let ZipError::Io(error) = error { error.into() } else { Error::invalid(error.to_string()) }
}

pub fn open_archive(cx: &Context, name: &[u8]) -> Result<ZipArchive<BufReader<Cursor>>> {
    let mut input = cx.fs.open(name)?;
    let (length, file): (_, Arc<dyn ReadAt>) = match input.rest()? {
        Some(span) => (span.range.end, span.file),
        None => input.read_all().map(|bytes| (bytes.len() as u64, Arc::new(bytes) as _))?,
    };
    ZipArchive::new(BufReader::new(Cursor { file, position: 0, length })).map_err(|error| problem(error).about(name))
}

/// Takes out the patterns that follow each of these options, up to the next option.
pub fn split_lists<const N: usize>(words: &[&[u8]], options: [&Opt; N]) -> (Vec<BString>, [Vec<Pattern>; N]) {
    let (mut rest, mut lists, mut current) = (Vec::new(), [(); N].map(|()| Vec::new()), None);
    for &word in words {
        let (name, attached) = word.split_once_str("=").map_or((word, None), |(name, value)| (name, Some(value)));
        let is_option = word.len() > 1 && word[0] == b'-';
        if is_option {
            current = options.iter().position(|option| {
                name == [b'-', option.short as u8] || name[2..] == *option.long.as_bytes() && name.len() > 2
            });
        }
        match current {
            Some(list) => lists[list].extend(if is_option { attached } else { Some(word) }.map(Pattern::new)),
            None => rest.push(word.into()),
        }
    }
    (rest, lists)
}

fn run(cx: &mut Context, raw: &Args) -> Result<Status> {
    let (fs, (words, [excluded])) = (cx.fs, split_lists(raw.operands(), [&EXCLUDE]));
    let args = Args::parse(cx.command.options, Parsing::Anywhere, &words)?;
    let (typed, patterns) = (args.operands_between(1, usize::MAX)?[0], &args.operands()[1..]);
    let name: BString = [
        typed,
        if fs.stat(typed).is_ok_and(|own| !own.is_folder()) || typed.ends_with(b".zip") { b"" } else { b".zip" },
    ]
    .concat()
    .into();
    let Some(mut archive) = cx.ok(open_archive(cx, &name))? else { return Ok(UNREADABLE) };
    let matching = glob::Options { ignore_case: args.has(&IGNORE_CASE), ..glob::Options::default() };
    let mut wanted: Vec<_> = patterns.iter().map(|pattern| (Pattern::with(pattern, matching), false)).collect();
    let mut chosen = Vec::new();
    for (index, name) in archive.file_names_raw().enumerate() {
        let hits =
            wanted.iter_mut().filter(|(pattern, _)| pattern.matches(name)).map(|(_, found)| *found = true).count();
        chosen.extend(
            ((hits > 0 || patterns.is_empty()) && !excluded.iter().any(|pattern| pattern.matches(name)))
                .then_some(index),
        );
    }
    let style = match args.has(&INFO) || cx.command.name == ZIPINFO.name {
        true => Some(if args.has(&NAMES) { Style::Names } else { Style::Info }),
        false if args.has(&VERBOSE) => Some(Style::Verbose),
        false => args.has(&LIST).then_some(Style::Short),
    };
    let has_frame = match style {
        Some(Style::Names) => false,
        Some(Style::Info) => patterns.is_empty(),
        _ => args.given().iter().filter(|given| *given.opt == QUIET).count() < 2,
    };
    if has_frame && args.last_of(&[QUIET, PIPE]).is_none() {
        writeln!(cx.out, "Archive:  {name}")?;
    }
    let mut status = 0;
    if let Some(style) = style {
        if style == Style::Info && has_frame {
            let size = fs.size(&name, &fs.stat(&name)?)?;
            writeln!(cx.out, "Zip file size: {size} bytes, number of entries: {}", archive.len())?;
        }
        let rows =
            chosen.iter().map(|&index| archive.by_index_raw(index).map(|member| Row::of(&member)).map_err(problem));
        zip_listing::write(&mut cx.out, style, &rows.collect::<Result<Vec<_>>>()?, has_frame)?;
    } else if args.last_of(&[PIPE, SHOW, TEST]).is_some() {
        for &index in &chosen {
            read_member(cx, &args, &mut archive.by_index(index).map_err(problem)?)?;
        }
        if args.has(&TEST) {
            writeln!(cx.out, "No errors detected in compressed data of {name}.")?;
        }
    } else {
        let folder = args.value(&FOLDER).unwrap_or(b".");
        let mut unpacker = fs.mkdir_all(folder).and_then(|()| Unpacker::new(fs, folder))?;
        fs.batch(folder, || {
            for &index in &chosen {
                let done = archive.by_index(index).map_err(problem).and_then(|mut member| {
                    extract(cx, &args, &mut unpacker, &mut member)
                        .map_err(|error| error.about(shown(member.name_raw())))
                });
                status = status.max(cx.ok(done)?.unwrap_or(0));
            }
            unpacker.finish()
        })?;
    }
    for (pattern, _) in patterns.iter().zip(wanted).filter(|(_, (_, found))| !found) {
        cx.write_stderr(&[b"caution: filename not matched:  ", *pattern, b"\n"].concat())?;
        status = NO_MATCH;
    }
    Ok(status.max(cx.status()))
}

pub fn shown(name: &[u8]) -> String {
    let mut text = Vec::new();
    write_escaped(name, &mut text);
    text.into_string_lossy()
}

pub fn modified(member: &ZipFile<impl Read>) -> Option<DateTime> {
    member.last_modified()?.try_into().ok()
}

/// A member's time, from its field in UTC if it has one.
fn moment(cx: &Context, member: &ZipFile<impl Read>) -> Option<Timestamp> {
    let exact = member.extra_data_fields().find_map(|field| match field {
        ExtraField::ExtendedTimestamp(times) => Timestamp::from_second(times.mod_time()?.into()).ok(),
        _ => None,
    });
    exact.or_else(|| cx.time_zone().to_timestamp(modified(member)?).ok())
}

/// Whether a member is no older than a file of this time.
pub fn is_current(cx: &Context, member: &ZipFile<impl Read>, time: Timestamp) -> bool {
    moment(cx, member).is_some_and(|own| own.as_second() >= time.as_second())
}

fn announcement(member: &Member, label: &str) -> String {
    let verb = if member.compression() == CompressionMethod::Stored { "extracting" } else { "inflating" };
    format!("{verb:>11}: {label:22}  ")
}

/// Prints a member, or only checks it.
fn read_member(cx: &mut Context, args: &Args, member: &mut Member) -> Result<()> {
    let (name, is_quiet) = (shown(member.name_raw()), args.last_of(&[QUIET, PIPE]).is_some());
    if args.has(&TEST) {
        pump(member, &mut Fd::null().output())?;
        return if is_quiet { Ok(()) } else { writeln!(cx.out, "    testing: {name:22}   OK") };
    }
    if !is_quiet {
        cx.out.line(announcement(member, &name).as_bytes())?;
    }
    pump(member, &mut cx.out)?;
    if is_quiet { Ok(()) } else { cx.out.byte(b'\n') }
}

/// Returns 1 if a file was in the way and nothing said what to do about it.
fn extract(cx: &mut Context, args: &Args, unpacker: &mut Unpacker, member: &mut Member) -> Result<Status> {
    let (name, is_folder) = (member.name_raw().to_vec(), member.is_dir());
    let name = if args.has(&NO_PATHS) { path::file_name(&name) } else { &name };
    if is_folder && args.has(&NO_PATHS) {
        return Ok(0);
    }
    let (place, label) = (unpacker.place(name)?, shown(&path::join(args.value(&FOLDER).unwrap_or_default(), name)));
    let time = moment(cx, member);
    let old = cx.fs.lstat(&place).ok();
    let exists = old.is_some();
    let is_current = old.is_some_and(|old| time.is_none_or(|time| old.modified.as_second() >= time.as_second()));
    if is_current && args.has(&UPDATE) || (is_current || !exists) && args.has(&FRESHEN) {
        return Ok(0);
    }
    match args.last_of(&[OVERWRITE, KEEP]).map(|given| given.opt.short) {
        Some('n') if exists => return Ok(0),
        None if exists && !is_folder => {
            return cx.warn(format!("{label} exists, and is left alone (-o replaces it)")).map(|()| 1);
        }
        _ => {}
    }
    let mode = member.unix_mode().filter(|mode| mode & 0o777 != 0).unwrap_or(if is_folder { 0o755 } else { 0o644 });
    let attributes = Attributes { mode, modified: time };
    let line = if is_folder {
        unpacker.folder(place, attributes).map(|()| format!("   creating: {label}"))?
    } else if member.is_symlink() {
        let mut target = Vec::new();
        member.take(4096).read_to_end(&mut target)?;
        unpacker
            .symlink(&place, &target, attributes)
            .map(|()| format!("    linking: {label:22}  -> {} ", shown(&target)))?
    } else {
        unpacker.file(&place, member, attributes).map(|()| announcement(member, &label))?
    };
    if args.has(&QUIET) || (is_folder && exists) { Ok(0) } else { cx.out.line(line.as_bytes()).map(|()| 0) }
}
