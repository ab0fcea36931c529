//! ripgrep's JSON Lines messages.

use std::time::Duration;

use base64::Engine;
use serde_json::{Value, json};

use super::file::Tally;
use super::print::{self, Line};
use crate::error::Result;
use crate::text::regex::Regex;

fn message(message: Value, out: &mut Vec<u8>) {
    out.extend_from_slice(message.to_string().as_bytes());
    out.push(b'\n');
}

fn data(bytes: &[u8]) -> Value {
    match std::str::from_utf8(bytes) {
        Ok(text) => json!({ "text": text }),
        Err(_) => json!({ "bytes": base64::engine::general_purpose::STANDARD.encode(bytes) }),
    }
}

pub fn begin(name: &[u8], out: &mut Vec<u8>) {
    message(json!({ "type": "begin", "data": { "path": data(name) } }), out);
}

pub fn line(regex: &Regex, line: &Line, template: Option<&[u8]>, out: &mut Vec<u8>) -> Result<()> {
    let mut replaced = Vec::new();
    let replacements = template.map(|template| print::replace(regex, line, template, &mut replaced)).transpose()?;
    let submatch = |(index, found): (usize, std::ops::Range<usize>)| {
        let mut submatch = json!({ "match": data(&line.text[found.clone()]) });
        if let Some(replacements) = &replacements {
            submatch["replacement"] = data(&replaced[replacements[index].clone()]);
        }
        submatch["start"] = found.start.into();
        submatch["end"] = found.end.into();
        submatch
    };
    let fields = json!({
        "path": data(line.name),
        "lines": data(line.text),
        "line_number": line.number,
        "absolute_offset": line.offset,
        "submatches": print::matches(regex, line)?.into_iter().enumerate().map(submatch).collect::<Value>(),
    });
    message(json!({ "type": if line.is_context { "context" } else { "match" }, "data": fields }), out);
    Ok(())
}

pub fn end(name: &[u8], binary_offset: Option<u64>, tally: &Tally, out: &mut Vec<u8>) {
    let fields = json!({ "path": data(name), "binary_offset": binary_offset, "stats": stats(tally) });
    message(json!({ "type": "end", "data": fields }), out);
}

pub fn summary(tally: &Tally, elapsed: Duration, out: &mut Vec<u8>) {
    let mut summary = json!({ "type": "summary", "data": { "elapsed_total": time(elapsed), "stats": stats(tally) } });
    summary.sort_all_objects();
    message(summary, out);
}

fn stats(tally: &Tally) -> Value {
    json!({
        "elapsed": time(tally.elapsed),
        "searches": tally.files,
        "searches_with_match": tally.files_found,
        "bytes_searched": tally.bytes_searched,
        "bytes_printed": tally.bytes_printed,
        "matched_lines": tally.lines,
        "matches": tally.matches,
    })
}

fn time(time: Duration) -> Value {
    json!({ "secs": time.as_secs(), "nanos": time.subsec_nanos(), "human": format!("{:.6}s", time.as_secs_f64()) })
}
