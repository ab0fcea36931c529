//! `events`: changes as they happen.

use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::Result;
use crate::stream::{POLL, check};
use crate::vfs::Follow;

pub const EVENTS: Command =
    Command::new("events", "follow changes, as a line of JSON each", run).options(&[COUNT]).operands("[PATH]").details(
        "It shows what any session of this process changes, and what a feed announces. Each line has a type (create,
write, remove, rename, mkdir, attributes, or overflow if some were missed), a path and a time.

    events /data > /tmp/seen &",
    );

const COUNT: Opt = Opt::value('n', "count", "N", "stop after N events");

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let folder = args.operands_between(0, 1)?.first().map_or(&b"/"[..], |folder| folder);
    let watch = cx.fs.tree().watch(&cx.fs.locate(folder, Follow::All)?.path);
    let mut left: u64 = args.number(&COUNT, "number of events")?.unwrap_or(u64::MAX);
    while left > 0 {
        check()?;
        // Its own output would be an event without end.
        if let Some(event) = watch.next(POLL).filter(|event| cx.out.fd().path() != Some(event.path.as_ref())) {
            writeln!(cx.out, "{}", event.to_json())?;
            cx.out.finish()?;
            left -= 1;
        }
    }
    Ok(0)
}
