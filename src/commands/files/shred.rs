//! `shred`: writes over a file.

use super::failed_to;
use crate::command::{Args, Command, Context, Opt, Status, options};
use crate::error::{Error, Result};
use crate::stream::CHUNK;
use crate::vfs::WriteMode;

pub const SHRED: Command = Command::new("shred", "write random bytes over files", run)
    .options(OPTIONS)
    .operands("FILE...")
    .details("A store keeps a file's old versions and an overlay its source, so on those the data lives on.");

options! {
    PASSES = Opt::value('n', "iterations", "N", "write N times, not 3");
    ZERO = Opt::flag('z', "zero", "then write zeros");
    REMOVE = Opt::flag('u', "remove", "then remove the file");
    EXACT = Opt::flag('x', "exact", "do not round the size up to a whole block");
    FORCE = Opt::flag('f', "force", "make the file writable first");
}

const BLOCK: u64 = 4096;

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let passes = args.number(&PASSES, "number of passes")?.unwrap_or(3);
    for &file in args.operands_between(1, usize::MAX)? {
        cx.ok(shred(cx, args, file, passes).map_err(failed_to("shred", file)))?;
    }
    Ok(cx.status())
}

fn shred(cx: &Context, args: &Args, file: &[u8], passes: u32) -> Result<()> {
    let (fs, metadata) = (cx.fs, cx.fs.stat(file)?);
    if !metadata.is_file() {
        return Err(Error::invalid("invalid file type"));
    }
    if args.has(&FORCE) && metadata.mode & 0o200 == 0 {
        fs.set_mode(file, metadata.mode | 0o200)?;
    }
    let size = fs.size(file, &metadata)?.next_multiple_of(if args.has(&EXACT) { 1 } else { BLOCK });
    let mut chunk = vec![0; CHUNK];
    for is_random in (0..passes).map(|_| true).chain(args.has(&ZERO).then_some(false)) {
        let mut out = fs.create(file, WriteMode::Update)?;
        for start in (0..size).step_by(CHUNK) {
            let chunk = &mut chunk[..(size - start).min(CHUNK as u64) as usize];
            if is_random {
                fastrand::fill(chunk)
            } else {
                chunk.fill(0)
            }
            out.write(chunk)?;
        }
        out.close().and_then(|()| crate::stream::check())?;
    }
    if args.has(&REMOVE) { fs.unlink(file) } else { Ok(()) }
}
