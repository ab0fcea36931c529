//! One tree made of many mounts.
//!
//! A [`Provider`] knows one kind of source. A [`Mount`] puts it at a path with a mode and rules. A [`Tree`] holds a
//! session's mounts, and an [`Fs`] is one process's view of it, which alone follows links across mounts.

mod actions;
pub mod agents;
mod ahead;
mod changes;
pub mod conformance;
mod events;
mod explain;
mod fifo;
mod fs;
mod graph;
mod history;
mod index;
mod lazy;
pub mod locks;
pub mod meta;
mod metadata;
mod mount;
mod neighbours;
pub mod path;
mod provider;
mod resolve;
mod rules;
pub mod search;
mod tree;
mod union;
mod walk;
mod write;

pub use actions::{Action, Actions, Arguments, Format, Outcome, Policy, Severity, Statements, schema};
pub use changes::{Changes, Pending};
pub use events::{Change, Event, Fingerprints, Watch, differences};
pub use fs::{Access, Fs};
pub use graph::{Direction, Edge, Edges, Graph};
pub use history::{Allowed, History, Version};
pub use index::{Block, Candidate, Index};
pub use lazy::{Connect, Lazy};
pub use metadata::{Entry, Kind, Metadata};
pub use mount::{Mode, Mount};
pub(crate) use neighbours::Neighbours;
pub use provider::{Attributes, Links, Provider, Readable, Scan, Space, Writable, WriteMode, if_present};
pub use resolve::{Follow, Place};
pub use rules::{Rule, Rules, Spelling};
pub use search::{Hit, Search, Searchable};
pub use tree::Tree;
pub use walk::{FollowLinks, Step, Walk};
