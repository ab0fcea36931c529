//! `column`: text in aligned columns, as util-linux lays it out.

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
    if args.has(&TABLE) {
        table(args, &rows, &mut cx.out)?;
    } else if args.last_of(&[NAMES, RIGHT, HIDE]).is_some() {
        return Err(Error::usage("option --table required for all --table-*"));
    } else {
        let from_shell = || cx.env("COLUMNS")?.to_str().ok()?.parse().ok();
        let page = args.number(&WIDTH, "columns argument")?.or(cx.terminal_width()).or_else(from_shell).unwrap_or(80);
        fill(&rows, page, args.has(&ROWS_FIRST), &mut cx.out)?;
    }
    Ok(status)
}

fn width(text: &[u8]) -> usize {
    if text.is_ascii() {
        text.iter().filter(|byte| !byte.is_ascii_control()).count()
    } else {
        text.to_str_lossy().width()
    }
}

fn cells<'a>(mut line: &'a [u8], separators: Option<&[u8]>, most: usize) -> Vec<&'a [u8]> {
    let mut cells = Vec::new();
    loop {
        let gap = match separators {
            Some(set) if set.is_ascii() => line.find_byteset(set).map(|at| (at, at + 1)),
            Some(set) => line
                .char_indices()
                .find(|&(_, _, c)| set.chars().any(|known| known == c))
                .map(|(start, end, _)| (start, end)),
            None => {
                line = line.trim_start_with(|c| c == ' ' || c == '\t');
                if line.is_empty() {
                    return cells;
                }
                line.find_byteset(b" \t").map(|at| (at, at + 1))
            }
        };
        let Some((start, end)) = gap.filter(|_| cells.len() + 1 < most) else {
            cells.push(line);
            return cells;
        };
        cells.push(&line[..start]);
        line = &line[end..];
    }
}

fn table(args: &Args, lines: &[&[u8]], out: &mut Output) -> Result<()> {
    let names: Vec<&[u8]> = args.value(&NAMES).map_or_else(Vec::new, |names| names.split_str(",").collect());
    let most = args.number(&LIMIT, "columns limit argument")?.unwrap_or(usize::MAX);
    let headings =
        Some(names.clone()).filter(|names| !names.is_empty() && !lines.is_empty() && !args.has(&NO_HEADINGS));
    let rows: Vec<Vec<&[u8]>> =
        headings.into_iter().chain(lines.iter().map(|line| cells(line, args.value(&SEPARATORS), most))).collect();
    let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
    rows.iter()
        .for_each(|row| row.iter().zip(&mut widths).for_each(|(cell, widest)| *widest = width(cell).max(*widest)));
    let chosen = |opt: &Opt| {
        let number = |name: &[u8]| name.to_str().ok()?.parse::<usize>().ok()?.checked_sub(1);
        let index = |name: &[u8]| names.iter().position(|known| *known == name).or_else(|| number(name));
        let listed = args.values(opt).flat_map(|list| list.split_str(","));
        listed
            .map(|name| {
                index(name).ok_or_else(|| Error::invalid(format!("undefined column name '{}'", name.as_bstr())))
            })
            .collect::<Result<Vec<_>>>()
    };
    let (right, hidden) = (chosen(&RIGHT)?, chosen(&HIDE)?);
    let shown: Vec<usize> = (0..widths.len()).filter(|column| !hidden.contains(column)).collect();
    let gap = args.value(&OUTPUT_SEPARATOR).unwrap_or(b"  ");
    for row in &rows {
        let text = out.buffer();
        for &column in &shown {
            let (cell, is_last) = (row.get(column).copied().unwrap_or_default(), shown.last() == Some(&column));
            let padding = widths[column] - width(cell);
            let before = if right.contains(&column) { padding } else { 0 };
            text.resize(text.len() + before, b' ');
            text.extend_from_slice(cell);
            if !is_last {
                text.resize(text.len() + padding - before, b' ');
                text.extend_from_slice(gap);
            }
        }
        out.byte(b'\n')?;
    }
    Ok(())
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
