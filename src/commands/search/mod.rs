//! `grep` and `rg`: two command lines on one search engine.
//!
//! `targets` lists the files, `run` spreads them over the cores, `file` searches one, `select` picks its lines, and
//! `print` formats them.

mod file;
mod grep;
mod json;
mod print;
mod rg;
mod run;
mod select;
mod targets;

use bstr::ByteSlice;

use crate::command::{Args, Command, Context, Opt};
use crate::error::{Error, Result};
use print::Printer;
use select::Selector;

pub const COMMANDS: &[Command] = &[
    grep::BZGREP,
    grep::EGREP,
    grep::FGREP,
    grep::GREP,
    grep::RGREP,
    grep::XZGREP,
    grep::ZEGREP,
    grep::ZGREP,
    grep::ZSTDGREP,
    rg::RG,
];

/// All that is the same for every file of a search.
struct Search {
    selector: Selector,
    printer: Printer,
    report: Report,
    before: usize,
    after: usize,
    /// Prints every line, selected or not.
    passthru: bool,
    max_count: u64,
    /// For files met on a walk.
    binary: Binary,
    /// For files named on the command line.
    named_binary: Binary,
    /// Searches the contents of compressed files.
    decompress: bool,
    /// What files are converted from before they are searched.
    encoding: Option<&'static encoding_rs::Encoding>,
    /// Says nothing of files that can't be read.
    silent: bool,
    line_buffered: bool,
    /// Counts matches and bytes as well as lines.
    stats: bool,
}

/// What is printed for each file.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Report {
    Lines,
    Count { of_matches: bool, with_zeros: bool },
    NameIfFound,
    NameIfNotFound,
    Nothing,
}

/// What a NUL byte does to the search of a file.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Binary {
    /// Nothing.
    Text,
    /// From there on a match is only mentioned.
    Mention,
    /// It ends.
    Skip,
}

type Patterns = Vec<Vec<u8>>;

/// The patterns that the two options give, or else the first operand; and the operands that are left.
fn patterns<'a, 'b>(cx: &Context, args: &'b Args<'a>, pattern: &Opt, file: &Opt) -> Result<(Patterns, &'b [&'a [u8]])> {
    if !args.has(pattern) && !args.has(file) {
        let (first, rest) = args.operands().split_first().ok_or_else(|| Error::usage("a pattern is required"))?;
        return Ok((vec![first.to_vec()], rest));
    }
    let mut patterns: Vec<_> = args.values(pattern).map(<[u8]>::to_vec).collect();
    for name in args.values(file) {
        let text = cx.open(name)?.read_all().map_err(|error| error.about(name))?;
        patterns.extend(text.lines_with_terminator().map(|line| line.strip_suffix(b"\n").unwrap_or(line).to_vec()));
    }
    Ok((patterns, args.operands()))
}

/// Whether `on` was given, and not undone by a later `off`.
fn switch(args: &Args, on: Opt, off: Opt) -> Option<bool> {
    args.last_of(&[on, off]).map(|given| *given.opt == on)
}
