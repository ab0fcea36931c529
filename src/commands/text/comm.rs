//! `comm`: the lines that two sorted files share, and those that they don't.

use std::cmp::Ordering;

use super::lines::{self, ZERO};
use super::sorted::{CHECK, NO_CHECK, OrderCheck};
use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::Result;

pub const COMM: Command = Command::new("comm", "compare two sorted files line by line", run)
    .options(&[HIDE[0], HIDE[1], HIDE[2], CHECK, NO_CHECK, DELIMITER, TOTAL, ZERO])
    .operands("FILE1 FILE2");

const HIDE: [Opt; 3] = [
    Opt::flag('1', "", "leave out the lines only in FILE1"),
    Opt::flag('2', "", "leave out the lines only in FILE2"),
    Opt::flag('3', "", "leave out the lines in both"),
];
const DELIMITER: Opt = Opt::value(Opt::LONG, "output-delimiter", "TEXT", "separate the columns with TEXT");
const TOTAL: Opt = Opt::flag(Opt::LONG, "total", "end with the count of each column");

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let mut inputs = lines::open_pair(cx, args)?;
    let (end, gap) = (lines::delimiter(args), args.value(&DELIMITER).unwrap_or(b"\t"));
    let shown = HIDE.map(|opt| !args.has(&opt));
    let indents = [0, 1, 2].map(|column| gap.repeat(shown[..column].iter().filter(|&&shown| shown).count()));
    let (mut current, mut previous, mut present) = ([Vec::new(), Vec::new()], Vec::new(), [false; 2]);
    for side in 0..2 {
        present[side] = lines::read_into(&mut inputs[side], end, &mut current[side])?;
    }
    let (mut counts, mut check, mut disordered) = ([0u64; 3], OrderCheck::new(args), [false; 2]);
    while present != [false; 2] {
        let ordering = if present == [true; 2] { current[0].cmp(&current[1]) } else { present[1].cmp(&present[0]) };
        let (column, sides) = match ordering {
            Ordering::Less => (0, 0..1),
            Ordering::Greater => (1, 1..2),
            Ordering::Equal => (2, 0..2),
        };
        counts[column] += 1;
        check.unpaired |= column < 2;
        if shown[column] {
            cx.out.write(&indents[column])?;
            cx.out.write(&current[sides.start])?;
            cx.out.byte(end)?;
        }
        for side in sides {
            // Disorder that seemed harmless when it was read is looked at again at the end of the file.
            let was_disordered = disordered[side];
            std::mem::swap(&mut previous, &mut current[side]);
            present[side] = lines::read_into(&mut inputs[side], end, &mut current[side])?;
            disordered[side] = if present[side] { current[side] < previous } else { was_disordered };
            if disordered[side] && check.is_active(side) {
                check.complain(cx, side, format!("file {} is not in sorted order", side + 1))?;
            }
        }
    }
    if args.has(&TOTAL) {
        let cells = counts.iter().map(u64::to_string).chain(["total".to_owned()]);
        cx.out.write(&bstr::join(gap, cells))?;
        cx.out.byte(end)?;
    }
    check.finish()
}
