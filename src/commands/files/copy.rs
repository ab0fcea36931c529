//! Copying files and trees, for `cp`, `install`, and `mv` between mounts.
//!
//! Folders and links are made as they are met. The contents of files are queued and copied several at once, and
//! folders get their modes and times last, when nothing more will be written in them.

use bstr::BString;
use foldhash::HashMap;

use super::target::{Overwrite, arrow, check_kinds, replace_with, same_file};
use super::{cannot, if_found, if_supported, quoted};
use crate::command::Context;
use crate::error::{Code, Error, Result};
use crate::stream::Progress;
use crate::stream::parallel::{self, CONTINUE, Width};
use crate::text::size;
use crate::vfs::{Access, Follow, FollowLinks, Fs, Kind, Metadata, Step, WriteMode, path};

const QUEUE: usize = 1024;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Preserve {
    pub mode: bool,
    pub times: bool,
    pub links: bool,
}

impl Preserve {
    pub const ALL: Preserve = Preserve { mode: true, times: true, links: true };

    /// Gives the file at `to` the attributes of `source`, as far as its mount keeps any.
    pub fn apply(self, fs: &Fs, source: &Metadata, to: &[u8]) -> Result<()> {
        if self.mode && source.kind != Kind::Link {
            if_supported(fs.set_mode(to, source.mode)).map_err(cannot("preserve permissions for", to))?;
        }
        if self.times {
            let follow = if source.kind == Kind::Link { Follow::AllButLast } else { Follow::All };
            let set = fs.set_times(to, follow, Some(source.accessed), Some(source.modified));
            if_supported(set).map_err(cannot("preserve times for", to))?;
        }
        Ok(())
    }
}

/// What stands for a file at the destination.
#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    Contents,
    HardLink,
    Symlink,
}

pub struct Plan {
    pub overwrite: Option<Overwrite>,
    pub follow: FollowLinks,
    pub preserve: Preserve,
    pub method: Method,
    pub recursive: bool,
    /// Remove a destination that can't be opened, and try again.
    pub force: bool,
    pub remove_first: bool,
    /// New files get the usual mode, not the source's.
    pub default_mode: bool,
    pub one_mount: bool,
    pub verbose: bool,
}

impl Plan {
    /// A faithful copy of a tree to a place where nothing is.
    pub fn archive() -> Plan {
        Plan {
            overwrite: None,
            follow: FollowLinks::Never,
            preserve: Preserve::ALL,
            method: Method::Contents,
            recursive: true,
            force: false,
            remove_first: false,
            default_mode: false,
            one_mount: false,
            verbose: false,
        }
    }

    fn mode_for(&self, source: &Metadata) -> u32 {
        match (self.default_mode, source.kind) {
            (true, Kind::Folder) => 0o777,
            (true, _) | (_, Kind::Pipe | Kind::Device) => 0o666,
            _ => source.mode & 0o777,
        }
    }

    fn copy_contents(&self, fs: &Fs, job: &Job) -> Result<()> {
        let mode = self.mode_for(&job.source);
        let copied = match overwrite(fs, job, mode) {
            Err(error) if self.force && error.code() == Code::PermissionDenied && fs.open(&job.from).is_ok() => {
                fs.unlink(&job.to).and_then(|()| fs.copy(&job.from, &job.to, mode))
            }
            copied => copied,
        };
        copied.map_err(|error| blame(fs, &job.from, &job.to, error))?;
        let has_mode = job.is_new && mode & !fs.umask == job.source.mode;
        Preserve { mode: self.preserve.mode && !has_mode, ..self.preserve }.apply(fs, &job.source, &job.to)
    }
}

/// Swaps the new contents in whole, so that a failure leaves the old ones. Where that would part a file from its other
/// names or from the script's open descriptors, or the folder does not allow it, it writes in place.
fn overwrite(fs: &Fs, job: &Job, mode: u32) -> Result<()> {
    let has_contents = |old: Metadata| old.kind == Kind::File && old.links <= 1 && old.size != Some(0);
    let swaps = !job.is_new && job.source.kind == Kind::File && fs.stat(&job.to).is_ok_and(has_contents);
    let is_open = |real: bstr::BString| {
        fs.fds.numbers().any(|number| fs.fds.get(number).and_then(|fd| fd.path()).is_some_and(|path| path == real))
    };
    if swaps && fs.permits(&job.to, Access::Write) && !fs.real_path(&job.to).is_ok_and(is_open) {
        match fs.copy_as(&job.from, &job.to, WriteMode::Replace, mode) {
            Err(error) if matches!(error.code(), Code::PermissionDenied | Code::NotPermitted | Code::Conflict) => {}
            copied => return copied,
        }
    }
    fs.copy(&job.from, &job.to, mode)
}

/// Says whether it was the source or the destination that failed.
fn blame(fs: &Fs, from: &[u8], to: &[u8], error: Error) -> Error {
    match fs.open(from) {
        Err(_) => error.about(format!("cannot open {} for reading", quoted(from))),
        Ok(_) if error.code() == Code::NoSpace => error.about(format!("error writing {}", quoted(to))),
        Ok(_) => cannot("create regular file", to)(error),
    }
}

/// Copies a file so that `to` holds either its old contents or all of the new.
pub fn copy_atomically(fs: &Fs, from: &[u8], to: &[u8], mode: u32) -> Result<()> {
    let copy = || {
        let mut input = fs.open(from)?;
        let mut out = fs.create_fd(to, WriteMode::Replace, mode)?.output();
        out.copy_from(&mut input)?;
        out.close()
    };
    copy().map_err(|error| blame(fs, from, to, error))
}

struct Job {
    from: BString,
    to: BString,
    source: Metadata,
    is_new: bool,
}

pub struct Copier<'a> {
    plan: &'a Plan,
    queue: Vec<Job>,
    folders: Vec<Job>,
    /// Where the files that have several names were first copied to.
    linked: HashMap<(u64, u64), BString>,
    width: Width,
    progress: Progress,
    /// The files and the bytes copied so far.
    done: (u64, u64),
    failed: bool,
}

impl<'a> Copier<'a> {
    pub fn new(fs: &Fs, plan: &'a Plan) -> Self {
        let progress = Progress::new(fs.fds.get(2).filter(|_| !plan.verbose));
        let (queue, folders, linked) = Default::default();
        Self { plan, queue, folders, linked, width: Width::Cores, progress, done: (0, 0), failed: false }
    }

    /// Copies one operand. What fails is reported, the rest goes on, and the result says whether all went well.
    pub fn copy(&mut self, cx: &mut Context, from: &[u8], to: &[u8]) -> Result<bool> {
        let fs = cx.fs;
        self.failed = false;
        let source = if self.plan.follow == FollowLinks::Never { fs.lstat(from) } else { fs.stat(from) };
        let copied = source.map_err(cannot("stat", from)).and_then(|source| match source.kind {
            Kind::Folder => self.tree(cx, from, to, source.device),
            _ => self.file(cx, from.into(), to.into(), source, true),
        });
        self.note(cx, copied)?;
        self.flush(cx)?;
        while let Some(folder) = self.folders.pop() {
            let finished = self.finish_folder(fs, &folder);
            self.note(cx, finished)?;
        }
        self.progress.erase();
        Ok(!self.failed)
    }

    fn note<T>(&mut self, cx: &mut Context, outcome: Result<T>) -> Result<Option<T>> {
        if outcome.is_err() {
            self.failed = true;
            self.progress.erase();
        }
        cx.ok(outcome)
    }

    fn tree(&mut self, cx: &mut Context, from: &[u8], to: &[u8], device: u64) -> Result<()> {
        let fs = cx.fs;
        if !self.plan.recursive {
            return Err(Error::new(
                Code::IsADirectory,
                format!("-r not specified; omitting directory {}", quoted(from)),
            ));
        }
        let real_to = fs.locate(to, Follow::All).map_err(cannot("create directory", to))?.path;
        if real_to == fs.real_path(from)? {
            return Err(same_file(from, to));
        }
        self.width = [fs.width(from), fs.width(to)].into_iter().max_by_key(|width| width.count()).unwrap_or(self.width);
        // For each open folder: where it goes, and whether that is new, so that nothing in it can be in the way.
        let mut parents: Vec<(BString, bool)> = Vec::new();
        let mut walk = fs.walk(from).described(true).follow(self.plan.follow);
        while let Some(step) = walk.next() {
            let Some(step) = self.note(cx, step)? else { continue };
            parents.truncate(step.depth);
            let (place, may_exist) = match parents.last() {
                Some((parent, is_new)) => (path::join(parent, step.name()), !is_new),
                None => (to.into(), true),
            };
            let entered = if step.real == real_to {
                Err(Error::invalid(format!("cannot copy a directory, {}, into itself, {}", quoted(from), quoted(to))))
            } else {
                self.step(cx, &step, place, may_exist, device)
            };
            match self.note(cx, entered)?.flatten() {
                Some(parent) => parents.push(parent),
                None => walk.skip_folder(),
            }
        }
        Ok(())
    }

    /// Copies one thing in a tree. For a folder to enter, returns where it went and whether that is new.
    fn step(
        &mut self,
        cx: &mut Context,
        step: &Step,
        to: BString,
        may_exist: bool,
        device: u64,
    ) -> Result<Option<(BString, bool)>> {
        let (fs, from) = (cx.fs, step.path.clone());
        let source = step.metadata(fs).map_err(cannot("stat", &from))?.into_owned();
        match step.kind {
            Kind::Folder => {}
            Kind::Link if self.plan.follow == FollowLinks::Always => {
                return Err(cannot("stat", &from)(Code::NotFound.into()));
            }
            Kind::File | Kind::Link => return self.file(cx, from, to, source, may_exist).map(|()| None),
            _ => return Err(cannot("create special file", &to)(Code::Unsupported.into())),
        }
        // A link at the destination is not entered: what it leads to was never named.
        let old = if may_exist { if_found(fs.lstat(&to)).map_err(cannot("stat", &to))? } else { None };
        match &old {
            Some(old) => check_kinds(&from, &source, &to, old)?,
            None if fs.copy_tree(&step.real, &to).map_err(cannot("create directory", &to))? => {
                return self.announce(cx, &from, &to, None).map(|()| None);
            }
            None => {
                fs.mkdir(&to, self.plan.mode_for(&source) | 0o700).map_err(cannot("create directory", &to))?;
                self.announce(cx, &from, &to, None)?;
            }
        }
        let enters = !self.plan.one_mount || source.device == device;
        self.folders.push(Job { from, to: to.clone(), source, is_new: old.is_none() });
        Ok(enters.then_some((to, old.is_none())))
    }

    fn finish_folder(&self, fs: &Fs, folder: &Job) -> Result<()> {
        let mode = self.plan.mode_for(&folder.source);
        if folder.is_new && mode & 0o700 != 0o700 {
            if_supported(fs.set_mode(&folder.to, mode & !fs.umask))?;
        }
        self.plan.preserve.apply(fs, &folder.source, &folder.to)
    }

    fn announce(&self, cx: &mut Context, from: &[u8], to: &[u8], backup: Option<&BString>) -> Result<()> {
        if self.plan.verbose { writeln!(cx.out, "{}", arrow(from, to, backup)) } else { Ok(()) }
    }

    /// Copies anything but a folder.
    fn file(&mut self, cx: &mut Context, from: BString, to: BString, source: Metadata, may_exist: bool) -> Result<()> {
        let fs = cx.fs;
        let old = if may_exist { if_found(fs.lstat(&to)).map_err(cannot("stat", &to))? } else { None };
        let mut job = Job { from, to, source, is_new: true };
        let mut backup = None;
        if let Some(old) = old {
            let writes_through = self.plan.method == Method::Contents && job.source.kind != Kind::Link;
            if !self.may_replace(cx, &job, &old, writes_through && !self.plan.remove_first)? {
                return Ok(());
            }
            backup =
                self.plan.overwrite.as_ref().map(|overwrite| overwrite.back_up(fs, &job.to)).transpose()?.flatten();
            if backup.is_none() && self.plan.remove_first {
                fs.unlink(&job.to).map_err(cannot("remove", &job.to))?;
            }
            job.is_new = backup.is_some() || self.plan.remove_first;
        }
        self.announce(cx, &job.from, &job.to, backup.as_ref())?;
        self.create(cx, job)
    }

    fn may_replace(&self, cx: &mut Context, job: &Job, old: &Metadata, writes_through: bool) -> Result<bool> {
        let Job { from, to, source, .. } = job;
        let overwrite = self.plan.overwrite.as_ref();
        let target = match old.kind {
            Kind::Link if writes_through && !overwrite.is_some_and(Overwrite::backs_up) => if_found(cx.fs.stat(to))?,
            _ => Some(old.clone()),
        };
        if !overwrite.map_or(Ok(true), |overwrite| overwrite.allows(cx, source, to, target.as_ref().unwrap_or(old)))? {
            return Ok(false);
        }
        let dangling = || Error::new(Code::Exists, format!("not writing through dangling symlink {}", quoted(to)));
        let target = target.ok_or_else(dangling)?;
        let links_to_it = source.kind == Kind::Link && cx.fs.stat(from).is_ok_and(|end| end.is_same_file(&target));
        if source.is_same_file(&target) || links_to_it {
            return if self.plan.method == Method::HardLink { Ok(false) } else { Err(same_file(from, to)) };
        }
        check_kinds(from, source, to, &target).map(|()| true)
    }

    fn create(&mut self, cx: &mut Context, job: Job) -> Result<()> {
        let (fs, Job { from, to, source, is_new }) = (cx.fs, &job);
        let link = |replaces: bool, make: &dyn Fn(&[u8]) -> Result<()>| match replaces && !is_new {
            true => replace_with(fs, to, make),
            false => make(to),
        };
        let failed = |kind: &str, error: Error| {
            error.about(format!("cannot create {kind} link {} to {}", quoted(to), quoted(from)))
        };
        match self.plan.method {
            Method::Symlink => {
                return link(self.plan.force, &|to| fs.symlink(from, to)).map_err(|e| failed("symbolic", e));
            }
            Method::HardLink => {
                return link(self.plan.force, &|to| fs.hard_link(from, to)).map_err(|e| failed("hard", e));
            }
            Method::Contents if source.kind == Kind::Link => {
                let text = fs.read_link(from)?;
                link(true, &|to| fs.symlink(&text, to)).map_err(cannot("create symbolic link", to))?;
                return self.plan.preserve.apply(fs, source, to);
            }
            Method::Contents => {}
        }
        if self.plan.preserve.links && source.links > 1 {
            let first = self.linked.entry((source.device, source.inode)).or_insert_with(|| to.clone()).clone();
            // A mount without links gets the contents again.
            if first != *to && self.flush(cx).map(|()| link(true, &|to| fs.hard_link(&first, to)).is_ok())? {
                return Ok(());
            }
        }
        self.queue.push(job);
        if self.queue.len() >= QUEUE { self.flush(cx) } else { Ok(()) }
    }

    fn flush(&mut self, cx: &mut Context) -> Result<()> {
        let (fs, plan, progress, done) = (cx.fs, self.plan, &self.progress, &mut self.done);
        let width = if self.queue.len() > 1 { self.width } else { Width::Threads(1) };
        let (mut jobs, mut errors) = (self.queue.drain(..), Vec::new());
        parallel::ordered(
            width,
            |()| Ok(jobs.next()),
            || (),
            |(), job| Ok(plan.copy_contents(fs, &job).map(|()| job.source.size.unwrap_or(0))),
            |copied| {
                match copied {
                    Ok(bytes) => {
                        *done = (done.0 + 1, done.1 + bytes);
                        progress.show(|| format!("copied {} files, {}", done.0, size::human(done.1, 1024)))?;
                    }
                    Err(error) if error.is_fatal() => return Err(error),
                    Err(error) => errors.push(error),
                }
                CONTINUE
            },
        )?;
        drop(jobs);
        errors.into_iter().try_for_each(|error| self.note::<()>(cx, Err(error)).map(drop))
    }
}
