//! `cksum`, and `md5sum` with its kin.

use bstr::ByteSlice;
use sha2::Digest;

use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Error, Result};
use crate::stream::Input;
use crate::stream::parallel::{CONTINUE, ordered_each};
use crate::vfs::Fs;

pub const CKSUM: Command = Command::new("cksum", "print the POSIX CRC and size of each file", cksum);
pub const B2SUM: Command = digest("b2sum", "print or check BLAKE2b sums", run::<blake2::Blake2b512>);
pub const MD5SUM: Command = digest("md5sum", "print or check MD5 sums", run::<md5::Md5>);
pub const SHA1SUM: Command = digest("sha1sum", "print or check SHA-1 sums", run::<sha1::Sha1>);
pub const SHA224SUM: Command = digest("sha224sum", "print or check SHA-224 sums", run::<sha2::Sha224>);
pub const SHA256SUM: Command = digest("sha256sum", "print or check SHA-256 sums", run::<sha2::Sha256>);
pub const SHA384SUM: Command = digest("sha384sum", "print or check SHA-384 sums", run::<sha2::Sha384>);
pub const SHA512SUM: Command = digest("sha512sum", "print or check SHA-512 sums", run::<sha2::Sha512>);

const BINARY: Opt = Opt::flag('b', "binary", "mark each name with *");
const TEXT: Opt = Opt::flag('t', "text", "mark each name with a space");
const CHECK: Opt = Opt::flag('c', "check", "check the sums that the files list");
const TAG: Opt = Opt::flag(Opt::LONG, "tag", "print in BSD's form");
const ZERO: Opt = Opt::flag('z', "zero", "end each line with NUL, and escape no name");
const IGNORE_MISSING: Opt = Opt::flag(Opt::LONG, "ignore-missing", "when checking, pass over missing files");
const QUIET: Opt = Opt::flag(Opt::LONG, "quiet", "when checking, print only failures");
const STATUS: Opt = Opt::flag(Opt::LONG, "status", "when checking, print nothing");
const STRICT: Opt = Opt::flag(Opt::LONG, "strict", "when checking, fail on a line that is no sum");
const WARN: Opt = Opt::flag('w', "warn", "when checking, name each line that is no sum");

const fn digest(name: &'static str, summary: &'static str, run: fn(&mut Context, &Args) -> Result<Status>) -> Command {
    Command::new(name, summary, run).options(&[
        BINARY,
        CHECK,
        TAG,
        TEXT,
        ZERO,
        IGNORE_MISSING,
        QUIET,
        STATUS,
        STRICT,
        WARN,
    ])
}

/// POSIX's CRC is the common one with every bit order reversed, which lets the processor's own instructions do it.
fn cksum(cx: &mut Context, args: &Args) -> Result<Status> {
    let mut mirrored = Vec::new();
    cx.for_each_input(args.operands(), |cx, name, input| {
        let mut hasher = crc32fast::Hasher::new_with_initial(u32::MAX);
        let mut update = |bytes: &[u8]| {
            mirrored.clear();
            mirrored.extend(bytes.iter().map(|byte| byte.reverse_bits()));
            hasher.update(&mirrored);
        };
        let mut size = 0u64;
        while let Some(chunk) = input.chunk()? {
            update(chunk);
            size += chunk.len() as u64;
        }
        update(&size.to_le_bytes()[..8 - size.leading_zeros() as usize / 8]);
        write!(cx.out, "{} {size}", hasher.finalize().reverse_bits())?;
        cx.out.line(&if args.operands().is_empty() { Vec::new() } else { [b" ", name].concat() })
    })
}

fn sum<D: Digest>(fs: &Fs, name: &[u8]) -> Result<String> {
    let mut input: Input = if name == b"-" { fs.fds.get_or_closed(0).input() } else { fs.open(name)? };
    let mut hasher = D::new();
    while let Some(chunk) = input.chunk().map_err(|error| error.about(name))? {
        hasher.update(chunk);
    }
    Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}

fn run<D: Digest>(cx: &mut Context, args: &Args) -> Result<Status> {
    let tag = cx.command.name.trim_end_matches("sum").to_uppercase().replace("B2", "BLAKE2b");
    if args.has(&CHECK) {
        return cx.for_each_input(args.operands(), |cx, name, list| check::<D>(cx, args, &tag, name, list));
    }
    if let Some(given) = args.last_of(&[IGNORE_MISSING, QUIET, STATUS, STRICT, WARN]) {
        return Err(Error::usage(format!(
            "the {} option is meaningful only when verifying checksums",
            given.opt.label()
        )));
    }
    let names = if args.operands().is_empty() { &[&b"-"[..]][..] } else { args.operands() };
    let mark: &[u8] =
        if args.last_of(&[BINARY, TEXT]).is_some_and(|given| *given.opt == BINARY) { b" *" } else { b"  " };
    let fs = cx.fs;
    let print = |(name, summed): (&[u8], Result<String>)| {
        let Some(hex) = cx.ok(summed)? else { return CONTINUE };
        let shown = if args.has(&ZERO) {
            name.to_vec()
        } else {
            name.replace("\\", "\\\\").replace("\n", "\\n").replace("\r", "\\r")
        };
        cx.out.write(if shown == name { b"" } else { b"\\" })?;
        cx.out.write(&if args.has(&TAG) {
            [tag.as_bytes(), b" (", &shown, b") = ", hex.as_bytes()].concat()
        } else {
            [hex.as_bytes(), mark, &shown].concat()
        })?;
        cx.out.byte(if args.has(&ZERO) { 0 } else { b'\n' }).and(CONTINUE)
    };
    ordered_each(fs.width(names[0]), names.iter(), || (), |(), &name| Ok((name, sum::<D>(fs, name))), print)?;
    Ok(cx.status())
}

/// The sum and the name on a line of a list.
fn parse_line<'a>(line: &'a [u8], tag: &str, digits: usize) -> Option<(&'a [u8], Vec<u8>)> {
    let line = line.strip_suffix(b"\r").unwrap_or(line).trim_start();
    let (escaped, line) = line.strip_prefix(b"\\").map_or((false, line), |line| (true, line));
    let (hex, name) = match line.strip_prefix(tag.as_bytes()) {
        Some(rest) => rest.trim_start().strip_prefix(b"(")?.rsplit_once_str(") = ").map(|(name, hex)| (hex, name))?,
        None => match line.split_at_checked(digits)? {
            (hex, [b' ', b' ' | b'*', name @ ..] | [b' ' | b'\t', name @ ..]) => (hex, name),
            _ => return None,
        },
    };
    let unescape = |part: &[u8]| part.replace("\\n", "\n").replace("\\r", "\r");
    let name = if escaped { bstr::join("\\", name.split_str("\\\\").map(unescape)) } else { name.to_vec() };
    (hex.len() == digits && hex.iter().all(u8::is_ascii_hexdigit) && !name.is_empty()).then_some((hex, name))
}

fn check<D: Digest>(cx: &mut Context, args: &Args, tag: &str, list_name: &[u8], list: &mut Input) -> Result<()> {
    let (mut listed, mut verified, mut malformed, mut unreadable, mut wrong, mut number) = (0, 0, 0, 0, 0, 0);
    while let Some(line) = list.record(b'\n')? {
        number += 1;
        if line.trim().is_empty() || line.starts_with(b"#") {
            continue;
        }
        let Some((hex, name)) = parse_line(line, tag, 2 * <D as Digest>::output_size()) else {
            malformed += 1;
            if args.has(&WARN) {
                cx.warn(format!("{}: {number}: improperly formatted {tag} checksum line", list_name.as_bstr()))?;
            }
            continue;
        };
        listed += 1;
        let summed = sum::<D>(cx.fs, &name);
        if args.has(&IGNORE_MISSING) && summed.as_ref().is_err_and(|error| error.code() == crate::Code::NotFound) {
            continue;
        }
        let (verdict, count) = match cx.ok(summed)? {
            Some(found) if found.as_bytes().eq_ignore_ascii_case(hex) => ("OK", &mut verified),
            Some(_) => ("FAILED", &mut wrong),
            None => ("FAILED open or read", &mut unreadable),
        };
        *count += 1;
        if !(args.has(&STATUS) || args.has(&QUIET) && verdict == "OK") {
            cx.out.line(&[&name[..], b": ", verdict.as_bytes()].concat())?;
        }
    }
    if listed == 0 {
        return Err(Error::invalid("no properly formatted checksum lines found"));
    }
    let warnings = [
        (malformed, "line is", "lines are", "improperly formatted"),
        (unreadable, "listed file", "listed files", "could not be read"),
        (wrong, "computed checksum", "computed checksums", "did NOT match"),
    ];
    for (count, one, many, fault) in warnings.into_iter().filter(|warning| warning.0 > 0 && !args.has(&STATUS)) {
        cx.warn(format!("WARNING: {count} {} {fault}", if count == 1 { one } else { many }))?;
    }
    if wrong > 0 || malformed > 0 && args.has(&STRICT) {
        cx.fail();
    }
    if verified + wrong + unreadable == 0 { Err(Error::invalid("no file was verified")) } else { Ok(()) }
}
