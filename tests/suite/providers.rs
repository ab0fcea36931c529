//! The conformance suite on the providers that need no server, and random work on each beside a real folder.

use grasp::providers::host::HostFolder;
use grasp::providers::memory::Memory;
use grasp::providers::system::Generated;
use grasp::vfs::conformance::{check_reading, check_writing};

use crate::support::{Sandbox, project_path};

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

/// A script of random file operations that prints each one's status, and then the whole tree.
pub fn random_work(seed: u64, links: bool) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut script = String::new();
    for step in 0..150 {
        let mut path =
            || (0..random.usize(1..4)).map(|_| random.char('a'..='c').to_string()).collect::<Vec<_>>().join("/");
        let (a, b) = (path(), path());
        let plain = [
            format!("mkdir {a}"),
            format!("mkdir -p {a}"),
            format!("echo {step} > {a}"),
            format!("seq {step}00 >> {a}"),
            format!("sed -i 1d {a}"),
            format!("rm {a}"),
            format!("rm -r {a}"),
            format!("rmdir {a}"),
            format!("mv -T {a} {b}"),
            format!("cp {a} {b}"),
            format!("cksum < {a}"),
        ];
        let posix = [
            format!("ln -sT {b} {a}"),
            format!("ln -T {a} {b}"),
            format!("chmod 700 {a}"),
            format!("truncate -s {step} {a}"),
            format!("echo x 1<> {a}"),
        ];
        let choices: Vec<&String> = plain.iter().chain(posix.iter().filter(|_| links)).collect();
        let command = choices[random.usize(..choices.len())];
        script += &format!("{{ {command}; }} 2>/dev/null; echo '{command}' $?\n");
    }
    script + "find . -mindepth 1 -type f -printf '%p %m %n ' -exec cksum {} ';' -o -printf '%p %y %l\\n'"
}

/// Checks that the empty sources that `source` gives behave as a host folder does.
pub fn compare_with_a_folder(source: &dyn Fn() -> String, links: bool) {
    for seed in 0..8 {
        let (sandbox, script) = (Sandbox::new(), random_work(seed, links));
        for folder in ["real", "lower"] {
            std::fs::create_dir(sandbox.path(folder)).unwrap();
        }
        let expected = sandbox.script(&["/w:real"], &script).ok();
        let found = sandbox.script(&[&format!("/w:{}", source())], &script).ok();
        assert_eq!(
            found.lines().zip(expected.lines()).find(|(found, expected)| found != expected),
            None,
            "seed {seed}"
        );
        assert_eq!(found, expected, "seed {seed}");
    }
}

#[test]
fn memory_behaves_as_a_folder() {
    compare_with_a_folder(&|| "memfs".into(), true);
}
