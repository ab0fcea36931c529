//! Evaluating arithmetic, in wrapping 64-bit integers.

use bstr::ByteSlice;

use super::flow::{Flow, Stop, invalid};
use super::variables::{Key, Value};
use super::{Interpreter, Setting};
use crate::error::Error;
use crate::stream;
use crate::syntax::arithmetic::{self, Expression, Fault, Operator, Step, Target};
use crate::syntax::{Arithmetic, Name, Text};

/// How many variables bash follows when each one's value is an expression that names the next.
const MOST_EXPRESSIONS: usize = 1024;

fn describe(fault: Fault, text: &[u8]) -> Stop {
    let token = text.get(fault.at..).unwrap_or(text).as_bstr();
    Error::invalid(format!("{} (error token is \"{token}\")", fault.problem)).about(text.trim_ascii_start()).into()
}

/// The value of a plain decimal number, which is what nearly every variable in an expression holds.
#[inline]
fn decimal(text: &[u8]) -> Option<i64> {
    let (sign, digits) = text.strip_prefix(b"-").map_or((1, text), |digits| (-1, digits));
    if !matches!(digits, [b'0'] | [b'1'..=b'9', ..]) || digits.len() > 18 {
        return None;
    }
    digits
        .iter()
        .try_fold(0, |value, digit| digit.is_ascii_digit().then(|| value * 10 + sign * i64::from(digit - b'0')))
}

impl Interpreter {
    #[inline]
    pub(super) fn arithmetic(&mut self, arithmetic: &Arithmetic) -> Flow<i64> {
        match &arithmetic.expression {
            Some(expression) => self.evaluate(expression, &arithmetic.word.source),
            None => {
                let text = self.expand_arithmetic(&arithmetic.word)?;
                self.evaluate_text(&text)
            }
        }
    }

    /// `$((…))`. As in bash, an error abandons the line but does not trigger `set -e`.
    #[inline]
    pub(super) fn arithmetic_expansion(&mut self, arithmetic: &Arithmetic) -> Flow<i64> {
        let value = self.arithmetic(arithmetic);
        self.attempt("", value)?.ok_or_else(|| if self.on(Setting::POSIX) { Stop::Fail } else { Stop::Abort })
    }

    pub(super) fn evaluate_text(&mut self, text: &[u8]) -> Flow<i64> {
        if let Some(number) = decimal(text) {
            return Ok(number);
        }
        stream::check()?;
        if self.depth.expressions >= MOST_EXPRESSIONS {
            return Err(describe(Fault { problem: "expression recursion level exceeded", at: 0 }, text));
        }
        let expression = arithmetic::parse(text).map_err(|fault| describe(fault, text))?;
        self.depth.expressions += 1;
        let result = self.deeper(|shell| shell.evaluate(&expression, text));
        self.depth.expressions -= 1;
        result
    }

    /// Reports an error that even `(( ))` and builtins can't turn into a status.
    pub(super) fn unrecoverable(&self, stop: Stop) -> Stop {
        self.attempt::<()>("", Err(stop)).err().unwrap_or(self.abandon())
    }

    #[inline]
    fn evaluate(&mut self, expression: &Expression, text: &[u8]) -> Flow<i64> {
        match expression {
            Expression::Number(number) => Ok(*number),
            Expression::Variable(Target { name, subscript: None }) => self.operand(name, None),
            _ => self.deeper(|shell| shell.operate(expression, text)),
        }
    }

    fn operate(&mut self, expression: &Expression, text: &[u8]) -> Flow<i64> {
        match expression {
            Expression::Number(number) => Ok(*number),
            Expression::Variable(target) => match self.target_key(target) {
                Err(Stop::Error(error)) => Ok(self.report(error).map(|_| 0)?),
                key => self.operand(&target.name, key?.as_ref()),
            },
            Expression::Unary(sign, operand) => self.evaluate(operand, text).map(|value| match sign {
                b'-' => value.wrapping_neg(),
                b'!' => i64::from(value == 0),
                b'~' => !value,
                _ => value,
            }),
            Expression::Chain(first, steps) => {
                let first = self.evaluate(first, text)?;
                steps.iter().try_fold(first, |left, step| self.step(left, step, text))
            }
            Expression::Conditional(parts) => {
                let branch = if self.evaluate(&parts[0], text)? != 0 { 1 } else { 2 };
                self.evaluate(&parts[branch], text)
            }
            Expression::Assign(target, step) if step.operator == Operator::Right => {
                let value = self.evaluate(&step.operand, text)?;
                let key = self.target_key(target)?;
                self.store_number(&target.name, key, value)
            }
            Expression::Assign(target, step) => {
                let key = self.target_key(target)?;
                let old = self.operand(&target.name, key.as_ref())?;
                let value = self.step(old, step, text)?;
                self.store_number(&target.name, key, value)
            }
            Expression::Increment { target, by, postfix } => {
                let key = self.target_key(target)?;
                let old = self.operand(&target.name, key.as_ref())?;
                self.store_number(&target.name, key, old.wrapping_add(*by)).map(|new| if *postfix { old } else { new })
            }
        }
    }

    #[inline]
    fn step(&mut self, left: i64, step: &Step, text: &[u8]) -> Flow<i64> {
        match (step.operator, left) {
            (Operator::And, 0) => Ok(0),
            (Operator::Or, _) if left != 0 => Ok(1),
            (operator, _) => {
                let right = self.evaluate(&step.operand, text)?;
                apply(operator, left, right).map_err(|problem| describe(Fault { problem, at: step.at }, text))
            }
        }
    }

    #[inline]
    fn target_key(&mut self, target: &Target) -> Flow<Option<Key>> {
        let Some(subscript) = &target.subscript else { return Ok(None) };
        Ok(Some(self.key(&target.name, subscript)?.ok_or_else(|| invalid(target.name.text(), "bad array subscript"))?))
    }

    #[inline]
    fn operand(&mut self, name: &Name, key: Option<&Key>) -> Flow<i64> {
        let number = self.variables.get(name).filter(|_| key.is_none()).and_then(|variable| match &variable.value {
            Value::Number(number) => Some(*number),
            Value::Text(text) => decimal(text),
            _ => None,
        });
        number.map_or_else(|| self.expression_in(name, key), Ok)
    }

    /// The value of a variable or an element that may hold any expression.
    fn expression_in(&mut self, name: &Name, key: Option<&Key>) -> Flow<i64> {
        let text = match key {
            Some(key) => self.value(name)?.element(key),
            None => self.scalar(name)?,
        };
        if text.is_none()
            && self.on(Setting::NOUNSET)
            && !self.variable(&self.holder(name)).is_some_and(|found| found.is_set())
        {
            return Err(self.fail(invalid(name.text(), "unbound variable")));
        }
        text.map_or(Ok(0), |text| self.evaluate_text(&text))
    }

    #[inline]
    fn store_number(&mut self, name: &Name, key: Option<Key>, value: i64) -> Flow<i64> {
        match key {
            Some(key) => self.assign_key(name, key, Text::number(value), false),
            None => self.assign(name, Value::Number(value), false),
        }
        .map(|()| value)
    }
}

#[inline]
fn apply(operator: Operator, left: i64, right: i64) -> Result<i64, &'static str> {
    Ok(match operator {
        Operator::Divide | Operator::Remainder if right == 0 => return Err("division by 0"),
        Operator::Power if right < 0 => return Err("exponent less than 0"),
        Operator::Right => right,
        Operator::Or | Operator::And => i64::from(right != 0),
        Operator::BitOr => left | right,
        Operator::BitXor => left ^ right,
        Operator::BitAnd => left & right,
        Operator::Equal => i64::from(left == right),
        Operator::NotEqual => i64::from(left != right),
        Operator::Less => i64::from(left < right),
        Operator::LessOrEqual => i64::from(left <= right),
        Operator::Greater => i64::from(left > right),
        Operator::GreaterOrEqual => i64::from(left >= right),
        Operator::ShiftLeft => left.wrapping_shl(right as u32),
        Operator::ShiftRight => left.wrapping_shr(right as u32),
        Operator::Add => left.wrapping_add(right),
        Operator::Subtract => left.wrapping_sub(right),
        Operator::Multiply => left.wrapping_mul(right),
        Operator::Divide => left.wrapping_div(right),
        Operator::Remainder => left.wrapping_rem(right),
        Operator::Power => (0..63).rev().fold(1i64, |power, bit| {
            power.wrapping_mul(power).wrapping_mul(if right >> bit & 1 == 1 { left } else { 1 })
        }),
    })
}
