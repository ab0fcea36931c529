//! `fmt`: paragraphs filled to a width.
//!
//! Each way of breaking a paragraph has a cost, and the cheapest wins. The weights are GNU's, so the breaks are too.

use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Error, Result};
use crate::stream::{Limit, Output};

pub const FMT: Command = Command::new("fmt", "fill paragraphs to a width", run)
    .options(&[CROWN, GOAL, PREFIX, SPLIT_ONLY, TAGGED, UNIFORM, WIDTH]);

const CROWN: Opt = Opt::flag('c', "crown-margin", "a paragraph's first line may have an indent of its own");
const GOAL: Opt = Opt::value('g', "goal", "N", "aim at N columns (93% of the width)");
const PREFIX: Opt = Opt::value('p', "prefix", "TEXT", "fill only the lines that start with TEXT");
const SPLIT_ONLY: Opt = Opt::flag('s', "split-only", "break long lines, and join none");
const TAGGED: Opt = Opt::flag('t', "tagged-paragraph", "a paragraph's first line must have an indent of its own");
const UNIFORM: Opt = Opt::flag('u', "uniform-spacing", "one space between words, and two after a sentence");
const WIDTH: Opt = Opt::value('w', "width", "N", "use at most N columns, not 75").or_number();

const MAX_WIDTH: i64 = 2500;
const HANGING_INDENT: i64 = 3;
const LINE: i64 = 70 * 70;
const AFTER_SENTENCE: i64 = -50 * 50;
const AFTER_ABBREVIATION: i64 = 600 * 600;
const AT_PUNCTUATION: i64 = -40 * 40;
const WIDOW: i64 = 200 * 200;
const ORPHAN: i64 = 150 * 150;

#[derive(Default)]
struct Word {
    start: usize,
    len: i64,
    space: i64,
    opens: bool,
    punctuated: bool,
    has_period: bool,
    ends_sentence: bool,
}

/// The best way to set the words from one on.
#[derive(Clone, Copy, Default)]
struct Setting {
    cost: i64,
    next_line: usize,
    line_width: i64,
}

#[derive(Default)]
struct Paragraph {
    width: i64,
    goal: i64,
    is_tagged: bool,
    /// With `-t`, the indent of the lines after a paragraph's first.
    hanging: i64,
    text: Vec<u8>,
    words: Vec<Word>,
    /// What starts the first line and the others, and how wide each is.
    margins: Vec<(Vec<u8>, i64)>,
}

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let goal: Option<i64> = args.number(&GOAL, "width")?;
    let width = args.number(&WIDTH, "width")?.or(goal.map(|goal| goal.saturating_add(10))).unwrap_or(75);
    if !(0..=MAX_WIDTH).contains(&width) || goal.is_some_and(|goal| !(0..=width).contains(&goal)) {
        return Err(Error::invalid("invalid width: Numerical result out of range"));
    }
    let mut paragraph = Paragraph {
        width,
        goal: goal.unwrap_or(width * 187 / 200),
        is_tagged: args.has(&TAGGED) && !args.has(&CROWN),
        ..Paragraph::default()
    };
    let prefix = args.value(&PREFIX).unwrap_or_default().trim_ascii();
    let (crown, split_only, uniform) = (args.has(&CROWN), args.has(&SPLIT_ONLY), args.has(&UNIFORM));
    cx.for_each_input(args.operands(), |cx, _, input| {
        input.each_line(b'\n', &mut cx.out, |line, _, out| {
            let marked = line.trim_ascii_start().strip_prefix(prefix);
            let Some(body) = marked.map(<[u8]>::trim_ascii_start).filter(|body| !body.is_empty()) else {
                paragraph.write(out)?;
                return out.line(if marked.is_some() { line.trim_ascii_end() } else { line });
            };
            let margin = &line[..line.len() - body.len()];
            let indent = margin.iter().fold(0, |column, &byte| advance(column, byte));
            let fits = match &paragraph.margins[..] {
                [_] if crown => true,
                [first] if paragraph.is_tagged => first.1 != indent,
                margins => margins.last().is_some_and(|last| last.1 == indent),
            };
            if split_only || !fits {
                paragraph.write(out)?;
            }
            if paragraph.margins.len() < 2 {
                paragraph.margins.push((margin.to_vec(), indent));
            }
            paragraph.add(body, indent, uniform)
        })?;
        paragraph.write(&mut cx.out)
    })
}

fn advance(column: i64, byte: u8) -> i64 {
    if byte == b'\t' { column + 8 - column % 8 } else { column + 1 }
}

impl Paragraph {
    fn add(&mut self, mut line: &[u8], mut column: i64, uniform: bool) -> Result<()> {
        while !line.is_empty() {
            let (word, rest) = line.split_at(line.iter().position(u8::is_ascii_whitespace).unwrap_or(line.len()));
            line = rest.trim_ascii_start();
            let end = column + word.len() as i64;
            column = rest[..rest.len() - line.len()].iter().fold(end, |column, &byte| advance(column, byte));
            let has_period =
                word.iter().rfind(|byte| !b")]'\"".contains(byte)).is_some_and(|last| b".?!".contains(last));
            let ends_sentence = has_period && (line.is_empty() || column - end > 1);
            self.words.push(Word {
                start: self.text.len(),
                len: word.len() as i64,
                space: if uniform || line.is_empty() { 1 + i64::from(ends_sentence) } else { column - end },
                opens: word.first().is_some_and(|first| b"(['`\"".contains(first)),
                punctuated: word.last().is_some_and(u8::is_ascii_punctuation),
                has_period,
                ends_sentence,
            });
            self.text.extend_from_slice(word);
        }
        Limit::Memory.check(self.text.len() + size_of_val(&self.words[..]))
    }

    /// The cost of starting a line with this word.
    fn break_cost(&self, index: usize) -> i64 {
        let word = &self.words[index];
        let after = match &self.words[..index] {
            [.., before] if before.ends_sentence => AFTER_SENTENCE,
            [.., before] if before.has_period => AFTER_ABBREVIATION,
            [.., before] if before.punctuated => AT_PUNCTUATION,
            [.., earlier, before] if earlier.ends_sentence => WIDOW / (before.len + 2),
            _ => 0,
        };
        let is_last_word = word.ends_sentence || index + 1 == self.words.len();
        LINE + after + if word.opens { AT_PUNCTUATION } else { i64::from(is_last_word) * ORPHAN / (word.len + 2) }
    }

    fn margin(&self, index: usize) -> &(Vec<u8>, i64) {
        &self.margins[index.min(self.margins.len() - 1)]
    }

    fn settings(&self) -> Vec<Setting> {
        let count = self.words.len();
        let mut best = vec![Setting::default(); count + 1];
        for start in (0..count).rev() {
            let mut chosen = Setting { cost: i64::MAX, ..Setting::default() };
            let mut line_width = self.margin(start).1 + self.words[start].len;
            for (next_line, next) in (start + 1..).zip(&best[start + 1..]) {
                let short = if next_line == count { 0 } else { (10 * (self.goal - line_width)).saturating_pow(2) };
                let ragged = if next_line == count || next.next_line == count {
                    0
                } else {
                    (10 * (line_width - next.line_width)).saturating_pow(2) / 2
                };
                let cost = next.cost.saturating_add(short).saturating_add(ragged);
                if cost < chosen.cost || next_line == start + 1 {
                    chosen = Setting { cost, next_line, line_width };
                }
                line_width += self.words[next_line - 1].space + self.words.get(next_line).map_or(0, |word| word.len);
                if line_width >= self.width {
                    break;
                }
            }
            best[start] = Setting { cost: chosen.cost.saturating_add(self.break_cost(start)), ..chosen };
        }
        best
    }

    fn write(&mut self, out: &mut Output) -> Result<()> {
        match self.margins[..] {
            [(_, first)] if self.is_tagged => {
                if self.hanging == first {
                    self.hanging = if first == 0 { HANGING_INDENT } else { 0 };
                }
                self.margins.push((b" ".repeat(self.hanging as usize), self.hanging));
            }
            [_, (_, second)] => self.hanging = second,
            _ => {}
        }
        let (settings, mut start) = (self.settings(), 0);
        while start < self.words.len() {
            let (text, end) = (out.buffer(), settings[start].next_line);
            text.extend_from_slice(&self.margin(start).0);
            for word in &self.words[start..end] {
                text.extend_from_slice(&self.text[word.start..][..word.len as usize]);
                text.resize(text.len() + word.space as usize, b' ');
            }
            text.truncate(text.len() - self.words[end - 1].space as usize);
            out.byte(b'\n')?;
            start = end;
        }
        self.text.clear();
        self.words.clear();
        self.margins.clear();
        Ok(())
    }
}
