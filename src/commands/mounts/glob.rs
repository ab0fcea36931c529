//! `glob`: paths by name.

use bstr::ByteSlice;

use crate::command::{Args, Command, Context, Status};
use crate::error::{Code, Error, Result};
use crate::stream::Limit;
use crate::text::glob::Pattern;
use crate::vfs::{FollowLinks, Kind};

pub const GLOB: Command = Command::new("glob", "print the paths that match a pattern", run)
    .operands("PATTERN...")
    .details(
        "* and ? stop at a slash, **/ is any number of folders, and {a,b} is either. Names that start with a dot are
included. Quote the pattern, or the shell expands it first. The status is 1 if nothing matches.

    glob 'src/**/*.{rs,toml}'",
    )
    .failure(2);

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let mut any = false;
    for pattern in args.operands_between(1, usize::MAX)? {
        any |= print_matches(cx, pattern.to_str().map_err(|_| Error::invalid("a pattern must be UTF-8"))?)?;
    }
    Ok(cx.status().max((!any).into()))
}

fn print_matches(cx: &mut Context, pattern: &str) -> Result<bool> {
    let folders_only = pattern.ends_with('/');
    let wild = pattern.find(['*', '?', '[', '{', '\\']).unwrap_or(pattern.trim_end_matches('/').len());
    let (fixed, rest) = pattern.split_at(pattern[..wild].rfind('/').map_or(0, |slash| slash + 1));
    let names =
        |choice: &String| choice.split('/').map(|name| (name != "**").then(|| Pattern::new(name.as_bytes()))).collect();
    let choices: Vec<Vec<Option<Pattern>>> = without_braces(rest.trim_end_matches('/'))?.iter().map(names).collect();
    let start = if fixed.is_empty() { "./" } else { fixed };
    let depth = if rest.contains("**") { usize::MAX } else { rest.matches('/').count() + 1 };
    let mut any = false;
    for step in cx.fs.walk(start.as_bytes()).follow(FollowLinks::Start).read_ahead(true).max_depth(depth) {
        if step.as_ref().is_err_and(|error| matches!(error.code(), Code::NotFound | Code::NotADirectory)) {
            continue;
        }
        let Some(step) = cx.ok(step)?.filter(|step| step.depth > 0 && (!folders_only || step.kind == Kind::Folder))
        else {
            continue;
        };
        let below = &step.path[start.len()..];
        if choices.iter().any(|names| matches(names, below)) {
            cx.out.line(&[fixed.as_bytes(), below, if folders_only { b"/" } else { b"" }].concat())?;
            any = true;
        }
    }
    Ok(any)
}

/// Whether a path has these names, of which `None` is `**`.
fn matches(names: &[Option<Pattern>], path: &[u8]) -> bool {
    let parts: Vec<&[u8]> = path.split_str("/").collect();
    // For each number of parts, whether the names so far can take that many.
    let mut taken: Vec<bool> = (0..=parts.len()).map(|count| count == 0).collect();
    for (index, name) in names.iter().enumerate() {
        let fewest = taken.iter().position(|&can| can).map(|count| count + usize::from(index + 1 == names.len()));
        for count in (0..=parts.len()).rev() {
            taken[count] = match name {
                Some(pattern) => count > 0 && taken[count - 1] && pattern.matches(parts[count - 1]),
                None => fewest.is_some_and(|fewest| count >= fewest),
            };
        }
    }
    taken[parts.len()]
}

/// One pattern for each way to choose within `{a,b}`, innermost first.
fn without_braces(pattern: &str) -> Result<Vec<String>> {
    let (mut pending, mut plain, mut bytes) = (vec![pattern.to_owned()], Vec::new(), 0);
    while let Some(text) = pending.pop() {
        bytes += text.len();
        Limit::Words.check(bytes)?;
        let unescaped = |sign| text.match_indices(sign).map(|(at, _)| at).filter(|&at| !text[..at].ends_with('\\'));
        let Some(open) = unescaped('{').next_back() else {
            plain.push(text);
            continue;
        };
        let close = unescaped('}').find(|&at| at > open).ok_or_else(|| Error::invalid("a { is never closed"))?;
        pending.extend(
            text[open + 1..close].split(',').map(|choice| [&text[..open], choice, &text[close + 1..]].concat()),
        );
    }
    Ok(plain)
}
