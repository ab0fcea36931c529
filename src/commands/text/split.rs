//! `split`: a file in pieces of a size.

use bstr::ByteSlice;

use super::ends::Amount;
use crate::command::{Args, Command, Context, Opt, Status, parse_number};
use crate::error::{Error, Result};
use crate::stream::{Fd, Input, Output, unless_unread};
use crate::text::size;
use crate::vfs::WriteMode;

pub const SPLIT: Command = Command::new("split", "cut a file into pieces", run)
    .options(&[
        SUFFIX_LENGTH,
        EXTRA_SUFFIX,
        BYTES,
        LINE_BYTES,
        DECIMAL,
        DECIMAL_FROM,
        HEX,
        ELIDE,
        LINES,
        NUMBER,
        FILTER,
        SEPARATOR,
        VERBOSE,
    ])
    .operands("[FILE [PREFIX]]");

const SUFFIX_LENGTH: Opt = Opt::value('a', "suffix-length", "N", "use suffixes of N characters, not 2");
const EXTRA_SUFFIX: Opt = Opt::value(Opt::LONG, "additional-suffix", "TEXT", "end each name with TEXT");
const BYTES: Opt = Opt::value('b', "bytes", "SIZE", "put SIZE bytes in each piece");
const LINE_BYTES: Opt = Opt::value('C', "line-bytes", "SIZE", "put whole lines, up to SIZE bytes, in each piece");
const DECIMAL: Opt = Opt::flag('d', "", "use digits in the suffixes");
const DECIMAL_FROM: Opt = Opt::optional(Opt::LONG, "numeric-suffixes", "FROM", "the same, starting at FROM");
const HEX: Opt = Opt::flag('x', "hex-suffixes", "use hexadecimal digits in the suffixes");
const ELIDE: Opt = Opt::flag('e', "elide-empty-files", "with -n, make no empty piece");
const LINES: Opt = Opt::value('l', "lines", "N", "put N lines in each piece, not 1000").or_number();
const NUMBER: Opt = Opt::value(
    'n',
    "number",
    "[l/|r/][K/]N",
    "make N pieces: by bytes, whole lines, or lines in turn; print only the Kth",
);
const FILTER: Opt = Opt::value(Opt::LONG, "filter", "COMMAND", "pipe each piece to COMMAND, with its name in FILE");
const SEPARATOR: Opt = Opt::value('t', "separator", "CHAR", "lines end with CHAR");
const VERBOSE: Opt = Opt::flag(Opt::LONG, "verbose", "name each piece as it is made");

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let operands = args.operands_between(0, 2)?;
    let name = operands.first().map_or(&b"-"[..], |name| name);
    let mut input =
        cx.open(name).map_err(|error| error.about(format!("cannot open '{}' for reading", name.as_bstr())))?;
    let mut ways = args.given().iter().filter(|given| [BYTES, LINE_BYTES, LINES, NUMBER].contains(given.opt));
    let (way, value) = ways.next().map_or((LINES, &b"1000"[..]), |given| (*given.opt, given.value.unwrap_or_default()));
    if ways.next().is_some() {
        return Err(Error::usage("cannot split in more than one way"));
    }
    let mut names = Names::new(args, operands.get(1).map_or(b"x", |prefix| prefix), input.fd().clone())?;
    let end = match args.value(&SEPARATOR) {
        None => b'\n',
        Some(&[byte]) => byte,
        Some(b"\\0") => 0,
        Some(text) => return Err(Error::invalid(format!("multi-character separator '{}'", text.as_bstr()))),
    };
    if way == NUMBER {
        return in_count(cx, args, value, end, &mut input, &mut names).map(|()| names.status);
    }
    let size = size::parse(value)
        .filter(|&size| size > 0)
        .ok_or_else(|| Error::invalid(format!("invalid size: '{}'", value.as_bstr())))?;
    let amount = Amount::of(size, (way != BYTES).then_some(end));
    while names.status == 0 && !input.fill()?.is_empty() {
        names.write(cx, |out| match way == LINE_BYTES {
            true => whole_lines(&mut input, size as usize, end, out),
            false => amount.take_first(&mut input, |part| unless_unread(out.write(part))),
        })?;
    }
    Ok(names.status)
}

fn whole_lines(input: &mut Input, size: usize, end: u8, out: &mut Output) -> Result<()> {
    crate::stream::Limit::Memory.check(size)?;
    while input.buffered().len() <= size && input.fetch()? {}
    let text = input.buffered();
    let len = if text.len() <= size { text.len() } else { text[..size].rfind_byte(end).map_or(size, |at| at + 1) };
    unless_unread(out.write(&text[..len]))?;
    input.consume(len);
    Ok(())
}

fn in_count(
    cx: &mut Context,
    args: &Args,
    how: &[u8],
    delimiter: u8,
    input: &mut Input,
    names: &mut Names,
) -> Result<()> {
    let mut parts: Vec<&[u8]> = how.split_str("/").collect();
    let unit = if matches!(parts[..], [b"l" | b"r", _, ..]) { parts.remove(0) } else { b"" };
    let numbers = parts.iter().map(|part| Ok(parse_number::<std::num::NonZeroUsize>(part, "number of chunks")?.get()));
    let (only, count) = match numbers.collect::<Result<Vec<_>>>()?[..] {
        [count] => (None, count),
        [only, count] if only <= count => (Some(only - 1), count),
        _ => return Err(Error::invalid(format!("invalid chunk number: '{}'", how.as_bstr()))),
    };
    names.make_room(count);
    let (text, mut start) = (input.read_all()?, 0);
    let stride = (text.len() / count).max(1);
    for index in 0..count {
        if names.status != 0 {
            break;
        }
        crate::stream::check()?;
        let mut end = if index + 1 == count { text.len() } else { ((index + 1) * stride).min(text.len()) };
        if unit == b"l" && end > 0 {
            end = if end <= start {
                start
            } else {
                text[end - 1..].find_byte(delimiter).map_or(text.len(), |at| end + at)
            };
        }
        let dealt: Vec<u8>;
        let piece = if unit == b"r" {
            dealt = bstr::concat(text.split_inclusive(|&byte| byte == delimiter).skip(index).step_by(count));
            &dealt
        } else {
            &text[std::mem::replace(&mut start, end)..end]
        };
        if only == Some(index) {
            cx.out.write(piece)?;
        } else if only.is_none() && !(piece.is_empty() && args.has(&ELIDE)) {
            names.write(cx, |out| unless_unread(out.write(piece)))?;
        }
    }
    Ok(())
}

/// The names of the pieces.
struct Names<'a> {
    prefix: Vec<u8>,
    extra: &'a [u8],
    alphabet: &'static [u8],
    length: u32,
    next: usize,
    /// Whether suffixes get longer when they run out: `xyz` is followed by `xzaaa`, which still sorts after it.
    widens: bool,
    verbose: bool,
    filter: Option<&'a [u8]>,
    /// That of the filter, once it has failed.
    status: Status,
    input: Fd,
}

impl<'a> Names<'a> {
    fn new(args: &Args<'a>, prefix: &[u8], input: Fd) -> Result<Names<'a>> {
        Ok(Names {
            prefix: prefix.into(),
            extra: args.value(&EXTRA_SUFFIX).unwrap_or_default(),
            alphabet: match args.last_of(&[DECIMAL, DECIMAL_FROM, HEX]) {
                None => b"abcdefghijklmnopqrstuvwxyz",
                Some(given) if *given.opt == HEX => b"0123456789abcdef",
                Some(_) => b"0123456789",
            },
            length: args.number::<u8>(&SUFFIX_LENGTH, "suffix length")?.map_or(2, u32::from),
            next: args.number(&DECIMAL_FROM, "start value")?.unwrap_or(0),
            widens: !args.has(&SUFFIX_LENGTH) && args.value(&DECIMAL_FROM).is_none(),
            verbose: args.has(&VERBOSE),
            filter: args.value(&FILTER),
            status: 0,
            input,
        })
    }

    fn make_room(&mut self, count: usize) {
        if std::mem::take(&mut self.widens) {
            self.length = self.length.max((count - 1).max(1).ilog(self.alphabet.len()) + 1);
        }
    }

    fn next(&mut self) -> Result<Vec<u8>> {
        let base = self.alphabet.len();
        if self.widens && self.next == (base - 1) * base.pow(self.length - 1) {
            self.prefix.push(self.alphabet[base - 1]);
            (self.length, self.next) = (self.length + 1, 0);
        }
        if self.next >= base.saturating_pow(self.length) {
            return Err(Error::invalid("output file suffixes exhausted"));
        }
        let digits = (0..self.length).rev().map(|place| self.alphabet[self.next / base.saturating_pow(place) % base]);
        let name = [&self.prefix[..], &digits.collect::<Vec<u8>>(), self.extra].concat();
        self.next += 1;
        Ok(name)
    }

    /// Makes the next piece, with what `fill` writes.
    fn write(&mut self, cx: &mut Context, fill: impl FnOnce(&mut Output) -> Result<()>) -> Result<()> {
        let name = self.next()?;
        if let Some(command) = self.filter {
            return self.filter(cx, command, name, fill);
        }
        if self.input.path().is_some_and(|source| cx.fs.real_path(&name).is_ok_and(|target| target == source)) {
            return Err(Error::invalid(format!("'{}' would overwrite input; aborting", name.as_bstr())));
        }
        if self.verbose {
            writeln!(cx.out, "creating file '{}'", name.as_bstr())?;
        }
        let mut out = cx.fs.create(&name, WriteMode::Truncate)?;
        fill(&mut out).and_then(|()| out.close())
    }

    fn filter(
        &mut self,
        cx: &mut Context,
        command: &[u8],
        name: Vec<u8>,
        fill: impl FnOnce(&mut Output) -> Result<()>,
    ) -> Result<()> {
        let (child, mut out) = cx.pipe_to(command, [("FILE", name.clone().into())])?;
        let sent = fill(&mut out).and(unless_unread(out.close()));
        self.status = child.join()?;
        if self.status != 0 {
            cx.warn(format!("with FILE={}, exit {} from command: {}", name.as_bstr(), self.status, command.as_bstr()))?;
        }
        sent
    }
}
