//! The conformance suite on the providers that need no server, and random work on each beside a real folder.

use grasp::providers::host::HostFolder;
use grasp::providers::memory::Memory;
use grasp::providers::system::Generated;
use grasp::vfs::conformance::{check_reading, check_writing};

use crate::support::{Run, Sandbox, project_path};

#[test]
fn a_host_folder_conforms() {
    assert!(check_reading(&HostFolder::open(&project_path("tests/parity/fixture")).unwrap()).unwrap() > 50);
    let sandbox = Sandbox::new();
    check_writing(&HostFolder::open(&sandbox.path("")).unwrap()).unwrap();
}

#[test]
fn memory_conforms() {
    check_writing(&Memory::new(1 << 24)).unwrap();
}

#[test]
fn generated_files_conform() {
    assert_eq!(check_reading(&Generated::new(vec!["a", "b"], 0o444, str::to_uppercase)).unwrap(), 2);
}

/// Commands on the paths `@1` and `@2`, in which `@N` is the number of the step.
const PLAIN: &[&str] = &[
    "mkdir @1",
    "mkdir -p @1",
    "mkdir -p @1",
    "echo @N > @1",
    "seq @N00 >> @1",
    ": > @1",
    "write @1 @N",
    "(set -C; echo @N > @1)",
    "{ echo @N; cat @1 > /tmp/seen; echo more; } > @1; cksum < /tmp/seen",
    "for i in 1 2 3; do echo $i; done >> @1",
    "echo x 1<> @1",
    "echo @N | dd of=@1 bs=1 seek=7 conv=notrunc",
    "truncate -s @N @1",
    "sed -i 1d @1",
    "rm @1",
    "rm -r @1",
    "rm @1/*",
    "rmdir @1",
    "mv -T @1 @2",
    "mv @1/* @2",
    "cp @1 @2",
    "cp -rT @1 /tmp/@N && cp -rT /tmp/@N @2",
    "cksum < @1",
    "tail -c 9 @1",
    "ls @1",
    "grep -rc 1 @1",
    "grep -rl 123 @1",
];

/// Those that need links and modes.
const POSIX: &[&str] = &[
    "ln -sT @2 @1",
    "ln -sfT @2 @1",
    "ln -sT ../@2 @1",
    "ln -T @1 @2",
    "readlink @1",
    "chmod 700 @1",
    "(umask 077; echo @N >> @1)",
    "touch -d @@N @1 && stat -L -c %Y @1",
    "{ rm @1; echo @N; } >> @1",
    "{ mv -T @1 @2; echo @N; } >> @1",
    "{ ln -sfT @2 @1; cksum; } < @1",
];

/// A script of random file operations that prints each one's status, and then the whole tree.
pub fn random_work(seed: u64, links: bool) -> String {
    let (mut random, mut script) = (fastrand::Rng::with_seed(seed), String::new());
    let choices = [PLAIN, if links { POSIX } else { &[] }].concat();
    for step in 0..200 {
        let mut path =
            || (0..random.usize(1..4)).map(|_| random.char('a'..='c').to_string()).collect::<Vec<_>>().join("/");
        let (a, b) = (path(), path());
        let command = choices[random.usize(..choices.len())].replace("@1", &a).replace("@2", &b);
        let command = command.replace("@N", &step.to_string());
        script += &format!("{{ {command}; }} 2>/dev/null; echo '{command}' $?\n");
    }
    script + "find . -mindepth 1 -type f -printf '%p %m %n ' -exec cksum {} ';' -o -printf '%p %y %l\\n'"
}

/// Checks that random work does what it does in a host folder. `run` runs it in an empty folder of its own making.
pub fn compare_runs(links: bool, run: impl Fn(&Sandbox, &str) -> Run) {
    for seed in 0..8 {
        let (sandbox, script) = (Sandbox::new(), random_work(seed, links));
        for folder in ["real", "lower"] {
            std::fs::create_dir(sandbox.path(folder)).unwrap();
        }
        let (expected, found) = (sandbox.script(&["/m:real"], &script).ok(), run(&sandbox, &script).ok());
        let difference = found.lines().zip(expected.lines()).find(|(found, expected)| found != expected);
        assert_eq!(difference, None, "seed {seed}");
        assert_eq!(found, expected, "seed {seed}");
    }
}

/// The same for the empty sources that `source` gives.
pub fn compare_with_a_folder(source: &dyn Fn() -> String, links: bool) {
    compare_runs(links, |sandbox, script| sandbox.script(&[&format!("/m:{}", source())], script));
}

#[test]
fn memory_behaves_as_a_folder() {
    compare_with_a_folder(&|| "memfs".into(), true);
}

#[test]
fn a_cache_behaves_as_a_folder() {
    for more in ["", "cache_file = 'c.db'"] {
        compare_runs(true, |sandbox, script| {
            sandbox.run_mount(&format!("source = 'lower'\ncache = '1h'\n{more}"), script)
        });
    }
}

#[test]
fn a_bind_behaves_as_a_folder() {
    compare_runs(true, |sandbox, script| {
        sandbox.script(&["/s:store:s.db"], &format!("mkdir d; bind d /m; cd /m\n{script}"))
    });
}

#[test]
fn a_link_that_is_swapped_while_it_is_read_gives_one_whole_target() {
    let script = "mkdir 1 2; seq 3000 > 1/f; seq 2 4000 > 2/f; ln -s 1 now
        for i in {1..150}; do ln -s $((i % 2 + 1)) next; mv -T next now; done &
        for i in {1..150}; do cksum < now/f; done | sort -u | grep -vxFf <(cksum < 1/f; cksum < 2/f); wait";
    for source in ["lower", "memfs", "store:s.db", "lower:cow", "lower:cow=memfs"] {
        let sandbox = Sandbox::new();
        sandbox.write("lower/other", "");
        assert_eq!(sandbox.script(&[&format!("/m:{source}")], script).ok(), "", "{source}");
    }
}
