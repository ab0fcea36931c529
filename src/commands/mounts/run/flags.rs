//! From `--name value` to JSON, with the types that a schema gives.

use serde_json::Value;

use crate::command::nearest;
use crate::error::{Error, Result};
use crate::vfs::Arguments;
use crate::vfs::schema::{self, Parameter, Shape};

pub fn parse(schema: &Value, words: &[&[u8]]) -> Result<Arguments> {
    let parameters: Vec<Parameter> = schema::parameters(schema).collect();
    let find = |flag: &str| {
        let exact = parameters.iter().find(|parameter| Some(parameter.name) == flag.strip_prefix("--"));
        exact.or_else(|| parameters.iter().find(|parameter| parameter.flag() == flag))
    };
    let words: Result<Vec<&str>, _> = words.iter().map(|word| str::from_utf8(word)).collect();
    let mut words = words.map_err(|_| Error::invalid("an argument is not UTF-8"))?.into_iter().peekable();
    let mut arguments = Arguments::new();
    while let Some(word) = words.next() {
        let (flag, attached) = word.split_once('=').map_or((word, None), |(flag, value)| (flag, Some(value)));
        let negated = || find(&format!("--{}", word.strip_prefix("--no-")?)).filter(|found| found.is_switch());
        let (parameter, text) = match (find(flag), attached) {
            (Some(found), Some(text)) => (found, text),
            (Some(found), None) if found.is_switch() => {
                (found, words.next_if(|next| matches!(*next, "true" | "false")).unwrap_or("true"))
            }
            (Some(found), None) => {
                (found, words.next().ok_or_else(|| Error::invalid(format!("{flag} needs a value")))?)
            }
            (None, _) => (negated().ok_or_else(|| unknown(flag, &parameters))?, "false"),
        };
        let value = convert(parameter.shape, text).ok_or_else(|| {
            Error::invalid(format!("bad value '{text}' for {flag}: expected {}", parameter.shape.types().join(" or ")))
        })?;
        match (arguments.get_mut(parameter.name), value) {
            (Some(Value::Array(earlier)), Value::Array(more)) => earlier.extend(more),
            (_, value) => drop(arguments.insert(parameter.name.to_owned(), value)),
        }
    }
    Ok(arguments)
}

fn unknown(flag: &str, parameters: &[Parameter]) -> Error {
    let known: Vec<String> = parameters.iter().map(Parameter::flag).collect();
    Error::invalid(match nearest(flag, known.iter().map(String::as_str)) {
        _ if !flag.starts_with('-') => format!("'{flag}' follows no flag"),
        Some(near) => format!("unknown flag {flag}; did you mean {near}?"),
        None => format!("unknown flag {flag}"),
    })
}

fn convert(shape: Shape, text: &str) -> Option<Value> {
    scalar(shape, text).or_else(|| {
        let items = shape.items();
        let one = || scalar(items, text).filter(|item| !item.is_string()).map(|item| vec![item]);
        let list = one().or_else(|| text.split(',').map(|part| scalar(items, part)).collect());
        list.filter(|_| shape.types().contains(&"array")).map(Value::Array)
    })
}

/// Where text is allowed, it stays text whatever it looks like.
fn scalar(shape: Shape, text: &str) -> Option<Value> {
    let (types, parsed) = (shape.types(), serde_json::from_str::<Value>(text).ok());
    if types.is_empty() || types.contains(&"string") {
        let is_choice = |value: &Value| !value.is_string() && shape.choices().any(|choice| choice == value);
        return Some(parsed.filter(is_choice).unwrap_or_else(|| text.into()));
    }
    parsed.filter(|value| types.iter().any(|name| schema::has_type(value, name)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parsed(line: &str) -> Result<Value> {
        let schema = json!({"$defs": {"n": {"type": "integer"}}, "properties": {
            "per_page": {"$ref": "#/$defs/n"},
            "dryRun": {"type": "boolean"},
            "title": {"anyOf": [{"type": "string"}, {"type": "null"}]},
            "ids": {"type": "array", "items": {"type": "number"}},
            "edits": {"type": "array", "items": {"type": "object"}},
        }});
        parse(&schema, &Vec::from_iter(line.split(' ').map(str::as_bytes))).map(Value::Object)
    }

    #[test]
    fn values_get_the_types_of_the_schema() {
        assert_eq!(
            parsed(r#"--per-page -3 --no-dry-run --title=12 --ids 1,2 --ids [3] --edits {"a":1,"b":2}"#).unwrap(),
            json!({"per_page": -3, "dryRun": false, "title": "12", "ids": [1, 2, 3], "edits": [{"a": 1, "b": 2}]})
        );
    }

    #[test]
    fn slips_are_errors() {
        for line in ["--per-page 1.5", "--titel x", "--title", "--dry-run x", "--ids 1,x", "--no-title"] {
            assert!(parsed(line).is_err(), "{line}");
        }
    }
}
