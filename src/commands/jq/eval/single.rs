//! Computes nodes that yield exactly one value. The last part to use the input is given it, so that a container that
//! nothing else holds is changed in place.

use smallvec::SmallVec;

use super::{Env, Frame, Machine, Outcome, Stop, paths};
use crate::commands::jq::builtins::{Action, Call};
use crate::commands::jq::syntax::tree::{Id, Node};
use crate::commands::jq::value::memory::nested;
use crate::commands::jq::value::{Array, Object, Value};

impl Machine<'_> {
    pub fn is_single(&self, id: Id) -> bool {
        self.program.single[id]
    }

    /// A look at a node's value, if that takes no computing.
    #[inline]
    fn peek<'v>(&'v self, id: Id, env: &'v Env, input: &'v Value) -> Option<&'v Value> {
        match &self.program.nodes[id] {
            Node::Identity => Some(input),
            Node::Constant(value) => Some(value),
            Node::Variable(up) => Some(env.variable(*up)),
            Node::Index { target, key, .. } => {
                let Node::Constant(Value::String(key)) = &self.program.nodes[*key] else { return None };
                let Value::Object(object) = nested(|| self.peek(*target, env, input))? else { return None };
                Some(object.get(key).unwrap_or(&Value::Null))
            }
            _ => None,
        }
    }

    /// The value of a single node, for an input that is still needed afterwards.
    #[inline]
    pub fn value_of(&self, id: Id, env: &Env, input: &Value) -> Outcome {
        match self.peek(id, env, input) {
            Some(value) => Ok(value.clone()),
            None => self.value(id, env, input.clone()),
        }
    }

    pub fn value(&self, id: Id, env: &Env, input: Value) -> Outcome {
        nested(|| self.compute(id, env, input))
    }

    fn compute(&self, mut id: Id, env: &Env, mut input: Value) -> Outcome {
        loop {
            id = match &self.program.nodes[id] {
                Node::Identity => return Ok(input),
                Node::Constant(value) => return Ok(value.clone()),
                Node::Variable(up) => return Ok(env.variable(*up).clone()),
                Node::Pipe(first, rest) => {
                    input = self.value(*first, env, input)?;
                    *rest
                }
                Node::If(condition, yes, no) => {
                    *if self.value_of(*condition, env, &input)?.is_true() { yes } else { no }
                }
                Node::Alternative(first, other) => match self.value_of(*first, env, &input)? {
                    value if value.is_true() => return Ok(value),
                    _ => *other,
                },
                Node::Try(body, Some(handler)) => match self.value(*body, env, input).map_err(|stop| *stop) {
                    Err(Stop::Error(error)) => {
                        input = error;
                        *handler
                    }
                    outcome => return outcome.map_err(Box::new),
                },
                Node::Index { target, key, .. } => {
                    let key = self.value_of(*key, env, &input)?;
                    return match self.peek(*target, env, &input) {
                        Some(target) => paths::index(target, &key),
                        None => paths::index(&self.value(*target, env, input)?, &key),
                    };
                }
                Node::Binary(operator, [right, left]) => {
                    let right = self.value_of(*right, env, &input)?;
                    let left = match self.peek(*left, env, &input).filter(|left| !std::ptr::eq(*left, &input)) {
                        Some(left) => left.clone(),
                        None => self.value(*left, env, input)?,
                    };
                    return operator.apply(self, left, right);
                }
                Node::Collect(body) => return self.collect(*body, env, input).map(Value::from),
                Node::Object(parts) => return object_of(parts.iter().map(|&part| self.value_of(part, env, &input))),
                Node::Builtin(builtin, arguments) => {
                    if let Action::Summarize(summarize) = builtin.action {
                        return summarize(&Call { machine: self, env, arguments }, input);
                    }
                    let mut values = SmallVec::<Value, 4>::new();
                    for &argument in arguments {
                        values.push(self.value_of(argument, env, &input)?);
                    }
                    return builtin.compute(self, input, &values);
                }
                Node::Bind(binding, body) if binding.is_plain() => {
                    let env = env.with(Frame::Value(self.value_of(binding.source, env, &input)?));
                    return self.value(*body, &env, input);
                }
                Node::Update(paths, filter) => return self.update(*paths, *filter, env, input),
                _ => {
                    let mut result = Value::Null;
                    return self
                        .generate(id, env, input, &mut |value| {
                            result = value;
                            Ok(())
                        })
                        .map(|()| result);
                }
            };
        }
    }

    /// All the outputs of any node.
    pub fn collect(&self, id: Id, env: &Env, input: Value) -> Outcome<Array> {
        let mut items = Array::default();
        self.each(id, env, input, |item| {
            items.push(item);
            Ok(())
        })?;
        Ok(items)
    }

    /// The first output of any node.
    pub fn first(&self, id: Id, env: &Env, input: Value) -> Outcome<Option<Value>> {
        if self.is_single(id) {
            return self.value(id, env, input).map(Some);
        }
        let mut first = None;
        self.labelled(|label| {
            self.each(id, env, input, |value| {
                first = Some(value);
                Err(Stop::Break(label).into())
            })
        })?;
        Ok(first)
    }
}

/// An object from keys and values in turn.
pub(super) fn object_of(mut parts: impl ExactSizeIterator<Item = Outcome>) -> Outcome {
    let mut object = Object::with_capacity(parts.len() / 2);
    while let (Some(key), Some(value)) = (parts.next().transpose()?, parts.next()) {
        object.insert(paths::object_key(key)?, value?);
    }
    Ok(object.into())
}
