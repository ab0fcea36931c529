//! `cp`: its options. The work is in `copy`.

use bstr::{BString, ByteSlice};
use foldhash::HashMap;

use super::copy::{Copier, Method, Plan, Preserve};
use super::target::{self, Overwrite, Targets};
use super::{cannot, quoted};
use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Code, Error, Result};
use crate::vfs::{FollowLinks, path};

pub const CP: Command = Command::new("cp", "copy files and folders", run).operands("SOURCE... DEST").options(&[
    RECURSIVE,
    Opt::flag('a', "archive", "copy folders, keeping links, modes and times"),
    Opt::flag('p', "", "keep modes and times"),
    PRESERVE,
    NO_PRESERVE,
    Opt::flag('d', "", "keep symbolic and hard links"),
    Opt::flag('P', "no-dereference", "copy symbolic links as links"),
    Opt::flag('L', "dereference", "copy what symbolic links point to"),
    Opt::flag('H', "", "the same for operands only"),
    Opt::flag('l', "link", "make hard links in place of copies"),
    Opt::flag('s', "symbolic-link", "make symbolic links in place of copies"),
    Opt::flag('x', "one-file-system", "stay on the mount of each source"),
    PARENTS,
    REMOVE_FIRST,
    REFLINK,
    Opt::value(Opt::LONG, "sparse", "WHEN", "accepted; the mount decides how zeros are stored"),
    target::FORCE,
    target::ASK,
    target::KEEP,
    target::NEWER,
    target::UPDATE,
    target::SIMPLE_BACKUP,
    target::BACKUP,
    target::SUFFIX,
    target::INTO,
    target::EXACT,
    target::STRIP_SLASHES,
    target::VERBOSE,
]);

const RECURSIVE: Opt = Opt::flag('r', "recursive", "copy folders with all that is in them").or_short('R');
const PRESERVE: Opt = Opt::optional(Opt::LONG, "preserve", "LIST", "keep mode, timestamps, links or all");
const NO_PRESERVE: Opt = Opt::value(Opt::LONG, "no-preserve", "LIST", "do not keep these");
const PARENTS: Opt = Opt::flag(Opt::LONG, "parents", "make each source's whole path under DEST");
const REMOVE_FIRST: Opt = Opt::flag(Opt::LONG, "remove-destination", "remove a file before copying over it");
const REFLINK: Opt = Opt::optional(Opt::LONG, "reflink", "WHEN", "auto or never; the mount decides what is shared");

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let (fs, plan) = (cx.fs, plan(cx, args)?);
    let targets = Targets::new(args, |path| fs.stat(path))?;
    if args.has(&PARENTS) && !targets.is_folder {
        return Err(Error::usage("with --parents, the destination must be a directory"));
    }
    let mut copier = Copier::new(cx.fs, &plan);
    let mut made: HashMap<BString, &[u8]> = HashMap::default();
    let protects_new = !plan.overwrite.as_ref().is_some_and(Overwrite::backs_up) && !args.has(&target::KEEP);
    fs.batch(targets.destination, || {
        for &from in targets.sources {
            let from = if args.has(&target::STRIP_SLASHES) { path::trim_end(from) } else { from };
            let to = match args.has(&PARENTS) {
                true => make_parents(cx, &plan, from, targets.destination),
                false => Ok(targets.destination_of(from)),
            };
            let Some(to) = cx.ok(to)? else { continue };
            match made.get(&to).filter(|_| protects_new && fs.stat(&to).is_ok_and(|old| !old.is_folder())) {
                Some(&earlier)
                    if fs.lstat(earlier).and_then(|it| Ok(it.is_same_file(&fs.lstat(from)?))).unwrap_or(false) =>
                {
                    cx.warn(format!("warning: source file {} specified more than once", quoted(from)))?;
                }
                Some(_) => cx.report(just_created(from, &to))?,
                None if copier.copy(cx, from, &to)? => drop(made.insert(to, from)),
                None => {}
            }
        }
        Ok(cx.status())
    })
}

/// The error for two sources with one name.
pub fn just_created(from: &[u8], to: &[u8]) -> Error {
    Error::new(Code::Exists, format!("will not overwrite just-created {} with {}", quoted(to), quoted(from)))
}

fn plan(cx: &Context, args: &Args) -> Result<Plan> {
    if args.has(&REFLINK)
        && args.choice(&REFLINK, &[("auto", false), ("never", false), ("always", true)])? != Some(false)
    {
        return Err(Error::unsupported("files cannot be cloned").hint("use --reflink=auto"));
    }
    let mut plan = Plan {
        overwrite: Some(Overwrite::new(cx, args)?),
        preserve: Preserve::default(),
        recursive: args.has(&RECURSIVE),
        force: args.has(&target::FORCE),
        remove_first: args.has(&REMOVE_FIRST),
        verbose: args.has(&target::VERBOSE),
        ..Plan::archive()
    };
    let mut follow = None;
    for given in args.given() {
        match given.opt.short {
            'a' => (plan.recursive, plan.preserve, follow) = (true, Preserve::ALL, Some(FollowLinks::Never)),
            'd' => (plan.preserve.links, follow) = (true, Some(FollowLinks::Never)),
            'P' => follow = Some(FollowLinks::Never),
            'L' => follow = Some(FollowLinks::Always),
            'H' => follow = Some(FollowLinks::Start),
            'l' => plan.method = Method::HardLink,
            's' => plan.method = Method::Symlink,
            'x' => plan.one_mount = true,
            'p' => preserve(&mut plan, None, true)?,
            _ if [PRESERVE, NO_PRESERVE].contains(given.opt) => {
                preserve(&mut plan, given.value, *given.opt == PRESERVE)?
            }
            _ => {}
        }
    }
    plan.follow = follow.unwrap_or(if plan.recursive { FollowLinks::Never } else { FollowLinks::Always });
    Ok(plan)
}

fn preserve(plan: &mut Plan, list: Option<&[u8]>, keep: bool) -> Result<()> {
    for name in list.unwrap_or(b"mode,timestamps").split_str(",") {
        let is = |attribute: &str| !name.is_empty() && (attribute.as_bytes().starts_with(name) || name == b"all");
        if !["mode", "timestamps", "links", "ownership", "xattr", "context"].into_iter().any(is) {
            return Err(Error::usage(format!("invalid argument {} for '--preserve'", quoted(name))));
        }
        if is("mode") {
            (plan.preserve.mode, plan.default_mode) = (keep, !keep);
        }
        if is("timestamps") {
            plan.preserve.times = keep;
        }
        if is("links") {
            plan.preserve.links = keep;
        }
    }
    Ok(())
}

/// Makes the folders of `from` under `top`, and returns where `from` goes.
fn make_parents(cx: &mut Context, plan: &Plan, from: &[u8], top: &[u8]) -> Result<BString> {
    let nested = |part: &[u8]| path::join(top, part.trim_start_with(|c| c == '/'));
    cx.fs.lstat(from).map_err(cannot("stat", from))?;
    for folder in path::trim_end(from).find_iter("/").filter(|&end| end > 0).map(|end| &from[..end]) {
        let to = nested(folder);
        if cx.fs.stat(&to).is_err() {
            cx.fs.mkdir(&to, cx.fs.stat(folder)?.mode | 0o700).map_err(cannot("make directory", &to))?;
            if plan.verbose {
                writeln!(cx.out, "{} -> {to}", folder.as_bstr())?;
            }
        }
    }
    Ok(nested(from))
}
