//! Formatting selected lines, in grep's way or ripgrep's.

use std::ops::Range;

use bstr::ByteSlice;
use parking_lot::Mutex;

use super::json;
use super::select::Selector;
use crate::error::Result;
use crate::text::regex::{Captures, Regex};
use crate::vfs::Fs;

/// The escape sequences that start each colour, and the one that ends any.
pub struct Colors {
    pub name: String,
    pub number: String,
    /// For columns and byte offsets.
    pub position: String,
    pub separator: String,
    pub found: String,
    pub reset: &'static str,
}

/// `grep -T`: numbers are as wide as the largest that the file could need, and a tab follows them.
pub struct Alignment {
    fs: Fs,
    /// The last file asked about, and its size.
    latest: Mutex<(Vec<u8>, u64)>,
}

impl Alignment {
    pub fn new(fs: &Fs) -> Alignment {
        Alignment { fs: fs.clone(), latest: Mutex::default() }
    }

    fn width(&self, name: &[u8], counts_lines: bool) -> usize {
        let mut latest = self.latest.lock();
        if latest.0 != name {
            let size = self
                .fs
                .stat(name)
                .or_else(|_| self.fs.stat(b"/dev/stdin"))
                .ok()
                .filter(|own| own.is_file())
                .and_then(|own| own.size);
            *latest = (name.to_vec(), size.unwrap_or(i64::MAX as u64));
        }
        (latest.1 + u64::from(counts_lines)).max(1).ilog10() as usize + 1
    }
}

#[derive(Default)]
pub struct Printer {
    /// Words its notes on binary files as ripgrep does.
    pub ripgrep: bool,
    pub json: bool,
    pub names: bool,
    /// Puts the name above a file's lines.
    pub heading: bool,
    pub null_after_name: bool,
    /// Spells out the control characters in names.
    pub on_terminal: bool,
    pub line_numbers: bool,
    pub columns: bool,
    pub byte_offsets: bool,
    pub alignment: Option<Alignment>,
    /// Ends what is not a line of the file with a carriage return too.
    pub crlf: bool,
    pub only_matching: bool,
    /// Prints a line once for each match in it.
    pub per_match: bool,
    pub trim: bool,
    /// Leaves out lines that are not UTF-8.
    pub only_text: bool,
    pub replacement: Option<Vec<u8>>,
    pub max_columns: Option<usize>,
    pub preview_long_lines: bool,
    pub colors: Option<Colors>,
    /// The line between groups of context.
    pub group_separator: Option<Vec<u8>>,
    pub match_separator: Vec<u8>,
    pub context_separator: Vec<u8>,
}

/// A line to print, or the lines that one match spans.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub name: &'a [u8],
    /// With its terminator.
    pub text: &'a [u8],
    /// What to look for matches in: the text, and in a multiline search some of what follows.
    pub haystack: &'a [u8],
    pub number: u64,
    pub offset: u64,
    pub is_context: bool,
}

impl Printer {
    pub fn needs_position(&self) -> bool {
        self.line_numbers || self.byte_offsets || self.json
    }

    /// Whether the output depends on where in a line the matches are.
    fn needs_matches(&self) -> bool {
        self.only_matching || self.per_match || self.columns || self.colors.is_some() || self.replacement.is_some()
    }

    /// Whether a selected line is printed just as it is.
    pub fn is_bare(&self) -> bool {
        !(self.needs_position() || self.needs_matches() || self.names || self.trim || self.max_columns.is_some())
    }

    pub fn is_printable(&self, text: &[u8]) -> bool {
        !self.only_text || text.is_ascii() || text.is_utf8()
    }

    /// Prints a line. Returns false if some of it was left out for not being text.
    pub fn line(&self, selector: &Selector, line: Line, out: &mut Vec<u8>) -> Result<bool> {
        let body = selector.trim(line.text);
        if self.json {
            json::line(&selector.regex, &line, self.replacement.as_deref(), out)?;
            return Ok(true);
        }
        if !self.needs_matches() && !selector.multiline {
            return Ok(self.row(&line, None, body, &[], selector.terminator, out));
        }
        let has_matches = line.is_context == selector.invert;
        let mut replaced = Vec::new();
        let (body, found) = match &self.replacement {
            _ if !has_matches => (body, Vec::new()),
            Some(template) => {
                let found = replace(&selector.regex, &line, template, &mut replaced)?;
                (selector.trim(&replaced), found)
            }
            None => (body, matches(&selector.regex, &line)?),
        };
        if !(self.only_matching || self.per_match) || self.ripgrep && !has_matches {
            let column = found.first().map(|first| first.start + 1);
            return Ok(self.rows(selector, line, column, body, &found, out));
        }
        let mut is_whole = true;
        for found in found.iter().filter(|found| self.ripgrep || !found.is_empty()) {
            let found = found.start.min(body.len())..found.end.min(body.len());
            let row_start = if selector.multiline { selector.line_start(body, found.start) } else { 0 };
            let number = line.number + selector.count_terminators(&body[..row_start]);
            let shown = match self.only_matching {
                true => found.clone(),
                false => {
                    row_start..row_start + selector.trim(&body[row_start..selector.line_end(body, found.start)]).len()
                }
            };
            let line = Line { number, offset: line.offset + found.start as u64, ..line };
            let within = found.start - shown.start..found.end - shown.start;
            is_whole &= self.rows(selector, line, Some(found.start - row_start + 1), &body[shown], &[within], out);
        }
        Ok(is_whole)
    }

    /// Prints text that in a multiline search may be several lines.
    fn rows(
        &self,
        selector: &Selector,
        mut line: Line,
        column: Option<usize>,
        body: &[u8],
        found: &[Range<usize>],
        out: &mut Vec<u8>,
    ) -> bool {
        if !selector.multiline {
            return self.row(&line, column, body, found, selector.terminator, out);
        }
        let mut start = 0;
        for row in body.split(|&byte| byte == selector.terminator) {
            let rest = &found[found.partition_point(|it| it.end <= start)..];
            let within = rest.iter().take_while(|it| it.start < start + row.len());
            let within: Vec<_> = within.map(|it| it.start.saturating_sub(start)..it.end - start).collect();
            self.row(&line, column, row, &within, selector.terminator, out);
            start += row.len() + 1;
            line = Line { number: line.number + 1, offset: line.offset + row.len() as u64 + 1, ..line };
        }
        true
    }

    fn row(
        &self,
        line: &Line,
        column: Option<usize>,
        text: &[u8],
        found: &[Range<usize>],
        end: u8,
        out: &mut Vec<u8>,
    ) -> bool {
        if !self.is_printable(text) {
            return false;
        }
        self.prefix(line, column, !text.is_empty(), out);
        let start = if self.trim { text.len() - text.trim_ascii_start().len() } else { 0 };
        match self.max_columns.filter(|&most| text.len() - start + usize::from(!self.only_matching) > most) {
            None => self.highlight(text, start, found, out),
            Some(most) if self.preview_long_lines => {
                let cut = text[start..].grapheme_indices().take(most).last().map_or(start, |(_, end, _)| start + end);
                self.highlight(&text[..cut], start, found, out);
                let note = match found.iter().filter(|it| it.start >= cut).count() {
                    _ if found.is_empty() => " [... omitted end of long line]".to_owned(),
                    1 => " [... 1 more match]".to_owned(),
                    more => format!(" [... {more} more matches]"),
                };
                out.extend_from_slice(note.as_bytes());
            }
            Some(_) if line.is_context => out.extend_from_slice(b"[Omitted long context line]"),
            Some(_) if found.is_empty() || self.only_matching => out.extend_from_slice(b"[Omitted long matching line]"),
            Some(_) => out.extend_from_slice(format!("[Omitted long line with {} matches]", found.len()).as_bytes()),
        }
        if self.crlf && !text.ends_with(b"\r") && (self.only_matching || !line.text.ends_with(b"\n")) {
            out.push(b'\r');
        }
        out.push(end);
        true
    }

    fn prefix(&self, line: &Line, column: Option<usize>, has_text: bool, out: &mut Vec<u8>) {
        let start = out.len();
        let separator = if line.is_context { &self.context_separator } else { &self.match_separator };
        if self.names && !self.heading {
            self.name(line.name, separator, out);
        }
        let numbers = [
            self.line_numbers.then_some(line.number),
            column.filter(|_| self.columns).map(|column| column as u64),
            self.byte_offsets.then_some(line.offset),
        ];
        for (index, number) in numbers.into_iter().enumerate() {
            let Some(number) = number else { continue };
            let color: fn(&Colors) -> &str = if index == 0 { |it| &it.number } else { |it| &it.position };
            match &self.alignment {
                None => self.paint(color, itoa::Buffer::new().format(number).as_bytes(), out),
                Some(alignment) => {
                    let width = alignment.width(line.name, self.line_numbers);
                    self.paint(color, format!("{number:width$}").as_bytes(), out);
                }
            }
            self.paint(|colors| &colors.separator, separator, out);
        }
        if self.alignment.is_some() && has_text && out.len() > start {
            out.push(b'\t');
        }
    }

    /// Prints a file's name, and then `after` or a NUL.
    pub fn name(&self, name: &[u8], after: &[u8], out: &mut Vec<u8>) {
        let shown = self.on_terminal.then(|| crate::text::quote::harmless(name));
        self.paint(|colors| &colors.name, shown.as_ref().map_or(name, String::as_bytes), out);
        match after {
            _ if self.null_after_name => out.push(0),
            b"\n" => self.end_line(out),
            _ => self.paint(|colors| &colors.separator, after, out),
        }
    }

    pub fn separate_groups(&self, out: &mut Vec<u8>) {
        if let Some(separator) = &self.group_separator {
            self.paint(|colors| &colors.separator, separator, out);
            self.end_line(out);
        }
    }

    pub fn end_line(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(if self.crlf { b"\r\n" } else { b"\n" });
    }

    fn highlight(&self, text: &[u8], mut start: usize, found: &[Range<usize>], out: &mut Vec<u8>) {
        for found in found.iter().filter(|_| self.colors.is_some()) {
            let found = found.start.clamp(start, text.len())..found.end.clamp(start, text.len());
            if !found.is_empty() {
                out.extend_from_slice(&text[start..found.start]);
                start = found.end;
                self.paint(|colors| &colors.found, &text[found], out);
            }
        }
        out.extend_from_slice(&text[start..]);
    }

    #[inline]
    fn paint(&self, color: impl Fn(&Colors) -> &str, text: &[u8], out: &mut Vec<u8>) {
        match self.colors.as_ref().filter(|colors| !color(colors).is_empty()) {
            Some(colors) => out.extend([color(colors).as_bytes(), text, colors.reset.as_bytes()].concat()),
            None => out.extend_from_slice(text),
        }
    }
}

/// Where the matches are in a line.
pub fn matches(regex: &Regex, line: &Line) -> Result<Vec<Range<usize>>> {
    let mut scan = regex.scan(line.haystack)?;
    let mut all = Vec::new();
    while let Some(found) = scan.next_match()?.filter(|found| line.holds(found)) {
        all.push(found.start..found.end.min(line.text.len()));
    }
    Ok(all)
}

impl Line<'_> {
    fn holds(&self, found: &Range<usize>) -> bool {
        found.start < self.text.len() || self.haystack.len() <= self.text.len() && found.start == self.haystack.len()
    }
}

/// Writes a line with each match replaced, and returns where the replacements are.
pub fn replace(regex: &Regex, line: &Line, template: &[u8], out: &mut Vec<u8>) -> Result<Vec<Range<usize>>> {
    let mut scan = regex.scan(line.haystack)?;
    let (mut captures, mut all, mut copied) = (Captures::default(), Vec::new(), 0);
    while let Some(found) = scan.next_captures(&mut captures)?.filter(|found| line.holds(found)) {
        out.extend_from_slice(&line.text[copied..found.start]);
        let start = out.len();
        regex_automata::util::interpolate::bytes(
            template,
            |group, out| out.extend_from_slice(captures.text(group.min(regex.group_count()), line.haystack)),
            |name| regex.group_names().iter().position(|known| known.as_deref() == Some(name)),
            out,
        );
        all.push(start..out.len());
        copied = found.end.min(line.text.len());
    }
    out.extend_from_slice(&line.text[copied..]);
    Ok(all)
}
