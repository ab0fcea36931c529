//! `xargs`: commands built from input.

use std::sync::mpsc::{Receiver, Sender, channel};

use bstr::{BString, ByteSlice};

use crate::command::{Args, Command, Context, Opt, Parsing, Status};
use crate::error::{Error, Result};
use crate::stream::{Fd, Input, Limit, contain_panic, spawn};
use crate::text::{escape, quote};

pub const XARGS: Command = Command::new("xargs", "run a command with arguments read from stdin", run)
    .options(&[
        NULL,
        FILE,
        DELIMITER,
        END,
        END_OPTIONAL,
        REPLACE,
        REPLACE_BRACES,
        LINES,
        LINES_ONE,
        COUNT,
        PROCESSES,
        NO_EMPTY,
        SIZE,
        VERBOSE,
        EXIT,
    ])
    .operands("[COMMAND [ARG]...]")
    .parsing(Parsing::OptionsFirst);

const NULL: Opt = Opt::flag('0', "null", "items end with NUL, and quotes are not special");
const FILE: Opt = Opt::value('a', "arg-file", "FILE", "read the items from FILE");
const DELIMITER: Opt = Opt::value('d', "delimiter", "CHAR", "items end with CHAR, and quotes are not special");
const END: Opt = Opt::value('E', "", "WORD", "stop at this item");
const END_OPTIONAL: Opt = Opt::optional('e', "eof", "WORD", "the same");
const REPLACE: Opt = Opt::value('I', "", "TEXT", "run once for each line, put where TEXT is");
const REPLACE_BRACES: Opt = Opt::optional('i', "replace", "TEXT", "the same, where TEXT defaults to {}");
const LINES: Opt = Opt::value('L', "", "N", "use at most N lines for each command");
const LINES_ONE: Opt = Opt::optional('l', "max-lines", "N", "the same, where N defaults to 1");
const COUNT: Opt = Opt::value('n', "max-args", "N", "use at most N items for each command");
const PROCESSES: Opt = Opt::value('P', "max-procs", "N", "run up to N commands at once");
const NO_EMPTY: Opt = Opt::flag('r', "no-run-if-empty", "run nothing if there are no items");
const SIZE: Opt = Opt::value('s', "max-chars", "N", "use at most N bytes for each command");
const VERBOSE: Opt = Opt::flag('t', "verbose", "print each command on stderr");
const EXIT: Opt = Opt::flag('x', "exit", "fail if -n or -L would go past the size");

/// GNU's size of a command line. Following it gives the same batches, and so the same `total` lines from `wc`.
const DEFAULT_SIZE: usize = 128 * 1024;
/// How many commands `-P 0` runs at once.
const MOST_PROCESSES: usize = 64;

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    // The items may name what earlier commands remove.
    cx.fs.tree().keeping_names(|| run_all(cx, args))
}

fn run_all(cx: &mut Context, args: &Args) -> Result<Status> {
    let positive = |opt: &Opt| match args.number::<usize>(opt, "number")? {
        Some(0) => Err(Error::usage(format!("value 0 for -{} option should be >= 1", opt.short))),
        number => Ok(number),
    };
    let (mut most_items, mut most_lines, mut replaced) = (usize::MAX, usize::MAX, None);
    // The last of these wins, but `-n 1` is what `-I` does anyway.
    let latest = args.last_of(&[REPLACE, REPLACE_BRACES, LINES, LINES_ONE, COUNT]);
    let is_one = latest.is_some_and(|given| *given.opt == COUNT && given.value == Some(b"1"));
    match args.last_of(&[REPLACE, REPLACE_BRACES]).filter(|_| is_one).or(latest) {
        Some(given) if *given.opt == COUNT => most_items = positive(&COUNT)?.unwrap_or(1),
        Some(given) if [LINES, LINES_ONE].contains(given.opt) => most_lines = positive(given.opt)?.unwrap_or(1),
        Some(given) => (replaced, most_items) = (Some(given.value.unwrap_or(b"{}")), 1),
        None => {}
    }
    let input = args.value(&FILE).map_or_else(|| Ok(cx.stdin()), |file| cx.open(file))?;
    let mut items = Items { delimiter: delimiter(args)?, whole_lines: replaced.is_some(), ..Items::words(input) };
    let template: Vec<BString> = match args.operands() {
        [] => vec!["echo".into()],
        words => words.iter().map(|&word| word.into()).collect(),
    };
    let room =
        positive(&SIZE)?.unwrap_or(DEFAULT_SIZE).saturating_sub(template.iter().map(|word| word.len() + 1).sum());
    let width = args.number(&PROCESSES, "number")?.map_or(1, |count| if count == 0 { MOST_PROCESSES } else { count });
    let mut runner = Runner::new(args, width, template, replaced);

    let last_word =
        args.last_of(&[END, END_OPTIONAL]).and_then(|given| given.value).filter(|_| items.delimiter.is_none());
    let (mut batch, mut size, mut lines) = (Vec::new(), 0, 0);
    let mut feed = || -> Result<()> {
        while !runner.stopped
            && let Some(item) = items.next()?.filter(|item| Some(&item.text[..]) != last_word)
        {
            if size + item.text.len() >= room && !batch.is_empty() {
                if args.has(&EXIT) && most_items.min(most_lines) < usize::MAX {
                    return Err(Error::invalid("argument list too long"));
                }
                runner.start(cx, std::mem::take(&mut batch))?;
                (size, lines) = (0, 0);
            }
            (size, lines) = (size + item.text.len() + 1, lines + usize::from(item.ends_line));
            batch.push(item.text);
            if batch.len() >= most_items || lines >= most_lines {
                runner.start(cx, std::mem::take(&mut batch))?;
                (size, lines) = (0, 0);
            }
        }
        Ok(())
    };
    let mut fed = feed();
    let run_empty = fed.is_ok() && !runner.started && !args.has(&NO_EMPTY) && replaced.is_none();
    if !fed.as_ref().is_err_and(Error::is_fatal) && (!batch.is_empty() || run_empty) {
        fed = fed.and(runner.start(cx, batch));
    }
    let waited = runner.wait_until(cx, 0);
    fed.and(waited).map(|()| runner.status)
}

fn delimiter(args: &Args) -> Result<Option<u8>> {
    let Some(given) = args.last_of(&[NULL, DELIMITER]) else { return Ok(None) };
    let mut bytes = Vec::new();
    escape::decode(given.value.unwrap_or(b"\0"), escape::Dialect::Format, &mut bytes);
    match bytes[..] {
        [byte] => Ok(Some(byte)),
        _ => Err(Error::invalid("the delimiter must be a single character or an escape sequence")),
    }
}

/// Runs the commands, several at once with `-P`.
struct Runner<'a> {
    verbose: bool,
    owns_stdin: bool,
    width: usize,
    template: Vec<BString>,
    replaced: Option<&'a [u8]>,
    running: usize,
    ended: (Sender<Result<Status>>, Receiver<Result<Status>>),
    started: bool,
    stopped: bool,
    status: Status,
}

impl<'a> Runner<'a> {
    fn new(args: &Args, width: usize, template: Vec<BString>, replaced: Option<&'a [u8]>) -> Runner<'a> {
        Runner {
            verbose: args.has(&VERBOSE),
            owns_stdin: !args.has(&FILE),
            width,
            template,
            replaced,
            running: 0,
            ended: channel(),
            started: false,
            stopped: false,
            status: 0,
        }
    }

    fn start(&mut self, cx: &mut Context, items: Vec<BString>) -> Result<()> {
        self.wait_until(cx, self.width - 1)?;
        if self.stopped {
            return Ok(());
        }
        self.started = true;
        let mut words = self.template.clone();
        match self.replaced.zip(items.first()) {
            Some((text, item)) => words[1..].iter_mut().for_each(|word| *word = word.replace(text, item).into()),
            None => words.extend(items),
        }
        if self.verbose {
            let shown = bstr::join(" ", words.iter().map(|word| quote::gnu_if_needed(word)));
            cx.write_stderr(&[&shown[..], b"\n"].concat())?;
        }
        let mut launch = cx.launch(words);
        if self.owns_stdin {
            launch.fs.fds.set(0, Some(Fd::null()));
        }
        let process = cx.prepare(launch)?;
        if self.width == 1 {
            return self.note(cx, process()?);
        }
        Limit::Jobs.check(self.running + 1)?;
        let ended = self.ended.0.clone();
        // The receiver has gone only if xargs has, and then nobody wants the status.
        spawn(move || Ok(ended.send(contain_panic(process)).is_ok()))?;
        self.running += 1;
        Ok(())
    }

    /// Waits until no more than `count` commands are running. They stop by themselves on a cancel.
    fn wait_until(&mut self, cx: &mut Context, count: usize) -> Result<()> {
        while self.running > count
            && let Ok(outcome) = self.ended.1.recv()
        {
            self.running -= 1;
            self.note(cx, outcome?)?;
        }
        Ok(())
    }

    fn note(&mut self, cx: &mut Context, status: Status) -> Result<()> {
        let name = &self.template[0];
        match status {
            _ if status == 0 || self.stopped => {}
            255 => {
                cx.warn(format!("{name}: exited with status 255; aborting"))?;
                (self.status, self.stopped) = (124, true);
            }
            141 => {
                cx.warn(format!("{name}: terminated by signal 13"))?;
                (self.status, self.stopped) = (125, true);
            }
            // A shell that was found may pass on these statuses from a command of its own.
            126 | 127 if cx.system().commands().get(name).is_none() && !name.ends_with(b"sh") => {
                (self.status, self.stopped) = (status, true);
            }
            _ => self.status = 123,
        }
        Ok(())
    }
}

/// Splits input into items.
pub(super) struct Items {
    input: Input,
    /// Ends each item, with no quoting. With none, blanks and line ends do.
    delimiter: Option<u8>,
    whole_lines: bool,
}

pub(super) struct Item {
    pub text: BString,
    ends_line: bool,
}

impl Items {
    /// Words separated by blanks, with quotes and backslashes.
    pub fn words(input: Input) -> Items {
        Items { input, delimiter: None, whole_lines: false }
    }

    pub fn next(&mut self) -> Result<Option<Item>> {
        if let Some(delimiter) = self.delimiter {
            return Ok(self.input.record(delimiter)?.map(|text| Item { text: text.into(), ends_line: true }));
        }
        let (mut text, mut begun) = (Vec::new(), false);
        loop {
            let chunk = self.input.fill()?;
            if !begun && matches!(chunk, [b'\r' | b'\x0b' | b'\x0c', ..]) {
                self.input.consume(1);
                continue;
            }
            let plain = chunk.iter().position(|byte| b" \t\n'\"\\".contains(byte)).unwrap_or(chunk.len());
            text.extend_from_slice(&chunk[..plain]);
            begun |= plain > 0;
            self.input.consume(plain);
            Limit::String.check(text.len())?;
            match self.next_byte()? {
                None => return Ok(begun.then(|| Item { text: text.into(), ends_line: true })),
                Some(b' ' | b'\t' | b'\n') if !begun => continue,
                Some(b'\n') => return Ok(Some(Item { text: text.into(), ends_line: true })),
                Some(b' ' | b'\t') if !self.whole_lines => {
                    return Ok(Some(Item { text: text.into(), ends_line: false }));
                }
                Some(b'\\') => text.extend(self.next_byte()?),
                Some(quote @ (b'\'' | b'"')) => self.read_quoted(quote, &mut text)?,
                Some(byte) => text.push(byte),
            }
            begun = true;
        }
    }

    fn read_quoted(&mut self, quote: u8, text: &mut Vec<u8>) -> Result<()> {
        loop {
            match self.next_byte()? {
                Some(byte) if byte == quote => return Ok(()),
                Some(byte) if byte != b'\n' => text.push(byte),
                _ => {
                    let kind = if quote == b'"' { "double" } else { "single" };
                    let advice = "by default quotes are special to xargs unless you use the -0 option";
                    return Err(Error::invalid(format!("unmatched {kind} quote; {advice}")));
                }
            }
        }
    }

    fn next_byte(&mut self) -> Result<Option<u8>> {
        let byte = self.input.fill()?.first().copied();
        self.input.consume(byte.is_some().into());
        Ok(byte)
    }
}
