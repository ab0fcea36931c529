//! The functions that every filter has, in static tables, so that nothing is prepared before a filter runs.

mod collections;
mod dates;
mod formats;
mod general;
mod math;
mod regexes;
mod sorting;
mod streams;
mod strings;

use super::eval::{Control, Env, Machine, Outcome, Sink, type_error};
use super::syntax::tree::{Id, Node, Program};
use super::value::Value;

pub struct Builtin {
    name: &'static str,
    arity: usize,
    pub action: Action,
    /// It reads or writes something other than its input and its arguments.
    pub has_effects: bool,
}

#[derive(Clone, Copy)]
pub enum Action {
    /// One value from the input and one value of each argument.
    Compute(fn(&Machine, Value, &[Value]) -> Outcome),
    /// The same for numbers: the arguments, or the input if there are none.
    Math(fn(&[f64]) -> f64),
    /// One value, whatever its arguments yield.
    Summarize(fn(&Call, Value) -> Outcome),
    Generate(fn(&Call, Value, Sink) -> Outcome<()>),
    Control(Control),
    /// Stands for other nodes.
    Expand(fn(&mut Program, &[Id]) -> Id),
}

/// A use of a builtin whose arguments are filters.
pub struct Call<'a> {
    pub machine: &'a Machine<'a>,
    pub env: &'a Env,
    pub arguments: &'a [Id],
}

impl Call<'_> {
    /// Runs the argument at this position.
    fn each(&self, argument: usize, input: Value, sink: impl FnMut(Value) -> Outcome<()>) -> Outcome<()> {
        self.machine.each(self.arguments[argument], self.env, input, sink)
    }

    /// Runs all the arguments, and calls `sink` with each combination of their values.
    fn with_values(&self, input: &Value, mut sink: impl FnMut(&[Value]) -> Outcome<()>) -> Outcome<()> {
        self.machine.product(self.arguments, self.env, input, &mut sink)
    }
}

const fn builtin(name: &'static str, arity: usize, action: Action) -> Builtin {
    Builtin { name, arity, action, has_effects: false }
}

const fn compute(name: &'static str, arity: usize, run: fn(&Machine, Value, &[Value]) -> Outcome) -> Builtin {
    builtin(name, arity, Action::Compute(run))
}

const fn summarize(name: &'static str, arity: usize, run: fn(&Call, Value) -> Outcome) -> Builtin {
    builtin(name, arity, Action::Summarize(run))
}

const fn generate(name: &'static str, arity: usize, run: fn(&Call, Value, Sink) -> Outcome<()>) -> Builtin {
    builtin(name, arity, Action::Generate(run))
}

const fn expand(name: &'static str, arity: usize, build: fn(&mut Program, &[Id]) -> Id) -> Builtin {
    builtin(name, arity, Action::Expand(build))
}

impl Builtin {
    const fn with_effects(self) -> Builtin {
        Builtin { has_effects: true, ..self }
    }

    /// Adds a use of it to a program.
    pub fn compile(&'static self, program: &mut Program, arguments: Vec<Id>) -> Id {
        match self.action {
            Action::Expand(build) => build(program, &arguments),
            _ => program.add(Node::Builtin(self, arguments)),
        }
    }

    pub fn compute(&self, machine: &Machine, input: Value, arguments: &[Value]) -> Outcome {
        match self.action {
            Action::Compute(run) => run(machine, input, arguments),
            Action::Math(run) => {
                let mut numbers = [0.0; 3];
                let operands = if arguments.is_empty() { std::slice::from_ref(&input) } else { arguments };
                for (slot, operand) in numbers.iter_mut().zip(operands) {
                    *slot = number(operand)?;
                }
                Ok(run(&numbers).into())
            }
            _ => Ok(input),
        }
    }
}

fn number(value: &Value) -> Outcome<f64> {
    value.as_f64().ok_or_else(|| type_error(value, "number required"))
}

fn all() -> impl Iterator<Item = &'static Builtin> {
    let tables = [general::TABLE, collections::TABLE, strings::TABLE, sorting::TABLE, formats::TABLE, regexes::TABLE];
    tables.into_iter().chain([streams::TABLE, dates::TABLE, math::TABLE]).flatten()
}

pub fn find(name: &str, arity: usize) -> Option<&'static Builtin> {
    all().find(|builtin| builtin.arity == arity && builtin.name == name)
}

/// Adds a use of a builtin that the code names. One that is listed with no arguments may take any number.
pub fn call(program: &mut Program, name: &str, arguments: Vec<Id>) -> Id {
    match find(name, arguments.len()).or_else(|| find(name, 0)) {
        Some(builtin) => builtin.compile(program, arguments),
        None => unreachable!("there is no builtin named {name}"),
    }
}

/// `a | b | …`, where each stage is a builtin and its arguments.
fn pipe(program: &mut Program, stages: &[(&str, &[Id])]) -> Id {
    let stages: Vec<Id> = stages.iter().map(|(name, arguments)| call(program, name, arguments.to_vec())).collect();
    stages.into_iter().reduce(|first, rest| program.add(Node::Pipe(first, rest))).unwrap_or_default()
}

/// `.[]`
fn iterate(program: &mut Program) -> Id {
    let target = program.add(Node::Identity);
    program.add(Node::Iterate { target, optional: false })
}
