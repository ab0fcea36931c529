//! The state of a running awk program, its settings, and its statements.

use std::rc::Rc;
use std::sync::Arc;

use super::input::{MainInput, RecordEnd};
use super::key::{Key, OwnedKey};
use super::memory;
use super::random::Random;
use super::record::{self, Record, Splitter};
use super::streams::Streams;
use super::tree::{Comparison, Expr, Program, Statement, slot};
use super::value::{ArrayRef, Value};
use crate::command::{Context, Status};
use crate::error::{Error, Result};
use crate::stream::{Limit, check};
use crate::text::printf::Spec;
use crate::text::regex::{self, Options, Regex};

/// What ends a rule early, even from inside a function.
pub enum Unwind {
    Error(Error),
    Next,
    NextFile,
    Exit,
}

impl From<Error> for Unwind {
    fn from(error: Error) -> Unwind {
        Unwind::Error(error)
    }
}

pub type Run<T> = std::result::Result<T, Unwind>;

pub fn fail<T>(message: impl Into<std::borrow::Cow<'static, str>>) -> Run<T> {
    Err(Error::invalid(message).into())
}

/// How a statement ended.
#[derive(Clone, Copy, PartialEq)]
pub enum Flow {
    Normal,
    Break,
    Continue,
    Return,
}

pub struct Machine<'a, 'c> {
    pub cx: &'a mut Context<'c>,
    pub program: &'a Program,
    /// The globals, and then the locals of each running function.
    pub variables: Vec<Value>,
    /// Where the locals of the innermost function start.
    pub frame: usize,
    pub depth: usize,
    pub returned: Value,
    /// A stack of bytes on which text is put together, so that working it out allocates nothing.
    pub text: Vec<u8>,
    pub longest_text: usize,
    pub record: Record,
    /// Scratch space for `split`.
    pub pieces: Vec<std::ops::Range<usize>>,
    pub record_end: RecordEnd,
    pub conversion_format: Spec,
    pub output_format: Spec,
    pub regex_options: Options,
    /// Whichever of `FS`, `FPAT` and `FIELDWIDTHS` was last set.
    splits_by: usize,
    pub main: MainInput,
    pub streams: Streams,
    pub seed: f64,
    /// Made from the seed when it is first needed.
    pub random: Option<Box<Random>>,
    pub status: Status,
}

impl<'a, 'c> Machine<'a, 'c> {
    pub fn new(cx: &'a mut Context<'c>, program: &'a Program, regex_options: Options) -> Run<Machine<'a, 'c>> {
        let mut machine = Machine {
            cx,
            program,
            variables: vec![Value::Unset; program.globals.len()],
            frame: 0,
            depth: 0,
            returned: Value::Unset,
            text: Vec::new(),
            longest_text: Limit::String.get(),
            record: Record::default(),
            pieces: Vec::new(),
            record_end: RecordEnd::Byte(b'\n'),
            conversion_format: Spec::default(),
            output_format: Spec::default(),
            regex_options,
            splits_by: slot::FS,
            main: MainInput::default(),
            streams: Streams::default(),
            seed: 1.0,
            random: None,
            status: 0,
        };
        machine.variables[slot::FPAT] = Value::text(b"[^[:space:]]+");
        machine.variables[slot::RLENGTH] = Value::Number(-1.0);
        for counter in [slot::NR, slot::FNR, slot::RSTART, slot::ARGIND] {
            machine.variables[counter] = Value::Number(0.0);
        }
        let defaults = [
            (slot::FS, " "),
            (slot::RS, "\n"),
            (slot::OFS, " "),
            (slot::ORS, "\n"),
            (slot::SUBSEP, "\x1c"),
            (slot::CONVFMT, "%.6g"),
            (slot::OFMT, "%.6g"),
        ];
        for (setting, text) in defaults {
            machine.set_variable(setting, Value::text(text.as_bytes()))?;
        }
        Ok(machine)
    }

    #[inline]
    pub fn set_variable(&mut self, index: usize, value: Value) -> Run<()> {
        if self.variables[index].is_array() {
            return fail("attempt to use an array in a scalar context");
        }
        self.variables[index] = value;
        if index < slot::FILENAME { Ok(self.apply_setting(index)?) } else { Ok(()) }
    }

    pub fn text_of(&self, value: &Value) -> Vec<u8> {
        let mut text = Vec::new();
        value.write(&self.conversion_format, &mut text);
        text
    }

    fn apply_setting(&mut self, setting: usize) -> Result<()> {
        let text = self.text_of(&self.variables[setting]);
        let format = || {
            let whole = |(spec, length): &(Spec, usize)| length + 1 == text.len() && spec.size() < 1024;
            let spec = text.strip_prefix(b"%").and_then(Spec::parse_c).filter(whole).map(|(spec, _)| spec);
            spec.ok_or_else(|| Error::unsupported("CONVFMT and OFMT must be one conversion, such as %.2f"))
        };
        match setting {
            slot::OFS => return self.record.set_output_separator(&text),
            slot::CONVFMT => self.conversion_format = format()?,
            slot::OFMT => self.output_format = format()?,
            slot::ORS | slot::SUBSEP => {}
            slot::IGNORECASE => self.regex_options.ignore_case = self.variables[setting].is_true(),
            _ if matches!(self.record_end, RecordEnd::Csv) => {}
            slot::RS => {
                self.record_end = match text[..] {
                    [] => RecordEnd::Paragraph(self.regex(b"\n\n+")?),
                    [byte] => RecordEnd::Byte(byte),
                    _ => RecordEnd::Regex(self.regex(&text)?),
                }
            }
            _ => self.splits_by = setting,
        }
        let text = self.text_of(&self.variables[self.splits_by]);
        let splitter = match (self.splits_by, &self.record_end) {
            (_, RecordEnd::Csv) => Splitter::Csv,
            (slot::FPAT, _) => Splitter::Content(self.regex(&text)?),
            (slot::FIELDWIDTHS, _) => record::parse_widths(&text)?,
            // Between paragraphs' fields a newline is a separator too.
            (_, RecordEnd::Paragraph(_)) if text.len() == 1 && text != b" " => {
                Splitter::Separator(self.regex(&[&regex::escape(&text)[..], b"|\n"].concat())?)
            }
            _ => self.splitter(&text)?,
        };
        self.record.set_splitter(splitter)
    }

    /// From now on `RS` and `FS` have no effect.
    pub fn read_csv(&mut self) -> Result<()> {
        self.record_end = RecordEnd::Csv;
        self.record.set_splitter(Splitter::Csv)
    }

    pub fn splitter(&self, separator: &[u8]) -> Result<Splitter> {
        Ok(match *separator {
            [] => Splitter::Characters,
            [b' '] => Splitter::Blanks,
            [byte] => Splitter::Byte(byte),
            _ => Splitter::Separator(self.regex(separator)?),
        })
    }

    pub fn regex(&self, source: &[u8]) -> Result<Arc<Regex>> {
        Regex::new(source, self.regex_options)
            .map_err(|error| error.about([b"invalid regexp /", source, b"/"].concat()))
    }

    #[inline]
    pub fn run_all(&mut self, statements: &'a [Statement]) -> Run<Flow> {
        for statement in statements {
            let flow = self.run(statement)?;
            if flow != Flow::Normal {
                return Ok(flow);
            }
        }
        Ok(Flow::Normal)
    }

    #[inline]
    pub fn run(&mut self, statement: &'a Statement) -> Run<Flow> {
        match statement {
            Statement::Expr(expr) => self.effect(expr).map(|()| Flow::Normal),
            _ => self.run_compound(statement),
        }
    }

    fn run_compound(&mut self, statement: &'a Statement) -> Run<Flow> {
        match statement {
            Statement::Expr(expr) => self.effect(expr)?,
            Statement::Block(statements) => return self.run_all(statements),
            Statement::If(condition, then, _) if self.truth(condition)? => return self.run(then),
            Statement::If(_, _, Some(otherwise)) => return self.run(otherwise),
            Statement::If(..) => {}
            Statement::Print { formatted, arguments, to } => self.print(*formatted, arguments, to.as_ref())?,
            Statement::Loop { test_first, test, step, body } => {
                let mut turns = 0u32;
                while turns == 0 && !test_first || test.as_ref().map_or(Ok(true), |test| self.truth(test))? {
                    match self.run(body)? {
                        Flow::Break => break,
                        Flow::Return => return Ok(Flow::Return),
                        Flow::Normal | Flow::Continue => step.as_ref().map_or(Ok(()), |step| self.effect(step))?,
                    }
                    memory::check(&self.variables)?;
                    turns = turns % 16 + 1;
                    if turns == 1 {
                        check()?;
                    }
                }
            }
            Statement::ForIn { variable, array, body } => return self.for_in(variable, array, body),
            Statement::Switch { subject, cases, body } => return self.switch(subject, cases, body),
            Statement::Delete(Expr::Element(parts)) => self.with_key(&parts[0], &parts[1], |array, key| {
                array.elements.swap_remove(&key);
                Ok(())
            })?,
            Statement::Delete(array) => self.array(array)?.borrow_mut().elements.clear(),
            Statement::Return(value) => {
                self.returned = value.as_ref().map_or(Ok(Value::Unset), |value| self.value(value))?;
                return Ok(Flow::Return);
            }
            Statement::Exit(status) => {
                if let Some(status) = status {
                    self.status = self.number(status)? as i64 as u8;
                }
                return Err(Unwind::Exit);
            }
            Statement::Break => return Ok(Flow::Break),
            Statement::Continue => return Ok(Flow::Continue),
            Statement::Next => return Err(Unwind::Next),
            Statement::NextFile => return Err(Unwind::NextFile),
        }
        Ok(Flow::Normal)
    }

    #[inline(never)]
    fn for_in(&mut self, variable: &'a Expr, array: &'a Expr, body: &'a Statement) -> Run<Flow> {
        let array = self.array(array)?;
        let order = self.array_at(slot::PROCINFO)?.borrow().elements.get(&Key::of(b"sorted_in")).cloned();
        for key in self.sorted_keys(&array, order.as_ref().map_or(b"", Value::bytes))? {
            check().and_then(|()| memory::check(&self.variables))?;
            self.store(variable, Value::Text(key.text()))?;
            match self.run(body)? {
                Flow::Break => break,
                Flow::Return => return Ok(Flow::Return),
                Flow::Normal | Flow::Continue => {}
            }
        }
        Ok(Flow::Normal)
    }

    #[inline(never)]
    fn switch(&mut self, subject: &'a Expr, cases: &'a [(Option<Expr>, usize)], body: &'a [Statement]) -> Run<Flow> {
        let subject = self.value(subject)?;
        let mut start = cases.iter().find(|(case, _)| case.is_none()).map_or(body.len(), |(_, start)| *start);
        for (case, index) in cases {
            let is_chosen = match case {
                Some(regex @ Expr::Regex(_)) => self.regex_of(regex)?.is_match(&self.text_of(&subject))?,
                Some(case) => {
                    self.value(case).map(|case| Comparison([false, true, false]).holds(self.order(&subject, &case)))?
                }
                None => false,
            };
            if is_chosen {
                start = *index;
                break;
            }
        }
        self.run_all(&body[start..]).map(|flow| if flow == Flow::Break { Flow::Normal } else { flow })
    }

    pub fn function_named(&self, name: &[u8]) -> Option<usize> {
        self.program.functions.iter().position(|function| function.name.as_bytes() == name)
    }

    /// The keys in a built-in order, or in that of the function with this name.
    pub fn sorted_keys(&mut self, array: &ArrayRef, order: &[u8]) -> Run<Vec<OwnedKey>> {
        let Some(function) = self.function_named(order) else {
            let order = if order.is_empty() { b"@unsorted" } else { order };
            return Ok(array.borrow().sorted(order, self.regex_options.ignore_case, |value| self.text_of(value))?);
        };
        // The function may be inconsistent or may fail, which the standard sorts do not allow for.
        let mut sorted: Vec<(OwnedKey, Value)> = Vec::new();
        let elements: Vec<_> =
            array.borrow().elements.iter().map(|(key, value)| (key.clone(), value.clone())).collect();
        for element in elements {
            let (mut low, mut high) = (0, sorted.len());
            while low < high {
                let (middle, frame) = (low.midpoint(high), self.variables.len());
                for (key, value) in [&sorted[middle], &element] {
                    self.variables.extend([Value::Text(key.text()), value.clone()]);
                }
                if self.enter(function, frame)?.number() > 0.0 { high = middle } else { low = middle + 1 }
            }
            sorted.insert(low, element);
        }
        Ok(sorted.into_iter().map(|(key, _)| key).collect())
    }

    pub fn call(&mut self, function: usize, arguments: &'a [Expr]) -> Run<Value> {
        let frame = self.variables.len();
        for argument in arguments {
            let value = self.argument(argument)?;
            self.variables.push(value);
        }
        self.enter(function, frame)
    }

    /// An argument, which may be an array or become one.
    pub fn argument(&mut self, argument: &'a Expr) -> Run<Value> {
        let share = |value: &mut Value| {
            if let Value::Unset = value {
                *value = Value::Array(Rc::default());
            }
            value.clone()
        };
        match argument {
            Expr::Variable(variable) => {
                let index = self.index(*variable);
                Ok(share(&mut self.variables[index]))
            }
            Expr::Element(parts) => self.with_key(&parts[0], &parts[1], |array, key| array.element(key).map(share)),
            _ => self.value(argument),
        }
    }

    /// Runs a function whose arguments are the variables from `frame` on.
    fn enter(&mut self, function: usize, frame: usize) -> Run<Value> {
        let function = &self.program.functions[function];
        let Some(body) = &function.body else { return fail(format!("function `{}' not defined", function.name)) };
        check().and_then(|()| memory::check(&self.variables))?;
        Limit::Recursion.check(self.depth + 1)?;
        self.variables.resize(frame + function.parameters, Value::Unset);
        let caller = std::mem::replace(&mut self.frame, frame);
        self.depth += 1;
        let flow = super::with_stack(|| self.run(body));
        self.depth -= 1;
        self.frame = caller;
        self.variables.truncate(frame);
        flow.map(|_| std::mem::take(&mut self.returned))
    }
}
