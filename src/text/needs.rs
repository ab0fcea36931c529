//! What a line must contain for a pattern to match it. An index uses this to rule out what can't match.

use bstr::BString;
use memchr::memmem::Finder;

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
pub struct Check {
    test: Test,
    lower: Vec<u8>,
}

/// [`Needs`], ready to be looked for.
enum Test {
    /// A literal, and whether it is sought in the text's lower case.
    Literal(Box<Finder<'static>>, bool),
    All(Vec<Test>),
    Any(Vec<Test>),
}

impl Check {
    /// A check for `needs`.
    pub fn new(needs: &Needs) -> Check {
        Check { test: Test::new(needs), lower: Vec::new() }
    }

    /// Whether `text` might match.
    pub fn passes(&mut self, text: &[u8]) -> bool {
        self.lower.clear();
        self.test.passes(text, &mut self.lower)
    }
}

impl Test {
    fn new(needs: &Needs) -> Test {
        match needs {
            Needs::Nothing => Test::All(Vec::new()),
            Needs::Literal { bytes, fold } => {
                let bytes = if *fold { bytes.to_ascii_lowercase() } else { bytes.to_vec() };
                Test::Literal(Finder::new(&bytes).into_owned().into(), *fold)
            }
            Needs::All(parts) => Test::All(parts.iter().map(Test::new).collect()),
            Needs::Any(parts) => Test::Any(parts.iter().map(Test::new).collect()),
        }
    }

    fn passes(&self, text: &[u8], lower: &mut Vec<u8>) -> bool {
        match self {
            Test::Literal(finder, false) => finder.find(text).is_some(),
            Test::Literal(finder, true) => {
                if lower.is_empty() {
                    lower.extend(text.iter().map(u8::to_ascii_lowercase));
                }
                finder.find(lower).is_some()
            }
            Test::All(parts) => parts.iter().all(|part| part.passes(text, lower)),
            Test::Any(parts) => parts.iter().any(|part| part.passes(text, lower)),
        }
    }
}
