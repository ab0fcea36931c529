//! `jq`, as version 1.8 behaves, and `yq`, which runs the same filters on YAML and TOML.

mod builtins;
mod eval;
mod inputs;
mod json;
mod options;
mod parallel;
mod printer;
mod runner;
mod syntax;
mod value;
mod yq;

use self::inputs::{Decoder, Inputs};
use self::json::Reader;
use self::options::{HELP, RAW_INPUT, Request, SEQUENCE, STREAM, STREAM_ERRORS, VERSION};
use self::runner::{Destination, Runner};
use crate::command::{Args, Command, Context, Parsing, Status};
use crate::error::Result;

/// This group's commands.
pub const COMMANDS: &[Command] = &[JQ, yq::YQ];

const JQ: Command = Command::new("jq", "filter JSON", run)
    .operands("FILTER [FILE]...")
    .options(options::OPTIONS)
    .failure(2)
    .details(
        "The language and the builtins are those of jq 1.8; `jq -n builtins` lists them.

    jq -r '.items[] | select(.size > 10) | .name' list.json",
    )
    .parsing(Parsing::Filter);

/// Answers `-h` and `-V`.
fn describe_self(cx: &mut Context, args: &Args) -> Result<Option<Status>> {
    let Some(given) = args.last_of(&[HELP, VERSION]) else { return Ok(None) };
    let text = if *given.opt == HELP { cx.command.help() } else { "jq-1.8.2\n".to_owned() };
    cx.out.write(text.as_bytes()).map(|()| Some(0))
}

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    if let Some(status) = describe_self(cx, args)? {
        return Ok(status);
    }
    let (request, printer) = (Request::new(cx, args, 0)?, options::printer(cx, args)?);
    let decoder = match args.has(&RAW_INPUT) {
        true => Decoder::Lines,
        false => Decoder::Json(Reader::new(args.has(&STREAM) || args.has(&STREAM_ERRORS), args.has(&SEQUENCE))),
    };
    let files = if request.files.is_empty() { &[&b"-"[..]] } else { &request.files[..] };
    Runner::new(cx, args, &request, Inputs::new(files, decoder)).run(Destination::Json(&printer))
}
