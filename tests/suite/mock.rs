//! A small HTTP server on loopback, which can also die or hang in the middle of a reply.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, Weak};

use grasp::providers::{Options, Source, SourceKind};
use serde_json::Value;
use url::Url;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub url: Url,
    /// By their names in lower case.
    pub headers: HashMap<String, String>,
    /// The body, or null if it is not JSON.
    pub json: Value,
}

impl Request {
    pub fn query(&self, key: &str) -> Option<String> {
        self.url.query_pairs().find(|(name, _)| name == key).map(|(_, value)| value.into_owned())
    }

    pub fn number(&self, key: &str) -> Option<usize> {
        self.query(key)?.parse().ok()
    }
}

/// How a reply ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Whole,
    /// The connection closes after half of the body.
    Dies,
    /// Nothing follows half of the body.
    Hangs,
}

pub struct Response {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
    pub ending: Ending,
}

impl Response {
    pub fn text(body: impl Into<String>) -> Response {
        Response { status: 200, headers: Vec::new(), body: body.into(), ending: Ending::Whole }
    }

    pub fn json(body: Value) -> Response {
        Response::text(body.to_string()).header("content-type", "application/json")
    }

    pub fn status(status: u16) -> Response {
        Response { status, ..Response::text("") }
    }

    pub fn header(mut self, name: &'static str, value: impl ToString) -> Response {
        self.headers.push((name, value.to_string()));
        self
    }

    pub fn ending(self, ending: Ending) -> Response {
        Response { ending, ..self }
    }
}

type Handler = dyn Fn(&Request) -> Response + Send + Sync;

/// It stops listening when it is dropped.
pub struct Mock {
    /// `http://127.0.0.1:PORT`.
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
    listening: Option<(Arc<Handler>, std::thread::JoinHandle<()>)>,
}

impl Mock {
    pub fn start(handler: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Mock {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (url, requests) = (format!("http://{}", listener.local_addr().unwrap()), Arc::default());
        let handler: Arc<Handler> = Arc::new(handler);
        let (weak, log, base) = (Arc::downgrade(&handler), Arc::clone(&requests), url.clone());
        let thread = std::thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| weak.strong_count() > 0) {
                let (weak, log, base) = (weak.clone(), Arc::clone(&log), base.clone());
                std::thread::spawn(move || serve(&stream, &base, &weak, &log));
            }
        });
        Mock { url, requests, listening: Some((handler, thread)) }
    }

    /// All that it has been sent.
    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        let Some(thread) = self.listening.take().map(|(_, thread)| thread) else { return };
        // Each connection wakes the listener, which then looks whether it is still wanted.
        while !thread.is_finished() {
            TcpStream::connect(&self.url["http://".len()..]).ok();
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
    }
}

fn serve(mut stream: &TcpStream, base: &str, handler: &Weak<Handler>, log: &Mutex<Vec<Request>>) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let words: Vec<&str> = head.iter().take(1).flat_map(|line| line.split(' ')).collect();
    let [method, target, _] = words[..] else { return Ok(()) };
    let pairs = head.iter().filter_map(|line| line.split_once(": "));
    let headers: HashMap<_, _> = pairs.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body)?;
    let (url, json) = (format!("{base}{target}").parse().unwrap(), serde_json::from_slice(&body).unwrap_or_default());
    let request = Request { method: String::from(method), url, headers, json };
    log.lock().unwrap().push(request.clone());
    let Some(response) = handler.upgrade().map(|handler| handler(&request)) else { return Ok(()) };
    let Response { status, headers, body, ending } = response;
    let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let head =
        format!("HTTP/1.1 {status} Mock\r\n{headers}content-length: {}\r\nconnection: close\r\n\r\n", body.len());
    let sent = if ending == Ending::Whole { body.len() } else { body.len() / 2 };
    stream.write_all(&[head.as_bytes(), &body.as_bytes()[..sent]].concat())?;
    if ending == Ending::Hangs {
        io::copy(&mut reader, &mut io::sink())?;
    }
    Ok(())
}

/// Runs `command`, which must print nothing unless it has a whole reply, against a server that dies in the middle of
/// one and against a server that hangs there. `settings` describes a mount at the server's address.
pub fn check_broken_replies(settings: fn(&str) -> String, command: &str, handler: fn(&Request, Ending) -> Response) {
    for (ending, wait, status) in [(Ending::Dies, 60, 1..=2), (Ending::Hangs, 2, 124..=124)] {
        let server = Mock::start(move |request| handler(request, ending));
        let run =
            crate::support::Sandbox::new().run_mount(&settings(&server.url), &format!("timeout {wait} {command}"));
        assert!(status.contains(&run.status) && run.stdout.is_empty(), "{ending:?}: {run:?}");
        assert!(ending == Ending::Hangs || !run.stderr.is_empty(), "{run:?}");
    }
}

/// What `.ci/services` says of a real server.
pub fn installed(variable: &str) -> String {
    std::env::var(variable).unwrap_or_else(|_| panic!("{variable} is not set: run this test through .ci/services"))
}

/// Runs the checks that every provider must pass, and gives how many files they met.
pub fn check_conformance(kind: &SourceKind, rest: &str, settings: &[(&str, &str)]) -> usize {
    let (mut options, limits) = (Options::default(), Default::default());
    settings.iter().for_each(|(key, value)| options.insert(key, (*value).into(), "test"));
    let mut source = Source {
        text: rest,
        rest,
        mode: kind.default_mode,
        base: ".".as_ref(),
        limits: &limits,
        policy: &Default::default(),
        has_rules: false,
        options: &mut options,
    };
    let connect = (kind.prepare)(&mut source).unwrap();
    grasp::vfs::conformance::check_reading(&*connect().unwrap()).unwrap()
}
