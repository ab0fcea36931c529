//! The commands that are grasp's own: for mounts, and for agents that work on them.

mod bind;
mod changes;
mod edit;
mod events;
mod explain;
mod glob;
mod graph;
mod history;
mod mount;
mod patch;
mod run;
mod search;
mod sql;
mod write;

use crate::command::Command;

/// This group's commands.
#[rustfmt::skip]
pub const COMMANDS: &[Command] = &[
    bind::BIND,
    changes::CHANGES,
    edit::EDIT,
    events::EVENTS,
    explain::EXPLAIN,
    glob::GLOB,
    graph::GRAPH,
    graph::MKEDGE,
    graph::RMEDGE,
    history::RESTORE,
    history::UNDO,
    history::VERSIONS,
    mount::MOUNT,
    mount::UMOUNT,
    run::RUN,
    search::GLEAN,
    search::SEARCH,
    sql::SQL,
    write::WRITE,
];
