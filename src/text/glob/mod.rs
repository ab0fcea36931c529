//! Shell patterns: `*`, `?`, `[…]` and extglob's groups, compiled once and matched without backtracking.
//!
//! A pattern knows nothing of paths: `*` matches `/` and a leading dot, as in `case` and `find -path`.

mod atom;
mod extended;
mod parse;

use std::ops::Range;

use atom::Run;
use extended::Node;

/// How a pattern is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// `?(…)`, `*(…)`, `+(…)`, `@(…)` and `!(…)` are groups.
    pub extglob: bool,
    pub ignore_case: bool,
    /// A character is a byte, as under `LC_ALL=C`.
    pub bytes: bool,
}

/// Which match to take where several start, or end, at the same place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    Shortest,
    Longest,
}

/// A compiled pattern. Any text is one: a `[` or `(` that is never closed stands for itself.
#[derive(Clone, Debug)]
pub struct Pattern(Shape);

#[derive(Clone, Debug)]
enum Shape {
    Fixed(Run),
    /// `first*middle*middle*last`. Taking each middle run as early, or as late, as it fits never loses a match.
    Starred {
        first: Run,
        middle: Vec<Run>,
        last: Run,
    },
    /// With true if a character is a byte.
    Extended(Vec<Node>, bool),
}

impl Pattern {
    /// As `fnmatch` reads it: case matters and there are no groups.
    pub fn new(pattern: &[u8]) -> Pattern {
        Pattern::with(pattern, Options::default())
    }

    pub fn with(pattern: &[u8], options: Options) -> Pattern {
        let nodes = parse::parse(pattern, options);
        if nodes.iter().any(|node| matches!(node, Node::Group(..))) {
            return Pattern(Shape::Extended(nodes, options.bytes));
        }
        let (mut before_stars, mut last) = (Vec::new(), Run::default());
        for node in nodes {
            match node {
                Node::Run(run) => last = run,
                _ => before_stars.push(std::mem::take(&mut last)),
            }
        }
        if before_stars.is_empty() {
            return Pattern(Shape::Fixed(last));
        }
        Pattern(Shape::Starred { first: before_stars.remove(0), middle: before_stars, last })
    }

    /// The only text that matches, if the pattern has no wildcard.
    pub fn literal(&self) -> Option<&[u8]> {
        if let Shape::Fixed(run) = &self.0 { run.literal() } else { None }
    }

    /// Whether all of `text` matches.
    pub fn matches(&self, text: &[u8]) -> bool {
        match &self.0 {
            Shape::Fixed(run) => run.forward(text, 0) == Some(text.len()),
            Shape::Starred { first, middle, last } => last
                .backward(text, text.len())
                .is_some_and(|end| pass_forward(first, middle, &text[..end], 0).is_some()),
            Shape::Extended(nodes, bytes) => {
                extended::Matcher::new(text, *bytes).ends(nodes, 0).last() == Some(&text.len())
            }
        }
    }

    /// The end of a match at the start of `text`.
    pub fn prefix(&self, text: &[u8], extent: Extent) -> Option<usize> {
        match (&self.0, extent) {
            (Shape::Fixed(run), _) => run.forward(text, 0),
            (Shape::Starred { first, middle, last }, _) => {
                let from = pass_forward(first, middle, text, 0)?;
                let found = if extent == Extent::Longest { last.rfind(text, from) } else { last.find(text, from) };
                Some(found?.end)
            }
            (Shape::Extended(nodes, bytes), Extent::Shortest) => {
                extended::Matcher::new(text, *bytes).ends(nodes, 0).first().copied()
            }
            (Shape::Extended(nodes, bytes), Extent::Longest) => {
                extended::Matcher::new(text, *bytes).ends(nodes, 0).last().copied()
            }
        }
    }

    /// The start of a match at the end of `text`.
    pub fn suffix(&self, text: &[u8], extent: Extent) -> Option<usize> {
        match &self.0 {
            Shape::Fixed(run) => run.backward(text, text.len()),
            Shape::Starred { first, middle, last } => {
                let end = last.backward(text, text.len())?;
                let end = middle.iter().rev().try_fold(end, |end, run| Some(run.rfind(&text[..end], 0)?.start))?;
                let text = &text[..end];
                Some(if extent == Extent::Longest { first.find(text, 0) } else { first.rfind(text, 0) }?.start)
            }
            Shape::Extended(nodes, bytes) => {
                let mut matcher = extended::Matcher::new(text, *bytes);
                let reaches_end = |&start: &usize| matcher.ends(nodes, start).last() == Some(&text.len());
                let mut starts = atom::boundaries(text, 0, *bytes);
                if extent == Extent::Longest { starts.find(reaches_end) } else { starts.rfind(reaches_end) }
            }
        }
    }

    /// The leftmost, and then longest, match at or after `from`.
    pub fn find(&self, text: &[u8], from: usize) -> Option<Range<usize>> {
        match &self.0 {
            Shape::Fixed(run) => run.find(text, from),
            Shape::Starred { first, middle, last } => {
                let start = first.find(text, from)?.start;
                Some(start..last.rfind(text, pass_forward(first, middle, text, start)?)?.end)
            }
            Shape::Extended(nodes, bytes) => {
                let mut matcher = extended::Matcher::new(text, *bytes);
                atom::boundaries(text, from, *bytes).find_map(|start| Some(start..*matcher.ends(nodes, start).last()?))
            }
        }
    }
}

/// Matches `first` at `start` and each middle run as early as it fits; returns where the last one ends.
fn pass_forward(first: &Run, middle: &[Run], text: &[u8], start: usize) -> Option<usize> {
    middle.iter().try_fold(first.forward(text, start)?, |from, run| Some(run.find(text, from)?.end))
}

/// Whether `pattern` has a wildcard that no backslash escapes.
pub fn has_wildcard(pattern: &[u8], extglob: bool) -> bool {
    let (mut at, mut bracket) = (0, false);
    while let Some(&byte) = pattern.get(at) {
        match byte {
            b'*' | b'?' => return true,
            b'+' | b'@' | b'!' if extglob && pattern.get(at + 1) == Some(&b'(') => return true,
            b']' if bracket => return true,
            b'[' => bracket = true,
            b'/' => bracket = false,
            b'\\' => at += 1,
            _ => {}
        }
        at += 1;
    }
    false
}

/// Appends a pattern that matches `text` and nothing else.
pub fn escape(text: &[u8], out: &mut Vec<u8>) {
    for &byte in text {
        if matches!(byte, b'*' | b'?' | b'[' | b']' | b'\\' | b'(' | b')' | b'|' | b'+' | b'@' | b'!' | b'^' | b'-') {
            out.push(b'\\');
        }
        out.push(byte);
    }
}

/// `pattern` without its escaping backslashes.
pub fn unescape(pattern: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(pattern.len());
    let mut bytes = pattern.iter().copied();
    while let Some(byte) = bytes.next() {
        out.push(if byte == b'\\' { bytes.next().unwrap_or(byte) } else { byte });
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    fn extended(pattern: &str) -> Pattern {
        Pattern::with(pattern.as_bytes(), Options { extglob: true, ..Options::default() })
    }

    #[test]
    fn matches_as_bash_does() {
        for (pattern, text, expected) in [
            ("*.rs", "a/b.rs", true),
            ("a*a", "a", false),
            ("?", "é", true),
            ("[]a]", "]", true),
            ("[![:digit:]x-z]", "y", false),
            ("[a", "[a", true),
            (r"\*", "a", false),
            ("!(*.c|*.h)", "a.c", false),
            ("+(ab|c)d", "abcabd", true),
        ] {
            assert_eq!(extended(pattern).matches(text.as_bytes()), expected, "{pattern} on {text}");
        }
        assert!(
            Pattern::with("É[a-c]".as_bytes(), Options { ignore_case: true, ..Options::default() })
                .matches("éB".as_bytes())
        );
    }

    #[test]
    fn hard_patterns_end() {
        for pattern in ["*a*a*a*a*a*a*a*a*b", "*(*(*(a|aa)))b", "!(!(!(!(*a))))b"] {
            assert!(!extended(pattern).matches(&[b'a'; 100]));
        }
    }

    #[test]
    fn both_matchers_agree() {
        let mut random = fastrand::Rng::with_seed(7);
        let mut pick = |pieces: &[&str]| (0..random.usize(..6)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        for _ in 0..3000 {
            let (pattern, text): (String, String) = (pick(&["a", "é", "*", "?", "[ab]"]), pick(&["a", "b", "é"]));
            let (plain, grouped, bytes) = (extended(&pattern), extended(&format!("@({pattern})")), text.as_bytes());
            let all = |pattern: &Pattern| {
                let ends =
                    [Extent::Shortest, Extent::Longest].map(|e| (pattern.prefix(bytes, e), pattern.suffix(bytes, e)));
                (pattern.matches(bytes), pattern.find(bytes, 0), ends)
            };
            assert_eq!(all(&plain), all(&grouped), "{pattern} on {text}");
        }
    }
}
