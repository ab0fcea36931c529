//! A running `grasp serve`, and requests to it.

use std::io::{BufRead, BufReader};
use std::process::{Child, ChildStderr, Stdio};

use grasp::providers::net::{self, Reply, Retry};
use reqwest::{Method, RequestBuilder};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::Sandbox;

pub const TOKEN: &str = "open-sesame";

pub struct Server {
    child: Child,
    /// Kept open so that the server can still write there.
    _stderr: BufReader<ChildStderr>,
    /// `HOST:PORT`, or a socket's path.
    pub address: String,
}

impl Server {
    /// Starts `grasp serve` with these options, separated by spaces, and waits until it listens.
    pub fn start(sandbox: &Sandbox, options: &str) -> Server {
        let mut command = sandbox.command(&["serve"]);
        let mut child =
            command.args(options.split(' ')).env("GRASP_TOKEN", TOKEN).stderr(Stdio::piped()).spawn().unwrap();
        let (mut stderr, mut line) = (BufReader::new(child.stderr.take().unwrap()), String::new());
        stderr.read_line(&mut line).unwrap();
        let address = line.trim_end().split_once(" at ").filter(|_| line.contains("serving")).expect(&line).1;
        let address = address.trim_start_matches("http://").trim_end_matches('/').to_owned();
        Server { child, _stderr: stderr, address }
    }

    pub fn http(sandbox: &Sandbox, options: &str) -> Server {
        Server::start(sandbox, &format!("--http 127.0.0.1:0 {options}"))
    }

    /// A request with no token.
    pub fn bare(&self, method: Method, path: &str) -> RequestBuilder {
        net::client().unwrap().request(method, format!("http://{}{path}", self.address))
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.bare(method, path).bearer_auth(TOKEN)
    }

    pub fn get(&self, path: &str) -> (u16, Value) {
        answer(self.request(Method::GET, path))
    }

    pub fn post(&self, path: &str, body: Value) -> (u16, Value) {
        answer(self.request(Method::POST, path).json(&body))
    }

    /// Opens a session, and returns its path.
    pub fn session(&self) -> String {
        format!("/api/sessions/{}", self.post("/api/sessions", json!({})).1["id"].as_str().unwrap())
    }

    pub fn call(&self, session: &str, command: &str) -> Value {
        self.post(&format!("{session}/exec"), json!({"command": command})).1
    }

    pub fn terminate(&self) {
        kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
    }

    pub fn exits_cleanly(mut self) -> bool {
        self.child.wait().unwrap().success()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

pub fn send(request: RequestBuilder) -> Reply {
    net::send(request, Retry::OnlyIfRefused).unwrap()
}

/// The status, and the body if it is JSON.
pub fn answer(request: RequestBuilder) -> (u16, Value) {
    let reply = send(request);
    (reply.status().as_u16(), reply.json().unwrap_or_default())
}
