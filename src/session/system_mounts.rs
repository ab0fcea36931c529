//! The mounts that every session has beside the user's.

use std::sync::{Arc, Weak};

use crate::command::Registry;
use crate::providers::memory::Memory;
use crate::providers::system::{Devices, Generated};
use crate::stream::{Limit, Limits};
use crate::vfs::agents::{AGENTS_ROOT, Agents};
use crate::vfs::meta::{META_ROOT, Meta};
use crate::vfs::{Mode, Mount, Provider, Tree};

pub const PATH: &str = "/usr/local/bin:/usr/bin:/bin";
const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The shell's own commands that are also files on a GNU system.
const SHELL_PROGRAMS: [&str; 10] = ["[", "bash", "echo", "false", "kill", "printf", "pwd", "sh", "test", "true"];

fn system<P: Provider + 'static>(
    path: &str,
    kind: &'static str,
    mode: Mode,
    make: impl Fn() -> P + Send + Sync + 'static,
) -> Arc<Mount> {
    let mut mount = Mount::lazy(path, move || Ok(Arc::new(make()))).with_mode(mode);
    (mount.kind, mount.system, mount.lasting) = (kind, true, false);
    Arc::new(mount)
}

/// Scratch memory at `path`.
pub fn scratch(path: &str, limits: &Limits) -> Arc<Mount> {
    let capacity = limits[Limit::MemoryMount];
    system(path, "memfs", Mode::ReadWrite, move || Memory::new(capacity))
}

/// Those that all sessions can share.
pub fn shared(commands: &Arc<Registry>, user: &str, home: &str) -> [Arc<Mount>; 4] {
    let (user, home) = (user.to_owned(), home.to_owned());
    [
        system("/dev", "dev", Mode::ReadWrite, || Devices),
        system("/etc", "etc", Mode::ReadOnly, move || etc(user.clone(), home.clone())),
        programs("/bin", commands.clone()),
        programs("/usr/bin", commands.clone()),
    ]
}

fn etc(user: String, home: String) -> Generated {
    Generated::new(vec!["group", "hostname", "os-release", "passwd", "profile"], 0o644, move |name| match name {
        "group" => format!("{user}:x:1000:\n"),
        "hostname" => "grasp\n".to_owned(),
        "os-release" => format!("NAME=grasp\nID=grasp\nVERSION_ID={VERSION}\nPRETTY_NAME=\"grasp {VERSION}\"\n"),
        "passwd" => format!("{user}:x:1000:1000::{home}:/bin/bash\n"),
        _ => format!("export PATH={PATH}\n"),
    })
}

fn programs(path: &str, commands: Arc<Registry>) -> Arc<Mount> {
    system(path, "bin", Mode::ReadOnly, move || {
        let names = commands.sorted().into_iter().map(|command| command.name).chain(SHELL_PROGRAMS).collect();
        // A copy of the file runs the command too.
        Generated::new(names, 0o755, |name| {
            format!("#!/bin/sh\n# {name} is built into grasp.\nexec /bin/{name} \"$@\"\n")
        })
    })
}

/// `/proc`, which describes one session.
pub fn proc(tree: Weak<Tree>, limits: Arc<Limits>) -> Arc<Mount> {
    system("/proc", "proc", Mode::ReadOnly, move || {
        let (tree, limits) = (tree.clone(), limits.clone());
        Generated::new(vec!["limits", "mounts", "version"], 0o444, move |name| match name {
            "limits" => Limit::all()
                .map(|limit| format!("{:14} {:<11} {}\n", limit.option(), limits[limit], limit.counts()))
                .collect(),
            "mounts" => tree.upgrade().iter().flat_map(|tree| tree.mounts()).map(|mount| fstab_line(&mount)).collect(),
            _ => format!("grasp version {VERSION}\n"),
        })
    })
}

/// `/.vfs`, which describes one session's files.
pub fn meta(tree: Weak<Tree>) -> Arc<Mount> {
    system(META_ROOT, "meta", Mode::ReadOnly, move || Meta(tree.clone()))
}

/// `/.agents`, which gathers one session's tools and skills.
pub fn agents(tree: Weak<Tree>) -> Arc<Mount> {
    system(AGENTS_ROOT, "agents", Mode::ReadOnly, move || Agents(tree.clone()))
}

fn fstab_line(mount: &Mount) -> String {
    let field =
        |text: &str| text.replace('\\', "\\134").replace(' ', "\\040").replace('\t', "\\011").replace('\n', "\\012");
    format!("{} {} {} {} 0 0\n", field(mount.label()), field(&mount.path().to_string()), mount.kind, mount.mode)
}
