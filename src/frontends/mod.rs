//! The ways in: the command line, and the protocols that it can serve.

#![allow(clippy::disallowed_methods, reason = "front ends talk to the host")]

pub mod cli;
mod complete;
#[cfg(feature = "serve")]
mod http;
mod json;
#[cfg(feature = "mcp")]
mod mcp;
#[cfg(feature = "serve")]
mod ninep;
mod repl;
mod script;
#[cfg(feature = "serve")]
mod serve;
mod setup;
