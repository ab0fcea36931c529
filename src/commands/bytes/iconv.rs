//! `iconv`: text from one encoding to another.

use bstr::ByteSlice;
use encoding_rs::{DecoderResult, EncoderResult, Encoding};
use unicode_normalization::UnicodeNormalization;

use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Error, Result};
use crate::stream::{Fd, Input, Output};
use crate::vfs::WriteMode;

pub const ICONV: Command = Command::new("iconv", "convert text between encodings", run)
    .options(&[FROM, TO, DISCARD, OUTPUT, Opt::flag('s', "silent", "no effect")])
    .details(
        "It knows ASCII, Latin-1, UTF-8, UTF-16, UTF-32 and the encodings of the web, such as WINDOWS-1252, KOI8-R,
SHIFT_JIS and GBK. //TRANSLIT after the target writes look-alikes for what it lacks, and //IGNORE leaves that out.",
    );

const FROM: Opt = Opt::value('f', "from-code", "NAME", "the encoding of the input");
const TO: Opt = Opt::value('t', "to-code", "NAME", "the encoding of the output");
const DISCARD: Opt = Opt::flag('c', "", "leave out what can't be converted");
const OUTPUT: Opt = Opt::value('o', "output", "FILE", "write to FILE, which may be the input");

#[derive(Clone, Copy)]
enum Charset {
    /// The code points below this, a byte each. The web's encodings read these names as Windows-1252.
    Prefix(u32),
    /// UTF-16 or UTF-32, by the bytes in a unit.
    Wide {
        unit: usize,
        big_endian: bool,
        marked: bool,
    },
    Web(&'static Encoding),
}

struct Converter {
    from: Charset,
    to: Charset,
    transliterate: bool,
    discard: bool,
}

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let name = |opt| args.value(opt).unwrap_or_default().to_str_lossy().to_uppercase();
    let target = name(&TO);
    let discard = args.has(&DISCARD) || target.contains("IGNORE");
    let converter = Converter {
        from: charset(&name(&FROM))?,
        to: charset(&target)?,
        transliterate: target.contains("TRANSLIT"),
        discard,
    };
    let mut file = args.value(&OUTPUT).map(|name| cx.fs.create(name, WriteMode::Replace)).transpose()?;
    let status = cx.for_each_input(args.operands(), |cx, _, input| {
        converter.convert(input, file.as_mut().unwrap_or(&mut cx.out))
    })?;
    file.filter(|_| status == 0).map_or(Ok(()), Output::close).map(|()| status)
}

fn charset(text: &str) -> Result<Charset> {
    let name = text.split('/').next().unwrap_or_default();
    let wide = |unit, order: &str| Charset::Wide { unit, big_endian: order == "BE", marked: order.is_empty() };
    let plain = name.replace(['-', '_'], "");
    Ok(match plain.split_at_checked(5).unwrap_or((&plain, "")) {
        ("", _) | ("UTF8", _) => Charset::Web(encoding_rs::UTF_8),
        ("UTF16", order @ ("" | "LE" | "BE")) => wide(2, order),
        ("UTF32", order @ ("" | "LE" | "BE")) => wide(4, order),
        _ if matches!(&*plain, "ASCII" | "USASCII") => Charset::Prefix(128),
        _ if matches!(&*plain, "LATIN1" | "ISO88591" | "L1") => Charset::Prefix(256),
        _ => Charset::Web(
            Encoding::for_label_no_replacement(name.as_bytes())
                .ok_or_else(|| Error::unsupported(format!("conversion with '{name}' is not supported")))?,
        ),
    })
}

impl Converter {
    fn convert(&self, input: &mut Input, out: &mut Output) -> Result<()> {
        let mut decoder = match self.from {
            Charset::Prefix(_) => None,
            Charset::Web(encoding) => Some(encoding.new_decoder_without_bom_handling()),
            Charset::Wide { unit: 4, big_endian, marked } => {
                let mut text = Fd::from_bytes(self.read_utf32(input, big_endian, marked)?.into_bytes()).input();
                return Converter { from: Charset::Web(encoding_rs::UTF_8), ..*self }.convert(&mut text, out);
            }
            Charset::Wide { marked: true, .. } => Some(encoding_rs::UTF_16LE.new_decoder()),
            Charset::Wide { big_endian, .. } => Some(
                if big_endian { encoding_rs::UTF_16BE } else { encoding_rs::UTF_16LE }
                    .new_decoder_without_bom_handling(),
            ),
        };
        if matches!(self.to, Charset::Wide { marked: true, .. }) && !input.fill()?.is_empty() {
            self.encode("\u{feff}", out.buffer());
        }
        let (mut text, mut position) = (String::new(), 0);
        loop {
            let bytes = input.fill()?;
            text.clear();
            text.reserve(4 * bytes.len() + 16);
            let (used, malformed) = match (&mut decoder, self.from) {
                (Some(decoder), _) => {
                    match decoder.decode_to_string_without_replacement(bytes, &mut text, bytes.is_empty()) {
                        (DecoderResult::Malformed(bad, after), used) => (used, usize::from(bad + after)),
                        (_, used) => (used, 0),
                    }
                }
                (None, from) => {
                    let good = if matches!(from, Charset::Prefix(128)) {
                        Encoding::ascii_valid_up_to(bytes)
                    } else {
                        bytes.len()
                    };
                    text += &encoding_rs::mem::decode_latin1(&bytes[..good]);
                    (bytes.len().min(good + 1), usize::from(good < bytes.len()))
                }
            };
            let (ended, unmapped) = (bytes.is_empty(), self.encode(&text, out.buffer()));
            out.commit()?;
            if let Some(character) = unmapped {
                return Err(Error::invalid(format!("cannot convert '{character}'"))
                    .hint("add //TRANSLIT to the target, or use -c"));
            }
            position += used;
            if malformed > 0 && !self.discard {
                return Err(Error::invalid(format!(
                    "illegal input sequence at position {}",
                    position.saturating_sub(malformed)
                )));
            }
            if ended {
                return Ok(());
            }
            input.consume(used);
        }
    }

    fn read_utf32(&self, input: &mut Input, big_endian: bool, marked: bool) -> Result<String> {
        let bytes = input.read_all()?;
        let (big_endian, start) = match bytes[..] {
            [0, 0, 0xfe, 0xff, ..] if marked => (true, 1),
            [0xff, 0xfe, 0, 0, ..] if marked => (false, 1),
            _ => (big_endian, 0),
        };
        let decode = if big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
        let mut text = String::new();
        for (index, unit) in bytes.chunks(4).enumerate().skip(start) {
            match unit.try_into().ok().map(decode).and_then(char::from_u32) {
                Some(character) => text.push(character),
                None if self.discard => {}
                None => return Err(Error::invalid(format!("illegal input sequence at position {}", 4 * index))),
            }
        }
        Ok(text)
    }

    /// Appends `text` in the target encoding, up to a character that can't be written, which is returned.
    fn encode(&self, mut text: &str, out: &mut Vec<u8>) -> Option<char> {
        while let Some((missing, rest)) = self.encode_while_possible(text, out) {
            if self.transliterate {
                out.extend(look_alike(missing).bytes());
            } else if !self.discard {
                return Some(missing);
            }
            text = rest;
        }
        None
    }

    fn encode_while_possible<'a>(&self, text: &'a str, out: &mut Vec<u8>) -> Option<(char, &'a str)> {
        match self.to {
            Charset::Web(encoding) if encoding == encoding_rs::UTF_8 => out.extend_from_slice(text.as_bytes()),
            Charset::Web(encoding) => {
                out.reserve(4 * text.len() + 16);
                if let (EncoderResult::Unmappable(missing), used) =
                    encoding.new_encoder().encode_from_utf8_to_vec_without_replacement(text, out, true)
                {
                    return Some((missing, &text[used..]));
                }
            }
            Charset::Prefix(end) => {
                let mut chars = text.chars();
                while let Some(character) = chars.next() {
                    if u32::from(character) >= end {
                        return Some((character, chars.as_str()));
                    }
                    out.push(character as u8);
                }
            }
            Charset::Wide { unit, big_endian, .. } => {
                let push = |value: u32| {
                    if big_endian {
                        out.extend(&value.to_be_bytes()[4 - unit..])
                    } else {
                        out.extend(&value.to_le_bytes()[..unit])
                    }
                };
                if unit == 2 {
                    text.encode_utf16().map(u32::from).for_each(push)
                } else {
                    text.chars().map(u32::from).for_each(push)
                }
            }
        }
        None
    }
}

fn look_alike(character: char) -> String {
    const PAIRS: [(&str, &str); 24] = [
        ("‘’", "'"),
        ("“”", "\""),
        ("–‐−", "-"),
        ("—", "--"),
        ("«", "<<"),
        ("»", ">>"),
        ("•", "o"),
        ("€", "EUR"),
        ("£", "GBP"),
        ("©", "(C)"),
        ("®", "(R)"),
        ("™", "(TM)"),
        ("ß", "ss"),
        ("æ", "ae"),
        ("Æ", "AE"),
        ("œ", "oe"),
        ("Œ", "OE"),
        ("ø", "o"),
        ("Ø", "O"),
        ("ł", "l"),
        ("Ł", "L"),
        ("đð", "d"),
        ("×", "x"),
        ("→", "->"),
    ];
    let base: String =
        [character].into_iter().nfkd().filter(|&part| !unicode_normalization::char::is_combining_mark(part)).collect();
    let listed = PAIRS.iter().find(|(from, _)| from.contains(character)).map(|(_, to)| to.to_string());
    listed.or(base.is_ascii().then_some(base)).unwrap_or_else(|| "?".to_owned())
}
