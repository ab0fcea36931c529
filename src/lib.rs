//! grasp mounts folders, databases, object stores and services into one tree, and runs bash scripts on it.
//!
//! A [`Namespace`] holds mounts, commands and limits. Each [`Session`] on it is a shell of its own, which answers a
//! [`Call`] with a [`Reply`]:
//!
//! ```
//! let namespace = grasp::Namespace::builder().mount("/notes:memfs").build()?;
//! let session = namespace.session();
//! session.call("printf '%s\\n' pear apple > fruit");
//! assert_eq!(session.call("sort fruit | head -n 1").stdout, "apple\n");
//! # Ok::<(), grasp::Error>(())
//! ```
//!
//! To add a kind of mount, implement [`Provider`] and the small traits in [`vfs`]. To add a command, see [`Command`].
//! The `examples` folder has one of each.

#![warn(missing_docs)]

pub mod command;
mod commands;
mod error;
#[doc(hidden)]
pub mod frontends;
#[doc(hidden)]
pub mod providers;
#[doc(hidden)]
pub mod session;
mod shell;
pub mod stream;
mod syntax;
mod text;
pub mod vfs;

pub use self::command::{Args, Command, Context, Opt, Status};
pub use self::error::{Code, Error, Result};
pub use self::session::{Builder, Call, Channel, MountSpec, Namespace, Reply, Session};
pub use self::stream::{Cancel, Content, Limit};
pub use self::text::needs::Needs;
pub use self::vfs::{Mode, Mount, Provider};
