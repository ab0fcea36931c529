//! Regular expressions.

use std::ops::Range;
use std::sync::Arc;

use bstr::ByteSlice;

use super::{Builtin, Call, compute, generate};
use crate::commands::jq::eval::{Machine, Operator, Outcome, Sink, Stop, error, type_error};
use crate::commands::jq::value::{Array, Object, Str, Value, char_count};
use crate::error::Error;
use crate::text::regex::{Captures, Options, Regex, Syntax};

pub const TABLE: &[Builtin] = &[
    compute("test", 1, test),
    compute("test", 2, test),
    generate("match", 1, |call, input, sink| each_match(call, &input, false, Search::describe, sink)),
    generate("match", 2, |call, input, sink| each_match(call, &input, false, Search::describe, sink)),
    generate("capture", 1, |call, input, sink| each_match(call, &input, false, Search::named_groups, sink)),
    generate("capture", 2, |call, input, sink| each_match(call, &input, false, Search::named_groups, sink)),
    generate("scan", 1, |call, input, sink| each_match(call, &input, true, Search::groups_or_whole, sink)),
    generate("scan", 2, |call, input, sink| each_match(call, &input, true, Search::groups_or_whole, sink)),
    compute("split", 2, split),
    generate("splits", 1, splits),
    generate("splits", 2, splits),
    generate("sub", 2, |call, input, sink| substitute(call, &input, false, sink)),
    generate("sub", 3, |call, input, sink| substitute(call, &input, false, sink)),
    generate("gsub", 2, |call, input, sink| substitute(call, &input, true, sink)),
    generate("gsub", 3, |call, input, sink| substitute(call, &input, true, sink)),
];

struct Search<'a> {
    text: &'a Str,
    regex: Arc<Regex>,
    global: bool,
    skips_empty: bool,
    /// A place in the text and the number of characters before it, from which the next offset is counted.
    counted: std::cell::Cell<(usize, usize)>,
}

fn failure(problem: Error) -> Box<Stop> {
    if problem.is_fatal() { problem.into() } else { error(format!("Regex failure: {}", problem.message())) }
}

impl<'a> Search<'a> {
    /// The arguments are a pattern and perhaps flags, or one array of the two.
    fn new(input: &'a Value, arguments: &[Value], global: bool) -> Outcome<Self> {
        let arguments = match arguments {
            [Value::Array(both)] if !both.is_empty() => &both[..],
            [only] if only.as_string().is_none() => {
                return Err(error(format!("{} not a string or array", only.kind())));
            }
            _ => arguments,
        };
        let text = input.as_string().ok_or_else(|| type_error(input, "cannot be matched, as it is not a string"))?;
        let string = |value: &Value| value.as_string().cloned().ok_or_else(|| type_error(value, "is not a string"));
        let flags = arguments.get(1).filter(|flags| !flags.is_null()).map_or(Ok("".into()), string)?;
        if flags.iter().any(|flag| !b"gixnsplm".contains(flag)) {
            return Err(error(format!("{flags} is not a valid modifier string")));
        }
        let options = Options {
            dot_all: flags.find_byteset(b"pm").is_some(),
            ..Options::new(Syntax::Perl).ignore_case(flags.contains(&b'i'))
        };
        let mut pattern = string(&arguments[0])?;
        if flags.contains(&b'x') {
            pattern = Str::from_buffer([b"(?x)", &pattern[..]].concat());
        }
        let final_newline = text.ends_with(b"\n") && pattern.contains(&b'$');
        let regex = Regex::new(&pattern, Options { final_newline, ..options }).map_err(failure)?;
        Ok(Self {
            text,
            regex,
            global: global || flags.contains(&b'g'),
            skips_empty: flags.contains(&b'n'),
            counted: Default::default(),
        })
    }

    fn each(&self, machine: &Machine, mut found: impl FnMut(Range<usize>, &Captures) -> Outcome<()>) -> Outcome<()> {
        let (scan, mut captures, mut from) = (self.regex.scan(self.text).map_err(failure)?, Captures::default(), 0);
        while from <= self.text.len()
            && let Some(range) = scan.captures_at(from, &mut captures).map_err(failure)?
        {
            machine.poll()?;
            from = range.end + if range.is_empty() { bstr::decode_utf8(&self.text[range.end..]).1.max(1) } else { 0 };
            if !(range.is_empty() && self.skips_empty) {
                found(range, &captures)?;
                if !self.global {
                    break;
                }
            }
        }
        Ok(())
    }

    fn part(&self, range: Option<Range<usize>>) -> Value {
        range.map(|range| Str::lossy(&self.text[range])).into()
    }

    fn offset(&self, place: usize) -> usize {
        let (from, before) = self.counted.get();
        let count = if place >= from {
            before + char_count(&self.text[from..place])
        } else {
            before - char_count(&self.text[place..from])
        };
        self.counted.set((place, count));
        count
    }

    fn describe(&self, captures: &Captures) -> Value {
        let mut groups = self.regex.group_names().iter().enumerate().map(|(group, name)| {
            let range = captures.get(group);
            let offset = ("offset", range.as_ref().map_or(-1.0, |range| self.offset(range.start) as f64).into());
            let length = ("length", char_count(captures.text(group, self.text)).into());
            let (string, name) = (("string", self.part(range.clone())), ("name", name.as_deref().into()));
            // jq lists the members of an empty group in another order.
            if group > 0 && range.is_none_or(|range| range.is_empty()) {
                [offset, string, length, name]
            } else {
                [offset, length, string, name]
            }
        });
        let Some([offset, length, string, _]) = groups.next() else { return Value::Null };
        Value::record([offset, length, string, ("captures", groups.map(Value::record).collect())])
    }

    fn named_groups(&self, captures: &Captures) -> Value {
        let names = self.regex.group_names().iter().enumerate();
        names
            .filter_map(|(group, name)| Some((name.as_deref()?.into(), self.part(captures.get(group)))))
            .collect::<Object>()
            .into()
    }

    fn groups_or_whole(&self, captures: &Captures) -> Value {
        match self.regex.group_count() {
            1 => self.part(captures.get(0)),
            count => (1..count).map(|group| self.part(captures.get(group))).collect(),
        }
    }
}

fn test(machine: &Machine, input: Value, arguments: &[Value]) -> Outcome {
    let search = Search::new(&input, arguments, false)?;
    let mut found = search.regex.is_match(search.text).map_err(failure)?;
    if search.skips_empty && std::mem::take(&mut found) {
        search.each(machine, |_, _| {
            found = true;
            Ok(())
        })?;
    }
    Ok(found.into())
}

fn each_match<'a>(
    call: &Call,
    input: &'a Value,
    global: bool,
    make: fn(&Search<'a>, &Captures) -> Value,
    sink: Sink,
) -> Outcome<()> {
    call.with_values(input, |arguments| {
        let search = Search::new(input, arguments, global)?;
        search.each(call.machine, |_, captures| sink(make(&search, captures)))
    })
}

fn split(machine: &Machine, input: Value, arguments: &[Value]) -> Outcome {
    let (search, mut parts, mut end) = (Search::new(&input, arguments, true)?, Array::default(), 0);
    search.each(machine, |range, _| {
        parts.push(search.part(Some(std::mem::replace(&mut end, range.end)..range.start)));
        Ok(())
    })?;
    parts.push(search.part(Some(end..search.text.len())));
    Ok(parts.into())
}

fn splits(call: &Call, input: Value, sink: Sink) -> Outcome<()> {
    call.with_values(&input, |arguments| call.machine.iterate(&split(call.machine, input.clone(), arguments)?, sink))
}

/// A replacement that yields several values makes as many results.
fn substitute(call: &Call, input: &Value, global: bool, sink: Sink) -> Outcome<()> {
    let machine = call.machine;
    let pattern_and_flags: Vec<_> = call.arguments.iter().copied().step_by(2).collect();
    machine.product(&pattern_and_flags, call.env, input, &mut |arguments| {
        let (search, mut results, mut end) = (Search::new(input, arguments, global)?, Vec::<Value>::new(), 0);
        let add = |a, b| Operator::Add.apply(machine, a, b);
        search.each(machine, |range, captures| {
            let (gap, mut number) = (search.part(Some(std::mem::replace(&mut end, range.end)..range.start)), 0);
            call.each(1, search.named_groups(captures), |replacement| {
                results.resize(results.len().max(number + 1), Value::Null);
                results[number] = add(results[number].take(), add(gap.clone(), replacement)?)?;
                number += 1;
                Ok(())
            })
        })?;
        if results.is_empty() {
            return sink(input.clone());
        }
        results.into_iter().try_for_each(|result| sink(add(result, search.part(Some(end..search.text.len())))?))
    })
}
