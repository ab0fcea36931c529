//! `grasp serve --http`: who is let in, OpenFS's routes, sessions, MCP and stopping.

use std::io::{self, BufReader};
use std::time::Duration;

use bstr::ByteSlice;
use grasp::providers::net::{self, Reply};
use reqwest::Method;
use serde_json::{Value, json};

use crate::serving::{Server, answer, send};
use crate::support::Sandbox;

fn serve(options: &str) -> (Sandbox, Server) {
    let sandbox = Sandbox::new();
    sandbox.write("data/notes.md", "pears and apples\n");
    let server = Server::http(&sandbox, format!("-m /data:./data {options}").trim_end());
    (sandbox, server)
}

/// Starts a streamed call, and reads up to its first output.
fn stream(server: &Server, session: &str, command: &str) -> (Reply, Value) {
    let request = server.request(Method::POST, &format!("{session}/exec")).header("accept", "application/x-ndjson");
    let mut reply = send(request.json(&json!({"command": command})));
    let first = serde_json::from_slice(reply.chunk().unwrap().unwrap().lines().next().unwrap()).unwrap();
    (reply, first)
}

fn last_line(reply: Reply) -> Value {
    serde_json::from_slice(reply.bytes().unwrap().lines().next_back().unwrap()).unwrap()
}

#[test]
fn every_route_but_the_public_ones_needs_the_token() {
    let (_sandbox, server) = serve("");
    let document = server.get("/openapi.json").1;
    let paths = document["paths"].as_object().unwrap();
    assert!(paths.len() > 20 && document["components"]["schemas"]["Call"]["properties"]["command"].is_object());
    for path in paths.keys().map(String::as_str).chain(["/mcp", "/nowhere"]).filter(|path| *path != "/health") {
        for method in [Method::GET, Method::POST, Method::DELETE] {
            assert_eq!(answer(server.bare(method.clone(), path)).0, 401, "{path}");
            assert_eq!(answer(server.bare(method, path).bearer_auth("open-sesamE")).0, 401, "{path}");
        }
    }
    assert_eq!(answer(server.bare(Method::GET, "/").header("upgrade", "websocket")).0, 401);
    assert_eq!(answer(server.bare(Method::POST, "/rpc")).1["error"]["code"], 6);
    assert_eq!(answer(server.bare(Method::GET, "/health")).1["status"], "ok");
    let page = send(server.bare(Method::GET, "/"));
    assert!(page.header("content-security-policy").unwrap().starts_with("default-src 'none'"));
}

#[test]
fn a_token_is_made_up_if_none_is_given() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&["serve", "--http", ":0", "-m", "/m:memfs"]);
    let mut child = command.stderr(std::process::Stdio::piped()).spawn().unwrap();
    let line = io::BufRead::lines(BufReader::new(child.stderr.take().unwrap())).nth(1).unwrap().unwrap();
    let (url, token) = line.split_once(" at ").unwrap().1.split_once("#token=").unwrap();
    let status = answer(net::client().unwrap().get(format!("{url}api/fs/readdir")).bearer_auth(token)).0;
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!((status, token.len()), (200, 32));
}

#[test]
fn other_web_pages_are_refused_even_with_no_auth() {
    let (sandbox, server) = serve("--no-auth --allow-host grasp.test");
    let status = |name, value: &str| answer(server.bare(Method::GET, "/api/fs/readdir").header(name, value)).0;
    for host in ["other.test", "localhost.other.test", "127.0.0.1.other.test:80"] {
        assert_eq!(status("host", host), 403);
    }
    for origin in ["http://other.test", "null", "http://127.0.0.1:1", ""] {
        assert_eq!(status("origin", origin), 403);
    }
    assert_eq!(status("sec-fetch-site", "cross-site"), 403);
    assert_eq!([status("host", "grasp.test:8"), status("origin", &format!("http://{}", server.address))], [200; 2]);
    for door in ["--http", "--9p"] {
        sandbox.run(&["serve", door, "0.0.0.0:0", "--no-auth"]).fails_with("only on a loopback address");
    }
}

#[test]
fn openfs_routes_work_on_the_tree_and_on_one_mount() {
    let (_sandbox, server) = serve("-m /kb:store:kb.db -m /fixed:./data:ro");
    let files = json!({"/docs/a b.md": "tokens expire\n", "$(x).txt": "y"});
    assert_eq!(
        server.post("/api/admin/ingest", json!({"files": files, "adapter": "sqlite"})).1,
        json!({"ingested": 2})
    );
    assert_eq!(server.get("/api/fs/read?path=/kb/docs/a%20b.md").1["content"], "tokens expire\n");
    assert_eq!(server.get("/api/fs/readdir?adapter=kb").1["entries"], json!(["$(x).txt", "docs"]));
    assert_eq!(server.get("/api/fs/exists?adapter=kb&path=../data/notes.md").1["exists"], false);
    assert_eq!(server.get("/api/admin/stats?adapter=kb").1, json!({"fileCount": 2, "totalSize": 15, "chunkCount": 2}));
    assert_eq!(server.post("/api/fs/search", json!({"query": "token"})).1["results"][0]["path"], "/kb/docs/a b.md");
    let ran =
        server.post("/api/fs/exec", json!({"command": "echo $PWD; (sleep .1; echo late) & cat no", "adapter": "kb"})).1;
    assert_eq!([&ran["stdout"], &ran["exitCode"], &ran["adapter"]], [&json!("/kb\nlate\n"), &json!(1), &json!("kb")]);

    assert_eq!(server.get("/api/fs/read?path=/data/no").0, 404);
    assert_eq!(server.get("/api/fs/read").0, 400);
    assert_eq!(server.post("/api/fs/exec", json!({})).0, 400);
    assert_eq!(server.post("/api/fs/exec", json!({"command": "ls", "adapter": "no"})).0, 400);
    for path in ["/fixed/x", "/tmp/x"] {
        assert_eq!(server.post("/api/admin/ingest", json!({"files": {path: ""}})).0, 403);
    }
}

#[test]
fn file_routes_obey_limits_and_are_audited() {
    let (sandbox, server) = serve("--audit log --max-body 1K --max-memory 10");
    assert_eq!(server.post("/api/admin/ingest", json!({"files": {"/data/a": "x".repeat(2000)}})).0, 413);
    assert!(server.get("/api/fs/read?path=/data/notes.md").1["error"].as_str().unwrap().contains("--max-memory"));
    server.post("/api/admin/ingest", json!({"files": {"/data/a": "x"}}));
    let line: Value = serde_json::from_slice(sandbox.read("log").lines().next_back().unwrap()).unwrap();
    assert_eq!((&line["actor"], &line["written"]), (&json!("http"), &json!(["/data/a"])));
}

#[test]
fn buckets_are_the_top_folders_of_a_mount() {
    let (sandbox, server) = serve("");
    let at = |route: &str| format!("/api/s3/{route}{}adapter=data", if route.contains('?') { '&' } else { '?' });
    let remove = |route| answer(server.request(Method::DELETE, &at(route))).0;
    assert_eq!(server.post(&at("buckets"), json!({"name": "b"})).0, 201);
    assert_eq!(server.get(&at("buckets")).1[0]["name"], "b");
    for key in ["x/y/1.txt", "x/2", "z"] {
        assert_eq!(server.post(&at("objects/objects/put/b"), json!({"key": key, "content": "hi"})).1["size"], 2);
    }
    assert_eq!(server.post(&at("objects/put/b"), json!({"key": "../out", "content": ""})).0, 400);
    assert_eq!(server.post(&at("objects/put/no"), json!({"key": "k", "content": ""})).0, 404);
    let names = |query| {
        let objects = server.get(&at(&format!("objects/list/b?{query}"))).1;
        objects.as_array().unwrap().iter().map(|object| object["name"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        [names(""), names("prefix=x/"), names("prefix=x&recursive=true")],
        ["x/ z", "x/2 x/y/", "x/2 x/y/1.txt"]
    );

    let link =
        |query| server.get(&at(&format!("objects/presigned-url/b?{query}"))).1["url"].as_str().unwrap().to_owned();
    let follow = |url: String| send(net::client().unwrap().get(url));
    assert_eq!(follow(link("object_name=z")).bytes().unwrap(), b"hi");
    assert_eq!(follow(link("object_name=z").replace("name=z", "name=x/2")).status(), 401);
    assert_eq!(follow(link("object_name=z&expires_in=0")).status(), 401);

    assert_eq!(remove("buckets/b"), 409);
    let routes =
        ["objects/b?object_name=x/y/1.txt", "objects/b?object_name=x/2", "objects/b?object_name=z", "buckets/b"];
    assert_eq!(routes.map(remove), [200; 4]);
    assert!(!sandbox.path("data/b").exists());
}

#[test]
fn sessions_last_are_apart_and_are_bounded() {
    let (_sandbox, server) = serve("--max-sessions 2");
    let (one, two) = (server.session(), server.session());
    server.call(&one, "x=1; cd /tmp; echo mine > f; echo ours > /data/g");
    assert_eq!(server.call(&one, "echo $x; cat f")["stdout"], "1\nmine\n");
    assert_eq!(server.call(&two, "echo $x; cat /tmp/f g")["stdout"], "\nours\n");
    assert_eq!(server.get("/api/fs/read?path=/tmp/f").0, 404);
    assert_eq!(server.post("/api/sessions", json!({})).0, 429);
    assert_eq!(answer(server.request(Method::DELETE, &two)).0, 204);
    assert_eq!(server.post(&format!("{two}/exec"), json!({"command": ":"})).0, 404);
}

#[test]
fn an_idle_session_ends_and_makes_room() {
    let (_sandbox, server) = serve("--max-sessions 1 --session-idle 1");
    let idle = server.session();
    while server.post("/api/sessions", json!({})).0 == 429 {
        std::thread::sleep(Duration::from_millis(100));
    }
    assert_eq!(server.post(&format!("{idle}/exec"), json!({"command": ":"})).0, 404);
}

#[test]
fn output_streams_and_a_busy_session_stalls_no_other() {
    let (_sandbox, server) = serve("");
    let (busy, other) = (server.session(), server.session());
    let (reply, first) = stream(&server, &busy, "echo early; while :; do :; done");
    assert_eq!(first, json!({"stdout": "early\n"}));
    assert_eq!(server.call(&other, "echo free")["stdout"], "free\n");
    server.post(&format!("{busy}/cancel"), json!({}));
    assert_eq!(last_line(reply)["exit_code"], 130);
    // Hanging up cancels too.
    drop(stream(&server, &busy, "echo early; yes"));
    assert_eq!(server.call(&busy, "cd /tmp")["cwd"], "/tmp");
}

#[test]
fn the_playground_can_complete_preview_and_diff() {
    let (_sandbox, server) = serve("-m /draft:./data:cow=memfs");
    let session = server.session();
    server.call(&session, "echo plums >> /draft/notes.md");
    assert_eq!(server.post(&format!("{session}/complete"), json!({"line": "cat é no"})).1[0]["text"], "notes.md");
    assert_eq!(server.get(&format!("{session}/entries?path=/")).1["entries"][1]["mount"], "host cow");
    assert_eq!(server.get(&format!("{session}/preview?path=/data/notes.md")).1["text"], "pears and apples\n");
    assert!(server.get("/api/changes").1[0]["diff"].as_str().unwrap().ends_with(" pears and apples\n+plums\n"));
}

#[test]
fn each_mcp_session_has_a_lasting_shell_of_its_own() {
    let (_sandbox, server) = serve("");
    let post = |session: Option<&str>, message: Value| {
        let request = server.request(Method::POST, "/mcp").header("accept", "application/json, text/event-stream");
        send(session.into_iter().fold(request, |request, id| request.header("mcp-session-id", id)).json(&message))
    };
    let open = || {
        let params =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
        let reply = post(None, json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params}));
        let id = reply.header("mcp-session-id").unwrap().to_owned();
        post(Some(&id), json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        id
    };
    let run = |id: &str, command: &str| {
        let params = json!({"name": "shell", "arguments": {"command": command}});
        post(Some(id), json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": params})).bytes().unwrap()
    };
    let (one, two) = (open(), open());
    run(&one, "x=41");
    assert!(run(&one, "echo $((x + 1))").contains_str(r#""stdout":"42\n""#));
    assert!(run(&two, "echo $((x + 1))").contains_str(r#""stdout":"1\n""#));
}

#[test]
fn sigterm_lets_a_write_finish() {
    let (sandbox, server) = serve("");
    let script = "echo begun; { until [ -e go ]; do sleep 0.01; done; seq 3; } > late";
    let (reply, _) = stream(&server, &server.session(), script);
    server.terminate();
    while std::net::TcpStream::connect(&server.address).is_ok() {
        std::thread::sleep(Duration::from_millis(10));
    }
    sandbox.write("data/go", "");
    assert_eq!(last_line(reply)["exit_code"], 0);
    assert!(server.exits_cleanly());
    assert_eq!(sandbox.read("data/late"), "1\n2\n3\n");
}
