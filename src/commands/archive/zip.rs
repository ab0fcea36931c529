//! `zip`: makes an archive, or changes one. The new archive takes the old one's place in one step.

use std::io::{self, BufWriter, Seek, Write};

use bstr::{BString, ByteSlice};
use indexmap::IndexMap;
use zip::write::FullFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::unpack::pump;
use super::unzip::{is_current, open_archive, problem, split_lists};
use super::zip_listing::saved;
use crate::command::{Args, Command, Context, Opt, Parsing, Status, options};
use crate::commands::files::{if_found, read_list};
use crate::error::{Error, Result};
use crate::stream::{Fd, Input};
use crate::text::glob::Pattern;
use crate::vfs::{FollowLinks, Kind, Step, WriteMode, path};

pub const ZIP: Command = Command::new("zip", "make or change a zip archive", run)
    .operands("ARCHIVE FILE...")
    .options(OPTIONS)
    .parsing(Parsing::Raw)
    .failure(15);

options! {
    RECURSIVE = Opt::flag('r', "recurse-paths", "add folders with all that is in them");
    QUIET = Opt::flag('q', "quiet", "print nothing");
    NO_PATHS = Opt::flag('j', "junk-paths", "store names without their folders");
    NO_FOLDERS = Opt::flag('D', "no-dir-entries", "store no entries for folders");
    LINKS = Opt::flag('y', "symlinks", "store symbolic links as links");
    DELETE = Opt::flag('d', "delete", "remove the members that match");
    UPDATE = Opt::flag('u', "update", "replace only members that are older than their files");
    SYNC = Opt::flag(Opt::LONG, "filesync", "also remove the members that have no file; also -FS");
    TEST = Opt::flag('T', "test", "check the archive");
    MOVE = Opt::flag('m', "move", "remove files once they are stored");
    FROM_STDIN = Opt::flag('@', "names-stdin", "read names from stdin");
    NO_EXTRA = Opt::flag('X', "no-extra", "store times only as they are in this zone");
    EXCLUDE = Opt::flag('x', "exclude", "leave out what the patterns after it match");
    INCLUDE = Opt::flag('i', "include", "add only what the patterns after it match");
    LEVEL = Opt::value(Opt::LONG, "level", "N", "compress from 0, not at all, to 9; also -N").or_number();
}

const NOTHING_TO_DO: Status = 12;
/// The extra field for times in UTC, and its flag for the one that is stored.
const EXTENDED_TIME: u16 = 0x5455;
const HAS_MODIFIED: u8 = 1;

fn run(cx: &mut Context, raw: &Args) -> Result<Status> {
    let (fs, (words, [excluded, included])) = (cx.fs, split_lists(raw.operands(), [&EXCLUDE, &INCLUDE]));
    let words: Vec<BString> = words.into_iter().flat_map(with_long_names).collect();
    let args = Args::parse(OPTIONS, Parsing::Anywhere, &words)?;
    let mut archive = BString::from(args.operands_between(1, usize::MAX)?[0]);
    if archive != "-" && !path::file_name(&archive).contains(&b'.') {
        archive.extend_from_slice(b".zip");
    }
    let mut names: Vec<BString> = args.operands()[1..].iter().map(|&name| name.into()).collect();
    names.extend(if args.has(&FROM_STDIN) { read_list(cx, b"-", b'\n')? } else { Vec::new() });
    let doomed: Vec<_> = names.iter().filter(|_| args.has(&DELETE)).map(|name| Pattern::new(name)).collect();
    let mut members = if args.has(&DELETE) { IndexMap::new() } else { gather(cx, &args, &names, &archive)? };
    let matches = |patterns: &[Pattern], name: &str| patterns.iter().any(|pattern| pattern.matches(name.as_bytes()));
    members.retain(|name, _| !matches(&excluded, name) && (included.is_empty() || matches(&included, name)));
    let sources: Vec<Step> = members.values().filter(|_| args.has(&MOVE)).cloned().collect();
    // The format is written with seeks, which not every mount allows.
    let mut writer = ZipWriter::new(BufWriter::new(cx.system().scratch_file()?));
    let (mut log, mut old) = (Vec::new(), if archive == "-" { None } else { if_found(open_archive(cx, &archive))? });
    for index in 0..old.as_ref().map_or(0, |old| old.len()) {
        let Some(member) = old.as_mut().map(|old| old.by_index_raw(index)).transpose().map_err(problem)? else { break };
        let name = member.name_raw().to_str_lossy().into_owned();
        match members.shift_remove(&name) {
            Some(step) if args.has(&UPDATE) && is_current(cx, &member, step.metadata(fs)?.modified) => {
                writer.raw_copy_file(member).map_err(problem)?
            }
            Some(step) => log.push(add(cx, &args, &mut writer, &name, &step).map(|()| ("updating", name))?),
            None if args.has(&SYNC) || matches(&doomed, &name) => log.push(("deleting", name)),
            None => writer.raw_copy_file(member).map_err(problem)?,
        }
    }
    for (name, step) in &members {
        log.push(add(cx, &args, &mut writer, name, step).map(|()| ("  adding", name.clone()))?);
    }
    if log.is_empty() && !(args.has(&TEST) && old.is_some()) {
        return cx.warn(format!("Nothing to do! ({archive})")).map(|()| NOTHING_TO_DO);
    }
    let mut file = writer.finish().map_err(problem)?.into_inner().map_err(io::IntoInnerError::into_error)?;
    let mut log = describe(&log, ZipArchive::new(io::BufReader::new(&mut file)).map_err(problem)?, args.has(&TEST))?;
    log += &if args.has(&TEST) { format!("test of {archive} OK\n") } else { String::new() };
    file.rewind()?;
    let mut out = if archive == "-" { cx.out.fd().output() } else { fs.create(&archive, WriteMode::Replace)? };
    pump(&mut file, &mut out).and_then(|_| out.close())?;
    if !args.has(&QUIET) {
        if archive == "-" { cx.write_stderr(log.as_bytes()) } else { cx.out.write(log.as_bytes()) }?;
    }
    for step in sources.iter().rev() {
        if fs.lstat(&step.path)?.is_folder() { fs.rmdir(&step.path) } else { fs.unlink(&step.path) }?;
    }
    Ok(cx.status())
}

/// Spells out `-FS`, the one option of two letters, which may be among others.
fn with_long_names(word: BString) -> Vec<BString> {
    match word.starts_with(b"-") && !word.starts_with(b"--") && word.contains_str("FS") {
        true => ["--filesync".into(), word.replace("FS", "").into()].into_iter().filter(|word| word != "-").collect(),
        false => vec![word],
    }
}

/// The lines that say what was done to each member.
fn describe(log: &[(&str, String)], mut archive: ZipArchive<impl io::Read + Seek>, checks: bool) -> Result<String> {
    for index in 0..if checks { archive.len() } else { 0 } {
        pump(&mut archive.by_index(index).map_err(problem)?, &mut Fd::null().output())?;
    }
    let mut text = String::new();
    for (action, name) in log {
        text += &format!("{action}: {name}");
        if let Some(member) = archive.index_for_name(name).and_then(|index| archive.by_index_raw(index).ok()) {
            let method = if member.compression() == CompressionMethod::Stored { "stored" } else { "deflated" };
            text += &format!(" ({method} {}%)", saved(member.size(), member.compressed_size()).round());
        }
        text.push('\n');
    }
    Ok(text)
}

/// Whether a file is so short that deflating would only make it longer.
fn is_best_stored(input: &mut Input, size: Option<u64>) -> Result<bool> {
    const SHORT: u64 = 256;
    if size.is_none_or(|size| size > SHORT) {
        return Ok(false);
    }
    let (data, mut encoder) = (input.fill()?, flate2::write::DeflateEncoder::new(Vec::new(), Default::default()));
    encoder.write_all(data)?;
    Ok(encoder.finish()?.len() >= data.len())
}

/// The files to add, by the names that they are to have.
fn gather(cx: &mut Context, args: &Args, names: &[BString], archive: &[u8]) -> Result<IndexMap<String, Step>> {
    let (fs, mut members) = (cx.fs, IndexMap::<String, Step>::new());
    let (follow, own) =
        (if args.has(&LINKS) { FollowLinks::Never } else { FollowLinks::Always }, fs.real_path(archive).ok());
    for name in names {
        for step in fs.walk(name).follow(follow).max_depth(if args.has(&RECURSIVE) { usize::MAX } else { 0 }) {
            let is_dangling = |step: &Step| step.kind == Kind::Link && follow == FollowLinks::Always;
            let step = match step {
                Ok(step) if is_dangling(&step) => {
                    cx.warn(format!("warning: name not matched: {}", step.path)).map(|()| None)?
                }
                Err(error) if error.code() == crate::Code::NotFound => {
                    cx.warn(format!("warning: name not matched: {name}")).map(|()| None)?
                }
                step => cx.ok(step)?,
            };
            let is_stored = |step: &Step| step.kind != Kind::Folder || args.last_of(&[NO_PATHS, NO_FOLDERS]).is_none();
            let Some(step) = step.filter(|step| is_stored(step) && own.as_ref() != Some(&step.real)) else { continue };
            let parts: Vec<_> = path::names(if args.has(&NO_PATHS) { step.name() } else { &step.path })
                .filter(|name| *name != b"..")
                .collect();
            let name = String::from_utf8(parts.join(&b'/'))
                .map_err(|_| Error::unsupported("a name in a zip archive must be UTF-8").about(&step.path))?;
            let (name, real) = (if step.kind == Kind::Folder { name + "/" } else { name }, step.real.clone());
            if name != "/" && members.insert(name.clone(), step).is_some_and(|earlier| earlier.real != real) {
                return Err(Error::invalid(format!("cannot repeat names in zip file: {name}")));
            }
        }
    }
    Ok(members)
}

fn add(cx: &Context, args: &Args, writer: &mut ZipWriter<impl Write + Seek>, name: &str, step: &Step) -> Result<()> {
    let (metadata, level) = (step.metadata(cx.fs)?, args.number(&LEVEL, "level")?.unwrap_or(6));
    let time = cx.time_zone().to_datetime(metadata.modified).try_into().unwrap_or_default();
    let mut options = FullFileOptions::default().unix_permissions(metadata.mode).last_modified_time(time);
    if let Some(seconds) = u32::try_from(metadata.modified.as_second()).ok().filter(|_| !args.has(&NO_EXTRA)) {
        let field = [&[HAS_MODIFIED], &seconds.to_le_bytes()[..]].concat();
        options.add_extra_field(EXTENDED_TIME, field, false).map_err(problem)?;
    }
    let options = options
        .large_file(metadata.size.is_none_or(|size| size >= 1 << 31))
        .compression_method(CompressionMethod::Stored);
    match step.kind {
        Kind::Folder => writer.add_directory(name, options).map_err(problem),
        Kind::Link => writer.add_symlink(name, cx.fs.read_link(&step.real)?, options).map_err(problem),
        _ => {
            let deflated =
                options.clone().compression_method(CompressionMethod::Deflated).compression_level(Some(level));
            let mut input = cx.fs.open(&step.real)?;
            let is_stored = level == 0 || is_best_stored(&mut input, metadata.size)?;
            writer.start_file(name, if is_stored { options } else { deflated }).map_err(problem)?;
            Ok(io::copy(&mut input, writer).map(drop)?)
        }
    }
}
