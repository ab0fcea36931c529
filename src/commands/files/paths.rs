//! `pathchk`, `namei` and `mountpoint`: questions about a path.

use bstr::ByteSlice;

use super::describe::permissions;
use super::quoted;
use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Code, Error, Result};
use crate::stream::Limit;
use crate::vfs::{Follow, Kind, path};

pub const PATHCHK: Command = Command::new("pathchk", "check that names are valid or portable", pathchk)
    .options(&[POSIX, NO_DASH, PORTABLE])
    .operands("NAME...");

pub const NAMEI: Command = Command::new("namei", "show each step of a path, through its links", namei)
    .options(&[MODES, LONG, NO_LINKS])
    .operands("PATH...");

pub const MOUNTPOINT: Command =
    Command::new("mountpoint", "say whether a mount starts at a path", mountpoint).options(&[QUIET]).operands("PATH");

const POSIX: Opt = Opt::flag('p', "", "allow only the characters and lengths that POSIX promises");
const NO_DASH: Opt = Opt::flag('P', "", "allow no name that starts with -");
const PORTABLE: Opt = Opt::flag(Opt::LONG, "portability", "both");
const MODES: Opt = Opt::flag('m', "modes", "show permissions");
const LONG: Opt = Opt::flag('l', "long", "show permissions and owners");
const NO_LINKS: Opt = Opt::flag('n', "nosymlinks", "do not show the steps of links");
const QUIET: Opt = Opt::flag('q', "quiet", "print nothing");

const NOT_A_MOUNT: Status = 32;

fn pathchk(cx: &mut Context, args: &Args) -> Result<Status> {
    let (is_strict, bars_dash) =
        (args.last_of(&[POSIX, PORTABLE]).is_some(), args.last_of(&[NO_DASH, PORTABLE]).is_some());
    let (longest_path, longest_name) = if is_strict { (255, 14) } else { (4095, 255) };
    let is_portable = |byte: &u8| byte.is_ascii_alphanumeric() || b"._-/".contains(byte);
    for &name in args.operands_between(1, usize::MAX)? {
        let fault = match cx.fs.lstat(name) {
            _ if name.is_empty() => Error::invalid("empty file name"),
            _ if bars_dash && path::names(name).any(|name| name.starts_with(b"-")) => {
                Error::invalid("leading '-' in a name")
            }
            _ if is_strict && !name.iter().all(is_portable) => Error::invalid("nonportable character"),
            _ if name.len() > longest_path || path::names(name).any(|name| name.len() > longest_name) => {
                Code::NameTooLong.into()
            }
            Err(error) if !is_strict && error.code() != Code::NotFound => error,
            _ => continue,
        };
        cx.report(fault.about(quoted(name)))?;
    }
    Ok(cx.status())
}

fn namei(cx: &mut Context, args: &Args) -> Result<Status> {
    for &name in args.operands_between(1, usize::MAX)? {
        writeln!(cx.out, "f: {}", name.as_bstr())?;
        let shown = show_steps(cx, args, b".", name, 0, &mut 0);
        cx.ok(shown)?;
    }
    Ok(cx.status())
}

/// `level` is how many links led here, and `links` counts all that have been followed.
fn show_steps(cx: &mut Context, args: &Args, base: &[u8], name: &[u8], level: usize, links: &mut usize) -> Result<()> {
    let (mut folder, indent) = (bstr::BString::from(base), "  ".repeat(level));
    let root = name.starts_with(b"/").then_some(&b"/"[..]);
    for step in root.into_iter().chain(name.split_str("/").filter(|step| !step.is_empty())) {
        let file = if step == b"/" { step.into() } else { path::join(&folder, step) };
        let (own, user) = (cx.fs.lstat(&file).map_err(|error| error.about(step))?, cx.system().user());
        match args.last_of(&[MODES, LONG]) {
            _ if args.has(&LONG) => write!(cx.out, "{} {user} {user} {indent}", permissions(own.kind, own.mode)),
            Some(_) => write!(cx.out, " {indent}{} ", permissions(own.kind, own.mode)),
            None => write!(cx.out, " {indent}{} ", &permissions(own.kind, own.mode)[..1]),
        }?;
        let target = (own.kind == Kind::Link).then(|| cx.fs.read_link(&file)).transpose()?;
        cx.out.line(&target.as_ref().map_or(step.to_vec(), |target| [step, b" -> ", target].concat()))?;
        if let Some(target) = target.filter(|_| !args.has(&NO_LINKS)) {
            *links += 1;
            if *links > Limit::Links.get() {
                return Err(Error::from(Code::Loop).about(step));
            }
            show_steps(cx, args, &folder, &target, level + 1, links)?;
        }
        folder = file;
    }
    Ok(())
}

fn mountpoint(cx: &mut Context, args: &Args) -> Result<Status> {
    let name = args.operands_between(1, 1)?[0];
    let place = cx.fs.stat(name).and_then(|_| cx.fs.locate(name, Follow::All))?;
    let starts = place.path == *place.mount.path();
    if !args.has(&QUIET) {
        writeln!(cx.out, "{} is {}a mountpoint", name.as_bstr(), if starts { "" } else { "not " })?;
    }
    Ok(if starts { 0 } else { NOT_A_MOUNT })
}
