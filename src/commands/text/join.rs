//! `join`: lines of two sorted files that share a field.

use std::cmp::Ordering;
use std::ops::Range;

use bstr::ByteSlice;

use super::lines::{self, ZERO};
use super::sorted::{CHECK, NO_CHECK, OrderCheck};
use crate::command::{Args, Command, Context, Opt, Status, parse_number};
use crate::error::{Error, Result};
use crate::stream::{Input, Limit, Output};

pub const JOIN: Command = Command::new("join", "join the lines of two sorted files on a field", run)
    .options(&[
        ALSO,
        EMPTY,
        IGNORE_CASE,
        BOTH,
        FORMAT,
        SEPARATOR,
        ONLY,
        FIELD[0],
        FIELD[1],
        CHECK,
        NO_CHECK,
        HEADER,
        ZERO,
    ])
    .operands("FILE1 FILE2");

const ALSO: Opt = Opt::value('a', "", "1|2", "also print that file's lines that have no partner");
const EMPTY: Opt = Opt::value('e', "", "TEXT", "print TEXT for a missing field");
const IGNORE_CASE: Opt = Opt::flag('i', "ignore-case", "ignore the case of ASCII letters");
const BOTH: Opt = Opt::value('j', "", "FIELD", "join on this field of both files");
const FORMAT: Opt = Opt::value('o', "", "FORMAT", "print these fields, such as 0,1.2,2.3, or auto");
const SEPARATOR: Opt = Opt::value('t', "", "CHAR", "fields are separated by CHAR, not blanks");
const ONLY: Opt = Opt::value('v', "", "1|2", "print only that file's lines that have no partner");
const FIELD: [Opt; 2] = [
    Opt::value('1', "", "FIELD", "join on this field of FILE1"),
    Opt::value('2', "", "FIELD", "join on this field of FILE2"),
];
const HEADER: Opt = Opt::flag(Opt::LONG, "header", "the first lines are headers, and are always joined");

#[derive(Default)]
struct Line {
    text: Vec<u8>,
    fields: Vec<Range<usize>>,
}

impl Line {
    fn field(&self, index: usize) -> &[u8] {
        self.fields.get(index).map_or(b"", |range| &self.text[range.clone()])
    }
}

/// The join field, or a field of one side.
type Column = Option<(usize, usize)>;

struct Join<'a> {
    keys: [usize; 2],
    separator: Option<u8>,
    ignore_case: bool,
    columns: Vec<Column>,
    empty: &'a [u8],
    delimiter: u8,
}

/// One file: the lines that share the current key, and the line after them.
struct Side<'a> {
    name: &'a [u8],
    input: Input,
    number: u64,
    group: Vec<Line>,
    next: Option<Line>,
    spare: Vec<Line>,
}

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let mut join = Join::new(args)?;
    let mut names = args.operands().iter();
    let mut sides = lines::open_pair(cx, args)?.map(|input| Side {
        name: names.next().map_or(b"", |name| name),
        input,
        number: 0,
        group: Vec::new(),
        next: None,
        spare: Vec::new(),
    });
    let mut print_unpaired = [false; 2];
    for value in args.values(&ALSO).chain(args.values(&ONLY)) {
        print_unpaired[side_number(value)?] = true;
    }
    sides.iter_mut().try_for_each(|side| side.read(&join))?;
    if args.value(&FORMAT) == Some(b"auto") {
        let fields = |side: usize| {
            (0..sides[side].next.as_ref().map_or(0, |line| line.fields.len())).map(move |field| (side, field))
        };
        let others = fields(0).chain(fields(1)).filter(|&(side, field)| field != join.keys[side]);
        join.columns = [None].into_iter().chain(others.map(Some)).collect();
    }
    if args.has(&HEADER) && sides.iter().any(|side| side.next.is_some()) {
        join.write([sides[0].next.as_ref(), sides[1].next.as_ref()], &mut cx.out)?;
        sides.iter_mut().try_for_each(|side| side.read(&join))?;
    }
    let mut check = OrderCheck::new(args);
    loop {
        let ordering = match (&sides[0].next, &sides[1].next) {
            (Some(a), Some(b)) => join.compare(a.field(join.keys[0]), b.field(join.keys[1])),
            (None, None) => return check.finish(),
            (a, b) => b.is_some().cmp(&a.is_some()),
        };
        if ordering.is_eq() {
            (0..2).try_for_each(|index| sides[index].gather(index, true, &join, &mut check, cx))?;
            for a in sides[0].group.iter().filter(|_| !args.has(&ONLY)) {
                sides[1].group.iter().try_for_each(|b| join.write([Some(a), Some(b)], &mut cx.out))?;
            }
            continue;
        }
        let index = usize::from(ordering.is_gt());
        if print_unpaired[index] {
            join.write(std::array::from_fn(|side| sides[index].next.as_ref().filter(|_| side == index)), &mut cx.out)?;
        }
        sides[index].gather(index, false, &join, &mut check, cx)?;
        check.unpaired |= sides[1 - index].next.is_some() || print_unpaired[index];
    }
}

fn side_number(text: &[u8]) -> Result<usize> {
    match text {
        b"1" => Ok(0),
        b"2" => Ok(1),
        _ => Err(Error::invalid(format!("invalid file number: '{}'", text.as_bstr()))),
    }
}

fn field_number(text: &[u8]) -> Result<usize> {
    Ok(parse_number::<std::num::NonZeroUsize>(text, "field number")?.get() - 1)
}

impl<'a> Join<'a> {
    fn new(args: &Args<'a>) -> Result<Join<'a>> {
        let key =
            |side: usize| args.last_of(&[FIELD[side], BOTH]).and_then(|given| given.value).map_or(Ok(0), field_number);
        let column = |text: &[u8]| match text.split_once_str(".") {
            Some((side, field)) => Ok(Some((side_number(side)?, field_number(field)?))),
            None if text == b"0" => Ok(None),
            None => Err(Error::invalid(format!("invalid field specifier: '{}'", text.as_bstr()))),
        };
        let listed = args
            .values(&FORMAT)
            .filter(|&list| list != b"auto")
            .flat_map(|list| list.split(|byte| b", \t".contains(byte)));
        Ok(Join {
            keys: [key(0)?, key(1)?],
            separator: match args.value(&SEPARATOR) {
                None => None,
                Some([]) => Some(b'\n'),
                Some(&[byte]) => Some(byte),
                Some(b"\\0") => Some(0),
                Some(text) => return Err(Error::invalid(format!("multi-character tab '{}'", text.as_bstr()))),
            },
            ignore_case: args.has(&IGNORE_CASE),
            columns: listed.map(column).collect::<Result<_>>()?,
            empty: args.value(&EMPTY).unwrap_or_default(),
            delimiter: lines::delimiter(args),
        })
    }

    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        if self.ignore_case {
            a.iter().map(u8::to_ascii_uppercase).cmp(b.iter().map(u8::to_ascii_uppercase))
        } else {
            a.cmp(b)
        }
    }

    fn split(&self, Line { text, fields }: &mut Line) {
        fields.clear();
        let mut start = if self.separator.is_some() { 0 } else { lines::skip_blanks(text, 0) };
        if start == text.len() {
            return;
        }
        loop {
            let end = match self.separator {
                Some(separator) => memchr::memchr(separator, &text[start..]).map_or(text.len(), |index| start + index),
                None => lines::skip_field(text, start),
            };
            fields.push(start..end);
            if end == text.len() {
                return;
            }
            start = if self.separator.is_some() { end + 1 } else { lines::skip_blanks(text, end) };
        }
    }

    fn write(&self, lines: [Option<&Line>; 2], out: &mut Output) -> Result<()> {
        let text = out.buffer();
        let mut push = |column: Column| {
            let (side, field) =
                column.unwrap_or(if lines[0].is_some() { (0, self.keys[0]) } else { (1, self.keys[1]) });
            text.extend_from_slice(
                lines[side].map(|line| line.field(field)).filter(|value| !value.is_empty()).unwrap_or(self.empty),
            );
            text.push(self.separator.unwrap_or(b' '));
        };
        if self.columns.is_empty() {
            push(None);
            for (side, line) in lines.iter().enumerate() {
                let fields = 0..line.map_or(0, |line| line.fields.len());
                fields.filter(|&field| field != self.keys[side]).for_each(|field| push(Some((side, field))));
            }
        }
        self.columns.iter().copied().for_each(push);
        text.pop();
        out.byte(self.delimiter)
    }
}

impl Side<'_> {
    fn read(&mut self, join: &Join) -> Result<()> {
        let mut line = self.spare.pop().unwrap_or_default();
        self.number += 1;
        self.next = lines::read_into(&mut self.input, join.delimiter, &mut line.text)?.then(|| {
            join.split(&mut line);
            line
        });
        Ok(())
    }

    /// Moves the next line into the group, and with `all` every line after it that has the same key.
    fn gather(&mut self, index: usize, all: bool, join: &Join, check: &mut OrderCheck, cx: &mut Context) -> Result<()> {
        self.spare.append(&mut self.group);
        let (key, mut size) = (join.keys[index], 0);
        while let Some(line) = self.next.take() {
            self.read(join)?;
            let ordering = self.next.as_ref().map(|next| join.compare(line.field(key), next.field(key)));
            size += line.text.len() + size_of::<Line>();
            Limit::Memory.check(size)?;
            self.group.push(line);
            if let Some(next) =
                self.next.as_ref().filter(|_| ordering == Some(Ordering::Greater) && check.is_active(index))
            {
                check.complain(
                    cx,
                    index,
                    format!("{}:{}: is not sorted: {}", self.name.as_bstr(), self.number, next.text.as_bstr()),
                )?;
            }
            if !all || ordering != Some(Ordering::Equal) {
                break;
            }
        }
        Ok(())
    }
}
