//! `sort`. Each line's keys are turned once into bytes whose plain order is the order asked for (`key`). Lines are
//! sorted in memory on every core (`batch`), and batches that outgrow memory are spilled and merged (`merge`).

mod batch;
mod key;
mod merge;

use bstr::{BString, ByteSlice};

use self::batch::{Batch, Block};
use self::key::{Key, Order};
use super::lines::{self, ZERO};
use crate::command::{Args, Command, Context, Opt, Parsing, Status};
use crate::error::{Error, Result};
use crate::stream::parallel::CONTINUE;
use crate::stream::{Input, Limit, Output};
use crate::text::size;
use crate::vfs::WriteMode;

pub const SORT: Command = Command::new("sort", "sort lines", run)
    .options(&[
        Opt::flag('b', "ignore-leading-blanks", "skip blanks at the start of a key"),
        Opt::flag('d', "dictionary-order", "compare only blanks, letters and digits"),
        Opt::flag('f', "ignore-case", "ignore the case of ASCII letters"),
        Opt::flag('g', "general-numeric-sort", "compare as floating-point numbers"),
        Opt::flag('h', "human-numeric-sort", "compare sizes such as 2K and 1G"),
        Opt::flag('i', "ignore-nonprinting", "compare only printable characters"),
        Opt::flag('M', "month-sort", "compare month names"),
        Opt::flag('n', "numeric-sort", "compare as decimal numbers"),
        Opt::flag('R', "random-sort", "shuffle, keeping equal keys together"),
        Opt::flag('r', "reverse", "reverse the order"),
        Opt::flag('V', "version-sort", "compare version numbers"),
        SORT_BY,
        CHECK,
        CHECK_QUIETLY,
        CHECK_HOW,
        FILES_FROM,
        KEY,
        MERGE,
        OUTPUT,
        STABLE,
        BUFFER,
        SEPARATOR,
        Opt::value('T', "temporary-directory", "DIR", "no effect: spilled data goes to a file with no name"),
        Opt::value(Opt::LONG, "parallel", "N", "no effect: every core is used"),
        Opt::value(Opt::LONG, "batch-size", "N", "no effect"),
        Opt::value(Opt::LONG, "compress-program", "NAME", "no effect: spilled data is not compressed"),
        UNIQUE,
        ZERO,
    ])
    .parsing(Parsing::Raw)
    .details("A key is FIELD[.CHAR][LETTERS][,FIELD[.CHAR][LETTERS]], where LETTERS are ordering options:\n\n    sort -t, -k3,3nr -k1,1 orders.csv")
    .failure(2);

const SORT_BY: Opt =
    Opt::value(Opt::LONG, "sort", "WORD", "general-numeric, human-numeric, month, numeric, random or version");
const CHECK: Opt = Opt::flag('c', "", "check that the input is sorted");
const CHECK_QUIETLY: Opt = Opt::flag('C', "", "the same, with no message");
const CHECK_HOW: Opt = Opt::optional(Opt::LONG, "check", "quiet", "the same as -c or -C");
const FILES_FROM: Opt =
    Opt::value(Opt::LONG, "files0-from", "FILE", "sort the files whose NUL-ended names are in FILE");
const KEY: Opt = Opt::value('k', "key", "KEY", "sort by this part of the line");
const MERGE: Opt = Opt::flag('m', "merge", "merge files that are already sorted");
const OUTPUT: Opt = Opt::value('o', "output", "FILE", "write to FILE, which may be an input");
const STABLE: Opt = Opt::flag('s', "stable", "keep lines with equal keys in their order");
const BUFFER: Opt = Opt::value('S', "buffer-size", "SIZE", "spill to disk past this much memory");
const SEPARATOR: Opt = Opt::value('t', "field-separator", "CHAR", "fields are separated by CHAR, not blanks");
const UNIQUE: Opt = Opt::flag('u', "unique", "print only the first line of those with equal keys");

fn run(cx: &mut Context, raw: &Args) -> Result<Status> {
    let words = with_new_keys(raw.operands());
    let args = &Args::parse(SORT.options, Parsing::Anywhere, &words)?;
    let order = order(args)?;
    let mut names = lines::operands_or_listed(cx, args, &FILES_FROM)?;
    if names.is_empty() {
        names.push(b"-".into());
    }
    if let Some(given) = args.last_of(&[CHECK, CHECK_QUIETLY, CHECK_HOW]) {
        args.operands_between(0, 1)?;
        let quiet = args.choice(&CHECK_HOW, &[("quiet", true), ("silent", true), ("diagnose-first", false)])?;
        return check_order(cx, &order, &names[0], *given.opt == CHECK_QUIETLY || quiet == Some(true));
    }
    let open =
        |cx: &Context, name: &[u8]| cx.open(name).map_err(|error| error.about([b"cannot read: ", name].concat()));
    let (mut batch, mut sorted) = (Batch::default(), Vec::new());
    let budget = budget(args)?;
    for name in &names {
        let mut input = open(cx, name)?;
        if args.has(&MERGE) {
            sorted.push(input);
            continue;
        }
        let system = cx.system();
        let keep = |block, _| {
            batch.add(block);
            if batch.size() > budget {
                sorted.push(merge::spill(system, |out| std::mem::take(&mut batch).write(&order, out))?);
                merge::compact(&mut sorted, &order, system)?;
            }
            CONTINUE
        };
        input.map_blocks(order.delimiter, || (), |(), text| Block::new(text, &order), keep)?;
    }
    let mut file = args.value(&OUTPUT).map(|name| cx.fs.create(name, WriteMode::Replace)).transpose()?;
    let system = cx.system();
    let out: &mut Output = file.as_mut().unwrap_or(&mut cx.out);
    if sorted.is_empty() {
        batch.write(&order, out)?;
    } else {
        if batch.size() > 0 {
            sorted.push(merge::spill(system, |out| batch.write(&order, out))?);
        }
        merge::merge(sorted, &order, out)?;
    }
    file.map_or(Ok(()), Output::close).map(|()| 0)
}

/// Turns the old form of a key, `+1 -2`, which counts from 0, into `-k2,2`.
fn with_new_keys(words: &[&[u8]]) -> Vec<BString> {
    let position = |word: &[u8], sign: u8| {
        let text = word.strip_prefix(&[sign])?.to_str().ok()?;
        let (numbers, letters) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let (field, offset) = numbers.split_once('.').unwrap_or((numbers, "0"));
        Some((u64::from(field.parse::<u32>().ok()?), u64::from(offset.parse::<u32>().ok()?), letters.to_owned()))
    };
    let (mut rest, mut new) = (words.iter().peekable(), Vec::<BString>::new());
    while let Some(&word) = rest.next() {
        let is_value = || new.iter().any(|word| word == "--") || new.last().is_some_and(|last| last == "-o");
        let Some((field, offset, letters)) = position(word, b'+').filter(|_| !is_value()) else {
            new.push(word.into());
            continue;
        };
        let end = match rest.next_if(|next| position(next, b'-').is_some()).and_then(|next| position(next, b'-')) {
            Some((field, 0, letters)) => format!(",{}{letters}", field.max(1)),
            Some((field, offset, letters)) => format!(",{}.{offset}{letters}", field + 1),
            None => String::new(),
        };
        new.push(format!("-k{}.{}{letters}{end}", field + 1, offset + 1).into());
    }
    new
}

fn order(args: &Args) -> Result<Order> {
    let mut global = Key::default();
    let words = [
        ("general-numeric", b'g'),
        ("human-numeric", b'h'),
        ("month", b'M'),
        ("numeric", b'n'),
        ("random", b'R'),
        ("version", b'V'),
    ];
    let letters = args.given().iter().map(|given| given.opt.short as u8).chain(args.choice(&SORT_BY, &words)?);
    for letter in letters.filter(|letter| key::LETTERS.contains(letter)) {
        global.set(letter, [true, true])?;
    }
    let keys = args.values(&KEY).map(|text| Key::parse(text, &global)).collect::<Result<_>>()?;
    let separator = match args.value(&SEPARATOR) {
        None => None,
        Some(&[byte]) => Some(byte),
        Some(b"\\0") => Some(0),
        Some([]) => return Err(Error::invalid("empty tab")),
        Some(text) => return Err(Error::invalid(format!("multi-character tab '{}'", text.as_bstr()))),
    };
    Ok(Order::new(keys, global, separator, args.has(&STABLE), args.has(&UNIQUE), lines::delimiter(args)))
}

/// How many bytes to hold before spilling.
fn budget(args: &Args) -> Result<usize> {
    let most = Limit::Memory.get() / 2;
    let asked = match args.value(&BUFFER) {
        None | Some([.., b'%']) => Some(u64::MAX),
        Some([digits @ .., b'b']) => size::parse(digits),
        Some(text @ [.., b'0'..=b'9']) => size::parse(text).map(|kibibytes| kibibytes.saturating_mul(1024)),
        Some(text) => size::parse(text),
    };
    Ok(asked.ok_or_else(|| Error::invalid("invalid -S argument"))?.min(most as u64) as usize)
}

fn check_order(cx: &mut Context, order: &Order, name: &[u8], quiet: bool) -> Result<Status> {
    let mut input: Input = cx.open(name)?;
    let (mut before, mut record, mut number) = (Vec::new(), Vec::new(), 0);
    while let Some(line) = input.record(order.delimiter)? {
        number += 1;
        record.clear();
        order.push_compared(line, &mut record);
        let ordering = order.compare(&before, &record);
        if number > 1 && (ordering.is_gt() || order.unique && ordering.is_eq()) {
            if !quiet {
                cx.warn([name, format!(":{number}: disorder: ").as_bytes(), line].concat())?;
            }
            return Ok(1);
        }
        std::mem::swap(&mut before, &mut record);
    }
    Ok(0)
}
