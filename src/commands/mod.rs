//! The commands that are not the shell's own builtins. Each group lists its own in `COMMANDS`.

pub mod archive;
pub mod awk;
pub mod bytes;
pub mod calc;
pub mod compare;
pub mod files;
pub mod jq;
pub mod mounts;
pub mod search;
pub mod sed;
pub mod system;
pub mod text;

use crate::command::{Command, Registry};

#[rustfmt::skip]
const GROUPS: &[&[Command]] = &[
    bytes::COMMANDS,
    mounts::COMMANDS,
    system::COMMANDS,
    archive::COMMANDS,
    compare::COMMANDS,
    files::COMMANDS,
    jq::COMMANDS,
    awk::COMMANDS,
    calc::COMMANDS,
    search::COMMANDS,
    sed::COMMANDS,
    text::COMMANDS,
];

/// Every built-in command.
pub fn registry() -> Registry {
    GROUPS.iter().copied().flatten().cloned().collect()
}
