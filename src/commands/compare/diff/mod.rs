//! `diff`: pairs files up, and finds which of their differences count.

mod custom;
mod formats;
mod options;
pub mod sdiff;

use std::borrow::Cow;
use std::sync::Arc;

use bstr::{BString, ByteSlice};

use self::formats::{Format, Pair, without_tabs};
use self::options::*;
use super::cmp::skip_same;
use crate::command::{Args, Command, Context, Status};
use crate::commands::files::describe::{FULL_TIME, kind_name, write_time};
use crate::commands::files::{if_found, read_list};
use crate::error::{Code, Error, Result};
use crate::stream::{Fd, check};
use crate::text::diff;
use crate::text::glob::Pattern;
use crate::text::quote;
use crate::text::regex::{self, Regex, Syntax};
use crate::vfs::{Kind, Metadata, path};

pub const DIFF: Command =
    Command::new("diff", "compare files line by line", run).operands("OLD NEW").options(OPTIONS).failure(2);
pub const ZDIFF: Command =
    Command::new("zdiff", "diff on files that may be compressed", run).operands("OLD NEW").options(OPTIONS).failure(2);

/// One side of a comparison. A file that is missing has no metadata.
struct Side {
    name: BString,
    metadata: Option<Metadata>,
}

struct Differ<'a, 'w> {
    args: &'a Args<'w>,
    format: Format,
    excluded: Vec<Pattern>,
    ignored: Vec<Arc<Regex>>,
    differs: bool,
}

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let mut excluded: Vec<_> = args.values(&EXCLUDE).map(Pattern::new).collect();
    for file in args.values(&EXCLUDE_FROM) {
        excluded.extend(read_list(cx, file, b'\n')?.iter().map(|pattern| Pattern::new(pattern)));
    }
    let ignored = args.values(&IGNORE_MATCHING).map(|pattern| Regex::new(pattern, regex::Options::new(Syntax::Basic)));
    let mut differ = Differ {
        args,
        format: Format::new(cx, args)?,
        excluded,
        ignored: ignored.collect::<Result<_>>()?,
        differs: false,
    };
    let pairs: Vec<[&[u8]; 2]> = match (args.value(&FROM_FILE), args.value(&TO_FILE)) {
        (Some(old), _) => args.operands().iter().map(|&new| [old, new]).collect(),
        (_, Some(new)) => args.operands().iter().map(|&old| [old, new]).collect(),
        _ => args.operands_between(2, 2).map(|operands| vec![[operands[0], operands[1]]])?,
    };
    for names in pairs {
        let compared = differ.operands(cx, names);
        cx.ok(compared)?;
    }
    Ok(cx.status().max(differ.differs.into()))
}

impl Side {
    fn is_folder(&self) -> bool {
        self.metadata.as_ref().is_some_and(Metadata::is_folder)
    }

    fn open(&self, cx: &Context) -> Result<crate::stream::Input> {
        if self.metadata.is_some() { super::open(cx, &self.name) } else { Ok(Fd::null().input()) }
    }
}

impl Differ<'_, '_> {
    fn side(&self, cx: &Context, name: BString, may_be_missing: bool) -> Result<Side> {
        let metadata = match self.args.has(&NO_FOLLOW) {
            _ if name == "-" => Ok(Metadata::new(Kind::Pipe, None).with_time(jiff::Timestamp::now())),
            true => cx.fs.lstat(&name),
            false => cx.fs.stat(&name),
        };
        Ok(Side { metadata: if may_be_missing { if_found(metadata)? } else { Some(metadata?) }, name })
    }

    fn may_be_missing(&self, side: usize) -> bool {
        self.args.has(&NEW_FILE) || side == 0 && self.args.has(&NEW_FIRST)
    }

    fn operands(&mut self, cx: &mut Context, names: [&[u8]; 2]) -> Result<()> {
        let may_be_missing = |side| self.may_be_missing(side) && names.iter().any(|name| cx.fs.stat(name).is_ok());
        let [old, new] = [0, 1].map(|side| self.side(cx, names[side].into(), may_be_missing(side)));
        let (Some(old), Some(new)) = (cx.ok(old)?, cx.ok(new)?) else { return Ok(()) };
        let mut sides = [old, new];
        for (own, other) in [(0, 1), (1, 0)] {
            if sides[own].is_folder() && sides[other].metadata.is_some() && !sides[other].is_folder() {
                sides[own] = self.side(cx, path::join(names[own], path::file_name(names[other])), false)?;
                return self.files(cx, &sides, false);
            }
        }
        if sides.iter().any(Side::is_folder) {
            self.folders(cx, &sides, &mut Vec::new())
        } else {
            self.files(cx, &sides, false)
        }
    }

    fn folders(
        &mut self,
        cx: &mut Context,
        sides: &[Side; 2],
        ancestors: &mut Vec<[Option<Metadata>; 2]>,
    ) -> Result<()> {
        let own = sides.each_ref().map(|side| side.metadata.clone());
        if ancestors.contains(&own) {
            return Err(Error::new(Code::Loop, "recursive directory loop").about(&sides[0].name));
        }
        let mut names = std::collections::BTreeMap::<BString, [bool; 2]>::new();
        for (number, side) in sides.iter().enumerate().filter(|(_, side)| side.metadata.is_some()) {
            cx.fs.list(&side.name)?.into_iter().for_each(|entry| names.entry(entry.name).or_default()[number] = true);
        }
        names.retain(|name, _| !self.excluded.iter().any(|pattern| pattern.matches(name)));
        if let Some(first) = self.args.value(&FIRST_NAME).filter(|_| ancestors.is_empty()) {
            names.retain(|name, _| name.as_slice() >= first);
        }
        ancestors.push(own);
        for (name, present) in names {
            let compared = stacker::maybe_grow(256 << 10, 4 << 20, || self.entry(cx, sides, &name, present, ancestors));
            cx.ok(compared)?;
        }
        ancestors.pop();
        Ok(())
    }

    fn entry(
        &mut self,
        cx: &mut Context,
        folders: &[Side; 2],
        name: &[u8],
        present: [bool; 2],
        ancestors: &mut Vec<[Option<Metadata>; 2]>,
    ) -> Result<()> {
        if (0..2).any(|side| !present[side] && !self.may_be_missing(side)) {
            return self.say(cx, &[b"Only in ", &folders[usize::from(present[1])].name, b": ", name]);
        }
        let [old, new] = [0, 1].map(|side| self.side(cx, path::join(&folders[side].name, name), !present[side]));
        let sides = [old?, new?];
        let [old, new] = &sides;
        match (&old.metadata, &new.metadata) {
            (Some(a), Some(b)) if a.kind != b.kind => {
                let [a, b] = [a, b].map(|metadata| kind_name(metadata).as_bytes());
                self.say(cx, &[b"File ", &old.name, b" is a ", a, b" while file ", &new.name, b" is a ", b])
            }
            _ if !sides.iter().any(Side::is_folder) => self.files(cx, &sides, true),
            _ if self.args.has(&RECURSIVE) => self.folders(cx, &sides, ancestors),
            _ => cx.out.line(&[b"Common subdirectories: ", &old.name[..], b" and ", &new.name].concat()),
        }
    }

    /// Prints a line that tells of a difference.
    fn say(&mut self, cx: &mut Context, parts: &[&[u8]]) -> Result<()> {
        self.differs = true;
        cx.out.line(&parts.concat())
    }

    fn files(&mut self, cx: &mut Context, sides: &[Side; 2], in_folder: bool) -> Result<()> {
        let args = self.args;
        let label = |side: usize| args.values(&LABEL).nth(side).unwrap_or(&sides[side].name);
        let both = [label(0), b" and ", label(1)].concat();
        let loose = [
            IGNORE_CASE,
            IGNORE_SPACE,
            IGNORE_AMOUNT,
            IGNORE_TRAILING,
            IGNORE_TABS,
            IGNORE_BLANK,
            IGNORE_MATCHING,
            STRIP_CR,
        ];
        let (kind, same): (&[u8], bool) =
            if sides.iter().all(|side| side.metadata.as_ref().is_some_and(|own| own.kind == Kind::Link)) {
                (b"Symbolic links ", cx.fs.read_link(&sides[0].name)? == cx.fs.read_link(&sides[1].name)?)
            } else if sides[0].name == sides[1].name && !self.format.shows_everything() {
                (b"", true)
            } else if args.has(&BRIEF) && args.last_of(&loose).is_none() {
                (b"Files ", skip_same(&mut sides[0].open(cx)?, &mut sides[1].open(cx)?, u64::MAX, |_| {})? == [None; 2])
            } else {
                let texts = [sides[0].open(cx)?.read_all()?, sides[1].open(cx)?.read_all()?];
                match texts.iter().any(|text| diff::is_binary(text)) && !args.has(&TEXT) {
                    true => (if args.has(&BRIEF) { b"Files " } else { b"Binary files " }, texts[0] == texts[1]),
                    false if texts[0] == texts[1] && !self.format.shows_everything() => (b"", true),
                    false => (if args.has(&BRIEF) { b"Files " } else { b"" }, self.texts(cx, sides, texts, in_folder)?),
                }
            };
        self.differs |= !same;
        match same {
            true if args.has(&REPORT_SAME) => cx.out.line(&[b"Files ", &both[..], b" are identical"].concat()),
            false if !kind.is_empty() => self.say(cx, &[kind, &both, b" differ"]),
            _ => Ok(()),
        }
    }

    /// Prints the differences, and returns whether there were none that count.
    fn texts(&self, cx: &mut Context, sides: &[Side; 2], texts: [Vec<u8>; 2], in_folder: bool) -> Result<bool> {
        let args = self.args;
        let texts = texts.map(|text| if args.has(&STRIP_CR) { text.replace("\r\n", "\n") } else { text });
        let [old, new] = texts.each_ref().map(|text| diff::lines(text));
        let changes = match args.last_of(&[IGNORE_CASE, IGNORE_SPACE, IGNORE_AMOUNT, IGNORE_TRAILING, IGNORE_TABS]) {
            None => diff::changes(&old, &new, check)?,
            Some(_) => {
                let [old, new] = [&old, &new].map(|lines| lines.iter().map(|line| self.key(line)).collect::<Vec<_>>());
                diff::changes(&old, &new, check)?
            }
        };
        let is_ignored = |line: &&[u8]| {
            let line = line.strip_suffix(b"\n").unwrap_or(line);
            (args.has(&IGNORE_BLANK) && self.key(line).is_empty())
                || self.ignored.iter().any(|regex| regex.is_match(line).unwrap_or(false))
        };
        let counts =
            |change: &diff::Change| !old[change.old.clone()].iter().chain(&new[change.new.clone()]).all(is_ignored);
        let same = !changes.iter().any(counts);
        if !args.has(&BRIEF) && (!same || self.format.shows_everything()) {
            if in_folder {
                cx.out.line(&[b"diff ", &self.switches()[..], &sides[0].name, b" ", &sides[1].name].concat())?;
            }
            let headers = if self.format.has_headers() {
                [self.header(cx, sides, 0)?, self.header(cx, sides, 1)?]
            } else {
                Default::default()
            };
            self.format
                .write(&mut cx.out, &Pair { old: &old, new: &new, changes: &changes, counts: &counts, headers })?;
        }
        Ok(same)
    }

    /// A line without what is to be ignored.
    fn key<'l>(&self, line: &'l [u8]) -> Cow<'l, [u8]> {
        let (args, trimmed) = (self.args, line.trim_ascii_end());
        let key: Cow<[u8]> = if args.has(&IGNORE_SPACE) {
            line.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect()
        } else if args.has(&IGNORE_AMOUNT) {
            let runs = trimmed.chunk_by(|a, b| a.is_ascii_whitespace() && b.is_ascii_whitespace());
            runs.map(|run| if run[0].is_ascii_whitespace() { b' ' } else { run[0] }).collect()
        } else {
            let line = if args.has(&IGNORE_TRAILING) { trimmed } else { line };
            if args.has(&IGNORE_TABS) { without_tabs(line).into() } else { line.into() }
        };
        if args.has(&IGNORE_CASE) { key.to_ascii_lowercase().into() } else { key }
    }

    fn header(&self, cx: &Context, sides: &[Side; 2], side: usize) -> Result<Vec<u8>> {
        let Side { name, metadata } = &sides[side];
        if let Some(label) = self.args.values(&LABEL).nth(side) {
            return Ok([label, b"\n"].concat());
        }
        let mut header =
            if name.find_byteset(b" \t\n\"\\").is_some() { format!("{name:?}").into_bytes() } else { name.to_vec() };
        let time = metadata.as_ref().map_or(jiff::Timestamp::UNIX_EPOCH, |metadata| metadata.modified);
        write_time(&mut header, format!("\t{FULL_TIME}\n"), time, &cx.time_zone()).map(|()| header)
    }

    /// The options as they were typed, each followed by a space.
    fn switches(&self) -> Vec<u8> {
        let is_operand =
            |word: &&BString| self.args.operands().iter().any(|operand| std::ptr::eq(*operand, word.as_slice()));
        self.args
            .words()
            .iter()
            .filter(|word| !is_operand(word))
            .flat_map(|word| [quote::gnu_if_needed(word), b" ".to_vec()])
            .flatten()
            .collect()
    }
}
