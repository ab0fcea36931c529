//! `file`: guesses what a file holds, from its start.

use std::io::Read;

use bstr::ByteSlice;
use serde::de::IgnoredAny;

use super::describe::write_name;
use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Error, Result};
use crate::vfs::Kind;

pub const FILE: Command = Command::new("file", "guess what files hold", run).operands("FILE...").options(&[
    BRIEF,
    MIME,
    MIME_TYPE,
    MIME_ENCODING,
    DEREFERENCE,
    Opt::flag('h', "no-dereference", "describe links themselves (the default)"),
    SEPARATOR,
    NO_PAD,
    STRICT,
    FILES_FROM,
    Opt::flag('s', "special-files", "no effect"),
]);

const BRIEF: Opt = Opt::flag('b', "brief", "leave out the names");
const MIME: Opt = Opt::flag('i', "mime", "print the media type and the encoding");
const MIME_TYPE: Opt = Opt::flag(Opt::LONG, "mime-type", "print the media type");
const MIME_ENCODING: Opt = Opt::flag(Opt::LONG, "mime-encoding", "print the encoding");
const DEREFERENCE: Opt = Opt::flag('L', "dereference", "describe what links point to");
const SEPARATOR: Opt = Opt::value('F', "separator", "TEXT", "put this after each name, in place of a colon");
const NO_PAD: Opt = Opt::flag('N', "no-pad", "do not align the descriptions");
const STRICT: Opt = Opt::flag('E', "", "fail if a file can't be read");
const FILES_FROM: Opt = Opt::value('f', "files-from", "FILE", "read names from FILE");

/// How much of a file is looked at.
const SAMPLE: u64 = 1 << 20;

struct Guess {
    description: String,
    media_type: &'static str,
    encoding: &'static str,
}

impl Guess {
    fn binary(description: impl Into<String>, media_type: &'static str) -> Guess {
        Guess { description: description.into(), media_type, encoding: "binary" }
    }
}

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let listed = args.value(&FILES_FROM).map(|list| super::read_list(cx, list, b'\n')).transpose()?;
    let given = args.operands_between(usize::from(listed.is_none()), usize::MAX)?.iter().copied();
    let operands: Vec<&[u8]> = listed.iter().flatten().map(|name| name.as_slice()).chain(given).collect();
    let names: Vec<&[u8]> = operands.iter().map(|&name| if name == b"-" { b"/dev/stdin" } else { name }).collect();
    let widest = names.iter().map(|name| name.chars().count()).max().unwrap_or(0);
    let (shows_type, shows_encoding) =
        (args.has(&MIME) || args.has(&MIME_TYPE), args.has(&MIME) || args.has(&MIME_ENCODING));
    for (&name, &operand) in names.iter().zip(&operands) {
        let answer = match examine(cx, name, args.has(&DEREFERENCE) || operand == b"-") {
            Ok(guess) if shows_type && shows_encoding => format!("{}; charset={}", guess.media_type, guess.encoding),
            Ok(guess) if shows_type => guess.media_type.to_owned(),
            Ok(guess) if shows_encoding => guess.encoding.to_owned(),
            Ok(guess) => guess.description,
            Err(error) if error.is_fatal() || args.has(&STRICT) => return Err(error),
            Err(error) => format!("cannot open `{}' ({})", name.as_bstr(), error.message()),
        };
        let mut line = Vec::new();
        if !args.has(&BRIEF) {
            let padding = if args.has(&NO_PAD) { 0 } else { widest - name.chars().count() };
            line = [name, args.value(&SEPARATOR).unwrap_or(b":"), &b" ".repeat(padding + 1)].concat();
        }
        line.extend_from_slice(answer.as_bytes());
        write_name(&line, cx.out.fd().is_terminal(), cx.out.buffer());
        cx.out.byte(b'\n')?;
    }
    Ok(0)
}

fn examine(cx: &Context, name: &[u8], follows: bool) -> Result<Guess> {
    let metadata = if follows { cx.fs.stat(name)? } else { cx.fs.lstat(name)? };
    Ok(match metadata.kind {
        Kind::Folder => Guess::binary("directory", "inode/directory"),
        Kind::Link => {
            let broken = if cx.fs.stat(name).is_ok() { "" } else { "broken " };
            Guess::binary(format!("{broken}symbolic link to {}", cx.fs.read_link(name)?), "inode/symlink")
        }
        Kind::Device if name != b"/dev/stdin" => Guess::binary("character special", "inode/chardevice"),
        Kind::BlockDevice => Guess::binary("block special", "inode/blockdevice"),
        Kind::Socket => Guess::binary("socket", "inode/socket"),
        _ => {
            let mut sample = Vec::new();
            cx.fs.open(name)?.take(SAMPLE).read_to_end(&mut sample).map_err(Error::from)?;
            guess(&sample, sample.len() as u64 == SAMPLE)
        }
    })
}

fn guess(sample: &[u8], is_cut: bool) -> Guess {
    match sample {
        [] => Guess::binary("empty", "inode/x-empty"),
        [_] => Guess::binary("very short file (no magic)", "application/octet-stream"),
        _ => known_format(sample)
            .or_else(|| text(sample, is_cut))
            .unwrap_or(Guess::binary("data", "application/octet-stream")),
    }
}

fn known_format(sample: &[u8]) -> Option<Guess> {
    let is_pdf = sample.starts_with(b"%PDF-");
    let media_type = infer::get(sample).filter(|_| is_pdf || !looks_like_text(sample))?.mime_type();
    let big_endian =
        |at: usize| sample.get(at..at + 4).map_or(0, |bytes| bytes.iter().fold(0, |n, &b| n << 8 | u32::from(b)));
    let description = match media_type {
        "image/png" => format!("PNG image data, {} x {}", big_endian(16), big_endian(20)),
        "image/jpeg" => "JPEG image data".to_owned(),
        "image/gif" => "GIF image data".to_owned(),
        "application/pdf" => format!("PDF document, version {}", sample.get(5..8).unwrap_or_default().as_bstr()),
        "application/gzip" => describe_gzip(sample),
        "application/x-bzip2" => format!("bzip2 compressed data, block size = {}00k", char::from(*sample.get(3)?)),
        "application/x-xz" => {
            let check = [(0, "NONE"), (1, "CRC32"), (4, "CRC64")].into_iter().find(|it| Some(&it.0) == sample.get(7));
            format!("XZ compressed data, checksum {}", check.map_or("SHA-256", |(_, name)| name))
        }
        "application/zstd" => "Zstandard compressed data (v0.8+), Dictionary ID: None".to_owned(),
        "application/zip" => "Zip archive data".to_owned(),
        "application/x-tar" if sample.get(262) == Some(&b' ') => "POSIX tar archive (GNU)".to_owned(),
        "application/x-tar" => "POSIX tar archive".to_owned(),
        "application/vnd.sqlite3" => "SQLite 3.x database".to_owned(),
        "application/x-executable" => format!("ELF {}-bit executable", if sample.get(4) == Some(&1) { 32 } else { 64 }),
        other => format!("{other} data"),
    };
    Some(Guess::binary(description, media_type))
}

fn describe_gzip(sample: &[u8]) -> String {
    let (mut text, decoder) = ("gzip compressed data".to_owned(), flate2::bufread::GzDecoder::new(sample));
    let Some(header) = decoder.header() else { return text };
    if let Some(name) = header.filename() {
        text += &format!(", was \"{}\"", name.as_bstr());
    }
    if let Ok(time) = jiff::Timestamp::from_second(header.mtime().into())
        && header.mtime() > 0
    {
        text += &format!(", last modified: {}", time.strftime("%a %b %e %T %Y"));
    }
    text += [(2, ", max compression"), (4, ", max speed")].iter().find(|it| it.0 == sample[8]).map_or("", |it| it.1);
    text += if header.operating_system() == 3 { ", from Unix" } else { "" };
    match sample.last_chunk().filter(|_| (sample.len() as u64) < SAMPLE) {
        Some(&size) => format!("{text}, original size modulo 2^32 {}", u32::from_le_bytes(size)),
        None => text,
    }
}

fn looks_like_text(sample: &[u8]) -> bool {
    !sample.iter().any(|byte| matches!(byte, ..7 | 14..=26 | 28..=31 | 127))
}

fn text(sample: &[u8], is_cut: bool) -> Option<Guess> {
    let (marked, _) = encoding_rs::Encoding::for_bom(sample).unzip();
    let is_utf8 = std::str::from_utf8(sample).map_or_else(|error| is_cut && error.error_len().is_none(), |_| true);
    let (script, encoding) = match marked.map(encoding_rs::Encoding::name) {
        Some("UTF-16LE") => ("Unicode text, UTF-16, little-endian", "utf-16le"),
        Some("UTF-16BE") => ("Unicode text, UTF-16, big-endian", "utf-16be"),
        _ if !looks_like_text(sample) => return None,
        Some(_) if is_utf8 => ("Unicode text, UTF-8 (with BOM)", "utf-8"),
        _ if sample.is_ascii() => ("ASCII", "us-ascii"),
        _ if is_utf8 => ("Unicode text, UTF-8", "utf-8"),
        _ if sample.iter().any(|byte| (0x80..0xa0).contains(byte)) => ("Non-ISO extended-ASCII", "unknown-8bit"),
        _ => ("ISO-8859", "iso-8859-1"),
    };
    let decoded = marked.map(|marked| marked.decode(sample).0);
    let sample = decoded.as_ref().map_or(sample, |text| text.as_bytes());
    if let Some((description, media_type)) = table_format(sample, is_cut) {
        return Some(Guess { description: description.to_owned(), media_type, encoding });
    }
    let (language, media_type, ending) = language(sample).unwrap_or((String::new(), "text/plain", ""));
    let language = if language.is_empty() { language } else { language + ", " };
    Some(Guess { description: format!("{language}{script} text{ending}{}", remarks(sample)), media_type, encoding })
}

fn table_format(sample: &[u8], is_cut: bool) -> Option<(&'static str, &'static str)> {
    if matches!(sample.trim_start(), [b'{' | b'[', ..]) {
        let values = serde_json::Deserializer::from_slice(sample).into_iter::<IgnoredAny>();
        let count = values.map(|value| value.is_ok() || (is_cut && value.is_err_and(|error| error.is_eof())));
        match count.map(|is_valid| is_valid.then_some(1)).sum::<Option<usize>>() {
            Some(1) => return Some(("JSON text data", "application/json")),
            Some(_) => return Some(("New Line Delimited JSON text data", "application/x-ndjson")),
            None => {}
        }
    }
    let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(sample);
    let rows = reader.byte_records().take(10).map(|row| row.ok().filter(|row| row.len() > 2).map(|_| 1));
    let has_gap = sample.lines().take(10).any(<[u8]>::is_empty);
    (rows.sum::<Option<usize>>()? > 2 && !has_gap).then_some(("CSV text", "text/csv"))
}

/// The language of a text, its media type, and what follows the word "text" in its description.
fn language(sample: &[u8]) -> Option<(String, &'static str, &'static str)> {
    let script = |name: &str, media_type| Some((name.to_owned(), media_type, " executable"));
    let document = |name: &str, media_type| Some((name.to_owned(), media_type, ""));
    if let Some(line) = sample.strip_prefix(b"#!").and_then(|rest| rest.lines().next()) {
        let mut programs = line.fields().map(crate::vfs::path::file_name);
        return match programs.find(|&program| program != b"env")? {
            b"bash" => script("Bourne-Again shell script", "text/x-shellscript"),
            b"sh" => script("POSIX shell script", "text/x-shellscript"),
            b"perl" => script("Perl script", "text/x-perl"),
            b"node" => script("Node.js script", "application/javascript"),
            program if program.starts_with(b"python") => script("Python script", "text/x-script.python"),
            _ => script(&format!("a {} script", line.trim().as_bstr()), "text/plain"),
        };
    }
    let start = sample[..sample.len().min(4096)].to_ascii_lowercase();
    let has_line =
        |head: &str, tail: &str| start.lines().any(|line| line.starts_with_str(head) && line.contains_str(tail));
    match () {
        () if start.contains_str("<svg") && start.starts_with(b"<") => {
            document("SVG Scalable Vector Graphics image", "image/svg+xml")
        }
        () if start.starts_with(b"<?xml") => document("XML 1.0 document", "text/xml"),
        () if start.contains_str("<!doctype html") || start.contains_str("<html") => {
            document("HTML document", "text/html")
        }
        () if start.starts_with(b"<?php") => document("PHP script", "text/x-php"),
        () if has_line("--- ", "") && has_line("+++ ", "") && has_line("@@ ", "") => {
            document("unified diff output", "text/x-diff")
        }
        () if has_line("#include", "") => document("C source", "text/x-c"),
        () if has_line("def ", "):") || has_line("from ", " import ") => {
            script("Python script", "text/x-script.python")
        }
        () if has_line("import ", " from ")
            || has_line("export ", "") && start.contains_str("function")
            || has_line("module.exports", "=") =>
        {
            document("JavaScript source", "application/javascript")
        }
        () => None,
    }
}

fn remarks(sample: &[u8]) -> String {
    let mut remarks = String::new();
    let longest = sample.split(|byte| matches!(byte, b'\n' | b'\r')).map(<[u8]>::len).max().unwrap_or(0);
    if longest > 300 {
        remarks += &format!(", with very long lines ({longest})");
    }
    let pairs = sample.find_iter("\r\n").count();
    let counts = [
        ("CRLF", pairs),
        ("CR", sample.find_iter("\r").count() - pairs),
        ("LF", sample.find_iter("\n").count() - pairs),
    ];
    match counts.iter().filter(|(_, count)| *count > 0).map(|(name, _)| *name).collect::<Vec<_>>()[..] {
        ["LF"] => {}
        [] => remarks += ", with no line terminators",
        ref names => remarks += &format!(", with {} line terminators", names.join(", ")),
    }
    if sample.contains(&0x1b) {
        remarks += ", with escape sequences";
    }
    remarks
}
