//! The kinds of mount.

#![allow(clippy::disallowed_methods, reason = "providers are where the host is reached")]

pub mod host;
pub mod memory;
mod source;
pub mod system;

pub use source::{Connect, Options, Source, SourceKind, host_path};

/// Every kind of source that is named by a prefix. What has none is a host folder.
#[rustfmt::skip]
pub const KINDS: &[SourceKind] = &[
    memory::KIND,
];
