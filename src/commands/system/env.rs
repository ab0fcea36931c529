//! `env` and `printenv`, and the wrappers that have nothing to change here but run their command all the same.

use bstr::{BString, ByteSlice};

use super::xargs::Items;
use crate::command::{Args, Command, Context, Opt, Parsing, Status};
use crate::error::{Error, Result};
use crate::stream::Fd;

pub const ENV: Command = Command::new("env", "run a command in a changed environment, or print it", env)
    .options(&[CHDIR, EMPTY, SPLIT, UNSET, NULL, DEBUG])
    .operands("[NAME=VALUE]... [COMMAND [ARG]...]")
    .parsing(Parsing::OptionsFirst)
    .failure(125);

pub const PRINTENV: Command =
    Command::new("printenv", "print environment variables", printenv).options(&[NULL]).operands("[NAME]...").failure(2);

pub const NICE: Command =
    wrapper("nice", "run a command; all have one priority")
        .options(&[Opt::value('n', "adjustment", "N", "no effect").or_number()]);

pub const NOHUP: Command = wrapper("nohup", "run a command; a job lasts as long as its session");

pub const SETSID: Command = wrapper("setsid", "run a command, and wait for it; there is one session")
    .options(&[Opt::flag('w', "wait", "always so")]);

pub const STDBUF: Command = wrapper("stdbuf", "run a command; output is passed on whenever input runs dry").options(&[
    Opt::value('i', "input", "MODE", "no effect"),
    Opt::value('o', "output", "MODE", "no effect"),
    Opt::value('e', "error", "MODE", "no effect"),
]);

const CHDIR: Opt = Opt::value('C', "chdir", "DIR", "run the command in DIR");
const EMPTY: Opt = Opt::flag('i', "ignore-environment", "start with no variables");
const SPLIT: Opt = Opt::value('S', "split-string", "WORDS", "split WORDS into arguments");
const UNSET: Opt = Opt::value('u', "unset", "NAME", "leave out a variable");
const DEBUG: Opt = Opt::flag('v', "debug", "name the command on stderr");
const NULL: Opt = Opt::flag('0', "null", "end each line with NUL");

const fn wrapper(name: &'static str, summary: &'static str) -> Command {
    fn run(cx: &mut Context, args: &Args) -> Result<Status> {
        if cx.command.name == "nice" && args.words().is_empty() {
            return cx.out.line(b"0").map(|()| 0);
        }
        let words = args.operands_between(1, usize::MAX)?;
        cx.run(cx.launch(words.iter().map(|&word| word.into()).collect()))
    }
    Command::new(name, summary, run).operands("COMMAND [ARG]...").parsing(Parsing::OptionsFirst).failure(125)
}

fn env(cx: &mut Context, args: &Args) -> Result<Status> {
    let mut words: Vec<BString> = Vec::new();
    for text in args.values(&SPLIT) {
        let mut items = Items::words(Fd::from_bytes(text.into()).input());
        while let Some(item) = items.next()? {
            words.push(item.text);
        }
    }
    words.extend(args.operands().iter().map(|&word| word.into()));
    let dash = words.first().is_some_and(|first| first == "-");
    let mut environment = if dash || args.has(&EMPTY) { Vec::new() } else { cx.environment() };
    environment.retain(|(name, _)| !args.values(&UNSET).any(|unset| name == unset));
    let mut words = words.into_iter().skip(dash.into()).peekable();
    while let Some((name, value)) = words.peek().and_then(|word| word.split_once_str("=")) {
        match environment.iter_mut().find(|(known, _)| known == name) {
            Some((_, old)) => *old = value.into(),
            None => environment.push((name.into(), value.into())),
        }
        words.next();
    }
    if words.peek().is_none() {
        if args.has(&CHDIR) {
            return Err(Error::usage("must specify command with --chdir (-C)"));
        }
        return print_all(cx, args, &environment);
    }
    let mut launch = cx.launch(words.collect());
    if args.has(&DEBUG) {
        cx.write_stderr(format!("executing: {}\n", launch.words[0]).as_bytes())?;
    }
    if let Some(folder) = args.value(&CHDIR) {
        launch.fs.set_cwd(folder).map_err(|error| error.doing("cannot change directory to", folder))?;
    }
    launch.environment = Some(environment);
    cx.run(launch)
}

fn printenv(cx: &mut Context, args: &Args) -> Result<Status> {
    let environment = cx.environment();
    if args.operands().is_empty() {
        return print_all(cx, args, &environment);
    }
    let mut status = 0;
    for &wanted in args.operands() {
        match environment.iter().find(|(name, _)| name == wanted) {
            Some((_, value)) => cx.out.write(&[value, line_end(args)].concat())?,
            None => status = 1,
        }
    }
    Ok(status)
}

fn print_all(cx: &mut Context, args: &Args, environment: &[(BString, BString)]) -> Result<Status> {
    environment
        .iter()
        .try_for_each(|(name, value)| cx.out.write(&[name, &b"="[..], value, line_end(args)].concat()))?;
    Ok(0)
}

fn line_end(args: &Args) -> &'static [u8] {
    if args.has(&NULL) { b"\0" } else { b"\n" }
}
