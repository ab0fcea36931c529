//! Collecting the pieces of an expanded word, and splitting them at `IFS`.

use std::ops::Range;

use smallvec::SmallVec;

use crate::error::Result;
use crate::stream::{self, Limit};
use crate::syntax::Text;
use crate::text::{glob, regex};

/// The field separators.
#[derive(Clone)]
pub struct Ifs {
    text: Text,
    /// A bit for each ASCII character.
    ascii: [u64; 2],
}

impl Ifs {
    /// From the value of `IFS`.
    pub fn new(value: Option<Text>) -> Ifs {
        let text = value.unwrap_or(Text::short(b" \t\n"));
        let mut ascii = [0; 2];
        for byte in text.iter().filter(|byte| byte.is_ascii()) {
            ascii[usize::from(byte / 64)] |= 1 << (byte % 64);
        }
        Ifs { ascii, text }
    }

    #[inline]
    fn has_ascii(&self, byte: u8) -> bool {
        self.ascii[usize::from(byte / 64 % 2)] >> (byte % 64) & 1 == 1
    }

    /// Where the first separator at or after `from` starts, or the length of `text`.
    #[inline]
    pub fn find(&self, text: &[u8], from: usize) -> usize {
        let separates =
            |at: usize| if text[at].is_ascii() { self.has_ascii(text[at]) } else { self.length_at(&text[at..]) > 0 };
        (from..text.len()).find(|&at| separates(at)).unwrap_or(text.len())
    }

    /// The length of the separator that starts `text`, or 0.
    #[inline]
    pub fn length_at(&self, text: &[u8]) -> usize {
        match text.first() {
            Some(&byte) if byte.is_ascii() => self.has_ascii(byte).into(),
            Some(_) if !self.text.is_ascii() => {
                let character = &text[..bstr::decode_utf8(text).1];
                super::characters(&self.text).find(|separator| *separator == character).map_or(0, <[u8]>::len)
            }
            _ => 0,
        }
    }

    #[inline]
    pub fn is_blank(&self, byte: u8) -> bool {
        matches!(byte, b' ' | b'\t'..=b'\r') && self.has_ascii(byte)
    }

    /// What `"$*"` puts between words.
    pub fn joiner(&self) -> &[u8] {
        super::characters(&self.text).next().unwrap_or_default()
    }
}

/// Where a piece of a word came from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Quoted,
    /// Unquoted text of the script: it may be a pattern, but is not split.
    Literal,
    /// The result of an unquoted expansion: it is split, and may be a pattern.
    Expanded,
}

/// What a word is expanded for.
pub enum Purpose {
    String,
    Pattern,
    TracedPattern,
    Regex,
    /// The replacement in `${x/a/b}`, where only an unquoted `&` stands for the match.
    Replacement,
    Fields(Box<Splitter>),
}

pub struct Collector {
    pub text: Text,
    pub purpose: Purpose,
}

pub struct Splitter {
    ifs: Ifs,
    pub fields: Vec<Text>,
    /// The fields that may be patterns, by their place in `fields`, with their quoted parts escaped.
    pub patterns: Vec<(usize, Vec<u8>)>,
    quoted: SmallVec<Range<usize>, 4>,
    /// The current field exists, even if it is empty.
    started: bool,
    has_wildcard: bool,
    /// The last field ended at white space, which a separator of the other kind joins.
    after_blank: bool,
    bytes: usize,
}

impl Collector {
    pub fn new(purpose: Purpose) -> Collector {
        Collector { text: Text::default(), purpose }
    }

    /// Adds fields to those in `fields`.
    pub fn splitting(ifs: Ifs, fields: Vec<Text>) -> Collector {
        let (patterns, quoted) = Default::default();
        let splitter = Splitter {
            ifs,
            fields,
            patterns,
            quoted,
            started: false,
            has_wildcard: false,
            after_blank: false,
            bytes: 0,
        };
        Collector::new(Purpose::Fields(Box::new(splitter)))
    }

    pub fn splits(&self) -> bool {
        matches!(self.purpose, Purpose::Fields(_))
    }

    #[inline]
    pub fn push(&mut self, piece: &Text, origin: Origin) -> Result<()> {
        if self.text.len() + piece.len() > 256 {
            Limit::String.check(self.text.len() + piece.len())?;
        }
        match (&mut self.purpose, origin) {
            (Purpose::Fields(splitter), _) => return splitter.push(&mut self.text, piece, origin),
            (Purpose::Pattern, Origin::Quoted) => {
                let mut escaped = Vec::new();
                glob::escape(piece, &mut escaped);
                self.text.push(&escaped);
            }
            (Purpose::TracedPattern, Origin::Quoted) => {
                super::characters(piece).for_each(|character| self.text.push(&[b"\\", character].concat()));
            }
            (Purpose::Regex, Origin::Quoted) if in_brackets(&self.text) => self.text.push(piece),
            (Purpose::Regex, Origin::Quoted) => self.text.push(&regex::escape(piece)),
            (Purpose::Replacement, Origin::Quoted) => escape(piece, b"&\\", &mut self.text),
            _ => append(&mut self.text, piece),
        }
        Ok(())
    }

    /// Ends the current field, if there is one.
    pub fn end_field(&mut self) -> Result<()> {
        match &mut self.purpose {
            Purpose::Fields(splitter) if splitter.started => splitter.emit(&mut self.text),
            _ => Ok(()),
        }
    }
}

#[inline]
pub fn may_be_pattern(text: &[u8]) -> bool {
    text.iter().any(|byte| matches!(byte, b'*' | b'?' | b'[' | b'('))
}

#[inline]
fn append(text: &mut Text, piece: &Text) {
    if text.is_empty() { text.clone_from(piece) } else { text.push(piece) }
}

/// Appends `piece` with a backslash before each byte that is in `special`.
pub fn escape(piece: &[u8], special: &[u8], out: &mut Text) {
    for run in piece.split_inclusive(|byte| special.contains(byte)) {
        match run {
            [before @ .., last] if special.contains(last) => {
                out.push(before);
                out.push(&[b'\\', *last]);
            }
            _ => out.push(run),
        }
    }
}

/// Whether a regex that starts with `text` is inside a bracket expression, where nothing needs escaping.
fn in_brackets(mut text: &[u8]) -> bool {
    let mut inside = false;
    loop {
        text = match (text, inside) {
            ([], _) => return inside,
            ([b'\\', _, rest @ ..], false) => rest,
            ([b'[', b':', rest @ ..], true) => {
                rest.iter().position(|&byte| byte == b']').map_or(rest, |end| &rest[end + 1..])
            }
            ([b'[', b'^', b']', rest @ ..] | [b'[', b']', rest @ ..] | [b'[', rest @ ..], false)
            | ([b']', rest @ ..], true) => {
                inside = !inside;
                rest
            }
            ([_, rest @ ..], _) => rest,
        };
    }
}

impl Splitter {
    fn push(&mut self, field: &mut Text, piece: &Text, origin: Origin) -> Result<()> {
        if origin == Origin::Quoted {
            self.quoted.push(field.len()..field.len() + piece.len());
            append(field, piece);
            (self.started, self.after_blank) = (true, false);
            return Ok(());
        }
        let mut start = 0;
        loop {
            let end = if origin == Origin::Expanded { self.ifs.find(piece, start) } else { piece.len() };
            self.unquoted(field, &piece[start..end]);
            let Some(&separator) = piece.get(end) else { return Ok(()) };
            let blank = self.ifs.is_blank(separator);
            let after_blank = blank && (self.started || self.after_blank);
            if self.started || !(blank || self.after_blank) {
                self.emit(field)?;
            }
            (self.after_blank, start) = (after_blank, end + self.ifs.length_at(&piece[end..]));
        }
    }

    fn unquoted(&mut self, field: &mut Text, text: &[u8]) {
        if !text.is_empty() {
            self.has_wildcard |= may_be_pattern(text);
            field.push(text);
            (self.started, self.after_blank) = (true, false);
        }
    }

    fn emit(&mut self, field: &mut Text) -> Result<()> {
        if self.has_wildcard {
            let (mut pattern, mut done) = (Vec::new(), 0);
            for range in &self.quoted {
                pattern.extend_from_slice(&field[done..range.start]);
                glob::escape(&field[range.clone()], &mut pattern);
                done = range.end;
            }
            pattern.extend_from_slice(&field[done..]);
            self.patterns.push((self.fields.len(), pattern));
        }
        self.bytes += field.len();
        if self.fields.len() % 1024 == 1023 || field.len() > 4096 {
            stream::check()?;
            Limit::Memory.check(self.bytes)?;
        }
        Limit::Words.check(self.fields.len() + 1)?;
        self.fields.push(std::mem::take(field));
        self.quoted.clear();
        (self.started, self.has_wildcard, self.after_blank) = (false, false, false);
        Ok(())
    }
}
