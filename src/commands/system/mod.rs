//! Running other commands, and describing the system.

mod date;
mod env;
mod identity;
mod timing;
mod which;
mod xargs;

use crate::command::Command;

/// This group's commands.
pub const COMMANDS: &[Command] = &[
    date::DATE,
    env::ENV,
    env::NICE,
    env::NOHUP,
    env::PRINTENV,
    env::STDBUF,
    identity::CLEAR,
    identity::HOSTNAME,
    identity::ID,
    identity::NPROC,
    identity::TTY,
    identity::UNAME,
    identity::WHOAMI,
    timing::SLEEP,
    timing::TIMEOUT,
    which::WHEREIS,
    which::WHICH,
    xargs::XARGS,
];
