//! A write that fails, at any step of a command, loses neither the source nor the old target.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use grasp::providers::memory::Memory;
use grasp::providers::overlay::Overlay;
use grasp::stream::Sink;
use grasp::vfs::{Entry, Metadata, Readable, Writable, WriteMode};
use grasp::{Code, Mode, Mount, Namespace, Provider, Result, Session};

use crate::support::{Run, Sandbox};

/// How many more changes succeed before one fails.
#[derive(Clone)]
struct Fuse(Arc<AtomicUsize>);

impl Fuse {
    fn step(&self) -> Result<()> {
        if self.0.fetch_sub(1, Ordering::Relaxed) == 0 { Err(Code::NoSpace.into()) } else { Ok(()) }
    }
}

struct Faulty(Memory, Fuse);

impl Faulty {
    fn step(&self) -> Result<&dyn Writable> {
        self.1.step().map(|()| self.0.writable().unwrap())
    }
}

impl Provider for Faulty {
    fn stat(&self, path: &[u8]) -> Result<Metadata> {
        self.0.stat(path)
    }

    fn list(&self, path: &[u8]) -> Result<Vec<Entry>> {
        self.0.list(path)
    }

    fn readable(&self) -> Option<&dyn Readable> {
        self.0.readable()
    }

    fn writable(&self) -> Option<&dyn Writable> {
        Some(self)
    }
}

impl Writable for Faulty {
    fn create(&self, path: &[u8], how: WriteMode, mode: u32) -> Result<Box<dyn Sink>> {
        Ok(Box::new(FaultySink(self.step()?.create(path, how, mode)?, self.1.clone())))
    }

    fn mkdir(&self, path: &[u8], mode: u32) -> Result<()> {
        self.step()?.mkdir(path, mode)
    }

    fn unlink(&self, path: &[u8]) -> Result<()> {
        self.step()?.unlink(path)
    }

    fn rmdir(&self, path: &[u8]) -> Result<()> {
        self.step()?.rmdir(path)
    }

    fn rename(&self, from: &[u8], to: &[u8]) -> Result<()> {
        self.step()?.rename(from, to)
    }
}

struct FaultySink(Box<dyn Sink>, Fuse);

impl Sink for FaultySink {
    fn write(&mut self, data: &[u8]) -> Result<()> {
        self.1.step().and_then(|()| self.0.write(data))
    }

    fn close(&mut self) -> Result<()> {
        self.1.step().and_then(|()| self.0.close())
    }
}

/// Runs `command` with each of its changes failing in turn. After a failure, `is_safe` must succeed; with none,
/// `is_done` must. `/a` and `/b` are faulty, and `/cow` is an overlay on `/b`.
fn fail_each_step(set_up: &str, command: &str, is_safe: &str, is_done: &str) {
    let holds = |session: &Session, script: &str| session.call(script).exit_code == 0;
    for steps in 0.. {
        let fuse = Fuse(Arc::new(AtomicUsize::new(usize::MAX)));
        let [a, b] = [(); 2].map(|()| Arc::new(Faulty(Memory::new(1 << 24), fuse.clone())));
        let overlay = Arc::new(Overlay::new(b.clone(), Arc::new(Memory::new(1 << 24))));
        let plain = [("/a", a), ("/b", b)].map(|(path, faulty)| Mount::new(path, faulty).with_mode(Mode::ReadWrite));
        let mounts = plain.into_iter().chain([Mount::new("/cow", overlay).with_mode(Mode::CopyOnWrite)]);
        let builder = mounts.fold(Namespace::builder().admin(true), grasp::Builder::mount_custom);
        let session = builder.build().unwrap().session();
        let files = "seq 60000 > /tmp/new; echo old > /tmp/old; cp /tmp/new /a/f; cp /tmp/old /b/f";
        assert!(holds(&session, &format!("is() {{ cmp -s $1 /tmp/$2; }}; (set -e; {files}; {set_up})")));
        fuse.0.store(steps, Ordering::Relaxed);
        let succeeded = holds(&session, command);
        let has_blown = fuse.0.swap(usize::MAX, Ordering::Relaxed) > steps;
        assert!(holds(&session, if succeeded { is_done } else { is_safe }), "{command}, failing at step {steps}");
        if !has_blown {
            assert!(succeeded && steps > 1, "{command}");
            return;
        }
    }
}

const EITHER: &str = "is /a/f new && { is /b/f old || is /b/f new; }";

#[test]
fn a_move_between_mounts() {
    fail_each_step(":", "mv /a/f /b/f", EITHER, "is /b/f new && [ ! -e /a/f ]");
    let (set_up, moved) = ("mkdir -p /a/d/e; cp /a/f /a/d/1; cp /a/f /a/d/e/2", "is /b/d/1 new && is /b/d/e/2 new");
    fail_each_step(set_up, "mv /a/d /b", &format!("is /a/d/1 new && is /a/d/e/2 new || {{ {moved}; }}"), moved);
}

#[test]
fn a_copy_or_a_write_over_a_file() {
    for command in ["cp /a/f /b/f", "write /b/f < /a/f", "sort -n -o /b/f /a/f"] {
        fail_each_step(":", command, EITHER, "is /b/f new");
    }
}

#[test]
fn an_edit_in_place() {
    for command in ["sed -i 1d /a/f", "sed -i.bak 1d /a/f", "awk -i inplace 'NR > 1' /a/f"] {
        fail_each_step("seq 2 60000 > /tmp/edited", command, "is /a/f new", "is /a/f edited");
    }
}

#[test]
fn applying_changes() {
    let set_up = "touch /b/gone; cp /a/f /cow/f; mkdir /cow/d; cp /a/f /cow/d/g; rm /cow/gone";
    let applied = "is /b/f new && is /b/d/g new && [ ! -e /b/gone ] && [ -z \"$(changes)\" ]";
    fail_each_step(set_up, "changes apply", &format!("{EITHER} && changes apply && {applied}"), applied);
}

#[test]
fn a_document_on_a_full_disk() {
    let sandbox = Sandbox::new();
    sandbox.write("d.json", r#"{"a": "old"}"#);
    let limited = r#"trap '' XFSZ; ulimit -f 1; exec "$0" -m /d:doc:d.json:rw -c 'seq 2000 | write a'"#;
    let mut command = std::process::Command::new("sh");
    Run::of(sandbox.prepare(command.args(["-c", limited, env!("CARGO_BIN_EXE_grasp")]))).fails_with("large");
    assert_eq!(sandbox.read("d.json"), r#"{"a": "old"}"#);
}
