//! What a server lists, as files.

use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::providers::snapshot::Snapshot;
use crate::vfs::{Action, Kind, Metadata, Severity};

/// One of the three top folders.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
    Tools,
    Prompts,
    Resources,
}

#[derive(Clone)]
pub enum Item {
    Tool(Action),
    Prompt(Action),
    /// With its URI.
    Resource(String),
}

impl Section {
    pub const ALL: [Section; 3] = [Section::Tools, Section::Prompts, Section::Resources];

    /// The name of its folder, of its capability and of the list in a reply.
    pub fn name(self) -> &'static str {
        ["tools", "prompts", "resources"][self as usize]
    }

    /// Its files, by their paths in the mount.
    pub fn files(self, listed: &[Value]) -> Snapshot<Item> {
        let mut files = Snapshot::default();
        files.add_folder(format!("/{}", self.name()).as_bytes());
        for described in listed {
            let item = match self {
                Section::Tools => Item::Tool(tool(described)),
                Section::Prompts => Item::Prompt(prompt(described)),
                Section::Resources => Item::Resource(text(described, "uri").to_owned()),
            };
            let (name, metadata) = match &item {
                Item::Tool(action) | Item::Prompt(action) => (action.name.replace('/', "%2F"), action.metadata()),
                Item::Resource(uri) => {
                    let rest = uri.split_once(':').map_or(uri.as_str(), |(_, rest)| rest);
                    (percent_decode_str(rest).decode_utf8_lossy().into_owned(), Metadata::new(Kind::File, None))
                }
            };
            files.add(&format!("{}/{name}", self.name()), metadata, item);
        }
        files
    }
}

fn text<'a>(described: &'a Value, key: &str) -> &'a str {
    described[key].as_str().unwrap_or_default()
}

fn runnable(described: &Value) -> Action {
    let description = described["description"].as_str().unwrap_or(text(described, "title"));
    Action { is_tool: true, ..Action::new(text(described, "name"), description) }
}

fn tool(described: &Value) -> Action {
    let hints = &described["annotations"];
    let read_only = hints["readOnlyHint"] == true;
    let severity = if !read_only && hints["destructiveHint"] == true { Severity::Critical } else { Severity::Boundary };
    Action { schema: described["inputSchema"].clone(), read_only, severity, ..runnable(described) }
}

fn prompt(described: &Value) -> Action {
    let arguments = described["arguments"].as_array().into_iter().flatten();
    arguments.fold(runnable(described).read_only(), |action, argument| {
        let (name, help) = (text(argument, "name"), text(argument, "description"));
        if argument["required"] == true {
            action.required(name, "string", help)
        } else {
            action.optional(name, "string", help)
        }
    })
}
