//! Running other commands, and describing the system.

mod date;
mod env;
mod getopt;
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
    getopt::GETOPT,
    identity::ARCH,
    identity::CLEAR,
    identity::GROUP_NAMES,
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
