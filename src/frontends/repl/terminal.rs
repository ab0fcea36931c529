//! Finding out whether the terminal can take a line editor, and reading lines from one that can't.

use std::io::Write;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use crossterm::terminal::{disable_raw_mode, enable_raw_mode};
use regex::bytes::Regex;

use super::Typed;
use super::history::History;
use super::prompt::Prompt;
use crate::error::Result;
use crate::providers::host::stdio;
use crate::syntax::is_complete;

/// Long enough for a terminal at the far end of a slow link.
const ANSWER_TIME: Duration = Duration::from_millis(600);

static CURSOR_REPORT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\x1b\[[0-9]+;[0-9]+R").expect("a fixed pattern"));

/// Line-by-line input, which starts with whatever was typed while the terminal was being asked.
#[derive(Default)]
pub struct Plain {
    typed_ahead: Vec<u8>,
}

impl Plain {
    /// Whether the terminal says where its cursor is, which the editor must know.
    pub fn probe(&mut self) -> Result<bool> {
        let fds = stdio::descriptors();
        if std::env::var_os("TERM").is_some_and(|term| term == "dumb") || !fds.get_or_closed(1).is_terminal() {
            return Ok(false);
        }
        enable_raw_mode()?;
        let answered = fds.get_or_closed(1).write(b"\x1b[6n").and_then(|()| {
            let (mut input, start) = (fds.get_or_closed(0).input(), Instant::now());
            while !CURSOR_REPORT.is_match(input.buffered())
                && input.fd().wait_readable(ANSWER_TIME.saturating_sub(start.elapsed()))?
                && input.fetch()?
            {}
            self.typed_ahead = CURSOR_REPORT
                .replace_all(input.buffered(), b"")
                .iter()
                .map(|&byte| if byte == b'\r' { b'\n' } else { byte })
                .collect();
            Ok(CURSOR_REPORT.is_match(input.buffered()))
        });
        disable_raw_mode()?;
        answered
    }

    /// Takes the first whole command that was typed ahead, or else all that was, with `false`.
    pub fn take_typed_ahead(&mut self) -> (String, bool) {
        let ends = memchr::memchr_iter(b'\n', &self.typed_ahead).map(|end| end + 1);
        let whole = ends.into_iter().find(|&end| is_complete(&self.typed_ahead[..end]));
        let taken: Vec<u8> = self.typed_ahead.drain(..whole.unwrap_or(self.typed_ahead.len())).collect();
        (String::from_utf8_lossy(&taken[..taken.len() - usize::from(whole.is_some())]).into_owned(), whole.is_some())
    }

    pub fn read(&mut self, prompt: &Prompt, history: &mut History) -> Result<Typed> {
        let mut stderr = std::io::stderr();
        write!(stderr, "{}", prompt.first)?;
        let mut input = stdio::descriptors().get_or_closed(0).input();
        loop {
            let (text, is_whole) = self.take_typed_ahead();
            if is_whole {
                history.add(&text);
                return Ok(Typed::Line(text));
            }
            if text.ends_with('\n') {
                write!(stderr, "{}", prompt.continuation)?;
            }
            match input.chunk() {
                // An answer that came too late is no part of the line.
                Ok(Some(more)) if !text.starts_with('\x04') => {
                    self.typed_ahead = [text.as_bytes(), &CURSOR_REPORT.replace_all(more, b"")].concat()
                }
                Err(error) if !error.is_fatal() => return Err(error),
                ended => {
                    return Ok(writeln!(stderr).map(|()| if ended.is_ok() { Typed::End } else { Typed::Interrupt })?);
                }
            }
        }
    }
}
