//! What the file commands promise beyond GNU's: archives stay in their folder, and failed writes lose nothing.

use tar::{EntryType, Header};

use crate::support::Sandbox;

#[test]
fn tar_unpacks_nothing_outside_its_folder() {
    let members = [
        ("../up", EntryType::Regular, ""),
        ("/rooted", EntryType::Regular, ""),
        ("link", EntryType::Symlink, ".."),
        ("link/through", EntryType::Regular, ""),
        ("hard", EntryType::Link, "../kept"),
    ];
    let mut archive = Vec::new();
    for (name, kind, link) in members {
        let mut header = Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.as_old_mut().linkname[..link.len()].copy_from_slice(link.as_bytes());
        header.set_entry_type(kind);
        header.set_size(0);
        header.set_mode(0o644);
        header.set_cksum();
        archive.extend_from_slice(header.as_bytes());
    }
    let sandbox = Sandbox::new();
    sandbox.write("d/a.tar", archive);
    sandbox.write("d/kept", "");
    let run = sandbox.script(&["/d:d"], "mkdir out; tar xf a.tar -C out; echo $?; ls . out");
    assert_eq!(run.stdout, "2\n.:\na.tar\nkept\nout\n\nout:\nlink\nrooted\n");
}

#[test]
fn a_move_that_runs_out_of_space_loses_neither_file() {
    let script = "head -c 700000 /dev/zero > /a/f; head -c 700000 /dev/zero > /b/full; echo old > /b/f
                  mv /a/f /b/f; echo $?; wc -c < /a/f; cat /b/f";
    let run = Sandbox::new().script(&["/a:memfs", "/b:memfs", "--max-memfs=1000000"], script);
    assert_eq!(run.stdout, "1\n700000\nold\n");
}

#[test]
fn moving_from_a_lasting_mount_into_memory_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("d/f", "text");
    sandbox.script(&["/d:d"], "mv f /tmp").fails_with("is in memory");
    assert_eq!(sandbox.read("d/f"), "text");
}

#[test]
fn yq_keeps_comments_or_refuses() {
    let sandbox = Sandbox::new();
    sandbox.write("d/a.yaml", "# top\r\nport: 1 # why\r\n");
    sandbox.script(&["/d:d"], "yq -i '.port = 2' a.yaml").ok();
    sandbox.script(&["/d:d"], "yq -i '.host = 3' a.yaml").fails_with("comments");
    assert_eq!(sandbox.read("d/a.yaml"), "# top\r\nport: 2 # why\r\n");
}

#[test]
fn an_archive_that_expands_without_end_is_stopped() {
    let mut header = Header::new_gnu();
    header.set_path("endless").unwrap();
    header.set_size(1 << 50);
    header.set_mode(0o644);
    header.set_cksum();
    let sandbox = Sandbox::new();
    sandbox.write("d/header", header.as_bytes());
    let script = "echo old > endless; cat /d/header /dev/zero | zstd -1 | tar x; echo $?; cat endless
                  head -c 3M /dev/zero | gzip > z.gz; gunzip z.gz; echo $?; ls";
    let run = sandbox.script(&["/m:memfs", "/d:d", "--max-memfs=1000000"], script);
    assert_eq!(run.stdout, "2\nold\n1\nendless\nz.gz\n", "{}", run.stderr);
    assert!(run.stderr.to_string().contains("No space left on device"));
}

#[test]
fn a_lock_on_a_host_file_is_shared_with_other_programs() {
    let sandbox = Sandbox::new();
    sandbox.write("d/lock", "");
    let theirs = std::fs::File::open(sandbox.path("d/lock")).unwrap();
    theirs.lock_shared().unwrap();
    let script = "flock -n lock echo alone; (flock -sn 9 && echo shared) 9< lock";
    assert_eq!(sandbox.script(&["/d:d"], script).ok(), "shared\n");
    theirs.unlock().unwrap();
    assert_eq!(sandbox.script(&["/d:d"], script).ok(), "alone\nshared\n");
}

#[test]
fn awk_reads_quoted_csv() {
    let text = "a,\"b, \"\"c\"\"\",\r\n\"two\nlines\",x\n";
    let script = "awk --csv '{ print NF, $1 \"|\" $2, split($0, parts) }'";
    assert_eq!(Sandbox::new().run_with_input(&["-c", script], text).ok(), "3 a|b, \"c\" 3\n2 two\nlines|x 2\n");
}

#[test]
fn large_host_files_are_copied_whole_to_wherever_the_output_stands() {
    let (sandbox, mut rng) = (Sandbox::new(), fastrand::Rng::with_seed(1));
    let data: Vec<u8> = (0..9 << 20).map(|_| rng.u8(..)).collect();
    sandbox.write("d/f", &data);
    let script = "cp f copy; { echo a; cat f; echo z; } > framed; cat f >> added; { cat f; echo z; } 1<> updated";
    sandbox.script(&["/d:d"], script).ok();
    assert!(sandbox.read("d/copy") == data && sandbox.read("d/added") == data);
    assert!(sandbox.read("d/framed") == [b"a\n", &data[..], b"z\n"].concat());
    assert!(sandbox.read("d/updated") == [&data[..], b"z\n"].concat());
}
