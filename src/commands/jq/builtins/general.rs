//! Control, kinds of value, paths, and the world outside the filter.

use super::{Action, Builtin, Call, all, builtin, call, compute, expand, generate, iterate, pipe, summarize};
use crate::commands::jq::eval::{
    Control, Item, Machine, Operator, Outcome, Sink, Stop, Traced, error, negate, paths, type_error,
};
use crate::commands::jq::syntax::module_metadata;
use crate::commands::jq::syntax::tree::{Id, Node, Program};
use crate::commands::jq::value::Value;

const fn control(name: &'static str, arity: usize, control: Control) -> Builtin {
    builtin(name, arity, Action::Control(control))
}

pub const TABLE: &[Builtin] = &[
    expand("select", 1, |program, arguments| select(program, arguments[0])),
    expand("empty", 0, |program, _| program.add(Node::Comma(Vec::new()))),
    expand("map", 1, |program, arguments| {
        let items = iterate(program);
        let mapped = program.add(Node::Pipe(items, arguments[0]));
        program.add(Node::Collect(mapped))
    }),
    expand("map_values", 1, |program, arguments| {
        let items = iterate(program);
        program.add(Node::Update(items, arguments[0]))
    }),
    compute("not", 0, |_, input, _| Ok((!input.is_true()).into())),
    compute("type", 0, |_, input, _| Ok(input.kind().into())),
    compute("_negate", 0, |_, input, _| negate(&input)),
    compute("error", 0, |_, input, _| Err(Stop::Error(input).into())),
    compute("error", 1, |_, _, arguments| Err(Stop::Error(arguments[0].clone()).into())),
    control("recurse", 0, Control::Descend),
    control("recurse", 1, Control::Recurse),
    expand("recurse", 2, |program, arguments| {
        let test = select(program, arguments[1]);
        let step = program.add(Node::Pipe(arguments[0], test));
        call(program, "recurse", vec![step])
    }),
    control("while", 2, Control::While),
    control("until", 2, Control::Until),
    control("repeat", 1, Control::Repeat),
    control("limit", 2, Control::Limit),
    control("skip", 2, Control::Skip),
    control("getpath", 1, Control::GetPath),
    expand("first", 0, |program, _| element(program, 0.0)),
    expand("last", 0, |program, _| element(program, -1.0)),
    expand("nth", 1, |program, arguments| {
        let target = program.add(Node::Identity);
        program.add(Node::Index { target, key: arguments[0], optional: false })
    }),
    expand("first", 1, |program, arguments| {
        let one = program.constant(1.0);
        call(program, "limit", vec![one, arguments[0]])
    }),
    generate("last", 1, |call, input, sink| {
        let mut last = None;
        call.each(0, input, |value| {
            last = Some(value);
            Ok(())
        })?;
        last.map_or(Ok(()), sink)
    }),
    control("nth", 2, Control::Nth),
    generate("range", 1, range),
    generate("range", 2, range),
    generate("range", 3, range),
    summarize("isempty", 1, |call, input| Ok(call.machine.first(call.arguments[0], call.env, input)?.is_none().into())),
    summarize("any", 2, |call, input| finds(call, input, true).map(Value::from)),
    summarize("all", 2, |call, input| finds(call, input, false).map(|found| (!found).into())),
    expand("any", 1, |program, arguments| over_items(program, "any", arguments)),
    expand("all", 1, |program, arguments| over_items(program, "all", arguments)),
    expand("any", 0, |program, arguments| over_items(program, "any", arguments)),
    expand("all", 0, |program, arguments| over_items(program, "all", arguments)),
    expand("IN", 1, is_in),
    expand("IN", 2, is_in),
    expand("values", 0, |program, _| of_kinds(program, "boolean number string array object")),
    expand("nulls", 0, |program, _| of_kinds(program, "null")),
    expand("booleans", 0, |program, _| of_kinds(program, "boolean")),
    expand("numbers", 0, |program, _| of_kinds(program, "number")),
    expand("strings", 0, |program, _| of_kinds(program, "string")),
    expand("arrays", 0, |program, _| of_kinds(program, "array")),
    expand("objects", 0, |program, _| of_kinds(program, "object")),
    expand("iterables", 0, |program, _| of_kinds(program, "array object")),
    expand("scalars", 0, |program, _| of_kinds(program, "null boolean number string")),
    expand("normals", 0, |program, _| select_by(program, "isnormal", &[])),
    expand("finites", 0, |program, _| select_by(program, "isfinite", &[])),
    compute("_is_one_of", 1, |_, input, kinds| {
        Ok(paths::children(&kinds[0])?
            .any(|kind| kind.as_string().is_some_and(|kind| **kind == *input.kind().as_bytes()))
            .into())
    }),
    generate("path", 1, |call, input, sink| {
        call.machine.each(call.arguments[0], call.env, Traced::root(input), |item| sink(item.path()?.into()))
    }),
    generate("paths", 0, inner_paths),
    generate("paths", 1, inner_paths),
    compute("setpath", 2, |machine, mut input, arguments| {
        paths::set(machine, &mut input, paths::keys_of(&arguments[0])?, arguments[1].clone()).map(|()| input)
    }),
    compute("delpaths", 1, |_, input, arguments| {
        paths::delete(input, arguments[0].as_array().ok_or_else(|| error("Paths must be specified as an array"))?)
    }),
    summarize("del", 1, |call, input| {
        let doomed = call.machine.paths(call.arguments[0], call.env, &input)?;
        paths::delete(input, &doomed)
    }),
    summarize("pick", 1, pick),
    compute("input", 0, |machine, _, _| machine.host.next_input()?.ok_or_else(|| error("break"))).with_effects(),
    generate("inputs", 0, inputs).with_effects(),
    compute("input_filename", 0, |machine, _, _| Ok(machine.host.position().0)).with_effects(),
    compute("input_line_number", 0, |machine, _, _| Ok(machine.host.position().1.into())).with_effects(),
    compute("debug", 0, |machine, input, _| debug(machine, input.clone()).map(|()| input)).with_effects(),
    summarize("debug", 1, |call, input| call.each(0, input.clone(), |note| debug(call.machine, note)).map(|()| input))
        .with_effects(),
    compute("stderr", 0, |machine, input, _| {
        machine.host.write_stderr(&machine.to_text(input.clone())?).map(|()| input)
    })
    .with_effects(),
    compute("halt", 0, |_, _, _| Err(Stop::Halt(0).into())).with_effects(),
    compute("halt_error", 0, halt_error).with_effects(),
    compute("halt_error", 1, halt_error).with_effects(),
    compute("modulemeta", 0, |machine, input, _| {
        let name = input.as_string().ok_or_else(|| error("modulemeta input module name must be a string"))?;
        module_metadata(name.as_str(), machine.host).map_err(error)
    })
    .with_effects(),
    compute("get_search_list", 0, |_, _, _| Ok(["~/.jq"].into_iter().collect())),
    compute("get_jq_origin", 0, |_, _, _| Ok("/bin".into())),
    compute("get_prog_origin", 0, |_, _, _| Ok(".".into())),
    compute("have_decnum", 0, |_, _, _| Ok(true.into())),
    compute("have_literal_numbers", 0, |_, _, _| Ok(true.into())),
    compute("builtins", 0, |_, _, _| {
        let names = all().filter(|builtin| !builtin.name.starts_with('_')).map(|builtin| (builtin.name, builtin.arity));
        Ok(names.chain([("env", 0)]).map(|(name, arity)| Value::from(format!("{name}/{arity}").as_str())).collect())
    }),
];

fn select(program: &mut Program, test: Id) -> Id {
    let (yes, no) = (program.add(Node::Identity), program.add(Node::Comma(Vec::new())));
    program.add(Node::If(test, yes, no))
}

fn select_by(program: &mut Program, test: &str, arguments: &[Id]) -> Id {
    let test = pipe(program, &[(test, arguments)]);
    select(program, test)
}

fn of_kinds(program: &mut Program, kinds: &str) -> Id {
    let kinds = program.constant(kinds.split(' ').collect::<Value>());
    select_by(program, "_is_one_of", &[kinds])
}

fn element(program: &mut Program, index: f64) -> Id {
    let index = program.constant(index);
    call(program, "nth", vec![index])
}

fn over_items(program: &mut Program, name: &str, test: &[Id]) -> Id {
    let arguments = vec![iterate(program), test.first().copied().unwrap_or_else(|| program.add(Node::Identity))];
    call(program, name, arguments)
}

fn is_in(program: &mut Program, arguments: &[Id]) -> Id {
    let identity = program.add(Node::Identity);
    let equal =
        program.add(Node::Binary(Operator::Equal, [arguments.get(1).copied().unwrap_or(identity), arguments[0]]));
    call(program, "any", vec![equal, identity])
}

/// Whether the test is ever as `wanted` for an output of the generator. It stops at the first that is.
fn finds(call: &Call, input: Value, wanted: bool) -> Outcome<bool> {
    let mut found = false;
    call.machine.labelled(|label| {
        call.each(0, input, |item| {
            call.each(1, item, |verdict| {
                found = verdict.is_true() == wanted;
                if found { Err(Stop::Break(label).into()) } else { Ok(()) }
            })
        })
    })?;
    Ok(found)
}

fn range(call: &Call, input: Value, sink: Sink) -> Outcome<()> {
    call.with_values(&input, |bounds| {
        let bound = |at: usize| bounds[at].as_f64().ok_or_else(|| error("Range bounds must be numeric"));
        let (mut next, end) = if bounds.len() == 1 { (0.0, bound(0)?) } else { (bound(0)?, bound(1)?) };
        let step = if bounds.len() == 3 { bound(2)? } else { 1.0 };
        while (step > 0.0 && next < end) || (step < 0.0 && next > end) {
            call.machine.poll()?;
            sink(next.into())?;
            next += step;
        }
        Ok(())
    })
}

fn inner_paths(call: &Call, input: Value, sink: Sink) -> Outcome<()> {
    let mut is_root = true;
    call.machine.descend(Traced::root(input), &mut |item| match call.arguments {
        _ if std::mem::take(&mut is_root) => Ok(()),
        [] => sink(item.path()?.into()),
        _ => call.each(
            0,
            item.value().clone(),
            |wanted| if wanted.is_true() { sink(item.path()?.into()) } else { Ok(()) },
        ),
    })
}

fn pick(call: &Call, input: Value) -> Outcome {
    let mut picked = Value::Null;
    for path in call.machine.paths(call.arguments[0], call.env, &input)? {
        let keys = paths::keys_of(&path)?;
        paths::set(call.machine, &mut picked, keys, paths::get(&input, keys)?)?;
    }
    Ok(picked)
}

fn inputs(call: &Call, _: Value, sink: Sink) -> Outcome<()> {
    while let Some(value) = call.machine.host.next_input()? {
        call.machine.poll().and_then(|()| sink(value))?;
    }
    Ok(())
}

fn debug(machine: &Machine, note: Value) -> Outcome<()> {
    machine.host.write_stderr(&[&machine.to_text(vec!["DEBUG:".into(), note].into())?, &b"\n"[..]].concat())
}

fn halt_error(machine: &Machine, input: Value, status: &[Value]) -> Outcome {
    let status = status
        .first()
        .map_or(Some(5.0), Value::as_f64)
        .ok_or_else(|| type_error(&input, "halt_error/1: number required"))?;
    if !input.is_null() {
        let ending: &[u8] = if input.as_string().is_some() { b"" } else { b"\n" };
        machine.host.write_stderr(&[&machine.to_text(input)?, ending].concat())?;
    }
    Err(Stop::Halt(status as i64 as u8).into())
}
