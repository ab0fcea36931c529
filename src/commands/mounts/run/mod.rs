//! `run`: a tool or an action. It is also the interpreter that their files name, so this is how they execute.

mod flags;

use bstr::ByteSlice;

use crate::command::{Args, Command, Context, Opt, Parsing, Status};
use crate::error::{Code, Error, Result};
use crate::vfs::{Arguments, path};

pub const RUN: Command = Command::new("run", "run a tool, or an action of a path", run)
    .options(&[JSON])
    .operands("PATH [JSON | -] [--NAME VALUE]...")
    .parsing(Parsing::OptionsFirst)
    .details(
        "Arguments are a JSON object (- reads it from stdin), flags, or both. PATH can also be typed as a command, and
PATH --help shows its flags. The status is 1 if it fails, 2 for a bad command line, and 126 if the mount forbids it.
A folder, such as one in /.agents, runs its file named run; a skill that has none prints its SKILL.md.

    run /gh/tools/list_issues '{\"repo\": \"shop\"}'
    /gh/tools/list_issues --repo shop | jq length
    ls notes.md/.actions
    notes.md/.actions/checksum --algorithm sha256",
    );

const JSON: Opt = Opt::flag(Opt::LONG, "json", "print the whole result as JSON; with PATH --help, the schema");

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let operands = args.operands_between(1, usize::MAX)?;
    let (path, words) = (operands[0], &operands[1..]);
    if !cx.fs.stat(path)?.is_folder() {
        return run_action(cx, args, path, words);
    }
    let (program, skill) = (path::join(path, b"run"), path::join(path, b"SKILL.md"));
    match cx.fs.action(&program) {
        Ok(_) => run_action(cx, args, &program, words),
        Err(error) if error.code() == Code::Unsupported => {
            cx.run(cx.launch(std::iter::once(program).chain(words.iter().map(|&word| word.into())).collect()))
        }
        Err(error) if error.code() != Code::NotFound => Err(error),
        Err(_) if words.is_empty() && cx.fs.stat(&skill).is_ok() => {
            cx.out.copy_from(&mut cx.fs.open(&skill)?).map(|_| 0)
        }
        Err(_) => Err(Error::new(Code::IsADirectory, "it has no file named run").about(path)),
    }
}

fn run_action(cx: &mut Context, args: &Args, path: &[u8], words: &[&[u8]]) -> Result<Status> {
    let action = cx.fs.action(path)?;
    // Further on, it might be a value.
    if words.first().is_some_and(|word| *word == b"--help") {
        let help =
            if args.has(&JSON) { format!("{:#}\n", action.to_json()) } else { action.help(&path.to_str_lossy()) };
        return cx.out.write(help.as_bytes()).map(|()| 0);
    }
    if let Err(refusal) = cx.fs.may_run(path) {
        return cx.report(refusal).map(|()| 126);
    }
    let arguments = match arguments(cx, &action.schema, words) {
        Ok(arguments) => arguments,
        Err(error) => return cx.report(error.about(path).hint(format!("try {} --help", path.as_bstr()))).map(|()| 2),
    };
    let outcome = cx.fs.run(path, &arguments)?;
    match outcome.output.filter(|_| !args.has(&JSON)) {
        Some(output) => cx.out.write(&output)?,
        None if outcome.data.is_null() => {}
        None => writeln!(cx.out, "{:#}", outcome.data)?,
    }
    outcome.error.map_or(Ok(0), |error| Err(error.about(path).at(&cx.fs.absolute(path))))
}

fn arguments(cx: &Context, schema: &serde_json::Value, words: &[&[u8]]) -> Result<Arguments> {
    let (text, words) = match words {
        [b"-", rest @ ..] => (cx.stdin().read_all()?, rest),
        [first, rest @ ..] if !first.starts_with(b"-") => (first.to_vec(), rest),
        _ => (b"{}".to_vec(), words),
    };
    let mut arguments: Arguments = serde_json::from_slice(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text))
        .map_err(|error| Error::invalid(format!("the arguments are neither flags nor a JSON object: {error}")))?;
    arguments.extend(flags::parse(schema, words)?);
    Ok(arguments)
}
