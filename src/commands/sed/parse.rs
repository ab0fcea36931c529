//! Parsing a sed script, with GNU's extensions and GNU's words for what is wrong.

use bstr::{BString, ByteSlice};

use super::script::{Action, Address, Effect, Pattern, Script, Step, Translation};
use super::substitute::{Replacement, Substitution};
use crate::error::{Error, Result};
use crate::text::regex::{Options, Regex, sed_escape};

/// Parses a script. An error comes with the offset at which it was noticed.
pub fn parse(text: &[u8], options: Options, sandbox: bool) -> Result<Script, (usize, Error)> {
    let script = Script { quiet: text == b"#n" || text.starts_with(b"#n\n"), ..Script::default() };
    let mut parser = Parser { text, at: 0, options, sandbox, script, blocks: vec![], labels: vec![], jumps: vec![] };
    match parser.steps() {
        Ok(()) => Ok(parser.script),
        Err(error) => Err((parser.at, error)),
    }
}

struct Parser<'a> {
    text: &'a [u8],
    at: usize,
    options: Options,
    sandbox: bool,
    script: Script,
    /// The steps of the open `{`s.
    blocks: Vec<usize>,
    labels: Vec<(&'a [u8], usize)>,
    jumps: Vec<(&'a [u8], usize)>,
}

fn fail<T>(message: impl Into<std::borrow::Cow<'static, str>>) -> Result<T> {
    Err(Error::invalid(message))
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Option<u8> {
        self.text.get(self.at).copied()
    }

    fn next(&mut self) -> Option<u8> {
        self.peek().inspect(|_| self.at += 1)
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn take_while(&mut self, test: impl Fn(u8) -> bool) -> &'a [u8] {
        let start = self.at;
        self.at += self.text[start..].iter().take_while(|&&byte| test(byte)).count();
        &self.text[start..self.at]
    }

    fn skip_blanks(&mut self) {
        self.take_while(|byte| byte.is_ascii_whitespace() && byte != b'\n');
    }

    fn number(&mut self) -> Option<u64> {
        self.skip_blanks();
        let digits = self.take_while(|byte| byte.is_ascii_digit());
        (!digits.is_empty()).then(|| digits.to_str_lossy().parse().unwrap_or(u64::MAX))
    }

    fn steps(&mut self) -> Result<()> {
        loop {
            self.take_while(|byte| byte.is_ascii_whitespace() || byte == b';');
            if self.peek().is_none() {
                return self.link();
            }
            self.step()?;
        }
    }

    fn link(&mut self) -> Result<()> {
        if !self.blocks.is_empty() {
            return fail("unmatched `{'");
        }
        for &(label, step) in &self.jumps {
            let target = match self.labels.iter().rfind(|(name, _)| *name == label) {
                Some(&(_, target)) => target,
                None if label.is_empty() => self.script.steps.len(),
                None => return fail(format!("can't find label for jump to `{}'", label.as_bstr())),
            };
            if let Action::Jump { to, .. } = &mut self.script.steps[step].action {
                *to = target;
            }
        }
        Ok(())
    }

    fn step(&mut self) -> Result<()> {
        let (first, last) = self.addresses()?;
        let mut negated = false;
        while self.eat(b'!') {
            negated = true;
            self.skip_blanks();
        }
        let here = self.script.steps.len();
        match self.next() {
            None | Some(b'\n' | b';') => return fail("missing command"),
            Some(b'#') if first.is_some() => return fail("comments don't accept any addresses"),
            Some(letter @ (b':' | b'}')) if first.is_some() => {
                return fail(format!("{} doesn't want any addresses", char::from(letter)));
            }
            Some(b'q' | b'Q') if last.is_some() => return fail("command only uses one address"),
            Some(b'#') => _ = self.take_while(|byte| byte != b'\n'),
            Some(b'v') => _ = self.label(),
            Some(b':') => match self.label() {
                [] => return fail("\":\" lacks a label"),
                label => self.labels.push((label, here)),
            },
            Some(b'}') => {
                let Some(open) = self.blocks.pop() else { return fail("unexpected `}'") };
                self.script.steps[open].action = Action::Block(here);
                self.end_of_command()?;
            }
            Some(letter) => {
                let is_from_zero = matches!(first, Some(Address::Line(0)));
                if is_from_zero && !matches!((&last, letter), (Some(Address::Match(_)), _) | (None, b'r')) {
                    return fail("invalid usage of line address 0");
                }
                let action = self.action(letter, here)?;
                self.script.steps.push(Step { first, last, negated, action });
            }
        }
        Ok(())
    }

    fn addresses(&mut self) -> Result<(Option<Address>, Option<Address>)> {
        let first = self.address()?;
        if matches!(first, Some(Address::Following(_) | Address::NextMultiple(_))) {
            return fail("invalid usage of +N or ~N as first address");
        }
        self.skip_blanks();
        if first.is_none() || !self.eat(b',') {
            return Ok((first, None));
        }
        self.skip_blanks();
        let Some(last) = self.address()? else { return fail("unexpected `,'") };
        self.skip_blanks();
        Ok((first, Some(last)))
    }

    fn address(&mut self) -> Result<Option<Address>> {
        Ok(Some(if self.eat(b'$') {
            Address::Last
        } else if self.eat(b'+') {
            Address::Following(self.number().unwrap_or(0))
        } else if self.eat(b'~') {
            Address::NextMultiple(self.number().unwrap_or(0))
        } else if self.peek() == Some(b'/') || self.eat(b'\\') {
            let source = self.next().and_then(|delimiter| self.delimited(delimiter, true));
            let Some(source) = source else { return fail("unterminated address regex") };
            let flags = self.take_while(|byte| matches!(byte, b'I' | b'M' | b' '));
            Address::Match(self.pattern(&source, flags.contains(&b'I'), flags.contains(&b'M'))?)
        } else {
            let Some(first) = self.number() else { return Ok(None) };
            self.skip_blanks();
            match self.eat(b'~').then(|| self.number()).flatten() {
                None | Some(0) => Address::Line(first),
                Some(step) => Address::Every { first, step },
            }
        }))
    }

    fn pattern(&self, source: &[u8], ignore_case: bool, multiline: bool) -> Result<Pattern> {
        match source {
            [] if ignore_case || multiline => fail("cannot specify modifiers on empty regexp"),
            [] => Ok(None),
            _ => Regex::new(source, Options { ignore_case, multiline, ..self.options }).map(Some),
        }
    }

    /// The text up to `delimiter`, which loses its backslash wherever it had one.
    fn delimited(&mut self, delimiter: u8, is_regex: bool) -> Option<Vec<u8>> {
        let mut text = Vec::new();
        loop {
            match self.next()? {
                byte if byte == delimiter => return Some(text),
                b'\n' => return None,
                b'[' if is_regex => {
                    let start = self.at - 1;
                    self.skip_bracket()?;
                    text.extend_from_slice(&self.text[start..self.at]);
                }
                b'\\' => match self.next()? {
                    b'&' if !is_regex => text.extend(br"\&"),
                    byte if byte == delimiter || byte == b'\n' => text.push(byte),
                    byte => text.extend([b'\\', byte]),
                },
                byte => text.push(byte),
            }
        }
    }

    /// Passes the rest of a bracket expression, in which the delimiter is an ordinary character.
    fn skip_bracket(&mut self) -> Option<()> {
        self.eat(b'^');
        self.eat(b']');
        loop {
            match (self.next()?, self.peek()) {
                (b']', _) => return Some(()),
                (b'\n', _) => return None,
                (b'[', Some(mark @ (b':' | b'.' | b'='))) => {
                    self.at += self.text[self.at + 1..].find([mark, b']'])? + 3
                }
                _ => {}
            }
        }
    }

    fn label(&mut self) -> &'a [u8] {
        self.skip_blanks();
        self.take_while(|byte| !byte.is_ascii_whitespace() && byte != b';' && byte != b'}')
    }

    fn end_of_command(&mut self) -> Result<()> {
        self.skip_blanks();
        if matches!(self.peek(), None | Some(b'\n' | b';' | b'}' | b'#')) {
            return Ok(());
        }
        self.at += 1;
        fail("extra characters after command")
    }

    fn action(&mut self, letter: u8, here: usize) -> Result<Action> {
        let action = match letter {
            b'{' => {
                self.blocks.push(here);
                return Ok(Action::Block(here));
            }
            b'b' | b't' | b'T' => {
                let label = self.label();
                self.jumps.push((label, here));
                return Ok(Action::Jump { to: here, if_replaced: (letter != b'b').then_some(letter == b't') });
            }
            b'a' => Action::Append(self.text_argument()?),
            b'i' => Action::Insert(self.text_argument()?),
            b'c' => Action::Change(self.text_argument()?),
            b's' => Action::Substitute(Box::new(self.substitution()?)),
            b'y' => Action::Translate(Box::new(self.translation()?)),
            b'd' => Action::Delete,
            b'D' => Action::DeleteFirstLine,
            b'p' => Action::Print,
            b'P' => Action::PrintFirstLine,
            b'l' => Action::List(self.number().map(|width| width as usize)),
            b'=' => Action::LineNumber,
            b'g' => Action::Get,
            b'G' => Action::GetAppend,
            b'h' => Action::Hold,
            b'H' => Action::HoldAppend,
            b'x' => Action::Exchange,
            b'z' => Action::Zap,
            _ => Action::Effect(match letter {
                b'n' => Effect::Next,
                b'N' => Effect::NextAppend,
                b'q' | b'Q' => Effect::Quit { status: self.number().unwrap_or(0) as u8, prints: letter == b'q' },
                b'r' => Effect::Read(self.file_name()?),
                b'R' => Effect::ReadLine(self.file_name()?),
                b'w' => Effect::Write(self.written_file()?),
                b'W' => Effect::WriteFirstLine(self.written_file()?),
                b'F' => Effect::FileName,
                b'e' => Effect::Execute(self.outside_argument()?.to_vec()),
                _ => return fail(format!("unknown command: `{}'", [letter].as_bstr())),
            }),
        };
        self.end_of_command()?;
        Ok(action)
    }

    fn refuse_in_sandbox(&self) -> Result<()> {
        if self.sandbox { fail("e/r/w commands disabled in sandbox mode") } else { Ok(()) }
    }

    /// The rest of the line, for a command that reaches beyond the input and output.
    fn outside_argument(&mut self) -> Result<&'a [u8]> {
        self.refuse_in_sandbox()?;
        self.skip_blanks();
        Ok(self.take_while(|byte| byte != b'\n'))
    }

    fn file_name(&mut self) -> Result<BString> {
        match self.outside_argument()? {
            [] => fail("missing filename in r/R/w/W commands"),
            name => Ok(name.into()),
        }
    }

    fn written_file(&mut self) -> Result<usize> {
        let name = self.file_name()?;
        let files = &mut self.script.written_files;
        Ok(files.iter().position(|known| *known == name).unwrap_or_else(|| {
            files.push(name);
            files.len() - 1
        }))
    }

    /// The text of `a`, `i` or `c`, with its final newline. `a\` at the end of the script has none at all.
    fn text_argument(&mut self) -> Result<Vec<u8>> {
        self.skip_blanks();
        if self.peek().is_none() {
            return fail("expected \\ after `a', `c' or `i'");
        }
        if self.eat(b'\\') {
            let after = self.at;
            self.skip_blanks();
            if !self.eat(b'\n') {
                self.at = after;
                if self.peek().is_none() {
                    return Ok(Vec::new());
                }
            }
        }
        let mut text = Vec::new();
        while let Some(byte) = self.peek().filter(|&byte| byte != b'\n') {
            self.at += 1;
            if byte != b'\\' {
                text.push(byte);
            } else if let Some((byte, length)) = sed_escape(&self.text[self.at..]) {
                text.push(byte);
                self.at += length;
            } else {
                text.extend(self.next());
            }
        }
        text.push(b'\n');
        Ok(text)
    }

    fn two_parts(&mut self, command: char) -> Result<(Vec<u8>, Vec<u8>)> {
        let delimiter = self.next().filter(|&byte| byte != b'\n' && byte != b'\\');
        if delimiter.is_some_and(|byte| !byte.is_ascii()) {
            return fail("delimiter character is not a single-byte character");
        }
        let parts = delimiter.and_then(|it| Some((self.delimited(it, command == 's')?, self.delimited(it, false)?)));
        parts.map_or_else(|| fail(format!("unterminated `{command}' command")), Ok)
    }

    fn substitution(&mut self) -> Result<Substitution> {
        let (source, replacement) = self.two_parts('s')?;
        let mut it = Substitution::new(Replacement::parse(&replacement));
        let (mut ignore_case, mut multiline) = (false, false);
        while let Some(flag) = self.peek().filter(|byte| !b"\n;}#".contains(byte)) {
            self.at += usize::from(!flag.is_ascii_digit());
            match flag {
                b'g' if it.global => return fail("multiple `g' options to `s' command"),
                b'p' if it.prints => return fail("multiple `p' options to `s' command"),
                b'g' => it.global = true,
                b'p' => it.prints = true,
                b'i' | b'I' => ignore_case = true,
                b'm' | b'M' => multiline = true,
                b'e' => it.executes = self.refuse_in_sandbox().map(|()| true)?,
                b'w' => it.file = Some(self.written_file()?),
                b'0'..=b'9' => match self.number() {
                    None | Some(0) => return fail("number option to `s' command may not be zero"),
                    Some(number) => it.occurrence = number,
                },
                b' ' | b'\t' | b'\r' => {}
                _ => return fail("unknown option to `s'"),
            }
        }
        it.pattern = self.pattern(&source, ignore_case, multiline)?;
        let highest = it.replacement.highest_group;
        if it.pattern.as_ref().is_some_and(|regex| highest >= regex.group_count()) {
            return fail(format!("invalid reference \\{highest} on `s' command's RHS"));
        }
        Ok(it)
    }

    fn translation(&mut self) -> Result<Translation> {
        let (from, to) = self.two_parts('y')?;
        let (from, to) = (self.characters(&from), self.characters(&to));
        if from.len() != to.len() {
            return fail("strings for `y' command are different lengths");
        }
        if from.iter().chain(&to).any(|character| character.len() > 1) {
            return Ok(Translation::Characters(from.into_iter().zip(to).collect()));
        }
        let mut table = Box::new(std::array::from_fn(|byte| byte as u8));
        from.iter().zip(&to).rev().for_each(|(from, to)| table[usize::from(from[0])] = to[0]);
        Ok(Translation::Bytes(table))
    }

    fn characters(&self, mut text: &[u8]) -> Vec<Vec<u8>> {
        let mut characters = Vec::new();
        while !text.is_empty() {
            let width = if self.options.bytes { 1 } else { bstr::decode_utf8(text).1 };
            let (character, length) = match text {
                [b'\\', b'\\', ..] => (vec![b'\\'], 2),
                [b'\\', rest @ ..] if let Some((byte, length)) = sed_escape(rest) => (vec![byte], length + 1),
                _ => (text[..width].to_vec(), width),
            };
            characters.push(character);
            text = &text[length..];
        }
        characters
    }
}
