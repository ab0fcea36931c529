//! `patch`. It never asks: where GNU's would, it takes the answer that GNU's takes without a terminal.

mod apply;
mod parse;

use bstr::{BString, ByteSlice};

use self::apply::Patcher;
use self::parse::{FilePatch, Hunk};
use crate::command::{Args, Command, Context, Opt, Status, options};
use crate::commands::files::{if_found, if_supported};
use crate::error::{Error, Result};
use crate::text::diff::write_line;
use crate::text::quote;
use crate::vfs::{Fs, path};

pub const PATCH: Command =
    Command::new("patch", "apply a diff to files", run).operands("[FILE [PATCH]]").options(OPTIONS).failure(2);

options! {
    STRIP = Opt::value('p', "strip", "N", "drop the first N names of each path; by default, all but the last");
    INPUT = Opt::value('i', "input", "FILE", "read the patch from FILE");
    OUTPUT = Opt::value('o', "output", "FILE", "write the result to FILE, or for -, to stdout");
    FOLDER = Opt::value('d', "directory", "FOLDER", "work in FOLDER");
    REVERSE = Opt::flag('R', "reverse", "undo the patch");
    FORWARD = Opt::flag('N', "forward", "skip a patch that seems to have been applied");
    FORCE = Opt::flag('f', "force", "never guess that a patch has been applied");
    BATCH = Opt::flag('t', "batch", "undo a patch that seems to have been applied");
    DRY_RUN = Opt::flag(Opt::LONG, "dry-run", "change nothing");
    FUZZ = Opt::value('F', "fuzz", "N", "overlook up to N lines of context (2)");
    IGNORE_SPACE = Opt::flag('l', "ignore-whitespace", "match lines whatever their white space");
    BACKUP = Opt::flag('b', "backup", "keep each old file as FILE.orig");
    SUFFIX = Opt::value('z', "suffix", "TEXT", "the ending of backups");
    PREFIX = Opt::value('B', "prefix", "TEXT", "name each backup by putting TEXT before the path");
    VERBOSE = Opt::flag(Opt::LONG, "verbose", "say where every hunk went");
    NORMAL = Opt::flag('n', "normal", "accepted; the format is recognised");
    MISMATCH_BACKUP = Opt::flag(Opt::LONG, "backup-if-mismatch", "keep it if the patch does not fit exactly (the default)");
    NO_MISMATCH_BACKUP = Opt::flag(Opt::LONG, "no-backup-if-mismatch", "do not");
    REJECTS = Opt::value('r', "reject-file", "FILE", "put hunks that fail in FILE, or for -, nowhere");
    REMOVE_EMPTY = Opt::flag('E', "remove-empty-files", "remove files that end up empty");
    SILENT = Opt::flag('s', "silent", "print only failures").or_long("quiet");
    UNIFIED = Opt::flag('u', "unified", "accepted; the format is recognised").or_short('c').or_long("context");
    BINARY = Opt::flag(Opt::LONG, "binary", "keep carriage returns, as is the default");
}

struct Job<'a, 'w> {
    args: &'a Args<'w>,
    fs: Fs,
    /// All the results, for `-o`.
    output: Vec<u8>,
    rejects: Vec<(BString, Vec<u8>)>,
    backed_up: Vec<BString>,
}

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let mut job = Job { args, fs: cx.fs.clone(), output: Vec::new(), rejects: Vec::new(), backed_up: Vec::new() };
    args.value(&FOLDER).map_or(Ok(()), |folder| job.fs.set_cwd(folder))?;
    let text = match args.operands_between(0, 2)?.get(1).copied().or(args.value(&INPUT)).filter(|file| *file != b"-") {
        Some(file) => {
            job.fs.read(file).map_err(|error| error.about([b"**** Can't open patch file ", file, b" "].concat()))?
        }
        None => cx.stdin().read_all()?,
    };
    let patches = parse::parse(&text)?;
    if patches.is_empty() && !text.is_empty() {
        return Err(Error::invalid("**** Only garbage was found in the patch input."));
    }
    let mut failed = false;
    for mut patch in patches {
        if args.has(&REVERSE) {
            patch.reverse();
        }
        failed |= !job.file(cx, patch)?;
    }
    if args.has(&VERBOSE) {
        job.say(cx, "done".to_owned())?;
    }
    match args.value(&OUTPUT).filter(|_| !args.has(&DRY_RUN)) {
        Some(b"-") => cx.out.write(&job.output)?,
        Some(file) => job.fs.write(file, &job.output)?,
        None => {}
    }
    Ok(failed.into())
}

fn shown(name: &[u8]) -> BString {
    quote::gnu_if_needed(name).into()
}

fn hunk_count(bad: usize, all: usize) -> String {
    format!("{bad} out of {all} hunk{}", if all == 1 { "" } else { "s" })
}

impl Job<'_, '_> {
    fn say(&self, cx: &mut Context, line: String) -> Result<()> {
        if self.args.value(&OUTPUT) == Some(b"-") {
            cx.write_stderr((line + "\n").as_bytes())
        } else {
            cx.out.line(line.as_bytes())
        }
    }

    fn remark(&self, cx: &mut Context, line: String) -> Result<()> {
        if self.args.has(&SILENT) { Ok(()) } else { self.say(cx, line) }
    }

    /// The old and the new name after `-p`, if they stay within the folder.
    fn names(&self, patch: &FilePatch) -> Result<[Option<BString>; 2]> {
        let count: Option<usize> = self.args.number(&STRIP, "strip count")?;
        Ok(patch.names.each_ref().map(|name| {
            let name = name.as_ref()?;
            let rest = count.map_or(Some(path::file_name(name)), |count| {
                name.splitn_str(count.saturating_add(1), "/").nth(count)
            })?;
            (!rest.starts_with(b"/") && path::names(rest).all(|name| name != b"..")).then(|| rest.into())
        }))
    }

    /// The file to read and the file to write.
    fn choose(&self, patch: &FilePatch) -> Result<Option<(BString, BString)>> {
        let [old, new] = self.names(patch)?;
        if let (Some(_), Some(old), Some(new), []) = (patch.moved, &old, &new, self.args.operands()) {
            return Ok(self.fs.stat(old).is_ok().then(|| (old.clone(), new.clone())));
        }
        let creates = patch.absent[0]
            || matches!(&patch.hunks[..], [only] if only.starts[0] == 0 && only.lines.iter().all(|line| line.0 == b'+'));
        let existing = [&old, &new]
            .into_iter()
            .flatten()
            .filter(|name| self.fs.stat(name).is_ok())
            .min_by_key(|name| name.len())
            .cloned();
        let name =
            self.args.operands().first().map(|&name| name.into()).or(existing).or(new.or(old).filter(|_| creates));
        Ok(name.map(|name: BString| (name.clone(), name)))
    }

    /// Applies the changes to one file, and returns whether all of them fitted.
    fn file(&mut self, cx: &mut Context, mut patch: FilePatch) -> Result<bool> {
        let (args, all) = (self.args, patch.hunks.len());
        if patch.is_binary || patch.modes.iter().flatten().any(|mode| mode >> 12 != 0o10) {
            let name = patch.names[1].clone().unwrap_or_default();
            return self.say(cx, format!("File {name}: git binary diffs and links are not supported.")).map(|()| false);
        }
        let Some((source, target)) = self.choose(&patch)? else {
            let name = patch.names.iter().flatten().next().cloned().unwrap_or_default();
            self.say(
                cx,
                format!("can't find file to patch: {name}\nPerhaps you should have used the -p or --strip option?"),
            )?;
            return self
                .say(cx, format!("No file to patch.  Skipping patch.\n{} ignored", hunk_count(all, all)))
                .map(|()| false);
        };
        self.fs.refresh(&source)?;
        let old = if_found(self.fs.read(&source))?.unwrap_or_default();
        if patch.absent[0] && !old.is_empty() {
            self.say(
                cx,
                format!(
                    "The next patch would create the file {},\nwhich already exists!  Skipping patch.",
                    shown(&target)
                ),
            )?;
            return self.say(cx, format!("{} ignored", hunk_count(all, all))).map(|()| false);
        }
        let written = args.value(&OUTPUT).map_or(target.clone(), BString::from);
        let origin = if written == source {
            String::new()
        } else {
            format!(" ({} from {source})", patch.moved.unwrap_or("read"))
        };
        self.remark(
            cx,
            format!("{} file {}{origin}", if args.has(&DRY_RUN) { "checking" } else { "patching" }, shown(&written)),
        )?;
        let mut patcher = Patcher::new(&old, args.number(&FUZZ, "fuzz factor")?.unwrap_or(2), args.has(&IGNORE_SPACE));
        if !args.has(&FORCE) && seems_applied(&patcher, &patch)? {
            let undoes = args.has(&BATCH) && !args.has(&FORWARD);
            let what = if args.has(&REVERSE) { "Unreversed" } else { "Reversed (or previously applied)" };
            self.say(
                cx,
                format!("{what} patch detected!  {}", if undoes { "Assuming -R." } else { "Skipping patch." }),
            )?;
            if !undoes {
                return self
                    .reject(cx, &patch, &patch.hunks.iter().collect::<Vec<_>>(), &written, "ignored")
                    .map(|()| false);
            }
            patch.reverse();
        }
        let (failed, is_exact) = self.hunks(cx, &mut patcher, &patch)?;
        if !args.has(&DRY_RUN) {
            if args.has(&BACKUP) || !(is_exact || args.has(&NO_MISMATCH_BACKUP) || args.has(&OUTPUT)) {
                self.back_up(&source, &old)?;
            }
            self.store(&patch, &source, &target, patcher.finish())?;
        }
        if failed.is_empty() { Ok(true) } else { self.reject(cx, &patch, &failed, &written, "FAILED").map(|()| false) }
    }

    /// Returns the hunks that did not fit, and whether all were just where they said.
    fn hunks<'p>(
        &self,
        cx: &mut Context,
        patcher: &mut Patcher,
        patch: &'p FilePatch,
    ) -> Result<(Vec<&'p Hunk<'p>>, bool)> {
        let (mut failed, mut is_exact) = (Vec::new(), true);
        for (hunk, number) in patch.hunks.iter().zip(1..) {
            let fit = patcher.locate(hunk, b'+')?;
            let line = fit.as_ref().map_or(hunk.starts[0], |fit| fit.start) as isize + patcher.growth + 1;
            let Some(fit) = fit else {
                let cause = if patcher.ends_lines_otherwise(hunk) { " (different line endings)" } else { "" };
                failed.push(hunk);
                is_exact = false;
                self.remark(cx, format!("Hunk #{number} FAILED at {line}{cause}."))?;
                continue;
            };
            patcher.apply(hunk, &fit);
            let fuzz = if fit.fuzz > 0 { format!(" with fuzz {}", fit.fuzz) } else { String::new() };
            let offset = match patcher.offset {
                0 if fit.fuzz == 0 && !self.args.has(&VERBOSE) => continue,
                0 => String::new(),
                lines => format!(" (offset {lines} line{})", if lines == 1 { "" } else { "s" }),
            };
            is_exact &= fuzz.is_empty() && offset.is_empty();
            self.remark(cx, format!("Hunk #{number} succeeded at {line}{fuzz}{offset}."))?;
        }
        Ok((failed, is_exact))
    }

    fn back_up(&mut self, file: &BString, text: &[u8]) -> Result<()> {
        if self.backed_up.contains(file) {
            return Ok(());
        }
        self.backed_up.push(file.clone());
        let prefix = self.args.value(&PREFIX);
        let suffix = self.args.value(&SUFFIX).unwrap_or(if prefix.is_some() { b"" } else { b".orig" });
        let name = [prefix.unwrap_or_default(), file, suffix].concat();
        self.fs.mkdir_all(path::parent(&name))?;
        self.fs.write(&name, text)
    }

    fn store(&mut self, patch: &FilePatch, source: &[u8], target: &[u8], text: Vec<u8>) -> Result<()> {
        let fs = &self.fs;
        if self.args.has(&OUTPUT) {
            self.output.extend(text);
            return Ok(());
        }
        let removes = text.is_empty() && (patch.absent[1] || self.args.has(&REMOVE_EMPTY));
        if !removes {
            let mode = patch.modes[1].or_else(|| patch.moved.and(fs.stat(source).ok()).map(|source| source.mode));
            fs.mkdir_all(path::parent(target)).and_then(|()| fs.write(target, &text))?;
            mode.map_or(Ok(()), |mode| if_supported(fs.set_mode(target, mode & 0o777)))?;
        }
        if removes || (patch.moved == Some("renamed") && source != target) {
            fs.unlink(source)?;
            let mut folder = path::parent(source);
            while folder != b"." && self.args.operands().is_empty() && fs.rmdir(folder).is_ok() {
                folder = path::parent(folder);
            }
        }
        Ok(())
    }

    fn reject(&mut self, cx: &mut Context, patch: &FilePatch, hunks: &[&Hunk], file: &[u8], fate: &str) -> Result<()> {
        let count = hunk_count(hunks.len(), patch.hunks.len());
        let name: BString = self.args.value(&REJECTS).map_or_else(|| [file, b".rej"].concat().into(), Into::into);
        if self.args.has(&DRY_RUN) || name == "-" || name == "-.rej" {
            return self.say(cx, format!("{count} {fate}"));
        }
        let mut text = self.rejects.pop_if(|(earlier, _)| *earlier == name).map(|(_, text)| text).unwrap_or_default();
        let [old, new] = self.names(patch)?.map(|name| name.unwrap_or("/dev/null".into()));
        text.extend(format!("--- {old}\n+++ {new}\n").bytes());
        for hunk in hunks {
            let range = |side: usize| match hunk.lines.iter().filter(|line| line.0 != b"+-"[side]).count() {
                1 => (hunk.starts[side] + 1).to_string(),
                count => format!("{},{count}", hunk.starts[side] + count.min(1)),
            };
            text.extend(format!("@@ -{} +{} @@\n", range(0), range(1)).bytes());
            hunk.lines
                .iter()
                .for_each(|&(mark, line)| write_line(&mut text, &char::from(mark).to_string(), line, None));
        }
        self.fs.write(&name, &text)?;
        self.say(cx, format!("{count} {fate} -- saving rejects to file {}", shown(&name)))?;
        self.rejects.push((name, text));
        Ok(())
    }
}

/// Whether the first hunk fits better backwards than forwards.
fn seems_applied(patcher: &Patcher, patch: &FilePatch) -> Result<bool> {
    let Some(hunk) = patch.hunks.first() else { return Ok(false) };
    let forward = patcher.locate(hunk, b'+')?.map_or(usize::MAX, |fit| fit.fuzz);
    Ok(forward > 0 && patcher.locate(hunk, b'-')?.is_some_and(|fit| fit.fuzz < forward))
}
