//! Arrays and objects.

use bstr::ByteSlice;

use super::{Builtin, Call, call, compute, expand, generate, iterate, pipe, summarize};
use crate::commands::jq::eval::paths::{children, index, object_key};
use crate::commands::jq::eval::{Machine, Operator, Outcome, Sink, error, negate, pair_error, type_error};
use crate::commands::jq::value::memory::nested;
use crate::commands::jq::value::{Array, Object, Value, char_count};

pub const TABLE: &[Builtin] = &[
    compute("length", 0, |_, input, _| length(input)),
    compute("keys", 0, |_, input, _| match &input {
        Value::Object(object) => Ok(object.sorted_members().into_iter().map(|(key, _)| key.clone()).collect()),
        _ => keys(&input).map(Iterator::collect),
    }),
    compute("keys_unsorted", 0, |_, input, _| keys(&input).map(Iterator::collect)),
    compute("has", 1, |_, input, arguments| has(&input, &arguments[0])),
    compute("in", 1, |_, input, arguments| has(&arguments[0], &input)),
    compute("contains", 1, |machine, input, arguments| checked_contains(machine, &input, &arguments[0])),
    compute("inside", 1, |machine, input, arguments| checked_contains(machine, &arguments[0], &input)),
    compute("to_entries", 0, |_, input, _| {
        let entry = |(key, value): (Value, &Value)| Value::record([("key", key), ("value", value.clone())]);
        Ok(keys(&input)?.zip(input.children()).map(entry).collect())
    }),
    compute("from_entries", 0, |_, input, _| {
        children(&input)?.map(entry_parts).collect::<Outcome<Object>>().map(Value::from)
    }),
    expand("with_entries", 1, |program, change| {
        pipe(program, &[("to_entries", &[]), ("map", change), ("from_entries", &[])])
    }),
    expand("add", 0, |program, _| {
        let items = iterate(program);
        call(program, "add", vec![items])
    }),
    summarize("add", 1, |call, input| {
        let mut sum = Value::Null;
        call.each(0, input, |item| Operator::Add.apply(call.machine, sum.take(), item).map(|next| sum = next))?;
        Ok(sum)
    }),
    compute("reverse", 0, |_, input, _| {
        let count = length(input.clone())?.as_f64().unwrap_or(0.0).ceil() as usize;
        (0..count).rev().map(|position| index(&input, &position.into())).collect()
    }),
    compute("flatten", 0, flatten),
    compute("flatten", 1, flatten),
    compute("transpose", 0, transpose),
    generate("combinations", 0, |call, input, sink| {
        combinations(call.machine, &children(&input)?.collect::<Vec<_>>(), sink)
    }),
    generate("combinations", 1, |call, input, sink| {
        call.with_values(&input, |count| {
            let count = super::number(&count[0])?.ceil() as usize;
            call.machine.reserve_values(count).and_then(|()| combinations(call.machine, &vec![&input; count], sink))
        })
    }),
    generate("walk", 1, walk),
    summarize("INDEX", 2, |call, input| {
        let mut table = Object::default();
        call.each(0, input, |row| {
            call.each(1, row.clone(), |key| {
                table.insert(call.machine.to_text(key)?, row.clone());
                Ok(())
            })
        })?;
        Ok(table.into())
    }),
    expand("INDEX", 1, |program, arguments| {
        let rows = iterate(program);
        call(program, "INDEX", vec![rows, arguments[0]])
    }),
    generate("JOIN", 2, |call, input, sink| {
        call.each(0, input.clone(), |table| {
            let mut pairs = Array::default();
            children(&input)?.try_for_each(|row| {
                pairs.push(joined(call, 1, &table, row.clone())?);
                Outcome::Ok(())
            })?;
            sink(pairs.into())
        })
    }),
    generate("JOIN", 3, join_stream),
    generate("JOIN", 4, join_stream),
];

fn length(input: Value) -> Outcome {
    Ok(match &input {
        Value::Null => 0usize.into(),
        Value::Bool(_) => return Err(type_error(&input, "has no length")),
        Value::String(text) => char_count(text).into(),
        Value::Array(items) => items.len().into(),
        Value::Object(object) => object.members().len().into(),
        _ if input.as_f64().is_some_and(f64::is_sign_negative) => negate(&input)?,
        _ => input,
    })
}

fn keys(input: &Value) -> Outcome<impl Iterator<Item = Value>> {
    let keys = input.children().enumerate().map(|(position, _)| input.child_key(position));
    if input.is_container() { Ok(keys) } else { Err(type_error(input, "has no keys")) }
}

fn has(container: &Value, key: &Value) -> Outcome {
    Ok(Value::Bool(match (container, key, key.as_f64()) {
        (Value::Null, ..) => false,
        (Value::Object(object), Value::String(key), _) => object.get(key).is_some(),
        (Value::Array(items), _, Some(index)) => index > -1.0 && index < items.len() as f64,
        _ => return Err(error(format!("Cannot check whether {} has a {} key", container.kind(), key.kind()))),
    }))
}

fn checked_contains(machine: &Machine, whole: &Value, part: &Value) -> Outcome {
    if whole.kind() != part.kind() {
        return Err(pair_error(whole, part, "cannot have their containment checked"));
    }
    contains(machine, whole, part).map(Value::from)
}

fn contains(machine: &Machine, whole: &Value, part: &Value) -> Outcome<bool> {
    machine.poll()?;
    let holds = |whole: &Value, part: &Value| nested(|| contains(machine, whole, part));
    let is_settled_by = |wanted: bool| move |verdict: &Outcome<bool>| !matches!(verdict, Ok(holds) if *holds != wanted);
    match (whole, part) {
        (Value::String(whole), Value::String(part)) => Ok(whole.contains_str(&part[..])),
        (Value::Array(whole), Value::Array(parts)) => {
            let is_held =
                |part| whole.iter().map(|item| holds(item, part)).find(is_settled_by(true)).unwrap_or(Ok(false));
            parts.iter().map(is_held).find(is_settled_by(false)).unwrap_or(Ok(true))
        }
        (Value::Object(whole), Value::Object(parts)) => {
            let verdicts =
                parts.members().iter().map(|(key, part)| whole.get(key).map_or(Ok(false), |item| holds(item, part)));
            verdicts.into_iter().find(is_settled_by(false)).unwrap_or(Ok(true))
        }
        _ => Ok(whole == part),
    }
}

fn entry_parts(entry: &Value) -> Outcome<(crate::commands::jq::value::Str, Value)> {
    index(entry, &"key".into())?;
    let key =
        ["key", "Key", "name", "Name"].into_iter().find_map(|name| entry.member(name).filter(|key| key.is_true()));
    Ok((object_key(key.cloned().into())?, entry.member("value").or_else(|| entry.member("Value")).cloned().into()))
}

fn flatten(machine: &Machine, input: Value, depth: &[Value]) -> Outcome {
    fn add(machine: &Machine, container: &Value, depth: f64, flat: &mut Array) -> Outcome<()> {
        children(container)?.try_for_each(|item| match item {
            Value::Array(_) if depth != 0.0 => {
                machine.poll().and_then(|()| nested(|| add(machine, item, depth - 1.0, flat)))
            }
            _ => {
                flat.push(item.clone());
                Ok(())
            }
        })
    }
    let depth = depth.first().map_or(Ok(f64::INFINITY), super::number)?;
    if depth < 0.0 {
        return Err(error("flatten depth must not be negative"));
    }
    let mut flat = Array::default();
    add(machine, &input, depth, &mut flat).map(|()| flat.into())
}

fn transpose(machine: &Machine, input: Value, _: &[Value]) -> Outcome {
    let widest = children(&input)?
        .try_fold(0.0, |widest, row| length(row.clone()).map(|own| own.as_f64().unwrap_or(0.0).max(widest)))?;
    let column = |position: usize| {
        machine.poll().and_then(|()| input.children().map(|row| index(row, &position.into())).collect::<Outcome>())
    };
    (0..widest.ceil() as usize).map(column).collect()
}

fn combinations(machine: &Machine, sets: &[&Value], sink: Sink) -> Outcome<()> {
    let sets = sets.iter().map(|set| children(set).map(Iterator::collect)).collect::<Outcome<Vec<Vec<&Value>>>>()?;
    let mut choices = vec![0; sets.len()];
    while sets.iter().all(|set| !set.is_empty()) {
        machine.poll()?;
        sink(sets.iter().zip(&choices).map(|(set, &choice)| set[choice].clone()).collect())?;
        let Some(turning) = (0..sets.len()).rfind(|&at| choices[at] + 1 < sets[at].len()) else { break };
        choices[turning] += 1;
        choices[turning + 1..].fill(0);
    }
    Ok(())
}

/// An array takes every output for each of its items, and an object the first for each of its members.
fn walk(call: &Call, input: Value, sink: Sink) -> Outcome<()> {
    call.machine.poll()?;
    let rebuilt = match input {
        Value::Array(items) => {
            let mut walked = Array::default();
            for item in items.into_items() {
                nested(|| {
                    walk(call, item, &mut |item| {
                        walked.push(item);
                        Ok(())
                    })
                })?;
            }
            walked.into()
        }
        Value::Object(object) => {
            let mut walked = Object::with_capacity(object.members().len());
            for (key, value) in object.members() {
                let mut first = None;
                nested(|| {
                    walk(call, value.clone(), &mut |value| {
                        first = first.take().or(Some(value));
                        Ok(())
                    })
                })?;
                first.into_iter().for_each(|value| walked.insert(key.clone(), value));
            }
            walked.into()
        }
        scalar => scalar,
    };
    call.each(0, rebuilt, sink)
}

/// A row, followed by what the table has for each of its keys.
fn joined(call: &Call, key_argument: usize, table: &Value, row: Value) -> Outcome {
    let mut pair = vec![row.clone()];
    call.each(key_argument, row, |key| {
        pair.push(index(table, &key)?);
        Ok(())
    })?;
    Ok(pair.into())
}

fn join_stream(call: &Call, input: Value, sink: Sink) -> Outcome<()> {
    call.each(0, input.clone(), |table| {
        call.each(1, input.clone(), |row| {
            let pair = joined(call, 2, &table, row)?;
            if call.arguments.len() == 4 { call.each(3, pair, &mut *sink) } else { sink(pair) }
        })
    })
}
