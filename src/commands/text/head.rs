//! `head`: the start of each input.

use super::ends::{Amount, Headers, QUIET, VERBOSE, cannot_open};
use super::lines::ZERO;
use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::Result;

pub const HEAD: Command =
    Command::new("head", "print the start of each file", run).options(&[BYTES, LINES, QUIET, VERBOSE, ZERO]);

const BYTES: Opt = Opt::value('c', "bytes", "NUM", "print NUM bytes; with -NUM, all but the last NUM");
const LINES: Opt = Opt::value('n', "lines", "NUM", "print NUM lines; with -NUM, all but the last NUM").or_number();

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let amount = Amount::from_args(args, &LINES, &BYTES)?;
    let mut headers = Headers::new(args, args.operands().len());
    // Dropping the input early is what stops `yes | head`.
    cx.for_each_opened(args.operands(), cannot_open, |cx, name, input| {
        headers.write(&mut cx.out, name)?;
        if args.has(&BYTES) {
            input.leave_rest();
        }
        let write = |part: &[u8]| cx.out.write(part);
        if amount.sign == Some(b'-') {
            amount.split_last(input, write).map(drop)
        } else {
            amount.take_first(input, write)
        }
    })
}
