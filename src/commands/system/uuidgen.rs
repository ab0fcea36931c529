//! `uuidgen`: random UUIDs, and those made from a name.

use bstr::ByteSlice;
use uuid::Uuid;

use crate::command::{Args, Command, Context, Opt, Status, options};
use crate::error::{Error, Result};

pub const UUIDGEN: Command = Command::new("uuidgen", "print a new UUID", run).options(OPTIONS).operands("");

options! {
    RANDOM = Opt::flag('r', "random", "make a random one (the default)");
    MD5 = Opt::flag('m', "md5", "make it from the MD5 sum of a namespace and a name");
    SHA1 = Opt::flag('s', "sha1", "the same with SHA-1");
    NAMESPACE = Opt::value('n', "namespace", "UUID", "a UUID, or @dns, @url, @oid or @x500");
    NAME = Opt::value('N', "name", "TEXT", "the name");
}

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    args.operands_between(0, 0)?;
    let hash = args.last_of(&[MD5, SHA1]).map(|given| *given.opt);
    let uuid = match (hash, args.value(&NAMESPACE), args.value(&NAME)) {
        (None, None, None) => Uuid::new_v4(),
        (Some(hash), Some(space), Some(name)) if hash == MD5 => Uuid::new_v3(&namespace(space)?, name),
        (Some(_), Some(space), Some(name)) => Uuid::new_v5(&namespace(space)?, name),
        _ => return Err(Error::usage("--namespace, --name and one of --md5 and --sha1 go together")),
    };
    cx.out.line(uuid.to_string().as_bytes()).map(|()| 0)
}

fn namespace(text: &[u8]) -> Result<Uuid> {
    match text {
        b"@dns" => Ok(Uuid::NAMESPACE_DNS),
        b"@url" => Ok(Uuid::NAMESPACE_URL),
        b"@oid" => Ok(Uuid::NAMESPACE_OID),
        b"@x500" => Ok(Uuid::NAMESPACE_X500),
        _ => Uuid::try_parse_ascii(text)
            .map_err(|_| Error::invalid(format!("invalid uuid for namespace: '{}'", text.as_bstr()))),
    }
}
