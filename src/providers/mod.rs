//! The kinds of mount.

#![allow(clippy::disallowed_methods, reason = "providers are where the host is reached")]

pub mod cache;
#[cfg(feature = "sql")]
pub mod database;
pub mod embed;
pub mod host;
pub mod memory;
#[cfg(feature = "net")]
pub mod net;
pub mod overlay;
#[cfg(feature = "s3")]
pub mod s3;
mod source;
pub mod store;
pub mod system;

pub use self::source::{Options, Source, SourceKind, host_path};
pub use crate::vfs::{Connect, Lazy};

/// Every kind of source that is named by a prefix. What has none is a host folder.
#[rustfmt::skip]
pub const KINDS: &[SourceKind] = &[
    memory::KIND,
    store::KIND,
    #[cfg(feature = "s3")]
    s3::KIND,
];
