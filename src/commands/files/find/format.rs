//! `find -printf`.

use bstr::ByteSlice;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::Visit;
use super::test::clock;
use crate::command::Context;
use crate::commands::files::describe::{OWNER_ID, TimeStyle, letter, permissions, write_name, write_time};
use crate::commands::files::stat::seconds;
use crate::error::{Code, Error, Result};
use crate::stream::{Limit, Output};
use crate::text::escape::{self, Dialect};
use crate::text::printf::Spec;
use crate::vfs::{Follow, Kind};

/// `-ls`. The last two directives are not for users: `ls`'s time, and the arrow after a link.
pub const LISTING: &[u8] = b"%9i %6k %M %3n %-8u %-8g %8s %\x01 %p%\x02\n";

enum Piece {
    Text(Vec<u8>),
    /// A directive, with the letter after it if it is a time.
    Field(Spec, u8),
}

pub struct Format {
    pieces: Vec<Piece>,
    user: String,
    zone: TimeZone,
    listing_times: TimeStyle,
}

impl Format {
    pub fn parse(cx: &mut Context, mut text: &[u8]) -> Result<Format> {
        let (mut pieces, mut literal) = (Vec::new(), Vec::new());
        while let Some((&byte, rest)) = text.split_first() {
            let used = match (byte, rest) {
                (b'\\', [b'c', ..]) => break,
                (b'\\', _) => escape::decode_one(rest, Dialect::Format, &mut literal).unwrap_or(0),
                (b'%', _) => {
                    let unfinished = || Error::invalid("error: % at end of format string");
                    let (spec, mut used) = Spec::parse(rest).ok_or_else(unfinished)?;
                    Limit::String.check(spec.size())?;
                    let mut part = 0;
                    if b"ABCT".contains(&spec.conversion) {
                        part = *rest.get(used).ok_or_else(unfinished)?;
                        used += 1;
                    }
                    if b"%aAbBcCdDfFgGhHiklmMnpPstTuUyY\x01\x02".contains(&spec.conversion) {
                        pieces.extend([Piece::Text(std::mem::take(&mut literal)), Piece::Field(spec, part)]);
                    } else {
                        cx.warn(format!("warning: unrecognized format directive '{}'", text[..=used].as_bstr()))?;
                        literal.extend_from_slice(&text[..=used]);
                    }
                    used
                }
                _ => {
                    literal.push(byte);
                    0
                }
            };
            text = &rest[used..];
        }
        pieces.push(Piece::Text(literal));
        let is_time =
            |piece: &Piece| matches!(piece, Piece::Field(spec, _) if b"aAcCtT\x01".contains(&spec.conversion));
        let zone = if pieces.iter().any(is_time) { cx.time_zone() } else { TimeZone::UTC };
        let listing_times = TimeStyle::parse(b"locale", zone.clone())?;
        Ok(Format { pieces, user: cx.system().user().to_owned(), zone, listing_times })
    }

    pub fn write(&self, visit: &Visit, out: &mut Output) -> Result<()> {
        let is_terminal = out.fd().is_terminal();
        for piece in &self.pieces {
            let line = out.buffer();
            let start = line.len();
            match piece {
                Piece::Text(text) => line.extend_from_slice(text),
                Piece::Field(spec, _) if spec.conversion == b'm' => {
                    Spec { conversion: b'o', ..*spec }.unsigned(visit.metadata()?.mode.into(), line);
                }
                Piece::Field(spec, _) if spec.conversion == b'd' => spec.unsigned(visit.step.depth as u64, line),
                Piece::Field(spec, part) => {
                    self.field(spec.conversion, *part, visit, line)?;
                    if spec.size() > 0 || is_terminal {
                        let mut text = Vec::new();
                        write_name(&line.split_off(start), is_terminal, &mut text);
                        spec.text(&text, line);
                    }
                }
            }
        }
        out.commit()
    }

    fn field(&self, directive: u8, part: u8, visit: &Visit, out: &mut Vec<u8>) -> Result<()> {
        let (fs, step) = (visit.fs, visit.step);
        let mut number = itoa::Buffer::new();
        match directive {
            b'%' => out.push(b'%'),
            b'p' => out.extend_from_slice(&step.path),
            b'f' if step.path.ends_with(b"/") && step.path.len() > 1 => out.extend(step.name().iter().chain(b"/")),
            b'f' => out.extend_from_slice(step.name()),
            b'h' => {
                let trimmed = crate::vfs::path::trim_end(&step.path);
                out.extend_from_slice(trimmed.rfind_byte(b'/').map_or(b".", |slash| &trimmed[..slash]));
            }
            b'H' => out.extend_from_slice(visit.start),
            b'P' => out.extend_from_slice(step.path[visit.start.len()..].trim_start_with(|c| c == '/')),
            b'l' | 2 if step.kind == Kind::Link => {
                out.extend_from_slice(if directive == 2 { b" -> " } else { b"" });
                out.extend_from_slice(&fs.read_link(&step.real)?);
            }
            b'y' => out.push(letter(step.kind) as u8),
            b'Y' => out.push(match fs.stat(&step.real) {
                Ok(target) => letter(target.kind) as u8,
                Err(error) if error.code() == Code::Loop => b'L',
                Err(_) => b'N',
            }),
            b'M' => out.extend_from_slice(permissions(step.kind, visit.metadata()?.mode).as_bytes()),
            b'u' | b'g' => out.extend_from_slice(self.user.as_bytes()),
            b'F' => out.extend_from_slice(fs.locate(&step.real, Follow::AllButLast)?.mount.kind.as_bytes()),
            b'U' | b'G' => out.extend_from_slice(number.format(OWNER_ID).as_bytes()),
            b's' => out.extend_from_slice(number.format(visit.size()?).as_bytes()),
            b'b' => out.extend_from_slice(number.format(visit.metadata()?.disk_blocks()).as_bytes()),
            b'k' => out.extend_from_slice(number.format(visit.metadata()?.disk_blocks().div_ceil(2)).as_bytes()),
            b'D' => out.extend_from_slice(number.format(visit.metadata()?.device).as_bytes()),
            b'i' => out.extend_from_slice(number.format(visit.metadata()?.inode).as_bytes()),
            b'n' => out.extend_from_slice(number.format(visit.metadata()?.links).as_bytes()),
            1 => self.listing_times.write(visit.metadata()?.modified, out)?,
            _ => {
                if let Some(clock) = clock(directive) {
                    self.time(clock(visit.metadata()?), part, out)?;
                }
            }
        }
        Ok(())
    }

    /// GNU's `find` gives seconds ten decimals.
    fn time(&self, time: Timestamp, part: u8, out: &mut Vec<u8>) -> Result<()> {
        let format: &[u8] = match part {
            b'@' => {
                out.extend_from_slice(seconds(time, 10).as_bytes());
                return Ok(());
            }
            0 => b"%a %b %e %H:%M:%S.%N0 %Y",
            b'+' => b"%Y-%m-%d+%H:%M:%S.%N0",
            b'S' => b"%S.%N0",
            b'T' | b'X' => b"%H:%M:%S.%N0",
            _ => &[b'%', part],
        };
        write_time(out, format, time, &self.zone)
    }
}
