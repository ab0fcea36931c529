//! The `shell` tool: how it is described to a model, and how a reply is shown to one.

use rmcp::model::{CallToolResult, ContentBlock, Tool, ToolAnnotations};
use serde_json::json;

use crate::providers::mcp;
use crate::session::Reply;
use crate::vfs::{Fs, Mode};

pub const NAME: &str = "shell";

const INTRODUCTION: &str = "Runs bash on the mounts below. The GNU tools, awk, sed, jq, yq and rg are built in; \
there are no host programs (python, git, curl) and no network. The folder, variables and functions last between calls.";

const EXTRAS: &str = "Beyond bash: `explain [PATH]` (what is there and how to use it), `write PATH [TEXT]`, \
`edit PATH --old TEXT --new TEXT`, `glob PATTERN`, `search WORDS` (ranked), `changes [diff]` (what a cow mount holds), \
`versions PATH`, `undo`, `help`. Long output is cut, and kept whole in a file.";

/// The tool, described from the mounts that the session has now.
pub fn describe(files: &Fs) -> Tool {
    let mounts: Vec<_> = files.tree().mounts().into_iter().filter(|mount| !mount.system).collect();
    let mut text = format!("{INTRODUCTION}\n");
    for mount in &mounts {
        text += format!("{} ({}, {}) {}", mount.path(), mount.kind, mount.mode, mount.description).trim_end();
        text.push('\n');
    }
    let schema = json!({
        "type": "object",
        "properties": {
            "command": {"type": "string", "description": "A bash script"},
            "timeout_ms": {"type": "integer", "minimum": 1, "description": "Stop it after this long"},
        },
        "required": ["command"],
    });
    let annotations = ToolAnnotations::new()
        .read_only(mounts.iter().all(|mount| mount.mode == Mode::ReadOnly && mount.kind != mcp::KIND.name))
        .destructive(mounts.iter().any(|mount| mount.mode == Mode::ReadWrite));
    Tool::new(NAME, text + "/tmp (scratch)\n" + EXTRAS, rmcp::model::object(schema)).with_annotations(annotations)
}

/// A command that fails has still been run, so its status is part of the text and not a tool error.
pub fn result(reply: &Reply) -> CallToolResult {
    let status = if reply.exit_code == 0 { String::new() } else { format!("[exit code: {}]", reply.exit_code) };
    let mut text = String::new();
    for part in [String::from_utf8_lossy(&reply.stdout), String::from_utf8_lossy(&reply.stderr), status.into()] {
        if !part.is_empty() && !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        text += &part;
    }
    let mut result = CallToolResult::success(vec![ContentBlock::text(text)]);
    result.structured_content = serde_json::to_value(reply).ok();
    result
}

/// The answer to a call that could not be run.
pub fn refusal(reason: &str) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(reason)])
}
