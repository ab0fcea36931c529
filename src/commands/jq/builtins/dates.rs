//! Dates: seconds since 1970, and arrays of year, month from 0, day, hour, minute, second, weekday and day of the year.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::{Offset, TimeZone};

use super::{Builtin, compute};
use crate::commands::jq::eval::{Outcome, error};
use crate::commands::jq::value::{Str, Value};
use crate::text::time;

const ISO: &str = "%Y-%m-%dT%H:%M:%SZ";

pub const TABLE: &[Builtin] = &[
    compute("now", 0, |_, _, _| Ok((Timestamp::now().as_microsecond() as f64 / 1e6).into())),
    compute("mktime", 0, |_, input, _| mktime(&input)),
    compute("gmtime", 0, |_, input, _| break_down(&input, &TimeZone::UTC, "gmtime")),
    compute("localtime", 0, |machine, input, _| break_down(&input, &machine.host.time_zone(), "localtime"))
        .with_effects(),
    compute("strftime", 1, |_, input, format| format_time(&input, &format[0], time::zone(Some(b"GMT0")), "strftime")),
    compute("strflocaltime", 1, |machine, input, format| {
        format_time(&input, &format[0], machine.host.time_zone(), "strflocaltime")
    })
    .with_effects(),
    compute("strptime", 1, |_, input, format| strptime(&input, &format[0])),
    compute("todate", 0, |_, input, _| format_time(&input, &ISO.into(), TimeZone::UTC, "strftime")),
    compute("todateiso8601", 0, |_, input, _| format_time(&input, &ISO.into(), TimeZone::UTC, "strftime")),
    compute("fromdate", 0, |_, input, _| mktime(&strptime(&input, &ISO.into())?)),
    compute("fromdateiso8601", 0, |_, input, _| mktime(&strptime(&input, &ISO.into())?)),
];

fn timestamp(seconds: f64) -> Outcome<Timestamp> {
    Timestamp::from_second(seconds.floor() as i64)
        .map_err(|_| error("error converting number of seconds since epoch to datetime"))
}

fn fields(time: DateTime, fraction: f64) -> Vec<Value> {
    let whole = [time.year(), (time.month() - 1).into(), time.day().into(), time.hour().into(), time.minute().into()];
    let rest = [
        f64::from(time.second()) + fraction,
        time.weekday().to_sunday_zero_offset().into(),
        (time.day_of_year() - 1).into(),
    ];
    whole.into_iter().map(f64::from).chain(rest).map(Value::from).collect()
}

fn break_down(input: &Value, zone: &TimeZone, name: &str) -> Outcome {
    let seconds = input.as_f64().ok_or_else(|| error(format!("{name}() requires numeric inputs")))?;
    Ok(fields(zone.to_datetime(timestamp(seconds)?), seconds - seconds.floor()).into())
}

/// Months count from 0, as in C.
fn assemble(input: &Value) -> Option<DateTime> {
    let mut parts = [1900, 0, 0, 0, 0, 0];
    for (part, field) in parts.iter_mut().zip(input.as_array()?) {
        *part = i64::from(field.as_f64().filter(|field| !field.is_nan())? as i32);
    }
    parts[1] += 1;
    time::carried(parts)
}

fn mktime(input: &Value) -> Outcome {
    input.as_array().ok_or_else(|| error("mktime requires array inputs"))?;
    let time = assemble(input).and_then(|time| Offset::UTC.to_timestamp(time).ok());
    time.map(|time| (time.as_second() as f64).into()).ok_or_else(|| error("mktime requires parsed datetime inputs"))
}

fn format_time(input: &Value, format: &Value, zone: TimeZone, name: &str) -> Outcome {
    let time = input.as_f64().map(timestamp).transpose()?.or_else(|| zone.to_timestamp(assemble(input)?).ok());
    let time = time.ok_or_else(|| error(format!("{name}/1 requires parsed datetime inputs")))?;
    let format = format.as_string().ok_or_else(|| error(format!("{name}/1 requires a string format")))?;
    let mut text = Vec::new();
    time::format(&mut text, format, &time.to_zoned_datetime(zone))
        .map_err(|problem| error(format!("{name}/1: {problem}")))?;
    Ok(Str::lossy(&text).into())
}

fn strptime(input: &Value, format: &Value) -> Outcome {
    let pair = input.as_string().zip(format.as_string());
    let (text, format) = pair.ok_or_else(|| error("strptime/1 requires string inputs and arguments"))?;
    let mismatch = || error(format!("date \"{text}\" does not match format \"{format}\""));
    // C's `%z` also takes `Z` and `+01:00`, and its `%Z` takes a name and makes nothing of it.
    let zone_name =
        text.as_str().rsplit(' ').find(|word| word.len() > 2 && word.bytes().all(|byte| byte.is_ascii_uppercase()));
    let attempt = |offset: &str| {
        let format = format.as_str().replace("%z", offset).replace("%Z", zone_name.unwrap_or(""));
        let (parsed, used) = BrokenDownTime::parse_prefix(format, &text[..]).ok()?;
        text.get(used).is_none_or(u8::is_ascii_whitespace).then_some((parsed, used))
    };
    let (parsed, used) = ["%z", "%:z", "Z"].into_iter().find_map(attempt).ok_or_else(mismatch)?;
    let date = parsed
        .to_date()
        .or_else(|_| Date::new(parsed.year().unwrap_or(1900), parsed.month().unwrap_or(1), parsed.day().unwrap_or(1)));
    let time = match parsed.timestamp() {
        Some(moment) => Offset::UTC.to_datetime(moment),
        None => date.map_err(|_| mismatch())?.to_datetime(parsed.to_time().unwrap_or_default()),
    };
    let mut fields = fields(time, 0.0);
    fields.extend((used < text.len()).then(|| Str::lossy(&text[used..]).into()));
    Ok(fields.into())
}
