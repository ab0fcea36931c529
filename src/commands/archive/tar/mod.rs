//! `tar`: chooses what to do with an archive, and how it is compressed.

mod options;
mod read;
mod rename;
mod select;
mod update;
mod write;

use bstr::{BString, ByteSlice};

use self::options::*;
use self::select::Selection;
use super::codec::Codec;
use crate::command::{Args, Command, Context, Parsing, Status, Takes, parse_number};
use crate::error::{Error, Result};

pub const TAR: Command = Command::new("tar", "make, list and unpack archives", run)
    .options(OPTIONS)
    .parsing(Parsing::Raw)
    .failure(2)
    .details(
        "Members are unpacked only inside the target folder, whatever their names and links say.

    tar czf site.tgz --exclude='*.log' site
    tar xf site.tgz -C /tmp --strip-components=1",
    );

fn run(cx: &mut Context, raw: &Args) -> Result<Status> {
    let words = with_dashes(raw.operands());
    let args = Args::parse(OPTIONS, Parsing::Anywhere, &words)?;
    let selection = Selection::new(cx, &args)?;
    let archive = args.value(&FILE).unwrap_or(b"-");
    let mut modes = [CREATE, APPEND, UPDATE, DELETE, LIST, EXTRACT, COMPARE].into_iter().filter(|mode| args.has(mode));
    let differs = match (modes.next(), modes.next()) {
        (Some(mode), None) if mode == DELETE => update::delete(cx, &selection, archive).map(|()| false)?,
        (Some(mode), None) if [LIST, EXTRACT, COMPARE].contains(&mode) => read::unpack(cx, &args, &selection, archive)?,
        (Some(_), None) => write::store(cx, &args, &selection, archive).map(|()| false)?,
        _ => return Err(Error::usage("You must specify one of the '-cdrtux' or '--delete' options")),
    };
    if cx.status() != 0 {
        cx.warn("Exiting with failure status due to previous errors")?;
    }
    Ok(cx.status().max(differs.into()))
}

/// Turns `czf a.tgz` into `-c -z -f a.tgz`.
fn with_dashes(words: &[&[u8]]) -> Vec<BString> {
    let mut rest = words.iter().map(|&word| BString::from(word)).peekable();
    let mut expanded = Vec::new();
    for &letter in rest.next_if(|first| !first.starts_with(b"-")).unwrap_or_default().iter() {
        let takes_value = OPTIONS.iter().any(|opt| opt.short == char::from(letter) && opt.takes == Takes::Value);
        expanded.push([b'-', letter].into());
        expanded.extend(takes_value.then(|| rest.next()).flatten());
    }
    expanded.extend(rest);
    expanded
}

/// Gives an error the subject `NAME: Cannot ACTION`.
fn cannot<'a>(action: &'a str, name: &'a [u8]) -> impl Fn(Error) -> Error + 'a {
    move |error| error.about([name, b": Cannot ", action.as_bytes()].concat())
}

/// The format and the level that the options ask for.
fn compression(args: &Args) -> Result<Option<(Codec, u32)>> {
    let flags = [GZIP, BZIP2, XZ, ZSTD, PROGRAM];
    let Some(given) = args.last_of(&flags) else { return Ok(None) };
    let Some(command) = given.value else {
        let codec = flags.iter().zip(Codec::ALL).find(|(flag, _)| *flag == given.opt);
        return Ok(codec.map(|(_, codec)| (codec, codec.usual_level())));
    };
    let codec = match command.fields().next().unwrap_or_default() {
        b"gzip" | b"pigz" | b"gunzip" => Codec::Gzip,
        b"bzip2" | b"pbzip2" | b"lbzip2" | b"bunzip2" => Codec::Bzip2,
        b"xz" | b"unxz" => Codec::Xz,
        b"zstd" | b"zstdmt" | b"unzstd" => Codec::Zstd,
        _ => return Err(Error::unsupported("-I takes gzip, bzip2, xz or zstd").hint("pipe the archive to any other")),
    };
    let level = command.fields().find_map(|word| parse_number(word.strip_prefix(b"-")?, "level").ok());
    Ok(Some((codec, level.unwrap_or(codec.usual_level()))))
}

/// 0 for no word of each member, 1 for its name, and more for a description.
fn verbosity(args: &Args) -> usize {
    args.given().iter().filter(|given| [VERBOSE, LIST].contains(given.opt)).count()
}
