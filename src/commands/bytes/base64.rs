//! `base64`.

use ::base64::Engine;
use ::base64::alphabet::STANDARD;
use ::base64::engine::{GeneralPurpose, GeneralPurposeConfig};

use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Error, Result};
use crate::stream::{Input, Output};

pub const BASE64: Command =
    Command::new("base64", "encode or decode base64", run).options(&[DECODE, IGNORE_GARBAGE, WRAP]).operands("[FILE]");

const DECODE: Opt = Opt::flag('d', "decode", "decode");
const IGNORE_GARBAGE: Opt = Opt::flag('i', "ignore-garbage", "when decoding, skip what is not base64");
const WRAP: Opt = Opt::value('w', "wrap", "N", "break lines at N characters, not 76; 0 for never");

const ENGINE: GeneralPurpose =
    GeneralPurpose::new(&STANDARD, GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true));

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let width = args.number(&WRAP, "wrap size")?.unwrap_or(76);
    let mut input = cx.open(args.operands_between(0, 1)?.first().map_or(b"-", |name| name))?;
    if args.has(&DECODE) {
        decode(&mut input, args.has(&IGNORE_GARBAGE), &mut cx.out)
    } else {
        encode(&mut input, width, &mut cx.out)
    }
    .map(|()| 0)
}

fn encode(input: &mut Input, width: usize, out: &mut Output) -> Result<()> {
    let (mut text, mut column, mut more) = (String::new(), 0, true);
    while more {
        more = input.fetch()?;
        let count = input.buffered().len();
        let count = if more { count - count % 3 } else { count };
        text.clear();
        ENGINE.encode_string(&input.buffered()[..count], &mut text);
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

fn decode(input: &mut Input, ignore_garbage: bool, out: &mut Output) -> Result<()> {
    let is_digit = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/".contains(byte);
    let mut pending = Vec::new();
    loop {
        let chunk = input.chunk()?;
        match chunk {
            Some(chunk) if ignore_garbage => {
                pending.extend(chunk.iter().filter(|&byte| is_digit(byte) || *byte == b'='))
            }
            Some(chunk) => bstr::ByteSlice::split_str(chunk, "\n").for_each(|line| pending.extend_from_slice(line)),
            None => {}
        }
        let whole = if chunk.is_some() { pending.len() / 4 * 4 } else { pending.len() };
        let mut rest = &pending[..whole];
        // Padding may come in the middle, where encoded texts have been joined.
        while !rest.is_empty() {
            let piece;
            (piece, rest) =
                rest.split_at(memchr::memchr(b'=', rest).map_or(rest.len(), |pad| (pad / 4 * 4 + 4).min(rest.len())));
            let start = out.buffer().len();
            if ENGINE.decode_vec(piece, out.buffer()).is_err() {
                // As GNU's does, print what came before the fault, which for a text with no padding is all of it.
                out.buffer().truncate(start);
                let good = piece.iter().take_while(|byte| is_digit(byte)).count();
                let mut padded = piece[..good - usize::from(good % 4 == 1)].to_vec();
                padded.resize(padded.len().next_multiple_of(4), b'=');
                out.write(&ENGINE.decode(padded).unwrap_or_default())?;
                return Err(Error::invalid("invalid input"));
            }
            out.commit()?;
        }
        if chunk.is_none() {
            return Ok(());
        }
        pending.drain(..whole);
    }
}
