//! `realpath` and `readlink`.

use bstr::BString;

use super::names::{ZERO, print};
use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Code, Error, Result};
use crate::stream::Limit;
use crate::vfs::{Follow, Fs, path};

pub const REALPATH: Command = Command::new("realpath", "print absolute paths with links resolved", realpath)
    .operands("FILE...")
    .options(&[EXISTING, MISSING, NO_LINKS, LOGICAL, PHYSICAL, RELATIVE_TO, RELATIVE_BASE, QUIET, ZERO]);
pub const READLINK: Command = Command::new("readlink", "print where links point", readlink)
    .operands("FILE...")
    .options(&[CANONICAL, EXISTING, MISSING, NO_NEWLINE, SILENT, VERBOSE, ZERO]);

const CANONICAL: Opt = Opt::flag('f', "canonicalize", "resolve every link; all but the last name must exist");
const EXISTING: Opt = Opt::flag('e', "canonicalize-existing", "resolve every link; every name must exist");
const MISSING: Opt = Opt::flag('m', "canonicalize-missing", "resolve every link; no name need exist");
const NO_LINKS: Opt = Opt::flag('s', "strip", "do not resolve links").or_long("no-symlinks");
const LOGICAL: Opt = Opt::flag('L', "logical", "resolve .. before links");
const PHYSICAL: Opt = Opt::flag('P', "physical", "resolve links as they are met (the default)");
const RELATIVE_TO: Opt = Opt::value(Opt::LONG, "relative-to", "FOLDER", "print paths relative to FOLDER");
const RELATIVE_BASE: Opt = Opt::value(Opt::LONG, "relative-base", "FOLDER", "the same only for paths under FOLDER");
const QUIET: Opt = Opt::flag('q', "quiet", "print no errors");
const SILENT: Opt = Opt::flag('s', "silent", "print no errors (the default)").or_short('q').or_long("quiet");
const VERBOSE: Opt = Opt::flag('v', "verbose", "print errors");
const NO_NEWLINE: Opt = Opt::flag('n', "no-newline", "print no newline");

/// How much of a path must exist.
#[derive(Clone, Copy, PartialEq)]
pub enum Existence {
    Required,
    AllButLast,
    Optional,
}

fn existence(args: &Args) -> Option<Existence> {
    args.last_of(&[CANONICAL, EXISTING, MISSING]).map(|given| match given.opt.short {
        'e' => Existence::Required,
        'm' => Existence::Optional,
        _ => Existence::AllButLast,
    })
}

/// The absolute path with no link in it.
pub fn resolve(fs: &Fs, file: &[u8], existence: Existence) -> Result<BString> {
    if existence == Existence::Required {
        return fs.real_path(file);
    }
    if existence == Existence::AllButLast || file.is_empty() {
        return fs.locate(file, Follow::All).map(|place| place.path);
    }
    let mut resolved = BString::from(if file.starts_with(b"/") { b"/" } else { fs.cwd() });
    let mut pending: Vec<BString> = path::names(file).rev().map(BString::from).collect();
    let mut links = 0..Limit::Links.get();
    while let Some(name) = pending.pop() {
        let next = path::clean(&resolved, &name);
        match fs.read_link(&next).ok().filter(|_| links.next().is_some()) {
            Some(text) => {
                pending.extend(path::names(&text).rev().map(BString::from));
                resolved = if text.starts_with(b"/") { "/".into() } else { resolved };
            }
            None => resolved = next,
        }
    }
    Ok(resolved)
}

fn realpath(cx: &mut Context, args: &Args) -> Result<Status> {
    let (fs, existence) = (cx.fs, existence(args).unwrap_or(Existence::AllButLast));
    let real = |file: &[u8]| match args.last_of(&[NO_LINKS, LOGICAL, PHYSICAL]).map(|given| given.opt.short) {
        _ if file.is_empty() => Err(Error::from(Code::NotFound).about("''")),
        Some('s') if existence == Existence::Required => fs.stat(file).map(|_| fs.absolute(file)),
        Some('s') => Ok(fs.absolute(file)),
        Some('L') => resolve(fs, &fs.absolute(file), existence).map_err(|error| error.about(file)),
        _ => resolve(fs, file, existence),
    };
    let base = args.value(&RELATIVE_BASE).map(real).transpose()?;
    let origin = args.value(&RELATIVE_TO).map(real).transpose()?.or(base.clone());
    let under_base = |path: &[u8]| base.as_ref().is_none_or(|base| path::within(path, base).is_some());
    print_each(cx, args, !args.has(&QUIET), |file| {
        let file = real(file)?;
        Ok(match &origin {
            Some(origin) if under_base(origin) && under_base(&file) => path::relative(&file, origin),
            _ => file,
        })
    })
}

fn readlink(cx: &mut Context, args: &Args) -> Result<Status> {
    let (fs, existence) = (cx.fs, existence(args));
    print_each(cx, args, args.has(&VERBOSE), |file| match existence {
        Some(existence) => resolve(fs, file, existence),
        None => fs.read_link(file),
    })
}

fn print_each(cx: &mut Context, args: &Args, reports: bool, find: impl Fn(&[u8]) -> Result<BString>) -> Result<Status> {
    let (files, mut status) = (args.operands_between(1, usize::MAX)?, 0);
    for &file in files {
        let found = find(file);
        status |= u8::from(found.is_err());
        match found {
            Ok(text) if args.has(&NO_NEWLINE) && files.len() == 1 => cx.out.write(&text)?,
            Ok(text) => print(cx, args, &text)?,
            Err(error) if reports || error.is_fatal() => cx.report(error)?,
            Err(_) => {}
        }
    }
    Ok(status)
}
