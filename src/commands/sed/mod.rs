//! `sed`, as GNU has it.

mod machine;
mod parse;
mod script;
mod stream;
mod substitute;

use bstr::ByteSlice;

use crate::command::{Args, Command, Context, Opt, Status, options};
use crate::commands::files::target::InPlace;
use crate::error::{Error, Result};
use crate::text::regex::{Options, Syntax};
use machine::Settings;
use script::Script;
use stream::{Editor, Lines};

pub const COMMANDS: &[Command] =
    &[Command::new("sed", "edit a stream of lines by a script", run).options(OPTIONS).operands("SCRIPT [FILE]...")];

options! {
    QUIET = Opt::flag('n', "quiet", "print only what the script asks for").or_long("silent");
    EXPRESSION = Opt::value('e', "expression", "SCRIPT", "add SCRIPT to the commands");
    FILE = Opt::value('f', "file", "FILE", "add the contents of FILE to the commands");
    EXTENDED = Opt::flag('E', "regexp-extended", "use extended regular expressions").or_short('r');
    IN_PLACE = Opt::optional('i', "in-place", "SUFFIX", "edit the files, keeping a backup if SUFFIX is given");
    FOLLOW = Opt::flag(Opt::LONG, "follow-symlinks", "with -i, edit what a link leads to");
    SEPARATE = Opt::flag('s', "separate", "treat the files as separate, not as one stream");
    NULL_DATA = Opt::flag('z', "null-data", "lines end in NUL").or_long("zero-terminated");
    LINE_LENGTH = Opt::value('l', "line-length", "N", "wrap the output of l at N columns");
    UNBUFFERED = Opt::flag('u', "unbuffered", "read no more than is needed, and pass each line on at once");
    SANDBOX = Opt::flag(Opt::LONG, "sandbox", "refuse the e, r and w commands");
    BINARY = Opt::flag('b', "binary", "keep carriage returns (always so)");
}

const UNREADABLE_INPUT: Status = 2;
const FAILED_WHILE_RUNNING: Status = 4;

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let (script, files) = script(cx, args)?;
    let settings = Settings {
        quiet: args.has(&QUIET) || script.quiet,
        terminator: if args.has(&NULL_DATA) { 0 } else { b'\n' },
        line_width: args.number(&LINE_LENGTH, "line length")?.unwrap_or(70),
    };
    if args.has(&IN_PLACE) && files.is_empty() {
        return Err(Error::invalid("no input files"));
    }
    let status = Editor::new(cx, &script, settings, args.has(&UNBUFFERED)).and_then(|mut editor| {
        let status = edit_all(cx, args, &mut editor, if files.is_empty() { &[b"-"] } else { files });
        let (quit, closed) = (editor.quit, editor.close());
        status.and_then(|status| closed.map(|()| if status == 0 { quit.unwrap_or(0) } else { status }))
    });
    Ok(cx.ok(status)?.unwrap_or(FAILED_WHILE_RUNNING))
}

/// The script, and the operands that are left.
fn script<'a, 'b>(cx: &Context, args: &'b Args<'a>) -> Result<(Script, &'b [&'a [u8]])> {
    let mut pieces: Vec<(Vec<u8>, Option<&[u8]>)> = Vec::new();
    for given in args.given() {
        let value = given.value.unwrap_or_default();
        if *given.opt == EXPRESSION {
            pieces.push((value.to_vec(), None));
        } else if *given.opt == FILE {
            let text = cx.open(value).and_then(|mut input| input.read_all());
            pieces.push((text.map_err(|error| error.about([b"couldn't open file ", value].concat()))?, Some(value)));
        }
    }
    let mut files = args.operands();
    if pieces.is_empty() {
        let (first, rest) = files.split_first().ok_or_else(|| Error::usage("no script specified"))?;
        pieces.push((first.to_vec(), None));
        files = rest;
    }
    let syntax = if args.has(&EXTENDED) { Syntax::Extended } else { Syntax::Basic };
    let options = Options { sed: true, bytes: cx.chars_are_bytes(), ..Options::new(syntax) };
    let text = bstr::join("\n", pieces.iter().map(|(text, _)| text));
    let script =
        parse::parse(&text, options, args.has(&SANDBOX)).map_err(|(at, error)| error.about(place(&pieces, at)))?;
    Ok((script, files))
}

/// Names an offset in the joined pieces of a script.
fn place(pieces: &[(Vec<u8>, Option<&[u8]>)], mut at: usize) -> String {
    let mut index = 0;
    while at > pieces[index].0.len() + 1 {
        at -= pieces[index].0.len() + 1;
        index += 1;
    }
    match &pieces[index] {
        (text, Some(name)) => format!("file {} line {}", name.as_bstr(), text[..at.min(text.len())].lines().count()),
        (text, None) => format!("-e expression #{}, char {}", index + 1, at.min(text.len())),
    }
}

fn edit_all(cx: &mut Context, args: &Args, editor: &mut Editor, files: &[&[u8]]) -> Result<Status> {
    let mut status = 0;
    let mut out = cx.out.fd().output();
    for names in files.chunks(if args.has(&IN_PLACE) || args.has(&SEPARATE) { 1 } else { files.len() }) {
        editor.start_file();
        if args.has(&IN_PLACE) {
            status = status.max(edit_in_place(cx, args, editor, names[0])?);
        } else {
            let mut lines = Lines::new(names);
            editor.edit(cx, &mut lines, &mut out).and(out.flush())?;
            status = if lines.failed { UNREADABLE_INPUT } else { status };
        }
        if editor.quit.is_some() {
            break;
        }
    }
    Ok(status)
}

fn edit_in_place(cx: &mut Context, args: &Args, editor: &mut Editor, name: &[u8]) -> Result<Status> {
    let fs = cx.fs;
    let Some(metadata) = cx.ok(fs.stat(name).map_err(|error| error.about([b"can't read ", name].concat())))? else {
        return Ok(UNREADABLE_INPUT);
    };
    let cannot_edit = |error: Error| error.about([b"couldn't edit ", name].concat());
    if !metadata.is_file() {
        return cx.report(cannot_edit(Error::invalid("not a regular file"))).map(|()| FAILED_WHILE_RUNNING);
    }
    fs.refresh(name)?;
    let mut lines = Lines::of(fs.open(name)?, name);
    let mut edited = InPlace::open(fs, name, args.has(&FOLLOW)).map_err(cannot_edit)?;
    editor.machine.owes_terminator = false;
    editor.edit(cx, &mut lines, &mut edited.out)?;
    if let Some(suffix) = args.value(&IN_PLACE).filter(|suffix| !suffix.is_empty()) {
        let backup = if suffix.contains(&b'*') { suffix.replace("*", name) } else { [name, suffix].concat() };
        if fs.absolute(&backup) != fs.absolute(name) {
            fs.copy(name, &backup, metadata.mode)?;
        }
    }
    edited.finish(fs).map_err(cannot_edit).map(|()| 0)
}
