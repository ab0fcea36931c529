//! `versions`, `restore` and `undo`.

use std::sync::Arc;

use crate::command::{Args, Command, Context, Opt, Status, parse_number};
use crate::error::{Code, Error, Result};
use crate::stream::Task;
use crate::vfs::{Change, History, Mode, Mount, Place, path};

pub const VERSIONS: Command = Command::new("versions", "list a file's versions, or prune old ones", versions)
    .options(&[JSON, PRUNE, KEEP])
    .operands("PATH")
    .details(
        "Each line has the number, the time and the size. Version N can be read at /.vfs/PATH/__meta__/versions/N.
Pruning is an admin act. It works on a file or a folder, and no earlier turn can be undone afterwards.

    versions --prune --keep 3 /memory",
    );

pub const RESTORE: Command = Command::new("restore", "bring back a version, or what was removed", restore)
    .operands("PATH [N]")
    .details("With no N it brings back the version before the current one, or a removed file or folder. What it replaces stays a version.");

pub const UNDO: Command = Command::new("undo", "take back your latest line, call or run that wrote", undo).options(&[DRY_RUN]).operands("").details(
    "It covers stores and lasting overlays, and prints the paths that it puts back. An agent's session takes back only its
own calls; elsewhere it takes back those of the same $USER. It refuses if any of the files has been changed since.
Other mounts stay as they are: a file that mv brought in from one is removed, and restore brings it back.",
);

const JSON: Opt = Opt::flag(Opt::LONG, "json", "print each version as a line of JSON");
const PRUNE: Opt = Opt::flag(Opt::LONG, "prune", "forget earlier versions, and free their space");
const KEEP: Opt = Opt::value(Opt::LONG, "keep", "N", "when pruning, keep the last N earlier versions of each file");
const DRY_RUN: Opt = Opt::flag('n', "dry-run", "print the paths and change nothing");

fn history_of<'a>(place: &'a Place, typed: &[u8]) -> Result<&'a dyn History> {
    let none = || {
        Error::unsupported("this mount keeps no versions")
            .hint("a store: does, and so does an overlay that is kept in one")
    };
    place
        .mount
        .visible(place.inner())
        .and_then(|provider| provider.history().ok_or_else(none))
        .map_err(|error| error.about(typed).at(&place.path))
}

fn versions(cx: &mut Context, args: &Args) -> Result<Status> {
    let typed = args.operands_between(1, 1)?[0];
    let place = cx.fs.locate_any(typed)?;
    let history = history_of(&place, typed)?;
    if args.has(&PRUNE) {
        cx.require_admin("prune versions")?;
        place.mount.changeable(place.inner(), true).map_err(|error| cx.fs.describe(error, typed, &place))?;
        let count = history.prune(place.inner(), args.number(&KEEP, "number of versions")?.unwrap_or(0))?;
        return writeln!(cx.out, "pruned {count} version{}", if count == 1 { "" } else { "s" }).map(|()| 0);
    }
    if args.has(&KEEP) {
        return Err(Error::usage("--keep goes with --prune"));
    }
    let (found, zone) = (history.versions(place.inner())?, cx.time_zone());
    if found.is_empty() && cx.fs.stat(typed)?.is_folder() {
        return Err(cx.fs.describe(Code::IsADirectory.into(), typed, &place));
    }
    for version in found {
        let (number, size, current) = (version.number, version.size, version.is_current);
        if args.has(&JSON) {
            writeln!(
                cx.out,
                "{}",
                serde_json::json!({"version": number, "time": version.modified.to_string(), "size": size, "current": current})
            )?;
        } else {
            let time = version.modified.to_zoned_datetime(zone.clone());
            writeln!(cx.out, "{number}\t{}\t{size}{}", time.strftime("%F %T"), if current { "\tcurrent" } else { "" })?;
        }
    }
    Ok(0)
}

fn restore(cx: &mut Context, args: &Args) -> Result<Status> {
    let operands = args.operands_between(1, 2)?;
    let (place, number) =
        (cx.fs.locate_any(operands[0])?, operands.get(1).map(|text| parse_number(text, "version")).transpose()?);
    let allowed = |path: &[u8], folder| place.mount.changeable(path, folder).map(drop);
    let restored = history_of(&place, operands[0])?.restore(place.inner(), number, &allowed);
    restored.map_err(|error| cx.fs.describe(error, operands[0], &place))?;
    place.announce(Change::Write);
    Ok(0)
}

fn undo(cx: &mut Context, args: &Args) -> Result<Status> {
    args.operands_between(0, 0)?;
    let actor = Task::with(|task| task.turn.actor().to_owned());
    let mounts: Vec<Arc<Mount>> =
        cx.fs.tree().mounts().into_iter().filter(|mount| mount.keeps_history && mount.mode != Mode::ReadOnly).collect();
    let mut latest = Vec::new();
    for mount in &mounts {
        // With a store out of reach, there is no knowing which turn was the latest.
        let Some(history) = mount.provider().map_err(|error| error.about(mount.path()))?.history() else { continue };
        latest.extend(history.last_turn(&actor)?.map(|(began, turn)| (began, turn, mount, history)));
    }
    let nothing = || {
        Error::new(Code::NotFound, "nothing to undo").hint("only writes to a store or a lasting overlay can be undone")
    };
    let turn = latest.iter().max_by_key(|(began, ..)| *began).ok_or_else(nothing)?.1;
    latest.retain(|found| found.1 == turn);
    // Every mount must be able to, before any does.
    for rehearse in [true, false].into_iter().take(if args.has(&DRY_RUN) { 1 } else { 2 }) {
        for (_, _, mount, history) in &latest {
            let undone = history.undo(turn, rehearse, &|path, folder| mount.changeable(path, folder).map(drop));
            let in_tree = |error: Error| match error.path().map(|inner| path::nest(mount.path(), inner)) {
                Some(path) => error.about(&path).at(&path),
                None => error.about(mount.path()),
            };
            for inner in undone.map_err(in_tree)?.iter().filter(|_| rehearse == args.has(&DRY_RUN)) {
                let path = path::nest(mount.path(), inner);
                cx.out.line(&path)?;
                if !rehearse {
                    mount.record(if cx.fs.lstat(&path).is_ok() { Change::Write } else { Change::Remove }, &path);
                }
            }
        }
    }
    Ok(0)
}
