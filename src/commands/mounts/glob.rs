//! `glob`: paths by name.

use std::collections::{BTreeMap, BTreeSet};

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

/// What is left of a pattern, below the folder that it starts in.
struct Choice<'a> {
    /// The names that one walk can match. `None` is `**`.
    names: Vec<Option<Pattern>>,
    /// What follows them, if anything: nothing but a slash, or a path that starts with `.` or `..`.
    rest: Option<&'a str>,
}

/// For each folder that is still to be walked, as it is to be printed, what to look for in it.
type Searches<'a> = BTreeMap<Vec<u8>, Vec<Choice<'a>>>;

/// Adds the search for `pattern` in `folder`.
fn plan<'a>(searches: &mut Searches<'a>, folder: &[u8], pattern: &'a str) {
    let wild = pattern.find(['*', '?', '[', '\\']);
    let fixed = wild.map_or(pattern.len(), |wild| pattern[..wild].rfind('/').map_or(0, |slash| slash + 1));
    let mut choice = Choice { names: Vec::new(), rest: wild.map(|_| &pattern[fixed..]) };
    while let Some(rest) = choice.rest {
        let (name, after) = rest.split_once('/').map_or((rest, None), |(name, after)| (name, Some(after)));
        if matches!(name, "" | "." | "..") {
            break;
        }
        choice.names.push((name != "**").then(|| Pattern::new(name.as_bytes())));
        choice.rest = after;
    }
    searches.entry([folder, &pattern.as_bytes()[..fixed]].concat()).or_default().push(choice);
}

fn print_matches(cx: &mut Context, pattern: &str) -> Result<bool> {
    let (patterns, mut searches) = (without_braces(pattern)?, Searches::new());
    patterns.iter().for_each(|pattern| plan(&mut searches, b"", pattern));
    // Only alternatives can lead to the same path twice.
    let (mut printed, mut any) = (BTreeSet::new(), false);
    while let Some((folder, choices)) = searches.pop_first() {
        search(cx, &folder, &choices, &mut searches, |cx, path| {
            any = true;
            if patterns.len() == 1 || printed.insert(path.to_vec()) { cx.out.line(path) } else { Ok(()) }
        })?;
    }
    Ok(any)
}

fn search<'a>(
    cx: &mut Context,
    folder: &[u8],
    choices: &[Choice<'a>],
    searches: &mut Searches<'a>,
    mut found: impl FnMut(&mut Context, &[u8]) -> Result<()>,
) -> Result<()> {
    let is_absent = |error: &Error| matches!(error.code(), Code::NotFound | Code::NotADirectory);
    if choices.iter().any(|choice| choice.names.is_empty()) {
        let entry = cx.fs.lstat(folder);
        if !entry.as_ref().is_err_and(is_absent) && cx.ok(entry)?.is_some() {
            found(cx, folder)?;
        }
    }
    let reach =
        |choice: &Choice| if choice.names.iter().any(Option::is_none) { usize::MAX } else { choice.names.len() };
    let Some(depth @ 1..) = choices.iter().map(reach).max() else { return Ok(()) };
    let start = if folder.is_empty() { b"./" } else { folder };
    for step in cx.fs.walk(start).follow(FollowLinks::Start).read_ahead(true).max_depth(depth) {
        if step.as_ref().is_err_and(is_absent) {
            continue;
        }
        let Some(step) = cx.ok(step)?.filter(|step| step.depth > 0) else { continue };
        let below = &step.path[start.len()..];
        for choice in choices.iter().filter(|choice| matches(&choice.names, below)) {
            match choice.rest {
                None => found(cx, &[folder, below].concat())?,
                Some(_) if step.kind != Kind::Folder => {}
                Some("") => found(cx, &[folder, below, b"/"].concat())?,
                Some(rest) => plan(searches, &[folder, below, b"/"].concat(), rest),
            }
        }
    }
    Ok(())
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
