//! The colours of file names, as `LS_COLORS` gives them.

use bstr::{BString, ByteSlice};

use crate::command::Context;
use crate::vfs::Kind;

const DEFAULTS: &str =
    "di=01;34:ln=01;36:pi=33:so=01;35:bd=01;33:cd=01;33:ex=01;32:su=37;41:sg=30;43:st=37;44:ow=34;42:tw=30;42";

pub struct Colors {
    /// Keys and attributes. Later ones win.
    rules: Vec<(BString, BString)>,
}

impl Colors {
    pub fn new(cx: &Context) -> Colors {
        let own = cx.env("LS_COLORS").unwrap_or_default();
        let rules = DEFAULTS.as_bytes().split_str(":").chain(own.split_str(":"));
        let rules = rules.filter_map(|rule| rule.split_once_str("="));
        let is_plain = |attributes: &[u8]| attributes.iter().all(|byte| byte.is_ascii_digit() || *byte == b';');
        Colors { rules: rules.filter(|rule| is_plain(rule.1)).map(|(key, value)| (key.into(), value.into())).collect() }
    }

    /// The attributes for a file, if it has any.
    pub fn of(&self, name: &[u8], kind: Kind, mode: u32) -> Option<&[u8]> {
        let key = match kind {
            Kind::Folder if mode & 0o1002 == 0o1002 => "tw",
            Kind::Folder if mode & 0o2 != 0 => "ow",
            Kind::Folder if mode & 0o1000 != 0 => "st",
            Kind::Folder => "di",
            Kind::Link => "ln",
            Kind::Pipe => "pi",
            Kind::Socket => "so",
            Kind::BlockDevice => "bd",
            Kind::Device => "cd",
            Kind::File if mode & 0o4000 != 0 => "su",
            Kind::File if mode & 0o2000 != 0 => "sg",
            Kind::File if mode & 0o111 != 0 => "ex",
            Kind::File => "fi",
        };
        let by_ending = |rule: &BString| key == "fi" && rule.strip_prefix(b"*").is_some_and(|end| name.ends_with(end));
        let rule = self.rules.iter().rfind(|(rule, _)| by_ending(rule));
        let (_, attributes) = rule.or_else(|| self.rules.iter().rfind(|(rule, _)| rule == key))?;
        attributes.iter().any(|&byte| byte != b'0').then_some(attributes)
    }
}

/// Appends `text` in these attributes.
pub fn write_painted(text: &[u8], attributes: Option<&[u8]>, out: &mut Vec<u8>) {
    match attributes {
        Some(attributes) => out.extend([b"\x1b[", attributes, b"m", text, b"\x1b[0m"].concat()),
        None => out.extend_from_slice(text),
    }
}
