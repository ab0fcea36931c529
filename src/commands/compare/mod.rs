//! Comparing files, and applying the differences.

mod cmp;
mod diff;
mod diff3;
mod patch;

use super::archive::codec::expanded;
use crate::command::{Command, Context};
use crate::error::Result;
use crate::stream::Input;

/// This group's commands.
pub const COMMANDS: &[Command] =
    &[cmp::CMP, cmp::ZCMP, diff::DIFF, diff::ZDIFF, diff::sdiff::SDIFF, diff3::DIFF3, patch::PATCH];

/// Opens an operand, and for `zcmp` and `zdiff` expands it.
fn open(cx: &Context, operand: &[u8]) -> Result<Input> {
    cx.open(operand).and_then(|input| if cx.command.name.starts_with('z') { expanded(input) } else { Ok(input) })
}
