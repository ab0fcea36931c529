//! Prints a filter's outputs as the options ask.

use super::eval::{Outcome, error};
use super::json::{Style, Writer};
use super::value::Value;
use crate::stream::CHUNK;

#[derive(Clone)]
pub struct Printer {
    pub style: Style,
    pub raw: bool,
    pub prefix: &'static [u8],
    pub ending: &'static [u8],
}

impl Printer {
    /// Appends one output. `spill` is called when the buffer has grown large in the middle of it.
    pub fn print(
        &self,
        value: &Value,
        out: &mut Vec<u8>,
        spill: &mut dyn FnMut(&mut Vec<u8>) -> Outcome<()>,
    ) -> Outcome<()> {
        match value {
            Value::String(text) if self.raw && self.ending == b"\0" && text.contains(&0) => {
                return Err(error("Cannot dump a string containing NUL with --raw-output0 option"));
            }
            Value::String(text) if self.raw && !self.style.ascii => out.extend_from_slice(text),
            _ => {
                out.extend_from_slice(self.prefix);
                let threshold = out.len() + CHUNK;
                Writer { out, style: &self.style, threshold, spill }.write(value)?;
            }
        }
        out.extend_from_slice(self.ending);
        Ok(())
    }
}
