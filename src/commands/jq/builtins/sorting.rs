//! Sorting, grouping and extremes.

use super::{Builtin, Call, compute, summarize};
use crate::commands::jq::eval::paths::children;
use crate::commands::jq::eval::{Machine, Outcome, pair_error, type_error};
use crate::commands::jq::value::Value;

/// Keys, each with the item that it is for.
type Keyed = Vec<(Value, Value)>;

pub const TABLE: &[Builtin] = &[
    compute("sort", 0, |machine, input, _| {
        Ok(sorted(machine, own_keys(input)?)?.into_iter().map(|pair| pair.0).collect())
    }),
    summarize("sort_by", 1, |call, input| {
        Ok(sorted(call.machine, keyed(call, input)?)?.into_iter().map(|pair| pair.1).collect())
    }),
    summarize("group_by", 1, |call, input| {
        groups(call.machine, keyed(call, input)?, |group| group.iter().map(|pair| pair.1.clone()).collect())
    }),
    compute("unique", 0, |machine, input, _| groups(machine, own_keys(input)?, |group| group[0].0.clone())),
    summarize("unique_by", 1, |call, input| groups(call.machine, keyed(call, input)?, |group| group[0].1.clone())),
    compute("min", 0, |_, input, _| Ok(items(&input)?.iter().min_by(|a, b| a.compare(b)).cloned().into())),
    compute("max", 0, |_, input, _| Ok(items(&input)?.iter().max_by(|a, b| a.compare(b)).cloned().into())),
    summarize("min_by", 1, |call, input| Ok(keyed(call, input)?.into_iter().min_by(by_key).map(|pair| pair.1).into())),
    summarize("max_by", 1, |call, input| Ok(keyed(call, input)?.into_iter().max_by(by_key).map(|pair| pair.1).into())),
    compute("bsearch", 1, |_, input, wanted| {
        let items = input.as_array().ok_or_else(|| type_error(&input, "cannot be searched from"))?;
        Ok(items
            .binary_search_by(|item| item.compare(&wanted[0]))
            .map_or_else(|at| -1.0 - at as f64, |at| at as f64)
            .into())
    }),
];

fn by_key(a: &(Value, Value), b: &(Value, Value)) -> std::cmp::Ordering {
    a.0.compare(&b.0)
}

fn items(input: &Value) -> Outcome<&[Value]> {
    input.as_array().ok_or_else(|| pair_error(input, input, "cannot be iterated over"))
}

fn own_keys(input: Value) -> Outcome<Keyed> {
    let Value::Array(items) = input else { return Err(type_error(&input, "cannot be sorted, as it is not an array")) };
    Ok(items.into_items().into_iter().map(|item| (item, Value::Null)).collect())
}

fn keyed(call: &Call, input: Value) -> Outcome<Keyed> {
    let (machine, filter) = (call.machine, call.arguments[0]);
    let key = |item: &Value| match machine.is_single(filter) {
        true => machine.value_of(filter, call.env, item),
        false => machine.collect(filter, call.env, item.clone()).map(Value::from),
    };
    let pairs = children(&input)?
        .map(|item| machine.poll().and_then(|()| Ok((key(item)?, item.clone()))))
        .collect::<Outcome<Keyed>>()?;
    if input.as_array().is_some() {
        return Ok(pairs);
    }
    let keys = pairs.into_iter().map(|pair| vec![pair.0]).collect();
    Err(pair_error(&input, &keys, "cannot be sorted, as they are not both arrays"))
}

/// A stable sort in pieces that are then merged, so that a long one can be cancelled.
fn sorted(machine: &Machine, mut pairs: Keyed) -> Outcome<Keyed> {
    const PIECE: usize = 1 << 16;
    if pairs.len() <= PIECE {
        pairs.sort_by(by_key);
        return crate::stream::check().map(|()| pairs).map_err(Into::into);
    }
    let mut merged = Vec::with_capacity(pairs.len());
    let mut later = sorted(machine, pairs.split_off(pairs.len() / 2))?.into_iter().peekable();
    for pair in sorted(machine, pairs)? {
        machine.poll()?;
        merged.extend(std::iter::from_fn(|| later.next_if(|other| by_key(other, &pair).is_lt())));
        merged.push(pair);
    }
    merged.extend(later);
    Ok(merged)
}

fn groups(machine: &Machine, pairs: Keyed, make: fn(&[(Value, Value)]) -> Value) -> Outcome {
    Ok(sorted(machine, pairs)?.chunk_by(|a, b| a.0 == b.0).map(make).collect())
}
