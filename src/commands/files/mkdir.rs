//! `mkdir`, `rmdir` and `mkfifo`.

use super::{cannot, failed_to, insist_on_mode, quoted};
use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Code, Result};
use crate::vfs::path;

pub const MKDIR: Command =
    Command::new("mkdir", "make folders", mkdir).operands("FOLDER...").options(&[MODE, PARENTS, VERBOSE]);
pub const RMDIR: Command = Command::new("rmdir", "remove empty folders", rmdir).operands("FOLDER...").options(&[
    IGNORE_FULL,
    PARENTS,
    VERBOSE,
]);

pub const MKFIFO: Command = Command::new("mkfifo", "make named pipes, which only this session sees", mkfifo)
    .operands("NAME...")
    .options(&[Opt::value('m', "mode", "MODE", "no effect: nobody else can open them")]);

const MODE: Opt = Opt::value('m', "mode", "MODE", "set the permissions, as chmod does");
const PARENTS: Opt = Opt::flag('p', "parents", "do the same for the folders above");
const VERBOSE: Opt = Opt::flag('v', "verbose", "name each folder");
const IGNORE_FULL: Opt = Opt::flag(Opt::LONG, "ignore-fail-on-non-empty", "pass over a folder that is not empty");

fn mkdir(cx: &mut Context, args: &Args) -> Result<Status> {
    let mode = args.value(&MODE).map(super::chmod::parse_mode).transpose()?;
    let mode = mode.map(|change| change.apply(0o777, true, cx.fs.umask));
    for &folder in args.operands_between(1, usize::MAX)? {
        let made = match args.has(&PARENTS) {
            true => make_with_parents(cx, folder, [None, mode], args.has(&VERBOSE)),
            false => make(cx, folder, mode, args.has(&VERBOSE)),
        };
        cx.ok(made)?;
    }
    Ok(cx.status())
}

fn mkfifo(cx: &mut Context, args: &Args) -> Result<Status> {
    for &name in args.operands_between(1, usize::MAX)? {
        cx.ok(cx.fs.mkfifo(name).map_err(cannot("create fifo", name)))?;
    }
    Ok(cx.status())
}

fn make(cx: &mut Context, folder: &[u8], mode: Option<u32>, verbose: bool) -> Result<()> {
    cx.fs
        .mkdir(folder, mode.unwrap_or(0o777))
        .map_err(|error| error.about(format!("cannot create directory {}", cx.quote(folder))))?;
    if let Some(mode) = mode {
        insist_on_mode(cx.fs, folder, mode)?;
    }
    if verbose {
        let verb = if cx.command.name == "mkdir" { "created" } else { "creating" };
        writeln!(cx.out, "{}: {verb} directory {}", cx.command.name, quoted(folder))?;
    }
    Ok(())
}

/// `mkdir -p`. Only the folder itself gets `mode`.
/// `modes` are those of the folders above, and of the folder itself.
pub fn make_with_parents(cx: &mut Context, folder: &[u8], modes: [Option<u32>; 2], verbose: bool) -> Result<()> {
    let mut pending = vec![(folder, false)];
    while let Some((next, has_parent)) = pending.pop() {
        let Err(error) = make(cx, next, modes[usize::from(pending.is_empty())], verbose) else { continue };
        let parent = path::parent(next);
        if error.code() == Code::NotFound && !has_parent && parent != next && !next.is_empty() {
            pending.extend([(next, true), (parent, false)]);
        } else if !cx.fs.stat(next).is_ok_and(|metadata| metadata.is_folder()) {
            return Err(error);
        }
    }
    Ok(())
}

fn rmdir(cx: &mut Context, args: &Args) -> Result<Status> {
    for &operand in args.operands_between(1, usize::MAX)? {
        let above = |&folder: &&[u8]| args.has(&PARENTS) && path::trim_end(folder).contains(&b'/');
        let folders = std::iter::successors(Some(operand), |&folder| Some(folder).filter(above).map(path::parent));
        for folder in folders {
            if args.has(&VERBOSE) {
                writeln!(cx.out, "rmdir: removing directory, {}", quoted(folder))?;
            }
            let Err(error) = cx.fs.rmdir(folder) else { continue };
            if !(args.has(&IGNORE_FULL) && error.code() == Code::NotEmpty) {
                cx.report(failed_to(if folder == operand { "remove" } else { "remove directory" }, folder)(error))?;
            }
            break;
        }
    }
    Ok(cx.status())
}
