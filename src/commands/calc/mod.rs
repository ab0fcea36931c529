//! The calculators: `expr` and `bc`.

mod bc;
mod expr;

use crate::command::Command;

pub const COMMANDS: &[Command] = &[bc::BC, expr::EXPR];
