//! Bytes as text: quoting, formats, patterns and times. Nothing here knows of files or streams.

pub mod case;
pub mod chunks;
pub mod diff;
pub mod escape;
pub mod glob;
pub mod json;
pub mod links;
pub mod mode;
pub mod name;
pub mod needs;
pub mod printf;
pub mod quote;
pub mod ranking;
pub mod regex;
pub mod saved;
pub mod size;
pub mod template;
pub mod terms;
pub mod time;
pub mod version;
pub mod yaml;

/// The nearest index at or before `index` that is not inside a UTF-8 character.
pub fn boundary(text: &[u8], index: usize) -> usize {
    let index = index.min(text.len());
    (index.saturating_sub(3)..=index).rfind(|&at| text.get(at).is_none_or(|byte| byte & 0xc0 != 0x80)).unwrap_or(index)
}
