//! `bind`: a folder shown at another path, alone or in a union.

use std::sync::Arc;

use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::Result;
use crate::vfs::Follow;

pub const BIND: Command = Command::new("bind", "show a folder at another path too", run).options(&[AFTER, BEFORE]).operands("SRC DST").details(
    "With -a or -b, DST shows both folders: a name comes from the first that has it, and a new file goes to the first
that is writable. A bind has the modes and rules of what it shows. `umount DST` takes it away.

    bind -b /tmp/patches /data/config",
);

const AFTER: Opt = Opt::flag('a', "after", "put SRC behind what is at DST");
const BEFORE: Opt = Opt::flag('b', "before", "put SRC in front of what is at DST");

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let operands = args.operands_between(2, 2)?;
    let (source, point) = (
        operands[0],
        cx.fs.locate(operands[1], Follow::All).map_or_else(|_| cx.fs.absolute(operands[1]), |place| place.path),
    );
    let layers = match args.last_of(&[AFTER, BEFORE]) {
        Some(given) if *given.opt == AFTER => vec![&point[..], source],
        Some(_) => vec![source, &point],
        None if cx.fs.tree().mounts().iter().any(|mount| *mount.path() == point && !mount.is_bind()) => {
            cx.require_admin("cover a whole mount").map(|()| vec![source])?
        }
        None => vec![source],
    };
    cx.fs.tree().cover(Arc::new(cx.fs.union(&layers, &point)?)).map(|()| 0)
}
