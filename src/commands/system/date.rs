//! `date`: the time, or any date, in any format.

use bstr::ByteSlice;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Error, Result};
use crate::text::time;

pub const DATE: Command = Command::new("date", "print a date and time", run)
    .options(&[DATE_TEXT, FILE, ISO, REFERENCE, EMAIL, RFC_3339, UTC])
    .operands("[+FORMAT]")
    .details("FORMAT is that of strftime:\n\n    date -u -d '2024-03-01 +2 weeks' +%F");

const DATE_TEXT: Opt = Opt::value('d', "date", "TEXT", "print this date, not now");
const FILE: Opt = Opt::value('f', "file", "FILE", "print the date on each line of FILE");
const ISO: Opt = Opt::optional('I', "iso-8601", "UNIT", "ISO 8601, to the date, hours, minutes, seconds or ns");
const REFERENCE: Opt = Opt::value('r', "reference", "FILE", "print when FILE was last changed");
const EMAIL: Opt = Opt::flag('R', "rfc-email", "the format of e-mail").or_long("rfc-2822");
const RFC_3339: Opt = Opt::value(Opt::LONG, "rfc-3339", "UNIT", "RFC 3339, to the date, seconds or ns");
const UTC: Opt = Opt::flag('u', "utc", "use UTC").or_long("universal");

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let format = format(args)?;
    let zone = if args.has(&UTC) { TimeZone::UTC } else { cx.time_zone() };
    let now = Timestamp::now().to_zoned_datetime(zone.clone());
    let print = |cx: &mut Context, moment: Timestamp| {
        time::format(cx.out.buffer(), format, &moment.to_zoned_datetime(zone.clone()))?;
        cx.out.byte(b'\n')
    };
    match args.last_of(&[DATE_TEXT, FILE, REFERENCE]).and_then(|given| Some((given.opt, given.value?))) {
        None => print(cx, now.timestamp())?,
        Some((opt, text)) if *opt == DATE_TEXT => print(cx, time::parse(text, &now)?)?,
        Some((opt, file)) if *opt == REFERENCE => print(cx, cx.fs.stat(file)?.modified)?,
        Some((_, file)) => {
            let mut input = cx.open(file)?;
            while let Some(line) = input.record(b'\n')? {
                if let Some(moment) = cx.ok(time::parse(line, &now))? {
                    print(cx, moment)?;
                }
            }
        }
    }
    Ok(cx.status())
}

fn format<'a>(args: &Args<'a>) -> Result<&'a [u8]> {
    let own = match args.operands_between(0, 1)? {
        [] => None,
        [[b'+', format @ ..]] => Some(format),
        other => {
            return Err(Error::invalid(format!("invalid date '{}'", other[0].as_bstr())).hint("a format starts with +"));
        }
    };
    let iso = [
        ("date", "%F"),
        ("hours", "%FT%H%:z"),
        ("minutes", "%FT%R%:z"),
        ("seconds", "%FT%T%:z"),
        ("ns", "%FT%T,%N%:z"),
    ];
    let rfc_3339 = [("date", "%F"), ("seconds", "%F %T%:z"), ("ns", "%F %T.%N%:z")];
    let named = [
        args.choice(&ISO, &iso)?.or(args.has(&ISO).then_some("%F")),
        args.choice(&RFC_3339, &rfc_3339)?,
        args.has(&EMAIL).then_some("%a, %d %b %Y %T %z"),
    ];
    let mut formats = named.into_iter().flatten().map(str::as_bytes).chain(own);
    match (formats.next(), formats.next()) {
        (format, None) => Ok(format.unwrap_or(b"%a %b %e %T %Z %Y")),
        _ => Err(Error::invalid("multiple output formats specified")),
    }
}
