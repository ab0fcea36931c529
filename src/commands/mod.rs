//! The commands that are not the shell's own builtins. Each group lists its own in `COMMANDS`.

pub mod text;

use crate::command::{Command, Registry};

#[rustfmt::skip]
const GROUPS: &[&[Command]] = &[
    text::COMMANDS,
];

/// Every built-in command.
pub fn registry() -> Registry {
    GROUPS.iter().copied().flatten().cloned().collect()
}
