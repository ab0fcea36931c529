//! `explain`: what is at a path, and how to use it.

use crate::command::{Args, Command, Context, Status};
use crate::error::Result;

pub const EXPLAIN: Command =
    Command::new("explain", "say what is at a path, how it is laid out and what works on it", run)
        .operands("[PATH]")
        .details("With no path, it describes every mount.");

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let path = args.operands_between(0, 1)?.first().map_or(&b"/"[..], |path| path);
    cx.out.write(cx.fs.explain(path)?.as_bytes()).map(|()| 0)
}
