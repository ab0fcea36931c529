//! `print`, `getline` and `system`, and the files and commands that they keep open by name.

use indexmap::IndexMap;

use super::key::OwnedKey;
use super::machine::{Machine, Run, fail};
use super::tree::{Expr, Redirect, slot};
use super::value::Value;
use crate::command::{Launch, Status};
use crate::commands::files::target::InPlace;
use crate::error::{Error, Result};
use crate::stream::{Fd, Handle, Input, Output, pipe, spawn, unless_unread};
use crate::vfs::WriteMode;

/// A file, or a pipe and the command at its other end.
type Open<T> = IndexMap<Vec<u8>, (T, Option<Handle<Status>>), foldhash::fast::RandomState>;

#[derive(Default)]
pub struct Streams {
    outputs: Open<Output>,
    inputs: Open<Input>,
    /// The file being edited in place, which takes what would go to stdout.
    pub in_place: Option<InPlace>,
}

fn finish_output((output, command): (Output, Option<Handle<Status>>)) -> Result<Status> {
    match command {
        Some(command) => unless_unread(output.close()).and_then(|()| command.join()),
        None => output.close().map(|()| 0),
    }
}

fn finish_input((input, command): (Input, Option<Handle<Status>>)) -> Result<Status> {
    drop(input);
    command.map_or(Ok(0), Handle::join)
}

impl<'a> Machine<'a, '_> {
    pub fn print(&mut self, formatted: bool, arguments: &'a [Expr], to: Option<&'a (Redirect, Expr)>) -> Run<()> {
        let start = self.text.len();
        if formatted {
            self.format(arguments)?;
        } else {
            self.push_print_line(arguments)?;
        }
        match to {
            None => self
                .streams
                .in_place
                .as_mut()
                .map_or(&mut self.cx.out, |edited| &mut edited.out)
                .write(&self.text[start..])?,
            Some((redirect, name)) => self.print_to(*redirect, name, start)?,
        }
        self.text.truncate(start);
        Ok(())
    }

    fn push_print_line(&mut self, arguments: &'a [Expr]) -> Run<()> {
        if arguments.is_empty() {
            self.text.extend_from_slice(self.record.get(0)?);
        }
        for (index, argument) in arguments.iter().enumerate() {
            if index > 0 {
                self.variables[slot::OFS].write(&self.conversion_format, &mut self.text);
            }
            if argument.is_textual() || matches!(argument, Expr::Field(_)) && !self.record.has_assignments() {
                self.push(argument)?;
            } else {
                self.value(argument)?.write(&self.output_format, &mut self.text);
            }
        }
        self.variables[slot::ORS].write(&self.conversion_format, &mut self.text);
        Ok(())
    }

    fn print_to(&mut self, redirect: Redirect, name: &'a Expr, start: usize) -> Run<()> {
        let end = self.push(name)?;
        let index = match &self.text[end..] {
            b"" => return fail("expression for redirection has null string value"),
            b"/dev/stdout" | b"-" => return Ok(self.cx.out.write(&self.text[start..end])?),
            b"/dev/stderr" => return Ok(self.cx.write_stderr(&self.text[start..end])?),
            name if let Some(index) = self.streams.outputs.get_index_of(name) => index,
            name => self.open_output(redirect, name.to_vec())?,
        };
        let (output, command) = &mut self.streams.outputs[index];
        let written = output.write(&self.text[start..end]);
        Ok(if command.is_some() { unless_unread(written) } else { written }?)
    }

    fn open_output(&mut self, redirect: Redirect, name: Vec<u8>) -> Result<usize> {
        let stream = if redirect == Redirect::Command {
            let (reader, writer) = pipe();
            (writer.output(), Some(self.start(&name, 0, reader)?))
        } else {
            let mode = if redirect == Redirect::Append { WriteMode::Append } else { WriteMode::Truncate };
            (self.cx.fs.create(&name, mode).map_err(|error| error.doing("cannot redirect to", &name))?, None)
        };
        Ok(self.streams.outputs.insert_full(name, stream).0)
    }

    /// Starts a command with one of its descriptors on a pipe.
    fn start(&mut self, command: &[u8], number: u32, end: Fd) -> Result<Handle<Status>> {
        let mut launch = self.launch(command)?;
        launch.fs.fds.set(number, Some(end));
        spawn(self.cx.prepare(launch)?)
    }

    /// Makes ready for a command, which gets `ENVIRON` as its environment.
    fn launch(&mut self, command: &[u8]) -> Result<Launch> {
        self.flush_all()?;
        let mut launch = self.cx.launch_script(command);
        if self.program.uses_environ {
            let variables = self.array_at(slot::ENVIRON)?;
            let pair = |(name, value): (&OwnedKey, &Value)| (name.text()[..].into(), self.text_of(value).into());
            launch.environment = Some(variables.borrow().elements.iter().map(pair).collect());
        }
        Ok(launch)
    }

    pub fn flush_all(&mut self) -> Result<()> {
        self.cx.out.flush()?;
        self.streams.outputs.values_mut().try_for_each(|(output, _)| unless_unread(output.finish()))
    }

    pub fn system(&mut self, command: &[u8]) -> Result<f64> {
        let launch = self.launch(command)?;
        self.cx.run(launch).map(f64::from)
    }

    pub fn close(&mut self, name: &[u8]) -> Result<f64> {
        if self.streams.outputs.get(name).is_some_and(|(_, command)| command.is_some()) {
            self.cx.out.flush()?;
        }
        let output = self.streams.outputs.swap_remove(name).map(finish_output).transpose()?;
        let input = self.streams.inputs.swap_remove(name).map(finish_input).transpose()?;
        Ok(output.or(input).map_or(-1.0, f64::from))
    }

    /// Closes everything and waits for every command, even if some fail.
    pub fn close_all(&mut self) -> Result<()> {
        let Streams { outputs, inputs, .. } = std::mem::take(&mut self.streams);
        let finished = outputs.into_values().rev().map(finish_output).chain(inputs.into_values().map(finish_input));
        finished.collect::<Vec<_>>().into_iter().try_for_each(|result| result.map(drop))
    }

    #[inline(never)]
    pub fn getline(&mut self, from: Option<&'a (Redirect, Box<Expr>)>, target: Option<&'a Expr>) -> Run<f64> {
        let (mut line, target) = (Vec::new(), target.map(|target| self.place(target)).transpose()?);
        let found = match from {
            None => self.next_record(Some(&mut line))?,
            Some((redirect, name)) => {
                let name = self.owned_text(name)?;
                match self.read_from(*redirect, name, &mut line) {
                    Ok(found) => found,
                    Err(error) => return self.note_failure(error).map(|()| -1.0),
                }
            }
        };
        match target {
            _ if !found => return Ok(0.0),
            Some(target) => self.store_at(&target, Value::Input(line.into()))?,
            None => self.record.set(&line),
        }
        Ok(1.0)
    }

    fn note_failure(&mut self, error: Error) -> Run<()> {
        self.variables[slot::ERRNO] = Value::text(error.message().as_bytes());
        if error.is_fatal() { Err(error.into()) } else { Ok(()) }
    }

    fn read_from(&mut self, redirect: Redirect, name: Vec<u8>, line: &mut Vec<u8>) -> Result<bool> {
        let index = match self.streams.inputs.get_index_of(&name) {
            Some(index) => index,
            None if redirect == Redirect::Command => {
                let (reader, writer) = pipe();
                let stream = (reader.input(), Some(self.start(&name, 1, writer)?));
                self.streams.inputs.insert_full(name, stream).0
            }
            None => {
                let stream = (self.cx.open(&name)?, None);
                self.streams.inputs.insert_full(name, stream).0
            }
        };
        self.record_end.read(&mut self.streams.inputs[index].0, |text, end| {
            line.extend_from_slice(text);
            self.variables[slot::RT].set_text(end, false);
        })
    }
}
