//! git repositories, made and checked by the real `git`.

use std::process::Command;

use grasp::vfs::conformance::check_reading;

use crate::servers::provider;
use crate::support::{Run, Sandbox};

const SETUP: &str = "git init -q -b main repo; cd repo; git config user.name Tester; git config user.email t@example.com
    mkdir src; echo one > src/a.txt; echo keep > b.txt; ln -s src/a.txt link; git add .; git commit -qm first; git tag -am one v1
    git checkout -qb feat/x; echo side > c.txt; git add .; git commit -qm side; git checkout -q main
    echo two >> src/a.txt; git commit -qam second; git merge -q --no-edit feat/x; git gc -q; echo unsaved > b.txt";

struct Repository(Sandbox);

impl Repository {
    fn new() -> Repository {
        let repository = Repository(Sandbox::new());
        Run::of(repository.0.prepare(Command::new("sh").args(["-ec", SETUP]))).ok();
        repository
    }

    fn host(&self, script: &str) -> String {
        Run::of(self.0.prepare(Command::new("sh").args(["-ec", script])).current_dir(self.0.path("repo"))).ok()
    }

    fn run(&self, script: &str) -> Run {
        self.0.script(&["/g:git:repo:rw"], script)
    }
}

#[test]
fn revisions_are_folders() {
    let repo = Repository::new();
    assert_eq!(check_reading(&*provider("git:repo", &repo.0.path(""))).unwrap(), 8);
    let script = format!(
        "ls; cat main/link v1/link feat~x/c.txt HEAD/b.txt main~2/src/a.txt {}/b.txt",
        &repo.host("git rev-parse v1^{}")[..8]
    );
    assert_eq!(repo.run(&script).ok(), "feat~x\nmain\nv1\none\ntwo\none\nside\nkeep\none\nkeep\n");
    repo.0.script(&["/g:git:repo"], "rm main/b.txt").fails_with("Read-only");
    repo.run("rm v1/b.txt").fails_with("only a local branch");
    repo.run("mkdir main/.git").fails_with("does not allow");
}

#[test]
fn no_patch_shows_a_hidden_file() {
    let repo = Repository::new();
    let run = |pattern: &str, script: &str| {
        repo.0.run_mount(&format!("source = 'git:repo'\nrules = {{ '{pattern}' = 'hidden' }}"), script)
    };
    for file in ["main/src/a.txt", "v1/.log/0", "main/.diff/v1"] {
        run("a.txt", &format!("cat {file}")).fails_with("No such file");
    }
    run("/main/src", "true").fails_with("/*/PATH");
}

#[test]
fn logs_and_diffs_are_gits() {
    let repo = Repository::new();
    let log = "git log --abbrev=10 --format='%h%x09%aI%x09%an%x09%s'";
    for (ours, theirs) in [
        ("cat main/.commits", log.to_owned()),
        ("cat main/.history/src/a.txt main/.history/c.txt", format!("{log} -- src/a.txt; {log} -- c.txt")),
        ("cat main/.diff/v1", "git diff v1 main | grep -v ^index".into()),
        ("cat feat~x/.log/0", "git show feat/x | grep -v ^index".into()),
    ] {
        assert_eq!(repo.run(ours).ok(), repo.host(&theirs).replace("Z\t", "+00:00\t"));
    }
}

#[test]
fn writes_wait_until_they_are_committed() {
    let repo = Repository::new();
    repo.run("cd feat~x; mkdir -p new/empty; echo n > new/f; chmod +x new/f; echo more >> c.txt; mv b.txt d.txt").ok();
    assert_eq!(repo.host("git log -1 --format=%s feat/x"), "side\n");
    repo.run("run feat~x/.actions/commit --message work; cat feat~x/.changes").ok();
    assert_eq!(
        repo.host("git fsck --strict --no-dangling; git show --name-status --no-renames --format='%an %s' feat/x; git ls-tree -rt --name-only feat/x new"),
        "Tester work\n\nD\tb.txt\nM\tc.txt\nA\td.txt\nA\tnew/f\nnew\nnew/f\n"
    );
    repo.run("run feat~x/.actions/commit --message again").fails_with("nothing to commit");
}

#[test]
fn the_working_tree_is_left_alone_and_nothing_configured_runs() {
    let repo = Repository::new();
    let state = "git -c core.hooksPath=/dev/null status --short; git rev-parse main; cat b.txt";
    let before = repo.host(state);
    repo.host(
        "for hook in pre-commit post-commit reference-transaction; do
            printf '#!/bin/sh\\ntouch ran\\n' > .git/hooks/$hook; chmod +x .git/hooks/$hook; done
        echo 'c.txt diff=x filter=x' > .git/info/attributes; git config diff.x.textconv 'touch ran; cat'
        git config filter.x.smudge 'touch ran; cat'; git config commit.gpgsign true; git config gpg.program .git/hooks/pre-commit",
    );
    let run =
        repo.run("echo changed > main/c.txt; cat main/.changes > /dev/null; run main/.actions/commit --message work");
    assert!(run.status == 0 && run.stderr.to_string().contains("grasp/main"), "{run:?}");
    assert_eq!(repo.host(state), before);
    assert_eq!(repo.host("git cat-file blob grasp/main:c.txt"), "changed\n");
    assert!(!repo.0.path("ran").exists());
}

#[test]
fn a_branch_that_has_moved_keeps_both_changes_or_conflicts() {
    let repo = Repository::new();
    repo.run("run v1/.actions/create-branch --name mine; run v1/.actions/create-branch --name clash").ok();
    repo.run("echo mine > mine/b.txt; echo mine > clash/src/a.txt").ok();
    repo.host("git branch -f mine main; git branch -f clash main");
    assert_eq!(repo.run("run mine/.actions/commit --message m > /dev/null; cat mine/{b,c}.txt").ok(), "mine\nside\n");
    repo.run("run clash/.actions/commit --message m").fails_with("both sides have changed src/a.txt");
    let script = "{ echo f > feat~x/f; run feat~x/.actions/commit --message f; run feat~x/.actions/merge --branch mine; } > /dev/null";
    assert_eq!(repo.run(&format!("{script}; cat feat~x/{{f,b.txt}}")).ok(), "f\nmine\n");
}

#[test]
fn a_branch_behaves_as_a_folder() {
    crate::providers::compare_runs(false, |sandbox, script| {
        let empty =
            "git init -q -b main; git -c user.name=T -c user.email=t@example.com commit -q --allow-empty -m empty";
        Run::of(sandbox.prepare(Command::new("sh").args(["-ec", empty])).current_dir(sandbox.path("lower"))).ok();
        sandbox.script(&["/g:git:lower:rw"], &format!("cd main\n{script}"))
    });
}

#[test]
fn many_writes_make_few_objects() {
    let repo = Repository::new();
    let script = "mkdir /tmp/d; touch /tmp/d/{1..500}; cp -r /tmp/d main; rm main/d/1*; ls main/d | wc -l
        for i in {1..500}; do echo $i; done > main/log; wc -l < main/log; cat main/d/499";
    assert_eq!(repo.run(script).ok(), "389\n500\n");
    assert!(
        repo.host("git fsck 2> /dev/null > /dev/null; git count-objects | cut -d' ' -f1")
            .trim()
            .parse::<u32>()
            .unwrap()
            < 20
    );
}

#[test]
fn a_umask_that_cannot_apply_is_an_error() {
    let repo = Repository::new();
    for script in ["touch main/new", "mkdir main/new", "cp main/b.txt main/new"] {
        repo.run(&format!("umask 077; {script}")).fails_with("umask 077");
    }
    repo.run("umask 077; echo x > main/b.txt; echo y > /tmp/y; echo z > /dev/null").ok();
}
