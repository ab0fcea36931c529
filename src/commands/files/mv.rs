//! `mv`. Between mounts it copies first and removes last, so a failure loses neither the source nor the old target.

use bstr::BString;
use foldhash::HashSet;

use super::copy::{Copier, Plan, Preserve, copy_atomically};
use super::cp::just_created;
use super::rm::Removal;
use super::target::{self, Overwrite, Targets, arrow, check_kinds, replace_with, same_file};
use super::{cannot, if_found, quoted};
use crate::command::{Args, Command, Context, Status};
use crate::error::{Code, Error, Result};
use crate::vfs::{Follow, Fs, Kind, Metadata, path};

pub const MV: Command = Command::new("mv", "move or rename files", run).operands("SOURCE... DEST").options(&[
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

struct Mover {
    overwrite: Overwrite,
    verbose: bool,
    /// The destinations so far, which a later source of the same name must not replace.
    made: HashSet<BString>,
}

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let targets = Targets::new(args, |path| cx.fs.stat(path))?;
    let overwrite = Overwrite::new(cx, args)?;
    let mut mover = Mover { overwrite, verbose: args.has(&target::VERBOSE), made: HashSet::default() };
    let fs = cx.fs;
    fs.tree().keeping_names(|| {
        for &from in targets.sources {
            let from = if args.has(&target::STRIP_SLASHES) { path::trim_end(from) } else { from };
            let moved = mover.one(cx, from, targets.destination_of(from));
            cx.ok(moved)?;
        }
        Ok(cx.status())
    })
}

impl Mover {
    fn one(&mut self, cx: &mut Context, from: &[u8], to: BString) -> Result<()> {
        let fs = cx.fs;
        let source = fs.lstat(from).map_err(cannot("stat", from))?;
        let failed = |error: Error| error.about(format!("cannot move {} to {}", quoted(from), quoted(&to)));
        if matches!(path::file_name(from), b"." | b"..") {
            return Err(failed(Code::Conflict.into()));
        }
        let mut backup = None;
        if let Some(old) = if_found(fs.lstat(&to)).map_err(cannot("stat", &to))? {
            if !self.overwrite.allows(cx, &source, &to, &old)? {
                return Ok(());
            }
            if old.is_same_file(&source)
                || (source.kind == Kind::Link && fs.stat(from).is_ok_and(|end| end.is_same_file(&old)))
            {
                return Err(same_file(from, &to));
            }
            if !self.overwrite.backs_up() {
                check_kinds(from, &source, &to, &old)?;
                if self.made.contains(&to) {
                    return Err(just_created(from, &to));
                }
            }
            backup = self.overwrite.back_up(fs, &to)?;
        }
        if source.is_folder() && is_inside(fs, &to, from) {
            return Err(Error::invalid(format!(
                "cannot move {} to a subdirectory of itself, {}",
                quoted(from),
                quoted(&to)
            )));
        }
        let moved = match fs.rename(from, &to) {
            Err(error) if error.code() == Code::CrossMount => move_across(cx, from, &source, &to),
            renamed => renamed,
        };
        if let (Err(_), Some(backup)) = (&moved, &backup)
            && fs.lstat(&to).is_err()
        {
            fs.rename(backup, &to)?;
        }
        moved.map_err(failed)?;
        if self.verbose {
            writeln!(cx.out, "renamed {}", arrow(from, &to, backup.as_ref()))?;
        }
        self.made.insert(to);
        Ok(())
    }
}

fn is_inside(fs: &Fs, inner: &[u8], folder: &[u8]) -> bool {
    let real = |path| fs.locate(path, Follow::AllButLast).map(|place| place.path);
    matches!((real(inner), real(folder)), (Ok(inner), Ok(folder)) if path::within(&inner, &folder).is_some())
}

fn move_across(cx: &mut Context, from: &[u8], source: &Metadata, to: &[u8]) -> Result<()> {
    let fs = cx.fs;
    let (old, new) = (fs.locate(from, Follow::AllButLast)?, fs.locate(to, Follow::AllButLast)?);
    // A union can join a lasting folder with one in memory. A file is in one of them, and a folder may be in both.
    let (was_lasting, stays_lasting) = if source.is_folder() {
        (old.mount.lasting || old.mount.kind == "bind", new.mount.lasting)
    } else {
        (old.origin()?.mount.lasting, new.origin().map_or(new.mount.lasting, |at| at.mount.lasting))
    };
    if was_lasting && !stays_lasting {
        let message = format!("{} is in memory, and is lost when the session ends", new.mount.path());
        return Err(Error::new(Code::CrossMount, message)
            .hint("copy it with cp, then remove it with rm")
            .at(&new.path));
    }
    fs.refresh(from)?;
    let existing = if_found(fs.lstat(to))?.map(|old| old.kind);
    let copy_file = |to: &[u8]| copy_atomically(fs, from, to, source.mode & 0o777);
    match (source.kind, existing) {
        (Kind::Folder, _) => return move_tree(cx, from, to, existing.is_some()),
        (Kind::File, Some(Kind::Link)) => replace_with(fs, to, copy_file)?,
        (Kind::File, _) => copy_file(to)?,
        (Kind::Link, _) => replace_with(fs, to, |draft| fs.symlink(&fs.read_link(from)?, draft))?,
        _ => return Err(Code::Unsupported.into()),
    }
    Preserve::ALL.apply(fs, source, to)?;
    fs.unlink(from)
}

fn move_tree(cx: &mut Context, from: &[u8], to: &[u8], exists: bool) -> Result<()> {
    let fs = cx.fs;
    if exists && !fs.list(to)?.is_empty() {
        return Err(Code::NotEmpty.into());
    }
    if !fs.batch(to, || Copier::new(fs, &Plan::archive()).copy(cx, from, to))? {
        if !exists && fs.lstat(to).is_ok() {
            Removal::default().tree(cx, to)?;
        }
        return Err(Error::unavailable("the copy failed, so the source stays"));
    }
    fs.batch(from, || Removal::default().tree(cx, from))
}
