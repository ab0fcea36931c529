//! The actions of a path, and the policy that guards them.

use crate::support::{Run, Sandbox};

const SHA256_OF_ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

fn run_with(settings: &str, script: &str) -> Run {
    let sandbox = Sandbox::new();
    sandbox.write("d/a.txt", "abc");
    sandbox.write("d/sub/b.md", "b\n");
    sandbox.write("d/.env", "secret\n");
    sandbox.run_mount(&format!("source = './d'\n{settings}"), script)
}

#[test]
fn an_action_runs_by_flags_json_or_stdin_through_every_layer() {
    let script = r#"a.txt/.actions/checksum --algorithm=sha256 | jq -r .hash
        run a.txt/.actions/checksum '{"algorithm": "sha256"}' | jq -r .hash
        echo '{"path": "a.txt"}' | run .actions/checksum - | jq -r .hash
        bind /m /b; ln -s /b/a.txt /tmp/link; /tmp/link/.actions/checksum | jq -r .hash"#;
    for settings in ["", "mode = 'ro'", "mode = 'cow=memfs'", "cache = '1m'"] {
        assert_eq!(run_with(settings, script).ok(), format!("{SHA256_OF_ABC}\n").repeat(4), "{settings}");
    }
}

#[test]
fn actions_are_listed_only_when_asked_for() {
    let script =
        "ls .actions; ls a.txt/.actions/; find . | grep -c actions; grep -rl Usage .; head -2 .actions/archive";
    assert_eq!(run_with("", script).ok(), "archive\nchecksum\nchecksum\n0\n#!/bin/run\nUsage: archive\n");
    assert!(run_with("", "a.txt/.actions/checksum --help").ok().contains("--algorithm sha256|md5|sha1|sha512"));
    run_with("", "ls missing/.actions").fails_with("No such file");
    run_with("", "run a.txt").fails_with("not a tool or an action");
}

#[test]
fn a_real_folder_named_actions_is_an_ordinary_folder() {
    let script = "mkdir -p sub/.actions/x; echo 1 > sub/.actions/archive; cp -r sub copy; ls copy/.actions
        mv sub/.actions .; cat .actions/archive";
    assert_eq!(run_with("", script).ok(), "archive\nx\n1\n");
}

#[test]
fn an_archive_holds_what_is_visible() {
    let script = "tar tzf $(.actions/archive | jq -r .outputPath)
        unzip -p $(.actions/archive --format zip --pattern '**/*.md' | jq -r .outputPath)";
    assert_eq!(run_with("mode = 'ro'\nrules = { '.env' = 'hidden' }", script).ok(), "a.txt\nsub/b.md\nb\n");
    run_with("rules = { '.env' = 'hidden' }", ".env/.actions/checksum").fails_with("No such file");
}

#[test]
fn the_policy_is_checked_in_order_and_before_the_arguments() {
    let refused = |settings, script, words| assert_eq!(run_with(settings, script).fails_with(words).status, 126);
    refused("actions = 'safe'", ".actions/archive --nonsense", "severity");
    refused("allow_actions = ['archive']\nblock_actions = ['archive']", ".actions/archive", "blocked");
    refused("block_actions = ['archive']", "bind /m /b; /b/.actions/archive", "blocked");
    run_with("actions = 'safe'\nallow_actions = ['archive']", ".actions/archive").ok();
    run_with("actions = 'standard'", ".actions/archive").ok();
    run_with("actions = 'most'", "true").fails_with("expected \"safe\"");
}

#[test]
fn bad_arguments_are_named() {
    assert_eq!(run_with("", ".actions/archive --fromat zip").fails_with("did you mean --format").status, 2);
    run_with("", ".actions/archive --format rar").fails_with("expected one of tar.gz, zip");
    run_with("", ".actions/checksum").fails_with("'path' is required");
    run_with("", "run .actions/archive '[1]'").fails_with("neither flags nor a JSON object");
}

#[test]
fn only_a_real_folder_named_actions_exists_for_a_script() {
    let script = "bind /m /b; for d in . sub /b; do test -e $d/.actions || echo no; done; echo */.actions .actions/*
        mkdir -p /tmp/d/.actions; touch /tmp/d/.actions/f; cp -r /tmp/d/. sub; test -d sub/.actions && ls /b/sub/.actions";
    assert_eq!(run_with("", script).ok(), "no\nno\nno\n*/.actions .actions/archive .actions/checksum\nf\n");
}
