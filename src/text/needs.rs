//! What a line must contain for a pattern to match it. An index uses this to rule out what can't match.

use bstr::BString;

/// A condition that every matching line meets. It may let through lines that do not match, never the reverse.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Needs {
    /// Nothing is known: any line may match.
    Nothing,
    /// The line holds these bytes, which include no line feed.
    Literal {
        /// What must occur.
        bytes: BString,
        /// Whether ASCII letters may be in either case. Other bytes are always exact.
        fold: bool,
    },
    /// Every one of these holds.
    All(Vec<Needs>),
    /// At least one of these holds.
    Any(Vec<Needs>),
}
