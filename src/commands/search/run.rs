//! Searching many files on every core, and printing their results in order.

use bstr::{BString, ByteSlice};

use super::file::{FileSearch, Tally};
use super::targets::Target;
use super::{Report, Search};
use crate::command::Context;
use crate::commands::archive::codec::expanded;
use crate::error::{Code, Error, Result};
use crate::stream::parallel::{self, CONTINUE, STOP, Width};
use crate::stream::{Content, Fd, FdKind, Input, Output, ReadAt};
use crate::text::needs::Needs;
use crate::vfs::{Block, Fs, Neighbours};

/// A NUL this near the start of a file makes all of it binary.
const BINARY_PROBE: usize = 64 * 1024;
/// A larger file waits for its turn and is then split across the cores, so that its output need not be held.
const LARGE_FILE: u64 = 4 << 20;

/// Where a file's output goes: into a buffer, and from there to stdout if it is this file's turn.
#[derive(Default)]
pub struct Sink<'o> {
    pub buffer: Vec<u8>,
    out: Option<&'o mut Output>,
    /// What parts this file's output from the last one's.
    separator: &'o [u8],
    passed: u64,
}

impl Sink<'_> {
    pub fn pass(&mut self, flush: bool) -> Result<()> {
        let Some(out) = &mut self.out else { return Ok(()) };
        if !self.buffer.is_empty() {
            out.write(std::mem::take(&mut self.separator))?;
            self.passed += self.buffer.len() as u64;
            out.give(&mut self.buffer)?;
        }
        if flush { out.flush() } else { Ok(()) }
    }

    pub fn append(&mut self, text: &mut Vec<u8>) -> Result<()> {
        if self.buffer.is_empty() {
            std::mem::swap(&mut self.buffer, text);
        }
        self.buffer.append(text);
        self.pass(false)
    }

    pub fn total(&self) -> u64 {
        self.passed + self.buffer.len() as u64
    }
}

/// What one thread keeps from file to file.
#[derive(Default)]
struct Scratch {
    buffer: Vec<u8>,
    neighbours: Neighbours,
}

enum Outcome {
    Searched {
        name: BString,
        text: Vec<u8>,
        result: Result<(Tally, bool)>,
    },
    /// It is large, or may be slow to arrive, so it is searched when its turn comes.
    Put(Target, Option<Input>),
    Unlisted(Error),
}

impl Search {
    /// What an index may ask of the files, or `None` if even those with no match have something to show.
    pub fn needs(&self) -> Option<impl Fn() -> Needs + Sync> {
        let selector = &self.selector;
        let shows_all = self.passthru
            || self.stats
            || matches!(self.report, Report::NameIfNotFound | Report::Count { with_zeros: true, .. });
        let is_converted = self.decompress || self.encoding.is_some();
        (selector.is_by_line() && !(shows_all || selector.invert || is_converted)).then_some(|| selector.regex.needs())
    }

    pub fn run(
        &self,
        cx: &mut Context,
        width: Width,
        targets: impl Iterator<Item = Result<Target>> + Send,
    ) -> Result<Tally> {
        let fs = cx.fs;
        let own_output =
            cx.out.fd().path().filter(|_| self.report == Report::Lines && cx.out.fd().kind() == FdKind::File);
        let own_output = own_output.map(BString::from);
        let mut run = Run { search: self, cx, total: Tally::default(), separator: Vec::new() };
        let work = |scratch: &mut Scratch, target: Result<Target>| {
            let searched = target.and_then(|target| self.search_now(fs, target, own_output.as_ref(), scratch));
            Ok(searched.unwrap_or_else(Outcome::Unlisted))
        };
        parallel::ordered_each(width, targets, Scratch::default, work, |outcome| {
            run.show(outcome)?;
            if self.report == Report::Nothing && run.total.files_found > 0 && !self.stats { STOP } else { CONTINUE }
        })?;
        Ok(run.total)
    }

    fn search_now(
        &self,
        fs: &Fs,
        target: Target,
        own_output: Option<&BString>,
        Scratch { buffer, neighbours }: &mut Scratch,
    ) -> Result<Outcome> {
        let mut sink = Sink::default();
        let mut file = self.file_search(&target, &mut sink);
        let read = match (&target.file, &target.blocks) {
            (Some(contents), Some(blocks))
                if !self.has_context()
                    && own_output != Some(&target.path)
                    && !self.meets_mark(&**contents, blocks)? =>
            {
                if blocks.iter().map(|block| block.range.end - block.range.start).sum::<u64>() > LARGE_FILE {
                    return Ok(Outcome::Put(target, None));
                }
                file.read_blocks(&**contents, blocks, buffer)
            }
            _ => {
                let mut input = match self.open(fs, &target, own_output, neighbours) {
                    // grep opens a folder and fails only to read it, so it still counts and lists it.
                    Err(error) if error.code() == Code::IsADirectory => {
                        file.finish();
                        return Ok(Outcome::Searched { name: target.name, text: sink.buffer, result: Err(error) });
                    }
                    opened => opened.map_err(|error| error.about(&target.name))?,
                };
                let is_small = input.fd().kind() == FdKind::File
                    && (input.buffered().len() < BINARY_PROBE
                        || input.rest()?.is_some_and(|rest| rest.size() < LARGE_FILE));
                if !is_small {
                    return Ok(Outcome::Put(target, Some(input)));
                }
                file.read(&mut input, false)
            }
        };
        let result = read.map(|()| file.finish());
        Ok(Outcome::Searched { name: target.name, text: sink.buffer, result })
    }

    /// Whether the file has a byte-order mark that ripgrep would drop, to some effect on these blocks.
    fn meets_mark(&self, file: &dyn ReadAt, blocks: &[Block]) -> Result<bool> {
        const MARK: &[u8] = "\u{feff}".as_bytes();
        let (printer, mut start) = (&self.printer, Vec::new());
        let has_first = blocks.first().is_some_and(|first| first.range.start == 0);
        if printer.ripgrep && (has_first || printer.byte_offsets || printer.json) {
            file.read_range(&mut start, 0..MARK.len() as u64)?;
        }
        Ok(start.starts_with(MARK))
    }

    fn file_search<'a, 'o>(&'a self, target: &'a Target, sink: &'a mut Sink<'o>) -> FileSearch<'a, 'o> {
        FileSearch::new(self, &target.name, if target.is_named { self.named_binary } else { self.binary }, sink)
    }

    fn open(
        &self,
        fs: &Fs,
        target: &Target,
        own_output: Option<&BString>,
        neighbours: &mut Neighbours,
    ) -> Result<Input> {
        let mut input = match &target.file {
            Some(file) => {
                Fd::new(Some(Content::Ranges(file.clone())), None, FdKind::File, Some(target.path.clone())).input()
            }
            None if target.path == "-" => fs.fds.get_or_closed(0).input(),
            None if target.is_named => fs.open(&target.path)?,
            None => neighbours.open(fs, &target.path)?,
        };
        if own_output.is_some_and(|output| input.fd().path() == Some(output.as_bstr())) {
            return Err(Error::invalid("input file is also the output"));
        }
        if input.fd().kind() == FdKind::File {
            while input.buffered().len() < BINARY_PROBE && input.fetch()? {}
        }
        if self.decompress {
            input = expanded(input)?;
            input.fill()?;
        }
        if let Some(encoding) = self.encoding {
            return Ok(Fd::from_bytes(encoding.decode(&input.read_all()?).0.into_owned().into_bytes()).input());
        }
        // ripgrep drops a byte-order mark, and reads UTF-16 that has one.
        if self.printer.ripgrep
            && let Some((encoding, length)) = encoding_rs::Encoding::for_bom(input.buffered())
        {
            input.consume(length);
            if encoding != encoding_rs::UTF_8 {
                let text = encoding.decode_without_bom_handling(&input.read_all()?).0.into_owned();
                return Ok(Fd::from_bytes(text.into_bytes()).input());
            }
        }
        Ok(input)
    }
}

struct Run<'a, 'c> {
    search: &'a Search,
    cx: &'a mut Context<'c>,
    total: Tally,
    /// What goes before the next file's output: nothing until some has been printed.
    separator: Vec<u8>,
}

impl Run<'_, '_> {
    fn show(&mut self, outcome: Outcome) -> Result<()> {
        let search = self.search;
        let mut sink = Sink { out: Some(&mut self.cx.out), separator: &self.separator, ..Sink::default() };
        let (name, result) = match outcome {
            Outcome::Unlisted(error)
                if error.code() == Code::Loop
                    && error.path().is_some_and(|link| self.cx.fs.stat(link).is_ok())
                    && !search.printer.ripgrep =>
            {
                let warning = format!("{}: warning: recursive directory loop", error.subject().unwrap_or_default());
                return if search.silent { Ok(()) } else { self.cx.warn(warning) };
            }
            Outcome::Unlisted(error) => return self.complain(error),
            Outcome::Searched { name, text, result } => {
                sink.buffer = text;
                (name, result)
            }
            Outcome::Put(target, input) => {
                let mut file = search.file_search(&target, &mut sink);
                let input =
                    input.map_or_else(|| search.open(self.cx.fs, &target, None, &mut Neighbours::default()), Ok);
                let result = input.and_then(|mut input| file.read(&mut input, true)).map(|()| file.finish());
                (target.name, result)
            }
        };
        sink.pass(search.line_buffered)?;
        if sink.passed > 0 && self.separator.is_empty() && search.report == Report::Lines {
            match search.printer.heading && search.printer.names {
                true => self.separator.push(b'\n'),
                false => search.printer.separate_groups(&mut self.separator),
            }
        }
        match result {
            Ok((tally, withheld)) => {
                self.total.add(tally);
                if withheld { self.cx.warn([&name[..], b": binary file matches"].concat()) } else { Ok(()) }
            }
            Err(error) if error.code() == Code::NoSpace => Err(error.about("write error")),
            Err(error) => self.complain(error.about(name)),
        }
    }

    fn complain(&mut self, error: Error) -> Result<()> {
        self.total.failed = true;
        if self.search.silent && !error.is_fatal() { Ok(()) } else { self.cx.report(error) }
    }
}
