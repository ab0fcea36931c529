//! The built-in functions for numbers, arrays, times and plain text.

use bstr::ByteSlice;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::key::Key;
use super::lex::literal_number;
use super::machine::{Machine, Run, fail};
use super::random::Random;
use super::record::advance;
use super::tree::{Expr, Numeric, Textual, slot};
use super::value::Value;
use crate::error::Error;
use crate::text::{case, time};

impl<'a> Machine<'a, '_> {
    pub fn count_characters(&self) -> fn(&[u8]) -> usize {
        if self.regex_options.bytes {
            <[u8]>::len
        } else {
            |text| if text.is_ascii() { text.len() } else { text.chars().count() }
        }
    }

    #[inline(never)]
    pub fn numeric_function(&mut self, function: Numeric, arguments: &'a [Expr]) -> Run<f64> {
        let count_characters = self.count_characters();
        Ok(match (function, arguments) {
            (Numeric::Length, []) => count_characters(self.record.get(0)?) as f64,
            (Numeric::Length, [it @ (Expr::Variable(_) | Expr::Element(_))]) => match self.argument(it)? {
                Value::Array(array) => array.borrow().elements.len() as f64,
                number @ Value::Number(_) => self.text_of(&number).len() as f64,
                text => count_characters(text.bytes()) as f64,
            },
            (Numeric::Length, _) => self.with_text(&arguments[0], count_characters)? as f64,
            (Numeric::Index, _) => {
                let (start, middle) = (self.push(&arguments[0])?, self.push(&arguments[1])?);
                if self.regex_options.ignore_case {
                    self.text[start..].make_ascii_lowercase();
                }
                let (text, wanted) = self.text[start..].split_at(middle - start);
                let place = text.find(wanted).map_or(0, |at| count_characters(&text[..at]) + 1);
                self.text.truncate(start);
                place as f64
            }
            (Numeric::Split | Numeric::Patsplit, _) => self.split(arguments, matches!(function, Numeric::Patsplit))?,
            (Numeric::Sub | Numeric::Gsub, _) => self.substitute(arguments, matches!(function, Numeric::Gsub))?,
            (Numeric::Match, _) => self.find_match(arguments)?,
            (Numeric::Atan2, _) => self.number(&arguments[0])?.atan2(self.number(&arguments[1])?),
            (Numeric::Rand, _) => self.random.get_or_insert_with(|| Random::new(self.seed as i64 as u32)).next(),
            (Numeric::Srand, _) => {
                let seed = arguments.first().map_or(Ok(now()), |seed| self.number(seed))?.trunc();
                self.random = None;
                std::mem::replace(&mut self.seed, seed)
            }
            (Numeric::System, _) => self.owned_text(&arguments[0]).and_then(|command| Ok(self.system(&command)?))?,
            (Numeric::Close, _) => self.owned_text(&arguments[0]).and_then(|name| Ok(self.close(&name)?))?,
            (Numeric::Fflush, _) => {
                arguments.iter().try_for_each(|name| self.effect(name))?;
                self.flush_all().map(|()| 0.0)?
            }
            (Numeric::Asort | Numeric::Asorti, _) => self.sort(arguments, matches!(function, Numeric::Asorti))?,
            (Numeric::Systime, _) => now(),
            (Numeric::Mktime, _) => {
                let (text, zone) = (self.owned_text(&arguments[0])?, self.zone(arguments.get(1))?);
                make_time(&text, &zone).unwrap_or(-1.0)
            }
            (Numeric::Strtonum, _) => match self.value(&arguments[0])? {
                Value::Number(number) => number,
                text => literal_number(text.bytes().trim_ascii_start()).0,
            },
            (Numeric::IsArray, _) => u8::from(self.argument(&arguments[0])?.is_array()).into(),
            (Numeric::Bits(combine), _) => {
                let mut bits = None;
                for argument in arguments {
                    let number @ 0.0.. = self.number(argument)? else {
                        return fail("bit functions take no negative values");
                    };
                    bits = Some(bits.map_or(number as u64, |bits| combine(bits, number as u64)));
                }
                bits.unwrap_or(0) as f64
            }
        })
    }

    /// Puts the function's result on the stack of text.
    #[inline(never)]
    pub fn textual_function(&mut self, function: Textual, arguments: &'a [Expr]) -> Run<()> {
        match function {
            Textual::Substr => self.substring(arguments)?,
            Textual::Sprintf => self.format(arguments)?,
            Textual::Gensub => self.general_substitute(arguments)?,
            Textual::Tolower | Textual::Toupper => {
                let start = self.push(&arguments[0])?;
                let text = &mut self.text[start..];
                match (function, self.regex_options.bytes || text.is_ascii()) {
                    (Textual::Tolower, true) => text.make_ascii_lowercase(),
                    (_, true) => text.make_ascii_uppercase(),
                    (Textual::Tolower, false) => case::push_lower(&self.text.split_off(start), &mut self.text),
                    (_, false) => case::push_upper(&self.text.split_off(start), &mut self.text),
                }
            }
            Textual::Strftime => {
                let format =
                    arguments.first().map_or(Ok(b"%a %b %e %H:%M:%S %Z %Y".to_vec()), |it| self.owned_text(it))?;
                let seconds = arguments.get(1).map_or(Ok(now()), |seconds| self.number(seconds))?;
                let moment = Timestamp::from_second(seconds as i64)
                    .map_err(|_| Error::invalid("strftime: time out of range"))?;
                let zone = self.zone(arguments.get(2))?;
                time::format(&mut self.text, &format, &moment.to_zoned_datetime(zone))?;
            }
            Textual::Typeof => {
                let name = match self.argument(&arguments[0])? {
                    array if array.is_array() => "array",
                    Value::Unset | Value::Array(_) => "untyped",
                    Value::Number(_) => "number",
                    Value::Regex(_) => "regexp",
                    text if text.numeric().is_some() => "strnum",
                    _ => "string",
                };
                self.text.extend_from_slice(name.as_bytes());
            }
        }
        Ok(())
    }

    fn zone(&mut self, is_utc: Option<&'a Expr>) -> Run<TimeZone> {
        if is_utc.map_or(Ok(false), |flag| self.truth(flag))? {
            return Ok(TimeZone::UTC);
        } else if !self.program.uses_environ {
            return Ok(self.cx.time_zone());
        }
        let variables = self.array_at(slot::ENVIRON)?;
        let name = variables
            .borrow()
            .elements
            .iter()
            .find(|(name, _)| &name.text()[..] == b"TZ")
            .map(|(_, value)| self.text_of(value));
        Ok(time::zone(name.as_deref()))
    }

    fn substring(&mut self, arguments: &'a [Expr]) -> Run<()> {
        let start = self.text.len();
        // A long variable that is taken apart piece by piece must not be copied for each piece.
        let held = match &arguments[0] {
            Expr::Variable(_) => Some(self.value(&arguments[0])?).filter(|value| !value.bytes().is_empty()),
            _ => None,
        };
        if held.is_none() {
            self.push(&arguments[0])?;
        }
        let skip = (self.number(&arguments[1])? as usize).saturating_sub(1);
        let take = arguments.get(2).map_or(Ok(f64::INFINITY), |length| self.number(length))? as usize;
        let text = held.as_ref().map_or(&self.text[start..], Value::bytes);
        let by_bytes = |text: &[u8], from: usize, count: usize| from.saturating_add(count).min(text.len());
        let step = if self.regex_options.bytes { by_bytes } else { advance };
        let from = step(text, 0, skip);
        let to = step(text, from, take);
        match held {
            Some(value) => self.text.extend_from_slice(&value.bytes()[from..to]),
            None => {
                self.text.copy_within(start + from..start + to, start);
                self.text.truncate(start + to - from);
            }
        }
        Ok(())
    }

    fn sort(&mut self, arguments: &'a [Expr], by_index: bool) -> Run<f64> {
        let source = self.array(&arguments[0])?;
        let target = self.array(arguments.get(1).unwrap_or(&arguments[0]))?;
        let usual: &[u8] = if by_index { b"@ind_str_asc" } else { b"@val_type_asc" };
        let order = arguments.get(2).map_or(Ok(usual.to_vec()), |order| self.owned_text(order))?;
        let item = |key: super::key::OwnedKey| match by_index {
            true => Value::Text(key.text()),
            false => source.borrow().elements.get(&key).cloned().unwrap_or_default(),
        };
        let items: Vec<_> = self.sorted_keys(&source, &order)?.into_iter().map(item).collect();
        let mut target = target.borrow_mut();
        target.elements.clear();
        for (item, number) in items.into_iter().zip(1..) {
            *target.element(Key::Integer(number))? = item;
        }
        Ok(target.elements.len() as f64)
    }
}

fn now() -> f64 {
    Timestamp::now().as_second() as f64
}

/// Reads `YYYY MM DD HH MM SS [DST]`, in which a part that is out of its range carries over.
fn make_time(text: &[u8], zone: &TimeZone) -> Option<f64> {
    let parts: Vec<i64> =
        text.to_str().ok()?.split_whitespace().map_while(|part| part.parse::<i32>().ok().map(i64::from)).collect();
    let time = time::carried(*parts.first_chunk()?)?;
    let moment = zone.to_timestamp(time).ok()?;
    // As in C, a time that is said to be summer or winter time has the offset of the nearest such season.
    let seasons = [0, -3, 3, -6, 6].map(|months| moment.checked_add(SignedDuration::from_hours(months * 730)));
    let mut offsets = seasons.into_iter().flatten().map(|near| zone.to_offset_info(near));
    let said = parts.get(6).filter(|flag| **flag >= 0);
    let offset = said.and_then(|flag| offsets.find(|info| info.dst().is_dst() == (*flag > 0)));
    Some(offset.map_or(Ok(moment), |info| info.offset().to_timestamp(time)).ok()?.as_second() as f64)
}
