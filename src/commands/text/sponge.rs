//! `sponge`: all of stdin into a file that the same pipeline may be reading.

use crate::command::{Args, Command, Context, Opt, Status};
use crate::commands::files::if_found;
use crate::error::Result;
use crate::vfs::WriteMode;

pub const SPONGE: Command =
    Command::new("sponge", "replace a file with stdin, once that has ended", run).options(&[APPEND]).operands("[FILE]");

const APPEND: Opt = Opt::flag('a', "", "keep what the file holds, and add to it");

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let Some(&name) = args.operands_between(0, 1)?.first() else {
        return cx.stdin().read_all().and_then(|all| cx.out.write(&all)).map(|()| 0);
    };
    // A replacement shows only when it is closed, so nothing need be held here.
    let mut out = cx.fs.create(name, WriteMode::Replace)?;
    if let Some(mut old) = if args.has(&APPEND) { if_found(cx.fs.open(name))? } else { None } {
        out.copy_from(&mut old)?;
    }
    out.copy_from(&mut cx.stdin())?;
    out.close().map(|()| 0)
}
