//! Feeding lines to the machine, and doing for it what needs files, commands or more input.

use std::collections::HashMap;

use bstr::BString;

use super::machine::{Appended, Machine, Settings, Stop};
use super::script::{Action, Address, Effect, Script};
use crate::command::{Context, Status};
use crate::error::{Code, Result};
use crate::stream::parallel::CONTINUE;
use crate::stream::{Capture, Input, Limit, Output};
use crate::vfs::WriteMode;

/// Several files read as one stream.
pub struct Lines<'a> {
    rest: std::slice::Iter<'a, &'a [u8]>,
    input: Option<Input>,
    input_name: &'a [u8],
    /// A file could not be read.
    pub failed: bool,
}

impl<'a> Lines<'a> {
    pub fn new(names: &'a [&'a [u8]]) -> Lines<'a> {
        Lines { rest: names.iter(), input: None, input_name: b"-", failed: false }
    }

    pub fn of(input: Input, input_name: &'a [u8]) -> Lines<'a> {
        Lines { input: Some(input), input_name, ..Lines::new(&[]) }
    }

    /// The input that has the next line. What has been printed is passed on before any wait for it.
    #[inline]
    fn ready(&mut self, cx: &mut Context, out: &mut Output) -> Result<Option<&mut Input>> {
        if self.input.as_ref().is_none_or(|input| input.buffered().is_empty()) {
            self.refill(cx, out)?;
        }
        Ok(self.input.as_mut())
    }

    fn refill(&mut self, cx: &mut Context, out: &mut Output) -> Result<()> {
        loop {
            if let Some(input) = &mut self.input {
                if input.would_wait() {
                    out.flush()?;
                }
                if !input.fill()?.is_empty() {
                    return Ok(());
                }
            }
            self.input = None;
            let Some(&name) = self.rest.next() else { return Ok(()) };
            match cx.open(name) {
                Ok(input) => (self.input, self.input_name) = (Some(input), name),
                Err(error) => {
                    out.flush()?;
                    self.failed = true;
                    cx.report(error.about([b"can't read ", name].concat()))?;
                }
            }
        }
    }
}

pub struct Editor<'s> {
    script: &'s Script,
    pub machine: Machine<'s>,
    pub unbuffered: bool,
    /// By the script's index; `None` is standard output. Each has whether it owes a terminator.
    written: Vec<(Option<Output>, bool)>,
    /// The files of `R`.
    read: HashMap<&'s BString, Option<Input>>,
    file_name: BString,
    /// Set by `q` and `Q`.
    pub quit: Option<Status>,
}

impl<'s> Editor<'s> {
    /// Starts a file that stands apart from the last, as under `-s`.
    pub fn start_file(&mut self) {
        self.read.clear();
        self.machine.start_file();
    }

    pub fn new(cx: &Context, script: &'s Script, settings: Settings, unbuffered: bool) -> Result<Editor<'s>> {
        let open = |name: &BString| match name.as_slice() {
            b"/dev/stdout" => Ok((None, false)),
            _ => match cx.fs.create(name, WriteMode::Truncate) {
                Ok(output) => Ok((Some(output), false)),
                Err(error) => Err(error.about([b"couldn't open file ", name.as_slice()].concat())),
            },
        };
        let written = script.written_files.iter().map(open).collect::<Result<_>>()?;
        let (machine, file_name) = (Machine::new(script, settings), BString::default());
        Ok(Editor { script, machine, unbuffered, written, read: HashMap::new(), file_name, quit: None })
    }

    pub fn close(self) -> Result<()> {
        self.written.into_iter().filter_map(|(output, _)| output).try_for_each(Output::close)
    }

    /// Runs the script on all the lines, or until it quits.
    pub fn edit(&mut self, cx: &mut Context, lines: &mut Lines, out: &mut Output) -> Result<()> {
        if self.script.is_stateless() && !self.unbuffered {
            while let Some(input) = lines.ready(cx, out)? {
                self.edit_on_all_cores(input, out)?;
            }
            return Ok(());
        }
        if lines.ready(cx, out)?.is_some() {
            self.read_before_first_line(cx, out)?;
        }
        while self.quit.is_none() {
            self.machine.start_cycle();
            if !self.read_line(cx, lines, out)? {
                break;
            }
            if self.unbuffered {
                lines.input.iter_mut().for_each(Input::leave_rest);
            }
            if self.cycle(cx, lines, out)? && !self.machine.settings.quiet {
                self.machine.print_space(out.buffer());
            }
            if !self.machine.appended.is_empty() {
                self.print_appended(cx, out)?;
            }
            if self.unbuffered { out.flush() } else { out.commit() }?;
        }
        Ok(())
    }

    fn edit_on_all_cores(&mut self, input: &mut Input, out: &mut Output) -> Result<()> {
        let (script, settings) = (self.script, self.machine.settings);
        let work = |machine: &mut Machine, block: &[u8]| {
            let mut text = Vec::with_capacity(if settings.quiet { 0 } else { block.len() + block.len() / 8 });
            let done = edit_block(machine, block, &mut text);
            Ok((text, std::mem::take(&mut machine.owes_terminator), done))
        };
        input.map_blocks(
            settings.terminator,
            || Machine::new(script, settings),
            work,
            |(mut text, owes, done), idle| {
                if owes || !text.is_empty() {
                    self.machine.settle(out.buffer());
                    self.machine.owes_terminator = owes;
                }
                out.give(&mut text)?;
                if idle {
                    out.flush()?;
                }
                done.and(CONTINUE)
            },
        )
    }

    /// `0r FILE`.
    fn read_before_first_line(&mut self, cx: &mut Context, out: &mut Output) -> Result<()> {
        for step in &self.script.steps {
            if let (Some(Address::Line(0)), None, Action::Effect(Effect::Read(name))) =
                (&step.first, &step.last, &step.action)
            {
                self.machine.appended.push(Appended::File(name));
            }
        }
        self.print_appended(cx, out)
    }

    #[inline]
    fn read_line(&mut self, cx: &mut Context, lines: &mut Lines, out: &mut Output) -> Result<bool> {
        let Some(input) = lines.ready(cx, out)? else { return Ok(false) };
        self.machine.push_line(input.line(self.machine.settings.terminator)?.unwrap_or_default())?;
        if self.file_name != lines.input_name {
            self.file_name = lines.input_name.into();
        }
        Ok(true)
    }

    /// Runs the script once. Returns whether the pattern space is to be printed.
    #[inline]
    fn cycle(&mut self, cx: &mut Context, lines: &mut Lines, out: &mut Output) -> Result<bool> {
        loop {
            // While the machine has the buffer, looking ahead has nothing to flush.
            let mut text = std::mem::take(out.buffer());
            let stop = self.machine.run(&mut || Ok(lines.ready(cx, out)?.is_none()), &mut text);
            *out.buffer() = text;
            match stop? {
                Stop::End(prints) => return Ok(prints),
                Stop::Full => out.flush()?,
                Stop::Effect(effect) => {
                    if let Some(prints) = self.effect(effect, cx, lines, out)? {
                        return Ok(prints);
                    }
                    out.commit()?;
                }
                Stop::Replaced(substitution) => {
                    if substitution.executes {
                        self.execute_space(cx, out)?;
                    }
                    if substitution.prints {
                        self.machine.print_space(out.buffer());
                    }
                    substitution.file.map_or(Ok(()), |file| self.write(file, None, cx, out))?;
                }
            }
        }
    }

    /// Returns what [`Editor::cycle`] does, if the effect ends the cycle.
    fn effect(
        &mut self,
        effect: &'s Effect,
        cx: &mut Context,
        lines: &mut Lines,
        out: &mut Output,
    ) -> Result<Option<bool>> {
        let terminator = self.machine.settings.terminator;
        match effect {
            Effect::Next | Effect::NextAppend if lines.ready(cx, out)?.is_none() => return Ok(Some(true)),
            Effect::Next | Effect::NextAppend => {
                if let Effect::NextAppend = effect {
                    self.machine.space.push(terminator);
                } else {
                    if !self.machine.settings.quiet {
                        self.machine.print_space(out.buffer());
                    }
                    self.machine.space.clear();
                }
                self.print_appended(cx, out)?;
                self.read_line(cx, lines, out)?;
            }
            &Effect::Quit { status, prints } => {
                self.quit = Some(status);
                if prints {
                    // Appending nothing still ends an unfinished last line, as `q` does.
                    self.machine.appended.push(Appended::Text(b""));
                } else {
                    self.machine.appended.clear();
                }
                return Ok(Some(prints));
            }
            Effect::Read(name) => self.machine.appended.push(Appended::File(name)),
            Effect::ReadLine(name) => {
                if let Some(input) = self.read.entry(name).or_insert_with(|| cx.fs.open(name).ok())
                    && let Some(line) = input.line(terminator)?
                {
                    self.machine.appended.push(Appended::Line(line.to_vec()));
                }
            }
            &Effect::Write(file) => self.write(file, None, cx, out)?,
            &Effect::WriteFirstLine(file) => self.write(file, self.machine.first_line_end(), cx, out)?,
            Effect::FileName => self.machine.print_text(&[&self.file_name[..], &[terminator]].concat(), out.buffer()),
            Effect::Execute(command) if command.is_empty() => self.execute_space(cx, out)?,
            Effect::Execute(command) => {
                let text = execute(cx, command, out)?;
                self.machine.print_text(&text, out.buffer());
            }
        }
        Ok(None)
    }

    fn execute_space(&mut self, cx: &mut Context, out: &mut Output) -> Result<()> {
        self.machine.space = execute(cx, &self.machine.space, out)?;
        self.machine.space.pop_if(|last| *last == self.machine.settings.terminator);
        Ok(())
    }

    /// Writes the pattern space, or the line of it that ends at `end`.
    fn write(&mut self, file: usize, end: Option<usize>, cx: &mut Context, out: &mut Output) -> Result<()> {
        let Machine { space, is_terminated, settings, .. } = &self.machine;
        let (output, owes_terminator) = &mut self.written[file];
        let is_stdout = output.is_none();
        let output = output.as_mut().unwrap_or(&mut cx.out);
        if std::mem::replace(owes_terminator, end.is_none() && !is_terminated) {
            output.byte(settings.terminator)?;
        }
        output.write(&space[..end.unwrap_or(space.len())])?;
        if !*owes_terminator {
            output.byte(settings.terminator)?;
        }
        if is_stdout {
            out.flush()?;
        }
        if is_stdout || self.unbuffered { output.flush() } else { Ok(()) }
    }

    fn print_appended(&mut self, cx: &mut Context, out: &mut Output) -> Result<()> {
        for appended in std::mem::take(&mut self.machine.appended) {
            self.machine.settle(out.buffer());
            match appended {
                Appended::Text(text) => out.write(text)?,
                Appended::Line(line) => out.write(&line)?,
                Appended::File(name) => {
                    self.written.iter_mut().filter_map(|(output, _)| output.as_mut()).try_for_each(Output::finish)?;
                    match cx.fs.open(name) {
                        Ok(mut input) => _ = out.copy_from(&mut input)?,
                        // POSIX has a missing file read as an empty one.
                        Err(error) if matches!(error.code(), Code::NotFound | Code::PermissionDenied) => {}
                        Err(error) => return Err(error),
                    }
                }
            }
        }
        Ok(())
    }
}

/// Runs a stateless script on each line of a block.
fn edit_block(machine: &mut Machine, mut block: &[u8], out: &mut Vec<u8>) -> Result<()> {
    while !block.is_empty() {
        let line;
        (line, block) =
            block.split_at(memchr::memchr(machine.settings.terminator, block).map_or(block.len(), |end| end + 1));
        machine.start_cycle();
        machine.push_line(line)?;
        loop {
            match machine.run(&mut || Ok(false), out)? {
                Stop::End(true) if !machine.settings.quiet => break machine.print_space(out),
                Stop::End(_) => break,
                _ => Limit::String.check(out.len())?,
            }
        }
        if !machine.appended.is_empty() {
            for appended in std::mem::take(&mut machine.appended) {
                if let Appended::Text(text) = appended {
                    machine.print_text(text, out);
                }
            }
        }
    }
    Ok(())
}

fn execute(cx: &mut Context, command: &[u8], out: &mut Output) -> Result<Vec<u8>> {
    out.flush()?;
    let (capture, mut launch) = (Capture::default(), cx.launch_script(command));
    launch.fs.fds.set(1, Some(capture.fd()));
    cx.run(launch)?;
    Ok(capture.take())
}
