//! Regular expressions over bytes, in every dialect that the commands speak.
//!
//! A pattern has two forms. The byte form compiles in microseconds and gives the right answer on ASCII text. The
//! Unicode form can take a millisecond, so it is built when other text is first met.

mod cache;
mod engine;
mod form;
mod lines;
mod needs;
mod perl;
mod posix;
mod scan;
mod table;
#[cfg(test)]
mod tests;
mod tree;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::error::Result;
use crate::text::needs::Needs;
use form::Form;
use lines::Pace;
pub use posix::sed_escape;
pub use scan::{Captures, Scan};

/// The dialect of a pattern. The POSIX ones take the longest match at a place; Perl and Rust take the first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Syntax {
    /// POSIX basic, with GNU's extensions.
    #[default]
    Basic,
    /// POSIX extended, with GNU's extensions.
    Extended,
    /// Extended, with C escapes, `\y` for a word's edge, and no back-references.
    Awk,
    /// PCRE and Oniguruma: look-around, lazy repeats, `\K`, named groups.
    Perl,
    /// The `regex` crate's, which is ripgrep's.
    Rust,
    /// Plain strings.
    Fixed,
}

/// How much of the text a match must cover.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Extent {
    #[default]
    Any,
    /// No word character on either side.
    Word,
    /// From `^` to `$`.
    Whole,
}

/// How to read a pattern.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    pub syntax: Syntax,
    pub extent: Extent,
    pub ignore_case: bool,
    /// `^` and `$` also match at newlines.
    pub multiline: bool,
    /// `.` matches a newline in Perl and Rust syntax. In POSIX syntax it does unless `multiline` is set.
    pub dot_all: bool,
    /// The text is a run of lines and no match crosses a newline, which [`Regex::matching_lines`] relies on.
    pub lines: bool,
    /// `$` also matches before `\r\n`.
    pub crlf: bool,
    /// In Perl syntax, `$` also matches before a newline that ends the text. That takes the slower engine.
    pub final_newline: bool,
    /// A character is a byte, as under `LC_ALL=C`.
    pub bytes: bool,
    /// In Perl syntax, `\w`, `\d` and `\s` are ASCII, as in PCRE by default.
    pub ascii_classes: bool,
    /// In POSIX syntax, sed's escapes (`\n`, `\t`, `\x41`) apply, and so do its stricter rules for stray operators.
    pub sed: bool,
}

impl Options {
    pub fn new(syntax: Syntax) -> Options {
        Options { syntax, ..Options::default() }
    }

    pub fn ignore_case(self, ignore_case: bool) -> Options {
        Options { ignore_case, ..self }
    }
}

/// A compiled pattern, which threads can share.
pub struct Regex {
    patterns: Vec<Vec<u8>>,
    options: Options,
    /// Right for ASCII text, and for all text when `unicode` is `None`.
    first: Form,
    unicode: Option<OnceLock<Result<Form>>>,
    pace: Pace,
}

impl Regex {
    /// Compiles a pattern, or takes it from a bounded cache of recent ones.
    pub fn new(pattern: &[u8], options: Options) -> Result<Arc<Regex>> {
        cache::get_or_compile(pattern, options, || Regex::any_of(vec![pattern.to_vec()], options))
    }

    /// Compiles a regex that matches where any of the patterns does. With none, it never matches.
    pub fn any_of(patterns: Vec<Vec<u8>>, options: Options) -> Result<Regex> {
        let is_ascii = patterns.iter().all(|pattern| pattern.is_ascii());
        if options.bytes || is_ascii {
            match Form::build(&patterns, options, false) {
                Ok(first) => {
                    let differs = !options.bytes && forms_may_differ(&patterns, options);
                    let unicode = differs.then(OnceLock::new);
                    return Ok(Regex { patterns, options, first, unicode, pace: Pace::default() });
                }
                Err(error) if options.bytes => return Err(error),
                // `\p{L}` and its like have no byte form.
                Err(_) => {}
            }
        }
        let first = Form::build(&patterns, options, true)?;
        Ok(Regex { patterns, options, first, unicode: None, pace: Pace::default() })
    }

    /// Starts searching one text. Use this to find several matches in it.
    #[inline]
    pub fn scan<'a>(&'a self, text: &'a [u8]) -> Result<Scan<'a>> {
        Ok(Scan::new(self, self.form_for(text)?, text))
    }

    #[inline]
    fn form_for(&self, text: &[u8]) -> Result<&Form> {
        match &self.unicode {
            Some(unicode) if !text.is_ascii() => {
                unicode.get_or_init(|| Form::build(&self.patterns, self.options, true)).as_ref().map_err(Clone::clone)
            }
            _ => Ok(&self.first),
        }
    }

    /// Whether the text holds a match. Like every search, it fails if backtracking passes its limit.
    #[inline]
    pub fn is_match(&self, text: &[u8]) -> Result<bool> {
        self.scan(text)?.is_match()
    }

    /// The first match.
    pub fn find(&self, text: &[u8]) -> Result<Option<Range<usize>>> {
        self.scan(text)?.find_at(0)
    }

    /// The groups of the first match.
    pub fn captures(&self, text: &[u8]) -> Result<Option<Captures>> {
        let mut captures = Captures::default();
        Ok(self.scan(text)?.captures_at(0, &mut captures)?.map(|_| captures))
    }

    /// The name of each group by its number, starting with the whole match.
    pub fn group_names(&self) -> &[Option<String>] {
        &self.first.group_names
    }

    /// The number of groups, counting the whole match.
    pub fn group_count(&self) -> usize {
        self.first.group_names.len()
    }

    /// Whether the pattern spells out a newline, which can never match under [`Options::lines`].
    pub fn spells_newline(&self) -> bool {
        self.first.spells_newline
    }

    /// The strings that any text with a match must contain.
    pub fn needs(&self) -> Needs {
        match form::parse(&self.patterns, self.options, !self.options.bytes) {
            Ok(parsed) => needs::of(&parsed.hir),
            Err(_) => needs::of(&regex_syntax::hir::Hir::empty()),
        }
    }
}

/// Whether ASCII patterns could mean something else on non-ASCII text. It errs towards yes.
fn forms_may_differ(patterns: &[Vec<u8>], options: Options) -> bool {
    let has_wide_part = |pattern: &Vec<u8>| {
        pattern.iter().enumerate().any(|(at, byte)| match (byte, pattern.get(at + 1)) {
            (b'.', _) => at == 0 || pattern[at - 1] != b'\\' || at > 1 && pattern[at - 2] == b'\\',
            (b'[', Some(b'^' | b':')) | (b'(', Some(b'?')) | (b'\\', Some(b'<' | b'>')) => true,
            (b'\\', Some(next)) => next.is_ascii_alphanumeric(),
            _ => false,
        })
    };
    options.ignore_case
        || options.extent == Extent::Word
        || options.syntax != Syntax::Fixed && patterns.iter().any(has_wide_part)
}

/// Quotes text so that it matches itself in the extended, Perl and Rust dialects.
pub fn escape(text: &[u8]) -> Vec<u8> {
    let mut quoted = Vec::with_capacity(text.len());
    for &byte in text {
        if is_operator(byte) {
            quoted.push(b'\\');
        }
        quoted.push(byte);
    }
    quoted
}

fn is_operator(byte: u8) -> bool {
    matches!(byte, b'\\' | b'.' | b'[' | b']' | b'(' | b')' | b'{' | b'}' | b'*' | b'+' | b'?' | b'|' | b'^' | b'$')
}
