//! `yes`: one line without end.

use crate::command::{Args, Command, Context, Parsing, Status};
use crate::error::Result;
use crate::stream::CHUNK;

pub const YES: Command =
    Command::new("yes", "print a line until stopped", run).operands("[WORD]...").parsing(Parsing::OptionsFirst);

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let mut line = if args.operands().is_empty() { b"y".to_vec() } else { args.operands().join(&b' ') };
    line.push(b'\n');
    // The reader may want only a few lines, so the buffer starts small.
    let mut lines = line.repeat(4096usize.div_ceil(line.len()));
    loop {
        cx.out.write(&lines)?;
        cx.out.flush()?;
        if lines.len() < CHUNK / 2 {
            lines.extend_from_within(..);
        }
    }
}
