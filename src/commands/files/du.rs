//! `du`: the space that files take up.

use bstr::{BString, ByteSlice};
use foldhash::HashSet;
use jiff::Timestamp;

use super::describe::{BLOCK_SIZE, HUMAN, KIBIBYTES, MEBIBYTES, SI, TimeStyle, Unit, write_name};
use super::{cannot, quoted};
use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Error, Result};
use crate::text::glob::Pattern;
use crate::text::size;
use crate::vfs::{FollowLinks, Kind, Step};

pub const DU: Command = Command::new("du", "add up the space that files take", run).options(&[
    ALL,
    SUMMARIZE,
    MAX_DEPTH,
    TOTAL,
    APPARENT,
    BYTES,
    INODES,
    HUMAN,
    SI,
    KIBIBYTES,
    MEBIBYTES,
    BLOCK_SIZE,
    SEPARATE,
    THRESHOLD,
    EXCLUDE,
    EXCLUDE_FROM,
    FILES_FROM,
    ONE_MOUNT,
    COUNT_LINKS,
    FOLLOW_ALL,
    FOLLOW_OPERANDS,
    FOLLOW_NONE,
    TIME,
    TIME_STYLE,
    NULL,
]);

const ALL: Opt = Opt::flag('a', "all", "show files as well as folders");
const SUMMARIZE: Opt = Opt::flag('s', "summarize", "show only each operand");
const MAX_DEPTH: Opt = Opt::value('d', "max-depth", "N", "show no more than N levels below each operand");
const TOTAL: Opt = Opt::flag('c', "total", "add a grand total");
const APPARENT: Opt = Opt::flag(Opt::LONG, "apparent-size", "add up lengths, not blocks");
const BYTES: Opt = Opt::flag('b', "bytes", "add up lengths, in bytes");
const INODES: Opt = Opt::flag(Opt::LONG, "inodes", "count files");
const SEPARATE: Opt = Opt::flag('S', "separate-dirs", "leave the folders within out of a folder's size");
const THRESHOLD: Opt = Opt::value('t', "threshold", "SIZE", "show nothing smaller; with -SIZE, nothing larger");
const EXCLUDE: Opt = Opt::value(Opt::LONG, "exclude", "PATTERN", "leave out what matches");
const EXCLUDE_FROM: Opt = Opt::value('X', "exclude-from", "FILE", "read such patterns from FILE");
const FILES_FROM: Opt = Opt::value(Opt::LONG, "files0-from", "FILE", "read operands, ended by NUL, from FILE");
const ONE_MOUNT: Opt = Opt::flag('x', "one-file-system", "stay on the mount of each operand");
const COUNT_LINKS: Opt = Opt::flag('l', "count-links", "count a file once for each hard link");
const FOLLOW_ALL: Opt = Opt::flag('L', "dereference", "follow symbolic links");
const FOLLOW_OPERANDS: Opt = Opt::flag('D', "dereference-args", "follow those that are operands").or_short('H');
const FOLLOW_NONE: Opt = Opt::flag('P', "no-dereference", "follow none (the default)");
const TIME: Opt = Opt::flag(Opt::LONG, "time", "show the latest change within");
const TIME_STYLE: Opt = Opt::value(Opt::LONG, "time-style", "STYLE", "full-iso, long-iso, iso or +FORMAT");
const NULL: Opt = Opt::flag('0', "null", "end each line with NUL");

#[derive(Clone, Copy)]
struct Usage {
    amount: u64,
    latest: Timestamp,
}

impl Usage {
    const NONE: Usage = Usage { amount: 0, latest: Timestamp::MIN };

    fn add(&mut self, other: Usage) {
        *self = Usage { amount: self.amount.saturating_add(other.amount), latest: self.latest.max(other.latest) };
    }
}

struct Counter<'a, 'w> {
    args: &'a Args<'w>,
    unit: Unit,
    deepest: usize,
    shown: std::ops::RangeInclusive<u64>,
    excluded: Vec<Pattern>,
    times: Option<TimeStyle>,
    follow: FollowLinks,
    /// Whether any file may be met twice, and not just those with several names.
    may_repeat: bool,
    seen: HashSet<(u64, u64)>,
    total: Usage,
}

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    if args.has(&ALL) && args.has(&SUMMARIZE) {
        return Err(Error::usage("cannot both summarize and show all entries"));
    }
    let mut operands: Vec<BString> = args.operands().iter().map(|&operand| operand.into()).collect();
    match args.value(&FILES_FROM) {
        Some(file) => operands.extend(super::read_list(cx, file, 0)?),
        None if operands.is_empty() => operands.push(".".into()),
        None => {}
    }
    let mut counter = Counter::new(cx, args, operands.len() > 1)?;
    operands.iter().try_for_each(|operand| counter.count(cx, operand))?;
    if args.has(&TOTAL) {
        counter.print(cx, counter.total, b"total")?;
    }
    Ok(cx.status())
}

impl<'a, 'w> Counter<'a, 'w> {
    fn new(cx: &Context, args: &'a Args<'w>, has_several: bool) -> Result<Self> {
        let mut excluded: Vec<_> = args.values(&EXCLUDE).map(Pattern::new).collect();
        for file in args.values(&EXCLUDE_FROM) {
            excluded.extend(super::read_list(cx, file, b'\n')?.iter().map(|pattern| Pattern::new(pattern)));
        }
        let threshold = args.value(&THRESHOLD).unwrap_or(b"0");
        let bound = size::parse(threshold.strip_prefix(b"-").unwrap_or(threshold));
        let bound = bound.ok_or_else(|| Error::invalid(format!("invalid -t argument {}", quoted(threshold))))?;
        let follow = match args.last_of(&[FOLLOW_ALL, FOLLOW_OPERANDS, FOLLOW_NONE]).map(|given| given.opt.short) {
            Some('L') => FollowLinks::Always,
            Some('D') => FollowLinks::Start,
            _ => FollowLinks::Never,
        };
        let style =
            args.value(&TIME_STYLE).map_or(&b"long-iso"[..], |style| if style == b"iso" { b"+%F" } else { style });
        let unit = Unit::from_args(args)?.filter(|unit| !args.has(&INODES) || matches!(unit, Unit::Human(_)));
        Ok(Self {
            args,
            unit: unit.unwrap_or(Unit::of(if args.has(&INODES) { 1 } else { 1024 })),
            deepest: args.number(&MAX_DEPTH, "maximum depth")?.unwrap_or(if args.has(&SUMMARIZE) {
                0
            } else {
                usize::MAX
            }),
            shown: if threshold.starts_with(b"-") { 0..=bound } else { bound..=u64::MAX },
            excluded,
            times: args.has(&TIME).then(|| TimeStyle::parse(style, cx.time_zone())).transpose()?,
            follow,
            may_repeat: has_several || follow == FollowLinks::Always,
            seen: HashSet::default(),
            total: Usage::NONE,
        })
    }

    fn count(&mut self, cx: &mut Context, top: &[u8]) -> Result<()> {
        let Some(device) = cx.ok(cx.fs.lstat(top).map_err(cannot("access", top)))?.map(|top| top.device) else {
            return Ok(());
        };
        let (shows_files, separate) = (self.args.has(&ALL), self.args.has(&SEPARATE));
        let mut open: Vec<Usage> = Vec::new();
        let mut walk = cx.fs.walk(top).follow(self.follow).described(true).read_ahead(true).revisit_folders();
        while let Some(step) = walk.next() {
            let Some(step) = cx.ok(step)? else { continue };
            let usage = if step.leaving { open.pop() } else { cx.ok(self.measure(cx, &step, device))?.flatten() };
            let Some(usage) = usage else {
                walk.skip_folder();
                continue;
            };
            if step.kind == Kind::Folder && !step.leaving {
                open.push(usage);
                continue;
            }
            if let Some(parent) = open.last_mut().filter(|_| !(separate && step.leaving)) {
                parent.add(usage);
            }
            if step.depth <= self.deepest
                && (step.leaving || shows_files || step.depth == 0)
                && self.shown.contains(&usage.amount)
            {
                self.print(cx, usage, &step.path)?;
            }
        }
        Ok(())
    }

    /// What the file itself takes up, unless it is left out.
    fn measure(&mut self, cx: &Context, step: &Step, device: u64) -> Result<Option<Usage>> {
        if super::is_excluded(&self.excluded, &step.path) {
            return Ok(None);
        }
        let (args, metadata) = (self.args, step.metadata(cx.fs)?);
        let may_repeat = self.may_repeat || (metadata.links > 1 && !metadata.is_folder());
        let is_repeat = may_repeat && !args.has(&COUNT_LINKS) && !self.seen.insert((metadata.device, metadata.inode));
        if is_repeat || (metadata.device != device && step.depth > 0 && args.has(&ONE_MOUNT)) {
            return Ok(None);
        }
        let amount = match args.last_of(&[INODES, APPARENT, BYTES]) {
            Some(given) if *given.opt == INODES => 1,
            Some(_) if metadata.is_folder() => metadata.size.unwrap_or(0),
            Some(_) => cx.fs.size(&step.real, &metadata)?,
            None if metadata.size.is_none() && metadata.is_file() => {
                cx.fs.size(&step.real, &metadata)?.next_multiple_of(4096)
            }
            None => metadata.disk_blocks() * 512,
        };
        let usage = Usage { amount, latest: metadata.modified };
        self.total.add(usage);
        Ok(Some(usage))
    }

    fn print(&self, cx: &mut Context, usage: Usage, name: &[u8]) -> Result<()> {
        let is_terminal = cx.out.fd().is_terminal();
        write!(cx.out, "{}\t", self.unit.show(usage.amount))?;
        if let Some(times) = &self.times {
            times.write(usage.latest, cx.out.buffer())?;
            cx.out.byte(b'\t')?;
        }
        write_name(name.as_bytes(), is_terminal, cx.out.buffer());
        cx.out.byte(if self.args.has(&NULL) { 0 } else { b'\n' })
    }
}
