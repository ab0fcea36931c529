//! `viking:`, against the real server, and against ones that are old or break off.

use serde_json::{Value, json};

use crate::mock::{Ending, Mock, Request, Response, check_broken_replies, installed};
use crate::support::{Run, Sandbox};

fn source(url: &str) -> String {
    format!("source = 'viking:{url}'")
}

/// Runs a script in a new folder of the real server.
fn run(script: &str) -> Run {
    let settings = format!(
        "{}\ntoken = '{}'\nmode = 'rw'",
        source(&installed("GRASP_TEST_VIKING")),
        installed("GRASP_TEST_VIKING_KEY")
    );
    let retry = "soon() { for _ in {1..200}; do eval \"$1\" 2> /dev/null && return; sleep 0.3; done; false; }";
    Sandbox::new().run_mount(
        &settings,
        &format!("{retry}\nmkdir resources/t{0} && cd resources/t{0} || exit\n{script}", fastrand::u32(..)),
    )
}

#[test]
#[ignore = "needs the servers that .ci/services starts"]
fn files_are_written_moved_and_removed_byte_for_byte() {
    let script = r"mkdir d; echo one > 'd/a b'; echo two >> 'd/a b'; printf '\xff\0\r\n' > d/.bin; printf 'a\r\n' > crlf.md; touch none.txt
        printf '\xfe' >> d/.bin; echo b >> crlf.md; mv d e; mv 'e/a b' c.txt; sed -i s/one/1/ c.txt; find . -type f; cat c.txt none.txt crlf.md; xxd -p e/.bin
        rm -r e; rm none.txt; mkdir x; rmdir x; ls -A";
    assert_eq!(
        run(script).ok(),
        "./c.txt\n./crlf.md\n./e/.bin\n./none.txt\n1\ntwo\na\r\nb\nff000d0afe\nc.txt\ncrlf.md\n"
    );
    run("cat missing /m/no-such-scope").fails_with("/m/no-such-scope: No such file");
    assert_eq!(run("f=$PWD.md; echo a > $f; echo b > $f; echo c >> $f; cat $f; rm $f").ok(), "b\nc\n");
    run("echo x > '../a b.md'").fails_with("put it in a folder");
    run("echo x > .abstract").fails_with("writes a folder's summaries itself");
}

#[test]
#[ignore = "needs the servers that .ci/services starts"]
fn folders_have_summaries_and_search_is_the_servers() {
    let script = "write cat.md 'cats purr softly'; write dog.md 'dogs bark'
        soon 'search \"cats purr\" --scope . | grep -q cat.md' && soon 'grep -q stub .overview' && cat .abstract | grep -c .";
    assert_ne!(run(script).ok(), "0\n");
}

#[test]
#[ignore = "needs the servers that .ci/services starts"]
fn a_resource_is_added_by_url() {
    let site = Mock::start(|_| Response::text("# Guide\n\nFeed the wombat.\n").header("content-type", "text/markdown"));
    let script = format!(
        "echo {0}/guide.md > written; .actions/add_resource --url {0}/guide.md --name ran | jq -r .name; write link.txt {0}
        grep -rq wombat written && grep -rq wombat ran && test -d written -a -f link.txt",
        site.url
    );
    assert_eq!(run(&script).ok(), "ran\n");
    let missing = Mock::start(|_| Response::status(404));
    run(&format!("echo {}/guide.md > lost", missing.url)).fails_with("could not add it");
}

/// A folder of 2,500 files, on a server that has `offset` or on an older one.
fn large(request: &Request, is_old: bool) -> Response {
    let node =
        |name: usize| json!({"name": name.to_string(), "size": 1, "isDir": false, "modTime": "2024-01-02T03:04:05Z"});
    let Some(limit) = request.number("node_limit") else {
        return Response::json(json!({"result": {"name": "", "isDir": true}}));
    };
    let offset = if is_old { 0 } else { request.number("offset").unwrap() };
    let page: Value = (offset..2500).take(limit).map(node).collect();
    Response::json(json!({"status": "ok", "result": page, "has_more": (!is_old).then_some(offset + limit < 2500)}))
}

#[test]
fn every_page_is_listed_and_half_a_reply_is_an_error() {
    for is_old in [false, true] {
        let server = Mock::start(move |request| large(request, is_old));
        assert_eq!(Sandbox::new().run_mount(&source(&server.url), "ls | uniq | wc -l").ok(), "2500\n");
    }
    check_broken_replies(source, "ls", |request, ending| {
        large(request, false).ending(if request.number("offset") > Some(0) { ending } else { Ending::Whole })
    });
}
