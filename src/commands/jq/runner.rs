//! One run of a filter over its inputs, and all that the filter can ask of the command around it.

use std::cell::{Cell, RefCell};

use bstr::ByteSlice;
use jiff::tz::TimeZone;

use super::eval::{Host, Machine, Outcome, Stop, error};
use super::inputs::{Inputs, Reading};
use super::options::{EXIT_STATUS, LIBRARY, NULL_INPUT, Request, SEQUENCE, SLURP, STREAM, STREAM_ERRORS, UNBUFFERED};
use super::parallel::Portable;
use super::printer::Printer;
use super::syntax::{Source, Surroundings, compile};
use super::value::{Object, Str, Value};
use crate::command::{Args, Context, Status};
use crate::error::{Error, Result};
use crate::stream::Output;
use crate::vfs::path;

const COMPILE_ERROR: Status = 3;
const NO_OUTPUT: Status = 4;
pub const RUNTIME_ERROR: Status = 5;

/// Input that keeps turning out not to be JSON Lines is left to one thread.
const PARALLEL_ATTEMPTS: usize = 4;

/// Where the outputs go.
pub enum Destination<'a> {
    Json(&'a Printer),
    Other(&'a mut dyn FnMut(Value, &mut Output) -> Outcome<()>),
}

pub struct Runner<'a, 'w, 'c> {
    cx: RefCell<&'a mut Context<'c>>,
    args: &'a Args<'w>,
    request: &'a Request<'w>,
    inputs: RefCell<Inputs<'a>>,
    slurped: Cell<bool>,
    /// The variables that the filter has asked for.
    used: RefCell<Object>,
}

impl<'a, 'w, 'c> Runner<'a, 'w, 'c> {
    pub fn new(cx: &'a mut Context<'c>, args: &'a Args<'w>, request: &'a Request<'w>, inputs: Inputs<'a>) -> Self {
        Self { cx: cx.into(), args, request, inputs: inputs.into(), slurped: false.into(), used: RefCell::default() }
    }

    fn warn(&self, message: impl AsRef<[u8]>) -> Result<()> {
        self.cx.borrow_mut().warn(message)
    }

    pub fn run(&self, mut destination: Destination) -> Result<Status> {
        let program = match compile(&self.request.filter, self) {
            Ok(program) => program,
            Err(errors) => {
                errors.iter().try_for_each(|error| self.warn(format!("error: {error}")))?;
                self.warn(format!("{} compile error{}", errors.len(), if errors.len() == 1 { "" } else { "s" }))?;
                return Ok(COMPILE_ERROR);
            }
        };
        let (machine, args) = (Machine::new(&program, self), self.args);
        let is_plain = args.last_of(&[SLURP, STREAM, STREAM_ERRORS, SEQUENCE, UNBUFFERED]).is_none();
        let mut attempts = if is_plain && program.is_stateless() { PARALLEL_ATTEMPTS } else { 0 };
        let (mut status, mut last, mut null_input) = (0, None, args.has(&NULL_INPUT).then_some(Some(Value::Null)));
        loop {
            let input = match null_input
                .as_mut()
                .map_or_else(|| self.read(), |null| Ok(null.take().map_or(Reading::End, Reading::Value)))?
            {
                Reading::Value(input) => input,
                Reading::Malformed(problem, _) => {
                    self.warn(format!("parse error: {problem}"))?;
                    return Ok(RUNTIME_ERROR);
                }
                Reading::End => break,
            };
            let outcome = machine.run(input, &mut |output| {
                last = Some(output.is_true());
                self.print(&mut destination, output)
            });
            status = match outcome.map_err(|stop| *stop) {
                Ok(()) | Err(Stop::Break(_)) => 0,
                Err(Stop::Error(problem)) => self.report(&machine, problem)?,
                Err(Stop::Halt(status)) => return Ok(status),
                Err(Stop::Fatal(error)) => return Err(error),
            };
            if let Destination::Json(printer) = destination
                && attempts > 0
                && status == 0
                && self.inputs.borrow_mut().is_at_boundary()
            {
                let mut inputs = self.inputs.borrow_mut();
                last = self.portable(&machine, printer).run(&mut inputs, &mut self.cx.borrow_mut().out)?.or(last);
                attempts -= usize::from(!inputs.returned.is_empty());
            }
        }
        let verdict = if args.has(&EXIT_STATUS) { last.map_or(NO_OUTPUT, |is_true| Status::from(!is_true)) } else { 0 };
        Ok([self.cx.borrow().status(), status, verdict].into_iter().find(|&status| status != 0).unwrap_or(0))
    }

    fn portable<'p>(&'p self, machine: &Machine, printer: &'p Printer) -> Portable<'p> {
        let as_json = |(name, value): &(Str, Value)| {
            let mut json = Vec::new();
            machine.write_json(value, &mut json).ok().map(|()| (name.to_string(), json))
        };
        Portable {
            filter: &self.request.filter,
            variables: self.used.borrow().members().iter().filter_map(as_json).collect(),
            printer,
        }
    }

    fn read(&self) -> Result<Reading> {
        let (mut inputs, mut cx) = (self.inputs.borrow_mut(), self.cx.borrow_mut());
        if self.args.has(&SLURP) {
            return if self.slurped.replace(true) { Ok(Reading::End) } else { inputs.slurp(&mut cx) };
        }
        loop {
            match inputs.next(&mut cx)? {
                Reading::Malformed(problem, _) if self.args.has(&SEQUENCE) => {
                    cx.warn(format!("ignoring parse error: {problem}"))?
                }
                Reading::Malformed(problem, path) if self.args.has(&STREAM_ERRORS) => {
                    return Ok(Reading::Value(vec![problem.as_str().into(), path].into()));
                }
                reading => return Ok(reading),
            }
        }
    }

    fn print(&self, destination: &mut Destination, value: Value) -> Outcome<()> {
        let out = &mut self.cx.borrow_mut().out;
        match destination {
            Destination::Other(print) => print(value, out)?,
            Destination::Json(printer) => {
                let mut text = std::mem::take(out.buffer());
                let printed =
                    printer.print(&value, &mut text, &mut |text| Ok(out.give(text).and_then(|()| out.flush())?));
                *out.buffer() = text;
                printed?;
            }
        }
        Ok(if self.args.has(&UNBUFFERED) { out.flush() } else { out.commit() }?)
    }

    fn report(&self, machine: &Machine, problem: Value) -> Result<Status> {
        let place = match self.inputs.borrow_mut().place() {
            (Some(name), line) => format!("{}:{line}", name.as_bstr()),
            (None, _) => "<unknown>".to_owned(),
        };
        let remark = if problem.as_string().is_some() { "" } else { " (not a string)" };
        let text = machine.to_text(problem).unwrap_or_else(|_| "(too long to show)".into());
        self.warn(format!("error (at {place}){remark}: {text}")).map(|()| RUNTIME_ERROR)
    }
}

impl Surroundings for Runner<'_, '_, '_> {
    fn variable(&self, name: &str) -> Option<Value> {
        let Request { named, positional, .. } = self.request;
        let value = match (named.get(&name.into()), name) {
            (_, "ENV") => {
                let variables = self.cx.borrow().environment().into_iter();
                variables.map(|(name, value)| (Str::lossy(&name), Str::lossy(&value).into())).collect::<Object>().into()
            }
            (None, "ARGS") => {
                Value::record([("positional", positional.clone().into()), ("named", named.clone().into())])
            }
            (value, _) => value?.clone(),
        };
        self.used.borrow_mut().insert(name.into(), value.clone());
        Some(value)
    }

    fn module(&self, name: &str, extension: &str, search: &[String], importer: Option<&str>) -> Result<Source, String> {
        let cx = self.cx.borrow();
        let home = cx.env("HOME").unwrap_or_default();
        let origin = importer.map(str::as_bytes).or(self.request.filter_file).map_or(&b"."[..], path::parent);
        let given = search.iter().map(|folder| match folder.strip_prefix("~/") {
            Some(rest) => path::join(&home, rest.as_bytes()),
            None => path::clean(&cx.fs.absolute(origin), folder.as_bytes()),
        });
        let usual = self.args.values(&LIBRARY).map(Into::into).chain([".".into(), path::join(&home, b".jq")]);
        let last_name = name.rsplit('/').next().unwrap_or(name);
        let places = [
            format!("{name}.{extension}"),
            format!("{name}/jq/main.{extension}"),
            format!("{name}/{last_name}.{extension}"),
        ];
        let mut files =
            given.chain(usual).flat_map(|folder| places.iter().map(move |place| path::join(&folder, place.as_bytes())));
        let read = |file: bstr::BString| {
            Some(Source {
                text: cx.fs.read(&file).ok()?.to_str_lossy().into_owned(),
                path: cx.fs.absolute(&file).to_string(),
            })
        };
        files.find_map(read).ok_or_else(|| format!("module not found: {name}\n"))
    }
}

impl Host for Runner<'_, '_, '_> {
    fn next_input(&self) -> Outcome<Option<Value>> {
        match self.read()? {
            Reading::Value(value) => Ok(Some(value)),
            Reading::Malformed(problem, _) => Err(error(problem)),
            Reading::End => Ok(None),
        }
    }

    fn position(&self) -> (Value, usize) {
        let (name, line) = self.inputs.borrow_mut().place();
        (name.map(Str::lossy).into(), line)
    }

    fn write_stderr(&self, text: &[u8]) -> Outcome<()> {
        self.cx.borrow_mut().write_stderr(text).map_err(Error::into)
    }

    fn time_zone(&self) -> TimeZone {
        self.cx.borrow().time_zone()
    }
}
