//! Runs a filter that keeps no state over JSON Lines on every core.
//!
//! Each block is worked on in the hope that it holds whole values and raises no error. At the first that does not, it
//! and those after it go back to the ordinary reader, so that results and messages are the same either way.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use super::eval::{Host, Machine, Outcome, Stop, error};
use super::inputs::{Decoder, Inputs};
use super::json::{Reader, parse_one};
use super::printer::Printer;
use super::syntax::tree::Program;
use super::syntax::{Source, Surroundings, compile};
use super::value::Value;
use crate::error::Result;
use crate::stream::Output;
use crate::stream::parallel::{CONTINUE, STOP, Width, ordered};

/// The most output that one block may keep waiting.
const MOST_OUTPUT: usize = 2 << 20;

/// A filter in a form that other threads can compile for themselves, since values stay on their thread.
pub struct Portable<'a> {
    pub filter: &'a str,
    /// The variables that it uses, as JSON.
    pub variables: Vec<(String, Vec<u8>)>,
    pub printer: &'a Printer,
}

impl Surroundings for Portable<'_> {
    fn variable(&self, name: &str) -> Option<Value> {
        self.variables.iter().find(|(own, _)| own == name).and_then(|(_, json)| parse_one(json).ok())
    }

    fn module(&self, name: &str, _: &str, _: &[String], _: Option<&str>) -> Result<Source, String> {
        Err(format!("module not found: {name}"))
    }
}

impl Host for Portable<'_> {}

struct Done {
    text: Vec<u8>,
    lines: usize,
    /// Whether the last output was true, if there was one.
    last: Option<bool>,
}

impl Portable<'_> {
    /// Works through as much of the current file as it can, and returns whether the last output was true.
    pub fn run(&self, inputs: &mut Inputs, out: &mut Output) -> Result<Option<bool>> {
        let (is_raw, mut last) = (matches!(inputs.decoder, Decoder::Lines), None);
        let Some(input) = &mut inputs.input else { return Ok(None) };
        let (taken, lines) = (Mutex::new(VecDeque::new()), &mut inputs.lines);
        ordered(
            Width::Cores,
            |_| {
                let block = input.block(b'\n')?.map(|block| Arc::new(block.to_vec()));
                taken.lock().extend(block.clone());
                Ok(block.map(|block| (block, input.would_wait())))
            },
            || compile(self.filter, self).ok(),
            |program, (block, is_idle)| match program
                .as_ref()
                .map(|program| self.work(program, &block, is_raw).map_err(|stop| *stop))
            {
                Some(Err(Stop::Fatal(error))) => Err(error),
                done => Ok((done.and_then(Result::ok), is_idle)),
            },
            |(done, is_idle)| {
                let Some(mut done) = done else { return STOP };
                taken.lock().pop_front();
                *lines += done.lines;
                last = done.last.or(last);
                out.give(&mut done.text)?;
                if is_idle { out.flush().and(CONTINUE) } else { CONTINUE }
            },
        )?;
        inputs.returned = taken.into_inner();
        Ok(last)
    }

    fn work(&self, program: &Program, block: &[u8], is_raw: bool) -> Outcome<Done> {
        let machine = Machine::new(program, self);
        let mut decoder = if is_raw { Decoder::Lines } else { Decoder::Json(Reader::default()) };
        let mut done = Done { text: Vec::new(), lines: memchr::memchr_iter(b'\n', block).count(), last: None };
        let mut position = 0;
        let mut check_size =
            |text: &mut Vec<u8>| if text.len() > MOST_OUTPUT { Err(error("too much output")) } else { Ok(()) };
        while let Some(value) = decoder.next(block, &mut position).map_err(error)? {
            machine.run(value, &mut |output| {
                done.last = Some(output.is_true());
                self.printer.print(&output, &mut done.text, &mut check_size).and_then(|()| check_size(&mut done.text))
            })?;
        }
        if decoder.is_idle() { Ok(done) } else { Err(error("unfinished value")) }
    }
}
