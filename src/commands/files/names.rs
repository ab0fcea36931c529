//! `basename` and `dirname`, which look at no file.

use crate::command::{Args, Command, Context, Opt, Parsing, Status};
use crate::error::Result;
use crate::vfs::path;

pub const BASENAME: Command = Command::new("basename", "print the last name of a path", basename)
    .operands("PATH [SUFFIX]")
    .options(&[MULTIPLE, SUFFIX, ZERO])
    .parsing(Parsing::OptionsFirst);
pub const DIRNAME: Command =
    Command::new("dirname", "print a path without its last name", dirname).operands("PATH...").options(&[ZERO]);

const MULTIPLE: Opt = Opt::flag('a', "multiple", "take every operand as a path");
const SUFFIX: Opt = Opt::value('s', "suffix", "SUFFIX", "remove this ending; implies -a");
pub const ZERO: Opt = Opt::flag('z', "zero", "end each line with NUL");

/// Prints one result.
pub fn print(cx: &mut Context, args: &Args, text: &[u8]) -> Result<()> {
    cx.out.write(text)?;
    cx.out.byte(if args.has(&ZERO) { 0 } else { b'\n' })
}

fn basename(cx: &mut Context, args: &Args) -> Result<Status> {
    let (paths, suffix) = match args.last_of(&[MULTIPLE, SUFFIX]) {
        Some(_) => (args.operands_between(1, usize::MAX)?, args.value(&SUFFIX)),
        None => (&args.operands_between(1, 2)?[..1], args.operands().get(1).copied()),
    };
    for name in paths.iter().map(|path| path::file_name(path)) {
        let stem = suffix.and_then(|suffix| name.strip_suffix(suffix)).filter(|stem| !stem.is_empty());
        print(cx, args, stem.unwrap_or(name))?;
    }
    Ok(0)
}

fn dirname(cx: &mut Context, args: &Args) -> Result<Status> {
    args.operands_between(1, usize::MAX)?.iter().try_for_each(|path| print(cx, args, path::parent(path))).map(|()| 0)
}
