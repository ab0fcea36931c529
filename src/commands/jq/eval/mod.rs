//! Runs a compiled filter.
//!
//! A node that yields exactly one value is computed directly (`single`). Any other passes each value to a continuation
//! (`generate`), and the same code traces paths for `path(f)` and assignments, being generic over [`Item`].

mod assign;
mod bind;
mod control;
mod generate;
mod item;
mod operator;
pub mod paths;
mod single;

use std::cell::Cell;
use std::rc::Rc;

pub use control::Control;
pub use item::{Item, Traced};
use jiff::tz::TimeZone;
pub use operator::{Operator, negate, split};

use super::json::{Style, Writer, describe};
use super::syntax::Surroundings;
use super::syntax::tree::{Id, Program};
use super::value::memory::{self, Charge, nested};
use super::value::{Str, Value};
use crate::error::Error;
use crate::stream::{Limit, check};

/// Why a filter stopped yielding values.
pub enum Stop {
    /// What `try` catches.
    Error(Value),
    Break(usize),
    Halt(u8),
    /// A cancel, a limit, or output that can't be written.
    Fatal(Error),
}

pub type Outcome<T = Value> = Result<T, Box<Stop>>;
pub type Sink<'a, T = Value> = &'a mut dyn FnMut(T) -> Outcome<()>;

impl From<Error> for Box<Stop> {
    fn from(error: Error) -> Self {
        Box::new(Stop::Fatal(error))
    }
}

#[cold]
pub fn error(message: impl AsRef<str>) -> Box<Stop> {
    Box::new(Stop::Error(message.as_ref().into()))
}

/// `number (1) PROBLEM`
#[cold]
pub fn type_error(value: &Value, problem: &str) -> Box<Stop> {
    error(format!("{} {problem}", describe(value)))
}

/// `number (1) and string ("a") PROBLEM`
#[cold]
pub fn pair_error(a: &Value, b: &Value, problem: &str) -> Box<Stop> {
    error(format!("{} and {} {problem}", describe(a), describe(b)))
}

/// What a running filter can ask of the command. The defaults suit a filter that has no effects.
pub trait Host: Surroundings {
    fn next_input(&self) -> Outcome<Option<Value>> {
        Ok(None)
    }

    /// The name of the input, and how many of its lines have been read.
    fn position(&self) -> (Value, usize) {
        (Value::Null, 0)
    }

    fn write_stderr(&self, _text: &[u8]) -> Outcome<()> {
        Ok(())
    }

    fn time_zone(&self) -> TimeZone {
        TimeZone::UTC
    }
}

/// The chain of variables, labels and filter arguments, innermost first.
#[derive(Clone, Default)]
pub struct Env(Option<Rc<(Frame, Env)>>);

#[derive(Clone)]
enum Frame {
    Value(Value),
    Label(usize),
    Filter(Closure),
}

#[derive(Clone)]
struct Closure {
    body: Id,
    env: Env,
    _charge: Charge,
}

/// Tail calls can chain closures without bound, so dropping them needs room on the stack.
impl Drop for Closure {
    fn drop(&mut self) {
        nested(|| self.env.0 = None);
    }
}

impl Env {
    fn with(&self, frame: Frame) -> Env {
        Env(Some(Rc::new((frame, self.clone()))))
    }

    fn up(&self, steps: usize) -> &Env {
        (0..steps).fold(self, |env, _| env.0.as_ref().map_or(env, |link| &link.1))
    }

    fn frame(&self, up: usize) -> Option<&Frame> {
        self.up(up).0.as_ref().map(|link| &link.0)
    }

    fn variable(&self, up: usize) -> &Value {
        if let Some(Frame::Value(value)) = self.frame(up) { value } else { &Value::Null }
    }

    fn closure(&self, up: usize) -> Outcome<&Closure> {
        if let Some(Frame::Filter(closure)) = self.frame(up) { Ok(closure) } else { Err(error("unbound argument")) }
    }
}

pub struct Machine<'a> {
    program: &'a Program,
    pub host: &'a dyn Host,
    ticks: Cell<u32>,
    calls: Cell<usize>,
    labels: Cell<usize>,
    most_calls: usize,
    most_memory: usize,
    longest_string: usize,
}

impl<'a> Machine<'a> {
    pub fn new(program: &'a Program, host: &'a dyn Host) -> Self {
        Self {
            program,
            host,
            ticks: Cell::new(0),
            calls: Cell::new(0),
            labels: Cell::new(0),
            most_calls: Limit::Recursion.get(),
            most_memory: Limit::Memory.get(),
            longest_string: Limit::String.get(),
        }
    }

    /// Passes each output of the program to `sink`.
    pub fn run(&self, input: Value, sink: Sink) -> Outcome<()> {
        self.poll()?;
        self.each(self.program.root, &Env::default(), input, sink)
    }

    /// Called on every turn of every loop, to notice a cancel or the memory limit.
    #[inline]
    pub fn poll(&self) -> Outcome<()> {
        self.ticks.set(self.ticks.get().wrapping_add(1));
        if self.ticks.get().is_multiple_of(16) {
            check()?;
        }
        self.reserve_values(0)
    }

    /// Fails if this many more values would not fit in memory.
    #[inline]
    pub fn reserve_values(&self, count: usize) -> Outcome<()> {
        let needed = memory::held().saturating_add(count.saturating_mul(size_of::<Value>()));
        if needed > self.most_memory { Err(Limit::Memory.exceeded().into()) } else { Ok(()) }
    }

    pub fn reserve_string(&self, length: usize) -> Outcome<()> {
        if length > self.longest_string { Err(Limit::String.exceeded().into()) } else { Ok(()) }
    }

    /// Appends a value as compact JSON.
    pub fn write_json(&self, value: &Value, out: &mut Vec<u8>) -> Outcome<()> {
        let spill = &mut |out: &mut Vec<u8>| self.reserve_string(out.len());
        Writer { out, style: &Style::default(), threshold: self.longest_string, spill }.write(value)
    }

    /// Appends a string as it is, and anything else as JSON.
    pub fn write_text(&self, value: &Value, out: &mut Vec<u8>) -> Outcome<()> {
        let Value::String(text) = value else { return self.write_json(value, out) };
        self.reserve_string(out.len() + text.len()).map(|()| out.extend_from_slice(text))
    }

    /// `tostring`
    pub fn to_text(&self, value: Value) -> Outcome<Str> {
        if let Value::String(text) = value {
            return Ok(text);
        }
        let mut out = Vec::new();
        self.write_json(&value, &mut out).map(|()| Str::from_buffer(out))
    }

    /// Runs the body of a function, counting the depth of calls.
    fn in_call<R>(&self, body: impl FnOnce() -> Outcome<R>) -> Outcome<R> {
        let calls = self.calls.get();
        if calls > self.most_calls {
            return Err(Limit::Recursion.exceeded().into());
        }
        self.calls.set(calls + 1);
        let outcome = body();
        self.calls.set(calls);
        outcome
    }

    /// Runs `work` with a new label, and ends quietly if it breaks to that label.
    pub fn labelled(&self, work: impl FnOnce(usize) -> Outcome<()>) -> Outcome<()> {
        let label = self.labels.replace(self.labels.get().wrapping_add(1));
        work(label).or_else(|stop| if matches!(*stop, Stop::Break(to) if to == label) { Ok(()) } else { Err(stop) })
    }
}
