//! The part of JSON Schema that gives flags and catches slips: types, choices, and required and unknown names.
//! Whatever else a schema demands is for its owner to check.

use serde_json::Value;

use super::Arguments;
use crate::error::{Error, Result};

/// How many references and alternatives are followed, since a schema may refer to itself.
const MAX_DEPTH: usize = 4;

/// One argument of a tool or an action.
pub struct Parameter<'a> {
    /// Its key.
    pub name: &'a str,
    /// Whether it must be given.
    pub required: bool,
    /// What it may be.
    pub shape: Shape<'a>,
}

/// A part of a schema.
#[derive(Clone, Copy)]
pub struct Shape<'a> {
    own: &'a Value,
    /// Where references start.
    root: &'a Value,
}

/// The arguments that a schema declares.
pub fn parameters(root: &Value) -> impl Iterator<Item = Parameter<'_>> {
    let shape = Shape { own: root, root }.resolved();
    shape.own["properties"].as_object().into_iter().flatten().map(move |(name, own)| Parameter {
        name,
        required: shape.required().any(|required| required == name),
        shape: Shape { own, root },
    })
}

/// Fails if `arguments` do not fit.
pub fn check(root: &Value, arguments: &Arguments) -> Result<()> {
    Shape { own: root, root }.resolved().check_fields(arguments, "")
}

impl Parameter<'_> {
    /// `--per-page` for `per_page` or `perPage`.
    pub fn flag(&self) -> String {
        let (mut flag, mut after_lower) = (String::from("--"), false);
        for letter in self.name.chars() {
            if letter.is_uppercase() && after_lower {
                flag.push('-');
            }
            after_lower = letter.is_lowercase();
            flag.extend(if letter == '_' { '-' } else { letter }.to_lowercase());
        }
        flag
    }

    /// Whether its flag stands alone.
    pub fn is_switch(&self) -> bool {
        self.shape.types() == ["boolean"]
    }

    /// Its flag, and what follows that.
    pub fn synopsis(&self) -> String {
        let choices: Vec<String> = self.shape.choices().map(plain).collect();
        let value = match self.shape.types().join("|") {
            _ if self.is_switch() => return self.flag(),
            _ if !choices.is_empty() => choices.join("|"),
            types if types.is_empty() => "VALUE".to_owned(),
            types => types.to_uppercase(),
        };
        format!("{} {value}", self.flag())
    }

    /// Its description, on one line.
    pub fn help(&self) -> String {
        let own = self.shape.own;
        let mut words: Vec<String> =
            own["description"].as_str().unwrap_or_default().split_whitespace().map(String::from).collect();
        words.extend(self.required.then(|| "(required)".to_owned()));
        words.extend(own.get("default").map(|default| format!("(default: {default})")));
        words.join(" ")
    }
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

/// Whether `value` is of the JSON type `name`.
pub fn has_type(value: &Value, name: &str) -> bool {
    match name {
        "string" => value.is_string(),
        "number" => value.is_number(),
        "integer" => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        "boolean" => value.is_boolean(),
        "array" => value.is_array(),
        "object" => value.is_object(),
        "null" => value.is_null(),
        _ => true,
    }
}

impl<'a> Shape<'a> {
    fn part(self, own: &'a Value) -> Shape<'a> {
        Shape { own, ..self }.resolved()
    }

    fn resolved(self) -> Shape<'a> {
        let follow = |own: &&'a Value| self.root.pointer(own["$ref"].as_str()?.strip_prefix('#')?);
        Shape { own: std::iter::successors(Some(self.own), follow).take(MAX_DEPTH).last().unwrap_or(self.own), ..self }
    }

    /// Itself, or what it offers a choice between.
    fn alternatives(self) -> Vec<Shape<'a>> {
        let shape = self.resolved();
        match shape.own["anyOf"].as_array().or(shape.own["oneOf"].as_array()) {
            Some(parts) if shape.own.get("type").is_none() => parts.iter().map(|part| self.part(part)).collect(),
            _ => vec![shape],
        }
    }

    fn own_types(self) -> Vec<&'a str> {
        let declared = &self.own["type"];
        declared.as_array().into_iter().flatten().chain([declared]).filter_map(Value::as_str).collect()
    }

    /// The JSON types that it allows, apart from null. None means any.
    pub fn types(self) -> Vec<&'a str> {
        let mut types: Vec<&str> = self.alternatives().into_iter().flat_map(Shape::own_types).collect();
        types.retain(|name| *name != "null");
        types.dedup();
        types
    }

    /// The only values that it allows, if it lists them.
    pub fn choices(self) -> impl Iterator<Item = &'a Value> {
        self.resolved().own["enum"].as_array().into_iter().flatten()
    }

    /// What the items of an array may be.
    pub fn items(self) -> Shape<'a> {
        self.part(self.alternatives().into_iter().find_map(|shape| shape.own.get("items")).unwrap_or(&Value::Null))
    }

    fn required(self) -> impl Iterator<Item = &'a str> {
        self.own["required"].as_array().into_iter().flatten().filter_map(Value::as_str)
    }

    fn check(self, value: &Value, name: &str) -> Result<()> {
        let (types, choices) = (self.own_types(), Vec::from_iter(self.choices()));
        let expected = |what: String| Err(Error::invalid(format!("invalid argument '{name}': expected {what}")));
        if !types.is_empty() && !types.iter().any(|kind| has_type(value, kind)) {
            return expected(types.join(" or "));
        }
        if types.contains(&"integer")
            && value.is_f64()
            && value.as_f64().is_some_and(|real| real.abs() >= 2f64.powi(63))
        {
            return expected("an integer of at most 64 bits".into());
        }
        let is_same = |choice: &&Value| *choice == value || choice.is_number() && choice.as_f64() == value.as_f64();
        if !choices.is_empty() && !choices.iter().any(is_same) {
            return expected(format!("one of {}", Vec::from_iter(choices.into_iter().map(plain)).join(", ")));
        }
        match value {
            Value::Object(fields) => self.check_fields(fields, &format!("{name}.")),
            Value::Array(items) if self.own.get("prefixItems").is_none() => {
                let shape = self.part(&self.own["items"]);
                items.iter().enumerate().try_for_each(|(index, item)| shape.check(item, &format!("{name}[{index}]")))
            }
            _ => Ok(()),
        }
    }

    fn check_fields(self, fields: &Arguments, prefix: &str) -> Result<()> {
        if let Some(missing) = self.required().find(|name| !fields.contains_key(*name)) {
            return Err(Error::invalid(format!("the argument '{prefix}{missing}' is required")));
        }
        let is_closed = self.own["additionalProperties"] == false && self.own.get("patternProperties").is_none();
        fields.iter().try_for_each(|(name, value)| match self.own["properties"].get(name) {
            Some(own) => self.part(own).check(value, &format!("{prefix}{name}")),
            None if is_closed => Err(Error::invalid(format!("unknown argument '{prefix}{name}'"))),
            None => Ok(()),
        })
    }
}
