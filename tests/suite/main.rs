//! The integration tests, in one binary so that they link once.

#![allow(clippy::disallowed_methods, reason = "tests set up the host")]

mod actions;
mod agent;
mod cli;
mod files;
mod generated;
mod overlay;
mod parity;
mod providers;
mod repl;
mod search;
mod store;
mod support;
mod trust;
