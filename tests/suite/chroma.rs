//! `chroma:`, against the real server, and against one that breaks off.

use grasp::providers::net::{Retry, client, send};
use serde_json::{Value, json};

use crate::mock::{Ending, Response, check_broken_replies, check_conformance, installed};
use crate::support::{Run, Sandbox};

struct Collection(String);

impl Collection {
    fn new() -> Collection {
        Collection(format!("test-{}", fastrand::u64(..)))
    }

    /// Goes around grasp, as another client would.
    fn post(&self, operation: &str, body: Value) -> Value {
        let all =
            installed("GRASP_TEST_CHROMA") + "/api/v2/tenants/default_tenant/databases/default_database/collections";
        let post = |url: &str, body: &Value| -> Value {
            send(client().unwrap().post(url).json(body), Retry::Safe).unwrap().success().unwrap().json().unwrap()
        };
        let made = post(&all, &json!({"name": self.0, "get_or_create": true}));
        post(&format!("{all}/{}/{operation}", made["id"].as_str().unwrap()), &body)
    }

    fn add(&self, records: &[(String, &str, Value)]) {
        let column = |cell: fn(&(String, &str, Value)) -> Value| Value::from_iter(records.iter().map(cell));
        let (ids, documents, metadatas) =
            (column(|it| json!(it.0)), column(|it| json!(it.1)), column(|it| it.2.clone()));
        let embeddings = column(|_| json!([0, 0, 0]));
        self.post("add", json!({"ids": ids, "documents": documents, "metadatas": metadatas, "embeddings": embeddings}));
    }

    fn run(&self, settings: &str, script: &str) -> Run {
        Sandbox::new()
            .run_mount(&format!("source = 'chroma:{}/{}'\n{settings}", installed("GRASP_TEST_CHROMA"), self.0), script)
    }
}

fn chunk(page: &str, index: usize, text: &'static str) -> (String, &'static str, Value) {
    (format!("{page}__chunk_{index}"), text, json!({"page": page, "chunk_index": index, "isPublic": false}))
}

#[test]
#[ignore = "needs the servers that .ci/services starts"]
fn grep_finds_what_no_single_chunk_holds() {
    let collection = Collection::new();
    collection.add(&[
        chunk("d/split", 10, "dle\n"),
        chunk("d/split", 9, "a nee"),
        chunk("d/whole", 0, "x\n"),
        chunk("d/whole", 1, "NEEDLE needle"),
        chunk("d/none", 0, "nee\n"),
        chunk("d/none", 1, "dle"),
        chunk("nul", 0, "\0 needle\n"),
        ("plain".into(), "Needle", Value::Null),
    ]);
    let run =
        collection.run("", "cat d/split; grep -rl needle; grep -rli 'needle\\|absent' . | wc -l; grep -rc needle d");
    assert_eq!(run.ok(), "a needle\nd/split\nd/whole\nnul\n4\nd/none:0\nd/split:1\nd/whole:1\n");
    let address = format!("{}/{}", installed("GRASP_TEST_CHROMA"), collection.0);
    assert_eq!(check_conformance(&grasp::providers::chroma::KIND, &address, &[]), 5);
}

#[test]
#[ignore = "needs the servers that .ci/services starts"]
fn files_and_chunks_come_from_every_page_under_other_keys() {
    let collection = Collection::new();
    let record = |file: String, index: usize| (format!("{file}#{index}"), "x\n", json!({"file": file, "part": index}));
    let records = (0..700).flat_map(|index| [record("long".into(), index), record(format!("many/{index}"), 0)]);
    collection.add(&Vec::from_iter(records));
    let run = collection.run("page_key = 'file'\nchunk_key = 'part'", "wc -l < long; ls many | wc -l");
    assert_eq!(run.ok(), "700\n700\n");
}

#[test]
#[ignore = "needs the servers that .ci/services starts"]
fn writes_last_and_keep_what_other_clients_rely_on() {
    let collection = Collection::new();
    let tree = ("__path_tree__".into(), r#"{"/old": {"isPublic": false, "groups": []}}"#, Value::Null);
    collection.add(&[chunk("old", 0, "one\n"), tree]);
    let script =
        "mkdir -p a/empty; seq 2000 > a/long; seq 2001 3000 >> a/long; seq 2000 > short; echo s > short; touch a/none
        echo two >> old; sed -i s/one/1/ old; mv old a/kept; mv a b; echo x > gone; rm gone; test -d b/empty";
    collection.run("mode = 'rw'", script).ok();
    let run = collection.run("", "find . -type f; seq 3000 | cmp - b/long; cat short b/kept b/none");
    assert_eq!(run.ok(), "./b/kept\n./b/long\n./b/none\n./short\ns\n1\ntwo\n");
    assert_eq!(collection.post("get", json!({"where": {"page": "b/kept"}}))["metadatas"][0]["isPublic"], false);
    let tree = collection.post("get", json!({"ids": ["__path_tree__"]}));
    let tree: Value = serde_json::from_str(tree["documents"][0].as_str().unwrap()).unwrap();
    assert!(tree.as_object().unwrap().len() == 4 && tree["/b/kept"]["isPublic"] == false, "{tree}");
    collection.run("mode = 'rw'", r"printf '\xff' > binary").fails_with("only UTF-8");
    collection.run("", "echo x > y").fails_with("Read-only");
}

#[test]
#[ignore = "needs the servers that .ci/services starts"]
fn search_embeds_the_query_with_the_mounts_model() {
    let collection = Collection::new();
    collection.run("", "ls").fails_with("does not exist");
    let model =
        format!("mode = 'rw'\nembeddings = '{}'\nembeddings_model = 'stub'", installed("GRASP_TEST_EMBEDDINGS"));
    let script =
        "write pets/cat 'cats purr softly'; write pets/dog 'dogs bark'; write car 'engines purr softly at night'
        search 'purr softly at night' --scope /m --max 1; search 'purr softly at night' --scope /m/pets --max 1";
    assert_eq!(
        collection.run(&model, script).ok(),
        "/m/car:1: engines purr softly at night\n/m/pets/cat:1: cats purr softly\n"
    );
    collection.run("mode = 'rw'", "echo x > y").fails_with("names no model");
}

#[test]
fn half_a_reply_is_an_error() {
    check_broken_replies(
        |url| format!("source = 'chroma:{url}/docs'"),
        "ls",
        |request, ending| {
            if request.method == "GET" {
                return Response::json(json!({"id": "1"}));
            }
            let ending = if request.json["offset"] == 0 { Ending::Whole } else { ending };
            let ids = (0..request.json["limit"].as_u64().unwrap()).map(|id| id.to_string());
            Response::json(json!({"ids": Vec::from_iter(ids)})).ending(ending)
        },
    );
}
