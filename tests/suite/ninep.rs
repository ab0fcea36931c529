//! `grasp serve --9p`, through a small client of our own and through diod's.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::serving::{Server, TOKEN};
use crate::support::{Run, Sandbox};

const OPEN: u8 = 12;
const CREATE: u8 = 14;
const GET_ATTRIBUTES: u8 = 24;
const SET_ATTRIBUTES: u8 = 26;
const MAKE_FOLDER: u8 = 72;
const RENAME_AT: u8 = 74;
const UNLINK_AT: u8 = 76;
const VERSION: u8 = 100;
const ATTACH: u8 = 104;
const FLUSH: u8 = 108;
const WALK: u8 = 110;
const READ: u8 = 116;
const WRITE: u8 = 118;
const CLUNK: u8 = 120;
const READ_WRITE: u32 = 2;
const ROOT: u32 = 0;

/// A reply's body, or an errno.
type Answer = Result<Vec<u8>, u32>;

fn int(number: u32) -> Vec<u8> {
    number.to_le_bytes().into()
}

fn long(number: u64) -> Vec<u8> {
    number.to_le_bytes().into()
}

fn string(text: &str) -> Vec<u8> {
    [&(text.len() as u16).to_le_bytes(), text.as_bytes()].concat()
}

struct Client(TcpStream);

impl Client {
    fn attach(server: &Server, name: &str) -> Result<Client, u32> {
        let mut client = Client(TcpStream::connect(&server.address).unwrap());
        client.call(VERSION, &[int(8192), string("9P2000.L")])?;
        client.call(ATTACH, &[int(ROOT), int(u32::MAX), string(""), string(name), int(0)]).map(|_| client)
    }

    fn send(&mut self, kind: u8, tag: u8, fields: &[Vec<u8>]) {
        let body = fields.concat();
        self.0.write_all(&[int(body.len() as u32 + 7), vec![kind, tag, 0], body].concat()).unwrap();
    }

    fn receive(&mut self) -> Answer {
        let mut head = [0; 7];
        self.0.read_exact(&mut head).unwrap();
        let mut body = vec![0; u32::from_le_bytes(head[..4].try_into().unwrap()) as usize - 7];
        self.0.read_exact(&mut body).unwrap();
        if head[4] == 7 { Err(u32::from_le_bytes(body.try_into().unwrap())) } else { Ok(body) }
    }

    fn call(&mut self, kind: u8, fields: &[Vec<u8>]) -> Answer {
        self.send(kind, 1, fields);
        self.receive()
    }

    fn walk(&mut self, fid: u32, names: &[&str]) -> Answer {
        let path = names.iter().flat_map(|name| string(name)).collect();
        self.call(WALK, &[int(ROOT), int(fid), vec![names.len() as u8, 0], path])
    }

    fn create(&mut self, fid: u32, folder: &[&str], name: &str) -> Answer {
        self.walk(fid, folder)?;
        self.call(CREATE, &[int(fid), string(name), int(READ_WRITE), int(0o644), int(0)])
    }

    fn write(&mut self, fid: u32, offset: u64, text: &str) {
        assert_eq!(
            self.call(WRITE, &[int(fid), long(offset), int(text.len() as u32), text.into()]),
            Ok(int(text.len() as u32))
        );
    }

    fn read(&mut self, fid: u32, offset: u64) -> String {
        String::from_utf8(self.call(READ, &[int(fid), long(offset), int(u32::MAX)]).unwrap().split_off(4)).unwrap()
    }
}

fn serve(address: &str) -> (Sandbox, Server) {
    let sandbox = Sandbox::new();
    sandbox.write("data/sub/hello.txt", "hello\n");
    let mounts = "-m /data:./data -m /fixed:./data:ro -m /m:memfs -m /s:store:s.db -m /cow:./data:cow=memfs -m /ui:ui";
    let server = Server::start(&sandbox, &format!("--9p {address} {mounts}"));
    (sandbox, server)
}

#[test]
fn files_are_written_at_any_offset_on_every_kind_of_mount() {
    let (_sandbox, server) = serve("127.0.0.1:0");
    for mount in ["data", "m", "s", "cow"] {
        let mut client = Client::attach(&server, &format!("{TOKEN}/{mount}")).unwrap();
        client.call(MAKE_FOLDER, &[int(ROOT), string("d"), int(0o755), int(0)]).unwrap();
        client.create(1, &["d"], "f").unwrap();
        client.write(1, 0, "hello ");
        client.write(1, 6, "world");
        assert_eq!(client.read(1, 0), "hello world", "{mount}");
        client.write(1, 0, "J");
        assert_eq!(client.read(1, 0), "Jello world", "{mount}");
        client.call(CLUNK, &[int(1)]).unwrap();

        client.walk(2, &["d", "f"]).unwrap();
        client.call(RENAME_AT, &[int(ROOT), string("d"), int(ROOT), string("e")]).unwrap();
        client.call(OPEN, &[int(2), int(READ_WRITE)]).unwrap();
        client.write(2, 1, "o");
        client.call(SET_ATTRIBUTES, &[int(2), int(0x8), vec![0; 12], long(4), vec![0; 32]]).unwrap();
        assert_eq!(client.call(GET_ATTRIBUTES, &[int(2), long(0x7ff)]).unwrap()[49..57], long(4), "{mount}");
        assert_eq!([client.read(2, 0), client.read(2, 3), client.read(2, u64::MAX >> 2)], ["Joll", "l", ""], "{mount}");
        client.call(CLUNK, &[int(2)]).unwrap();

        assert_eq!(client.call(UNLINK_AT, &[int(ROOT), string("e"), int(0x200)]), Err(39));
        client.walk(3, &["e"]).unwrap();
        client.call(UNLINK_AT, &[int(3), string("f"), int(0)]).unwrap();
        client.call(UNLINK_AT, &[int(ROOT), string("e"), int(0x200)]).unwrap();
        assert_eq!(client.walk(4, &["e"]), Err(2));
    }
}

#[test]
fn the_token_modes_and_the_attached_root_hold() {
    let (_sandbox, server) = serve("127.0.0.1:0");
    for name in ["", "/data", "open-sesam", "open-sesame2"] {
        assert_eq!(Client::attach(&server, name).err(), Some(13));
    }
    let mut client = Client::attach(&server, &format!("{TOKEN}/fixed")).unwrap();
    assert_eq!(client.create(1, &[], "f"), Err(30));
    assert_eq!(client.walk(2, &["..", "data"]).unwrap()[0], 1);
    assert_eq!(client.walk(2, &["../data"]), Err(22));
    assert_eq!(client.call(CLUNK, &[int(2)]), Err(9));
}

#[test]
fn a_read_that_waits_holds_up_nothing_and_can_be_flushed() {
    let (_sandbox, server) = serve("127.0.0.1:0");
    let mut client = Client::attach(&server, TOKEN).unwrap();
    client.walk(1, &["ui", "web", "start", "events"]).unwrap();
    client.call(OPEN, &[int(1), int(0)]).unwrap();
    client.send(READ, 9, &[int(1), long(0), int(100)]);
    client.walk(2, &["data"]).unwrap();
    client.send(FLUSH, 2, &[vec![9, 0]]);
    assert_eq!([client.receive(), client.receive()], [Err(4), Ok(Vec::new())]);
}

#[test]
fn random_requests_are_all_answered() {
    let (_sandbox, server) = serve("127.0.0.1:0");
    let (mut client, mut random) =
        (Client::attach(&server, &format!("{TOKEN}/m")).unwrap(), fastrand::Rng::with_seed(9));
    for _ in 0..2000 {
        let kind = random.u8(4..64) * 2;
        let mut field =
            || [int(random.u32(..3)), long(random.u64(..)), string("a"), vec![0, 0]][random.usize(..4)].clone();
        let fields = [int(1), field(), field(), field(), field()];
        if ![VERSION, ATTACH].contains(&kind) {
            let _ = client.walk(1, &[]);
            assert_ne!(client.call(kind, &fields), Err(5), "{kind} {fields:?}");
        }
    }
}

#[test]
fn sigterm_waits_for_an_open_file_and_removes_the_socket() {
    let (sandbox, server) = serve("127.0.0.1:0");
    let mut client = Client::attach(&server, TOKEN).unwrap();
    client.create(1, &["s"], "f").unwrap();
    client.write(1, 0, "half");
    server.terminate();
    client.write(1, 4, " and half");
    client.call(CLUNK, &[int(1)]).unwrap();
    assert!(server.exits_cleanly());
    assert_eq!(sandbox.script(&["/s:store:s.db"], "cat f").ok(), "half and half");

    let (sandbox, server) = serve("./socket");
    assert_eq!(sandbox.path("socket").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    server.terminate();
    assert!(server.exits_cleanly() && !sandbox.path("socket").exists());
}

#[test]
#[ignore = "needs diodls and diodcat; .ci/web runs it"]
fn diod_reads_the_tree() {
    for address in ["127.0.0.1:0", "./socket"] {
        let (sandbox, server) = serve(address);
        let big = "0123456789\n".repeat(50_000);
        sandbox.write("data/big", &big);
        (0..3000).for_each(|number| sandbox.write(&format!("data/many/file-{number}"), ""));
        let is_socket = address.contains('/');
        let at = if is_socket { sandbox.path("socket").display().to_string() } else { server.address.clone() };
        let diod = |program, args: &[&str]| {
            Run::of(
                Command::new(program)
                    .args(["-t", "60", "-s", &at, "-a", if is_socket { "/" } else { TOKEN }])
                    .args(args),
            )
        };
        assert!(diod("diodls", &["/"]).ok().contains("cow\ndata\nfixed\nm\ns\nui\n"));
        assert!(
            diod("diodls", &["-l", "/data/sub"])
                .ok()
                .lines()
                .any(|line| line.contains(" 6 ") && line.ends_with("hello.txt"))
        );
        assert_eq!(diod("diodls", &["/data/many"]).ok().matches("file-").count(), 3000);
        assert_eq!(diod("diodcat", &["/cow/sub/hello.txt", "/data/big"]).ok(), format!("hello\n{big}"));
        assert!(diod("diodcat", &["/data/no"]).stderr.to_string().contains("No such file"));
    }
}
