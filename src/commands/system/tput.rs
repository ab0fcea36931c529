//! `tput`: the size of the terminal, and its sequences. Every terminal but `dumb` is taken to be an xterm.

use bstr::{BString, ByteSlice};

use crate::command::{Args, Command, Context, Opt, Status, parse_number};
use crate::error::{Error, Result};

pub const TPUT: Command = Command::new("tput", "print a terminal's size or one of its sequences", run)
    .options(&[TERMINAL])
    .operands("CAPABILITY [NUMBER]...")
    .failure(2);

const TERMINAL: Opt = Opt::value('T', "", "TYPE", "use TYPE in place of TERM");

const ABSENT: Status = 1;
const UNKNOWN: Status = 4;

/// What follows the escape character for each capability. `#` stands for its number.
#[rustfmt::skip]
const SEQUENCES: &[(&str, &str)] = &[
    ("bold", "[1m"), ("dim", "[2m"), ("sitm", "[3m"), ("ritm", "[23m"), ("smul", "[4m"), ("rmul", "[24m"),
    ("blink", "[5m"), ("rev", "[7m"), ("smso", "[7m"), ("rmso", "[27m"), ("invis", "[8m"), ("sgr0", "(B\x1b[m"),
    ("op", "[39;49m"), ("el", "[K"), ("el1", "[1K"), ("ed", "[J"), ("clear", "[H\x1b[2J\x1b[3J"), ("home", "[H"),
    ("cuu1", "[A"), ("cuf1", "[C"), ("cuu", "[#A"), ("cud", "[#B"), ("cuf", "[#C"), ("cub", "[#D"), ("sc", "7"),
    ("rc", "8"), ("civis", "[?25l"), ("cnorm", "[?12l\x1b[?25h"), ("smcup", "[?1049h\x1b[22;0;0t"),
    ("rmcup", "[?1049l\x1b[23;0;0t"),
];

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let operands = args.operands_between(1, 3)?;
    let kind = args.value(&TERMINAL).map(BString::from).or_else(|| cx.env("TERM")).filter(|kind| !kind.is_empty());
    let kind = kind.ok_or_else(|| Error::invalid("No value for $TERM and no -T specified"))?;
    let number =
        |index: usize| operands.get(index).map_or(Ok(0), |text| parse_number::<u16>(text, "number").map(u32::from));
    let size = |name: &str| cx.env(name).and_then(|text| parse_number::<usize>(&text, "size").ok());
    let colors = if kind == "dumb" {
        -1
    } else if kind.contains_str("256") {
        256
    } else {
        8
    };
    let text = match &*operands[0].to_str_lossy() {
        "cols" => format!("{}\n", size("COLUMNS").or_else(|| width(cx)).unwrap_or(80)),
        "lines" => format!("{}\n", size("LINES").unwrap_or(24)),
        "colors" => format!("{colors}\n"),
        "bel" => "\x07".to_owned(),
        "cr" => "\r".to_owned(),
        name => {
            let sequence = match name {
                "setaf" | "setab" => color(if name == "setaf" { 3 } else { 4 }, number(1)?, colors > 8),
                "cup" => format!("[{};{}H", number(1)? + 1, number(2)? + 1),
                _ => match SEQUENCES.iter().find(|(known, _)| *known == name) {
                    Some((_, sequence)) => sequence.replace('#', &number(1)?.to_string()),
                    None => return cx.warn(format!("unknown terminfo capability '{name}'")).map(|()| UNKNOWN),
                },
            };
            if kind == "dumb" {
                return Ok(ABSENT);
            }
            format!("\x1b{sequence}")
        }
    };
    // Past the guard on `cx.out`, which would spell the sequence out.
    cx.fs.fds.get_or_closed(1).write(text.as_bytes()).map(|()| 0)
}

/// Scripts take the answer by `$(…)`, so any of the standard descriptors may be the terminal.
fn width(cx: &Context) -> Option<usize> {
    (0..3).find_map(|number| match cx.fs.fds.get(number)?.kind() {
        crate::stream::FdKind::Terminal(columns) => Some(columns.into()),
        _ => None,
    })
}

/// `layer` is 3 for the text and 4 for its background.
fn color(layer: u32, number: u32, has_many: bool) -> String {
    match number {
        8..16 if has_many => format!("[{}{}m", layer + 6, number - 8),
        16.. if has_many => format!("[{layer}8;5;{number}m"),
        _ => format!("[{layer}{number}m"),
    }
}
