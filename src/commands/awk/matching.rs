//! The built-in functions that take a regex: `split`, `patsplit`, `sub`, `gsub`, `gensub` and `match`.

use super::csv;
use super::eval::Place;
use super::input::RecordEnd;
use super::key::Key;
use super::machine::{Machine, Run};
use super::record::Splitter;
use super::tree::{Expr, slot};
use super::value::Value;
use crate::stream::{Limit, check};
use crate::text::regex::Captures;

impl<'a> Machine<'a, '_> {
    pub fn split(&mut self, arguments: &'a [Expr], by_content: bool) -> Run<f64> {
        let start = self.push(&arguments[0])?;
        let splitter = match arguments.get(2) {
            Some(pattern) if by_content => Splitter::Content(self.regex_of(pattern)?.into_owned()),
            None if by_content => Splitter::Content(self.regex(self.variables[slot::FPAT].bytes())?),
            Some(pattern @ Expr::Regex(it)) if !it.source.is_empty() => {
                Splitter::Separator(self.regex_of(pattern)?.into_owned())
            }
            Some(Expr::Regex(_)) => Splitter::Characters,
            Some(separator) => self.value(separator).and_then(|it| Ok(self.splitter(it.bytes())?))?,
            None if matches!(self.record_end, RecordEnd::Csv) => Splitter::Csv,
            None => self.splitter(self.variables[slot::FS].bytes())?,
        };
        let array = self.array(&arguments[1])?;
        let separators = arguments.get(3).map(|it| self.array(it)).transpose()?;
        let (mut text, pieces, mut unquoted) = (&self.text[start..], &mut self.pieces, Vec::new());
        pieces.clear();
        splitter.split(text, 0, usize::MAX, pieces)?;
        if let Splitter::Csv = splitter {
            unquoted.extend_from_slice(text);
            csv::unquote(&mut unquoted, pieces);
            text = &unquoted;
        }
        array.borrow_mut().fill(1, pieces.iter().map(|piece| &text[piece.clone()]))?;
        if let (Some(separators), Some(first), Some(last)) = (separators, pieces.first(), pieces.last()) {
            let has_leading = by_content || first.start > 0;
            let gaps = (has_leading.then_some(&text[..first.start]).into_iter())
                .chain(pieces.windows(2).map(|pair| &text[pair[0].end..pair[1].start]))
                .chain((by_content || last.end < text.len()).then_some(&text[last.end..]));
            separators.borrow_mut().fill(i64::from(!has_leading), gaps.collect::<Vec<_>>().into_iter())?;
        }
        self.text.truncate(start);
        Ok(self.pieces.len() as f64)
    }

    pub fn substitute(&mut self, arguments: &'a [Expr], global: bool) -> Run<f64> {
        let regex = self.regex_of(&arguments[0])?;
        let start = self.push(&arguments[1])?;
        let place = match arguments.get(2) {
            Some(target) if !target.is_place() => None,
            Some(target) => Some(self.place(target)?),
            None => Some(Place::Field(0)),
        };
        let middle = self.text.len();
        match &place {
            Some(Place::Field(number)) => self.text.extend_from_slice(self.record.get(*number)?),
            Some(place) => self.load(place)?.write(&self.conversion_format, &mut self.text),
            None => _ = self.push(&arguments[2])?,
        }
        let (template, text) = self.text[start..].split_at(middle - start);
        let (mut scan, mut changed, mut copied, mut count) = (regex.scan(text)?, Vec::new(), 0, 0u64);
        while (global || count == 0)
            && let Some(found) = scan.next_match()?
        {
            changed.reserve(text.len() - copied);
            changed.extend_from_slice(&text[copied..found.start]);
            copied = found.end;
            expand(template, &text[found], &mut changed);
            count += 1;
            if count % 1024 == 0 {
                check().and_then(|()| Limit::String.check(changed.len()))?;
            }
        }
        if let Some(place) = place.filter(|_| count > 0) {
            changed.extend_from_slice(&text[copied..]);
            Limit::String.check(changed.len())?;
            self.store_at(&place, Value::Text(super::memory::new_text(changed)))?;
        }
        self.text.truncate(start);
        Ok(count as f64)
    }

    pub fn general_substitute(&mut self, arguments: &'a [Expr]) -> Run<()> {
        let (regex, template) = (self.regex_of(&arguments[0])?, self.owned_text(&arguments[1])?);
        let how = self.value(&arguments[2])?;
        let only = (!matches!(how.bytes(), [b'g' | b'G', ..])).then(|| how.number().max(1.0) as u64);
        let text = match arguments.get(3) {
            Some(target) => self.owned_text(target)?,
            None => self.record.get(0)?.to_vec(),
        };
        let (mut scan, mut captures, mut copied, mut count) = (regex.scan(&text)?, Captures::default(), 0, 0);
        while only != Some(count)
            && let Some(found) = scan.next_captures(&mut captures)?
        {
            count += 1;
            if only.is_some_and(|only| only != count) {
                continue;
            }
            self.text.extend_from_slice(&text[copied..found.start]);
            copied = found.end;
            let mut rest = template.iter();
            while let Some(&byte) = rest.next() {
                match (byte, (byte == b'\\').then(|| rest.next()).flatten()) {
                    (b'&', _) => self.text.extend_from_slice(captures.text(0, &text)),
                    (_, Some(digit @ b'0'..=b'9')) => {
                        self.text.extend_from_slice(captures.text((digit - b'0').into(), &text))
                    }
                    (_, Some(&byte)) | (byte, None) => self.text.push(byte),
                }
            }
            check().and_then(|()| Limit::String.check(self.text.len()))?;
        }
        self.text.extend_from_slice(&text[copied..]);
        Ok(())
    }

    pub fn find_match(&mut self, arguments: &'a [Expr]) -> Run<f64> {
        let (start, regex) = (self.push(&arguments[0])?, self.regex_of(&arguments[1])?);
        let groups = arguments.get(2).map(|array| self.array(array)).transpose()?;
        let (text, count) = (&self.text[start..], self.count_characters());
        let measure =
            |found: std::ops::Range<usize>| (count(&text[..found.start]) as f64 + 1.0, count(&text[found]) as f64);
        let mut captures = Captures::default();
        let found =
            if groups.is_some() { regex.scan(text)?.captures_at(0, &mut captures)? } else { regex.find(text)? };
        if let Some(groups) = groups {
            let mut groups = groups.borrow_mut();
            groups.elements.clear();
            for (number, group) in (0..regex.group_count()).filter_map(|number| Some((number, captures.get(number)?))) {
                *groups.element(Key::Integer(number as i64))? = Value::input(&text[group.clone()]);
                let (first, length) = measure(group);
                for (name, value) in [("start", first), ("length", length)] {
                    let key =
                        [number.to_string().as_bytes(), self.variables[slot::SUBSEP].bytes(), name.as_bytes()].concat();
                    *groups.element(Key::of(&key))? = Value::Number(value);
                }
            }
        }
        let (first, length) = found.map_or((0.0, -1.0), measure);
        self.variables[slot::RSTART] = Value::Number(first);
        self.variables[slot::RLENGTH] = Value::Number(length);
        self.text.truncate(start);
        Ok(first)
    }
}

/// Writes the replacement of `sub`, with backslashes read as gawk reads them.
fn expand(mut template: &[u8], found: &[u8], out: &mut Vec<u8>) {
    while !template.is_empty() {
        let (text, length): (&[u8], _) = match template {
            [b'\\', b'\\', b'\\', b'&', ..] => (br"\&", 4),
            [b'\\', b'\\', b'\\', b'\\', ..] => (br"\\", 4),
            [b'\\', b'\\', b'&', ..] => (br"\", 2),
            [b'\\', b'&', ..] => (b"&", 2),
            [b'&', ..] => (found, 1),
            _ => (&template[..1], 1),
        };
        out.extend_from_slice(text);
        template = &template[length..];
    }
}
