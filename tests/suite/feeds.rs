//! `feed:`, against a local server written from the formats' documents.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use crate::mock::{Ending, Mock, Response, check_broken_replies, check_conformance};
use crate::support::Sandbox;

fn source(url: &str) -> String {
    format!("source = 'feed:{url}/feed'")
}

fn rss(items: &[(&str, &str, &str)]) -> String {
    let item = |(id, title, body): &(&str, &str, &str)| {
        format!(
            "<item><guid>{id}</guid><title>{title}</title><link>https://example.com/{id}</link>\
             <pubDate>Tue, 02 Jan 2024 03:04:05 GMT</pubDate><description>{body}</description></item>"
        )
    };
    format!(
        "<rss version='2.0'><channel><title>News</title>{}</channel></rss>",
        String::from_iter(items.iter().map(item))
    )
}

#[test]
fn each_item_is_a_file() {
    let items = [("1", "Hello, World!", "a &amp; b"), ("2", "hello world", "x"), ("3", "../", "y")];
    let server = Mock::start(move |_| Response::text(rss(&items)));
    assert_eq!(
        Sandbox::new().run_mount(&source(&server.url), "ls; cat hello-world.txt; date -r untitled.txt +%F").ok(),
        "hello-world-2.txt\nhello-world.txt\nuntitled.txt\n\
         Title: Hello, World!\nLink: https://example.com/1\nDate: 2024-01-02T03:04:05Z\n\na & b\n2024-01-02\n"
    );
    assert_eq!(server.requests().len(), 1);
    assert_eq!(check_conformance(&grasp::providers::feed::KIND, &server.url, &[]), 3);
}

#[test]
fn every_page_is_read_and_credentials_stay_with_their_host() {
    let atom = |id: &str, next: &str| {
        let entry = format!("<entry><id>{id}</id><title>{id}</title><content>text</content></entry>");
        Response::text(format!("<feed xmlns='http://www.w3.org/2005/Atom'>{next}{entry}</feed>"))
    };
    let other = Mock::start(move |_| atom("three", ""));
    let link = format!("<{}/last>; rel=\"next\"", other.url);
    let server = Mock::start(move |request| match request.number("page") {
        None => atom("one", "<link rel='next' href='?page=2'/>"),
        Some(_) => atom("two", "").header("link", &link),
    });
    let settings = source(&server.url) + "\ntoken = 'hunter2'";
    assert_eq!(Sandbox::new().run_mount(&settings, "ls").ok(), "one.txt\nthree.txt\ntwo.txt\n");
    assert_eq!(server.requests()[1].headers["authorization"], "Bearer hunter2");
    assert!(!other.requests()[0].headers.contains_key("authorization"));
}

#[test]
fn json_lists_are_named_by_a_field_or_by_position() {
    let server = Mock::start(|_| Response::json(json!({"data": {"posts": [{"t": "A b"}, {"n": 1}, {"n": 1}]}})));
    let settings = source(&server.url) + "\nitems = 'data.posts'\nname_field = 't'";
    let run = Sandbox::new().run_mount(&settings, "ls; jq .n item-1.json");
    assert_eq!(run.ok(), "a-b.json\nitem-1.json\nitem-2.json\n1\n");
    Sandbox::new().run_mount(&source(&server.url), "ls").fails_with("set items");
}

#[test]
fn an_unchanged_feed_is_not_sent_again() {
    let server = Mock::start(|request| match request.headers.get("if-none-match") {
        Some(tag) if tag == "\"v1\"" => Response::status(304),
        _ => Response::text(rss(&[("1", "a", "")])).header("etag", "\"v1\""),
    });
    let run = Sandbox::new().run_mount(&source(&server.url), "ls; .actions/refresh | jq .items; ls");
    assert_eq!(run.ok(), "a.txt\n1\na.txt\n");
    assert!(server.requests()[1].headers.contains_key("if-none-match"));
}

#[test]
fn a_watcher_hears_of_items_that_come_change_and_go() {
    let asked = AtomicUsize::new(0);
    let server = Mock::start(move |_| match asked.fetch_add(1, Ordering::Relaxed) {
        0 => Response::text(rss(&[("1", "a", "old"), ("2", "b", "")])),
        _ => Response::text(rss(&[("3", "c", ""), ("1", "renamed", "new")])),
    });
    let settings = source(&server.url) + "\npoll = '100ms'\ncache = '1h'";
    let script = r#"timeout 20 events -n 3 /m | jq -r '"\(.type) \(.path)"'; tail -1 a.txt"#;
    assert_eq!(
        Sandbox::new().run_mount(&settings, script).ok(),
        "write /m/a.txt\ncreate /m/c.txt\nremove /m/b.txt\nnew\n"
    );
}

#[test]
fn a_cached_feed_is_read_while_its_server_is_down() {
    let (sandbox, server) = (Sandbox::new(), Mock::start(|_| Response::text(rss(&[("1", "a", "kept")]))));
    let settings = source(&server.url) + "\ncache_file = 'cache.db'";
    assert_eq!(sandbox.run_mount(&settings, "tail -qn1 *").ok(), "kept\n");
    drop(server);
    let run = sandbox.run_mount(&settings, "tail -qn1 *");
    assert!(run.status == 0 && run.stdout == "kept\n" && run.stderr.to_string().contains("cached copy"), "{run:?}");
}

#[test]
fn half_a_feed_is_an_error() {
    fn whole() -> String {
        rss(&[("1", "a", ""), ("2", "b", ""), ("3", "c", "")])
    }
    check_broken_replies(source, "ls", |_, ending| Response::text(whole()).ending(ending));
    // With no length to go by, only the text shows that it was cut.
    for cut in [whole().len() / 2, whole().rfind("<item>").unwrap()] {
        let server = Mock::start(move |_| Response::text(&whole()[..cut]).ending(Ending::Whole));
        Sandbox::new().run_mount(&source(&server.url), "ls").fails_with("not a whole feed");
    }
}

#[test]
fn numbers_keep_their_digits() {
    let server = Mock::start(|_| Response::text(r#"[{"n":12345678901234567890123,"f":[1.10]}]"#.to_owned()));
    let item = Sandbox::new().run_mount(&source(&server.url), "cat *").ok();
    assert_eq!(item, "{\n  \"n\": 12345678901234567890123,\n  \"f\": [\n    1.10\n  ]\n}\n");
}
