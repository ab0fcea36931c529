//! `yes`: one line without end.

use crate::command::{Args, Command, Context, Parsing, Status};
use crate::error::Result;

pub const YES: Command =
    Command::new("yes", "print a line until stopped", run).operands("[WORD]...").parsing(Parsing::OptionsFirst);

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let mut line = if args.operands().is_empty() { b"y".to_vec() } else { args.operands().join(&b' ') };
    line.push(b'\n');
    let lines = line.repeat((64 * 1024usize).div_ceil(line.len()));
    loop {
        cx.out.write(&lines)?;
    }
}
