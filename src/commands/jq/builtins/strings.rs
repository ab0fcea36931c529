//! Strings, and conversions to and from them.

use bstr::ByteSlice;

use super::{Builtin, compute};
use crate::commands::jq::eval::paths::{children, index};
use crate::commands::jq::eval::{Machine, Outcome, error, pair_error, split, type_error};
use crate::commands::jq::json::parse_one;
use crate::commands::jq::value::{Str, Value, char_count, number};

pub const TABLE: &[Builtin] = &[
    compute("_interpolate", 0, |machine, _, parts| {
        let mut text = Vec::with_capacity(64);
        parts.iter().try_for_each(|part| machine.write_text(part, &mut text)).map(|()| Str::from_buffer(text).into())
    }),
    compute("tostring", 0, |machine, input, _| machine.to_text(input).map(Value::from)),
    compute("tojson", 0, |machine, input, _| {
        let mut text = Vec::new();
        machine.write_json(&input, &mut text).map(|()| Str::from_buffer(text).into())
    }),
    compute("fromjson", 0, |_, input, _| {
        parse_one(input.as_string().ok_or_else(|| type_error(&input, "only strings can be parsed"))?).map_err(error)
    }),
    compute("tonumber", 0, |_, input, _| {
        let parsed = input.as_string().map_or(input.as_f64().map(|_| input.clone()), |text| number::parse(text));
        parsed.ok_or_else(|| type_error(&input, "cannot be parsed as a number"))
    }),
    compute("toboolean", 0, |_, input, _| match &input {
        Value::Bool(_) => Ok(input),
        Value::String(text) if let Ok(truth) = text.as_str().parse() => Ok(Value::Bool(truth)),
        _ => Err(type_error(&input, "cannot be parsed as a boolean")),
    }),
    compute("utf8bytelength", 0, |_, input, _| {
        input
            .as_string()
            .map(|text| text.len().into())
            .ok_or_else(|| type_error(&input, "only strings have UTF-8 byte length"))
    }),
    compute("ascii_downcase", 0, |_, input, _| {
        Ok(Str::from_buffer(text(&input, "explode")?.to_ascii_lowercase()).into())
    }),
    compute(
        "ascii_upcase",
        0,
        |_, input, _| Ok(Str::from_buffer(text(&input, "explode")?.to_ascii_uppercase()).into()),
    ),
    compute("explode", 0, |machine, input, _| {
        let text = text(&input, "explode")?;
        machine.reserve_values(text.len()).map(|()| text.chars().map(|character| character as usize).collect())
    }),
    compute("implode", 0, |_, input, _| implode(&input)),
    compute("trim", 0, |_, input, _| Ok(text(&input, "trim")?.as_str().trim().into())),
    compute("ltrim", 0, |_, input, _| Ok(text(&input, "trim")?.as_str().trim_start().into())),
    compute("rtrim", 0, |_, input, _| Ok(text(&input, "trim")?.as_str().trim_end().into())),
    compute("startswith", 1, |_, input, part| {
        both(&input, part, "startswith").map(|(text, part)| text.starts_with(part).into())
    }),
    compute("endswith", 1, |_, input, part| {
        both(&input, part, "endswith").map(|(text, part)| text.ends_with(part).into())
    }),
    compute("ltrimstr", 1, |_, input, part| without_prefix(&input, part)),
    compute("rtrimstr", 1, |_, input, part| without_suffix(&input, part)),
    compute("trimstr", 1, |_, input, part| without_suffix(&without_prefix(&input, part)?, part)),
    compute("split", 1, |machine, input, separator| {
        let pair = input.as_string().zip(separator[0].as_string());
        pair.ok_or_else(|| error("split input and separator must be strings"))
            .and_then(|(text, by)| split(machine, text, by))
    }),
    compute("join", 1, |machine, input, separator| join(machine, &input, &separator[0])),
    compute("indices", 1, |_, input, wanted| indices(&input, &wanted[0])),
    compute("_strindices", 1, |_, input, wanted| match (&input, &wanted[0]) {
        (Value::String(_), Value::String(_)) => indices(&input, &wanted[0]),
        (Value::String(_), other) => Err(type_error(other, "is not a string")),
        (other, _) => Err(type_error(other, "cannot be searched, as it is not a string")),
    }),
    compute("index", 1, |_, input, wanted| index(&indices(&input, &wanted[0])?, &0.0.into())),
    compute("rindex", 1, |_, input, wanted| index(&indices(&input, &wanted[0])?, &(-1.0).into())),
];

fn text<'v>(input: &'v Value, name: &str) -> Outcome<&'v Str> {
    input.as_string().ok_or_else(|| error(format!("{name} input must be a string")))
}

fn both<'v>(input: &'v Value, arguments: &'v [Value], name: &str) -> Outcome<(&'v [u8], &'v [u8])> {
    let pair = input.as_string().zip(arguments[0].as_string()).map(|(text, part)| (&text[..], &part[..]));
    pair.ok_or_else(|| error(format!("{name}() requires string inputs")))
}

fn without_prefix(input: &Value, part: &[Value]) -> Outcome {
    both(input, part, "startswith").map(|(text, part)| Str::from_valid(text.strip_prefix(part).unwrap_or(text)).into())
}

fn without_suffix(input: &Value, part: &[Value]) -> Outcome {
    both(input, part, "endswith").map(|(text, part)| Str::from_valid(text.strip_suffix(part).unwrap_or(text)).into())
}

fn implode(input: &Value) -> Outcome {
    let character = |code: &Value| match code.as_f64().filter(|code| !code.is_nan()) {
        Some(code) => {
            Ok(u32::try_from(code as i64).ok().and_then(char::from_u32).unwrap_or(char::REPLACEMENT_CHARACTER))
        }
        None => Err(type_error(code, "can't be imploded, unicode codepoint needs to be numeric")),
    };
    let codes = input.as_array().ok_or_else(|| error("implode input must be an array"))?;
    codes.iter().map(character).collect::<Outcome<String>>().map(|text| text.as_str().into())
}

fn join(machine: &Machine, input: &Value, separator: &Value) -> Outcome {
    let mut text = Vec::new();
    for (position, item) in children(input)?.enumerate() {
        let parts = [(separator, position > 0, separator.as_string().is_some()), (item, true, !item.is_container())];
        for (part, _, is_allowed) in parts.into_iter().filter(|(part, is_due, _)| *is_due && !part.is_null()) {
            if !is_allowed {
                return Err(pair_error(&Str::from_buffer(text).into(), part, "cannot be added"));
            }
            machine.write_text(part, &mut text)?;
        }
    }
    Ok(Str::from_buffer(text).into())
}

fn indices(input: &Value, wanted: &Value) -> Outcome {
    match (input, wanted) {
        (Value::Array(_), _) if wanted.as_array().is_none() => index(input, &vec![wanted.clone()].into()),
        (Value::String(text), Value::String(part)) => {
            let (mut found, mut from, mut counted, mut characters) = (Vec::new(), 0, 0, 0);
            while let Some(at) = text[from..].find(&part[..]).filter(|_| !part.is_empty()).map(|at| from + at) {
                characters += char_count(&text[counted..at]);
                found.push(Value::from(characters));
                (counted, from) = (at, at + 1);
            }
            Ok(found.into())
        }
        _ => index(input, wanted),
    }
}
