//! Sends requests to a 9P server in this process, and expects an answer to each.
//!
//! The input is a run of requests: a byte that picks the type, a byte for the length, one for the fid, and the rest.

#![no_main]
#![allow(clippy::disallowed_methods, reason = "the server listens on the host")]

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::LazyLock;
use std::time::Duration;

use tempfile::TempDir;

const TYPES: [u8; 24] =
    [8, 12, 14, 16, 20, 22, 24, 26, 40, 50, 70, 72, 74, 76, 100, 102, 104, 108, 110, 116, 118, 120, 122, 255];

/// Agrees on the version, and leaves fids 0 and 1 on the mount, 2 on a new file that is open, and 3 on that file.
const OPENING: [(u8, &[u8]); 6] = [
    (100, b"\0\x20\0\0\x08\09P2000.L"),
    (104, b"\0\0\0\0\xff\xff\xff\xff\0\0\x02\0/m\0\0\0\0"),
    (110, b"\0\0\0\0\x01\0\0\0\0\0"),
    (110, b"\0\0\0\0\x02\0\0\0\0\0"),
    (14, b"\x02\0\0\0\x01\0f\x02\x02\0\0\xa4\x01\0\0\0\0\0\0"),
    (110, b"\0\0\0\0\x03\0\0\0\x01\0\x01\0f"),
];

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let socket = folder.path().join("socket");
    let options = ["grasp", "--no-config", "-m", "/m:memfs", "--max-memfs", "1M", "serve", "--9p"];
    let words = options.into_iter().map(Into::into).chain([socket.clone().into()]).collect();
    std::thread::spawn(|| grasp::frontends::cli::main(words));
    while UnixStream::connect(&socket).is_err() {
        std::thread::sleep(Duration::from_millis(10));
    }
    folder
});

fn exchange(server: &mut UnixStream, kind: u8, body: &[u8]) {
    server.write_all(&[&(body.len() as u32 + 7).to_le_bytes(), &[kind, 1, 0][..], body].concat()).unwrap();
    let mut size = [0; 4];
    server.read_exact(&mut size).unwrap();
    let mut reply = vec![0; u32::from_le_bytes(size) as usize - 4];
    server.read_exact(&mut reply).unwrap();
    assert!(reply[0] == 7 || reply[0] - 1 == kind);
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (mut server, mut input) = (UnixStream::connect(FOLDER.path().join("socket")).unwrap(), input);
    OPENING.into_iter().for_each(|(kind, body)| exchange(&mut server, kind, body));
    while let Some(&[kind, length, fid]) = input.split_off(..3) {
        let rest = input.split_off(..usize::from(length % 64).min(input.len())).unwrap();
        exchange(&mut server, TYPES[usize::from(kind) % TYPES.len()], &[&[fid % 5, 0, 0, 0], rest].concat());
    }
});
