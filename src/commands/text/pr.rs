//! `pr`: text in pages and in columns.

use bstr::ByteSlice;
use jiff::Timestamp;
use unicode_width::UnicodeWidthChar;

use crate::command::{Args, Command, Context, Opt, Status, options, parse_number};
use crate::commands::files::describe::write_time;
use crate::error::{Error, Result};
use crate::stream::{Input, Limit, Output};

pub const PR: Command = Command::new("pr", "lay files out in pages and columns", run)
    .options(OPTIONS)
    .details("A form feed in the input does not start a page.");

options! {
    COLUMNS = Opt::value(Opt::LONG, "columns", "N", "use N columns; also -N").or_number();
    ACROSS = Opt::flag('a', "across", "fill the columns across, not down");
    MERGE = Opt::flag('m', "merge", "give each file a column");
    JOIN = Opt::flag('J', "join-lines", "neither cut nor align the columns");
    DOUBLE = Opt::flag('d', "double-space", "put an empty line after each");
    DATE = Opt::value('D', "date-format", "FORMAT", "the format of the date in the header");
    TITLE = Opt::value('h', "header", "TEXT", "put TEXT in the header, in place of the file's name");
    FORM_FEED = Opt::flag('F', "form-feed", "end each page with a form feed, not empty lines").or_short('f');
    LENGTH = Opt::value('l', "length", "N", "put N lines on a page, not 66");
    NUMBER = Opt::optional('n', "number-lines", "[CHAR][DIGITS]", "number the lines, with a tab and 5 digits");
    FIRST = Opt::value('N', "first-line-number", "N", "start counting at N");
    INDENT = Opt::value('o', "indent", "N", "put N spaces before each line");
    PAGES = Opt::value(Opt::LONG, "pages", "FIRST[:LAST]", "print only these pages");
    SEPARATOR = Opt::optional('s', "separator", "CHAR", "part the columns by CHAR or a tab, and do not align them");
    SEPARATOR_TEXT = Opt::optional('S', "sep-string", "TEXT", "part the aligned columns by TEXT");
    NO_HEADER = Opt::flag('t', "omit-header", "print no headers and no empty lines after a page");
    NO_PAGES = Opt::flag('T', "omit-pagination", "the same");
    WIDTH = Opt::value('w', "width", "N", "the width of the columns together (72)");
    PAGE_WIDTH = Opt::value('W', "page-width", "N", "the same, and cut lines even in one column");
}

const TAB: usize = 8;
/// The lines of a header, which are as many as those after a page's text.
const MARGIN: usize = 5;

struct Layout<'a, 'w> {
    args: &'a Args<'w>,
    columns: usize,
    /// How many lines of each column fit on a page.
    rows: usize,
    /// The lines between the header and the trailer.
    body: usize,
    has_header: bool,
    width: usize,
    /// The width to which the columns are cut and padded, if they are.
    column_width: Option<usize>,
    separator: &'a [u8],
    indent: usize,
    /// What follows a line's number, and its digits.
    numbering: Option<(u8, usize)>,
    pages: std::ops::RangeInclusive<usize>,
}

type Line = Option<Vec<u8>>;

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let layout = Layout::new(args)?;
    if !args.has(&MERGE) || args.operands().len() < 2 {
        return cx.for_each_input(args.operands(), |cx, name, input| {
            let file = (name != b"-").then(|| cx.fs.stat(name)).transpose()?;
            let title = if file.is_some() { name } else { b"" };
            layout.print(cx, &mut [input], title, file.map_or_else(Timestamp::now, |file| file.modified))
        });
    }
    let mut inputs = args.operands().iter().map(|name| cx.open(name)).collect::<Result<Vec<_>>>()?;
    layout.print(cx, &mut inputs.iter_mut().collect::<Vec<_>>(), b"", Timestamp::now()).map(|()| 0)
}

impl<'a, 'w> Layout<'a, 'w> {
    fn new(args: &'a Args<'w>) -> Result<Self> {
        let amount = |opt: &Opt, what: &str| {
            let amount = args.number::<usize>(opt, what)?;
            Limit::String.check(amount.unwrap_or(0)).map(|()| amount)
        };
        let columns =
            if args.has(&MERGE) { args.operands().len() } else { amount(&COLUMNS, "number of columns")?.unwrap_or(1) };
        let (columns, length) = (columns.max(1), amount(&LENGTH, "page length")?.unwrap_or(66).max(1));
        let has_header = args.last_of(&[NO_HEADER, NO_PAGES]).is_none() && length > 2 * MARGIN;
        let body = if has_header { length - 2 * MARGIN } else { length };
        let asked_width = amount(&PAGE_WIDTH, "page width")?.or(amount(&WIDTH, "page width")?);
        let is_joined = args.has(&JOIN) || args.has(&SEPARATOR) && asked_width.is_none();
        let separator: &[u8] = match args.last_of(&[SEPARATOR, SEPARATOR_TEXT]) {
            Some(given) if given.value.is_some() || *given.opt == SEPARATOR_TEXT => given.value.unwrap_or_default(),
            _ if is_joined => b"\t",
            _ => b" ",
        };
        let numbering = match args.value(&NUMBER) {
            None => args.has(&NUMBER).then_some((b'\t', 5)),
            Some([after]) if !after.is_ascii_digit() => Some((*after, 5)),
            Some([after, digits @ ..]) if !after.is_ascii_digit() => {
                Some((*after, parse_number::<u8>(digits, "width")?.into()))
            }
            Some(digits) => Some((b'\t', parse_number::<u8>(digits, "width")?.into())),
        };
        let shared_number = numbering.filter(|_| args.has(&MERGE)).map_or(0, number_width);
        let width = asked_width.unwrap_or(72);
        let room = width.saturating_sub(shared_number + (columns - 1) * separator.len()) / columns;
        if room == 0 {
            return Err(Error::invalid("page width too narrow"));
        }
        let pages = args.value(&PAGES).unwrap_or(b"1");
        let (first, last) = pages.split_once_str(":").map_or((pages, None), |(first, last)| (first, Some(last)));
        Ok(Layout {
            args,
            columns,
            rows: if args.has(&DOUBLE) { body / 2 } else { body }.max(1),
            body,
            has_header,
            width,
            column_width: (!is_joined && (columns > 1 || args.has(&PAGE_WIDTH))).then_some(room),
            separator,
            indent: amount(&INDENT, "line offset")?.unwrap_or(0),
            numbering,
            pages: parse_number(first, "page range")?
                ..=last.map_or(Ok(usize::MAX), |last| parse_number(last, "page range"))?,
        })
    }

    fn print(&self, cx: &mut Context, inputs: &mut [&mut Input], title: &[u8], time: Timestamp) -> Result<()> {
        let mut date = Vec::new();
        write_time(&mut date, self.args.value(&DATE).unwrap_or(b"%Y-%m-%d %H:%M"), time, &cx.time_zone())?;
        let mut number: i64 = self.args.number(&FIRST, "starting line number")?.unwrap_or(1);
        for page in 1..=*self.pages.end() {
            let lines = self.read_page(inputs)?;
            if lines.is_empty() {
                break;
            }
            if self.pages.contains(&page) {
                self.header(&mut cx.out, &date, self.args.value(&TITLE).unwrap_or(title), page)?;
                self.page(&mut cx.out, &lines, number)?;
            }
            number = number.saturating_add((lines.len() / inputs.len()) as i64);
        }
        Ok(())
    }

    /// With several inputs, a line of each in turn.
    fn read_page(&self, inputs: &mut [&mut Input]) -> Result<Vec<Line>> {
        let (mut lines, mut size) = (Vec::new(), 0);
        while lines.len() < self.rows.saturating_mul(self.columns) {
            let start = lines.len();
            for input in inputs.iter_mut() {
                lines.push(input.record(b'\n')?.map(<[u8]>::to_vec));
            }
            if lines[start..].iter().all(Option::is_none) {
                lines.truncate(start);
                break;
            }
            size +=
                lines[start..].iter().map(|line| size_of::<Line>() + line.as_ref().map_or(0, Vec::len)).sum::<usize>();
            Limit::Memory.check(size)?;
        }
        Ok(lines)
    }

    fn header(&self, out: &mut Output, date: &[u8], title: &[u8], page: usize) -> Result<()> {
        if !self.has_header {
            return Ok(());
        }
        let page = format!("Page {page}");
        let free = self.width.saturating_sub(date.chars().count() + title.chars().count() + page.len());
        let [before, after] = [free / 2, free - free / 2].map(|count| b" ".repeat(count.max(1)));
        let indent = b" ".repeat(self.indent);
        out.write(&[&indent[..], b"\n\n", &indent, date, &before, title, &after, page.as_bytes(), b"\n\n\n"].concat())
    }

    fn page(&self, out: &mut Output, lines: &[Line], first_number: i64) -> Result<()> {
        let (rows, is_merged) = (lines.len().div_ceil(self.columns), self.args.has(&MERGE));
        // Filled downwards, the first columns each take one of the lines that do not divide evenly.
        let (short, longer) = (lines.len() / self.columns, lines.len() % self.columns);
        let mut printed = 0;
        for row in 0..rows {
            let mut text = Row { out: out.buffer(), position: 0, spaces: self.indent, uses_tabs: self.columns > 1 };
            let mut start = self.indent;
            if let Some(numbering) = self.numbering.filter(|_| is_merged) {
                start += text.number(first_number.saturating_add(row as i64), numbering);
            }
            for column in 0..self.columns {
                let index = match is_merged || self.args.has(&ACROSS) {
                    true => row * self.columns + column,
                    false if row < short || column < longer => column * short + column.min(longer) + row,
                    false => break,
                };
                let Some(line) = lines.get(index) else { break };
                if column > 0 {
                    text.separate(self.column_width.map(|_| start - self.separator.len()), self.separator);
                }
                let numbering = self.numbering.filter(|_| !is_merged);
                let used =
                    numbering.map_or(0, |numbering| text.number(first_number.saturating_add(index as i64), numbering));
                text.cell(line.as_deref().unwrap_or_default(), used, self.column_width.unwrap_or(usize::MAX));
                start += self.column_width.unwrap_or(0) + self.separator.len();
            }
            let is_doubled = self.args.has(&DOUBLE) && (self.has_header || row + 1 < self.rows);
            out.write(if is_doubled { b"\n\n" } else { b"\n" })?;
            printed += 1 + usize::from(is_doubled);
        }
        match (self.has_header, self.args.has(&FORM_FEED)) {
            (false, _) => Ok(()),
            (true, true) => out.byte(b'\x0c'),
            (true, false) => out.write(&b"\n".repeat(self.body.saturating_sub(printed) + MARGIN)),
        }
    }
}

fn number_width((after, digits): (u8, usize)) -> usize {
    if after == b'\t' { (digits + 1).next_multiple_of(TAB) } else { digits + 1 }
}

/// A line being written. In columns, spaces are held back so that they can become tabs.
struct Row<'a> {
    out: &'a mut Vec<u8>,
    position: usize,
    spaces: usize,
    uses_tabs: bool,
}

impl Row<'_> {
    fn settle(&mut self) {
        let goal = self.position + std::mem::take(&mut self.spaces);
        while self.position < goal {
            let stop = (self.position + 1).next_multiple_of(TAB);
            let tabs = self.uses_tabs && goal - self.position > 1 && stop <= goal;
            self.out.push(if tabs { b'\t' } else { b' ' });
            self.position = if tabs { stop } else { self.position + 1 };
        }
    }

    fn put(&mut self, text: &[u8], width: usize) {
        if text == b" " && self.uses_tabs {
            self.spaces += 1;
        } else {
            self.settle();
            self.out.extend_from_slice(text);
            self.position += width;
        }
    }

    /// Returns the width that the number takes.
    fn number(&mut self, number: i64, (after, digits): (u8, usize)) -> usize {
        let text = format!("{number:digits$}");
        text.as_bytes()[text.len() - digits..].iter().for_each(|&byte| self.put(&[byte], 1));
        let width = number_width((after, digits));
        if after == b'\t' && self.uses_tabs {
            self.spaces += width - digits
        } else {
            self.put(&[after], width - digits)
        }
        width
    }

    fn separate(&mut self, pad_to: Option<usize>, separator: &[u8]) {
        self.spaces = pad_to.map_or(self.spaces, |goal| goal.saturating_sub(self.position));
        separator.iter().for_each(|&byte| self.put(&[byte], 1));
        self.settle();
    }

    fn cell(&mut self, line: &[u8], mut used: usize, room: usize) {
        for (start, end, character) in line.char_indices() {
            let width = if character == '\t' { TAB - used % TAB } else { character.width().unwrap_or(0) };
            used += width;
            match character {
                _ if used > room => break,
                '\t' if self.uses_tabs => self.spaces += width,
                _ => self.put(&line[start..end], width),
            }
        }
        if !self.uses_tabs {
            self.settle();
        }
    }
}
