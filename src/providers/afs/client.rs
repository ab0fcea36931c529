//! Calling an AFS server's methods.

use std::sync::OnceLock;

use bstr::BString;
use percent_encoding::percent_decode_str;
use rustix::io::Errno;
use serde_json::{Value, json};

use crate::error::{Code, Error, Result};
use crate::providers::net::api::Api;
use crate::providers::net::{self, Retry};
use crate::vfs::path;

pub struct Client {
    api: Api,
    /// The server's folder that is mounted.
    root: BString,
    is_grasp: OnceLock<bool>,
}

impl Client {
    pub fn new(address: &str, token: Option<String>) -> Result<Client> {
        let mut api = Api::at(address).map_err(|error| error.hint("write afs:http://HOST:PORT"))?;
        let in_url = api.url.password().or(Some(api.url.username())).filter(|text| !text.is_empty());
        let token = token.or_else(|| in_url.map(|text| percent_decode_str(text).decode_utf8_lossy().into_owned()));
        token.iter().try_for_each(|token| api.set_token(token))?;
        // These fail only for a URL with no host.
        let _ = (api.url.set_username(""), api.url.set_password(None));
        let root = path::clean(b"/", api.route_to("rpc").unwrap_or_default().as_bytes());
        Ok(Client { api, root, is_grasp: OnceLock::new() })
    }

    /// The server's name for a path of the mount.
    pub fn remote(&self, path: &[u8]) -> Result<Value> {
        let whole = String::from_utf8(path::nest(&self.root, path).into());
        whole.map(Value::from).map_err(|_| Error::invalid("names on an AFS server must be UTF-8"))
    }

    /// The reverse, for a path that is inside the mount.
    pub fn local(&self, remote: &str) -> Option<BString> {
        path::within(&path::clean(b"/", remote.as_bytes()), &self.root).map(BString::from)
    }

    /// Calls a method on a path of the mount, and returns its result.
    pub fn call<const N: usize>(&self, method: &str, path: &[u8], rest: [Value; N], retry: Retry) -> Result<Value> {
        self.send(method, std::iter::once(self.remote(path)?).chain(rest).collect(), retry)
    }

    fn send(&self, method: &str, args: Vec<Value>, retry: Retry) -> Result<Value> {
        let reply = net::send(self.api.post(&json!({"method": method, "args": args}))?, retry)?;
        // Any other failure is about the server, and a 404 must not pass for a missing file.
        let mut envelope: Value = match reply.status().as_u16() {
            200 | 400 | 401 | 403 | 413 => reply.json()?,
            _ => return Err(Error::unavailable(format!("the server answered {}", reply.status()))),
        };
        match envelope["success"].as_bool() {
            Some(true) => Ok(envelope["data"].take()),
            Some(false) => Err(self.failure(&envelope["error"])),
            None => Err(Error::unavailable("the server does not speak AFS")),
        }
    }

    /// Whether the server is a grasp, which can take files that are not text.
    pub fn is_grasp(&self) -> bool {
        let ask = || self.send("read", vec!["/.meta/.capabilities".into()], Retry::Safe);
        let known =
            self.is_grasp.get().copied().or_else(|| Some(ask().ok()?["data"]["content"]["provider"] == "grasp"));
        known.is_some_and(|known| *self.is_grasp.get_or_init(|| known))
    }

    fn failure(&self, error: &Value) -> Error {
        let errno = error["details"]["errno"].as_u64().filter(|number| (1..256).contains(number));
        let exact = errno.map(|number| Error::from(Errno::from_raw_os_error(number as i32)).code());
        let message = || self.api.scrub(error["message"].as_str().unwrap_or("the server gave no reason"));
        match (exact, error["code"].as_u64()) {
            // What stopped the server's work is no reason to stop the script.
            (Some(Code::Unavailable | Code::Cancelled | Code::BrokenPipe), _) => Error::unavailable(message()),
            (Some(code @ (Code::Invalid | Code::Unsupported)), _) => Error::new(code, message()),
            (Some(code), _) => code.into(),
            (None, Some(1)) => Code::NotFound.into(),
            (None, Some(5)) if message().contains("ENOTDIR:") => Code::NotADirectory.into(),
            (None, Some(2)) => Error::new(Code::PermissionDenied, message()),
            (None, Some(3)) => Code::Exists.into(),
            (None, Some(6)) => {
                Error::new(Code::PermissionDenied, "the server refused the token").hint("check the mount's token")
            }
            (None, _) => Error::unavailable(message()),
        }
    }
}
