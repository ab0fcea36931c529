//! `chmod`.

use bstr::BString;

use super::{cannot, failed_to, quoted};
use crate::command::{Args, Command, Context, Opt, Parsing, Status};
use crate::error::{Error, Result};
use crate::text::mode::{ModeChange, letters};
use crate::vfs::{FollowLinks, Kind, Step};

pub const CHMOD: Command = Command::new("chmod", "change the permissions of files", run)
    .operands("MODE FILE...")
    .options(OPTIONS)
    .parsing(Parsing::Raw);

const OPTIONS: &[Opt] = &[RECURSIVE, REFERENCE, CHANGES, VERBOSE, QUIET, KEEP_ROOT];
pub const KEEP_ROOT: Opt = Opt::flag(Opt::LONG, "preserve-root", "with -R, refuse to start at /");
pub const RECURSIVE: Opt = Opt::flag('R', "recursive", "change folders with all that is in them");
pub const REFERENCE: Opt = Opt::value(Opt::LONG, "reference", "FILE", "copy from this file");
pub const CHANGES: Opt = Opt::flag('c', "changes", "name each file that changes");
pub const VERBOSE: Opt = Opt::flag('v', "verbose", "name every file");
pub const QUIET: Opt = Opt::flag('f', "silent", "print no errors").or_long("quiet");

pub fn parse_mode(text: &[u8]) -> Result<ModeChange> {
    ModeChange::parse(text).ok_or_else(|| Error::usage(format!("invalid mode: {}", quoted(text))))
}

fn run(cx: &mut Context, raw: &Args) -> Result<Status> {
    // A mode such as `-x` looks like an option.
    let options_end = raw.operands().iter().position(|word| *word == b"--").unwrap_or(usize::MAX);
    let (mut modes, mut words) = (Vec::new(), Vec::new());
    for (position, &word) in raw.operands().iter().enumerate() {
        match word {
            [b'-', next, ..] if position < options_end && b"rwxXstugoa01234567".contains(next) => modes.push(word),
            _ => words.push(BString::from(word)),
        }
    }
    let args = Args::parse(OPTIONS, Parsing::Anywhere, &words)?;
    let (change, files) = match args.value(&REFERENCE) {
        Some(file) => {
            let mode = cx.fs.stat(file).map_err(failed_to("get attributes of", file))?.mode;
            (format!("{mode:05o}").into_bytes(), args.operands_between(1, usize::MAX)?)
        }
        None if modes.is_empty() => (args.operands_between(2, usize::MAX)?[0].to_vec(), &args.operands()[1..]),
        None => (modes.join(&b','), args.operands_between(1, usize::MAX)?),
    };
    let change = parse_mode(&change)?;
    for_each_file(cx, &args, files, |cx, step| change_mode(cx, &args, &change, step))
}

/// Calls `change` on each operand, and with `-R` on all below it.
pub fn for_each_file(
    cx: &mut Context,
    args: &Args,
    files: &[&[u8]],
    change: impl Fn(&mut Context, &Step) -> Result<()>,
) -> Result<Status> {
    let (fs, mut status) = (cx.fs, 0);
    for &file in files {
        if args.has(&KEEP_ROOT) && args.has(&RECURSIVE) && fs.real_path(file).is_ok_and(|real| real == "/") {
            return Err(Error::invalid("it is dangerous to operate recursively on '/'"));
        }
        let depth = if args.has(&RECURSIVE) { usize::MAX } else { 0 };
        fs.batch(file, || {
            for step in fs.walk(file).follow(FollowLinks::Start).max_depth(depth) {
                let Err(error) = step.map_err(cannot("access", file)).and_then(|step| change(cx, &step)) else {
                    continue;
                };
                status = 1;
                if error.is_fatal() || !args.has(&QUIET) {
                    cx.report(error)?;
                }
            }
            Ok(())
        })?;
    }
    Ok(status)
}

fn change_mode(cx: &mut Context, args: &Args, change: &ModeChange, step: &Step) -> Result<()> {
    match (step.kind, step.depth) {
        (Kind::Link, 0) => {
            return Err(Error::invalid(format!("cannot operate on dangling symlink {}", quoted(&step.path))));
        }
        (Kind::Link, _) => return Ok(()),
        _ => {}
    }
    let old = step.metadata(cx.fs)?.mode;
    let new = change.apply(old, step.kind == Kind::Folder, cx.fs.umask);
    let name = || quoted(&step.path);
    cx.fs.set_mode(&step.real, new).map_err(|error| error.about(format!("changing permissions of {}", name())))?;
    let show = |mode: u32| format!("{mode:04o} ({})", letters(mode));
    if old != new && (args.has(&VERBOSE) || args.has(&CHANGES)) {
        writeln!(cx.out, "mode of {} changed from {} to {}", name(), show(old), show(new))?;
    } else if args.has(&VERBOSE) {
        writeln!(cx.out, "mode of {} retained as {}", name(), show(old))?;
    }
    Ok(())
}
