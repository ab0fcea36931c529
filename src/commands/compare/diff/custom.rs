//! `diff`'s formats for lines and for groups of lines, and `-D`, which is made of them.

use std::ops::Range;

use bstr::ByteSlice;

use super::formats::Pair;
use super::options::*;
use crate::command::Args;
use crate::error::{Error, Result};
use crate::stream::{Limit, Output};
use crate::text::diff::Change;
use crate::text::escape::leading_number;
use crate::text::printf::Spec;

pub struct Custom {
    /// For old, new and common lines.
    lines: [Vec<u8>; 3],
    /// For groups of old, new and common lines, and for those with both old and new.
    groups: [Vec<u8>; 4],
}

/// What a format is being filled in for.
#[derive(Clone, Copy)]
enum Subject<'a> {
    Group(&'a Pair<'a>, &'a Change),
    /// A line, and its number.
    Line(&'a [u8], usize),
}

impl Custom {
    pub fn new(args: &Args) -> Option<Custom> {
        args.last_of(&[
            IFDEF,
            LINE_FORMAT,
            OLD_LINE,
            NEW_LINE,
            SAME_LINE,
            OLD_GROUP,
            NEW_GROUP,
            SAME_GROUP,
            CHANGED_GROUP,
        ])?;
        let lines = [OLD_LINE, NEW_LINE, SAME_LINE]
            .map(|option| args.value(&option).or(args.value(&LINE_FORMAT)).unwrap_or(b"%l\n").to_vec());
        if let Some(name) = args.value(&IFDEF) {
            let groups = [
                "#ifndef @\n%<#endif /* ! @ */\n",
                "#ifdef @\n%>#endif /* @ */\n",
                "%=",
                "#ifndef @\n%<#else /* @ */\n%>#endif /* @ */\n",
            ];
            return Some(Custom {
                lines,
                groups: groups.map(|format| format.as_bytes().replace("@", name.replace("%", "%%"))),
            });
        }
        let changed = args.value(&CHANGED_GROUP);
        let old = args.value(&OLD_GROUP).or(changed).unwrap_or(b"%<");
        let new = args.value(&NEW_GROUP).or(changed).unwrap_or(b"%>");
        let (same, both) = (args.value(&SAME_GROUP).unwrap_or(b"%="), [old, new].concat());
        Some(Custom { lines, groups: [old, new, same, changed.unwrap_or(&both)].map(Vec::from) })
    }

    pub fn write(&self, out: &mut Output, pair: &Pair, run: &Change, is_change: bool) -> Result<()> {
        let kind = match (run.old.is_empty(), run.new.is_empty()) {
            _ if !is_change => 2,
            (false, false) => 3,
            (is_added, _) => usize::from(is_added),
        };
        self.fill(Some(out), &self.groups[kind], Subject::Group(pair, run), None, 0).map(drop)
    }

    /// Fills in `format` up to `end`, and returns what follows that. With no `out` it only passes over it.
    fn fill<'f>(
        &self,
        mut out: Option<&mut Output>,
        mut format: &'f [u8],
        subject: Subject,
        end: Option<u8>,
        depth: usize,
    ) -> Result<&'f [u8]> {
        Limit::Nesting.check(depth)?;
        let mut text = Vec::new();
        loop {
            text.clear();
            format = match (format, subject) {
                ([], _) => return Ok(format),
                ([first, rest @ ..], _) if Some(*first) == end => return Ok(rest),
                ([b'%', b'(', rest @ ..], Subject::Group(..)) => {
                    let (holds, rest) = condition(rest, subject).ok_or_else(|| unknown(format))?;
                    let rest = self.fill(out.as_deref_mut().filter(|_| holds), rest, subject, Some(b':'), depth + 1)?;
                    self.fill(out.as_deref_mut().filter(|_| !holds), rest, subject, Some(b')'), depth + 1)?
                }
                ([b'%', side @ (b'<' | b'>' | b'='), rest @ ..], Subject::Group(pair, run)) => {
                    let (lines, range) = if *side == b'>' { (pair.new, &run.new) } else { (pair.old, &run.old) };
                    let format = &self.lines[b"<>=".find_byte(*side).unwrap_or(0)];
                    for at in range.clone() {
                        self.fill(out.as_deref_mut(), format, Subject::Line(lines[at], at + 1), None, depth)?;
                    }
                    rest
                }
                ([b'%', rest @ ..], _) => directive(rest, subject, &mut text).ok_or_else(|| unknown(format))?,
                ([first, rest @ ..], _) => {
                    text.push(*first);
                    rest
                }
            };
            out.as_deref_mut().map_or(Ok(()), |out| out.write(&text))?;
        }
    }
}

fn unknown(format: &[u8]) -> Error {
    Error::invalid(format!("invalid format directive at '{}'", format.as_bstr()))
}

/// Appends the text of what follows a `%`, and returns the rest of the format.
fn directive<'f>(format: &'f [u8], subject: Subject, text: &mut Vec<u8>) -> Option<&'f [u8]> {
    let used = match (format, subject) {
        ([b'%', ..], _) => (text.push(b'%'), 1).1,
        ([b'L', ..], Subject::Line(line, _)) => (text.extend_from_slice(line), 1).1,
        ([b'l', ..], Subject::Line(line, _)) => (text.extend_from_slice(line.strip_suffix(b"\n").unwrap_or(line)), 1).1,
        ([b'c', b'\'', b'\\', digits @ ..], _) => {
            let (byte, length) = leading_number(digits, 8, 3);
            text.push(byte as u8);
            4 + length
        }
        ([b'c', b'\'', byte, b'\'', ..], _) => (text.push(*byte), 4).1,
        _ => {
            let (spec, used) =
                Spec::parse(format).filter(|(spec, _)| b"doxX".contains(&spec.conversion) && spec.size() < 1024)?;
            spec.unsigned(number(*format.get(used)?, subject)? as u64, text);
            used + 1
        }
    };
    format.get(used..)
}

/// Reads `A=B?`, and says whether it holds.
fn condition<'f>(format: &'f [u8], subject: Subject) -> Option<(bool, &'f [u8])> {
    let (test, rest) = format.split_once_str("?")?;
    let (left, right) = test.split_once_str("=")?;
    let value = |text: &[u8]| match text {
        [letter] if letter.is_ascii_alphabetic() => number(*letter, subject),
        _ => text.to_str().ok()?.parse().ok(),
    };
    Some((value(left)? == value(right)?, rest))
}

/// What a letter stands for: small ones are about the old lines, and capitals about the new.
fn number(letter: u8, subject: Subject) -> Option<usize> {
    let Range { start, end } = match subject {
        Subject::Line(_, number) => return (letter == b'n').then_some(number),
        Subject::Group(_, run) => if letter.is_ascii_lowercase() { &run.old } else { &run.new }.clone(),
    };
    Some([start, start + 1, end, end + 1, end - start][b"eflmn".find_byte(letter.to_ascii_lowercase())?])
}
