//! The builtins that pass their input, or parts of it, along, and so can be used in paths.

use super::{Env, Item, Machine, Outcome, Sink, Stop, error, paths};
use crate::commands::jq::syntax::tree::Id;
use crate::commands::jq::value::Value;
use crate::commands::jq::value::memory::{Charge, nested};

#[derive(Clone, Copy)]
pub enum Control {
    /// `..`
    Descend,
    /// `recurse(f)`
    Recurse,
    While,
    Until,
    Repeat,
    Limit,
    Skip,
    Nth,
    GetPath,
}

/// What is still to do in a loop, kept on a stack of its own so that long loops take none of the real one.
enum Task<T> {
    Yield(T),
    Advance(T),
    Test(T),
    Fail(Box<Stop>),
}

impl Machine<'_> {
    pub(super) fn control<T: Item>(
        &self,
        control: Control,
        arguments: &[Id],
        env: &Env,
        input: T,
        sink: Sink<T>,
    ) -> Outcome<()> {
        match (control, arguments) {
            (Control::Recurse, &[step]) => self.run_loop(control, None, step, env, input, sink),
            (Control::While | Control::Until, &[test, step]) => {
                self.run_loop(control, Some(test), step, env, input, sink)
            }
            (Control::Repeat, &[body]) => loop {
                self.generate(body, env, input.clone(), sink)?;
            },
            (Control::Limit, &[count, body]) => self.with_each(count, env, input, |count, input| {
                let mut left = count_of(&count, "limit")?;
                self.labelled(|label| match left > 0.0 {
                    false => Ok(()),
                    true => self.each(body, env, input, |item| {
                        left -= 1.0;
                        sink(item).and_then(|()| if left > 0.0 { Ok(()) } else { Err(Stop::Break(label).into()) })
                    }),
                })
            }),
            (Control::Skip, &[count, body]) => self.with_each(count, env, input, |count, input| {
                let mut left = count_of(&count, "skip")?;
                self.each(body, env, input, |item| {
                    left -= 1.0;
                    if left < 0.0 { sink(item) } else { Ok(()) }
                })
            }),
            (Control::Nth, &[index, body]) => self.with_each(index, env, input, |index, input| {
                let mut left = count_of(&index, "nth").map_err(|_| error("nth doesn't support negative indices"))?;
                self.labelled(|label| {
                    self.each(body, env, input, |item| {
                        left -= 1.0;
                        if left < 0.0 { sink(item).and(Err(Stop::Break(label).into())) } else { Ok(()) }
                    })
                })
            }),
            (Control::GetPath, &[path]) => self.with_each(path, env, input, |path, input| {
                let step = |item: T, key: &Value| {
                    item.check_step(Some(key))?;
                    paths::index(item.value(), key).map(|child| item.step(|| key.clone(), child))
                };
                sink(paths::keys_of(&path)?.iter().try_fold(input, step)?)
            }),
            _ => self.descend(input, sink),
        }
    }

    pub fn descend<T: Item>(&self, item: T, sink: Sink<T>) -> Outcome<()> {
        if !item.value().is_container() {
            return sink(item);
        }
        sink(item.clone())?;
        nested(|| self.iterate(&item, &mut |child| self.descend(child, sink)))
    }

    fn run_loop<T: Item>(
        &self,
        control: Control,
        test: Option<Id>,
        step: Id,
        env: &Env,
        input: T,
        sink: Sink<T>,
    ) -> Outcome<()> {
        let (mut tasks, mut charge) = (vec![Task::Test(input)], Charge::default());
        while let Some(task) = tasks.pop() {
            let start = tasks.len();
            let mut add = |task| {
                tasks.push(task);
                charge.set(tasks.capacity() * size_of::<Task<T>>());
            };
            let mut decide = |holds: bool, item: T| match (control, holds) {
                (Control::Until, true) => add(Task::Yield(item)),
                (Control::Until, false) => add(Task::Advance(item)),
                (_, true) => [Task::Yield(item.clone()), Task::Advance(item)].into_iter().for_each(&mut add),
                (_, false) => {}
            };
            let planned = match (task, test) {
                (Task::Fail(stop), _) => return Err(stop),
                (Task::Yield(item), _) => Ok(sink(item)?),
                (Task::Test(item), None) => {
                    decide(true, item);
                    Ok(())
                }
                (Task::Test(item), Some(test)) => self.with_each(test, env, item, |holds, item| {
                    decide(holds.is_true(), item);
                    Ok(())
                }),
                (Task::Advance(item), _) => self.each(step, env, item, |next| {
                    add(Task::Test(next));
                    Ok(())
                }),
            };
            // An error comes after all that the outputs before it lead to.
            match planned {
                Err(stop) if matches!(*stop, Stop::Fatal(_)) => return Err(stop),
                planned => tasks.extend(planned.err().map(Task::Fail)),
            }
            tasks[start..].reverse();
            self.poll()?;
        }
        Ok(())
    }
}

fn count_of(count: &Value, name: &str) -> Outcome<f64> {
    match count.as_f64() {
        Some(count) if count >= 0.0 => Ok(count),
        None if count.is_true() && *count != true.into() => {
            Err(super::pair_error(count, &1.0.into(), "cannot be subtracted"))
        }
        _ => Err(error(format!("{name} doesn't support negative count"))),
    }
}
