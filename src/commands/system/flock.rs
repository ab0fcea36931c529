//! `flock`: locks on files.

use std::time::{Duration, Instant};

use bstr::ByteSlice;

use crate::command::{Args, Command, Context, Opt, Parsing, Status, options};
use crate::commands::files::if_found;
use crate::error::{Code, Error, Result};
use crate::stream::{Fd, sleep};
use crate::vfs::WriteMode;

pub const FLOCK: Command = Command::new("flock", "hold a lock on a file", run)
    .options(OPTIONS)
    .operands("FILE COMMAND [ARG]... | FILE -c SCRIPT | DESCRIPTOR")
    .parsing(Parsing::OptionsFirst)
    .failure(64)
    .details(
        "A lock on a descriptor lasts until that is closed. Other programs see a lock on a host file. Any other is known
only to the session that takes it.

    ( flock -n 9 || exit; make-report ) 9> report.lock",
    );

options! {
    SHARED = Opt::flag('s', "shared", "take a lock that others may share");
    EXCLUSIVE = Opt::flag('x', "exclusive", "take a lock for oneself alone (the default)").or_short('e');
    UNLOCK = Opt::flag('u', "unlock", "give up the descriptor's lock");
    NO_WAIT = Opt::flag('n', "nonblock", "fail if the lock is taken").or_long("nb");
    TIMEOUT = Opt::value('w', "timeout", "SECONDS", "fail if it is still taken after this long").or_long("wait");
    CONFLICT = Opt::value('E', "conflict-exit-code", "N", "the status of such a failure (1)");
    CLOSE = Opt::flag('o', "close", "keep the lock from the command's own jobs (always so)");
    NO_FORK = Opt::flag('F', "no-fork", "no effect");
}

const RETRY: Duration = Duration::from_millis(1);
const BAD_DESCRIPTOR: Status = 65;
const CANNOT_OPEN: Status = 66;

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let operands = args.operands_between(1, usize::MAX)?;
    let (name, command) = (operands[0], &operands[1..]);
    if command.is_empty() {
        let number = name.to_str_lossy().parse().map_err(|_| Error::usage("a file needs a command to run"))?;
        let open = cx.fs.fds.get(number).and_then(|fd| Some((fd, fd.path()?)));
        let Some((fd, path)) = cx.ok(open.ok_or_else(|| Error::from(Code::BadDescriptor).about(name)))? else {
            return Ok(BAD_DESCRIPTOR);
        };
        return acquire(cx, args, path, fd).map(|failure| failure.unwrap_or(0));
    }
    let Some(path) = cx.ok(find_or_make(cx, name).map_err(|error| error.doing("cannot open lock file", name)))? else {
        return Ok(CANNOT_OPEN);
    };
    let holder = Fd::null();
    if let Some(failure) = acquire(cx, args, &path, &holder)? {
        return Ok(failure);
    }
    cx.run(match command {
        [b"-c" | b"--command", script] => cx.launch_script(script),
        words => cx.launch(words.iter().map(|&word| word.into()).collect()),
    })
}

fn find_or_make(cx: &Context, name: &[u8]) -> Result<bstr::BString> {
    if if_found(cx.fs.stat(name))?.is_none() {
        cx.fs.create(name, WriteMode::Append)?.close()?;
    }
    cx.fs.real_path(name)
}

/// Gives a status if the lock could not be had in time.
fn acquire(cx: &Context, args: &Args, path: &[u8], holder: &Fd) -> Result<Option<Status>> {
    let (locks, started) = (&cx.fs.tree().locks, Instant::now());
    let patience = args.number::<f64>(&TIMEOUT, "timeout value")?.unwrap_or(f64::INFINITY);
    holder.keep(None);
    let is_shared = match args.last_of(&[SHARED, EXCLUSIVE, UNLOCK]) {
        Some(given) if *given.opt == UNLOCK => return Ok(None),
        given => given.is_some_and(|given| *given.opt == SHARED),
    };
    let own = cx.fs.stat(path)?;
    let file = if own.is_file() { cx.fs.open(path)?.fd().file() } else { None };
    while !locks.try_take(&own, file.as_ref(), holder, is_shared)? {
        if args.has(&NO_WAIT) || started.elapsed().as_secs_f64() >= patience {
            return Ok(Some(args.number(&CONFLICT, "exit code")?.unwrap_or(1)));
        }
        sleep(RETRY)?;
    }
    Ok(None)
}
