//! `expand` and `unexpand`: tabs to spaces and back.

use std::num::NonZeroU16;

use super::lines;
use crate::command::{Args, Command, Context, Opt, Status, parse_number};
use crate::error::{Error, Result};

pub const EXPAND: Command = Command::new("expand", "turn tabs into spaces", expand).options(&[INITIAL, TABS]);
pub const UNEXPAND: Command =
    Command::new("unexpand", "turn spaces into tabs", unexpand).options(&[ALL, FIRST_ONLY, TABS]);

const INITIAL: Opt = Opt::flag('i', "initial", "only at the start of a line");
const ALL: Opt = Opt::flag('a', "all", "not only at the start of a line");
const FIRST_ONLY: Opt = Opt::flag(Opt::LONG, "first-only", "only at the start of a line, even with -t");
const TABS: Opt = Opt::value('t', "tabs", "LIST", "tab stops this far apart, or at these columns").or_number();

struct Stops(Vec<usize>);

impl Stops {
    fn new(args: &Args) -> Result<Stops> {
        let listed = args.values(&TABS).flat_map(|list| list.split(|byte| b", ".contains(byte)));
        let stops = listed
            .map(|stop| Ok(parse_number::<NonZeroU16>(stop, "tab size")?.get().into()))
            .collect::<Result<Vec<_>>>()?;
        if !stops.is_sorted_by(|a, b| a < b) {
            return Err(Error::invalid("tab sizes must be ascending"));
        }
        Ok(Stops(if stops.is_empty() { vec![8] } else { stops }))
    }

    fn after(&self, column: usize) -> Option<usize> {
        match self.0[..] {
            [every] => Some(column + every - column % every),
            _ => self.0.iter().copied().find(|&stop| stop > column),
        }
    }

    fn advance(&self, column: usize, byte: u8) -> usize {
        match byte {
            b'\t' => self.after(column).unwrap_or(column + 1),
            b'\x08' => column.saturating_sub(1),
            _ => column + 1,
        }
    }
}

/// Passes to `convert` each line, or with `initial` only the blanks that start it.
fn each_line(
    cx: &mut Context,
    args: &Args,
    initial: bool,
    convert: impl Fn(&[u8], &mut Vec<u8>) + Sync,
) -> Result<Status> {
    let filter = |_: &mut (), block: &[u8], text: &mut Vec<u8>| {
        for line in lines::split(block, b'\n') {
            let (head, rest) = line.split_at(if initial { lines::skip_blanks(line, 0) } else { line.len() });
            convert(head, text);
            text.extend_from_slice(rest);
            text.push(b'\n');
        }
        text.truncate(text.len() - usize::from(!block.ends_with(b"\n")));
        Ok(())
    };
    cx.for_each_input(args.operands(), |cx, _, input| input.filter_blocks(b'\n', &mut cx.out, || (), filter))
}

fn expand(cx: &mut Context, args: &Args) -> Result<Status> {
    let stops = Stops::new(args)?;
    each_line(cx, args, args.has(&INITIAL), |mut line, text| {
        let mut column = 0;
        while let Some(tab) = memchr::memchr(b'\t', line) {
            text.extend_from_slice(&line[..tab]);
            let start = line[..tab].iter().fold(column, |column, &byte| stops.advance(column, byte));
            column = stops.advance(start, b'\t');
            text.resize(text.len() + column - start, b' ');
            line = &line[tab + 1..];
        }
        text.extend_from_slice(line);
    })
}

fn unexpand(cx: &mut Context, args: &Args) -> Result<Status> {
    let stops = Stops::new(args)?;
    let initial = args.has(&FIRST_ONLY) || !args.has(&ALL) && !args.has(&TABS);
    each_line(cx, args, initial, |line, text| {
        let mut column = 0;
        for run in line.chunk_by(|&a, &b| lines::is_blank(a) == lines::is_blank(b)) {
            let end = run.iter().fold(column, |column, &byte| stops.advance(column, byte));
            // A single space inside a line stays one, even at a stop.
            if lines::is_blank(run[0]) && (run != b" " || column == 0) {
                while let Some(stop) = stops.after(column).filter(|&stop| stop <= end) {
                    text.push(b'\t');
                    column = stop;
                }
                text.resize(text.len() + end - column, b' ');
            } else {
                text.extend_from_slice(run);
            }
            column = end;
        }
    })
}
