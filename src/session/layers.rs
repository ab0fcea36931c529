//! What a mount's settings put around its source: a cache, and an overlay.

use std::path::Path;
use std::sync::Arc;

use super::locations;
use crate::error::Result;
use crate::providers::cache::Cache;
use crate::providers::memory::Memory;
use crate::providers::overlay::Overlay;
use crate::providers::store::{self, Opener};
use crate::providers::{Connect, Options};
use crate::stream::{Limit, Limits};
use crate::vfs::Mode;

/// Where an overlay keeps its changes.
pub enum Upper {
    /// In the user's data folder.
    Default,
    Memory,
    Store(Opener),
}

/// Reads `ro`, `rw`, `cow` or `cow=FILE`.
pub fn parse_mode(text: &str, base: &Path) -> Result<(Mode, Option<Upper>)> {
    Ok(match text.strip_prefix("cow=") {
        Some("memfs") => (Mode::CopyOnWrite, Some(Upper::Memory)),
        Some(name) => {
            (Mode::CopyOnWrite, Some(Upper::Store(store::opener(name.strip_prefix("store:").unwrap_or(name), base)?)))
        }
        None => text.parse().map(|mode| (mode, (mode == Mode::CopyOnWrite).then_some(Upper::Default)))?,
    })
}

/// Puts a cache in front of `connect` if the settings ask for one. `identity` tells the source from all others.
pub fn add_cache(
    connect: Connect,
    options: &mut Options,
    base: &Path,
    identity: impl Fn() -> String,
) -> Result<Connect> {
    let lifetime = options.take_duration("cache")?;
    let store = options.take_with("cache_file", |name: String| store::opener(&name, base))?;
    if lifetime.is_none() && store.is_none() {
        return Ok(connect);
    }
    let (connect, identity) = (Arc::new(connect), identity());
    Ok(Box::new(move || {
        let (connect, store) = (connect.clone(), store.as_ref().map(|open| open()).transpose()?);
        Ok(Arc::new(Cache::new(Box::new(move || connect()), lifetime.unwrap_or_default(), store, &identity)))
    }))
}

/// Lays an overlay over `connect`.
pub fn add_overlay(connect: Connect, upper: Upper, identity: &str, limits: &Limits) -> Connect {
    let (capacity, hash) =
        (limits[Limit::MemoryMount], format!("{:032x}", xxhash_rust::xxh3::xxh3_128(identity.as_bytes())));
    Box::new(move || {
        let own_store = || store::opener(&format!("{hash}.db"), &locations::data_folder()?.join("overlays"))?();
        Ok(Arc::new(match &upper {
            Upper::Memory => Overlay::new(connect()?, Arc::new(Memory::new(capacity))),
            Upper::Store(open) => Overlay::new(connect()?, Arc::new(open()?)).tied_to(&hash)?,
            Upper::Default => Overlay::new(connect()?, Arc::new(own_store()?)),
        }))
    })
}
