//! `uniq`: runs of equal lines.

use super::cat::push_padded;
use super::lines::{self, ZERO};
use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Error, Result};
use crate::stream::{Input, Output};
use crate::vfs::WriteMode;

pub const UNIQ: Command = Command::new("uniq", "print one line for each run of equal lines", run)
    .options(&[COUNT, REPEATED, ALL, ALL_REPEATED, FIELDS, GROUP, IGNORE_CASE, CHARS, UNIQUE, WIDTH, ZERO])
    .operands("[INPUT [OUTPUT]]");

const COUNT: Opt = Opt::flag('c', "count", "put the length of the run before each line");
const REPEATED: Opt = Opt::flag('d', "repeated", "print only lines that are repeated");
const ALL: Opt = Opt::flag('D', "", "print every line of the repeated runs");
const ALL_REPEATED: Opt = Opt::optional(Opt::LONG, "all-repeated", "GAPS", "as -D; GAPS is none, prepend or separate");
const FIELDS: Opt = Opt::value('f', "skip-fields", "N", "do not compare the first N fields").or_number();
const GROUP: Opt =
    Opt::optional(Opt::LONG, "group", "GAPS", "print all, with empty lines: separate, prepend, append or both");
const IGNORE_CASE: Opt = Opt::flag('i', "ignore-case", "ignore the case of ASCII letters");
const CHARS: Opt = Opt::value('s', "skip-chars", "N", "do not compare the first N bytes");
const UNIQUE: Opt = Opt::flag('u', "unique", "print only lines that are not repeated");
const WIDTH: Opt = Opt::value('w', "check-chars", "N", "compare no more than N bytes");

/// Where empty lines go among the runs.
#[derive(Clone, Copy, Default)]
struct Gaps {
    before_first: bool,
    between: bool,
    after_last: bool,
}

const fn gaps(before_first: bool, between: bool, after_last: bool) -> Gaps {
    Gaps { before_first, between, after_last }
}

struct Uniq {
    fields: usize,
    chars: usize,
    width: usize,
    ignore_case: bool,
    count: bool,
    singles: bool,
    repeats: bool,
    every_line: bool,
    gaps: Gaps,
    delimiter: u8,
}

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let operands = args.operands_between(0, 2)?;
    let all_repeated = args.has(&ALL) || args.has(&ALL_REPEATED);
    if all_repeated && args.has(&COUNT) {
        return Err(Error::usage("printing all duplicated lines and repeat counts is meaningless"));
    }
    if args.has(&GROUP) && (all_repeated || args.last_of(&[COUNT, REPEATED, UNIQUE]).is_some()) {
        return Err(Error::usage("--group is mutually exclusive with -c/-d/-D/-u"));
    }
    let (separate, prepend) = (("separate", gaps(false, true, false)), ("prepend", gaps(true, true, false)));
    let gaps = if args.has(&GROUP) {
        let choices = [separate, prepend, ("append", gaps(false, true, true)), ("both", gaps(true, true, true))];
        args.choice(&GROUP, &choices)?.unwrap_or(separate.1)
    } else {
        args.choice(&ALL_REPEATED, &[("none", Gaps::default()), separate, prepend])?.unwrap_or_default()
    };
    let uniq = Uniq {
        fields: args.number(&FIELDS, "number of fields to skip")?.unwrap_or(0),
        chars: args.number(&CHARS, "number of bytes to skip")?.unwrap_or(0),
        width: args.number(&WIDTH, "number of bytes to compare")?.unwrap_or(usize::MAX),
        ignore_case: args.has(&IGNORE_CASE),
        count: args.has(&COUNT),
        singles: !args.has(&REPEATED) && !all_repeated,
        repeats: !args.has(&UNIQUE),
        every_line: all_repeated || args.has(&GROUP),
        gaps,
        delimiter: lines::delimiter(args),
    };
    let mut input = cx.open(operands.first().map_or(b"-", |name| name))?;
    match operands.get(1).filter(|&&name| name != b"-") {
        Some(name) => {
            let mut out = cx.fs.create(name, WriteMode::Replace)?;
            uniq.filter(&mut input, &mut out).and_then(|()| out.close())?;
        }
        None => uniq.filter(&mut input, &mut cx.out)?,
    }
    Ok(0)
}

impl Uniq {
    fn filter(&self, input: &mut Input, out: &mut Output) -> Result<()> {
        let (mut first, mut length, mut any_shown) = (Vec::new(), 0, false);
        // A run is shown as soon as it is known to be wanted: at its first line, its second, or its end.
        let shown_at = match (self.count || !self.repeats, self.singles) {
            (true, _) => u64::MAX,
            (false, true) => 1,
            (false, false) => 2,
        };
        input.each_line(self.delimiter, out, |line, _, out| {
            if length == 0 || !self.is_same(&first, line) {
                if shown_at == u64::MAX {
                    self.end_run(&first, length, out)?;
                }
                first.clear();
                first.extend_from_slice(line);
                length = 0;
            }
            length += 1;
            if length == shown_at {
                if if std::mem::replace(&mut any_shown, true) { self.gaps.between } else { self.gaps.before_first } {
                    out.byte(self.delimiter)?;
                }
                self.write(&first, out)?;
            }
            if self.every_line && length > 1 && length >= shown_at { self.write(line, out) } else { Ok(()) }
        })?;
        if shown_at == u64::MAX {
            self.end_run(&first, length, out)?;
        }
        if any_shown && self.gaps.after_last { out.byte(self.delimiter) } else { Ok(()) }
    }

    fn end_run(&self, line: &[u8], length: u64, out: &mut Output) -> Result<()> {
        if !(length == 1 && self.singles || length > 1 && self.repeats) {
            return Ok(());
        }
        if self.count {
            push_padded(out.buffer(), length, 7);
            out.buffer().push(b' ');
        }
        self.write(line, out)
    }

    fn write(&self, line: &[u8], out: &mut Output) -> Result<()> {
        out.write(line)?;
        out.byte(self.delimiter)
    }

    #[inline]
    fn is_same(&self, a: &[u8], b: &[u8]) -> bool {
        let (a, b) = (self.key(a), self.key(b));
        if self.ignore_case { a.eq_ignore_ascii_case(b) } else { a == b }
    }

    #[inline]
    fn key<'a>(&self, line: &'a [u8]) -> &'a [u8] {
        let start = (0..self.fields.min(line.len())).fold(0, |at, _| lines::skip_field(line, at));
        let rest = &line[start.saturating_add(self.chars).min(line.len())..];
        &rest[..self.width.min(rest.len())]
    }
}
