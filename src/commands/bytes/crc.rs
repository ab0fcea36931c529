//! `cksum` and `sum`: the short checksums.

use super::checksum::{self, Algorithm, LENGTH, UNTAGGED};
use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Error, Result};
use crate::stream::Input;

pub const CKSUM: Command = Command::new("cksum", "print the POSIX CRC and size of each file, or another sum", cksum)
    .options(&checksum::options_with::<3, 13>([ALGORITHM, LENGTH, UNTAGGED]));
pub const SUM: Command =
    Command::new("sum", "print a 16-bit sum and the blocks of each file", sum).options(&[BSD, SYSV]);

const ALGORITHM: Opt =
    Opt::value('a', "algorithm", "NAME", "crc, bsd, sysv, md5, sha1, sha224, sha256, sha384, sha512 or blake2b");
const BSD: Opt = Opt::flag('r', "", "use BSD's sum and blocks of 1K (the default)");
const SYSV: Opt = Opt::flag('s', "sysv", "use System V's sum and blocks of 512 bytes");

type Summer = fn(&mut Input) -> Result<String>;

fn cksum(cx: &mut Context, args: &Args) -> Result<Status> {
    let summer: Summer = match args.value(&ALGORITHM) {
        None if args.has(&checksum::CHECK) => return checksum::run(cx, args, None),
        None | Some(b"crc") => crc,
        Some(b"bsd") => bsd,
        Some(b"sysv") => sysv,
        Some(name) => return checksum::run(cx, args, Some(Algorithm::named(name)?)),
    };
    if let Some(given) = args.given().iter().find(|given| *given.opt != ALGORITHM) {
        return Err(Error::usage(format!("{} is not supported with this algorithm", given.opt.label())));
    }
    print(cx, args, summer)
}

fn sum(cx: &mut Context, args: &Args) -> Result<Status> {
    print(cx, args, if args.last_of(&[BSD, SYSV]).is_some_and(|given| *given.opt == SYSV) { sysv } else { bsd })
}

fn print(cx: &mut Context, args: &Args, summer: Summer) -> Result<Status> {
    cx.for_each_input(args.operands(), |cx, name, input| {
        cx.out.write(summer(input)?.as_bytes())?;
        cx.out.line(&if args.operands().is_empty() { Vec::new() } else { [b" ", name].concat() })
    })
}

/// Passes all of the input to `add`, and returns its size.
fn read(input: &mut Input, mut add: impl FnMut(&[u8])) -> Result<u64> {
    let mut size = 0;
    while let Some(chunk) = input.chunk()? {
        add(chunk);
        size += chunk.len() as u64;
    }
    Ok(size)
}

fn crc(input: &mut Input) -> Result<String> {
    let mut sum = crc_fast::Digest::new(crc_fast::CrcAlgorithm::Crc32Cksum);
    let size = read(input, |bytes| sum.update(bytes))?;
    sum.update(&size.to_le_bytes()[..8 - size.leading_zeros() as usize / 8]);
    Ok(format!("{} {size}", sum.finalize()))
}

fn bsd(input: &mut Input) -> Result<String> {
    let mut sum = 0u16;
    let size =
        read(input, |bytes| sum = bytes.iter().fold(sum, |sum, &byte| sum.rotate_right(1).wrapping_add(byte.into())))?;
    Ok(format!("{sum:05} {:5}", size.div_ceil(1024)))
}

fn sysv(input: &mut Input) -> Result<String> {
    let mut sum = 0u32;
    let size = read(input, |bytes| sum = bytes.iter().fold(sum, |sum, &byte| sum.wrapping_add(byte.into())))?;
    let fold = |sum: u32| (sum & 0xffff) + (sum >> 16);
    Ok(format!("{} {}", fold(fold(sum)), size.div_ceil(512)))
}
