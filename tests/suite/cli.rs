//! The command line, the configuration file, and bytes passing through the program.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::support::Sandbox;

const CONFIG: &str = "home/.config/grasp/mounts.toml";

#[test]
fn scripts_come_from_an_operand_a_file_or_stdin() {
    let sandbox = Sandbox::new();
    sandbox.write("job.sh", "echo \"$0 $*\"; exit 3");
    assert_eq!(sandbox.run(&["-c", "echo \"$0 $*\"", "name", "-x", "b"]).ok(), "name -x b\n");
    let run = sandbox.run(&["job.sh", "--flag"]);
    assert_eq!((run.status, run.stdout), (3, "job.sh --flag\n".into()));
    assert_eq!(sandbox.run_with_input(&[], "read x\nline\necho $x\n").ok(), "line\n");
    assert_eq!(sandbox.run(&["-eo", "pipefail", "-c", "false | true; echo no"]).status, 1);
    assert_eq!(sandbox.run(&["-lc", "echo $PATH"]).ok(), "/usr/local/bin:/usr/bin:/bin\n");
    assert_eq!(sandbox.run(&["missing.sh"]).status, 127);
}

#[test]
fn stdin_runs_command_by_command() {
    let sandbox = Sandbox::new();
    let mut child = sandbox.command(&[]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    for (command, answer) in [("x=2; echo $x\n", "2"), ("if true; then\necho $((x * 2))\nfi\n", "4")] {
        child.stdin.as_mut().unwrap().write_all(command.as_bytes()).unwrap();
        assert_eq!(lines.next().unwrap().unwrap(), answer);
    }
    assert!(child.wait().unwrap().success());
}

#[test]
fn any_bytes_pass_unchanged() {
    let (sandbox, bytes) = (Sandbox::new(), (0..=255).cycle().take(3_000_000).collect::<Vec<u8>>());
    let script =
        r#"n=$'caf\xe9'; cat > "$n"; cp "$n" /m; cat /m/* | cat | tee -a "$n.2" | cat; ls /m | cmp - <(echo "$n")"#;
    let run = sandbox.run_with_input(&["-m", "/d:.", "-m", "/m:memfs", "-c", script], &bytes);
    assert!(run.status == 0 && run.stdout == bytes);
}

#[test]
fn processes_append_to_a_host_file_at_once() {
    crate::store::append_at_once(&Sandbox::new(), "/d:.", 4);
}

#[test]
fn configuration_and_flags_add_up() {
    let sandbox = Sandbox::new();
    sandbox.write("home/.config/grasp/near/f", "near\n");
    sandbox.write("home/café/f", "home\n");
    let text =
        "[[mount]]\npath = \"/a\"\nsource = \"~/café\"\n\n[[mount]]\npath = \"/b\"\nsource = \"../../${USER}\"\n";
    sandbox.write("home/tester/f", "variable\n");
    for saved in [text.to_owned(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
        sandbox.write(CONFIG, saved);
        assert_eq!(sandbox.script(&[], "pwd; cat f /b/f").ok(), "/a\nhome\nvariable\n");
    }
    assert_eq!(sandbox.script(&["/b:memfs"], "ls /a /b").ok(), "/a:\nf\n\n/b:\n");
    sandbox.script(&["--no-config"], "ls /a").fails_with("No such file");
}

#[test]
fn a_bad_configuration_gives_the_file_the_line_and_the_fix() {
    let sandbox = Sandbox::new();
    for (third_line, message) in [
        ("source = 'memfs'\nmdoe = 'ro'", "mounts.toml:4: unknown key 'mdoe' (did you mean 'mode'?)"),
        ("source = 'memfs'\nmode = 'write'", "mounts.toml:4: bad value for 'mode': unknown mode 'write' (use ro, rw"),
        ("source = 'memfs'\ncache = 5", "mounts.toml:4: bad value for 'cache': expected a string"),
        (
            "source = 'memfs'\nrules = { a = 'secret' }",
            "mounts.toml:4: bad value for 'rules': expected `ro` or `hidden`",
        ),
        ("source = '${NOT_SET}'", "mounts.toml:3: the variable NOT_SET is not set (export NOT_SET"),
        ("source = 'nowhere'", "mounts.toml:3: the folder"),
        ("sorce = 'memfs'", "mounts.toml:3: unknown key 'sorce' (did you mean 'source'?)"),
        ("source = memfs", "mounts.toml:3:"),
        ("source = 'ftp://me:hunter2@host'", "mounts.toml:3: unknown kind of source or mode in 'ftp://host'"),
    ] {
        sandbox.write(CONFIG, format!("[[mount]]\npath = '/a'\n{third_line}\n"));
        sandbox.script(&[], "true").fails_with(message);
    }
}

#[test]
fn saving_a_mount_keeps_comments_and_the_default_store() {
    let sandbox = Sandbox::new();
    sandbox.write(CONFIG, "# mine\n");
    sandbox.write("project/f", "hello\n");
    assert_eq!(sandbox.script(&["--admin"], "echo kept > /memory/n; mount project /p -o ro --save").status, 0);
    assert!(sandbox.read(CONFIG).starts_with(b"# mine\n"));
    assert_eq!(
        sandbox.script(&[], "cat /memory/n /p/f; mount | cut -d' ' -f3,6").ok(),
        "kept\nhello\n/memory (rw)\n/p (ro)\n"
    );
}

#[test]
fn saving_over_a_mount_keeps_its_rules_and_form_but_not_its_secrets() {
    let sandbox = Sandbox::new();
    let old = "\u{feff}[[mount]]\r\npath = '/a/'\r\nsource = 'store:s.db'\r\ncache = '1m'\r\ncache_file = 'abc'\r\nrules = { x = 'ro' }\r\n";
    sandbox.write("c.toml", old);
    let script = "umount /a; mount memfs /a --save; mount memfs '/c${x}' --save";
    assert_eq!(sandbox.script(&["--admin", "--config=c.toml"], script).status, 0);
    let new = sandbox.read("c.toml").to_string();
    assert!(new.starts_with('\u{feff}') && !new.contains("abc") && !new.replace("\r\n", "").contains('\n'), "{new}");
    sandbox.script(&["--config=c.toml"], "cd '/c${x}' && touch /a/x").fails_with("Read-only");
}

#[test]
fn an_interrupt_ends_a_script_with_130_after_its_trap() {
    let sandbox = Sandbox::new();
    let mut child = sandbox
        .command(&["-c", "trap 'echo bye' EXIT; echo ready; yes | wc -l"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "ready");
    rustix::process::kill_process(rustix::process::Pid::from_child(&child), rustix::process::Signal::INT).unwrap();
    assert_eq!((lines.next().unwrap(), child.wait().unwrap().code()), ("bye".into(), Some(130)));
}

#[test]
fn write_edit_and_glob_do_what_agents_expect() {
    let sandbox = Sandbox::new();
    let run = |script| sandbox.script(&["/d:."], script);
    assert_eq!(
        run("write a/b/c.txt two words; seq 2 | write a/n; read a/b/c.txt; glob 'a/**/*.{txt,md}' a/n").ok(),
        "two wordsa/b/c.txt\na/n\n"
    );
    assert_eq!(run("write é.md x; glob '?.md' '[èé].md' '??.md' '[!é].md'").ok(), "é.md\né.md\n");
    sandbox.write("f", b"x = 1\r\ny = \xff\r\nx = 1\r\n");
    run("edit f --old 'x = 1' --new z")
        .fails_with("occurs 2 times; add the text around it, or use --all\n  line 1: x = 1\n  line 3");
    run("edit f --old $'x = 1\\n y' --new z").fails_with("not found");
    run("edit f --old $'x = 1\\ny' --new $'a\\nb'").ok();
    assert_eq!(sandbox.read("f"), &b"a\r\nb = \xff\r\nx = 1\r\n"[..]);
}

#[test]
fn every_command_has_help_and_refuses_an_unknown_option() {
    let script = r#"for c in $(ls /bin); do
        case $c in \[|echo|expr|false|kill|printf|pwd|test|true|bash|sh) continue; esac
        $c --help | grep -q "^Usage: $c" || echo "no help: $c"
        $c --no-such-option 2>/dev/null && echo "accepted: $c"
    done; true"#;
    assert_eq!(Sandbox::new().script(&["/m:memfs"], script).ok(), "");
}

#[test]
fn the_program_outlasts_a_slow_substitution_in_a_pipeline() {
    let sandbox = Sandbox::new();
    sandbox.write("d/out", "");
    let script = "exec > >(cat); echo a | tee >(sleep 0.6; cat > out) >(sleep 0.4; wc -c) > /dev/null";
    assert_eq!(sandbox.script(&["/d:d"], script).ok().trim(), "2");
    assert_eq!(sandbox.read("d/out"), "a\n");
}
