//! Agent calls, through `--json` and the library: state, errors, bounds, cancelling and runaways.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::time::Duration;

use grasp::{Call, Command, Limit, Namespace};
use serde_json::{Value, json};

use crate::support::Sandbox;

struct Client {
    child: Child,
    replies: Lines<BufReader<ChildStdout>>,
    sandbox: Sandbox,
}

impl Client {
    fn start(options: &[&str]) -> Client {
        let sandbox = Sandbox::new();
        let mut command = sandbox.command(&[&["--json", "-m", "/data:."], options].concat());
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Client { replies: BufReader::new(child.stdout.take().unwrap()).lines(), child, sandbox }
    }

    fn send(&mut self, line: impl std::fmt::Display) {
        self.child.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    fn reply(&mut self) -> Value {
        serde_json::from_str(&self.replies.next().unwrap().unwrap()).unwrap()
    }

    fn ask(&mut self, request: Value) -> Value {
        self.send(request);
        self.reply()
    }

    fn run(&mut self, command: &str) -> Value {
        self.ask(json!({"command": command}))
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

#[test]
fn a_reply_has_the_contracts_shape() {
    let reply = Client::start(&[])
        .ask(json!({"id": 1, "command": "cat nope", "stdin": "", "timeout_ms": 5000, "max_output": 32768}));
    let expected = json!({"id": 1, "stdout": "", "stderr": "cat: nope: No such file or directory\n", "exit_code": 1, "cwd": "/data",
        "truncated": false, "errors": [{"kind": "not_found", "path": "/data/nope"}]});
    assert_eq!(reply, expected);
}

#[test]
fn the_session_outlasts_whatever_a_call_does() {
    let mut client = Client::start(&[]);
    client.run("cd /tmp; x=1; f() { echo f$x; }");
    for (command, status) in [
        ("exit 3", 3),
        ("set -e; false; echo no", 1),
        ("if then", 2),
        ("exec >/dev/null", 0),
        ("cat", 0),
        ("exec true", 0),
    ] {
        assert_eq!(client.run(command)["exit_code"], status, "{command}");
    }
    for line in ["not json", "[1]", r#"{"comand": "ls"}"#, r#"{"command": 5}"#] {
        client.send(line);
        assert!(client.reply()["error"].is_string());
    }
    assert_eq!(client.ask(json!({"command": "f; pwd; cat", "stdin": "in"}))["stdout"], "f1\n/tmp\nin");
    assert_eq!(client.run(r"printf '\xff'")["stdout_base64"], "/w==");
}

#[test]
fn long_output_keeps_its_ends_and_is_whole_in_a_file() {
    let mut client = Client::start(&["--max-memfs=2M"]);
    for _ in 0..5 {
        let reply = client.ask(json!({"command": "seq 100000", "max_output": 1000}));
        let text = reply["stdout"].as_str().unwrap();
        assert!(
            reply["truncated"] == true
                && text.len() <= 1000
                && text.starts_with("1\n2\n")
                && text.ends_with("\n100000\n")
        );
        assert_eq!(client.run(&format!("seq 100000 | cmp - {}", reply["full_output"]))["exit_code"], 0);
    }
    let reply = client.run("yes é | head -c 3000000");
    assert!(
        reply["full_output"].is_null() && reply["errors"][0]["kind"] == "limit" && reply["stdout_base64"].is_null()
    );
}

#[test]
fn a_time_out_or_a_cancel_stops_any_command_and_keeps_the_output_so_far() {
    let mut client = Client::start(&[]);
    let endless = [
        "sleep 99",
        "while :; do :; done",
        "awk 'BEGIN { while (1); }'",
        "echo | sed ':a; ba'",
        "jq -n 'last(repeat(1))'",
        "yes | sort",
        "yes | grep n",
        "tail -f /etc/profile >/dev/null",
    ];
    for command in endless.map(|command| format!("echo so far; {command}")) {
        let reply = client.ask(json!({"command": command, "timeout_ms": 200}));
        assert_eq!(
            (&reply["exit_code"], &reply["stdout"], &reply["errors"][0]["kind"]),
            (&json!(124), &json!("so far\n"), &json!("timeout")),
            "{command}"
        );
        client.send(json!({"id": "c", "command": command}));
        client.send(json!({"cancel": "c"}));
        assert_eq!(client.reply()["exit_code"], 130, "{command}");
    }
}

#[test]
fn a_job_outlives_its_call_unless_the_call_is_stopped() {
    let mut client = Client::start(&[]);
    let job = |word: &str| format!("(until [ -e /tmp/go ]; do sleep 0.01; done; echo {word}) &");
    client.run(&job("late"));
    client.ask(json!({"command": job("never") + " sleep 99", "timeout_ms": 50}));
    assert_eq!(client.run("touch /tmp/go; wait")["stdout"], "late\n");
}

#[test]
fn runaways_name_their_limit_and_the_session_goes_on() {
    let mut client = Client::start(&[
        "--max-string=1M",
        "--max-memory=8M",
        "--max-memfs=1M",
        "--max-jobs=40",
        "--max-recursion=200",
    ]);
    for (command, option) in [
        ("f() { f; }; f", "--max-calls"),
        ("b() { b | b & wait; }; b", "--max-jobs"),
        ("echo {1..999999999}", "--max-words"),
        ("(s=x; while :; do s=$s$s; done)", "--max-string"),
        ("(s=$(seq 99999); while :; do a+=(\"$s$RANDOM\"); done)", "--max-memory"),
        ("x=$(yes)", "--max-string"),
        ("grep x /dev/zero", "--max-string"),
        ("yes > /tmp/f", "--max-memfs"),
        ("awk 'function f() { f() } BEGIN { f() }'", "--max-recursion"),
        ("awk 'BEGIN { s = sprintf(\"%99999s\", 1); while (1) a[n++] = s n }'", "--max-memory"),
        ("yes | awk '{ a[NR % 99][NR] = $0 }'", "--max-memory"),
        ("jq -n 'def f: 1 + f; f'", "--max-recursion"),
        ("eval \"$(printf '( %.0s' {1..100000})\"", "--max-nesting"),
    ] {
        let reply = client.run(command);
        assert!(reply["exit_code"] != 0 && reply["stderr"].as_str().unwrap().contains(option), "{command}: {reply}");
        assert_eq!(client.run("echo alive")["stdout"], "alive\n");
    }
}

#[test]
fn the_audit_log_and_events_see_what_is_written() {
    let mut client = Client::start(&["--audit=log"]);
    client.run("events -n 1 /data > /tmp/seen & until [ -s /tmp/seen ]; do touch probe; sleep 0.02; done; wait");
    assert_eq!(client.run("jq -r .path /tmp/seen | uniq")["stdout"], "/data/probe\n");
    client.run("echo a > f; mv f g; false");
    let log = client.sandbox.read("log").to_string();
    let last: Value = serde_json::from_str(log.lines().last().unwrap()).unwrap();
    assert_eq!((&last["exit_code"], &last["written"]), (&json!(1), &json!(["/data/f", "/data/g"])));
}

#[test]
fn sessions_share_mounts_and_nothing_else() {
    let sandbox = Sandbox::new();
    let namespace = Namespace::builder().mount(format!("/s:store:{}", sandbox.path("s.db").display())).build().unwrap();
    let (a, b, watch) = (namespace.session(), namespace.session(), namespace.watch("/s"));
    a.call("x=1; echo a > /tmp/own; echo shared > f; mount memfs /m");
    assert_eq!(b.call("echo \"[$x]\"; ls /tmp /m; cat f").stdout, "[]\n/tmp:\nshared\n");
    assert_eq!(watch.next(Duration::ZERO).unwrap().path, "/s/f");
    assert_eq!((b.call("undo").exit_code, a.call("undo; ls").stdout), (1, "/s/f\n".into()));
}

#[test]
fn a_panic_or_a_hook_fails_one_command() {
    let namespace = Namespace::builder()
        .command(Command::new("boom", "panic", |_, _| panic!("on purpose")))
        .before_command(|words| if words[0] == "rm" { Err(grasp::Error::invalid("not today")) } else { Ok(()) })
        .limit(Limit::Time, 10_000);
    let reply =
        namespace.build().unwrap().session().call("boom | cat; boom; echo $?; rm x; echo $?; echo x | xargs rm");
    assert_eq!(reply.stdout, "1\n126\n");
    assert_eq!(
        (
            reply.stderr.to_string().matches("internal error: on purpose").count(),
            reply.stderr.to_string().matches("not today").count()
        ),
        (2, 2)
    );
}

#[test]
fn async_calls_stream_and_are_cancelled_by_dropping() {
    let session = Namespace::builder().build().unwrap().session();
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
        let (sender, mut receiver) = tokio::sync::mpsc::unbounded_channel();
        let call = Call::new("echo first; sleep 99").on_output(move |_, bytes| sender.send(bytes.to_vec()).unwrap());
        tokio::select! {
            reply = session.call_async(call) => panic!("ended early: {reply:?}"),
            streamed = receiver.recv() => assert_eq!(streamed.unwrap(), b"first\n"),
        }
        assert_eq!(session.call_async("echo next").await.stdout, "next\n");
    });
}

#[test]
fn an_id_comes_back_as_it_was_written() {
    for id in ["123456789012345678901234567890", "1.10", "null", r#""a""#] {
        let reply =
            Sandbox::new().run_with_input(&["--json", "-m", "/m:memfs"], format!(r#"{{"id": {id}, "command": ":"}}"#));
        assert!(reply.ok().starts_with(&format!(r#"{{"id":{id},"stdout""#)));
    }
}

#[test]
fn set_n_ends_with_its_call_and_a_time_out_names_its_limit() {
    let mut client = Client::start(&[]);
    client.run("set -n");
    let reply = client.ask(json!({"command": "echo on; sleep 100", "timeout_ms": 500}));
    assert_eq!(reply["stdout"], "on\n");
    assert!(reply["stderr"].as_str().unwrap().contains("500 ms; timeout_ms"), "{reply}");
}

#[test]
fn the_audit_log_has_what_a_job_writes_after_its_call() {
    let mut client = Client::start(&["--audit=log"]);
    client.run("(until [ -e /tmp/go ]; do sleep 0.01; done; echo > late) &");
    client.run("touch /tmp/go; wait");
    assert!(client.sandbox.read("log").to_string().contains(r#""exit_code":null,"written":["/data/late"]"#));
}
