//! The commands that are grasp's own: for mounts, and for agents that work on them.

mod edit;
mod events;
mod explain;
mod glob;
mod mount;
mod write;

use crate::command::Command;

/// This group's commands.
#[rustfmt::skip]
pub const COMMANDS: &[Command] = &[
    edit::EDIT,
    events::EVENTS,
    explain::EXPLAIN,
    glob::GLOB,
    mount::MOUNT,
    mount::UMOUNT,
    write::WRITE,
];
