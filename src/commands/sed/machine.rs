//! Running a script on the pattern space. It touches nothing but buffers, so any thread can run one; it stops and
//! hands over whatever needs files, commands or more input.

use std::mem::swap;

use bstr::BString;
use memchr::memchr;

use super::script::{Action, Address, Effect, Pattern, Script, Step, Translation};
use super::substitute::Substitution;
use crate::error::{Error, Result};
use crate::stream::{CHUNK, Limit, check};
use crate::text::escape;
use crate::text::regex::{Captures, Regex};

#[derive(Clone, Copy)]
pub struct Settings {
    pub quiet: bool,
    pub terminator: u8,
    pub line_width: usize,
}

/// Why the machine stopped. After the last three it can go on from where it is.
pub enum Stop<'s> {
    /// The cycle is over, and says whether the pattern space is to be printed.
    End(bool),
    /// A loop has output to pass on.
    Full,
    Effect(&'s Effect),
    /// A substitution was made, and its flags are still to be acted on.
    Replaced(&'s Substitution),
}

/// What `a`, `r` and `R` have queued for the end of the cycle.
pub enum Appended<'s> {
    Text(&'s [u8]),
    Line(Vec<u8>),
    File(&'s BString),
}

#[derive(Clone, Copy, PartialEq)]
enum RangeState {
    Waiting,
    /// With the line on which it ends, if that is known.
    Active(u64),
    Closed,
}

pub struct Machine<'s> {
    script: &'s Script,
    pub settings: Settings,
    pub space: Vec<u8>,
    /// Whether the line came with its terminator, as all but the last of a file do.
    pub is_terminated: bool,
    /// The last thing printed lacked its terminator, which must be added before anything else is.
    pub owes_terminator: bool,
    pub line_number: u64,
    pub appended: Vec<Appended<'s>>,
    next_step: usize,
    hold: Vec<u8>,
    hold_is_terminated: bool,
    scratch: Vec<u8>,
    captures: Captures,
    ranges: Vec<RangeState>,
    last_regex: Option<&'s Regex>,
    replaced: bool,
    longest: usize,
}

/// Says whether the current line is the last. Asking may wait for input, so only `$` does.
pub type IsLast<'a> = dyn FnMut() -> Result<bool> + 'a;

impl<'s> Machine<'s> {
    pub fn new(script: &'s Script, settings: Settings) -> Machine<'s> {
        let mut machine = Machine {
            script,
            settings,
            space: Vec::new(),
            is_terminated: true,
            owes_terminator: false,
            line_number: 0,
            appended: Vec::new(),
            next_step: 0,
            hold: Vec::new(),
            hold_is_terminated: true,
            scratch: Vec::new(),
            captures: Captures::default(),
            ranges: Vec::new(),
            last_regex: None,
            replaced: false,
            longest: Limit::String.get(),
        };
        machine.start_file();
        machine
    }

    /// Starts counting lines and ranges afresh.
    pub fn start_file(&mut self) {
        let state = |step: &Step| match step.first {
            Some(Address::Line(0)) if step.last.is_some() => RangeState::Active(0),
            _ => RangeState::Waiting,
        };
        self.ranges = self.script.steps.iter().map(state).collect();
        self.line_number = 0;
        self.hold.clear();
    }

    /// Adds a line, given with its terminator if it has one, to the pattern space.
    #[inline]
    pub fn push_line(&mut self, line: &[u8]) -> Result<()> {
        let text = line.strip_suffix(&[self.settings.terminator]);
        self.is_terminated = text.is_some();
        self.space.extend_from_slice(text.unwrap_or(line));
        self.line_number += 1;
        self.replaced = false;
        self.check_size()
    }

    #[inline]
    pub fn start_cycle(&mut self) {
        self.space.clear();
        self.next_step = 0;
    }

    #[inline]
    fn check_size(&self) -> Result<()> {
        if self.space.len().max(self.hold.len()) > self.longest { Err(Limit::String.exceeded()) } else { Ok(()) }
    }

    #[inline]
    pub fn settle(&mut self, out: &mut Vec<u8>) {
        if std::mem::take(&mut self.owes_terminator) {
            out.push(self.settings.terminator);
        }
    }

    #[inline]
    pub fn print_space(&mut self, out: &mut Vec<u8>) {
        self.settle(out);
        out.extend_from_slice(&self.space);
        self.owes_terminator = true;
        if self.is_terminated {
            self.settle(out);
        }
    }

    pub fn print_text(&mut self, text: &[u8], out: &mut Vec<u8>) {
        self.settle(out);
        out.extend_from_slice(text);
    }

    pub fn first_line_end(&self) -> Option<usize> {
        memchr(self.settings.terminator, &self.space)
    }

    #[inline]
    pub fn run(&mut self, is_last: &mut IsLast, out: &mut Vec<u8>) -> Result<Stop<'s>> {
        let steps = self.script.steps.as_slice();
        while let Some(step) = steps.get(self.next_step) {
            let index = self.next_step;
            self.next_step += 1;
            if self.selects(step, index, is_last)? != step.negated {
                if let Some(stop) = self.act(step, index, out)? {
                    return Ok(stop);
                }
            } else if let Action::Block(end) = step.action {
                self.next_step = end;
            }
        }
        Ok(Stop::End(true))
    }

    #[inline]
    fn act(&mut self, step: &'s Step, index: usize, out: &mut Vec<u8>) -> Result<Option<Stop<'s>>> {
        let terminator = self.settings.terminator;
        match &step.action {
            Action::Block(_) => {}
            Action::Jump { to, if_replaced } => {
                if if_replaced.is_none_or(|wanted| std::mem::take(&mut self.replaced) == wanted) {
                    return self.jump(*to, out);
                }
            }
            Action::Substitute(substitution) => return self.substitute(substitution, out),
            Action::Translate(table) => self.translate(table),
            Action::Append(text) => self.appended.push(Appended::Text(text)),
            Action::Insert(text) => self.print_text(text, out),
            Action::Change(text) => {
                if step.negated || !matches!(self.ranges[index], RangeState::Active(_)) {
                    self.print_text(text, out);
                }
                return Ok(Some(Stop::End(false)));
            }
            Action::Delete => return Ok(Some(Stop::End(false))),
            Action::DeleteFirstLine => {
                let Some(end) = self.first_line_end() else { return Ok(Some(Stop::End(false))) };
                self.space.drain(..=end);
                return self.jump(0, out);
            }
            Action::PrintFirstLine if let Some(end) = self.first_line_end() => {
                self.settle(out);
                out.extend_from_slice(&self.space[..=end]);
            }
            Action::Print | Action::PrintFirstLine => self.print_space(out),
            Action::List(width) => self.list(width.unwrap_or(self.settings.line_width), out),
            Action::LineNumber => {
                self.print_text(itoa::Buffer::new().format(self.line_number).as_bytes(), out);
                out.push(terminator);
            }
            Action::Get => {
                self.space.clone_from(&self.hold);
                self.is_terminated = self.hold_is_terminated;
            }
            Action::Hold => {
                self.hold.clone_from(&self.space);
                self.hold_is_terminated = self.is_terminated;
            }
            Action::GetAppend => {
                self.space.push(terminator);
                self.space.extend_from_slice(&self.hold);
                self.is_terminated = self.hold_is_terminated;
                self.check_size()?;
            }
            Action::HoldAppend => {
                self.hold.push(terminator);
                self.hold.extend_from_slice(&self.space);
                self.hold_is_terminated = self.is_terminated;
                self.check_size()?;
            }
            Action::Exchange => {
                swap(&mut self.space, &mut self.hold);
                swap(&mut self.is_terminated, &mut self.hold_is_terminated);
            }
            Action::Zap => self.space.clear(),
            Action::Effect(effect) => return Ok(Some(Stop::Effect(effect))),
        }
        Ok(None)
    }

    /// Every loop passes through here.
    fn jump(&mut self, to: usize, out: &[u8]) -> Result<Option<Stop<'s>>> {
        self.next_step = to;
        check()?;
        if self.appended.len() > CHUNK {
            Limit::Memory.check(size_of_val(self.appended.as_slice()))?;
        }
        Ok((out.len() > CHUNK).then_some(Stop::Full))
    }

    #[inline]
    fn regex(&mut self, pattern: &'s Pattern) -> Result<&'s Regex> {
        self.last_regex = pattern.as_deref().or(self.last_regex);
        self.last_regex.ok_or_else(|| Error::invalid("no previous regular expression"))
    }

    #[inline]
    fn substitute(&mut self, substitution: &'s Substitution, out: &mut Vec<u8>) -> Result<Option<Stop<'s>>> {
        let regex = self.regex(&substitution.pattern)?;
        self.scratch.clear();
        if !substitution.apply(regex, &self.space, &mut self.captures, &mut self.scratch)? {
            return Ok(None);
        }
        swap(&mut self.space, &mut self.scratch);
        self.replaced = true;
        self.check_size()?;
        if substitution.has_effects() {
            return Ok(Some(Stop::Replaced(substitution)));
        }
        if substitution.prints {
            self.print_space(out);
        }
        Ok(None)
    }

    fn translate(&mut self, table: &Translation) {
        match table {
            Translation::Bytes(table) => self.space.iter_mut().for_each(|byte| *byte = table[usize::from(*byte)]),
            Translation::Characters(pairs) => {
                self.scratch.clear();
                let mut rest = self.space.as_slice();
                while !rest.is_empty() {
                    let character;
                    (character, rest) = rest.split_at(bstr::decode_utf8(rest).1);
                    let pair = pairs.iter().find(|(from, _)| from == character);
                    self.scratch.extend_from_slice(pair.map_or(character, |(_, to)| to));
                }
                swap(&mut self.space, &mut self.scratch);
            }
        }
    }

    fn list(&mut self, width: usize, out: &mut Vec<u8>) {
        self.settle(out);
        let mut row_start = out.len();
        for &byte in &self.space {
            let start = out.len();
            match byte {
                b'\\' => out.extend(br"\\"),
                b' '..=b'~' => out.push(byte),
                _ => escape::encode(byte, out),
            }
            if width > 0 && out.len() - row_start >= width {
                out.splice(start..start, *b"\\\n");
                row_start = start + 2;
            }
        }
        out.extend([b'$', self.settings.terminator]);
    }

    #[inline]
    fn selects(&mut self, step: &'s Step, index: usize, is_last: &mut IsLast) -> Result<bool> {
        match (&step.first, &step.last) {
            (None, _) => Ok(true),
            (Some(only), None) => self.matches(only, is_last),
            (Some(first), Some(last)) => self.in_range(first, last, index, is_last),
        }
    }

    #[inline]
    fn matches(&mut self, address: &'s Address, is_last: &mut IsLast) -> Result<bool> {
        Ok(match *address {
            Address::Line(number) => self.line_number == number,
            Address::Last => is_last()?,
            Address::Match(ref pattern) => self.regex(pattern)?.is_match(&self.space)?,
            Address::Every { first, step } => {
                self.line_number >= first && (self.line_number - first).is_multiple_of(step)
            }
            Address::Following(_) | Address::NextMultiple(_) => false,
        })
    }

    fn in_range(&mut self, first: &'s Address, last: &'s Address, index: usize, is_last: &mut IsLast) -> Result<bool> {
        let (line, state) = (self.line_number, self.ranges[index]);
        let starts = match (state, first) {
            (RangeState::Active(_), _) => false,
            // `n` and `N` may have read past the first line.
            (RangeState::Waiting, &Address::Line(number)) if line >= number => true,
            (_, Address::Line(_)) => return Ok(false),
            _ if self.matches(first, is_last)? => true,
            _ => return Ok(false),
        };
        let end = match (state, last) {
            (RangeState::Active(end), _) => end,
            (_, &Address::Line(number)) => number.max(1),
            (_, &Address::Following(count)) => line.saturating_add(count),
            (_, &Address::NextMultiple(step)) => line.checked_next_multiple_of(step).unwrap_or(line),
            _ => 0,
        };
        let ends = match last {
            Address::Match(_) if starts => false,
            _ if end > 0 => line >= end,
            _ => self.matches(last, is_last)?,
        };
        self.ranges[index] = if ends { RangeState::Closed } else { RangeState::Active(end) };
        let is_past = matches!(last, Address::Line(_)) && line > end;
        Ok(!is_past || starts && !matches!(*first, Address::Line(number) if number < line))
    }
}
