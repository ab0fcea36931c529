//! AFS's protocol at `/rpc`, and the `afs:` mount of it.

use reqwest::Method;
use serde_json::{Value, json};

use crate::mock::{Mock, Response};
use crate::providers::random_work;
use crate::serving::{Server, TOKEN, answer};
use crate::support::Sandbox;

fn serve() -> (Sandbox, Server) {
    let sandbox = Sandbox::new();
    sandbox.write("data/lines.txt", "one\ntwo\nthree\n");
    let server = Server::http(&sandbox, "-m /data:./data -m /fixed:./data:ro -m /m:memfs");
    (sandbox, server)
}

/// The result, or the error's code.
fn rpc(server: &Server, method: &str, args: Value) -> Value {
    let (status, reply) = server.post("/rpc", json!({"method": method, "args": args}));
    assert_eq!(status, 200, "{reply}");
    if reply["success"] == true { reply["data"].clone() } else { reply["error"]["code"].clone() }
}

fn paths(result: &Value) -> Vec<&str> {
    result["data"].as_array().unwrap().iter().map(|entry| entry["path"].as_str().unwrap()).collect()
}

#[test]
fn each_write_mode_does_what_it_says() {
    let (sandbox, server) = serve();
    let write = |mode, content| rpc(&server, "write", json!(["/data/new/f", content, {"mode": mode}]));
    let patch = |op, target| write("patch", json!({"patches": [{"op": op, "target": target, "content": "+"}]}));
    assert_eq!(write("update", json!({"content": "x"})), 1);
    assert_eq!(write("create", json!({"content": "b"}))["data"]["meta"]["size"], 1);
    assert_eq!(write("create", json!({"content": "x"})), 3);
    write("append", json!({"content": "cc"}));
    write("prepend", json!({"content": "a"}));
    patch("insert_after", "a");
    assert_eq!([patch("delete", "c"), patch("delete", "x")], [5, 1]);
    assert_eq!(sandbox.read("data/new/f"), "a+bcc");
    assert_eq!(rpc(&server, "write", json!(["/fixed/f", {"content": ""}])), 2);
    assert_eq!(rpc(&server, "delete", json!(["/data/new"])), 5);
    assert_eq!(rpc(&server, "delete", json!(["/data", {"recursive": true}])), 3);
    assert_eq!(rpc(&server, "rename", json!(["/data/new/f", "/data/lines.txt"])), 3);
    assert!(sandbox.path("data/new/f").exists());
}

#[test]
fn reading_listing_and_searching_take_their_options() {
    let (sandbox, server) = serve();
    sandbox.write("data/a/deep.md", "Two words\n");
    assert_eq!(
        rpc(&server, "read", json!(["/data/lines.txt", {"startLine": 2, "endLine": -1}]))["data"]["content"],
        "two\nthree"
    );
    assert_eq!(paths(&rpc(&server, "list", json!(["/", null]))), ["/data", "/fixed", "/m"]);
    let list = |options| rpc(&server, "list", json!(["/data/", options]));
    assert_eq!(paths(&list(json!({"maxDepth": 2, "offset": 1}))), ["/data/lines.txt", "/data/a/deep.md"]);
    assert_eq!(paths(&list(json!({"maxDepth": 9, "pattern": "**/*.md"}))), ["/data/a/deep.md"]);
    assert_eq!(paths(&list(json!({"orderBy": [["path", "desc"]], "limit": 1}))), ["/data/lines.txt"]);
    assert_eq!(paths(&rpc(&server, "search", json!(["/data", "^tw."]))).len(), 2);
    assert_eq!(
        rpc(&server, "search", json!(["/data", "Tw", {"caseSensitive": true}]))["data"][0]["summary"],
        "Two words"
    );
    assert_eq!(server.post("/rpc", json!({"method": "nothing", "params": {}})).0, 400);
    assert_eq!(answer(server.request(Method::GET, "/rpc")).1["error"]["code"], 5);
}

#[test]
fn metadata_follows_its_file() {
    let (sandbox, server) = serve();
    rpc(&server, "write", json!(["/data/lines.txt", {"meta": {"owner": "ann"}}]));
    rpc(&server, "rename", json!(["/data/lines.txt", "/data/moved"]));
    assert_eq!(rpc(&server, "read", json!(["/data/moved/.meta"]))["data"]["content"]["owner"], "ann");
    assert_eq!(paths(&rpc(&server, "list", json!(["/data"]))), ["/data/moved"]);
    assert_eq!(sandbox.read("data/moved"), "one\ntwo\nthree\n");
    rpc(&server, "delete", json!(["/data/moved"]));
    assert_eq!(std::fs::read_dir(sandbox.path("data")).unwrap().count(), 0);
}

#[test]
fn actions_are_listed_and_run() {
    let (_sandbox, server) = serve();
    assert!(rpc(&server, "list", json!(["/data/lines.txt/.actions"]))["data"][0]["meta"]["inputSchema"].is_object());
    let checksum =
        |algorithm| rpc(&server, "exec", json!(["/data/lines.txt/.actions/checksum", {"algorithm": algorithm}]));
    assert_eq!(checksum("md5")["data"]["size"], 14);
    assert_eq!(checksum("crc")["success"], false);
    let archive = rpc(&server, "exec", json!(["/data/.actions/archive", {"format": "zip"}]));
    assert_eq!(rpc(&server, "read", json!([archive["data"]["outputPath"]]))["data"]["meta"]["contentType"], "base64");
}

fn mount(server: &Server, folder: &str) -> String {
    format!("/w:afs:http://:{TOKEN}@{}#{folder}:rw", server.address)
}

#[test]
fn random_work_on_another_grasp_matches_a_local_mount() {
    let (sandbox, server) = serve();
    for seed in 0..2 {
        std::fs::create_dir(sandbox.path(&format!("data/{seed}"))).unwrap();
        let script = random_work(seed, false);
        let remote = sandbox.script(&[&mount(&server, &format!("/data/{seed}"))], &script);
        assert_eq!(remote.stdout, sandbox.script(&["/w:memfs"], &script).stdout, "{}", remote.stderr);
    }
}

#[test]
fn the_mount_carries_binary_and_large_files_and_long_listings() {
    let (sandbox, server) = serve();
    (0..5100).for_each(|number| sandbox.write(&format!("data/many/{number}"), ""));
    std::os::unix::fs::symlink("many", sandbox.path("data/link")).unwrap();
    let script = r"printf '\xff\0x' > bin; od -An -tx1 bin; seq 400000 | write big; cmp big <(seq 400000)
        readlink link; rm -r link; ls many | wc -l; mount | grep -c sesame || :";
    assert_eq!(sandbox.script(&[&mount(&server, "/data")], script).ok(), " ff 00 78\nmany\n5100\n0\n");
    sandbox.script(&[&mount(&server, "/fixed")], "echo > f").fails_with("Read-only");
    sandbox.script(&[&format!("/w:afs:http://{}", server.address)], "ls").fails_with("token");
}

/// The shapes are those that AFS's own server gives for its file provider.
#[test]
fn an_empty_folder_is_a_folder_and_a_cut_listing_is_an_error() {
    let mock = Mock::start(|request| {
        let call = &request.json;
        let data = match (call["method"].as_str().unwrap(), call["args"][0].as_str().unwrap()) {
            ("list", "/many") => {
                (0..1000).map(|n| json!({"path": format!("/many/{n}"), "meta": {"size": 0}})).collect()
            }
            ("list", _) => json!([]),
            (_, path) => json!({"path": path, "meta": {"childrenCount": 0}}),
        };
        Response::json(json!({"success": true, "data": {"data": data}}))
    });
    let run =
        Sandbox::new().script(&[&format!("/w:afs:{}", mock.url)], "test -d empty && ls empty && echo yes; ls many");
    assert_eq!(run.fails_with("only the first 1000").stdout, "yes\n");
}

#[test]
fn a_folder_moves_off_the_mount_whole() {
    let (sandbox, server) = serve();
    sandbox.write("data/v/.afs/notes", "mine\n");
    std::os::unix::fs::symlink("missing", sandbox.path("data/v/link")).unwrap();
    let run = sandbox
        .script(&[&mount(&server, "/data"), "/s:store:s.db"], "mv v /s; cat /s/v/.afs/notes; readlink /s/v/link");
    assert_eq!(run.ok(), "mine\nmissing\n");
}
