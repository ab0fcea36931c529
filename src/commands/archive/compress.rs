//! `gzip`, `bzip2`, `xz` and `zstd`, with the names under which they expand and print.

use std::io::Write;

use bstr::{BString, ByteSlice};
use flate2::GzBuilder;
use flate2::bufread::GzDecoder;

use super::codec::{Codec, encode_gzip};
use super::unpack::pump;
use crate::command::{Args, Command, Context, Opt, Status};
use crate::commands::files::copy::Preserve;
use crate::error::{Error, Result};
use crate::stream::{Fd, Input, Output};
use crate::vfs::{Kind, Metadata, WriteMode, path};

pub const GZIP: Command = command::<GZ, PACK>("gzip");
pub const GUNZIP: Command = command::<GZ, UNPACK>("gunzip");
pub const ZCAT: Command = command::<GZ, PRINT>("zcat");
pub const ZLESS: Command = command::<GZ, PRINT>("zless");
pub const BZIP2: Command = command::<BZ, PACK>("bzip2");
pub const BUNZIP2: Command = command::<BZ, UNPACK>("bunzip2");
pub const BZCAT: Command = command::<BZ, PRINT>("bzcat");
pub const XZ: Command = command::<LZMA, PACK>("xz");
pub const UNXZ: Command = command::<LZMA, UNPACK>("unxz");
pub const XZCAT: Command = command::<LZMA, PRINT>("xzcat");
pub const ZSTD: Command = command::<ZST, PACK>("zstd");
pub const UNZSTD: Command = command::<ZST, UNPACK>("unzstd");
pub const ZSTDCAT: Command = command::<ZST, PRINT>("zstdcat");

const GZ: usize = Codec::Gzip as usize;
const BZ: usize = Codec::Bzip2 as usize;
const LZMA: usize = Codec::Xz as usize;
const ZST: usize = Codec::Zstd as usize;
const PACK: usize = 0;
const UNPACK: usize = 1;
const PRINT: usize = 2;

const fn command<const CODEC: usize, const ROLE: usize>(name: &'static str) -> Command {
    let summary = ["compress files", "expand compressed files", "print compressed files"][ROLE];
    Command::new(name, summary, |cx, args| run(cx, args, Codec::ALL[CODEC], ROLE)).options(OPTIONS[CODEC])
}

const STDOUT: Opt = Opt::flag('c', "stdout", "write to stdout and keep the files").or_long("to-stdout");
const EXPAND: Opt = Opt::flag('d', "decompress", "expand").or_long("uncompress");
const COMPRESS: Opt = Opt::flag('z', "compress", "compress, whatever the command is called");
const FORCE: Opt = Opt::flag('f', "force", "replace files; with -cd, pass other data through");
const KEEP: Opt = Opt::flag('k', "keep", "keep the files");
const REMOVE: Opt = Opt::flag(Opt::LONG, "rm", "remove the files, which are otherwise kept");
const OUTPUT: Opt = Opt::value('o', "", "FILE", "write to FILE");
const LIST: Opt = Opt::flag('l', "list", "show the sizes");
const TEST: Opt = Opt::flag('t', "test", "only check the data");
const RECURSIVE: Opt = Opt::flag('r', "recursive", "work on all that is in folders");
const SUFFIX: Opt = Opt::value('S', "suffix", "TEXT", "use this ending for compressed files");
const NAME: Opt = Opt::flag('N', "name", "when expanding, restore the stored name and time");
const NO_NAME: Opt = Opt::flag('n', "no-name", "do not store the name and time");
const QUIET: Opt = Opt::flag('q', "quiet", "print no warnings");
const VERBOSE: Opt = Opt::flag('v', "verbose", "name each file");
const LEVEL: Opt = Opt::value(Opt::LONG, "level", "N", "compress more as N grows; also -N").or_number();
const FAST: Opt = Opt::flag(Opt::LONG, "fast", "the same as -1");
const BEST: Opt = Opt::flag(Opt::LONG, "best", "the same as -9");
const THREADS: Opt = Opt::value('T', "threads", "N", "no effect: one thread is used");

#[rustfmt::skip]
const OPTIONS: [&[Opt]; 4] = [
    &[STDOUT, EXPAND, FORCE, KEEP, LIST, TEST, RECURSIVE, SUFFIX, NAME, NO_NAME, QUIET, VERBOSE, LEVEL, FAST, BEST],
    &[STDOUT, EXPAND, COMPRESS, FORCE, KEEP, TEST, QUIET, VERBOSE, LEVEL, FAST, BEST,
      Opt::flag('s', "small", "no effect")],
    &[STDOUT, EXPAND, COMPRESS, FORCE, KEEP, TEST, SUFFIX, QUIET, VERBOSE, LEVEL, FAST, BEST, THREADS,
      Opt::flag('e', "extreme", "no effect")],
    &[STDOUT, EXPAND, COMPRESS, FORCE, KEEP, REMOVE, OUTPUT, TEST, RECURSIVE, QUIET, VERBOSE, LEVEL, FAST, THREADS,
      Opt::flag(Opt::LONG, "ultra", "allow levels above 19 (always so)"),
      Opt::flag(Opt::LONG, "no-progress", "show no progress (always so)")],
];

const WARNING: Status = 2;
/// The header and trailer of a gzip stream, without a name.
const GZIP_FRAMING: u64 = 18;

struct Job<'a, 'w> {
    args: &'a Args<'w>,
    codec: Codec,
    expands: bool,
    to_stdout: bool,
    /// Whether data that is not compressed is printed as it is.
    passes_through: bool,
    suffix: &'a [u8],
    /// What the status is if nothing worse happens.
    status: Status,
    listed: Vec<Sizes>,
}

#[derive(Clone, Copy, Default)]
struct Sizes {
    plain: u64,
    packed: u64,
    /// How much of `packed` is gzip's headers and trailers.
    framing: u64,
}

impl Sizes {
    fn saved(self) -> String {
        let share = self.packed.saturating_sub(self.framing) as f64 * 100.0 / self.plain as f64;
        format!("{:5.1}%", if self.plain == 0 { 0.0 } else { 100.0 - share })
    }
}

fn run(cx: &mut Context, args: &Args, codec: Codec, role: usize) -> Result<Status> {
    let to_stdout = role == PRINT || args.last_of(&[STDOUT, LIST, TEST]).is_some();
    let mut job = Job {
        args,
        codec,
        expands: args.last_of(&[EXPAND, COMPRESS, LIST, TEST]).map_or(role != PACK, |given| *given.opt != COMPRESS),
        to_stdout,
        passes_through: (to_stdout && args.has(&FORCE) || ["zless", "zstdcat"].contains(&cx.command.name))
            && !args.has(&TEST),
        suffix: args.value(&SUFFIX).filter(|suffix| !suffix.is_empty()).unwrap_or(codec.endings()[0].0.as_bytes()),
        status: 0,
        listed: Vec::new(),
    };
    let operands = args.operands_between(0, if args.has(&OUTPUT) { 1 } else { usize::MAX })?;
    for &operand in if operands.is_empty() { const { &[b"-".as_slice()] } } else { operands } {
        for file in job.files_of(cx, operand) {
            let done = file.and_then(|file| job.file(cx, file));
            cx.ok(done)?;
        }
    }
    if let [_, _, .., last] | [_, last] = job.listed[..] {
        let total = |part: fn(&Sizes) -> u64| job.listed.iter().map(part).sum();
        // GNU's allows for the framing of the last file only.
        list(cx, Sizes { plain: total(|it| it.plain), packed: total(|it| it.packed), ..last }, b"(totals)")?;
    }
    Ok(if cx.status() == 0 { job.status } else { cx.status().max(job.status * u8::from(codec == Codec::Bzip2)) })
}

fn list(cx: &mut Context, sizes: Sizes, name: &[u8]) -> Result<()> {
    writeln!(cx.out, "{:19} {:19} {} {}", sizes.packed, sizes.plain, sizes.saved(), name.as_bstr())
}

impl Job<'_, '_> {
    fn files_of(&self, cx: &Context, operand: &[u8]) -> Vec<Result<BString>> {
        if !(self.args.has(&RECURSIVE) && cx.fs.stat(operand).is_ok_and(|own| own.is_folder())) {
            return vec![Ok(operand.into())];
        }
        let is_due =
            |step: &crate::vfs::Step| step.kind == Kind::File && self.plain_name(&step.path).is_some() == self.expands;
        let steps = cx.fs.walk(operand).filter(|step| step.as_ref().map_or(true, is_due));
        steps.map(|step| step.map(|step| step.path)).collect()
    }

    fn plain_name(&self, name: &[u8]) -> Option<BString> {
        let usual = self.codec.endings().iter().map(|(ending, plain)| (ending.as_bytes(), plain.as_bytes()));
        let mut endings = [(self.suffix, &b""[..])].into_iter().chain(usual);
        endings.find_map(|(ending, plain)| Some([name.strip_suffix(ending)?, plain].concat().into()))
    }

    /// Passes over a file. Only gzip and xz have a status for that which is not a failure.
    fn skip(&mut self, cx: &mut Context, message: String) -> Result<()> {
        self.status = self.status.max(if matches!(self.codec, Codec::Gzip | Codec::Xz) { WARNING } else { 1 });
        if self.args.has(&QUIET) { Ok(()) } else { cx.warn(message) }
    }

    fn file(&mut self, cx: &mut Context, mut name: BString) -> Result<()> {
        let (fs, args) = (cx.fs, self.args);
        if name == "-" {
            let Some(target) = args.value(&OUTPUT) else { return self.print(cx, &mut cx.stdin(), b"stdin", None) };
            return self.convert_into(cx, cx.stdin(), b"stdin", None, target).map(drop);
        }
        if self.codec == Codec::Gzip && self.expands && fs.lstat(&name).is_err() && self.plain_name(&name).is_none() {
            name.extend_from_slice(self.suffix);
        }
        let mut metadata = if self.to_stdout || args.has(&FORCE) { fs.stat(&name) } else { fs.lstat(&name) }?;
        let mut target = match (metadata.kind, self.plain_name(&name), self.expands) {
            (Kind::Folder, ..) => return self.skip(cx, format!("{name} is a directory -- ignored")),
            _ if let Some(target) = args.value(&OUTPUT) => target.into(),
            _ if self.to_stdout => return self.print(cx, &mut fs.open(&name)?, &name, Some(&metadata)),
            (Kind::File, ..)
                if metadata.links > 1
                    && self.codec != Codec::Zstd
                    && !args.has(&FORCE)
                    && !(args.has(&KEEP) && self.codec == Codec::Xz) =>
            {
                return self.skip(cx, format!("{name} has other links -- file ignored"));
            }
            (Kind::File, Some(plain), true) => plain,
            (Kind::File, None, true) => return self.skip(cx, format!("{name}: unknown suffix -- ignored")),
            (Kind::File, Some(_), false) if !args.has(&FORCE) && self.codec != Codec::Zstd => {
                let message = format!("{name} already has {} suffix -- unchanged", self.suffix.as_bstr());
                return if self.codec == Codec::Gzip { cx.warn(message) } else { self.skip(cx, message) };
            }
            (Kind::File, ..) => [&name, self.suffix].concat().into(),
            _ => return self.skip(cx, format!("{name} is not a directory or a regular file - ignored")),
        };
        fs.refresh(&name)?;
        if self.expands && args.has(&NAME) {
            restore_stored(fs.open(&name)?, &mut target, &mut metadata);
        }
        if fs.stat(&target).is_ok_and(|old| old.is_same_file(&metadata)) {
            return Err(Error::invalid("the output would replace the input").about(&name));
        }
        let Some(sizes) = self.convert_into(cx, fs.open(&name)?, &name, Some(&metadata), &target)? else {
            return Ok(());
        };
        let keeps = args.last_of(&[KEEP, REMOVE]).map_or(self.codec == Codec::Zstd, |given| *given.opt == KEEP);
        if args.has(&VERBOSE) {
            let packed = if self.expands { metadata.size } else { fs.stat(&target)?.size }.unwrap_or(0);
            let (saved, fate) = (Sizes { packed, ..sizes }.saved(), if keeps { "created" } else { "replaced with" });
            cx.write_stderr(format!("{name}:\t{saved} -- {fate} {target}\n").as_bytes())?;
        }
        if keeps { Ok(()) } else { fs.unlink(&name) }
    }

    /// Gives `None` if a file is in the way.
    fn convert_into(
        &mut self,
        cx: &mut Context,
        mut input: Input,
        name: &[u8],
        metadata: Option<&Metadata>,
        target: &[u8],
    ) -> Result<Option<Sizes>> {
        let fs = cx.fs;
        if !self.args.has(&FORCE) && fs.lstat(target).is_ok_and(|old| old.kind != Kind::Device) {
            let message = format!("{} already exists; not overwritten", target.as_bstr());
            let told = if self.codec == Codec::Gzip { self.skip(cx, message) } else { Err(Error::invalid(message)) };
            return told.map(|()| None);
        }
        let mut out =
            fs.create_fd(target, WriteMode::Replace, metadata.map_or(0o666, |own| own.mode & 0o777))?.output();
        let sizes = self.convert(&mut input, &mut out, name, metadata).map_err(|error| error.about(name))?;
        let is_file = out.fd().kind() == crate::stream::FdKind::File;
        out.close().map_err(|error| error.about(target))?;
        metadata.filter(|_| is_file).map_or(Ok(()), |metadata| Preserve::ALL.apply(fs, metadata, target))?;
        Ok(Some(sizes))
    }

    fn print(&mut self, cx: &mut Context, input: &mut Input, name: &[u8], metadata: Option<&Metadata>) -> Result<()> {
        let args = self.args;
        if !self.expands && cx.out.fd().is_terminal() && !args.has(&FORCE) {
            return Err(Error::invalid("compressed data not written to a terminal. Use -f to force compression."));
        }
        let mut nowhere = Fd::null().output();
        let out = if args.has(&LIST) || args.has(&TEST) { &mut nowhere } else { &mut cx.out };
        let sizes = self.convert(input, out, name, metadata).map_err(|error| error.about(name))?;
        if args.has(&LIST) {
            if self.listed.is_empty() && !args.has(&QUIET) {
                cx.out.line(b"         compressed        uncompressed  ratio uncompressed_name")?;
            }
            let sizes = Sizes { packed: metadata.and_then(|metadata| metadata.size).unwrap_or(0), ..sizes };
            self.listed.extend((!args.has(&QUIET)).then_some(sizes));
            list(cx, sizes, &self.plain_name(name).unwrap_or(name.into()))?;
        } else if args.has(&TEST) && args.has(&VERBOSE) {
            cx.write_stderr(&[name, b":\t OK\n"].concat())?;
        }
        Ok(())
    }

    /// Returns all the sizes but `packed`.
    fn convert(&mut self, input: &mut Input, out: &mut Output, name: &[u8], own: Option<&Metadata>) -> Result<Sizes> {
        if !self.expands {
            return self.compress(input, out, name, own);
        }
        let expanded = self.expand(input, out);
        if expanded.is_err() && self.codec == Codec::Bzip2 {
            self.status = WARNING;
        }
        expanded
    }

    fn expand(&mut self, input: &mut Input, out: &mut Output) -> Result<Sizes> {
        let mut sizes = Sizes::default();
        match Codec::detect(input)? {
            // zstd reads the other formats too.
            Some(found) if found != Codec::Gzip && found == self.codec || self.codec == Codec::Zstd => {
                sizes.plain = pump(&mut found.decoder(input)?, out)?;
            }
            Some(Codec::Gzip) if self.codec == Codec::Gzip => {
                while Codec::detect(input)? == Some(Codec::Gzip) {
                    let mut decoder = GzDecoder::new(&mut *input);
                    sizes.plain += pump(&mut decoder, out)?;
                    sizes.framing += framing(decoder.header().and_then(|header| header.filename()));
                }
                if self.passes_through {
                    sizes.plain += out.copy_from(input)?;
                } else if input.buffered().iter().any(|&byte| byte != 0) {
                    self.status = WARNING;
                }
            }
            _ if self.passes_through => sizes.plain = out.copy_from(input)?,
            _ if input.buffered().is_empty() => return Err(Error::invalid("unexpected end of file")),
            _ => return Err(self.codec.mismatch()),
        }
        Ok(sizes)
    }

    fn compress(&self, input: &mut Input, out: &mut Output, name: &[u8], own: Option<&Metadata>) -> Result<Sizes> {
        let level = match self.args.last_of(&[LEVEL, FAST, BEST]) {
            Some(given) if *given.opt == FAST => 1,
            Some(given) if *given.opt == BEST => 9,
            _ => self.args.number(&LEVEL, "level")?.unwrap_or(self.codec.usual_level()),
        };
        let copy = |encoder: &mut dyn Write| {
            let mut plain = 0;
            while let Some(chunk) = input.chunk()? {
                encoder.write_all(chunk)?;
                plain += chunk.len() as u64;
            }
            Ok(plain)
        };
        let is_named = self.codec == Codec::Gzip && self.codec.levels().contains(&level) && !self.args.has(&NO_NAME);
        let stored = own.filter(|_| is_named).map(|own| (path::file_name(name), own.modified.as_second()));
        let plain = match stored {
            Some((name, time)) => {
                encode_gzip(GzBuilder::new().filename(name).mtime(time.try_into().unwrap_or(0)), level, out, copy)?
            }
            None => self.codec.encode(level, out, copy)?,
        };
        let framing = if self.codec == Codec::Gzip { framing(stored.map(|(name, _)| name)) } else { 0 };
        Ok(Sizes { plain, packed: 0, framing })
    }
}

fn framing(stored_name: Option<&[u8]>) -> u64 {
    GZIP_FRAMING + stored_name.map_or(0, |name| name.len() as u64 + 1)
}

/// `gunzip -N`. The stored name is anybody's text, so only its last part is used.
fn restore_stored(input: Input, target: &mut BString, metadata: &mut Metadata) {
    let decoder = GzDecoder::new(input);
    let Some(header) = decoder.header() else { return };
    if let Some(name) =
        header.filename().map(path::file_name).filter(|name| !matches!(*name, b"" | b"." | b".." | b"/"))
    {
        let folder = target.rfind_byte(b'/').map_or(0, |slash| slash + 1);
        target.truncate(folder);
        target.extend_from_slice(name);
    }
    if header.mtime() > 0 {
        metadata.modified = jiff::Timestamp::from_second(header.mtime().into()).unwrap_or(metadata.modified);
    }
}
