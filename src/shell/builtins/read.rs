//! `read`.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use bstr::ByteSlice;

use super::flags::Flags;
use crate::command::Status;
use crate::error::{Code, Error, Result};
use crate::shell::expand::Ifs;
use crate::shell::flow::invalid;
use crate::shell::variables::{REPLY, not_identifier};
use crate::shell::{Flow, Interpreter};
use crate::stream::{Fd, FdKind, Input, Limit, POLL};
use crate::syntax::{Name, Text, is_name};

const TIMED_OUT: Status = 128 + 14;

static TMOUT: Name = Name::constant("TMOUT");

/// Where reading stops.
struct Bounds {
    delimiter: Option<u8>,
    characters: Option<usize>,
    deadline: Option<Instant>,
    raw: bool,
    /// A character is a byte.
    bytes: bool,
}

#[derive(Default)]
struct Line {
    text: Vec<u8>,
    /// Where the bytes that followed a backslash are, in order. They never separate fields.
    escaped: Vec<usize>,
}

/// The descriptor that `-u` names.
pub fn descriptor(shell: &Interpreter, flags: &Flags) -> Result<Fd> {
    let Some(number) = flags.count(b'u', "invalid file descriptor specification")? else {
        return Ok(shell.fs.fds.get_or_closed(0));
    };
    let fd = u32::try_from(number).ok().and_then(|number| shell.fs.fds.get(number));
    fd.cloned().ok_or_else(|| Error::from(Code::BadDescriptor).about(format!("{number}: invalid file descriptor")))
}

/// The byte that `-d` names.
pub fn delimiter(flags: &Flags) -> u8 {
    flags.value(b'd').map_or(b'\n', |text| text.first().copied().unwrap_or(0))
}

pub fn read(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let (flags, names) = Flags::parse(arguments, "ersa:d:i:n:N:p:t:u:")?;
    if flags.is_empty() && names.first().is_some_and(|name| name.find_byteset("/.").is_some() && !name.ends_with(b"]"))
    {
        return print_files(shell, names);
    }
    if let Some(name) = flags
        .value(b'a')
        .or(names.first().map(|name| &name[..]).filter(|name| !name.ends_with(b"]")))
        .filter(|name| !is_name(name))
    {
        return Err(not_identifier(name).into());
    }
    let fd = descriptor(shell, &flags)?;
    let seconds = |text: &[u8]| Duration::try_from_secs_f64(text.to_str().ok()?.parse().ok()?).ok();
    let timeout = flags
        .value(b't')
        .map(|text| seconds(text).ok_or_else(|| invalid(text, "invalid timeout specification")))
        .transpose()?
        .or_else(|| seconds(&shell.plain(&TMOUT)?).filter(|time| !time.is_zero()));
    if timeout == Some(Duration::ZERO) {
        return Ok((!fd.wait_readable(Duration::ZERO)?).into());
    }
    if let Some(prompt) = flags.value(b'p').filter(|_| fd.is_terminal()) {
        shell.print_error(prompt);
    }
    let exact = flags.count(b'N', "invalid number")?;
    let characters = exact.or(flags.count(b'n', "invalid number")?);
    let bounds = Bounds {
        delimiter: exact.is_none().then(|| delimiter(&flags)),
        characters,
        bytes: characters.is_some() && shell.counts_bytes(),
        deadline: timeout.and_then(|timeout| Instant::now().checked_add(timeout)),
        raw: flags.has(b'r'),
    };
    answer_signals(shell, &fd, bounds.deadline)?;
    let mut line = Line::default();
    let status = line.read(&mut fd.input().exact(), &bounds).map_err(|error| error.about("read error"))?;
    let ifs = if exact.is_some() { Ifs::new(Some(Text::default())) } else { shell.ifs() };
    match flags.value(b'a') {
        Some(array) => shell.set_list(&Name::new(array), line.all_fields(&ifs))?,
        None if names.is_empty() => shell.set(&REPLY, line.text)?,
        None => line.assign(shell, names, &ifs)?,
    }
    Ok(status)
}

/// Runs the traps of signals that come while there is nothing to read.
fn answer_signals(shell: &mut Interpreter, fd: &Fd, deadline: Option<Instant>) -> Flow<()> {
    if shell.process.caught.load(Ordering::Relaxed) != 0 && !matches!(fd.kind(), FdKind::File) && fd.is_readable() {
        while deadline.is_none_or(|deadline| Instant::now() + POLL < deadline) && !fd.wait_readable(POLL)? {
            shell.run_pending_traps()?;
        }
    }
    Ok(())
}

/// `read PATH`, which is `cat`.
fn print_files(shell: &mut Interpreter, paths: &[Text]) -> Flow {
    super::for_each(shell, paths, |shell, path| {
        let mut out = shell.fs.fds.get_or_closed(1).output();
        out.copy_from(&mut shell.fs.open(path)?).map_err(|error| error.about(path))?;
        Ok(out.finish().map(|()| 0)?)
    })
}

impl Line {
    /// Returns the status: 0 unless the input or the time ran out first.
    fn read(&mut self, input: &mut Input, bounds: &Bounds) -> Result<Status> {
        let (mut left, mut escaping, mut unfinished) = (bounds.characters.unwrap_or(usize::MAX), false, 0);
        while left > 0 || unfinished > 0 {
            if let Some(deadline) = bounds.deadline.filter(|_| input.buffered().is_empty())
                && !input.fd().wait_readable(deadline.saturating_duration_since(Instant::now()))?
            {
                return Ok(TIMED_OUT);
            }
            let mut bytes = input.fill()?;
            if bounds.characters.is_none() && !escaping {
                let delimiter = bounds.delimiter.unwrap_or(0);
                let plain = memchr::memchr3(delimiter, 0, if bounds.raw { 0 } else { b'\\' }, bytes)
                    .unwrap_or(bytes.len().saturating_sub(1));
                Limit::String.check(self.text.len() + plain)?;
                self.text.extend_from_slice(&bytes[..plain]);
                input.consume(plain);
                bytes = input.buffered();
            }
            let Some(&byte) = bytes.first() else { return Ok(1) };
            input.consume(1);
            match byte {
                b'\n' if escaping => {}
                _ if !escaping && Some(byte) == bounds.delimiter => break,
                b'\\' if !escaping && !bounds.raw => {
                    escaping = true;
                    continue;
                }
                0 => {}
                _ => {
                    self.escaped.extend(escaping.then_some(self.text.len()));
                    self.text.push(byte);
                    (left, unfinished) = match byte {
                        _ if bounds.bytes => (left.saturating_sub(1), 0),
                        0x80..0xc0 if unfinished > 0 => (left, unfinished - 1),
                        _ => (left.saturating_sub(1), byte.leading_ones().saturating_sub(1) % 4),
                    };
                }
            }
            escaping = false;
        }
        Ok(0)
    }

    #[inline]
    fn separator(&self, at: usize, ifs: &Ifs) -> usize {
        match ifs.length_at(&self.text[at..]) {
            length if length > 0 && self.escaped.binary_search(&at).is_err() => length,
            _ => 0,
        }
    }

    fn is_blank(&self, at: usize, ifs: &Ifs) -> bool {
        ifs.is_blank(self.text[at]) && self.escaped.binary_search(&at).is_err()
    }

    fn skip_blanks(&self, at: usize, ifs: &Ifs) -> usize {
        (at..self.text.len()).find(|&at| !self.is_blank(at, ifs)).unwrap_or(self.text.len())
    }

    /// The field at `*at`, which moves on to the next.
    fn field(&self, at: &mut usize, ifs: &Ifs) -> &[u8] {
        let start = *at;
        let mut end = ifs.find(&self.text, start);
        while self.escaped.binary_search(&end).is_ok() {
            end = ifs.find(&self.text, end + 1);
        }
        let after_blanks = self.skip_blanks(end, ifs);
        *at = self.skip_blanks(after_blanks + self.separator(after_blanks, ifs), ifs);
        &self.text[start..end]
    }

    fn all_fields(&self, ifs: &Ifs) -> Vec<Text> {
        let mut at = self.skip_blanks(0, ifs);
        std::iter::from_fn(|| (at < self.text.len()).then(|| self.field(&mut at, ifs).into())).collect()
    }

    /// The last name gets all that is left.
    fn assign(&self, shell: &mut Interpreter, names: &[Text], ifs: &Ifs) -> Flow<()> {
        let mut at = self.skip_blanks(0, ifs);
        for (index, name) in names.iter().enumerate() {
            let start = at;
            let mut field = self.field(&mut at, ifs);
            if index + 1 == names.len() && at < self.text.len() {
                let last = (start..self.text.len()).rfind(|&at| !self.is_blank(at, ifs));
                field = &self.text[start..=last.unwrap_or(start)];
            }
            shell.assign_to(name, field.into())?;
        }
        Ok(())
    }
}
