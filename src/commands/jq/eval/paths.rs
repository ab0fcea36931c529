//! Reading, setting and deleting by key and by path.

use std::ops::Range;
use std::rc::Rc;

use super::{Machine, Outcome, Stop, error};
use crate::commands::jq::json::describe;
use crate::commands::jq::value::memory::nested;
use crate::commands::jq::value::{Object, Str, Value, char_count};

const LONGEST_PATH: usize = 10_000;
const LARGEST_INDEX: f64 = 536_870_911.0;

/// Why a value can't be indexed. The message is made only if somebody is to see it.
#[derive(Clone, Copy)]
pub enum Unindexable {
    Kinds,
    Bounds,
}

impl Unindexable {
    #[cold]
    pub fn explain(self, target: &Value, key: &Value) -> Box<Stop> {
        match self {
            Self::Kinds => error(format!("Cannot index {} with {}", target.kind(), describe(key))),
            Self::Bounds => error("Array/string slice indices must be integers"),
        }
    }
}

pub fn object_key(key: Value) -> Outcome<Str> {
    if let Value::String(key) = key {
        Ok(key)
    } else {
        Err(error(format!("Cannot use {} as object key", describe(&key))))
    }
}

pub fn children(value: &Value) -> Outcome<impl Iterator<Item = &Value>> {
    if value.is_container() {
        Ok(value.children())
    } else {
        Err(error(format!("Cannot iterate over {}", describe(value))))
    }
}

pub fn keys_of(path: &Value) -> Outcome<&[Value]> {
    let keys = path.as_array().ok_or_else(|| error("Path must be specified as an array"))?;
    if keys.len() > LONGEST_PATH { Err(error("Path too deep")) } else { Ok(keys) }
}

/// Where an index points, counting from the end if it is negative. It may be past the end.
fn position(index: f64, length: usize) -> Option<usize> {
    let position = if index <= -1.0 { index.trunc() + length as f64 } else { index.trunc() };
    (position >= 0.0).then_some(position as usize)
}

fn slice_range(bounds: &Value, length: usize) -> Result<Range<usize>, Unindexable> {
    let bound = |name, default: f64| {
        let bound = bounds.member(name).ok_or(Unindexable::Bounds)?;
        let bound = if bound.is_null() { default } else { bound.as_f64().ok_or(Unindexable::Bounds)? };
        let bound = if bound.is_nan() { default } else { bound };
        Ok((if bound < 0.0 { bound + length as f64 } else { bound }).clamp(0.0, length as f64))
    };
    let start = bound("start", 0.0)? as usize;
    Ok(start..start.max(bound("end", length as f64)?.ceil() as usize))
}

fn slice_text(text: &[u8], bounds: &Value) -> Result<Value, Unindexable> {
    let length = char_count(text);
    let range = slice_range(bounds, length)?;
    let offset = |index: usize| match length == text.len() {
        true => index,
        false => (0..text.len()).filter(|&at| text[at] & 0xc0 != 0x80).nth(index).unwrap_or(text.len()),
    };
    Ok(Str::from_valid(&text[offset(range.start)..offset(range.end)]).into())
}

#[inline]
pub fn try_index(target: &Value, key: &Value) -> Result<Value, Unindexable> {
    Ok(match (target, key, key.as_f64()) {
        (Value::Object(object), Value::String(key), _) => object.get(key).cloned().into(),
        (Value::Array(items), _, Some(index)) => {
            position(index, items.len()).and_then(|at| items.get(at)).cloned().into()
        }
        (Value::Null, Value::String(_) | Value::Object(_), _) | (Value::Null, _, Some(_)) => Value::Null,
        (Value::Array(items), Value::Object(_), _) => items[slice_range(key, items.len())?].to_vec().into(),
        (Value::String(text), Value::Object(_), _) => slice_text(text, key)?,
        (Value::Array(items), Value::Array(run), _) => {
            let windows = items.windows(run.len().max(1)).enumerate();
            windows.filter(|(_, window)| **window == run[..]).map(|(at, _)| at).collect()
        }
        _ => return Err(Unindexable::Kinds),
    })
}

#[inline]
pub fn index(target: &Value, key: &Value) -> Outcome {
    try_index(target, key).map_err(|problem| problem.explain(target, key))
}

pub fn get(root: &Value, keys: &[Value]) -> Outcome {
    keys.iter().try_fold(root.clone(), |value, key| index(&value, key))
}

/// The child at a plain key, if there is one.
fn existing<'v>(parent: &'v mut Value, key: &Value) -> Option<&'v mut Value> {
    match (parent, key) {
        (Value::Object(object), Value::String(key)) => Rc::make_mut(object).get_mut(key),
        (Value::Array(items), _) => {
            let at = position(key.as_f64()?, items.len())?;
            Rc::make_mut(items).get_mut(at)
        }
        _ => None,
    }
}

/// As `get`, but leaves null behind where it can, so that the value is not shared while it is changed.
pub fn take(root: &mut Value, keys: &[Value]) -> Outcome {
    match keys.iter().try_fold(&mut *root, existing) {
        Some(slot) => Ok(slot.take()),
        None => get(root, keys),
    }
}

pub fn set(machine: &Machine, mut slot: &mut Value, keys: &[Value], new: Value) -> Outcome<()> {
    for (depth, key) in keys.iter().enumerate() {
        match (&*slot, key) {
            (Value::Null, Value::String(_)) => *slot = Object::default().into(),
            (Value::Null, Value::Number(_) | Value::Literal(_) | Value::Object(_)) => *slot = Vec::new().into(),
            _ => {}
        }
        slot = match (slot, key, key.as_f64()) {
            (Value::Object(object), Value::String(key), _) => Rc::make_mut(object).entry(key),
            (Value::Array(items), _, Some(index)) => {
                let at = match position(index, items.len()) {
                    _ if index.is_nan() => return Err(error("Cannot set array element at NaN index")),
                    _ if index > LARGEST_INDEX => return Err(error("Array index too large")),
                    at => at.ok_or_else(|| error("Out of bounds negative array index"))?,
                };
                machine.reserve_values(at.saturating_sub(items.len()))?;
                let items = Rc::make_mut(items);
                items.edit(|items| items.resize(items.len().max(at + 1), Value::Null));
                &mut items[at]
            }
            (slot @ Value::Array(_), Value::Object(_), _) => {
                let mut part = index(slot, key)?;
                nested(|| set(machine, &mut part, &keys[depth + 1..], new))?;
                return splice(slot, key, &part);
            }
            (Value::String(_), Value::Object(_), _) => return Err(error("Cannot update string slices")),
            (Value::Array(_), Value::Array(_), _) => return Err(error("Cannot update field at array index of array")),
            (other, ..) => return Err(Unindexable::Kinds.explain(other, key)),
        };
    }
    *slot = new;
    Ok(())
}

fn splice(array: &mut Value, bounds: &Value, part: &Value) -> Outcome<()> {
    let part = part.as_array().ok_or_else(|| error("A slice of an array can only be assigned another array"))?;
    if let Value::Array(items) = array
        && let Ok(range) = slice_range(bounds, items.len())
    {
        Rc::make_mut(items).edit(|items| drop(items.splice(range, part.iter().cloned())));
    }
    Ok(())
}

/// `delpaths`. Every index means what it did before anything was deleted.
pub fn delete(mut root: Value, paths: &[Value]) -> Outcome {
    let mut paths: Vec<&Value> = paths.iter().collect();
    paths.sort_by(|a, b| a.compare(b));
    let paths = paths.into_iter().map(keys_of).collect::<Outcome<Vec<_>>>()?;
    match paths.first() {
        Some([]) => return Ok(Value::Null),
        Some(_) => delete_below(&mut root, &paths, 0)?,
        None => {}
    }
    Ok(root)
}

/// The paths are sorted, longer than `depth`, and the same up to there.
fn delete_below(value: &mut Value, paths: &[&[Value]], depth: usize) -> Outcome<()> {
    let mut doomed = Vec::new();
    for group in paths.chunk_by(|a, b| a[depth].compare(&b[depth]).is_eq()) {
        let key = &group[0][depth];
        if group[0].len() == depth + 1 {
            doomed.push(key);
        } else if let Some(child) = existing(value, key) {
            nested(|| delete_below(child, group, depth + 1))?;
        } else if let mut part @ Value::Array(_) = index(value, key)? {
            nested(|| delete_below(&mut part, group, depth + 1))?;
            splice(value, key, &part)?;
        }
    }
    if doomed.is_empty() { Ok(()) } else { delete_keys(value, &doomed) }
}

fn delete_keys(value: &mut Value, keys: &[&Value]) -> Outcome<()> {
    match value {
        Value::Null => {}
        Value::Object(object) => match keys.iter().find(|key| key.as_string().is_none()) {
            Some(key) => return Err(error(format!("Cannot delete {} field of object", key.kind()))),
            None => Rc::make_mut(object).remove_all(keys.iter().filter_map(|key| key.as_string())),
        },
        Value::Array(items) => {
            let mut kept = vec![true; items.len()];
            for &key in keys {
                let range = match (key, key.as_f64()) {
                    (_, Some(index)) => {
                        position(index, kept.len()).filter(|&at| at < kept.len()).map_or(0..0, |at| at..at + 1)
                    }
                    (Value::Object(_), _) => {
                        slice_range(key, kept.len()).map_err(|problem| problem.explain(key, key))?
                    }
                    _ => return Err(error(format!("Cannot delete {} element of array", key.kind()))),
                };
                kept[range].fill(false);
            }
            let mut kept = kept.into_iter();
            Rc::make_mut(items).edit(|items| items.retain(|_| kept.next() == Some(true)));
        }
        other => return Err(error(format!("Cannot delete fields from {}", other.kind()))),
    }
    Ok(())
}
