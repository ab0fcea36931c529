//! Putting it together: configuration, mounts and commands make a namespace, and sessions run calls on it.

#![allow(clippy::disallowed_methods, reason = "the session reads the host's configuration")]

mod audit;
mod call;
mod collector;
pub mod config;
mod layers;
mod live;
pub mod locations;
mod manual;
mod namespace;
mod save;
mod services;
mod spec;
mod system_mounts;

pub use call::{Call, Channel, Reply};
pub use live::Session;
pub use namespace::{Builder, Namespace};
pub use spec::{MountSpec, redact_text};
