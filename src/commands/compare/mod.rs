//! Comparing files, and applying the differences.

mod cmp;
mod diff;
mod patch;

use crate::command::Command;

/// This group's commands.
pub const COMMANDS: &[Command] = &[cmp::CMP, diff::DIFF, patch::PATCH];
