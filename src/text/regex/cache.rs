//! Recently compiled patterns, so that a loop compiles each one once.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{Options, Regex};
use crate::error::Result;

const CAPACITY: usize = 64;
/// Longer patterns are not kept, which bounds the memory that the cache holds.
const LONGEST_PATTERN: usize = 2048;

/// The most recently used is last.
static RECENT: Mutex<Vec<Arc<Regex>>> = Mutex::new(Vec::new());

pub fn get_or_compile(pattern: &[u8], options: Options, compile: impl FnOnce() -> Result<Regex>) -> Result<Arc<Regex>> {
    if let Some(regex) = take_recent(pattern, options) {
        return Ok(regex);
    }
    let regex = Arc::new(compile()?);
    if pattern.len() <= LONGEST_PATTERN {
        let mut recent = RECENT.lock();
        if recent.len() == CAPACITY {
            recent.remove(0);
        }
        recent.push(Arc::clone(&regex));
    }
    Ok(regex)
}

fn take_recent(pattern: &[u8], options: Options) -> Option<Arc<Regex>> {
    let mut recent = RECENT.lock();
    let at = recent.iter().rposition(|regex| regex.patterns[0] == pattern && regex.options == options)?;
    recent[at..].rotate_left(1);
    recent.last().cloned()
}
