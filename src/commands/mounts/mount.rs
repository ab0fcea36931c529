//! `mount` and `umount`.

use std::sync::Arc;

use bstr::ByteSlice;

use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Code, Error, Result};
use crate::vfs::{Follow, Fs};

pub const MOUNT: Command = Command::new("mount", "list the mounts, or add one", mount)
    .options(&[ALL, JSON, OPTIONS, SAVE])
    .operands("[SOURCE PATH]")
    .details(
        "A script may mount only memfs. Any other source is an admin act.

    mount memfs /scratch
    mount ~/src/shop /code -o cow --save
    mount sqlite:orders.db /orders",
    );

pub const UMOUNT: Command = Command::new("umount", "remove a mount; an admin act", umount).operands("PATH...");

const ALL: Opt = Opt::flag('a', "all", "list the system's mounts too");
const JSON: Opt = Opt::flag(Opt::LONG, "json", "list each mount as a line of JSON");
const OPTIONS: Opt =
    Opt::value('o', "options", "LIST", "a mode (ro, rw, cow, cow=FILE) and KEY=VALUE settings, with commas");
const SAVE: Opt = Opt::flag(Opt::LONG, "save", "add it to the configuration file too");

fn mount(cx: &mut Context, args: &Args) -> Result<Status> {
    if args.operands().is_empty() && args.last_of(&[OPTIONS, SAVE]).is_none() {
        return list(cx, args);
    }
    let operands = args.operands_between(2, 2)?;
    let (source, point) = (text(operands[0])?, cx.fs.absolute(operands[1]));
    let options: Vec<&str> =
        args.values(&OPTIONS).flat_map(|list| list.split_str(",")).map(text).collect::<Result<_>>()?;
    // A setting could name a host file, as an overlay or a cache does.
    if source != "memfs" || args.has(&SAVE) || options.iter().any(|option| !matches!(*option, "ro" | "rw")) {
        cx.require_admin("mount anything but plain memfs")?;
    }
    require_free(cx.fs, &point)?;
    let mount = cx.system().new_mount(source, text(&point)?, &options)?;
    if args.has(&SAVE) {
        let file = cx.system().save_mount(source, text(&point)?, &options)?;
        cx.warn(format!("saved in {file}"))?;
    }
    cx.fs.tree().cover(Arc::new(mount)).map(|()| 0)
}

/// Fails if a mount is at `point` already: covering it would be a way to unmount it.
fn require_free(fs: &Fs, point: &[u8]) -> Result<()> {
    if fs.tree().mounts().iter().any(|mount| mount.path() == point) {
        return Err(Error::new(Code::Conflict, "already mounted").about(point).at(point).hint("umount it first"));
    }
    Ok(())
}

fn text(bytes: &[u8]) -> Result<&str> {
    bytes.to_str().map_err(|_| Error::invalid("a source, a mount point and a setting must be UTF-8"))
}

fn list(cx: &mut Context, args: &Args) -> Result<Status> {
    for mount in cx.fs.tree().mounts().iter().filter(|mount| !mount.system || args.has(&ALL)) {
        let (source, path, kind, mode) = (mount.label(), mount.path().to_string(), mount.kind, mount.mode.to_string());
        if args.has(&JSON) {
            let line = serde_json::json!({"path": path, "source": source, "kind": kind, "mode": mode, "description": mount.description});
            writeln!(cx.out, "{line}")?;
        } else {
            writeln!(cx.out, "{source} on {path} type {kind} ({mode})")?;
        }
    }
    Ok(0)
}

fn umount(cx: &mut Context, args: &Args) -> Result<Status> {
    let points = args.operands_between(1, usize::MAX)?;
    cx.require_admin("unmount")?;
    for point in points {
        let removed = cx.fs.locate(point, Follow::AllButLast).and_then(|place| cx.fs.tree().unmount(&place.path));
        cx.ok(removed)?;
    }
    Ok(cx.status())
}
