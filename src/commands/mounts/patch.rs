//! One pending change as a patch in git's format, which `patch` reads too.

use crate::error::Result;
use crate::stream::{Output, check};
use crate::text::{diff, escape};
use crate::vfs::{Kind, Pending, Provider, if_present};

const LINK_MODE: u32 = 0o120_000;

/// A file or link as git sees it.
struct Side {
    mode: u32,
    bytes: Vec<u8>,
}

impl Side {
    /// Folders have no place in a patch.
    fn read(provider: &dyn Provider, path: &[u8]) -> Result<Option<Side>> {
        let Some(metadata) = if_present(provider.stat(path))? else { return Ok(None) };
        Ok(match metadata.kind {
            Kind::Link => Some(Side { mode: LINK_MODE, bytes: provider.read_link(path)?.into() }),
            Kind::File => {
                let mode = if metadata.mode & 0o100 == 0 { 0o100_644 } else { 0o100_755 };
                Some(Side { mode, bytes: provider.input(path)?.read_all()? })
            }
            _ => None,
        })
    }
}

pub fn write(out: &mut Output, source: &dyn Provider, overlay: &dyn Provider, change: &Pending) -> Result<()> {
    // git's modes say only whether a file is executable, and `apply` sets every bit. Both programs skip this line.
    let mode = |side: &dyn Provider| {
        side.stat(&change.path).ok().filter(|found| found.kind != Kind::Link).map(|found| found.mode & 0o7777)
    };
    if let Some(new) = mode(overlay).filter(|new| (new ^ mode(source).unwrap_or(0o644)) & !0o111 != 0) {
        out.line(&[format!("# mode {new:04o} for ").into_bytes(), name(b"b", &change.path)].concat())?;
    }
    match (Side::read(source, &change.path)?, Side::read(overlay, &change.path)?) {
        (Some(old), Some(new)) if (old.mode == LINK_MODE) != (new.mode == LINK_MODE) => {
            write_sides(out, &change.path, Some(&old), None)
                .and_then(|()| write_sides(out, &change.path, None, Some(&new)))
        }
        (old, new) => write_sides(out, &change.path, old.as_ref(), new.as_ref()),
    }
}

fn write_sides(out: &mut Output, path: &[u8], old: Option<&Side>, new: Option<&Side>) -> Result<()> {
    let [before, after] = [old, new].map(|side| side.map_or(&[][..], |side| &side.bytes));
    let modes = match (old.map(|old| old.mode), new.map(|new| new.mode)) {
        (None, Some(mode)) => format!("new file mode {mode:o}\n"),
        // `patch` removes an empty file only if it is told that it was empty.
        (Some(mode), None) if before.is_empty() => format!("deleted file mode {mode:o}\nindex e69de29..0000000\n"),
        (Some(mode), None) => format!("deleted file mode {mode:o}\n"),
        (Some(old), Some(new)) if old != new => format!("old mode {old:o}\nnew mode {new:o}\n"),
        _ if before == after => return Ok(()),
        (Some(LINK_MODE), _) => format!("index 1111111..2222222 {LINK_MODE:o}\n"),
        _ => String::new(),
    };
    let (a, b) = (name(b"a", path), name(b"b", path));
    out.write(&[b"diff --git ", &a[..], b" ", &b, b"\n", modes.as_bytes()].concat())?;
    if before == after {
        return Ok(());
    }
    // Both programs take any bytes in a hunk, so only a terminal is spared them.
    if out.fd().is_terminal() && (before.contains(&0) || after.contains(&0)) {
        return out.line(b"Binary files differ");
    }
    let shown = [old.map_or(&b"/dev/null"[..], |_| &a), new.map_or(b"/dev/null", |_| &b)];
    out.write(&diff::unified(shown, [before, after], out.fd().is_terminal(), check)?)
}

/// A path as git writes it: in quotes, with C's escapes, if it has anything that could be misread.
fn name(side: &[u8], path: &[u8]) -> Vec<u8> {
    if !path.iter().any(|byte| byte.is_ascii_control() || b" \"\\".contains(byte)) {
        return [side, path].concat();
    }
    let mut quoted = [b"\"", side].concat();
    for &byte in path {
        match byte {
            b'"' | b'\\' => quoted.extend([b'\\', byte]),
            _ if byte.is_ascii_control() => escape::encode(byte, &mut quoted),
            _ => quoted.push(byte),
        }
    }
    quoted.push(b'"');
    quoted
}
