//! Perl syntax, and the backtracking engine that runs what no automaton can.

use std::fmt::Write;

use bstr::ByteSlice;
use fancy_regex::internal::FLAG_UNICODE;
use fancy_regex::{Assertion, BytesMode, Expr, LookAround, RegexBuilder};
use regex_syntax::hir::{Capture, Dot, Hir, Look, Repetition};

use super::form::parse_rust;
use super::{Extent, Options, posix};
use crate::error::{Error, Result};

/// Steps back in one search: about a tenth of a second, which is also how long a cancel may have to wait.
const BACKTRACK_LIMIT: usize = 4_000_000;

/// Rewrites the few things that PCRE and fancy-regex spell differently.
pub fn translate(mut rest: &[u8], options: Options, unicode: bool) -> String {
    let mut out = String::with_capacity(rest.len());
    let mut in_class = false;
    while let Some(&byte) = rest.first() {
        let taken = match rest {
            [b'\\', b'Q', quoted @ ..] => {
                let end = quoted.find(r"\E").unwrap_or(quoted.len());
                out.push_str(&posix::quote(&quoted[..end], unicode));
                2 + end
            }
            [b'\\', escape @ ..] if escape.first().is_some_and(u8::is_ascii) => {
                1 + push_escape(&mut out, escape, in_class, options, unicode)
            }
            [b'[', b':', name @ ..] if in_class && name.contains_str(":]") => {
                let length = name.find(":]").unwrap_or(0) + 4;
                out.push_str(&rest[..length].to_str_lossy());
                length
            }
            [b'[' | b'&' | b'~', ..] if in_class => {
                out.extend(['\\', char::from(byte)]);
                1
            }
            [b'[', ..] => {
                in_class = true;
                let opening = if rest.starts_with(b"[^") { "[^" } else { "[" };
                out.push_str(opening);
                let has_bracket = rest.get(opening.len()) == Some(&b']');
                out.push_str(if has_bracket { r"\]" } else { "" });
                opening.len() + usize::from(has_bracket)
            }
            [b'$', ..] if options.final_newline && !in_class => {
                out.push_str(r"(?:$|(?=\n\z))");
                1
            }
            _ if byte.is_ascii() => {
                in_class &= byte != b']';
                out.push(byte.into());
                1
            }
            _ => {
                let width = bstr::decode_utf8(rest).1;
                out.push_str(&posix::quote(&rest[..width], unicode));
                width
            }
        };
        rest = &rest[taken..];
    }
    out
}

/// Writes the escape that follows a backslash, and gives its length.
fn push_escape(out: &mut String, escape: &[u8], in_class: bool, options: Options, unicode: bool) -> usize {
    let code = match *escape {
        [b'x', ..] | [b'c', _, ..] => posix::sed_escape(escape),
        [b'0', ..] => posix::leading_number(escape, 8, 3),
        [b'1'..=b'3', b'0'..=b'7', b'0'..=b'7', ..] => posix::leading_number(escape, 8, 3),
        [b'e', ..] => Some((0x1b, 1)),
        [b'b', ..] if in_class => Some((8, 1)),
        _ => None,
    };
    if let Some((code, length)) = code {
        if unicode && !code.is_ascii() {
            out.push(code.into());
        } else {
            // Writing to a string cannot fail.
            let _ = write!(out, r"\x{code:02X}");
        }
        return length;
    }
    let letter = escape[0];
    let members = match letter.to_ascii_lowercase() {
        b'h' => r"\t\x20",
        b'v' => r"\n-\r",
        b'w' if options.ascii_classes => "0-9A-Za-z_",
        b'd' if options.ascii_classes => "0-9",
        b's' if options.ascii_classes => r"\t-\r\x20",
        _ => "",
    };
    match letter {
        _ if !members.is_empty() => out.extend([if letter.is_ascii_uppercase() { "[^" } else { "[" }, members, "]"]),
        b'E' => {}
        b'<' | b'>' => out.push(letter.into()),
        _ => out.extend(['\\', letter.into()]),
    }
    // In PCRE a hyphen after a class stands for itself.
    let is_class = !members.is_empty() || b"wdsWDS".contains(&letter);
    if in_class && is_class && escape.get(1) == Some(&b'-') {
        out.push('\\');
    }
    1
}

pub fn compile(source: &str, options: Options, unicode: bool, longest: bool) -> Result<fancy_regex::Regex> {
    RegexBuilder::new(source)
        .bytes_mode(if unicode { BytesMode::UnicodeBytes } else { BytesMode::Ascii })
        .crlf(options.crlf)
        .leftmost_longest(longest)
        .backtrack_limit(BACKTRACK_LIMIT)
        .seek(true)
        .build()
        .map_err(syntax_error)
}

fn syntax_error(error: fancy_regex::Error) -> Error {
    Error::invalid(match error {
        fancy_regex::Error::ParseError(_, error) => error.to_string(),
        other => other.to_string(),
    })
}

pub fn run_error(_: fancy_regex::Error) -> Error {
    Error::invalid(format!(
        "the regex exceeded the backtracking limit of {BACKTRACK_LIMIT} steps; \
         remove nested repeats, back-references or look-around"
    ))
}

/// How the matches of an automaton stand to those of the pattern that it was made from.
#[derive(Clone, Copy, PartialEq)]
pub enum Fit {
    Exact,
    /// Its first group is the match, and the rest is what the pattern looks at on either side. A search must start
    /// this many bytes early.
    Framed(usize),
    /// It matches in more places.
    Loose,
}

/// A pattern for an automaton that matches wherever the source does.
pub fn approximate(source: &str, options: Options, unicode: bool) -> Result<(Hir, Fit)> {
    let tree = Expr::parse_tree_with_flags(source, if unicode { FLAG_UNICODE } else { 0 }).map_err(syntax_error)?;
    let start = Lowering {
        unicode,
        unicode_words: unicode && !options.ascii_classes,
        names: tree.named_groups.iter().filter_map(|(name, groups)| Some((*groups.first()?, name.clone()))).collect(),
        groups: 0,
        added_groups: 0,
        is_exact: true,
    };
    let mut lowering = start.clone();
    let hir = lowering.lower(&tree.expr)?;
    match &tree.expr {
        _ if lowering.is_exact => Ok((hir, Fit::Exact)),
        Expr::Concat(parts)
            if options.extent == Extent::Any
                && let Some(framed) = start.frame(parts)? =>
        {
            Ok(framed)
        }
        // A pattern that is only a look-behind and what follows it would lose its best literal, so that is kept.
        Expr::Concat(parts) if let Some(Expr::LookAround(behind, LookAround::LookBehind)) = parts.first() => {
            Ok((Hir::concat(vec![lowering.lower(behind)?, hir]), Fit::Loose))
        }
        _ => Ok((hir, Fit::Loose)),
    }
}

#[derive(Clone)]
struct Lowering {
    unicode: bool,
    unicode_words: bool,
    names: Vec<(usize, String)>,
    groups: u32,
    /// Groups of our own, which come before the pattern's.
    added_groups: u32,
    is_exact: bool,
}

impl Lowering {
    /// Lowers `(?<=A)B(?=C)` or `A\KB(?=C)`, with either end missing, to `A(B)C`. That is how `grep -oP` is mostly used.
    fn frame(mut self, parts: &[Expr]) -> Result<Option<(Hir, Fit)>> {
        let (parts, after) = match parts {
            [rest @ .., Expr::LookAround(ahead, LookAround::LookAhead)] => (rest, &**ahead),
            _ => (parts, &Expr::Empty),
        };
        let (before, parts, reach) = match (parts, parts.iter().position(|part| matches!(part, Expr::KeepOut))) {
            (_, Some(at)) => (Hir::concat(self.lower_all(&parts[..at])?), &parts[at + 1..], Some(0)),
            ([Expr::LookAround(behind, LookAround::LookBehind), rest @ ..], None) => {
                let behind = self.lower(behind)?;
                let (least, most) = (behind.properties().minimum_len(), behind.properties().maximum_len());
                (behind, rest, least.filter(|_| least == most))
            }
            _ => (Hir::empty(), parts, Some(0)),
        };
        let Some(reach) = reach.filter(|_| self.groups == 0) else { return Ok(None) };
        self.added_groups = 1;
        let inside = Hir::capture(Capture { index: 1, name: None, sub: Box::new(Hir::concat(self.lower_all(parts)?)) });
        let hir = Hir::concat(vec![before, inside, self.lower(after)?]);
        Ok(self.is_exact.then_some((hir, Fit::Framed(reach))))
    }

    fn lower(&mut self, expr: &Expr) -> Result<Hir> {
        Ok(match expr {
            Expr::Empty => Hir::empty(),
            Expr::Any { .. } | Expr::Literal { .. } | Expr::Delegate { .. } => {
                let mut source = String::new();
                expr.to_str(&mut source, 0);
                parse_rust(&source, self.unicode)?
            }
            Expr::LiteralBytes { bytes } => Hir::literal(bytes.as_slice()),
            Expr::Concat(parts) => Hir::concat(self.lower_all(parts)?),
            Expr::Alt(branches) => Hir::alternation(self.lower_all(branches)?),
            Expr::Group(inner) => {
                self.groups += 1;
                let index = self.groups + self.added_groups;
                let name = self.names.iter().find(|(group, _)| *group == self.groups as usize);
                let name = name.map(|(_, name)| name.as_str().into());
                Hir::capture(Capture { index, name, sub: Box::new(self.lower(inner)?) })
            }
            Expr::Repeat { child, lo, hi, greedy } => {
                let min = u32::try_from(*lo).map_err(|_| Error::invalid("Regular expression too big"))?;
                let sub = Box::new(self.lower(child)?);
                Hir::repetition(Repetition { min, max: u32::try_from(*hi).ok(), greedy: *greedy, sub })
            }
            Expr::Assertion(assertion) if let Some(look) = self.look(*assertion) => Hir::look(look),
            _ => {
                self.is_exact = false;
                match expr {
                    Expr::AtomicGroup(inner) => self.lower(inner)?,
                    Expr::Assertion(_) | Expr::LookAround(..) | Expr::KeepOut => Hir::empty(),
                    _ => {
                        let sub = Box::new(Hir::dot(Dot::AnyByte));
                        Hir::repetition(Repetition { min: 0, max: None, greedy: true, sub })
                    }
                }
            }
        })
    }

    fn lower_all(&mut self, exprs: &[Expr]) -> Result<Vec<Hir>> {
        exprs.iter().map(|expr| self.lower(expr)).collect()
    }

    fn look(&self, assertion: Assertion) -> Option<Look> {
        Some(match assertion {
            Assertion::StartText => Look::Start,
            Assertion::EndText => Look::End,
            Assertion::StartLine { crlf: false } => Look::StartLF,
            Assertion::EndLine { crlf: false } => Look::EndLF,
            Assertion::WordBoundary if self.unicode_words => Look::WordUnicode,
            Assertion::WordBoundary => Look::WordAscii,
            Assertion::NotWordBoundary if self.unicode_words => Look::WordUnicodeNegate,
            Assertion::NotWordBoundary => Look::WordAsciiNegate,
            _ => return None,
        })
    }
}
