//! `rg`: ripgrep's command line.

mod colors;
mod filter;
mod options;

use std::time::Instant;

use bstr::{ByteSlice, ByteVec};
use encoding_rs::Encoding;

use self::options as opt;
use super::file::Tally;
use super::print::Printer;
use super::select::Selector;
use super::targets::{Listing, Target};
use super::{Binary, Report, Search, json, patterns, switch};
use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Error, Result};
use crate::stream::FdKind;
use crate::stream::parallel::Width;
use crate::text::regex::{Extent, Options, Regex, Syntax};
use crate::vfs::{FollowLinks, Fs};

pub const RG: Command = Command::new("rg", "search folders for a pattern, following ignore files", run)
    .options(opt::OPTIONS)
    .operands("PATTERN [PATH]...")
    .failure(2);

type Targets<'a> = Box<dyn Iterator<Item = Result<Target>> + Send + 'a>;

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    if args.has(&opt::TYPE_LIST) {
        for kind in filter::types(args)?.definitions() {
            writeln!(cx.out, "{}: {}", kind.name(), kind.globs().join(", "))?;
        }
        return Ok(0);
    }
    if args.has(&opt::FILES) {
        return list_files(cx, args);
    }
    let (started, fs) = (Instant::now(), cx.fs);
    let (patterns, mut operands) = patterns(cx, args, &opt::REGEXP, &opt::FILE)?;
    let stdin_has_data = fs.fds.get(0).is_some_and(|stdin| matches!(stdin.kind(), FdKind::File | FdKind::Pipe));
    if operands.is_empty() && stdin_has_data && !args.values(&opt::FILE).any(|name| name == b"-") {
        operands = &[b"-"];
    }
    let is_one_file = matches!(operands, [only] if *only == b"-" || !fs.stat(only).is_ok_and(|it| it.is_folder()));
    let search = search(args, patterns, printer(cx, args, is_one_file, operands == [b"-"])?)?;
    let needs = search.needs();
    let targets = listing(fs, args, operands)?.targets(needs.as_ref().map(|needs| needs as _));
    let width = match args.number(&opt::THREADS, "number of threads")? {
        None | Some(0) => fs.width(operands.first().copied().unwrap_or(b".")),
        Some(count) => Width::Threads(usize::min(count, 64)),
    };
    let tally = search.run(cx, width, sorted(fs, args, Box::new(targets))?)?;
    if search.printer.json {
        json::summary(&tally, started.elapsed(), cx.out.buffer());
    } else if search.stats {
        print_stats(cx, &tally, started)?;
    }
    let is_filtered = args.last_of(&[opt::GLOB, opt::IGLOB, opt::TYPE, opt::TYPE_NOT]).is_some();
    if tally.files == 0 && operands.is_empty() && !tally.failed && is_filtered && lists_nothing(fs, args)? {
        return Err(Error::invalid("No files were searched").hint("a glob, a type or an ignore file left them all out"));
    }
    let found =
        if search.report == Report::NameIfNotFound { tally.files > tally.files_found } else { tally.files_found > 0 };
    Ok(if tally.failed && !(found && search.report == Report::Nothing) { 2 } else { (!found).into() })
}

fn lists_nothing(fs: &Fs, args: &Args) -> Result<bool> {
    Ok(listing(fs, args, &[])?.targets(None).next().is_none())
}

fn list_files(cx: &mut Context, args: &Args) -> Result<Status> {
    let (fs, printer) = (cx.fs, printer(cx, args, false, false)?);
    let mut found = false;
    for target in sorted(fs, args, Box::new(listing(fs, args, args.operands())?.targets(None)))? {
        let Some(target) = cx.ok(target)? else { continue };
        found = true;
        if args.has(&opt::QUIET) {
            break;
        }
        printer.name(&target.name, b"\n", cx.out.buffer());
        cx.out.commit()?;
    }
    Ok(cx.status().max((!found).into()))
}

fn unrestricted(args: &Args) -> usize {
    args.given().iter().filter(|given| *given.opt == opt::UNRESTRICTED).count()
}

fn listing<'a>(fs: &'a Fs, args: &Args, operands: &'a [&'a [u8]]) -> Result<Listing<'a>> {
    Ok(Listing {
        fs,
        operands,
        stdin_name: b"<stdin>",
        follow: Some(if switch(args, opt::FOLLOW, opt::NO_FOLLOW) == Some(true) {
            FollowLinks::Always
        } else {
            FollowLinks::Start
        }),
        max_depth: args.number(&opt::MAX_DEPTH, "depth")?.unwrap_or(usize::MAX),
        filter: Box::new(filter::Ignores::new(fs, args)?),
    })
}

/// A walk is in order of path already, so only other orders need the whole list.
fn sorted<'a>(fs: &Fs, args: &Args, targets: Targets<'a>) -> Result<Targets<'a>> {
    #[derive(Clone, Copy)]
    enum Key {
        None,
        Path,
        Modified,
        Accessed,
    }
    let Some(given) = args.last_of(&[opt::SORT, opt::SORT_REVERSE]) else { return Ok(targets) };
    let keys = [("none", Key::None), ("path", Key::Path), ("modified", Key::Modified), ("accessed", Key::Accessed)];
    let (key, reverse) = (args.choice(given.opt, &keys)?.unwrap_or(Key::None), *given.opt == opt::SORT_REVERSE);
    if matches!((key, reverse), (Key::None, _) | (Key::Path, false)) {
        return Ok(targets);
    }
    let mut all: Vec<_> = targets.collect();
    all.sort_by_cached_key(|target| {
        let target = target.as_ref().ok()?;
        let time = match key {
            Key::Modified => Some(fs.stat(&target.path).ok()?.modified),
            Key::Accessed => Some(fs.stat(&target.path).ok()?.accessed),
            Key::None | Key::Path => None,
        };
        Some((time, target.name.replace("/", "\0")))
    });
    if reverse {
        all.reverse();
    }
    Ok(Box::new(all.into_iter()))
}

fn printer(cx: &Context, args: &Args, is_one_file: bool, is_stdin: bool) -> Result<Printer> {
    let (vimgrep, pretty, json) = (args.has(&opt::VIMGREP), args.has(&opt::PRETTY), args.has(&opt::JSON));
    let on_terminal = cx.out.fd().is_terminal();
    let columns = switch(args, opt::COLUMN, opt::NO_COLUMN).unwrap_or(vimgrep);
    let colored = pretty && !args.has(&opt::COLOR) || cx.color(args, &opt::COLOR)?;
    let text = |option: &Opt, default: &[u8]| {
        args.value(option).map_or(default.to_vec(), |text| Vec::unescape_bytes(text.to_str_lossy()))
    };
    let (before, after) = context(args)?;
    let separates = before.max(after) > 0 && !json && switch(args, opt::SEPARATOR, opt::NO_SEPARATOR) != Some(false);
    Ok(Printer {
        ripgrep: true,
        json,
        names: switch(args, opt::NAMES, opt::NO_NAMES).unwrap_or(vimgrep || !is_one_file),
        heading: !vimgrep && !json && switch(args, opt::HEADING, opt::NO_HEADING).unwrap_or(pretty || on_terminal),
        on_terminal,
        null_after_name: args.has(&opt::NULL),
        line_numbers: switch(args, opt::NUMBER, opt::NO_NUMBER)
            .unwrap_or(columns || vimgrep || pretty || on_terminal && !is_stdin),
        columns,
        byte_offsets: args.has(&opt::OFFSET),
        only_matching: args.has(&opt::ONLY),
        per_match: vimgrep,
        trim: args.has(&opt::TRIM),
        replacement: args.value(&opt::REPLACE).map(<[u8]>::to_vec),
        max_columns: args.number(&opt::MAX_COLUMNS, "number of columns")?.filter(|&most| most > 0),
        preview_long_lines: args.has(&opt::PREVIEW),
        colors: (colored && !json).then(|| colors::from_args(args)).transpose()?,
        crlf: args.has(&opt::CRLF),
        group_separator: separates.then(|| text(&opt::SEPARATOR, b"--")),
        match_separator: text(&opt::MATCH_FIELDS, b":"),
        context_separator: text(&opt::CONTEXT_FIELDS, b"-"),
        ..Printer::default()
    })
}

fn context(args: &Args) -> Result<(usize, usize)> {
    let lines = |option| args.number::<usize>(option, "number of lines");
    let both = lines(&opt::CONTEXT)?.unwrap_or(0);
    Ok((lines(&opt::BEFORE)?.unwrap_or(both), lines(&opt::AFTER)?.unwrap_or(both)))
}

fn search(args: &Args, patterns: Vec<Vec<u8>>, printer: Printer) -> Result<Search> {
    let (invert, multiline) = (args.has(&opt::INVERT), args.has(&opt::MULTILINE));
    let count = |of_matches: bool| Report::Count {
        of_matches: of_matches && !invert,
        with_zeros: args.has(&opt::INCLUDE_ZERO),
    };
    let report = match args.last_of(&[opt::COUNT, opt::COUNT_MATCHES, opt::WITH, opt::WITHOUT, opt::JSON]) {
        _ if args.has(&opt::QUIET) => Report::Nothing,
        Some(given) if *given.opt == opt::COUNT => count(printer.only_matching || multiline),
        Some(given) if *given.opt == opt::COUNT_MATCHES => count(true),
        Some(given) if *given.opt == opt::WITH => Report::NameIfFound,
        Some(given) if *given.opt == opt::WITHOUT => Report::NameIfNotFound,
        _ => Report::Lines,
    };
    let named_binary = if args.has(&opt::TEXT) { Binary::Text } else { Binary::Mention };
    let reads_binary = args.has(&opt::TEXT) || args.has(&opt::BINARY) || unrestricted(args) > 2;
    let passthru = args
        .last_of(&[opt::PASSTHRU, opt::AFTER, opt::BEFORE, opt::CONTEXT])
        .is_some_and(|given| *given.opt == opt::PASSTHRU);
    let (before, after) = if passthru { (0, usize::MAX) } else { context(args)? };
    let terminator = if args.has(&opt::NULL_DATA) { 0 } else { b'\n' };
    let json = printer.json && matches!(report, Report::Lines | Report::Nothing);
    Ok(Search {
        selector: Selector { regex: regex(args, patterns)?, invert, terminator, multiline },
        stats: json || args.has(&opt::STATS),
        printer: Printer { json, ..printer },
        report,
        before,
        after,
        passthru,
        max_count: args.number(&opt::MAX_COUNT, "max count")?.unwrap_or(u64::MAX),
        binary: if reads_binary { named_binary } else { Binary::Skip },
        named_binary,
        decompress: args.has(&opt::ZIP),
        encoding: encoding(args)?,
        silent: args.has(&opt::SILENT),
        line_buffered: args.has(&opt::LINE_BUFFERED),
    })
}

fn encoding(args: &Args) -> Result<Option<&'static Encoding>> {
    let unknown = |label: &[u8]| Error::invalid(format!("unknown encoding: {}", label.as_bstr()));
    let label = args.value(&opt::ENCODING).filter(|label| !matches!(*label, b"auto" | b"none"));
    label.map(|label| Encoding::for_label_no_replacement(label).ok_or_else(|| unknown(label))).transpose()
}

fn regex(args: &Args, patterns: Vec<Vec<u8>>) -> Result<Regex> {
    let engines: [(&str, &[Syntax]); 3] =
        [("default", &[Syntax::Rust]), ("pcre2", &[Syntax::Perl]), ("auto", &[Syntax::Rust, Syntax::Perl])];
    let dialects: &[Syntax] = match args.choice(&opt::ENGINE, &engines)? {
        _ if switch(args, opt::FIXED, opt::NO_FIXED) == Some(true) => &[Syntax::Fixed],
        _ if switch(args, opt::PCRE, opt::NO_PCRE) == Some(true) => &[Syntax::Perl],
        _ if args.has(&opt::HYBRID) => engines[2].1,
        chosen => chosen.unwrap_or(&[Syntax::Rust]),
    };
    let multiline = args.has(&opt::MULTILINE);
    let options = Options {
        extent: switch(args, opt::LINE, opt::WORD)
            .map_or(Extent::Any, |line| if line { Extent::Whole } else { Extent::Word }),
        ignore_case: match args.last_of(&[opt::SENSITIVE, opt::IGNORE_CASE, opt::SMART_CASE]) {
            Some(given) if *given.opt == opt::SMART_CASE => !patterns.iter().any(|pattern| has_capital(pattern)),
            given => given.is_some_and(|given| *given.opt == opt::IGNORE_CASE),
        },
        multiline: true,
        dot_all: multiline && args.has(&opt::DOTALL),
        lines: !multiline && !args.has(&opt::NULL_DATA),
        crlf: args.has(&opt::CRLF),
        bytes: args.has(&opt::NO_UNICODE),
        ..Options::default()
    };
    let compile = |syntax: Syntax| Regex::any_of(patterns.clone(), Options { syntax, ..options });
    let regex = dialects[1..].iter().fold(compile(dialects[0]), |first, &next| first.or_else(|_| compile(next)));
    let regex = regex.map_err(|error| match error.message().contains("not supported") {
        true => error.about("regex parse error").hint("-P allows look-around and back-references"),
        false => error.about("regex parse error"),
    })?;
    if options.lines && dialects[0] != Syntax::Perl && regex.spells_newline() {
        return Err(Error::invalid(r#"the literal "\n" is not allowed in a regex"#).hint("-U lets a match span lines"));
    }
    Ok(regex)
}

/// Whether a pattern has a capital that stands for itself, unlike those of `\W`, `\p{Lu}` and `(?P<`.
fn has_capital(pattern: &[u8]) -> bool {
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        match (character, characters.as_bytes()) {
            ('\\', [b'p' | b'P' | b'x', b'{', ..]) => _ = characters.find(|&next| next == '}'),
            ('\\', [b'p' | b'P', ..]) | ('(', [b'?', b'P', ..]) => _ = characters.nth(1),
            ('\\', _) => _ = characters.next(),
            _ if character.is_uppercase() => return true,
            _ => {}
        }
    }
    false
}

fn print_stats(cx: &mut Context, tally: &Tally, started: Instant) -> Result<()> {
    let Tally { matches, lines, files_found, files, bytes_printed, bytes_searched, elapsed, .. } = tally;
    writeln!(cx.out, "\n{matches} matches\n{lines} matched lines\n{files_found} files contained matches")?;
    writeln!(cx.out, "{files} files searched\n{bytes_printed} bytes printed\n{bytes_searched} bytes searched")?;
    writeln!(cx.out, "{:.6} seconds spent searching", elapsed.as_secs_f64())?;
    writeln!(cx.out, "{:.6} seconds total", started.elapsed().as_secs_f64())
}
