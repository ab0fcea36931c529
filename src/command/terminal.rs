//! Guarding a terminal from the text that commands print.
//!
//! File names and contents are anybody's text, and an escape sequence in them could retitle the window, fill the
//! clipboard or repaint the screen. Colours pass; every other sequence is shown. `echo` and `printf` are not guarded.

use crate::error::Result;
use crate::stream::{Fd, Sink};

/// `fd` itself, unless it is a terminal.
pub(super) fn guarded(fd: Fd) -> Fd {
    let kind = fd.kind();
    if fd.is_terminal() { Fd::writing(Box::new(Guard(fd)), kind) } else { fd }
}

struct Guard(Fd);

impl Sink for Guard {
    fn write(&mut self, data: &[u8]) -> Result<()> {
        let (mut shown, mut copied) = (Vec::with_capacity(data.len()), 0);
        for at in memchr::memchr2_iter(0x1b, 0xc2, data) {
            let (spelling, len): (&[u8], _) = match &data[at..] {
                [0x1b, b'[', rest @ ..]
                    if matches!(rest.iter().find(|byte| !matches!(byte, b'0'..=b'9' | b';')), Some(b'm' | b'K')) =>
                {
                    continue;
                }
                [0x1b, ..] => (b"^[", 1),
                // The one-character forms of the same sequences.
                [0xc2, 0x80..=0x9f, ..] => (b"?", 2),
                _ => continue,
            };
            shown.extend([&data[copied..at], spelling].concat());
            copied = at + len;
        }
        shown.extend_from_slice(&data[copied..]);
        self.0.write(&shown)
    }
}
