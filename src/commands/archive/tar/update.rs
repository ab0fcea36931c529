//! Finding the members of an archive that is to be changed, and `--delete`.

use std::io::Read;
use std::ops::Range;

use bstr::BString;

use super::select::{Selection, Wanted};
use super::write::{BLOCK, padding};
use crate::command::Context;
use crate::commands::archive::codec::Codec;
use crate::commands::archive::unpack::pump;
use crate::error::{Error, Result};
use crate::stream::Input;
use crate::vfs::WriteMode;

pub struct Stored {
    pub name: BString,
    pub modified: u64,
    /// Where its headers and its data are.
    pub place: Range<u64>,
}

pub fn survey(mut input: Input) -> Result<Vec<Stored>> {
    if Codec::detect(&mut input)?.is_some() {
        return Err(Error::unsupported("Cannot update compressed archives"));
    }
    let (mut archive, mut members) = (tar::Archive::new(input), Vec::<Stored>::new());
    for entry in archive.entries()? {
        let entry = entry?;
        let start = members.last().map_or(0, |last| last.place.end);
        let end = entry.raw_file_position().saturating_add(entry.size().div_ceil(BLOCK).saturating_mul(BLOCK));
        members.push(Stored {
            name: entry.path_bytes()[..].into(),
            modified: entry.header().mtime()?,
            place: start..end,
        });
    }
    Ok(members)
}

pub fn delete(cx: &mut Context, selection: &Selection, archive: &[u8]) -> Result<()> {
    let (members, mut wanted) = (survey(cx.fs.open(archive)?)?, Wanted::new(selection));
    let (mut input, mut out, mut written) = (cx.fs.open(archive)?, cx.fs.create(archive, WriteMode::Replace)?, 0);
    for Stored { name, place, .. } in members {
        match wanted.choose(&name) {
            Some(_) => _ = input.skip(place.end - place.start)?,
            None => written += pump(&mut input.by_ref().take(place.end - place.start), &mut out)?,
        }
    }
    pump(&mut std::io::repeat(0).take(padding(written)), &mut out)?;
    out.close().and_then(|()| wanted.report_missing(cx))
}
