//! `base64`, `base32` and `basenc`.

use bstr::ByteSlice;
use data_encoding::{BASE32, BASE32HEX, BASE64, BASE64URL, BitOrder, Encoding, HEXUPPER, Specification};

use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Error, Result};
use crate::stream::{Input, Output};

pub const BASE_64: Command = fixed("base64", "encode or decode base64", |cx, args| run(cx, args, &BASE64));
pub const BASE_32: Command = fixed("base32", "encode or decode base32", |cx, args| run(cx, args, &BASE32));
pub const BASENC: Command = Command::new("basenc", "encode or decode in a chosen alphabet", basenc)
    .options(&[
        DECODE,
        IGNORE_GARBAGE,
        WRAP,
        ALPHABETS[0],
        ALPHABETS[1],
        ALPHABETS[2],
        ALPHABETS[3],
        ALPHABETS[4],
        ALPHABETS[5],
        ALPHABETS[6],
    ])
    .operands("[FILE]");

const DECODE: Opt = Opt::flag('d', "decode", "decode");
const IGNORE_GARBAGE: Opt = Opt::flag('i', "ignore-garbage", "when decoding, skip what is not in the alphabet");
const WRAP: Opt = Opt::value('w', "wrap", "N", "break lines at N characters, not 76; 0 for never");
const ALPHABETS: [Opt; 7] = [
    Opt::flag(Opt::LONG, "base64", "as base64 does"),
    Opt::flag(Opt::LONG, "base64url", "base64 with - and _"),
    Opt::flag(Opt::LONG, "base32", "as base32 does"),
    Opt::flag(Opt::LONG, "base32hex", "base32 with 0-9 and A-V"),
    Opt::flag(Opt::LONG, "base16", "hexadecimal"),
    Opt::flag(Opt::LONG, "base2msbf", "bits, the highest first"),
    Opt::flag(Opt::LONG, "base2lsbf", "bits, the lowest first"),
];

const fn fixed(name: &'static str, summary: &'static str, run: fn(&mut Context, &Args) -> Result<Status>) -> Command {
    Command::new(name, summary, run).options(&[DECODE, IGNORE_GARBAGE, WRAP]).operands("[FILE]")
}

fn basenc(cx: &mut Context, args: &Args) -> Result<Status> {
    let chosen = args.last_of(&ALPHABETS).and_then(|given| ALPHABETS.iter().position(|opt| opt == given.opt));
    let index = chosen.ok_or_else(|| Error::usage("missing encoding type"))?;
    if let Some(encoding) = [BASE64, BASE64URL, BASE32, BASE32HEX, HEXUPPER].get(index) {
        return run(cx, args, encoding);
    }
    let mut bits = Specification::new();
    bits.symbols.push_str("01");
    if ALPHABETS[index].long.ends_with("lsbf") {
        bits.bit_order = BitOrder::LeastSignificantFirst;
    }
    run(cx, args, &bits.encoding().map_err(Error::unavailable)?)
}

fn run(cx: &mut Context, args: &Args, encoding: &Encoding) -> Result<Status> {
    let width = args.number(&WRAP, "wrap size")?.unwrap_or(76);
    let mut input = cx.open(args.operands_between(0, 1)?.first().map_or(b"-", |name| name))?;
    if args.has(&DECODE) {
        decode(encoding, &mut input, args.has(&IGNORE_GARBAGE), &mut cx.out)
    } else {
        encode(encoding, &mut input, width, &mut cx.out)
    }
    .map(|()| 0)
}

fn encode(encoding: &Encoding, input: &mut Input, width: usize, out: &mut Output) -> Result<()> {
    /// Bytes that make whole digits in every alphabet.
    const GROUP: usize = 15;
    let (mut text, mut column, mut more) = (String::new(), 0, true);
    while more {
        more = input.fetch()?;
        let count = input.buffered().len();
        let count = if more { count - count % GROUP } else { count };
        text.clear();
        encoding.encode_append(&input.buffered()[..count], &mut text);
        input.consume(count);
        let mut rest = text.as_bytes();
        while width > 0
            && let Some((line, after)) = rest.split_at_checked(width - column)
        {
            out.line(line)?;
            (rest, column) = (after, 0);
        }
        out.write(rest)?;
        column += rest.len();
    }
    if width > 0 && column > 0 { out.byte(b'\n') } else { Ok(()) }
}

fn decode(encoding: &Encoding, input: &mut Input, ignore_garbage: bool, out: &mut Output) -> Result<()> {
    /// Digits that make whole bytes in every alphabet.
    const GROUP: usize = 8;
    let mut rules = encoding.specification();
    rules.check_trailing_bits = false;
    let lenient = rules.encoding().map_err(Error::unavailable)?;
    let is_digit = |byte: &u8| rules.symbols.as_bytes().contains(byte);
    let mut pending = Vec::new();
    loop {
        let chunk = input.chunk()?;
        match chunk {
            Some(chunk) if ignore_garbage => {
                pending.extend(chunk.iter().filter(|&byte| is_digit(byte) || *byte == b'='))
            }
            Some(chunk) => chunk.split_str("\n").for_each(|line| pending.extend_from_slice(line)),
            None => {}
        }
        let whole = if chunk.is_some() { pending.len() / GROUP * GROUP } else { pending.len() };
        match lenient.decode(&pending[..whole]) {
            Ok(bytes) => out.write(&bytes)?,
            Err(_) => {
                // As GNU's does, print what came before the fault, which for a text with no padding is all of it.
                let sound = pending.iter().take_while(|&byte| is_digit(byte) || *byte == b'=').count();
                rules.padding = None;
                let bare = rules.encoding().map_err(Error::unavailable)?;
                for digits in pending[..sound].split_str("=") {
                    let mut lengths = (0..=digits.len()).rev().take(GROUP);
                    out.write(&lengths.find_map(|length| bare.decode(&digits[..length]).ok()).unwrap_or_default())?;
                }
                return Err(Error::invalid("invalid input"));
            }
        }
        if chunk.is_none() {
            return Ok(());
        }
        pending.drain(..whole);
    }
}
