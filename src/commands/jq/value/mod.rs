//! The values that filters work on, with their order. Containers are shared, and copied only when a shared one changes.

mod array;
pub mod memory;
pub mod number;
mod object;
mod string;

use std::cmp::Ordering;
use std::rc::Rc;

pub use array::Array;
use memory::nested;
pub use object::Object;
pub use string::{Str, char_count};

#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(f64),
    Literal(Rc<number::Literal>),
    String(Str),
    Array(Rc<Array>),
    Object(Rc<Object>),
}

impl Value {
    /// An object with these members.
    pub fn record<const N: usize>(members: [(&str, Self); N]) -> Self {
        members.into_iter().map(|(key, value)| (key.into(), value)).collect::<Object>().into()
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "boolean",
            Self::Number(_) | Self::Literal(_) => "number",
            Self::String(_) => "string",
            Self::Array(_) => "array",
            Self::Object(_) => "object",
        }
    }

    pub fn is_true(&self) -> bool {
        !matches!(self, Self::Null | Self::Bool(false))
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn is_container(&self) -> bool {
        matches!(self, Self::Array(_) | Self::Object(_))
    }

    #[inline]
    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Literal(literal) => Some(literal.value),
            _ => None,
        }
    }

    pub fn as_string(&self) -> Option<&Str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    pub fn as_array(&self) -> Option<&[Self]> {
        if let Self::Array(items) = self { Some(items) } else { None }
    }

    /// A member of an object, by a name that the code knows.
    pub fn member(&self, name: &str) -> Option<&Self> {
        if let Self::Object(object) = self { object.get(&name.into()) } else { None }
    }

    /// The value at this position in an array or an object.
    pub fn child(&self, position: usize) -> Option<&Self> {
        match self {
            Self::Array(items) => items.get(position),
            Self::Object(object) => object.members().get(position).map(|(_, value)| value),
            _ => None,
        }
    }

    /// The key that reaches `child(position)`.
    pub fn child_key(&self, position: usize) -> Self {
        match self {
            Self::Object(object) => object.members()[position].0.clone().into(),
            _ => position.into(),
        }
    }

    pub fn children(&self) -> impl Iterator<Item = &Self> {
        (0..).map_while(|position| self.child(position))
    }

    pub fn take(&mut self) -> Self {
        std::mem::take(self)
    }

    /// Whether both are one and the same container, or equal scalars.
    pub fn is_identical(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Array(a), Self::Array(b)) => Rc::ptr_eq(a, b),
            (Self::Object(a), Self::Object(b)) => Rc::ptr_eq(a, b),
            _ => self == other,
        }
    }

    /// jq's order, made total so that sorting can rely on it: NaN is below every other number.
    pub fn compare(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Number(a), Self::Number(b)) => compare_doubles(*a, *b),
            (Self::String(a), Self::String(b)) => a.cmp(b),
            (Self::Array(a), Self::Array(b)) if !Rc::ptr_eq(a, b) => {
                nested(|| compare_pairs(a.iter().zip(b.iter()))).then(a.len().cmp(&b.len()))
            }
            (Self::Object(a), Self::Object(b)) if !Rc::ptr_eq(a, b) => nested(|| compare_objects(a, b)),
            _ => match self.as_f64().zip(other.as_f64()) {
                Some((a, b)) => compare_doubles(a, b).then_with(|| number::compare_digits(self, other)),
                None => self.rank().cmp(&other.rank()),
            },
        }
    }

    /// The `<` operator, by which NaN is even less than itself.
    pub fn is_less(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Number(a), Self::Number(b)) => a < b || a.is_nan(),
            _ => self.compare(other).is_lt() && self != other,
        }
    }

    fn rank(&self) -> u8 {
        match self {
            Self::Null => 0,
            Self::Bool(truth) => 1 + u8::from(*truth),
            Self::Number(_) | Self::Literal(_) => 3,
            Self::String(_) => 4,
            Self::Array(_) => 5,
            Self::Object(_) => 6,
        }
    }
}

fn compare_doubles(a: f64, b: f64) -> Ordering {
    a.partial_cmp(&b).unwrap_or_else(|| b.is_nan().cmp(&a.is_nan()))
}

fn compare_pairs<'a>(pairs: impl Iterator<Item = (&'a Value, &'a Value)>) -> Ordering {
    pairs.map(|(a, b)| a.compare(b)).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

fn compare_objects(a: &Object, b: &Object) -> Ordering {
    let (a, b) = (a.sorted_members(), b.sorted_members());
    let by_keys = a.iter().map(|(key, _)| key).cmp(b.iter().map(|(key, _)| key));
    by_keys.then_with(|| compare_pairs(a.iter().zip(&b).map(|(a, b)| (&a.1, &b.1))))
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::String(a), Self::String(b)) => a == b,
            (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Literal(_), Self::Literal(_)) => self.compare(other).is_eq(),
            (Self::Array(a), Self::Array(b)) => Rc::ptr_eq(a, b) || nested(|| a[..] == b[..]),
            (Self::Object(a), Self::Object(b)) => {
                let same_members = || a.members().iter().all(|(key, value)| b.get(key) == Some(value));
                Rc::ptr_eq(a, b) || (a.members().len() == b.members().len() && nested(same_members))
            }
            _ => self.as_f64().is_some_and(|a| other.as_f64() == Some(a)),
        }
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self::Bool(truth)
    }
}

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Self::Number(count as f64)
    }
}

impl From<Str> for Value {
    fn from(text: Str) -> Self {
        Self::String(text)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}

impl From<Array> for Value {
    fn from(array: Array) -> Self {
        Self::Array(Rc::new(array))
    }
}

impl From<Vec<Value>> for Value {
    fn from(items: Vec<Value>) -> Self {
        Array::from(items).into()
    }
}

impl From<Object> for Value {
    fn from(object: Object) -> Self {
        Self::Object(Rc::new(object))
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        items.into_iter().map(Into::into).collect::<Vec<_>>().into()
    }
}
