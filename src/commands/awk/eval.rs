//! Working out expressions. There is a method for each thing that may be wanted of one (a number, text, a truth, a
//! value, or only its effect), so that most never become a [`Value`].

use std::borrow::Cow;
use std::cmp::Ordering;
use std::rc::Rc;
use std::sync::Arc;

use bstr::ByteSlice;

use super::array::Array;
use super::key::Key;
use super::machine::{Machine, Run, fail};
use super::tree::{Builtin, Comparison, Expr, Operator, Variable, slot};
use super::value::{ArrayRef, Value, to_number, whole_number, write_number};
use crate::error::{Error, Result};
use crate::stream::Limit;
use crate::text::regex::Regex;

impl Comparison {
    /// Of what is not a number, only `!=` holds.
    #[inline]
    pub fn holds(self, order: Option<Ordering>) -> bool {
        order.map_or(self.0[0] && self.0[2], |order| self.0[(order as isize + 1) as usize])
    }
}

impl Operator {
    #[inline]
    fn apply(self, left: f64, right: f64) -> Result<f64> {
        Ok(match self {
            Operator::Add => left + right,
            Operator::Subtract => left - right,
            Operator::Multiply => left * right,
            Operator::Divide | Operator::Remainder if right == 0.0 => {
                return Err(Error::invalid("division by zero attempted"));
            }
            Operator::Divide => left / right,
            // Dividing integers is several times quicker than `fmod`.
            Operator::Remainder
                if left > 0.0 && left as i64 as f64 == left && f64::from(right as i32) == right && left < 9e18 =>
            {
                (left as i64 % right as i64) as f64
            }
            Operator::Remainder => left % right,
            Operator::Power => left.powf(right),
        })
    }
}

#[inline]
fn scalar(value: &mut Value) -> Result<&mut Value> {
    if value.is_array() { Err(Error::invalid("attempt to use an array in a scalar context")) } else { Ok(value) }
}

#[inline]
fn as_array(value: &mut Value) -> Result<ArrayRef> {
    if let Value::Unset = value {
        *value = Value::Array(Rc::default());
    }
    let Value::Array(array) = value else { return Err(Error::invalid("attempt to use a scalar as an array")) };
    array.borrow_mut().is_typed = true;
    Ok(Rc::clone(array))
}

/// A copy of a scalar. An array that has no type yet stays with its variable.
#[inline]
fn copy(value: &mut Value) -> Result<Value> {
    Ok(if let Value::Array(_) = scalar(value)? { Value::Unset } else { value.clone() })
}

/// A place whose subscript or field number has been worked out.
pub enum Place {
    Variable(usize),
    FieldCount,
    Field(usize),
    Element(ArrayRef, Vec<u8>),
}

impl<'a> Machine<'a, '_> {
    #[inline]
    pub fn index(&self, variable: Variable) -> usize {
        match variable {
            Variable::Global(index) => index,
            Variable::Local(index) => self.frame + index,
        }
    }

    #[inline]
    pub fn array_at(&mut self, index: usize) -> Result<ArrayRef> {
        as_array(&mut self.variables[index])
    }

    #[inline]
    pub fn array(&mut self, expr: &'a Expr) -> Run<ArrayRef> {
        match expr {
            Expr::Variable(variable) => Ok(self.array_at(self.index(*variable))?),
            _ => self.inner_array(expr),
        }
    }

    fn inner_array(&mut self, expr: &'a Expr) -> Run<ArrayRef> {
        let Expr::Element(parts) = expr else { return fail("an array is needed here") };
        self.with_key(&parts[0], &parts[1], |array, key| as_array(array.element(key)?))
    }

    #[inline(always)]
    pub fn with_key<T>(
        &mut self,
        array: &'a Expr,
        key: &'a Expr,
        act: impl FnOnce(&mut Array, Key) -> Result<T>,
    ) -> Run<T> {
        let start = self.text.len();
        let number = match key {
            Expr::Field(number) => {
                let (number, array) = (self.field_number(number)?, self.array(array)?);
                return Ok(act(&mut array.borrow_mut(), Key::of(self.record.get(number)?))?);
            }
            Expr::Variable(it) if let Value::Number(number) = self.variables[self.index(*it)] => Some(number),
            _ if key.is_numeric() => Some(self.number(key)?),
            _ => self.push(key).map(|_| None)?,
        };
        let integer = number.filter(|&it| it as i64 as f64 == it && it < 9e18).map(|it| Key::Integer(it as i64));
        if let (Some(number), None) = (number, integer) {
            write_number(number, &self.conversion_format, &mut self.text);
        }
        let array = self.array(array)?;
        let result = act(&mut array.borrow_mut(), integer.unwrap_or_else(|| Key::of(&self.text[start..])));
        self.text.truncate(start);
        Ok(result?)
    }

    #[inline(always)]
    pub fn field_number(&mut self, expr: &'a Expr) -> Run<usize> {
        match self.number(expr)? as i64 {
            number @ 0.. => Ok(number as usize),
            number => fail(format!("attempt to access field {number}")),
        }
    }

    #[inline(always)]
    pub fn number(&mut self, expr: &'a Expr) -> Run<f64> {
        match expr {
            Expr::Number(number) => Ok(*number),
            Expr::Variable(it) if let Value::Number(number) = self.variables[self.index(*it)] => Ok(number),
            _ => self.compute(expr),
        }
    }

    fn compute(&mut self, expr: &'a Expr) -> Run<f64> {
        Ok(match expr {
            Expr::Arithmetic(operator, operands) => {
                operator.apply(self.number(&operands[0])?, self.number(&operands[1])?)?
            }
            Expr::Field(number) => {
                let number = self.field_number(number)?;
                match self.record.assigned(number) {
                    Some(value) => value.number(),
                    None => to_number(self.record.get(number)?),
                }
            }
            Expr::FieldCount => self.record.count()? as f64,
            Expr::Update { operator, operands, gives_old } => self.update(*operator, operands, *gives_old)?,
            Expr::Builtin(Builtin::Math(function), arguments) => function(self.number(&arguments[0])?),
            Expr::Builtin(Builtin::Numeric(function), arguments) => self.numeric_function(*function, arguments)?,
            Expr::Getline { from, target } => self.getline(from.as_ref(), target.as_deref())?,
            _ if expr.is_numeric() => u8::from(self.truth(expr)?).into(),
            _ if expr.is_textual() => self.with_text(expr, to_number)?,
            _ => self.value(expr)?.number(),
        })
    }

    #[inline]
    fn update(&mut self, operator: Operator, [place, operand]: &'a [Expr; 2], gives_old: bool) -> Run<f64> {
        let operand = self.number(operand)?;
        let change = |value: &mut Value| {
            let old = if let Value::Number(number) = value { *number } else { scalar(value)?.number() };
            let new = operator.apply(old, operand)?;
            if let Value::Number(number) = value {
                *number = new
            } else {
                *value = Value::Number(new)
            }
            Ok(if gives_old { old } else { new })
        };
        match place {
            Expr::Variable(it) if self.index(*it) >= slot::FILENAME => {
                let index = self.index(*it);
                Ok(change(&mut self.variables[index])?)
            }
            Expr::Element(parts) => self.with_key(&parts[0], &parts[1], |array, key| change(array.element(key)?)),
            _ => {
                let place = self.place(place)?;
                let mut value = self.load(&place)?;
                let result = change(&mut value)?;
                self.store_at(&place, value).map(|()| result)
            }
        }
    }

    /// Puts the text of an expression on the stack, and returns where it starts.
    pub fn push(&mut self, expr: &'a Expr) -> Run<usize> {
        let start = self.text.len();
        match expr {
            Expr::Text(text) => self.text.extend_from_slice(text),
            Expr::Field(number) => {
                let number = self.field_number(number)?;
                self.text.extend_from_slice(self.record.get(number)?);
            }
            Expr::Variable(variable) => {
                let index = self.index(*variable);
                scalar(&mut self.variables[index])?.write(&self.conversion_format, &mut self.text);
            }
            Expr::Concat(parts) => parts.iter().try_for_each(|part| self.push(part).map(drop))?,
            Expr::List(parts) => {
                for (index, part) in parts.iter().enumerate() {
                    if index > 0 {
                        self.variables[slot::SUBSEP].write(&self.conversion_format, &mut self.text);
                    }
                    self.push(part)?;
                }
            }
            Expr::Builtin(Builtin::Textual(function), arguments) => self.textual_function(*function, arguments)?,
            _ => self.value(expr)?.write(&self.conversion_format, &mut self.text),
        }
        if self.text.len() > self.longest_text { Err(Limit::String.exceeded().into()) } else { Ok(start) }
    }

    #[inline]
    pub fn with_text<T>(&mut self, expr: &'a Expr, act: impl FnOnce(&[u8]) -> T) -> Run<T> {
        match expr {
            Expr::Field(number) => {
                let number = self.field_number(number)?;
                Ok(act(self.record.get(number)?))
            }
            Expr::Variable(it) if let Value::Text(text) | Value::Input(text) = &self.variables[self.index(*it)] => {
                Ok(act(text))
            }
            _ => {
                let start = self.push(expr)?;
                let result = act(&self.text[start..]);
                self.text.truncate(start);
                Ok(result)
            }
        }
    }

    pub fn owned_text(&mut self, expr: &'a Expr) -> Run<Vec<u8>> {
        self.with_text(expr, <[u8]>::to_vec)
    }

    pub fn value(&mut self, expr: &'a Expr) -> Run<Value> {
        Ok(match expr {
            Expr::Text(text) => Value::Text(Rc::clone(text)),
            Expr::TypedRegex(source) => Value::Regex(Rc::clone(source)),
            Expr::Variable(variable) => {
                let index = self.index(*variable);
                copy(&mut self.variables[index])?
            }
            Expr::Element(parts) => self.with_key(&parts[0], &parts[1], |array, key| copy(array.element(key)?))?,
            Expr::Field(number) => self.field_number(number).and_then(|number| self.load(&Place::Field(number)))?,
            Expr::Assign(parts) => {
                let value = self.value(&parts[1])?;
                self.store(&parts[0], value.clone()).map(|()| value)?
            }
            Expr::Append(variable, _) => self.effect(expr).map(|()| self.variables[self.index(*variable)].clone())?,
            Expr::Choose(parts) => {
                self.truth(&parts[0]).and_then(|is_so| self.value(&parts[if is_so { 1 } else { 2 }]))?
            }
            Expr::Call(function, arguments) => self.call(*function, arguments)?,
            Expr::CallNamed(name, arguments) => match self.owned_text(name)? {
                name if let Some(function) = self.function_named(&name) => self.call(function, arguments)?,
                name => return fail(format!("function `{}' not defined", name.as_bstr())),
            },
            _ if expr.is_textual() => self.with_text(expr, Value::text)?,
            _ => Value::Number(self.number(expr)?),
        })
    }

    pub fn effect(&mut self, expr: &'a Expr) -> Run<()> {
        match expr {
            Expr::Update { operator, operands, .. } => self.update(*operator, operands, false).map(drop),
            Expr::Assign(parts) => match &**parts {
                [
                    Expr::Variable(it),
                    source @ (Expr::Field(_) | Expr::Concat(_) | Expr::Builtin(Builtin::Textual(_), _)),
                ] if self.index(*it) >= slot::FILENAME && !self.record.has_assignments() => {
                    let (start, index) = (self.push(source)?, self.index(*it));
                    scalar(&mut self.variables[index])?.set_text(&self.text[start..], matches!(source, Expr::Field(_)));
                    self.text.truncate(start);
                    Ok(())
                }
                [place, source] => self.value(source).and_then(|value| self.store(place, value)),
            },
            Expr::Append(variable, parts) => {
                let (start, index) = (self.text.len(), self.index(*variable));
                parts.iter().try_for_each(|part| self.push(part).map(drop))?;
                let mut text = match std::mem::take(scalar(&mut self.variables[index])?) {
                    Value::Text(text) | Value::Input(text) => text,
                    other => Rc::new(self.text_of(&other)),
                };
                Limit::String.check(text.len() + self.text.len() - start)?;
                let copied = if Rc::strong_count(&text) == 1 { 0 } else { text.len() };
                super::memory::note_made(copied + self.text.len() - start);
                Rc::make_mut(&mut text).extend_from_slice(&self.text[start..]);
                self.text.truncate(start);
                self.variables[index] = Value::Text(text);
                Ok(())
            }
            _ => self.value(expr).map(drop),
        }
    }

    pub fn truth(&mut self, expr: &'a Expr) -> Run<bool> {
        Ok(match expr {
            Expr::Compare(comparison, operands) => comparison.holds(self.compare(operands)?),
            Expr::Regex(_) => self.regex_of(expr)?.is_match(self.record.get(0)?)?,
            Expr::Matches(operands) => {
                let regex = self.regex_of(&operands[1])?;
                self.with_text(&operands[0], |text| regex.is_match(text))??
            }
            Expr::Not(inner) => !self.truth(inner)?,
            Expr::All(parts) | Expr::Any(parts) => {
                let decisive = matches!(expr, Expr::Any(_));
                for part in parts {
                    if self.truth(part)? == decisive {
                        return Ok(decisive);
                    }
                }
                !decisive
            }
            Expr::In(parts) => {
                self.with_key(&parts[1], &parts[0], |array, key| Ok(array.elements.contains_key(&key)))?
            }
            _ if expr.is_numeric() => self.number(expr)? != 0.0,
            _ => self.value(expr)?.is_true(),
        })
    }

    #[inline]
    fn compare(&mut self, [left, right]: &'a [Expr; 2]) -> Run<Option<Ordering>> {
        let is_number = |machine: &Self, expr: &Expr| match expr {
            Expr::Variable(it) => matches!(machine.variables[machine.index(*it)], Value::Number(_)),
            _ => expr.is_numeric(),
        };
        match (left, right) {
            _ if is_number(self, left) && is_number(self, right) => {
                Ok(self.number(left)?.partial_cmp(&self.number(right)?))
            }
            (_, Expr::Text(text)) if !self.regex_options.ignore_case => {
                self.with_text(left, |left| Some(left.cmp(text)))
            }
            (Expr::Field(number), Expr::Number(right)) if !self.record.has_assignments() => {
                let number = self.field_number(number)?;
                match whole_number(self.record.get(number)?) {
                    Some(left) => Ok(left.partial_cmp(right)),
                    None => self.load(&Place::Field(number)).map(|left| self.order(&left, &Value::Number(*right))),
                }
            }
            _ => {
                let (left, right) = (self.value(left)?, self.value(right)?);
                Ok(self.order(&left, &right))
            }
        }
    }

    pub fn order(&self, left: &Value, right: &Value) -> Option<Ordering> {
        match (left, right) {
            _ if let Some(left) = left.numeric()
                && let Some(right) = right.numeric() =>
            {
                left.partial_cmp(&right)
            }
            _ if self.regex_options.ignore_case => {
                Some(self.text_of(left).to_lowercase().cmp(&self.text_of(right).to_lowercase()))
            }
            (Value::Number(_), _) | (_, Value::Number(_)) => Some(self.text_of(left).cmp(&self.text_of(right))),
            _ => Some(left.bytes().cmp(right.bytes())),
        }
    }

    #[inline]
    pub fn regex_of(&mut self, expr: &'a Expr) -> Run<Cow<'a, Arc<Regex>>> {
        Ok(match expr {
            Expr::Regex(literal) if !self.regex_options.ignore_case => Cow::Borrowed(&literal.exact),
            Expr::Regex(literal) => match literal.folded.get() {
                Some(folded) => Cow::Borrowed(folded),
                None => {
                    self.regex(&literal.source).map(|folded| Cow::Borrowed(literal.folded.get_or_init(|| folded)))?
                }
            },
            _ => {
                let start = self.push(expr)?;
                let regex = self.regex(&self.text[start..])?;
                self.text.truncate(start);
                Cow::Owned(regex)
            }
        })
    }

    /// The place that an expression names.
    pub fn place(&mut self, expr: &'a Expr) -> Run<Place> {
        Ok(match expr {
            Expr::Variable(variable) => Place::Variable(self.index(*variable)),
            Expr::FieldCount => Place::FieldCount,
            Expr::Field(number) => Place::Field(self.field_number(number)?),
            Expr::Element(parts) => Place::Element(self.array(&parts[0])?, self.owned_text(&parts[1])?),
            _ => return fail("only a variable, a field or an element can be changed"),
        })
    }

    pub fn load(&mut self, place: &Place) -> Run<Value> {
        Ok(match place {
            Place::Variable(index) => copy(&mut self.variables[*index])?,
            Place::FieldCount => Value::Number(self.record.count()? as f64),
            Place::Field(number) if let Some(value) = self.record.assigned(*number) => value.clone(),
            Place::Field(number) => Value::input(self.record.get(*number)?),
            Place::Element(array, key) => copy(array.borrow_mut().element(Key::of(key))?)?,
        })
    }

    #[inline]
    pub fn store(&mut self, place: &'a Expr, value: Value) -> Run<()> {
        match place {
            Expr::Variable(variable) => self.set_variable(self.index(*variable), value),
            Expr::Element(parts) => {
                self.with_key(&parts[0], &parts[1], |array, key| scalar(array.element(key)?).map(|it| *it = value))
            }
            _ => self.place(place).and_then(|place| self.store_at(&place, value)),
        }
    }

    pub fn store_at(&mut self, place: &Place, value: Value) -> Run<()> {
        match place {
            Place::Variable(index) => self.set_variable(*index, value)?,
            Place::FieldCount if value.number() < 0.0 => return fail("NF set to negative value"),
            Place::FieldCount => self.record.set_count(value.number() as usize)?,
            Place::Field(number) => {
                let start = self.text.len();
                value.write(&self.conversion_format, &mut self.text);
                self.record.set_field(*number, &self.text[start..], value)?;
                self.text.truncate(start);
            }
            Place::Element(array, key) => *scalar(array.borrow_mut().element(Key::of(key))?)? = value,
        }
        Ok(())
    }
}
