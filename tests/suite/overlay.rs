//! `:cow` and `changes`, `bind`, and `cache`.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use grasp::providers::cache::Cache;
use grasp::providers::memory::Memory;
use grasp::providers::overlay::Overlay;
use grasp::providers::store;
use grasp::vfs::conformance::{check_reading, check_writing};
use grasp::{Error, Mount, Namespace};

use crate::support::{Run, Sandbox};
use crate::{parity, providers};

const COW: &str = "/w:src:cow";
const WORK: &str =
    "echo new > added; echo more >> edit; rm gone; mv dir moved; chmod +x mode; touch same; ln -s edit link
    printf 'a\\0b' > 'odd \"name'; rm empty; rm swap; mkdir swap; echo in > swap/f; sed -i '$d' noeol";
const SHOW: &str = "find . -type f -printf '%p %m ' -exec cksum {} ';' -o -printf '%p %y %l\\n'";

#[test]
fn a_diff_shows_the_modes_that_git_has_no_words_for() {
    assert!(project().script(&[COW], "chmod 4777 mode; changes diff").ok().starts_with("# mode 4777 for b/mode\n"));
}

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    for folder in ["src", "direct"] {
        for name in ["edit", "gone", "dir/a", "dir/sub/b", "mode", "same", "swap"] {
            sandbox.write(&format!("{folder}/{name}"), format!("{name}\n"));
        }
        sandbox.write(&format!("{folder}/empty"), "");
        sandbox.write(&format!("{folder}/noeol"), "one\r\ntwo\r\nthree");
    }
    sandbox
}

#[test]
fn an_untouched_copy_is_listed_once_it_hides_newer_contents() {
    let sandbox = project();
    assert_eq!(sandbox.script(&[COW], "touch same; changes").ok(), "");
    sandbox.write("src/same", "newer\n");
    assert_eq!(sandbox.script(&[COW], "changes; changes discard same; cat same").ok(), "M /w/same\nnewer\n");
}

/// A project with [`WORK`] done in its overlay, and how its source looked before and should look after.
fn worked() -> (Sandbox, String, String) {
    let sandbox = project();
    let before = sandbox.script(&["/w:src"], SHOW).ok();
    let after = sandbox.script(&["/w:direct"], &format!("{WORK}\n{SHOW}")).ok();
    sandbox.script(&[COW], WORK).ok();
    (sandbox, before, after)
}

#[test]
fn an_overlay_and_a_cache_conform() {
    let memory = || Arc::new(Memory::new(1 << 24));
    check_writing(&Overlay::new(memory(), memory())).unwrap();
    check_writing(&Cache::new(Box::new(move || Ok(memory())), Duration::from_secs(60), None, "test")).unwrap();
    let (sandbox, ..) = worked();
    let lower = Arc::new(grasp::providers::host::HostFolder::open(&sandbox.path("src")).unwrap());
    assert_eq!(check_reading(&Overlay::new(lower, memory())).unwrap(), 9);
}

#[test]
fn an_overlay_behaves_as_a_folder() {
    for source in ["lower:cow=memfs", "store:s.db:cow"] {
        providers::compare_with_a_folder(&|| source.into(), true);
    }
}

#[test]
fn random_work_applied_in_rounds_equals_the_same_work_done_directly() {
    let sandbox = Sandbox::new();
    ["real/a", "lower/a"].iter().for_each(|file| sandbox.write(file, "x\n"));
    for seed in 0..6 {
        let script = providers::random_work(seed, false);
        assert_eq!(sandbox.script(&["/w:lower:cow"], &script).ok(), sandbox.script(&["/w:real"], &script).ok());
        assert_eq!(sandbox.script(&["/w:lower:cow", "--admin"], "changes apply; changes").ok(), "");
        assert_eq!(sandbox.script(&["/w:lower"], SHOW).ok(), sandbox.script(&["/w:real"], SHOW).ok());
    }
}

#[test]
fn parity_on_an_overlay() {
    parity::compare(Some(&|| "data:cow=o.db".into()), 7);
}

#[test]
fn changes_last_between_runs_and_leave_the_source_alone_until_applied() {
    let (sandbox, before, after) = worked();
    let listed = "A /w/added\nD /w/dir/a\nD /w/dir/sub/b\nM /w/edit\nD /w/empty\nD /w/gone\nA /w/link\nM /w/mode\nA /w/moved/a\n\
        A /w/moved/sub/b\nM /w/noeol\nA /w/odd \"name\nM /w/swap\nA /w/swap/f\n";
    assert_eq!(sandbox.script(&[COW], "changes").ok(), listed);
    assert_eq!((sandbox.script(&[COW], SHOW).ok(), sandbox.script(&["/w:src"], SHOW).ok()), (after.clone(), before));
    sandbox.script(&[COW], "changes apply").fails_with("only an admin");
    assert_eq!(sandbox.script(&[COW, "--admin"], "changes apply; changes").ok(), "");
    assert_eq!(sandbox.script(&["/w:src"], SHOW).ok(), after);
    sandbox.script(&[COW], "undo").fails_with("nothing to undo");
}

#[test]
fn git_applies_the_diff() {
    let (sandbox, _, after) = worked();
    sandbox.write("patch", sandbox.script(&[COW], "changes diff").stdout);
    Run::of(
        sandbox
            .prepare(Command::new("git").args(["apply", "--whitespace=nowarn", "../patch"]))
            .current_dir(sandbox.path("src")),
    )
    .ok();
    assert_eq!(sandbox.script(&["/w:src"], SHOW).ok(), after);
    // What is in the source already, as after an interrupted run, is no conflict.
    assert_eq!(sandbox.script(&[COW, "--admin"], "changes apply; changes").ok(), "");
}

#[test]
fn some_paths_can_be_settled_and_a_changed_source_is_refused() {
    let (sandbox, before, _) = worked();
    sandbox.write("src/edit", "EDIT\n");
    sandbox
        .script(&[COW, "--admin"], "changes apply edit moved/sub")
        .fails_with("/w/edit: it has changed in the source");
    assert_eq!((sandbox.read("src/edit"), sandbox.read("src/moved/sub/b")), ("EDIT\n".into(), "dir/sub/b\n".into()));
    assert_eq!(
        sandbox.script(&[COW], "changes discard dir/sub/b; find dir; changes dir moved").ok(),
        "dir\ndir/sub\ndir/sub/b\nD /w/dir/a\nA /w/moved/a\n"
    );
    sandbox.script(&[COW], "changes discard nonesuch").fails_with("No such file");
    sandbox.script(&["/w:src"], "echo edit > edit; rm -r moved").ok();
    assert_eq!(sandbox.script(&[COW], &format!("changes discard; {SHOW}")).ok(), before);
}

#[test]
fn undo_works_on_an_overlay() {
    let (sandbox, before, _) = worked();
    assert!(sandbox.script(&[COW], "undo").ok().contains("/w/gone\n"));
    assert_eq!(sandbox.script(&[COW], &format!("changes; {SHOW}")).ok(), before);
}

#[test]
fn nothing_is_moved_into_an_overlay_in_memory() {
    project().script(&["/w:src:cow=memfs", "/s:store:s.db"], "echo x > /s/f; mv /s/f /w").fails_with("in memory");
}

#[test]
fn a_union_reads_from_the_first_and_writes_to_the_first_writable() {
    let sandbox = project();
    let script = "mkdir /tmp/top; echo top > /tmp/top/edit; bind -b /tmp/top /w; cat edit gone; echo n > dir/new; find /tmp/top -type f";
    assert_eq!(sandbox.script(&["/w:src:ro"], script).ok(), "top\ngone\n/tmp/top/dir/new\n/tmp/top/edit\n");
    sandbox.script(&["/w:src:ro"], "bind -a /tmp /w; echo x >> edit").fails_with("Read-only");
    sandbox.script(&["/w:src", "/w/dir:src/dir:ro"], "bind /w /again; rm /again/dir/a").fails_with("Read-only");
}

#[test]
fn a_union_moves_nothing_into_memory() {
    let sandbox = project();
    let run = |script: &str| sandbox.script(&["/w:src"], &format!("mkdir /tmp/top; bind -b /tmp/top /w; {script}"));
    for script in ["mv gone /tmp", "mkdir fresh; mv gone fresh/", "mkdir fresh; mv dir fresh/"] {
        run(script).fails_with("in memory");
    }
    run("mv dir renamed").ok();
    assert!(sandbox.path("src/renamed/a").exists());
    run("echo new > draft; mv draft gone").ok();
    assert_eq!(sandbox.read("src/gone"), "new\n");
}

#[test]
fn a_cache_serves_until_written_through() {
    let sandbox = project();
    sandbox.write(
        "c.toml",
        "[[mount]]\npath = '/c'\nsource = 'src'\ncache = '5m'\n[[mount]]\npath = '/raw'\nsource = 'src'",
    );
    let script = "cat edit; echo raw > /raw/edit; cat edit; echo own >> edit; cat edit";
    assert_eq!(sandbox.script(&["--config=c.toml"], script).ok(), "edit\nedit\nraw\nown\n");
}

#[test]
fn a_cache_in_a_store_stands_in_for_a_source_that_is_down() {
    let (sandbox, up) = (project(), Arc::new(AtomicBool::new(true)));
    let call = |command: &str| {
        let (up, folder) = (up.clone(), sandbox.path("src"));
        let connect: grasp::vfs::Connect = Box::new(move || match up.load(Ordering::Relaxed) {
            true => Ok(Arc::new(grasp::providers::host::HostFolder::open(&folder)?)),
            false => Err(Error::unavailable("connection refused")),
        });
        let store = store::opener("cache.db", &sandbox.path("")).unwrap()().unwrap();
        let cache = Cache::new(connect, Duration::ZERO, Some(store), "test");
        Namespace::builder().mount_custom(Mount::new("/c", Arc::new(cache))).build().unwrap().session().call(command)
    };
    let fresh = call("ls dir; cat dir/a");
    up.store(false, Ordering::Relaxed);
    let stale = call("ls dir; cat dir/a");
    assert_eq!((stale.stdout, stale.exit_code), (fresh.stdout, 0));
    assert!(stale.stderr.to_string().contains("cached copy"));
    assert_eq!(call("cat edit").errors[0].kind, "unavailable");
}

#[test]
fn a_cache_does_not_hide_a_changed_source_from_apply() {
    let sandbox = project();
    sandbox.write(
        "c.toml",
        "[[mount]]\npath = '/c'\nsource = 'src'\ncache = '5m'\nmode = 'cow'\n[[mount]]\npath = '/raw'\nsource = 'src'",
    );
    let script = "echo mine >> edit; echo theirs > /raw/edit; changes apply";
    sandbox.script(&["--config=c.toml", "--admin"], script).fails_with("changed in the source");
    assert_eq!(sandbox.read("src/edit"), "theirs\n");
}

#[test]
fn a_large_file_is_not_taken_for_another_of_the_same_size_and_time() {
    let sandbox = project();
    sandbox.script(&["/w:src"], "echo a > a; echo b > b; truncate -s 65M a b; touch -d 2020-01-01 a b").ok();
    let run = sandbox.script(&["/w:src:cow=memfs", "--admin"], "mv b a; changes; changes apply; head -1 a");
    assert_eq!(run.ok(), "M /w/a\nD /w/b\nb\n");
}

#[test]
fn changes_to_one_source_are_not_laid_over_another() {
    let sandbox = Sandbox::new();
    ["a/f", "b/f"].iter().for_each(|file| sandbox.write(file, "old\n"));
    sandbox.script(&["/c:a:cow=o.db"], "rm f").ok();
    sandbox.script(&["/c:b:cow=o.db"], "ls /c").fails_with("changes to another source");
    sandbox.script(&["/c:a:cow=o.db"], "changes discard").ok();
    sandbox.script(&["/c:b:cow=o.db"], "echo new > f").ok();
    sandbox.script(&["/c:a:cow=o.db"], "ls /c").fails_with("changes to another source");
}

#[test]
fn the_first_change_in_a_folder_shows_at_once() {
    let sandbox = Sandbox::new();
    (0..20).for_each(|number| sandbox.write(&format!("d/{number}/f"), "old\n"));
    let script = "for d in *; do read a < $d/f; echo new > $d/f; read b < $d/f; echo $a $b; done | uniq";
    assert_eq!(sandbox.script(&["/d:d:cow=memfs"], script).ok(), "old new\n");
}

#[test]
fn a_diff_never_takes_back_what_the_source_has_gained() {
    let sandbox = Sandbox::new();
    sandbox.write("d/a", "1\n");
    sandbox.script(&["/d:d:cow=o.db"], "echo 2 >> a").ok();
    sandbox.write("d/a", "1\ntheirs\n");
    assert_eq!(sandbox.script(&["/d:d:cow=o.db"], "changes diff").fails_with("changed in the source").stdout, "");
}

#[test]
fn what_is_edited_or_moved_is_not_read_from_a_cache() {
    for script in ["edit f --old one --new 1; cat f", "sed -i s/one/1/ f; cat f", "mv f /d/g; sed s/one/1/ /d/g"] {
        let sandbox = Sandbox::new();
        sandbox.write("d/f", "one\n");
        let settings = "source = 'd'\ncache = '5m'\n[[mount]]\npath = '/d'\nsource = 'd'";
        let run = sandbox.run_mount(settings, &format!("cat f > /dev/null; echo two >> /d/f; {script}"));
        assert_eq!(run.ok(), "1\ntwo\n", "{script}");
    }
}

#[test]
fn a_folder_is_removed_from_every_layer_of_a_union() {
    let script = "mkdir /a/d /b/d; touch /a/d/x /b/d/y; bind -a /b /a; rm -r /a/d; ls -A /a /b";
    assert_eq!(Sandbox::new().script(&["/a:memfs", "/b:memfs"], script).ok(), "/a:\n\n/b:\n");
}

#[test]
fn an_overlay_shows_the_edges_of_a_store_and_loses_none() {
    let sandbox = Sandbox::new();
    sandbox.script(&["/s:store:s.db"], "write a 1; write b 2; write sub/c 3; mkedge a b t; mkedge a sub/c t").ok();
    let run = |script| sandbox.script(&["/s:store:s.db:cow=memfs"], script);
    assert_eq!(run("graph successors a; rm b; graph successors a").ok(), "/s/b\n/s/sub/c\n/s/sub/c\n");
    run("mv sub moved").fails_with("lose the edges");
    assert_eq!(sandbox.script(&["/s:store:s.db", "/s/sub:memfs"], "graph successors a").ok(), "/s/b\n");
}

#[test]
fn an_overlay_moves_nothing_that_could_not_be_reviewed() {
    let sandbox = project();
    sandbox.write("c.toml", "[[mount]]\npath = '/w'\nsource = 'src'\nmode = 'cow=memfs'\nrules = { a = 'hidden' }");
    sandbox.script(&["--config=c.toml"], "mv dir moved").fails_with("a rule of the mount");
}
