//! Bytes as text: quoting, formats, patterns and times. Nothing here knows of files or streams.

pub mod needs;
pub mod size;
pub mod time;
