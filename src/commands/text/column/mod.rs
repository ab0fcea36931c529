//! `column`: text in aligned columns, as util-linux lays it out.

mod table;

use bstr::ByteSlice;
use unicode_width::UnicodeWidthStr;

use super::lines;
use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Error, Result};
use crate::stream::{Limit, Output};

pub const COLUMN: Command = Command::new("column", "lay text out in columns", run).options(&[
    TABLE,
    SEPARATORS,
    OUTPUT_SEPARATOR,
    NAMES,
    NO_HEADINGS,
    RIGHT,
    HIDE,
    ORDER,
    TRUNCATE,
    JSON,
    TITLE,
    Opt::flag('e', "table-header-repeat", "no effect: there are no pages"),
    LIMIT,
    KEEP_EMPTY,
    WIDTH,
    ROWS_FIRST,
]);

const TABLE: Opt = Opt::flag('t', "table", "align the fields of each line");
const SEPARATORS: Opt = Opt::value('s', "separator", "CHARS", "fields are separated by any of CHARS, not blanks");
const OUTPUT_SEPARATOR: Opt = Opt::value('o', "output-separator", "TEXT", "put TEXT between the columns");
const NAMES: Opt = Opt::value('N', "table-columns", "NAMES", "the headings, with commas");
const NO_HEADINGS: Opt = Opt::flag('d', "table-noheadings", "do not print the headings");
const RIGHT: Opt = Opt::value('R', "table-right", "COLUMNS", "align these columns to the right");
const HIDE: Opt = Opt::value('H', "table-hide", "COLUMNS", "leave out these columns");
const ORDER: Opt = Opt::value('O', "table-order", "COLUMNS", "put these columns first");
const TRUNCATE: Opt = Opt::value('T', "table-truncate", "COLUMNS", "cut these columns to fit the page");
const JSON: Opt = Opt::flag('J', "json", "print the table as JSON");
const TITLE: Opt = Opt::value('n', "table-name", "NAME", "the table's name in JSON");
const LIMIT: Opt = Opt::value('l', "table-columns-limit", "N", "the Nth column holds the rest of the line");
const KEEP_EMPTY: Opt = Opt::flag('L', "keep-empty-lines", "do not drop empty lines");
const WIDTH: Opt = Opt::value('c', "output-width", "N", "fill a page this wide");
const ROWS_FIRST: Opt = Opt::flag('x', "fillrows", "fill across, then down");

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let mut text = Vec::new();
    let status = cx.for_each_input(args.operands(), |_, _, input| {
        text.append(&mut input.read_all()?);
        text.extend(text.last().filter(|&&last| last != b'\n').map(|_| b'\n'));
        Limit::Memory.check(text.len())
    })?;
    let rows: Vec<&[u8]> =
        lines::split(&text, b'\n').filter(|line| args.has(&KEEP_EMPTY) || !line.trim().is_empty()).collect();
    let from_shell = || cx.env("COLUMNS")?.to_str().ok()?.parse().ok();
    let page = args.number(&WIDTH, "columns argument")?.or(cx.terminal_width()).or_else(from_shell);
    if args.has(&TABLE) || args.has(&JSON) {
        table::write(args, &rows, page, &mut cx.out)?;
    } else if args.last_of(&[NAMES, RIGHT, HIDE, ORDER, TRUNCATE]).is_some() {
        return Err(Error::usage("option --table required for all --table-*"));
    } else {
        fill(&rows, page.unwrap_or(80), args.has(&ROWS_FIRST), &mut cx.out)?;
    }
    Ok(status)
}

fn width(text: &[u8]) -> usize {
    if let Some((before, colour)) = text.split_once_str("\x1b[") {
        let after = |part: &[u8]| plain_width(part.split_once_str("m").map_or(part, |(_, after)| after));
        return plain_width(before) + colour.split_str("\x1b[").map(after).sum::<usize>();
    }
    plain_width(text)
}

fn plain_width(text: &[u8]) -> usize {
    if text.is_ascii() {
        text.iter().filter(|byte| !byte.is_ascii_control()).count()
    } else {
        text.to_str_lossy().width()
    }
}

/// Lays out whole lines across a page, with tabs between them.
fn fill(items: &[&[u8]], page: usize, rows_first: bool, out: &mut Output) -> Result<()> {
    let stride = (items.iter().map(|item| width(item)).max().unwrap_or(0) + 8) & !7;
    let columns = (page / stride).max(1);
    let rows = items.len().div_ceil(columns);
    for row in 0..rows {
        let index = |column| if rows_first { row * columns + column } else { column * rows + row };
        let mut row = (0..columns).map_while(|column| items.get(index(column))).peekable();
        while let Some(item) = row.next() {
            out.write(item)?;
            let tabs = if row.peek().is_some() { (stride - width(item)).div_ceil(8) } else { 0 };
            out.write(&b"\t".repeat(tabs))?;
        }
        out.byte(b'\n')?;
    }
    Ok(())
}
