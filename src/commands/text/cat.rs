//! `cat`: files one after another.

use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Error, Result};
use crate::stream::{FdKind, Input, Output};

pub const CAT: Command = Command::new("cat", "print files one after another", run).options(&[
    ALL,
    NUMBER_NONBLANK,
    ENDS_AND_CONTROLS,
    ENDS,
    NUMBER,
    SQUEEZE,
    TABS_AND_CONTROLS,
    TABS,
    Opt::flag('u', "", "write without delay, as is always done"),
    CONTROLS,
]);

const ALL: Opt = Opt::flag('A', "show-all", "the same as -vET");
const NUMBER_NONBLANK: Opt = Opt::flag('b', "number-nonblank", "number the lines that are not empty");
const ENDS_AND_CONTROLS: Opt = Opt::flag('e', "", "the same as -vE");
const ENDS: Opt = Opt::flag('E', "show-ends", "show $ at the end of each line");
const NUMBER: Opt = Opt::flag('n', "number", "number all lines");
const SQUEEZE: Opt = Opt::flag('s', "squeeze-blank", "print one empty line for a run of them");
const TABS_AND_CONTROLS: Opt = Opt::flag('t', "", "the same as -vT");
const TABS: Opt = Opt::flag('T', "show-tabs", "show tabs as ^I");
const CONTROLS: Opt = Opt::flag('v', "show-nonprinting", "show other control bytes with ^ and M-");

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let any = |opts: &[Opt]| args.last_of(opts).is_some();
    let mut marker = Marker {
        number: any(&[NUMBER, NUMBER_NONBLANK]),
        number_empty: !args.has(&NUMBER_NONBLANK),
        squeeze: args.has(&SQUEEZE),
        ends: any(&[ALL, ENDS, ENDS_AND_CONTROLS]),
        tabs: any(&[ALL, TABS, TABS_AND_CONTROLS]),
        controls: any(&[ALL, CONTROLS, ENDS_AND_CONTROLS, TABS_AND_CONTROLS]),
        ..Marker::default()
    };
    let plain = args.given().iter().all(|given| given.opt.short == 'u');
    cx.for_each_input(args.operands(), |cx, _, input| {
        if feeds_itself(input, &mut cx.out)? {
            return Err(Error::invalid("input file is output file"));
        }
        if plain {
            return cx.out.copy_from(input).map(drop);
        }
        input.each_line(b'\n', &mut cx.out, |line, ended, out| marker.write(line, ended, out))
    })
}

/// Whether copying would never end, as in `cat f >> f`.
fn feeds_itself(input: &mut Input, out: &mut Output) -> Result<bool> {
    let same = out.fd().kind() == FdKind::File && out.fd().path().is_some() && out.fd().path() == input.fd().path();
    Ok(same && out.flush().map(|()| true)? && !input.fill()?.is_empty())
}

/// Numbers lines and shows what is invisible. It carries on from one file to the next.
#[derive(Default)]
struct Marker {
    number: bool,
    number_empty: bool,
    squeeze: bool,
    ends: bool,
    tabs: bool,
    controls: bool,
    count: u64,
    in_line: bool,
    after_empty: bool,
}

impl Marker {
    fn write(&mut self, line: &[u8], ended: bool, out: &mut Output) -> Result<()> {
        let starts = !std::mem::replace(&mut self.in_line, !ended);
        let empty = starts && line.is_empty();
        if std::mem::replace(&mut self.after_empty, empty) && empty && self.squeeze {
            return Ok(());
        }
        let text = out.buffer();
        if starts && self.number && (self.number_empty || !empty) {
            self.count += 1;
            push_padded(text, self.count, 6);
            text.push(b'\t');
        }
        let carriage_return = ended && self.ends && line.ends_with(b"\r");
        self.push_visible(&line[..line.len() - usize::from(carriage_return)], text);
        if carriage_return {
            text.extend_from_slice(b"^M");
        }
        if ended {
            text.extend_from_slice(if self.ends { b"$\n" } else { b"\n" });
        }
        out.commit()
    }

    fn push_visible(&self, line: &[u8], text: &mut Vec<u8>) {
        let is_marked = |byte: &u8| if *byte == b'\t' { self.tabs } else { self.controls && !matches!(byte, 32..127) };
        if !self.tabs && !self.controls {
            return text.extend_from_slice(line);
        }
        for piece in line.split_inclusive(is_marked) {
            let Some((&byte, plain)) = piece.split_last().filter(|(last, _)| is_marked(last)) else {
                return text.extend_from_slice(piece);
            };
            text.extend_from_slice(plain);
            if byte >= 128 {
                text.extend_from_slice(b"M-");
            }
            match byte & 127 {
                low @ 32..127 => text.push(low),
                low => text.extend([b'^', low ^ 64]),
            }
        }
    }
}

/// Appends a number, right-aligned in `width` columns.
pub(super) fn push_padded(text: &mut Vec<u8>, number: impl itoa::Integer, width: usize) {
    let mut digits = itoa::Buffer::new();
    let digits = digits.format(number);
    text.resize(text.len() + width.saturating_sub(digits.len()), b' ');
    text.extend_from_slice(digits.as_bytes());
}
