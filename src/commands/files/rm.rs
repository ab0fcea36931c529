//! `rm` and `unlink`.

use super::describe::kind_name;
use super::{cannot, confirm, quoted};
use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Code, Error, Result};
use crate::vfs::{Kind, Step, path};

pub const RM: Command = Command::new("rm", "remove files and folders", rm).operands("FILE...").options(&[
    FORCE,
    RECURSIVE,
    EMPTY_FOLDERS,
    ASK,
    ASK_ONCE,
    INTERACTIVE,
    ONE_MOUNT,
    Opt::optional(Opt::LONG, "preserve-root", "all", "refuse to remove / (the default)"),
    ALLOW_ROOT,
    VERBOSE,
]);
pub const UNLINK: Command = Command::new("unlink", "remove one file", unlink).operands("FILE");

const FORCE: Opt = Opt::flag('f', "force", "pass over missing files, and never ask");
const RECURSIVE: Opt = Opt::flag('r', "recursive", "remove folders with all that is in them").or_short('R');
const EMPTY_FOLDERS: Opt = Opt::flag('d', "dir", "remove empty folders");
const ASK: Opt = Opt::flag('i', "", "ask before each removal");
const ASK_ONCE: Opt = Opt::flag('I', "", "ask once before removing more than three files, or recursively");
const INTERACTIVE: Opt = Opt::optional(Opt::LONG, "interactive", "WHEN", "ask never, once or always");
const ONE_MOUNT: Opt = Opt::flag(Opt::LONG, "one-file-system", "stay on the mount of each operand");
const ALLOW_ROOT: Opt = Opt::flag(Opt::LONG, "no-preserve-root", "treat / like any other folder");
const VERBOSE: Opt = Opt::flag('v', "verbose", "name what is removed");

#[derive(Default)]
pub struct Removal {
    pub verbose: bool,
    pub ask: bool,
    pub one_mount: bool,
}

fn unlink(cx: &mut Context, args: &Args) -> Result<Status> {
    let file = args.operands_between(1, 1)?[0];
    cx.fs.unlink(file).map_err(cannot("unlink", file)).map(|()| 0)
}

fn rm(cx: &mut Context, args: &Args) -> Result<Status> {
    let manner = args.last_of(&[FORCE, ASK, ASK_ONCE, INTERACTIVE]).map(|given| given.opt);
    let when =
        args.choice(&INTERACTIVE, &[("never", &FORCE), ("no", &FORCE), ("once", &ASK_ONCE), ("always", &ASK)])?;
    let manner = if manner == Some(&INTERACTIVE) { when.or(Some(&ASK)) } else { manner };
    let force = args.has(&FORCE) && manner == Some(&FORCE);
    let operands = args.operands_between(usize::from(!force), usize::MAX)?;
    let (count, recursive) = (operands.len(), args.has(&RECURSIVE));
    if manner == Some(&ASK_ONCE) && (recursive || count > 3) {
        let (plural, how) = (if count == 1 { "" } else { "s" }, if recursive { " recursively" } else { "" });
        if !confirm(cx, &format!("remove {count} argument{plural}{how}"))? {
            return Ok(0);
        }
    }
    let removal = Removal { verbose: args.has(&VERBOSE), ask: manner == Some(&ASK), one_mount: args.has(&ONE_MOUNT) };
    let fs = cx.fs;
    let remove_all = || -> Result<Status> {
        for &operand in operands {
            match remove_operand(cx, args, &removal, operand) {
                Err(error) if force && matches!(error.code(), Code::NotFound | Code::NotADirectory) => {}
                outcome => drop(cx.ok(outcome)?),
            }
        }
        Ok(cx.status())
    };
    fs.tree().keeping_names(|| fs.batch(operands.first().unwrap_or(&&b"."[..]), remove_all))
}

fn remove_operand(cx: &mut Context, args: &Args, removal: &Removal, operand: &[u8]) -> Result<()> {
    let metadata = cx.fs.lstat(operand).map_err(cannot("remove", operand))?;
    if !metadata.is_folder() || (args.has(&EMPTY_FOLDERS) && !args.has(&RECURSIVE)) {
        if cx.fs.is_link_as_folder(operand) {
            return Err(cannot("remove", operand)(Code::NotADirectory.into()));
        }
        return removal.one(cx, operand, operand, metadata.kind).map(drop);
    }
    if !args.has(&RECURSIVE) {
        return Err(cannot("remove", operand)(Error::from(Code::IsADirectory).at(&cx.fs.absolute(operand))));
    }
    if matches!(path::file_name(operand), b"." | b"..") {
        return Err(Error::invalid(format!("refusing to remove '.' or '..' directory: skipping {}", quoted(operand))));
    }
    if !args.has(&ALLOW_ROOT) && cx.fs.real_path(operand)? == "/" {
        let error = Error::invalid("it is dangerous to operate recursively on '/'");
        return Err(error.hint("use --no-preserve-root to override this failsafe"));
    }
    if !cx.fs.is_link_as_folder(operand) {
        return removal.tree(cx, operand);
    }
    for entry in cx.fs.list(operand)? {
        let removed = remove_operand(cx, args, removal, &path::join(operand, &entry.name));
        cx.ok(removed)?;
    }
    Err(cannot("remove", operand)(Code::NotADirectory.into()))
}

impl Removal {
    /// Removes a folder with all that is in it. What can't be removed is reported, and the rest goes on.
    pub fn tree(&self, cx: &mut Context, top: &[u8]) -> Result<()> {
        let fs = cx.fs;
        if !self.verbose && !self.ask && fs.remove_tree(top).map_err(cannot("remove", top))? {
            return Ok(());
        }
        let device = fs.lstat(top)?.device;
        // Folders at a lesser depth than this hold something that stays, and need no error of their own.
        let mut kept_depth = 0;
        let mut walk = fs.walk(top).revisit_folders();
        while let Some(step) = walk.next() {
            let Some(step) = cx.ok(step)? else { continue };
            let went_on = match step.kind {
                Kind::Folder if !step.leaving => self.may_enter(cx, &step, device),
                Kind::Folder if step.depth < kept_depth => Ok(false),
                kind => self.one(cx, &step.path, &step.real, kind),
            };
            if cx.ok(went_on)? != Some(true) {
                walk.skip_folder();
                kept_depth = step.depth;
            }
        }
        Ok(())
    }

    fn may_enter(&self, cx: &mut Context, folder: &Step, device: u64) -> Result<bool> {
        let name = || quoted(&folder.path);
        if self.one_mount && folder.metadata(cx.fs)?.device != device {
            return Err(Error::new(Code::CrossMount, format!("skipping {}, since it's on a different device", name())));
        }
        Ok(!self.ask
            || cx.fs.list(&folder.real)?.is_empty()
            || confirm(cx, &format!("descend into directory {}", name()))?)
    }

    /// Removes a file or an empty folder, and says whether it is gone.
    pub fn one(&self, cx: &mut Context, name: &[u8], real: &[u8], kind: Kind) -> Result<bool> {
        if self.ask && !confirm(cx, &format!("remove {} {}", kind_name(&cx.fs.lstat(real)?), quoted(name)))? {
            return Ok(false);
        }
        let is_folder = kind == Kind::Folder;
        if is_folder { cx.fs.rmdir(real) } else { cx.fs.unlink(real) }.map_err(cannot("remove", name))?;
        if self.verbose {
            writeln!(cx.out, "removed {}{}", if is_folder { "directory " } else { "" }, quoted(name))?;
        }
        Ok(true)
    }
}
