//! `df` and `sync`: how full each mount is.

use std::sync::Arc;

use bstr::ByteSlice;

use super::describe::{BLOCK_SIZE, HUMAN, KIBIBYTES, MEBIBYTES, Unit};
use super::quoted;
use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Error, Result};
use crate::text::size;
use crate::vfs::{Follow, Mount, Space};

pub const DF: Command = Command::new("df", "show how full each mount is", df)
    .options(&[
        ALL, HUMAN, SI, KIBIBYTES, MEBIBYTES, BLOCK_SIZE, PORTABLE, SHOW_KIND, KIND, NOT_KIND, OUTPUT, TOTAL, INODES,
        LOCAL,
    ])
    .details("A mount that has no fixed capacity shows dashes.");
pub const SYNC: Command = Command::new("sync", "check that files exist; writes are stored when they end", sync)
    .options(&[Opt::flag('d', "data", "no effect"), Opt::flag('f', "file-system", "no effect")]);

const ALL: Opt = Opt::flag('a', "all", "include /dev, /proc and the like");
const SI: Opt = Opt::flag('H', "si", "like -h, in powers of 1000");
const PORTABLE: Opt = Opt::flag('P', "portability", "use POSIX's headings");
const SHOW_KIND: Opt = Opt::flag('T', "print-type", "show the kind of each mount");
const KIND: Opt = Opt::value('t', "type", "KIND", "show only mounts of this kind");
const NOT_KIND: Opt = Opt::value('x', "exclude-type", "KIND", "leave out mounts of this kind");
const OUTPUT: Opt = Opt::optional(Opt::LONG, "output", "LIST", "show source, fstype, size, used, avail, pcent, target");
const INODES: Opt = Opt::flag('i', "inodes", "show inodes, which no mount counts, in place of blocks");
const LOCAL: Opt = Opt::flag('l', "local", "no effect: every mount is shown");
const TOTAL: Opt = Opt::flag(Opt::LONG, "total", "add a grand total");

/// Each column's name, least width, and whether it is text and so aligned left.
const COLUMNS: [(&str, usize, bool); 7] = [
    ("source", 14, true),
    ("fstype", 4, true),
    ("size", 5, false),
    ("used", 5, false),
    ("avail", 5, false),
    ("pcent", 4, false),
    ("target", 0, true),
];

type Row = [String; COLUMNS.len()];

fn sync(cx: &mut Context, args: &Args) -> Result<Status> {
    for &file in args.operands() {
        cx.ok(cx.fs.stat(file).map_err(|error| error.about(format!("error opening {}", quoted(file)))))?;
    }
    Ok(cx.status())
}

fn df(cx: &mut Context, args: &Args) -> Result<Status> {
    let (unit, columns) = (Unit::from_args(args)?.unwrap_or(Unit::of(1024)), columns(args)?);
    let mut rows = vec![headings(args, &unit)];
    let mut total = Space { total: 0, used: 0, available: 0 };
    for mount in mounts(cx, args)? {
        let Some(space) = cx.ok(cx.fs.space(mount.path()))? else { continue };
        if let Some(space) = space {
            total.total += space.total;
            total.used += space.used;
            total.available += space.available;
        }
        let source = if mount.source.is_empty() || mount.source.contains(' ') { mount.kind } else { &mount.source };
        rows.push(row(source, mount.kind, space.filter(|_| !args.has(&INODES)), &mount.path().to_string(), &unit));
    }
    if rows.len() == 1 {
        return if cx.status() == 0 { Err(Error::invalid("no file systems processed")) } else { Ok(1) };
    }
    if args.has(&TOTAL) {
        rows.push(row("total", "-", (!args.has(&INODES)).then_some(total), "-", &unit));
    }
    for row in &rows {
        let cell = |&column: &usize| {
            let (_, least, is_text) = COLUMNS[column];
            let width = rows.iter().map(|row| row[column].chars().count()).fold(least, usize::max);
            if is_text { format!("{:width$}", row[column]) } else { format!("{:>width$}", row[column]) }
        };
        writeln!(cx.out, "{}", columns.iter().map(cell).collect::<Vec<_>>().join(" ").trim_end())?;
    }
    Ok(cx.status())
}

fn mounts(cx: &mut Context, args: &Args) -> Result<Vec<Arc<Mount>>> {
    let mut mounts = if args.operands().is_empty() { cx.fs.tree().mounts() } else { Vec::new() };
    mounts.retain(|mount| args.has(&ALL) || !mount.system || mount.path() == "/tmp");
    for &file in args.operands() {
        mounts.extend(cx.ok(cx.fs.stat(file).and_then(|_| cx.fs.locate(file, Follow::All)))?.map(|place| place.mount));
    }
    let named = |option: &Opt, mount: &Mount| args.values(option).any(|kind| kind == mount.kind.as_bytes());
    mounts.retain(|mount| (!args.has(&KIND) || named(&KIND, mount)) && !named(&NOT_KIND, mount));
    Ok(mounts)
}

fn columns(args: &Args) -> Result<Vec<usize>> {
    let Some(list) = args.value(&OUTPUT) else {
        let shows_kind = args.has(&SHOW_KIND) || args.has(&OUTPUT);
        return Ok((0..COLUMNS.len()).filter(|&column| COLUMNS[column].0 != "fstype" || shows_kind).collect());
    };
    let find = |name: &[u8]| {
        let unknown = || Error::usage(format!("option --output: field {} unknown", quoted(name)));
        COLUMNS.iter().position(|column| column.0.as_bytes() == name).ok_or_else(unknown)
    };
    list.split_str(",").map(find).collect()
}

fn headings(args: &Args, unit: &Unit) -> Row {
    if args.has(&INODES) {
        return ["Filesystem", "Type", "Inodes", "IUsed", "IFree", "IUse%", "Mounted on"].map(str::to_owned);
    }
    let (size, available, percent) = match unit {
        Unit::Human(_) => ("Size".to_owned(), "Avail", "Use%"),
        Unit::Blocks(bytes, _) if args.has(&PORTABLE) => (format!("{bytes}-blocks"), "Available", "Capacity"),
        Unit::Blocks(bytes, _) => {
            let size = size::human(*bytes, 1024).replace(".0", "") + if *bytes < 1024 { "B-blocks" } else { "-blocks" };
            (size, if args.has(&OUTPUT) { "Avail" } else { "Available" }, "Use%")
        }
    };
    ["Filesystem", "Type", &size, "Used", available, percent, "Mounted on"].map(str::to_owned)
}

fn row(source: &str, kind: &str, space: Option<Space>, target: &str, unit: &Unit) -> Row {
    let amount = |part: fn(Space) -> u64| space.map_or("-".to_owned(), |space| unit.show(part(space)));
    let percent = space.filter(|space| space.used > 0 || space.available > 0).map_or("-".to_owned(), |space| {
        format!("{}%", (u128::from(space.used) * 100).div_ceil(u128::from(space.used) + u128::from(space.available)))
    });
    let [total, used, available] =
        [amount(|space| space.total), amount(|space| space.used), amount(|space| space.available)];
    [source.to_owned(), kind.to_owned(), total, used, available, percent, target.to_owned()]
}
