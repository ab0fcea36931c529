//! `wc`: counts of lines, words, characters and bytes.

use bstr::ByteSlice;
use unicode_width::UnicodeWidthChar;

use super::cat::push_padded;
use super::lines;
use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Code, Result};
use crate::stream::parallel::{CONTINUE, Width, ordered_each};
use crate::stream::{Cut, FdKind, Input, Output};

pub const WC: Command =
    Command::new("wc", "count lines, words and bytes", run).options(&[BYTES, CHARS, LINES, FILES_FROM, WIDTH, WORDS]);

const LINES: Opt = Opt::flag('l', "lines", "count line feeds");
const WORDS: Opt = Opt::flag('w', "words", "count words");
const CHARS: Opt = Opt::flag('m', "chars", "count characters");
const BYTES: Opt = Opt::flag('c', "bytes", "count bytes");
const WIDTH: Opt = Opt::flag('L', "max-line-length", "print the width of the widest line");
const FILES_FROM: Opt =
    Opt::value(Opt::LONG, "files0-from", "FILE", "count the files whose NUL-ended names are in FILE");

/// Lines, words, characters, bytes and the greatest width: the order of the columns.
type Counts = [u64; 5];
type Wanted = [bool; 5];

/// What one file gave, and its size if it is a regular file. `None` if it could not be opened.
type Row = (Option<(Counts, Option<u64>)>, Result<()>);

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let mut wanted = [LINES, WORDS, CHARS, BYTES, WIDTH].map(|opt| args.has(&opt));
    if !wanted.contains(&true) {
        wanted = [true, true, false, true, false];
    }
    let named = lines::operands_or_listed(cx, args, &FILES_FROM)?;
    let stdin = [b"-".to_vec()];
    let names = if named.is_empty() && !args.has(&FILES_FROM) { &stdin[..] } else { &named };

    let (fs, in_bytes, mut rows) = (cx.fs, cx.chars_are_bytes(), Vec::new());
    let open = |name: &[u8]| if name == b"-" { Ok(fs.fds.get_or_closed(0).input()) } else { fs.open(name) };
    ordered_each(
        if names.len() > 1 { fs.width(&names[0]) } else { Width::Threads(1) },
        names.iter(),
        || (),
        |(), name| measure(open(name), wanted, in_bytes),
        |row| {
            rows.push(row);
            CONTINUE
        },
    )?;

    let width = if names.len() == 1 && wanted.iter().filter(|&&wanted| wanted).count() == 1
        || args.value(&FILES_FROM) == Some(b"-")
    {
        1
    } else {
        column_width(&rows)
    };
    let mut total = Counts::default();
    for (name, (measured, outcome)) in names.iter().zip(rows) {
        cx.ok(outcome.map_err(|error| error.about(name)))?;
        let Some((counts, _)) = measured else { continue };
        total = std::array::from_fn(
            |column| if column == 4 { total[4].max(counts[4]) } else { total[column] + counts[column] },
        );
        write_row(&mut cx.out, counts, wanted, width, (!named.is_empty()).then_some(name))?;
    }
    if names.len() > 1 {
        write_row(&mut cx.out, total, wanted, width, Some(b"total"))?;
    }
    Ok(cx.status())
}

fn measure(input: Result<Input>, wanted: Wanted, in_bytes: bool) -> Result<Row> {
    let counted =
        input.and_then(|mut input| Ok((count(&mut input, wanted, in_bytes)?, input.fd().kind() == FdKind::File)));
    match counted {
        Ok((counts, is_file)) => Ok((Some((counts, is_file.then_some(counts[3]))), Ok(()))),
        Err(error) if error.is_fatal() => Err(error),
        Err(error) => Ok(((error.code() == Code::IsADirectory).then_some((Counts::default(), None)), Err(error))),
    }
}

/// Wide enough for the bytes of all the regular files, and at least 7 if there is any other input.
fn column_width(rows: &[Row]) -> usize {
    let sizes = rows.iter().filter_map(|(measured, _)| measured.map(|(_, size)| size));
    let digits = sizes.clone().flatten().sum::<u64>().to_string().len();
    if sizes.into_iter().any(|size| size.is_none()) { digits.max(7) } else { digits }
}

fn write_row(out: &mut Output, counts: Counts, wanted: Wanted, width: usize, name: Option<&[u8]>) -> Result<()> {
    let text = out.buffer();
    for (count, _) in counts.into_iter().zip(wanted).filter(|(_, wanted)| *wanted) {
        push_padded(text, count, width);
        text.push(b' ');
    }
    match name {
        Some(name) if name.contains(&b'\n') => text.extend(crate::text::quote::gnu(name)),
        Some(name) => text.extend_from_slice(name),
        None => drop(text.pop()),
    }
    out.byte(b'\n')
}

fn count(input: &mut Input, [lines, words, chars, _, width]: Wanted, in_bytes: bool) -> Result<Counts> {
    let mut total = Counts::default();
    if !(lines || words || chars || width) {
        total[3] = input.skip(u64::MAX)?;
        return Ok(total);
    }
    let mut in_word = false;
    input.map_blocks(
        if width { Cut::After(b'\n') } else { Cut::BetweenCharacters },
        || (),
        |(), block| {
            // In the C locale a byte above 127 is a character that can't be printed.
            let masked = (in_bytes && (words || chars || width) && !block.is_ascii())
                .then(|| Vec::from_iter(block.iter().map(|&byte| byte.min(127))));
            let block = masked.as_deref().unwrap_or(block);
            let line_count = if lines { memchr::memchr_iter(b'\n', block).count() } else { 0 };
            let char_count =
                if chars { block.utf8_chunks().map(|chunk| chunk.valid().chars().count()).sum() } else { 0 };
            let widest = if width { widest_line(block) } else { 0 };
            let found = if words { Words::of(block) } else { Words::default() };
            Ok(([line_count, found.count, char_count, block.len(), widest].map(|count| count as u64), found))
        },
        |(counts, found): (Counts, Words), _| {
            (0..4).for_each(|column| total[column] += counts[column]);
            total[4] = total[4].max(counts[4]);
            total[1] -= u64::from(in_word && found.starts_in_word == Some(true));
            in_word = found.ends_in_word.unwrap_or(in_word);
            CONTINUE
        },
    )?;
    Ok(total)
}

/// The words of a block. As in GNU's, what can't be printed neither starts nor ends a word.
#[derive(Default)]
struct Words {
    count: usize,
    starts_in_word: Option<bool>,
    ends_in_word: Option<bool>,
}

impl Words {
    fn of(block: &[u8]) -> Words {
        let mut words = Words::default();
        for chunk in block.utf8_chunks() {
            let mut text = chunk.valid();
            while !text.is_empty() {
                let piece;
                (piece, text) = text.split_at(text.ceil_char_boundary(240));
                words.add(piece);
            }
        }
        words
    }

    /// Pieces are short enough to count in a byte, so that both loops over them are vectorised.
    fn add(&mut self, piece: &str) {
        let bytes = piece.as_bytes();
        // Control characters, and the first bytes of Unicode's spaces.
        let is_odd = |byte: u8| {
            (byte < 9) | (14..32).contains(&byte) | (byte == 127) | (byte == 0xc2) | (0xe1..=0xe3).contains(&byte)
        };
        if bytes.iter().fold(false, |odd, &byte| odd | is_odd(byte)) {
            let is_space =
                |c: char| c.is_whitespace() && !matches!(c, '\u{85}' | '\u{2028}' | '\u{2029}') || c == '\u{2060}';
            return piece.chars().filter(|&c| is_space(c) || !c.is_control()).for_each(|c| self.step(!is_space(c)));
        }
        self.step(bytes[0] > b' ');
        let starts = bytes.iter().zip(&bytes[1..]).map(|(&before, &byte)| u8::from((before <= b' ') & (byte > b' ')));
        self.count += usize::from(starts.sum::<u8>());
        self.ends_in_word = bytes.last().map(|&last| last > b' ');
    }

    fn step(&mut self, in_word: bool) {
        self.starts_in_word.get_or_insert(in_word);
        self.count += usize::from(in_word && self.ends_in_word != Some(true));
        self.ends_in_word = Some(in_word);
    }
}

fn widest_line(block: &[u8]) -> usize {
    let width = |line: &[u8]| {
        if line.iter().fold(true, |plain, byte| plain & (32..127).contains(byte)) {
            return line.len();
        }
        let rows = line.split(|byte| matches!(byte, b'\r' | b'\x0c'));
        let row_width = |row: &[u8]| {
            let chars = ByteSlice::utf8_chunks(row).flat_map(|chunk| chunk.valid().chars());
            chars.fold(0, |at, c| if c == '\t' { at + 8 - at % 8 } else { at + c.width().unwrap_or(0) })
        };
        rows.map(row_width).max().unwrap_or(0)
    };
    lines::split(block, b'\n').map(width).max().unwrap_or(0)
}
