//! The store: files, versions, undo, the index, and what survives other processes and sudden death.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use grasp::providers::store;
use grasp::vfs::conformance::check_writing;

use crate::support::{Run, Sandbox, project_path};
use crate::{parity, providers};

const STORE: &str = "/s:store:s.db";

fn on_store(sandbox: &Sandbox, script: &str) -> Run {
    sandbox.script(&[STORE], script)
}

#[test]
fn it_conforms() {
    let sandbox = Sandbox::new();
    check_writing(&store::opener("s.db", &sandbox.path("")).unwrap()().unwrap()).unwrap();
}

#[test]
fn it_behaves_as_a_folder() {
    providers::compare_with_a_folder(&|| "store:s.db".into(), true);
}

#[test]
fn parity_on_a_store() {
    parity::compare(Some(&|| "store:s.db".into()), 7);
}

#[test]
fn each_overwrite_and_removal_leaves_a_version() {
    let sandbox = Sandbox::new();
    on_store(&sandbox, "echo one > f; echo two > f; chmod 600 f; sed -i s/two/three/ f; mv f g; rm g").ok();
    assert_eq!(
        on_store(&sandbox, "versions f | cut -f1,3; cat /.vfs/s/f/__meta__/versions/*").ok(),
        "1\t4\n2\t4\n3\t6\none\ntwo\nthree\n"
    );
    assert_eq!(
        on_store(&sandbox, "grep -r t . || find . -type f; restore g; restore f 1; cat f g").ok(),
        "one\nthree\n"
    );
    assert_eq!(on_store(&sandbox, "restore f; cat f").ok(), "three\n");
    on_store(&sandbox, "restore f 9").fails_with("no version 9");
}

#[test]
fn a_removed_folder_comes_back_with_what_it_last_held() {
    let sandbox = Sandbox::new();
    on_store(&sandbox, "mkdir -p d/e; echo 1 > d/e/kept; echo 2 > d/gone").ok();
    on_store(&sandbox, "rm d/gone").ok();
    on_store(&sandbox, "rm -r d").ok();
    assert_eq!(on_store(&sandbox, "restore d; grep -r . d").ok(), "d/e/kept:1\n");
}

#[test]
fn undo_walks_back_run_by_run() {
    let sandbox = Sandbox::new();
    let show = || on_store(&sandbox, "find . -mindepth 1 -printf '%p %m %n\\n'; grep -r . . || true").ok();
    let mut states = Vec::new();
    for script in [
        "mkdir d; echo a > d/f; ln d/f g",
        "echo b >> g; chmod 600 g",
        "mv d e; echo c > g; rm e/f",
        "rm -r e g; ln -s x e",
    ] {
        states.push(show());
        on_store(&sandbox, script).ok();
    }
    for state in states.iter().rev() {
        on_store(&sandbox, "undo").ok();
        assert_eq!(&show(), state);
    }
    on_store(&sandbox, "undo").fails_with("nothing to undo");
}

#[test]
fn undo_keeps_to_its_user_and_refuses_after_another_has_written() {
    let sandbox = Sandbox::new();
    let as_other = |script| sandbox.script(&[STORE, "--env=USER=other"], script);
    on_store(&sandbox, "echo mine > f; echo mine > g").ok();
    as_other("undo").fails_with("nothing to undo");
    as_other("echo theirs >> f").ok();
    on_store(&sandbox, "undo").fails_with("/s/f: it has been changed since");
    assert_eq!(on_store(&sandbox, "cat f g").ok(), "mine\ntheirs\nmine\n");
    as_other("undo").ok();
    assert_eq!(on_store(&sandbox, "undo; ls").ok(), "/s/f\n/s/g\n");
}

#[test]
fn versions_share_blocks_and_pruning_gives_space_back() {
    let sandbox = Sandbox::new();
    let size = || std::fs::metadata(sandbox.path("s.db")).unwrap().len();
    on_store(&sandbox, "head -c 1500000 /dev/urandom | base64 > f").ok();
    let (first, sum) = (size(), on_store(&sandbox, "sed 100d f | cksum").ok());
    on_store(&sandbox, "sed -i 100d f; cp f copy").ok();
    assert!(size() < first * 2, "{first} grew to {}", size());
    on_store(&sandbox, "versions --prune .").fails_with("only an admin");
    assert_eq!(sandbox.script(&[STORE, "--admin"], "versions --prune . > /dev/null; cksum < f").ok(), sum);
    sandbox.script(&[STORE, "--admin"], "rm f copy; versions --prune .").ok();
    assert!(size() < first / 8, "{first} shrank only to {}", size());
}

#[test]
fn what_is_no_store_of_ours_is_refused_untouched() {
    let sandbox = Sandbox::new();
    let refused = |words| {
        let before = sandbox.read("s.db");
        on_store(&sandbox, "echo x > f").fails_with(words);
        assert!(sandbox.read("s.db") == before);
        std::fs::remove_file(sandbox.path("s.db")).unwrap();
    };
    let sql = |statement| rusqlite::Connection::open(sandbox.path("s.db")).unwrap().execute_batch(statement).unwrap();
    sql("CREATE TABLE orders (id)");
    refused("not a grasp store");
    sandbox.write("s.db", "plain text, and long enough to have a header in it".repeat(9));
    refused("not an SQLite database");
    on_store(&sandbox, "ls").ok();
    sql("UPDATE grasp_meta SET format = 2");
    refused("format 2");
}

#[test]
fn a_store_of_format_1_opens_whole() {
    let sandbox = Sandbox::new();
    sandbox.write("s.db", std::fs::read(project_path("tests/stores/format-1.db")).unwrap());
    let script = std::fs::read_to_string(project_path("tests/stores/show.sh")).unwrap();
    assert_eq!(
        on_store(&sandbox, &script).ok(),
        std::fs::read_to_string(project_path("tests/stores/format-1.txt")).unwrap()
    );
}

/// Checks that `processes` appending at once to the store that `mount` names lose nothing.
pub fn append_at_once(sandbox: &Sandbox, mount: &str, processes: usize) {
    let script = r#"for i in {1..40}; do echo "$0 $i" >> log; echo $i > "own$0"; done"#;
    let start = |number: usize| sandbox.command(&["-m", mount, "-c", script, &number.to_string()]).spawn().unwrap();
    assert!((0..processes).map(start).collect::<Vec<_>>().iter_mut().all(|child| child.wait().unwrap().success()));
    assert_eq!(
        sandbox.script(&[mount], "sort -u log | wc -l; wc -l < log; cat own* | uniq").ok(),
        format!("{0}\n{0}\n40\n", processes * 40)
    );
}

#[test]
fn processes_append_at_once() {
    append_at_once(&Sandbox::new(), STORE, 4);
}

/// Searches whose output must not depend on the index.
fn searches(random: &mut fastrand::Rng, words: &[&str]) -> String {
    let mut script = String::new();
    for _ in 0..40 {
        let (a, b) = (words[random.usize(..words.len())], words[random.usize(..words.len())]);
        let part: String = a.chars().skip(random.usize(..2)).take(random.usize(1..7)).collect();
        let pattern = [
            part,
            format!("{a}|{b}"),
            format!("{a}.*{b}"),
            format!("^{a} [0-9]+"),
            a.to_uppercase(),
            format!("({a})?{b}"),
        ];
        let tool = ["grep -rE", "rg --sort=path"][random.usize(..2)];
        let options =
            ["", "-n", "-in", "-c", "-vc", "-l", "--files-without-match", "-nw", "-n -C1", "-ob", "-m1", "-ic"];
        let folder = [".", "d1", "d2/"][random.usize(..3)];
        script += &format!(
            "{tool} {} '{}' {folder} 2>&1 | cksum\n",
            options[random.usize(..options.len())],
            pattern[random.usize(..pattern.len())]
        );
    }
    script
}

/// Checks that the store that `mount` puts at `/s` searches as a plain folder does, through many kinds of write.
pub fn compare_searches(sandbox: &Sandbox, mount: &str) {
    let words = ["quorum_lost", "Straße", "ÉCLAIR", "kelvin", "\u{212a}elvin", "ab", "tcp_v4_connect", "東京都"];
    let mut random = fastrand::Rng::with_seed(3);
    for file in 0..160 {
        let mut text = String::new();
        for line in 0..[0, 3, 40, 900][file % 4] {
            let rare = if random.usize(..150) == 0 { words[random.usize(..words.len())] } else { "filler" };
            text += &format!(
                "{rare} {line} {}\n",
                if random.usize(..90) == 0 { words[random.usize(..words.len())] } else { "and so on" }
            );
        }
        text += ["", "quorum_lost\0binary", &"long ".repeat(30_000), "no line feed quorum_"]
            [if file % 23 < 4 { file % 23 } else { 0 }];
        sandbox.write(&format!("plain/d{}/f{file}", file % 3), text);
    }
    sandbox.script(&[mount, "/plain:plain"], "cp -a /plain/. /s").ok();
    let writes = "echo lost >> d0/f3; cp d0/f3 d1/copy; echo kelvin >> d1/copy; sed -i 's/filler 7/ab 7/' d1/f7; truncate -s 5000 d2/f11
        mv d0 d1/moved; rm d2/f23; for i in {1..140}; do echo \"Straße $i\" > d2/new$i; done";
    for step in ["", writes] {
        let script = format!("{step}\n{}", searches(&mut random, &words));
        let (expected, found) = (sandbox.script(&["/s:plain"], &script).ok(), sandbox.script(&[mount], &script).ok());
        let commands = script.lines().filter(|line| line.ends_with("cksum"));
        assert_eq!(commands.zip(expected.lines().zip(found.lines())).find(|(_, (a, b))| a != b), None);
    }
}

#[test]
fn the_index_changes_no_result() {
    compare_searches(&Sandbox::new(), STORE);
}

#[test]
fn acknowledged_writes_survive_kill_9() {
    let rounds = std::env::var("GRASP_TEST_KILLS").map_or(8, |count| count.parse().unwrap());
    let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(9));
    let script =
        r#"for ((i = 0; ; i++)); do seq -f "needle-$0-$i-%g" 300 > "f$0-$i"; echo "$0-$i" >> log; echo "$0-$i"; done"#;
    for round in 0..rounds {
        let mut child =
            sandbox.command(&["-m", STORE, "-c", script, &round.to_string()]).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        let mut acknowledged: Vec<String> = lines.by_ref().take(random.usize(1..30)).collect();
        std::thread::sleep(std::time::Duration::from_micros(random.u64(..3000)));
        child.kill().and_then(|()| child.wait()).unwrap();
        acknowledged.extend(lines);
        let check = format!(
            r#"for n in {}; do grep -qx $n log && [ "$(grep -rlx "needle-$n-300" .)" = "./f$n" ] || echo "lost $n"; done
            [ $(grep -r needle-{round}- . | wc -l) = $(cat f{round}-* | wc -l) ]"#,
            acknowledged.join(" ")
        );
        assert_eq!(on_store(&sandbox, &check).ok(), "");
    }
}

#[test]
fn a_full_disk_fails_the_write_and_keeps_the_rest() {
    let sandbox = Sandbox::new();
    let script = r#"for ((i = 0; ; i++)); do head -c 90000 /dev/urandom | base64 > f$i && echo "end-$i" >> f$i || exit; echo $i; done"#;
    // A limit on the size of files fails writes as a full disk does, and needs no rights to set up.
    let limited = r#"trap '' XFSZ; ulimit -f 4096; exec "$@""#;
    let mut command = std::process::Command::new("sh");
    let run = Run::of(sandbox.prepare(command.args([
        "-c",
        limited,
        "sh",
        env!("CARGO_BIN_EXE_grasp"),
        "-m",
        STORE,
        "-c",
        script,
    ])));
    let count = run.fails_with("write error").stdout.to_string().lines().count();
    assert!(count > 3);
    assert_eq!(
        on_store(&sandbox, "grep -r '^end-' . | wc -l; cat f* | grep -c '^end-'").ok(),
        format!("{count}\n{count}\n")
    );
}

#[test]
fn with_no_mounts_memory_lasts_and_the_folder_is_read_only() {
    let sandbox = Sandbox::new();
    sandbox
        .script(&[], "echo note > /memory/a; echo x > here")
        .fails_with("Read-only file system (writable: /memory, /tmp;");
    assert_eq!(sandbox.script(&[], "cat /memory/a; find /data -name '*.db*'").ok(), "note\n");
}

#[test]
fn an_index_does_not_hide_a_byte_order_mark_from_rg() {
    let sandbox = Sandbox::new();
    let fill = r"printf '\357\273\277hello\n' > f; for i in {1..140}; do seq $i $((i + 1200)) > n$i; done";
    sandbox.script(&["/s:store:s.db"], fill).ok();
    assert_eq!(sandbox.script(&["/s:store:s.db"], "rg -b '^hello' .").ok(), "./f:0:hello\n");
}

#[test]
fn edits_of_one_file_by_several_processes_all_count() {
    let sandbox = Sandbox::new();
    let run = |script: &str| sandbox.script(&["/s:store:s.db"], script).ok();
    run("printf '%s todo\\n' {a,b}{10..39} > f");
    std::thread::scope(|scope| {
        for own in ["a", "b"] {
            scope.spawn(move || run(&format!(r#"for k in {own}{{10..39}}; do edit f --old "$k todo" --new $k; done"#)));
        }
    });
    assert_eq!(run("grep -vc todo f"), "60\n");
}

#[test]
fn pruning_spares_the_turns_that_it_does_not_touch() {
    let sandbox = Sandbox::new();
    for script in ["echo 1 > a; echo 2 > a; echo 1 > b", "echo 2 > b"] {
        on_store(&sandbox, script).ok();
    }
    sandbox.script(&[STORE, "--admin"], "versions --prune --keep 100 b; versions --prune a").ok();
    assert_eq!(on_store(&sandbox, "undo > /dev/null; cat b").ok(), "1\n");
    on_store(&sandbox, "undo").fails_with("nothing to undo");
}
