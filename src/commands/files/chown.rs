//! `chown` and `chgrp`. Every file belongs to the session's user, so these only check that nothing is to change.

use bstr::ByteSlice;

use super::chmod::{CHANGES, KEEP_ROOT, QUIET, RECURSIVE, REFERENCE, VERBOSE, for_each_file};
use super::describe::OWNER_ID;
use super::{failed_to, quoted};
use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Code, Error, Result};

pub const CHOWN: Command =
    Command::new("chown", "confirm the owner of files", run).operands("USER[:GROUP] FILE...").options(OPTIONS);
pub const CHGRP: Command =
    Command::new("chgrp", "confirm the group of files", run).operands("GROUP FILE...").options(OPTIONS);

const OPTIONS: &[Opt] = &[
    RECURSIVE,
    REFERENCE,
    CHANGES,
    VERBOSE,
    QUIET,
    KEEP_ROOT,
    Opt::flag('P', "", "follow no links within folders (the default)"),
    Opt::flag(Opt::LONG, "dereference", "mean what a link points to (the default)"),
    Opt::flag('h', "no-dereference", "mean a link itself"),
];

/// Fails unless `name` is the session's user or group.
pub fn check_owner(cx: &Context, name: &[u8]) -> Result<()> {
    let user = cx.system().user();
    if name.is_empty() || name == user.as_bytes() || name == OWNER_ID.to_string().as_bytes() {
        return Ok(());
    }
    let error = Error::new(Code::NotPermitted, format!("cannot give files to {}", quoted(name)));
    Err(error.hint(format!("every file belongs to {user}")))
}

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let files = match args.value(&REFERENCE) {
        Some(file) => {
            cx.fs.stat(file).map_err(failed_to("get attributes of", file)).and(args.operands_between(1, usize::MAX))?
        }
        None => {
            let operands = args.operands_between(2, usize::MAX)?;
            operands[0].splitn_str(2, ":").try_for_each(|name| check_owner(cx, name))?;
            &operands[1..]
        }
    };
    let what = if cx.command.name == "chown" { "ownership" } else { "group" };
    for_each_file(cx, args, files, |cx, step| match args.has(&VERBOSE) {
        true => writeln!(cx.out, "{what} of {} retained as {}", quoted(&step.path), cx.system().user()),
        false => Ok(()),
    })
}
