//! JSON text to values and back.

mod read;
mod string;
mod write;

pub use read::{Reader, parse_all, parse_one};
pub use string::unescape;
pub use write::{Palette, Style, Writer, abbreviate, describe};
