//! `edit`: replacing a piece of text that occurs once.

use bstr::ByteSlice;
use memchr::memmem;
use unicode_normalization::UnicodeNormalization;

use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Code, Error, Result};
use crate::stream::Limit;

pub const EDIT: Command = Command::new("edit", "replace text that occurs once in a file", run)
    .options(&[OLD, NEW, ALL])
    .operands("PATH")
    .details(
        "The text is matched exactly, and all other bytes stay. In a file whose lines all end with CRLF, a line feed in
either text stands for CRLF. Nothing changes unless the whole edit can be made.

    edit src/app.py --old 'retries = 3' --new 'retries = 5'",
    );

const OLD: Opt = Opt::value(Opt::LONG, "old", "TEXT", "the text to find");
const NEW: Opt = Opt::value(Opt::LONG, "new", "TEXT", "what takes its place");
const ALL: Opt = Opt::flag(Opt::LONG, "all", "replace every occurrence");

/// How many places a message lists.
const SHOWN: usize = 10;

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let file = args.operands_between(1, 1)?[0];
    let (old, new) =
        args.value(&OLD).zip(args.value(&NEW)).ok_or_else(|| Error::usage("both --old and --new are needed"))?;
    if old.is_empty() || old == new {
        return Err(Error::usage(if old.is_empty() { "--old is empty" } else { "--old and --new are the same" }));
    }
    if args.values(&OLD).count() > 1 || args.values(&NEW).count() > 1 {
        return Err(Error::usage("one edit takes one --old and one --new"));
    }
    let failure = |code, message: String| Error::new(code, message).about(file).at(&cx.fs.absolute(file));
    cx.fs.edit(file, |text| replace(&text?, old, new, args.has(&ALL), failure)).map(|()| 0)
}

fn replace(text: &[u8], old: &[u8], new: &[u8], all: bool, failure: impl Fn(Code, String) -> Error) -> Result<Vec<u8>> {
    let is_crlf = text.contains(&b'\n') && memchr::memchr_iter(b'\n', text).all(|at| text[..at].ends_with(b"\r"));
    let adapt = |piece: &[u8]| if is_crlf { piece.replace("\r\n", "\n").replace("\n", "\r\n") } else { piece.to_vec() };
    let (old, new) = (adapt(old), adapt(new));
    let Some(first) = memmem::find(text, &old) else { return Err(failure(Code::Invalid, missing(text, &old))) };
    // Occurrences that overlap are just as ambiguous as those that don't.
    let places = std::iter::successors(Some(first), |&at| Some(at + 1 + memmem::find(&text[at + 1..], &old)?));
    if !all && places.clone().nth(1).is_some() {
        let count = memmem::find_iter(text, &old).count().max(2);
        let advice = "add the text around it, or use --all";
        return Err(failure(
            Code::Conflict,
            format!("the text occurs {count} times; {advice}{}", excerpts(text, places)),
        ));
    }
    Limit::Memory.check(memmem::find_iter(text, &old).count().saturating_mul(new.len()))?;
    Ok(text.replace(&old, &new))
}

/// Says that `old` is not there, and where its first line is if only the spacing or a later line differs.
fn missing(text: &[u8], old: &[u8]) -> String {
    let first_line = old.lines().map(|line| line.trim()).find(|line| !line.is_empty());
    match first_line.map(|line| excerpts(text, memmem::find_iter(text, line))).filter(|found| !found.is_empty()) {
        Some(found) => format!("the text was not found; check the spacing and the later lines against:{found}"),
        None if matches!(text, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) => {
            "the file is UTF-16; convert it with iconv".into()
        }
        None if composed(text).contains(&composed(old)) => {
            "the file writes its accents in another form of Unicode".into()
        }
        None => "the text was not found".to_owned(),
    }
}

fn composed(text: &[u8]) -> String {
    text.chars().nfc().collect()
}

fn excerpts(text: &[u8], places: impl Iterator<Item = usize>) -> String {
    let excerpt = |at: usize| {
        let start = text[..at].rfind_byte(b'\n').map_or(0, |end| end + 1);
        let line: String = text[start..].lines().next().unwrap_or_default().chars().take(160).collect();
        format!("\n  line {}: {line}", memchr::memchr_iter(b'\n', &text[..at]).count() + 1)
    };
    places.take(SHOWN).map(excerpt).collect()
}
