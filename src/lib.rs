//! grasp mounts folders, databases, object stores and services into one tree, and runs bash scripts on it.

pub mod command;
pub mod commands;
pub mod error;
pub mod frontends;
pub mod providers;
pub mod session;
pub mod shell;
pub mod stream;
pub mod syntax;
pub mod text;
pub mod vfs;

pub use error::{Code, Error, Result};
