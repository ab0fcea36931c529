//! What a line must contain for a pattern to match it. An index uses this to rule out what can't match.

use bstr::BString;
use memchr::memmem;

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

/// Looks for the needed literals in a text, which is far cheaper than matching.
pub struct Check<'a> {
    needs: &'a Needs,
    lower: Vec<u8>,
}

impl<'a> Check<'a> {
    /// A check for `needs`.
    pub fn new(needs: &'a Needs) -> Check<'a> {
        Check { needs, lower: Vec::new() }
    }

    /// Whether `text` might match.
    pub fn passes(&mut self, text: &[u8]) -> bool {
        self.lower.clear();
        self.meets(self.needs, text)
    }

    fn meets(&mut self, needs: &Needs, text: &[u8]) -> bool {
        match needs {
            Needs::Nothing => true,
            Needs::Literal { bytes, fold: false } => memmem::find(text, bytes).is_some(),
            Needs::Literal { bytes, fold: true } => {
                if self.lower.is_empty() {
                    self.lower.extend(text.iter().map(u8::to_ascii_lowercase));
                }
                memmem::find(&self.lower, &bytes.to_ascii_lowercase()).is_some()
            }
            Needs::All(parts) => parts.iter().all(|part| self.meets(part, text)),
            Needs::Any(parts) => parts.iter().any(|part| self.meets(part, text)),
        }
    }
}
