//! `ls`: gathers and sorts what is to be listed. A file is looked at only if the options need more than its name.

mod options;
mod print;

use std::cmp::Ordering;

use bstr::{BString, ByteSlice};
use jiff::Timestamp;

use self::options::{Clock, Format, Hidden, Marks, Settings, Sort};
use self::print::Printer;
use super::cannot;
use crate::command::{Args, Command, Context, Status};
use crate::error::{Code, Error, Result};
use crate::stream::check;
use crate::text::version;
use crate::vfs::{Entry, Fs, Kind, Metadata, path};

pub const LS: Command = Command::new("ls", "list files", run).options(options::OPTIONS).failure(2);
pub const DIR: Command = Command::new("dir", "ls -C -b", run).options(options::OPTIONS).failure(2);
pub const VDIR: Command = Command::new("vdir", "ls -l -b", run).options(options::OPTIONS).failure(2);

/// One file in a listing.
struct Item {
    name: BString,
    kind: Kind,
    metadata: Option<Box<Metadata>>,
    link: Option<Box<Link>>,
}

struct Link {
    text: BString,
    target: Option<Metadata>,
}

impl Item {
    fn mode(&self) -> u32 {
        self.metadata.as_ref().map_or(0, |metadata| metadata.mode)
    }

    fn size(&self) -> u64 {
        self.metadata.as_ref().and_then(|metadata| metadata.size).unwrap_or(0)
    }

    fn disk_bytes(&self) -> u64 {
        self.metadata.as_ref().map_or(0, |metadata| metadata.disk_blocks() * 512)
    }

    fn time(&self, clock: Clock) -> Timestamp {
        self.metadata.as_ref().map_or(Timestamp::UNIX_EPOCH, |metadata| match clock {
            Clock::Modified => metadata.modified,
            Clock::Accessed => metadata.accessed,
            Clock::Changed => metadata.changed,
        })
    }

    fn leads_to_folder(&self) -> bool {
        self.kind == Kind::Folder
            || self.link.as_ref().and_then(|link| link.target.as_ref()).is_some_and(Metadata::is_folder)
    }
}

struct Lister<'a> {
    settings: &'a Settings,
    printer: Printer<'a>,
    status: Status,
}

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let settings = Settings::new(cx, args)?;
    let mut lister = Lister { settings: &settings, printer: Printer::new(&settings), status: 0 };
    let operands = if args.operands().is_empty() { &[&b"."[..]] } else { args.operands() };
    let mut items = Vec::new();
    for &operand in operands {
        match lister.operand(cx.fs, operand) {
            Ok(item) => items.push(item),
            Err(error) => lister.report(cx, cannot("access", operand)(error), true)?,
        }
    }
    sort(&mut items, &settings);
    let (folders, files): (Vec<_>, Vec<_>) =
        items.into_iter().partition(|item| item.kind == Kind::Folder && !settings.folders_as_files);
    lister.printer.items(&mut cx.out, &files, &folders)?;
    for folder in folders {
        lister.folder_tree(cx, folder.name, operands.len() > 1 || settings.recursive)?;
    }
    Ok(lister.status)
}

impl Lister<'_> {
    fn report(&mut self, cx: &mut Context, error: Error, is_operand: bool) -> Result<()> {
        self.status = self.status.max(if is_operand { 2 } else { 1 });
        cx.report(error)
    }

    fn operand(&self, fs: &Fs, name: &[u8]) -> Result<Item> {
        let (settings, fs) = (self.settings, &fs.showing_actions());
        let mut metadata = if settings.follow_operands { fs.stat(name)? } else { fs.lstat(name)? };
        let shows_links = settings.folders_as_files || settings.marks == Marks::All || settings.format == Format::Long;
        if metadata.kind == Kind::Link && !shows_links {
            metadata = fs.stat(name).ok().filter(Metadata::is_folder).unwrap_or(metadata);
        }
        self.item(fs, b"", Entry::with(name, metadata))
    }

    fn item(&self, fs: &Fs, folder: &[u8], Entry { name, kind, metadata }: Entry) -> Result<Item> {
        let settings = self.settings;
        let mut item = Item { name, kind, metadata, link: None };
        let follows = kind == Kind::Link && settings.follow_all;
        let follows = follows && (settings.needs_metadata() || settings.recursive || settings.marks != Marks::None);
        let reads_link = kind == Kind::Link && (settings.format == Format::Long || settings.folders_first);
        if !follows && !reads_link && !settings.needs_metadata() {
            return Ok(item);
        }
        check()?;
        let path = path::join(folder, &item.name);
        let mut metadata = match item.metadata.take() {
            _ if follows => fs.stat(&path)?.into(),
            Some(metadata) => metadata,
            None => fs.lstat(&path)?.into(),
        };
        if metadata.size.is_none() && (settings.format == Format::Long || settings.sort == Sort::Size) {
            metadata.size = fs.size(&path, &metadata).ok();
        }
        if reads_link && !follows {
            item.link = Some(Link { text: fs.read_link(&path)?, target: fs.stat(&path).ok() }.into());
        }
        Ok(Item { kind: metadata.kind, metadata: Some(metadata), ..item })
    }

    /// Lists a folder, and with `-R` those below it.
    fn folder_tree(&mut self, cx: &mut Context, top: BString, titled: bool) -> Result<()> {
        let mut pending = vec![(top, 0)];
        let mut ancestors = Vec::new();
        while let Some((folder, depth)) = pending.pop() {
            if self.settings.follow_all {
                let real = cx.fs.real_path(&folder).ok();
                ancestors.truncate(depth);
                if ancestors.contains(&real) {
                    let error = Error::new(Code::Loop, "not listing already-listed directory").about(&folder);
                    self.report(cx, error, true)?;
                    continue;
                }
                ancestors.push(real);
            }
            let listed =
                if self.settings.needs_metadata() { cx.fs.list_described(&folder) } else { cx.fs.list(&folder) };
            let entries = match listed {
                Ok(entries) => entries,
                Err(error) => {
                    self.report(cx, cannot("open directory", &folder)(error), depth == 0)?;
                    continue;
                }
            };
            let items = self.contents(cx, &folder, entries)?;
            self.printer.folder(&mut cx.out, titled.then_some(&folder), &items)?;
            if self.settings.recursive {
                let inner = items
                    .iter()
                    .rev()
                    .filter(|item| item.kind == Kind::Folder && item.name != "." && item.name != "..");
                pending.extend(inner.map(|item| (path::join(&folder, &item.name), depth + 1)));
            }
        }
        Ok(())
    }

    fn contents(&mut self, cx: &mut Context, folder: &[u8], mut entries: Vec<Entry>) -> Result<Vec<Item>> {
        let settings = self.settings;
        if settings.hidden == Hidden::All {
            entries.splice(..0, [".", ".."].map(|name| Entry::new(name, Kind::Folder)));
        }
        let mut items = Vec::with_capacity(entries.len());
        for entry in entries {
            let is_hidden = settings.hidden == Hidden::Skip && entry.name.starts_with(b".");
            if is_hidden || settings.ignored.iter().any(|pattern| pattern.matches(&entry.name)) {
                continue;
            }
            let name = (settings.needs_metadata() || entry.kind == Kind::Link).then(|| entry.name.clone());
            match self.item(cx.fs, folder, entry) {
                Ok(item) => items.push(item),
                Err(error) => {
                    let path = path::join(folder, &name.unwrap_or_default());
                    self.report(cx, cannot("access", &path)(error), false)?;
                }
            }
        }
        sort(&mut items, settings);
        Ok(items)
    }
}

fn sort(items: &mut [Item], settings: &Settings) {
    fn extension(item: &Item) -> &[u8] {
        item.name.rfind_byte(b'.').map_or(b"", |dot| &item.name[dot..])
    }
    if settings.sort == Sort::None {
        return;
    }
    items.sort_by(|a, b| {
        let order = match settings.sort {
            Sort::Name | Sort::None => Ordering::Equal,
            Sort::Size => b.size().cmp(&a.size()),
            Sort::Time => b.time(settings.clock).cmp(&a.time(settings.clock)),
            Sort::Version => version::compare(&a.name, &b.name),
            Sort::Extension => extension(a).cmp(extension(b)),
            Sort::Width => print::width(&a.name).cmp(&print::width(&b.name)),
        };
        let order = order.then_with(|| a.name.cmp(&b.name));
        if settings.reverse { order.reverse() } else { order }
    });
    if settings.folders_first {
        items.sort_by_key(|item| !item.leads_to_folder());
    }
}
