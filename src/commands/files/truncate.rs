//! `truncate` and `fallocate`.

use super::{cannot, failed_to, if_found, quoted};
use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Error, Result};
use crate::text::size;
use crate::vfs::{Fs, WriteMode};

pub const TRUNCATE: Command =
    Command::new("truncate", "cut or extend files", run).operands("FILE...").options(&[SIZE, REFERENCE, NO_CREATE]);
pub const FALLOCATE: Command =
    Command::new("fallocate", "extend a file with zeros", fallocate).operands("FILE").options(&[LENGTH, OFFSET]);

const LENGTH: Opt = Opt::value('l', "length", "SIZE", "make the file at least this long");
const OFFSET: Opt = Opt::value('o', "offset", "SIZE", "counting from here");
const SIZE: Opt = Opt::value('s', "size", "SIZE", "the new size; after + - < > / or %, a change to the old one");
const REFERENCE: Opt = Opt::value('r', "reference", "FILE", "start from this file's size");
const NO_CREATE: Opt = Opt::flag('c', "no-create", "make no files");

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let fs = cx.fs;
    let size_of = |file| fs.stat(file).and_then(|metadata| fs.size(file, &metadata)).map_err(cannot("stat", file));
    let reference = args.value(&REFERENCE).map(size_of).transpose()?;
    let text = args.value(&SIZE).or(reference.map(|_| &b"+0"[..]));
    let text = text.ok_or_else(|| Error::usage("you must specify either '--size' or '--reference'"))?;
    let (operator, digits) = match text {
        [operator, rest @ ..] if b"+-<>/%".contains(operator) => (*operator, rest),
        _ => (b'=', text),
    };
    let amount = size::parse(digits).filter(|&amount| amount > 0 || !b"/%".contains(&operator));
    let amount = amount.ok_or_else(|| Error::invalid(format!("Invalid number: {}", quoted(text))))?;
    if args.operands().is_empty() {
        return Err(Error::usage("missing file operand"));
    }
    for &file in args.operands() {
        cx.ok(resize(fs, file, !args.has(&NO_CREATE), |own| new_size(reference.unwrap_or(own), operator, amount)))?;
    }
    Ok(cx.status())
}

fn fallocate(cx: &mut Context, args: &Args) -> Result<Status> {
    let amount =
        |text: &[u8]| size::parse(text).ok_or_else(|| Error::invalid(format!("invalid size: {}", quoted(text))));
    let length = args.value(&LENGTH).ok_or_else(|| Error::usage("no length argument specified"))?;
    let end = amount(length)?.saturating_add(args.value(&OFFSET).map_or(Ok(0), amount)?);
    resize(cx.fs, args.operands_between(1, 1)?[0], true, |own| own.max(end)).map(|()| 0)
}

fn new_size(old: u64, operator: u8, amount: u64) -> u64 {
    match operator {
        b'+' => old.saturating_add(amount),
        b'-' => old.saturating_sub(amount),
        b'<' => old.min(amount),
        b'>' => old.max(amount),
        b'/' => old - old % amount,
        b'%' => old.div_ceil(amount).saturating_mul(amount),
        _ => amount,
    }
}

fn resize(fs: &Fs, file: &[u8], creates: bool, new_size: impl Fn(u64) -> u64) -> Result<()> {
    let cannot_open = |error: Error| error.about(format!("cannot open {} for writing", quoted(file)));
    let old = match if_found(fs.stat(file)).map_err(cannot_open)? {
        Some(metadata) => Some(fs.size(file, &metadata)?),
        None if creates => None,
        None => return Ok(()),
    };
    let size = new_size(old.unwrap_or(0));
    // Every writable mount can empty a file, even one that can't resize it.
    if old.is_none() || size == 0 {
        fs.create(file, WriteMode::Truncate).and_then(|out| out.close()).map_err(cannot_open)?;
    }
    if size == 0 { Ok(()) } else { fs.truncate(file, size).map_err(failed_to("truncate", file)) }
}
