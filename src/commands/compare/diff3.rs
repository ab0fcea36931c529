//! `diff3`: how two versions differ from the file that they came from, and their merge.

use std::ops::Range;

use bstr::ByteSlice;

use crate::command::{Args, Command, Context, Opt, Status, options};
use crate::error::{Error, Result};
use crate::stream::{Output, check};
use crate::text::diff::{self, write_line};

pub const DIFF3: Command =
    Command::new("diff3", "compare or merge three files", run).operands("MINE OLDER YOURS").options(OPTIONS).failure(2);

options! {
    MERGE = Opt::flag('m', "merge", "print MINE with the changes from OLDER to YOURS");
    ALL = Opt::flag('A', "show-all", "with -m, mark every conflict and show OLDER in it (the default)");
    OVERLAPS = Opt::flag('E', "show-overlap", "with -m, mark only changes that overlap, and leave OLDER out");
    YOURS_WINS = Opt::flag('e', "ed", "with -m, take YOURS where changes overlap");
    EASY = Opt::flag('3', "easy-only", "with -m, keep MINE there");
    HARD = Opt::flag('x', "overlap-only", "with -m, take YOURS there and nowhere else");
    LABEL = Opt::value('L', "label", "TEXT", "show TEXT in place of a file's name; up to three times");
    TEXT = Opt::flag('a', "text", "treat every file as text");
    STRIP_CR = Opt::flag(Opt::LONG, "strip-trailing-cr", "drop carriage returns at the ends of lines");
}

const MINE: usize = 0;
const OLDER: usize = 1;
const YOURS: usize = 2;

type Texts<'a> = [Vec<&'a [u8]>; 3];

/// Lines in which the files do not all agree.
struct Block {
    ranges: [Range<usize>; 3],
    /// The file that differs from the other two, if those agree.
    odd: Option<usize>,
}

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let names = args.operands_between(3, 3)?;
    let read = |name: &[u8]| match cx.open(name)?.read_all()? {
        text if diff::is_binary(&text) && !args.has(&TEXT) => Err(Error::invalid("is a binary file").about(name)),
        text => Ok(if args.has(&STRIP_CR) { text.replace("\r\n", "\n") } else { text }),
    };
    let contents = [read(names[MINE])?, read(names[OLDER])?, read(names[YOURS])?];
    let texts = contents.each_ref().map(|text| diff::lines(text));
    let rule = args.last_of(&[ALL, OVERLAPS, YOURS_WINS, EASY, HARD]).map(|given| *given.opt);
    if args.has(&MERGE) {
        let labels = [MINE, OLDER, YOURS].map(|file| args.values(&LABEL).nth(file).unwrap_or(names[file]));
        return merge(&mut cx.out, &texts, rule.unwrap_or(ALL), labels).map(Status::from);
    }
    if rule.is_some() {
        return Err(Error::unsupported("ed scripts are not supported").hint("add -m to merge"));
    }
    // As in GNU's, a listing compares the others with the last file.
    blocks(&texts, YOURS)?.iter().try_for_each(|block| list(&mut cx.out, &texts, block)).map(|()| 0)
}

/// Joins the changes between `base` and each of the others wherever they touch.
fn blocks(texts: &Texts, base: usize) -> Result<Vec<Block>> {
    let mut changes = Vec::new();
    for file in (0..texts.len()).filter(|&file| file != base) {
        changes.extend(diff::changes(&texts[file], &texts[base], check)?.into_iter().map(|change| (file, change)));
    }
    changes.sort_by_key(|(_, change)| change.new.start);
    // How far each file's numbering is ahead of the base's.
    let (mut shifts, mut blocks, mut changes) = ([0isize; 3], Vec::new(), changes.into_iter().peekable());
    while let Some(start) = changes.peek().map(|(_, first)| first.new.start) {
        let (before, mut end) = (shifts, start);
        while let Some((file, change)) = changes.next_if(|(_, change)| change.new.start <= end) {
            shifts[file] = change.old.end as isize - change.new.end as isize;
            end = end.max(change.new.end);
        }
        let ranges = [MINE, OLDER, YOURS]
            .map(|file| start.saturating_add_signed(before[file])..end.saturating_add_signed(shifts[file]));
        let lines = |file: usize| &texts[file % 3][ranges[file % 3].clone()];
        let odd = (0..texts.len()).find(|&file| lines(file + 1) == lines(file + 2));
        blocks.push(Block { ranges, odd });
    }
    Ok(blocks)
}

fn list(out: &mut Output, texts: &Texts, block: &Block) -> Result<()> {
    writeln!(out, "===={}", block.odd.map_or(String::new(), |odd| (odd + 1).to_string()))?;
    // Of two files that agree, the lines are shown after the second.
    let unshown = block.odd.map(|odd| if odd == MINE { OLDER } else { MINE });
    for file in if block.odd == Some(OLDER) { [MINE, YOURS, OLDER] } else { [MINE, OLDER, YOURS] } {
        let range = block.ranges[file].clone();
        match range.len() {
            0 => writeln!(out, "{}:{}a", file + 1, range.end),
            1 => writeln!(out, "{}:{}c", file + 1, range.end),
            _ => writeln!(out, "{}:{},{}c", file + 1, range.start + 1, range.end),
        }?;
        for line in texts[file][range].iter().filter(|_| unshown != Some(file)) {
            write_line(out.buffer(), "  ", line, None);
            out.commit()?;
        }
    }
    Ok(())
}

/// Returns whether there were conflicts.
fn merge(out: &mut Output, texts: &Texts, rule: Opt, labels: [&[u8]; 3]) -> Result<bool> {
    let write = |out: &mut Output, lines: &[&[u8]]| lines.iter().try_for_each(|line| out.write(line));
    let (mut copied, mut has_conflicts) = (0, false);
    for Block { ranges, odd } in blocks(texts, OLDER)? {
        // The files that are shown before YOURS, each after its mark.
        let rivals: &[(&str, usize)] = match odd {
            Some(OLDER) if rule == ALL => &[("<<<<<<< ", OLDER)],
            None if rule == ALL => &[("<<<<<<< ", MINE), ("||||||| ", OLDER)],
            None if rule == OVERLAPS => &[("<<<<<<< ", MINE)],
            None if rule != EASY => &[],
            Some(YOURS) if rule != HARD => &[],
            _ => continue,
        };
        write(out, &texts[MINE][std::mem::replace(&mut copied, ranges[MINE].end)..ranges[MINE].start])?;
        for &(mark, file) in rivals {
            out.line(&[mark.as_bytes(), labels[file]].concat())?;
            write(out, &texts[file][ranges[file].clone()])?;
        }
        out.write(if rivals.is_empty() { b"" } else { b"=======\n" })?;
        write(out, &texts[YOURS][ranges[YOURS].clone()])?;
        if !rivals.is_empty() {
            has_conflicts = true;
            out.line(&[b">>>>>>> ", labels[YOURS]].concat())?;
        }
    }
    write(out, &texts[MINE][copied..]).map(|()| has_conflicts)
}
