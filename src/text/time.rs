//! Time zones, `strftime` and GNU's date phrases, shared by every command that shows or takes a time.

use std::borrow::Cow;

use bstr::ByteSlice;
use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

use crate::error::{Error, Result};

/// The zone that a value of `TZ` names. As in the C library, one that is unknown means UTC.
/// A path is never opened, since it would be a host path.
pub fn zone(tz: Option<&[u8]>) -> TimeZone {
    let Some(tz) = tz else { return TimeZone::system() };
    let name = tz.to_str_lossy();
    let name = name.strip_prefix(':').unwrap_or(&name);
    if matches!(name, "" | "UTC") {
        return TimeZone::UTC;
    }
    TimeZone::posix(name).or_else(|_| TimeZone::get(name)).unwrap_or(TimeZone::UTC)
}

/// Appends `time` in a `strftime` format, with GNU's flags and `%N`.
pub fn format(out: &mut Vec<u8>, format: &[u8], time: &ZonedDateTime) -> Result<()> {
    let config = Config::new().custom(PosixCustom::new()).lenient(true);
    let written = BrokenDownTime::from(time).format_with_config(&config, &*as_in_c(format), out);
    written.map_err(|error| Error::invalid(error.to_string()))
}

/// Makes plain text of the conversions that jiff has and C has not, and drops the modifiers that change nothing in
/// the C locale.
fn as_in_c(format: &[u8]) -> Cow<'_, [u8]> {
    if format.find_byteset(b"fQ.EO").is_none() {
        return format.into();
    }
    let (mut plain, mut rest) = (Vec::new(), format);
    while let Some((text, after)) = rest.split_once_str("%") {
        let flags;
        (flags, rest) = after.split_at(after.iter().take_while(|byte| b"_-^#:0123456789".contains(byte)).count());
        let (start, conversion, used): (&[u8], &[u8], _) = match rest {
            [b'f' | b'Q' | b'.', ..] => (b"%%", &rest[..1], 1),
            [b'E' | b'O', letter, ..] if b"bBcCdehHImMSuUVwWxXyY".contains(letter) => (b"%", &rest[1..2], 2),
            _ => (b"%", &rest[..rest.len().min(1)], rest.len().min(1)),
        };
        plain.extend([text, start, flags, conversion].concat());
        rest = &rest[used..];
    }
    [&plain, rest].concat().into()
}

/// Reads a date as `date -d` does, relative to `now` and in its zone.
pub fn parse(text: &[u8], now: &ZonedDateTime) -> Result<Timestamp> {
    let invalid = || Error::invalid(format!("invalid date '{}'", text.as_bstr()));
    let parsed = parse_datetime::parse_datetime_at_date(now.clone(), text.to_str_lossy()).map_err(|_| invalid())?;
    parsed.as_zoned().map(ZonedDateTime::timestamp).ok_or_else(invalid)
}
