//! S3: against MinIO, and against a mock for what only AWS allows.

use std::path::Path;
use std::process::Command;

use grasp::vfs::conformance::check_writing;
use serde_json::json;

use crate::mock::{Mock, Request, Response};
use crate::providers::random_work;
use crate::servers::{provider, server, unique};
use crate::support::{Run, Sandbox};

fn command(sandbox: &Sandbox, source: &str, script: &str) -> Command {
    let mut command = sandbox.command(&["-m", &format!("/s:{source}"), "-c", script]);
    command.envs(["AWS_ENDPOINT_URL", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"].map(|name| (name, server(name))));
    command
}

fn new_prefix() -> String {
    format!("s3://test/{}:rw", unique())
}

fn run(source: &str, script: &str) -> Run {
    Run::of(&mut command(&Sandbox::new(), source, script))
}

#[test]
#[ignore = "needs MinIO"]
fn it_conforms() {
    // Without it, this would go to AWS itself.
    server("AWS_ENDPOINT_URL");
    check_writing(&*provider(&format!("s3://test/{}", unique()), Path::new("."))).unwrap();
}

#[test]
#[ignore = "needs MinIO"]
fn it_behaves_as_a_folder() {
    for script in (0..4).map(|seed| random_work(seed, false)) {
        assert_eq!(run(&new_prefix(), &script).ok(), Sandbox::new().script(&["/s:memfs"], &script).ok());
    }
}

#[test]
#[ignore = "needs MinIO"]
fn large_objects_go_in_parts() {
    let script = "seq 3000000 > a; echo end >> a; cp a b; mv b c; cksum < c; head -1 c; tail -2 c; grep -c 777 c";
    assert_eq!(run(&new_prefix(), script).ok(), Sandbox::new().script(&["/s:memfs"], script).ok());
}

#[test]
#[ignore = "needs MinIO"]
fn long_listings_are_whole() {
    let script =
        "mkdir /tmp/d; touch /tmp/d/{1..1100}; cp -r /tmp/d d; ls d | wc -l; find . -type f | wc -l; rm -r d; ls";
    assert_eq!(run(&new_prefix(), script).ok(), "1100\n1100\n");
}

#[test]
#[ignore = "needs MinIO"]
fn an_open_file_is_seen_by_the_next_command() {
    let script = "exec 3> f; ls; echo a >&3; cat f; mv f g; echo b >&3; cat g; rm g; echo c >&3; exec 3>&-; ls";
    assert_eq!(run(&new_prefix(), script).ok(), "f\na\na\nb\n");
}

#[test]
#[ignore = "needs MinIO"]
fn appends_at_once_lose_nothing() {
    let (sandbox, source) = (Sandbox::new(), new_prefix());
    let start = |number| {
        command(&sandbox, &source, &format!("for i in {{1..15}}; do echo {number}-$i >> log; done")).spawn().unwrap()
    };
    assert!((0..4).map(start).collect::<Vec<_>>().iter_mut().all(|child| child.wait().unwrap().success()));
    assert_eq!(run(&source, "sort -u log | wc -l; wc -l < log").ok(), "60\n60\n");
}

#[test]
#[ignore = "needs MinIO"]
fn buckets_are_the_top_folders() {
    let script = format!(
        "b={}; mkdir $b; echo x > $b/f; ls | grep -c $b; rmdir $b 2>&1 | grep -o 'not empty'; rm $b/f; rmdir $b; ! test -e $b",
        unique()
    );
    assert_eq!(run("s3://:rw", &script).ok(), "1\nnot empty\n");
    run("s3://no-such-bucket", "ls").fails_with("no such bucket");
    run("s3://test", "echo x > f").fails_with("Read-only");
}

/// A bucket whose objects hold their own keys.
fn odd_bucket(request: &Request) -> Response {
    const KEYS: [&str; 4] = ["/lead", "a//b", "both", "both/inner"];
    let path = request.url.path();
    let Some(prefix) = request.query("prefix") else {
        return match path.strip_prefix("/b/") {
            Some(key) if KEYS.contains(&key) => Response::text(format!("{key}\n")),
            _ if path.ends_with("credentials/") || path.ends_with("token") => Response::text("role"),
            _ if path.ends_with("/role") => Response::json(
                json!({"AccessKeyId": "LEASED", "SecretAccessKey": "k", "Token": "t", "Expiration": "2999-01-01T00:00:00Z"}),
            ),
            _ => Response::status(404),
        };
    };
    let listed = |key: &&str| format!("<Contents><Key>{key}</Key><Size>{}</Size></Contents>", key.len() + 1);
    let contents: String = KEYS.iter().filter(|key| key.starts_with(&prefix)).map(listed).collect();
    Response::text(format!(
        r#"<ListBucketResult xmlns="http://s3.amazonaws.com/doc/2006-03-01/">{contents}</ListBucketResult>"#
    ))
}

#[test]
fn every_key_has_a_path() {
    let mock = Mock::start(odd_bucket);
    let settings = format!("source = 's3://b'\nendpoint = '{}'\ncredentials = 'anonymous'", mock.url);
    assert_eq!(
        Sandbox::new().run_mount(&settings, "grep -r .").ok(),
        "%2F/lead:/lead\na/%2F/b:a//b\nboth:both\nboth%2F/inner:both/inner\n"
    );
}

#[test]
fn a_hidden_folder_is_hidden_under_both_its_names() {
    let mock = Mock::start(odd_bucket);
    let source = format!("source = 's3://b'\nendpoint = '{}'\ncredentials = 'anonymous'", mock.url);
    let settings = source + "\nrules = { '/both' = 'hidden' }";
    Sandbox::new().run_mount(&settings, "cat both%2F/inner").fails_with("No such file");
}

#[test]
fn credentials_come_from_a_profile_and_from_the_instance_only_when_asked() {
    let (mock, sandbox) = (Mock::start(odd_bucket), Sandbox::new());
    let run = |more: &str| {
        sandbox.write(
            "mounts.toml",
            format!("\u{feff}[[mount]]\r\npath = '/é'\r\nsource = 's3://b'\r\nendpoint = '{}'\r\n{more}", mock.url),
        );
        Run::of(
            sandbox
                .command(&["--config", "mounts.toml", "-c", "cat /é/both"])
                .env("AWS_EC2_METADATA_SERVICE_ENDPOINT", &mock.url),
        )
    };
    let signer = || mock.requests().last().unwrap().query("X-Amz-Credential").unwrap();
    run("").fails_with("no S3 credentials");
    assert!(mock.requests().is_empty());
    sandbox
        .write("home/.aws/credentials", "\u{feff}[work]\r\naws_access_key_id = SAVED\r\naws_secret_access_key = k\r\n");
    run("profile = 'work'").ok();
    assert!(signer().starts_with("SAVED/"));
    run("credentials = 'instance'").ok();
    assert!(signer().starts_with("LEASED/"));
}
