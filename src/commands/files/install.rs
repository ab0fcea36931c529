//! `install`: copies files and sets their modes.

use super::chmod::parse_mode;
use super::chown::check_owner;
use super::copy::{Preserve, copy_atomically};
use super::mkdir::make_with_parents;
use super::target::{self, Overwrite, Targets, arrow, check_kinds, same_file};
use super::{cannot, if_found, insist_on_mode, quoted};
use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Code, Error, Result};
use crate::vfs::{Kind, path};

pub const INSTALL: Command =
    Command::new("install", "copy files and set their modes", run).operands("SOURCE... DEST").options(&[
        MODE,
        FOLDERS,
        PARENTS,
        COMPARE,
        KEEP_TIMES,
        OWNER,
        GROUP,
        Opt::flag('c', "", "copy, as is the default"),
        target::SIMPLE_BACKUP,
        target::BACKUP,
        target::SUFFIX,
        target::INTO,
        target::EXACT,
        target::VERBOSE,
    ]);

const MODE: Opt = Opt::value('m', "mode", "MODE", "set this mode, in place of 755");
const FOLDERS: Opt = Opt::flag('d', "directory", "make every operand a folder");
const PARENTS: Opt = Opt::flag('D', "", "make the folders above DEST");
const COMPARE: Opt = Opt::flag('C', "compare", "leave a destination alone if nothing would change");
const KEEP_TIMES: Opt = Opt::flag('p', "preserve-timestamps", "keep the source's times");
const OWNER: Opt = Opt::value('o', "owner", "USER", "the owner, who must be the session's user");
const GROUP: Opt = Opt::value('g', "group", "GROUP", "the group, which must be the session's");

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let (fs, verbose) = (cx.fs, args.has(&target::VERBOSE));
    let mode =
        args.value(&MODE).map(parse_mode).transpose()?.map_or(0o755, |mode| mode.apply(0, args.has(&FOLDERS), 0));
    args.values(&OWNER).chain(args.values(&GROUP)).try_for_each(|name| check_owner(cx, name))?;
    if args.has(&FOLDERS) {
        for &folder in args.operands_between(1, usize::MAX)? {
            let made = make_with_parents(cx, folder, [Some(0o755); 2], verbose)
                .and_then(|()| insist_on_mode(fs, folder, mode));
            cx.ok(made)?;
        }
        return Ok(cx.status());
    }
    if args.has(&PARENTS) {
        let beside = if let [_, destination] = args.operands() { Some(path::parent(destination)) } else { None };
        args.value(&target::INTO)
            .or(beside)
            .map_or(Ok(()), |folder| make_with_parents(cx, folder, [Some(0o755); 2], verbose))?;
    }
    let (targets, overwrite) = (Targets::new(args, |path| fs.stat(path))?, Overwrite::new(cx, args)?);
    for &from in targets.sources {
        let installed = install(cx, args, &overwrite, from, &targets.destination_of(from), mode);
        cx.ok(installed)?;
    }
    Ok(cx.status())
}

fn install(cx: &mut Context, args: &Args, overwrite: &Overwrite, from: &[u8], to: &[u8], mode: u32) -> Result<()> {
    let (fs, verbose) = (cx.fs, args.has(&target::VERBOSE));
    let source = fs.stat(from).map_err(cannot("stat", from))?;
    if source.is_folder() {
        return Err(Error::new(Code::IsADirectory, format!("omitting directory {}", quoted(from))));
    }
    let mut backup = None;
    if let Some(old) = if_found(fs.lstat(to))? {
        check_kinds(from, &source, to, &old)?;
        if old.is_same_file(&source) {
            return Err(same_file(from, to));
        }
        if args.has(&COMPARE) && (old.size, old.mode) == (source.size, mode) && fs.read(from)? == fs.read(to)? {
            return Ok(());
        }
        backup = overwrite.back_up(fs, to)?;
        if backup.is_none() && old.kind == Kind::Link {
            fs.unlink(to)?;
        }
        if backup.is_none() && verbose {
            writeln!(cx.out, "removed {}", quoted(to))?;
        }
    }
    copy_atomically(fs, from, to, mode & 0o777)?;
    if verbose {
        writeln!(cx.out, "{}", arrow(from, to, backup.as_ref()))?;
    }
    Preserve { mode: true, times: args.has(&KEEP_TIMES), links: false }.apply(fs, &source.with_mode(mode), to)?;
    insist_on_mode(fs, to, mode).map_err(cannot("set the mode of", to))
}
