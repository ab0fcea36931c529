//! `getconf` and `locale`: the settings that scripts ask a system for.

use bstr::{BString, ByteSlice};

use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Error, Result};
use crate::stream::parallel::Width;

pub const GETCONF: Command =
    Command::new("getconf", "print a limit of the system", getconf).options(&[ALL]).operands("NAME [PATH]").failure(2);

pub const LOCALE: Command =
    Command::new("locale", "print the settings of the locale", locale).options(&[ALL]).operands("[charmap]");

const ALL: Opt = Opt::flag('a', "all", "list all that there are");

#[rustfmt::skip]
const VALUES: &[(&str, &str)] = &[
    ("ARG_MAX", "2097152"), ("CHAR_BIT", "8"), ("CLK_TCK", "100"), ("HOST_NAME_MAX", "64"), ("INT_MAX", "2147483647"),
    ("INT_MIN", "-2147483648"), ("LINE_MAX", "2048"), ("LONG_BIT", "64"), ("NAME_MAX", "255"), ("OPEN_MAX", "1024"),
    ("PAGESIZE", "4096"), ("PAGE_SIZE", "4096"), ("PATH", "/bin:/usr/bin"), ("PATH_MAX", "4096"), ("PIPE_BUF", "4096"),
    ("UINT_MAX", "4294967295"), ("ULONG_MAX", "18446744073709551615"), ("WORD_BIT", "32"),
];

const CATEGORIES: &str =
    "CTYPE NUMERIC TIME COLLATE MONETARY MESSAGES PAPER NAME ADDRESS TELEPHONE MEASUREMENT IDENTIFICATION";

fn getconf(cx: &mut Context, args: &Args) -> Result<Status> {
    let cores = Width::Cores.count().to_string();
    let mut values = VALUES.iter().copied().chain([("NPROCESSORS_CONF", &*cores), ("NPROCESSORS_ONLN", &*cores)]);
    if args.has(&ALL) {
        return values.try_for_each(|(name, value)| writeln!(cx.out, "{name:35}{value}")).map(|()| 0);
    }
    let name = args.operands_between(1, 2)?[0];
    let found = values.find(|(known, _)| known.as_bytes() == name.strip_prefix(b"_").unwrap_or(name));
    let (_, value) = found.ok_or_else(|| Error::invalid(format!("Unrecognized variable `{}'", name.as_bstr())))?;
    cx.out.line(value.as_bytes()).map(|()| 0)
}

fn locale(cx: &mut Context, args: &Args) -> Result<Status> {
    let set = |cx: &Context, name: &str| cx.env(name).filter(|value| !value.is_empty());
    match args.operands_between(0, 1)? {
        _ if args.has(&ALL) => cx.out.write(b"C\nC.utf8\nPOSIX\n")?,
        [b"charmap"] => cx.out.line(if cx.chars_are_bytes() { b"ANSI_X3.4-1968" } else { b"UTF-8" })?,
        [other] => return Err(Error::invalid(format!("unknown name \"{}\"", other.as_bstr()))),
        _ => {
            let [lang, language, all] = ["LANG", "LANGUAGE", "LC_ALL"].map(|name| set(cx, name));
            let implied = all.clone().or(lang.clone()).unwrap_or(BString::from("C.UTF-8"));
            writeln!(cx.out, "LANG={}\nLANGUAGE={}", lang.unwrap_or_default(), language.unwrap_or_default())?;
            for name in CATEGORIES.split(' ').map(|category| format!("LC_{category}")) {
                match set(cx, &name).filter(|_| all.is_none()) {
                    Some(own) => writeln!(cx.out, "{name}={own}")?,
                    None => writeln!(cx.out, "{name}=\"{implied}\"")?,
                }
            }
            writeln!(cx.out, "LC_ALL={}", all.unwrap_or_default())?;
        }
    }
    Ok(0)
}
