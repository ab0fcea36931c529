//! `strings`: the runs of printable text in binary data.

use std::num::NonZeroUsize;

use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::Result;
use crate::stream::Limit;
use crate::text::printf::Spec;

pub const STRINGS: Command = Command::new("strings", "print the runs of printable characters", run).options(&[
    Opt::flag('a', "all", "scan the whole file, as is always done"),
    NAME,
    LEAST,
    OCTAL,
    RADIX,
    SEPARATOR,
]);

const NAME: Opt = Opt::flag('f', "print-file-name", "put the file's name before each");
const LEAST: Opt = Opt::value('n', "bytes", "N", "print runs of at least N, not 4").or_number();
const OCTAL: Opt = Opt::flag('o', "", "the same as -t o");
const RADIX: Opt = Opt::value('t', "radix", "RADIX", "put the offset before each, in d, o or x");
const SEPARATOR: Opt = Opt::value('s', "output-separator", "TEXT", "end each with TEXT");

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let least = args.number(&LEAST, "minimum string length")?.map_or(4, NonZeroUsize::get);
    let radix = args.choice(&RADIX, &[("d", b'u'), ("o", b'o'), ("x", b'x')])?.or(args.has(&OCTAL).then_some(b'o'));
    let (separator, with_name) = (args.value(&SEPARATOR).unwrap_or(b"\n"), args.has(&NAME));
    cx.for_each_input(args.operands(), |cx, name, input| {
        let (mut offset, mut more) = (0, true);
        while more {
            // The last run may go on in the next chunk, so it stays buffered.
            let known = input.buffered().len();
            Limit::String.check(known)?;
            more = input.fetch()?;
            let is_binary = |byte: &u8| !matches!(byte, b'\t' | 32..127);
            let bytes = input.buffered();
            let settled = if more {
                bytes[known..].iter().rposition(is_binary).map_or(0, |last| known + last + 1)
            } else {
                bytes.len()
            };
            let mut at = offset;
            for run in bytes[..settled].split(is_binary) {
                if run.len() >= least {
                    if with_name {
                        cx.out.write(&[if name == b"-" { b"{standard input}" } else { name }, b": "].concat())?;
                    }
                    if let Some(conversion) = radix {
                        Spec { conversion, width: 7, ..Spec::default() }.unsigned(at, cx.out.buffer());
                        cx.out.byte(b' ')?;
                    }
                    cx.out.write(run).and_then(|()| cx.out.write(separator))?;
                }
                at += run.len() as u64 + 1;
            }
            input.consume(settled);
            offset += settled as u64;
        }
        Ok(())
    })
}
