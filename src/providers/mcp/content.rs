//! A server's results, as bytes to print.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use crate::error::{Error, Result};

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn decode(data: &str) -> Result<Vec<u8>> {
    BASE64_STANDARD.decode(data).map_err(|_| Error::unavailable("the server sent bad base64"))
}

/// A resource's exact contents.
pub fn of_resource(result: &Value) -> Result<Vec<u8>> {
    let part = |part: &Value| match part["text"].as_str() {
        Some(text) => Ok(text.as_bytes().to_vec()),
        None => decode(part["blob"].as_str().unwrap_or_default()),
    };
    Ok(list(&result["contents"]).iter().map(part).collect::<Result<Vec<_>>>()?.concat())
}

/// A tool's blocks, or its structured result if it has none.
pub fn of_tool(result: &Value) -> Result<Vec<u8>> {
    match (list(&result["content"]), &result["structuredContent"]) {
        ([], Value::Null) => Ok(Vec::new()),
        ([], structured) => Ok(format!("{structured:#}\n").into_bytes()),
        (blocks, _) => of_blocks(&Vec::from_iter(blocks)),
    }
}

/// The blocks of a prompt's messages.
pub fn of_prompt(result: &Value) -> Result<Vec<u8>> {
    of_blocks(&Vec::from_iter(list(&result["messages"]).iter().map(|message| &message["content"])))
}

/// Text ends in a line feed. An image or other data is its own bytes if it is alone, and a line of JSON if not.
fn of_blocks(blocks: &[&Value]) -> Result<Vec<u8>> {
    if let [block] = blocks
        && let Some(data) = block["data"].as_str().or(block["resource"]["blob"].as_str())
    {
        return decode(data);
    }
    let mut output = String::new();
    for block in blocks {
        match block["text"].as_str().or(block["resource"]["text"].as_str()) {
            Some(text) => output += text,
            None => output += &block.to_string(),
        }
        if !output.is_empty() && !output.ends_with('\n') {
            output.push('\n');
        }
    }
    Ok(output.into_bytes())
}
