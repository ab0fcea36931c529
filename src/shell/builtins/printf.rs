//! `printf`.

use bstr::ByteSlice;
use jiff::Timestamp;

use super::flags::{Flags, usage};
use crate::command::Status;
use crate::error::{Error, Result};
use crate::shell::flow::invalid;
use crate::shell::variables::not_identifier;
use crate::shell::{Flow, Interpreter};
use crate::stream::{self, CHUNK, Limit};
use crate::syntax::{Parser, Text, is_name, name_length};
use crate::text::escape::{self, Dialect};
use crate::text::printf::Spec;
use crate::text::quote;

struct Printer<'a> {
    shell: &'a mut Interpreter,
    arguments: &'a [Text],
    out: Vec<u8>,
    status: Status,
    /// The output goes to stdout, and not into a variable.
    streaming: bool,
}

pub fn printf(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let (flags, operands) = Flags::parse(arguments, "v:")?;
    let variable = flags.value(b'v');
    if let Some(name) =
        variable.filter(|name| !is_name(name) && (name_length(name) == 0 || Parser::reference(name).is_none()))
    {
        return Ok(shell.complain(not_identifier(name)).map(|_| 2)?);
    }
    let (format, arguments) = operands.split_first().ok_or_else(usage)?;
    let mut printer =
        Printer { shell, arguments, out: Vec::with_capacity(64), status: 0, streaming: variable.is_none() };
    let result = printer.print_all(format);
    let Printer { shell, mut out, status, .. } = printer;
    match variable {
        Some(name) => {
            out.truncate(out.find_byte(0).unwrap_or(out.len()));
            shell.assign_to(&name.into(), out.into())?;
        }
        None => shell.print(&out)?,
    }
    result.map(|()| status)
}

impl<'a> Printer<'a> {
    /// Uses the format again for as long as it takes arguments and some are left.
    fn print_all(&mut self, format: &[u8]) -> Flow<()> {
        loop {
            let before = self.arguments.len();
            if !self.print_once(format)? || self.arguments.is_empty() || self.arguments.len() == before {
                return Ok(());
            }
            stream::check()?;
            if self.streaming && self.out.len() >= CHUNK {
                self.shell.print(&std::mem::take(&mut self.out))?;
            }
        }
    }

    /// Returns false if `\c` ended the output.
    fn print_once(&mut self, mut format: &[u8]) -> Flow<bool> {
        while let Some(&byte) = format.split_off_first() {
            match byte {
                b'\\' => format = &format[escape::decode_one(format, Dialect::Format, &mut self.out).unwrap_or(0)..],
                b'%' if format.starts_with(b"%") => self.out.extend(format.split_off_first()),
                b'%' => {
                    let missing = || invalid(format!("`%{}'", format.as_bstr()), "missing format character");
                    let (spec, used) = Spec::parse_c(format).ok_or_else(missing)?;
                    format = &format[used..];
                    if !self.convert(spec, &mut format)? {
                        return Ok(false);
                    }
                }
                _ => self.out.push(byte),
            }
        }
        Ok(true)
    }

    fn convert(&mut self, mut spec: Spec, format: &mut &[u8]) -> Flow<bool> {
        if spec.star_width {
            spec.set_width(self.signed()?);
        }
        if spec.star_precision {
            spec.set_precision(self.signed()?);
        }
        Limit::String.check(self.out.len().saturating_add(spec.size()))?;
        match spec.conversion {
            b's' => spec.text(self.next(), &mut self.out),
            b'c' => spec.pad(self.next().get(..1).unwrap_or(b"\0"), 1, &mut self.out),
            b'd' | b'i' => spec.signed(self.signed()?, &mut self.out),
            b'o' | b'u' | b'x' | b'X' => {
                let value = self.integer()?;
                spec.unsigned(
                    if value.unsigned_abs() > u64::MAX.into() { u64::MAX } else { value as u64 },
                    &mut self.out,
                )
            }
            b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G' => self.float(&spec)?,
            b'q' => spec.text(&quote::backslashed(self.next()), &mut self.out),
            b'Q' => {
                let text = self.next();
                let quoted = quote::backslashed(&text[..text.len().min(spec.precision.unwrap_or(usize::MAX))]);
                spec.pad(&quoted, quoted.len(), &mut self.out);
            }
            b'b' => {
                let mut decoded = Vec::new();
                let goes_on = escape::decode(self.next(), Dialect::Argument, &mut decoded);
                spec.text(&decoded, &mut self.out);
                return Ok(goes_on);
            }
            b'n' => {
                let name = self.next().into();
                self.shell.assign_to(&name, Text::number(self.out.len()))?;
            }
            b'(' => self.time(&spec, format)?,
            other => return Err(invalid([b'`', other, b'\''], "invalid format character").into()),
        }
        Ok(true)
    }

    /// Reports a bad argument, after the whole lines that came before it.
    fn complain(&mut self, error: Error) -> Result<()> {
        if let Some(end) = self.out.rfind_byte(b'\n').filter(|_| self.streaming) {
            self.shell.print(self.out.drain(..=end).as_slice())?;
        }
        self.shell.complain(error).map(|status| self.status = status)
    }

    fn next(&mut self) -> &'a [u8] {
        self.arguments.split_off_first().map_or(b"", |argument| argument)
    }

    fn signed(&mut self) -> Result<i64> {
        let text = self.arguments.first();
        let value = self.integer()?;
        if let (Err(_), Some(text)) = (i64::try_from(value), text) {
            self.shell.warn(format!("printf: warning: {text}: Numerical result out of range"));
        }
        Ok(value.clamp(i64::MIN.into(), i64::MAX.into()) as i64)
    }

    /// As `strtol` reads the next argument, or the code of the character after a quote.
    fn integer(&mut self) -> Result<i128> {
        let text = self.next();
        if let [b'\'' | b'"', rest @ ..] = text {
            let character = bstr::decode_utf8(rest).0.filter(|first| first.is_ascii() || !self.shell.counts_bytes());
            return Ok(character.map_or(rest.first().copied().unwrap_or(0).into(), u32::from).into());
        }
        let (sign, digits) = match text.trim_ascii_start() {
            [b'-', digits @ ..] => (-1, digits),
            [b'+', digits @ ..] | digits => (1, digits),
        };
        let (radix, digits, problem) = match digits {
            [b'0', b'x' | b'X', digits @ ..] => (16, digits, "invalid hex number"),
            [b'0', b'0'..=b'9', ..] => (8, digits, "invalid octal number"),
            _ => (10, digits, "invalid number"),
        };
        let valid = digits.iter().map_while(|&digit| char::from(digit).to_digit(radix));
        let (value, count) = valid.fold((0i128, 0), |(value, count), digit| {
            (value.saturating_mul(radix.into()).saturating_add(digit.into()), count + 1)
        });
        if count < digits.len() || (count == 0 && !text.is_empty()) {
            self.complain(invalid(text, problem))?;
        }
        Ok(sign * value)
    }

    fn float(&mut self, spec: &Spec) -> Result<()> {
        let text = self.arguments.first().map_or(&b""[..], |text| text.trim_ascii_start());
        if let Some(value) = hexadecimal_float(text) {
            self.next();
            spec.float(value, &mut self.out);
            return Ok(());
        }
        if matches!(text, [] | [b'\'' | b'"', ..] | [b'0', b'x' | b'X', ..]) {
            spec.float(self.integer()? as f64, &mut self.out);
            return Ok(());
        }
        let whole = self.next();
        if spec.long_double(text, &mut self.out) {
            return Ok(());
        }
        let parse = |length: usize| Some((length, text[..length].to_str().ok()?.parse::<f64>().ok()?));
        let (length, value) = (1..=text.len().min(400)).rev().find_map(parse).unwrap_or((0, 0.0));
        if length < text.len() {
            self.complain(invalid(whole, "invalid number"))?;
        }
        spec.float(value, &mut self.out);
        Ok(())
    }

    /// `%(FORMAT)T`, where `format` starts after the parenthesis.
    fn time(&mut self, spec: &Spec, format: &mut &[u8]) -> Result<()> {
        let (layout, rest) =
            format.split_once_str(")T").ok_or_else(|| Error::invalid("`(': invalid time format specification"))?;
        *format = rest;
        let moment = match if self.arguments.is_empty() { -1 } else { self.signed()? } {
            -1 => Timestamp::now(),
            -2 => Timestamp::now().checked_sub(self.shell.clock.0.elapsed()).unwrap_or(Timestamp::UNIX_EPOCH),
            seconds => {
                Timestamp::from_second(seconds).map_err(|_| invalid(seconds.to_string(), "time out of range"))?
            }
        };
        spec.text(&self.shell.format_time(if layout.is_empty() { b"%X" } else { layout }, moment)?, &mut self.out);
        Ok(())
    }
}

/// A number such as `0x1.8p3`.
fn hexadecimal_float(text: &[u8]) -> Option<f64> {
    let unsigned = text.strip_prefix(b"-").unwrap_or(text);
    let number = unsigned.strip_prefix(b"0x").or(unsigned.strip_prefix(b"0X"))?.to_str().ok()?;
    let (mantissa, exponent) = number.split_once(['p', 'P']).unwrap_or((number, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = u128::from_str_radix(&[whole, fraction].concat(), 16).ok()?;
    let exponent = exponent.parse::<i32>().ok()?.checked_sub(i32::try_from(4 * fraction.len()).ok()?)?;
    Some(digits as f64 * 2f64.powi(exponent) * if unsigned.len() < text.len() { -1.0 } else { 1.0 })
}
