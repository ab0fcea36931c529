//! The `grasp` program.

use std::process::ExitCode;

#[allow(clippy::disallowed_methods, reason = "the program's arguments are the host's")]
fn main() -> ExitCode {
    grasp::frontends::cli::main(std::env::args_os().collect())
}
