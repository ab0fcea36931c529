//! Filters on lines and bytes.

mod head;

use crate::command::Command;

/// This group's commands.
pub const COMMANDS: &[Command] = &[head::HEAD];
