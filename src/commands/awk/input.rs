//! Reading records, and running the rules on those of the files in `ARGV`.

use std::sync::Arc;

use bstr::ByteSlice;

use super::csv;
use super::key::Key;
use super::lex::unescape;
use super::machine::{Machine, Run, Unwind, fail};
use super::tree::slot;
use super::value::Value;
use crate::commands::files::target::InPlace;
use crate::error::{Code, Result};
use crate::stream::{Input, Limit};
use crate::text::name::is_name;
use crate::text::regex::Regex;

/// What `RS` says ends a record.
pub enum RecordEnd {
    Byte(u8),
    Paragraph(Arc<Regex>),
    Regex(Arc<Regex>),
    Csv,
}

impl RecordEnd {
    /// Gives `take` the next record and what ended it. Returns false if there is none.
    #[inline]
    pub fn read(&self, input: &mut Input, take: impl FnOnce(&[u8], &[u8])) -> Result<bool> {
        match self {
            RecordEnd::Byte(byte) => {
                let Some(line) = input.line(*byte)? else { return Ok(false) };
                let (text, end) = line.split_at(line.len() - usize::from(line.last() == Some(byte)));
                take(text, end);
            }
            RecordEnd::Csv => {
                let (length, end) = csv::find_record(input)?;
                if length + end == 0 {
                    return Ok(false);
                }
                take(&input.buffered()[..length], &input.buffered()[length..length + end]);
                input.consume(length + end);
            }
            RecordEnd::Paragraph(regex) | RecordEnd::Regex(regex) => {
                let is_paragraph = matches!(self, RecordEnd::Paragraph(_));
                while is_paragraph && input.fill()?.starts_with(b"\n") {
                    input.consume(1);
                }
                let found = find_end(regex, input)?;
                let all = input.buffered();
                let end = found.unwrap_or(all.len() - usize::from(is_paragraph && all.ends_with(b"\n"))..all.len());
                if all.is_empty() {
                    return Ok(false);
                }
                take(&all[..end.start], &all[end.clone()]);
                input.consume(end.end);
            }
        }
        Ok(true)
    }
}

/// Finds a match that more input could not lengthen. It looks through a window that doubles, so the time taken is in
/// proportion to the record and not to the buffer.
fn find_end(regex: &Regex, input: &mut Input) -> Result<Option<std::ops::Range<usize>>> {
    let mut window = 512;
    loop {
        let has_more = input.buffered().len() > window || input.fetch()?;
        let text = &input.buffered()[..window.min(input.buffered().len())];
        let mut scan = regex.scan(text)?;
        let found =
            std::iter::from_fn(|| scan.next_match().transpose()).find(|it| !it.as_ref().is_ok_and(|it| it.is_empty()));
        match found.transpose()? {
            Some(found) if found.end < text.len() => return Ok(Some(found)),
            found if !has_more => return Ok(found),
            _ => window = text.len() * 2,
        }
        Limit::String.check(text.len())?;
    }
}

#[derive(Default)]
pub struct MainInput {
    input: Option<Input>,
    /// The index in `ARGV` of the last argument used.
    argument: i64,
    has_opened: bool,
    is_over: bool,
    pub in_place: bool,
    pub backup_suffix: Vec<u8>,
}

impl Machine<'_, '_> {
    /// Runs the whole program.
    pub fn run_program(&mut self) -> Run<()> {
        let until_exit = |result: Run<()>| match result {
            Err(Unwind::Exit) => Ok(()),
            Err(Unwind::Next | Unwind::NextFile) => fail("`next' and `nextfile' can't be used in BEGIN or END"),
            other => other,
        };
        let program = self.program;
        let begun = self.run_all(&program.begin);
        until_exit(begun.and_then(|_| if program.reads_input { self.run_rules() } else { Ok(()) }))?;
        self.finish_editing()?;
        self.main.is_over = true;
        until_exit(self.run_all(&program.end).map(drop))
    }

    fn run_rules(&mut self) -> Run<()> {
        let mut in_range = vec![false; self.program.rules.len()];
        while self.next_record(None)? {
            super::memory::check(&self.variables)?;
            match self.run_rules_once(&mut in_range) {
                Ok(()) => {}
                Err(Unwind::Next) => self.text.clear(),
                Err(Unwind::NextFile) => self.end_file()?,
                other => return other,
            }
        }
        Ok(())
    }

    #[inline]
    fn run_rules_once(&mut self, in_range: &mut [bool]) -> Run<()> {
        for (rule, in_range) in self.program.rules.iter().zip(in_range) {
            if *in_range || rule.pattern.as_ref().map_or(Ok(true), |pattern| self.truth(pattern))? {
                if let Some(end) = &rule.range_end {
                    *in_range = !self.truth(end)?;
                }
                self.run(&rule.action)?;
            }
        }
        Ok(())
    }

    /// Reads a record of the main input into `line`, or else makes it the current one.
    #[inline]
    pub fn next_record(&mut self, mut line: Option<&mut Vec<u8>>) -> Run<bool> {
        while !self.main.is_over {
            let Some(input) = &mut self.main.input else {
                self.main.is_over = !self.open_next()?;
                continue;
            };
            if input.buffered().is_empty() && input.would_wait() {
                self.cx.out.flush()?;
            }
            let found = self.record_end.read(input, |text, end| {
                match &mut line {
                    Some(line) => line.extend_from_slice(text),
                    None => self.record.set(text),
                }
                if self.program.uses_rt {
                    self.variables[slot::RT].set_text(end, false);
                }
            })?;
            if found {
                for counter in [slot::NR, slot::FNR] {
                    match &mut self.variables[counter] {
                        Value::Number(count) => *count += 1.0,
                        other => *other = Value::Number(other.number() + 1.0),
                    }
                }
                return Ok(true);
            }
            self.end_file()?;
        }
        Ok(false)
    }

    /// Acts on `NAME=VALUE`, or returns false if the text is not of that form.
    pub fn assign_argument(&mut self, text: &[u8]) -> Run<bool> {
        match text.split_once_str("=") {
            Some((b"inplace::suffix" | b"INPLACE_SUFFIX", suffix)) => self.main.backup_suffix = suffix.to_vec(),
            Some((name, value)) if is_name(name) => {
                if let Some(index) = self.program.globals.iter().position(|global| global.as_bytes() == name) {
                    self.set_variable(index, Value::input(&unescape(value)))?;
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Moves on to the next file, though it may turn out to be one to skip. Returns false if there is none.
    #[inline(never)]
    fn open_next(&mut self) -> Run<bool> {
        while ((self.main.argument + 1) as f64) < self.variables[slot::ARGC].number() {
            crate::stream::check()?;
            self.main.argument += 1;
            let argument = self.array_at(slot::ARGV)?.borrow().elements.get(&Key::Integer(self.main.argument)).cloned();
            let name = self.text_of(&argument.unwrap_or_default());
            if !name.is_empty() && !self.assign_argument(&name)? {
                self.variables[slot::ARGIND] = Value::Number(self.main.argument as f64);
                return self.begin_file(&name).map(|()| true);
            }
        }
        if self.main.has_opened { Ok(false) } else { self.begin_file(b"-").map(|()| true) }
    }

    fn begin_file(&mut self, name: &[u8]) -> Run<()> {
        self.main.has_opened = true;
        if self.main.in_place {
            self.cx.fs.refresh(name)?;
        }
        let opened = self.cx.open(name);
        self.variables[slot::FILENAME] = Value::text(name);
        self.variables[slot::FNR] = Value::Number(0.0);
        self.variables[slot::ERRNO] = Value::text(opened.as_ref().err().map_or("", |error| error.message()).as_bytes());
        if self.main.in_place && name != b"-" && opened.is_ok() {
            self.streams.in_place = Some(InPlace::open(self.cx.fs, name, false)?);
        }
        match (self.run_all(&self.program.begin_file), opened) {
            (Err(Unwind::NextFile), _) => self.streams.in_place = None,
            (Err(unwind), _) => return Err(unwind),
            (_, Ok(input)) => self.main.input = Some(input),
            (_, Err(error)) if error.code() == Code::IsADirectory => {
                self.cx.warn([b"warning: `", name, b"' is a directory: skipped"].concat())?;
            }
            (_, Err(error)) => return Err(error.doing("cannot open file", name).into()),
        }
        Ok(())
    }

    #[inline(never)]
    fn end_file(&mut self) -> Run<()> {
        self.main.input = None;
        self.run_all(&self.program.end_file)?;
        Ok(self.finish_editing()?)
    }

    fn finish_editing(&mut self) -> Result<()> {
        let Some(edited) = self.streams.in_place.take() else { return Ok(()) };
        let (fs, name) = (self.cx.fs, &edited.name);
        if !self.main.backup_suffix.is_empty() {
            fs.copy(name, &[&name[..], &self.main.backup_suffix].concat(), fs.stat(name)?.mode)?;
        }
        edited.finish(fs)
    }
}
