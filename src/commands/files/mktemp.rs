//! `mktemp`.

use bstr::{BString, ByteSlice};

use super::{failed_to, quoted};
use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Code, Error, Result};
use crate::vfs::{WriteMode, path};

pub const MKTEMP: Command = Command::new("mktemp", "make a file or a folder with a new name", run)
    .operands("[TEMPLATE]")
    .options(&[FOLDER, DRY_RUN, QUIET, SUFFIX, PARENT, TMPDIR, IN_TMPDIR]);

const FOLDER: Opt = Opt::flag('d', "directory", "make a folder");
const DRY_RUN: Opt = Opt::flag('u', "dry-run", "only print a name");
const QUIET: Opt = Opt::flag('q', "quiet", "say nothing if it can't be made");
const SUFFIX: Opt = Opt::value(Opt::LONG, "suffix", "TEXT", "add this after the Xs");
const PARENT: Opt = Opt::value('p', "", "FOLDER", "make it in FOLDER");
const TMPDIR: Opt = Opt::optional(Opt::LONG, "tmpdir", "FOLDER", "make it in FOLDER, $TMPDIR or /tmp");
const IN_TMPDIR: Opt = Opt::flag('t', "", "make it in $TMPDIR or /tmp");

const ATTEMPTS: usize = 1000;

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let (template, random) = template(cx, args)?;
    let make = |name: &[u8]| match (args.has(&DRY_RUN), args.has(&FOLDER)) {
        (true, _) => cx.fs.lstat(name).map_or(Ok(()), |_| Err(Code::Exists.into())),
        (false, true) => cx.fs.mkdir(name, 0o700),
        (false, false) => cx.fs.create_fd(name, WriteMode::Exclusive, 0o600)?.close(),
    };
    let mut attempts = (0..ATTEMPTS).map(|_| {
        let mut name = template.clone();
        name[random.clone()].fill_with(|| fastrand::alphanumeric() as u8);
        make(&name).map(|()| name)
    });
    let made = attempts.find(|made| !made.as_ref().is_err_and(|error| error.code() == Code::Exists));
    let action = if args.has(&FOLDER) { "create directory via template" } else { "create file via template" };
    match made.unwrap_or_else(|| Err(Code::Exists.into())) {
        Ok(name) => cx.out.line(&name).map(|()| 0),
        Err(error) if args.has(&QUIET) && !error.is_fatal() => Ok(1),
        Err(error) => Err(failed_to(action, &template)(error)),
    }
}

/// The whole path, and where its Xs are.
fn template(cx: &Context, args: &Args) -> Result<(BString, std::ops::Range<usize>)> {
    let given = match args.operands() {
        [_, _, ..] => return Err(Error::usage("too many templates")),
        operands => operands.first().copied(),
    };
    let name = given.unwrap_or(b"tmp.XXXXXXXXXX");
    let end = name.rfind_byte(b'X').map_or(0, |last| last + 1);
    let count = name[..end].iter().rev().take_while(|&&byte| byte == b'X').count();
    if count < 3 || name[end..].contains(&b'/') {
        return Err(Error::invalid(format!("too few X's in template {}", quoted(name))));
    }
    let mut parent = BString::default();
    if given.is_none() || args.last_of(&[PARENT, TMPDIR, IN_TMPDIR]).is_some() {
        if name.starts_with(b"/") {
            return Err(Error::invalid(format!(
                "invalid template, {}; with --tmpdir, it may not be absolute",
                quoted(name)
            )));
        }
        let choices = [args.value(&PARENT).or(args.value(&TMPDIR)).map(BString::from), cx.env("TMPDIR")];
        parent = choices.into_iter().flatten().find(|folder| !folder.is_empty()).unwrap_or("/tmp".into());
    }
    let mut template = path::join(&parent, name);
    let end = end + template.len() - name.len();
    template.extend_from_slice(args.value(&SUFFIX).unwrap_or_default());
    Ok((template, end - count..end))
}
