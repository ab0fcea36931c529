//! `nl`: numbered lines.

use bstr::ByteSlice;
use std::sync::Arc;

use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Error, Result};
use crate::stream::Limit;
use crate::text::printf::Spec;
use crate::text::regex::{Options, Regex, Syntax};

pub const NL: Command = Command::new("nl", "number lines", run).options(&[
    BODY,
    SECTION,
    FOOTER,
    HEADER,
    INCREMENT,
    BLANKS,
    FORMAT,
    NO_RENUMBER,
    SEPARATOR,
    START,
    WIDTH,
]);

const BODY: Opt = Opt::value('b', "body-numbering", "STYLE", "number a(ll), t (not empty), n(one) or pREGEX lines");
const SECTION: Opt = Opt::value('d', "section-delimiter", "CC", "the mark of a header, body or footer (\\:)");
const FOOTER: Opt = Opt::value('f', "footer-numbering", "STYLE", "the same for footers");
const HEADER: Opt = Opt::value('h', "header-numbering", "STYLE", "the same for headers");
const INCREMENT: Opt = Opt::value('i', "line-increment", "N", "count in steps of N");
const BLANKS: Opt = Opt::value('l', "join-blank-lines", "N", "count N empty lines as one");
const FORMAT: Opt = Opt::value('n', "number-format", "FORMAT", "ln (left), rn (right) or rz (with zeros)");
const NO_RENUMBER: Opt = Opt::flag('p', "no-renumber", "do not start again in each section");
const SEPARATOR: Opt = Opt::value('s', "number-separator", "TEXT", "put TEXT after each number");
const START: Opt = Opt::value('v', "starting-line-number", "N", "start at N");
const WIDTH: Opt = Opt::value('w', "number-width", "N", "use N columns for the numbers");

enum Style {
    All,
    NotEmpty,
    None,
    Matching(Arc<Regex>),
}

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let style = |opt: &Opt, default: &[u8]| match args.value(opt).unwrap_or(default) {
        b"a" => Ok(Style::All),
        b"t" => Ok(Style::NotEmpty),
        b"n" => Ok(Style::None),
        [b'p', pattern @ ..] => Regex::new(pattern, Options::new(Syntax::Basic)).map(Style::Matching),
        other => Err(Error::usage(format!("invalid numbering style: '{}'", other.as_bstr()))),
    };
    // By the number of marks that start each section, less one.
    let styles = [style(&FOOTER, b"n")?, style(&BODY, b"t")?, style(&HEADER, b"n")?];
    let mark = args
        .value(&SECTION)
        .map_or(b"\\:".to_vec(), |mark| if mark.len() == 1 { vec![mark[0], b':'] } else { mark.into() });
    let marks = [1, 2, 3].map(|count| mark.repeat(count));
    let (left, zero) = args
        .choice(&FORMAT, &[("ln", (true, false)), ("rn", (false, false)), ("rz", (false, true))])?
        .unwrap_or_default();
    let width = args.number(&WIDTH, "line number field width")?.unwrap_or(6);
    Limit::String.check(width)?;
    let spec = Spec { left, zero, width, conversion: b'd', ..Spec::default() };
    let separator = args.value(&SEPARATOR).unwrap_or(b"\t");
    let (start, step): (i64, i64) = (
        args.number(&START, "starting line number")?.unwrap_or(1),
        args.number(&INCREMENT, "line number increment")?.unwrap_or(1),
    );
    let joined: u64 = args.number(&BLANKS, "line number of blank lines")?.unwrap_or(1);

    let (mut section, mut number, mut blanks) = (1, start, 0);
    cx.for_each_input(args.operands(), |cx, _, input| {
        input.each_line(b'\n', &mut cx.out, |line, _, out| {
            if let Some(next) = marks.iter().position(|mark| !line.is_empty() && line == mark) {
                section = next;
                number = if args.has(&NO_RENUMBER) { number } else { start };
                return out.byte(b'\n');
            }
            blanks = if line.is_empty() { blanks + 1 } else { 0 };
            let numbered = match &styles[section] {
                Style::All => blanks % joined.max(1) == 0,
                Style::NotEmpty => !line.is_empty(),
                Style::None => false,
                Style::Matching(regex) => regex.is_match(line)?,
            };
            let text = out.buffer();
            if numbered {
                spec.signed(number, text);
                text.extend_from_slice(separator);
                number = number.saturating_add(step);
            } else {
                text.resize(text.len() + width + separator.len(), b' ');
            }
            out.line(line)
        })
    })
}
