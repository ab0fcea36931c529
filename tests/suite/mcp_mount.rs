//! `mcp:`, against grasp's own server, the public ones, and ones that misbehave. And `/.agents`, which gathers tools.

use serde_json::json;

use crate::mock::{Ending, Mock, Request, Response, check_broken_replies, check_conformance, installed};
use crate::support::{Run, Sandbox};

/// A server whose tools show its environment, tell its process id, crash, and hang. It outlives its stdin.
const SERVER: &str = r#"
tool() { printf '{"name": "%s", "inputSchema": {"type": "object"}, "annotations": {%s}}' "$@"; }
echo $$ > pid
while read -r line; do
    id=${line#*\"id\":}
    reply() { printf '{"jsonrpc": "2.0", "id": %s, "result": %s}\n' "${id%%[,\}]*}" "$1"; }
    say() { reply '{"content": [{"type": "text", "text": "'"$1"'"}]}'; }
    case $line in
    *'"initialize"'*) reply '{"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "t", "version": "1"}}' ;;
    *tools/list*) reply "{\"tools\": [$(tool env '"readOnlyHint": true'), $(tool pid), $(tool crash '"destructiveHint": true'), $(tool hang)]}" ;;
    *'"env"'*) say "$KEY,$USER,$HOME" ;;
    *'"pid"'*) say $$ ;;
    *'"crash"'*) printf '{"jsonrpc": "2.0", "result": {"cont'; echo "error: bad key $KEY" >&2; exit 1 ;;
    esac
done
exec sleep 60
"#;

fn scripted(sandbox: &Sandbox, settings: &str, script: &str) -> Run {
    sandbox.write("server.sh", SERVER);
    sandbox.run_mount(&format!("source = 'mcp:bash server.sh'\nenv = {{ KEY = 'hunter2' }}\n{settings}"), script)
}

#[test]
fn a_server_starts_on_first_use_with_only_its_own_environment_and_ends_with_grasp() {
    let sandbox = Sandbox::new();
    assert!(!scripted(&sandbox, "", "mount; cat /proc/mounts; ls /").ok().contains("hunter2"));
    assert!(!sandbox.path("pid").exists());
    assert_eq!(scripted(&sandbox, "", "tools/env; ls prompts resources").ok(), "hunter2,,\nprompts:\n\nresources:\n");
    let pid = rustix::process::Pid::from_raw(sandbox.read("pid").to_string().trim().parse().unwrap()).unwrap();
    assert!(rustix::process::test_kill_process(pid).is_err());
}

#[test]
fn a_server_that_crashes_or_hangs_is_an_error_and_starts_again() {
    let script = "a=$(tools/pid); tools/crash; echo $?; b=$(tools/pid); tools/hang; echo $?; c=$(tools/pid)
        ((a != b && b != c && c > 0))";
    let run = scripted(&Sandbox::new(), "timeout = '3s'", script);
    assert!(run.status == 0 && run.stdout == "1\n1\n", "{run:?}");
    let said = run.stderr.to_string();
    assert!(
        said.contains("before it had answered: error: bad key ***") && said.contains("did not answer within 3 s"),
        "{said}"
    );
    Sandbox::new().script(&["/m:mcp:no-such-server --token x"], "ls").fails_with("no-such-server is not in PATH");
}

#[test]
fn mode_and_policy_decide_which_tools_run() {
    let sandbox = Sandbox::new();
    let statuses = |settings| {
        let script = "bind /m /b; for path in /m /b /.agents; do for tool in env pid crash; do
            run $path/tools/$tool &> /dev/null; printf '%s ' $?; done; echo; done | uniq";
        scripted(&sandbox, settings, script).ok()
    };
    assert_eq!(statuses("mode = 'ro'"), "0 126 126 \n");
    assert_eq!(statuses("mode = 'cow=memfs'\ncache = '1m'"), "0 126 126 \n");
    assert_eq!(statuses("actions = 'standard'\nblock_actions = ['env']"), "126 0 126 \n");
    assert_eq!(statuses("actions = 'safe'\nallow_actions = ['pid']"), "126 0 126 \n");
}

#[test]
fn grasp_mounts_its_own_server() {
    let sandbox = Sandbox::new();
    sandbox.write("inner/a.txt", "from inside\n");
    let mount = format!("/m:mcp:'{}' serve --mcp --no-config -m /d:./inner", env!("CARGO_BIN_EXE_grasp"));
    let script = r#"tools/shell --command 'cat a.txt' | head -1; run tools/shell '{"command": "echo $((6 * 7))"}' | head -1
        search 'bash command' --scope /.agents | cut -d: -f1 | grep TOOL; ls /.agents/tools/shell"#;
    assert_eq!(sandbox.script(&[&mount], script).ok(), "from inside\n42\n/.agents/tools/shell/TOOL.md\nTOOL.md\nrun\n");
    sandbox.script(&[&mount], "tools/shell").fails_with("'command' is required");
}

#[test]
fn tools_and_skills_are_gathered_from_folders() {
    let sandbox = Sandbox::new();
    sandbox.write("a/.agents/skills/deploy/SKILL.md", "Ship on Fridays.\n");
    sandbox.write("a/.agents/tools/greet/TOOL.md", "Greets somebody.\n");
    sandbox.write("a/.agents/tools/greet/run", "echo hello \"$@\"\n");
    sandbox.write("b/mine/deploy/SKILL.md", "Never ship.\n");
    sandbox.write("mounts.toml", "[[mount]]\npath = '/b'\nsource = './b'\nskills = 'mine'");
    let script =
        "chmod +x /a/.agents/tools/greet/run; bind /.agents /again; ls /.agents/skills; run /.agents/skills/deploy
        run /.agents/tools/greet you; search fridays --scope /.agents; ls -A / | grep -c agents || true";
    assert_eq!(
        sandbox.run(&["--config", "mounts.toml", "-m", "/a:./a", "-c", script]).ok(),
        "deploy\ndeploy@a\nNever ship.\nhello you\n/.agents/skills/deploy@a/SKILL.md:1: Ship on Fridays.\n0\n"
    );
}

fn over_http(url: &str) -> String {
    format!("source = 'mcp:{url}/mcp'\ntoken = 'hunter2'")
}

/// Lists a tool on each of three pages. The second ends as it is told to.
fn paged(request: &Request, ending: Ending) -> Response {
    let page: usize = request.json["params"]["cursor"].as_str().map_or(1, |cursor| cursor.parse().unwrap());
    let result = match request.json["method"].as_str() {
        _ if request.method != "POST" => return Response::status(405),
        Some("initialize") => json!({
            "protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "t", "version": "1"},
        }),
        Some("tools/list") => json!({
            "tools": [{"name": format!("t{page}"), "inputSchema": {"type": "object"}}],
            "nextCursor": (page < 3).then(|| (page + 1).to_string()),
        }),
        _ => return Response::status(202),
    };
    let message = json!({"jsonrpc": "2.0", "id": request.json["id"], "result": result});
    let response = Response::text(format!("data: {message}\n\n")).header("content-type", "text/event-stream");
    response.ending(if page == 2 { ending } else { Ending::Whole })
}

#[test]
fn every_page_is_listed_and_half_a_reply_is_an_error() {
    let server = Mock::start(|request| paged(request, Ending::Whole));
    assert_eq!(Sandbox::new().run_mount(&over_http(&server.url), "ls tools").ok(), "t1\nt2\nt3\n");
    assert!(server.requests().iter().all(|request| request.headers["authorization"] == "Bearer hunter2"));
    assert_eq!(check_conformance(&grasp::providers::mcp::KIND, &server.url, &[]), 3);
    let secret = format!("source = 'mcp:{}/hunter2?key=hunter2'", server.url);
    drop(server);
    assert!(
        !Sandbox::new().run_mount(&secret, "ls").fails_with("cannot connect").stderr.to_string().contains("hunter2")
    );
    check_broken_replies(over_http, "ls tools", paged);
}

#[test]
fn a_busy_server_is_asked_again_but_a_tool_that_may_have_run_is_not() {
    let seen = std::sync::Mutex::new(std::collections::HashSet::new());
    let server = Mock::start(move |request| match request.json["method"].as_str() {
        Some("tools/call") => Response::status(502),
        Some(method @ ("initialize" | "tools/list")) if seen.lock().unwrap().insert(method.to_owned()) => {
            Response::status(429).header("retry-after", 0)
        }
        _ => paged(request, Ending::Whole),
    });
    assert_eq!(
        Sandbox::new().run_mount(&over_http(&server.url), "ls tools; tools/t1").fails_with("502").stdout,
        "t1\nt2\nt3\n"
    );
    assert_eq!(server.requests().iter().filter(|request| request.json["method"] == "tools/call").count(), 1);
}

fn public(name: &str) -> String {
    format!("/m:mcp:node '{}/server-{name}/dist/index.js'", installed("GRASP_TEST_MCP_PACKAGES"))
}

#[test]
#[ignore = "needs the servers that .ci/services starts"]
fn the_everything_server_works_over_stdio_and_http() {
    let script = r#"tools/echo --message 'a "b" $c'
        tools/get-sum --a 2 --b -0.5
        run --json tools/get-structured-content --location Chicago | jq -r '.structuredContent | has("humidity")'
        tools/get-tiny-image | jq -Rr 'fromjson? | .mimeType'
        prompts/args-prompt --city Oslo
        cat resources/resource/static/document/* | grep -qi server && echo read
        resources/.actions/get --uri demo://resource/dynamic/text/1 | grep -o 'Resource 1'
        search 'sum of two numbers' --scope /m/tools --max 1 | cut -d: -f1
        timeout 0.2 tools/trigger-long-running-operation --duration 5; echo $?"#;
    for mount in [public("everything") + " stdio", format!("/m:mcp:{}", installed("GRASP_TEST_MCP_URL"))] {
        assert_eq!(
            Sandbox::new().script(&[&mount], script).ok(),
            "Echo: a \"b\" $c\nThe sum of 2 and -0.5 is 1.5.\ntrue\nimage/png\nWhat's weather in Oslo?\nread\nResource 1\n\
             /m/tools/get-sum\n124\n"
        );
    }
}

#[test]
#[ignore = "needs the servers that .ci/services starts"]
fn the_filesystem_server_takes_nested_arguments_and_reports_errors() {
    let (sandbox, mount) = (Sandbox::new(), public("filesystem") + " .");
    let script = r#"tools/write_file --path a --content $'one\ntwo\n' > /dev/null
        tools/edit_file --path a --edits '{"oldText": "one", "newText": "1"}' --no-dry-run > /dev/null
        tools/read_text_file --path a --head 1; ls resources"#;
    assert_eq!(sandbox.script(&[&mount], script).ok(), "1\n");
    assert_eq!(sandbox.read("a"), "1\ntwo\n");
    assert_eq!(sandbox.script(&[&mount], "tools/read_text_file --path missing").fails_with("ENOENT").stdout, "");
    let script = "tools/read_text_file --path a && tools/write_file --path a --content x";
    assert_eq!(sandbox.script(&[&(mount + ":ro")], script).fails_with("read-only").stdout, "1\ntwo\n");
}
