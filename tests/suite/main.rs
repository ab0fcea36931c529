//! The integration tests, in one binary so that they link once.

#![allow(clippy::disallowed_methods, reason = "tests set up the host")]

mod actions;
#[cfg(all(feature = "serve", feature = "services"))]
mod afs;
mod agent;
#[cfg(feature = "services")]
mod chroma;
mod cli;
#[cfg(feature = "sql")]
mod databases;
mod documents;
mod faults;
#[cfg(feature = "services")]
mod feeds;
mod files;
mod generated;
#[cfg(feature = "git")]
mod git;
#[cfg(feature = "services")]
mod github;
#[cfg(feature = "serve")]
mod http;
#[cfg(all(feature = "chunk", feature = "git", feature = "serve"))]
mod manual;
#[cfg(all(feature = "mcp", feature = "services"))]
mod mcp_mount;
#[cfg(feature = "services")]
mod mock;
#[cfg(feature = "serve")]
mod ninep;
mod overlay;
mod parity;
mod providers;
mod repl;
#[cfg(all(feature = "s3", feature = "services"))]
mod s3;
mod search;
mod servers;
#[cfg(feature = "serve")]
mod serving;
mod store;
mod support;
mod tables;
mod trust;
#[cfg(feature = "serve")]
mod ui;
#[cfg(feature = "services")]
mod viking;
