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

pub use self::command::{Args, Command, Context, Opt, Status};
pub use self::session::{Builder, Call, Channel, MountSpec, Namespace, Reply, Session};
pub use self::stream::{Cancel, Limit};
pub use self::vfs::{Mode, Mount, Provider};
pub use error::{Code, Error, Result};
