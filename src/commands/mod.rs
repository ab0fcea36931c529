//! The commands that are not the shell's own builtins. Each group lists its own in `COMMANDS`.

pub mod bytes;
pub mod files;
pub mod jq;
pub mod mounts;
pub mod system;
pub mod awk;
pub mod calc;
pub mod search;
pub mod sed;
pub mod text;

use crate::command::{Command, Registry};

#[rustfmt::skip]
const GROUPS: &[&[Command]] = &[
    bytes::COMMANDS,
    mounts::COMMANDS,
    system::COMMANDS,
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
