//! The ways in: the command line, and the protocols that it can serve.

#![allow(clippy::disallowed_methods, reason = "front ends talk to the host")]

pub mod cli;
mod complete;
mod json;
#[cfg(feature = "mcp")]
mod mcp;
mod repl;
mod script;
mod setup;
