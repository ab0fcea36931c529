//! Bytes as text: quoting, formats, patterns and times. Nothing here knows of files or streams.

pub mod chunks;
pub mod diff;
pub mod escape;
pub mod glob;
pub mod links;
pub mod mode;
pub mod needs;
pub mod printf;
pub mod quote;
pub mod ranking;
pub mod regex;
pub mod size;
pub mod template;
pub mod terms;
pub mod time;
pub mod version;
pub mod yaml;
