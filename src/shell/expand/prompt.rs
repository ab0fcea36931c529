//! The backslash escapes of prompts, for `PS4` and `${x@P}`.

use bstr::ByteSlice;
use jiff::Timestamp;

use super::fields;
use crate::error::Result;
use crate::shell::{Flow, Interpreter, Setting};
use crate::syntax::{Name, Text};
use crate::text::{escape, time};
use crate::vfs::path;

impl Interpreter {
    /// The prompt that a variable such as `PS1` describes, if it is set and can be expanded.
    pub fn prompt(&mut self, variable: &str) -> Option<Text> {
        let (template, status) = (self.var(variable)?, self.status);
        let prompt = self.expand_prompt(&template).ok();
        self.status = status;
        prompt
    }

    /// Whether `set -o vi` is on.
    pub fn wants_vi_keys(&self) -> bool {
        self.on(Setting::VI)
    }

    pub(in crate::shell) fn expand_prompt(&mut self, prompt: &[u8]) -> Flow<Text> {
        let (mut out, mut rest, expands) = (Text::default(), prompt, self.on(Setting::PROMPTVARS));
        while let Some((before, after)) = rest.split_once_str("\\") {
            out.push(before);
            match self.prompt_escape(after)? {
                Some((text, used)) => {
                    fields::escape(&text, if expands && after[0] != b'\\' { b"$`\\" } else { b"" }, &mut out);
                    rest = &after[used..];
                }
                None => {
                    out.push(if expands && after.starts_with(b"\"") { b"" } else { b"\\" });
                    rest = after;
                }
            }
        }
        out.push(rest);
        if expands { self.expand_text(&out) } else { Ok(out) }
    }

    /// What the escape that starts `text` stands for, and its length.
    fn prompt_escape(&self, text: &[u8]) -> Result<Option<(Text, usize)>> {
        let now = |format: &[u8]| self.format_time(format, Timestamp::now()).map(Text::from);
        let value = match *text {
            [b'0'..=b'7', ..] => {
                let (byte, digits) = escape::leading_number(text, 8, 3);
                return Ok(Some((Text::short(&[byte as u8]), digits)));
            }
            [b'D', b'{', ref rest @ ..] => {
                let Some(end) = rest.find_byte(b'}') else { return Ok(None) };
                return Ok(Some((now(if end == 0 { b"%X" } else { &rest[..end] })?, end + 3)));
            }
            [letter @ (b'a' | b'n' | b'r' | b'\\'), ..] => Text::short(&[escape::control(letter).unwrap_or(letter)]),
            [b'e', ..] => "\x1b".into(),
            [b'd', ..] => now(b"%a %b %d")?,
            [b't', ..] => now(b"%H:%M:%S")?,
            [b'T', ..] => now(b"%I:%M:%S")?,
            [b'@', ..] => now(b"%I:%M %p")?,
            [b'A', ..] => now(b"%H:%M")?,
            [b'h' | b'H', ..] => self.var("HOSTNAME").unwrap_or_default(),
            [b'j', ..] => Text::number(self.jobs.listed().count()),
            [b'l', ..] => "tty".into(),
            [b's', ..] => path::file_name(&self.name).into(),
            [b'u', ..] => self.system.user().into(),
            [b'v', ..] => "5.2".into(),
            [b'V', ..] => "5.2.15".into(),
            [b'w', ..] => self.abbreviate(&self.folder()),
            [b'W', ..] => path::file_name(&self.abbreviate(&self.folder())).into(),
            [b'!', ..] => Text::number(self.history_number()),
            [b'#', ..] => Text::number(self.depth.commands + u32::from(self.on(Setting::INTERACTIVE))),
            [b'$', ..] => "$".into(),
            [b'[' | b']', ..] => Text::default(),
            _ => return Ok(None),
        };
        Ok(Some((value, 1)))
    }

    /// The number that the running command has in the history, or at a prompt the next one.
    pub(in crate::shell) fn history_number(&self) -> usize {
        (self.memory.history.len() + usize::from(self.on(Setting::INTERACTIVE))).max(1)
    }

    /// `moment` in the zone of the exported `TZ`.
    pub(in crate::shell) fn format_time(&self, format: &[u8], moment: Timestamp) -> Result<Vec<u8>> {
        let zone = time::zone(self.exported(&Name::new("TZ")).as_ref().map(|zone| zone.as_slice()));
        let mut out = Vec::new();
        time::format(&mut out, format, &moment.to_zoned_datetime(zone))?;
        Ok(out)
    }
}
