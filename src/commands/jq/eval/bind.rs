//! Variables: destructuring, `reduce` and `foreach`.

use super::{Env, Frame, Item, Machine, Outcome, Sink, Stop, paths};
use crate::commands::jq::syntax::tree::{Binding, Id, Pattern};
use crate::commands::jq::value::Value;

type Body<'a> = &'a mut dyn FnMut(&Env) -> Outcome<()>;

impl Machine<'_> {
    /// Runs `body` with the variables that `value` gives. After an error, the next alternative pattern is tried.
    pub(super) fn bind(&self, binding: &Binding, value: Value, env: &Env, body: Body) -> Outcome<()> {
        if binding.is_plain() {
            return body(&env.with(Frame::Value(value)));
        }
        let mut outcome = Ok(());
        for pattern in &binding.patterns {
            outcome = self.destructure(pattern, binding.variables, &mut vec![value.clone()], env, body);
            if !outcome.as_ref().is_err_and(|stop| matches!(**stop, Stop::Error(_))) {
                break;
            }
        }
        outcome
    }

    fn destructure(
        &self,
        pattern: &Pattern,
        variables: usize,
        parts: &mut Vec<Value>,
        env: &Env,
        body: Body,
    ) -> Outcome<()> {
        let Some(&(source, key)) = pattern.steps.get(parts.len() - 1) else {
            let part_of =
                |variable| pattern.captures.iter().rfind(|capture| capture.0 == variable).map(|capture| capture.1);
            let frames =
                (0..variables).map(|variable| Frame::Value(part_of(variable).map(|part| parts[part].clone()).into()));
            return body(&frames.fold(env.clone(), |env, frame| env.with(frame)));
        };
        let count = parts.len();
        self.each(key, env, parts[source].clone(), |key| {
            parts.truncate(count);
            parts.push(paths::index(&parts[source], &key)?);
            crate::commands::jq::value::memory::nested(|| self.destructure(pattern, variables, parts, env, body))
        })
    }

    /// `reduce`, or with `extract`, `foreach`. The update is given the state, so that it can change it in place.
    pub(super) fn fold<T: Item>(
        &self,
        binding: &Binding,
        [start, update]: [Id; 2],
        extract: Option<Id>,
        env: &Env,
        input: T,
        sink: Sink<T>,
    ) -> Outcome<()> {
        self.each(start, env, input.clone(), |mut state| {
            self.each(binding.source, env, input.value().clone(), |value| {
                self.bind(binding, value, env, &mut |env| {
                    self.each(update, env, std::mem::take(&mut state), |next| {
                        state = next;
                        extract.map_or(Ok(()), |extract| self.each(extract, env, state.clone(), &mut *sink))
                    })
                })
            })?;
            if extract.is_none() { sink(state) } else { Ok(()) }
        })
    }
}
