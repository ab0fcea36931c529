//! `xxd`: a hexadecimal dump, and back.

use bstr::{BString, ByteSlice};

use super::dump::{self, Rows};
use crate::command::{Args, Command, Context, Opt, Parsing, Status};
use crate::error::{Error, Result};
use crate::stream::{Input, Output};
use crate::vfs::WriteMode;

pub const XXD: Command = Command::new("xxd", "make a hexadecimal dump, or turn one back into bytes", run)
    .options(&[
        BITS,
        CAPITALS,
        COLUMNS,
        DECIMAL,
        NAME,
        LITTLE_ENDIAN,
        GROUP,
        INCLUDE,
        LIMIT,
        OFFSET,
        PLAIN,
        REVERSE,
        SEEK,
        UPPER,
    ])
    .operands("[INPUT [OUTPUT]]")
    .parsing(Parsing::Raw)
    .failure(2);

const BITS: Opt = Opt::flag('b', "bits", "show binary digits");
const CAPITALS: Opt = Opt::flag('C', "capitalize", "write the C array's name in capitals");
const DECIMAL: Opt = Opt::flag('d', "", "show offsets in decimal");
const NAME: Opt = Opt::value('n', "name", "NAME", "the name of the C array");
const COLUMNS: Opt = Opt::value('c', "cols", "N", "show N bytes in a row");
const LITTLE_ENDIAN: Opt = Opt::flag('e', "", "show each group as a little-endian number");
const GROUP: Opt = Opt::value('g', "groupsize", "N", "put a space after every N bytes");
const INCLUDE: Opt = Opt::flag('i', "include", "write a C array");
const LIMIT: Opt = Opt::value('l', "len", "N", "show at most N bytes");
const OFFSET: Opt = Opt::value('o', "offset", "N", "add N to the offsets shown");
const PLAIN: Opt = Opt::flag('p', "plain", "show only the digits").or_long("ps");
const REVERSE: Opt = Opt::flag('r', "revert", "turn a dump back into bytes");
const SEEK: Opt = Opt::value('s', "seek", "[-]N", "start at N, or N from the end");
const UPPER: Opt = Opt::flag('u', "", "use capital letters");

fn run(cx: &mut Context, raw: &Args) -> Result<Status> {
    // Its long options have one dash.
    let is_long = |word: &[u8]| {
        cx.command.options.iter().flat_map(Opt::names).any(|name| word.strip_prefix(b"-") == Some(name.as_bytes()))
    };
    let words: Vec<BString> =
        raw.operands().iter().map(|word| [if is_long(word) { &b"-"[..] } else { b"" }, word].concat().into()).collect();
    let args = Args::parse(cx.command.options, Parsing::Anywhere, &words)?;
    let operands = args.operands_between(0, 2)?;
    let name = operands.first().map_or(&b"-"[..], |name| name);
    let mut input = cx.open(name)?;
    let file = operands.get(1).filter(|&&file| file != b"-");
    let how = if args.has(&REVERSE) { WriteMode::Update } else { WriteMode::Truncate };
    let stdout = file.map(|file| cx.fs.create(file, how)).transpose()?.map(|out| std::mem::replace(&mut cx.out, out));
    let done = if args.has(&REVERSE) {
        revert(&mut input, args.has(&PLAIN), file.is_some(), &mut cx.out)
    } else {
        show(cx, &args, name, &mut input)
    };
    done.and(stdout.map_or(Ok(()), |stdout| std::mem::replace(&mut cx.out, stdout).close())).map(|()| cx.status())
}

fn show(cx: &mut Context, args: &Args, name: &[u8], input: &mut Input) -> Result<()> {
    let seek = args.value(&SEEK).unwrap_or(b"0");
    let distance = dump::parse_count(seek.trim_start_with(|c| c == '+' || c == '-'))
        .ok_or_else(|| Error::usage("invalid -s argument"))?;
    let from_end = |input: &mut Input| {
        input
            .rest()?
            .and_then(|span| span.range.end.checked_sub(distance))
            .ok_or_else(|| Error::invalid("Sorry, cannot seek."))
    };
    let skip = if seek.starts_with(b"-") { from_end(input)? } else { distance };
    let (plain, include, bits, swapped) =
        (args.has(&PLAIN), args.has(&INCLUDE), args.has(&BITS), args.has(&LITTLE_ENDIAN));
    let columns = dump::count(args, &COLUMNS)?.map(|count| count as usize);
    let usual = [(plain, 30), (include, 12), (bits, 6)].iter().find(|style| style.0).map_or(16, |style| style.1);
    let width = columns.filter(|&count| count > 0).unwrap_or(usual);
    let group = dump::count(args, &GROUP)?.map_or(
        if bits {
            1
        } else if swapped {
            4
        } else {
            2
        },
        |count| count as usize,
    );
    let group = if group == 0 { width } else { group.min(width) };
    let (shift, upper, endless) =
        (dump::count(args, &OFFSET)?.unwrap_or(0), args.has(&UPPER), plain && columns == Some(0));
    let (digit_bits, digits) = if bits { (1, 8) } else { (4, 2) };
    let push_byte = |text: &mut Vec<u8>, byte: u8| {
        dump::push_digits(text, byte.into(), digit_bits, digits);
        if upper {
            text.iter_mut().rev().take(2).for_each(u8::make_ascii_uppercase);
        }
    };
    let array = args.value(&NAME).or(Some(name).filter(|name| *name != b"-")).filter(|_| include);
    let (array, is_decimal) = (array.map(|name| identifier(name, args.has(&CAPITALS))), args.has(&DECIMAL));
    if let Some(array) = &array {
        writeln!(cx.out, "unsigned char {array}[] = {{")?;
    }
    let rows = Rows { skip, limit: dump::count(args, &LIMIT)?.unwrap_or(u64::MAX), width, squeeze: false };
    let end = rows.each(cx, &[name], |offset, row, text| {
        if plain {
            row.iter().for_each(|&byte| push_byte(text, byte));
            text.extend((!endless).then_some(b'\n'));
        } else if include {
            for (index, &byte) in row.iter().enumerate() {
                text.extend_from_slice(if index > 0 {
                    b", "
                } else if offset > skip {
                    b",\n  "
                } else {
                    b"  "
                });
                text.extend_from_slice(if upper { b"0X" } else { b"0x" });
                push_byte(text, byte);
            }
        } else {
            match offset.wrapping_add(shift) {
                offset if is_decimal => text.extend(format!("{offset:08}").bytes()),
                offset => dump::push_digits(text, offset, 4, 8),
            }
            text.extend_from_slice(b": ");
            let end = text.len() + width * digits + width.div_ceil(group) + 1;
            for bytes in row.chunks(group) {
                if swapped {
                    text.resize(text.len() + (group - bytes.len()) * digits, b' ');
                    bytes.iter().rev().for_each(|&byte| push_byte(text, byte));
                } else {
                    bytes.iter().for_each(|&byte| push_byte(text, byte));
                }
                text.push(b' ');
            }
            text.resize(end.max(text.len()), b' ');
            text.extend(row.iter().copied().map(dump::printable).chain(*b"\n"));
        }
    })?;
    if endless || include && end > skip {
        cx.out.byte(b'\n')?;
    }
    let Some(array) = array else { return Ok(()) };
    let length = if args.has(&CAPITALS) { "LEN" } else { "len" };
    writeln!(cx.out, "}};\nunsigned int {array}_{length} = {};", end.saturating_sub(skip))
}

/// A name as C allows it.
fn identifier(name: &[u8], in_capitals: bool) -> String {
    let letters = name.iter().map(|&byte| if byte.is_ascii_alphanumeric() { char::from(byte) } else { '_' });
    let start = if name.first().is_some_and(u8::is_ascii_digit) { "__" } else { "" };
    let name: String = start.chars().chain(letters).collect();
    if in_capitals { name.to_uppercase() } else { name }
}

fn revert(input: &mut Input, plain: bool, seekable: bool, out: &mut Output) -> Result<()> {
    let (mut position, mut half) = (0, None);
    while let Some(mut line) = input.record(b'\n')? {
        if !plain {
            let Some((offset, rest)) = line.split_once_str(":") else { continue };
            let Ok(offset) = u64::from_str_radix(offset.to_str_lossy().trim(), 16) else { continue };
            if offset != position && seekable {
                out.seek(offset)?;
            } else {
                let gap =
                    offset.checked_sub(position).ok_or_else(|| Error::invalid("Sorry, cannot seek backwards."))?;
                (0..gap).try_for_each(|_| out.byte(0))?;
            }
            // Two spaces end the digits, and the text after them may look like more.
            (position, half, line) = (offset, None, rest.trim_start().split_str("  ").next().unwrap_or_default());
        }
        for digit in line.iter().filter_map(|&byte| char::from(byte).to_digit(16)) {
            match half.take() {
                None => half = Some(digit),
                Some(high) => {
                    out.byte((high * 16 + digit) as u8)?;
                    position += 1;
                }
            }
        }
    }
    Ok(())
}
