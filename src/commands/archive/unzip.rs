//! `unzip`, and reading zip archives for `zip`.

use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::sync::Arc;

use bstr::{BString, ByteSlice, ByteVec};
use jiff::civil::DateTime;
use zip::read::ZipFile;
use zip::result::ZipError;
use zip::{CompressionMethod, ZipArchive};

use super::unpack::{Attributes, Unpacker, pump};
use crate::command::{Args, Command, Context, Opt, Parsing, Status, options};
use crate::commands::files::describe::write_escaped;
use crate::error::{Error, Result};
use crate::stream::{Fd, ReadAt, check};
use crate::text::glob::Pattern;
use crate::vfs::path;

pub const UNZIP: Command = Command::new("unzip", "list or unpack a zip archive", run)
    .operands("ARCHIVE [PATTERN]...")
    .options(OPTIONS)
    .parsing(Parsing::Raw)
    .failure(2);

options! {
    LIST = Opt::flag('l', "", "list the members");
    INFO = Opt::flag('Z', "", "with -1, list only their names");
    NAMES = Opt::flag('1', "", "see -Z");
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

type Member<'a> = ZipFile<'a, BufReader<Cursor>>;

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
    let args = Args::parse(OPTIONS, Parsing::Anywhere, &words)?;
    let (typed, patterns) = (args.operands_between(1, usize::MAX)?[0], &args.operands()[1..]);
    let name: BString = [
        typed,
        if fs.stat(typed).is_ok_and(|own| !own.is_folder()) || typed.ends_with(b".zip") { b"" } else { b".zip" },
    ]
    .concat()
    .into();
    let Some(mut archive) = cx.ok(open_archive(cx, &name))? else { return Ok(UNREADABLE) };
    let mut wanted: Vec<_> = patterns.iter().map(|pattern| (Pattern::new(pattern), false)).collect();
    let mut chosen = Vec::new();
    for (index, name) in archive.file_names_raw().enumerate() {
        let hits =
            wanted.iter_mut().filter(|(pattern, _)| pattern.matches(name)).map(|(_, found)| *found = true).count();
        chosen.extend(
            ((hits > 0 || patterns.is_empty()) && !excluded.iter().any(|pattern| pattern.matches(name)))
                .then_some(index),
        );
    }
    if args.last_of(&[QUIET, PIPE, INFO]).is_none() {
        writeln!(cx.out, "Archive:  {name}")?;
    }
    let mut status = 0;
    if args.has(&LIST) || args.has(&INFO) {
        list(cx, &args, &mut archive, &chosen)?;
    } else if args.has(&PIPE) || args.has(&TEST) {
        for &index in &chosen {
            let mut member = archive.by_index(index).map_err(problem)?;
            let mut nowhere = Fd::null().output();
            pump(&mut member, if args.has(&PIPE) { &mut cx.out } else { &mut nowhere })?;
            if args.last_of(&[QUIET, PIPE]).is_none() {
                writeln!(cx.out, "    testing: {:22}   OK", shown(member.name_raw()))?;
            }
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

fn shown(name: &[u8]) -> String {
    let mut text = Vec::new();
    write_escaped(name, &mut text);
    text.into_string_lossy()
}

fn modified(member: &Member) -> Option<DateTime> {
    let time = member.last_modified()?;
    let [month, day, hour, minute, second] =
        [time.month(), time.day(), time.hour(), time.minute(), time.second()].map(|part| part as i8);
    DateTime::new(time.year() as i16, month, day, hour, minute, second, 0).ok()
}

fn list(cx: &mut Context, args: &Args, archive: &mut ZipArchive<BufReader<Cursor>>, chosen: &[usize]) -> Result<()> {
    if args.has(&INFO) && !args.has(&NAMES) {
        return Err(Error::unsupported("-Z is supported only as -Z1"));
    }
    let has_frame = !args.has(&INFO) && args.given().iter().filter(|given| *given.opt == QUIET).count() < 2;
    if has_frame {
        cx.out.write(b"  Length      Date    Time    Name\n---------  ---------- -----   ----\n")?;
    }
    let mut total = 0u64;
    for &index in chosen {
        let member = archive.by_index_raw(index).map_err(problem)?;
        total = total.saturating_add(member.size());
        if !args.has(&INFO) {
            write!(cx.out, "{:9}  {}   ", member.size(), modified(&member).unwrap_or_default().strftime("%F %R"))?;
        }
        cx.out.line(shown(member.name_raw()).as_bytes())?;
    }
    if has_frame {
        let (count, plural) = (chosen.len(), if chosen.len() == 1 { "" } else { "s" });
        writeln!(cx.out, "---------{:21}-------\n{total:9}{:21}{count} file{plural}", "", "")?;
    }
    Ok(())
}

/// Returns 1 if a file was in the way and nothing said what to do about it.
fn extract(cx: &mut Context, args: &Args, unpacker: &mut Unpacker, member: &mut Member) -> Result<Status> {
    let (name, is_folder) = (member.name_raw().to_vec(), member.is_dir());
    let name = if args.has(&NO_PATHS) { path::file_name(&name) } else { &name };
    if is_folder && args.has(&NO_PATHS) {
        return Ok(0);
    }
    let (place, label) = (unpacker.place(name)?, shown(&path::join(args.value(&FOLDER).unwrap_or_default(), name)));
    let exists = cx.fs.lstat(&place).is_ok();
    match args.last_of(&[OVERWRITE, KEEP]).map(|given| given.opt.short) {
        Some('n') if exists => return Ok(0),
        None if exists && !is_folder => {
            return cx.warn(format!("{label} exists, and is left alone (-o replaces it)")).map(|()| 1);
        }
        _ => {}
    }
    let mode = member.unix_mode().filter(|mode| mode & 0o777 != 0).unwrap_or(if is_folder { 0o755 } else { 0o644 });
    let attributes =
        Attributes { mode, modified: modified(member).and_then(|time| cx.time_zone().to_timestamp(time).ok()) };
    let line = if is_folder {
        unpacker.folder(place, attributes).map(|()| format!("   creating: {label}"))?
    } else if member.is_symlink() {
        let mut target = Vec::new();
        member.take(4096).read_to_end(&mut target)?;
        unpacker
            .symlink(&place, &target, attributes)
            .map(|()| format!("    linking: {label:22}  -> {} ", shown(&target)))?
    } else {
        let verb = if member.compression() == CompressionMethod::Stored { "extracting" } else { "inflating" };
        unpacker.file(&place, member, attributes).map(|()| format!("{verb:>11}: {label:22}  "))?
    };
    if args.has(&QUIET) || (is_folder && exists) { Ok(0) } else { cx.out.line(line.as_bytes()).map(|()| 0) }
}
