//! The differences between two texts, line by line, and the unified format for them.

mod search;

use std::ops::Range;

use bstr::ByteSlice;
use foldhash::HashMap;

use crate::error::Result;

/// Lines of the old text that are replaced by lines of the new. Either range may be empty.
#[derive(Clone, Debug)]
pub struct Change {
    /// Positions in the old text, from 0.
    pub old: Range<usize>,
    /// Positions in the new text.
    pub new: Range<usize>,
}

/// The lines of a text, each with its newline if it has one.
pub fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.lines_with_terminator().collect()
}

/// Whether `diff` would decline to show the lines of this text.
pub fn is_binary(text: &[u8]) -> bool {
    text[..text.len().min(32 << 10)].contains(&0)
}

/// The changes that turn `old` into `new`. `poll` is called often, and its error ends the search.
pub fn changes<T: std::hash::Hash + Eq>(old: &[T], new: &[T], poll: fn() -> Result<()>) -> Result<Vec<Change>> {
    // A few of the lines that both texts start and end with are kept, since changes may slide into them.
    const MARGIN: usize = 3;
    let same_start = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let same_end =
        old[same_start..].iter().rev().zip(new[same_start..].iter().rev()).take_while(|(a, b)| a == b).count();
    let (start, end) = (same_start.saturating_sub(MARGIN), same_end.saturating_sub(MARGIN));
    let mut numbers: HashMap<&T, usize> = HashMap::default();
    numbers.reserve(old.len() - start - end);
    let mut numbered = [Vec::new(), Vec::new()];
    for (text, numbered) in [old, new].into_iter().zip(&mut numbered) {
        for piece in text[start..text.len() - end].chunks(1 << 14) {
            poll()?;
            for line in piece {
                let next = numbers.len();
                numbered.push(*numbers.entry(line).or_insert(next));
            }
        }
    }
    let [removed, added] = search::mark_changed(&numbered, numbers.len(), poll)?;
    let (mut changes, mut i, mut j) = (Vec::new(), 0, 0);
    while i < removed.len() || j < added.len() {
        let run = |marks: &[bool], from: usize| marks.iter().skip(from).take_while(|&&changed| changed).count();
        let (gone, come) = (run(&removed, i), run(&added, j));
        if gone + come > 0 {
            changes.push(Change { old: start + i..start + i + gone, new: start + j..start + j + come });
        }
        (i, j) = (i + gone + 1, j + come + 1);
    }
    Ok(changes)
}

/// Changes that are close enough to be shown together, and the lines that they cover with their context.
pub struct Hunk<'a> {
    /// The changes.
    pub changes: &'a [Change],
    /// The lines of the old text.
    pub old: Range<usize>,
    /// The lines of the new text.
    pub new: Range<usize>,
}

/// Groups the changes to an old text of `length` lines.
pub fn hunks(changes: &[Change], context: usize, length: usize) -> impl Iterator<Item = Hunk<'_>> {
    changes.chunk_by(move |a, b| b.old.start - a.old.end <= context.saturating_mul(2)).map(move |changes| {
        let (first, last) = (&changes[0], &changes[changes.len() - 1]);
        let (before, after) = (context.min(first.old.start), context.min(length - last.old.end));
        Hunk {
            changes,
            old: first.old.start - before..last.old.end + after,
            new: first.new.start - before..last.new.end + after,
        }
    })
}

/// Terminal attributes for the parts of a diff.
pub mod color {
    /// The names of the files.
    pub const HEADER: &str = "1";
    /// Line numbers.
    pub const RANGE: &str = "36";
    /// Lines of the old text.
    pub const REMOVED: &str = "31";
    /// Lines of the new text.
    pub const ADDED: &str = "32";
}

/// Appends a line after its mark, and says so if it has no newline.
pub fn write_line(out: &mut Vec<u8>, mark: &str, line: &[u8], color: Option<&str>) {
    let text = line.strip_suffix(b"\n");
    out.extend(color.iter().flat_map(|color| ["\x1b[", color, "m"]).flat_map(str::bytes));
    out.extend_from_slice(mark.as_bytes());
    out.extend_from_slice(text.unwrap_or(line));
    out.extend_from_slice(if color.is_some() { b"\x1b[0m\n" } else { b"\n" });
    if text.is_none() {
        out.extend_from_slice(b"\\ No newline at end of file\n");
    }
}

impl Hunk<'_> {
    /// Appends it in the unified format. `heading` follows the line numbers.
    pub fn write_unified(&self, out: &mut Vec<u8>, old: &[&[u8]], new: &[&[u8]], heading: &[u8], colored: bool) {
        let range = |range: &Range<usize>| match range.len() {
            1 => range.end.to_string(),
            count => format!("{},{count}", range.start + usize::from(count > 0)),
        };
        let numbers = format!("@@ -{} +{} @@", range(&self.old), range(&self.new));
        write_line(out, &numbers, b"\n", colored.then_some(color::RANGE));
        if !heading.is_empty() {
            out.pop();
            out.extend([b" ", heading, b"\n"].concat());
        }
        let mut write = |mark, lines: &[&[u8]], color: Option<&str>| {
            lines.iter().for_each(|line| write_line(out, mark, line, color.filter(|_| colored)));
        };
        let mut next = self.old.start;
        for change in self.changes {
            write(" ", &old[next..change.old.start], None);
            write("-", &old[change.old.clone()], Some(color::REMOVED));
            write("+", &new[change.new.clone()], Some(color::ADDED));
            next = change.old.end;
        }
        write(" ", &old[next..self.old.end], None);
    }
}

/// What `diff -au` prints for two named texts: nothing if they are the same.
pub fn unified(names: [&[u8]; 2], texts: [&[u8]; 2], colored: bool, poll: fn() -> Result<()>) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    if texts[0] == texts[1] {
        return Ok(out);
    }
    for (mark, name) in ["--- ", "+++ "].into_iter().zip(names) {
        write_line(&mut out, mark, &[name, b"\n"].concat(), colored.then_some(color::HEADER));
    }
    let [old, new] = texts.map(lines);
    hunks(&changes(&old, &new, poll)?, 3, old.len())
        .for_each(|hunk| hunk.write_unified(&mut out, &old, &new, b"", colored));
    Ok(out)
}

#[cfg(test)]
mod tests {
    #[test]
    fn applying_the_changes_gives_the_new_text() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let [old, new] = [(); 2].map(|()| (0..random.usize(..30)).map(|_| random.u8(..5)).collect::<Vec<_>>());
            let mut patched = old.clone();
            for change in super::changes(&old, &new, || Ok(())).unwrap().into_iter().rev() {
                patched.splice(change.old, new[change.new].iter().copied());
            }
            assert_eq!(patched, new);
        }
    }
}
