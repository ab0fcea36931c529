//! The integration tests, in one binary so that they link once.

#![allow(clippy::disallowed_methods, reason = "tests set up the host")]

mod actions;
mod agent;
#[cfg(feature = "services")]
mod chroma;
mod cli;
#[cfg(feature = "services")]
mod feeds;
mod files;
mod generated;
#[cfg(feature = "services")]
mod github;
#[cfg(all(feature = "chunk", feature = "git", feature = "serve"))]
mod manual;
#[cfg(all(feature = "mcp", feature = "services"))]
mod mcp_mount;
#[cfg(feature = "services")]
mod mock;
mod overlay;
mod parity;
mod providers;
mod repl;
mod search;
mod store;
mod support;
mod trust;
#[cfg(feature = "services")]
mod viking;
