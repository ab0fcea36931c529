//! `factor`: prime factors, by trial division.

use bstr::ByteSlice;

use crate::command::{Args, Command, Context, Status};
use crate::error::{Error, Result};
use crate::stream::check;

pub const FACTOR: Command = Command::new("factor", "print the prime factors of numbers", run).operands("[NUMBER]...");

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    args.operands().iter().try_for_each(|word| print(cx, word))?;
    let mut input = cx.stdin();
    while args.operands().is_empty()
        && let Some(line) = input.line(b'\n')?
    {
        line.fields().try_for_each(|word| print(cx, word))?;
    }
    Ok(cx.status())
}

fn print(cx: &mut Context, word: &[u8]) -> Result<()> {
    let Ok(mut rest) = word.to_str_lossy().parse::<u64>() else {
        return cx.report(Error::invalid(format!("'{}' is not a positive integer below 2^64", word.as_bstr())));
    };
    write!(cx.out, "{rest}:")?;
    let mut divisor = 2;
    while divisor <= rest / divisor {
        while rest % divisor == 0 {
            write!(cx.out, " {divisor}")?;
            rest /= divisor;
        }
        divisor += 1 + divisor % 2;
        if divisor % 0x10000 == 1 {
            check()?;
        }
    }
    if rest > 1 {
        write!(cx.out, " {rest}")?;
    }
    cx.out.byte(b'\n')
}
