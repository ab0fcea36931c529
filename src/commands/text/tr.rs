//! `tr`: translating, deleting and squeezing bytes.

use bstr::ByteSlice;

use crate::command::{Args, Command, Context, Opt, Parsing, Status};
use crate::error::{Error, Result};
use crate::stream::Cut;

pub const TR: Command = Command::new("tr", "translate, delete or squeeze bytes", run)
    .options(&[COMPLEMENT, DELETE, SQUEEZE, TRUNCATE])
    .operands("SET1 [SET2]")
    .parsing(Parsing::OptionsFirst)
    .details(
        "A set holds bytes, escapes such as \\n and \\012, ranges such as a-z, classes such as [:upper:], and [C*N].",
    );

const COMPLEMENT: Opt = Opt::flag('c', "complement", "use the bytes that are not in SET1").or_short('C');
const DELETE: Opt = Opt::flag('d', "delete", "delete the bytes in SET1");
const SQUEEZE: Opt = Opt::flag('s', "squeeze-repeats", "print one byte for each run of a byte in the last set");
const TRUNCATE: Opt = Opt::flag('t', "truncate-set1", "cut SET1 to the length of SET2");

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let (delete, squeeze) = (args.has(&DELETE), args.has(&SQUEEZE));
    let sets = args.operands_between(if delete == squeeze { 2 } else { 1 }, if delete && !squeeze { 1 } else { 2 })?;
    let mut first = expand(sets[0], None)?;
    if args.has(&COMPLEMENT) {
        let members = membership(&first);
        first = (0..=255).filter(|&byte| !members[usize::from(byte)]).collect();
    }
    let second = sets.get(1).map(|set| expand(set, Some(first.len()))).transpose()?;

    let mut map: [u8; 256] = std::array::from_fn(|byte| byte as u8);
    if let Some(second) = second.as_ref().filter(|_| !delete) {
        if args.has(&TRUNCATE) {
            first.truncate(second.len());
        }
        for (index, &from) in first.iter().enumerate() {
            let to = second.get(index).or(second.last());
            map[usize::from(from)] =
                *to.ok_or_else(|| Error::invalid("when not truncating set1, string2 must be non-empty"))?;
        }
    }
    let deleted = membership(if delete { &first } else { &[] });
    let mut input = cx.stdin();
    if !squeeze {
        let filter = |_: &mut (), block: &[u8], text: &mut Vec<u8>| {
            if delete {
                retain(block, text, |byte| (byte, !deleted[usize::from(byte)]));
            } else {
                text.extend(block.iter().map(|&byte| map[usize::from(byte)]));
            }
            Ok(())
        };
        return input.filter_blocks(Cut::BetweenCharacters, &mut cx.out, || (), filter).map(|()| 0);
    }
    let squeezed = membership(second.as_ref().unwrap_or(&first));
    let mut last = None;
    while let Some(chunk) = input.chunk()? {
        retain(chunk, cx.out.buffer(), |byte| {
            let to = map[usize::from(byte)];
            let present = !deleted[usize::from(byte)];
            let repeats = squeezed[usize::from(to)] & (last == Some(to));
            last = if present { Some(to) } else { last };
            (to, present & !repeats)
        });
        if input.would_wait() { cx.out.flush() } else { cx.out.commit() }?;
    }
    Ok(0)
}

/// Appends the bytes that `judge` keeps. Every byte is stored and then perhaps overwritten, which spares a branch.
fn retain(block: &[u8], text: &mut Vec<u8>, mut judge: impl FnMut(u8) -> (u8, bool)) {
    let start = text.len();
    text.resize(start + block.len(), 0);
    let (room, mut kept) = (&mut text[start..], 0);
    for &byte in block {
        let (byte, keep) = judge(byte);
        room[kept] = byte;
        kept += usize::from(keep);
    }
    text.truncate(start + kept);
}

fn membership(set: &[u8]) -> [bool; 256] {
    let mut members = [false; 256];
    set.iter().for_each(|&byte| members[usize::from(byte)] = true);
    members
}

/// The bytes of a set, in order. `fill_to` is the length that `[C*]` fills the second set to.
fn expand(mut text: &[u8], fill_to: Option<usize>) -> Result<Vec<u8>> {
    /// No first set is longer, so a longer repeat could change nothing.
    const MAX_REPEAT: usize = 1 << 20;
    let (mut set, mut filler) = (Vec::new(), None);
    while !text.is_empty() {
        if let Some((name, rest)) = text.strip_prefix(b"[:").and_then(|rest| rest.split_once_str(":]")) {
            let is_member = class(name)?;
            set.extend((0..=255).filter(is_member));
            text = rest;
        } else if let [b'[', b'=', byte, b'=', b']', rest @ ..] = text {
            set.push(*byte);
            text = rest;
        } else if let Some((byte, count, rest)) = repeat(text)? {
            match count {
                0 if fill_to.is_none() => {
                    return Err(Error::invalid("the [c*] repeat construct may not appear in string1"));
                }
                0 => filler = Some((set.len(), byte)),
                _ => set.resize(set.len() + count.min(MAX_REPEAT), byte),
            }
            text = rest;
        } else {
            let low = next_byte(&mut text);
            let mut high = low;
            if let [b'-', rest @ ..] = text
                && !rest.is_empty()
            {
                text = rest;
                high = next_byte(&mut text);
            }
            if high < low {
                let range = [low, b'-', high].escape_ascii().to_string();
                return Err(Error::invalid(format!(
                    "range-endpoints of '{range}' are in reverse collating sequence order"
                )));
            }
            set.extend(low..=high);
        }
    }
    if let Some(((at, byte), length)) = filler.zip(fill_to) {
        set.splice(at..at, vec![byte; length.saturating_sub(set.len())]);
    }
    Ok(set)
}

/// Reads `[C*N]` from the start of `text`.
fn repeat(text: &[u8]) -> Result<Option<(u8, usize, &[u8])>> {
    let Some(mut rest) = text.strip_prefix(b"[").filter(|rest| !rest.is_empty()) else { return Ok(None) };
    let byte = next_byte(&mut rest);
    let Some((digits, rest)) = rest.strip_prefix(b"*").and_then(|rest| rest.split_once_str("]")) else {
        return Ok(None);
    };
    let digits = digits.to_str_lossy();
    let count = usize::from_str_radix(&format!("0{digits}"), if digits.starts_with('0') { 8 } else { 10 })
        .map_err(|_| Error::invalid(format!("invalid repeat count '{digits}' in [c*n] construct")))?;
    Ok(Some((byte, count, rest)))
}

/// Takes one byte, which may be escaped, from a text that is not empty.
fn next_byte(text: &mut &[u8]) -> u8 {
    let (byte, used) = match **text {
        [b'\\', b'0'..=b'7', ..] => {
            let most = if text[1] > b'3' { 2 } else { 3 };
            let digits = text[1..].iter().take(most).take_while(|digit| matches!(digit, b'0'..=b'7'));
            digits.fold((0, 1), |(value, used), digit| (value * 8 + (digit - b'0'), used + 1))
        }
        [b'\\', letter, ..] => (b"abtnvfr".find_byte(letter).map_or(letter, |index| 7 + index as u8), 2),
        _ => (text[0], 1),
    };
    *text = &text[used..];
    byte
}

fn class(name: &[u8]) -> Result<fn(&u8) -> bool> {
    Ok(match name {
        b"alnum" => u8::is_ascii_alphanumeric,
        b"alpha" => u8::is_ascii_alphabetic,
        b"blank" => |byte| matches!(byte, b' ' | b'\t'),
        b"cntrl" => u8::is_ascii_control,
        b"digit" => u8::is_ascii_digit,
        b"graph" => u8::is_ascii_graphic,
        b"lower" => u8::is_ascii_lowercase,
        b"print" => |byte| matches!(byte, 32..127),
        b"punct" => u8::is_ascii_punctuation,
        b"space" => |byte| matches!(byte, 9..=13 | b' '),
        b"upper" => u8::is_ascii_uppercase,
        b"xdigit" => u8::is_ascii_hexdigit,
        _ => return Err(Error::invalid(format!("invalid character class '{}'", name.as_bstr()))),
    })
}
