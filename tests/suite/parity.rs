//! The scripts in `tests/parity/cases`, judged against what real bash and the GNU tools did.
//!
//! Each runs in a copy of the fixture. Its status, stdout and changes to the files must equal those in
//! `tests/parity/recorded`. `cargo test record_parity -- --ignored` records them again from the tools on `PATH`.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::support::{Run, Sandbox, project_path};

/// Carries the fixture into the mount under test, and the resulting files back out.
const THROUGH_MOUNT: &str = r#"[ -n "$(ls -A)" ] || cp -R /host/data/. /data || exit 99
bash -c "$1"; status=$?; cp -R /data/. /host/out; exit $status"#;
/// Their bytes hold times, so only their presence counts.
const ARCHIVES: [&str; 4] = ["gz", "tgz", "tar", "zip"];

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Outcome {
    status: i32,
    /// Line by line, with bytes that are not UTF-8 escaped.
    stdout: Vec<String>,
    /// A digest of each path that differs from the fixture.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    changes: BTreeMap<String, String>,
}

/// Each file of cases, with the name and script of each case in it.
fn topics() -> Vec<(PathBuf, Vec<(String, String)>)> {
    let files = fs::read_dir(project_path("tests/parity/cases")).unwrap().map(|entry| entry.unwrap().path());
    let cases = |text: String| {
        let blocks = text.split("\n#### ").skip(1).map(|block| block.split_once('\n').unwrap());
        blocks.map(|(name, script)| (name.trim().to_owned(), script.trim_end_matches('\n').to_owned() + "\n")).collect()
    };
    let recording =
        |file: &Path| project_path("tests/parity/recorded").join(file.with_extension("json").file_name().unwrap());
    files.map(|file| (recording(&file), cases(format!("\n{}", fs::read_to_string(&file).unwrap())))).collect()
}

fn copy_fixture(from: &Path, to: &Path) {
    fs::create_dir(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let (metadata, copy) = (entry.metadata().unwrap(), to.join(entry.file_name()));
        if metadata.is_dir() {
            copy_fixture(&entry.path(), &copy);
        } else {
            fs::write(&copy, fs::read(entry.path()).unwrap()).unwrap();
            let mode = if metadata.permissions().mode() & 0o100 == 0 { 0o644 } else { 0o755 };
            fs::set_permissions(copy, fs::Permissions::from_mode(mode)).unwrap();
        }
    }
}

fn snapshot(folder: &Path, prefix: &str, digests: &mut BTreeMap<String, String>) {
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let (path, name) = (entry.path(), format!("{prefix}{}", entry.file_name().display()));
        let digest = if let Ok(target) = fs::read_link(&path) {
            format!("link to {}", target.display())
        } else if path.is_dir() {
            snapshot(&path, &format!("{name}/"), digests);
            "folder".into()
        } else if path.extension().is_some_and(|extension| ARCHIVES.iter().any(|known| extension == *known)) {
            "archive".into()
        } else {
            format!("{:08x}", crc_fast::crc32_iso_hdlc(&fs::read(path).unwrap()))
        };
        digests.insert(name, digest);
    }
}

/// Lets `run` work on a copy of the fixture in `data`, and judges the files that it leaves in `result`.
fn outcome(result: &str, run: impl FnOnce(&Sandbox) -> Run) -> (Outcome, Run) {
    let (sandbox, mut before, mut after) = (Sandbox::new(), BTreeMap::new(), BTreeMap::new());
    copy_fixture(&project_path("tests/parity/fixture"), &sandbox.path("data"));
    fs::create_dir(sandbox.path("out")).unwrap();
    snapshot(&sandbox.path("data"), "", &mut before);
    let run = run(&sandbox);
    snapshot(&sandbox.path(result), "", &mut after);
    let removed = before.keys().filter(|name| !after.contains_key(*name)).map(|name| (name.clone(), "removed".into()));
    let changed = after.clone().into_iter().filter(|(name, digest)| before.get(name) != Some(digest));
    let mut changes: BTreeMap<String, String> = changed.chain(removed).collect();
    if changes.len() > 20 {
        changes = [(
            format!("{} paths", changes.len()),
            format!("{:08x}", crc_fast::crc32_iso_hdlc(format!("{changes:?}").as_bytes())),
        )]
        .into();
    }
    let text = |line: &[u8]| line.to_str().map_or_else(|_| line.escape_ascii().to_string(), str::to_owned);
    (Outcome { status: run.status, stdout: run.stdout.split_str("\n").map(text).collect(), changes }, run)
}

/// Runs every `stride`th case on the source that `source` gives for each, or on the host's folder.
pub fn compare(source: Option<&dyn Fn() -> String>, stride: usize) {
    let mut faults = Vec::new();
    for (recording, cases) in topics() {
        let recorded: BTreeMap<String, Outcome> =
            serde_json::from_slice(&fs::read(&recording).unwrap_or_else(|_| "{}".into())).unwrap();
        for (name, script) in cases.iter().step_by(stride) {
            let (ours, run) = match source {
                None => outcome("data", |sandbox| sandbox.script(&["/data:data"], script)),
                Some(source) => outcome("out", |sandbox| {
                    sandbox.run(&[
                        "-m",
                        &format!("/data:{}", source()),
                        "-m",
                        "/host:.",
                        "-c",
                        THROUGH_MOUNT,
                        "parity",
                        script,
                    ])
                }),
            };
            if recorded.get(name) != Some(&ours) {
                faults.push(format!(
                    "{name}\n{script}bash:  {:?}\ngrasp: {ours:?}\n{}",
                    recorded.get(name),
                    run.stderr
                ));
            }
        }
    }
    assert!(faults.is_empty(), "{} cases differ:\n\n{}", faults.len(), faults.join("\n"));
}

#[test]
fn parity_on_a_host_folder() {
    compare(None, 1);
}

#[test]
fn parity_in_memory() {
    compare(Some(&|| "memfs".into()), 3);
}

#[test]
#[ignore = "needs bash 5.2 and the GNU tools, and rewrites the recordings"]
fn record_parity() {
    for (recording, cases) in topics() {
        let record = |(name, script): &(String, String)| {
            let bash = |sandbox: &Sandbox| {
                Run::of(
                    sandbox
                        .prepare(Command::new("bash").args(["--norc", "-c", script]))
                        .current_dir(sandbox.path("data")),
                )
            };
            format!(
                "{}: {}",
                serde_json::to_string(name).unwrap(),
                serde_json::to_string(&outcome("data", bash).0).unwrap()
            )
        };
        fs::create_dir_all(recording.parent().unwrap()).unwrap();
        fs::write(&recording, format!("{{\n{}\n}}\n", cases.iter().map(record).collect::<Vec<_>>().join(",\n")))
            .unwrap();
    }
}
