//! `help` and `man`, which know both the commands and the shell's builtins.

use bstr::ByteSlice;

use crate::command::{Args, Command, Context, Opt, Status, nearest};
use crate::error::{Code, Error, Result};
use crate::shell::builtins;

pub const HELP: Command =
    Command::new("help", "list the commands, or describe some", help).options(&[SUMMARY, USAGE]).operands("[NAME]...");
pub const MAN: Command =
    Command::new("man", "show the manual of a command", man).options(&[APROPOS]).operands("NAME...");

const SUMMARY: Opt = Opt::flag('d', "", "print only what each does");
const USAGE: Opt = Opt::flag('s', "", "print only each usage line");
const APROPOS: Opt = Opt::flag('k', "apropos", "list the commands whose summaries have these words");

const INTRODUCTION: &str =
    "This is bash with every command built in, on the mounts that `mount` lists. No host program runs here.
`help NAME` describes a command, and `explain PATH` a mount.";
const WIDTH: usize = 100;

/// The name, summary, usage and whole description of everything that can be run.
fn topics(cx: &Context) -> Vec<(&'static str, &'static str, String, String)> {
    let commands = cx
        .system()
        .commands()
        .sorted()
        .into_iter()
        .map(|command| (command.name, command.summary, command.synopsis(), command.help()));
    let own = builtins().iter().map(|builtin| {
        let usage = format!("{} {}", builtin.name, builtin.usage);
        (
            builtin.name,
            builtin.summary,
            usage.clone(),
            format!("Usage: {usage}\n{}: {}; a builtin, as in bash\n", builtin.name, builtin.summary),
        )
    });
    own.chain(commands).collect()
}

fn describe(cx: &mut Context, args: &Args) -> Result<String> {
    let (topics, mut text) = (topics(cx), String::new());
    for name in args.operands().iter().map(|name| name.to_str_lossy()) {
        let Some((name, summary, usage, whole)) = topics.iter().find(|topic| topic.0 == name) else {
            let error = Error::new(Code::NotFound, format!("no command is called '{name}'"));
            cx.report(
                error.hint(
                    nearest(&name, topics.iter().map(|topic| topic.0))
                        .map_or("`help` lists them".into(), |near| format!("did you mean {near}?")),
                ),
            )?;
            continue;
        };
        text += &match args.last_of(&[SUMMARY, USAGE]) {
            Some(given) if *given.opt == SUMMARY => format!("{name} - {summary}\n"),
            Some(_) => format!("{name}: {usage}\n"),
            None => whole.clone(),
        };
    }
    Ok(text)
}

fn help(cx: &mut Context, args: &Args) -> Result<Status> {
    let mut text = describe(cx, args)?;
    if args.operands().is_empty() {
        let own = crate::commands::mounts::COMMANDS;
        text = format!("{INTRODUCTION}\n\n");
        own.iter().for_each(|command| text += &format!("  {:10}{}\n", command.name, command.summary));
        let others = cx
            .system()
            .commands()
            .sorted()
            .into_iter()
            .map(|command| command.name)
            .filter(|name| own.iter().all(|command| command.name != *name));
        text += &format!(
            "\nTools:\n{}\nBuiltins:\n{}",
            filled(others),
            filled(builtins().iter().map(|builtin| builtin.name))
        );
    }
    cx.out.write(text.as_bytes()).map(|()| cx.status())
}

fn filled<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let mut lines: Vec<String> = Vec::new();
    for name in names {
        match lines.last_mut().filter(|line| line.len() + name.len() < WIDTH) {
            Some(line) => *line += &format!(" {name}"),
            None => lines.push(format!("  {name}")),
        }
    }
    lines.join("\n") + "\n"
}

fn man(cx: &mut Context, args: &Args) -> Result<Status> {
    let words = args.operands_between(1, usize::MAX)?;
    let text = if args.has(&APROPOS) {
        let lines = topics(cx).into_iter().map(|(name, summary, ..)| format!("{name} - {summary}\n"));
        lines
            .filter(|line| words.iter().any(|word| line.to_lowercase().contains(&word.to_str_lossy().to_lowercase())))
            .collect()
    } else {
        describe(cx, args)?
    };
    if cx.out.fd().is_terminal() && cx.system().commands().get(b"less").is_some() {
        let mut pager = cx.launch(vec!["less".into()]);
        pager.fs.fds.set(0, Some(crate::stream::Fd::from_bytes(text.into())));
        cx.run(pager)?;
    } else {
        cx.out.write(text.as_bytes())?;
    }
    Ok(cx.status())
}
