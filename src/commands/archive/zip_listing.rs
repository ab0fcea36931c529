//! The ways in which `unzip` and `zipinfo` list an archive.

use jiff::civil::DateTime;
use zip::CompressionMethod;

use super::unzip::{Member, modified, shown};
use crate::error::Result;
use crate::stream::Output;
use crate::text::mode;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Names,
    /// `unzip -l`.
    Short,
    /// `unzip -v`.
    Verbose,
    /// `zipinfo`.
    Info,
}

/// What a listing can show of a member.
pub struct Row {
    name: String,
    size: u64,
    packed: u64,
    is_stored: bool,
    is_text: bool,
    crc: u32,
    mode: u32,
    time: DateTime,
}

impl Row {
    pub fn of(member: &Member) -> Row {
        Row {
            name: shown(member.name_raw()),
            size: member.size(),
            packed: member.compressed_size(),
            is_stored: member.compression() == CompressionMethod::Stored,
            is_text: !member.is_dir(),
            crc: member.crc32(),
            mode: member.unix_mode().unwrap_or(0o644),
            time: modified(member).unwrap_or_default(),
        }
    }
}

/// By how many percent `packed` is smaller than `size`.
pub fn saved(size: u64, packed: u64) -> f64 {
    if size == 0 { 0.0 } else { 100.0 - packed as f64 * 100.0 / size as f64 }
}

pub fn write(out: &mut Output, style: Style, rows: &[Row], has_frame: bool) -> Result<()> {
    let heading = match style {
        Style::Short if has_frame => "  Length      Date    Time    Name\n---------  ---------- -----   ----\n",
        Style::Verbose if has_frame => {
            " Length   Method    Size  Cmpr    Date    Time   CRC-32   Name\n\
             --------  ------  ------- ---- ---------- ----- --------  ----\n"
        }
        _ => "",
    };
    out.write(heading.as_bytes())?;
    rows.iter().try_for_each(|row| write_row(out, style, row))?;
    let total = |part: fn(&Row) -> u64| rows.iter().map(part).fold(0, u64::saturating_add);
    let (size, packed) = (total(|row| row.size), total(|row| row.packed));
    let (files, saved) =
        (format!("{} file{}", rows.len(), if rows.len() == 1 { "" } else { "s" }), saved(size, packed));
    match style {
        Style::Short if has_frame => writeln!(out, "---------{0:21}-------\n{size:9}{0:21}{files}", ""),
        Style::Verbose if has_frame => {
            writeln!(
                out,
                "--------          -------  ---{0:28}-------\n{size:8}{packed:17} {saved:3.0}%{0:28}{files}",
                ""
            )
        }
        Style::Info if has_frame => {
            writeln!(out, "{files}, {size} bytes uncompressed, {packed} bytes compressed:  {saved:.1}%")
        }
        _ => Ok(()),
    }
}

fn write_row(out: &mut Output, style: Style, row: &Row) -> Result<()> {
    let Row { name, size, packed, crc, time, .. } = row;
    match style {
        Style::Names => writeln!(out, "{name}"),
        Style::Short => writeln!(out, "{size:9}  {}   {name}", time.strftime("%F %R")),
        Style::Verbose => {
            let (method, saved) = (if row.is_stored { "Stored" } else { "Defl:N" }, saved(*size, *packed));
            writeln!(out, "{size:8}  {method} {packed:8} {saved:3.0}% {} {crc:08x}  {name}", time.strftime("%F %R"))
        }
        Style::Info => {
            let letter = match row.mode >> 12 {
                _ if name.ends_with('/') => 'd',
                0o12 => 'l',
                _ => '-',
            };
            let (kind, method) = (if row.is_text { "tx" } else { "bx" }, if row.is_stored { "stor" } else { "defN" });
            let (mode, time) = (mode::letters(row.mode), time.strftime("%y-%b-%d %R"));
            writeln!(out, "{letter}{mode}  3.0 unx {size:8} {kind} {method} {time} {name}")
        }
    }
}
