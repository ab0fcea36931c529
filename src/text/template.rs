//! A format with exactly one conversion, such as `part-%03d.txt`.

use bstr::ByteSlice;

use super::printf::Spec;
use crate::error::{Error, Result};

/// No use of such a format needs more, and it bounds what one can allocate.
const MAX_SIZE: usize = 1 << 20;

/// The text before the conversion, the conversion, and the text after it.
pub struct Template(Vec<u8>, Spec, Vec<u8>);

impl Template {
    /// Reads `format`, whose conversion must be one of `letters`.
    pub fn parse(format: &[u8], letters: &[u8]) -> Result<Template> {
        let invalid = |why: &str| Error::invalid(format!("format '{}' {why}", format.as_bstr()));
        let (mut texts, mut found, mut rest) = ([Vec::new(), Vec::new()], None, format);
        while let Some((&byte, after)) = rest.split_first() {
            if byte != b'%' || after.starts_with(b"%") {
                texts[usize::from(found.is_some())].push(byte);
                rest = &after[usize::from(byte == b'%')..];
                continue;
            }
            let (spec, used) = Spec::parse_c(after).ok_or_else(|| invalid("ends in %"))?;
            if !letters.contains(&spec.conversion) || spec.star_width || spec.star_precision || spec.size() > MAX_SIZE {
                return Err(invalid(&format!("has unknown %{} directive", char::from(spec.conversion))));
            }
            if found.replace(spec).is_some() {
                return Err(invalid("has too many % directives"));
            }
            rest = &after[used..];
        }
        let [before, after] = texts;
        Ok(Template(before, found.ok_or_else(|| invalid("has no % directive"))?, after))
    }

    /// Appends the format, letting `convert` write the value.
    pub fn fill(&self, out: &mut Vec<u8>, convert: impl FnOnce(&Spec, &mut Vec<u8>)) {
        out.extend_from_slice(&self.0);
        convert(&self.1, out);
        out.extend_from_slice(&self.2);
    }
}
