//! Who and where a script is. The answers describe grasp, and say nothing of the host but its cores and processor.

use bstr::ByteSlice;

use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Error, Result};
use crate::stream::parallel::Width;

const HOST: &str = "grasp";
const USER_ID: &str = "1000";

pub const WHOAMI: Command =
    Command::new("whoami", "print the user's name", |cx, args| answer(cx, args, cx.system().user())).operands("");

pub const LOGNAME: Command =
    Command::new("logname", "print the user's name", |cx, args| answer(cx, args, cx.system().user())).operands("");

pub const GROUP_NAMES: Command = Command::new("groups", "print the user's groups", groups).operands("[USER]");

pub const ARCH: Command =
    Command::new("arch", "print the architecture", |cx, args| answer(cx, args, std::env::consts::ARCH)).operands("");

pub const HOSTNAME: Command = Command::new("hostname", "print the system's name", |cx, args| answer(cx, args, HOST))
    .options(&[Opt::flag('s', "short", "up to the first dot"), Opt::flag('f', "fqdn", "in full")])
    .operands("");

pub const NPROC: Command = Command::new("nproc", "print the number of cores", nproc)
    .options(&[Opt::flag(Opt::LONG, "all", "the same number"), IGNORE])
    .operands("");

pub const TTY: Command = Command::new("tty", "say whether stdin is a terminal", tty).options(&[SILENT]).operands("");

pub const CLEAR: Command = Command::new("clear", "clear the terminal", clear).operands("");

pub const ID: Command =
    Command::new("id", "print the user and group", id).options(&[GROUP, GROUPS, NAME, REAL, USER]).operands("[USER]");

pub const UNAME: Command = Command::new("uname", "describe the system", uname).options(UNAME_OPTIONS).operands("");

const IGNORE: Opt = Opt::value(Opt::LONG, "ignore", "N", "leave out N of them");
const SILENT: Opt = Opt::flag('s', "silent", "give only the status").or_long("quiet");
const GROUP: Opt = Opt::flag('g', "group", "print only the group");
const GROUPS: Opt = Opt::flag('G', "groups", "print all groups");
const NAME: Opt = Opt::flag('n', "name", "print a name, not a number");
const REAL: Opt = Opt::flag('r', "real", "no effect: there is one id");
const USER: Opt = Opt::flag('u', "user", "print only the user");
const ALL: Opt = Opt::flag('a', "all", "print all that is known");
const UNAME_OPTIONS: &[Opt] = &[
    Opt::flag('s', "kernel-name", "print the kind of system whose tools grasp follows"),
    Opt::flag('n', "nodename", "print the system's name"),
    Opt::flag('r', "kernel-release", "print grasp's version"),
    Opt::flag('v', "kernel-version", "print the build"),
    Opt::flag('m', "machine", "print the architecture"),
    Opt::flag('p', "processor", "print the processor type"),
    Opt::flag('i', "hardware-platform", "print the platform"),
    Opt::flag('o', "operating-system", "print the operating system"),
    ALL,
];

fn answer(cx: &mut Context, args: &Args, text: &str) -> Result<Status> {
    args.operands_between(0, 0)?;
    cx.out.line(text.as_bytes()).map(|()| 0)
}

fn groups(cx: &mut Context, args: &Args) -> Result<Status> {
    let (user, is_named) = (cx.system().user(), names_user(cx, args)?);
    if is_named { writeln!(cx.out, "{user} : {user}") } else { writeln!(cx.out, "{user}") }.map(|()| 0)
}

/// Whether there is an operand, which must be the one user.
fn names_user(cx: &Context, args: &Args) -> Result<bool> {
    match args.operands_between(0, 1)? {
        [other] if *other != cx.system().user().as_bytes() => {
            Err(Error::invalid(format!("'{}': no such user", other.as_bstr())))
        }
        operands => Ok(!operands.is_empty()),
    }
}

fn nproc(cx: &mut Context, args: &Args) -> Result<Status> {
    let cores = Width::Cores.count().saturating_sub(args.number(&IGNORE, "number")?.unwrap_or(0));
    answer(cx, args, &cores.max(1).to_string())
}

fn tty(cx: &mut Context, args: &Args) -> Result<Status> {
    let is_terminal = cx.stdin().fd().is_terminal();
    if !args.has(&SILENT) {
        answer(cx, args, if is_terminal { "/dev/stdin" } else { "not a tty" })?;
    }
    Ok((!is_terminal).into())
}

/// Past the guard on `cx.out`, which would spell the sequence out.
fn clear(cx: &mut Context, args: &Args) -> Result<Status> {
    args.operands_between(0, 0)?;
    cx.fs.fds.get_or_closed(1).write(b"\x1b[H\x1b[2J").map(|()| 0)
}

fn id(cx: &mut Context, args: &Args) -> Result<Status> {
    let user = cx.system().user();
    names_user(cx, args)?;
    match (args.last_of(&[GROUP, GROUPS, USER]).is_some(), args.has(&NAME)) {
        (true, by_name) => writeln!(cx.out, "{}", if by_name { user } else { USER_ID })?,
        (false, false) => writeln!(cx.out, "uid={USER_ID}({user}) gid={USER_ID}({user}) groups={USER_ID}({user})")?,
        (false, true) => return Err(Error::invalid("cannot print only names in default format")),
    }
    Ok(0)
}

fn uname(cx: &mut Context, args: &Args) -> Result<Status> {
    const UNKNOWN: &str = "unknown";
    let release = concat!(env!("CARGO_PKG_VERSION"), "-grasp");
    let parts = ["Linux", HOST, release, "#1", std::env::consts::ARCH, UNKNOWN, UNKNOWN, "GNU/Linux"];
    let wanted = |(opt, part): &(&Opt, &str)| {
        args.has(opt) || args.has(&ALL) && *part != UNKNOWN || args.given().is_empty() && opt.short == 's'
    };
    let shown: Vec<&str> = UNAME_OPTIONS.iter().zip(parts).filter(wanted).map(|(_, part)| part).collect();
    answer(cx, args, &shown.join(" "))
}
