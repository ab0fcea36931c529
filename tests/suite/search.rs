//! Ranked search, vectors, chunks and the graph.

#[cfg(feature = "net")]
use std::io::{BufRead, BufReader, Read, Write};
#[cfg(feature = "net")]
use std::net::TcpListener;
#[cfg(feature = "net")]
use std::sync::{Arc, Mutex};

#[cfg(feature = "net")]
use serde_json::{Value, json};

use crate::support::{Sandbox, project_path};

const STORE: &str = "/s:store:s.db";

fn fixture_mount() -> String {
    format!("/f:{}:ro", project_path("tests/parity/fixture").display())
}

/// Checks that the store that `mount` puts at `/s` ranks as a scan of the same files does, through changes.
pub fn compare_rankings(sandbox: &Sandbox, mount: &str) {
    let queries = "for q in 'How is the total calculated?' 'db timeouts' parcelHub Zürich; do search \"$q\" --json --scope /s; search \"$q\" -l --scope docs; done";
    let run =
        |mount: &str, script: &str| sandbox.script(&[mount, &fixture_mount()], &format!("{script}; {queries}")).ok();
    std::fs::create_dir(sandbox.path("plain")).unwrap();
    let indexed = run(mount, "cp -r /f/. .");
    assert!(indexed.lines().count() > 15);
    assert_eq!(indexed, run("/s:plain", "cp -r /f/. ."));
    let script = "echo zebra > a.txt; search zebra -l -s /s; echo yak >> a.txt; search yak -s /s; mv a.txt docs/b.txt; search yak -l -s /s
        sed -i /yak/d docs/b.txt; search yak -s /s; rm -r docs; search zebra -s /s";
    assert_eq!(sandbox.script(&[mount], script).ok(), "/s/a.txt\n/s/a.txt:2: yak\n/s/docs/b.txt\n");
    assert_eq!(
        sandbox.script(&[mount], "undo > /dev/null; search zebra; search -l runbook | head -1").ok(),
        "/s/docs/runbook.md\n"
    );
}

#[test]
fn an_index_ranks_as_a_scan_does() {
    compare_rankings(&Sandbox::new(), STORE);
}

#[test]
fn mounts_are_merged_and_one_that_is_down_is_skipped() {
    let sandbox = Sandbox::new();
    sandbox.write("a/full.md", "# Notes\n\nfiller\nrefunds for damaged parcels\n");
    sandbox.write("b/part.md", "parcels\n");
    sandbox.write("b/secret.md", "refunds for damaged parcels\n");
    sandbox.write("c.toml", "[[mount]]\npath = '/b'\nsource = 'b'\nrules = { 'secret.md' = 'hidden' }");
    let run =
        sandbox.script(&["--config=c.toml", "/a:a", "/down:store:no/folder.db"], "glean 'Refund, (damaged) parcel?'");
    assert_eq!(
        (run.status, run.stdout),
        (0, "/a/full.md:4: refunds for damaged parcels\n/b/part.md:1: parcels\n".into())
    );
    assert!(run.stderr.to_string().contains("skipped /down"));
}

/// A service that gives words with a shared meaning one dimension, and remembers the texts that it is sent.
#[cfg(feature = "net")]
fn embedding_service() -> (String, Arc<Mutex<Vec<String>>>) {
    let (listener, seen) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<Vec<String>>>::default());
    let (address, texts) = (format!("http://{}/v1", listener.local_addr().unwrap()), seen.clone());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(|stream| BufReader::new(stream.unwrap())) {
            let head: Vec<String> =
                stream.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap().parse().unwrap();
            let request: Value = serde_json::from_reader(stream.by_ref().take(length)).unwrap();
            let inputs: Vec<String> = serde_json::from_value(request["input"].clone()).unwrap();
            let vector = |text: &String| {
                [["cat", "kitten"], ["car", "vehicle"]]
                    .map(|words| words.iter().filter(|word| text.contains(*word)).count())
            };
            let data: Vec<Value> = inputs
                .iter()
                .enumerate()
                .rev()
                .map(|(index, text)| json!({"index": index, "embedding": vector(text)}))
                .collect();
            texts.lock().unwrap().extend(inputs);
            write!(stream.get_mut(), "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{}", json!({"data": data})).unwrap();
        }
    });
    (address, seen)
}

#[test]
#[cfg(feature = "net")]
fn only_changed_passages_are_embedded_and_models_never_mix() {
    let (sandbox, (address, seen)) = (Sandbox::new(), embedding_service());
    let run = |model: &str, script: &str| {
        sandbox.write(
            "c.toml",
            format!(
                "[[mount]]\npath = '/s'\nsource = 'store:s.db'\nembeddings = '{address}'\nembeddings_model = '{model}'"
            ),
        );
        (sandbox.script(&["--config=c.toml"], script).ok(), std::mem::take(&mut *seen.lock().unwrap()).len())
    };
    assert_eq!(
        run("one", "{ seq -s ' ' 200; echo; echo my cat sleeps; } > pets; echo a red car > road"),
        (String::new(), 0)
    );
    assert_eq!(run("one", "search kitten"), ("/s/pets:3: my cat sleeps\n".into(), 4));
    assert_eq!(
        run("one", "mv road street; sed -i s/sleeps/purrs/ pets; search vehicle"),
        ("/s/street:1: a red car\n".into(), 2)
    );
    assert_eq!(run("two", "search kitten"), ("/s/pets:3: my cat purrs\n".into(), 4));
}

#[test]
#[cfg(feature = "embed")]
#[ignore = "downloads a model"]
fn a_real_model_finds_by_meaning() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "c.toml",
        "[[mount]]\npath = '/s'\nsource = 'store:s.db'\nembeddings = 'sentence-transformers/all-MiniLM-L6-v2'",
    );
    let script = "echo a puppy barks > a; echo taxes are due > b; search -l -n 1 dog; search -l -n 1 money";
    let mut command = sandbox.command(&["--config=c.toml", "-c", script]);
    let passed = ["HF_", "SSL_", "HTTP", "http", "NO_PROXY"];
    command.envs(std::env::vars().filter(|(name, _)| passed.iter().any(|start| name.starts_with(start))));
    assert_eq!(crate::support::Run::of(&mut command).ok(), "/s/a\n/s/b\n");
}

#[test]
#[cfg(feature = "chunk")]
fn chunks_are_functions_types_and_sections() {
    let sandbox = Sandbox::new();
    for (name, text, listed, chunk, contents) in [
        (
            "a.rs",
            "struct S;\nimpl<T> S<T> {\n    /// Doc.\n    fn new() {}\n}\nfn main() {}\n",
            "S S.new main",
            "new",
            "    /// Doc.\n    fn new() {}\n",
        ),
        (
            "a.py",
            "class C:\n    def f(self): pass\n\n@cache\ndef g():\n    def inner(): pass\n",
            "C C.f g",
            "g",
            "@cache\ndef g():\n    def inner(): pass\n",
        ),
        ("a.js", "export const f = () => 1;\nclass K { m() {} }\n", "K K.m f", "f", "export const f = () => 1;\n"),
        ("a.ts", "interface I {}\r\ntype T = 1;\r\nfunction f(a: I) {}\r\n", "I T f", "T", "type T = 1;\r\n"),
        ("a.go", "package p\ntype O struct{}\nfunc (o *O) Sum() {}\n", "O O.Sum", "O", "type O struct{}\n"),
        (
            "a.md",
            "\u{feff}# Top\n## Set `up`\n```\n# no\n```\n## Café\n## Café\n",
            "café café~2 set-up top",
            "Set up",
            "## Set `up`\n```\n# no\n```\n",
        ),
    ] {
        sandbox.write(name, text);
        let script = format!("cd /.vfs/d/{name}/__meta__/chunks; echo *; cat '{chunk}'");
        assert_eq!(sandbox.script(&["/d:."], &script).ok(), format!("{listed}\n{contents}"));
    }
}

/// Checks edges on the store that `mount` puts at `/s`.
pub fn check_edges(sandbox: &Sandbox, mount: &str) {
    let run = |script: &str| sandbox.script(&[mount], script).ok().replace("/s/", "").replace('\n', " ");
    run(
        r"touch a b c d e x; mkedge a b uses; mkedge b c uses; mkedge d c cites; printf 'c\te\tuses\nx\ta\tuses\n' | mkedge -",
    );
    assert_eq!(
        run(
            "graph successors a; graph predecessors c; echo -; graph descendants a; echo -; echo e | graph ancestors -t uses"
        ),
        "b b d - b c e - a b c x "
    );
    assert_eq!(run("graph neighborhood c --depth 1; echo -; graph meeting_subgraph a d"), "b c d e - a b c d ");
    assert_eq!(run("cd /.vfs/s/c/__meta__/edges; echo */*/*/*"), "in/citesd in/usesb out/usese ");
    assert_eq!(run("mkdir m; mv b m/; echo new | write m/b; graph successors a m/b"), "c m/b ");
    assert_eq!(run("rm -r m; rmedge d c cites; graph predecessors c"), "");
    assert_eq!(run("undo > /dev/null; graph predecessors c"), "d m/b ");
    sandbox.script(&[mount], "mkedge a /tmp uses").fails_with("can't leave its mount");
}

#[test]
fn edges_follow_moves_and_come_back_with_undo() {
    check_edges(&Sandbox::new(), STORE);
}

#[test]
fn links_and_imports_are_edges_on_any_mount() {
    let sandbox = Sandbox::new();
    for (name, text) in [
        ("README.md", "[a](docs/my%20guide.md#top) [b](https://example.com) `[c](app/db.py)` [d](gone.md)"),
        ("docs/my guide.md", "[code](/app/main.py)"),
        ("app/main.py", "import os\nfrom . import db\nfrom app.util import x\n"),
        ("app/db.py", ""),
        ("app/util/__init__.py", ""),
        ("web/a.ts", "import { b } from './b.js';"),
        ("web/b.ts", ""),
        ("src/lib.rs", "mod a;\n"),
        ("src/a.rs", "use crate::b::Thing;\n"),
        ("src/b/mod.rs", ""),
    ] {
        sandbox.write(&format!("p/{name}"), text);
    }
    let script = "graph descendants README.md web/a.ts src/lib.rs | cut -c4- | paste -sd,";
    let expected = "app/db.py,app/main.py,app/util/__init__.py,docs/my guide.md,src/a.rs,src/b/mod.rs,web/b.ts\n";
    assert_eq!(sandbox.script(&["/s:p"], script).ok(), expected);
    assert_eq!(sandbox.script(&[STORE, "/p:p"], &format!("cp -r /p/. .; {script}")).ok(), expected);
    assert_eq!(
        sandbox.script(&[STORE], "touch gone.md; : > docs/my*; graph descendants README.md").ok(),
        "/s/docs/my guide.md\n/s/gone.md\n"
    );
}

#[test]
fn text_saved_as_utf_16_is_searched() {
    let run = Sandbox::new().script(&["/m:memfs"], "echo café noir | iconv -t utf-16 > f; search cafe");
    assert_eq!(run.ok(), "/m/f:1: café noir\n");
}
