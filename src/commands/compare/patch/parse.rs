//! Reads patches in the unified, git, context and normal formats, passing over any other text.

use bstr::{BString, ByteSlice};

use crate::error::{Error, Result};
use crate::text::escape::{self, Dialect};

/// The changes to one file.
#[derive(Default)]
pub struct FilePatch<'a> {
    pub names: [Option<BString>; 2],
    /// Whether the file is said not to exist before, and after.
    pub absent: [bool; 2],
    /// Whether its time is the epoch, which means the same if it has no lines.
    undated: [bool; 2],
    pub modes: [Option<u32>; 2],
    /// `renamed` or `copied`, in a git patch.
    pub moved: Option<&'static str>,
    pub is_git: bool,
    pub is_binary: bool,
    pub hunks: Vec<Hunk<'a>>,
}

pub struct Hunk<'a> {
    /// Where it starts in the old and the new file, from 0.
    pub starts: [usize; 2],
    /// Each line after its mark: a space, `-` or `+`.
    pub lines: Vec<(u8, &'a [u8])>,
}

impl FilePatch<'_> {
    pub fn reverse(&mut self) {
        self.names.reverse();
        self.absent.reverse();
        self.modes.reverse();
        for hunk in &mut self.hunks {
            hunk.starts.reverse();
            hunk.lines.iter_mut().filter(|line| line.0 != b' ').for_each(|line| line.0 = b'+' + b'-' - line.0);
            hunk.lines
                .chunk_by_mut(|a, b| a.0 != b' ' && b.0 != b' ')
                .for_each(|run| run.sort_by_key(|line| line.0 == b'+'));
        }
    }

    fn set_name(&mut self, side: usize, text: &[u8]) {
        let text = text.trim_ascii();
        let (name, time) = text
            .split_once_str("\t")
            .or_else(|| text.split_once_str(" ").filter(|_| !self.is_git && text[0] != b'"'))
            .unwrap_or((text, b""));
        let mut plain = Vec::new();
        match name.strip_prefix(b"\"").and_then(|name| name.strip_suffix(b"\"")) {
            Some(inside) => drop(escape::decode(inside, Dialect::Format, &mut plain)),
            None => plain = name.to_vec(),
        }
        self.absent[side] |= name == b"/dev/null";
        self.undated[side] = time.starts_with(b"1970-01-01 00:00:00") || time.starts_with(b"1969-12-31");
        if name != b"/dev/null" {
            self.names[side] = Some(plain.into());
        }
    }

    fn take_git_header(&mut self, line: &[u8]) {
        let mode = line.fields().last().and_then(|mode| u32::from_str_radix(mode.to_str().ok()?, 8).ok());
        match line.fields().take(2).collect::<Vec<_>>()[..] {
            [b"old", b"mode"] => self.modes[0] = mode,
            [b"new", b"mode"] => self.modes[1] = mode,
            [b"new", b"file"] => (self.modes[1], self.absent[0]) = (mode, true),
            [b"deleted", b"file"] => (self.modes[0], self.absent[1]) = (mode, true),
            [b"rename", b"from"] => self.moved = Some("renamed"),
            [b"copy", b"from"] => self.moved = Some("copied"),
            [b"GIT", b"binary"] | [b"Binary", b"files"] => self.is_binary = true,
            _ => {}
        }
    }
}

struct Parser<'a> {
    lines: Vec<&'a [u8]>,
    next: usize,
}

pub fn parse(text: &[u8]) -> Result<Vec<FilePatch<'_>>> {
    let mut parser = Parser { lines: text.lines_with_terminator().collect(), next: 0 };
    let (mut patches, mut current) = (Vec::new(), FilePatch::default());
    while let Some(line) = parser.take() {
        let second = parser.lines.get(parser.next).copied().unwrap_or_default();
        let has_names =
            matches!((line.get(..4), second.get(..4)), (Some(b"--- "), Some(b"+++ ")) | (Some(b"*** "), Some(b"--- ")));
        let git_names = line.strip_prefix(b"diff --git ");
        if git_names.is_some() || (has_names && !current.hunks.is_empty()) {
            patches.push(std::mem::take(&mut current));
        }
        if let Some(names) = git_names {
            current.is_git = true;
            let middle = names.find(" b/").or_else(|| names.find(" \"")).or_else(|| names.find(" ")).unwrap_or(0);
            current.set_name(0, &names[..middle]);
            current.set_name(1, &names[middle..]);
        } else if has_names {
            current.set_name(0, &line[4..]);
            current.set_name(1, &second[4..]);
            parser.next += 1;
        } else if line.starts_with(b"@@ -") {
            current.hunks.push(parser.unified(line)?);
        } else if line.starts_with(b"********") && second.starts_with(b"*** ") {
            current.hunks.push(parser.context()?);
        } else if let Some(hunk) = parser.normal(line, second) {
            current.hunks.push(hunk);
        } else if current.is_git && current.hunks.is_empty() {
            current.take_git_header(line);
        }
    }
    patches.push(current);
    patches.retain(|patch| patch.is_git || !patch.hunks.is_empty());
    for patch in &mut patches {
        for (side, other_mark) in [(0, b'+'), (1, b'-')] {
            let is_empty = patch.hunks.iter().flat_map(|hunk| &hunk.lines).all(|line| line.0 == other_mark);
            patch.absent[side] |= patch.undated[side] && is_empty;
        }
    }
    Ok(patches)
}

/// `N` or `N,M`.
fn number_pair(text: &[u8]) -> Option<(usize, Option<usize>)> {
    let mut numbers =
        text.splitn_str(2, ",").map(|digits| digits.to_str().ok()?.parse::<u32>().ok().map(|number| number as usize));
    Some((numbers.next()??, numbers.next().map_or(Some(None), |second| second.map(Some))?))
}

impl<'a> Parser<'a> {
    fn take(&mut self) -> Option<&'a [u8]> {
        self.next += 1;
        self.lines.get(self.next - 1).copied()
    }

    fn malformed(&self) -> Error {
        match self.lines.get(self.next - 1) {
            Some(line) => {
                Error::invalid(format!("**** malformed patch at line {}: {}", self.next, line.trim_end().as_bstr()))
            }
            None => Error::invalid("**** unexpected end of file in patch"),
        }
    }

    /// A line that has just been taken, without its newline if the next line says that it has none.
    fn finished(&mut self, line: &'a [u8]) -> &'a [u8] {
        let is_unended = self.lines.get(self.next).is_some_and(|next| next.starts_with(b"\\"));
        self.next += usize::from(is_unended);
        line.strip_suffix(b"\n").filter(|_| is_unended).unwrap_or(line)
    }

    fn unified(&mut self, header: &[u8]) -> Result<Hunk<'a>> {
        let range = |field: usize| {
            header
                .fields()
                .nth(field)
                .and_then(|text| number_pair(text.get(1..)?))
                .map(|(start, count)| (start, count.unwrap_or(1)))
        };
        let ranges = range(1).zip(range(2)).map(<[_; 2]>::from).ok_or_else(|| self.malformed())?;
        let mut hunk =
            Hunk { starts: ranges.map(|(start, count)| start.saturating_sub(count.min(1))), lines: Vec::new() };
        let [mut old, mut new] = ranges.map(|(_, count)| count);
        while old + new > 0 {
            let (mark, text) = match self.take() {
                Some([mark @ (b' ' | b'-' | b'+'), text @ ..]) => (*mark, text),
                // Editors drop the space before an empty line of context, and such lines at the very end.
                Some(text @ (b"\n" | b"\r\n" | [b'\t', ..])) => (b' ', text),
                None if old == new && old <= 3 => (b' ', &b"\n"[..]),
                _ => return Err(self.malformed()),
            };
            old = old.checked_sub(usize::from(mark != b'+')).ok_or_else(|| self.malformed())?;
            new = new.checked_sub(usize::from(mark != b'-')).ok_or_else(|| self.malformed())?;
            hunk.lines.push((mark, self.finished(text)));
        }
        Ok(hunk)
    }

    /// The lines that follow, for as long as they start with one of `marks` and a space.
    fn marked(&mut self, marks: &[u8]) -> Vec<(u8, &'a [u8])> {
        let mut lines = Vec::new();
        while let Some([mark, b' ', text @ ..]) =
            self.lines.get(self.next).copied().filter(|line| marks.contains(&line[0]))
        {
            self.next += 1;
            lines.push((*mark, self.finished(text)));
        }
        lines
    }

    fn context(&mut self) -> Result<Hunk<'a>> {
        let mut side = |marks: &[u8]| {
            let start =
                self.take().and_then(|line| number_pair(line.fields().nth(1)?)).ok_or_else(|| self.malformed())?.0;
            Ok::<_, Error>((start.saturating_sub(1), self.marked(marks).into_iter().peekable()))
        };
        let ((old_start, mut old), (new_start, mut new)) = (side(b" -!")?, side(b" +!")?);
        let mut lines = Vec::new();
        while old.peek().is_some() || new.peek().is_some() {
            lines.extend(std::iter::from_fn(|| old.next_if(|line| line.0 != b' ')).map(|line| (b'-', line.1)));
            lines.extend(std::iter::from_fn(|| new.next_if(|line| line.0 != b' ')).map(|line| (b'+', line.1)));
            lines.extend(old.next().or(new.next()));
        }
        Ok(Hunk { starts: [old_start, new_start], lines })
    }

    fn normal(&mut self, header: &[u8], second: &[u8]) -> Option<Hunk<'a>> {
        let action = header.find_byteset(b"acd").filter(|_| second.starts_with(b"< ") || second.starts_with(b"> "))?;
        let (old, new) = (number_pair(&header[..action])?.0, number_pair(header[action + 1..].trim_end())?.0);
        let starts = [
            old.saturating_sub(usize::from(header[action] != b'a')),
            new.saturating_sub(usize::from(header[action] != b'd')),
        ];
        let mut lines: Vec<_> = self.marked(b"<").into_iter().map(|line| (b'-', line.1)).collect();
        self.next += usize::from(header[action] == b'c');
        lines.extend(self.marked(b">").into_iter().map(|line| (b'+', line.1)));
        Some(Hunk { starts, lines })
    }
}
