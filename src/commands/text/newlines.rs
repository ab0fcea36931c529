//! `dos2unix` and `unix2dos`: line ends with and without carriage returns.

use bstr::ByteSlice;

use crate::command::{Args, Command, Context, Opt, Status, options};
use crate::commands::files::if_supported;
use crate::error::{Error, Result};
use crate::stream::{Input, Output};
use crate::vfs::{Follow, WriteMode};

pub const DOS2UNIX: Command = Command::new("dos2unix", "end the lines of files with LF", run).options(OPTIONS);
pub const UNIX2DOS: Command = Command::new("unix2dos", "end the lines of files with CR LF", run).options(OPTIONS);

options! {
    NEW_FILE = Opt::flag('n', "newfile", "the operands are pairs of an input and an output");
    IN_PLACE = Opt::flag('o', "oldfile", "change the files themselves (the default)");
    STDOUT = Opt::flag('O', "to-stdout", "write to stdout");
    KEEP_DATE = Opt::flag('k', "keepdate", "keep the time of each file");
    KEEP_MARK = Opt::flag('b', "keep-bom", "keep a byte-order mark, which dos2unix otherwise removes");
    FORCE = Opt::flag('f', "force", "convert binary files too");
    QUIET = Opt::flag('q', "quiet", "do not name each file");
}

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let to_dos = cx.command.name == UNIX2DOS.name;
    if args.operands().is_empty() || args.has(&STDOUT) {
        return cx.for_each_input(args.operands(), |cx, _, input| convert(args, to_dos, input, &mut cx.out).map(drop));
    }
    let step = if args.has(&NEW_FILE) { 2 } else { 1 };
    if !args.operands().len().is_multiple_of(step) {
        return Err(Error::usage("the last file has no output"));
    }
    for names in args.operands().chunks(step) {
        let done = convert_file(cx, args, to_dos, names[0], names[step - 1]);
        cx.ok(done)?;
    }
    Ok(cx.status())
}

fn convert_file(cx: &mut Context, args: &Args, to_dos: bool, from: &[u8], to: &[u8]) -> Result<()> {
    cx.fs.refresh(from)?;
    let (fs, mut input) = (cx.fs, cx.fs.open(from)?);
    let (metadata, mut out) = (fs.stat(from)?, fs.create(to, WriteMode::Replace)?);
    let note = if convert(args, to_dos, &mut input, &mut out)? {
        out.close()?;
        if args.has(&KEEP_DATE) {
            if_supported(fs.set_times(to, Follow::All, None, Some(metadata.modified)))?;
        }
        format!("converting file {} to {} format...", from.as_bstr(), if to_dos { "DOS" } else { "Unix" })
    } else {
        format!("Skipping binary file {}", from.as_bstr())
    };
    if args.has(&QUIET) { Ok(()) } else { cx.warn(note) }
}

/// Returns false if it stopped at binary data that it was to change in a file.
fn convert(args: &Args, to_dos: bool, input: &mut Input, out: &mut Output) -> Result<bool> {
    if !to_dos && !args.has(&KEEP_MARK) && input.fill()?.starts_with(BYTE_ORDER_MARK) {
        input.consume(BYTE_ORDER_MARK.len());
    }
    let guards = !(args.has(&FORCE) || args.has(&STDOUT) || args.operands().is_empty());
    while let Some(block) = input.block(b'\n')? {
        if guards && block.contains(&0) {
            return Ok(false);
        }
        for line in block.lines_with_terminator() {
            let text = line.strip_suffix(b"\n").map(|text| text.strip_suffix(b"\r").unwrap_or(text));
            out.write(text.unwrap_or(line))?;
            out.write(if text.is_none() {
                b""
            } else if to_dos {
                b"\r\n"
            } else {
                b"\n"
            })?;
        }
    }
    Ok(true)
}
