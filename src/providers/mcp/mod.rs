//! `mcp:`: a server's tools and prompts as executable files, and its resources as plain ones.

mod catalog;
mod child;
mod connection;
mod content;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::model::{CallToolRequestParams, GetPromptRequestParams, ReadResourceRequestParams};
use serde_json::Value;

use self::catalog::{Item, Section};
use self::child::Program;
pub use self::child::stop_servers;
use self::connection::{Connection, Endpoint};
use super::net::Retry;
use super::net::api::{self, Api};
use super::snapshot::Snapshot;
use super::{Connect, Source, SourceKind};
use crate::error::{Code, Error, Result};
use crate::stream::parallel::Width;
use crate::stream::{Content, lock};
use crate::vfs::{Action, Actions, Arguments, Entry, Metadata, Mode, Outcome, Provider, Readable, path};

/// `mcp:COMMAND ARG…` or `mcp:URL`.
pub const KIND: SourceKind = SourceKind {
    name: "mcp",
    prefixes: &["mcp:"],
    summary: ("mcp:COMMAND ARG…, mcp:URL", "an MCP server's tools, prompts and resources"),
    settings: &[
        ("env", "a table of variables, which is all the environment that the command gets"),
        ("timeout", "how long the server may take to start or to answer; the default is \"2m\""),
        api::TOKEN,
        api::HEADERS,
    ],
    default_mode: Mode::ReadWrite,
    prepare,
    tools: Some("/tools"),
    ..SourceKind::USUAL
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);

fn prepare(source: &mut Source) -> Result<Connect> {
    let timeout = source.options.take_duration("timeout")?.unwrap_or(DEFAULT_TIMEOUT);
    let endpoint = if source.rest.starts_with("http://") || source.rest.starts_with("https://") {
        Endpoint::Http(Api::new(source.rest, source.options)?)
    } else {
        Endpoint::Program(Program::new(source)?)
    };
    let provider = Arc::new(Mcp { endpoint: Arc::new(endpoint), timeout, connection: Mutex::default() });
    Ok(Box::new(move || Ok(provider.clone())))
}

struct Mcp {
    endpoint: Arc<Endpoint>,
    timeout: Duration,
    connection: Mutex<Option<Arc<Connection>>>,
}

impl Mcp {
    /// A connection that is not known to have failed. A call that was cut off is never sent again, since it may have
    /// had its effect.
    fn connection(&self) -> Result<Arc<Connection>> {
        let mut slot = lock(&self.connection)?;
        let connection = match slot.take().filter(|connection| connection.is_alive()) {
            Some(connection) => connection,
            None => Arc::new(Connection::open(&self.endpoint, self.timeout)?),
        };
        Ok(slot.insert(connection).clone())
    }

    /// The listing of the section that holds `path`, which is not the root.
    fn catalog(&self, path: &[u8]) -> Result<Arc<Snapshot<Item>>> {
        let first = path::names(path).next().unwrap_or_default();
        let section = Section::ALL.into_iter().find(|section| section.name().as_bytes() == first);
        let section = section.ok_or(Code::NotFound)?;
        self.connection()?.catalog(section)
    }

    fn item(&self, path: &[u8]) -> Result<Item> {
        self.stat(path)?.kind.require_file()?;
        self.catalog(path)?.file(path).cloned()
    }

    fn read_resource(&self, uri: &str) -> Result<Value> {
        self.connection()?.ask(Retry::Safe, async |peer| peer.read_resource(ReadResourceRequestParams::new(uri)).await)
    }
}

impl Provider for Mcp {
    fn stat(&self, path: &[u8]) -> Result<Metadata> {
        if path == b"/" || Section::ALL.iter().any(|section| section.name().as_bytes() == &path[1..]) {
            return Ok(Metadata::folder());
        }
        self.catalog(path)?.stat(path)
    }

    fn list(&self, path: &[u8]) -> Result<Vec<Entry>> {
        if path == b"/" {
            self.connection()?;
            return Ok(Section::ALL.map(|section| Entry::with(section.name(), Metadata::folder())).into());
        }
        self.catalog(path)?.list(path)
    }

    fn width(&self) -> Width {
        Width::Threads(4)
    }

    fn explain(&self, mount: &str, _path: &[u8]) -> Result<String> {
        let mount = mount.trim_end_matches('/');
        Ok(format!(
            "An MCP server. The files in `tools/` and `prompts/` are executable, and those in `resources/` are fetched when read.

    search 'what I need' --scope {mount}/tools
    {mount}/tools/NAME --help
    {mount}/tools/NAME --flag value
    run {mount}/tools/NAME '{{\"flag\": \"value\"}}'
    {mount}/resources/.actions/get --uri URI     # one that is not listed

{}",
            self.connection()?.instructions()
        ))
    }

    fn readable(&self) -> Option<&dyn Readable> {
        Some(self)
    }

    fn actions(&self) -> Option<&dyn Actions> {
        Some(self)
    }
}

impl Readable for Mcp {
    fn open(&self, path: &[u8]) -> Result<Content> {
        match self.item(path)? {
            Item::Tool(action) | Item::Prompt(action) => Ok(action.script().into()),
            Item::Resource(uri) => Ok(content::of_resource(&self.read_resource(&uri)?)?.into()),
        }
    }
}

impl Actions for Mcp {
    fn of(&self, path: &[u8]) -> Result<Vec<Action>> {
        let get = Action::new("get", "Fetch a resource").read_only();
        if path == b"/resources" {
            return Ok(vec![get.required("uri", "string", "its URI, which may fill in one of the server's templates")]);
        }
        if self.stat(path)?.is_folder() {
            return Ok(Vec::new());
        }
        Ok(match self.item(path)? {
            Item::Tool(_) => Vec::new(),
            Item::Prompt(prompt) => vec![Action { name: get.name, is_tool: false, ..prompt }],
            Item::Resource(_) => vec![get],
        })
    }

    fn tool(&self, path: &[u8]) -> Result<Option<Action>> {
        Ok(if let Item::Tool(action) | Item::Prompt(action) = self.item(path)? { Some(action) } else { None })
    }

    fn run(&self, path: &[u8], action: &Action, arguments: &Arguments) -> Result<Outcome> {
        let item = match arguments.get("uri").and_then(Value::as_str) {
            Some(uri) if path == b"/resources" => Item::Resource(uri.to_owned()),
            _ => self.item(path)?,
        };
        let (output, data) = match item {
            Item::Tool(_) => {
                let call = CallToolRequestParams::new(action.name.clone()).with_arguments(arguments.clone());
                let data =
                    self.connection()?.ask(Retry::OnlyIfRefused, async |peer| peer.call_tool(call.clone()).await)?;
                (content::of_tool(&data)?, data)
            }
            Item::Prompt(prompt) => {
                let call = GetPromptRequestParams::new(prompt.name).with_arguments(arguments.clone());
                let data = self.connection()?.ask(Retry::Safe, async |peer| peer.get_prompt(call.clone()).await)?;
                (content::of_prompt(&data)?, data)
            }
            Item::Resource(uri) => {
                self.read_resource(&uri).and_then(|data| Ok((content::of_resource(&data)?, data)))?
            }
        };
        if data["isError"] != true {
            return Ok(Outcome { data, output: Some(output), error: None });
        }
        let message = self.endpoint.scrub(String::from_utf8_lossy(&output).trim_end());
        let error = Error::invalid(if message.is_empty() { "the tool failed".to_owned() } else { message });
        Ok(Outcome { data, output: Some(Vec::new()), error: Some(error) })
    }
}
