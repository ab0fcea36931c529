//! `printf` and `sprintf`.

use bstr::ByteSlice;
use smallvec::SmallVec;

use super::machine::{Machine, Run, fail};
use super::tree::Expr;
use super::value::{Value, write_number};
use crate::stream::Limit;
use crate::text::printf::Spec;

impl<'a> Machine<'a, '_> {
    /// Puts the formatted arguments on the stack of text.
    pub fn format(&mut self, arguments: &'a [Expr]) -> Run<()> {
        let values = arguments.iter().map(|it| self.value(it)).collect::<Run<SmallVec<Value, 8>>>()?;
        let format =
            if let Value::Number(_) = values[0] { Value::text(&self.text_of(&values[0])) } else { values[0].clone() };
        let (mut rest, mut used) = (format.bytes(), 0);
        while let Some(at) = rest.find_byte(b'%') {
            let (mut number, skipped) = argument_number(&rest[at + 1..]).unzip();
            let start = at + 1 + skipped.unwrap_or(0);
            let Some((mut spec, length)) = Spec::parse_c(&rest[start..]) else { break };
            let mut next = || {
                used = number.take().unwrap_or(used + 1);
                values.get(used).map_or_else(|| fail("not enough arguments to satisfy format string"), Ok)
            };
            let (plain, conversion);
            (plain, rest) = rest.split_at(at);
            (conversion, rest) = rest.split_at(start - at + length);
            self.text.extend_from_slice(plain);
            if spec.star_width {
                spec.set_width(next()?.number() as i64);
            }
            if spec.star_precision {
                spec.set_precision(next()?.number() as i64);
            }
            if spec.size().saturating_add(self.text.len()) > self.longest_text {
                return Err(Limit::String.exceeded().into());
            }
            match spec.conversion {
                b'%' => self.text.push(b'%'),
                b's' | b'c' => self.format_text(spec, next()?),
                b'd' | b'i' | b'o' | b'u' | b'x' | b'X' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G' | b'a' | b'A' => {
                    format_number(spec, next()?.number(), &mut self.text);
                }
                b'$' => return fail("only a conversion's own argument can be numbered, and from 1"),
                _ => self.text.extend_from_slice(conversion),
            }
        }
        self.text.extend_from_slice(rest);
        Ok(())
    }

    fn format_text(&mut self, mut spec: Spec, value: &Value) {
        let by_bytes = self.regex_options.bytes;
        let converted = match (spec.conversion, value) {
            (b'c', _) if let Some(code) = value.numeric() => match char::from_u32(code as u32).filter(|_| !by_bytes) {
                Some(character) => Some(character.to_string().into_bytes()),
                None => Some(vec![code as i64 as u8]),
            },
            (b'c', _) if value.bytes().is_empty() => Some(vec![0]),
            (_, Value::Number(_)) => Some(self.text_of(value)),
            _ => None,
        };
        if spec.conversion == b'c' {
            spec.precision = Some(1);
        }
        let text = converted.as_deref().unwrap_or(value.bytes());
        if by_bytes { spec.text(text, &mut self.text) } else { spec.characters(text, &mut self.text) }
    }
}

/// The `2` of `%2$s`, and the length of `2$`.
fn argument_number(text: &[u8]) -> Option<(usize, usize)> {
    let (digits, rest) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let number = rest.starts_with(b"$").then(|| digits.to_str().ok()?.parse().ok())??;
    (number > 0).then_some((number, digits.len() + 1))
}

fn format_number(spec: Spec, number: f64, out: &mut Vec<u8>) {
    match spec.conversion {
        _ if !number.is_finite() => {
            let mut name = Vec::new();
            write_number(number, &spec, &mut name);
            spec.pad(&name, name.len(), out);
        }
        b'o' | b'u' | b'x' | b'X' if (0.0..u64::MAX as f64).contains(&number) => spec.unsigned(number as u64, out),
        b'd' | b'i' | b'o' | b'u' | b'x' | b'X' if number.abs() < i64::MAX as f64 => spec.signed(number as i64, out),
        b'd' | b'i' => Spec { conversion: b'f', precision: Some(0), ..spec }.float(number, out),
        b'o' | b'u' | b'x' | b'X' => Spec { conversion: b'g', ..spec }.float(number, out),
        _ => spec.float(number, out),
    }
}
