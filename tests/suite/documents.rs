//! JSON, YAML and TOML documents as trees.

use grasp::vfs::conformance::check_reading;

use crate::servers::provider;
use crate::support::{Run, Sandbox};

const JSON: &str = r#"{
  "name": "café",
  "big": 12345678901234567890.10,
  "a/b": {"port": 80, "on": true},
  "list": [
    1,
    2,
    3
  ]
}
"#;

const YAML: &str = "# top
name: café  # why
big: 12345678901234567890.10
a/b:
  # the port
  port: 80
  \"on\": true
list:
  - 1
  - 2
  - 3
";

const TOML: &str = "# top
name = \"café\"  # why
big = 12345678901234567890.10
list = [1, 2, 3]

[\"a/b\"]
# the port
port = 80
on = true
";

const SAMPLES: [(&str, &str); 3] = [("d.json", JSON), ("d.yaml", YAML), ("d.toml", TOML)];

/// Runs a script on a document, and returns the run and the document's new text.
fn change(name: &str, text: &str, script: &str) -> (Run, String) {
    let sandbox = Sandbox::new();
    sandbox.write(name, text);
    (sandbox.script(&[&format!("/d:doc:{name}:rw")], script), sandbox.read(name).to_string())
}

#[track_caller]
fn edited(name: &str, text: &str, script: &str) -> String {
    let (run, text) = change(name, text, script);
    run.ok();
    text
}

fn as_on_windows(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

#[test]
fn each_language_reads_the_same_however_it_was_saved() {
    let values = "a%2Fb/on:true\na%2Fb/port:80\nbig:12345678901234567890.10\nlist/0:1\nlist/1:2\nlist/2:3\nname:café\n";
    for (name, text) in SAMPLES {
        let sandbox = Sandbox::new();
        sandbox.write(name, text);
        assert_eq!(check_reading(&*provider(&format!("doc:{name}"), &sandbox.path(""))).unwrap(), 7);
        sandbox.script(&[&format!("/d:doc:{name}")], "rm name").fails_with("Read-only");
        for text in [text, &as_on_windows(text)] {
            assert_eq!(change(name, text, "grep -r .").0.ok(), values);
        }
    }
}

#[test]
fn a_change_touches_nothing_else() {
    for (name, text) in SAMPLES {
        let script = "echo thé > name; sed -i s/80/8080/ a*/port; mv big huge";
        let expected = text.replace("café", "thé").replace("80", "8080").replace("big", "huge");
        assert_eq!(edited(name, text, script), expected);
        assert_eq!(edited(name, &as_on_windows(text), script), as_on_windows(&expected));
        assert_eq!(edited(name, text, "echo 4 > list/3; echo x > a%2Fb/new; rm list/3 a*/new"), text);
    }
}

#[test]
fn types_are_kept_or_the_write_is_refused() {
    for (name, text) in SAMPLES {
        assert!(edited(name, text, "echo 12 > name").contains("\"12\""));
        for (script, words) in [("echo high > a%2Fb/port", "must be a number"), ("echo 9 > list/7", "next item is 3")] {
            let (run, after) = change(name, text, script);
            run.fails_with(words);
            assert_eq!(after, text);
        }
    }
    change("d.yaml", "a: &x 1\nb: *x\n", "echo 2 > a").0.fails_with("alias");
    change("d.json", "{\"a\":\n}", "ls").0.fails_with("line 2");
}

#[test]
fn one_rm_takes_the_items_that_it_names() {
    for (name, text) in SAMPLES {
        assert_eq!(change(name, text, "rm list/0 list/1; cat list/*; rm list/*; ls list").0.ok(), "3\n");
        for script in ["mv list/0 list/1 a%2Fb", "find list -name '[01]' -delete", "bind /d /b; rm /b/list/[01]"] {
            assert_eq!(change(name, text, &format!("{script}; cat list/*")).0.ok(), "3\n", "{script}");
        }
    }
}

#[test]
fn yaml_is_edited_in_each_of_its_styles() {
    for (before, script, after) in [
        ("a: |\n  x\n  y\n\n# c\nb: 1\n", "echo z > a", "a: z\n\n# c\nb: 1\n"),
        ("a:\nb: 'it''s' # c\n", "echo 1 > a; echo \"o'k\" > b", "a: 1\nb: 'o''k' # c\n"),
        ("- a: 1\n  b: 2\n- [x, y]\n", "rm 0/a 1/0; echo no > 0/c", "- b: 2\n  c: \"no\"\n- [y]\n"),
        ("a:\n- 1\nb: 2\n---\nc: 3", "rm 0/a/0; echo 4 > 1/d", "a:\n  []\nb: 2\n---\nc: 3\nd: 4"),
        ("# empty\n", "mkdir a; echo 1 > a/b", "# empty\na: {b: 1}\n"),
    ] {
        assert_eq!(edited("d.yaml", before, script), after);
    }
}

#[test]
fn random_work_gives_what_it_gives_in_a_folder() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut script = String::new();
    for step in 0..150 {
        let [a, b] = [(); 2].map(|()| ["x", "y", "x/x", "x/y", "a%2Fb/x", "a%2Fb/x/y"][random.usize(..6)]);
        let commands =
            [format!("mkdir {a}"), format!("echo v{step} > {a}"), format!("rm -r {a}"), format!("mv -T {a} {b}")];
        script += &format!("{{ {}; }} 2> /dev/null; echo {step} $?\n", commands[random.usize(..4)]);
    }
    for (name, text) in SAMPLES {
        let on_copy = change(name, text, &format!("cp -r . /tmp/d; cd /tmp/d\n{script}grep -r .")).0.ok();
        assert_eq!(change(name, text, &format!("{script}grep -r .")).0.ok(), on_copy, "{name}");
    }
}

#[test]
fn a_loop_removes_the_items_that_it_names() {
    for script in
        ["for f in l/[01]; do rm $f; done", "find l -name '[01]' -exec rm {} \\;", "echo l/[01] | xargs -n1 rm"]
    {
        assert_eq!(edited("d.json", r#"{"l":["a","b","c","d"]}"#, script), r#"{"l":["c","d"]}"#);
    }
}

#[test]
fn a_copy_keeps_arrays_and_types_or_is_refused() {
    let text = r#"{"l": ["1"], "v": "1.10"}"#;
    assert_eq!(edited("d.json", text, "cp -r l m"), r#"{"l": ["1"], "v": "1.10", "m": ["1"]}"#);
    let sandbox = Sandbox::new();
    sandbox.write("d.json", text);
    for script in ["mv v w", "cp v w", "cp -r l m"] {
        sandbox.script(&["/d:doc:d.json:cow=memfs"], script).fails_with("would lose its type");
    }
}

#[test]
fn a_value_saved_on_windows_is_the_same_value() {
    let script = r"printf 'eu\r\n' > z; printf '\357\273\2776\r\n' > n";
    assert_eq!(edited("d.json", r#"{"z": "us", "n": 5}"#, script), r#"{"z": "eu", "n": 6}"#);
}

#[test]
fn yq_keeps_how_a_file_was_saved_and_what_is_text() {
    let sandbox = Sandbox::new();
    sandbox.write("d/a.toml", as_on_windows("a = 1\nb = 2\n"));
    sandbox.script(&["/d:d"], "yq -i .a=5 a.toml").ok();
    assert_eq!(sandbox.read("d/a.toml"), as_on_windows("a = 5\nb = 2\n"));
    let script = r#"yq -ny '["0b11", "1_0.5", "+1_0", "2001-12-14T21:59:43Z", "1.2.3"]'; echo -.Inf | yq '. < 0'"#;
    let printed = "- \"0b11\"\n- \"1_0.5\"\n- \"+1_0\"\n- \"2001-12-14T21:59:43Z\"\n- 1.2.3\ntrue\n";
    assert_eq!(sandbox.script(&["/d:d"], script).ok(), printed);
}

#[test]
fn a_yaml_value_keeps_its_tag_its_anchor_and_its_style() {
    let old = "a: !Ref foo\nb: &y 'foo'\nc: |  # run\n  foo\n\n   more\nd: 2020-01-01\ne: 0644\nf: {}\n";
    let script = "sed -i s/foo/bar/ a b c; echo 2021-02-02 > d; echo 0755 > e; mv a a2";
    let new =
        old.replace("foo", "bar").replace("2020-01-01", "2021-02-02").replace("0644", "0755").replace("a:", "a2:");
    assert_eq!(edited("d.yaml", old, script), new);
    for script in ["cp a g", "mv a f"] {
        change("d.yaml", old, script).0.fails_with("lose its tags");
    }
}

#[test]
fn items_keep_their_names_while_a_loop_reads_them() {
    let script = "grep -rl '[ab]' l | while read -r item; do rm $item; done";
    assert_eq!(edited("d.json", r#"{"l": ["a", "b", "c"]}"#, script), r#"{"l": ["c"]}"#);
}

#[test]
fn a_whole_value_gets_past_no_rule() {
    let sandbox = Sandbox::new();
    sandbox.write("d.json", "{}");
    sandbox.write("c.toml", "[[mount]]\npath = '/d'\nsource = 'doc:d.json'\nmode = 'rw'\nrules = { admin = 'ro' }");
    sandbox.script(&["--config=c.toml"], r#"echo '{"admin": true}' > user"#).fails_with("one at a time");
    assert_eq!(sandbox.read("d.json"), "{}");
}

#[test]
fn an_overlay_checks_values_as_they_are_written_and_applies_items_in_order() {
    let sandbox = Sandbox::new();
    sandbox.write("d.json", r#"{"n": 1, "l": [0, 1, 2, 3, 4, 5, 6, 7, 8]}"#);
    let run = |script| sandbox.script(&["--admin", "/d:doc:d.json:cow=memfs"], script);
    run("echo abc > n").fails_with("must be a number");
    run("rm n; echo abc > n").fails_with("has been removed");
    run("echo 9 > l/9; echo 10 > l/10; changes apply").ok();
    assert!(sandbox.read("d.json").ends_with(b"8, 9, 10]}"));
}
