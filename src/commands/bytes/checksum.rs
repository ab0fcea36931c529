//! `md5sum` and its kin.

use bstr::ByteSlice;
use sha2::Digest;

use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Error, Result};
use crate::stream::Input;
use crate::stream::parallel::{CONTINUE, ordered_each};
use crate::vfs::Fs;

pub const B2SUM: Command = digest("b2sum", "print or check BLAKE2b sums").options(&options_with::<1, 11>([LENGTH]));
pub const MD5SUM: Command = digest("md5sum", "print or check MD5 sums");
pub const SHA1SUM: Command = digest("sha1sum", "print or check SHA-1 sums");
pub const SHA224SUM: Command = digest("sha224sum", "print or check SHA-224 sums");
pub const SHA256SUM: Command = digest("sha256sum", "print or check SHA-256 sums");
pub const SHA384SUM: Command = digest("sha384sum", "print or check SHA-384 sums");
pub const SHA512SUM: Command = digest("sha512sum", "print or check SHA-512 sums");
pub const SHASUM: Command =
    Command::new("shasum", "print or check SHA sums", shasum).options(&options_with::<1, 11>([BITS]));

pub const LENGTH: Opt = Opt::value('l', "length", "BITS", "the length of a BLAKE2b sum: a multiple of 8, up to 512");
pub const UNTAGGED: Opt = Opt::flag(Opt::LONG, "untagged", "print the sum before the name");
const BITS: Opt = Opt::value('a', "algorithm", "BITS", "1, 224, 256, 384 or 512");
const BINARY: Opt = Opt::flag('b', "binary", "mark each name with *");
const TEXT: Opt = Opt::flag('t', "text", "mark each name with a space");
pub const CHECK: Opt = Opt::flag('c', "check", "check the sums that the files list");
const TAG: Opt = Opt::flag(Opt::LONG, "tag", "print in BSD's form");
const ZERO: Opt = Opt::flag('z', "zero", "end each line with NUL, and escape no name");
const IGNORE_MISSING: Opt = Opt::flag(Opt::LONG, "ignore-missing", "when checking, pass over missing files");
const QUIET: Opt = Opt::flag(Opt::LONG, "quiet", "when checking, print only failures");
const STATUS: Opt = Opt::flag(Opt::LONG, "status", "when checking, print nothing");
const STRICT: Opt = Opt::flag(Opt::LONG, "strict", "when checking, fail on a line that is no sum");
const WARN: Opt = Opt::flag('w', "warn", "when checking, name each line that is no sum");

const COMMON: [Opt; 10] = [BINARY, CHECK, TAG, TEXT, ZERO, IGNORE_MISSING, QUIET, STATUS, STRICT, WARN];

#[derive(Clone, Copy)]
pub struct Algorithm {
    name: &'static str,
    bits: usize,
    sum: fn(&mut Input, usize) -> Result<String>,
}

const BLAKE: Algorithm = Algorithm { name: "BLAKE2b", bits: 512, sum: blake };
/// Of those with the same length, the first is taken for a sum that has no tag.
const ALGORITHMS: [Algorithm; 7] = [
    Algorithm { name: "MD5", bits: 128, sum: hash::<md5::Md5> },
    Algorithm { name: "SHA1", bits: 160, sum: hash::<sha1::Sha1> },
    Algorithm { name: "SHA224", bits: 224, sum: hash::<sha2::Sha224> },
    Algorithm { name: "SHA256", bits: 256, sum: hash::<sha2::Sha256> },
    Algorithm { name: "SHA384", bits: 384, sum: hash::<sha2::Sha384> },
    Algorithm { name: "SHA512", bits: 512, sum: hash::<sha2::Sha512> },
    BLAKE,
];

impl Algorithm {
    pub fn named(name: &[u8]) -> Result<Algorithm> {
        let found = ALGORITHMS.into_iter().find(|algorithm| algorithm.name.as_bytes().eq_ignore_ascii_case(name));
        found.ok_or_else(|| Error::usage(format!("unsupported algorithm '{}'", name.as_bstr())))
    }

    /// Each of them at each of its lengths.
    fn all() -> impl Iterator<Item = Algorithm> {
        ALGORITHMS.into_iter().chain((8..BLAKE.bits).step_by(8).map(|bits| Algorithm { bits, ..BLAKE }))
    }

    /// What the tagged form calls it.
    fn tag(&self) -> String {
        let is_cut = self.name == BLAKE.name && self.bits < BLAKE.bits;
        if is_cut { format!("{}-{}", self.name, self.bits) } else { self.name.to_owned() }
    }

    fn of_file(&self, fs: &Fs, name: &[u8]) -> Result<String> {
        let mut input = if name == b"-" { fs.fds.get_or_closed(0).input() } else { fs.open(name)? };
        (self.sum)(&mut input, self.bits).map_err(|error| error.about(name))
    }
}

/// The options that every such command has, and some more.
pub const fn options_with<const MORE: usize, const ALL: usize>(more: [Opt; MORE]) -> [Opt; ALL] {
    assert!(ALL == COMMON.len() + MORE);
    let (mut all, mut index) = ([CHECK; ALL], 0);
    while index < ALL {
        all[index] = if index < MORE { more[index] } else { COMMON[index - MORE] };
        index += 1;
    }
    all
}

const fn digest(name: &'static str, summary: &'static str) -> Command {
    fn by_name(cx: &mut Context, args: &Args) -> Result<Status> {
        let name = if cx.command.name == "b2sum" { BLAKE.name } else { cx.command.name.trim_end_matches("sum") };
        run(cx, args, Some(Algorithm::named(name.as_bytes())?))
    }
    Command::new(name, summary, by_name).options(&COMMON)
}

fn shasum(cx: &mut Context, args: &Args) -> Result<Status> {
    let bits = args.value(&BITS).or((!args.has(&CHECK)).then_some(b"1"));
    run(cx, args, bits.map(|bits| Algorithm::named(&[b"sha", bits].concat())).transpose()?)
}

fn blake(input: &mut Input, bits: usize) -> Result<String> {
    let mut hasher = blake2b_simd::Params::new().hash_length(bits / 8).to_state();
    while let Some(chunk) = input.chunk()? {
        hasher.update(chunk);
    }
    Ok(hasher.finalize().to_hex().to_string())
}

fn hash<D: Digest>(input: &mut Input, _: usize) -> Result<String> {
    let mut hasher = D::new();
    while let Some(chunk) = input.chunk()? {
        hasher.update(chunk);
    }
    Ok(data_encoding::HEXLOWER.encode(&hasher.finalize()))
}

/// With no algorithm, it checks sums of any.
pub fn run(cx: &mut Context, args: &Args, algorithm: Option<Algorithm>) -> Result<Status> {
    let Some(mut algorithm) = algorithm.filter(|_| !args.has(&CHECK)) else {
        let family = algorithm.map_or("", |algorithm| algorithm.name);
        return cx.for_each_input(args.operands(), |cx, name, list| check(cx, args, family, name, list));
    };
    if let Some(bits) = args.number::<usize>(&LENGTH, "length")?.filter(|&bits| bits > 0) {
        let found = Algorithm::all().find(|other| other.name == algorithm.name && other.bits == bits);
        algorithm = found.ok_or_else(|| Error::invalid(format!("invalid length: '{bits}'")))?;
    }
    let is_tagged = args.last_of(&[TAG, UNTAGGED]).map_or(cx.command.name == "cksum", |given| *given.opt == TAG);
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
        cx.out.write(&if is_tagged {
            [algorithm.tag().as_bytes(), b" (", &shown, b") = ", hex.as_bytes()].concat()
        } else {
            [hex.as_bytes(), mark, &shown].concat()
        })?;
        cx.out.byte(if args.has(&ZERO) { 0 } else { b'\n' }).and(CONTINUE)
    };
    ordered_each(fs.width(names[0]), names.iter(), || (), |(), &name| Ok((name, algorithm.of_file(fs, name))), print)?;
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

/// Checks the sums of those algorithms whose names start with `tag`.
fn check(cx: &mut Context, args: &Args, tag: &str, list_name: &[u8], list: &mut Input) -> Result<()> {
    let (mut listed, mut verified, mut malformed, mut unreadable, mut wrong, mut number) = (0, 0, 0, 0, 0, 0);
    while let Some(line) = list.record(b'\n')? {
        number += 1;
        if line.trim().is_empty() || line.starts_with(b"#") {
            continue;
        }
        let mut family = Algorithm::all().filter(|algorithm| algorithm.name.starts_with(tag));
        let Some((algorithm, (hex, name))) =
            family.find_map(|it| Some((it, parse_line(line, &it.tag(), it.bits / 4)?)))
        else {
            malformed += 1;
            if args.has(&WARN) {
                cx.warn(format!("{}: {number}: improperly formatted {tag} checksum line", list_name.as_bstr()))?;
            }
            continue;
        };
        listed += 1;
        let summed = algorithm.of_file(cx.fs, &name);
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
