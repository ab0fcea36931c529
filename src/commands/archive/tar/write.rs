//! Makes an archive, or adds to one.

use std::io::{self, Read, Write};

use bstr::{BString, ByteSlice};
use flate2::Compression;
use flate2::write::GzEncoder;
use foldhash::HashMap;
use jiff::Timestamp;
use tar::{EntryType, Header};

use super::{
    APPEND, AUTO, FOLLOW, GROUP, GZIP, MTIME, NO_RECURSION, NUMERIC, OWNER, REMOVE, Selection, VERBOSE, cannot,
};
use crate::command::{Args, Context, Opt};
use crate::commands::archive::gzip::is_compressed;
use crate::commands::files::describe::{OWNER_ID, write_escaped};
use crate::commands::files::if_found;
use crate::error::{Code, Error, Result};
use crate::stream::Input;
use crate::text::time;
use crate::vfs::{FollowLinks, Fs, Kind, Metadata, Step, WriteMode};

const BLOCK: u64 = 512;
const RECORD: u64 = 20 * BLOCK;

struct Packer<'a, 'w> {
    args: &'a Args<'w>,
    selection: &'a Selection,
    out: &'a mut dyn Write,
    written: u64,
    /// A header with what is the same for every member.
    template: Header,
    time: Option<Timestamp>,
    archive: Option<Metadata>,
    is_on_stdout: bool,
    /// The names under which files with several were first stored.
    linked: HashMap<(u64, u64), BString>,
    stored: Vec<(BString, Kind)>,
}

pub fn store(cx: &mut Context, args: &Args, selection: &Selection, archive: &[u8]) -> Result<()> {
    let fs = cx.fs;
    if args.operands().is_empty() && !args.has(&super::FILES_FROM) {
        return Err(Error::usage("Cowardly refusing to create an empty archive"));
    }
    if archive == b"-" && cx.out.fd().is_terminal() {
        return Err(Error::invalid("Refusing to write archive contents to terminal (missing -f option?)"));
    }
    let earlier = if args.has(&APPEND) { if_found(fs.open(archive))? } else { None };
    let earlier =
        earlier.map(|input| members_length(input).and_then(|length| Ok(fs.open(archive)?.take(length)))).transpose()?;
    let how = if earlier.is_some() { WriteMode::Replace } else { WriteMode::Truncate };
    let mut out = if archive == b"-" {
        cx.out.fd().output()
    } else {
        fs.create(archive, how).map_err(cannot("open", archive))?
    };
    let pack = |out: &mut dyn Write| {
        let now = || Timestamp::now().to_zoned_datetime(cx.time_zone());
        let (time, template) =
            (args.value(&MTIME).map(|date| time::parse(date, &now())).transpose()?, template(cx, args)?);
        let written = earlier.map_or(Ok(0), |mut earlier| io::copy(&mut earlier, out))?;
        let (linked, stored, is_on_stdout, archive) =
            (HashMap::default(), Vec::new(), archive == b"-", fs.stat(archive).ok());
        Packer { args, selection, out, written, template, time, archive, is_on_stdout, linked, stored }.pack(cx)
    };
    let stored = if args.has(&GZIP) || (args.has(&AUTO) && archive.ends_with(b"gz")) {
        let mut encoder =
            io::BufWriter::with_capacity(crate::stream::CHUNK, GzEncoder::new(&mut out, Compression::default()));
        let stored = pack(&mut encoder)?;
        encoder.into_inner().map_err(io::IntoInnerError::into_error)?.finish().map(|_| stored)?
    } else {
        pack(&mut out)?
    };
    out.close().map_err(cannot("write", archive))?;
    for (file, kind) in stored.iter().rev() {
        cx.ok(if *kind == Kind::Folder { fs.rmdir(file) } else { fs.unlink(file) })?;
    }
    Ok(())
}

/// The length of an archive without the zeros at its end.
fn members_length(mut input: Input) -> Result<u64> {
    if is_compressed(&mut input)? {
        return Err(Error::unsupported("Cannot update compressed archives"));
    }
    let mut archive = tar::Archive::new(input);
    archive.entries()?.try_fold(0, |_, entry| {
        Ok(entry.map(|entry| entry.raw_file_position() + entry.size().next_multiple_of(BLOCK))?)
    })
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
    let (mut header, owner, group) = (Header::new_gnu(), identity(&OWNER), identity(&GROUP));
    header.set_uid(owner.1);
    header.set_gid(group.1);
    header.set_username(&owner.0).and(header.set_groupname(&group.0))?;
    Ok(header)
}

impl Packer<'_, '_> {
    /// Writes every member and the end of the archive, and returns the files that are to be removed.
    fn pack(mut self, cx: &mut Context) -> Result<Vec<(BString, Kind)>> {
        let (args, mut fs, mut warned) = (self.args, cx.fs.clone(), false);
        let follow = if args.has(&FOLLOW) { FollowLinks::Always } else { FollowLinks::Never };
        for (name, folder) in &self.selection.names {
            fs.set_cwd(folder)?;
            let unsafe_start = name.rfind("../").map_or(0, |at| at + 3);
            let skipped = unsafe_start + name[unsafe_start..].iter().take_while(|&&byte| byte == b'/').count();
            if skipped > 0 && !std::mem::replace(&mut warned, true) {
                cx.warn([b"Removing leading `", &name[..skipped], b"' from member names"].concat())?;
            }
            let mut walk = fs.walk(name).described(true).follow(follow).max_depth(if args.has(&NO_RECURSION) {
                0
            } else {
                usize::MAX
            });
            while let Some(step) = walk.next() {
                match cx.ok(step.map_err(|error| cannot("stat", error.subject().unwrap_or_default())(error.clone())))? {
                    Some(step) if !self.selection.excludes(&step.path) => self.member(cx, &fs, &step, skipped)?,
                    _ => walk.skip_folder(),
                }
            }
        }
        self.zeros((self.written + 2 * BLOCK).next_multiple_of(RECORD) - self.written)?;
        Ok(self.stored)
    }

    fn member(&mut self, cx: &mut Context, fs: &Fs, step: &Step, skipped: usize) -> Result<()> {
        let Some(metadata) = cx.ok(step.metadata(fs))? else { return Ok(()) };
        if self.archive.as_ref().is_some_and(|archive| archive.is_same_file(&metadata)) {
            return cx.warn(format!("{}: file is the archive; not dumped", step.path));
        }
        let slash: &[u8] = if step.kind == Kind::Folder && !step.path.ends_with(b"/") { b"/" } else { b"" };
        let name = self.selection.rename(&step.path[skipped..])?;
        let name = [if name.is_empty() { b"." } else { &name[..] }, slash].concat();
        let identity = (metadata.device, metadata.inode);
        let (kind, link, contents) = match (step.kind, self.linked.get(&identity)) {
            (Kind::Folder, _) => (EntryType::Directory, BString::default(), None),
            (Kind::Link, _) => (EntryType::Symlink, fs.read_link(&step.real)?, None),
            (Kind::File, Some(first)) => (EntryType::Link, first.clone(), None),
            (Kind::File, None) => {
                let opened = fs.open(&step.real).and_then(|input| Ok((input, fs.size(&step.real, &metadata)?)));
                let Some(opened) = cx.ok(opened.map_err(cannot("open", &step.path)))? else { return Ok(()) };
                (EntryType::Regular, BString::default(), Some(opened))
            }
            _ => return cx.report(cannot("store", &step.path)(Code::Unsupported.into())),
        };
        if metadata.links > 1 && contents.is_some() {
            self.linked.insert(identity, name.clone().into());
        }
        if self.args.has(&VERBOSE) {
            let mut line = Vec::new();
            write_escaped(&[&step.path, slash].concat(), &mut line);
            line.push(b'\n');
            if self.is_on_stdout { cx.write_stderr(&line) } else { cx.out.write(&line) }?;
        }
        self.header(kind, &name, &link, contents.as_ref().map_or(0, |(_, size)| *size), &metadata)?;
        if let Some((input, size)) = contents
            && self.contents(input, size)? < size
        {
            return cx.report(Error::new(Code::Conflict, "File shrank; padding with zeros").about(&step.path));
        }
        self.stored.extend(self.args.has(&REMOVE).then(|| (step.real.clone(), step.kind)));
        Ok(())
    }

    /// A name that is too long for its field goes before the header, as a member of its own.
    fn header(&mut self, kind: EntryType, name: &[u8], link: &[u8], size: u64, metadata: &Metadata) -> Result<()> {
        const FIELD: usize = 100;
        for (text, kind) in [(link, EntryType::GNULongLink), (name, EntryType::GNULongName)]
            .into_iter()
            .filter(|(text, _)| text.len() > FIELD)
        {
            self.header(kind, b"././@LongLink", b"", text.len() as u64 + 1, &Metadata::file(0))?;
            self.contents(crate::stream::Fd::from_bytes(text.to_vec()).input(), text.len() as u64 + 1)?;
        }
        let mut header = self.template.clone();
        header.as_old_mut().name.iter_mut().zip(name).for_each(|(slot, byte)| *slot = *byte);
        header.as_old_mut().linkname.iter_mut().zip(link).for_each(|(slot, byte)| *slot = *byte);
        header.set_entry_type(kind);
        header.set_size(size);
        header.set_mode(metadata.mode);
        header.set_mtime(self.time.unwrap_or(metadata.modified).as_second().max(0) as u64);
        header.set_cksum();
        self.written += BLOCK;
        Ok(self.out.write_all(header.as_bytes())?)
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
