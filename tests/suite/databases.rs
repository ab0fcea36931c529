//! The store on PostgreSQL and MySQL, and the connections that it shares with the mounts of tables.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use grasp::vfs::conformance::check_writing;
use serde_json::{Value, json};

use crate::servers::{provider, server, unique};
use crate::support::Sandbox;
use crate::{providers, store};

const POSTGRES: &str = "GRASP_TEST_POSTGRES";
const MYSQL: &str = "GRASP_TEST_MYSQL";

fn new_store(variable: &str) -> String {
    format!("store:{}#{}", server(variable), unique())
}

fn check_store(variable: &str) {
    let mount = || format!("/s:{}", new_store(variable));
    check_writing(&*provider(&new_store(variable), Path::new("."))).unwrap();
    providers::compare_with_a_folder(&|| new_store(variable), true);
    store::append_at_once(&Sandbox::new(), &mount(), 8);
    store::compare_searches(&Sandbox::new(), &mount());

    let (sandbox, mount) = (Sandbox::new(), mount());
    let run = |script| sandbox.script(&[&mount, "--admin"], script).ok();
    run("echo 'see [b](b.md)' > a.md; echo quorum > b.md; echo c > c.md; mkedge b.md c.md cites");
    run("echo spoilt > b.md");
    assert_eq!(run("undo; graph descendants a.md; search quorum"), "/s/b.md\n/s/b.md\n/s/c.md\n/s/b.md:1: quorum\n");
    assert_eq!(run("rm c.md; versions --prune . > /dev/null; ls; grep -r quorum"), "a.md\nb.md\nb.md:quorum\n");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_store_works_on_postgres() {
    check_store(POSTGRES);
}

#[test]
#[ignore = "needs MariaDB"]
fn a_store_works_on_mysql() {
    check_store(MYSQL);
}

#[test]
#[ignore = "needs PostgreSQL and MariaDB"]
fn certificates_are_checked_as_far_as_asked() {
    let (sandbox, authority) = (Sandbox::new(), server("GRASP_TEST_AUTHORITY"));
    for url in [POSTGRES, MYSQL].map(server) {
        let run = |url: &str, query: &str| sandbox.script(&[&format!("/d:{url}?{query}")], "sql /d 'select 1 as a'");
        let full = format!("sslmode=verify-full&sslrootcert={authority}");
        for query in ["sslmode=disable", "sslmode=require", &format!("sslmode=verify-ca&sslrootcert={authority}")] {
            assert_eq!(run(&url.replace("127.0.0.1", "localhost"), query).ok(), "a\n1\n");
        }
        run(&url.replace("127.0.0.1", "localhost"), &full).ok();
        run(&url, &full).fails_with("certificate");
        run(&url, "sslmode=verify-full").fails_with("certificate");
    }
}

#[test]
#[ignore = "needs PostgreSQL and MariaDB"]
fn a_wrong_password_is_not_shown() {
    for url in [POSTGRES, MYSQL].map(server).map(|url| url.replace("secret", "hunter2")) {
        let script = "mount; cat /proc/mounts; explain /; explain /d; ls /d /s";
        let run =
            Sandbox::new().script(&[&format!("/d:{url}"), &format!("/s:store:{url}")], script).fails_with("tester");
        assert!(!format!("{run:?}").contains("hunter2"), "{run:?}");
    }
}

#[test]
#[ignore = "needs PostgreSQL to itself"]
fn a_restart_fails_calls_for_a_while_and_loses_nothing() {
    let (sandbox, mount) = (Sandbox::new(), format!("/s:{}", new_store(POSTGRES)));
    let control = |verb| {
        assert!(Command::new(server("GRASP_TEST_CONTROL")).args(["--postgres", verb]).status().unwrap().success())
    };
    let script = r#"for ((i = 0, after = 0; after < 10; i++)); do
        if echo "$0-$i" >> log; then echo "$0-$i"; ((after += failed)); else failed=1; sleep 0.1; fi; done 2> /dev/null; true"#;
    let start = |number: usize| {
        sandbox.command(&["-m", &mount, "-c", script, &number.to_string()]).stdout(Stdio::piped()).spawn().unwrap()
    };
    let mut writers: Vec<_> = (0..8).map(start).collect();
    let mut outputs: Vec<_> =
        writers.iter_mut().map(|child| BufReader::new(child.stdout.take().unwrap()).lines()).collect();
    let mut acknowledged: Vec<String> = outputs.iter_mut().map(|lines| lines.next().unwrap().unwrap()).collect();

    let mut agent =
        sandbox.command(&["-m", &mount, "--json"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut calls, mut replies) = (agent.stdin.take().unwrap(), BufReader::new(agent.stdout.take().unwrap()).lines());
    let mut call = move |command: &str| -> Value {
        writeln!(calls, "{}", json!({"command": command})).unwrap();
        serde_json::from_str(&replies.next().unwrap().unwrap()).unwrap()
    };
    assert_eq!(call("echo kept > f")["exit_code"], 0);
    control("stop");
    let down = call("cat f; echo fine > /tmp/x; cat /tmp/x");
    control("start");
    assert_eq!((&down["errors"][0]["kind"], &down["stdout"]), (&json!("unavailable"), &json!("fine\n")));
    assert_eq!(call("cat f")["stdout"], "kept\n");

    acknowledged.extend(outputs.into_iter().flatten().map(Result::unwrap));
    let log = sandbox.script(&[&mount], "cat log").ok();
    assert!(acknowledged.iter().all(|line| log.lines().filter(|own| own == line).count() == 1));
    drop(call);
    assert!(writers.iter_mut().chain([&mut agent]).all(|child| child.wait().unwrap().success()));
}
