//! Commands on files as wholes: listing, finding, making, copying and removing them.

mod chmod;
mod chown;
pub(super) mod copy;
mod cp;
mod dd;
pub(super) mod describe;
mod df;
mod du;
mod file;
mod find;
mod install;
mod ln;
mod ls;
mod mkdir;
mod mktemp;
mod mv;
mod names;
mod paint;
mod paths;
pub(super) mod realpath;
mod rm;
mod shred;
mod stat;
pub(super) mod target;
mod touch;
mod tree;
mod truncate;

use bstr::BString;

use crate::command::{Command, Context};
use crate::error::{Code, Error, Result};
use crate::text::glob::Pattern;
use crate::text::quote;

/// This group's commands.
pub const COMMANDS: &[Command] = &[
    chmod::CHMOD,
    chown::CHGRP,
    chown::CHOWN,
    cp::CP,
    dd::DD,
    df::DF,
    df::SYNC,
    du::DU,
    file::FILE,
    find::FIND,
    install::INSTALL,
    ln::LINK,
    ln::LN,
    ls::DIR,
    ls::LS,
    ls::VDIR,
    mkdir::MKDIR,
    mkdir::MKFIFO,
    mkdir::RMDIR,
    mktemp::MKTEMP,
    mv::MV,
    names::BASENAME,
    names::DIRNAME,
    paths::MOUNTPOINT,
    paths::NAMEI,
    paths::PATHCHK,
    realpath::READLINK,
    realpath::REALPATH,
    rm::RM,
    rm::UNLINK,
    shred::SHRED,
    stat::STAT,
    touch::TOUCH,
    tree::TREE,
    truncate::FALLOCATE,
    truncate::TRUNCATE,
];

/// A name as messages show it: in quotes, with control characters escaped.
pub(super) fn quoted(name: &[u8]) -> String {
    String::from_utf8_lossy(&quote::gnu(name)).into_owned()
}

/// Gives an error the subject `cannot ACTION 'NAME'`.
pub(super) fn cannot<'a>(action: &'a str, name: &'a [u8]) -> impl Fn(Error) -> Error + 'a {
    move |error| error.about(format!("cannot {action} {}", quoted(name)))
}

/// Gives an error the subject `failed to ACTION 'NAME'`.
fn failed_to<'a>(action: &'a str, name: &'a [u8]) -> impl Fn(Error) -> Error + 'a {
    move |error| error.about(format!("failed to {action} {}", quoted(name)))
}

/// Turns the error of a missing file into `None`.
pub(super) fn if_found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.code() == Code::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Lets a mount that keeps no modes or times do without them.
pub(super) fn if_supported(result: Result<()>) -> Result<()> {
    result.or_else(|error| if error.code() == Code::Unsupported { Ok(()) } else { Err(error) })
}

/// Asks on stderr, and reads one line of stdin for the answer.
fn confirm(cx: &mut Context, question: &str) -> Result<bool> {
    cx.write_stderr(format!("{}: {question}? ", cx.command.name).as_bytes())?;
    is_yes(cx)
}

fn is_yes(cx: &Context) -> Result<bool> {
    Ok(matches!(cx.stdin().exact().line(b'\n')?, Some([b'y' | b'Y', ..])))
}

/// The lines of a file, or of stdin for `-`, without empty ones.
pub(super) fn read_list(cx: &Context, file: &[u8], delimiter: u8) -> Result<Vec<BString>> {
    let text = cx.open(file)?.read_all()?;
    Ok(text.split(|&byte| byte == delimiter).filter(|line| !line.is_empty()).map(BString::from).collect())
}

/// `--exclude`: whether a pattern matches the path, or what follows any slash in it.
pub(super) fn is_excluded(patterns: &[Pattern], path: &[u8]) -> bool {
    let tails = || std::iter::once(0).chain(memchr::memchr_iter(b'/', path).map(|slash| slash + 1));
    patterns.iter().any(|pattern| tails().any(|start| pattern.matches(&path[start..])))
}

/// Sets a mode that was asked for. On a mount that keeps none, that fails unless the file has it anyway.
fn insist_on_mode(fs: &crate::vfs::Fs, path: &[u8], mode: u32) -> Result<()> {
    match fs.set_mode(path, mode) {
        Err(error) if error.code() == Code::Unsupported && fs.stat(path)?.mode == mode => Ok(()),
        set => set,
    }
}
