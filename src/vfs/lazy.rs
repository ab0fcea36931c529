//! A provider that is made when it is first needed.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::Provider;
use crate::error::Result;
use crate::stream::lock;

/// Makes a provider.
pub type Connect = Box<dyn Fn() -> Result<Arc<dyn Provider>> + Send + Sync>;

/// A provider that connects on first use. After a failure it tries again on the next.
pub struct Lazy {
    provider: OnceLock<Arc<dyn Provider>>,
    connect: Mutex<Connect>,
}

impl Lazy {
    /// One that has not connected yet.
    pub fn new(connect: Connect) -> Lazy {
        Lazy { provider: OnceLock::new(), connect: Mutex::new(connect) }
    }

    /// The provider, if it has connected.
    pub fn connected(&self) -> Option<&dyn Provider> {
        self.provider.get().map(|provider| &**provider)
    }

    /// The provider.
    pub fn get(&self) -> Result<&dyn Provider> {
        if let Some(provider) = self.connected() {
            return Ok(provider);
        }
        let connect = lock(&self.connect)?;
        let provider = self.provider.get().cloned().map_or_else(&*connect, Ok)?;
        Ok(&**self.provider.get_or_init(|| provider))
    }
}
