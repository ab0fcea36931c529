//! Translates POSIX basic and extended patterns, with the extensions of GNU grep, sed and awk, into the syntax that
//! the engines read. The errors are worded as GNU words them.

use std::fmt::Write;

use bstr::ByteSlice;

use super::{Options, Syntax};
use crate::error::{Error, Result};
use crate::text::escape;

const MOST_REPEATS: u32 = 32767;
const UNMATCHED_BRACKET: &str = "Unmatched [, [^, [:, [., or [=";

/// A character, or a byte that is part of none.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Unit {
    Char(char),
    Byte(u8),
}

impl Unit {
    fn of_byte(byte: u8) -> Unit {
        if byte.is_ascii() { Unit::Char(byte.into()) } else { Unit::Byte(byte) }
    }

    /// Takes the first unit off a text that is not empty.
    fn take(text: &mut &[u8], unicode: bool) -> Unit {
        let (unit, width) = match bstr::decode_utf8(*text) {
            (Some(character), width) if unicode => (Unit::Char(character), width),
            _ => (Unit::of_byte(text[0]), 1),
        };
        *text = &text[width..];
        unit
    }

    fn write(self, out: &mut String, unicode: bool) {
        // Writing to a string cannot fail.
        let _ = match self {
            Unit::Char(c) if regex_syntax::is_meta_character(c) => write!(out, "\\{c}"),
            Unit::Char(c) => out.write_char(c),
            Unit::Byte(byte) if unicode => write!(out, r"(?-u:\x{byte:02X})"),
            Unit::Byte(byte) => write!(out, r"\x{byte:02X}"),
        };
    }
}

/// A pattern that matches exactly this text.
pub fn quote(mut text: &[u8], unicode: bool) -> String {
    let mut out = String::with_capacity(text.len());
    while !text.is_empty() {
        Unit::take(&mut text, unicode).write(&mut out, unicode);
    }
    out
}

/// Translates patterns that will be joined as alternatives, so it numbers their groups in one series.
pub struct Translator<'a> {
    options: Options,
    unicode: bool,
    pub saw_back_reference: bool,
    rest: &'a [u8],
    out: String,
    groups: usize,
    groups_before_pattern: usize,
    /// The number of each open group, and where it starts in `out`.
    open: Vec<(usize, usize)>,
    /// Where the thing that a repeat would apply to starts in `out`.
    atom: Option<usize>,
    /// The atom needs brackets before it can be repeated.
    atom_is_compound: bool,
    at_branch_start: bool,
}

impl<'a> Translator<'a> {
    pub fn new(options: Options, unicode: bool) -> Translator<'a> {
        Translator {
            options,
            unicode,
            saw_back_reference: false,
            rest: &[],
            out: String::new(),
            groups: 0,
            groups_before_pattern: 0,
            open: Vec::new(),
            atom: None,
            atom_is_compound: false,
            at_branch_start: true,
        }
    }

    pub fn translate(&mut self, pattern: &'a [u8]) -> Result<String> {
        self.rest = pattern;
        self.groups_before_pattern = self.groups;
        self.start_branch("");
        while !self.rest.is_empty() {
            self.step()?;
        }
        if !self.open.is_empty() {
            return Err(Error::invalid(r"Unmatched ( or \("));
        }
        Ok(std::mem::take(&mut self.out))
    }

    fn is_basic(&self) -> bool {
        self.options.syntax == Syntax::Basic
    }

    fn is_awk(&self) -> bool {
        self.options.syntax == Syntax::Awk
    }

    fn eat(&mut self, prefix: &[u8]) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    /// Takes an operator that has a backslash in basic syntax and none in extended.
    fn eat_operator(&mut self, operator: u8) -> bool {
        if self.is_basic() { self.eat(&[b'\\', operator]) } else { self.eat(&[operator]) }
    }

    fn step(&mut self) -> Result<()> {
        if self.eat_operator(b'(') {
            self.groups += 1;
            self.open.push((self.groups, self.out.len()));
            self.start_branch("(");
        } else if self.eat_operator(b')') {
            self.close_group()?;
        } else if self.eat_operator(b'|') {
            self.start_branch("|");
        } else if self.eat_operator(b'{') {
            self.interval()?;
        } else if self.eat_operator(b'+') {
            self.repeat("+")?;
        } else if self.eat_operator(b'?') {
            self.repeat("?")?;
        } else {
            let ends_branch = |rest: &[u8]| rest.is_empty() || rest.starts_with(br"\)") || rest.starts_with(br"\|");
            match Unit::take(&mut self.rest, self.unicode) {
                Unit::Char('*') => self.repeat("*")?,
                Unit::Char('.') => self.push_atom("."),
                Unit::Char('[') => self.bracket()?,
                Unit::Char('\\') => self.escape()?,
                Unit::Char('^') if !self.is_basic() || self.at_branch_start => self.push_anchor("^"),
                Unit::Char('$') if !self.is_basic() || ends_branch(self.rest) => self.push_anchor("$"),
                unit => self.push_unit(unit),
            }
        }
        Ok(())
    }

    fn start_branch(&mut self, text: &str) {
        self.push_anchor(text);
        self.at_branch_start = true;
    }

    fn push_anchor(&mut self, text: &str) {
        self.push_atom(text);
        self.atom = None;
    }

    fn push_atom(&mut self, text: &str) {
        self.atom = Some(self.out.len());
        self.atom_is_compound = false;
        self.at_branch_start = false;
        self.out.push_str(text);
    }

    fn push_unit(&mut self, unit: Unit) {
        self.push_atom("");
        unit.write(&mut self.out, self.unicode);
    }

    fn close_group(&mut self) -> Result<()> {
        match self.open.pop() {
            Some((_, start)) => {
                self.push_atom(")");
                self.atom = Some(start);
            }
            None if self.is_basic() || self.options.sed => return Err(Error::invalid(r"Unmatched ) or \)")),
            None => self.push_unit(Unit::Char(')')),
        }
        Ok(())
    }

    fn repeat(&mut self, operator: &str) -> Result<()> {
        match self.atom {
            Some(start) => {
                // `a*?` and `a++` are repeats of repeats here, and not Perl's lazy and possessive ones.
                if self.atom_is_compound {
                    self.out.insert_str(start, "(?:");
                    self.out.push(')');
                }
                self.out.push_str(operator);
                self.atom_is_compound = true;
            }
            None if self.options.sed && (!self.is_basic() || operator.len() > 1) => {
                return Err(Error::invalid("Invalid preceding regular expression"));
            }
            None if self.is_basic() || self.is_awk() => operator.chars().for_each(|c| self.push_unit(Unit::Char(c))),
            None => {}
        }
        Ok(())
    }

    fn interval(&mut self) -> Result<()> {
        let close: &[u8] = if self.is_basic() { br"\}" } else { b"}" };
        let end = self.rest.find(close);
        let Some((end, (min, max))) = end.and_then(|end| Some((end, parse_bounds(&self.rest[..end])?))) else {
            if self.is_basic() || self.options.sed {
                return Err(Error::invalid(if end.is_some() { r"Invalid content of \{\}" } else { r"Unmatched \{" }));
            }
            self.push_unit(Unit::Char('{'));
            return Ok(());
        };
        self.rest = &self.rest[end + close.len()..];
        match max {
            _ if max.unwrap_or(min) > MOST_REPEATS => Err(Error::invalid("Regular expression too big")),
            Some(max) if max < min => Err(Error::invalid(r"Invalid content of \{\}")),
            Some(max) if max == min => self.repeat(&format!("{{{min}}}")),
            Some(max) => self.repeat(&format!("{{{min},{max}}}")),
            None => self.repeat(&format!("{{{min},}}")),
        }
    }

    fn escape(&mut self) -> Result<()> {
        if self.rest.is_empty() {
            return Err(Error::invalid("Trailing backslash"));
        }
        if let Some(unit) = self.character_escape() {
            self.push_unit(unit);
            return Ok(());
        }
        match Unit::take(&mut self.rest, self.unicode) {
            Unit::Char(class @ ('s' | 'S')) => {
                let members = named_class(b"space", self.unicode, false)?;
                self.push_atom(&format!("[{}{members}]", if class == 'S' { "^" } else { "" }))
            }
            Unit::Char(class @ ('w' | 'W')) => self.push_atom(&format!("\\{class}")),
            Unit::Char(edge @ ('b' | 'B' | '<' | '>')) => self.push_anchor(&format!("\\{edge}")),
            Unit::Char('y') if self.is_awk() => self.push_anchor(r"\b"),
            Unit::Char('`') => self.push_anchor(r"\A"),
            Unit::Char('\'') => self.push_anchor(r"\z"),
            Unit::Char(digit @ '1'..='9') if !self.is_awk() => {
                let group = self.groups_before_pattern + usize::from(digit as u8 - b'0');
                if group > self.groups || self.open.iter().any(|&(open, _)| open == group) {
                    return Err(Error::invalid("Invalid back reference"));
                }
                self.saw_back_reference = true;
                self.push_atom(&format!(r"(?:\{group})"));
            }
            unit => self.push_unit(unit),
        }
        Ok(())
    }

    /// After a backslash, takes one of sed's or awk's names for a character. Escaped bytes may spell one in UTF-8.
    fn character_escape(&mut self) -> Option<Unit> {
        let first = self.byte_escape()?;
        let after_first = self.rest;
        let mut bytes = vec![first];
        while self.unicode && !first.is_ascii() && bytes.len() < 4 && self.eat(b"\\") {
            let Some(byte) = self.byte_escape() else { break };
            bytes.push(byte);
            if let (Some(character), _) = bstr::decode_utf8(&bytes) {
                return Some(Unit::Char(character));
            }
        }
        self.rest = after_first;
        Some(Unit::of_byte(first))
    }

    fn byte_escape(&mut self) -> Option<u8> {
        let (byte, length) = match self.rest {
            _ if self.options.sed => sed_escape(self.rest)?,
            [b'b', ..] if self.is_awk() => (8, 1),
            [b'0'..=b'7', ..] if self.is_awk() => leading_number(self.rest, 8, 3)?,
            [b'c' | b'd' | b'o', ..] => return None,
            _ if self.is_awk() => sed_escape(self.rest)?,
            _ => return None,
        };
        self.rest = &self.rest[length..];
        Some(byte)
    }

    fn bracket(&mut self) -> Result<()> {
        let negated = self.eat(b"^");
        let whole = self.rest;
        let mut set = String::new();
        let mut stray_bytes = String::new();
        while self.rest.len() == whole.len() || !self.eat(b"]") {
            if self.eat(b"[:") {
                let name = self.take_until(b":]")?;
                set.push_str(&named_class(name, self.unicode, self.options.ignore_case)?);
                continue;
            }
            let low = self.bracket_unit()?;
            let is_range = !self.rest.starts_with(b"-]") && self.eat(b"-");
            let high = if is_range { self.bracket_unit()? } else { low };
            if high < low {
                return Err(Error::invalid("Invalid range end"));
            }
            self.push_range(low, high, &mut set, &mut stray_bytes);
        }
        if let [b':', name @ .., b':', b']'] = &whole[..whole.len() - self.rest.len()]
            && !self.is_awk()
            && !name.is_empty()
            && name.iter().all(u8::is_ascii_alphabetic)
        {
            return Err(Error::invalid("character class syntax is [[:space:]], not [:space:]"));
        }
        self.push_atom(&match (negated, set.is_empty(), stray_bytes.is_empty()) {
            (true, true, _) => ".".to_owned(),
            (true, false, _) if self.options.multiline => format!(r"[^{set}\n]"),
            (true, false, _) => format!("[^{set}]"),
            (false, _, true) => format!("[{set}]"),
            (false, true, false) => format!("(?-u:[{stray_bytes}])"),
            (false, false, false) => format!("(?:[{set}]|(?-u:[{stray_bytes}]))"),
        });
        Ok(())
    }

    /// A Unicode class can't hold bytes that are no characters, so those are gathered apart.
    fn push_range(&self, low: Unit, high: Unit, set: &mut String, stray_bytes: &mut String) {
        let out = if self.unicode && matches!(high, Unit::Byte(_)) { stray_bytes } else { set };
        low.write(out, false);
        if high != low {
            out.push('-');
            high.write(out, false);
        }
    }

    fn take_until(&mut self, end: &[u8]) -> Result<&'a [u8]> {
        let (taken, rest) = self.rest.split_once_str(end).ok_or_else(|| Error::invalid(UNMATCHED_BRACKET))?;
        self.rest = rest;
        Ok(taken)
    }

    fn bracket_unit(&mut self) -> Result<Unit> {
        if let [b'[', mark @ (b'.' | b'='), ..] = *self.rest {
            self.rest = &self.rest[2..];
            let mut name = self.take_until(&[mark, b']'])?;
            let unit = (!name.is_empty()).then(|| Unit::take(&mut name, self.unicode));
            return unit.filter(|_| name.is_empty()).ok_or_else(|| Error::invalid("Invalid collation character"));
        }
        if self.eat(b"\\") {
            match self.character_escape() {
                Some(unit) => return Ok(unit),
                None if self.is_awk() => {}
                None => return Ok(Unit::Char('\\')),
            }
        }
        if self.rest.is_empty() {
            return Err(Error::invalid(UNMATCHED_BRACKET));
        }
        Ok(Unit::take(&mut self.rest, self.unicode))
    }
}

/// Reads what follows a backslash as one of sed's names for a byte, and gives the byte and the name's length.
pub fn sed_escape(text: &[u8]) -> Option<(u8, usize)> {
    let number = |radix, most| leading_number(&text[1..], radix, most).map(|(byte, length)| (byte, length + 1));
    match *text {
        [letter @ (b'a' | b'f' | b'n' | b'r' | b't' | b'v'), ..] => Some((escape::control(letter)?, 1)),
        [b'c', letter, ..] => Some((letter.to_ascii_uppercase() ^ 0x40, 2)),
        [b'd', ..] => number(10, 3),
        [b'o', ..] => number(8, 3),
        [b'x', ..] => number(16, 2),
        _ => None,
    }
}

/// The low byte of the number that a text starts with, and how many digits it has.
pub fn leading_number(text: &[u8], radix: u32, most_digits: usize) -> Option<(u8, usize)> {
    let (value, length) = escape::leading_number(text, radix, most_digits);
    (length > 0).then_some((value as u8, length))
}

fn parse_bounds(text: &[u8]) -> Option<(u32, Option<u32>)> {
    let number = |digits: &[u8]| {
        let push = |value: u32, &byte| Some(value.saturating_mul(10).saturating_add(char::from(byte).to_digit(10)?));
        digits.iter().try_fold(0, push)
    };
    match text.split_once_str(",") {
        None if text.is_empty() => None,
        None => number(text).map(|count| (count, Some(count))),
        Some((min, [])) => Some((number(min)?, None)),
        Some((min, max)) => Some((number(min)?, Some(number(max)?))),
    }
}

/// The members of `[:name:]`, as glibc's C.UTF-8 has them.
fn named_class(name: &[u8], unicode: bool, ignore_case: bool) -> Result<String> {
    let wide = match name {
        b"upper" | b"lower" if ignore_case => r"\p{Alphabetic}",
        b"alpha" => r"\p{Alphabetic}",
        b"alnum" => r"\p{Alphabetic}\p{Nd}",
        b"upper" => r"\p{Uppercase}",
        b"lower" => r"\p{Lowercase}",
        b"space" => r"[\s--[\x{85}\x{A0}\x{2007}\x{202F}]]",
        b"blank" => r"[\p{Zs}--[\x{A0}\x{2007}\x{202F}]]",
        b"punct" => r"[\p{P}\p{S}\p{No}\p{Cf}\x{A0}--\p{Alphabetic}]",
        b"print" => r"[^\p{Cc}\x{2028}\x{2029}]",
        b"graph" => r"[^\p{Cc}\s]\x{A0}",
        b"cntrl" => r"\p{Cc}",
        b"digit" | b"xdigit" => "",
        _ => return Err(Error::invalid("Invalid character class name")),
    };
    Ok(format!("[:{}:]{}", name.as_bstr(), if unicode { wide } else { "" }))
}
