//! The calculators: `bc`, `expr` and `factor`.

mod bc;
mod expr;
mod factor;

use crate::command::Command;

pub const COMMANDS: &[Command] = &[bc::BC, expr::EXPR, factor::FACTOR];
