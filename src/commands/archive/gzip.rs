//! `gzip`, `gunzip` and `zcat`.

use bstr::{BString, ByteSlice};
use flate2::bufread::GzDecoder;
use flate2::{Compression, GzBuilder};

use super::unpack::pump;
use crate::command::{Args, Command, Context, Opt, Status, options};
use crate::commands::files::copy::Preserve;
use crate::error::{Error, Result};
use crate::stream::{Fd, Input, Output};
use crate::vfs::{Kind, Metadata, WriteMode, path};

pub const GZIP: Command = Command::new("gzip", "compress files", run).options(OPTIONS);
pub const GUNZIP: Command = Command::new("gunzip", "expand compressed files", run).options(OPTIONS);
pub const ZCAT: Command = Command::new("zcat", "print compressed files", run).options(OPTIONS);

options! {
    STDOUT = Opt::flag('c', "stdout", "write to stdout and keep the files").or_long("to-stdout");
    EXPAND = Opt::flag('d', "decompress", "expand").or_long("uncompress");
    FORCE = Opt::flag('f', "force", "replace files; with -cd, pass other data through");
    KEEP = Opt::flag('k', "keep", "keep the files");
    LIST = Opt::flag('l', "list", "show the sizes");
    TEST = Opt::flag('t', "test", "only check the data");
    RECURSIVE = Opt::flag('r', "recursive", "work on all that is in folders");
    SUFFIX = Opt::value('S', "suffix", "TEXT", "use this ending in place of .gz");
    NO_NAME = Opt::flag('n', "no-name", "do not store the name and time");
    QUIET = Opt::flag('q', "quiet", "print no warnings");
    VERBOSE = Opt::flag('v', "verbose", "name each file");
    LEVEL = Opt::value(Opt::LONG, "level", "N", "compress from 1, fastest, to 9, smallest; also -N").or_number();
    FAST = Opt::flag(Opt::LONG, "fast", "the same as -1");
    BEST = Opt::flag(Opt::LONG, "best", "the same as -9");
}

pub const MAGIC: &[u8] = b"\x1f\x8b";
const WARNING: Status = 2;

/// Whether compressed data comes next.
pub fn is_compressed(input: &mut Input) -> Result<bool> {
    while input.buffered().len() < MAGIC.len() && input.fetch()? {}
    Ok(input.buffered().starts_with(MAGIC))
}

struct Job<'a, 'w> {
    args: &'a Args<'w>,
    expands: bool,
    to_stdout: bool,
    suffix: &'a [u8],
    warned: bool,
    has_heading: bool,
}

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let mut job = Job {
        args,
        expands: cx.command.name != "gzip" || args.last_of(&[EXPAND, LIST, TEST]).is_some(),
        to_stdout: cx.command.name == "zcat" || args.last_of(&[STDOUT, LIST, TEST]).is_some(),
        suffix: args.value(&SUFFIX).filter(|suffix| !suffix.is_empty()).unwrap_or(b".gz"),
        warned: false,
        has_heading: false,
    };
    let fs = cx.fs;
    let operands = if args.operands().is_empty() { &[&b"-"[..]] } else { args.operands() };
    for &operand in operands {
        let files: Vec<Result<BString>> =
            match args.has(&RECURSIVE) && fs.stat(operand).is_ok_and(|own| own.is_folder()) {
                true => {
                    let is_due = |step: &crate::vfs::Step| {
                        step.kind == Kind::File && job.plain_name(&step.path).is_some() == job.expands
                    };
                    fs.walk(operand)
                        .filter(|step| step.as_ref().map_or(true, is_due))
                        .map(|step| step.map(|step| step.path))
                        .collect()
                }
                false => vec![Ok(operand.into())],
            };
        for file in files {
            let done = file.and_then(|file| job.file(cx, file));
            cx.ok(done)?;
        }
    }
    Ok(if cx.status() == 0 && job.warned { WARNING } else { cx.status() })
}

impl Job<'_, '_> {
    fn plain_name(&self, name: &[u8]) -> Option<BString> {
        let endings = [(self.suffix, ""), (b".gz", ""), (b".z", ""), (b".tgz", ".tar")];
        endings.iter().find_map(|(ending, plain)| Some([name.strip_suffix(*ending)?, plain.as_bytes()].concat().into()))
    }

    fn warn(&mut self, cx: &mut Context, message: String) -> Result<()> {
        self.warned = true;
        if self.args.has(&QUIET) { Ok(()) } else { cx.warn(message) }
    }

    fn file(&mut self, cx: &mut Context, mut name: BString) -> Result<()> {
        let (fs, args) = (cx.fs, self.args);
        if name == "-" {
            return self.print(cx, &mut cx.stdin(), b"stdin", None);
        }
        if self.expands && fs.lstat(&name).is_err() && self.plain_name(&name).is_none() {
            name.extend_from_slice(self.suffix);
        }
        let metadata = if self.to_stdout || args.has(&FORCE) { fs.stat(&name) } else { fs.lstat(&name) }?;
        let target = match (metadata.kind, self.plain_name(&name), self.expands) {
            (Kind::Folder, ..) => return self.warn(cx, format!("{name} is a directory -- ignored")),
            _ if self.to_stdout => return self.print(cx, &mut fs.open(&name)?, &name, Some(&metadata)),
            (Kind::File, Some(plain), true) => plain,
            (Kind::File, None, true) => return self.warn(cx, format!("{name}: unknown suffix -- ignored")),
            (Kind::File, Some(_), false) if !args.has(&FORCE) => {
                return cx.warn(format!("{name} already has {} suffix -- unchanged", self.suffix.as_bstr()));
            }
            (Kind::File, ..) => [&name, self.suffix].concat().into(),
            _ => return self.warn(cx, format!("{name} is not a directory or a regular file - ignored")),
        };
        if !args.has(&FORCE) && fs.lstat(&target).is_ok() {
            return self.warn(cx, format!("{target} already exists; not overwritten"));
        }
        let mut out = fs.create_fd(&target, WriteMode::Replace, metadata.mode & 0o777)?.output();
        let converted = self.convert(&mut fs.open(&name)?, &mut out, &name, Some(&metadata));
        converted.and_then(|_| out.close()).map_err(|error| error.about(&name))?;
        Preserve::ALL.apply(fs, &metadata, &target)?;
        if args.has(&VERBOSE) {
            cx.write_stderr(
                format!("{name}:\t -- {} {target}\n", if args.has(&KEEP) { "created" } else { "replaced with" })
                    .as_bytes(),
            )?;
        }
        if args.has(&KEEP) { Ok(()) } else { fs.unlink(&name) }
    }

    fn print(&mut self, cx: &mut Context, input: &mut Input, name: &[u8], metadata: Option<&Metadata>) -> Result<()> {
        let args = self.args;
        if !self.expands && cx.out.fd().is_terminal() && !args.has(&FORCE) {
            return Err(Error::invalid("compressed data not written to a terminal. Use -f to force compression."));
        }
        let mut nowhere = Fd::null().output();
        let out = if args.has(&LIST) || args.has(&TEST) { &mut nowhere } else { &mut cx.out };
        let (size, framing) = self.convert(input, out, name, metadata).map_err(|error| error.about(name))?;
        if args.has(&LIST) {
            if !std::mem::replace(&mut self.has_heading, true) {
                cx.out.line(b"         compressed        uncompressed  ratio uncompressed_name")?;
            }
            let packed = metadata.and_then(|metadata| metadata.size).unwrap_or(0);
            let ratio =
                if size == 0 { 0.0 } else { 100.0 - packed.saturating_sub(framing) as f64 * 100.0 / size as f64 };
            writeln!(cx.out, "{packed:19} {size:19} {ratio:5.1}% {}", self.plain_name(name).unwrap_or(name.into()))?;
        } else if args.has(&TEST) && args.has(&VERBOSE) {
            cx.write_stderr(&[name, b":\t OK\n"].concat())?;
        }
        Ok(())
    }

    /// When expanding, returns the size of the data and that of the headers and trailers around it.
    fn convert(
        &mut self,
        input: &mut Input,
        out: &mut Output,
        name: &[u8],
        metadata: Option<&Metadata>,
    ) -> Result<(u64, u64)> {
        if !self.expands {
            return self.compress(input, out, name, metadata).map(|()| (0, 0));
        }
        let (mut size, mut framing) = (0, 0);
        while is_compressed(input)? {
            let mut decoder = GzDecoder::new(&mut *input);
            size += pump(&mut decoder, out)?;
            framing +=
                18 + decoder.header().and_then(|header| header.filename()).map_or(0, |name| name.len() as u64 + 1);
        }
        match input.buffered() {
            _ if self.args.has(&FORCE) && self.to_stdout && !self.args.has(&TEST) => size += out.copy_from(input)?,
            [] if framing == 0 => return Err(Error::invalid("unexpected end of file")),
            _ if framing == 0 => return Err(Error::invalid("not in gzip format")),
            rest => self.warned |= rest.iter().any(|&byte| byte != 0),
        }
        Ok((size, framing))
    }

    fn compress(&self, input: &mut Input, out: &mut Output, name: &[u8], metadata: Option<&Metadata>) -> Result<()> {
        const UNIX: u8 = 3;
        let usual = if self.args.has(&FAST) {
            1
        } else if self.args.has(&BEST) {
            9
        } else {
            6
        };
        let level = self.args.number(&LEVEL, "level")?.unwrap_or(usual);
        if !(1..=9).contains(&level) {
            return Err(Error::usage("the level must be from 1 to 9"));
        }
        let mut header = GzBuilder::new().operating_system(UNIX);
        if let Some(metadata) = metadata.filter(|_| !self.args.has(&NO_NAME)) {
            header =
                header.filename(path::file_name(name)).mtime(metadata.modified.as_second().try_into().unwrap_or(0));
        }
        pump(&mut header.buf_read(input, Compression::new(level)), out).map(drop)
    }
}
