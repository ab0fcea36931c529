//! `od`: bytes as numbers or characters.

use bstr::ByteSlice;

use super::dump::{self, Rows};
use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Error, Result};
use crate::text::printf::Spec;

pub const OD: Command = Command::new("od", "show bytes as numbers or characters", run).options(&[
    RADIX,
    ENDIAN,
    SKIP,
    LIMIT,
    TYPE,
    ALL,
    WIDTH,
    Opt::flag('a', "", "named characters: -t a"),
    Opt::flag('b', "", "octal bytes: -t o1"),
    Opt::flag('c', "", "characters or escapes: -t c"),
    Opt::flag('d', "", "unsigned pairs: -t u2"),
    Opt::flag('f', "", "floats: -t f4"),
    Opt::flag('i', "", "signed words: -t d4"),
    Opt::flag('l', "", "signed longs: -t d8"),
    Opt::flag('o', "", "octal pairs: -t o2"),
    Opt::flag('s', "", "signed pairs: -t d2"),
    Opt::flag('x', "", "hexadecimal pairs: -t x2").or_short('h'),
]);

const RADIX: Opt = Opt::value('A', "address-radix", "RADIX", "show offsets in d, o or x, or n for none");
const ENDIAN: Opt = Opt::value(Opt::LONG, "endian", "ORDER", "big or little");
const SKIP: Opt = Opt::value('j', "skip-bytes", "N", "skip N bytes");
const LIMIT: Opt = Opt::value('N', "read-bytes", "N", "show at most N bytes");
const TYPE: Opt = Opt::value('t', "format", "TYPE", "a, c, or d, f, o, u or x with a size; z adds the text");
const ALL: Opt = Opt::flag('v', "output-duplicates", "show repeated rows");
const WIDTH: Opt = Opt::optional('w', "width", "N", "show N bytes in a row");

const SHORTHANDS: [(char, &str); 10] = [
    ('a', "a"),
    ('b', "o1"),
    ('c', "c"),
    ('d', "u2"),
    ('f', "f4"),
    ('i', "d4"),
    ('l', "d8"),
    ('o', "o2"),
    ('s', "d2"),
    ('x', "x2"),
];
const NAMES: &[u8] =
    b"nulsohstxetxeotenqackbel bs ht nl vt ff cr so sidledc1dc2dc3dc4naksynetbcan emsubesc fs gs rs us sp";

struct Type {
    letter: u8,
    size: usize,
    with_text: bool,
}

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let mut types = Vec::new();
    for given in args.given() {
        let shorthand =
            SHORTHANDS.iter().find(|(letter, _)| *letter == given.opt.short).map(|(_, text)| text.as_bytes());
        parse_types(given.value.filter(|_| *given.opt == TYPE).or(shorthand).unwrap_or_default(), &mut types)?;
    }
    if types.is_empty() {
        parse_types(b"o2", &mut types)?;
    }
    let address = args
        .choice(&RADIX, &[("d", (b'u', 7)), ("o", (b'o', 7)), ("x", (b'x', 6)), ("n", (0, 0))])?
        .unwrap_or((b'o', 7));
    let address = Spec { conversion: address.0, width: address.1, zero: true, ..Spec::default() };
    let big_endian = args.choice(&ENDIAN, &[("big", true), ("little", false)])? == Some(true);
    let width = dump::count(args, &WIDTH)?.unwrap_or(if args.has(&WIDTH) { 32 } else { 16 }) as usize;
    if width == 0 || types.iter().any(|kind| !width.is_multiple_of(kind.size)) {
        return Err(Error::invalid(format!("invalid width {width}")));
    }
    let rows = Rows {
        skip: dump::count(args, &SKIP)?.unwrap_or(0),
        limit: dump::count(args, &LIMIT)?.unwrap_or(u64::MAX),
        width,
        squeeze: !args.has(&ALL),
    };
    // Every type is spread over the width of the widest, so that their columns line up.
    let line_width = types.iter().map(|kind| (kind.width() + 1).saturating_mul(width / kind.size)).max().unwrap_or(0);
    let mut cell = Vec::new();
    let end = rows.each(cx, args.operands(), |offset, row, text| {
        for (index, kind) in types.iter().enumerate() {
            if index == 0 && address.width > 0 {
                address.unsigned(offset, text)
            } else {
                text.resize(text.len() + address.width, b' ')
            }
            let (start, cells) = (text.len(), width / kind.size);
            for (column, bytes) in row.chunks(kind.size).enumerate() {
                cell.clear();
                let value = dump::little_endian(bytes);
                kind.format(if big_endian { value.swap_bytes() >> (64 - 8 * kind.size) } else { value }, &mut cell);
                text.resize(start + line_width - line_width * (cells - column - 1) / cells - cell.len(), b' ');
                text.extend_from_slice(&cell);
            }
            if kind.with_text {
                text.resize(start + line_width + 2, b' ');
                text.extend(b">".iter().copied().chain(row.iter().copied().map(dump::printable)).chain(*b"<"));
            }
            text.push(b'\n');
        }
    })?;
    if end < rows.skip {
        return Err(Error::invalid("cannot skip past end of combined input"));
    }
    if address.width > 0 && (end > 0 || cx.status() == 0) {
        address.unsigned(end, cx.out.buffer());
        cx.out.byte(b'\n')?;
    }
    Ok(cx.status())
}

fn parse_types(text: &[u8], types: &mut Vec<Type>) -> Result<()> {
    let mut rest = text;
    while let [letter, after @ ..] = rest {
        let (size, after) = match (letter, after) {
            (b'a' | b'c', _) => (1, after),
            (b'f', [b'4' | b'F', after @ ..]) => (4, after),
            (b'f', [b'8' | b'D', after @ ..] | after) => (8, after),
            (b'd' | b'o' | b'u' | b'x', _) => match after {
                [b'1' | b'C', after @ ..] => (1, after),
                [b'2' | b'S', after @ ..] => (2, after),
                [b'8' | b'L', after @ ..] => (8, after),
                [b'4' | b'I', after @ ..] | after => (4, after),
            },
            _ => return Err(Error::invalid(format!("invalid type string '{}'", text.as_bstr()))),
        };
        types.push(Type { letter: *letter, size, with_text: after.starts_with(b"z") });
        rest = after.strip_prefix(b"z").unwrap_or(after);
    }
    Ok(())
}

impl Type {
    /// The columns that its widest value takes.
    fn width(&self) -> usize {
        let by_size = |widths: [usize; 4]| widths[self.size.ilog2() as usize];
        match self.letter {
            b'x' => 2 * self.size,
            b'o' => (8 * self.size).div_ceil(3),
            b'u' => by_size([3, 5, 10, 20]),
            b'd' => by_size([4, 6, 11, 20]),
            b'f' => by_size([0, 0, 15, 24]),
            _ => 3,
        }
    }

    fn format(&self, value: u64, text: &mut Vec<u8>) {
        match self.letter {
            b'x' => dump::push_digits(text, value, 4, self.width()),
            b'o' => dump::push_digits(text, value, 3, self.width()),
            b'u' => text.extend(itoa::Buffer::new().format(value).bytes()),
            b'd' => text.extend(itoa::Buffer::new().format(dump::sign_extend(value, self.size)).bytes()),
            b'c' => dump::push_character(text, value as u8),
            b'a' => match value as usize & 127 {
                code @ ..=32 => text.extend_from_slice(&NAMES[3 * code..][..3]),
                127 => text.extend(b"del"),
                code => text.push(code as u8),
            },
            _ => {
                let single = f32::from_bits(value as u32);
                let (number, shortest) = if self.size == 4 {
                    (single.into(), format!("{single:e}"))
                } else {
                    (f64::from_bits(value), format!("{:e}", f64::from_bits(value)))
                };
                let digits = shortest.bytes().take_while(|&byte| byte != b'e').filter(u8::is_ascii_digit).count();
                let least = if self.size == 4 { 6 } else { 15 };
                Spec { conversion: b'g', precision: Some(digits.max(least)), ..Spec::default() }.float(number, text);
            }
        }
    }
}
