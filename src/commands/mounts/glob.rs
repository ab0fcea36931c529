//! `glob`: paths by name.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use bstr::ByteSlice;
use globset::GlobBuilder;

use crate::command::{Args, Command, Context, Status};
use crate::error::{Code, Error, Result};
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
    let glob = GlobBuilder::new(rest.trim_end_matches('/')).literal_separator(true).empty_alternates(true).build();
    let matcher = glob.map_err(|error| Error::invalid(error.to_string()))?.compile_matcher();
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
        if matcher.is_match(OsStr::from_bytes(below)) {
            cx.out.line(&[fixed.as_bytes(), below, if folders_only { b"/" } else { b"" }].concat())?;
            any = true;
        }
    }
    Ok(any)
}
