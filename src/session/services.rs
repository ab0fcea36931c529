//! What a session does for its commands.

use std::sync::OnceLock;

use bstr::BString;

use super::save::{Saved, save};
use super::{MountSpec, Namespace};
use crate::command::{Registry, System};
use crate::error::{Error, Result};
use crate::providers::memory::{self, Memory};
use crate::stream::Limit;
use crate::vfs::Mount;

pub struct Services {
    namespace: Namespace,
    /// The memory mounts that the session makes share one capacity, since a script may make any number.
    memory: OnceLock<Memory>,
}

impl Services {
    pub fn new(namespace: Namespace) -> Services {
        Services { namespace, memory: OnceLock::new() }
    }
}

/// Reads `-o` words: a mode, or `KEY=VALUE`.
fn settings<'a>(options: &[&'a str]) -> Vec<(&'a str, &'a str)> {
    options.iter().map(|word| word.split_once('=').filter(|(key, _)| *key != "cow").unwrap_or(("mode", word))).collect()
}

impl System for Services {
    fn commands(&self) -> &Registry {
        &self.namespace.0.commands
    }

    fn user(&self) -> &str {
        &self.namespace.0.user
    }

    fn scratch_file(&self) -> Result<std::fs::File> {
        Ok(tempfile::tempfile()?)
    }

    fn new_mount(&self, source: &str, path: &str, options: &[&str]) -> Result<Mount> {
        let limits = &self.namespace.0.limits;
        let spec = settings(options)
            .into_iter()
            .fold(MountSpec::new(path, source), |spec, (key, value)| spec.with(key, value));
        let mount = spec.build(limits)?;
        if mount.kind != memory::KIND.name {
            return Ok(mount);
        }
        let memory = self.memory.get_or_init(|| Memory::new(limits[Limit::MemoryMount])).sibling()?;
        Ok(mount.with_provider(std::sync::Arc::new(memory)))
    }

    fn save_mount(&self, source: &str, path: &str, options: &[&str]) -> Result<String> {
        let shared = &self.namespace.0;
        let file =
            shared.config_file.as_ref().ok_or_else(|| Error::invalid("there is no configuration file to save in"))?;
        let memory =
            shared.default_memory.as_ref().map(|source| Saved { path: "/memory", source, settings: Vec::new() });
        save(file, &Saved { path, source, settings: settings(options) }, memory.as_ref())?;
        Ok(file.display().to_string())
    }

    fn has_hook(&self) -> bool {
        !self.namespace.0.hooks.is_empty()
    }

    fn before_command(&self, words: &[BString]) -> Result<()> {
        self.namespace.0.hooks.iter().try_for_each(|hook| hook(words))
    }
}
