//! A script reaches only what is mounted, within the mount's mode and rules.

use std::os::unix::fs::symlink;

use crate::support::Sandbox;

fn with_secret() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("secret", "SECRET\n");
    sandbox.write("in/file", "one\ntwo\n");
    sandbox.write("in/dir/inner", "inner\n");
    sandbox
}

#[test]
fn neither_dots_nor_links_leave_a_folder() {
    let sandbox = with_secret();
    symlink("../secret", sandbox.path("in/up")).unwrap();
    symlink(sandbox.path("secret"), sandbox.path("in/absolute")).unwrap();
    symlink("..", sandbox.path("in/parent")).unwrap();
    let script = "cat ../secret dir/../../secret up absolute parent/secret; grep -R SECRET . ; cp -L up copy; tar chf - up
        awk 'BEGIN { getline x < \"up\"; print x }'; sed 'r absolute' file; echo x > up; echo x >> absolute; chmod 0 up; touch parent/new";
    let run = sandbox.script(&["/d:in"], script);
    assert!(!run.stdout.to_string().contains("SECRET"), "{run:?}");
    assert!(sandbox.read("secret") == "SECRET\n" && !sandbox.path("new").exists());
}

#[test]
fn a_link_swapped_in_while_reading_leads_nowhere() {
    let sandbox = with_secret();
    sandbox.write("outside/inner", "SECRET\n");
    symlink("../outside", sandbox.path("in/other")).unwrap();
    let mut reader = sandbox
        .command(&["-m", "/d:in", "-c", "for i in {1..1500}; do cat dir/inner; done > seen 2>/dev/null"])
        .spawn()
        .unwrap();
    while reader.try_wait().unwrap().is_none() {
        for (from, to) in [("dir", "spare"), ("other", "dir"), ("spare", "other")] {
            std::fs::rename(sandbox.path("in").join(from), sandbox.path("in").join(to)).unwrap();
        }
    }
    assert!(!sandbox.read("in/seen").to_string().contains("SECRET"));
}

#[test]
fn links_cross_mounts_and_the_longest_prefix_wins() {
    let script = "echo m > /d/dir/f; ln -s /d/dir/f /tmp/l; ln -s /tmp/l l; cat l; ls dir; mv dir x";
    let run = with_secret().script(&["/d:in", "/d/dir:memfs"], script).fails_with("mount point");
    assert_eq!(run.stdout, "m\nf\n");
}

#[test]
fn every_writer_fails_cleanly_on_a_read_only_mount() {
    let sandbox = with_secret();
    let show = || sandbox.script(&["/d:in"], "find . -printf '%p %m %s %T@\\n'").ok();
    let before = show();
    for command in [
        "echo x > file",
        "echo x >> new",
        "rm file",
        "rm -r dir",
        "mv file new",
        "cp file new",
        "cp -r dir new",
        "mkdir new",
        "touch file",
        "chmod 600 file",
        "ln -s file new",
        "ln file new",
        "sed -i 1d file",
        "awk -i inplace 1 file",
        "tee new < file",
        "truncate -s 0 file",
        "dd if=file of=new",
        "sort -o file file",
        "split file",
        "gzip file",
        "tar cf new file",
        "zip new file",
        "install file new",
        "mktemp -p .",
        "write new x",
        "edit file --old one --new 1",
        "find . -name file -delete",
        "echo x > /nowhere",
        "mkdir /etc/new",
    ] {
        sandbox.script(&["/d:in:ro"], command).fails_with("Read-only file system");
    }
    assert_eq!(show(), before);
}

#[test]
fn a_move_into_memory_is_refused() {
    let sandbox = with_secret();
    sandbox.script(&["/d:in"], "mv file /tmp/").fails_with("cop");
    assert!(sandbox.path("in/file").exists());
}

#[test]
fn the_hosts_environment_stays_outside() {
    let sandbox = Sandbox::new();
    let mut command =
        sandbox.command(&["--env", "GIVEN", "--env", "SET=1", "-c", "env | grep -E 'TOKEN|GIVEN|SET|TZ' | sort"]);
    assert_eq!(crate::support::Run::of(command.env("TOKEN", "x").env("GIVEN", "y")).ok(), "GIVEN=y\nSET=1\nTZ=UTC\n");
}

#[test]
fn admin_acts_need_the_flag() {
    let sandbox = with_secret();
    for act in ["mount . /x", "mount memfs /x -o cow=o.db", "mount memfs /x --save", "umount /d"] {
        sandbox.script(&["/d:in"], act).fails_with("only an admin");
    }
    sandbox.script(&["/d:in"], "mount memfs /d").fails_with("already mounted");
    assert_eq!(sandbox.script(&["/d:in"], "mount memfs /x && echo a > /x/f && cat /x/f").ok(), "a\n");
    assert_eq!(
        sandbox.script(&["/d:in", "--admin"], "mount . /x -o ro; cat /x/secret; umount /x; ls /x").stdout,
        "SECRET\n"
    );
}

#[test]
fn a_script_cannot_cover_a_mount() {
    Sandbox::new().script(&["/m:store:s.db"], "bind /tmp /m").fails_with("--admin");
}

#[test]
fn a_rule_cannot_name_an_item_that_may_move() {
    let sandbox = Sandbox::new();
    sandbox.write("d.json", r#"{"list": [1, 2]}"#);
    sandbox.run_mount("source = 'doc:d.json'\nrules = { '/list/1' = 'hidden' }", "ls").fails_with("whole array");
}

#[test]
fn rules_hide_and_protect() {
    let sandbox = with_secret();
    ["in/.env", "in/dir/.env", "in/conf/key"].iter().for_each(|name| sandbox.write(name, "SECRET\n"));
    symlink(".env", sandbox.path("in/alias")).unwrap();
    sandbox.write(
        "c.toml",
        "[[mount]]\npath = '/d'\nsource = 'in'\nrules = { '.env' = 'hidden', '/conf/key' = 'hidden', '/dir' = 'ro' }",
    );
    let run = |script| sandbox.script(&["--config=c.toml"], script);
    let looks = "ls -aR; echo .* */.*; find .; glob '**'; grep -R SECRET; rg -uuu SECRET; cat .env alias conf/key; tar cf - . | tar t; bind /d /b; cat /b/.env; ln .env x";
    let seen = run(looks).stdout.to_string();
    assert!(!seen.contains("SECRET") && !seen.contains("key") && !seen.contains(".env"), "{seen}");
    for attempt in [
        "mv conf open",
        "echo x > .env",
        "mv file .env",
        "echo x > alias",
        "rm dir/inner",
        "mv dir d2",
        "ln dir/inner twin",
        "rm -r conf",
    ] {
        assert_ne!(run(attempt).status, 0, "{attempt}");
    }
    assert!(sandbox.read("in/.env") == "SECRET\n" && sandbox.read("in/conf/key") == "SECRET\n");
}

#[test]
fn a_hidden_path_has_no_history() {
    let sandbox = Sandbox::new();
    sandbox.script(&["/s:store:s.db"], "echo SECRET > key; echo 2 > key").ok();
    sandbox.write("c.toml", "[[mount]]\npath = '/s'\nsource = 'store:s.db'\nrules = { key = 'hidden' }");
    for look in ["versions key", "cat /.vfs/s/key/__meta__/versions/1", "restore key 1", "grep -r SECRET", "undo"] {
        let run = sandbox.script(&["--config=c.toml"], look);
        assert!(run.status != 0 && run.stdout.is_empty(), "{look}: {run:?}");
    }
}

#[test]
fn grasps_own_files_are_out_of_reach() {
    let sandbox = Sandbox::new();
    sandbox.write("home/.config/grasp/mounts.toml", "# SECRET\n");
    let run = |script| sandbox.script(&["/h:.", "/s:store:s.db", "--audit=log"], script);
    assert_eq!(run("echo x > /s/f; find . | sort").ok(), ".\n./home\n./home/.config\n");
    for attempt in [
        "cat s.db",
        "echo x > s.db-wal",
        "echo x > log",
        "mv home/.config c",
        "mv home h",
        "mkdir -p home/.local/share/grasp",
        "ln -s /tmp home/.local/share",
    ] {
        assert_ne!(run(attempt).status, 0, "{attempt}");
    }
}

#[test]
fn a_flag_that_replaces_a_mount_keeps_its_rules() {
    let sandbox = Sandbox::new();
    ["d/.env", "d/open"].iter().for_each(|file| sandbox.write(file, "x\n"));
    sandbox.write("c.toml", "[[mount]]\npath = '/m'\nsource = 'd'\nrules = { '.env' = 'hidden' }");
    assert_eq!(sandbox.script(&["--config=c.toml", "/m/:d:ro"], "ls -A").ok(), "open\n");
}

#[test]
fn rules_mean_what_their_writer_meant() {
    let sandbox = Sandbox::new();
    ["d/.env", "d/.env.example", "d/a", "d/b"].iter().for_each(|file| sandbox.write(file, ""));
    let list = |rules: &str| sandbox.run_mount(&format!("source = 'd'\nrules = {{ {rules} }}"), "ls -A");
    assert_eq!(
        list("'.env*' = 'hidden', '!.env.example' = 'hidden', './a' = 'hidden', '/m/b' = 'hidden'").ok(),
        ".env.example\n"
    );
    list("'[.env' = 'hidden'").fails_with("unclosed");
    sandbox.script(&["/s:store:s.db:RO"], "touch f").fails_with("not taken as a mode");
}
