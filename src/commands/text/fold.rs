//! `fold`: long lines broken at a width. Columns are bytes, as in GNU's.

use std::num::NonZeroUsize;

use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::Result;

pub const FOLD: Command = Command::new("fold", "break lines at a width", run).options(&[BYTES, SPACES, WIDTH]);

const BYTES: Opt = Opt::flag('b', "bytes", "count a tab or a backspace as one column");
const SPACES: Opt = Opt::flag('s', "spaces", "break after the last blank that fits");
const WIDTH: Opt = Opt::value('w', "width", "N", "break at N columns, not 80").or_number();

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let width = args.number(&WIDTH, "number of columns")?.map_or(80, NonZeroUsize::get);
    let (bytes, spaces) = (args.has(&BYTES), args.has(&SPACES));
    cx.for_each_input(args.operands(), |cx, _, input| {
        // Bytes of a line are kept only until they are sure of their row, so `fold` can cut an endless one.
        let mut open = Vec::new();
        while let Some(chunk) = input.chunk()? {
            open.extend_from_slice(chunk);
            let (text, mut rest) = (cx.out.buffer(), &open[..]);
            while let Some(len) = first_row(rest, width, bytes, spaces) {
                text.extend_from_slice(&rest[..len]);
                text.extend((rest[len - 1] != b'\n').then_some(b'\n'));
                rest = &rest[len..];
            }
            open.drain(..open.len() - rest.len());
            if input.would_wait() { cx.out.flush() } else { cx.out.commit() }?;
        }
        cx.out.write(&open)
    })
}

/// The length of the first row of `text`, if the text is long enough to tell.
fn first_row(text: &[u8], width: usize, bytes: bool, spaces: bool) -> Option<usize> {
    let mut column = 0usize;
    for (index, &byte) in text.iter().enumerate() {
        column = match byte {
            b'\n' => return Some(index + 1),
            _ if byte > b'\r' || bytes => column + 1,
            b'\t' => column + 8 - column % 8,
            b'\x08' => column.saturating_sub(1),
            b'\r' => 0,
            _ => column + 1,
        };
        if column > width && index > 0 {
            return Some(
                memchr::memrchr2(b' ', b'\t', &text[..index]).filter(|_| spaces).map_or(index, |blank| blank + 1),
            );
        }
    }
    None
}
