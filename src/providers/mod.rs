//! The kinds of mount.

#![allow(clippy::disallowed_methods, reason = "providers are where the host is reached")]

#[cfg(feature = "services")]
pub mod afs;
pub mod cache;
#[cfg(feature = "services")]
mod checks;
#[cfg(feature = "services")]
pub mod chroma;
#[cfg(feature = "sql")]
pub mod database;
pub mod document;
pub mod embed;
mod escape;
#[cfg(feature = "services")]
pub mod feed;
#[cfg(feature = "git")]
pub mod git;
#[cfg(feature = "services")]
pub mod github;
pub mod host;
#[cfg(feature = "mcp")]
pub mod mcp;
pub mod memory;
#[cfg(feature = "net")]
pub mod net;
pub mod overlay;
#[cfg(feature = "s3")]
pub mod s3;
pub mod snapshot;
mod source;
pub mod store;
pub mod system;
pub mod tables;
#[cfg(feature = "serve")]
pub mod ui;
#[cfg(feature = "services")]
pub mod viking;
pub mod whole;

pub use self::source::{Options, Source, SourceKind, host_path};
pub use crate::vfs::{Connect, Lazy};

/// Every kind of source that is named by a prefix. What has none is a host folder.
#[rustfmt::skip]
pub const KINDS: &[SourceKind] = &[
    memory::KIND,
    store::KIND,
    tables::SQLITE,
    #[cfg(feature = "sql")]
    tables::POSTGRES,
    #[cfg(feature = "sql")]
    tables::MYSQL,
    #[cfg(feature = "git")]
    git::KIND,
    document::KIND,
    #[cfg(feature = "s3")]
    s3::KIND,
    #[cfg(feature = "mcp")] mcp::KIND,
    #[cfg(feature = "services")] chroma::KIND,
    #[cfg(feature = "services")] viking::KIND,
    #[cfg(feature = "services")] feed::KIND,
    #[cfg(feature = "services")] github::KIND,
    #[cfg(feature = "services")]
    afs::KIND,
    #[cfg(feature = "serve")]
    ui::KIND,
];

/// So many bytes that nobody can guess, in hexadecimal.
#[cfg(feature = "serve")]
pub(crate) fn random_id(bytes: usize) -> crate::Result<String> {
    let mut random = vec![0; bytes];
    getrandom::fill(&mut random).map_err(crate::Error::unavailable)?;
    Ok(data_encoding::HEXLOWER.encode(&random))
}

/// A variable of the host, unless it is empty.
#[cfg(feature = "net")]
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
