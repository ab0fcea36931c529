//! `tee`: stdin to stdout and to files.

use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Code, Result};
use crate::vfs::WriteMode;

pub const TEE: Command = Command::new("tee", "copy stdin to stdout and to files", run).options(&[
    APPEND,
    Opt::flag('i', "ignore-interrupts", "no effect: a cancel stops every command"),
    KEEP_GOING,
    ON_ERROR,
]);

const APPEND: Opt = Opt::flag('a', "append", "add to the files");
const KEEP_GOING: Opt = Opt::flag('p', "", "go on when a pipe's reader has gone");
const ON_ERROR: Opt = Opt::optional(Opt::LONG, "output-error", "MODE", "the same: warn or warn-nopipe");

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    args.choice(&ON_ERROR, &[("warn", ()), ("warn-nopipe", ())])?;
    let how = if args.has(&APPEND) { WriteMode::Append } else { WriteMode::Truncate };
    let mut outputs = vec![(&b"standard output"[..], cx.out.fd().output())];
    for &name in args.operands() {
        outputs.extend(cx.ok(cx.fs.create(name, how))?.map(|out| (name, out)));
    }
    let mut input = cx.stdin();
    while !outputs.is_empty() && !input.fill()?.is_empty() {
        let count = input.buffered().len();
        let mut errors = Vec::new();
        outputs.retain_mut(|(name, out)| {
            let written = out.write(input.buffered()).and_then(|()| out.flush());
            written.map_err(|error| errors.push(error.about(name))).is_ok()
        });
        for error in errors {
            if !(error.code() == Code::BrokenPipe && args.last_of(&[KEEP_GOING, ON_ERROR]).is_some()) {
                cx.report(error)?;
            }
        }
        input.consume(count);
        if input.would_wait() {
            outputs.iter_mut().try_for_each(|(_, out)| out.finish())?;
        }
    }
    for (name, mut out) in outputs {
        cx.ok(out.finish().and_then(|()| out.close()).map_err(|error| error.about(name)))?;
    }
    Ok(cx.status())
}
