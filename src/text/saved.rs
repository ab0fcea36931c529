//! How a text file was saved, so that an edit can be saved the same way.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::error::{Error, Result};

/// A file's byte-order mark and line ends.
#[derive(Clone, Copy, Default)]
pub struct Form {
    marked: Option<&'static Encoding>,
    is_crlf: bool,
}

impl Form {
    /// The text with no byte-order mark, and with line feeds if it had CRLF throughout.
    pub fn read(bytes: &[u8]) -> Result<(String, Form)> {
        let (text, _, is_malformed) = UTF_8.decode(bytes);
        if is_malformed {
            let line = text.split('\u{fffd}').next().unwrap_or_default().matches('\n').count() + 1;
            return Err(Error::invalid(format!("line {line} is not UTF-8")).hint("save it as UTF-8, as iconv can"));
        }
        let is_crlf = text.contains('\n') && text.matches('\n').count() == text.matches("\r\n").count();
        let form = Form { marked: Encoding::for_bom(bytes).map(|(encoding, _)| encoding), is_crlf };
        Ok((if is_crlf { text.replace("\r\n", "\n") } else { text.into_owned() }, form))
    }

    /// A new text, saved as the one that was read.
    pub fn write(self, text: &str) -> Vec<u8> {
        let text = if self.is_crlf { text.replace('\n', "\r\n") } else { text.to_owned() };
        let text = if self.marked.is_some() { format!("\u{feff}{text}") } else { text };
        match self.marked {
            Some(encoding) if encoding == UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Some(encoding) if encoding == UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            _ => text.into_bytes(),
        }
    }
}
