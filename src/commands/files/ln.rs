//! `ln` and `link`.

use bstr::BString;

use super::realpath::{Existence, resolve};
use super::target::{self, Overwrite, Targets, replace_with, same_file};
use super::{confirm, failed_to, quoted};
use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Code, Error, Result};
use crate::vfs::{Follow, Fs, path};

pub const LN: Command = Command::new("ln", "make links", ln).operands("TARGET... [NAME]").options(&[
    SYMBOLIC,
    RELATIVE,
    NAME_IS_LINK,
    LOGICAL,
    PHYSICAL,
    target::FORCE,
    target::ASK,
    target::SIMPLE_BACKUP,
    target::BACKUP,
    target::SUFFIX,
    target::INTO,
    target::EXACT,
    target::VERBOSE,
]);
pub const LINK: Command = Command::new("link", "make one hard link", link).operands("FILE NAME");

const SYMBOLIC: Opt = Opt::flag('s', "symbolic", "make symbolic links");
const RELATIVE: Opt = Opt::flag('r', "relative", "with -s, point from where the link is");
const NAME_IS_LINK: Opt = Opt::flag('n', "no-dereference", "treat a NAME that links to a folder as a file");
const LOGICAL: Opt = Opt::flag('L', "logical", "link to what a symbolic link points to");
const PHYSICAL: Opt = Opt::flag('P', "physical", "link to a symbolic link itself (the default)");

fn link(cx: &mut Context, args: &Args) -> Result<Status> {
    let (file, name) = args.operands_between(2, 2).map(|operands| (operands[0], operands[1]))?;
    let failed = |error: Error| error.about(format!("cannot create link {} to {}", quoted(name), quoted(file)));
    cx.fs.hard_link(file, name).map_err(failed).map(|()| 0)
}

fn ln(cx: &mut Context, args: &Args) -> Result<Status> {
    let fs = cx.fs;
    if args.has(&RELATIVE) && !args.has(&SYMBOLIC) {
        return Err(Error::invalid("cannot do --relative without --symbolic"));
    }
    let targets = match args.operands() {
        sources @ [_] if args.last_of(&[target::INTO, target::EXACT]).is_none() => {
            Targets { sources, destination: b".", is_folder: true }
        }
        _ => Targets::new(args, |path| if args.has(&NAME_IS_LINK) { fs.lstat(path) } else { fs.stat(path) })?,
    };
    let overwrite = Overwrite::new(cx, args)?;
    for &from in targets.sources {
        let linked = make(cx, args, &overwrite, from, &targets.destination_of(from));
        cx.ok(linked)?;
    }
    Ok(cx.status())
}

fn make(cx: &mut Context, args: &Args, overwrite: &Overwrite, from: &[u8], name: &[u8]) -> Result<()> {
    let (fs, symbolic) = (cx.fs, args.has(&SYMBOLIC));
    let text = link_text(fs, args, from, name)?;
    let manner = args.last_of(&[target::FORCE, target::ASK]).map(|given| given.opt);
    let old = (manner.is_some() || overwrite.backs_up()).then(|| fs.lstat(name).ok()).flatten();
    let mut backup = None;
    if let Some(old) = &old {
        let real = |path| fs.locate(path, Follow::AllButLast).map(|place| place.path).ok();
        if old.is_folder() {
            return Err(Error::new(Code::IsADirectory, "cannot overwrite directory").about(name));
        }
        if real(from) == real(name) {
            return Err(same_file(from, name));
        }
        if manner == Some(&target::ASK) && !confirm(cx, &format!("replace {}", quoted(name)))? {
            return Ok(());
        }
        backup = overwrite.back_up(fs, name)?;
    }
    let create = |name: &[u8]| if symbolic { fs.symlink(&text, name) } else { fs.hard_link(&text, name) };
    let made = if old.is_some() { replace_with(fs, name, create) } else { create(name) };
    made.map_err(failed_to(if symbolic { "create symbolic link" } else { "create hard link" }, name))?;
    if args.has(&target::VERBOSE) {
        let backup = backup.map(|backup| format!("{} ~ ", quoted(&backup))).unwrap_or_default();
        writeln!(cx.out, "{backup}{} {} {}", quoted(name), if symbolic { "->" } else { "=>" }, quoted(&text))?;
    }
    Ok(())
}

/// What a symbolic link is to say, or the file that a hard link is to share.
fn link_text(fs: &Fs, args: &Args, from: &[u8], name: &[u8]) -> Result<BString> {
    if args.has(&RELATIVE) {
        let real = |path| resolve(fs, path, Existence::Optional);
        return Ok(path::relative(&real(from)?, &real(path::parent(name))?));
    }
    if args.has(&SYMBOLIC) {
        return Ok(from.into());
    }
    let follows = args.last_of(&[LOGICAL, PHYSICAL]).is_some_and(|given| *given.opt == LOGICAL);
    let file = if follows { fs.real_path(from).map_err(failed_to("access", from))? } else { from.into() };
    if fs.lstat(&file).map_err(failed_to("access", from))?.is_folder() {
        return Err(Error::new(Code::NotPermitted, "hard link not allowed for directory").about(from));
    }
    Ok(file)
}
