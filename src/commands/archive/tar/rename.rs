//! `--transform`.

use std::sync::Arc;

use bstr::{BString, ByteSlice};

use crate::error::{Error, Result};
use crate::text::regex::{Captures, Options, Regex, Syntax};

#[derive(Clone)]
pub struct Rename {
    regex: Arc<Regex>,
    replacement: Vec<u8>,
    is_global: bool,
    /// Whether it applies to the targets of symbolic links too.
    pub reaches_links: bool,
}

impl Rename {
    /// Reads `s/OLD/NEW/FLAGS`, or several with semicolons.
    pub fn parse_all(text: &[u8]) -> Result<Vec<Rename>> {
        let invalid = || Error::usage(format!("Invalid transform expression: {}", text.as_bstr()));
        let (mut rest, mut renames) = (text, Vec::new());
        while !rest.is_empty() {
            let [b's', delimiter, body @ ..] = rest else { return Err(invalid()) };
            let mut escaped = false;
            let parts: Vec<&[u8]> =
                body.splitn(3, |byte| !std::mem::replace(&mut escaped, *byte == b'\\') && byte == delimiter).collect();
            let [pattern, replacement, tail] = parts[..] else { return Err(invalid()) };
            let flags;
            (flags, rest) = tail.split_once_str(";").unwrap_or((tail, b""));
            if flags.iter().any(|flag| !b"gixS".contains(flag)) {
                return Err(invalid());
            }
            let options = Options::new(if flags.contains(&b'x') { Syntax::Extended } else { Syntax::Basic });
            renames.push(Rename {
                regex: Regex::new(pattern, options.ignore_case(flags.contains(&b'i')))?,
                replacement: replacement.to_vec(),
                is_global: flags.contains(&b'g'),
                reaches_links: !flags.contains(&b'S'),
            });
        }
        Ok(renames)
    }

    pub fn apply(&self, name: &[u8]) -> Result<BString> {
        let (mut scan, mut groups, mut renamed, mut end) = (self.regex.scan(name)?, Captures::default(), Vec::new(), 0);
        while let Some(range) = scan.next_captures(&mut groups)? {
            renamed.extend_from_slice(&name[std::mem::replace(&mut end, range.end)..range.start]);
            let mut bytes = self.replacement.iter();
            while let Some(byte) = bytes.next() {
                match (byte, if *byte == b'\\' { bytes.next() } else { None }) {
                    (b'&', _) => renamed.extend_from_slice(groups.text(0, name)),
                    (_, Some(digit @ b'0'..=b'9')) => {
                        renamed.extend_from_slice(groups.text(usize::from(digit - b'0'), name))
                    }
                    (_, Some(b'U' | b'L' | b'u' | b'l' | b'E')) => {
                        return Err(Error::unsupported("--transform cannot change the case of letters"));
                    }
                    (_, escaped) => renamed.push(*escaped.unwrap_or(byte)),
                }
            }
            if !self.is_global {
                break;
            }
        }
        Ok([&renamed, &name[end..]].concat().into())
    }
}
