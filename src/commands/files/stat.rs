//! `stat`.

use jiff::Timestamp;

use super::describe::{FULL_TIME, OWNER_ID, kind_name, permissions, write_name, write_time};
use super::{cannot, quoted};
use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Error, Result};
use crate::stream::Limit;
use crate::stream::parallel::{CONTINUE, Width, ordered_each};
use crate::text::escape::{self, Dialect};
use crate::text::printf::Spec;
use crate::vfs::{Follow, Kind, Metadata};

pub const STAT: Command = Command::new("stat", "describe files", run)
    .operands("FILE...")
    .options(&[DEREFERENCE, FORMAT, PRINTF, TERSE, MOUNT])
    .details(
        "A format takes %n name, %N quoted name, %s size, %b blocks, %F kind, %a and %A permissions, %h links, \
         %i inode, %d device, %m mount point, %U %G %u %g owner, %x %y %z times of reading, change and change of \
         attributes, and %X %Y %Z the same in seconds.",
    );

const DEREFERENCE: Opt = Opt::flag('L', "dereference", "describe what links point to");
const FORMAT: Opt = Opt::value('c', "format", "FORMAT", "print FORMAT and a newline");
const PRINTF: Opt = Opt::value(Opt::LONG, "printf", "FORMAT", "print FORMAT, with backslash escapes");
const TERSE: Opt = Opt::flag('t', "terse", "print everything on one line");
const MOUNT: Opt = Opt::flag('f', "file-system", "describe the mount that holds the file");

const BLOCK: u64 = 4096;
const FULL: &str = "  File: %N\n  Size: %-10s\tBlocks: %-10b IO Block: %-6o %F\nDevice: 0,%d\tInode: %-11i Links: %h\n\
                    Access: (%04a/%10.10A)  Uid: (%5u/%8U)   Gid: (%5g/%8G)\n\
                    Access: %x\nModify: %y\nChange: %z\n Birth: %w\n";
const ONE_LINE: &str = "%n %s %b %f %u %g %D %i %h %t %T %X %Y %Z %W %o\n";
const FULL_MOUNT: &str = "  File: \"%n\"\n    ID: %-8i Namelen: %-7l Type: %T\nBlock size: %-10s Fundamental block size: %S\n\
                          Blocks: Total: %-10b Free: %-10f Available: %a\n";

enum Field {
    Text(Vec<u8>),
    /// A number, and the `printf` letter of its base.
    Number(u64, u8),
    Seconds(Timestamp),
}

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let given = args.last_of(&[FORMAT, PRINTF]);
    let usual = match (args.has(&MOUNT), args.has(&TERSE)) {
        (true, _) => FULL_MOUNT,
        (false, true) => ONE_LINE,
        (false, false) => FULL,
    };
    let format = given.and_then(|given| given.value).unwrap_or(usual.as_bytes());
    let has_escapes = given.is_some_and(|given| *given.opt == PRINTF);
    let (fs, operands) = (cx.fs, args.operands_between(1, usize::MAX)?);
    let look = |(): &mut (), &operand| {
        let file: &[u8] = if operand == b"-" { b"/dev/stdin" } else { operand };
        Ok((operand, file, if args.has(&DEREFERENCE) || operand == b"-" { fs.stat(file) } else { fs.lstat(file) }))
    };
    let print = |(operand, file, metadata): (&[u8], &[u8], Result<Metadata>)| {
        let Some(metadata) = cx.ok(metadata.map_err(cannot("statx", operand)))? else { return CONTINUE };
        let mut text = Vec::new();
        expand(format, has_escapes, &mut text, |letter| match args.has(&MOUNT) {
            true => mount_field(cx, letter, file),
            false => field(cx, letter, operand, &metadata, given.is_some()),
        })?;
        text.extend((given.is_some() && !has_escapes).then_some(b'\n'));
        cx.out.write(&text).and(CONTINUE)
    };
    let width = if operands.len() > 1 { fs.width(operands[0]) } else { Width::Threads(1) };
    ordered_each(width, operands.iter(), || (), look, print)?;
    Ok(cx.status())
}

fn expand(mut format: &[u8], has_escapes: bool, out: &mut Vec<u8>, field: impl Fn(u8) -> Result<Field>) -> Result<()> {
    while let Some((&byte, rest)) = format.split_first() {
        let used = match (byte, rest) {
            (b'\\', _) if has_escapes => escape::decode_one(rest, Dialect::Format, out).unwrap_or(0),
            (b'%', [_, ..]) => {
                let invalid = || Error::invalid(format!("{}: invalid directive", quoted(format)));
                let (spec, used) = Spec::parse(rest).ok_or_else(invalid)?;
                Limit::String.check(spec.size())?;
                match field(spec.conversion)? {
                    Field::Text(text) => spec.text(&text, out),
                    Field::Number(number, conversion) => Spec { conversion, ..spec }.unsigned(number, out),
                    Field::Seconds(time) => {
                        let text = seconds(time, spec.precision.unwrap_or(0));
                        spec.pad(text.as_bytes(), text.len(), out);
                    }
                }
                used
            }
            _ => {
                out.push(byte);
                0
            }
        };
        format = &rest[used..];
    }
    Ok(())
}

/// Seconds since 1970, with this many decimals.
pub fn seconds(time: Timestamp, decimals: usize) -> String {
    let point = if decimals > 0 { "." } else { "" };
    let fraction = format!("{:09}", time.subsec_nanosecond().unsigned_abs());
    format!("{}{point}{fraction:0<decimals$.decimals$}", time.as_second(), decimals = decimals.min(99))
}

fn field(cx: &Context, letter: u8, name: &[u8], metadata: &Metadata, quotes: bool) -> Result<Field> {
    let (text, number) = (|text: &str| Field::Text(text.into()), |number| Field::Number(number, b'u'));
    let time = |time| {
        let mut out = Vec::new();
        write_time(&mut out, FULL_TIME, time, &cx.time_zone()).map(|()| Field::Text(out))
    };
    let shown = |name: &[u8], quotes: bool| {
        let mut out = Vec::new();
        if quotes {
            out.extend(quoted(name).bytes())
        } else {
            write_name(name, cx.out.fd().is_terminal(), &mut out)
        }
        out
    };
    Ok(match letter {
        b'%' => text("%"),
        b'a' => Field::Number(metadata.mode.into(), b'o'),
        b'A' => text(&permissions(metadata.kind, metadata.mode)),
        b'b' => number(metadata.disk_blocks()),
        b'B' => number(512),
        b'd' => number(metadata.device),
        b'D' => Field::Number(metadata.device, b'x'),
        b'f' => Field::Number((kind_bits(metadata.kind) | metadata.mode).into(), b'x'),
        b'F' => text(kind_name(metadata)),
        b'g' | b'u' => number(OWNER_ID),
        b'G' | b'U' => text(cx.system().user()),
        b'h' => number(metadata.links),
        b'i' => number(metadata.inode),
        b'm' => Field::Text(cx.fs.locate(name, Follow::AllButLast)?.mount.path().to_vec()),
        b'n' => Field::Text(shown(name, false)),
        b'N' if metadata.kind == Kind::Link => {
            Field::Text([shown(name, quotes), shown(&cx.fs.read_link(name)?, quotes)].join(&b" -> "[..]))
        }
        b'N' => Field::Text(shown(name, quotes)),
        b'o' => number(BLOCK),
        b's' => number(cx.fs.size(name, metadata)?),
        b't' | b'T' | b'r' | b'R' | b'W' => number(0),
        b'w' => text("-"),
        b'x' => time(metadata.accessed)?,
        b'y' => time(metadata.modified)?,
        b'z' => time(metadata.changed)?,
        b'X' => Field::Seconds(metadata.accessed),
        b'Y' => Field::Seconds(metadata.modified),
        b'Z' => Field::Seconds(metadata.changed),
        _ => text("?"),
    })
}

fn mount_field(cx: &Context, letter: u8, name: &[u8]) -> Result<Field> {
    let blocks = |count: fn(crate::vfs::Space) -> u64| Ok::<_, Error>(cx.fs.space(name)?.map_or(0, count) / BLOCK);
    let number = match letter {
        b'n' => return Ok(Field::Text(name.into())),
        b'T' => return Ok(Field::Text(cx.fs.locate(name, Follow::All)?.mount.kind.into())),
        b'a' => blocks(|space| space.available)?,
        b'b' => blocks(|space| space.total)?,
        b'f' => blocks(|space| space.total.saturating_sub(space.used))?,
        b'i' => cx.fs.stat(name)?.device,
        b'l' => 255,
        b's' | b'S' => BLOCK,
        _ => return Ok(Field::Text(if letter == b'%' { "%" } else { "?" }.into())),
    };
    Ok(Field::Number(number, b'u'))
}

fn kind_bits(kind: Kind) -> u32 {
    match kind {
        Kind::Pipe => 0o010_000,
        Kind::Device => 0o020_000,
        Kind::Folder => 0o040_000,
        Kind::BlockDevice => 0o060_000,
        Kind::File => 0o100_000,
        Kind::Link => 0o120_000,
        Kind::Socket => 0o140_000,
    }
}
