//! `cal`: a month or a year.

use jiff::Timestamp;
use jiff::civil::Date;

use crate::command::{Args, Command, Context, Opt, Status, options, parse_number};
use crate::error::{Error, Result};

pub const CAL: Command = Command::new("cal", "print a calendar", run).options(OPTIONS).operands("[[MONTH] YEAR]");

options! {
    YEAR = Opt::flag('y', "", "print the whole year");
    PLAIN = Opt::flag('h', "", "do not mark today (always so)");
}

/// Before it, `cal` has Britain's Julian calendar.
const FIRST_YEAR: i16 = 1753;

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let today = Timestamp::now().to_zoned_datetime(cx.time_zone());
    let (month, year) = match *args.operands_between(0, 2)? {
        [year] => (None, parse_number(year, "year")?),
        [month, year] => (Some(parse_number(month, "month")?), parse_number(year, "year")?),
        _ => (Some(today.month()), today.year()),
    };
    if year < FIRST_YEAR {
        return Err(Error::unsupported(format!("years before {FIRST_YEAR} are not supported")));
    }
    let first = |month| Date::new(year, month, 1).map_err(|error| Error::invalid(error.to_string()));
    if let Some(month) = month.filter(|_| !args.has(&YEAR)) {
        return print(cx, &[first(month)?], "%B %Y").map(|()| 0);
    }
    writeln!(cx.out, "{year:32}")?;
    for start in [1, 4, 7, 10] {
        print(cx, &[first(start)?, first(start + 1)?, first(start + 2)?], "%B")?;
        cx.out.write(if start < 10 { b"\n" } else { b"" })?;
    }
    Ok(0)
}

/// Prints months side by side.
fn print(cx: &mut Context, firsts: &[Date], title: &str) -> Result<()> {
    let titles: String = firsts.iter().map(|first| format!("{:^20}  ", first.strftime(title).to_string())).collect();
    writeln!(cx.out, "{titles}\n{}", "Su Mo Tu We Th Fr Sa  ".repeat(firsts.len()))?;
    for week in 0..6 {
        for first in firsts {
            let sunday = 1 + week * 7 - first.weekday().to_sunday_zero_offset();
            for day in sunday..sunday + 7 {
                if (1..=first.days_in_month()).contains(&day) {
                    write!(cx.out, "{day:2} ")
                } else {
                    cx.out.write(b"   ")
                }?;
            }
            cx.out.byte(b' ')?;
        }
        cx.out.byte(b'\n')?;
    }
    Ok(())
}
