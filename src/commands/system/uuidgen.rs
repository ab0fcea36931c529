//! `uuidgen`: random UUIDs, and those made from a name (RFC 9562).

use bstr::ByteSlice;
use data_encoding::{HEXLOWER, HEXLOWER_PERMISSIVE};
use sha2::Digest;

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
    let (mut bytes, hash) = ([0; 16], args.last_of(&[MD5, SHA1]).map(|given| *given.opt));
    let version = match (hash, args.value(&NAMESPACE), args.value(&NAME)) {
        (None, None, None) => getrandom::fill(&mut bytes).map(|()| 4).map_err(Error::unavailable)?,
        (Some(hash), Some(space), Some(name)) => {
            let text = [&namespace(space)?, name].concat();
            let (sum, version) =
                if hash == MD5 { (md5::Md5::digest(text).to_vec(), 3) } else { (sha1::Sha1::digest(text).to_vec(), 5) };
            bytes.copy_from_slice(&sum[..16]);
            version
        }
        _ => return Err(Error::usage("--namespace, --name and one of --md5 and --sha1 go together")),
    };
    (bytes[6], bytes[8]) = (bytes[6] & 0x0f | version << 4, bytes[8] & 0x3f | 0x80);
    let groups = [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| HEXLOWER.encode(&bytes[group]));
    cx.out.line(groups.join("-").as_bytes()).map(|()| 0)
}

fn namespace(text: &[u8]) -> Result<Vec<u8>> {
    let known =
        [("@dns", 0), ("@url", 1), ("@oid", 2), ("@x500", 4)].into_iter().find(|(name, _)| name.as_bytes() == text);
    let digits =
        known.map_or(text.replace("-", ""), |(_, digit)| format!("6ba7b81{digit}9dad11d180b400c04fd430c8").into());
    let bytes = HEXLOWER_PERMISSIVE.decode(&digits).ok().filter(|bytes| bytes.len() == 16);
    bytes.ok_or_else(|| Error::invalid(format!("invalid uuid for namespace: '{}'", text.as_bstr())))
}
