//! Running other commands, and describing the system.

mod cal;
mod date;
mod env;
mod flock;
mod getopt;
mod identity;
mod settings;
mod time;
mod timing;
mod tput;
mod uuidgen;
mod which;
mod xargs;

use crate::command::Command;

/// This group's commands.
pub const COMMANDS: &[Command] = &[
    cal::CAL,
    date::DATE,
    env::ENV,
    env::NICE,
    env::NOHUP,
    env::PRINTENV,
    env::SETSID,
    env::STDBUF,
    flock::FLOCK,
    getopt::GETOPT,
    identity::ARCH,
    identity::CLEAR,
    identity::GROUP_NAMES,
    identity::HOSTNAME,
    identity::ID,
    identity::LOGNAME,
    identity::NPROC,
    identity::TTY,
    identity::UNAME,
    identity::WHOAMI,
    settings::GETCONF,
    settings::LOCALE,
    time::TIME,
    timing::SLEEP,
    timing::TIMEOUT,
    tput::TPUT,
    uuidgen::UUIDGEN,
    which::WHEREIS,
    which::WHICH,
    xargs::XARGS,
];
