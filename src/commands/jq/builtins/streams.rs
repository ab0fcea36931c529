//! Values as streams of `[path, leaf]` events.

use super::{Builtin, Call, generate};
use crate::commands::jq::eval::{Machine, Outcome, Sink, paths};
use crate::commands::jq::value::Value;
use crate::commands::jq::value::memory::nested;

pub const TABLE: &[Builtin] = &[
    generate("tostream", 0, |call, input, sink| events(call.machine, &input, &mut Vec::new(), sink)),
    generate("fromstream", 1, assemble),
    generate("truncate_stream", 1, truncate),
];

fn events(machine: &Machine, value: &Value, path: &mut Vec<Value>, sink: Sink) -> Outcome<()> {
    machine.poll()?;
    if value.child(0).is_none() {
        return sink(vec![path.clone().into(), value.clone()].into());
    }
    let depth = path.len();
    for (position, child) in value.children().enumerate() {
        path.truncate(depth);
        path.push(value.child_key(position));
        nested(|| events(machine, child, path, sink))?;
    }
    path.truncate(depth + 1);
    sink(vec![Value::from(path.clone())].into())
}

fn assemble(call: &Call, input: Value, sink: Sink) -> Outcome<()> {
    let mut partial = Value::Null;
    call.each(0, input, |event| {
        let path = paths::index(&event, &0.0.into())?;
        let (keys, leaf) = (paths::keys_of(&path)?, event.child(1));
        if let Some(leaf) = leaf {
            paths::set(call.machine, &mut partial, keys, leaf.clone())?;
        }
        if keys.len() == usize::from(leaf.is_none()) { sink(partial.take()) } else { Ok(()) }
    })
}

fn truncate(call: &Call, depth: Value, sink: Sink) -> Outcome<()> {
    let depth = super::number(&depth)? as usize;
    call.each(0, Value::Null, |mut event| {
        let path = paths::index(&event, &0.0.into())?;
        let Some(rest @ [_, ..]) = paths::keys_of(&path)?.get(depth..) else { return Ok(()) };
        paths::set(call.machine, &mut event, &[0.0.into()], rest.to_vec().into())?;
        sink(event)
    })
}
