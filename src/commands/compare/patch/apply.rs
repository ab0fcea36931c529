//! Finds where each hunk fits, allowing for moved lines and for context that has changed.

use bstr::ByteSlice;

use super::parse::Hunk;
use crate::error::Result;
use crate::stream::check;

pub struct Patcher<'a> {
    lines: Vec<&'a [u8]>,
    most_fuzz: usize,
    ignores_space: bool,
    /// How many of the old lines have been dealt with.
    used: usize,
    /// How far from their stated places the hunks have been found.
    pub offset: isize,
    /// How many lines the hunks so far have added.
    pub growth: isize,
    text: Vec<u8>,
}

/// Where a hunk fits, and how many lines of context at its ends had to be overlooked.
pub struct Fit {
    pub start: usize,
    pub fuzz: usize,
}

impl<'a> Patcher<'a> {
    /// Whether the file has carriage returns and the hunk has none, or the other way round.
    pub fn ends_lines_otherwise(&self, hunk: &Hunk) -> bool {
        let firsts = self.lines.first().zip(hunk.lines.first());
        firsts.is_some_and(|(own, (_, theirs))| own.ends_with(b"\r\n") != theirs.ends_with(b"\r\n"))
    }

    pub fn new(text: &'a [u8], most_fuzz: usize, ignores_space: bool) -> Self {
        let lines = text.lines_with_terminator().collect();
        Self { lines, most_fuzz, ignores_space, used: 0, offset: 0, growth: 0, text: Vec::with_capacity(text.len()) }
    }

    /// Looks for the lines that are not marked `skipped`: `+` to apply the hunk, and `-` to see if it has been.
    pub fn locate(&self, hunk: &Hunk, skipped: u8) -> Result<Option<Fit>> {
        let wanted: Vec<&[u8]> = hunk.lines.iter().filter(|line| line.0 != skipped).map(|line| line.1).collect();
        let stated = hunk.starts[usize::from(skipped == b'-')];
        let guess = stated.saturating_add_signed(self.offset).clamp(self.used, self.lines.len());
        let before = hunk.lines.iter().take_while(|line| line.0 == b' ').count();
        let after = hunk.lines[before..].iter().rev().take_while(|line| line.0 == b' ').count();
        let context = before.max(after);
        for fuzz in 0..=self.most_fuzz.min(context) {
            // A hunk with less context at one end than the other belongs at that end of the file.
            let (head, tail) = ((fuzz + before).checked_sub(context), (fuzz + after).checked_sub(context));
            let (skip, pattern) = (head.unwrap_or(0), &wanted[..wanted.len() - tail.unwrap_or(0)]);
            let fits = |&start: &usize| {
                let is_placed = (head.is_some() || stated > 0 || start == 0)
                    && (tail.is_some() || start + wanted.len() == self.lines.len());
                let found =
                    self.lines.get(start..start + pattern.len()).filter(|_| is_placed && start + before >= self.used);
                found.is_some_and(|found| found.iter().zip(pattern).skip(skip).all(|(a, b)| self.same(a, b)))
            };
            for distance in 0..=guess.max(self.lines.len() - guess) {
                check()?;
                if let Some(start) =
                    [Some(guess + distance), guess.checked_sub(distance)].into_iter().flatten().find(fits)
                {
                    return Ok(Some(Fit { start, fuzz }));
                }
            }
        }
        Ok(None)
    }

    fn same(&self, a: &[u8], b: &[u8]) -> bool {
        a == b || (self.ignores_space && a.fields().eq(b.fields()))
    }

    pub fn apply(&mut self, hunk: &Hunk, fit: &Fit) {
        self.offset = fit.start as isize - hunk.starts[0] as isize;
        let mut at = fit.start;
        for &(mark, line) in &hunk.lines {
            if mark != b' ' {
                self.copy_until(at);
                self.growth += if mark == b'+' { 1 } else { -1 };
            }
            match mark {
                b'+' => self.add(line),
                b'-' => self.used = at + 1,
                _ => {}
            }
            at += usize::from(mark != b'+');
        }
    }

    fn add(&mut self, line: &[u8]) {
        if self.text.last().is_some_and(|&last| last != b'\n') {
            self.text.push(b'\n');
        }
        self.text.extend_from_slice(line);
    }

    fn copy_until(&mut self, end: usize) {
        while self.used < end.min(self.lines.len()) {
            self.add(self.lines[self.used]);
            self.used += 1;
        }
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.copy_until(usize::MAX);
        self.text
    }
}
