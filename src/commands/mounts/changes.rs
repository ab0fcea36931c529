//! `changes`: reviewing and settling what overlays hold.

use std::sync::Arc;

use bstr::BString;

use super::patch;
use crate::command::{Args, Command, Context, Status};
use crate::error::{Error, Result};
use crate::text::quote;
use crate::vfs::{Change, Changes, Mode, Mount, Pending, path};

pub const CHANGES: Command = Command::new("changes", "list, show, apply or discard what overlays hold", run)
    .operands("[diff|apply|discard] [PATH]...")
    .details(
        "The list has A, M or D and a path on each line. `diff` prints a patch with paths from the mount's root, for
`patch -p1` or `git apply`. `apply` is an admin act; it refuses a file whose source has changed meanwhile, and can be
run again after an interruption.",
    );

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let (verb, typed) = match args.operands() {
        [verb @ (b"diff" | b"apply" | b"discard" | b"list"), rest @ ..] => (*verb, rest),
        all => (&b"list"[..], all),
    };
    if verb == b"apply" {
        cx.require_admin("apply changes")?;
    }
    let overlays: Vec<Arc<Mount>> =
        cx.fs.tree().mounts().into_iter().filter(|mount| mount.mode == Mode::CopyOnWrite).collect();
    if overlays.is_empty() {
        return Err(Error::unsupported("no mount has an overlay").hint("mount one with :cow"));
    }
    let scopes = typed.iter().map(|path| Ok(cx.fs.locate_any_name(path)?.path)).collect::<Result<Vec<BString>>>()?;
    let mut used = vec![false; scopes.len()];
    for mount in &overlays {
        if !scopes.is_empty() && !scopes.iter().any(|scope| are_related(scope, mount)) {
            continue;
        }
        let Some(overlay) =
            cx.ok(mount.provider().map_err(|error| error.about(mount.path())))?.and_then(|provider| provider.changes())
        else {
            continue;
        };
        let mut pending = overlay.pending()?;
        pending.retain(|change| {
            let path = path::nest(mount.path(), &change.path);
            let hits = scopes.iter().zip(&mut used).filter(|(scope, _)| path::within(&path, scope).is_some());
            mount.visible(&change.path).is_ok() && (hits.map(|(_, used)| *used = true).count() > 0 || scopes.is_empty())
        });
        match verb {
            b"list" => list(cx, mount, &pending)?,
            b"diff" => diff(cx, mount, overlay, &pending)?,
            _ => settle(cx, mount, overlay, &pending, verb == b"apply")?,
        }
    }
    // A path with no change is no error, but one that is not there at all is a slip.
    for ((path, scope), _) in typed.iter().zip(&scopes).zip(used).filter(|(_, used)| !used) {
        if cx.ok(cx.fs.lstat(path).map_err(|error| error.hint("the verbs are diff, apply and discard")))?.is_some()
            && !overlays.iter().any(|mount| are_related(scope, mount))
        {
            cx.report(Error::unsupported("it is on no mount that has an overlay").about(path))?;
        }
    }
    Ok(cx.status())
}

fn are_related(scope: &[u8], mount: &Mount) -> bool {
    path::within(scope, mount.path()).or(path::within(mount.path(), scope)).is_some()
}

fn list(cx: &mut Context, mount: &Mount, pending: &[Pending]) -> Result<()> {
    Pending::worth_listing(pending).try_for_each(|change| {
        let path = path::nest(mount.path(), &change.path);
        write!(cx.out, "{} ", change.letter())?;
        cx.out.line(&if quote::is_printable(&path) { path.into() } else { quote::gnu(&path) })
    })
}

/// A patch from a source that has moved on would take back what was done there, so such a file is left out.
fn diff(cx: &mut Context, mount: &Mount, overlay: &dyn Changes, pending: &[Pending]) -> Result<()> {
    for change in pending {
        if cx.ok(overlay.check_base(change).map_err(|error| in_tree(mount, error, &change.path)))?.is_some() {
            patch::write(&mut cx.out, overlay.source(), mount.provider()?, change)?;
        }
    }
    Ok(())
}

fn in_tree(mount: &Mount, error: Error, inner: &[u8]) -> Error {
    let path = path::nest(mount.path(), inner);
    error.about(&path).at(&path)
}

fn settle(cx: &mut Context, mount: &Mount, overlay: &dyn Changes, pending: &[Pending], apply: bool) -> Result<()> {
    if apply {
        overlay.apply(pending, &mut |change, error| cx.report(in_tree(mount, error, &change.path)))?;
    } else {
        overlay
            .discard(pending)
            .map_err(|error| in_tree(mount, error.clone(), error.path().map_or(b"/", |inner| inner)))?;
    }
    pending.iter().for_each(|change| mount.record(Change::Write, &path::nest(mount.path(), &change.path)));
    Ok(())
}
