//! Arithmetic and comparison.

use std::rc::Rc;

use bstr::ByteSlice;

use super::{Machine, Outcome, error, pair_error, type_error};
use crate::commands::jq::value::memory::nested;
use crate::commands::jq::value::{Array, Object, Str, Value};

#[derive(Clone, Copy)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Operator {
    #[inline]
    pub fn apply(self, machine: &Machine, a: Value, b: Value) -> Outcome {
        Ok(match (self, a.as_f64().zip(b.as_f64())) {
            (Self::Equal, _) => (a == b).into(),
            (Self::NotEqual, _) => (a != b).into(),
            (Self::Less, _) => a.is_less(&b).into(),
            (Self::LessOrEqual, _) => (a.is_less(&b) || a == b).into(),
            (Self::Greater, _) => (!a.is_less(&b) && a != b).into(),
            (Self::GreaterOrEqual, _) => (!a.is_less(&b)).into(),
            (Self::Add, Some((x, y))) => (x + y).into(),
            (Self::Subtract, Some((x, y))) => (x - y).into(),
            (Self::Multiply, Some((x, y))) => (x * y).into(),
            (Self::Divide, Some((_, 0.0))) => {
                return Err(pair_error(&a, &b, "cannot be divided because the divisor is zero"));
            }
            (Self::Divide, Some((x, y))) => (x / y).into(),
            (Self::Remainder, Some((x, y))) if x.is_nan() || y.is_nan() => f64::NAN.into(),
            (Self::Remainder, Some((_, y))) if y as i64 == 0 => {
                return Err(pair_error(&a, &b, "cannot be divided (remainder) because the divisor is zero"));
            }
            (Self::Remainder, Some((x, y))) => ((x as i64).wrapping_rem(y as i64) as f64).into(),
            (Self::Add, None) => add(machine, a, b)?,
            (Self::Subtract, None) => subtract(machine, &a, &b)?,
            (Self::Multiply, None) => multiply(machine, a, b)?,
            (Self::Divide, None) => match (&a, &b) {
                (Value::String(text), Value::String(separator)) => split(machine, text, separator)?,
                _ => return Err(pair_error(&a, &b, "cannot be divided")),
            },
            (Self::Remainder, None) => return Err(pair_error(&a, &b, "cannot be divided (remainder)")),
        })
    }
}

fn add(machine: &Machine, mut a: Value, b: Value) -> Outcome {
    match (&mut a, &b) {
        (Value::Null, _) => return Ok(b),
        (_, Value::Null) => {}
        (Value::String(text), Value::String(tail)) => {
            machine.reserve_string(text.len() + tail.len()).map(|()| text.append(tail))?
        }
        (Value::Array(items), Value::Array(tail)) => {
            machine.reserve_values(tail.len())?;
            Rc::make_mut(items).edit(|items| items.extend_from_slice(tail));
        }
        (Value::Object(object), Value::Object(more)) => {
            let object = Rc::make_mut(object);
            more.members().iter().for_each(|(key, value)| object.insert(key.clone(), value.clone()));
        }
        _ => return Err(pair_error(&a, &b, "cannot be added")),
    }
    Ok(a)
}

fn subtract(machine: &Machine, a: &Value, b: &Value) -> Outcome {
    let (Value::Array(items), Value::Array(unwanted)) = (a, b) else {
        return Err(pair_error(a, b, "cannot be subtracted"));
    };
    let mut unwanted: Vec<&Value> = unwanted.iter().collect();
    unwanted.sort_by(|a, b| a.compare(b));
    let mut kept = Array::default();
    for item in items.iter() {
        machine.poll()?;
        let at = unwanted.partition_point(|other| other.compare(item).is_lt());
        // Numbers can be equal without being level in the order, but then they are next to each other.
        if !unwanted[at.saturating_sub(1)..].iter().take(2).any(|other| *other == item) {
            kept.push(item.clone());
        }
    }
    Ok(kept.into())
}

fn multiply(machine: &Machine, mut a: Value, b: Value) -> Outcome {
    if let (Value::Object(object), Value::Object(other)) = (&mut a, &b) {
        merge(Rc::make_mut(object), other);
        return Ok(a);
    }
    let repetition = a.as_string().zip(b.as_f64()).or(b.as_string().zip(a.as_f64()));
    let (text, times) = repetition.ok_or_else(|| pair_error(&a, &b, "cannot be multiplied"))?;
    if times < 0.0 || times.is_nan() {
        return Ok(Value::Null);
    }
    let length = text.len().saturating_mul(times as usize);
    if length >= i32::MAX as usize {
        return Err(error("Repeat string result too long"));
    }
    machine.reserve_string(length).map(|()| Str::from_buffer(text.repeat(times as usize)).into())
}

fn merge(object: &mut Object, other: &Object) {
    for (key, value) in other.members() {
        match (object.entry(key), value) {
            (Value::Object(inner), Value::Object(more)) => nested(|| merge(Rc::make_mut(inner), more)),
            (slot, _) => *slot = value.clone(),
        }
    }
}

pub fn split(machine: &Machine, text: &[u8], separator: &[u8]) -> Outcome {
    let mut parts = Array::default();
    let mut add = |part: &[u8]| machine.poll().map(|()| parts.push(Str::from_valid(part).into()));
    if separator.is_empty() || text.is_empty() {
        text.char_indices().try_for_each(|(start, end, _)| add(&text[start..end]))?;
    } else {
        text.split_str(separator).try_for_each(add)?;
    }
    Ok(parts.into())
}

pub fn negate(value: &Value) -> Outcome {
    match value {
        Value::Number(number) => Ok((0.0 - number).into()),
        Value::Literal(literal) => Ok(literal.negated()),
        _ => Err(type_error(value, "cannot be negated")),
    }
}
