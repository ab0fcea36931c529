//! Assignments. The paths are found first, so that the input is no longer shared when it is changed.

use super::{Env, Machine, Outcome, Traced, paths};
use crate::commands::jq::syntax::tree::{Assignment, Id};
use crate::commands::jq::value::Value;

impl Machine<'_> {
    /// Every path that a node yields.
    pub fn paths(&self, id: Id, env: &Env, input: &Value) -> Outcome<Vec<Value>> {
        let mut found = Vec::new();
        self.each(id, env, Traced::root(input.clone()), |item| {
            found.push(item.path()?.into());
            Ok(())
        })?;
        Ok(found)
    }

    /// `paths |= filter`. A path for which the filter yields nothing is deleted.
    pub(super) fn update(&self, targets: Id, filter: Id, env: &Env, mut input: Value) -> Outcome {
        let (targets, mut doomed) = (self.paths(targets, env, &input)?, Vec::new());
        // If the filter may yield nothing, the old value must stay for the paths that follow.
        let takes = self.is_single(filter) || targets.len() == 1;
        for path in targets {
            self.poll()?;
            let keys = paths::keys_of(&path)?;
            let old = if takes { paths::take(&mut input, keys)? } else { paths::get(&input, keys)? };
            match self.first(filter, env, old)? {
                Some(new) => paths::set(self, &mut input, keys, new)?,
                None => doomed.push(path),
            }
        }
        paths::delete(input, &doomed)
    }

    pub(super) fn assign(
        &self,
        assignment: Assignment,
        targets: Id,
        value: &Value,
        env: &Env,
        mut input: Value,
    ) -> Outcome {
        for path in self.paths(targets, env, &input)? {
            self.poll()?;
            let keys = paths::keys_of(&path)?;
            let new = match assignment {
                Assignment::Replace => value.clone(),
                Assignment::Default => {
                    Some(paths::take(&mut input, keys)?).filter(Value::is_true).unwrap_or_else(|| value.clone())
                }
                Assignment::Combine(operator) => operator.apply(self, paths::take(&mut input, keys)?, value.clone())?,
            };
            paths::set(self, &mut input, keys, new)?;
        }
        Ok(input)
    }
}
