//! `find`: walks folders and evaluates an expression on each file. A file is looked at only when a test needs more than
//! its name and kind.

mod action;
mod format;
mod parse;
mod test;

use std::cell::OnceCell;

use self::action::Actions;
use self::parse::{Expression, Search};
use self::test::Test;
use super::quoted;
use crate::command::{Args, Command, Context, Parsing, Status};
use crate::error::{Error, Result};
use crate::vfs::{Fs, Kind, Metadata, Step};

pub const FIND: Command = Command::new("find", "search folders for files", run)
    .operands("[-H|-L|-P] [FOLDER]... [EXPRESSION]")
    .parsing(Parsing::Raw)
    .details(
        "Options: -maxdepth N, -mindepth N, -depth, -xdev, -follow, -daystart, -regextype TYPE, -files0-from FILE.

Tests: -name, -iname, -path, -ipath, -regex, -iregex, -lname, -ilname, -type, -xtype, -size, -empty, -perm, -readable,
-writable, -executable, -mtime, -atime, -ctime, -mmin, -amin, -cmin, -newer, -anewer, -cnewer, -newerXY, -links, -inum,
-samefile, -user, -group, -uid, -gid, -nouser, -nogroup, -fstype, -true, -false.

Actions: -print, -print0, -printf, -ls, -fprint, -fprint0, -fprintf, -fls, -delete, -exec, -execdir, -ok, -okdir,
-prune, -quit.

Operators: ( ), ! or -not, -a or -and, -o or -or, and a comma.

    find src -name '*.py' -mtime -7 -exec grep -l TODO {} +",
    );

/// The file that an expression is being evaluated on.
struct Visit<'a> {
    fs: &'a Fs,
    step: &'a Step,
    start: &'a [u8],
    metadata: OnceCell<Metadata>,
}

impl Visit<'_> {
    fn metadata(&self) -> Result<&Metadata> {
        if let Some(metadata) = self.metadata.get() {
            return Ok(metadata);
        }
        let metadata = self.step.metadata(self.fs)?.into_owned();
        Ok(self.metadata.get_or_init(|| metadata))
    }

    fn size(&self) -> Result<u64> {
        let metadata = self.metadata()?;
        if metadata.is_file() { self.fs.size(&self.step.real, metadata) } else { Ok(metadata.size.unwrap_or(0)) }
    }
}

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let (search, mut actions) = parse::parse(cx, args.operands())?;
    let fs = cx.fs;
    // `-delete` implies `-depth`.
    let may_remove = search.contents_first || !actions.programs.is_empty();
    let mut walk_all = || {
        search.starts.iter().try_for_each(|start| walk(cx, &search, &mut actions, start))?;
        actions.finish(cx)
    };
    if may_remove { fs.tree().keeping_names(walk_all) } else { walk_all() }?;
    Ok(cx.status().max(actions.status))
}

fn walk(cx: &mut Context, search: &Search, actions: &mut Actions, start: &[u8]) -> Result<()> {
    let fs = cx.fs;
    let mut walk = fs
        .walk(start)
        .described(wants_metadata(&search.expression) == Some(true))
        .read_ahead(actions.programs.is_empty() && !search.contents_first)
        .follow(search.follow)
        .max_depth(search.max_depth);
    if search.contents_first {
        walk = walk.revisit_folders();
    }
    let mut device = None;
    while let Some(step) = walk.next().filter(|_| !actions.quit) {
        let step = match step {
            Ok(step) => step,
            Err(error) => {
                cx.report(with_quoted_subject(error))?;
                continue;
            }
        };
        let visit = Visit { fs, step: &step, start, metadata: OnceCell::new() };
        let is_entering = step.kind == Kind::Folder && !step.leaving;
        let own_device = (search.one_mount && is_entering).then(|| visit.metadata().ok().map(|own| own.device));
        let is_boundary = own_device.is_some_and(|own| *device.get_or_insert(own) != own);
        actions.prune = false;
        if step.depth >= search.min_depth && !(search.contents_first && is_entering && !is_boundary) {
            let outcome = evaluate(cx, &search.expression, actions, &visit);
            cx.ok(outcome)?;
        }
        if actions.prune || is_boundary {
            walk.skip_folder();
        }
    }
    Ok(())
}

/// Whether the first test that narrows the search needs metadata, so that nearly every file's will be.
fn wants_metadata(expression: &Expression) -> Option<bool> {
    match expression {
        Expression::Test(Test::Always(_) | Test::Kind(_)) => None,
        Expression::Test(test) => {
            Some(matches!(test, Test::Size(..) | Test::Time(..) | Test::Permissions(..) | Test::Empty))
        }
        Expression::Action(_) => Some(false),
        Expression::Not(inner) => wants_metadata(inner),
        Expression::And(parts) | Expression::Or(parts) | Expression::List(parts) => {
            parts.iter().find_map(wants_metadata)
        }
    }
}

/// Puts the path that a walk's error starts with in quotes.
fn with_quoted_subject(error: Error) -> Error {
    match error.subject().map(|subject| quoted(subject)) {
        Some(subject) => error.about(subject),
        None => error,
    }
}

fn evaluate(cx: &mut Context, expression: &Expression, actions: &mut Actions, visit: &Visit) -> Result<bool> {
    let (parts, stops_at) = match expression {
        Expression::Test(test) => return test.holds(visit),
        Expression::Action(action) => return actions.perform(cx, action, visit),
        Expression::Not(inner) => return evaluate(cx, inner, actions, visit).map(|holds| !holds),
        Expression::And(parts) => (parts, Some(false)),
        Expression::Or(parts) => (parts, Some(true)),
        Expression::List(parts) => (parts, None),
    };
    let mut holds = true;
    for part in parts {
        holds = evaluate(cx, part, actions, visit)?;
        if Some(holds) == stops_at || actions.quit {
            break;
        }
    }
    Ok(holds)
}
