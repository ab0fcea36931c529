//! `dd`. Input blocks are always filled, as with `iflag=fullblock`.

use std::time::Instant;

use bstr::ByteSlice;

use super::{failed_to, quoted};
use crate::command::{Args, Command, Context, Status};
use crate::error::{Error, Result};
use crate::stream::{Input, Limit, Output};
use crate::text::size;
use crate::vfs::WriteMode;

pub const DD: Command = Command::new("dd", "copy blocks of a file", run).operands("[KEY=VALUE]...").details(
    "The keys are if, of, bs, ibs, obs, count, skip, seek, status (none, noxfer, progress), conv (notrunc, lcase, \
     ucase, swab, sync, excl, nocreat, fsync, fdatasync, noerror, sparse), iflag (fullblock, count_bytes, skip_bytes) \
     and oflag (append, seek_bytes, sync, dsync, direct).",
);

const CONVERSIONS: &str = "notrunc lcase ucase swab sync excl nocreat fsync fdatasync noerror sparse";
const FLAGS: &str = "fullblock count_bytes skip_bytes seek_bytes append sync dsync direct nocache noatime";

struct Operands<'a>(Vec<(&'a [u8], &'a [u8])>);

impl<'a> Operands<'a> {
    fn parse(args: &Args<'a>) -> Result<Self> {
        let mut pairs = Vec::new();
        for &operand in args.operands() {
            let (key, value) = operand.split_once_str("=").unwrap_or((b"", b""));
            let (what, allowed) = match key {
                b"if" | b"of" | b"bs" | b"ibs" | b"obs" | b"count" | b"skip" | b"seek" | b"iseek" | b"oseek" => {
                    ("", "")
                }
                b"conv" => ("conversion", CONVERSIONS),
                b"iflag" | b"oflag" => ("flag", FLAGS),
                b"status" => ("status level", "none noxfer progress"),
                _ => return Err(Error::usage(format!("unrecognized operand {}", quoted(operand)))),
            };
            let is_known =
                |word: &&[u8]| allowed.is_empty() || allowed.split(' ').any(|known| known.as_bytes() == *word);
            if let Some(word) = value.split_str(",").find(|word| !is_known(word)) {
                return Err(Error::usage(format!("invalid {what}: {}", quoted(word))));
            }
            pairs.push((key, value));
        }
        Ok(Self(pairs))
    }

    fn get(&self, key: &str) -> Option<&'a [u8]> {
        self.0.iter().rfind(|pair| pair.0 == key.as_bytes()).map(|pair| pair.1)
    }

    fn has(&self, key: &str, word: &str) -> bool {
        self.0.iter().any(|pair| pair.0 == key.as_bytes() && pair.1.split_str(",").any(|own| own == word.as_bytes()))
    }

    fn block_size(&self, key: &str) -> Result<u64> {
        let text = self.get("bs").or(self.get(key)).unwrap_or(b"512");
        let size = number(text).and_then(|size| if size > 0 { Ok(size) } else { Err(invalid_number(text)) })?;
        Limit::String.check(size as usize).map(|()| size)
    }

    /// A count of blocks, or of bytes if a flag or a `B` says so, in bytes.
    fn bytes(&self, keys: &[&str], block: u64) -> Result<Option<u64>> {
        let Some(text) = keys.iter().find_map(|key| self.get(key)) else { return Ok(None) };
        let flag = format!("{}_bytes", keys[0]);
        let in_bytes = text.ends_with(b"B") || self.has("iflag", &flag) || self.has("oflag", &flag);
        Ok(Some(number(text)?.saturating_mul(if in_bytes { 1 } else { block })))
    }
}

fn invalid_number(text: &[u8]) -> Error {
    Error::invalid(format!("invalid number: {}", quoted(text)))
}

fn number(text: &[u8]) -> Result<u64> {
    let factor = |factor: &[u8]| match factor {
        [digits @ .., b'w'] => Some(size::parse(digits)?.saturating_mul(2)),
        [digits @ .., b'c' | b'B'] if digits.last().is_some_and(u8::is_ascii_digit) => size::parse(digits),
        _ => size::parse(factor),
    };
    text.split_str("x")
        .try_fold(1u64, |product, text| Some(product.saturating_mul(factor(text)?)))
        .ok_or_else(|| invalid_number(text))
}

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let (operands, started) = (Operands::parse(args)?, Instant::now());
    let (input_block, output_block) = (operands.block_size("ibs")?, operands.block_size("obs")?);
    let limit = operands.bytes(&["count"], input_block)?.unwrap_or(u64::MAX);
    let mut input = match operands.get("if") {
        Some(file) => cx.fs.open(file).map_err(failed_to("open", file))?,
        None => cx.stdin().exact(),
    };
    let offset = operands.bytes(&["seek", "oseek"], output_block)?.unwrap_or(0);
    let file = operands.get("of").map(|file| open_output(cx, &operands, file, offset).map_err(failed_to("open", file)));
    let mut file = file.transpose()?;
    let out = file.as_mut().unwrap_or(&mut cx.out);
    if offset > 0 && !operands.has("oflag", "append") {
        out.seek(offset).map_err(|error| error.about("cannot seek"))?;
    }
    input.skip(operands.bytes(&["skip", "iseek"], input_block)?.unwrap_or(0))?;
    let read = copy(&operands, &mut input, out, limit)?;
    let written = if operands.has("conv", "sync") { read.next_multiple_of(input_block) } else { read };
    out.write(&vec![0; (written - read) as usize])?;
    file.map_or(Ok(()), Output::close).map_err(|error| error.about("error writing"))?;
    if !operands.has("status", "none") {
        let records = |bytes: u64, block: u64| format!("{}+{}", bytes / block, u8::from(!bytes.is_multiple_of(block)));
        let mut report =
            format!("{} records in\n{} records out\n", records(read, input_block), records(written, output_block));
        if !operands.has("status", "noxfer") {
            report += &speed(written, started.elapsed().as_secs_f64());
        }
        cx.write_stderr(report.as_bytes())?;
    }
    Ok(0)
}

fn open_output(cx: &Context, operands: &Operands, file: &[u8], offset: u64) -> Result<Output> {
    if operands.has("conv", "nocreat") {
        cx.fs.stat(file)?;
    }
    let keeps = operands.has("conv", "notrunc");
    let how = match keeps || offset > 0 {
        _ if operands.has("conv", "excl") => WriteMode::Exclusive,
        true if operands.has("oflag", "append") => WriteMode::Append,
        true => WriteMode::Update,
        false => WriteMode::Truncate,
    };
    let out = cx.fs.create(file, how)?;
    if offset > 0 && !keeps {
        cx.fs.truncate(file, offset)?;
    }
    Ok(out)
}

/// Copies up to `limit` bytes, and returns how many there were.
fn copy(operands: &Operands, input: &mut Input, out: &mut Output, limit: u64) -> Result<u64> {
    let [lower, upper, swap] = ["lcase", "ucase", "swab"].map(|word| operands.has("conv", word));
    let (mut copied, mut block) = (0, Vec::new());
    while copied < limit {
        let chunk = input.fill()?;
        let count = chunk.len().min(usize::try_from(limit - copied).unwrap_or(usize::MAX));
        if count == 0 {
            break;
        }
        block.extend_from_slice(&chunk[..count]);
        input.consume(count);
        copied += count as u64;
        if lower {
            block.make_ascii_lowercase();
        } else if upper {
            block.make_ascii_uppercase();
        }
        let odd = if swap && block.len() % 2 == 1 { block.pop() } else { None };
        if swap {
            block.as_chunks_mut::<2>().0.iter_mut().for_each(|pair| pair.reverse());
        }
        out.give(&mut block)?;
        block.extend(odd);
    }
    out.give(&mut block).map(|()| copied)
}

fn speed(bytes: u64, seconds: f64) -> String {
    let scaled = |count: f64, base: f64, units: [&str; 4]| {
        let power = count.log(base).clamp(1.0, 4.0) as i32;
        let amount = count / base.powi(power);
        format!("{amount:.*} {}", usize::from(amount < 9.95), units[power as usize - 1])
    };
    let decimal = |count: f64| scaled(count, 1000.0, ["kB", "MB", "GB", "TB"]);
    let amount = match bytes {
        1 => "1 byte".to_owned(),
        ..1000 => format!("{bytes} bytes"),
        1000..1024 => format!("{bytes} bytes ({})", decimal(bytes as f64)),
        _ => format!(
            "{bytes} bytes ({}, {})",
            decimal(bytes as f64),
            scaled(bytes as f64, 1024.0, ["KiB", "MiB", "GiB", "TiB"])
        ),
    };
    format!("{amount} copied, {seconds:.6} s, {}/s\n", decimal(bytes as f64 / seconds.max(1e-9)))
}
