//! `head`: the start of each input.

use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::Result;

pub const HEAD: Command = Command::new("head", "print the start of each file", run).options(&[LINES]);

const LINES: Opt = Opt::value('n', "lines", "NUM", "print NUM lines").or_number();

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let count: u64 = args.number(&LINES, "number of lines")?.unwrap_or(10);
    cx.for_each_input(args.operands(), |cx, _, input| {
        for _ in 0..count {
            let Some(line) = input.line(b'\n')? else { break };
            cx.out.write(line)?;
        }
        Ok(())
    })
}
