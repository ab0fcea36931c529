//! `write`: a whole file in one step.

use crate::command::{Args, Command, Context, Parsing, Status};
use crate::error::{Error, Result};
use crate::stream::FdKind;
use crate::vfs::{WriteMode, path};

pub const WRITE: Command = Command::new("write", "put words or stdin in a file, in one step, making its folders", run)
    .operands("PATH [WORD]...")
    .parsing(Parsing::OptionsFirst)
    .details(
        "Words are joined by spaces, and no line feed is added. With no words the contents come from stdin.

    write notes/today.md 'call the bank'
    sort names | write names",
    );

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let operands = args.operands_between(1, usize::MAX)?;
    let (file, words) = (operands[0], &operands[1..]);
    let mut input = cx.stdin();
    // Otherwise a forgotten pipe would empty the file.
    if words.is_empty() && input.fd().kind() == FdKind::Device {
        return Err(Error::usage("no words and no input").hint("to empty a file, write '' to it"));
    }
    cx.fs.mkdir_all(path::parent(file))?;
    let mut out = cx.fs.create(file, WriteMode::Replace)?;
    let written = if words.is_empty() { out.copy_from(&mut input).map(drop) } else { out.write(&words.join(&b' ')) };
    written.and_then(|()| out.close()).map(|()| 0).map_err(|error| error.about(file))
}
