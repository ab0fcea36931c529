//! What `cp`, `mv`, `ln` and `install` share: pairing sources with destinations, and what happens to a file that is in
//! the way.

use bstr::{BString, ByteSlice};

use super::{cannot, confirm, quoted};
use crate::command::{Args, Context, Opt};
use crate::error::{Code, Error, Result};
use crate::stream::Output;
use crate::vfs::{Fs, Kind, Metadata, WriteMode, path};

pub const INTO: Opt = Opt::value('t', "target-directory", "FOLDER", "put every source in FOLDER");
pub const EXACT: Opt = Opt::flag('T', "no-target-directory", "treat the destination as a name, even if it is a folder");
pub const FORCE: Opt = Opt::flag('f', "force", "replace what is in the way");
pub const ASK: Opt = Opt::flag('i', "interactive", "ask before replacing");
pub const KEEP: Opt = Opt::flag('n', "no-clobber", "do not replace");
pub const NEWER: Opt = Opt::flag('u', "", "replace only older files");
pub const UPDATE: Opt = Opt::optional(Opt::LONG, "update", "WHICH", "which files to replace: older, all or none");
pub const SIMPLE_BACKUP: Opt = Opt::flag('b', "", "keep what is replaced under another name");
pub const BACKUP: Opt = Opt::optional(Opt::LONG, "backup", "HOW", "the same: simple, numbered, existing or none");
pub const SUFFIX: Opt = Opt::value('S', "suffix", "SUFFIX", "the ending of backups, in place of ~");
pub const STRIP_SLASHES: Opt = Opt::flag(Opt::LONG, "strip-trailing-slashes", "drop slashes at the end of sources");
pub const VERBOSE: Opt = Opt::flag('v', "verbose", "say what is done");

/// The operands of such a command.
pub struct Targets<'a> {
    pub sources: &'a [&'a [u8]],
    pub destination: &'a [u8],
    pub is_folder: bool,
}

impl<'a> Targets<'a> {
    /// `look` describes the last operand, to tell whether it is a folder.
    pub fn new(args: &'a Args, look: impl Fn(&[u8]) -> Result<Metadata>) -> Result<Self> {
        let require_folder =
            |path| if look(path)?.is_folder() { Ok(()) } else { Err(Error::from(Code::NotADirectory)) };
        let Some((&last, sources)) = args.operands().split_last() else {
            return Err(Error::usage("missing file operand"));
        };
        if let Some(folder) = args.value(&INTO) {
            if args.has(&EXACT) {
                return Err(Error::invalid("cannot combine --target-directory (-t) and --no-target-directory (-T)"));
            }
            require_folder(folder).map_err(|error| error.about(format!("target directory {}", quoted(folder))))?;
            return Ok(Self { sources: args.operands(), destination: folder, is_folder: true });
        }
        let is_folder = match sources.len() {
            0 => return Err(Error::usage(format!("missing destination file operand after {}", quoted(last)))),
            _ if args.has(&EXACT) => args.operands_between(2, 2).map(|_| false)?,
            1 => require_folder(last).is_ok(),
            _ => {
                require_folder(last).map(|()| true).map_err(|error| error.about(format!("target {}", quoted(last))))?
            }
        };
        Ok(Self { sources, destination: last, is_folder })
    }

    /// Where a source goes.
    pub fn destination_of(&self, source: &[u8]) -> BString {
        match path::file_name(source) {
            _ if !self.is_folder => self.destination.into(),
            b".." | b"/" => path::join(self.destination, b"."),
            name => path::join(self.destination, name),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Backup {
    None,
    Simple,
    Numbered,
    /// Numbered if there are numbered backups already.
    Existing,
}

/// What to do when the destination exists.
pub struct Overwrite {
    keep: bool,
    ask: bool,
    only_older: bool,
    backup: Backup,
    suffix: BString,
}

impl Overwrite {
    pub fn new(cx: &Context, args: &Args) -> Result<Self> {
        let rivals: &[Opt] = if cx.command.name == "cp" { &[ASK, KEEP] } else { &[ASK, KEEP, FORCE] };
        let manner = args.last_of(rivals).map(|given| given.opt);
        let update = args.choice(&UPDATE, &[("older", &NEWER), ("all", &FORCE), ("none", &KEEP)])?;
        let hows = [
            ("none", Backup::None),
            ("off", Backup::None),
            ("simple", Backup::Simple),
            ("never", Backup::Simple),
            ("numbered", Backup::Numbered),
            ("t", Backup::Numbered),
            ("existing", Backup::Existing),
            ("nil", Backup::Existing),
        ];
        let usual =
            || cx.env("VERSION_CONTROL").and_then(|name| hows.iter().find(|how| name == how.0).map(|how| how.1));
        let backup = match args.last_of(&[SIMPLE_BACKUP, BACKUP, SUFFIX]) {
            Some(_) => args.choice(&BACKUP, &hows)?.or_else(usual).unwrap_or(Backup::Existing),
            None => Backup::None,
        };
        let suffix = args.value(&SUFFIX).map(BString::from).or_else(|| cx.env("SIMPLE_BACKUP_SUFFIX"));
        Ok(Self {
            keep: manner == Some(&KEEP) || update == Some(&KEEP),
            ask: manner == Some(&ASK),
            only_older: args.has(&NEWER) || (args.has(&UPDATE) && update.is_none_or(|which| *which == NEWER)),
            backup,
            suffix: suffix.filter(|suffix| !suffix.is_empty() && !suffix.contains(&b'/')).unwrap_or("~".into()),
        })
    }

    pub fn backs_up(&self) -> bool {
        self.backup != Backup::None
    }

    /// Whether `source` should take the place of `old`, which is at `to`.
    pub fn allows(&self, cx: &mut Context, source: &Metadata, to: &[u8], old: &Metadata) -> Result<bool> {
        if self.keep || (self.only_older && !source.is_folder() && source.modified <= old.modified) {
            return Ok(false);
        }
        Ok(!self.ask || confirm(cx, &format!("overwrite {}", quoted(to)))?)
    }

    /// Moves the file out of the way if backups are wanted, and returns its new name.
    pub fn back_up(&self, fs: &Fs, file: &[u8]) -> Result<Option<BString>> {
        let file = path::trim_end(file);
        let suffix = match self.backup {
            Backup::None => return Ok(None),
            Backup::Simple => self.suffix.clone(),
            how => match latest_backup(fs, file)? {
                0 if how == Backup::Existing => self.suffix.clone(),
                latest => format!(".~{}~", latest + 1).into(),
            },
        };
        let backup = BString::from([file, &suffix].concat());
        fs.rename(file, &backup).map_err(cannot("backup", file))?;
        Ok(Some(backup))
    }
}

fn latest_backup(fs: &Fs, file: &[u8]) -> Result<u64> {
    let number = |name: &[u8]| -> Option<u32> {
        name.strip_prefix(path::file_name(file))?.strip_prefix(b".~")?.strip_suffix(b"~")?.to_str().ok()?.parse().ok()
    };
    Ok(fs.list(path::parent(file))?.iter().filter_map(|entry| number(&entry.name)).max().map_or(0, u64::from))
}

/// `'a' -> 'b' (backup: 'b~')`
pub fn arrow(from: &[u8], to: &[u8], backup: Option<&BString>) -> String {
    let backup = backup.map(|backup| format!(" (backup: {})", quoted(backup))).unwrap_or_default();
    format!("{} -> {}{backup}", quoted(from), quoted(to))
}

pub fn same_file(from: &[u8], to: &[u8]) -> Error {
    Error::invalid(format!("{} and {} are the same file", quoted(from), quoted(to)))
}

/// Refuses to put a folder in the place of a file, or the other way round.
pub fn check_kinds(from: &[u8], source: &Metadata, to: &[u8], old: &Metadata) -> Result<()> {
    match (source.is_folder(), old.is_folder()) {
        (true, false) => {
            let message = format!("cannot overwrite non-directory {} with directory {}", quoted(to), quoted(from));
            Err(Error::new(Code::NotADirectory, message))
        }
        (false, true) => {
            Err(Error::new(Code::IsADirectory, format!("cannot overwrite directory {} with non-directory", quoted(to))))
        }
        _ => Ok(()),
    }
}

/// Replaces what is at `to`, in one step, with what `make` creates at the path that it is given.
pub fn replace_with(fs: &Fs, to: &[u8], make: impl FnOnce(&[u8]) -> Result<()>) -> Result<()> {
    let draft = draft_beside(to);
    let replaced = make(&draft).and_then(|()| fs.rename(&draft, to));
    // The draft stays after a failure, and after renaming one hard link onto another of the same file.
    let _ = fs.unlink(&draft);
    replaced
}

/// A file that is edited as `sed -i` does it: a link is replaced by the new text, and its target stays.
pub struct InPlace {
    pub out: Output,
    pub name: BString,
    /// Where the text waits, if `name` is a link.
    draft: Option<BString>,
}

impl InPlace {
    pub fn open(fs: &Fs, name: &[u8], follows_link: bool) -> Result<InPlace> {
        let draft = (!follows_link && fs.lstat(name)?.kind == Kind::Link).then(|| draft_beside(name));
        Ok(InPlace {
            out: fs.create(draft.as_ref().map_or(name, |it| it), WriteMode::Replace)?,
            name: name.into(),
            draft,
        })
    }

    pub fn finish(self, fs: &Fs) -> Result<()> {
        self.out.close()?;
        let Some(draft) = self.draft else { return Ok(()) };
        fs.set_mode(&draft, fs.stat(&self.name)?.mode).and_then(|()| fs.rename(&draft, &self.name))
    }
}

fn draft_beside(file: &[u8]) -> BString {
    path::join(path::parent(file), path::draft_name().as_bytes())
}
