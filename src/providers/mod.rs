//! The kinds of mount.

#![allow(clippy::disallowed_methods, reason = "providers are where the host is reached")]

pub mod host;
pub mod memory;
pub mod system;
