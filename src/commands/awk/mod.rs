//! `awk`: POSIX, with gawk's common extensions and gawk's behaviour where the two differ.

mod array;
mod csv;
mod eval;
mod format;
mod functions;
mod input;
mod key;
mod lex;
mod machine;
mod matching;
mod memory;
mod parse;
mod random;
mod record;
mod streams;
mod tree;
mod value;

use bstr::ByteSlice;

use crate::command::{Args, Command, Context, Opt, Parsing, Status, options};
use crate::error::{Error, Result};
use crate::stream::Limit;
use crate::text::regex::{Options, Syntax};
use key::Key;
use machine::{Machine, Run, Unwind};
use tree::slot;
use value::Value;

pub const COMMANDS: &[Command] = &[command("awk"), command("gawk"), command("mawk"), command("nawk")];

const fn command(name: &'static str) -> Command {
    Command::new(name, "run a program on each record of the input", run)
        .options(OPTIONS)
        .operands("PROGRAM [FILE | NAME=VALUE]...")
        .parsing(Parsing::OptionsFirst)
        .failure(2)
}

options! {
    SEPARATOR = Opt::value('F', "field-separator", "FS", "split fields at FS");
    ASSIGN = Opt::value('v', "assign", "NAME=VALUE", "set a variable before the program starts");
    FILE = Opt::value('f', "file", "FILE", "take the program from FILE");
    SOURCE = Opt::value('e', "source", "PROGRAM", "add PROGRAM to the program");
    INCLUDE = Opt::value('i', "include", "FILE", "add the functions in FILE; `inplace` edits the input files");
    CSV = Opt::flag('k', "csv", "read comma-separated values, with their quoting");
    BYTES = Opt::flag('b', "characters-as-bytes", "count bytes, not characters");
    INTERVALS = Opt::flag('r', "re-interval", "allow {N,M} in regular expressions (always so)");
}

const SYNTAX_ERROR: Status = 1;

/// Runs `work` with enough stack for the deepest expression that the parser allows.
fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(512 << 10, 8 << 20, work)
}

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let (source, operands) = source(cx, args)?;
    let regex_options = Options { bytes: args.has(&BYTES) || cx.chars_are_bytes(), ..Options::new(Syntax::Awk) };
    let Some(program) = cx.ok(parse::parse(&source, regex_options))? else { return Ok(SYNTAX_ERROR) };
    let outcome = Machine::new(cx, &program, regex_options).and_then(|mut machine| {
        let ran = prepare(&mut machine, args, operands).and_then(|()| with_stack(|| machine.run_program()));
        ran.and(machine.close_all().map(|()| machine.status).map_err(Unwind::Error))
    });
    outcome.map_err(|unwind| match unwind {
        Unwind::Error(error) if error.has_subject() => error,
        Unwind::Error(error) => error.about("fatal"),
        _ => Error::invalid("`next' can't be used here"),
    })
}

fn is_in_place(name: &[u8]) -> bool {
    matches!(name, b"inplace" | b"inplace.awk")
}

/// The text of the program, and the operands that are left.
fn source<'a, 'b>(cx: &Context, args: &'b Args<'a>) -> Result<(Vec<u8>, &'b [&'a [u8]])> {
    let (mut pieces, mut operands) = (Vec::new(), args.operands());
    for given in args.given() {
        let value = given.value.unwrap_or_default();
        if *given.opt == SOURCE {
            pieces.push(value.to_vec());
        } else if *given.opt == FILE || *given.opt == INCLUDE && !is_in_place(value) {
            pieces.push(read_source(cx, value)?);
        }
    }
    if !args.has(&SOURCE) && !args.has(&FILE) {
        let (first, rest) = operands.split_first().ok_or_else(|| Error::usage("no program given"))?;
        pieces.push(first.to_vec());
        operands = rest;
    }
    Ok((with_includes(cx, &pieces.join(&b'\n'), &mut Vec::new())?, operands))
}

fn read_source(cx: &Context, name: &[u8]) -> Result<Vec<u8>> {
    cx.open(name).and_then(|mut input| input.read_all()).map_err(|error| error.doing("cannot open source file", name))
}

/// Puts each file that a line `@include "NAME"` names in the place of that line, unless it has been `seen`.
fn with_includes(cx: &Context, text: &[u8], seen: &mut Vec<Vec<u8>>) -> Result<Vec<u8>> {
    let mut whole = Vec::new();
    for line in text.lines_with_terminator() {
        match line.trim().strip_prefix(b"@include").map(<[u8]>::trim_ascii_start) {
            Some([b'"', name @ .., b'"']) if seen.iter().any(|known| known == name) => whole.push(b'\n'),
            Some([b'"', name @ .., b'"']) if !is_in_place(name) => {
                seen.push(name.to_vec());
                Limit::Nesting.check(seen.len())?;
                let included = read_source(cx, name).or_else(|_| read_source(cx, &[name, b".awk"].concat()))?;
                whole.extend(with_includes(cx, &included, seen)?.into_iter().chain(*b"\n"));
            }
            _ => whole.extend_from_slice(line),
        }
    }
    Ok(whole)
}

/// Sets the variables that come from the command line and the environment.
fn prepare(machine: &mut Machine, args: &Args, operands: &[&[u8]]) -> Run<()> {
    let arguments: Vec<_> = [machine.cx.command.name.as_bytes()].into_iter().chain(operands.iter().copied()).collect();
    machine.variables[slot::ARGC] = Value::Number(arguments.len() as f64);
    machine.array_at(slot::ARGV)?.borrow_mut().fill(0, arguments.into_iter())?;
    if machine.program.uses_environ {
        let environment = machine.array_at(slot::ENVIRON)?;
        for (name, value) in machine.cx.environment() {
            *environment.borrow_mut().element(Key::of(&name))? = Value::input(&value);
        }
    }
    if args.has(&CSV) {
        machine.read_csv()?;
    }
    machine.main.in_place = args.values(&INCLUDE).any(is_in_place);
    for given in args.given() {
        let value = given.value.unwrap_or_default();
        if *given.opt == SEPARATOR {
            machine.set_variable(slot::FS, Value::text(&lex::unescape(value)))?;
        } else if *given.opt == ASSIGN && !machine.assign_argument(value)? {
            return Err(Error::usage("the argument of -v must have the form NAME=VALUE").into());
        }
    }
    Ok(())
}
