//! `search`, also called `glean`: files ranked by how well they answer some words.

use bstr::ByteSlice;

use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Error, Result};
use crate::stream::Task;
use crate::text::quote;

pub const SEARCH: Command = search("search");
pub const GLEAN: Command = search("glean");

const SCOPE: Opt = Opt::value('s', "scope", "PATH", "search only here; may be given more than once");
const MAX: Opt = Opt::value('n', "max", "N", "print at most N files, not 10").or_long("limit");
const JSON: Opt = Opt::flag(Opt::LONG, "json", "print {path, line, score, text} for each");
const PATHS: Opt = Opt::flag('l', "files-with-matches", "print only the paths");

const fn search(name: &'static str) -> Command {
    Command::new(name, "rank files by how well they answer some words", run)
        .options(&[SCOPE, MAX, JSON, PATHS])
        .operands("WORD...")
        .details(
            "It prints PATH:LINE: TEXT for the best line of each file, best first, and nothing if no file has any of the words.
With no scope it asks every mount at once; one that is down is reported and skipped. `--scope -` reads paths from stdin.

    search 'how are sessions renewed?' --scope /code
    search -l refunds | graph predecessors",
        )
}

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let words = args.operands_between(1, usize::MAX)?.join(&b' ');
    if words.trim().is_empty() {
        return Err(Error::usage("there are no words to search for"));
    }
    let limit = args.number(&MAX, "number of results")?.unwrap_or(10);
    let piped = if args.values(&SCOPE).any(|scope| scope == b"-") { cx.stdin().read_all()? } else { Vec::new() };
    let mut scopes: Vec<&[u8]> = piped.lines().filter(|line| !line.is_empty()).collect();
    for scope in args.values(&SCOPE).filter(|&scope| scope != b"-") {
        scopes.push(scope);
    }
    scopes.iter().try_for_each(|scope| cx.fs.stat(scope).map(drop))?;
    if !args.has(&SCOPE) {
        scopes.push(b"/");
    }
    let fs = cx.fs;
    let skip = |error: Error| {
        if error.is_fatal() || args.has(&SCOPE) {
            return cx.report(error);
        }
        Task::with(|task| task.turn.note_error(&error));
        cx.warn(format!("skipped {error}"))
    };
    for hit in fs.search(&words.to_str_lossy(), &scopes, limit, skip)? {
        let (line, text) = hit.passage.unwrap_or_default();
        let path = if cx.out.fd().is_terminal() { quote::harmless(&hit.path).into() } else { hit.path };
        if args.has(&JSON) {
            writeln!(
                cx.out,
                "{}",
                serde_json::json!({"path": path.to_string(), "line": line, "score": (hit.score * 1e6).round() / 1e6, "text": text})
            )?;
        } else {
            cx.out.line(
                &[&path[..], if args.has(&PATHS) { String::new() } else { format!(":{line}: {text}") }.as_bytes()]
                    .concat(),
            )?;
        }
    }
    Ok(cx.status())
}
