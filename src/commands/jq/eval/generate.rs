//! Runs any node, passing each output to a continuation. Whatever comes last in a node is run by the same loop, so
//! tail calls take no stack.

use smallvec::SmallVec;

use super::single::object_of;
use super::{Closure, Env, Frame, Item, Machine, Outcome, Sink, Stop, paths};
use crate::commands::jq::builtins::{Action, Call};
use crate::commands::jq::syntax::tree::{Function, Id, Node, Parameter};
use crate::commands::jq::value::Value;
use crate::commands::jq::value::memory::{Charge, nested};

impl Machine<'_> {
    /// Calls `sink` with each output of a node.
    #[inline]
    pub fn each<T: Item>(&self, id: Id, env: &Env, input: T, mut sink: impl FnMut(T) -> Outcome<()>) -> Outcome<()> {
        if !T::TRACED && self.is_single(id) {
            let (origin, input) = input.into_parts();
            return sink(T::computed(&origin, self.value(id, env, input)?));
        }
        self.generate(id, env, input, &mut |item| nested(|| sink(item)))
    }

    /// Calls `sink` with each output of a node, and with the input. If there is one output, the input is not shared.
    #[inline]
    pub fn with_each<T: Item>(
        &self,
        id: Id,
        env: &Env,
        input: T,
        mut sink: impl FnMut(Value, T) -> Outcome<()>,
    ) -> Outcome<()> {
        if self.is_single(id) {
            return sink(self.value_of(id, env, input.value())?, input);
        }
        self.each(id, env, input.value().clone(), |value| sink(value, input.clone()))
    }

    /// Calls `sink` with each combination of the nodes' outputs. The first node varies slowest.
    pub fn product(
        &self,
        ids: &[Id],
        env: &Env,
        input: &Value,
        sink: &mut dyn FnMut(&[Value]) -> Outcome<()>,
    ) -> Outcome<()> {
        self.extend_product(ids, env, input, SmallVec::new(), sink)
    }

    fn extend_product(
        &self,
        ids: &[Id],
        env: &Env,
        input: &Value,
        mut chosen: SmallVec<Value, 4>,
        sink: &mut dyn FnMut(&[Value]) -> Outcome<()>,
    ) -> Outcome<()> {
        while let Some(&id) = ids.get(chosen.len()) {
            if !self.is_single(id) {
                return self.each(id, env, input.clone(), |value| {
                    self.extend_product(ids, env, input, chosen.iter().cloned().chain([value]).collect(), sink)
                });
            }
            chosen.push(self.value_of(id, env, input)?);
        }
        sink(&chosen)
    }

    pub(super) fn generate<T: Item>(&self, id: Id, env: &Env, input: T, sink: Sink<T>) -> Outcome<()> {
        nested(|| self.follow(id, env.clone(), input, false, sink))
    }

    /// `in_call` says that this loop already counts towards the depth of calls.
    fn follow<T: Item>(&self, mut id: Id, mut env: Env, mut input: T, in_call: bool, sink: Sink<T>) -> Outcome<()> {
        loop {
            self.poll()?;
            id = match &self.program.nodes[id] {
                Node::Identity => return sink(input),
                Node::Pipe(first, rest) if !T::TRACED && self.is_single(*first) => {
                    let (origin, value) = input.into_parts();
                    input = T::computed(&origin, self.value(*first, &env, value)?);
                    *rest
                }
                Node::Comma(branches) => {
                    let Some((last, others)) = branches.split_last() else { return Ok(()) };
                    others.iter().try_for_each(|&branch| self.generate(branch, &env, input.clone(), sink))?;
                    *last
                }
                Node::If(condition, yes, no) if self.is_single(*condition) => {
                    *if self.value_of(*condition, &env, input.value())?.is_true() { yes } else { no }
                }
                Node::Alternative(first, other) => {
                    let mut found = false;
                    self.each(*first, &env, input.clone(), |item| {
                        found |= item.value().is_true();
                        if item.value().is_true() { sink(item) } else { Ok(()) }
                    })?;
                    if found {
                        return Ok(());
                    }
                    *other
                }
                Node::Bind(binding, body) if binding.is_plain() && self.is_single(binding.source) => {
                    env = env.with(Frame::Value(self.value_of(binding.source, &env, input.value())?));
                    *body
                }
                Node::Argument { up, .. } => {
                    let closure = env.closure(*up).map(|closure| (closure.body, closure.env.clone()))?;
                    env = closure.1;
                    closure.0
                }
                Node::Call { .. } if !in_call => return self.in_call(|| self.follow(id, env, input, true, sink)),
                Node::Call { function, up, arguments } => {
                    let function = &self.program.functions[*function];
                    let passed = || function.parameters.iter().zip(arguments);
                    let values = passed().filter(|(parameter, _)| matches!(parameter, Parameter::Value));
                    let values: SmallVec<Id, 4> = values.map(|(_, &argument)| argument).collect();
                    let enter = |values: &[Value]| self.enter(function, arguments, &env, *up, values);
                    if !values.iter().all(|&value| self.is_single(value)) {
                        let sink =
                            &mut |values: &[Value]| self.generate(function.body, &enter(values), input.clone(), sink);
                        return self.product(&values, &env, input.value(), sink);
                    }
                    let values = values.iter().map(|&value| self.value_of(value, &env, input.value()));
                    env = enter(&values.collect::<Outcome<SmallVec<Value, 4>>>()?);
                    function.body
                }
                node => return self.branch(id, node, &env, input, sink),
            };
        }
    }

    /// The frames in which a function's body runs.
    fn enter(&self, function: &Function, arguments: &[Id], caller: &Env, up: usize, values: &[Value]) -> Env {
        let mut values = values.iter().cloned();
        function.parameters.iter().zip(arguments).fold(caller.up(up).clone(), |env, (parameter, &body)| {
            env.with(match (parameter, &self.program.nodes[body]) {
                (Parameter::Value, _) => Frame::Value(values.next().unwrap_or_default()),
                // Passing an argument on adds no link to the chain.
                (_, Node::Argument { up, .. }) if let Some(frame) = caller.frame(*up) => frame.clone(),
                _ => Frame::Filter(Closure {
                    body,
                    env: caller.clone(),
                    _charge: Charge::new(size_of::<(Frame, Env)>()),
                }),
            })
        })
    }

    /// The nodes that pass their input on, and are not run by the loop.
    fn branch<T: Item>(&self, id: Id, node: &Node, env: &Env, input: T, sink: Sink<T>) -> Outcome<()> {
        match node {
            Node::Pipe(first, rest) if self.is_single(*rest) => {
                self.each(*first, env, input, |item| self.each(*rest, env, item, &mut *sink))
            }
            Node::Pipe(first, rest) => self.each(*first, env, input, |item| self.generate(*rest, env, item, sink)),
            Node::If(condition, yes, no) => self.with_each(*condition, env, input, |truth, input| {
                self.generate(*if truth.is_true() { yes } else { no }, env, input, sink)
            }),
            Node::Index { target, key, optional } => self.with_each(*key, env, input, |key, input| {
                self.each(*target, env, input, |target| {
                    target.check_step(Some(&key))?;
                    match paths::try_index(target.value(), &key) {
                        Ok(child) => sink(target.step(|| key.clone(), child)),
                        Err(_) if *optional => Ok(()),
                        Err(problem) => Err(problem.explain(target.value(), &key)),
                    }
                })
            }),
            Node::Iterate { target, optional } => {
                self.each(*target, env, input, |target| match target.value().is_container() {
                    false if *optional => Ok(()),
                    _ => self.iterate(&target, sink),
                })
            }
            Node::Try(body, handler) => self.attempt(*body, *handler, env, input, sink),
            Node::Bind(binding, body) => self.with_each(binding.source, env, input, |value, mut input| {
                let is_last = binding.is_plain();
                self.bind(binding, value, env, &mut |env| {
                    self.generate(*body, env, if is_last { std::mem::take(&mut input) } else { input.clone() }, sink)
                })
            }),
            Node::Reduce { binding, start, update } => self.fold(binding, [*start, *update], None, env, input, sink),
            Node::Foreach { binding, start, update, extract } => {
                self.fold(binding, [*start, *update], Some(*extract), env, input, sink)
            }
            Node::Label(body) => {
                self.labelled(|label| self.generate(*body, &env.with(Frame::Label(label)), input, sink))
            }
            Node::Break(up) => {
                Err(Stop::Break(if let Some(Frame::Label(label)) = env.frame(*up) { *label } else { 0 }).into())
            }
            Node::Builtin(builtin, arguments) if let Action::Control(control) = builtin.action => {
                self.control(control, arguments, env, input, sink)
            }
            _ => {
                let (origin, input) = input.into_parts();
                self.construct(id, node, env, input, &mut |value| sink(T::computed(&origin, value)))
            }
        }
    }

    /// The nodes that make new values.
    fn construct(&self, id: Id, node: &Node, env: &Env, input: Value, sink: Sink) -> Outcome<()> {
        match node {
            Node::Assign(assignment, paths, value) => self.with_each(*value, env, input, |value, input| {
                sink(self.assign(*assignment, *paths, &value, env, input)?)
            }),
            _ if self.is_single(id) => sink(self.value(id, env, input)?),
            Node::Binary(operator, [right, left]) => self.with_each(*right, env, input, |right, input| {
                self.each(*left, env, input, |left| sink(operator.apply(self, left, right.clone())?))
            }),
            Node::Object(parts) => {
                self.product(parts, env, &input, &mut |parts| sink(object_of(parts.iter().cloned().map(Ok))?))
            }
            Node::Builtin(builtin, arguments) => {
                if let Action::Generate(generate) = builtin.action {
                    return generate(&Call { machine: self, env, arguments }, input, sink);
                }
                // As with the operators, the last argument varies slowest.
                let reversed: Vec<Id> = arguments.iter().rev().copied().collect();
                self.product(&reversed, env, &input, &mut |values| {
                    let values: Vec<Value> = values.iter().rev().cloned().collect();
                    sink(builtin.compute(self, input.clone(), &values)?)
                })
            }
            _ => Ok(()),
        }
    }

    /// `.[]`
    pub fn iterate<T: Item>(&self, container: &T, sink: Sink<T>) -> Outcome<()> {
        container.check_step(None)?;
        let value = container.value();
        paths::children(value)?.enumerate().try_for_each(|(position, child)| {
            self.poll()?;
            sink(container.step(|| value.child_key(position), child.clone()))
        })
    }

    /// `try`, which catches the errors of its body but not those of what consumes the body's outputs.
    fn attempt<T: Item>(&self, body: Id, handler: Option<Id>, env: &Env, input: T, sink: Sink<T>) -> Outcome<()> {
        let (origin, _) = input.clone().into_parts();
        let mut consumer_failed = false;
        let outcome = self.each(body, env, input, |item| sink(item).inspect_err(|_| consumer_failed = true));
        match (outcome.map_err(|stop| *stop), handler) {
            (Err(Stop::Error(_)), None) if !consumer_failed => Ok(()),
            (Err(Stop::Error(error)), Some(handler)) if !consumer_failed => {
                self.generate(handler, env, T::computed(&origin, error), sink)
            }
            (outcome, _) => outcome.map_err(Box::new),
        }
    }
}
