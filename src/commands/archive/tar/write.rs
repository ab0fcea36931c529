//! Makes an archive, or adds to one.

use std::io::{self, Read, Write};

use bstr::{BString, ByteSlice};
use foldhash::HashMap;
use jiff::Timestamp;
use tar::{EntryType, Header};

use super::options::*;
use super::read::Describer;
use super::select::{Name, Selection};
use super::update::survey;
use super::{cannot, compression};
use crate::command::{Args, Context, Opt};
use crate::commands::archive::codec::Codec;
use crate::commands::files::describe::OWNER_ID;
use crate::commands::files::if_found;
use crate::error::{Code, Error, Result};
use crate::stream::{Fd, Input};
use crate::text::mode::ModeChange;
use crate::text::time;
use crate::vfs::{FollowLinks, Fs, Kind, Metadata, Step, WriteMode};

pub const BLOCK: u64 = 512;
const RECORD: u64 = 20 * BLOCK;
/// The room for a name in a header.
const FIELD: usize = 100;

struct Packer<'a, 'w> {
    args: &'a Args<'w>,
    selection: &'a Selection,
    out: &'a mut dyn Write,
    written: u64,
    /// A header with what is the same for every member.
    template: Header,
    time: Option<Timestamp>,
    newer_than: Option<Timestamp>,
    mode: Option<ModeChange>,
    describer: Describer,
    archive: Option<Metadata>,
    is_on_stdout: bool,
    /// The times of the members that `-u` need not store again.
    known: HashMap<BString, u64>,
    /// The names under which files with several were first stored.
    linked: HashMap<(u64, u64), BString>,
    stored: Vec<(BString, Kind)>,
}

/// How many zeros end an archive of this length.
pub fn padding(length: u64) -> u64 {
    (length + 2 * BLOCK).next_multiple_of(RECORD) - length
}

pub fn store(cx: &mut Context, args: &Args, selection: &Selection, archive: &[u8]) -> Result<()> {
    let (fs, is_on_stdout) = (cx.fs, archive == b"-");
    if args.operands().is_empty() && !args.has(&FILES_FROM) {
        return Err(Error::usage("Cowardly refusing to create an empty archive"));
    }
    if is_on_stdout && cx.out.fd().is_terminal() {
        return Err(Error::invalid("Refusing to write archive contents to terminal (missing -f option?)"));
    }
    let by_name = Codec::of_name(archive).filter(|_| args.has(&AUTO)).map(|codec| (codec, codec.usual_level()));
    let (compression, template) = (by_name.or(compression(args)?), template(cx, args)?);
    let (time, newer_than) = (date(cx, args.value(&MTIME))?, date(cx, args.value(&NEWER).or(args.value(&NEWER_DATA)))?);
    let mode = args.value(&MODE).map(|text| ModeChange::parse(text).ok_or_else(|| Error::usage("Invalid mode")));
    let mode = mode.transpose()?;
    let members = if args.has(&CREATE) { None } else { if_found(fs.open(archive))?.map(survey).transpose()? };
    let length = members.as_ref().map(|members| members.last().map_or(0, |last| last.place.end));
    let earlier = length.map(|length| fs.open(archive).map(|input| input.take(length))).transpose()?;
    let known = members.into_iter().flatten().filter(|_| args.has(&UPDATE)).map(|it| (it.name, it.modified)).collect();
    let how = if earlier.is_some() { WriteMode::Replace } else { WriteMode::Truncate };
    let mut out =
        if is_on_stdout { cx.out.fd().output() } else { fs.create(archive, how).map_err(cannot("open", archive))? };
    let pack = |out: &mut dyn Write| {
        let packer = Packer {
            args,
            selection,
            written: earlier.map_or(Ok(0), |mut earlier| io::copy(&mut earlier, out))?,
            out,
            template,
            time,
            newer_than,
            mode,
            describer: Describer::new(cx, args),
            archive: fs.stat(archive).ok(),
            is_on_stdout,
            known,
            linked: HashMap::default(),
            stored: Vec::new(),
        };
        packer.pack(cx)
    };
    let stored = match compression {
        Some((codec, level)) => codec.encode(level, &mut out, pack)?,
        None => pack(&mut out)?,
    };
    out.close().map_err(cannot("write", archive))?;
    for (file, kind) in stored.iter().rev() {
        cx.ok(if *kind == Kind::Folder { fs.rmdir(file) } else { fs.unlink(file) })?;
    }
    for option in &selection.too_late {
        cx.report(Error::invalid(format!("{option} has no effect")).hint("it applies only to the files after it"))?;
    }
    Ok(())
}

/// A date, or if it starts as a path does, the time of that file.
fn date(cx: &Context, text: Option<&[u8]>) -> Result<Option<Timestamp>> {
    let read = |text: &[u8]| match text {
        [b'/' | b'.', ..] => cx.fs.stat(text).map(|metadata| metadata.modified),
        _ => time::parse(text, &Timestamp::now().to_zoned_datetime(cx.time_zone())),
    };
    text.map(read).transpose()
}

fn template(cx: &Context, args: &Args) -> Result<Header> {
    let identity = |option: &Opt| {
        let text = args.value(option).map_or(cx.system().user().into(), |text| text.to_str_lossy());
        let (name, id) = text.split_once(':').unwrap_or((&text, &text));
        let is_root = name == "root" || name == "0";
        let name = if is_root {
            "root"
        } else if name.parse::<u64>().is_ok() {
            ""
        } else {
            name
        };
        (
            if args.has(&NUMERIC) { String::new() } else { name.to_owned() },
            id.parse().unwrap_or(if is_root { 0 } else { OWNER_ID }),
        )
    };
    let formats = [("gnu", false), ("oldgnu", false), ("ustar", true), ("pax", true), ("posix", true)];
    let mut header =
        if args.choice(&FORMAT, &formats)? == Some(true) { Header::new_ustar() } else { Header::new_gnu() };
    let (owner, group) = (identity(&OWNER), identity(&GROUP));
    header.set_uid(owner.1);
    header.set_gid(group.1);
    header.set_username(&owner.0).and(header.set_groupname(&group.0))?;
    Ok(header)
}

impl Packer<'_, '_> {
    /// Writes every member and the end of the archive, and returns the files that are to be removed.
    fn pack(mut self, cx: &mut Context) -> Result<Vec<(BString, Kind)>> {
        let (args, mut fs, mut warned) = (self.args, cx.fs.clone(), false);
        for name @ Name { text, folder, .. } in &self.selection.names {
            fs.set_cwd(folder)?;
            let unsafe_start = text.rfind("../").map_or(0, |at| at + 3);
            let slashes = text[unsafe_start..].iter().take_while(|&&byte| byte == b'/').count();
            let skipped = if args.has(&ABSOLUTE) { 0 } else { unsafe_start + slashes };
            if skipped > 0 && !std::mem::replace(&mut warned, true) {
                cx.warn([b"Removing leading `", &text[..skipped], b"' from member names"].concat())?;
            }
            self.tree(cx, &fs, name, skipped)?;
        }
        self.zeros(padding(self.written))?;
        if args.has(&TOTALS) {
            cx.write_stderr(format!("Total bytes written: {}\n", self.written).as_bytes())?;
        }
        Ok(self.stored)
    }

    fn tree(&mut self, cx: &mut Context, fs: &Fs, name: &Name, skipped: usize) -> Result<()> {
        let follow = if self.args.has(&FOLLOW) { FollowLinks::Always } else { FollowLinks::Never };
        let depth = if name.recurses { usize::MAX } else { 0 };
        let device = self.args.has(&ONE_MOUNT).then(|| fs.stat(&name.text).ok()).flatten().map(|top| top.device);
        let mut walk = fs.walk(&name.text).described(true).follow(follow).max_depth(depth);
        while let Some(step) = walk.next() {
            let step = step.map_err(|error| cannot("stat", error.subject().unwrap_or_default())(error.clone()));
            match self.readable(cx, step)? {
                Some(step) if !self.selection.excludes(&step.path, name.exclusions) => {
                    let Some(metadata) = self.readable(cx, step.metadata(fs))? else { continue };
                    self.member(cx, fs, &step, &metadata, skipped)?;
                    if device.is_some_and(|device| device != metadata.device) {
                        walk.skip_folder();
                    }
                }
                _ => walk.skip_folder(),
            }
        }
        Ok(())
    }

    /// The value of `result`, or `None` once it has been said why a file can't be read.
    fn readable<T>(&self, cx: &mut Context, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(error) if self.args.has(&IGNORE_UNREADABLE) && !error.is_fatal() => {
                cx.warn(error.to_bytes()).map(|()| None)
            }
            result => cx.ok(result),
        }
    }

    /// Whether `-u` or `--newer` leaves a file out.
    fn is_too_old(&self, name: &[u8], metadata: &Metadata) -> bool {
        let changed = if self.args.has(&NEWER) { metadata.modified.max(metadata.changed) } else { metadata.modified };
        self.known.get(name).is_some_and(|&stored| metadata.modified.as_second() <= stored as i64)
            || !metadata.is_folder() && self.newer_than.is_some_and(|time| changed < time)
    }

    fn member(&mut self, cx: &mut Context, fs: &Fs, step: &Step, metadata: &Metadata, skipped: usize) -> Result<()> {
        if self.archive.as_ref().is_some_and(|archive| archive.is_same_file(metadata)) {
            return cx.warn(format!("{}: file is the archive; not dumped", step.path));
        }
        let slash = |name: &[u8]| if step.kind == Kind::Folder && !name.ends_with(b"/") { &b"/"[..] } else { b"" };
        let name = self.selection.rename(&step.path[skipped..])?;
        let name = [if name.is_empty() { b"." } else { &name[..] }, slash(&name)].concat();
        if self.is_too_old(&name, metadata) {
            return Ok(());
        }
        let identity = (metadata.device, metadata.inode);
        let (kind, link, contents) = match (step.kind, self.linked.get(&identity)) {
            (Kind::Folder, _) => (EntryType::Directory, BString::default(), None),
            (Kind::Link, _) if self.args.has(&FOLLOW) => {
                return self.readable::<()>(cx, Err(cannot("stat", &step.path)(Code::NotFound.into()))).map(drop);
            }
            (Kind::Link, _) => (EntryType::Symlink, self.selection.retarget(&fs.read_link(&step.real)?)?, None),
            (Kind::File, Some(first)) => (EntryType::Link, first.clone(), None),
            (Kind::File, None) => {
                let opened = fs.open(&step.real).and_then(|input| Ok((input, fs.size(&step.real, metadata)?)));
                let Some(opened) = self.readable(cx, opened.map_err(cannot("open", &step.path)))? else {
                    return Ok(());
                };
                (EntryType::Regular, BString::default(), Some(opened))
            }
            _ => return cx.report(cannot("store", &step.path)(Code::Unsupported.into())),
        };
        if metadata.links > 1 && contents.is_some() && !self.args.has(&COPY_LINKED) {
            self.linked.insert(identity, name.clone().into());
        }
        let size = contents.as_ref().map_or(0, |(_, size)| *size);
        self.long_names(&name, &link)?;
        let header = self.header(kind, &name, &link, size, metadata)?;
        let shown = if self.args.has(&SHOW_RENAMED) { name } else { [&step.path, slash(&step.path)].concat() };
        let line = self.describer.line(&header, size, &shown, &link)?;
        if self.is_on_stdout && !line.is_empty() { cx.write_stderr(&line) } else { cx.out.write(&line) }?;
        if let Some((input, size)) = contents
            && self.contents(input, size)? < size
        {
            return cx.report(Error::new(Code::Conflict, "File shrank; padding with zeros").about(&step.path));
        }
        self.stored.extend(self.args.has(&REMOVE).then(|| (step.real.clone(), step.kind)));
        Ok(())
    }

    /// Names that are too long for their fields go before the header, in members of their own.
    fn long_names(&mut self, name: &[u8], link: &[u8]) -> Result<()> {
        let long = [(link, "linkpath", EntryType::GNULongLink), (name, "path", EntryType::GNULongName)];
        let long = long.into_iter().filter(|(text, ..)| text.len() > FIELD);
        let members: Vec<(EntryType, Vec<u8>)> = match self.template.as_gnu() {
            Some(_) => long.map(|(text, _, kind)| (kind, [text, b"\0"].concat())).collect(),
            None => vec![(EntryType::XHeader, long.flat_map(|(text, key, _)| pax_record(key, text)).collect())],
        };
        for (kind, data) in members.into_iter().filter(|(_, data)| !data.is_empty()) {
            let size = data.len() as u64;
            self.header(kind, b"././@LongLink", b"", size, &Metadata::file(0))?;
            self.contents(Fd::from_bytes(data).input(), size)?;
        }
        Ok(())
    }

    fn header(&mut self, kind: EntryType, name: &[u8], link: &[u8], size: u64, metadata: &Metadata) -> Result<Header> {
        let mut header = self.template.clone();
        header.as_old_mut().name.iter_mut().zip(name).for_each(|(slot, byte)| *slot = *byte);
        header.as_old_mut().linkname.iter_mut().zip(link).for_each(|(slot, byte)| *slot = *byte);
        header.set_entry_type(kind);
        header.set_size(size);
        header
            .set_mode(self.mode.as_ref().map_or(metadata.mode, |change| change.apply(metadata.mode, kind.is_dir(), 0)));
        let time = self.time.filter(|&time| !self.args.has(&CLAMP) || time < metadata.modified);
        header.set_mtime(time.unwrap_or(metadata.modified).as_second().max(0) as u64);
        header.set_cksum();
        self.written += BLOCK;
        self.out.write_all(header.as_bytes())?;
        Ok(header)
    }

    /// Writes exactly the blocks that `size` bytes take, and returns how many bytes the input had.
    fn contents(&mut self, mut input: Input, size: u64) -> Result<u64> {
        let mut copied = 0;
        while copied < size
            && let Some(chunk) = input.chunk()?
        {
            let chunk = &chunk[..chunk.len().min((size - copied).try_into().unwrap_or(usize::MAX))];
            self.out.write_all(chunk)?;
            copied += chunk.len() as u64;
        }
        self.written += copied;
        self.zeros(size.next_multiple_of(BLOCK) - copied).map(|()| copied)
    }

    fn zeros(&mut self, count: u64) -> Result<()> {
        self.written += io::copy(&mut io::repeat(0).take(count), self.out)?;
        Ok(())
    }
}

/// `LENGTH KEY=VALUE`, where the length counts its own digits.
fn pax_record(key: &str, value: &[u8]) -> Vec<u8> {
    let rest = [b" ", key.as_bytes(), b"=", value, b"\n"].concat();
    let digits = |number: usize| number.ilog10() as usize + 1;
    [(rest.len() + digits(rest.len() + digits(rest.len()))).to_string().into_bytes(), rest].concat()
}
