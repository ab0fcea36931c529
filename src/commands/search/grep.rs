//! `grep` and its other names.

use bstr::ByteSlice;

use super::print::{Alignment, Colors, Printer};
use super::select::Selector;
use super::targets::{Filter, Listing, Met};
use super::{Binary, Report, Search, patterns, switch};
use crate::command::{Args, Command, Context, Opt, Status, options};
use crate::error::{Error, Result};
use crate::text::glob::Pattern;
use crate::text::regex::{Extent, Options, Regex, Syntax};
use crate::vfs::{FollowLinks, path};

pub const GREP: Command = command("grep", "print lines that match patterns");
pub const EGREP: Command = command("egrep", "grep -E");
pub const FGREP: Command = command("fgrep", "grep -F");
pub const RGREP: Command = command("rgrep", "grep -r");
pub const ZGREP: Command = command("zgrep", "grep in files that may be compressed");
pub const ZEGREP: Command = command("zegrep", "zgrep -E");
pub const BZGREP: Command = command("bzgrep", "the same as zgrep");
pub const XZGREP: Command = command("xzgrep", "the same as zgrep");
pub const ZSTDGREP: Command = command("zstdgrep", "the same as zgrep");

const fn command(name: &'static str, summary: &'static str) -> Command {
    Command::new(name, summary, run).options(OPTIONS).operands("PATTERNS [FILE]...").failure(2)
}

options! {
    EXTENDED = Opt::flag('E', "extended-regexp", "patterns are extended regular expressions");
    FIXED = Opt::flag('F', "fixed-strings", "patterns are strings");
    BASIC = Opt::flag('G', "basic-regexp", "patterns are basic regular expressions (the default)");
    PERL = Opt::flag('P', "perl-regexp", "patterns are Perl regular expressions");
    REGEXP = Opt::value('e', "regexp", "PATTERNS", "use these patterns");
    FILE = Opt::value('f', "file", "FILE", "take patterns from FILE");
    IGNORE_CASE = Opt::flag('i', "ignore-case", "ignore case").or_short('y');
    KEEP_CASE = Opt::flag(Opt::LONG, "no-ignore-case", "respect case (the default)");
    WORD = Opt::flag('w', "word-regexp", "match only whole words");
    LINE = Opt::flag('x', "line-regexp", "match only whole lines");
    NULL_DATA = Opt::flag('z', "null-data", "lines end in NUL");
    SILENT = Opt::flag('s', "no-messages", "say nothing of files that can't be read");
    INVERT = Opt::flag('v', "invert-match", "select the lines that do not match");
    MAX_COUNT = Opt::value('m', "max-count", "NUM", "stop after NUM selected lines of a file");
    OFFSET = Opt::flag('b', "byte-offset", "print byte offsets");
    NUMBER = Opt::flag('n', "line-number", "print line numbers");
    LINE_BUFFERED = Opt::flag(Opt::LONG, "line-buffered", "pass each result on at once");
    NAMES = Opt::flag('H', "with-filename", "print file names");
    NO_NAMES = Opt::flag('h', "no-filename", "print no file names");
    LABEL = Opt::value(Opt::LONG, "label", "NAME", "call standard input NAME");
    ONLY = Opt::flag('o', "only-matching", "print only the parts that match");
    QUIET = Opt::flag('q', "quiet", "print nothing, and stop at the first match").or_long("silent");
    BINARY_FILES = Opt::value(Opt::LONG, "binary-files", "TYPE", "treat binary files as binary, text or without-match");
    TEXT = Opt::flag('a', "text", "treat binary files as text");
    SKIP_BINARY = Opt::flag('I', "", "skip binary files");
    DIRECTORIES = Opt::value('d', "directories", "ACTION", "read, recurse into or skip folders");
    DEVICES = Opt::value('D', "devices", "ACTION", "read or skip devices and pipes");
    RECURSIVE = Opt::flag('r', "recursive", "search folders");
    DEREFERENCE = Opt::flag('R', "dereference-recursive", "search folders, following every link");
    INCLUDE = Opt::value(Opt::LONG, "include", "GLOB", "search only files that match GLOB");
    EXCLUDE = Opt::value(Opt::LONG, "exclude", "GLOB", "skip files that match GLOB");
    EXCLUDE_FROM = Opt::value(Opt::LONG, "exclude-from", "FILE", "skip files that match a glob in FILE");
    EXCLUDE_DIR = Opt::value(Opt::LONG, "exclude-dir", "GLOB", "skip folders that match GLOB");
    WITHOUT = Opt::flag('L', "files-without-match", "print only the names of files with no selected line");
    WITH = Opt::flag('l', "files-with-matches", "print only the names of files with a selected line");
    COUNT = Opt::flag('c', "count", "print only the number of selected lines in each file");
    TAB = Opt::flag('T', "initial-tab", "put a tab before the text of a line");
    NULL = Opt::flag('Z', "null", "put a NUL after a file name");
    BEFORE = Opt::value('B', "before-context", "NUM", "print NUM lines before each match");
    AFTER = Opt::value('A', "after-context", "NUM", "print NUM lines after each match");
    CONTEXT = Opt::value('C', "context", "NUM", "print NUM lines on both sides").or_number();
    SEPARATOR = Opt::value(Opt::LONG, "group-separator", "TEXT", "print TEXT between groups of context");
    NO_SEPARATOR = Opt::flag(Opt::LONG, "no-group-separator", "print nothing between groups of context");
    COLOR = Opt::optional(Opt::LONG, "color", "WHEN", "use colour: always, never or auto").or_long("colour");
    BINARY = Opt::flag('U', "binary", "keep carriage returns (always so)");
}

/// The usual colours, or those of `GREP_COLORS`.
fn colors(cx: &Context) -> Colors {
    let settings = cx.env("GREP_COLORS").unwrap_or_default();
    let color = |keys: &[&str], usual: &[u8]| {
        let mut pairs = settings.rsplit_str(":").filter_map(|setting| setting.split_once_str("="));
        let chosen = pairs.find(|(key, value)| {
            keys.iter().any(|known| known.as_bytes() == *key) && value.iter().all(|byte| b"0123456789;".contains(byte))
        });
        match chosen.map_or(usual, |(_, value)| value) {
            [] => String::new(),
            attributes => format!("\x1b[{}m\x1b[K", attributes.as_bstr()),
        }
    };
    Colors {
        name: color(&["fn"], b"35"),
        number: color(&["ln"], b"32"),
        position: color(&["bn"], b"32"),
        separator: color(&["se"], b"36"),
        found: color(&["mt", "ms"], b"01;31"),
        reset: "\x1b[m\x1b[K",
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Read,
    Recurse,
    Skip,
}

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let (patterns, operands) = patterns(cx, args, &REGEXP, &FILE)?;
    let folders = match args.last_of(&[DIRECTORIES, RECURSIVE, DEREFERENCE]) {
        Some(given) if *given.opt != DIRECTORIES => Action::Recurse,
        None if cx.command.name == "rgrep" => Action::Recurse,
        _ => {
            let actions = [("read", Action::Read), ("recurse", Action::Recurse), ("skip", Action::Skip)];
            args.choice(&DIRECTORIES, &actions)?.unwrap_or(Action::Read)
        }
    };
    let fs = cx.fs;
    let names = switch(args, NAMES, NO_NAMES).unwrap_or_else(|| match operands {
        [] => folders == Action::Recurse,
        [only] => folders == Action::Recurse && fs.stat(only).is_ok_and(|metadata| metadata.is_folder()),
        _ => true,
    });
    let search = search(cx, args, patterns, names)?;
    if search.max_count == 0 && search.report != Report::NameIfNotFound {
        return Ok(1);
    }
    let follow = if args.has(&DEREFERENCE) { FollowLinks::Always } else { FollowLinks::Start };
    let listing = Listing {
        fs,
        operands: if operands.is_empty() && folders != Action::Recurse { &[b"-"] } else { operands },
        stdin_name: args.value(&LABEL).unwrap_or(b"(standard input)"),
        follow: (folders != Action::Read).then_some(follow),
        max_depth: usize::MAX,
        filter: Box::new(Globs::new(cx, args, folders, operands.is_empty())?),
    };
    let needs = search.needs();
    let width = fs.width(operands.first().copied().unwrap_or(b"."));
    let tally = search.run(cx, width, listing.targets(needs.as_ref().map(|needs| needs as _)))?;
    Ok(match tally.files_found > 0 {
        true if search.report == Report::Nothing => 0,
        _ if tally.failed => 2,
        found => (!found).into(),
    })
}

fn search(cx: &Context, args: &Args, patterns: Vec<Vec<u8>>, names: bool) -> Result<Search> {
    let options = regex_options(cx, args)?;
    let patterns = patterns.iter().flat_map(|lines| lines.split_str("\n")).map(<[u8]>::to_vec).collect();
    let regex = Regex::any_of(patterns, options)?;
    let binary = match args.last_of(&[BINARY_FILES, TEXT, SKIP_BINARY]).map(|given| *given.opt) {
        Some(opt) if opt == TEXT => Binary::Text,
        Some(opt) if opt == SKIP_BINARY => Binary::Skip,
        _ => {
            let kinds = [("binary", Binary::Mention), ("text", Binary::Text), ("without-match", Binary::Skip)];
            args.choice(&BINARY_FILES, &kinds)?.unwrap_or(Binary::Mention)
        }
    };
    let report = match switch(args, WITH, WITHOUT) {
        _ if args.has(&QUIET) => Report::Nothing,
        Some(true) => Report::NameIfFound,
        Some(false) => Report::NameIfNotFound,
        None if args.has(&COUNT) => Report::Count { of_matches: false, with_zeros: true },
        None => Report::Lines,
    };
    let context = |opt| args.number::<usize>(opt, "context length argument");
    let (before, after) = (context(&BEFORE)?.or(context(&CONTEXT)?), context(&AFTER)?.or(context(&CONTEXT)?));
    let separates = before.or(after).is_some() && switch(args, SEPARATOR, NO_SEPARATOR) != Some(false);
    let printer = Printer {
        names,
        on_terminal: cx.out.fd().is_terminal(),
        null_after_name: args.has(&NULL),
        line_numbers: args.has(&NUMBER),
        byte_offsets: args.has(&OFFSET),
        alignment: args.has(&TAB).then(|| Alignment::new(cx.fs)),
        only_matching: args.has(&ONLY),
        only_text: binary != Binary::Text && !options.bytes,
        colors: cx.color(args, &COLOR)?.then(|| colors(cx)),
        group_separator: separates.then(|| args.value(&SEPARATOR).unwrap_or(b"--").to_vec()),
        match_separator: b":".to_vec(),
        context_separator: b"-".to_vec(),
        ..Printer::default()
    };
    let terminator = if args.has(&NULL_DATA) { 0 } else { b'\n' };
    Ok(Search {
        selector: Selector { regex, invert: args.has(&INVERT), terminator, multiline: false },
        printer,
        report,
        before: before.unwrap_or(0),
        after: after.unwrap_or(0),
        passthru: false,
        max_count: args
            .number::<i64>(&MAX_COUNT, "max count")?
            .and_then(|count| count.try_into().ok())
            .unwrap_or(u64::MAX),
        binary,
        named_binary: binary,
        decompress: cx.command.name.contains('z'),
        encoding: None,
        silent: args.has(&SILENT),
        line_buffered: args.has(&LINE_BUFFERED),
        stats: false,
    })
}

fn regex_options(cx: &Context, args: &Args) -> Result<Options> {
    let name = cx.command.name;
    let dialects = [
        (args.has(&BASIC), Syntax::Basic),
        (args.has(&EXTENDED) || name.ends_with("egrep"), Syntax::Extended),
        (args.has(&FIXED) || name == "fgrep", Syntax::Fixed),
        (args.has(&PERL), Syntax::Perl),
    ];
    let mut chosen = dialects.iter().filter(|(given, _)| *given).map(|(_, syntax)| *syntax);
    let syntax = chosen.next().unwrap_or_default();
    if chosen.next().is_some() {
        return Err(Error::invalid("conflicting matchers specified"));
    }
    Ok(Options {
        extent: match (args.has(&LINE), args.has(&WORD)) {
            (true, _) => Extent::Whole,
            (false, true) => Extent::Word,
            (false, false) => Extent::Any,
        },
        ignore_case: switch(args, IGNORE_CASE, KEEP_CASE) == Some(true),
        lines: !args.has(&NULL_DATA),
        bytes: cx.chars_are_bytes(),
        ascii_classes: true,
        ..Options::new(syntax)
    })
}

/// `--include`, `--exclude` and their like.
struct Globs<'a> {
    fs: &'a crate::vfs::Fs,
    /// Each with whether it includes. The last one that matches decides.
    files: Vec<(Pattern, bool)>,
    folders: Vec<Pattern>,
    skips_folders: bool,
    skips_devices: bool,
    has_operands: bool,
}

impl<'a> Globs<'a> {
    fn new(cx: &Context<'a>, args: &Args, folders: Action, no_operands: bool) -> Result<Globs<'a>> {
        let mut files = Vec::new();
        for given in args.given() {
            let value = given.value.unwrap_or_default();
            if *given.opt == EXCLUDE_FROM {
                files.extend(cx.open(value)?.read_all()?.lines().map(|line| (Pattern::new(line), false)));
            } else if *given.opt == INCLUDE || *given.opt == EXCLUDE {
                files.push((Pattern::new(value), *given.opt == INCLUDE));
            }
        }
        Ok(Globs {
            fs: cx.fs,
            files,
            folders: args.values(&EXCLUDE_DIR).map(|value| Pattern::new(path::trim_end(value))).collect(),
            skips_folders: folders == Action::Skip,
            skips_devices: args.choice(&DEVICES, &[("read", false), ("skip", true)])? == Some(true),
            has_operands: !no_operands,
        })
    }
}

impl Filter for Globs<'_> {
    fn admits(&mut self, met: &Met) -> Result<bool> {
        // An operand is matched by any of its endings, and what is below it by its own name.
        let matches = |pattern: &Pattern| match met.depth {
            0 => pattern.matches(met.name) || met.name.find_iter("/").any(|at| pattern.matches(&met.name[at + 1..])),
            _ => pattern.matches(path::file_name(met.name)),
        };
        if met.is_folder {
            let is_implied = met.depth == 0 && !self.has_operands;
            return Ok(!self.skips_folders && (is_implied || !self.folders.iter().any(matches)));
        }
        if self.skips_devices && self.fs.stat(met.real).is_ok_and(|it| !it.is_file() && !it.is_folder()) {
            return Ok(false);
        }
        Ok(match self.files.iter().rfind(|(pattern, _)| matches(pattern)) {
            Some((_, includes)) => *includes,
            None => self.files.first().is_none_or(|(_, includes)| !includes),
        })
    }
}
