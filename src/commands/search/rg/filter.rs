//! Which files `rg` searches: globs, ignore files, types, hidden names and sizes, in that order of precedence.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bstr::{BString, ByteSlice};
use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use ignore::overrides::{Override, OverrideBuilder};
use ignore::types::{Types, TypesBuilder};

use super::options as opt;
use crate::command::Args;
use crate::commands::search::switch;
use crate::commands::search::targets::{Filter, Met};
use crate::error::{Error, Result};
use crate::text::size;
use crate::vfs::{Fs, path};

/// A folder's ignore files, strongest first. The last two are git's.
const IGNORE_FILES: [&str; 4] = [".rgignore", ".ignore", ".gitignore", ".git/info/exclude"];
const FIRST_OF_GIT: usize = 2;

pub struct Ignores<'a> {
    fs: &'a Fs,
    globs: Override,
    types: Types,
    extra: Vec<Gitignore>,
    followed: [bool; 4],
    follows_parents: bool,
    requires_git: bool,
    hidden: bool,
    max_size: Option<u64>,
    one_mount: bool,
    /// The folders above the operand, and then those from it down to what was last met.
    folders: Vec<Rules>,
    folders_above: usize,
}

struct Rules {
    real: BString,
    files: [Option<Gitignore>; 4],
    is_repository: bool,
}

fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

fn invalid(error: ignore::Error) -> Error {
    Error::invalid(error.to_string())
}

/// `Some(true)` if a rule lets the file in, and `Some(false)` if one keeps it out.
fn verdict<T>(found: Match<T>) -> Option<bool> {
    (!found.is_none()).then(|| found.is_whitelist())
}

fn parse_rules(text: &[u8]) -> Option<Gitignore> {
    let mut builder = GitignoreBuilder::new(".");
    for line in text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).lines() {
        // As in git, a line that is no pattern matches nothing.
        let _ = builder.add_line(None, &line.to_str_lossy());
    }
    builder.build().ok()
}

pub fn types(args: &Args) -> Result<Types> {
    let mut builder = TypesBuilder::new();
    if args.last_of(&[opt::TYPE, opt::TYPE_NOT, opt::TYPE_LIST]).is_some() {
        builder.add_defaults();
    }
    for given in args.given() {
        let value = given.value.unwrap_or_default().to_str_lossy();
        match *given.opt {
            it if it == opt::TYPE_ADD => builder.add_def(&value).map_err(invalid)?,
            it if it == opt::TYPE_CLEAR => _ = builder.clear(&value),
            it if it == opt::TYPE => _ = builder.select(&value),
            it if it == opt::TYPE_NOT => _ = builder.negate(&value),
            _ => {}
        }
    }
    builder.build().map_err(invalid)
}

fn globs(fs: &Fs, args: &Args) -> Result<Override> {
    let mut builder = OverrideBuilder::new(as_path(fs.cwd()));
    for (option, ignore_case) in [(opt::GLOB, args.has(&opt::GLOB_CASE)), (opt::IGLOB, true)] {
        builder.case_insensitive(ignore_case).map_err(invalid)?;
        for glob in args.values(&option) {
            builder.add(&glob.to_str_lossy()).map_err(invalid)?;
        }
    }
    builder.build().map_err(invalid)
}

impl<'a> Ignores<'a> {
    pub fn new(fs: &'a Fs, args: &Args) -> Result<Ignores<'a>> {
        let unrestricted = super::unrestricted(args);
        let ignores = switch(args, opt::IGNORE, opt::NO_IGNORE).unwrap_or(unrestricted == 0);
        let (dot, git) = (ignores && !args.has(&opt::NO_IGNORE_DOT), ignores && !args.has(&opt::NO_IGNORE_VCS));
        let extra =
            args.values(&opt::IGNORE_FILE).filter_map(|name| fs.read(name).map(|text| parse_rules(&text)).transpose());
        let parse_size = |text: &[u8]| {
            size::parse(text).ok_or_else(|| Error::invalid(format!("invalid size: '{}'", text.as_bstr())))
        };
        Ok(Ignores {
            fs,
            globs: globs(fs, args)?,
            types: types(args)?,
            extra: extra.collect::<Result<_>>()?,
            followed: [dot, dot, git, git && !args.has(&opt::NO_IGNORE_EXCLUDE)],
            follows_parents: !args.has(&opt::NO_IGNORE_PARENT),
            requires_git: !args.has(&opt::NO_REQUIRE_GIT),
            hidden: switch(args, opt::HIDDEN, opt::NO_HIDDEN).unwrap_or(unrestricted > 1),
            max_size: args.value(&opt::MAX_SIZE).map(parse_size).transpose()?,
            one_mount: args.has(&opt::ONE_MOUNT),
            folders: Vec::new(),
            folders_above: 0,
        })
    }

    fn enter(&mut self, real: &[u8], reads_rules: bool) {
        let fs = self.fs;
        let is_repository = self.followed[FIRST_OF_GIT] && fs.lstat(&path::join(real, b".git")).is_ok();
        let in_git = !self.requires_git || is_repository || self.folders.iter().any(|folder| folder.is_repository);
        let applies = [true, true, in_git, is_repository];
        let files = std::array::from_fn(|kind| {
            let is_wanted = reads_rules && self.followed[kind] && applies[kind];
            let text = is_wanted.then(|| fs.read(&path::join(real, IGNORE_FILES[kind].as_bytes())).ok())??;
            parse_rules(&text)
        });
        self.folders.push(Rules { real: real.into(), files, is_repository });
    }

    fn start(&mut self, real: &[u8]) {
        self.folders.clear();
        if real != b"/" {
            let above: Vec<_> = path::ancestors(real).skip(1).chain([&b"/"[..]]).collect();
            above.into_iter().rev().for_each(|folder| self.enter(folder, self.follows_parents));
        }
        self.folders_above = self.folders.len();
    }

    fn by_ignore_files(&self, met: &Met) -> Option<bool> {
        let parent = &self.folders.last()?.real;
        let mut real = None;
        // git's rules stop at the root of the nearest repository.
        let repository = self.folders.iter().rposition(|folder| folder.is_repository).unwrap_or(0);
        for kind in 0..IGNORE_FILES.len() {
            for folder in self.folders[if kind < FIRST_OF_GIT { 0 } else { repository }..].iter().rev() {
                let Some(rules) = &folder.files[kind] else { continue };
                let real = real.get_or_insert_with(|| path::join(parent, path::file_name(met.name)));
                let Some(inner) = path::within(real, &folder.real) else { continue };
                if let Some(verdict) = verdict(rules.matched(as_path(&inner[1..]), met.is_folder)) {
                    return Some(verdict);
                }
            }
        }
        self.extra.iter().rev().find_map(|rules| verdict(rules.matched(as_path(met.name), met.is_folder)))
    }

    fn starts_mount(&self, real: &[u8]) -> bool {
        let [own, above] = [real, path::parent(real)].map(|folder| self.fs.stat(folder).ok().map(|it| it.device));
        own != above
    }

    fn is_wanted(&self, met: &Met) -> bool {
        if let Some(verdict) = verdict(self.globs.matched(as_path(met.name), met.is_folder)) {
            return verdict;
        }
        match (self.by_ignore_files(met), verdict(self.types.matched(as_path(met.name), met.is_folder))) {
            (Some(false), _) | (_, Some(false)) => false,
            (None, None) => self.hidden || !path::file_name(met.name).starts_with(b"."),
            _ => true,
        }
    }
}

impl Filter for Ignores<'_> {
    fn admits(&mut self, met: &Met) -> Result<bool> {
        if met.depth > 0 {
            self.folders.truncate(self.folders_above + met.depth);
            if !self.is_wanted(met) || self.one_mount && met.is_folder && self.starts_mount(met.real) {
                return Ok(false);
            }
        } else if met.is_folder {
            self.start(met.real);
        }
        if met.is_folder {
            self.enter(met.real, true);
        } else if let Some(most) = self.max_size.filter(|_| met.depth > 0) {
            return Ok(self.fs.size(met.real, &self.fs.stat(met.real)?)? <= most);
        }
        Ok(true)
    }
}
