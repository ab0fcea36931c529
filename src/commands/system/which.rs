//! `which` and `whereis`: finding a command on `PATH`.

use bstr::{BString, ByteSlice};

use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::Result;
use crate::vfs::{Access, path};

pub const WHICH: Command =
    Command::new("which", "print the file that a command runs", which).options(&[ALL]).operands("NAME...").failure(2);

pub const WHEREIS: Command =
    Command::new("whereis", "print every file on PATH with a command's name", whereis).operands("NAME...");

const ALL: Opt = Opt::flag('a', "all", "print every match");

fn which(cx: &mut Context, args: &Args) -> Result<Status> {
    let mut status = Status::from(args.operands().is_empty());
    for name in args.operands() {
        let found = matches(cx, name);
        status |= Status::from(found.is_empty());
        found.iter().take(if args.has(&ALL) { usize::MAX } else { 1 }).try_for_each(|file| cx.out.line(file))?;
    }
    Ok(status)
}

fn whereis(cx: &mut Context, args: &Args) -> Result<Status> {
    for name in args.operands_between(1, usize::MAX)? {
        let words = [BString::from([name, &b":"[..]].concat())].into_iter().chain(matches(cx, name));
        cx.out.line(&bstr::join(" ", words))?;
    }
    Ok(0)
}

fn matches(cx: &Context, name: &[u8]) -> Vec<BString> {
    let folders = if name.contains(&b'/') { BString::default() } else { cx.env("PATH").unwrap_or_default() };
    let runs = |file: &BString| {
        cx.fs.stat(file).is_ok_and(|metadata| metadata.is_file()) && cx.fs.permits(file, Access::Execute)
    };
    folders.split_str(":").map(|folder| path::join(folder, name)).filter(runs).collect()
}
