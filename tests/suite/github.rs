//! `github:`, against a local server written from the REST API's documented replies.

use serde_json::{Value, json};

use crate::mock::{Ending, Mock, Request, Response, check_broken_replies, check_conformance};
use crate::support::Sandbox;

fn source(url: &str) -> String {
    format!("source = 'github:o/r'\nbase_url = '{url}/api/v3'\ntoken = 'hunter2'")
}

/// Every tenth is a pull request.
fn issue(number: usize) -> Value {
    let mut issue = json!({
        "number": number, "title": format!("Crash {number}"), "state": "open", "user": {"login": "ada"},
        "labels": [{"name": "bug"}, {"name": "ui"}], "body": "It falls over.",
        "created_at": "2024-01-02T03:04:05Z", "updated_at": "2024-02-02T03:04:05Z",
    });
    if number.is_multiple_of(10) {
        issue["pull_request"] = json!({});
    }
    issue
}

fn tree(nodes: &[(&str, &str, &str)], truncated: bool) -> Response {
    let node =
        |(path, mode, sha): &(&str, &str, &str)| json!({"path": path, "mode": mode, "sha": sha, "size": sha.len()});
    Response::json(json!({"sha": "root", "tree": Vec::from_iter(nodes.iter().map(node)), "truncated": truncated}))
}

/// A blob holds its own sha. The branch `large` has too many files to be listed at once.
fn answer(request: &Request) -> Response {
    let top =
        [("README", "100644", "hello"), ("link", "120000", "src"), ("src", "040000", "t1"), ("vendor", "160000", "c")];
    let page = request.number("page").unwrap_or(1);
    match request.url.path().trim_start_matches("/api/v3").trim_start_matches("/repos/o/r") {
        "" => Response::json(json!({"default_branch": "main"})),
        "/git/trees/main" => tree(&[&top[..], &[("src/run.sh", "100755", "true")]].concat(), false),
        "/git/trees/large" => tree(&top[..1], true),
        "/git/trees/root" => tree(&top, false),
        "/git/trees/t1" => tree(&[("run.sh", "100755", "true")], false),
        "/issues" => {
            let response = Response::json((1..=250).skip((page - 1) * 100).take(100).map(issue).collect());
            let link = format!("<?page=1>; rel=\"first\", <{}?page={}>; rel=\"next\"", request.url.path(), page + 1);
            if page < 3 { response.header("link", link) } else { response }
        }
        "/issues/7" => Response::json(issue(7)),
        "/issues/10" => Response::json(issue(10)),
        "/search/issues" => Response::json(json!({"incomplete_results": false, "items": [issue(9), issue(7)]})),
        path => path.strip_prefix("/git/blobs/").map_or(Response::status(404), Response::text),
    }
}

#[test]
fn files_are_the_same_whether_or_not_the_tree_comes_whole() {
    let server = Mock::start(answer);
    for settings in ["", "\nref = 'large'"] {
        let run = Sandbox::new().run_mount(
            &(source(&server.url) + settings),
            "cd contents; find . -printf '%p %y %m\\n'; cat README link/run.sh",
        );
        assert_eq!(
            run.ok(),
            ". d 755\n./README f 644\n./link l 777\n./src d 755\n./src/run.sh f 755\n./vendor d 755\nhellotrue"
        );
    }
    assert!(server.requests().iter().all(|request| request.headers["authorization"] == "Bearer hunter2"));
    Sandbox::new()
        .run_mount(&(source(&server.url) + "\nref = 'x'"), "ls contents")
        .fails_with("no such repository or ref");
}

#[test]
fn issues_come_from_every_page_without_pull_requests() {
    let (sandbox, server) = (Sandbox::new(), Mock::start(answer));
    assert_eq!(sandbox.run_mount(&source(&server.url), "grep -l '^State: open' issues/* | wc -l").ok(), "225\n");
    assert_eq!(server.requests().len(), 3);
    assert_eq!(check_conformance(&grasp::providers::github::KIND, "o/r", &[("base_url", &server.url)]), 227);
    assert_eq!(
        sandbox.run_mount(&source(&server.url), "cat issues/7").ok(),
        "Issue #7: Crash 7\nState: open\nAuthor: ada\nCreated: 2024-01-02T03:04:05Z\nUpdated: 2024-02-02T03:04:05Z\n\
         Labels: bug, ui\n---\nIt falls over.\n"
    );
    sandbox.run_mount(&source(&server.url), "cat issues/10").fails_with("No such file");
}

#[test]
fn a_search_cannot_name_another_repository() {
    let server = Mock::start(answer);
    let run =
        Sandbox::new().run_mount(&source(&server.url), "search 'crash OR repo:a/b' --scope /m/issues | cut -d: -f1");
    assert_eq!(run.ok(), "/m/issues/9\n/m/issues/7\n");
    assert_eq!(server.requests()[0].query("q").unwrap(), "crash or repo a b repo:o/r is:issue");
}

#[test]
fn a_spent_rate_limit_is_named() {
    let spent = |_: &Request| Response::status(403).header("x-ratelimit-remaining", 0).header("x-ratelimit-reset", 60);
    let server = Mock::start(spent);
    Sandbox::new().run_mount(&source(&server.url), "ls issues").fails_with("used up until 1970-01-01T00:01:00Z");
}

#[test]
fn half_a_page_or_a_file_is_an_error() {
    check_broken_replies(source, "ls issues", |request, ending| {
        answer(request).ending(if request.number("page") == Some(2) { ending } else { Ending::Whole })
    });
    check_broken_replies(source, "md5sum contents/README", |request, ending| {
        answer(request).ending(if request.url.path().contains("blobs") { ending } else { Ending::Whole })
    });
}
