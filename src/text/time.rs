//! Time zones, `strftime` and GNU's date phrases, shared by every command that shows or takes a time.

use bstr::ByteSlice;
use jiff::civil::{Date, DateTime};
use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};

use crate::error::{Error, Result};

/// As in jiff.
const WIDEST: usize = 255;

/// The zone that a value of `TZ` names. As in the C library, one that is unknown means UTC.
/// A path is never opened, since it would be a host path.
pub fn zone(tz: Option<&[u8]>) -> TimeZone {
    let Some(tz) = tz else { return TimeZone::system() };
    let name = tz.to_str_lossy();
    let name = name.strip_prefix(':').unwrap_or(&name);
    if matches!(name, "" | "UTC") {
        return TimeZone::UTC;
    }
    let with_usual_summer = |_| TimeZone::posix(&format!("{name},M3.2.0,M11.1.0"));
    TimeZone::posix(name).or_else(|_| TimeZone::get(name)).or_else(with_usual_summer).unwrap_or(TimeZone::UTC)
}

/// The time with these fields, from the year to the second. As in C, one that is out of its range carries over.
pub fn carried([year, month, day, hour, minute, second]: [i64; 6]) -> Option<DateTime> {
    let months = year * 12 + month - 1;
    let first = Date::new(months.div_euclid(12).try_into().ok()?, months.rem_euclid(12) as i8 + 1, 1).ok()?;
    let offset = SignedDuration::from_secs((((day - 1) * 24 + hour) * 60 + minute) * 60 + second);
    first.at(0, 0, 0, 0).checked_add(offset).ok()
}

/// Appends `time` in a `strftime` format, with GNU's flags and `%N`.
pub fn format(out: &mut Vec<u8>, mut format: &[u8], time: &ZonedDateTime) -> Result<()> {
    let whole_seconds = time.timestamp().as_second() - i64::from(time.timestamp().subsec_nanosecond() < 0);
    let (config, time) = (Config::new().custom(PosixCustom::new()).lenient(true), BrokenDownTime::from(time));
    let write = |format: &[u8], out: &mut Vec<u8>| {
        time.format_with_config(&config, format, out).map_err(|error| Error::invalid(error.to_string()))
    };
    while let Some(at) = format.find_byte(b'%') {
        out.extend_from_slice(&format[..at]);
        let run = |from: usize, set: &[u8]| from + format[from..].iter().take_while(|byte| set.contains(byte)).count();
        let flags_end = run(at + 1, b"_-^#0");
        let width_end = run(flags_end, b"0123456789");
        let colons_end = run(width_end, b":");
        // These modifiers change nothing in the C locale.
        let is_modified =
            matches!(format[colons_end..], [b'E' | b'O', next, ..] if b"bBcCdehHImMSuUVwWxXyY".contains(&next));
        let end = format.len().min(colons_end + 1 + usize::from(is_modified));
        let (flags, letter) = (&format[at + 1..flags_end], format[end - 1]);
        let width = format[flags_end..width_end].to_str_lossy().parse().map_or(0, |width: usize| width.min(WIDEST));
        let start = out.len();
        match letter {
            // jiff has these and C has not.
            b'f' | b'Q' | b'.' => out.extend_from_slice(&format[at..end]),
            // jiff pads none of these as GNU does.
            _ if b"aAbBcDFhpPrRsTxXZ".contains(&letter) => {
                match letter {
                    b's' => out.extend_from_slice(itoa::Buffer::new().format(whole_seconds).as_bytes()),
                    _ => write(&[&format[at..flags_end], &[letter]].concat(), out)?,
                }
                let filler = match flags.iter().rfind(|flag| b"_-0".contains(flag)) {
                    Some(b'-') => None,
                    Some(flag) => Some(if *flag == b'0' { b'0' } else { b' ' }),
                    None => Some(if b"Fs".contains(&letter) { b'0' } else { b' ' }),
                };
                let missing = width.saturating_sub(out.len() - start);
                out.splice(start..start, filler.into_iter().cycle().take(missing));
            }
            _ if is_modified => write(&[&format[at..colons_end], &[letter]].concat(), out)?,
            _ => write(&format[at..end], out)?,
        }
        if letter == b'N' {
            out.resize(out.len().max(start + width), b'0');
        }
        format = &format[end..];
    }
    out.extend_from_slice(format);
    Ok(())
}

/// Reads a date as `date -d` does, relative to `now` and in its zone.
pub fn parse(text: &[u8], now: &ZonedDateTime) -> Result<Timestamp> {
    let invalid = || Error::invalid(format!("invalid date '{}'", text.as_bstr()));
    let parsed = parse_datetime::parse_datetime_at_date(now.clone(), text.to_str_lossy()).map_err(|_| invalid())?;
    parsed.as_zoned().map(ZonedDateTime::timestamp).ok_or_else(invalid)
}
